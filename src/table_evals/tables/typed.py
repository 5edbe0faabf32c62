"""Gives a column of text a type, for programs. `1,200` is a number, and `007` is a code."""

import math
import re
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

Cell = str | int | float | None
Kind = Literal["integer", "real", "mixed", "text"]  # mixed: mostly numbers, and the other cells stay text

_MISSING = {"-", "--", "---", "–", "—", "−", ".", "..", "...", "…", "na", "n/a", "n.a.", "nan", "null", "none", "#n/a"}
_SPACES = "[ \u00a0\u202f\u2009'’]"
_AMOUNT = re.compile(r"(?P<sign>[-+−]?)(?P<before>[$€£¥]?) ?(?P<inner>[-−]?)(?P<digits>.+?)\s?(?P<after>[%€]?)")
_POINT = re.compile(
    rf"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:(?:,[0-9]{{3}})+|(?:{_SPACES}[0-9]{{3}})+)|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})"
    r"(?:\.[0-9]+)?|\.[0-9]+|[0-9](?:\.[0-9]+[eE][-+]?|[eE][-+])[0-9]{1,3}"
)
_COMMA = re.compile(rf"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:(?:\.|{_SPACES})[0-9]{{3}})+)(?:,[0-9]+)?")
_PLAIN_INTEGER = re.compile(r"-?[1-9][0-9]{0,17}|0")
# A leading zero, a telephone number, or more digits than SQLite's integers hold.
_CODE = re.compile(r"0[0-9]+(?:\.[0-9]+)?|\+[0-9]{8,}|[0-9]{19,}")
_LONGEST = 40  # characters of a number


class Typed(NamedTuple):
    kind: Kind
    cells: Sequence[Cell]
    unit: str = ""  # the sign that its numbers had, such as % or $


class _Number(NamedTuple):
    value: int | float
    unit: str


def _number(text: str, *, decimal_comma: bool) -> _Number | None:
    if _PLAIN_INTEGER.fullmatch(text):
        return _Number(int(text), "")
    found = _AMOUNT.fullmatch(text) if len(text) <= _LONGEST else None
    if not found or (found["sign"] and found["inner"]):
        return None
    digits = found["digits"]
    if not (_COMMA if decimal_comma else _POINT).fullmatch(digits):
        return None
    if decimal_comma:
        digits = digits.replace(".", "").replace(",", ".")
    digits = re.sub(f",|{_SPACES}", "", digits)
    value = int(digits) if digits.isdigit() else float(digits)
    if not math.isfinite(value) or (isinstance(value, int) and value >= 2**63):
        return None
    is_negative = found["sign"] + found["inner"] in ("-", "−")
    return _Number(-value if is_negative else value, found["before"] + found["after"])


def _numbers(texts: Collection[str]) -> dict[str, _Number]:
    """Read with a decimal point, unless only a decimal comma makes sense of every number."""
    with_point = {text: number for text in texts if (number := _number(text, decimal_comma=False))}
    others = [text for text in texts if text not in with_point and "," in text]
    if not any(_number(text, decimal_comma=True) for text in others):
        return with_point
    with_comma = {text: number for text in texts if (number := _number(text, decimal_comma=True))}
    # A list such as `1,2,3` shows that the commas part values.
    has_lists = any(re.fullmatch(r"[0-9]+(?:,[0-9]+){2,}", text) for text in others)
    return with_comma if with_point.keys() <= with_comma.keys() and not has_lists else {}


def _sqlite_would_convert(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?", text))


def typed(cells: Sequence[str]) -> Typed:
    """Return a column's values. An empty cell is None, and so is a mark such as `n/a` among numbers.

    >>> typed(["1,200", "n/a", "$7"])
    Typed(kind='integer', cells=[1200, None, 7], unit='$')
    >>> typed(["007", "12"]).cells
    ['007', '12']
    """
    trimmed = {cell: cell.strip() for cell in set(cells)}
    texts = {text for text in trimmed.values() if text and text.lower() not in _MISSING}
    candidates = [text for text in texts if len(text) <= _LONGEST and not text[0].isalpha()]
    may_be_numbers = 2 * len(candidates) >= len(texts) and not any(map(_CODE.fullmatch, candidates))
    numbers = _numbers(candidates) if may_be_numbers else {}
    words = texts - numbers.keys()
    units = {number.unit for number in numbers.values()} - {""}
    if not numbers or len(words) > len(numbers) or len(units) > 1 or any(map(_sqlite_would_convert, words)):
        return Typed("text", [cell if trimmed[cell] else None for cell in cells])
    kind: Kind = "integer" if all(isinstance(number.value, int) for number in numbers.values()) else "real"
    values: dict[str, Cell] = {text: number.value for text, number in numbers.items()}
    values |= {text: text for text in words}
    return Typed("mixed" if words else kind, [values.get(trimmed[cell]) for cell in cells], "".join(units))


def cell_text(cell: Cell) -> str:
    """Write a value for a prompt or an answer.

    >>> cell_text(57.0), cell_text(None)
    ('57', '')
    """
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return "" if cell is None else str(cell)
