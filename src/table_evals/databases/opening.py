"""Opens a database by its file or its address."""

from pathlib import Path
from weakref import WeakValueDictionary

from table_evals.databases.addresses import ServerAddress
from table_evals.databases.database import Database, FileDatabase
from table_evals.databases.duckdb import DuckdbDatabase
from table_evals.databases.sqlite import SqliteDatabase
from table_evals.errors import DatabaseError, require
from table_evals.tables.read.sqlite import SQLITE_START

_DUCKDB_MARK = slice(8, 12)

_in_use: "WeakValueDictionary[object, FileDatabase]" = WeakValueDictionary()


def engine_of(path: Path) -> type[SqliteDatabase | DuckdbDatabase] | None:
    """Return what opens a file, whatever its name ends in, or None if it is no database."""
    try:
        with path.open("rb") as file:
            start = file.read(len(SQLITE_START))
    except OSError as error:
        raise DatabaseError(f"{path} cannot be read: {error.strerror}.") from None
    return SqliteDatabase if start == SQLITE_START else DuckdbDatabase if start[_DUCKDB_MARK] == b"DUCK" else None


def open_database(where: Path | ServerAddress) -> Database:
    """A file that has not changed is opened once, however often its set is loaded."""
    if isinstance(where, ServerAddress):
        require("postgres", "psycopg")
        from table_evals.databases.postgres import PostgresDatabase

        return PostgresDatabase(where)
    engine = engine_of(where)
    if engine is None:
        raise DatabaseError(f"{where} is not a whole SQLite or DuckDB file, or is an encrypted one.")
    key = (where, where.resolve(), engine.state(where))
    database = _in_use.get(key) or engine(where)
    _in_use[key] = database
    return database
