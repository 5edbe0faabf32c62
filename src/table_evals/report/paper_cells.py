"""What a table for a paper is made of, before it is written in a markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
