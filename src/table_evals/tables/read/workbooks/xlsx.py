"""Office Open XML workbooks, `.xlsx` and `.xlsm`, of the usual and the Strict kind."""

import re
from dataclasses import dataclass
from functools import partial
from xml.etree.ElementTree import Element

from table_evals.tables.read.workbooks.dates import Epoch, iso_serial
from table_evals.tables.read.workbooks.number_formats import NumberFormat
from table_evals.tables.read.workbooks.package import SHEETS_WITHOUT_CELLS, Link, Package, integer
from table_evals.tables.read.workbooks.ranges import cell_name, column_number, parse_area
from table_evals.tables.read.workbooks.sheet import DamagedWorkbook, Sheet, Tab
from table_evals.tables.read.workbooks.styles import CellFormat, Font, RichText, Shift, TextRun

_TRUE = ("1", "true")
_SHIFTS = {"superscript": Shift.RAISED, "subscript": Shift.LOWERED}
_ESCAPES = re.compile(r"(?:_x[0-9A-Fa-f]{4}_)+")
_PLACE = re.compile(r"\$?([A-Za-z]{1,3})\$?([0-9]{1,9})")
_ZERO_SIZE = re.compile(r"0+(\.0*)?")


@dataclass(frozen=True, slots=True, kw_only=True)
class _XlsxBook:
    package: Package
    strings: list[str | RichText]
    styles: list[CellFormat]
    conditional_formats: set[int]  # the conditional styles that have a number format
    epoch: Epoch
    asks_for_calculation: bool


def _unescaped(text: str) -> str:
    """XML cannot hold every character, so Excel writes a carriage return as `_x000D_`."""
    if "_x" not in text:
        return text
    return _ESCAPES.sub(lambda found: bytes.fromhex(re.sub("[_x]", "", found[0])).decode("utf-16-be", "replace"), text)


def _font(element: Element) -> Font:
    settings = {child.tag: child.get("val", "true") for child in element}
    return Font(_SHIFTS.get(settings.get("vertAlign", ""), Shift.NONE), settings.get("b") in _TRUE)


def _string(element: Element) -> str | RichText:
    runs = []
    for child in element:  # <rPh> is left out: it is the pronunciation of Japanese text
        if child.tag == "t":
            runs.append(TextRun(_unescaped(child.text or ""), None))
        elif child.tag == "r":
            font = child.find("rPr")
            text = "".join(piece.text or "" for piece in child.findall("t"))
            runs.append(TextRun(_unescaped(text), None if font is None else _font(font).shift))
    return runs[0].text if len(runs) == 1 else RichText(runs)


def _styles(package: Package, part: str | None, epoch: Epoch) -> tuple[list[CellFormat], set[int]]:
    formats: dict[int, NumberFormat] = {}
    fonts: dict[int, Font] = {}
    choices = []
    conditional = []
    for parent, element in package.elements(part, ("font", "xf", "dxf"), ("extLst", "Fallback")) if part else ():
        if element.tag == "numFmt":
            formats[integer(element, "numFmtId", 0)] = NumberFormat(_unescaped(element.get("formatCode", "")), epoch)
        elif element.tag == "font":
            fonts[len(fonts)] = _font(element)
        elif element.tag == "xf" and parent != "cellStyleXfs":
            is_centred = any(child.get("horizontal") == "centerContinuous" for child in element)
            choices.append((integer(element, "numFmtId", 0), integer(element, "fontId", 0), is_centred))
        elif element.tag == "dxf":
            conditional.append(element.find("numFmt") is not None)
    for number, _, _ in choices:
        if number not in formats:
            formats[number] = NumberFormat(number, epoch)
    styles = [CellFormat(formats[number], fonts.get(font, Font()), is_centred) for number, font, is_centred in choices]
    return styles, {index for index, has_format in enumerate(conditional) if has_format}


def _put_date(book: _XlsxBook, sheet: Sheet, row: int, column: int, stored: str, style: CellFormat) -> None:
    serial = iso_serial(stored, book.epoch)
    if serial is None or style.format.code in (0, "General"):
        sheet.put(row, column, stored.replace("T", " ").removesuffix(" 00:00:00") if serial else stored, style)
    else:
        sheet.put_value(row, column, serial, style)


