"""Places on a sheet: `B3`, and ranges such as `B3:F20`. Rows and columns count from 0 in the code."""

from dataclasses import dataclass

from openpyxl.utils import get_column_letter, range_boundaries

from table_evals.tables.table import TableError

# Excel stops at 1,048,576 rows, but LibreOffice can go on to here.
MAX_ROWS = 2**24
MAX_COLUMNS = 2**14


@dataclass(frozen=True, slots=True)
class Area:
    """A rectangle of cells."""

    rows: range = range(MAX_ROWS)
    columns: range = range(MAX_COLUMNS)


def cell_name(row: int, column: int) -> str:
    """Return a cell's name as a spreadsheet program shows it.

    >>> cell_name(2, 27)
    'AB3'
    """
    return f"{get_column_letter(column + 1)}{row + 1}"


def parse_area(text: str) -> Area:
    """Return the cells of `B3:F20`, `B3`, `B:F` or `3:20`, or raise `ValueError`."""
    left, top, right, bottom = range_boundaries(":".join(corner.strip() for corner in text.split(":")))
    rows = [1, MAX_ROWS] if top is None else sorted([top, bottom])
    columns = [1, MAX_COLUMNS] if left is None else sorted([left, right])
    lacks_corner = ":" not in text and None in (left, top)
    if lacks_corner or rows[0] < 1 or rows[1] > MAX_ROWS or columns[1] > MAX_COLUMNS:
        raise ValueError(f"{text[:40]} is not on a sheet")
    return Area(range(rows[0] - 1, rows[1]), range(columns[0] - 1, columns[1]))


def parse_range(text: str, where: object) -> tuple[str | None, Area]:
    """Return the sheet that a user's range names, if any, and its cells.

    >>> parse_range("'Q1 ''31'!$B$3:$F$20", "a.xlsx")
    ("Q1 '31", Area(rows=range(2, 20), columns=range(1, 6)))
    """
    sheet, _, cells = text.strip().removeprefix("=").rpartition("!")
    try:
        area = parse_area(cells)
    except ValueError:
        advice = "Write it as B3:F20, B:F, 3:20 or Sheet1!B3:F20."
        raise TableError(f"{where}: {text!r} is not a range of cells. {advice}") from None
    if len(sheet) > 1 and sheet[0] == sheet[-1] == "'":
        sheet = sheet[1:-1].replace("''", "'")
    return sheet or None, area
