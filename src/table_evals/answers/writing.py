"""Writes values that are not text, such as a program's, as a reply would have them."""

import json
import math
from decimal import Decimal

from table_evals.answers.structured import flatten
from table_evals.answers.values import as_text

_MOST_DIGITS = 15  # of a float. More are noise, as in 0.30000000000000004
_YES_OR_NO = {True: "Yes", False: "No"}


def written(value: object) -> str:
    """Return one value as text. A float has no exponent."""
    if not isinstance(value, float):
        return as_text(value)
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


def write_line(value: object) -> str:
    """Return the line that gives a value, or a list of them, as the answer."""
    return "Answer: " + " | ".join(" ".join(text.split()) for text in texts_of(value))


def items_of(line: str) -> list[str]:
    """Cut such a line's values apart again.

    >>> items_of("Oslo | Turku"), items_of("")
    (['Oslo', 'Turku'], [])
    """
    return [item.strip() for item in line.split("|")] if line.strip() else []


def to_text(value: object) -> str | None:
    """Return a JSON value as a model might have written it. None, and NaN, are no reply."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def fenced(reference: str) -> str:
    """Return a gold answer, given as JSON text, in a fenced block."""
    return f"```json\n{reference}\n```"


def fenced_value(value: object) -> str:
    """Return any value in such a block. No text in it can pass for a fence, or for a mark of thinking."""
    return fenced(json.dumps(value, ensure_ascii=False).replace("`", "\\u0060").replace("<", "\\u003c"))


def fenced_items(value: object) -> str:
    """Return a value, or a list of them, as a reply whose items are read just as they are."""
    return fenced_value(texts_of(value))


def shown_as_json(answer: object) -> str:
    """Return an answer that was read from such a block, for display."""
    try:
        return json.dumps(answer, ensure_ascii=False)
    except ValueError:  # an integer of thousands of digits
        return '["(too long to show)"]'
