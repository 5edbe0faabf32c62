"""Places on a sheet: `B3`, and ranges such as `B3:F20`. Rows and columns count from 0 in the code."""

import re
from dataclasses import dataclass

from openpyxl.utils import column_index_from_string, get_column_letter

from table_evals.tables.table import TableError

# Excel stops at 1,048,576 rows, but LibreOffice can go on to here.
MAX_ROWS = 2**24
MAX_COLUMNS = 2**14

_CORNER = re.compile(r"(?:\$?([A-Za-z]{1,3}))?(?:\$?([0-9]{1,8}))?")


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


def _parse_area(text: str) -> Area | None:
    """Return the cells of `B3:F20`, `B3`, `B:F` or `3:20`, or None for any other text."""
    corners = [_CORNER.fullmatch(corner.strip()) for corner in text.split(":")]
    columns = sorted(column_index_from_string(corner[1]) - 1 for corner in corners if corner and corner[1])
    rows = sorted(int(corner[2]) - 1 for corner in corners if corner and corner[2])
    if (len(corners), len(rows), len(columns)) not in ((1, 1, 1), (2, 2, 2), (2, 0, 2), (2, 2, 0)):
        return None
    rows = rows or [0, MAX_ROWS - 1]
    columns = columns or [0, MAX_COLUMNS - 1]
    if rows[0] < 0 or rows[-1] >= MAX_ROWS or columns[-1] >= MAX_COLUMNS:
        return None
    return Area(range(rows[0], rows[-1] + 1), range(columns[0], columns[-1] + 1))


def parse_range(text: str, where: object) -> tuple[str | None, Area]:
    """Return the sheet that a user's range names, if any, and its cells.

    >>> parse_range("'Q1 ''31'!$B$3:$F$20", "a.xlsx")
    ("Q1 '31", Area(rows=range(2, 20), columns=range(1, 6)))
    """
    sheet, mark, cells = text.strip().removeprefix("=").rpartition("!")
    area = _parse_area(cells)
    if area is None or (mark and not sheet):
        raise TableError(f"{where}: {text!r} is not a range of cells. Write it as B3:F20, B:F, 3:20 or Sheet1!B3:F20.")
    if len(sheet) > 1 and sheet[0] == sheet[-1] == "'":
        sheet = sheet[1:-1].replace("''", "'")
    return sheet or None, area
