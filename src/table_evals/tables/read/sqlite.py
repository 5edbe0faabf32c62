"""SQLite databases, a table each. The file and its folder stay as they are."""

import filecmp
import logging
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from table_evals.tables.lossless import sql_name
from table_evals.tables.table import (
    MAX_FILE_BYTES,
    Table,
    TableError,
    TooManyCells,
    check_cells,
    counted,
    most_cells,
    read_bytes,
)
from table_evals.tables.values import CellWriter

log = logging.getLogger(__name__)

SQLITE_START = b"SQLite format 3\x00"
MAX_COMPUTING_SECONDS = 10
MAX_COMPUTED_BYTES = 2**20

_TABLE = "table"
_VIEW = "view"
_VIRTUAL = "virtual table"
_INTERNAL = "inner table"  # in which a virtual table keeps its data
_INTERNAL_ENDINGS = (
    *("config", "content", "data", "docsize", "idx", "segdir", "segments", "stat"),  # of full-text indexes
    *("node", "parent", "rowid"),  # of R-trees
)
_GENERATED_ON_READING = 2  # in the `hidden` column of table_xinfo
_STEPS_BETWEEN_CHECKS = 100


@dataclass(frozen=True, slots=True)
class _Entry:
    name: str
    kind: str


@contextmanager
def with_committed_rows(path: Path) -> Iterator[Path]:
    """Yield one file with all of a database's rows: the database itself, unless it has a log or a journal beside it.

    Committed rows may still be in the write-ahead log, and a journal undoes a change that was half made. SQLite writes
    as it reads either, so it then gets a copy in the temporary folder.
    """
    beside = {ending: Path(f"{path.resolve()}{ending}") for ending in ("-wal", "-journal")}
    if any(file.is_symlink() for file in beside.values()):
        raise TableError(f"{path}: its -wal or -journal file is a link. Put the file itself beside the database.")
    present = {ending: file for ending, file in beside.items() if file.is_file() and file.stat().st_size}
    if not present:
        yield path
        return
    # A journal may end in the name of a further file, which SQLite would open and then delete.
    if "-journal" in present and read_bytes(present["-journal"]).endswith(b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"):
        raise TableError(f"{path} holds a change that was half made. Open it once with sqlite3 to undo that.")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "copy"
        try:
            shutil.copyfile(path, copy)
            for ending, file in present.items():
                shutil.copyfile(file, f"{copy}{ending}")
        except OSError as error:
            raise TableError(f"{path} cannot be copied to the temporary folder to be read: {error.strerror}.") from None
        if not filecmp.cmp(path, copy, shallow=False):
            raise TableError(f"{path} changed while it was read. Close the program that writes to it.")
        with closing(sqlite3.connect(copy)) as database:
            database.execute("PRAGMA journal_mode = DELETE")  # which moves the log's rows into the file
        yield copy


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    with (
        with_committed_rows(path) as file,
        closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as database,
    ):
        database.execute("PRAGMA trusted_schema = OFF")
        yield database


def _entries(database: sqlite3.Connection) -> list[_Entry]:
    listed = database.execute(
        "SELECT CAST(name AS TEXT), type, rootpage FROM sqlite_master "
        r"WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY rowid"
    ).fetchall()
    virtual = {name for name, kind, page in listed if kind == _TABLE and not page}
    internal = {f"{name}_{ending}" for name in virtual for ending in _INTERNAL_ENDINGS}
    return [
        _Entry(name, _VIRTUAL if name in virtual else _INTERNAL if name in internal else kind)
        for name, kind, _ in listed
    ]


def kinds_of_table(database: sqlite3.Connection) -> dict[str, str]:
    """Return what each is: `table`, `view` or `virtual table`. A query can name any of them."""
    return {entry.name: entry.kind for entry in _entries(database) if entry.kind != _INTERNAL}


def _names(entries: Sequence[_Entry]) -> str:
    return ", ".join(repr(entry.name) for entry in entries[:20]) + (", …" if entries[20:] else "")


def _chosen(entries: Sequence[_Entry], sheet: str | None, path: Path) -> list[_Entry]:
    if sheet is not None:
        named = [entry for entry in entries if entry.name == sheet]
        named = named or [entry for entry in entries if entry.name.casefold() == sheet.strip().casefold()]
        if len(named) != 1:
            raise TableError(f"{path} has no table {sheet!r}. In `sheet`, name one of: {_names(entries) or 'none'}.")
        return named
    tables = [entry for entry in entries if entry.kind == _TABLE]
    groups = {kind: [entry for entry in entries if entry.kind == kind] for kind in (_VIEW, _VIRTUAL, _INTERNAL)}
    others = ", ".join(f"{counted(len(group), kind)} ({_names(group)})" for kind, group in groups.items() if group)
    advice = "To read one, name it in the question's `sheet` field."
    if not tables and not others:
        raise TableError(f"{path} is empty: it holds no table.")
    if not tables:
        raise TableError(f"{path} holds no stored table, only {others}. {advice}")
    if others:
        log.warning("%s: left out %s. %s", path, others, advice)
    return tables


@dataclass(slots=True)
class _Reader:
    """Reads the tables of one database, which share the limits."""

    database: sqlite3.Connection
    writer: CellWriter
    seconds_left: float
    cells: int = 0

    def rows(self, entry: _Entry, place: str) -> list[list[str]]:
        columns = self.database.execute(f"PRAGMA table_xinfo({sql_name(entry.name)})").fetchall()
        is_computed = entry.kind in (_VIEW, _VIRTUAL) or any(column[-1] == _GENERATED_ON_READING for column in columns)
        if not is_computed:
            return self._select(entry, len(columns), place)
        # A view or a generated column is a program, and may never end or ask for any amount of memory.
        deadline = time.monotonic() + self.seconds_left
        longest = min(MAX_COMPUTED_BYTES, MAX_FILE_BYTES // max(len(columns), 1))
        usual = self.database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest)
        self.database.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
        rows = self._select(entry, len(columns), place)
        self.database.set_progress_handler(None, 0)
        self.database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, usual)
        self.seconds_left = deadline - time.monotonic()
        return rows

    def _select(self, entry: _Entry, width: int, place: str) -> list[list[str]]:
        # An index that holds every column would give the rows in its own order.
        source = sql_name(entry.name) + (" NOT INDEXED" if entry.kind == _TABLE else "")
        most = most_cells() // max(width, 1) + 1
        (height,) = self.database.execute(f"SELECT count(*) FROM (SELECT 1 FROM {source} LIMIT {most})").fetchone()
        check_cells(height * width, place)
        self.cells += height * width
        if self.cells > most_cells():
            raise TooManyCells(
                f"{self.writer.where}: its tables have more than the limit of {most_cells():,} cells. "
                "Name one of them in the question's `sheet` field."
            )
        cursor = self.database.execute(f"SELECT * FROM {source}")
        rows = [[column[0] for column in cursor.description]]
        for row in cursor:
            rows.append(list(map(self.writer.text, row)))
            check_cells((len(rows) - 1) * width, place)  # a view need not give the same rows twice
        return rows


