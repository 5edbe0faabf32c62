"""A set's file of questions, as records. It is JSON, CSV or a workbook."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from table_evals.answers.literals import read_stretch
from table_evals.errors import InputError
from table_evals.files import JsonObject
from table_evals.own_data.table_files import fold_name
from table_evals.records import json_records, json_values, read_text
from table_evals.tables.read.files import read_tables
from table_evals.tables.table import MAX_FILE_BYTES

_QUESTION_FILES = ("questions.jsonl", "questions.json", "questions.csv", "questions.tsv", "questions.xlsx")
# These count only where none of the above is, since a folder may keep the workbook from which its CSV was saved.
_OTHER_QUESTION_FILES = ("questions.xlsm", "questions.xls", "questions.xlsb", "questions.ods")
FIELDS = (
    "id", "tables", "question", "answer", "accept", "unanswerable", "turns", "ordered", "sql", "database", "tolerance",
    "encoding", "header", "exclude", "cluster",
)  # fmt: skip
_LIST_FIELDS = ("tables", "answer", "accept", "turns", "sql", "exclude")
_SYNONYMS = {"table": "tables", "answers": "answer"}


def _children(folder: Path, names: tuple[str, ...]) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if fold_name(path.name) in names]


def read_fields(pairs: list[tuple[str, Any]], place: str) -> JsonObject:
    """Return a record with our field names in lower case, and without its blank values."""
    record: JsonObject = {}
    for key, value in pairs:
        name = _SYNONYMS.get(key.strip().lower(), key.strip().lower())
        name = name if name in FIELDS else key.strip()
        if name in record and name:
            raise InputError(f"{place}: the field {name!r} is given twice. Keep one.")
        record[name] = value
    return {k: v for k, v in record.items() if k and v is not None and not (isinstance(v, str) and not v.strip())}


def _no_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice. Keep one.")
    return record


def _decode_cell(text: str, place: str, field: str) -> Any:
    """A cell that starts with a bracket holds a list; any other holds one value."""
    if not text.lstrip().startswith("["):
        return text.strip()
    try:
        (value,) = (value for _, value in json_values(text, place))
    except ValueError:
        value = read_stretch(text.strip())
    if value is None:
        raise InputError(
            f'{place}: {field} starts with "[" but is not a list: {text[:60]!r}. '
            'Write it as JSON, with straight quotes: ["Oslo", 12].'
        )
    return value


def records(path: Path) -> Iterator[tuple[str, JsonObject]]:
    """Yield each question's place, for messages, and its fields."""
    if path.suffix.lower().startswith(".json"):
        for place, record in json_records(read_text(path, MAX_FILE_BYTES), path, object_pairs_hook=_no_repeats):
            yield place, read_fields(list(record.items()), place)
        return
    sheets = read_tables(path, holds_records=True)
    asking = [s for s in sheets if {"question", "turns"} & {name.strip().lower() for name in s.rows[0]}]
    if len(asking) != 1:
        raise InputError(
            f"{path}: expected one header with a `question` column, but found {len(asking)}. "
            f"The first header is: {', '.join(sheets[0].rows[0])[:200]}"
        )
    header, *rows = asking[0].rows
    for number, row in enumerate(rows, 1):
        place = f"{path}, question {number}"
        record = read_fields(list(zip(header, row, strict=True)), place)
        lists = {k: _decode_cell(v, place, k) for k, v in record.items() if k in _LIST_FIELDS}
        yield place, record | lists


def is_question_file(path: Path) -> bool:
    return path.name.lower() in _QUESTION_FILES + _OTHER_QUESTION_FILES


def locate(folder: Path) -> Path:
    """Return a set's one file of questions."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. A question set is a folder with questions.jsonl and tables/.")
    found = _children(folder, _QUESTION_FILES) or _children(folder, _OTHER_QUESTION_FILES)
    if len(found) != 1:
        names = ", ".join(_QUESTION_FILES + _OTHER_QUESTION_FILES)
        raise InputError(f"{folder} must hold exactly one of {names}, but holds {len(found)}.")
    return found[0]
