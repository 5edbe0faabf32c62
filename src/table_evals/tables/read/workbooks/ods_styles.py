"""The styles of an OpenDocument spreadsheet. Its number formats are XML, which is turned into Excel's codes.

The text that the file stores for a number will not do: its separators are those of the computer that saved it.
"""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from table_evals.tables.read.workbooks.codes import MAX_CODE_LENGTH, UnsupportedFormat
from table_evals.tables.read.workbooks.dates import Epoch
from table_evals.tables.read.workbooks.number_formats import NumberFormat
from table_evals.tables.read.workbooks.ods_xml import integer
from table_evals.tables.read.workbooks.styles import CellFormat, Font, Shift

STYLE_TAGS = (
    *("style", "default-style", "number-style", "percentage-style", "currency-style"),
    *("date-style", "time-style", "boolean-style", "text-style"),
)
# The short and the long form of each part of a date
_DATE_PARTS = {
    "year": ("yy", "yyyy"),
    "month": ("m", "mm"),
    "day": ("d", "dd"),
    "day-of-week": ("ddd", "dddd"),
    "era": ("g", "ggg"),
    "hours": ("h", "hh"),
    "minutes": ("m", "mm"),
    "seconds": ("s", "ss"),
    "am-pm": ("AM/PM", "AM/PM"),
}
_POSITION = re.compile(r"super|sub|-?\d{1,9}")
_MAX_PARENTS = 20


def _count(element: Element, attribute: str, default: int = 0) -> int:
    return max(min(integer(element, attribute, default), MAX_CODE_LENGTH), 0)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '"\\""') + '"'


def _whole(element: Element) -> str:
    places = "0" * _count(element, "min-integer-digits")
    if element.get("grouping") != "true":
        return places or "#"
    places = places.rjust(4, "#")
    return f"{places[:-3]},{places[-3:]}"


def _decimals(element: Element) -> str:
    most = _count(element, "decimal-places")
    least = _count(element, "min-decimal-places", 0 if element.get("decimal-replacement") == "" else most)
    return "." + ("0" * least).ljust(most, "#") if most else ""


