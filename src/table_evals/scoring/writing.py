"""Writes values that are not text, such as a program's, as a reply would have them."""

from decimal import Decimal

from table_evals.scoring.structured import flatten

_MOST_DIGITS = 15  # of a float. More are noise, as in 0.30000000000000004
_YES_OR_NO = {True: "Yes", False: "No"}


def written(value: object) -> str:
    """Return one value as text. A float has no exponent."""
    if not isinstance(value, float):
        return str(value)
    is_noisy = len(repr(value)) > _MOST_DIGITS
    number = f"{value:.{_MOST_DIGITS}g}" if is_noisy else repr(value)
    return f"{Decimal(number):f}"


def texts_of(value: object) -> list[str]:
    """Return each value of nested lists and dicts, without the gaps.

    >>> texts_of([["Oslo", 0.1 + 0.2], [None, True]])
    ['Oslo', '0.3', 'Yes']
    """
    values = (item for item in flatten(value) if item is not None)
    return [_YES_OR_NO[item] if isinstance(item, bool) else written(item) for item in values]
