"""SciTaRC: whether a prediction is the gold answer, with no judge."""

import re
from collections.abc import Callable

from table_evals.answers.formatting import unbold, without_emphasis, without_latex
from table_evals.answers.prose import without_explanation
from table_evals.answers.values import CURRENCY_SIGNS, fold, read_amount, units_agree
from table_evals.benchmarks.scitarc import symbolic

_MATH_MARKS = re.compile(r"(?<=[+-])\$(?=[0-9])|([$`]|\\[()\[\]])")  # the first keeps the sign of -$5 with its number
_GROUPED = re.compile(rf"(?<![^ {CURRENCY_SIGNS}])[+-]?[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})++(?![0-9]|,[0-9])")
_LOOSE_SPACE = re.compile(r"(?<![0-9.-]) | (?![0-9.-])")
_SEPARATOR = re.compile(r"([,;:])")
_CODE = re.compile(r"[+-]?0[0-9]")


def as_text(value: object) -> str:
    return "" if value is None else str(value).strip()


def exact_match(prediction: object, gold: object) -> float:
    return float(as_text(prediction) == as_text(gold))


def normalise(text: str) -> str:
    r"""
    >>> normalise(r"**Tern Large**, $\boxed{1{,}250.0}$ \%.")
    'ternlarge,1250.0%'
    """
    text = unbold(without_emphasis(without_latex(text)))
    text = _MATH_MARKS.sub(lambda found: " " if found[1] else "", text)
    text = fold(text).removesuffix(".").strip()
    return _LOOSE_SPACE.sub("", _GROUPED.sub(lambda number: number[0].replace(",", ""), text))


def _same_number(ours: str, theirs: str) -> bool:
    """Papers give both shares and percentages, so here a `%` cannot be left out. 007 is a name."""
    first = read_amount(ours)
    second = read_amount(theirs)
    if not first or not second or _CODE.match(ours) or _CODE.match(theirs):
        return False
    are_both_or_neither_percent = (first.unit == "%") == (second.unit == "%")
    return first.number == second.number and are_both_or_neither_percent and units_agree(first.unit, second.unit)


def _same_parts(ours: str, theirs: str, agree: Callable[[str, str], bool]) -> bool:
    parts = _SEPARATOR.split(ours)
    wanted = _SEPARATOR.split(theirs)
    if not ours or len(parts) != len(wanted):
        return False
    return all(a == b or agree(a, b) for a, b in zip(parts, wanted, strict=True))


def _match(prediction: object, gold: object, agree: Callable[[str, str], bool]) -> float:
    ours = as_text(prediction)
    theirs = as_text(gold)
    if not ours or ours == theirs:
        return float(bool(ours))
    readings = {ours, without_explanation(ours)}  # a gold may itself have several sentences
    wanted = normalise(theirs)
    return float(any(_same_parts(normalise(reading), wanted, agree) for reading in readings))


def match_corrected(prediction: object, gold: object) -> float:
    """Return 1 if the prediction is the gold, however spelt. It misses some right answers, by design.

    >>> match_corrected("tern, 0.50", "Tern, 0.5"), match_corrected("v3.1", "v3.10")
    (1.0, 0.0)
    """
    return _match(prediction, gold, _same_number)


def match_symbolic(prediction: object, gold: object) -> float:
    r"""As `match_corrected`, but a number may be a fraction, a power or LaTeX, or have more digits.

    >>> match_symbolic(r"\frac{1}{3}", "0.33"), match_symbolic("0.3", "0.33")
    (1.0, 0.0)
    """
    return _match(prediction, gold, lambda a, b: _same_number(a, b) or symbolic.agree(a, b))
