"""Excel workbooks: one table per visible sheet, with merged cells, and numbers as the sheet shows them."""

import datetime as dt
import io
import re
import warnings
import zipfile
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from table_evals.tables.grid import filled, from_grid
from table_evals.tables.table import MAX_FILE_BYTES, Table, TableError, check_cells

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell\s+ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCALCULATED = re.compile(rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')
_DECORATION = re.compile(r'\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|\\(.)|"([^"]*)"')
_PICTURE = re.compile(r"([^#0?]*)([#0,]+)(?:\.(0*)(#*))?([^#0?]*)")


def _number(value: float, number_format: str) -> str:
    """
    >>> _number(7, "000"), _number(1200, "#,##0"), _number(0.125, "0.0%"), _number(0.1 + 0.2, "General")
    ('007', '1,200', '12.5%', '0.3')
    """
    exact = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    plain = _DECORATION.sub(lambda found: found[1] or found[2] or found[3] or "", number_format.split(";")[0])
    picture = _PICTURE.fullmatch(plain)
    if not picture or picture[2].endswith(",") or not exact.is_finite():
        return f"{exact:f}"
    before, whole, fixed, optional, after = picture.groups("")
    exact *= 100 if "%" in after else 1
    size = abs(exact).quantize(Decimal(1).scaleb(-len(fixed + optional)), ROUND_HALF_UP, Context(prec=400))
    digits, _, fraction = (f"{size:,f}" if "," in whole else f"{size:f}").partition(".")
    fraction = fraction.rstrip("0").ljust(len(fixed), "0")
    shown = digits.zfill(whole.count("0")) + (f".{fraction}" if fraction else "")
    return f"{'-' if exact < 0 else ''}{before}{shown}{after}".strip()


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "General")
    if isinstance(value, dt.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def _read_sheet(sheet: Any, archive: zipfile.ZipFile, name: str, where: str) -> Table | None:
    from openpyxl.utils import range_boundaries

    # Read-only mode gives no merged ranges, but the normal one builds a cell for every place in them.
    xml = archive.read(sheet._worksheet_path)
    if formula := _UNCALCULATED.search(xml):
        raise TableError(
            f"{where}, cell {formula[1].decode()}: a formula with no stored result. "
            "Open the workbook in a spreadsheet program and save it again."
        )
    sheet.reset_dimensions()
    grid, cells = [], 0
    for row in sheet.iter_rows():
        check_cells(cells := cells + len(row), where)
        grid.append([_shown(cell) for cell in row])
    if not any(map(filled, grid)):
        return None
    spans, width = {}, max(map(len, grid))
    for reference in _MERGED.findall(xml):
        left, top, right, bottom = range_boundaries(reference.decode())
        spans[top - 1, left - 1] = (bottom - top + 1, right - left + 1)
    check_cells(width * sum(map(bool, grid)), where)
    return from_grid([row and row + [""] * (width - len(row)) for row in grid], name, where, spans)


def read_workbook(
    data: bytes, name: str, where: object, *, sheet: str | None = None, cell_range: str | None = None
) -> list[Table]:
    """Return the tables of a workbook, or of one sheet, or the one table in a range such as `B3:F20`."""
    import openpyxl

    if sheet is not None or cell_range is not None:
        raise TableError(f"{where}: a sheet or a range cannot be chosen yet. Save it as a workbook of its own.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no cell
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise TableError(f"{where} unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MiB.")
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = [s for s in book.worksheets if s.sheet_state == "visible"]
            read = [_read_sheet(s, archive, s.title, f"{where}, sheet {s.title!r}") for s in sheets]
    except TableError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError, EOFError) as error:
        raise TableError(f"{where} is not a readable .xlsx workbook ({error}). Save it again as .xlsx.") from None
    tables = [table for table in read if table]
    if not tables:
        raise TableError(f"{where} is empty: no visible sheet holds a table.")
    return [t.renamed(name if len(tables) == 1 else f"{name} ({t.name})") for t in tables]
