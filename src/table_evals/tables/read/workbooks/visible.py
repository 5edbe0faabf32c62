"""Reduces a sheet to what a person sees of it, and warns of each thing that this leaves out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from table_evals.tables.read.grid import among
from table_evals.tables.read.workbooks.ranges import Area, cell_name
from table_evals.tables.read.workbooks.sheet import Hidden, Sheet
from table_evals.tables.table import TableError, check_cells, counted

log = logging.getLogger(__name__)

_MOST_WARNINGS = 20
_MOST_NAMES = 5
_NO_SPANS: dict[int, Area] = {}


@dataclass(frozen=True, slots=True, kw_only=True)
class SheetLine:
    """A visible row that is not blank."""

    number: int
    cells: dict[int, str]  # by column; only those that are not blank
    spans: dict[int, Area]  # the merged cells that start in this row
    gap: int  # how many blank rows are visible above it
    is_bold: bool


def _listed(first: Sequence[str], total: int) -> str:
    return ", ".join(first) + (f" and {total - len(first):,} more" if total > len(first) else "")


def first_few(names: Sequence[str]) -> str:
    """Return the first few of some names, for a message."""
    return _listed(names[:_MOST_NAMES], len(names))


def _cells_named(places: Sequence[tuple[int, int]]) -> str:
    names = _listed([cell_name(*place) for place in places[:_MOST_NAMES]], len(places))
    return f"{'cell' if len(places) == 1 else 'cells'} {names}"


def within(numbers: list[int], wanted: range) -> list[int]:
    """Return those of some sorted numbers that are in a range."""
    found = among(numbers, wanted)
    return numbers[found.start : found.stop]


def _seen(numbers: range, wanted: range, hidden: Hidden) -> range:
    """Return the part of a merged cell's rows, or columns, from the first that is seen."""
    stop = min(numbers.stop, wanted.stop)
    return range(hidden.next_visible(max(numbers.start, wanted.start)), stop)


def _settle_merges(sheet: Sheet, area: Area, where: str) -> dict[int, dict[int, Area]]:
    """Empty the cells that merged ones cover, and move each one's text to its first visible place."""
    rows = sorted(sheet.rows)
    columns = sorted({column for cells in sheet.rows.values() for column in cells})
    crossed = 0
    for merge in sheet.merges:  # counted first, so that many huge ones are refused at once
        height = len(among(rows, merge.rows))
        width = len(among(columns, merge.columns))
        crossed += max(height, 1) * max(width, 1)
        check_cells(crossed, f"{where}, in its merged cells")
    spans: dict[int, dict[int, Area]] = {}
    covered = []
    for merge in dict.fromkeys(sheet.merges):
        text = sheet.rows[merge.rows.start].pop(merge.columns.start, None)
        seen = Area(
            _seen(merge.rows, area.rows, sheet.hidden_rows), _seen(merge.columns, area.columns, sheet.hidden_columns)
        )
        crossed_columns = within(columns, merge.columns)
        for row in within(rows, merge.rows):
            for column in crossed_columns:
                lost = sheet.rows[row].pop(column, text)
                if lost != text and row in area.rows and column in area.columns:
                    covered.append((row, column))
        if seen.rows and seen.columns:
            spans.setdefault(seen.rows.start, {})[seen.columns.start] = seen
        else:
            seen = merge
        if text:
            sheet.rows[seen.rows.start][seen.columns.start] = text
    if covered:
        log.warning("%s, %s: left out, as a merged cell covers the text.", where, _cells_named(covered))
    return spans


def _report(sheet: Sheet, area: Area, where: str) -> None:
    def seen(places: list[tuple[int, int]]) -> list[tuple[int, int]]:
        inside = ((row, column) for row, column in places if row in area.rows and column in area.columns)
        return [(r, c) for r, c in inside if r not in sheet.hidden_rows and c not in sheet.hidden_columns]

    uncalculated = seen(sheet.uncalculated)
    if uncalculated:
        raise TableError(
            f"{where}, {_cells_named(uncalculated)}: a formula with no stored result. "
            "Open the workbook in a spreadsheet program and save it again."
        )
    messages = [f"{where}: {warning}." for warning in dict.fromkeys(sheet.warnings)]
    for warning, places in sheet.cell_warnings.items():
        places = seen(places)
        if places:
            messages.append(f"{where}, {_cells_named(places)}: {warning}.")
    for message in messages[:_MOST_WARNINGS]:
        log.warning("%s", message)
    if len(messages) > _MOST_WARNINGS:
        log.warning("%s: %s like these.", where, counted(len(messages) - _MOST_WARNINGS, "more warning"))


def visible_lines(sheet: Sheet, area: Area, where: str) -> list[SheetLine]:
    """Return the rows in an area that show something. This uses the sheet up."""
    _report(sheet, area, where)
    merged = {(merge.rows.start, merge.columns.start) for merge in sheet.merges}
    for (row, column), end in sheet.centred.items():
        if (row, column) not in merged:
            sheet.merge(Area(range(row, row + 1), range(column, end)))
    spans = _settle_merges(sheet, area, where) if sheet.merges else {}
    used = {column for row, cells in sheet.rows.items() if row in area.rows for column in cells}
    hidden_columns = {column for column in used if column in area.columns and column in sheet.hidden_columns}
    dropped = hidden_columns | {column for column in used if column not in area.columns}
    hidden_rows = 0
    lines = []
    reached = 0  # the first row below the last line, and below any merged cell that comes down from above
    for row in within(sorted(sheet.rows.keys() | spans.keys()), area.rows):
        cells = sheet.rows.pop(row, {})
        if row in sheet.hidden_rows:
            hidden_rows += any(column in area.columns for column in cells)
            continue
        if dropped:
            cells = {column: text for column, text in cells.items() if column not in dropped}
        if cells:
            gap = max(row - reached, 0) - sheet.hidden_rows.count(reached, row)
            is_bold = row not in sheet.plain_rows
            lines.append(SheetLine(number=row, cells=cells, spans=spans.get(row, _NO_SPANS), gap=gap, is_bold=is_bold))
            reached = max(reached, row + 1, *(span.rows.stop for span in lines[-1].spans.values()))
    counts = [counted(n, f"hidden {noun}") for n, noun in ((hidden_rows, "row"), (len(hidden_columns), "column")) if n]
    if counts:
        log.warning("%s: left out %s. Unhide what should be read.", where, " and ".join(counts))
    return lines
