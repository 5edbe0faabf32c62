"""A user's database, of any engine. Golds, models, functions and generators all query it where it is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from table_evals.databases.schema import DatabaseRelation
from table_evals.errors import DatabaseError
from table_evals.files import blob_id
from table_evals.sandbox.inner.queries import Cursor, PlainCell, fetch
from table_evals.sandbox.runners import MOST_CHARACTERS, MOST_VALUES, tidy

READING_SECONDS = 600  # for a query of our own, such as one that reads a whole table

QueryRows = list[list[PlainCell]]


class QueryResult(NamedTuple):
    columns: Sequence[str]
    rows: QueryRows


class QuerySession(ABC):
    """Runs queries on one state of a database, in one thread. A query that is at fault raises `QueryFailed`."""

    @abstractmethod
    def cursor(self, sql: str, seconds: float) -> AbstractContextManager[Cursor]:
        """Start one statement that only reads. Its rows must be read within the time."""

    def query(self, sql: str, seconds: float, most_values: int = MOST_VALUES) -> QueryResult:
        """Return a result within the limits of a program's, with its values as a program's are."""
        with self.cursor(sql, seconds) as (columns, rows):
            found = fetch(rows, most_values, MOST_CHARACTERS * max(most_values // MOST_VALUES, 1))
        return QueryResult(
            columns, [[cell if isinstance(cell, bytes) else tidy(cell) for cell in row] for row in found]
        )

    def records(self, sql: str) -> list[Sequence[Any]]:
        """Return all rows of a query of our own, as the engine gives them."""
        with self.cursor(sql, READING_SECONDS) as (_, rows):
            return list(rows)


class Database(ABC):
    """Any thread may use it."""

    dialect: ClassVar[str]  # as sqlglot names it
    engine: ClassVar[str]  # as people do
    address: str  # a file's path, or a server's address with no password

    @abstractmethod
    def session(self) -> AbstractContextManager[QuerySession]:
        """Connect, or raise `DatabaseError`."""

    @abstractmethod
    def _read_relations(self, session: QuerySession) -> list[DatabaseRelation]:
        """Read the catalogue."""

    @cached_property
    def relations(self) -> list[DatabaseRelation]:
        """Its tables and views that can be read."""
        with self.session() as session:
            return self._read_relations(session)

    @abstractmethod
    def fingerprint(self) -> object:
        """Return what a set's revision holds of it."""

    def as_run(self, sql: str) -> str:
        """Return a gold's or a model's query as the engine gets it. It may raise `QueryFailed`."""
        return sql

    def in_stored_order(self, relation: DatabaseRelation) -> str:
        """Return what follows FROM, to read a table in the same order each time."""
        return relation.sql


class FileDatabase(Database):
    """A database that a model's SQL reads in the sandbox."""

    log_ending: ClassVar[str]  # of the file beside it that holds its newest rows

    def __init__(self, path: Path) -> None:
        self.path = path
        self.address = str(path)
        self._opened_as = self.state(path)

    @classmethod
    def files_of(cls, path: Path) -> list[Path]:
        """Return the files that hold its rows."""
        log = Path(f"{path.resolve()}{cls.log_ending}")
        return [path, log] if log.is_file() and log.stat().st_size else [path]

    @classmethod
    def state(cls, path: Path) -> object:
        """Return what changes whenever its rows do."""
        statuses = (file.stat() for file in cls.files_of(path) if file.is_file())
        return tuple((status.st_ino, status.st_size, status.st_mtime_ns) for status in statuses)

    @property
    def queried(self) -> Sequence[Path]:
        """The file that queries open, and any that they read beside it."""
        return [file.resolve() for file in self.files_of(self.path)]

    def check_unchanged(self) -> None:
        """A file is read with no lock, so a result counts only if nothing wrote to it since the golds were taken."""
        if self.state(self.path) != self._opened_as:
            raise DatabaseError(
                f"{self.path} changed while it was in use, so its golds may no longer hold. Stop the program that "
                "writes to it, or use a copy. Then run again."
            )

    def fingerprint(self) -> object:
        return [blob_id(file) for file in self.files_of(self.path)]
