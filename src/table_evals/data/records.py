"""Reads JSON, JSON Lines and YAML as people save them, and names the line of a fault."""

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from table_evals.errors import InputError
from table_evals.tables.table import read_bytes
from table_evals.tables.text import decode, unfenced

log = logging.getLogger(__name__)

MAX_RECORD_FILE_BYTES = 2**30
MAX_CONFIG_BYTES = 4 * 2**20
MAX_NESTING = 20

_NOT_BLANK = re.compile(r"[^\s\ufeff]")
_LINE_END = re.compile(r"\r\n|\r|\n")


def read_text(path: Path, limit: int = MAX_RECORD_FILE_BYTES) -> str:
    return decode(read_bytes(path, limit), path)


def json_values(text: str, where: object, *, torn_end: bool = False, **hooks: Any) -> Iterator[tuple[int, Any]]:
    """Yield the line number and the value of each JSON value in a text, whatever its layout.

    With `torn_end`, a last line that was only half written is skipped, with a warning.
    """
    text = unfenced(text)
    decoder, position, counted, line = json.JSONDecoder(**hooks), 0, 0, 1
    while start := _NOT_BLANK.search(text, position):
        line += len(_LINE_END.findall(text, counted, start.start()))
        counted = start.start()
        try:
            value, position = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            rest = text[counted:].strip()
            if torn_end and position and rest.startswith("{") and not _LINE_END.search(rest):
                log.warning("%s, line %d: the last line is half written, and was skipped.", where, line)
                return
            fault = error.lineno if rest.startswith("[") or not position else line
            raise InputError(f"{where}, line {fault}: not valid JSON ({error.msg}). Mend that line.") from None
        except RecursionError:
            raise InputError(f"{where}, line {line}: the JSON is nested past the limit.") from None
        except ValueError as error:
            raise InputError(f"{where}, line {line}: {error}") from None
        yield line, value


def json_records(text: str, where: object, **options: Any) -> list[tuple[str, dict[str, Any]]]:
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


def read_config(path: Path, *, typed: bool = True) -> Any:
    """Read YAML or JSON. Unless `typed`, every scalar stays the text that was written (`NO`, `007`)."""
    import yaml

    class Loader(yaml.SafeLoader if typed else yaml.BaseLoader):  # type: ignore[misc]
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            keys = [key.value for key, _ in node.value if isinstance(key.value, str)]
            if len(set(keys)) < len(keys):
                raise InputError(f"{path}: the key {max(keys, key=keys.count)!r} is given twice. Keep one.")
            return super().construct_mapping(node, deep)

    text = unfenced(read_text(path, MAX_CONFIG_BYTES))
    try:
        # JSON is YAML, except that YAML refuses the tabs that JSON may be indented with.
        value = yaml.load(text.replace("\t", " ") if text.lstrip().startswith(("{", "[")) else text, Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML or JSON: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise InputError(f"{path} is nested past the limit of {MAX_NESTING} levels.") from None
    check_nesting(value, path)
    return value
