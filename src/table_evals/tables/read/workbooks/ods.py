"""OpenDocument spreadsheets, `.ods`.

Not python-calamine: it gives no number formats, merges or hidden rows, and showed 5 of the 13 public files wrongly.
"""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from xml.etree.ElementTree import Element

from table_evals.tables.read.workbooks.codes import UnsupportedFormat
from table_evals.tables.read.workbooks.dates import Epoch, iso_serial
from table_evals.tables.read.workbooks.number_formats import NumberFormat
from table_evals.tables.read.workbooks.ods_styles import STYLE_TAGS, Styles
from table_evals.tables.read.workbooks.ods_xml import elements, integer
from table_evals.tables.read.workbooks.package import Package
from table_evals.tables.read.workbooks.ranges import MAX_COLUMNS, MAX_ROWS, Area
from table_evals.tables.read.workbooks.sheet import Budget, DamagedWorkbook, Sheet, Tab, parsing
from table_evals.tables.read.workbooks.styles import CellFormat, Font, Shift, TextRun, joined_runs

_CELL_TAGS = ("table-cell", "covered-table-cell")
_NUMBERS = ("float", "percentage", "currency")
_ERROR = re.compile(r"#[A-Z]|Err:\d")
# For a cell that has a type but no format
_USUAL_FORMATS = {
    "date": NumberFormat("yyyy-mm-dd hh:mm:ss", Epoch.OPEN_DOCUMENT),
    "time": NumberFormat("[hh]:mm:ss"),
    "percentage": NumberFormat("0.00%"),
}


@dataclass(frozen=True, slots=True)
class _Cells:
    """A cell with its repeats. They are counted before they are written out."""

    rows: range
    column: int
    width: int
    value: str | float | None  # None for a formula with no stored result
    style: CellFormat
    warning: str = ""


@dataclass(slots=True)
class _Listing:
    """A sheet as the file lists it. All sheets are in one part, so each is kept until it is known which are wanted."""

    name: str
    is_hidden: bool
    cells: list[_Cells] = field(default_factory=list)
    merges: list[tuple[Area, int, int]] = field(default_factory=list)  # where they start, their height and width
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    column_ends: list[int] = field(default_factory=list)
    column_styles: list[str] = field(default_factory=list)

    def column_style(self, column: int) -> tuple[str, int]:
        """Return the style that a column gives its cells, and where the columns of that style end."""
        index = bisect_right(self.column_ends, column)
        if index == len(self.column_ends):
            return "Default", sys.maxsize
        return self.column_styles[index], self.column_ends[index]


def _runs(element: Element, shift: Shift | None, styles: Styles, budget: Budget) -> Iterator[TextRun]:
    yield TextRun(element.text or "", shift)
    for child in element:
        if child.tag == "s":
            count = max(integer(child, "c", 1), 0)
            budget.spend(0, count)
            yield TextRun(" " * count, shift)
        elif child.tag in ("tab", "line-break"):
            yield TextRun("\t" if child.tag == "tab" else "\n", shift)
        elif child.tag not in ("annotation", "ruby-text", "frame", "note"):
            yield from _runs(child, styles.shift(child.get("style-name", "")) or shift, styles, budget)
        yield TextRun(child.tail or "", shift)


def _stored_text(cell: Element, style: CellFormat, styles: Styles, budget: Budget) -> str | None:
    paragraphs = []
    for child in cell:
        if child.tag in ("p", "h"):
            paragraphs.append(child)
        elif child.tag in ("list", "table", "section"):
            paragraphs += child.iter("p")
    if not paragraphs:
        return None
    if len(paragraphs) == 1 and not len(paragraphs[0]):
        return paragraphs[0].text or ""
    return "\n".join(joined_runs(_runs(paragraph, None, styles, budget), style.font) for paragraph in paragraphs)


def _number(cell: Element, kind: str) -> float | None:
    if kind in ("date", "time"):
        return iso_serial(cell.get(f"{kind}-value", ""), Epoch.OPEN_DOCUMENT)
    try:
        return float(cell.get("value", ""))
    except ValueError:
        return None


@cache
def _unformatted(font: Font) -> CellFormat:
    return CellFormat(font=font)


def _formatted(number: float, style: CellFormat) -> str | None:
    """Return None if the format cannot be followed in full."""
    try:
        return None if style.format.warning else style.format.number(number)
    except UnsupportedFormat:
        return None


