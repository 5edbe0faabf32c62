"""SciTaRC: whether a prediction is the gold answer, with no judge."""

import re
from collections.abc import Callable

from table_evals.answers.characters import fold
from table_evals.answers.expected import expect
from table_evals.answers.formatting import unbold, without_emphasis, without_latex
from table_evals.answers.pairing import Margin, same_value
from table_evals.answers.prose import without_explanation
from table_evals.answers.structured import read_answer
from table_evals.answers.units import CURRENCY_SIGNS, stated_scale
from table_evals.answers.values import Spellings, read_gold_value, read_value, spellings_for
from table_evals.answers.writing import texts_of
from table_evals.benchmarks.scitarc import symbolic

_MATH_MARKS = re.compile(r"(?<=[+-])\$(?=[0-9])|([$`]|\\[()\[\]])")  # the first keeps the sign of -$5 with its number
_GROUPED = re.compile(rf"(?<![^ {CURRENCY_SIGNS}])[+-]?[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})++(?![0-9]|,[0-9])")
_LOOSE_SPACE = re.compile(r"(?<![0-9.-]) | (?![0-9.-])")
_SEPARATOR = re.compile(r"([,;:])")
_BETWEEN_VALUES = re.compile(r"[,;] ")
_CODE = re.compile(r"[+-]?0[0-9]")
_MARGIN = Margin()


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


def _same_value(ours: str, theirs: str, question: str = "") -> bool:
    """Papers give both shares and percentages, so here a `%` cannot be left out. 007 is a name."""
    spellings = Spellings(scale=stated_scale(question))
    wanted = read_gold_value(theirs, spellings)
    given = read_value(ours, spellings_for([wanted], spellings))
    if wanted.kind == "null" or (wanted.kind == "number" and (_CODE.match(ours) or _CODE.match(theirs))):
        return False
    return (given.unit == "%") == (wanted.unit == "%") and same_value(given, wanted, _MARGIN)


def _same_parts(ours: str, theirs: str, agree: Callable[[str, str], bool]) -> bool:
    parts = _SEPARATOR.split(ours)
    wanted = _SEPARATOR.split(theirs)
    if not ours or len(parts) != len(wanted):
        return False
    return all(a == b or agree(a, b) for a, b in zip(parts, wanted, strict=True))


def read(answer: str, gold: str, question: str = "") -> list[str]:
    """Return the values of an answer that is a sentence or a list."""
    return texts_of(read_answer(answer, expect(_BETWEEN_VALUES.split(gold), question)) or [])


def _match(prediction: object, gold: object, question: str, agree: Callable[[str, str], bool]) -> float:
    ours = as_text(prediction)
    theirs = as_text(gold)
    if not ours or ours == theirs:
        return float(bool(ours))
    wanted = normalise(theirs)
    # A gold may itself have several sentences, so the answer is first taken as it stands.
    if any(_same_parts(normalise(reading), wanted, agree) for reading in {ours, without_explanation(ours)}):
        return 1.0
    values = read(ours, theirs, question)
    parts = _BETWEEN_VALUES.split(theirs)
    return float(
        len(values) == len(parts)
        and all(
            _same_value(value, part, question) or _same_parts(normalise(value), normalise(part), agree)
            for value, part in zip(values, parts, strict=True)
        )
    )


def match_corrected(prediction: object, gold: object, question: str = "") -> float:
    """Return 1 if the prediction is the gold, however spelt. It misses some right answers, by design.

    >>> match_corrected("tern, 0.50", "Tern, 0.5"), match_corrected("v3.1", "v3.10")
    (1.0, 0.0)
    """
    return _match(prediction, gold, question, _same_value)


def match_symbolic(prediction: object, gold: object, question: str = "") -> float:
    r"""As `match_corrected`, but a number may be a fraction, a power or LaTeX, or have more digits.

    >>> match_symbolic(r"\frac{1}{3}", "0.33"), match_symbolic("0.3", "0.33")
    (1.0, 0.0)
    """
    return _match(prediction, gold, question, lambda a, b: _same_value(a, b) or symbolic.agree(a, b))
