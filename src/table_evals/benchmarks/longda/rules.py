"""LongDA: an answer is a number or a list of numbers, right within a tolerance."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

from table_evals.answers.amounts import Amount
from table_evals.answers.expected import Expected, expect
from table_evals.answers.figures import find_figures, gold_numbers, without_margins
from table_evals.answers.finder import find_answer
from table_evals.answers.formatting import without_latex, without_markup
from table_evals.answers.literals import UNREADABLE, literal
from table_evals.answers.markers import MarkerKind
from table_evals.answers.prose import without_explanation
from table_evals.answers.structured import flatten, read_answer
from table_evals.answers.units import SCALE, stated_scale
from table_evals.answers.values import Spellings, read_quantity
from table_evals.api import Explanation
from table_evals.dataset_builders.longda import TOLERANCE

_NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_DASHES = dict.fromkeys(map(ord, "−–—"), "-")
_FIGURE = r"[-+]?\d[\d,]*+\.?\d*+(?:[eE][-+]?\d++)?"
_FIGURE_WITH_MARGIN = re.compile(rf"({_FIGURE})(?:\s*+\+-\s*+{_FIGURE})?")
_MAPPING = re.compile(r"(?<=[A-Za-z0-9_/\s-])[:=]\s*+[-+]?\.?\d")
_OFFERS_A_CHOICE = re.compile(r"\d[^\w\n]*+or\b[^\d\n]{0,20}\d")
_COUNTED_IN = re.compile(rf"[0-9] ({SCALE}) [a-z]")  # as in "72.4 million people"
_WITH_NOUNS = Spellings(nouns=True)


@dataclass(frozen=True, slots=True)
class LongdaScore:
    match: float = 0.0
    covered: bool = False
    abs_error: float | None = None  # None when the row is not covered
    pct_error: float | None = None  # None also when every gold is 0


def _read_literal(value: Any) -> Any:
    if isinstance(value, str):
        return _read_text(value)
    if isinstance(value, list | tuple | set):
        return [_read_literal(item) for item in value]
    return value if isinstance(value, int | float) else None


def _read_text(text: str) -> Any:
    """Return a number, a list, or None for both a mapping and unreadable text."""
    text = text.strip().translate(_DASHES).replace("±", "+-").replace("+/-", "+-")
    text = _THOUSANDS.sub("", _FIGURE_WITH_MARGIN.sub(r"\1", text).replace("%", ""))
    with suppress(SyntaxError, ValueError):
        if (value := literal(text)) is not None:
            return _read_literal(value)
    if _MAPPING.search(text):
        return None
    numbers = [float(number) for number in _NUMBER.findall(text)]
    return numbers[0] if len(numbers) == 1 else numbers or None


def _as_float(value: Any) -> float | None:
    with suppress(OverflowError):
        return float(value) if isinstance(value, Real) and not math.isnan(value) else None
    return math.inf


def paper(prediction: Any, gold: str, tolerance: float = TOLERANCE) -> LongdaScore:
    """Score as the authors do: the tolerance is never under 1, and non-numbers in a list are skipped.

    >>> paper(0, "0.9").match
    1.0
    """
    try:
        wanted = _read_text(gold)
        ours = _read_text(prediction) if isinstance(prediction, str) else prediction
    except UNREADABLE:
        return LongdaScore()
    if not isinstance(wanted, list):
        ours, wanted = [ours], [wanted]
    if not isinstance(ours, list) or len(ours) != len(wanted):
        return LongdaScore()
    pairs = zip(map(_as_float, ours), map(_as_float, wanted), strict=True)
    gaps = [(abs(a - b), abs(b)) for a, b in pairs if a is not None and b is not None]
    if not gaps:
        return LongdaScore()
    shares = [100 * gap / size for gap, size in gaps if size > 1e-10]
    return LongdaScore(
        match=sum(gap <= max(size * tolerance, 1.0) for gap, size in gaps) / len(gaps),
        covered=True,
        abs_error=sum(gap for gap, _ in gaps) / len(gaps),
        pct_error=sum(shares) / len(shares) if shares else None,
    )


def _figures(text: str) -> list[Amount]:
    return [] if _OFFERS_A_CHOICE.search(text) else [figure.amount for figure in find_figures(text)]


def _one_by_one(text: str, count: int) -> list[Amount]:
    """Return a list that is given with no commas, or a number to a sentence, perhaps with a mark on each."""
    found = find_answer(text)
    if found.hedged:
        return []
    marked = ", ".join(found.plain_parts)
    figures = _figures(without_explanation(marked) if found.marker else marked)
    if found.marker and 0 < len(figures) < count:
        return _figures(marked if found.marker.kind is MarkerKind.LABEL else without_markup(without_latex(text)))
    return figures


def _text_items(prediction: str, expected: Expected) -> list[Any]:
    text = without_margins(prediction)
    count = expected.size
    items = list(flatten(read_answer(text, expected) or []))
    is_read = len(items) == count and any(_read_item(item, "") is not None for item in items)
    return items if is_read or count == 1 else _one_by_one(text, count)


def _items(prediction: Any, wanted: Sequence[Decimal], question: str) -> list[Any]:
    if isinstance(prediction, str):
        return _text_items(prediction, expect(wanted, question))
    if hasattr(prediction, "tolist"):  # numpy and pandas
        prediction = prediction.tolist()
    return list(prediction) if isinstance(prediction, list | tuple) else [prediction]


def _read_item(item: Any, scale: str) -> float | None:
    if isinstance(item, str):
        item = read_quantity(without_margins(item), _WITH_NOUNS)
    if isinstance(item, Amount):
        item = float(item.counted_in(scale))
    value = None if isinstance(item, bool) else _as_float(item)
    return value if value is not None and math.isfinite(value) else None


def read(
    prediction: Any, wanted: Sequence[Decimal], question: str = "", scale: str | None = None
) -> list[float | None]:
    """Return a prediction's numbers, in the `scale` that its query asks for.

    Over a quarter of the queries ask for one. So where it is not known, "million people" is taken for the unit.
    """
    if scale is None:
        counted = _COUNTED_IN.search(prediction) if isinstance(prediction, str) else None
        scale = stated_scale(question) or (counted[1] if counted else "")
    return [_read_item(item, scale) for item in _items(prediction, wanted, question)]


def _allowed(gold: Decimal, tolerance: float) -> float:
    half_unit = float(Decimal("0.5").scaleb(int(gold.as_tuple().exponent)))
    return max(tolerance * abs(float(gold)), half_unit) * (1 + 1e-9)


def _is_near(item: float | None, gold: float, allowed: float) -> bool:
    return item is not None and abs(item - gold) <= allowed


def corrected(
    prediction: Any, gold: str, tolerance: float = TOLERANCE, question: str = "", scale: str | None = None
) -> LongdaScore:
    """Score within the tolerance, or within half a unit of the gold's last digit if that is more.

    >>> corrected(4.4, "4").match, corrected(4.4, "4.0").match
    (1.0, 0.0)
    """
    wanted = gold_numbers(gold)
    return compare(read(prediction, wanted, question, scale), wanted, tolerance)


def compare(items: Sequence[float | None], wanted: Sequence[Decimal], tolerance: float) -> LongdaScore:
    """Score the numbers from `read`, place by place."""
    if len(items) != len(wanted) or all(item is None for item in items):
        return LongdaScore()
    agreeing = sum(
        _is_near(item, float(number), _allowed(number, tolerance)) for item, number in zip(items, wanted, strict=True)
    )
    return LongdaScore(agreeing / len(wanted), covered=True)


def _explained(ours: Sequence[float | None], wanted: Sequence[float], allowed: Sequence[float]) -> Explanation:
    if len(ours) != len(wanted):
        note = f"The count of numbers is {len(ours)} in the answer, and {len(wanted)} in the gold."
        return Explanation([], list(map(_figure, wanted)), [_figure(one) for one in ours if one is not None], [note])
    matched = []
    missing = []
    extra = []
    notes = []
    for place, (item, gold, margin) in enumerate(zip(ours, wanted, allowed, strict=True), 1):
        which = f"Number {place} of {len(wanted)}" if len(wanted) > 1 else "The number"
        if _is_near(item, gold, margin):
            matched.append(_figure(gold))
            continue
        missing.append(_figure(gold))
        if item is None:
            notes.append(f"{which} cannot be read.")
            continue
        extra.append(_figure(item))
        gap = f"{abs(item - gold):.6g}" + (f" ({abs(item - gold) / abs(gold):.1%})" if gold else "")
        notes.append(f"{which} is {extra[-1]} for {missing[-1]}: off by {gap}, and {margin:.6g} is allowed.")
    return Explanation(matched, missing, extra, notes)


def _figure(number: float) -> str:
    return f"{number:.15g}"


def _with_tolerance(found: Explanation, tolerance: float, least: str) -> Explanation:
    return found._replace(notes=[*found.notes, f"The tolerance is {100 * tolerance:g}%, and at least {least}."])


def explain(
    prediction: str, gold: str, tolerance: float = TOLERANCE, question: str = "", scale: str | None = None
) -> Explanation:
    """Explain the `corrected` rule.

    >>> explain("[388, 100]", "[388, 341.8]").notes[0]
    'Number 2 of 2 is 100 for 341.8: off by 241.8 (70.7%), and 17.09 is allowed.'
    """
    wanted = gold_numbers(gold)
    ours = read(prediction, wanted, question, scale)
    found = _explained(ours, list(map(float, wanted)), [_allowed(number, tolerance) for number in wanted])
    return _with_tolerance(found, tolerance, "half a unit of the gold's last digit")


def explain_paper(prediction: str, gold: str, tolerance: float = TOLERANCE) -> Explanation:
    if not paper(prediction, gold, tolerance).covered:
        return Explanation(notes=["The authors' scorer finds no answer of the gold's shape."])
    sides = ([side] if not isinstance(side, list) else side for side in map(_read_text, (prediction, gold)))
    pairs = [pair for pair in zip(*(map(_as_float, side) for side in sides), strict=True) if None not in pair]
    wanted = [number or 0.0 for _, number in pairs]
    found = _explained([item for item, _ in pairs], wanted, [max(abs(one) * tolerance, 1.0) for one in wanted])
    return _with_tolerance(found, tolerance, "1")
