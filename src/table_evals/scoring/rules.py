"""What the scorers of all benchmarks share."""

import ast
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

# An object that was decoded from JSON, such as a gold row. The scorers import nothing from outside this folder.
JsonObject = dict[str, Any]

RULES = ("paper", "corrected")
# What Python's parser raises on text that is malformed, too deep or too large.
UNREADABLE = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError)


def is_paper(rules: str) -> bool:
    if rules not in RULES:
        raise ValueError(f"Unknown rules {rules!r}. Valid values: {', '.join(RULES)}.")
    return rules == "paper"


def mean(values: Iterable[float | None]) -> float:
    """Return the mean of the values that are not None, or 0 when there are none."""
    kept = [value for value in values if value is not None]
    return sum(kept) / len(kept) if kept else 0.0


def mean_if_any(values: Sequence[float | None]) -> float | None:
    """Return the mean of the values that are not None, or None when there are none."""
    return None if all(value is None for value in values) else mean(values)


def sums(rows: Iterable[Sequence[float]]) -> list[float]:
    """Add up the statistics of several turns or items, place by place."""
    return [sum(column) for column in zip(*rows, strict=True)]


def bag_f1(predicted: Iterable[Hashable], gold: Iterable[Hashable]) -> float:
    """Return the F1 of two bags, 0 if they share nothing. Repeating a right value does not pay.

    >>> bag_f1(["oslo", "oslo", "bern"], ["oslo"])
    0.5
    """
    ours, theirs = Counter(predicted), Counter(gold)
    shared = (ours & theirs).total()
    return 2 * shared / (ours.total() + theirs.total()) if shared else 0.0


def syntax_tree(text: str) -> ast.expr:
    """Parse an expression as `ast.literal_eval` does. Nothing is run. Raises one of `UNREADABLE`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a stray backslash in a reply is not the user's concern
        return ast.parse(text.lstrip(" \t"), mode="eval").body


def literal(text: str) -> object:
    """Read a Python literal. Raises one of `UNREADABLE`."""
    return ast.literal_eval(syntax_tree(text))
