"""Gets the gold of a question that has `sql` and no `answer`. The query can only read, and reads a copy."""

import logging
import re
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from functools import cached_property, partial
from pathlib import Path

from cachetools import LRUCache

from table_evals.data.question_tables import View
from table_evals.errors import InputError
from table_evals.tables.databases import Databases
from table_evals.tables.readers import read_tables
from table_evals.tables.sqlite import MAX_COMPUTED_BYTES, kinds_of_table, private_copy
from table_evals.tables.typed import Cell

log = logging.getLogger(__name__)

MAX_SECONDS = 60
MAX_VALUES = 10_000  # in an answer
Rows = list[list[Cell]]

_STEPS_BETWEEN_CHECKS = 10_000
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_CHANGING = re.compile(r"'now'|\brandom(?:blob)?\s*\(|\bcurrent_(?:date|time|timestamp)\b", re.IGNORECASE)
_LAST_LIMIT = re.compile(r"\blimit\s++\d++(?:\s++offset\s++\d++)?[\s;]*+\Z", re.IGNORECASE)
# A text, a comment, or a name in any of its quotes. Only the last group has a name in double quotes.
_QUOTED = re.compile(r"""'[^']*+'|--[^\n]*+|/\*.*?(?:\*/|\Z)|`[^`]*+`|\[[^\]]*+\]|"((?:[^"]|"")*+)\"""", re.DOTALL)
# A set is loaded several times in one command, and its queries may be slow.
_answers: LRUCache[object, Rows] = LRUCache(maxsize=10_000)


def _only_reads(action: int, table: str | None, *_: object) -> int:
    """SQLite asks to update its schema when it sets up a function such as `json_each`. It writes nothing."""
    sets_up = action == sqlite3.SQLITE_UPDATE and table == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READING or sets_up else sqlite3.SQLITE_DENY


def _plain(value: Cell | bytes, place: str) -> Cell:
    if isinstance(value, bytes):
        raise InputError(f"{place}: `sql` gives a BLOB, which no reply can match. Select text or numbers.")
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _refusal(error: sqlite3.Error, database: sqlite3.Connection, place: str) -> InputError:
    code = getattr(error, "sqlite_errorname", "")
    if code == "SQLITE_INTERRUPT":
        return InputError(f"{place}: `sql` runs for more than the limit of {MAX_SECONDS} seconds. Give its `answer`.")
    if code in ("SQLITE_AUTH", "SQLITE_READONLY"):
        return InputError(f"{place}: `sql` must be one SELECT, which only reads.")
    tables = f" The tables are: {', '.join(kinds_of_table(database))}." if "no such table" in str(error) else ""
    return InputError(f"{place}: `sql` fails in SQLite: {str(error).rstrip('.')}.{tables}")


def _rows(database: sqlite3.Connection, sql: str, place: str) -> Rows:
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
    return [[_plain(value, place) for value in row] for row in rows]


def _mistyped_name(database: sqlite3.Connection, sql: str) -> str | None:
    """SQLite takes a name in double quotes for a text if no column has it. It never does so in backticks."""

    def in_backticks(found: re.Match[str]) -> str:
        return found[0] if found[1] is None else "`" + found[1].replace('""', '"').replace("`", "``") + "`"

    try:
        database.execute("EXPLAIN " + _QUOTED.sub(in_backticks, sql)).close()
    except sqlite3.Error as error:
        return str(error).partition("no such column: ")[2] or None
    return None


def _cuts_a_tie(database: sqlite3.Connection, sql: str, width: int, place: str) -> bool:
    """Say whether a last LIMIT keeps other rows when its ties are broken the other way."""
    limit = _LAST_LIMIT.search(sql)
    if not limit or not width:
        return False

    def kept(joiner: str, direction: str) -> Counter[str]:
        columns = ", ".join(f"{number} {direction}" for number in range(1, width + 1))
        return Counter(map(str, _rows(database, f"{sql[: limit.start()]}\n{joiner} {columns} {limit[0]}", place)))

    for joiner in ("ORDER BY", ","):  # the first is a syntax error where the query has an order of its own
        with suppress(InputError):
            return kept(joiner, "ASC") != kept(joiner, "DESC")
    return False


def _warn_of_doubts(database: sqlite3.Connection, sql: str, rows: Rows, place: str) -> None:
    if all(cell is None for row in rows for cell in row):
        log.warning("%s: `sql` gives %s, so that is the gold. Check its filters.", place, "NULL" if rows else "no row")
    name = _mistyped_name(database, sql)
    if name:
        log.warning(
            '%s: no column is named "%s", so `sql` takes it for a text. Put a text in single quotes.', place, name
        )
    if _CHANGING.search(sql):
        log.warning("%s: `sql` uses the clock or chance, so its gold changes from run to run.", place)
    elif _cuts_a_tie(database, sql, len(rows[0]) if rows else 0, place):
        log.warning("%s: the LIMIT of `sql` cuts between rows that tie, so another answer is as right.", place)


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

    def answer(self, sql: object, database: Path | None, views: Sequence[View], place: str) -> Rows:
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
                _warn_of_doubts(connection, sql, rows, place)
            _answers[key] = rows
        return _answers[key]
