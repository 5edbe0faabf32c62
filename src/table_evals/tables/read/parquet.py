"""Parquet files: every column, with a pandas index in front if it holds data."""

import re
from typing import Any

from table_evals.tables.table import Table, TableError, check_cells, check_unpacked
from table_evals.tables.values import CellWriter, is_row_counter

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_BATCH_ROWS = 256


def _periods(numbers: list[object], kind: str) -> list[object]:
    """Return the periods that pandas stored as numbers, in a column of a type such as `period[M]`."""
    import pandas as pd

    frequency = kind.removeprefix("period[").removesuffix("]")
    return [None if n is None else pd.Period(ordinal=n, freq=frequency) for n in numbers]


def _range_columns(levels: list[Any], height: int) -> list[list[str]]:
    """Return the name and the labels of an index such as `range(2020, 2031)`, which only the metadata holds."""
    columns = []
    for level in levels:
        if isinstance(level, dict):
            labels = range(level["start"], level["stop"], level["step"])
            if len(labels) == height:  # a program that filters the rows may keep the old metadata
                columns.append(["" if level["name"] is None else str(level["name"]), *map(str, labels)])
    return columns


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


def _stored_columns(file: Any, pandas_types: dict[str, str], where: object) -> list[list[str]]:
    """Return each column as its name and its cells."""
    groups = [file.metadata.row_group(number) for number in range(file.metadata.num_row_groups)]
    check_cells(file.metadata.num_rows * max(file.metadata.num_columns, 1), where)
    check_unpacked(sum(group.total_byte_size for group in groups), where)
    if any(column.max_repetition_level for column in file.schema):  # a list may hold any number of values
        file.scan_contents()  # raises on a damaged column, on which `group.column` would end the process
        check_cells(sum(group.column(c).num_values for group in groups for c in range(group.num_columns)), where)
    writer = CellWriter(where)
    columns = [[name] for name in file.schema_arrow.names]
    for batch in file.iter_batches(batch_size=_BATCH_ROWS):
        check_unpacked(batch.nbytes, where)
        for cells, column in zip(columns, batch.columns, strict=True):
            values = _values(column)
            kind = pandas_types.get(cells[0], "")
            if kind.startswith("period["):
                values = _periods(values, kind)
            cells += map(writer.text, values)
    writer.warn()
    return columns


def read_parquet(data: bytes, name: str, where: object) -> Table:
    """Read a Parquet file. An index with no name is left out only if it counts the rows."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        frame = file.schema_arrow.pandas_metadata or {}
        types = {column.get("field_name"): str(column.get("numpy_type")) for column in frame.get("columns", [])}
        stored = _stored_columns(file, types, where)
        # Each level of the index is the name of a stored column, or a range that is not stored.
        levels = frame.get("index_columns", [])
        index = _range_columns(levels, file.metadata.num_rows)
    except TableError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError, TypeError, AttributeError) as error:
        reason = " ".join(str(error).split())
        raise TableError(f"{where} is not a readable Parquet file ({reason}). Export it again.") from None
    others = []
    for column in stored:
        if _UNNAMED_INDEX.fullmatch(column[0]):
            index.append(["", *column[1:]])
        elif column[0] in levels:
            index.append(column)
        else:
            others.append(column)
    columns = [column for column in index if column[0] or not is_row_counter(column[1:])] + others
    if not columns:
        raise TableError(f"{where} is empty: it holds no column.")
    return Table(name, [list(row) for row in zip(*columns, strict=True)])
