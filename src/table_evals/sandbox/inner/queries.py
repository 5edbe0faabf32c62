"""Answers one SQL query after another, each on a SQLite or DuckDB file that it can only read.

`table_evals.databases` imports this script too, so a gold's query is opened, run and read just as a model's is.
"""

import datetime
import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

READS_ONLY = "the tables can only be read, with one SELECT"

_ALLOWED = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
# Those that describe a table, and one that a full-text index runs by itself.
_ALLOWED_PRAGMAS = {"table_info", "table_xinfo", "foreign_key_list", "index_list", "index_info", "data_version"}
_LOADS_CODE = {"load_extension", "fts3_tokenizer"}
_STARTS_A_QUERY = re.compile(r"(?:[\s(]|--.*\n)*(?:select|with|from|pivot)\b", re.IGNORECASE)
_LONGEST_VALUE = 2**26  # bytes
_LONGEST_SHOWN = 4000  # characters of a value, which is more than an agent is shown
_ROWS_AT_ONCE = 256

QueryMessage = Mapping[str, object]
PlainCell = str | int | float | bool | bytes | None
Cursor = tuple[list[str], Iterable[Sequence[Any]]]  # the names of a result's columns, and its rows


class QueryFailed(Exception):
    """A query is at fault, and not its database. `status` is one of a program's."""

    def __init__(self, message: str, status: str = "error") -> None:
        super().__init__(message)
        self.status = status


# SQLite


def _authorise(action: int, first: str | None, second: str | None, *_: object) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        is_allowed = first in _ALLOWED_PRAGMAS
    elif action == sqlite3.SQLITE_UPDATE:  # it asks so to set up a function such as json_each, and writes nothing
        is_allowed = first == "sqlite_master"
    else:
        is_allowed = action in _ALLOWED and not (action == sqlite3.SQLITE_FUNCTION and second in _LOADS_CODE)
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def open_sqlite(path: Path) -> sqlite3.Connection:
    """Open a file that nothing writes to. That leaves no lock, and no file beside it."""
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True, isolation_level=None)
    database.text_factory = lambda data: data.decode(errors="replace")
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
    virtual = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND NOT rootpage").fetchall()
    for (name,) in virtual:  # the first use of an R-tree prepares its writes
        with suppress(sqlite3.Error):
            database.execute("SELECT * FROM pragma_table_info(?)", [name]).fetchall()
    database.set_authorizer(_authorise)
    return database


@contextmanager
def sqlite_cursor(database: sqlite3.Connection, sql: str) -> Iterator[Cursor]:
    try:
        with closing(database.execute(sql)) as cursor:
            if cursor.description is None:
                raise QueryFailed("it holds no query", "no output")
            yield [column[0] for column in cursor.description], cursor
    except (sqlite3.Error, sqlite3.Warning, ValueError, OverflowError) as error:
        code = getattr(error, "sqlite_errorname", "")
        is_write = code in ("SQLITE_AUTH", "SQLITE_READONLY") or "not authorized" in str(error)
        status = "time-out" if code == "SQLITE_INTERRUPT" else "error"
        raise QueryFailed(READS_ONLY if is_write else str(error), status) from None


# DuckDB


def open_duckdb(path: Path, settings: Mapping[str, str | int]) -> Any:
    """Attach a file to an engine of its own, which then loses all access to files, extensions and its settings."""
    import duckdb

    closed = dict.fromkeys(
        ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements"), False
    )
    database = duckdb.connect(config={**closed, "allow_persistent_secrets": False, "temp_directory": "", **settings})
    text = str(path).replace("'", "''")
    name = (path.name.partition(".")[0] or "data").replace('"', '""')  # as DuckDB names it, and views may
    database.execute(f"ATTACH '{text}' AS unnamed (READ_ONLY, TYPE duckdb)")
    schemas = database.execute("SELECT lower(schema_name) FROM duckdb_schemas()").fetchall()
    if (name.lower(),) in (*schemas, ("memory",), ("temp",), ("system",)):  # which would make `name.table` ambiguous
        name += "_db"
    database.execute(f"""DETACH unnamed; ATTACH '{text}' AS "{name}" (READ_ONLY, TYPE duckdb)""")
    database.execute(f"""USE "{name}"; SET TimeZone = 'UTC'""")
    database.execute("SET enable_progress_bar = false; SET enable_external_access = false")
    database.execute("SET lock_configuration = true")
    return database


