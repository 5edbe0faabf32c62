"""Excel's binary workbooks, `.xlsb`. The records have the names and numbers of Microsoft's specification, [MS-XLSB].

Not python-calamine: it gives no number formats or hidden rows, and showed 3 of the 9 public files wrongly.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from struct import pack, unpack_from

from table_evals.tables.read.workbooks.dates import Epoch
from table_evals.tables.read.workbooks.number_formats import NumberFormat
from table_evals.tables.read.workbooks.package import SHEETS_WITHOUT_CELLS, Package
from table_evals.tables.read.workbooks.ranges import Area
from table_evals.tables.read.workbooks.sheet import ERRORS, DamagedWorkbook, Sheet, Tab, parsing
from table_evals.tables.read.workbooks.styles import CENTRED_ACROSS, CellFormat, Font, RichText, binary_font, rich_text

_ROW_HDR = 0
_SST_ITEM = 19
_FONT = 43
_FMT = 44
_XF = 47
_COL_INFO = 60
_END_SHEET_DATA = 146
_BEGIN_SHEET_DATA = 145
_WB_PROP = 153
_BUNDLE_SH = 156
_MERGE_CELL = 176
_BEGIN_CELL_XFS = 617
_END_CELL_XFS = 618
# What each record of a cell holds. 8 to 11 are the results of formulas.
_CELLS = {
    **{1: "blank", 2: "packed", 3: "error", 4: "boolean", 5: "number", 6: "text", 7: "shared"},
    **{8: "text", 9: "number", 10: "boolean", 11: "error", 62: "rich"},
}
# These leave out the column, which is the next one.
_SHORT_CELLS = {12: "blank", 13: "packed", 14: "error", 15: "boolean", 16: "number", 17: "text", 18: "shared"}
_NO_STRING = 0xFFFFFFFF


@dataclass(frozen=True, slots=True, kw_only=True)
class _XlsbBook:
    package: Package
    strings: list[str | RichText]
    fonts: dict[int, Font]
    styles: list[CellFormat]


def _small_number(data: bytes, position: int) -> tuple[int, int]:
    """Read seven bits from each byte, until one lacks the eighth. Returns the number and the position after it."""
    number = 0
    for index, byte in enumerate(data[position : position + 4]):
        number |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return number, position + index + 1
    raise DamagedWorkbook("one of its records is cut short")


def _records(package: Package, part: str | None) -> Iterator[tuple[int, bytes]]:
    data = package.read(part) if part else b""
    position = 0
    while position < len(data):
        kind, position = _small_number(data, position)
        size, position = _small_number(data, position)
        if position + size > len(data):
            raise DamagedWorkbook(f"its part {part} is cut short")
        if not kind and not size:  # or a part full of zeros would take minutes
            raise DamagedWorkbook(f"its part {part} has zeros where a record belongs")
        yield kind, data[position : position + size]
        position += size


def _text(record: bytes, offset: int) -> tuple[str, int]:
    """Return a text, and the position after it."""
    (length,) = unpack_from("<I", record, offset)
    end = offset + 4 + (0 if length == _NO_STRING else 2 * length)
    if end > len(record):
        raise DamagedWorkbook("one of its texts is cut short")
    return record[offset + 4 : end].decode("utf-16-le", "replace"), end


def _rich(record: bytes, offset: int, fonts: dict[int, Font]) -> str | RichText:
    text, end = _text(record, offset + 1)
    has_runs = record[offset] & 1
    if not has_runs:
        return text
    (count,) = unpack_from("<I", record, end)
    starts = (unpack_from("<HH", record, end + 4 + 4 * index) for index in range(count))
    return rich_text(text, ((start, fonts.get(font, Font())) for start, font in starts))


def _packed_number(record: bytes, offset: int) -> float:
    """Read an RK number: an integer or the top of a float in 30 bits, and a bit that divides it by 100."""
    (bits,) = unpack_from("<i", record, offset)
    number = bits >> 2 if bits & 2 else unpack_from("<d", pack("<ii", 0, bits & ~3))[0]
    return number / 100 if bits & 1 else number


def _put_cell(book: _XlsbBook, sheet: Sheet, row: int, column: int, holds: str, record: bytes) -> None:
    """The record starts at the cell's style."""
    style = sheet.style(book.styles, unpack_from("<I", record)[0] & 0xFFFFFF, row, column)
    if holds == "error":
        sheet.put(row, column, ERRORS.get(unpack_from("B", record, 4)[0], "#ERROR!"), style)
    elif holds == "boolean":
        sheet.put_value(row, column, bool(unpack_from("B", record, 4)[0]), style)
    elif holds == "packed":
        sheet.put_value(row, column, _packed_number(record, 4), style)
    elif holds == "number":
        sheet.put_value(row, column, unpack_from("<d", record, 4)[0], style)
    elif holds == "text":
        sheet.put_value(row, column, _text(record, 4)[0], style)
    elif holds == "shared":
        sheet.put_value(row, column, book.strings[unpack_from("<I", record, 4)[0]], style)
    else:
        sheet.put_value(row, column, _rich(record, 4, book.fonts), style)


