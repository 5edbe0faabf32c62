"""`method=sql`: the model writes a query. It runs on the question's database, or else on a typed copy of its tables."""

from collections.abc import Generator, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from table_evals.api import Cue, Question, Run, Work
from table_evals.databases.database import Database, FileDatabase, QuerySession
from table_evals.databases.excluded import Excluded
from table_evals.databases.parts import DatabasePart
from table_evals.databases.sqlite import for_sqlite
from table_evals.methods import program_text, schemas
from table_evals.methods.conversation import Conversation, with_context
from table_evals.methods.programs import Executed, Programs
from table_evals.sandbox.inner.queries import QueryFailed, result_message
from table_evals.sandbox.process import PROGRAM_SECONDS
from table_evals.sandbox.runners import ProgramExit, Runners, read_exit

SAMPLE_ROWS = 3  # of each table of a database


def _on_a_server(code: str, database: Database, session: QuerySession, seconds: float) -> ProgramExit:
    try:
        columns, rows = session.query(database.as_run(code), seconds)
    except QueryFailed as failure:
        return read_exit({"status": failure.status, "error": str(failure)})
    return read_exit(result_message(columns, rows))


class Sql(Programs):
    name = "sql"
    cue = Cue("Query:")
    language = program_text.SQL
    script = "queries"
    needs = "import sqlite3"

    def __init__(self, method: Conversation[Any]) -> None:
        super().__init__(method)
        self._schema = lru_cache(maxsize=None)(self._read_schema)  # read once, so that all its prompts start alike
        self._excluded = lru_cache(maxsize=None)(Excluded)
        self._files: Sequence[Path] = ()  # of the databases

    # Tables

    def _read_schema(self, part: DatabasePart, most_rows: int | None) -> str:
        shows_rows = self.method.format != "none" and most_rows != 0
        return schemas.described_database(self.prompts, part, self.method.format, SAMPLE_ROWS if shows_rows else 0)

    def read_tables(self, questions: Sequence[Question]) -> None:
        super().read_tables([question for question in questions if not question.database_part()])
        for part in filter(None, dict.fromkeys(question.database_part() for question in questions)):
            self._schema(part, None)

    def _shown(self, question: Question, most_rows: int | None) -> str:
        part = question.database_part()
        return with_context(self._schema(part, most_rows), question) if part else super()._shown(question, most_rows)

    def _row_limits(self, question: Question, window: int | None) -> Iterator[int | None]:
        """A database's few rows are the whole of its prompt. Only where they do not fit is that cut."""
        if not question.database_part():
            return super()._row_limits(question, window)
        return iter([None] if self.method.format == "none" else [None, 0])

    def _has_guessed_header(self, question: Question) -> bool:
        return not question.database_part() and super()._has_guessed_header(question)

    # Queries

    def prepare(self, questions: Sequence[Question], run: Run) -> None:
        """One sandbox can read all of the task's files. A server needs none."""
        parts = {question.database_part() for question in questions}
        databases = [part.database for part in parts if part and isinstance(part.database, FileDatabase)]
        self._files = sorted({file for database in databases for file in database.queried})
        if not run.dry and (databases or None in parts):
            self._runners(run, self._files)

    def _execute(self, code: str, question: Question, runners: Runners) -> ProgramExit:
        tables = self._stored(question)
        names = {column.name for table in tables for column in table.columns}
        return super()._execute(for_sqlite(code, names, tables), question, runners)

    def _on_a_file(self, code: str, question: Question, turn: int, runners: Runners) -> Executed:
        part = question.database_part()
        if not part:
            return Executed(self._execute(code, question, runners))
        database = part.database
        assert isinstance(database, FileDatabase)
        database.check_unchanged()
        ending = runners.run(database.as_run(code), database.queried[0], {}, database.dialect)
        database.check_unchanged()
        if ending.status != "ok" or not question.has_live_golds():
            return Executed(ending)
        with database.session() as session:
            return Executed(ending, question.changed_gold(turn, session))

    def _beside_its_gold(self, code: str, question: Question, turn: int, database: Database) -> Executed:
        """The gold's query runs again in the same transaction, so both see the same rows and the same clock."""
        with database.session() as session:
            ending = _on_a_server(code, database, session, self.options.code_timeout or PROGRAM_SECONDS)
            is_needed = ending.status == "ok" and question.has_live_golds()
            return Executed(ending, question.changed_gold(turn, session) if is_needed else "")

    def _work(self, code: str, question: Question, turn: int, run: Run) -> Generator[Work, Any, Executed]:
        part = question.database_part()
        excluded = self._excluded(part) if part else None
        refusal = excluded and excluded.named_in(code)
        if refusal:
            return Executed(ProgramExit(status="error", error=refusal))
        if part and not isinstance(part.database, FileDatabase):
            work = partial(self._beside_its_gold, code, question, turn, part.database)
        else:
            work = partial(self._on_a_file, code, question, turn, self._runners(run, self._files))
        executed: Executed = yield Work(work)
        return executed._replace(ending=excluded.visible(code, executed.ending)) if excluded else executed