def _put_cell(book: _XlsxBook, sheet: Sheet, row: int, column: int, cell: Element) -> None:
    kind = cell.get("t") or "n"
    stored = cell.findtext("v")
    inline = cell.find("is")
    if inline is None and (stored is None or (kind not in ("str", "inlineStr") and not stored.strip())):
        if cell.find("f") is not None:
            sheet.put_uncalculated(row, column)
        return
    style = sheet.style(book.styles, integer(cell, "s", 0), row, column)
    if inline is not None and (kind == "inlineStr" or not stored):
        sheet.put_value(row, column, _string(inline), style)
        return
    stored = stored or ""
    if kind in ("str", "inlineStr"):
        sheet.put_value(row, column, _unescaped(stored), style)
    elif kind == "e":
        sheet.put(row, column, stored, style)
    elif kind == "d":
        _put_date(book, sheet, row, column, stored.strip(), style)
    elif kind == "b" and stored.strip().lower() in ("0", "false", *_TRUE):
        sheet.put_value(row, column, stored.strip().lower() in _TRUE, style)
    elif kind == "s" and stored.strip().isdecimal() and len(stored) < 100:
        sheet.put_value(row, column, sheet.string(book.strings, int(stored), row, column), style)
    elif kind == "n":
        try:
            number = float(stored)
        except ValueError:
            sheet.cell_warnings["it should hold a number but does not, so its text is shown"].append((row, column))
            sheet.put(row, column, stored, style)
        else:
            sheet.put_value(row, column, number, style)
    else:
        raise DamagedWorkbook(f"cell {cell_name(row, column)} has the type {kind[:20]!r} and the value {stored[:20]!r}")


def _is_hidden(element: Element, size: str) -> bool:
    is_sized = element.tag == "col" or element.get("customHeight") in _TRUE  # any other row grows to fit its text
    return element.get("hidden") in _TRUE or (is_sized and bool(_ZERO_SIZE.fullmatch(element.get(size, ""))))


def _place(reference: str) -> tuple[int, int]:
    found = _PLACE.fullmatch(reference)
    if not found:
        raise DamagedWorkbook(f"it has a cell named {reference[:20]!r}")
    return int(found[2]) - 1, column_number(found[1])


def _read_sheet(book: _XlsxBook, link: Link | None, sheet: Sheet) -> None:
    if link is None:
        raise DamagedWorkbook("it does not say where the sheet is stored")
    row = -1
    column = -1
    zero_formulas = []
    has_results = False
    conditional_range = ""
    for _, element in book.package.elements(link.part, ("c",), ("extLst", "AlternateContent")):
        if element.tag == "c":
            reference = element.get("r")
            column += 1
            if reference:
                row, column = _place(reference)
            if len(element):
                _put_cell(book, sheet, row, column, element)
            else:
                sheet.put_blank(row, column, book.styles, integer(element, "s", 0))
            if book.asks_for_calculation and not has_results and element.find("f") is not None:
                zero_formulas.append((row, column))
                has_results = element.findtext("v") != "0"
        elif element.tag == "row":
            row = integer(element, "r", row + 2) - 1
            column = -1
            if _is_hidden(element, "ht"):
                sheet.hidden_rows.add(row, row + 1)
        elif element.tag == "col" and _is_hidden(element, "width"):
            first = integer(element, "min", 1)
            sheet.hidden_columns.add(first - 1, integer(element, "max", first))
        elif element.tag == "mergeCell":
            area = parse_area(element.get("ref", ""))
            if area is None:
                raise DamagedWorkbook(f"it has a merged cell named {element.get('ref', '')[:30]!r}")
            sheet.merge(area)
        elif element.tag == "conditionalFormatting":
            conditional_range = element.get("sqref", "")[:60]
        elif element.tag == "cfRule" and integer(element, "dxfId", -1) in book.conditional_formats:
            sheet.warnings.append(f"a conditional number format on {conditional_range} was not applied")
    if zero_formulas and not has_results:
        # XlsxWriter, which pandas uses, cannot calculate, and stores 0 for every formula.
        warning = (
            "each formula's stored result is 0, and the workbook asks to be calculated, so the 0 may be wrong; "
            "recalculate it in a spreadsheet program and save it again"
        )
        sheet.cell_warnings[warning] += zero_formulas


def xlsx_tabs(package: Package, part: str) -> list[Tab]:
    """Return the sheets of the workbook whose main part this is."""
    links = package.links(part)
    listed = []
    epoch = Epoch.EXCEL_1900
    asks_for_calculation = False
    for _, element in package.elements(part, skipped=("extLst",)):
        if element.tag == "sheet":
            listed.append(element)
        elif element.tag == "workbookPr" and element.get("date1904") in _TRUE:
            epoch = Epoch.EXCEL_1904
        elif element.tag == "calcPr":
            asks_for_calculation = element.get("fullCalcOnLoad") in _TRUE
    texts = package.linked(links, "sharedStrings", "xl/sharedStrings.xml")
    items = package.elements(texts, ("si",)) if texts else ()
    styles, conditional_formats = _styles(package, package.linked(links, "styles", "xl/styles.xml"), epoch)
    book = _XlsxBook(
        package=package,
        strings=[_string(element) if len(element) else "" for _, element in items if element.tag == "si"],
        styles=styles,
        conditional_formats=conditional_formats,
        epoch=epoch,
        asks_for_calculation=asks_for_calculation,
    )
    tabs = []
    for element in listed:
        link = links.get(element.get("id", ""))
        if link is None or link.kind not in SHEETS_WITHOUT_CELLS:
            name = _unescaped(element.get("name", ""))
            is_hidden = element.get("state") in ("hidden", "veryHidden")
            tabs.append(Tab(name=name, is_hidden=is_hidden, read=partial(_read_sheet, book, link)))
    return tabs
