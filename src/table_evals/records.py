"""Reads JSON, JSON Lines and YAML as people save them, and names the line of a fault."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from table_evals.errors import DamagedField, InputError
from table_evals.files import JsonObject
from table_evals.tables.read.json.text import scan_json
from table_evals.tables.read.text import decode, unfenced
from table_evals.tables.table import TableError, read_bytes

MAX_RECORD_FILE_BYTES = 2**30
MAX_CONFIG_BYTES = 4 * 2**20
MAX_NESTING = 20
_BLOCK_BYTES = 2**24


def read_text(path: Path, limit: int = MAX_RECORD_FILE_BYTES) -> str:
    """Return a file's text. An encoding that is not Unicode is guessed, with a warning."""
    return decode(read_bytes(path, limit), path)


def json_values(
    text: str, where: object, *, torn_end: bool = False, first_line: int = 1, **hooks: Any
) -> Iterator[tuple[int, Any]]:
    """Yield the line number and the value of each JSON value in a text, whatever its layout.

    With `torn_end`, a last line that was only half written is skipped, with a warning.
    """
    try:
        yield from scan_json(text, where, json.JSONDecoder(**hooks), torn_end=torn_end, first_line=first_line)
    except TableError as error:
        raise InputError(str(error)) from None


def json_lines(path: Path, *, torn_end: bool = True) -> Iterator[tuple[int, Any]]:
    """Yield each value of a JSON Lines file of any size, with its line. Only a block of lines is held at a time."""
    line = 1
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES) + file.readline():
            is_last = not file.peek(1)
            yield from json_values(decode(block, path), path, torn_end=torn_end and is_last, first_line=line)
            line += block.count(b"\n")


def json_records(text: str, where: object, **options: Any) -> list[tuple[str, JsonObject]]:
    """Return each object of a JSON array or of JSON Lines, with its place, such as `a.jsonl, line 3`."""
    placed: list[tuple[str, Any]] = []
    for line, value in json_values(text, where, **options):
        if isinstance(value, list):
            placed += ((f"{where}, record {number}", item) for number, item in enumerate(value, len(placed) + 1))
        else:
            placed.append((f"{where}, line {line}", value))
    for place, value in placed:
        if not isinstance(value, dict):
            raise InputError(f"{place}: expected a JSON object, but found {str(value)[:60]!r}.")
    return placed


def table_records(path: Path, where: object) -> list[tuple[str, JsonObject]]:
    """Return each row of a CSV file or of a workbook's first sheet, by the header's names, with its place."""
    from table_evals.tables.read.files import read_tables

    header, *rows = read_tables(path, holds_records=True)[0].rows
    names = [name.strip().lower() for name in header]
    twice = [name for name, count in Counter(names).items() if name and count > 1]
    if twice:
        raise InputError(f"{where} has more than one column named {twice[0]!r}. Keep one, or rename the others.")
    return [(f"{where}, row {number}", dict(zip(header, row, strict=True))) for number, row in enumerate(rows, 2)]


def with_plain_keys(placed: Iterable[tuple[str, JsonObject]]) -> list[tuple[str, JsonObject]]:
    """Return records with their keys trimmed and in lower case."""
    return [(place, {key.strip().lower(): value for key, value in record.items()}) for place, record in placed]


def read_records(path: Path) -> list[tuple[str, JsonObject]]:
    """Return the records of a JSON file or of a table, `with_plain_keys`."""
    is_json = path.suffix.lower().startswith(".json")
    return with_plain_keys(json_records(read_text(path), path) if is_json else table_records(path, path))


def read_json(path: Path) -> Any:
    values = [value for _, value in json_values(read_text(path), path)]
    if len(values) != 1:
        raise InputError(f"{path} should hold one JSON value, but holds {len(values)}.")
    return values[0]


def check_nesting(value: Any, where: object) -> None:
    """Refuse deep nesting, and YAML aliases that expand without end."""
    level = [value]
    for _ in range(MAX_NESTING):
        nested = [item.values() if isinstance(item, dict) else item for item in level if isinstance(item, list | dict)]
        if not nested:
            return
        if sum(map(len, nested)) > 1_000_000:
            break
        level = [inner for item in nested for inner in item]
    raise InputError(f"{where} is past the limit of {MAX_NESTING} levels of nesting, or a million values.")


def _refuse_repeated_keys(root: Any, path: Path) -> None:
    """PyYAML would keep the last value, with no word. `root` is one of its nodes."""
    waiting = [root] if root else []
    seen = set()  # an alias is the same node again
    while waiting:
        node = waiting.pop()
        if node in seen or node.id == "scalar":
            continue
        seen.add(node)
        if node.id == "sequence":
            waiting += node.value
            continue
        keys = Counter(key.value for key, _ in node.value if key.id == "scalar")
        if keys.total() > len(keys):
            raise InputError(f"{path}: the key {keys.most_common(1)[0][0]!r} is given twice. Keep one.")
        waiting += (value for _, value in node.value)


def read_config(path: Path, *, typed: bool = True) -> Any:
    """Read YAML or JSON. Unless `typed`, every scalar stays the text that was written (`NO`, `007`)."""
    import yaml

    text = unfenced(read_text(path, MAX_CONFIG_BYTES))
    if text.lstrip().startswith(("{", "[")):  # JSON is YAML, except that YAML refuses tabs as indentation
        text = text.replace("\t", " ")
    try:
        _refuse_repeated_keys(yaml.compose(text, yaml.BaseLoader), path)
        value = yaml.load(text, yaml.SafeLoader if typed else yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML or JSON: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise InputError(f"{path} is nested past the limit of {MAX_NESTING} levels.") from None
    check_nesting(value, path)
    return value


def convert_json(value: object, kind: Any, name: str) -> Any:
    """Return a JSON value as a typed one, or raise `DamagedField`. `name` is the value's own."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        detail, _, path = str(error).partition(" - at `$")
        lacked = detail.partition("missing required field `")[2]
        inner = path.strip(".`") or lacked.strip("`")
        raise DamagedField(inner.partition("[")[0].partition(".")[0] or name, error) from None
