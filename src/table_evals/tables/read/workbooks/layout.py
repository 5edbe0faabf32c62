"""Makes tables of the visible lines of a sheet."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from table_evals.tables.read.grid import among, from_grid, header_height
from table_evals.tables.read.workbooks.sheet import Budget, Hidden
from table_evals.tables.read.workbooks.splitting import SheetTable
from table_evals.tables.read.workbooks.visible import SheetLine, first_few
from table_evals.tables.table import Table, check_cells

log = logging.getLogger(__name__)


def _grid(
    lines: Sequence[SheetLine], hidden_columns: Hidden, budget: Budget, where: str, *, keeps_gaps: bool
) -> tuple[list[list[str]], dict[tuple[int, int], tuple[int, int]]]:
    """Return the lines as a rectangle, and its merged cells. One empty row can stand for each gap."""
    left = min(min(line.cells) for line in lines)
    right = max(max(line.cells) for line in lines)
    columns = [column for column in range(left, right + 1) if column not in hidden_columns]
    budget.spend(len(lines) * len(columns))
    grid: list[list[str]] = []
    numbers = []
    for line in lines:
        if keeps_gaps and line.gap and grid:
            grid.append([])
            numbers.append(line.number - 1)
        grid.append([line.cells.get(column, "") for column in columns])
        numbers.append(line.number)
    spans = {}
    taken: set[tuple[int, int]] = set()
    for span in (span for line in lines for span in line.spans.values()):
        down = among(numbers, span.rows)
        across = among(columns, span.columns)
        if len(down) * len(across) > 1:
            check_cells(len(taken) + len(down) * len(across), f"{where}, in its merged cells")
            places = {(row, column) for row in down for column in across}
            if taken.isdisjoint(places):  # only a faulty file has two that overlap
                spans[down.start, across.start] = (len(down), len(across))
            taken |= places
    return grid, spans


def exact_table(lines: Sequence[SheetLine], hidden_columns: Hidden, budget: Budget, name: str, where: str) -> Table:
    """Return the one table of a range that a user gave. Its first line is the header."""
    grid, spans = _grid(lines, hidden_columns, budget, where, keeps_gaps=False)
    return Table(name, grid, spans=spans, header_rows=header_height(spans))


def found_tables(
    parts: Sequence[SheetTable], hidden_columns: Hidden, budget: Budget, name: str, where: str
) -> list[Table]:
    """Return the tables of a whole sheet, each under its title."""
    tables = []
    for number, part in enumerate(parts, 1):
        grid, spans = _grid(part.lines, hidden_columns, budget, where, keeps_gaps=True)
        table = from_grid(grid, name if len(parts) == 1 else f"{name}, table {number}", where, spans)
        title = [" ".join(text.strip() for _, text in sorted(line.cells.items())) for line in part.title]
        tables.append(replace(table, title="\n".join(filter(None, [*title, table.title]))))
    if len(parts) > 1:
        starts = first_few([str(part.lines[0].number + 1) for part in parts])
        log.warning(
            "%s: read as %d tables, from rows %s. Give a range to read it otherwise.", where, len(parts), starts
        )
    if parts[0].is_title_a_guess:
        log.warning(
            "%s: what stands above row %d was read as the title. If it is a table, give a range.",
            *(where, parts[0].lines[0].number + 1),
        )
    possible_headers = [str(row + 1) for part in parts for row in part.possible_headers]
    if possible_headers:
        log.warning(
            "%s, row %s: read as more of the table above the blank rows. If a new table starts there, give a range.",
            where,
            first_few(possible_headers),
        )
    return tables
