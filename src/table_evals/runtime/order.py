"""The order in which jobs start. Jobs with the same tables always stay together."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from table_evals.runtime.episode import Job

NumberedJob = tuple[int, Job]
Order = Callable[[Sequence[NumberedJob]], list[NumberedJob]]


def in_prefix_order(jobs: Sequence[NumberedJob]) -> list[NumberedJob]:
    return sorted(jobs, key=lambda pair: (pair[1].prefix, pair[1].steps))


def balanced(jobs: Sequence[NumberedJob]) -> list[NumberedJob]:
    """Rank the tables by their work, and take them in turn from the upper and the lower half of that list.

    A run ends with one long reply in a nearly empty engine, and that wait is shortest if the last tables have little to
    ask. But if all the busy tables went first, their replies would fill the cache together and keep other tables out.
    """
    families: dict[tuple[str, ...], list[NumberedJob]] = {}
    for index, job in sorted(jobs, key=lambda pair: (pair[1].prefix, -pair[1].steps)):
        families.setdefault(job.lead or job.prefix, []).append((index, job))
    ranked = sorted(families.values(), key=_work, reverse=True)
    half = (len(ranked) + 1) // 2
    ordered: list[NumberedJob] = []
    for busy, quiet in zip_longest(ranked[:half], ranked[half:]):
        ordered += busy
        ordered += quiet or []
    return ordered


def _work(family: Sequence[NumberedJob]) -> tuple[int, int]:
    """Return the turns of the longest dialogue, then all turns."""
    steps = [job.steps for _, job in family]
    return max(steps), sum(steps)
