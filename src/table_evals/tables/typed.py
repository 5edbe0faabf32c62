"""Gives a column of text a type, for programs, saved queries and generators. `1,200` is a number, and `007` a code.

The scorer's reader says what number a cell is. This decides what only a column shows, such as its decimal mark.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from table_evals.answers.amounts import read_amount
from table_evals.answers.characters import fold
from table_evals.answers.units import CURRENCY_SIGNS

TypedCell = str | int | float | None
ColumnType = Literal["integer", "real", "mixed", "text"]  # mixed: mostly numbers, and the other cells stay text

MISSING = {"-", "--", "---", "–", "—", "−", ".", "..", "...", "…", "na", "n/a", "n.a.", "nan", "null", "none", "#n/a"}
MISSING |= {f"{sign}{gap}-" for sign in "$€£" for gap in ("", " ")}  # an accountant's nothing
_SWAPPED_MARKS = str.maketrans(".,", ",.")
_GAP_AFTER_SIGN = re.compile(rf"(?<=^[-+]) (?=[0-9{CURRENCY_SIGNS}])")
# A reply may write a number so, but a cell that has one is more often a code, a version, or a date.
_UNLIKE_A_NUMBER = re.compile(r"(?<![0-9.,' e+-])-?0[0-9,]|(?<![.0-9])[0-9]+e[0-9]|\..*\.|[()]")
_IN_BRACKETS = re.compile(r"(?P<sign>[$€£¥₹]?) ?\((?P<amount>[^()]+)\)")
_CODED = re.compile(r"(?:[A-Z]{3} |[A-Z]{1,2}\$)[-+]?[0-9]")  # `USD 5` and `US$5`
_MONEY = re.compile(r"[$€£¥₹]|[0-9],[0-9]{3}")
_EUROS = re.compile(r"[-+−]?[1-9][0-9]{0,2}\.[0-9]{3}\s?€")  # thousands to most who write it so
SAMPLE = 1000  # rows that show a table's decimal mark
PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]{1,20})?")
_READS_BOTH_WAYS = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_BOTH_MARKS = re.compile(r"[0-9]\.[0-9]{3},[0-9]|[0-9],[0-9]{2}\s?€")
_NAMES_A_VERSION = re.compile(r"(?i)(?:\b|_)(?:version|ver|release|section|clause|chapter|code|icd\d*)(?:\b|_)")
# A leading zero, a telephone number, or more digits than SQLite's integers hold.
_CODE = re.compile(r"0[0-9]+(?:\.[0-9]+)?|\+[0-9]{8,}|[0-9]{19,}")
_LONGEST = 40  # characters of a number
_PER_STRAY = 4  # numbers that read with a decimal point, for each that needs a comma, if those are to be typing errors


class DecimalMark(NamedTuple):
    """What a whole table shows."""

    is_comma: bool = False
    is_sure: bool = False  # a cell such as `1.234,50` shows it. `1,2` could be a list


POINT = DecimalMark()


class Typed(NamedTuple):
    kind: ColumnType
    cells: Sequence[TypedCell]
    unit: str = ""  # the sign that its numbers had, such as % or $
    word: str = ""  # one of the cells of a mixed column that are not numbers
    is_guessed: bool = False  # only other columns say that its `1,250` has a decimal comma


class _Quantity(NamedTuple):
    value: int | float
    unit: str


def _number(text: str, *, decimal_comma: bool) -> _Quantity | None:
    if PLAIN_NUMBER.fullmatch(text) and not (decimal_comma and "." in text):
        return _Quantity(float(text) if "." in text else int(text), "")
    if len(text) > _LONGEST:
        return None
    folded = _GAP_AFTER_SIGN.sub("", fold(text.translate(_SWAPPED_MARKS) if decimal_comma else text))
    amount = None if _UNLIKE_A_NUMBER.search(folded) else read_amount(folded, euro_thousands=False)
    if amount is None or amount.scale or not math.isfinite(amount.figure):
        return None
    if amount.figure.as_tuple().exponent != 0:
        return _Quantity(float(amount.figure), amount.unit)
    return _Quantity(int(amount.figure), amount.unit) if abs(amount.figure) < 2**63 else None


def is_number(text: str) -> bool:
    """Say whether a cell could be a number in some column."""
    return any(_number(text.strip(), decimal_comma=comma) for comma in (False, True))


def _read_all(texts: Collection[str], *, decimal_comma: bool) -> dict[str, _Quantity]:
    """Return those of the texts that are numbers with this decimal mark."""
    return {text: number for text in texts if (number := _number(text, decimal_comma=decimal_comma))}


def decimal_mark(rows: Sequence[Sequence[str]]) -> DecimalMark:
    """Say whether a table's cells show that `1.084` and `1,659` are written with a decimal comma.

    >>> decimal_mark([["1.084", "1.234,50"]]).is_comma, decimal_mark([["76,129", "7,56"]]).is_comma
    (True, False)
    """
    marked = {cell.strip() for row in rows[:SAMPLE] for cell in row if "," in cell or "." in cell}
    by_point = set(_read_all(marked, decimal_comma=False))
    by_comma = set(_read_all(marked, decimal_comma=True))
    for_it = sum(2 if "." in text else 1 for text in by_comma - by_point if "," in text)
    against = sum(2 if text not in by_comma else "," in text for text in by_point)
    return DecimalMark(for_it >= max(against, 2), any(map(_BOTH_MARKS.search, by_comma)))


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


def _is_settled_elsewhere(texts: Collection[str], mark: DecimalMark) -> bool:
    """Say whether only cells such as `1,2`, in other columns, would give these their value."""
    marked = [text for text in texts if "." in text or "," in text]
    return mark.is_comma and not mark.is_sure and bool(marked) and all(map(_READS_BOTH_WAYS.fullmatch, marked))


def names_a_version(name: str) -> bool:
    """Say whether a column's name shows that its `3.10` is not 3.1."""
    return bool(_NAMES_A_VERSION.search(name))


