"""The averages that scores are made of."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence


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


def covered_time(spans: Iterable[tuple[float, float] | None]) -> float:
    """Return the time during which at least one span ran: wall-clock time, less any pause before a resume."""
    seconds = 0.0
    reached = float("-inf")
    for start, end in sorted(filter(None, spans)):
        seconds += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return seconds
