"""How TAT-QA's authors read a figure from a financial report, faults included."""

import math
import re

PERCENT = 0.01
_FACTORS = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "percent": PERCENT}
_LONGEST_NUMBER = 200  # digits before the point. With more, a product could pass the range of a float
_DELETED = str.maketrans("", "", "'\"\\$€£¥%(),[]")
_FIRST_NUMBER = re.compile(r"(?P<whole>[+-]?\d++)(?P<fraction>\.\d++)?|[+-]?\.\d")
_WORD_AFTER_A_FIGURE = re.compile(r"[\d.]\s?([a-zA-Z]++)")
_DEBIT = re.compile(r"\([\d.\s]++\)")
_PERCENT_SIGN = re.compile(r"[\d.\s]%")


def factor(text: str) -> float:
    """Return what the first scale that a text names multiplies by, or 1."""
    lowered = text.lower()
    return next((value for name, value in _FACTORS.items() if name in lowered), 1)


def is_numeric(text: str) -> bool:
    """Say whether a text starts with a number, and then ends or names a scale.

    >>> is_numeric("$1,200 million"), is_numeric("7 years")
    (True, False)
    """
    words = text.translate(_DELETED).split(maxsplit=2)
    try:
        return not math.isnan(float(words[0])) and (len(words) == 1 or factor(words[1]) != 1)
    except (IndexError, ValueError):
        return False


def value_of(text: str) -> float | None:
    """Return a text's first number, with its scale, its parentheses and its percent sign applied.

    >>> value_of("(52) thousand"), value_of("1.5 million"), value_of(".5")
    (-52, 1500000.0, None)
    """
    found = _FIRST_NUMBER.search(text.translate(_DELETED))
    if not found or not found["whole"] or len(found["whole"]) > _LONGEST_NUMBER:
        return None
    number = float(found[0]) if found["fraction"] else int(found[0])
    text = text.strip()
    word = _WORD_AFTER_A_FIGURE.search(text)
    scale = factor(word[1]) if word else 1
    sign = -1 if _DEBIT.search(text) else 1
    percent = PERCENT if _PERCENT_SIGN.search(text) else 1
    return round(number * scale * sign * percent, 4)
