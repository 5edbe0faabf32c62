"""Reads a user's folder, file or database as frames. Whatever is left out gets a note, with the reason."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from tqdm import tqdm

from table_evals.databases.addresses import ServerAddress
from table_evals.databases.database import Database, FileDatabase
from table_evals.databases.from_tables import MAX_PROGRAM_CELLS
from table_evals.databases.opening import engine_of, open_database
from table_evals.databases.parts import DatabasePart
from table_evals.databases.reduced_copy import write_reduced
from table_evals.databases.schema import applying, check_exclusions, is_excluded, names_of
from table_evals.errors import InputError
from table_evals.generators.frames import FEWEST_ROWS, Frame, texts_of, typed_columns
from table_evals.generators.own_files import FileParts, files_in
from table_evals.generators.questions.database_frames import database_frames
from table_evals.tables.lossless import unique_names
from table_evals.tables.nesting import column_names, unmerged
from table_evals.tables.odd_rows import records
from table_evals.tables.table import TableError, cell_limit, counted

_LONGEST_NAME = 50  # characters of a file's name


def _file_frames(path: Path, shown_as: str, parts: FileParts, notes: list[str]) -> Iterator[Frame]:
    with cell_limit(MAX_PROGRAM_CELLS):
        tables = parts.read(path, shown_as, notes, warns_of_rounding=True)
    for given in tables:
        part = given.name.removeprefix(path.stem).strip().removeprefix("(").removesuffix(")")
        source = f"{shown_as} ({part})" if part else shown_as
        table = unmerged(given)
        rows = records(table, source, notes)
        if len(rows) < FEWEST_ROWS:
            notes.append(f"{source} is not used: it has {counted(len(rows), 'row')}, and needs {FEWEST_ROWS}.")
            continue
        names = column_names(table)
        columns = typed_columns(names, [texts_of([row[c] for row in rows]) for c in range(len(names))])
        yield Frame(given.name, source, part or path.stem, columns)


def _file_name(name: str) -> str:
    """Return a name that any file system takes, and SQLite too."""
    safe = " ".join(re.sub(r"[^\w ()-]+", "_", name)[:_LONGEST_NAME].split()) or "data"
    return f"_{safe}" if safe.lower().startswith("sqlite_") else safe


def _names(frame: Frame) -> tuple[str, ...]:
    return frame.name, frame.own_name, frame.source


def _less(frames: Sequence[Frame], exclude: Sequence[str]) -> Iterator[Frame]:
    for frame in (frame for frame in frames if not is_excluded(exclude, _names(frame))):
        columns = [column for column in frame.columns if not is_excluded(exclude, _names(frame), column.name)]
        if columns:
            yield replace(frame, columns=columns)


def _part(database: Database, exclude: Sequence[str], scratch: Path) -> DatabasePart:
    """A set gets a copy of a file, so what is excluded is taken out of that. On a server it is only hidden."""
    own = applying(exclude, names_of(database.relations))
    if not own or not isinstance(database, FileDatabase):
        return DatabasePart(database, exclude=own)
    scratch.mkdir()
    write_reduced(database, own, scratch / database.path.name)
    return DatabasePart(open_database(scratch / database.path.name))


def read_frames(
    source: Path | ServerAddress, parts: FileParts, exclude: Sequence[str], folders: tuple[Path, Path], notes: list[str]
) -> list[Frame]:
    """Read every table of a source. `folders` are the output folder, which is not searched, and one to work in."""
    out, scratch = folders
    frames: list[Frame] = []
    databases: dict[str, Database] = {}
    files = {}
    if isinstance(source, ServerAddress):
        databases[source.public.rpartition("/")[2].partition("?")[0] or "server"] = open_database(source)
    elif source.exists():
        files = files_in(source, notes, out=out) if source.is_dir() else {source: source.name}
    else:
        raise InputError(f"--from {source}: no such file or folder.")
    for path, shown_as in tqdm(files.items(), desc="Reading", unit="file", delay=2, leave=False):
        try:
            if engine_of(path):
                database = open_database(path)
                assert DatabasePart(database).relations
                databases[shown_as] = database
            else:
                frames += _file_frames(path, shown_as, parts, notes)
        except (TableError, InputError, pa.ArrowException) as error:
            notes.append(f"{shown_as} is not used: {str(error).replace(str(path), 'it').rstrip('.')}.")
    known = [(_names(frame), [column.name for column in frame.columns]) for frame in frames]
    check_exclusions(exclude, known + [one for database in databases.values() for one in names_of(database.relations)])
    frames = list(_less(frames, exclude))
    names = unique_names([_file_name(frame.name) for frame in frames], str.casefold)
    for frame, name in zip(frames, names, strict=True):
        frame.name = name.replace(".", "~")
    for number, (shown_as, database) in enumerate(databases.items()):
        frames += database_frames(_part(database, exclude, scratch / str(number)), shown_as, notes)
    return frames
