"""Gives a column of text a type, for programs. `1,200` is a number, and `007` is a code."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

TypedCell = str | int | float | None
ColumnType = Literal["integer", "real", "mixed", "text"]  # mixed: mostly numbers, and the other cells stay text

MISSING = {"-", "--", "---", "–", "—", "−", ".", "..", "...", "…", "na", "n/a", "n.a.", "nan", "null", "none", "#n/a"}
MISSING |= {f"{sign}{gap}-" for sign in "$€£" for gap in ("", " ")}  # an accountant's nothing
_SPACES = "[ \u00a0\u202f\u2009'’]"
_AMOUNT = re.compile(r"(?P<sign>[-+−]?)(?P<before>[$€£¥₹]?) ?(?P<inner>[-−]?)(?P<digits>.+?)\s?(?P<after>[%€]?)")
_POINT = re.compile(
    rf"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:(?:,[0-9]{{3}})+|(?:{_SPACES}[0-9]{{3}})+)|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})"
    r"(?:\.[0-9]+)?|\.[0-9]+|[0-9]{1,3}(?:\.[0-9]+[eE][-+]?|[eE][-+])[0-9]{1,3}"
)
_COMMA = re.compile(rf"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:(?:\.|{_SPACES})[0-9]{{3}})+)(?:,[0-9]+)?")
_IN_BRACKETS = re.compile(r"(?P<sign>[$€£¥₹]?) ?\((?P<amount>[^()]+)\)")
_MONEY = re.compile(r"[$€£¥₹]|[0-9],[0-9]{3}")
_EUROS = re.compile(r"[-+−]?[1-9][0-9]{0,2}\.[0-9]{3}\s?€")  # thousands to most who write it so
SAMPLE = 1000  # rows that show a table's decimal mark
_PLAIN_INTEGER = re.compile(r"-?[1-9][0-9]{0,17}|0")
# A leading zero, a telephone number, or more digits than SQLite's integers hold.
_CODE = re.compile(r"0[0-9]+(?:\.[0-9]+)?|\+[0-9]{8,}|[0-9]{19,}")
_LONGEST = 40  # characters of a number
_PER_STRAY = 4  # numbers that read with a decimal point, for each that needs a comma, if those are to be typing errors


class Typed(NamedTuple):
    kind: ColumnType
    cells: Sequence[TypedCell]
    unit: str = ""  # the sign that its numbers had, such as % or $
    word: str = ""  # one of the cells of a mixed column that are not numbers


class _Quantity(NamedTuple):
    value: int | float
    unit: str


def _number(text: str, *, decimal_comma: bool) -> _Quantity | None:
    if _PLAIN_INTEGER.fullmatch(text):
        return _Quantity(int(text), "")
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
    return _Quantity(-value if is_negative else value, found["before"] + found["after"])


def _read_all(texts: Collection[str], *, decimal_comma: bool) -> dict[str, _Quantity]:
    """Return those of the texts that are numbers with this decimal mark."""
    return {text: number for text in texts if (number := _number(text, decimal_comma=decimal_comma))}


def uses_decimal_comma(rows: Sequence[Sequence[str]]) -> bool:
    """Say whether a table's cells show that `1.084` and `1,659` are written with a decimal comma.

    >>> uses_decimal_comma([["1.084", "1.234,50"]]), uses_decimal_comma([["76,129", "7,56"]])
    (True, False)
    """
    marked = {cell.strip() for row in rows[:SAMPLE] for cell in row if "," in cell or "." in cell}
    by_point = set(_read_all(marked, decimal_comma=False))
    by_comma = set(_read_all(marked, decimal_comma=True))
    for_it = sum(2 if "." in text else 1 for text in by_comma - by_point if "," in text)
    against = sum(2 if text not in by_comma else "," in text for text in by_point)
    return for_it >= max(against, 2)


def _with_debits(texts: Collection[str]) -> dict[str, str]:
    """Return each text as it is read. Brackets mean a minus only around money: `(0.05)` may be a standard error."""
    bracketed = {text: found for text in texts if text[-1] == ")" and (found := _IN_BRACKETS.fullmatch(text))}
    debits = {text: f"-{found['sign']}{found['amount']}" for text, found in bracketed.items()}
    is_money = any(map(_MONEY.search, debits))
    return {text: debits.get(text, text) if is_money else text for text in texts}


def _numbers(texts: Collection[str], *, decimal_comma: bool) -> dict[str, _Quantity]:
    """Read with a decimal point or a decimal comma. Where the column does not settle which, nothing is a number."""
    with_point = _read_all(texts, decimal_comma=False)
    if decimal_comma or any(map(_EUROS.fullmatch, texts)):
        with_comma = _read_all(texts, decimal_comma=True)
        if with_point.keys() <= with_comma.keys() and not any("." in text for text in set(texts) - set(with_comma)):
            return with_comma
    others = [text for text in texts if text not in with_point and "," in text]
    need_comma = sum(1 for text in others if _number(text, decimal_comma=True))
    marked = sum("," in text or "." in text for text in with_point)
    if need_comma * _PER_STRAY <= marked:  # one mistyped `7,56` must not turn 76,129 into 76.129
        return with_point
    with_comma = _read_all(texts, decimal_comma=True)
    could_be_thousands = sum("," in text for text in with_point)
    has_lists = any(re.fullmatch(r"[0-9]+(?:,[0-9]+){2,}", text) for text in others)  # such as `1,2,3`
    is_settled = with_point.keys() <= with_comma.keys() and need_comma > could_be_thousands and not has_lists
    return with_comma if is_settled else {}


def _sqlite_would_convert(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?", text))


def typed(cells: Sequence[str], *, decimal_comma: bool = False) -> Typed:
    """Return a column's values. An empty cell is None, and so is a mark such as `n/a` among numbers.

    `decimal_comma` is what the whole table shows. Without it, the column's own cells decide.

    >>> typed(["1,200", "n/a", "$7"])
    Typed(kind='integer', cells=[1200, None, 7], unit='$', word='')
    >>> typed(["007", "12"]).cells
    ['007', '12']
    """
    trimmed = {cell: cell.strip() for cell in set(cells)}
    texts = Counter(text for text in map(trimmed.__getitem__, cells) if text and text.lower() not in MISSING)
    candidates = [text for text in texts if len(text) <= _LONGEST and not text[0].isalpha()]

    def are_most(some: Collection[str]) -> bool:
        return 2 * sum(texts[text] for text in some) >= texts.total() > 0

    numbers = {}
    if are_most(candidates) and not any(map(_CODE.fullmatch, candidates)):
        signed = _with_debits(candidates)
        read = _numbers(signed.values(), decimal_comma=decimal_comma)
        numbers = {text: read[signed[text]] for text in candidates if signed[text] in read}
    words = [text for text in texts if text not in numbers]
    units = {number.unit for number in numbers.values()} - {""}
    if not are_most(numbers) or len(units) > 1 or any(map(_sqlite_would_convert, words)):
        return Typed("text", [cell if trimmed[cell] else None for cell in cells])
    kind: ColumnType = "integer" if all(isinstance(number.value, int) for number in numbers.values()) else "real"
    values: dict[str, TypedCell] = {text: number.value for text, number in numbers.items()}
    values |= {text: text for text in words}
    found = [values.get(trimmed[cell]) for cell in cells]
    return Typed("mixed", found, "".join(units), words[0]) if words else Typed(kind, found, "".join(units))


def cell_text(cell: TypedCell) -> str:
    """Write a value for a prompt or an answer.

    >>> cell_text(57.0), cell_text(None)
    ('57', '')
    """
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return "" if cell is None else str(cell)