@contextmanager
def duckdb_cursor(database: Any, sql: str) -> Iterator[Cursor]:
    import duckdb

    try:
        statements = database.extract_statements(sql)
        if not statements:
            raise QueryFailed("it holds no query", "no output")
        kinds = [statement.type.name for statement in statements]
        is_a_pivot = kinds == ["MULTI"] and _STARTS_A_QUERY.match(sql)  # which first looks up its columns
        if kinds != ["SELECT"] and not is_a_pivot:
            raise QueryFailed(READS_ONLY)  # a read-only file would still take temporary tables and macros
        cursor = database.execute(sql)
        batches = iter(lambda: cursor.fetchmany(_ROWS_AT_ONCE), [])
        yield [column[0] for column in cursor.description], (row for batch in batches for row in batch)
    except duckdb.InterruptException:
        raise QueryFailed("it was interrupted", "time-out") from None
    except (duckdb.OutOfMemoryException, duckdb.FatalException, duckdb.InternalException) as error:
        raise QueryFailed(str(error).partition("\n")[0], "limit") from None
    except (duckdb.Error, ValueError, OverflowError, TypeError) as error:
        raise QueryFailed(" ".join(str(error).partition("\n\nLINE")[0].split())) from None


# Results


def plain_cell(value: object) -> PlainCell:
    """Return any engine's value as a number, a truth value, bytes or text. A moment keeps the time that it shows."""
    if value is None or isinstance(value, str | int | float | bytes):
        return value
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value == value.to_integral_value() and value.adjusted() < 40
        return int(value) if is_whole else float(value)
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None).isoformat(" ")
    if isinstance(value, datetime.timedelta):
        return value.days if value == datetime.timedelta(days=value.days) else str(value)
    if isinstance(value, list | tuple | dict):
        return json.dumps(_as_json(value), ensure_ascii=False)
    return str(value)


def _as_json(value: object) -> object:
    if isinstance(value, dict):
        return {str(_as_json(key)): _as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    return value.hex() if isinstance(value, bytes) else plain_cell(value)


def result_message(columns: Sequence[str], rows: Sequence[Sequence[PlainCell]]) -> QueryMessage:
    """Return a result as a program sends it, which is as JSON."""
    return {"status": "ok", "columns": columns, "rows": _as_json(rows)}


def fetch(rows: Iterable[Sequence[object]], most_values: int, most_characters: int) -> list[list[PlainCell]]:
    """Read a result, and stop as soon as it passes a limit."""
    found = []
    characters = 0
    for row in rows:
        found.append(list(map(plain_cell, row)))
        characters += sum(len(cell) for cell in found[-1] if isinstance(cell, str | bytes))
        if len(found) * len(row) > most_values or characters > most_characters:
            message = f"its result has more than {most_values:,} values or {most_characters:,} characters"
            raise QueryFailed(message, "too large")
    return found


def first_rows_message(
    columns: Sequence[str], rows: Iterable[Sequence[object]], most_values: int, most_characters: int
) -> QueryMessage:
    """Return as much of a result as is within the limits, and whether there is more. A long text loses its end."""
    found: list[list[PlainCell]] = []
    characters = 0
    for row in rows:
        if (len(found) + 1) * len(row) > most_values or characters > most_characters:
            return {**result_message(columns, found), "has_more": True}
        cells = map(plain_cell, row)
        found.append([cell[:_LONGEST_SHOWN] if isinstance(cell, str | bytes) else cell for cell in cells])
        characters += sum(len(cell) for cell in found[-1] if isinstance(cell, str | bytes))
    return result_message(columns, found)


@lru_cache(maxsize=16)
def _open(path: str, dialect: str, mib: int) -> Any:
    if dialect == "sqlite":
        return open_sqlite(Path(path))
    # One thread, as there is a process for each core. The engine's own limit comes before the process's.
    return open_duckdb(Path(path), {"threads": 1, "memory_limit": f"{mib // 2}MiB", "temp_directory": "spill"})


def _answer(database: Any, job: Any) -> QueryMessage:
    cursor = sqlite_cursor if job["dialect"] == "sqlite" else duckdb_cursor
    try:
        with cursor(database, job["code"]) as (columns, rows):
            if job["is_a_look"]:
                return first_rows_message(columns, rows, job["most_values"], job["most_characters"])
            found = fetch(rows, job["most_values"], job["most_characters"])
    except MemoryError:
        return {"status": "limit", "error": "it ran out of memory"}
    except QueryFailed as failure:
        return {"status": failure.status, "error": str(failure)}
    return result_message(columns, found)


def main(receive: Callable[[], Any], send: Callable[[QueryMessage], None]) -> None:
    """For each job, say when its time starts, and then send its result."""
    while True:
        job = receive()
        database = _open(job["file"], job["dialect"], job["mib"])
        send({"ready": True})
        send(_answer(database, job))
