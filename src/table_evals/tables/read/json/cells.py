"""Parses a JSON table file so that nothing is lost: `1.50` stays `1.50`, and a repeated key is noticed."""

import json
import re
from collections import Counter
from typing import TypeAlias

from table_evals.tables.read.json.text import scan_json
from table_evals.tables.table import MAX_CELLS, TableError, check_cells

MAX_JSON_NESTING = 50

Value: TypeAlias = "str | bool | list[Value] | dict[str, Value] | None"

_STRING = re.compile(r'"(?:[^"\\]++|\\.?)*+"?', re.DOTALL)


class Number(str):
    """A JSON number, as it was written."""

    __slots__ = ()


def _as_json(value: Value) -> str:
    if isinstance(value, Number):
        return str(value)
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_json, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(key)}: {_as_json(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def cell_text(value: Value) -> str:
    """Return a value as a cell: text as it is, null as a blank, and anything else as JSON.

    >>> cell_text("007"), cell_text(None), cell_text({"at": [Number("1.50"), True, None]})
    ('007', '', '{"at": [1.50, true, null]}')
    """
    if value is None:
        return ""
    text = str(value) if isinstance(value, str) else _as_json(value)
    # Half of an emoji, as a cut message leaves, cannot be encoded. It stays the escape that it was written as.
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def _without_repeats(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    record = dict(pairs)
    if len(record) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        key, value = pairs[0]
        start = f"{key!r}: {value[:40]!r}" if isinstance(value, str) else repr(key)
        raise ValueError(
            f"the key {repeated!r} is given twice, in the object that starts with {start}. Rename or remove one."
        )
    return record


def _check_size(text: str, where: object) -> None:
    """Refuse before parsing, since a short value takes far more memory than text."""
    if sum(map(text.count, ",[{\n")) > MAX_CELLS:
        bare = _STRING.sub("", text)
        check_cells(sum(map(bare.count, ",[{")) // 2, where)
        check_cells(bare.count("\n") // 4, where)


def _check_depth(value: Value, place: str) -> None:
    level = [value]
    for _ in range(MAX_JSON_NESTING + 1):
        nested = [item.values() if isinstance(item, dict) else item for item in level if isinstance(item, list | dict)]
        if not nested:
            return
        level = [inner for items in nested for inner in items]
    raise TableError(f"{place}: the JSON is nested past the limit of {MAX_JSON_NESTING} levels. Flatten it.")


def parse_values(text: str, where: object) -> list[tuple[int, Value]]:
    """Return the line and the value of each JSON value in a table file."""
    _check_size(text, where)
    decoder = json.JSONDecoder(
        parse_int=Number, parse_float=Number, parse_constant=Number, object_pairs_hook=_without_repeats
    )
    values = []
    for line, value in scan_json(text, where, decoder):
        _check_depth(value, f"{where}, line {line}")
        values.append((line, value))
        check_cells(len(values), where)
    return values
