"""Office Open XML workbooks, `.xlsx` and `.xlsm`. openpyxl parses their rows.

Not `load_workbook`: it failed on 6 of 106 public files, and rejects a sound table for a setting such as a tab's colour.
Texts and styles are ours: openpyxl lost part of a text in 4 public files, and gives an East Asian date as 47947.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring, iterparse
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, INLINE_STRING, ROW_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.constants import REL_NS, SHEET_MAIN_NS

from table_evals.tables.read.workbooks.dates import Epoch, iso_serial
from table_evals.tables.read.workbooks.number_formats import NumberFormat
from table_evals.tables.read.workbooks.package import SHEETS_WITHOUT_CELLS, Package
from table_evals.tables.read.workbooks.ranges import parse_area
from table_evals.tables.read.workbooks.sheet import Sheet, Tab, parsing
from table_evals.tables.read.workbooks.styles import CellFormat, Font, RichText, Shift, TextRun
from table_evals.tables.table import check_cells

_TRUE = ("1", "true")
_SHIFTS = {"superscript": Shift.RAISED, "subscript": Shift.LOWERED}
_MAIN = f"{{{SHEET_MAIN_NS}}}"
# Excel's "Strict Open XML" has other namespaces, in which openpyxl finds no sheets.
_STRICT_NAMESPACES = {
    '"http://purl.oclc.org/ooxml/spreadsheetml/main"': f'"{SHEET_MAIN_NS}"',
    '"http://purl.oclc.org/ooxml/officeDocument/relationships"': f'"{REL_NS}"',
}


@dataclass(frozen=True, slots=True, kw_only=True)
class _XlsxBook:
    package: Package
    strings: list[str | RichText]
    styles: list[CellFormat]
    conditional_formats: set[str]  # the conditional styles that have a number format
    epoch: Epoch
    asks_for_calculation: bool


@dataclass(slots=True, kw_only=True)
class _XlsxCell:
    row: int
    column: int
    value: float | str | bool | RichText | None
    data_type: str  # such as "d" for an ISO date and "e" for an error
    style: int
    is_formula: bool


def _xml(package: Package, part: str) -> bytes:
    xml = package.read_xml(part)
    for strict, usual in _STRICT_NAMESPACES.items():
        xml = xml.replace(strict.encode(), usual.encode())
    return xml


def _unescaped(text: str) -> str:
    """XML cannot hold every character, so Excel writes a carriage return as `_x000D_`."""
    if "_x" not in text:
        return text
    # An emoji is escaped as two halves, which this joins.
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _font(element: Element) -> Font:
    settings = {child.tag.removeprefix(_MAIN): child.get("val", "true") for child in element}
    return Font(_SHIFTS.get(settings.get("vertAlign", ""), Shift.NONE), settings.get("b") in _TRUE)


def _string(element: Element) -> str | RichText:
    runs = []
    for child in element:  # <rPh> is left out: it is the pronunciation of Japanese text
        if child.tag == f"{_MAIN}t":
            runs.append(TextRun(_unescaped(child.text or ""), None))
        elif child.tag == f"{_MAIN}r":
            font = child.find(f"{_MAIN}rPr")
            text = _unescaped(child.findtext(f"{_MAIN}t", ""))
            runs.append(TextRun(text, None if font is None else _font(font).shift))
    return runs[0].text if len(runs) == 1 else runs


class _SheetParser(WorkSheetParser):
    """Gives a formula's result and the fact that it is a formula, of which openpyxl gives one or the other."""

    def parse_cell(self, element: Element) -> _XlsxCell:
        inline = element.find(INLINE_STRING)
        if inline is not None:
            element.remove(inline)  # it is for `_string`
        data_type = element.get("t", "n")
        if data_type in ("n", "d"):  # openpyxl raises on NaN, and drops the seconds of some durations
            element.set("t", "str")
        cell = super().parse_cell(element)
        value = cell["value"]
        stored = element.findtext(VALUE_TAG)
        if value is None and inline is not None:
            value = _string(inline)
        elif stored is not None and data_type in ("str", "inlineStr"):
            value = _unescaped(stored)  # even the empty text that a formula gave
        elif value is not None and data_type == "n":
            value = float(value)
        return _XlsxCell(
            row=cell["row"] - 1,
            column=cell["column"] - 1,
            value=value,
            data_type=data_type,
            style=cell["style_id"] or 0,
            is_formula=element.find(FORMULA_TAG) is not None,
        )


