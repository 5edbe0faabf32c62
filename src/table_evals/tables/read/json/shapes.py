"""The ways in which one table is written in JSON: records, rows, columns, and pandas' orients."""

import logging
from collections.abc import Mapping, Sequence

from table_evals.tables.read.json.cells import Number, Value, cell_text
from table_evals.tables.table import TableError, check_cells, counted
from table_evals.tables.values import is_row_counter

log = logging.getLogger(__name__)

Rows = list[list[str]]

_NAME_KEYS = ("name", "key", "field", "title", "label")
_KINDS: dict[type, str] = {dict: "an object", list: "a list"}


def _padded(rows: Sequence[Sequence[Value]], where: object, noun: str) -> Rows:
    width = max(map(len, rows))
    check_cells(len(rows) * width, where)
    short = [number for number, row in enumerate(rows, 1) if len(row) < width]
    if short:
        log.warning(
            "%s: %s with fewer than %d values got blanks at the end. The first is %s %d.",
            *(where, counted(len(short), noun), width, noun, short[0]),
        )
    return [[*map(cell_text, row), *[""] * (width - len(row))] for row in rows]


def from_records(records: Sequence[Mapping[str, Value]], where: object, first_keys: Sequence[str] = ()) -> Rows:
    """Return a column for each key that any record has, in the order in which the keys appear."""
    keys = dict.fromkeys(first_keys)
    for record in records:
        keys.update(dict.fromkeys(record))
    check_cells((len(records) + 1) * len(keys), where)
    return [list(map(cell_text, keys)), *([cell_text(record.get(key)) for key in keys] for record in records)]


def from_list(items: Sequence[Value], where: object, lines: Sequence[int] = ()) -> Rows:
    """Return the table in a list of records, of rows or of single values. `lines` has each item's line, if known."""
    kinds = [_KINDS.get(type(item), "a single value") for item in items]
    for index, kind in enumerate(kinds):
        if kind != kinds[0]:
            place = f"line {lines[index]}" if lines else f"item {index + 1}"
            raise TableError(
                f"{where}, {place}: this is {kind}, but the first item is {kinds[0]}. Write every row in the same way."
            )
    records = [item for item in items if isinstance(item, dict)]
    if records or not items:
        return from_records(records, where)
    rows = [item for item in items if isinstance(item, list)]
    if not rows:
        return from_columns({"value": items}, where)
    if any(type(name) is not str for name in rows[0]):
        log.warning(
            "%s: the first row was taken as the header, a guess, since it is not all text: %s. "
            "If it is data, put a row of names above it.",
            *(where, cell_text(rows[0])[:80]),
        )
    return _padded(rows, where, "row")


def from_columns(columns: Mapping[str, Sequence[Value]], where: object) -> Rows:
    """Return the table in an object that has a list for each column."""
    check_cells(len(columns) * (max(map(len, columns.values())) + 1), where)
    padded = _padded(list(columns.values()), where, "column")
    return [list(map(cell_text, columns)), *map(list, zip(*padded, strict=True))]


def with_labels(rows: Rows, labels: Sequence[str], where: object) -> Rows:
    """Put the rows' labels in a first column with no name, unless they only count the rows from 0."""
    if len(labels) != len(rows) - 1:
        raise TableError(
            f'{where}: "index" has {counted(len(labels), "label")} for {counted(len(rows) - 1, "row")}. '
            "Give one for each row, or remove it."
        )
    if is_row_counter(labels) and "1" not in labels[:1]:  # keys that start at 1 are often ids
        return rows
    return [[label, *row] for label, row in zip(["", *labels], rows, strict=True)]


def _mixed(groups: Sequence[Sequence[Value]]) -> int:
    """Count the groups that hold both numbers and other values. A column seldom does, and a row often."""
    return sum(len({isinstance(value, Number) for value in group if value is not None}) > 1 for group in groups)


def from_nested(outer: Mapping[str, Mapping[str, Value]], where: object) -> Rows:
    """Return the table in an object of objects. These are its columns or its rows, and JSON does not say which."""
    inner_keys = list(dict.fromkeys(key for inner in outer.values() for key in inner))
    check_cells(len(outer) * len(inner_keys), where)
    across = {key: {name: inner.get(key) for name, inner in outer.items()} for key in inner_keys}
    if is_row_counter(list(outer)) != is_row_counter(inner_keys):
        are_columns = is_row_counter(inner_keys)
    else:
        mixed_inside = _mixed([list(inner.values()) for inner in outer.values()])
        mixed_across = _mixed([list(group.values()) for group in across.values()])
        if mixed_inside != mixed_across:
            are_columns = mixed_inside < mixed_across
        else:
            are_columns = all(map(str.isdigit, inner_keys)) and not all(map(str.isdigit, outer))
        log.warning(
            "%s: the outer keys, such as %r, were taken as %s, a guess. To settle it, save a list of records.",
            *(where, next(iter(outer)), "columns" if are_columns else "rows"),
        )
    records = across if are_columns else outer
    return with_labels(from_records(list(records.values()), where), list(map(cell_text, records)), where)


def _column_name(described: Value) -> str:
    """Return the name of a column that may be described by an object. A record's own key comes before a label."""
    if isinstance(described, dict):
        return cell_text(next((described[key] for key in _NAME_KEYS if key in described), described))
    return cell_text(described)


def from_header_and_data(names: Sequence[Value], data: Sequence[Value], where: object) -> Rows:
    """Return the table whose column names stand apart from its rows, as in pandas' `split` orient."""
    header = [_column_name(name) for name in names]
    records = [item for item in data if isinstance(item, dict)]
    if records and len(records) == len(data):
        return from_records(records, where, header)
    rows: list[Sequence[Value]] = [header]
    for number, row in enumerate(data, 1):
        if not isinstance(row, list):
            raise TableError(f"{where}, row {number}: expected a list of cells. Write every row in the same way.")
        rows.append(row)
    return _padded(rows, where, "row")
