"""Runs a model's SQL and Python on one task's tables: in the sandbox, or as a reader on a database's server."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from table_evals.api import Question, TableRef
from table_evals.databases.database import Database, FileDatabase, QuerySession
from table_evals.databases.excluded import Excluded
from table_evals.databases.from_tables import Databases, Sources, Stored
from table_evals.databases.shared_files import shared_databases
from table_evals.databases.sqlite import for_sqlite
from table_evals.methods import schemas
from table_evals.methods.conversation import Conversation
from table_evals.sandbox.confinement import from_options
from table_evals.sandbox.inner.queries import QueryFailed, first_rows_message, result_message
from table_evals.sandbox.notebook import CellRun, Notebook
from table_evals.sandbox.process import PROGRAM_MIB, PROGRAM_SECONDS
from table_evals.sandbox.runners import MOST_CHARACTERS, MOST_VALUES, ProgramExit, Runners, Script, read_exit

_NEEDS: dict[Script, str] = {  # a line that must run in each script's sandbox
    "queries": "import sqlite3",
    "frames": "import pandas, sqlite3",
    "notebook": "import cloudpickle, pandas, sqlite3",
}


class Executed(NamedTuple):
    ending: ProgramExit
    changed_gold: str = ""  # where the gold's own query gave another result at that moment


def changed_golds(question: Question, turns: Sequence[int]) -> list[str]:
    """Return these turns' golds as the question's database gives them now, each empty if it is as it was."""
    part = question.database_part()
    assert part
    with part.database.session() as session:
        return [question.changed_gold(turn, session) for turn in turns]


class Executor:
    """Any thread may run code, once `start` has been called."""

    def __init__(self, method: Conversation[Any]) -> None:
        self._method = method
        self._runners: dict[Script, Runners] = {}
        self._excluded = lru_cache(maxsize=None)(Excluded)

    # Tables

    @cached_property
    def _databases(self) -> Databases:
        return shared_databases()

    def _sources(self, tables: Sequence[TableRef]) -> Sources:
        """A file can change between two runs in one process, and the revision then does."""
        return {f"{self._method.benchmark} {self._method.revision} {one.key}": one.typed_tables for one in tables}

    def stored(self, tables: Sequence[TableRef]) -> list[Stored]:
        """Return the typed copies of some tables. They are read if they have not been."""
        return self._databases.tables(self._sources(tables))

    def _file(self, question: Question) -> Path:
        return self._databases.file(self._sources(question.tables))

    # Sandboxes

    def start(
        self, scripts: Collection[Script], questions: Sequence[Question], shared: dict[str, object], ending: ExitStack
    ) -> None:
        """Check each script's sandbox. The tasks that have one `shared` use the same processes, until `ending`."""
        parts = {question.database_part() for question in questions}
        databases = [part.database for part in parts if part and isinstance(part.database, FileDatabase)]
        for script in scripts:
            if script != "queries":
                inputs = sorted({file for question in questions for file in question.input_files()})
                self._start(script, inputs, shared, ending)
            elif databases or None in parts:  # a server needs no sandbox
                files = sorted({file for database in databases for file in database.queried})
                self._start(script, files, shared, ending)

    def _start(self, script: Script, files: Sequence[Path], shared: dict[str, object], ending: ExitStack) -> None:
        """The processes that can read a user's `files` are apart from the others."""
        key = " ".join([script, *map(str, files)])
        runners = shared.get(key)
        if not isinstance(runners, Runners):
            sandbox = from_options(self._method.options, seconds=PROGRAM_SECONDS, mib=PROGRAM_MIB)
            sandbox = replace(sandbox, readable=[self._databases.folder, *files])
            sandbox.check(_NEEDS[script])
            runners = shared[key] = ending.enter_context(closing(Runners(sandbox, script)))
        self._runners[script] = runners

    def rest(self) -> None:
        """End the processes that are idle. More are started when they are needed."""
        for runners in self._runners.values():
            runners.close_idle()

    # Python

    def program(self, code: str, question: Question) -> ProgramExit:
        """Run a program whose result is an answer."""
        return self._runners["frames"].run(code, self._file(question), schemas.variables(self.stored(question.tables)))

    def step(self, notebook: Notebook, code: str, history: Sequence[str], question: Question) -> CellRun:
        """Run a step of an agent's, after those in `history`."""
        variables = schemas.variables(self.stored(question.tables))
        inputs = question.input_files()
        return notebook.run(self._runners["notebook"], code, history, self._file(question), variables, inputs)

    # SQL

    def query(self, code: str, question: Question, turn: int | None = None) -> Executed:
        """Run the query that answers a turn. With no turn it is only a look, and a large result gives its start."""
        part = question.database_part()
        if not part:
            tables = self.stored(question.tables)
            code = for_sqlite(code, {column.name for table in tables for column in table.columns}, tables)
            return Executed(self._runners["queries"].run(code, self._file(question), {}, is_a_look=turn is None))
        excluded = self._excluded(part)
        refusal = excluded.named_in(code)
        if refusal:
            return Executed(ProgramExit(status="error", error=refusal))
        if isinstance(part.database, FileDatabase):
            executed = self._on_a_file(code, question, turn, part.database)
        else:
            executed = self._beside_its_gold(code, question, turn, part.database)
        return executed._replace(ending=excluded.visible(code, executed.ending))

    def _on_a_file(self, code: str, question: Question, turn: int | None, database: FileDatabase) -> Executed:
        database.check_unchanged()
        ending = self._runners["queries"].run(
            database.as_run(code), database.queried[0], {}, database.dialect, is_a_look=turn is None
        )
        database.check_unchanged()
        if turn is None or ending.status != "ok" or not question.has_live_golds():
            return Executed(ending)
        return Executed(ending, *changed_golds(question, [turn]))

    def _beside_its_gold(self, code: str, question: Question, turn: int | None, database: Database) -> Executed:
        """The gold's query runs again in the same transaction, so both see the same rows and the same clock."""
        with database.session() as session:
            ending = self._on_a_server(code, database, session, is_a_look=turn is None)
            if turn is None or ending.status != "ok" or not question.has_live_golds():
                return Executed(ending)
            return Executed(ending, question.changed_gold(turn, session))

    def _on_a_server(self, code: str, database: Database, session: QuerySession, *, is_a_look: bool) -> ProgramExit:
        seconds = self._method.options.code_timeout or PROGRAM_SECONDS
        try:
            if not is_a_look:
                return read_exit(result_message(*session.query(database.as_run(code), seconds)))
            with session.cursor(database.as_run(code), seconds) as (columns, rows):
                return read_exit(first_rows_message(columns, rows, MOST_VALUES, MOST_CHARACTERS))
        except QueryFailed as failure:
            return read_exit({"status": failure.status, "error": str(failure)})
