"""Gets the gold of a question that has `sql` and no `answer`. The query can only read, and reads a copy."""

import logging
import re
import sqlite3
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cached_property, partial
from pathlib import Path

from cachetools import LRUCache

from table_evals.databases.from_tables import Databases
from table_evals.databases.query_warnings import QueryRows, query_warnings
from table_evals.errors import InputError
from table_evals.own_data.table_files import View
from table_evals.tables.read.files import read_tables
from table_evals.tables.read.sqlite import MAX_COMPUTED_BYTES, kinds_of_table, private_copy
from table_evals.tables.typed import TypedCell

log = logging.getLogger(__name__)

MAX_SECONDS = 60
MAX_VALUES = 10_000  # in an answer

_STEPS_BETWEEN_CHECKS = 10_000
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_ADDS_UP = re.compile(r"\b(?:sum|total)\s*+\(", re.IGNORECASE)
_NOISE = 1e-9  # that a sum of floats may be off a number of few decimals
_FEW_DECIMALS = 6
# A set is loaded several times in one command, and its queries may be slow.
_answers: LRUCache[object, QueryRows] = LRUCache(maxsize=10_000)


def _only_reads(action: int, table: str | None, *_: object) -> int:
    """SQLite asks to update its schema when it sets up a function such as `json_each`. It writes nothing."""
    sets_up = action == sqlite3.SQLITE_UPDATE and table == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READING or sets_up else sqlite3.SQLITE_DENY


def _plain(value: TypedCell | bytes, place: str) -> TypedCell:
    if isinstance(value, bytes):
        raise InputError(f"{place}: `sql` gives a BLOB, which no reply can match. Select text or numbers.")
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _without_noise(value: TypedCell | bytes) -> TypedCell | bytes:
    """SQLite adds in binary, so 0.1 + 0.2 - 0.3 is 5.6e-17, which no right reply would match."""
    if isinstance(value, float) and abs(value - round(value, _FEW_DECIMALS)) < _NOISE:
        return round(value, _FEW_DECIMALS)
    return value


def _refusal(error: sqlite3.Error, database: sqlite3.Connection, place: str) -> InputError:
    code = getattr(error, "sqlite_errorname", "")
    if code == "SQLITE_INTERRUPT":
        return InputError(f"{place}: `sql` runs for more than the limit of {MAX_SECONDS} seconds. Give its `answer`.")
    if code in ("SQLITE_AUTH", "SQLITE_READONLY"):
        return InputError(f"{place}: `sql` must be one SELECT, which only reads.")
    tables = f" The tables are: {', '.join(kinds_of_table(database))}." if "no such table" in str(error) else ""
    return InputError(f"{place}: `sql` fails in SQLite: {str(error).rstrip('.')}.{tables}")


def _rows(database: sqlite3.Connection, sql: str, place: str) -> QueryRows:
    deadline = time.monotonic() + MAX_SECONDS
    database.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
    database.set_authorizer(_only_reads)
    try:
        with closing(database.execute(sql)) as cursor:
            if cursor.description is None:
                raise InputError(f"{place}: `sql` must be one SELECT, which only reads.")
            most = MAX_VALUES // len(cursor.description)
            rows = cursor.fetchmany(most + 1)
    except sqlite3.Error as error:
        raise _refusal(error, database, place) from None
    finally:
        database.set_authorizer(None)
        database.set_progress_handler(None, 0)
    if len(rows) > most:
        raise InputError(f"{place}: `sql` gives more than the limit of {MAX_VALUES:,} values. Narrow it.")
    tidy = _without_noise if _ADDS_UP.search(sql) else lambda value: value
    return [[_plain(tidy(value), place) for value in row] for row in rows]


def _state(path: Path) -> object:
    files = (file for file in (path, Path(f"{path}-wal")) if file.is_file())
    return tuple((file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files)


class GoldQueries(ExitStack):
    """Runs the queries of one set. Its copies last until it is closed."""

    def __init__(self, tables: Path) -> None:
        super().__init__()
        self._tables = tables
        self._copies: dict[Path, sqlite3.Connection] = {}

    @cached_property
    def _typed(self) -> Databases:
        return Databases(Path(self.enter_context(tempfile.TemporaryDirectory())))

    def _copy_of(self, path: Path, place: str) -> sqlite3.Connection:
        if path not in self._copies:
            try:
                self._copies[path] = self.enter_context(private_copy(path))
                kinds_of_table(self._copies[path])
            except OSError as error:
                raise InputError(f"{place}: the `database` {path} cannot be read: {error.strerror}.") from None
            except sqlite3.Error as error:
                raise InputError(f"{place}: the `database` {path} is not a whole SQLite file: {error}.") from None
        return self._copies[path]

    def _typed_file(self, views: Sequence[View]) -> Path:
        read = {
            repr(view): partial(
                read_tables, self._tables / view.name, encoding=view.encoding, sheet=view.sheet, cell_range=view.range
            )
            for view in views
        }
        return self._typed.file(read)

    def answer(self, sql: object, database: Path | None, views: Sequence[View], place: str) -> QueryRows:
        """Run a query on a database, or with none on the tables, as they are named and typed under `method=sql`."""
        if not isinstance(sql, str):
            raise InputError(f"{place}: `sql` must be one query, as text.")
        files = [database] if database else [self._tables / view.name for view in views]
        key = (sql, bool(database), tuple(views), tuple(map(_state, files)))
        if key not in _answers:
            with ExitStack() as opened:
                if database:
                    connection = self._copy_of(database, place)
                else:
                    connection = opened.enter_context(closing(sqlite3.connect(self._typed_file(views))))
                    connection.execute("PRAGMA query_only = ON")
                connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_COMPUTED_BYTES)
                rows = _rows(connection, sql, place)
                for warning in query_warnings(connection, sql, rows, partial(_rows, connection, place=place)):
                    log.warning("%s: %s", place, warning)
            _answers[key] = rows
        return _answers[key]
