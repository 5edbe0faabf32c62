"""Reads a user's training data, in any trainer's layout, as one text for each row."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from table_evals.errors import InputError
from table_evals.records import json_lines, json_values, read_text, table_records
from table_evals.tables.read.files import read_tables

_BATCH_ROWS = 256
_PICTURE_FIELDS = ("image", "images", "image_url")
_LARGEST_TABLE = 2**23  # bytes
_NO_ROWS = ("", ".md", ".yaml", ".yml", ".py", ".lock", ".png", ".jpg", ".jpeg")
_NOT_DATA = ("dataset_info.json", "dataset_dict.json", "state.json")


class TrainingRow(NamedTuple):
    place: str  # such as `a.jsonl, line 3`
    text: str  # each of its keys and values, on a line of its own
    has_picture: bool
    is_whole_file: bool = False  # a sheet may itself be a table of a test set


def _row(place: str, record: object) -> TrainingRow:
    lines = []
    has_picture = False
    waiting = [record]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            has_picture = has_picture or any(map(value.get, _PICTURE_FIELDS))
            waiting += reversed([part for pair in value.items() for part in pair])
        elif isinstance(value, list | tuple):
            waiting += reversed(value)
        elif not isinstance(value, bytes | None):
            lines.append(str(value))
    return TrainingRow(place, "\n".join(lines), has_picture)


def _from_json(path: Path) -> Iterator[tuple[str, object]]:
    is_by_line = path.suffix.lower() != ".json"
    for line, value in json_lines(path, torn_end=False) if is_by_line else json_values(read_text(path), path):
        if isinstance(value, list):
            yield from ((f"{path}, record {number}", record) for number, record in enumerate(value, 1))
        else:
            yield f"{path}, line {line}", value


def _from_parquet(path: Path) -> Iterator[tuple[str, object]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            records = (record for batch in file.iter_batches(_BATCH_ROWS) for record in batch.to_pylist())
            yield from ((f"{path}, row {number}", record) for number, record in enumerate(records, 1))
    except pa.ArrowException as error:
        raise InputError(f"{path} cannot be read as Parquet ({error}). Get the file again.") from None


def _from_sheet(path: Path) -> Iterator[tuple[str, object]]:
    yield from table_records(path, path)


_READERS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _from_json),
    ".parquet": _from_parquet,
    **dict.fromkeys((".csv", ".tsv", ".xlsx"), _from_sheet),
}


def training_files(path: Path) -> list[Path]:
    """Return a file, or the files of data anywhere in a folder."""
    inner = (file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts))
    files = (
        [file for file in sorted(inner) if file.is_file() and file.name not in _NOT_DATA] if path.is_dir() else [path]
    )
    data = [file for file in files if file.suffix.lower() not in _NO_ROWS]
    unreadable = [file for file in data if file.suffix.lower() not in _READERS]
    if unreadable or not data:
        raise InputError(
            f"{(unreadable or [path])[0]} cannot be searched. Unpack it, or save it as one of {', '.join(_READERS)}."
        )
    return data


def training_rows(file: Path) -> Iterator[TrainingRow]:
    """Yield the rows of one of the `training_files`."""
    read = _READERS[file.suffix.lower()]
    yield from (_row(place, record) for place, record in read(file))
    if read is _from_sheet and file.stat().st_size <= _LARGEST_TABLE:
        cells = [table.rows for table in read_tables(file)]
        yield _row(str(file), cells)._replace(is_whole_file=True)
