"""Parquet files: every column, with a pandas index in front if it holds data."""

import json
import re
from typing import Any

from table_evals.tables.table import Table, TableError, check_cells, check_unpacked
from table_evals.tables.values import CellWriter, is_row_counter

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_BATCH_ROWS = 256


def _described(metadata: dict[bytes, bytes] | None, key: str) -> list[object]:
    """Return one of the lists in which pandas describes its frame."""
    try:
        described = json.loads((metadata or {}).get(b"pandas", b"{}"))
    except (ValueError, RecursionError):
        return []
    listed = described.get(key) if isinstance(described, dict) else None
    return listed if isinstance(listed, list) else []


def _period_types(metadata: dict[bytes, bytes] | None) -> dict[str, str]:
    """Return the type, such as `period[M]`, of each column in which pandas stored periods as their numbers."""
    columns = [column for column in _described(metadata, "columns") if isinstance(column, dict)]
    types = {str(column.get("field_name")): str(column.get("numpy_type")) for column in columns}
    return {name: kind for name, kind in types.items() if kind.startswith("period[")}


def _periods(numbers: list[object], kind: str, where: object) -> list[object]:
    import pandas as pd

    frequency = kind.removeprefix("period[").removesuffix("]")
    try:
        return [pd.Period(ordinal=n, freq=frequency) if isinstance(n, int) else n for n in numbers]
    except (ValueError, OverflowError):
        raise TableError(f"{where} has a column of type {kind[:40]!r} that cannot be read. Save it as text.") from None


def _range_column(level: object, height: int) -> list[str] | None:
    """Return the name and the labels of an index such as `range(2020, 2031)`, which only the metadata holds."""
    if not isinstance(level, dict):
        return None
    bounds = [level.get(key) for key in ("start", "stop", "step")]
    numbers = [bound for bound in bounds if isinstance(bound, int) and abs(bound) < 2**63]
    if len(numbers) < 3 or not numbers[2]:
        return None
    labels = [str(label) for label in range(*numbers)[: height + 1]]
    name = level.get("name")
    # A program that filters the rows may keep the metadata, which then describes other rows.
    return ["" if name is None else str(name), *labels] if len(labels) == height else None


def _values(column: Any) -> list[object]:
    import pyarrow as pa

    if column.type == pa.float32():  # or 0.1 would read 0.10000000149011612
        return [None if text is None else float(text) for text in column.cast("string").to_pylist()]
    if pa.types.is_decimal(column.type):  # or 0.00000000 would read 0E-8
        return [None if number is None else f"{number:f}" for number in column.to_pylist()]
    try:
        return list(column.to_pylist())
    except (OverflowError, ValueError):  # a date or a time that Python's types cannot hold
        return list(column.cast("string").to_pylist())


def _stored_columns(file: Any, where: object) -> list[list[str]]:
    """Return each column as its name and its cells."""
    groups = [file.metadata.row_group(number) for number in range(file.metadata.num_row_groups)]
    check_cells(file.metadata.num_rows * max(file.metadata.num_columns, 1), where)
    check_unpacked(sum(group.total_byte_size for group in groups), where)
    if any(column.max_repetition_level for column in file.schema):  # a list may hold any number of values
        file.scan_contents()  # raises on a damaged column, on which `group.column` would end the process
        check_cells(sum(group.column(c).num_values for group in groups for c in range(group.num_columns)), where)
    writer = CellWriter(where)
    columns = [[name] for name in file.schema_arrow.names]
    period_types = _period_types(file.schema_arrow.metadata)
    for batch in file.iter_batches(batch_size=_BATCH_ROWS):
        check_unpacked(batch.nbytes, where)
        for cells, column in zip(columns, batch.columns, strict=True):
            values = _values(column)
            name = cells[0]
            if name in period_types:
                values = _periods(values, period_types[name], where)
            cells += map(writer.text, values)
    writer.warn()
    return columns


def read_parquet(data: bytes, name: str, where: object) -> Table:
    """Read a Parquet file. An index with no name is left out only if it counts the rows."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        stored = _stored_columns(file, where)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        reason = " ".join(str(error).split())
        raise TableError(f"{where} is not a readable Parquet file ({reason}). Export it again.") from None
    # Each level of the index is the name of a stored column, or a range that is not stored.
    levels = _described(file.schema_arrow.metadata, "index_columns")
    index_names = {level for level in levels if isinstance(level, str)}
    ranged = _range_column(levels[0], file.metadata.num_rows) if levels else None
    index = [ranged] if ranged else []
    others = []
    for column in stored:
        if _UNNAMED_INDEX.fullmatch(column[0]):
            index.append(["", *column[1:]])
        elif column[0] in index_names:
            index.append(column)
        else:
            others.append(column)
    columns = [column for column in index if column[0] or not is_row_counter(column[1:])] + others
    if not columns:
        raise TableError(f"{where} is empty: it holds no column.")
    return Table(name, [list(row) for row in zip(*columns, strict=True)])
