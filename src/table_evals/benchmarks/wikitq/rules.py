"""WikiTableQuestions: an answer is a set of items, each a number, a date or a text."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from table_evals.answers.bare_text import normalise
from table_evals.answers.cells import details_agree, final_detail
from table_evals.answers.expected import expect
from table_evals.answers.pairing import Margin, can_pair_off, same_value
from table_evals.answers.structured import items_in, read_answer
from table_evals.answers.units import stated_scale, units_agree
from table_evals.answers.values import Spellings, Value, read_gold_value, read_value, spellings_for
from table_evals.answers.writing import texts_of
from table_evals.dataset_builders.wikitq import WikitqGold

_NEAR = 1e-6
_UNKNOWN = -1  # a field of a date
_LONGEST_INTEGER = 300  # digits. More are past the range of a float
_INTEGER = re.compile(rf"\s*+([+-]?)\s*+(\d{{1,{_LONGEST_INTEGER}}}+)\s*+")  # Python 2 let a space follow the sign
_MARGIN = Margin()
_DRESSING = re.compile(r"[\s*`]*+")


class _Date(NamedTuple):
    year: int
    month: int
    day: int


@dataclass(frozen=True, slots=True)
class _Denotation:
    text: str  # normalised
    value: float | _Date | None
    # The other two are for the `corrected` rules.
    detail: str | None = None  # what its final parentheses hold
    read: Value | None = None  # by the reader that all benchmarks share


def read(reply: str | None, gold: WikitqGold, question: str = "") -> list[str]:
    """Return a reply's items. The authors read no replies, so both rule sets get these."""
    return texts_of(items_in(read_answer(reply, expect(gold.values, question))))


def _integer(text: str) -> int | None:
    found = _INTEGER.fullmatch(text)
    return int(found[1] + found[2]) if found else None


def _number(text: str, to_whole: Callable[[float], int]) -> float | None:
    whole = _integer(text)
    if whole is not None:
        return whole
    try:
        number = math.nan if "_" in text else float(text)
    except ValueError:
        return None
    if not math.isfinite(number):
        return None
    return to_whole(number) if abs(number - round(number)) < _NEAR else number


def _date(text: str) -> _Date | int | None:
    """Read year-month-day, where `xx` is unknown. A year alone is a number."""
    parts = text.lower().split("-")
    if len(parts) != len(_Date._fields):
        return None
    year = _UNKNOWN if parts[0] in ("xx", "xxxx") else _integer(parts[0])
    month, day = (_UNKNOWN if part == "xx" else _integer(part) for part in parts[1:])
    if year is None or month is None or day is None:
        return None
    if month not in (_UNKNOWN, *range(1, 13)) or day not in (_UNKNOWN, *range(1, 32)):
        return None
    if month == day == _UNKNOWN:
        return None if year == _UNKNOWN else year
    return _Date(year, month, day)


def _paper_item(text: str, canonical: str = "", to_whole: Callable[[float], int] = math.trunc) -> _Denotation:
    number = _number(canonical or text, to_whole)
    return _Denotation(normalise(text), _date(canonical or text) if number is None else number)


def _undressed(item: str) -> str:
    """Strip white space, stars and backticks from an item's ends."""
    for _ in ("start", "end"):
        item = _DRESSING.sub("", item, count=1)[::-1]
    return item


def is_answered(items: Sequence[str]) -> bool:
    """Say whether any item holds something."""
    return any(map(_undressed, items))


def _corrected_item(text: str, canonical: str, read: Callable[[str], Value]) -> _Denotation:
    text = _undressed(text)
    item = _paper_item(text, _undressed(canonical), round)
    whole = read(text)
    shared = read(item.text) if whole.kind == "text" else whole
    if canonical and shared.is_code:  # the authors say that it is a number
        shared = shared._replace(is_code=False)
    value = float(shared.number) if item.value is None and shared.kind == "number" else item.value
    return replace(item, value=value, detail=final_detail(text) if whole.kind == "text" else None, read=shared)


def _distinct(items: Iterable[_Denotation], most: float = math.inf) -> list[_Denotation]:
    """Return the first of each item's copies. One more than `most` is enough to show that there are too many."""
    first: dict[object, _Denotation] = {}
    for item in items:
        first.setdefault((item.text if item.value is None else item.value, item.detail), item)
        if len(first) > most:
            break
    return list(first.values())


def _matches(ours: _Denotation, gold: _Denotation) -> bool:
    if not details_agree(ours.detail, gold.detail):
        return False
    if ours.text == gold.text:
        return True
    if ours.read and gold.read:
        is_same = same_value(ours.read, gold.read, _MARGIN)
        if is_same or gold.read.is_code or not units_agree(ours.read.unit, gold.read.unit):
            return is_same and ours.read.kind != "null"
    if isinstance(ours.value, int | float) and isinstance(gold.value, int | float):
        return abs(ours.value - gold.value) < _NEAR
    return ours.value is not None and ours.value == gold.value


def paper(items: Sequence[str], gold: WikitqGold) -> float:
    """Score as the authors do: the sides have one size, and every gold item matches some item.

    >>> paper(["48200"], WikitqGold(["48,200"], ["48200.0"])), paper(["$900"], WikitqGold(["900"], ["900.0"]))
    (1.0, 0.0)
    """
    wanted = _distinct(map(_paper_item, gold.values, gold.canonical))
    ours = _distinct(map(_paper_item, items), len(wanted))
    return float(len(ours) == len(wanted) and all(any(_matches(item, one) for item in ours) for one in wanted))


def corrected(items: Sequence[str], gold: WikitqGold, question: str = "") -> float:
    """Score one item against one, with numbers and dates read as people write them.

    >>> gold = WikitqGold(["900"], ["900.0"])
    >>> corrected(["**$900**"], gold), corrected(["900 (or 800)"], gold)
    (1.0, 0.0)
    """
    spellings = Spellings(scale=stated_scale(question))
    read_gold = partial(read_gold_value, spellings=spellings)
    wanted = _distinct(_corrected_item(*value, read_gold) for value in zip(*gold, strict=True))
    read_ours = partial(read_value, spellings=spellings_for([one.read for one in wanted if one.read], spellings))
    ours = _distinct((_corrected_item(item, "", read_ours) for item in items if _undressed(item)), len(wanted))
    if len(ours) != len(wanted):
        return 0.0
    if all(map(_matches, ours, wanted)):
        return 1.0
    return float(len(wanted) > 1 and can_pair_off([[_matches(item, one) for item in ours] for one in wanted]))
