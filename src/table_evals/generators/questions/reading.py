"""Reads a user's folder, file or database as frames. Whatever is left out gets a note, with the reason."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from table_evals.databases.from_tables import MAX_PROGRAM_CELLS
from table_evals.errors import InputError
from table_evals.generators.own_files import files_in
from table_evals.generators.questions.frames import Frame, Reference, Texts, shown_rows, texts_of, typed_columns
from table_evals.generators.questions.odd_rows import records
from table_evals.tables.lossless import sql_name, unique_names
from table_evals.tables.nesting import column_names, unmerged
from table_evals.tables.read.files import read_tables
from table_evals.tables.read.sqlite import SQLITE_START, kinds_of_table, private_copy
from table_evals.tables.table import MAX_FILE_BYTES, TableError, cell_limit, counted
from table_evals.tables.typed import SAMPLE, uses_decimal_comma

FEWEST_ROWS = 3
_ROWS_AT_ONCE = 20_000
_LONGEST_NAME = 50  # characters of a file's name
_ROWS_MEASURED = 2000
_MOST_BYTES = 0.75 * MAX_FILE_BYTES  # of a table's text, as its first rows let one expect


def _plain_names(names: Sequence[str]) -> list[str]:
    tidy = [" ".join(name.replace("\0", " ").split()) or f"column {n}" for n, name in enumerate(names, 1)]
    return unique_names(tidy, str.lower)


def _file_frames(path: Path, shown_as: str, notes: list[str]) -> Iterator[Frame]:
    with cell_limit(MAX_PROGRAM_CELLS):
        tables = read_tables(path, warns_of_rounding=True)
    for given in tables:
        part = given.name.removeprefix(path.stem).strip().removeprefix("(").removesuffix(")")
        source = f"{shown_as} ({part})" if part else shown_as
        table = unmerged(given)
        rows = records(table, source, notes)
        if len(rows) < FEWEST_ROWS:
            notes.append(f"{source} is not used: it has {counted(len(rows), 'row')}, and needs {FEWEST_ROWS}.")
            continue
        names = _plain_names(column_names(table))
        columns = typed_columns(names, [texts_of([row[c] for row in rows]) for c in range(len(names))])
        yield Frame(given.name, source, part or path.stem, columns)


def _declared(database: sqlite3.Connection, table: str, shown_as: str, notes: list[str]) -> list[Reference]:
    listed = database.execute('SELECT id, "from", "table", "to" FROM pragma_foreign_key_list(?)', [table]).fetchall()
    widths = Counter(number for number, *_ in listed)
    if any(width > 1 for width in widths.values()):
        notes.append(f"{shown_as} ({table}): a foreign key of several columns is not followed.")
    return [
        Reference(column, f"{shown_as} ({other})", key or next(iter(_primary_key(database, other)), ""))
        for number, column, other, key in listed
        if widths[number] == 1
    ]


def _primary_key(database: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?) WHERE pk", [table])]


def _fitting(database: sqlite3.Connection, table: str, names: Sequence[str], size: int) -> list[str]:
    """Return the columns that one table of a set has room for. Keys go first, and then the narrowest."""
    keys = [*_primary_key(database, table)]
    keys += (name for (name,) in database.execute('SELECT "from" FROM pragma_foreign_key_list(?)', [table]))
    widths = {}
    for name in names:
        first = f"SELECT {sql_name(name)} AS cell FROM {sql_name(table)} LIMIT {_ROWS_MEASURED}"
        widths[name] = database.execute(f"SELECT 3 + coalesce(avg(length(cell)), 0) FROM ({first})").fetchone()[0]
    ranked = sorted(names, key=lambda name: (name not in keys, widths[name]))[: MAX_PROGRAM_CELLS // (size + 1)]
    sizes = accumulate(size * widths[name] for name in ranked)
    kept = {name for name, so_far in zip(ranked, sizes, strict=True) if so_far <= _MOST_BYTES}
    return [name for name in names if name in kept]


def _without_false_thousands(texts: dict[str, Texts], floats: set[str]) -> list[Texts]:
    """Where another column has decimal commas, a reader of the copy would take the float 1.234 for 1234."""
    if not uses_decimal_comma(shown_rows(list(texts.values()), 0, SAMPLE)):
        return list(texts.values())
    return [
        pc.replace_substring_regex(cells, r"(\.[0-9]{3})$", r"\10") if name in floats else cells
        for name, cells in texts.items()
    ]


def _texts(database: sqlite3.Connection, table: str, names: Sequence[str]) -> tuple[dict[str, Texts], set[str]]:
    """Return each column that holds no BLOB, and the names of those that hold floats."""
    floats = set()
    chunks: dict[str, list[Texts]] = {name: [] for name in names}
    cursor = database.execute(f"SELECT {', '.join(map(sql_name, names))} FROM {sql_name(table)} NOT INDEXED")
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        for name, cells in zip(names, zip(*rows, strict=True), strict=True):
            types = set(map(type, cells))
            if float in types:
                floats.add(name)
            if bytes in types:
                chunks.pop(name, None)
            elif name in chunks:
                chunks[name].append(texts_of([None if cell is None else str(cell) for cell in cells]))
    return {name: pa.concat_arrays(chunks.pop(name)) for name in list(chunks)}, floats


def _database_frame(database: sqlite3.Connection, table: str, shown_as: str, notes: list[str]) -> Frame | None:
    source = f"{shown_as} ({table})"
    (size,) = database.execute(f"SELECT count(*) FROM {sql_name(table)}").fetchone()
    most_columns = MAX_PROGRAM_CELLS // (size + 1)
    if size < FEWEST_ROWS or most_columns < 2:
        limits = f"from {FEWEST_ROWS} to {MAX_PROGRAM_CELLS // 2 - 1:,}"
        notes.append(f"{source} is not used: it has {counted(size, 'row')}, and needs {limits}.")
        return None
    # A column that is generated on reading is a program, which may never end.
    listed = database.execute("SELECT name, hidden = 2 FROM pragma_table_xinfo(?)", [table]).fetchall()
    names = _fitting(database, table, [name for name, is_generated in listed if not is_generated], size)
    texts, floats = _texts(database, table, names) if names else ({}, set())
    left_out = [name for name, _ in listed if name not in texts]
    if left_out:
        reason = "hold BLOBs, are computed, or would take the table past its limits"
        notes.append(f"{source}: columns that {reason} were left out: {', '.join(left_out)}.")
    if not texts:
        return None
    columns = typed_columns(_plain_names(list(texts)), _without_false_thousands(texts, floats))
    return Frame(
        table, source, table, columns, _primary_key(database, table), _declared(database, table, shown_as, notes)
    )


def _database_frames(path: Path, shown_as: str, notes: list[str]) -> Iterator[Frame]:
    with private_copy(path) as database:
        kinds = kinds_of_table(database)
        if not kinds:
            notes.append(f"{shown_as} is not used: it holds no table.")
        for table, kind in kinds.items():
            if kind != "table":
                notes.append(f"{shown_as} ({table}) is not used: it is a {kind}.")
                continue
            try:
                yield from filter(None, [_database_frame(database, table, shown_as, notes)])
            except sqlite3.Error as error:
                notes.append(f"{shown_as} ({table}) is not used: it cannot be read: {str(error)[:200]}.")


def _frames(path: Path, shown_as: str, notes: list[str]) -> list[Frame]:
    try:
        with path.open("rb") as file:
            is_database = file.read(len(SQLITE_START)) == SQLITE_START
        return list((_database_frames if is_database else _file_frames)(path, shown_as, notes))
    except (TableError, OSError, sqlite3.Error, pa.ArrowException) as error:
        notes.append(f"{shown_as} is not used: {str(error).replace(str(path), 'it').rstrip('.')}.")
        return []


def _file_name(name: str) -> str:
    """Return a name that any file system takes, and SQLite too."""
    safe = re.sub(r"[^\w ()-]+", "_", name)[:_LONGEST_NAME].strip() or "data"
    return f"_{safe}" if safe.lower().startswith("sqlite_") else safe


def read_frames(path: Path, out: Path, notes: list[str]) -> list[Frame]:
    """Read every table at a path, but none from the folder `out`. Each gets a name of its own."""
    if not path.exists():
        raise InputError(f"--from {path}: no such file or folder.")
    files = files_in(path, notes, out=out) if path.is_dir() else {path: path.name}
    reading = tqdm(files.items(), desc="Reading", unit="file", delay=2, leave=False)
    frames = [frame for file, shown_as in reading for frame in _frames(file, shown_as, notes)]
    names = unique_names([_file_name(frame.name) for frame in frames], str.casefold)
    for frame, name in zip(frames, names, strict=True):
        frame.name = name.replace(".", "~")
    return frames