@parsing("one of its records")
def _read_sheet(book: _XlsbBook, part: str, sheet: Sheet) -> None:
    row = -1
    column = -1
    is_in_data = False
    for kind, record in _records(book.package, part):
        if kind in _CELLS or kind in _SHORT_CELLS:
            column += 1
            if kind in _CELLS:
                (column,) = unpack_from("<I", record)
                record = record[4:]
            holds = _CELLS.get(kind) or _SHORT_CELLS[kind]
            if holds == "blank":
                sheet.put_blank(row, column, book.styles, unpack_from("<I", record)[0] & 0xFFFFFF)
            else:
                _put_cell(book, sheet, row, column, holds, record)
        elif kind == _ROW_HDR:
            row, flags = unpack_from("<I7xB", record)
            column = -1
            if flags & 0x10:
                sheet.hidden_rows.add(row, row + 1)
        elif kind == _COL_INFO:
            first, last, width, flags = unpack_from("<III4xH", record)
            if flags & 1 or not width:
                sheet.hidden_columns.add(first, last + 1)
        elif kind == _MERGE_CELL:
            top, bottom, left, right = unpack_from("<IIII", record)
            sheet.merge(Area(range(top, bottom + 1), range(left, right + 1)))
        elif kind in (_BEGIN_SHEET_DATA, _END_SHEET_DATA):
            is_in_data = kind == _BEGIN_SHEET_DATA
    if is_in_data:
        raise DamagedWorkbook(f"its part {part} is cut short")


def _styles(package: Package, part: str | None, epoch: Epoch) -> tuple[list[CellFormat], dict[int, Font]]:
    formats: dict[int, NumberFormat] = {}
    fonts: dict[int, Font] = {}
    styles = []
    is_for_cells = False
    for kind, record in _records(package, part):
        if kind == _FMT:
            formats[unpack_from("<H", record)[0]] = NumberFormat(_text(record, 2)[0], epoch)
        elif kind == _FONT:
            fonts[len(fonts)] = binary_font(*unpack_from("<4xHH", record))
        elif kind in (_BEGIN_CELL_XFS, _END_CELL_XFS):
            is_for_cells = kind == _BEGIN_CELL_XFS
        elif kind == _XF and is_for_cells:
            number, font, alignment = unpack_from("<2xHH6xB", record)
            number_format = formats.setdefault(number, NumberFormat(number, epoch))
            styles.append(CellFormat(number_format, fonts.get(font, Font()), alignment & 7 == CENTRED_ACROSS))
    return styles, fonts


@parsing("one of its records")
def xlsb_tabs(package: Package, part: str) -> list[Tab]:
    """Return the sheets of the workbook whose main part this is."""
    links = package.relationships(part)
    listed = []
    epoch = Epoch.EXCEL_1900
    for kind, record in _records(package, part):
        if kind == _BUNDLE_SH:
            listed.append(record)
        elif kind == _WB_PROP and unpack_from("B", record)[0] & 1:
            epoch = Epoch.EXCEL_1904
    styles, fonts = _styles(package, package.related(part, "styles", "xl/styles.bin"), epoch)
    items = _records(package, package.related(part, "sharedStrings", "xl/sharedStrings.bin"))
    strings = [_rich(record, 0, fonts) for kind, record in items if kind == _SST_ITEM]
    book = _XlsbBook(package=package, strings=strings, fonts=fonts, styles=styles)
    tabs = []
    for record in listed:
        link_id, end = _text(record, 8)
        if not links[link_id].Type.endswith(SHEETS_WITHOUT_CELLS):
            is_hidden = bool(unpack_from("<I", record)[0])
            read = partial(_read_sheet, book, links[link_id].target)
            tabs.append(Tab(name=_text(record, end)[0], is_hidden=is_hidden, read=read))
    return tabs
