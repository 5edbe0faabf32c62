"""Tables as SQLite files, for programs. Each is typed and written once, and none stays in memory."""

import sqlite3
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from table_evals.tables.column_hazards import Hazard, hazard_of
from table_evals.tables.lossless import sql_name, unique_names
from table_evals.tables.nesting import column_names, unmerged
from table_evals.tables.table import Table, TableError, cell_limit
from table_evals.tables.typed import ColumnType, TypedCell, decimal_mark, typed

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_PROGRAM_CELLS = 25_000_000  # of a table that a program reads, and no prompt holds
_MOST_COLUMNS = 2000  # SQLite's
SQL_TYPES = {"integer": "INTEGER", "real": "REAL", "mixed": "NUMERIC", "text": "TEXT"}


class Column(NamedTuple):
    name: str
    kind: ColumnType
    unit: str = ""
    word: str = ""  # one of its cells that is not a number, if it is mixed
    hazard: Hazard | None = None


class TypedTable(NamedTuple):
    """A table whose cells have their types: a database's own, or those that `typed` finds."""

    name: str
    columns: Sequence[Column]
    cells: Sequence[Sequence[TypedCell]]  # by column
    title: str = ""
    header_is_guessed: bool = False


Sources = Mapping[str, Callable[[], Sequence[Table | TypedTable]]]  # what reads some tables, by a key of their own


@dataclass(frozen=True, slots=True, kw_only=True)
class Stored:
    """One table in a file."""

    name: str  # in a query
    title: str
    columns: Sequence[Column]
    size: int  # in rows
    path: Path
    name_in_file: str
    header_is_guessed: bool
    has_blanks: bool

    def rows(self, most: int | None = None) -> list[Sequence[TypedCell]]:
        """Read the first rows, or all of them."""
        with closing(sqlite3.connect(self.path)) as database:
            query = f"SELECT * FROM {sql_name(self.name_in_file)} LIMIT ?"
            return database.execute(query, [-1 if most is None else most]).fetchall()

    def frame(self) -> "DataFrame":
        """Read all rows, typed as `sandbox/inner/frames.py` types them. That script can import nothing of ours."""
        import pandas as pd

        series = {}
        with closing(sqlite3.connect(self.path)) as database:
            for column in self.columns:
                query = f"SELECT {sql_name(column.name)} FROM {sql_name(self.name_in_file)}"
                cells = [cell for (cell,) in database.execute(query)]
                types = {"integer": "Int64" if None in cells else "int64", "real": "float64", "mixed": "object"}
                series[column.name] = pd.Series(cells, dtype=types.get(column.kind))
        return pd.DataFrame(series)


def _create(database: sqlite3.Connection, name: str, columns: Sequence[Column]) -> None:
    declared = ", ".join(f"{sql_name(column.name)} {SQL_TYPES[column.kind]}" for column in columns)
    database.execute(f"CREATE TABLE {sql_name(name)} ({declared})")


def _typed_table(given: Table) -> TypedTable:
    table = unmerged(given)
    names = column_names(table)
    if len(names) > _MOST_COLUMNS:
        raise TableError(
            f"The table {table.name} has {len(names):,} columns, and a program's can have {_MOST_COLUMNS:,}. Use "
            "method=direct or method=cot."
        )
    body = table.rows[table.header_rows :]
    mark = decimal_mark(body)
    columns = []
    cells = []
    for place, name in enumerate(names):
        texts = [row[place] for row in body]
        found = typed(texts, mark, name)
        columns.append(Column(name, found.kind, found.unit, found.word, hazard_of(texts, found)))
        cells.append(found.cells)
    return TypedTable(table.name_in_database or table.name, columns, cells, table.title, table.header_is_guessed)


def _write(database: sqlite3.Connection, path: Path, name: str, table: TypedTable) -> Stored:
    _create(database, name, table.columns)
    places = ", ".join("?" * len(table.columns))
    database.executemany(f"INSERT INTO {sql_name(name)} VALUES ({places})", zip(*table.cells, strict=True))
    return Stored(
        name=name,
        title=table.title,
        columns=tuple(table.columns),
        size=len(table.cells[0]),
        path=path,
        name_in_file=name,
        header_is_guessed=table.header_is_guessed,
        has_blanks=any(None in cells for cells in table.cells),
    )


def _table_names(names: Sequence[str]) -> list[str]:
    """SQLite keeps the names that start with `sqlite_` for itself."""
    allowed = [f"_{name}" if name.lower().startswith("sqlite_") else name for name in names]
    return unique_names([" ".join(name.replace("\0", " ").split()) or "data" for name in allowed], str.lower)


class Databases:
    """Writes its files into `folder`. Any thread may call it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._numbers = count(1)
        self._stored: dict[str, list[Stored]] = {}
        self._joined: dict[tuple[str, ...], Path] = {}
        self._loading = threading.Lock()
        self._joining = threading.Lock()

    def _new_file(self) -> tuple[Path, sqlite3.Connection]:
        path = self.folder / f"{next(self._numbers)}.sqlite"
        database = sqlite3.connect(path)
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        return path, database

    def _load(self, read: Callable[[], Sequence[Table | TypedTable]]) -> list[Stored]:
        with cell_limit(MAX_PROGRAM_CELLS):
            tables = [table if isinstance(table, TypedTable) else _typed_table(table) for table in read()]
        path, database = self._new_file()
        with closing(database), database:
            names = _table_names([table.name for table in tables])
            return [_write(database, path, name, table) for name, table in zip(names, tables, strict=True)]

    def tables(self, sources: Sources) -> list[Stored]:
        """Return one question's tables, each under a name of its own. They are read if they have not been."""
        with self._loading:
            for key, read in sources.items():
                if key not in self._stored:
                    self._stored[key] = self._load(read)
        found = [table for key in sources for table in self._stored[key]]
        names = _table_names([table.name for table in found])
        return [replace(table, name=name) for table, name in zip(found, names, strict=True)]

    def file(self, sources: Sources) -> Path:
        """Return a file with just these tables. SQLite attaches only ten files, so several are copied into one."""
        tables = self.tables(sources)
        if len(sources) == 1 and tables:
            return tables[0].path
        with self._joining:
            if tuple(sources) not in self._joined:
                self._joined[tuple(sources)] = self._join(tables)
            return self._joined[tuple(sources)]

    def _join(self, tables: Sequence[Stored]) -> Path:
        path, database = self._new_file()
        with closing(database):
            for table in tables:
                _create(database, table.name, table.columns)
                database.execute("ATTACH ? AS source", [str(table.path)])
                source = sql_name(table.name_in_file)
                database.execute(f"INSERT INTO main.{sql_name(table.name)} SELECT * FROM source.{source}")
                database.commit()
                database.execute("DETACH source")
        return path
