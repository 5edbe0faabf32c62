"""Finds the header among the rows of delimited text, and fits rows of other lengths to it."""

import logging
import re
from collections.abc import Sequence

from table_evals.tables.read.grid import filled
from table_evals.tables.table import TableError, check_cells, counted
from table_evals.tables.values import is_row_counter

log = logging.getLogger(__name__)

_MOST_NOTES = 100
_FEW_NOTES = 4
_ROWS_TO_COMPARE = 20
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")
_YEAR = re.compile(r"(?:19|20)\d\d")


def _reach(row: Sequence[str]) -> int:
    """Return a row's length without the blank cells at its end, which spreadsheets add."""
    return next((c + 1 for c in reversed(range(len(row))) if row[c].strip()), 0)


def _figures(row: Sequence[str]) -> set[int]:
    return {c for c, cell in enumerate(row) if _NUMBER.fullmatch(cell.strip()) and not _YEAR.fullmatch(cell.strip())}


def header_under_notes(rows: Sequence[Sequence[str]]) -> int:
    """Return the index of a header that stands under lines such as `Account;12345`, or 0 if there are none.

    >>> header_under_notes([["Account", "12"], ["Owner", "Ada"], ["day", "text", "sum"], ["1", "tea", "3"]])
    2
    """
    head = rows[: _MOST_NOTES + _ROWS_TO_COMPARE]
    reaches = [_reach(row) for row in head]
    for r in range(1, min(_MOST_NOTES, len(head) - 1)):
        notes = [row for row in head[:r] if filled(row)]
        widest = max(reaches[:r])
        # With no blank row to end them, only a key and its value make a note.
        are_notes = bool(notes) and widest < reaches[r] and (widest <= 2 or not reaches[r - 1])
        if not are_notes or _figures(head[r]) or filled(head[r]) <= max(map(filled, notes)):
            continue
        below = [row for row in head[r + 1 : r + _ROWS_TO_COMPARE] if filled(row)]
        # If all rows are padded alike, the first ones may be a header and rows that lack their last cells.
        is_padded = all(len(row) >= reaches[r] for row in notes)
        wider = sum((_reach(row) if is_padded else len(row)) > widest for row in below)
        if len(notes) == 1:  # more often a header that lacks a name
            is_evident = widest > 1 and not is_padded and all(map(_figures, below))
        else:
            is_long = len(notes) > _FEW_NOTES and wider == len(below)
            is_evident = not is_padded or not reaches[r - 1] or any(map(_figures, below)) or is_long
        if all(row[0].strip() for row in notes) and 2 * wider > len(below) and is_evident:
            return r
    return 0


def may_be_table(title: Sequence[Sequence[str]]) -> bool:
    """Say whether the rows above a header could as well be a small table of their own."""
    return sum(filled(row) > 1 for row in title) > 1


def is_one_column(rows: Sequence[Sequence[str]], header: int) -> bool:
    """Say whether the few rows with a separator are only cells such as `Smith, Ada` that lack their quotes."""
    first = next(row for row in rows if filled(row))
    lengths = [len(row) for row in rows[header:] if filled(row)]
    return len(first) == 1 and 0 < sum(length > 1 for length in lengths) < 0.3 * len(lengths)


def even_out(rows: list[list[str]], header: int, where: object, *, is_strict: bool) -> None:
    """Give the header a cell for every column that a row uses, and warn of rows that are longer or shorter."""
    width = len(rows[header])
    body = [r for r in range(header + 1, len(rows)) if filled(rows[r])]
    named = _reach(rows[header])
    shorter = [r for r in body if len(rows[r]) < named]
    longer = [r for r in body if len(rows[r]) > width and _reach(rows[r]) > width]
    if shorter:
        log.warning(
            "%s: %s with fewer cells than the header's %d got blanks at the end, a guess. The first is row %d.",
            *(where, counted(len(shorter), "row"), named, shorter[0] + 1),
        )
    if not longer:
        return
    advice = "Put a cell that holds the separator in quotes, or name the extra column."
    # A header that was itself a guess, over rows of all lengths, more likely shows a separator that we do not know.
    is_chaotic = any(map(filled, rows[:header])) and 3 * (len(longer) + len(shorter)) > len(body) + 2
    if is_chaotic:
        advice += " If the separator is unusual, name it in a first line such as `sep=:`."
    if is_strict or is_chaotic or width == 1:
        raise TableError(
            f"{where}, row {longer[0] + 1}: {len(rows[longer[0]])} cells, but the header (row {header + 1}) has "
            f"{width}. {advice}"
        )
    extra = max(_reach(rows[r]) for r in longer) - width
    check_cells((len(body) + 1) * (width + extra), where)
    lacks_one_name = extra == 1 and len(body) > 1 and all(len(rows[r]) == width + 1 for r in body)
    if lacks_one_name and _starts_with_row_names([rows[r] for r in body], rows[header]):
        rows[header].insert(0, "")
        log.warning("%s: the header lacks one name. It was taken to be the first column's, a guess. Add it.", where)
        return
    rows[header] += [""] * extra
    log.warning(
        "%s: %s with more cells than the header's %d added %s with no name at the end, a guess. "
        "The first is row %d. %s",
        *(where, counted(len(longer), "row"), width, counted(extra, "column"), longer[0] + 1, advice),
    )


def _starts_with_row_names(body: Sequence[Sequence[str]], header: Sequence[str]) -> bool:
    """R writes a table's row numbers with no name above them."""
    names_a_counter = re.search(r"(?i)id$|^(?:n|no|nr|num\w*|index|rank|row|#)\.?$", header[0].strip())
    return is_row_counter([row[0] for row in body]) and not names_a_counter


def warn_of_second_header(rows: Sequence[Sequence[str]], header: int, where: object) -> None:
    """Warn of a row of names between a blank row and a row of figures, since it is read as data."""
    is_spaced_out = not any(filled(row) for row in rows[header + 1 : header + 6 : 2])
    for r in range(header + 2, 0 if is_spaced_out else len(rows) - 1):
        if filled(rows[r - 1]) or filled(rows[r]) < 2 or _figures(rows[r]):
            continue
        if any(c < len(rows[r]) and rows[r][c].strip() for c in _figures(rows[r + 1])):
            log.warning(
                "%s, row %d: this looks like the header of a second table, but was read as a row of the first. "
                "Save each table in a file of its own.",
                *(where, r + 1),
            )
            return
