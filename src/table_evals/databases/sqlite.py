"""SQLite files."""

import sqlite3
import time
import weakref
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

from table_evals.databases.database import FileDatabase, QuerySession
from table_evals.databases.from_tables import Databases, Sources, Stored
from table_evals.databases.schema import DatabaseRelation, DeclaredColumn, DeclaredKey
from table_evals.databases.sqlite_rewrites import with_numbers_compared, with_strict_names
from table_evals.errors import DatabaseError
from table_evals.sandbox.inner.queries import Cursor, QueryFailed, open_sqlite, sqlite_cursor
from table_evals.tables.lossless import sql_text
from table_evals.tables.read.sqlite import kinds_of_table, with_committed_rows
from table_evals.tables.table import TableError

_STEPS_BETWEEN_CHECKS = 10_000
_HIDDEN = 1  # in the `hidden` column of table_xinfo, for those of a virtual table


class _SqliteSession(QuerySession):
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    @contextmanager
    def cursor(self, sql: str, seconds: float) -> Iterator[Cursor]:
        deadline = time.monotonic() + seconds
        self.connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
        with sqlite_cursor(self.connection, sql) as cursor:
            yield cursor


def _relation(session: QuerySession, name: str, kind: str, statement: str) -> DatabaseRelation:
    columns = session.records(f'SELECT name, type, "notnull", pk, hidden FROM pragma_table_xinfo({sql_text(name)})')
    references = session.records(
        f'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list({sql_text(name)}) ORDER BY id DESC, seq'
    )
    keys = []
    for _, parts in groupby(references, lambda part: part[0]):
        _, tables, own, theirs = zip(*parts, strict=True)
        keys.append(DeclaredKey(own, tables[0], list(filter(None, theirs))))
    return DatabaseRelation(
        own_name=name,
        is_view=kind != "table",
        columns=[DeclaredColumn(one[0], one[1], bool(one[2])) for one in columns if one[4] != _HIDDEN],
        primary_key=[one[0] for one in sorted(columns, key=lambda one: one[3]) if one[3]],
        foreign_keys=keys,
        statement="" if kind == "view" else "\n".join(filter(str.strip, statement.splitlines())),
    )


def _resolved(relation: DatabaseRelation, relations: Sequence[DatabaseRelation]) -> DatabaseRelation:
    """A foreign key may spell its table and columns in another letter case, or leave the primary key unsaid."""
    by_name = {one.name.lower(): one for one in relations}
    keys = []
    for key in relation.foreign_keys:
        other = by_name.get(key.table.lower())
        if other:
            spelt = {column.name.lower(): column.name for column in other.columns}
            columns = [spelt.get(name.lower(), name) for name in key.keys or other.primary_key]
            if len(columns) == len(key.columns):
                keys.append(DeclaredKey(key.columns, other.name, columns))
    return replace(relation, foreign_keys=keys)


class SqliteDatabase(FileDatabase):
    """`typed` are its tables, if they were typed from text."""

    dialect = "sqlite"
    engine = "SQLite"
    log_ending = "-wal"

    def __init__(self, path: Path, typed: Sequence[Stored] = ()) -> None:
        super().__init__(path)
        self._typed = typed
        ending = ExitStack()
        weakref.finalize(self, ending.close)
        try:
            self._file = ending.enter_context(with_committed_rows(path)).resolve()
        except (TableError, sqlite3.Error) as error:
            raise DatabaseError(f"{path} cannot be read: {error}") from None

    @property
    def queried(self) -> Sequence[Path]:
        return [self._file]

    def check_unchanged(self) -> None:
        if self._file == self.path.resolve():  # and not a copy that nothing else can change
            super().check_unchanged()

    @contextmanager
    def session(self) -> Iterator[QuerySession]:
        try:
            connection = open_sqlite(self._file)
        except sqlite3.Error as error:
            raise DatabaseError(f"{self.path} is not a whole SQLite file: {error}. Copy or export it again.") from None
        with closing(connection):
            yield _SqliteSession(connection)
        self.check_unchanged()

    def _read_relations(self, session: QuerySession) -> list[DatabaseRelation]:
        assert isinstance(session, _SqliteSession)
        statements = {name: sql for name, sql in session.records("SELECT name, sql FROM sqlite_master")}  # noqa: C416
        found = []
        for name, kind in kinds_of_table(session.connection).items():
            with suppress(QueryFailed):  # a view of a table that is gone, or a virtual table of another program's
                found.append(_relation(session, name, kind, statements[name]))
        return [_resolved(relation, found) for relation in found]

    @cached_property
    def _column_names(self) -> set[str]:
        return {column.name for relation in self.relations for column in relation.columns}

    def as_run(self, sql: str) -> str:
        return for_sqlite(sql, self._column_names, self._typed)

    def in_stored_order(self, relation: DatabaseRelation) -> str:
        """An index that holds every column would give the rows in its own order."""
        return relation.sql if relation.is_view else f"{relation.sql} NOT INDEXED"


def for_sqlite(sql: str, columns: Collection[str], typed: Sequence[Stored]) -> str:
    """Return a query in which a misspelt name is an error, and no word is compared with numbers."""
    kinds = {table.name.lower(): {column.name.lower(): column.kind for column in table.columns} for table in typed}
    return with_strict_names(with_numbers_compared(sql, kinds), columns)


def typed_copy(copies: Databases, sources: Sources) -> SqliteDatabase:
    """Return the database that some tables make, as they are named and typed under `method=sql`."""
    return SqliteDatabase(copies.file(sources), copies.tables(sources))