def _holds_versions(name: str, texts: Collection[str]) -> bool:
    return names_a_version(name) and any("." in text and text.endswith("0") for text in texts)


def typed(cells: Sequence[str], mark: DecimalMark = POINT, name: str = "") -> Typed:
    """Return a column's values. An empty cell is None, and so is a mark such as `n/a` among numbers.

    `mark` is what the whole table shows. Without it, the column's own cells decide.

    >>> typed(["1,200", "n/a", "$7"])
    Typed(kind='integer', cells=[1200, None, 7], unit='$', word='', is_guessed=False)
    >>> typed(["007", "12"]).cells
    ['007', '12']
    """
    trimmed = {cell: cell.strip() for cell in set(cells)}
    texts = Counter(text for text in map(trimmed.__getitem__, cells) if text and text.lower() not in MISSING)
    candidates = [text for text in texts if len(text) <= _LONGEST and (not text[0].isalpha() or _CODED.match(text))]

    def are_most(some: Collection[str]) -> bool:
        return 2 * sum(texts[text] for text in some) >= texts.total() > 0

    numbers = {}
    is_guessed = _is_settled_elsewhere(candidates, mark)
    # As a number, `1.250` would be a thousand times too large or too small.
    stays_text = _holds_versions(name, candidates) or (is_guessed and any("." in text for text in candidates))
    if are_most(candidates) and not stays_text and not any(map(_CODE.fullmatch, candidates)):
        signed = _with_debits(candidates)
        read = _numbers(signed.values(), decimal_comma=mark.is_comma)
        numbers = {text: read[signed[text]] for text in candidates if signed[text] in read}
    words = [text for text in texts if text not in numbers]
    units = {number.unit for number in numbers.values()} - {""}
    if not are_most(numbers) or len(units) > 1 or any(map(_sqlite_would_convert, words)):
        return Typed("text", [cell if trimmed[cell] else None for cell in cells])
    kind: ColumnType = "integer" if all(isinstance(number.value, int) for number in numbers.values()) else "real"
    values: dict[str, TypedCell] = {text: number.value for text, number in numbers.items()}
    values |= {text: text for text in words}
    found = [values.get(trimmed[cell]) for cell in cells]
    return Typed("mixed" if words else kind, found, "".join(units), words[0] if words else "", is_guessed)


def cell_text(cell: TypedCell) -> str:
    """Write a value for a prompt or an answer.

    >>> cell_text(57.0), cell_text(None)
    ('57', '')
    """
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return "" if cell is None else str(cell)
