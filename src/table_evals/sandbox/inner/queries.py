"""Answers one SQL query after another, each on a SQLite file that it can only read."""

import sqlite3
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote

_ALLOWED = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_LONGEST_VALUE = 2**26  # bytes

QueryMessage = Mapping[str, object]


def _authorise(action: int, *_: object) -> int:
    return sqlite3.SQLITE_OK if action in _ALLOWED else sqlite3.SQLITE_DENY


@lru_cache(maxsize=16)
def _open(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(f"file:{quote(path)}?mode=ro&immutable=1", uri=True, isolation_level=None)
    database.text_factory = lambda data: data.decode(errors="replace")
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
    database.execute("SELECT * FROM sqlite_master").fetchall()
    for name in ("json_each", "json_tree"):  # the first use of each looks like a write
        try:
            database.execute(f"SELECT * FROM {name}('[]')").fetchall()
        except sqlite3.OperationalError:  # this build of SQLite has no JSON
            break
    database.set_authorizer(_authorise)
    return database


def _query(database: sqlite3.Connection, job: Any) -> QueryMessage:
    cursor = database.execute(job["code"])
    if cursor.description is None:
        return {"status": "no output", "error": "it holds no query"}
    columns = [column[0] for column in cursor.description]
    rows: list[list[object]] = []
    characters = 0
    for row in cursor:
        rows.append([cell.hex() if isinstance(cell, bytes) else cell for cell in row])
        characters += sum(len(cell) for cell in row if isinstance(cell, str | bytes))
        if len(rows) * len(columns) > job["most_values"] or characters > job["most_characters"]:
            cursor.close()
            return {"status": "too large"}
    return {"status": "ok", "columns": columns, "rows": rows}


def _answer(database: sqlite3.Connection, job: Any) -> QueryMessage:
    try:
        return _query(database, job)
    except MemoryError:
        return {"status": "limit", "error": "it ran out of memory"}
    except (sqlite3.Error, sqlite3.Warning, ValueError, OverflowError) as error:
        is_write = "not authorized" in str(error) or "authorization denied" in str(error)
        return {"status": "error", "error": "the tables can only be read, with SELECT" if is_write else str(error)}


def main(receive: Callable[[], Any], send: Callable[[QueryMessage], None]) -> None:
    """For each job, say when its time starts, and then send its result."""
    while True:
        job = receive()
        database = _open(job["file"])
        send({"ready": True})
        send(_answer(database, job))
