"""Reads a user's table file. Its content decides how, where that is evident, and otherwise its extension."""

import logging
import re
from pathlib import Path

from table_evals.tables.headers import with_header
from table_evals.tables.read.csv.tables import read_delimited
from table_evals.tables.read.json.tables import read_json_tables
from table_evals.tables.read.markdown import is_pipe_table, read_markdown
from table_evals.tables.read.parquet import read_parquet
from table_evals.tables.read.sqlite import SQLITE_START, read_database
from table_evals.tables.read.text import decode, is_text, unfenced
from table_evals.tables.table import Table, TableError, read_bytes

log = logging.getLogger(__name__)

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
DATABASE_SUFFIXES = (".sqlite", ".sqlite3", ".db", ".duckdb", ".ddb")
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

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip file and an OLE file
_PARQUET_MARK = b"PAR1"
_OTHER_TYPES = {
    rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "is compressed. Unpack it first",
    rb"(?s).{8}DUCK.\x00\x00\x00": "is a DuckDB file, which is only read alone. Name it in the question's `database`",
    rb"%PDF-": "is a PDF file, which is not read. Save its table as CSV",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "is a picture, which is not read. Save its table as CSV",
    rb"\{\\rtf": "is rich text (RTF), which is not read. Save it as plain text",
    rb"ID;P[A-Z0-9;]*\r?\n(?:[PF];P|B;Y\d|C;[XY]\d+;[XYK])": (
        "is a SYLK file, which is not read. Save it as .xlsx or CSV"
    ),
    rb"(?:From: <Saved by|MIME-Version: 1)": "is a web archive (MHTML), which is not read. Save it as .xlsx or .html",
    rb"version https://git-lfs": "is only a Git LFS pointer. Fetch the file itself with `git lfs pull`",
}
_HEAD_CHARACTERS = 4096
_STARTS_AS_PAGE = re.compile(
    r"(?:\s++|<!--.*?-->|<\?xml[^>]*+>)*+<(?:!doctype\s+html|html|head|body|meta|style|table)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_XML_WORKBOOK = re.compile(r"<(?:\w+:)?Workbook[\s>]|<office:document[\s>]")
_TABLE_TAG = re.compile(r"<table[\s>]", re.IGNORECASE)
_STARTS_AS_JSON = re.compile(r'(?:\[\s*+)?\{\s*+"|\[\s*+\[\s*+"')


def _is_workbook(data: bytes, suffix: str, *, is_parquet: bool) -> bool:
    if data.startswith(_WORKBOOK_STARTS):
        return True
    if suffix not in WORKBOOK_SUFFIXES or is_parquet or data.startswith(SQLITE_START):
        return False
    return not (data and is_text(data))


def _is_page(text: str, suffix: str) -> bool:
    head = text[:_HEAD_CHARACTERS].lstrip()
    if suffix in _MARKDOWN_SUFFIXES or suffix in _JSON_SUFFIXES:
        return False
    if suffix in _HTML_SUFFIXES or _STARTS_AS_PAGE.match(head):
        return True
    return suffix in WORKBOOK_SUFFIXES and head.startswith("<") and bool(_TABLE_TAG.search(text))


def _read_text(data: bytes, path: Path, encoding: str | None, *, is_strict: bool) -> list[Table]:
    suffix = path.suffix.lower()
    is_markup = suffix in _HTML_SUFFIXES or data[:_HEAD_CHARACTERS].lstrip().startswith(b"<")
    declared = None
    if is_markup:
        from table_evals.tables.read.html.page import declared_charset

        declared = declared_charset(data)
    text = decode(data, path, declared, encoding=encoding)
    head = text[:_HEAD_CHARACTERS].lstrip()
    if head.startswith("<") and _XML_WORKBOOK.search(head) and not _STARTS_AS_PAGE.match(head):
        raise TableError(f"{path} is a workbook in plain XML, which is not read. Save it as .xlsx or .ods.")
    if _is_page(text, suffix):
        from table_evals.tables.read.html.page import read_html  # its many modules would slow every command's start

        return read_html(text, path.stem, path)
    if suffix in _JSON_SUFFIXES:
        return read_json_tables(text, path.stem, path, is_lines=suffix != ".json")
    if suffix in _MARKDOWN_SUFFIXES:
        return read_markdown(text, path.stem, path)
    if head.startswith("<?xml"):
        raise TableError(f"{path} is XML, which is not read. Save its table as CSV.")
    bare = unfenced(text)
    if is_pipe_table(bare):
        return read_markdown(bare, path.stem, path)
    if _STARTS_AS_JSON.match(head):
        return read_json_tables(text, path.stem, path)
    table = read_delimited(text, path.stem, path, is_strict=is_strict)
    if suffix in WORKBOOK_SUFFIXES and min(len(table.rows), len(table.rows[0])) < 2:
        # Such as the error message that a failed download leaves.
        raise TableError(
            f"{path} is not a readable {suffix} workbook, but text that starts with {head[:60]!r}. "
            "Export it again, or name it .csv if this is the table."
        )
    return [table]


def read_tables(
    path: Path,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    cell_range: str | None = None,
    header: int | None = None,
    holds_records: bool = False,
    warns_of_rounding: bool = False,
) -> list[Table]:
    """Return the file's tables: one, or several from a workbook, a page, a JSON file or a database.

    `encoding` is that of a text file. `sheet` names one sheet of a workbook or one table of a database, and
    `cell_range` a part of a sheet, such as `B3:F20`. An argument that does not apply to the file's type is ignored.
    `header` is the number of header rows under any title, where it is not to be detected.

    `holds_records` is for a file that a program reads, and not a model, such as one of questions. A CSV row that is
    longer than its header is then refused, and a sheet is one table, with its hidden rows and columns.
    That, or `warns_of_rounding`, names the cells of a workbook whose format hides digits.
    """
    tables = _read(path, encoding, sheet, cell_range, holds_records=holds_records, warns_of_rounding=warns_of_rounding)
    return tables if header is None else [with_header(table, header) for table in tables]


def _read(
    path: Path,
    encoding: str | None,
    sheet: str | None,
    cell_range: str | None,
    *,
    holds_records: bool,
    warns_of_rounding: bool,
) -> list[Table]:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise TableError(f"{path}: this type of table file is not read. Save it as one of {', '.join(SUFFIXES)}.")
    data = read_bytes(path)
    for start, problem in _OTHER_TYPES.items():
        if re.match(start, data):
            raise TableError(f"{path} {problem}.")
    is_parquet = data.startswith(_PARQUET_MARK) and data.endswith(_PARQUET_MARK) and not is_text(data)
    if _is_workbook(data, suffix, is_parquet=is_parquet):
        from table_evals.tables.read.workbooks.reading import (
            read_workbook,  # its many modules would slow the start of every command
        )

        return read_workbook(
            data,
            path.stem,
            path,
            sheet=sheet,
            cell_range=cell_range,
            holds_records=holds_records,
            warns_of_rounding=warns_of_rounding,
        )
    if data.startswith(SQLITE_START) or (suffix in DATABASE_SUFFIXES and not is_parquet):
        return read_database(data, path, sheet)
    if is_parquet or suffix == ".parquet":
        return [read_parquet(data, path.stem, path)]
    tables = _read_text(data, path, encoding, is_strict=holds_records)
    if suffix in WORKBOOK_SUFFIXES and (sheet or cell_range):
        log.warning("%s is text under a workbook's name. It has no sheets or ranges, so all of it was read.", path)
    return tables
