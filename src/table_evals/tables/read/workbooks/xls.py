"""Workbooks of Excel 2003 and earlier, `.xls`, read by xlrd."""

import io
from dataclasses import dataclass
from functools import partial

import xlrd

from table_evals.tables.read.workbooks.dates import Epoch
from table_evals.tables.read.workbooks.number_formats import NumberFormat
from table_evals.tables.read.workbooks.ranges import Area
from table_evals.tables.read.workbooks.sheet import ERRORS, DamagedWorkbook, Sheet, Tab, encrypted, parsing
from table_evals.tables.read.workbooks.styles import CENTRED_ACROSS, CellFormat, Font, binary_font, rich_text
from table_evals.tables.table import TableError

_BIFF8 = 80
_ENCRYPTED_XLSX = "EncryptedPackage".encode("utf-16-le")  # the name of a stream, in the container that `.xls` has
# How xlwt fills the record for the author's name. It cannot calculate, and stores an empty text for every formula.
_XLWT = b"\x5c\x00\x70\x00None  "


@dataclass(frozen=True, slots=True, kw_only=True)
class _XlsBook:
    source: xlrd.Book
    styles: list[CellFormat]
    fonts: dict[int, Font]
    is_from_xlwt: bool


def _open(data: bytes, where: object) -> xlrd.Book:
    try:
        with parsing("it"):
            return xlrd.open_workbook(
                file_contents=data,
                formatting_info=True,
                on_demand=True,
                ragged_rows=True,
                logfile=io.StringIO(),
                ignore_workbook_corruption=True,  # a sector that the container lists twice, which Excel does not mind
            )
    except DamagedWorkbook as cause:
        if "is encrypted" in str(cause) or _ENCRYPTED_XLSX in data:
            raise encrypted(where) from None
        if "Can't find workbook" in str(cause):
            message = f"{where} is an Office file with no workbook in it. Save its table as .xlsx or .csv."
            raise TableError(message) from None
        raise


def _styles(book: xlrd.Book, fonts: dict[int, Font]) -> list[CellFormat]:
    epoch = Epoch.EXCEL_1904 if book.datemode else Epoch.EXCEL_1900
    # xlrd lists the built-in formats that the file does not define too, but has no code for some of them.
    defined = {entry.format_key: entry.format_str for entry in book.format_list}
    formats = {key: NumberFormat(defined.get(key, key), epoch) for key in {xf.format_key for xf in book.xf_list}}
    return [
        CellFormat(formats[xf.format_key], fonts.get(xf.font_index, Font()), xf.alignment.hor_align == CENTRED_ACROSS)
        for xf in book.xf_list
    ]


def _read_cells(book: _XlsBook, source: xlrd.sheet.Sheet, sheet: Sheet) -> None:
    lacks_encoding = book.source.biff_version < _BIFF8 and book.source.codepage is None
    for row in range(source.nrows):
        for column, (kind, value) in enumerate(zip(source.row_types(row), source.row_values(row), strict=True)):
            if kind == xlrd.XL_CELL_BLANK:
                sheet.put_blank(row, column, book.styles, source.cell_xf_index(row, column))
            if kind in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                continue
            style = sheet.style(book.styles, source.cell_xf_index(row, column), row, column)
            runs = source.rich_text_runlist_map.get((row, column))
            if kind == xlrd.XL_CELL_TEXT and lacks_encoding and not value.isascii():
                value = value.encode("latin-1", "replace").decode("cp1252", "replace")
                sheet.cell_warnings["the file names no encoding, so it was read as Windows-1252"].append((row, column))
            if kind == xlrd.XL_CELL_ERROR:
                sheet.put(row, column, ERRORS.get(value, "#ERROR!"), style)
            elif kind == xlrd.XL_CELL_BOOLEAN:
                sheet.put_value(row, column, bool(value), style)
            elif value == "" and book.is_from_xlwt:
                sheet.put_uncalculated(row, column)
            elif runs and kind == xlrd.XL_CELL_TEXT:
                starts = [(start, book.fonts.get(font, Font())) for start, font in runs]
                sheet.put_value(row, column, rich_text(value, starts), style)
            else:
                sheet.put_value(row, column, value, style)


def _read_sheet(book: _XlsBook, index: int, sheet: Sheet) -> None:
    with parsing("it"):
        source = book.source.sheet_by_index(index)
    # xlrd fills each row up to its last cell, so a few cells far out can cost much.
    sheet.budget.spend(0, 4 * sum(map(source.row_len, range(source.nrows))))
    _read_cells(book, source, sheet)
    for row, settings in source.rowinfo_map.items():
        if settings.hidden:
            sheet.hidden_rows.add(row, row + 1)
    for column, settings in source.colinfo_map.items():
        if settings.hidden or not settings.width:
            sheet.hidden_columns.add(column, column + 1)
    for top, bottom, left, right in source.merged_cells:
        sheet.merge(Area(range(top, bottom), range(left, right)))
    if book.source.on_demand:
        book.source.unload_sheet(index)


def xls_tabs(data: bytes, where: object) -> list[Tab]:
    """Return the sheets of a workbook."""
    book = _open(data, where)
    fonts = {index: binary_font(font.weight, font.escapement) for index, font in enumerate(book.font_list)}
    opened = _XlsBook(source=book, styles=_styles(book, fonts), fonts=fonts, is_from_xlwt=_XLWT in data)
    # The public way to ask whether a sheet is hidden reads all of it first.
    states = book._sheet_visibility
    return [
        Tab(name=name, is_hidden=any(states[index : index + 1]), read=partial(_read_sheet, opened, index))
        for index, name in enumerate(book.sheet_names())
    ]