def _number(element: Element) -> str:
    if len(element) or element.get("decimal-replacement", "").strip():
        raise UnsupportedFormat("it has text among its digits")
    if element.get("decimal-places") is None and element.get("grouping") != "true":
        return "General"
    factor = element.get("display-factor", "1")
    if not re.fullmatch("1(000)*", factor) or element.get("decimal-places") is None:
        raise UnsupportedFormat("it has no equal among Excel's formats")
    return _whole(element) + _decimals(element) + "," * (len(factor) // 3)


def _scientific(element: Element) -> str:
    whole = _whole(element).rjust(_count(element, "exponent-interval"), "#")
    sign = "-" if element.get("forced-exponent-sign") == "false" else "+"
    return f"{whole}{_decimals(element)}E{sign}{'0' * _count(element, 'min-exponent-digits', 2)}"


def _fraction(element: Element) -> str:
    whole = "" if element.get("min-integer-digits") is None else _whole(element) + " "
    length = max(len(element.get("max-denominator-value", "")), _count(element, "min-denominator-digits", 1))
    denominator = element.get("denominator-value") or ("0" * _count(element, "zeros-denominator-digits")).ljust(
        length, "?"
    )
    width = max(_count(element, "min-numerator-digits"), 1)
    numerator = ("0" * _count(element, "zeros-numerator-digits")).rjust(width, "?")
    return f"{whole}{numerator}/{denominator}"


def _date_part(element: Element, is_elapsed: bool) -> str:
    code = _DATE_PARTS[element.tag][element.get("style") == "long"]
    if element.get("textual") == "true":
        code += "mm"
    calendar = "" if element.get("calendar", "gregorian") == "gregorian" else "[~other]"
    return calendar + (f"[{code}]" if is_elapsed else code) + _decimals(element)


def _section(style: Element) -> str:
    code = ""
    is_elapsed = style.get("truncate-on-overflow") == "false"
    if style.get("transliteration-format", "1") != "1":
        raise UnsupportedFormat("it asks for numerals other than 0 to 9")
    if style.tag == "date-style" and style.get("language", "en") != "en":
        code = "[$-x-other]"
    for element in style:
        if element.tag in _DATE_PARTS:
            code += _date_part(element, is_elapsed)
            is_elapsed = False
        elif element.tag == "text" and style.tag == "percentage-style":
            code += "%".join(map(_quoted, (element.text or "").split("%")))
        elif element.tag == "currency-symbol" and not element.text:
            raise UnsupportedFormat("it asks for the currency of the computer's country")
        elif element.tag in ("text", "currency-symbol"):
            code += _quoted(element.text or "")
        elif element.tag == "number":
            code += _number(element)
        elif element.tag == "scientific-number":
            code += _scientific(element)
        elif element.tag == "fraction":
            code += _fraction(element)
        elif element.tag == "text-content":
            code += "@"
        elif element.tag not in ("text-properties", "map", "fill-character"):
            raise UnsupportedFormat(f"it has a part named {element.tag}")
    return code or '""'


class Styles:
    """The styles of one file, by name."""

    def __init__(self) -> None:
        self._elements: dict[tuple[str, str], Element] = {}
        self._cells: dict[str, tuple[CellFormat, bool]] = {}
        self._limits_decimals = False  # a setting of the whole file, for numbers with no format

    def add(self, element: Element) -> None:
        """Remember an element that is one of `STYLE_TAGS`."""
        if element.tag == "default-style":
            self._limits_decimals |= any("decimal-places" in child.attrib for child in element)
            return
        family = element.get("family", "") if element.tag == "style" else "data"
        self._elements[family, element.get("name", "")] = element

    def _lineage(self, family: str, name: str) -> Iterator[Element]:
        for _ in range(_MAX_PARENTS):
            element = self._elements.get((family, name))
            if element is None:
                return
            yield element
            name = element.get("parent-style-name", "")

    def _property(self, family: str, name: str, attribute: str) -> str:
        for style in self._lineage(family, name):
            for element in (style, *style[:10]):
                if attribute in element.attrib:
                    return element.attrib[attribute]
        return ""

    def is_hidden(self, name: str) -> bool:
        """Say whether a sheet of this style is hidden."""
        return self._property("table", name, "display") == "false"

    def shift(self, name: str, family: str = "text") -> Shift | None:
        """Return where a style puts text, or None if it does not say."""
        found = _POSITION.match(self._property(family, name, "text-position"))
        if not found:
            return None
        height = {"super": 1, "sub": -1}.get(found[0]) or int(found[0])
        if not height:
            return Shift.NONE
        return Shift.RAISED if height > 0 else Shift.LOWERED

    def _code(self, style: Element) -> str:
        sections: list[str] = []
        for rule in style.findall("map")[:4]:
            other = self._elements.get(("data", rule.get("apply-style-name", "")))
            if other is None:
                raise UnsupportedFormat("one of its sections is missing")
            condition = rule.get("condition", "").replace("value()", "").replace("!=", "<>")
            # Before a section for text, the last one for numbers takes all that are left.
            is_last = style.tag == "text-style" and len(sections) == 2
            sections.append(("" if is_last else f"[{condition}]") + _section(other))
        return ";".join([*sections, _section(style)])

    def cell(self, name: str) -> tuple[CellFormat, bool]:
        """Return a cell's style, and whether the text that the file stores for a number is better than ours."""
        if name not in self._cells:
            data = self._elements.get(("data", self._property("table-cell", name, "data-style-name")))
            code = "General"
            prefers_stored = False
            if data is not None:
                # Only the program that saved the file knew the separators of its language.
                prefers_stored = data.get("language", "en") != "en" and data.tag not in ("date-style", "time-style")
                try:
                    code = self._code(data)
                except UnsupportedFormat:
                    prefers_stored = True
            is_conditional = bool(self._property("table-cell", name, "apply-style-name"))
            prefers_stored |= is_conditional or (code == "General" and self._limits_decimals)
            is_bold = self._property("table-cell", name, "font-weight") in ("bold", "600", "700", "800", "900")
            font = Font(self.shift(name, "table-cell") or Shift.NONE, is_bold)
            self._cells[name] = (CellFormat(NumberFormat(code, Epoch.OPEN_DOCUMENT), font), prefers_stored)
        return self._cells[name]
