"""How `score` and the report present a benchmark. All of this is optional."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Means = Mapping[str, Mapping[str, float]]  # one metric's figure by facet, and then by group


def band(count: int, limits: Sequence[int]) -> str:
    """Return the group of a count, for a facet. Each limit ends a group.

    >>> band(7, (10, 20)), band(11, (10, 20)), band(21, (10, 20))
    ('0-10', '11-20', '21+')
    """
    lowest = 0
    for limit in limits:
        if count <= limit:
            return str(limit) if lowest == limit else f"{lowest}-{limit}"
        lowest = limit + 1
    return f"{lowest}+"


@dataclass(frozen=True, slots=True, kw_only=True)
class Breakdowns:
    """How the groups of the questions' facets are shown."""

    order: Sequence[str] = ()  # groups that come first, in this order. The rest are sorted, with 2 before 10
    long: Sequence[str] = ()  # facets that a terminal shows only with --breakdowns
    always: Sequence[str] = ()  # facets that are shown even if all items are in one group
    # Where a whole task holds its training questions too: the facet whose group `test` is held out from those.
    held_out: str = ""
    columns: Sequence[str] = ()  # metrics that a terminal shows beside the headline ones
    # Plain words for the names of its groups, facets and metrics, in the report and in tables for papers.
    # A key `facet=group` holds for that facet alone.
    words: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Pooling:
    """Makes one headline result, named after the benchmark, of all its tasks in a run."""

    stratum: str | None = None  # a facet whose groups weigh alike. With None, every item does
    # A facet by which the authors' scripts split a task over several files. Such files count as parts of one run.
    part: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Ranking:
    """Published scores, among which the report places a run."""

    file: Path  # CSV with a `model` column, and scores out of 100
    column: str  # of that file, and of the paper's table
    # Gets the number of items, and the fields of each task's signature. Returns why the run cannot be placed, or None.
    obstacle: Callable[[int, Sequence[Mapping[str, str]]], str | None]
    caveat: str  # how the protocols differ, and the source of the figures


@dataclass(frozen=True, slots=True, kw_only=True)
class PaperTable:
    """The columns of the paper's main table, for the headline metric under each rule set."""

    columns: Callable[[Means], dict[str, float]]
    measure: str  # what the figures are, such as F1
    grid: tuple[str, str]  # two facets, for the rows and the columns of a heat map
    percentages: Sequence[str] = ()  # columns that are out of 100 already. The others run from 0 to 1
    ranking: Ranking | None = None

    def shown(self, column: str, value: float) -> str:
        """Return a figure as the paper prints it."""
        return f"{value if column in self.percentages else 100 * value:.2f}"


def natural_order(label: str, first: Sequence[str] = ()) -> tuple[Any, ...]:
    """A sort key that puts the labels in `first` first, in their order, and otherwise 2 before 10."""
    place = first.index(label) if label in first else len(first)
    return place, [int(part) if part.isdecimal() else part for part in re.split(r"(\d{1,9})", label)]
