"""Reads a user's table file, by its extension."""

import re
from pathlib import Path

from table_evals.tables.delimited import read_delimited
from table_evals.tables.excel import read_workbook
from table_evals.tables.markup import read_html, read_markdown
from table_evals.tables.table import MAX_FILE_BYTES, Table, TableError, check_cells, read_bytes
from table_evals.tables.text import decode

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
DATABASE_SUFFIXES = (".sqlite", ".sqlite3", ".db")
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".txt")
_HTML_SUFFIXES = (".html", ".htm")
_MARKDOWN_SUFFIXES = (".md", ".markdown")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (
    *_DELIMITED_SUFFIXES,
    *WORKBOOK_SUFFIXES,
    *_HTML_SUFFIXES,
    *_MARKDOWN_SUFFIXES,
    *_JSON_SUFFIXES,
    *DATABASE_SUFFIXES,
    ".parquet",
)

_CHARSET = re.compile(rb"""charset=["']?([\w-]+)""", re.IGNORECASE)


def _read_parquet(data: bytes, path: Path) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_cells(file.metadata.num_rows * file.metadata.num_columns, path)
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        rows, size = [names], 0
        for batch in file.iter_batches(batch_size=256, columns=names):
            if (size := size + batch.nbytes) > MAX_FILE_BYTES:
                raise TableError(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MiB.")
            columns = (
                [float(str(v)) if v is not None else v for v in column.cast("string").to_pylist()]
                if column.type == pa.float32()  # or 0.1 would read 0.10000000149011612
                else column.to_pylist()
                for column in batch.columns
            )
            rows += (["" if v is None or v != v else str(v) for v in row] for row in zip(*columns, strict=True))
    except (pa.ArrowException, OSError) as error:
        raise TableError(f"{path} is not a readable Parquet file: {error}") from None
    return Table(path.stem, rows)


def read_tables(
    path: Path, *, encoding: str | None = None, sheet: str | None = None, cell_range: str | None = None
) -> list[Table]:
    """Return the file's tables: one, or one per sheet of a workbook or per table of a page."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise TableError(f"{path}: this type of table file is not read. Save it as one of {', '.join(SUFFIXES)}.")
    data = read_bytes(path)
    if suffix == ".parquet":
        return [_read_parquet(data, path)]
    if suffix in WORKBOOK_SUFFIXES or data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(data, path.stem, path, sheet=sheet, cell_range=cell_range)
    if suffix in (*_JSON_SUFFIXES, *DATABASE_SUFFIXES):
        raise TableError(f"{path}: this type of table file is not read yet. Save it as CSV.")
    if suffix in (".html", ".htm"):
        declared = _CHARSET.search(data[:4096])
        return read_html(decode(data, path, declared[1].decode() if declared else None), path.stem, path)
    if suffix in (".md", ".markdown"):
        return read_markdown(decode(data, path, encoding), path.stem, path)
    return [read_delimited(decode(data, path, encoding), path.stem, path)]
