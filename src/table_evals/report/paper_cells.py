"""What a table for a paper is made of, before it is written in a markup."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from table_evals.results.boundaries import SIGNIFICANT

Run = TypeVar("Run")
NOTHING = "-"


@dataclass(frozen=True, slots=True)
class PaperCell:
    text: str
    value: float | None = None  # None if it cannot be the best
    interval: tuple[str, str] | None = None
    signs: Sequence[str] = ()
    is_best: bool = False
    is_behind: bool = False
    is_untested: bool = False
    has_other_scorer: bool = False  # of a published score


def with_marks(
    cells: Mapping[Run, PaperCell], values: Mapping[Run, float], test: Callable[[Run, Run], float | None]
) -> dict[Run, PaperCell]:
    """Mark the run with the highest value, and those behind it beyond chance. `test` gets the best and another."""
    best = max(values, key=values.__getitem__)
    pairs = math.comb(len(values), 2)  # the best is picked after the fact, so any pair could have been the one tested
    marked = dict(cells)
    for run in values:
        if cells[run].text == cells[best].text:
            marked[run] = replace(cells[run], is_best=True)
            continue
        p_value = test(best, run)
        is_behind = p_value is not None and p_value * pairs < SIGNIFICANT
        marked[run] = replace(cells[run], is_behind=is_behind, is_untested=p_value is None)
    return marked


class Heading(NamedTuple):
    task: str
    title: str


class TableRow(NamedTuple):
    name: str
    cells: Sequence[PaperCell]
    method: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class PaperLayout:
    """A table that is ready to be written in any markup."""

    headings: Sequence[Heading]
    rows: Sequence[TableRow]
    published: Sequence[TableRow]
    behind: str  # what follows the sign of significance in a footnote, if any cell has it
    other_scorers: str  # likewise for the sign of another scorer
    footnotes: Sequence[str]  # that must be printed with the table
    remarks: Sequence[str]  # for its author

    @property
    def names_methods(self) -> bool:
        return any(row.method for row in self.rows)