def _refusal(error: sqlite3.Error | UnicodeDecodeError, place: object) -> TableError:
    code = getattr(error, "sqlite_errorname", "")
    store = "Store its rows in a plain table, with CREATE TABLE ... AS SELECT."
    if code == "SQLITE_INTERRUPT":
        return TableError(f"{place} takes more than the limit of {MAX_COMPUTING_SECONDS} seconds to compute. {store}")
    if code == "SQLITE_TOOBIG":
        return TableError(f"{place} computes a value past the limit of {MAX_COMPUTED_BYTES >> 20} MiB. {store}")
    if isinstance(error, UnicodeDecodeError) or "decode to UTF-8" in str(error):
        return TableError(f"{place} holds text that is not valid UTF-8 ({str(error)[:120]}). Store it again as UTF-8.")
    if code == "SQLITE_ERROR":
        return TableError(f"{place} cannot be read ({error}). {store}")
    return TableError(f"{place}: the database is damaged or cut short ({error}). Copy or export it again.")


def read_database(data: bytes, path: Path, sheet: str | None = None) -> list[Table]:
    """Return every stored table of the database at `path`, or the one table or view that `sheet` names."""
    if not data:
        raise TableError(f"{path} is empty: it holds no table.")
    if not data.startswith(SQLITE_START):
        raise TableError(f"{path} is not a SQLite database, or is an encrypted one. Export its tables as CSV.")
    writer = CellWriter(path)
    place = str(path)
    tables = []
    try:
        with _opened(path) as database:
            entries = _entries(database)
            reader = _Reader(database, writer, MAX_COMPUTING_SECONDS)
            chosen = _chosen(entries, sheet, path)
            for entry in chosen:
                place = f"{path}, {entry.kind} {entry.name!r}"
                own = entry.name if sheet or len(chosen) > 1 else ""
                tables.append(Table(f"{path.stem} ({entry.name})", reader.rows(entry, place), name_in_database=own))
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise _refusal(error, place) from None
    writer.warn()
    return [tables[0].renamed(path.stem)] if len(tables) == 1 else tables