def _entries(stylesheet: Element, section: str, tag: str) -> list[Element]:
    """Return a section's entries. One that is given in several versions, as `AlternateContent`, counts once."""
    children = stylesheet.findall(f"{_MAIN}{section}/*")
    return [next(child.iter(f"{_MAIN}{tag}")) for child in children]


def _styles(stylesheet: Element, epoch: Epoch) -> list[CellFormat]:
    codes = {}
    for entry in _entries(stylesheet, "numFmts", "numFmt"):
        codes[int(entry.attrib["numFmtId"])] = _unescaped(entry.get("formatCode", ""))
    fonts = dict(enumerate(map(_font, _entries(stylesheet, "fonts", "font"))))
    formats: dict[int, NumberFormat] = {}
    styles = []
    for entry in _entries(stylesheet, "cellXfs", "xf"):
        number = int(entry.get("numFmtId") or 0)
        number_format = formats.setdefault(number, NumberFormat(codes.get(number, number), epoch))
        font = fonts.get(int(entry.get("fontId") or 0), Font())
        is_centred = any(child.get("horizontal") == "centerContinuous" for child in entry)
        styles.append(CellFormat(number_format, font, is_centred))
    return styles


def _put_date(book: _XlsxBook, sheet: Sheet, cell: _XlsxCell, style: CellFormat) -> None:
    stored = str(cell.value)
    serial = iso_serial(stored, book.epoch)
    if serial is None:
        sheet.put(cell.row, cell.column, stored, style)
    elif style.format.code in (0, "General"):
        sheet.put(cell.row, cell.column, stored.replace("T", " ").removesuffix(" 00:00:00"), style)
    else:
        sheet.put_value(cell.row, cell.column, serial, style)


def _put_cell(book: _XlsxBook, sheet: Sheet, cell: _XlsxCell) -> None:
    if cell.value is None:
        if cell.is_formula:
            sheet.put_uncalculated(cell.row, cell.column)
        else:
            sheet.put_blank(cell.row, cell.column, book.styles, cell.style)
        return
    style = sheet.style(book.styles, cell.style, cell.row, cell.column)
    if cell.data_type == "d":
        _put_date(book, sheet, cell, style)
    elif cell.data_type == "e":
        sheet.put(cell.row, cell.column, str(cell.value), style)
    else:
        sheet.put_value(cell.row, cell.column, cell.value, style)


def _read_setting(book: _XlsxBook, element: Element, sheet: Sheet) -> None:
    """Note what an element beside the rows hides, merges or formats."""
    tag = element.tag.removeprefix(_MAIN)
    if tag == "col" and (element.get("hidden") in _TRUE or float(element.get("width") or 1) == 0):
        first = element.attrib["min"]
        sheet.hidden_columns.add(int(first) - 1, int(element.get("max", first)))
    elif tag == "mergeCell":
        sheet.merge(parse_area(element.attrib["ref"]))
    elif tag == "conditionalFormatting" and any(rule.get("dxfId") in book.conditional_formats for rule in element):
        sheet.warnings.append(f"a conditional number format on {element.get('sqref', '')[:60]} was not applied")


