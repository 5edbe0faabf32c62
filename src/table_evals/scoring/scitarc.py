"""SciTaRC: whether a prediction is the gold answer, with no judge."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal

from table_evals.scoring import symbolic
from table_evals.scoring.scitarc_extract import unbold

_ASCII = dict.fromkeys([*range(0x2010, 0x2014), 0x2212], "-") | {
    ord(wide): plain for wide, plain in zip("’，；：％", "',;:%", strict=True)
}
_ESCAPED = re.compile(r"\\([%_&$])")
_BRACES = re.compile(r"(\\(?:boxed|text|textbf|textit|texttt|mathrm|mathbf|emph|underline)\{|[{}])")
_MATH_MARKS = re.compile(r"[$`]|\\[()\[\]]")
_GROUPED = re.compile(r"(?<![^ ])[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})++(?![0-9]|,[0-9])")
_LOOSE_SPACE = re.compile(r"(?<![0-9.-]) | (?![0-9.-])")
_SEPARATOR = re.compile(r"([,;:])")
_NUMBER = re.compile(r"([+-]?(?!0[0-9])(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:e[+-]?[0-9]{1,3})?)(%?)")


def as_text(value: object) -> str:
    return "" if value is None else str(value).strip()


def exact_match(prediction: object, gold: object) -> float:
    return float(as_text(prediction) == as_text(gold))


def _unwrap(text: str) -> str:
    """Remove each formatting command whose argument, once its own are removed, holds no brace."""
    pieces = _BRACES.split(text)
    removable: list[int] = []  # the open commands since the last brace that stays
    for index in range(1, len(pieces), 2):
        if pieces[index].startswith("\\"):
            removable.append(index)
        elif pieces[index] == "}" and removable:
            pieces[removable.pop()] = pieces[index] = ""
        else:
            removable.clear()
    return "".join(pieces)


def normalise(text: str) -> str:
    r"""
    >>> normalise(r"**Tern Large**, $\boxed{1{,}250.0}$ \%.")
    'ternlarge,1250.0%'
    """
    text = _ESCAPED.sub(r"\1", unicodedata.normalize("NFC", text).translate(_ASCII)).replace("{,}", ",")
    text = _MATH_MARKS.sub(" ", unbold(_unwrap(text)))
    text = " ".join(text.lower().split()).removesuffix(".").strip()
    return _LOOSE_SPACE.sub("", _GROUPED.sub(lambda number: number[0].replace(",", ""), text))


def _same_number(ours: str, theirs: str) -> bool:
    first, second = _NUMBER.fullmatch(ours), _NUMBER.fullmatch(theirs)
    return bool(first and second and first[2] == second[2] and Decimal(first[1]) == Decimal(second[1]))


def _match(prediction: object, gold: object, agree: Callable[[str, str], bool]) -> float:
    ours, theirs = as_text(prediction), as_text(gold)
    if not ours or ours == theirs:
        return float(bool(ours))
    ours, theirs = normalise(ours), normalise(theirs)
    parts, wanted = _SEPARATOR.split(ours), _SEPARATOR.split(theirs)
    if not ours or len(parts) != len(wanted):
        return 0.0
    return float(all(a == b or agree(a, b) for a, b in zip(parts, wanted, strict=True)))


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
