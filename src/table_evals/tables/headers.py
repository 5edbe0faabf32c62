"""A header that a user states, and the signs that a file's header is not where it was taken to be."""

import re
from collections.abc import Sequence
from dataclasses import replace

from table_evals.answers.units import CURRENCY, measure_of
from table_evals.answers.values import Spellings, read_value
from table_evals.tables.nesting import header_depth
from table_evals.tables.odd_rows import odd_kind
from table_evals.tables.table import Table, TableError
from table_evals.tables.typed import MISSING, is_number, typed

_ROWS_LOOKED_AT = 30
_DEEPEST = 6  # rows in which more of a header is looked for
_YEAR = re.compile(r"(?:1[5-9]|2[01])[0-9]{2}")
_UNIT = re.compile(rf"[(\[].*[)\]]|%|in .+|{CURRENCY}|pcs|units?|count|number|persons|thousands|millions")
_SHOWN = 60  # characters of a row


def with_header(table: Table, rows: int) -> Table:
    """Return a table whose header has so many rows. With none, its columns are numbered.

    >>> with_header(Table("t", [["2031-01-02", "-4.50"]]), 0).rows
    [['column 1', 'column 2'], ['2031-01-02', '-4.50']]
    """
    if rows > len(table.rows):
        raise TableError(f"{table.name}: `header` is {rows}, but the table has only {len(table.rows)} rows.")
    if rows:
        return replace(table, header_rows=rows, header_is_stated=True)
    names = [f"column {number}" for number in range(1, len(table.rows[0]) + 1)]
    spans = {(row + 1, column): size for (row, column), size in table.spans.items()}
    return replace(table, rows=[names, *table.rows], spans=spans, header_rows=1, header_is_stated=True)


def _kind(cell: str) -> str:
    text = cell.strip()
    if not text or text.lower() in MISSING:
        return "blank"
    if _YEAR.fullmatch(text):
        return "year"
    if is_number(text.strip("()")) or text.isdigit():  # accounts write a loss in brackets
        return "number"
    return "date" if read_value(text, Spellings()).kind == "date" else "word"


def _figures(rows: Sequence[Sequence[str]]) -> dict[int, str]:
    """Return the columns that hold nothing but numbers, years or dates, with which of those."""
    found = {}
    for place, cells in enumerate(zip(*rows, strict=True)):
        kinds = set(map(_kind, cells)) - {"blank"}
        if kinds and "word" not in kinds:
            found[place] = "number" if "number" in kinds else min(kinds)
    return found


def _shown(row: Sequence[str]) -> str:
    return repr(", ".join(filter(None, map(str.strip, row)))[:_SHOWN])


def _lies_among(text: str, cells: Sequence[str]) -> bool:
    numbers = [cell for cell in typed(cells).cells if isinstance(cell, int | float)]
    return bool(numbers) and min(numbers) / 2 <= int(text) <= 2 * max(numbers)


def _is_a_record(header: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whole numbers that rise from column to column name them, as sizes or months do. So, mostly, does a year."""
    figures = _figures(body)
    named = {place: header[place].strip() for place in figures if _kind(header[place]) != "blank"}
    steps = [int(text) for text in named.values() if text.isdecimal()]
    rises = len(steps) == len(named) > 1 and steps == sorted(set(steps))
    if not named or (rises and (len(steps) > 2 or steps[1] - steps[0] == 1)):
        return False
    unlike = [place for place, text in named.items() if _kind(text) != figures[place]]
    if len(unlike) == 1 and (_kind(named[unlike[0]]), figures[unlike[0]]) == ("year", "number"):
        return len(named) > 1 or _lies_among(named[unlike[0]], [row[unlike[0]] for row in body])
    return not unlike


def _is_more_header(row: Sequence[str], above: Sequence[Sequence[str]], figures: dict[int, str]) -> bool:
    """One word in one column may as well be a value, such as `pending`."""
    if len(row) > 2 and list(row) == [f"({number})" for number in range(1, len(row) + 1)]:
        return True
    if not figures or any(_kind(cells[place]) not in ("word", "blank") for cells in above[1:] for place in figures):
        return False
    words = [row[place].strip().lower() for place in figures if _kind(row[place]) == "word"]
    if not words or any(_kind(row[place]) not in ("word", "blank") for place in figures):
        return False
    is_unnamed = any(_kind(above[0][place]) != "word" for place in figures)
    return len(set(words)) > 1 or is_unnamed or any(_UNIT.fullmatch(word) or measure_of(word) for word in words)


def header_doubt(table: Table, field: str = "the question's field `header`") -> str | None:
    """Return why a table's records may not be just the rows under its header, and what settles that.

    >>> header_doubt(Table("t", [["item", "2030", "2031"], ["tea", "4", "5"]]))
    >>> header_doubt(Table("t", [["2031-01-02", "Rent", "-4.50"], ["2031-01-03", "Tea", "2"]]))[:44]
    "its first row, '2031-01-02, Rent, -4.50', lo"
    """
    if table.header_is_stated:
        return None
    depth = header_depth(table)
    rows = table.rows[: min(depth + _ROWS_LOOKED_AT, max(len(table.rows) - 2, depth + 2))]  # less any notes
    if depth == 1 and _is_a_record(rows[0], rows[1:]):
        return (
            f"its first row, {_shown(rows[0])}, looks like a record, and was taken for the names of the columns. Set "
            f"{field} to 0 if the file has no header, or to 1 if that is its header."
        )
    for place in range(depth, min(_DEEPEST, len(rows) - 1)):
        if _is_more_header(rows[place], rows[:place], _figures(rows[place + 1 :])):
            return (
                f"the row {_shown(rows[place])} looks like units or names, and was taken for a record. Set {field} to "
                f"{place + 1} if the header ends with it, or to {depth} if it is a record."
            )
    return None


def stray_row(table: Table) -> str | None:
    """Return a row under the header that a query would count, though it is a note or the header again."""
    if table.header_is_stated:
        return None
    depth = header_depth(table)
    body = table.rows[depth:]
    is_ragged = any(sum(map(bool, row)) == 1 for row in body[: len(body) // 2])  # so a lone cell is no sign
    for place, row in enumerate(body, 1):
        kind = odd_kind(row, table.rows[depth - 1], is_at_the_end=place == len(body))
        says_much = " " in max(row, key=len).strip() and not is_ragged
        if kind == "repeated header" or (kind == "heading or note" and says_much):
            return (
                f"the row {_shown(row)} looks like a {kind}, and was taken for a record. Delete it, or set the "
                f"question's field `header` to {depth} to keep every row below the header."
            )
    return None
