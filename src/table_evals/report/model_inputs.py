"""What the model saw for an item. Logs hold no tables, so they come from the benchmark's data, if that is here."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from table_evals.api import Item, Outcome, Question, TextTable
from table_evals.core.task import Task
from table_evals.data.source import no_downloads
from table_evals.databases.parts import DatabasePart
from table_evals.errors import TableEvalsError
from table_evals.results.prompts import table_options, task_of
from table_evals.results.result import Result
from table_evals.tables.table import Table, TableError

ABSENT = "The table is not on the machine that wrote this page, or has changed since the run."
_AROUND_A_CUT = 300  # characters
_ROWS_AHEAD = 20  # how far a row's text is looked for
_NOTES = {"image": "The model saw this as an image.", "none": "The prompt showed no table."}


class Cut(NamedTuple):
    """What a prompt left out of its tables."""

    note: str
    rows: Sequence[tuple[int, int]]  # for each table: its first row that was left out, and the row after its last
    before: str = ""  # the prompt's text on both sides of the gap
    after: str = ""


@dataclass(frozen=True, slots=True)
class Seen:
    """A question, as one run was asked it."""

    task: Task
    question: Question

    @property
    def key(self) -> tuple[str, ...]:
        """Questions with the same key show the same tables."""
        if self._queried:
            return (self._queried.key, "as its schema", self.format)
        return tuple(table.key for table in self.question.tables) or (self.task.spec.name, self.question.id)

    @property
    def _queried(self) -> DatabasePart | None:
        """The database of which the prompt showed only the schema and a few rows."""
        return self.question.database_part() if self.task.options.runs_sql else None

    @property
    def format(self) -> str:
        return str(getattr(self.task.method, "format", ""))

    @property
    def note(self) -> str:
        return _NOTES.get(self.format, "")

    @property
    def is_text(self) -> bool:
        """Whether its tables were shown as a text that has no cells."""
        tables = self.question.tables
        return bool(self._queried) or not tables or any(isinstance(table, TextTable) for table in tables)

    def text(self, rows_shown: int | None = None) -> str:
        with no_downloads():
            if self._queried:
                return self.task.method.tables_sent(self.question, Outcome(rows_shown=rows_shown))
            return self.task.method.tables(self.question)


def _task_at_hand(result: Result) -> Task | None:
    """Load a result's task again, if its data is here and can be trusted to be what the run saw."""
    if result.spec is None:
        return None
    with no_downloads(), suppress(TableEvalsError, TableError, OSError):
        task = task_of(result.definition, result.spec, result.options)
        if task.method.corpus.pinned or result.signed.get("data") == task.method.revision:
            return task
    return None


class QuestionLookup:
    """Finds the questions of results. It loads each task once."""

    def __init__(self) -> None:
        self._asked: dict[str, dict[str, tuple[Seen, list[str]]]] = {}

    def _load(self, result: Result) -> dict[str, tuple[Seen, list[str]]]:
        task = _task_at_hand(result)
        if task is None:
            return {}
        return {
            item_id: (Seen(task, question), [turn.gold.strip() for turn in turns])
            for question in task.questions
            for item_id, turns in question.items(question.turns)
        }

    def questions(self, result: Result) -> Iterator[Seen | None]:
        """Yield each item's question. One with another gold than the item's is not the same question."""
        params = result.spec and result.spec.params
        options = table_options(result.definition, result.options)
        key = repr((result.benchmark, params, result.signed.get("data"), options))
        if key not in self._asked:
            self._asked[key] = self._load(result)
        for item in result.items:
            seen, golds = self._asked[key].get(item.id, (None, None))
            yield seen if golds == [turn.reference.strip() for turn in item.turns] else None


def row_offsets(text: str, grids: Sequence[Table]) -> list[list[int]]:
    """Return about where each row lies in a rendering of any format, by its cell in the most varied column."""
    reach = _ROWS_AHEAD * len(text) // max(sum(len(grid.rows) for grid in grids), 1) + _AROUND_A_CUT * 10
    offsets = []
    at = 0
    for grid in grids:
        column = max(zip(*grid.rows, strict=True), key=lambda cells: len("".join(set(cells))), default=())
        own = []
        for cell in column:
            found = text.find(cell, at, at + reach)
            at = at if found < 0 else found + len(cell)
            own.append(at)
        offsets.append(own)
    return offsets


def first_rows(shown: int, grids: Sequence[Table]) -> Cut:
    """Return the cut of a program's prompt."""
    note = f"The prompt showed only the first {shown} rows of each table. Programs ran on all of them."
    return Cut(note, [(grid.header_rows + shown, len(grid.rows)) for grid in grids])


def middle(kept: tuple[int, int], text: str, offsets: Sequence[Sequence[int]]) -> Cut:
    """Return the cut of a prompt that kept so many characters at each end of this text."""
    start = kept[0]
    end = len(text) - kept[1]
    note = f"The prompt left out {end - start:,} of the tables' {len(text):,} characters, from their middle."
    rows = [(bisect_right(own, start), bisect_right(own, end)) for own in offsets]
    return Cut(note, rows, text[max(start - _AROUND_A_CUT, 0) : start], text[end : end + _AROUND_A_CUT])


def outcome_of(item: Item) -> Outcome:
    return next((one for one in item.outcomes if isinstance(one, Outcome)), Outcome())
