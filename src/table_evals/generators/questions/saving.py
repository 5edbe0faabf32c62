"""Writes what questions use: a file for each table and one database with all of those, or a user's own database."""

import csv
import io
import logging
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from table_evals.databases.database import FileDatabase
from table_evals.databases.from_tables import SQL_TYPES
from table_evals.databases.parts import DatabasePart
from table_evals.generators.frames import Frame, texts_of
from table_evals.generators.writer import add_table
from table_evals.tables.nesting import unmerged
from table_evals.tables.read.files import read_tables
from table_evals.tables.table import MAX_FILE_BYTES, TableError

DATABASE = "databases/tables.sqlite"
_ROWS_AT_ONCE = 20_000
_ROWS_TRIED = 500
_FORMULA = r"^([=@]|[+-].*[A-Za-z(|]{2})"  # a spreadsheet would run it


def _write_csv(frame: Frame, path: Path, size: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(column.name for column in frame.columns)
        for start in range(0, size, _ROWS_AT_ONCE):
            writer.writerows(frame.rows(start, min(_ROWS_AT_ONCE, size - start)))


def _write_parquet(frame: Frame, path: Path, size: int) -> None:
    pq.write_table(pa.table({column.name: column.shown.slice(0, size) for column in frame.columns}), path)


_WRITERS = {".csv": _write_csv, ".parquet": _write_parquet}


@contextmanager
def _warnings() -> Iterator[io.StringIO]:
    """Collect what the readers of tables would warn of."""
    said = io.StringIO()
    logger = logging.getLogger("table_evals.tables")
    handler = logging.StreamHandler(said)
    handler.setLevel(logging.WARNING)
    propagates = logger.propagate
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield said
    finally:
        logger.removeHandler(handler)
        logger.propagate = propagates


def _reads_back(frame: Frame, suffix: str) -> bool:
    """Say whether its first rows come back as they were written, with one row of header and no guess."""
    size = min(frame.size, _ROWS_TRIED)
    with tempfile.TemporaryDirectory() as folder, _warnings() as said:
        path = Path(folder) / f"table{suffix}"
        _WRITERS[suffix](frame, path, size)
        try:
            table = unmerged(read_tables(path)[0])
        except TableError:
            return False
    written = [[column.name for column in frame.columns], *frame.rows(0, size)]
    return not said.getvalue() and table.header_rows == 1 and list(map(list, table.rows)) == written


def file_name(frame: Frame) -> str:
    """Return the name of a file that would hold a table exactly. It is CSV, unless that would be unsafe or misread."""
    texts = [texts_of([column.name for column in frame.columns]), *(column.shown for column in frame.columns)]
    length = sum(pc.sum(pc.binary_length(one)).as_py() or 0 for one in texts)
    if length + 3 * frame.size * len(frame.columns) > MAX_FILE_BYTES:
        raise TableError(f"its cells take more than the limit of {MAX_FILE_BYTES >> 20} MiB")
    has_formulas = any(pc.any(pc.match_substring_regex(one, _FORMULA)).as_py() for one in texts)
    for suffix in (".parquet",) if has_formulas else _WRITERS:
        if _reads_back(frame, suffix):
            return frame.name + suffix
    raise TableError("its first rows could be taken for more of its header")


def write_table(frame: Frame, path: Path) -> None:
    _WRITERS[path.suffix](frame, path, frame.size)


def _stored_rows(frame: Frame) -> Iterator[Sequence[str | None]]:
    """SQLite turns each number's text into a number, by its column's type."""
    for start in range(0, frame.size, _ROWS_AT_ONCE):
        yield from zip(*(one.stored.slice(start, _ROWS_AT_ONCE).to_pylist() for one in frame.columns), strict=True)


def write_database(frames: Sequence[Frame], folder: Path) -> None:
    (folder / DATABASE).unlink(missing_ok=True)
    with closing(sqlite3.connect(folder / DATABASE)) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        for frame in frames:
            types = {column.name: SQL_TYPES[column.kind] for column in frame.columns}
            add_table(database, frame.name, types, _stored_rows(frame))


def keep_database(part: DatabasePart, folder: Path) -> str:
    """Return the field `database` of a set's questions. A file is copied, since a set's paths stay in its folder."""
    database = part.database
    if not isinstance(database, FileDatabase):
        return database.address
    copy = folder / "tables" / database.path.name
    while copy.exists():
        copy = copy.parent / "other" / copy.name
    copy.parent.mkdir(exist_ok=True)
    for file, ending in zip(database.queried, ("", database.log_ending), strict=False):
        shutil.copyfile(file, f"{copy}{ending}")
    database.check_unchanged()
    return copy.relative_to(folder).as_posix()