def _content(cell: Element, name: str, styles: Styles, budget: Budget) -> tuple[str | float | None, CellFormat, str]:
    """Return a cell's value, the style to show it in, and any warning about it."""
    style, prefers_stored = styles.cell(name)
    as_it_is = _unformatted(style.font)
    stored = _stored_text(cell, style, styles, budget)
    kind = cell.get("value-type", "")  # LibreOffice adds a second one, which can be "error"
    if kind == "boolean" and cell.get("boolean-value"):
        return "TRUE" if cell.get("boolean-value", "").lower() in ("true", "1") else "FALSE", as_it_is, ""
    number = _number(cell, kind) if kind in (*_NUMBERS, "date", "time") else None
    if number is None:
        text = stored or cell.get("string-value") or stored
        if text is None and "formula" in cell.attrib and "string-value" not in cell.attrib:
            return None, as_it_is, ""
        return text or "", as_it_is, ""
    is_general = style.format.code == "General"
    if kind == "date" and not is_general:
        prefers_stored = False  # the stored text is not in ISO order
    if is_general and kind in ("percentage", "currency"):
        prefers_stored = bool(stored)
    if is_general and kind in _USUAL_FORMATS:
        style = CellFormat(_USUAL_FORMATS[kind], style.font)
    text = _formatted(number, style)
    # Older programs store an error as the number 0, and only its text tells.
    if stored is not None and (prefers_stored or text is None or _ERROR.match(stored)):
        return stored, as_it_is, ""
    warning = "its number format could not be applied in full" if prefers_stored else ""
    # Where there is no text, the sheet gets the number, and warns of the reason.
    return (text, as_it_is, warning) if text else (number, style, warning)


def _repeats(element: Element, way: str) -> int:
    count = integer(element, f"number-{way}-repeated", 1)
    if not 0 < count < 2**40:
        raise DamagedWorkbook(f"it repeats one of its {way} {count:,} times")
    return count


def _list_cell(
    listing: _Listing, cell: Element, rows: range, columns: range, row_style: str, styles: Styles, budget: Budget
) -> None:
    span = (integer(cell, "number-rows-spanned", 1), integer(cell, "number-columns-spanned", 1))
    if span != (1, 1):
        listing.merges.append((Area(rows, columns), min(span[0], MAX_ROWS), min(span[1], MAX_COLUMNS)))
    if not len(cell) and "value-type" not in cell.attrib and "formula" not in cell.attrib:
        return
    column = columns.start
    while column < columns.stop:
        name = cell.get("style-name") or row_style
        end = columns.stop
        if not name:
            name, end = listing.column_style(column)
        end = min(end, columns.stop)
        value, style, warning = _content(cell, name, styles, budget)
        budget.spend(1)
        if value != "":
            listing.cells.append(_Cells(rows, column, end - column, value, style, warning))
        column = end


def _listings(package: Package, styles: Styles) -> list[_Listing]:
    listings: list[_Listing] = []
    listing = _Listing("", True)
    budget = Budget(package.where)
    rows = range(0)
    row_style = ""
    column = 0
    for element in elements(package, "content.xml", (*STYLE_TAGS, *_CELL_TAGS)):
        if element.tag in _CELL_TAGS:
            columns = range(column, column + _repeats(element, "columns"))
            _list_cell(listing, element, rows, columns, row_style, styles, budget)
            column = columns.stop
        elif element.tag == "table-row":
            rows = range(rows.stop, rows.stop + _repeats(element, "rows"))
            row_style = element.get("default-cell-style-name", "")
            column = 0
            if element.get("visibility", "visible") != "visible":
                listing.hidden_rows.append(rows)
        elif element.tag == "table-column":
            start = listing.column_ends[-1] if listing.column_ends else 0
            listing.column_ends.append(start + _repeats(element, "columns"))
            listing.column_styles.append(element.get("default-cell-style-name", "Default"))
            if element.get("visibility", "visible") != "visible":
                listing.hidden_columns.append(range(start, listing.column_ends[-1]))
        elif element.tag == "table":
            listing = _Listing(element.get("name", ""), styles.is_hidden(element.get("style-name", "")))
            listings.append(listing)
            rows = range(0)
        elif element.tag in STYLE_TAGS:
            styles.add(element)
    return listings


def _read_sheet(listing: _Listing, sheet: Sheet) -> None:
    sheet.budget.foresee(sum(len(cells.rows) * cells.width for cells in listing.cells))
    sheet.budget.foresee(sum(len(area.rows) * len(area.columns) for area, _, _ in listing.merges))
    for cells in listing.cells:
        for row in cells.rows:
            for column in range(cells.column, cells.column + cells.width):
                if cells.value is None:
                    sheet.put_uncalculated(row, column)
                else:
                    sheet.put_value(row, column, cells.value, cells.style)
                if cells.warning:
                    sheet.cell_warnings[cells.warning].append((row, column))
    for area, height, width in listing.merges:
        for row in area.rows:
            for column in area.columns:
                sheet.merge(Area(range(row, row + height), range(column, column + width)))
    end = max((cells.rows.stop for cells in listing.cells), default=0)
    for rows in listing.hidden_rows:
        sheet.hidden_rows.add(rows.start, min(rows.stop, end))
    for columns in listing.hidden_columns:
        sheet.hidden_columns.add(columns.start, columns.stop)


@parsing("its content")
def ods_tabs(package: Package) -> list[Tab]:
    """Return the sheets of a spreadsheet."""
    styles = Styles()
    for element in elements(package, "styles.xml", STYLE_TAGS) if "styles.xml" in package else ():
        if element.tag in STYLE_TAGS:
            styles.add(element)
    return [
        Tab(name=listing.name, is_hidden=listing.is_hidden, read=partial(_read_sheet, listing))
        for listing in _listings(package, styles)
    ]
