"""The prompts of the methods that run a model's code: each table's schema, and as many of its rows as fit."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from table_evals.api import Item, Model, Outcome, Question, Request, Run, Settings, code_limits
from table_evals.databases.from_tables import Stored
from table_evals.databases.parts import DatabasePart
from table_evals.methods import schemas
from table_evals.methods.conversation import Conversation, with_context
from table_evals.methods.execution import Executor
from table_evals.methods.instructed import Instructed
from table_evals.sandbox.process import PROGRAM_SECONDS
from table_evals.sandbox.runners import Script

PROGRAM_TOKENS = 1024  # the least reply budget
FIRST_ROWS = (20, 10, 5, 3)  # of tables that do not fit: the most of these that do
LONGEST_WHOLE = 100_000  # characters of tables that are shown whole, where the context window is not known
SAMPLE_ROWS = 3  # of each table of a database


def note_first_rows(items: Sequence[Item], outcome: Outcome) -> None:
    """Count the items whose prompt showed only the first rows."""
    for item in items:
        item.scores["truncated"] = float(outcome.rows_shown is not None)
        if outcome.rows_shown is not None:
            item.reason += f"; the prompt showed the first {outcome.rows_shown} rows of each table"


class TypedPrompts(Instructed, ABC):
    """In SQL, a database is shown as its own schema. Any other tables are shown as their typed copies."""

    def __init__(self, method: Conversation[Any]) -> None:
        super().__init__(method)
        self.executor = Executor(method)
        self._described = lru_cache(maxsize=8)(self._describe)
        self._schema = lru_cache(maxsize=None)(self._read_schema)  # read once, so that all its prompts start alike

    @property
    @abstractmethod
    def language(self) -> str:
        """`sql` or `python`, in whose terms the tables are shown."""

    @property
    @abstractmethod
    def scripts(self) -> Sequence[Script]:
        """Those that run its code."""

    @abstractmethod
    def _reserve(self, question: Question, window: int | None) -> int:
        """Return the tokens to keep free for all that follows the first reply."""

    @classmethod
    def generation(cls, settings: Settings) -> Settings:
        return {**settings, "max_gen_toks": max(settings.get("max_gen_toks", 0), PROGRAM_TOKENS), "until": []}

    def signature(self) -> dict[str, object]:
        return {**super().signature(), **code_limits(self.options, PROGRAM_SECONDS)}

    def prepare(self, questions: Sequence[Question], run: Run) -> None:
        if not run.dry:
            self.executor.start(self.scripts, questions, run.shared, run.ending)

    def _queried(self, question: Question) -> DatabasePart | None:
        return question.database_part() if self.language == "sql" else None

    def read_tables(self, questions: Sequence[Question]) -> None:
        for table in self.method.each_table([question for question in questions if not self._queried(question)]):
            self.executor.stored([table])
        for part in filter(None, dict.fromkeys(map(self._queried, questions))):
            self._schema(part, None)

    def _describe(self, tables: tuple[Stored, ...], most_rows: int | None) -> str:
        return schemas.described(self.prompts, self.language, tables, self.method.format, most_rows)

    def _read_schema(self, part: DatabasePart, most_rows: int | None) -> str:
        shows_rows = self.method.format != "none" and most_rows != 0
        return schemas.described_database(self.prompts, part, self.method.format, SAMPLE_ROWS if shows_rows else 0)

    def _shown(self, question: Question, most_rows: int | None) -> str:
        part = self._queried(question)
        if part:
            return with_context(self._schema(part, most_rows), question)
        return with_context(self._described(tuple(self.executor.stored(question.tables)), most_rows), question)

    def _row_limits(self, question: Question, window: int | None) -> Iterator[int | None]:
        """Yield how many rows might be shown, the most first. None is all. A cell takes at least a token."""
        if self.method.format == "none":
            yield None
            return
        if self._queried(question):  # its few rows are the whole of its prompt. Only where they do not fit is that cut
            yield from (None, 0)
            return
        stored = self.executor.stored(question.tables)
        cells = sum(table.size * len(table.columns) for table in stored)
        fewer = [rows for rows in FIRST_ROWS if any(rows < table.size for table in stored)]
        may_fit = cells < (window or LONGEST_WHOLE) and (window or len(self._shown(question, None)) <= LONGEST_WHOLE)
        if may_fit or not fewer:
            yield None
        yield from fewer

    def tables(self, question: Question) -> str:
        return self._shown(question, next(self._row_limits(question, None)))

    def tables_sent(self, question: Question, outcome: Outcome) -> str:
        return self._shown(question, outcome.rows_shown)

    def _fitted(self, question: Question, model: Model) -> tuple[Request, Outcome]:
        """Room is kept for the later requests. If nothing leaves that, each request stands on its own."""
        reserve = self._reserve(question, model.window)
        for most_rows in self._row_limits(question, model.window):
            request = self.opening(question, self._shown(question, most_rows))
            spare = model.spare(request)
            if spare is None or spare >= reserve:
                break
        return request, Outcome(rows_shown=most_rows)

    def _has_guessed_header(self, question: Question) -> bool:
        is_copied = not self._queried(question)
        return is_copied and any(table.header_is_guessed for table in self.executor.stored(question.tables))
