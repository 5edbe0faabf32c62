"""Finds the tables in a JSON or JSON Lines file. What stands beside a table becomes its title."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from table_evals.tables.read.json.cells import Value, cell_text, parse_values
from table_evals.tables.read.json.shapes import (
    Rows,
    from_columns,
    from_header_and_data,
    from_list,
    from_nested,
    from_records,
    with_labels,
)
from table_evals.tables.table import Table, TableError, check_cells, check_unpacked
from table_evals.tables.values import is_row_counter

_HEADER_KEY = re.compile(r"(?:col(?:umn)?|field)(?:s|[ _]?names)|head(?:ers?|ings)", re.IGNORECASE)
_DATA_KEYS = ("data", "rows", "records", "results", "items", "values")


@dataclass(frozen=True, slots=True)
class _Found:
    rows: Rows
    keys: tuple[str, ...] = ()  # which lead to it from the top of the file
    notes: tuple[str, ...] = ()


def _is_list_of_rows(value: Value) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _has_width(rows: list[Value], width: int) -> bool:
    return bool(rows) and all(isinstance(row, list) and len(row) == width for row in rows)


def _header_and_data(value: Mapping[str, Value]) -> tuple[str, str] | None:
    """Return the keys of the column names and of the rows, if the object has both."""
    schema = value.get("schema")
    has_schema = isinstance(schema, dict) and isinstance(schema.get("fields"), list)
    lists = {key: item for key, item in value.items() if isinstance(item, list)}
    headers = ["schema"] if has_schema else [key for key in lists if _HEADER_KEY.fullmatch(key)]
    if not headers:
        return None
    data = [key for key in _DATA_KEYS if value.get(key) == [] or _is_list_of_rows(value.get(key))]
    if not data and not has_schema:  # rows under any other key are known by their width
        data = [key for key, item in lists.items() if key not in headers and _has_width(item, len(lists[headers[0]]))]
    return (headers[0], data[0]) if data else None


def _columns(value: Mapping[str, Value]) -> dict[str, list[Value]]:
    """Return the lists of an object that is a table with a list for each column, or else nothing."""
    lists = {key: item for key, item in value.items() if isinstance(item, list)}
    nested = [key for key, item in lists.items() if _is_list_of_rows(item)]
    if not nested:
        return lists if len(lists) == len(value) else {}
    # A column may hold lists or objects. It is then as long as the plain columns beside it.
    is_even = len({len(item) for item in lists.values()}) == 1
    is_wrapper = any(key in _DATA_KEYS for key in nested)
    return lists if is_even and len(nested) < len(lists) == len(value) and not is_wrapper else {}


def _holds_table(value: Value) -> bool:
    if not isinstance(value, dict):
        return _is_list_of_rows(value)
    return bool(_header_and_data(value)) or len(_columns(value)) > 1 or any(map(_holds_table, value.values()))


def _notes(value: Mapping[str, Value], used: set[str]) -> tuple[str, ...]:
    return tuple(f"{cell_text(key)}: {cell_text(item)}".rstrip() for key, item in value.items() if key not in used)


def _listed(value: Value) -> list[Value]:
    return value if isinstance(value, list) else []


def _described(value: Mapping[str, Value], header_key: str, data_key: str, where: object) -> _Found:
    """Read pandas' `split` and `table` orients, and their like."""
    header = value[header_key]
    names = header["fields"] if isinstance(header, dict) else header
    rows = from_header_and_data(_listed(names), _listed(value[data_key]), where)
    used = {header_key, data_key}
    if isinstance(value.get("index"), list):
        rows = with_labels(rows, [cell_text(label) for label in _listed(value["index"])], where)
        used.add("index")
    has_unnamed_index = isinstance(header, dict) and header.get("primaryKey") == ["index"] == rows[0][:1]
    if has_unnamed_index and is_row_counter([row[0] for row in rows[1:]]):
        rows = [row[1:] for row in rows]
    return _Found(rows, notes=_notes(value, used))


def _has_counted_rows(value: Value) -> bool:
    """Say whether a value starts as pandas writes a frame by default: `{"town": {"0": "Oslo", "1": ...`."""
    first = next(iter(value.values()), None) if isinstance(value, dict) else None
    return isinstance(first, dict) and bool(first) and is_row_counter(list(first))


def _table_keys(value: Mapping[str, Value]) -> list[str]:
    """Return the keys under which an object wraps tables."""
    if is_row_counter(list(value)) and all(isinstance(item, dict) for item in value.values()):
        return []
    keys = []
    for key, item in value.items():
        is_grid = isinstance(item, dict) and bool(item) and all(isinstance(inner, dict) for inner in item.values())
        is_wrapped = key in _DATA_KEYS and (item == [] or (isinstance(item, dict) and bool(_columns(item))))
        is_evident = key in _DATA_KEYS or len(value) == 1 or _has_counted_rows(item)
        if _holds_table(item) or is_wrapped or (is_grid and is_evident):
            keys.append(key)
    return keys


def _find(value: Value, where: object) -> Iterator[_Found]:
    if not isinstance(value, dict):
        yield _Found(from_list(_listed(value), where))
        return
    described = _header_and_data(value)
    if described:
        yield _described(value, *described, where)
        return
    columns = _columns(value)
    if any(columns.values()) or len(columns) > 1:
        yield _Found(from_columns(columns, where))
        return
    keys = _table_keys(value)
    objects = {key: item for key, item in value.items() if isinstance(item, dict)}
    if keys:
        notes = _notes(value, set(keys))
        for key in keys:
            for found in _find(value[key], f"{where}, {key!r}"):
                yield replace(found, keys=(key, *found.keys), notes=notes + found.notes)
                notes = ()  # once is enough
    elif objects and len(objects) == len(value):
        yield _Found(from_nested(objects, where))
    else:
        yield _Found(from_records([value], where))


def read_json_tables(text: str, name: str, where: object, *, is_lines: bool = False) -> list[Table]:
    """Read JSON or JSON Lines. With `is_lines`, a file of one object is a table of one record.

    >>> read_json_tables('{"data": [{"code": "007", "price": 1.50}, {"code": null}]}', "t", "t.json")[0].rows
    [['code', 'price'], ['007', '1.50'], ['', '']]
    """
    parsed = parse_values(text, where)
    values = [value for _, value in parsed]
    if len(values) == 1 and not isinstance(values[0], dict | list):
        raise TableError(f"{where} holds one value, not a table. Write a list of records, such as [{{...}}, {{...}}].")
    if len(values) == 1 and not (is_lines and isinstance(values[0], dict) and not _header_and_data(values[0])):
        every = _find(values[0], where)
    else:
        every = iter([_Found(from_list(values, where, [line for line, _ in parsed]))])
    tables = []
    notes: list[str] = []
    cells = 0
    size = 0
    for found in every:
        notes += found.notes
        path = ".".join(map(cell_text, found.keys))
        cells += len(found.rows) * len(found.rows[0])
        size += len(path)
        check_cells(cells, where)
        check_unpacked(size, where)
        if found.rows[0]:
            tables.append(Table(f"{name} ({path})", found.rows, "\n".join(notes)))
            notes = []
        else:
            notes.append(f"{path}: []")
    if not tables:
        raise TableError(f"{where} is empty: it holds no table.")
    if notes:
        tables[-1] = replace(tables[-1], title="\n".join(filter(None, [tables[-1].title, *notes])))
    return [tables[0].renamed(name)] if len(tables) == 1 else tables