def _cells(book: _XlsxBook, part: str, sheet: Sheet) -> Iterator[_XlsxCell]:
    """Yield a sheet's cells, and note on the way what is hidden or merged."""
    xml = _xml(book.package, part)
    check_cells(xml.count(b"</c>"), book.package.where)  # parsing that many would take minutes
    parser = _SheetParser(None, book.strings, data_only=True)
    with parsing(f"its part {part}"):
        for _, element in iterparse(io.BytesIO(xml)):
            if element.tag != ROW_TAG:
                _read_setting(book, element, sheet)
                continue
            number, cells = parser.parse_row(element)
            # A row whose height is not custom grows to fit its text.
            is_flat = element.get("customHeight") in _TRUE and float(element.get("ht") or 1) == 0
            if is_flat or element.get("hidden") in _TRUE:
                sheet.hidden_rows.add(number - 1, number)
            element.clear()
            yield from cells


def _read_sheet(book: _XlsxBook, part: str, sheet: Sheet) -> None:
    zero_formulas = []
    has_results = False
    for cell in _cells(book, part, sheet):
        _put_cell(book, sheet, cell)
        if cell.is_formula and cell.value in (0, "0"):
            zero_formulas.append((cell.row, cell.column))
        elif cell.is_formula:
            has_results = True
    if book.asks_for_calculation and zero_formulas and not has_results:
        # XlsxWriter, which pandas uses, cannot calculate, and stores 0 for every formula.
        warning = (
            "each formula's stored result is 0, and the workbook asks to be calculated, so the 0 may be wrong; "
            "recalculate it in a spreadsheet program and save it again"
        )
        sheet.cell_warnings[warning] += zero_formulas


def _read_strings(package: Package, part: str | None) -> list[str | RichText]:
    if part is None:
        return []
    strings = []
    with parsing(f"its part {part}"):
        for _, element in iterparse(io.BytesIO(_xml(package, part))):
            if element.tag == f"{_MAIN}si":
                strings.append(_string(element))
                element.clear()
    return strings


def _read_styles(package: Package, part: str | None, epoch: Epoch) -> tuple[list[CellFormat], set[str]]:
    """Return the styles of cells, and the numbers of the conditional styles that have a number format."""
    if part is None:
        return [], set()
    with parsing(f"its part {part}"):
        stylesheet = fromstring(_xml(package, part))
        conditional = enumerate(_entries(stylesheet, "dxfs", "dxf"))
        with_formats = {str(number) for number, style in conditional if style.find(f"{_MAIN}numFmt") is not None}
        return _styles(stylesheet, epoch), with_formats


def xlsx_tabs(package: Package, part: str) -> list[Tab]:
    """Return the sheets of the workbook whose main part this is."""
    links = package.relationships(part)
    with parsing(f"its part {part}"):
        root = fromstring(_xml(package, part))
        listed = [(entry, links[entry.attrib[f"{{{REL_NS}}}id"]]) for entry in root.iter(f"{_MAIN}sheet")]
    settings = {(child.tag.removeprefix(_MAIN), key): value for child in root for key, value in child.items()}
    epoch = Epoch.EXCEL_1904 if settings.get(("workbookPr", "date1904")) in _TRUE else Epoch.EXCEL_1900
    styles, conditional_formats = _read_styles(package, package.related(part, "styles", "xl/styles.xml"), epoch)
    book = _XlsxBook(
        package=package,
        strings=_read_strings(package, package.related(part, "sharedStrings", "xl/sharedStrings.xml")),
        styles=styles,
        conditional_formats=conditional_formats,
        epoch=epoch,
        asks_for_calculation=settings.get(("calcPr", "fullCalcOnLoad")) in _TRUE,
    )
    tabs = []
    for entry, link in listed:
        if not link.Type.endswith(SHEETS_WITHOUT_CELLS):
            is_hidden = entry.get("state") in ("hidden", "veryHidden")
            read = partial(_read_sheet, book, link.target)
            tabs.append(Tab(name=_unescaped(entry.get("name", "")), is_hidden=is_hidden, read=read))
    return tabs
