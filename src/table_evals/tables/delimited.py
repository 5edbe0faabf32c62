"""CSV and its relatives. Every cell stays the text that was typed: `007`, `NA`, `1,200`."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from table_evals.tables.grid import filled, from_grid
from table_evals.tables.table import MAX_FILE_BYTES, Table, TableError, check_cells
from table_evals.tables.text import unfenced

_SEPARATORS = "\t;,|"
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_QUOTED_TSV = re.compile(r'(?:(?:"(?:[^"]++|"")*+"|(?!")[^\t\r\n]*+)(?:[\t\r\n]|\Z))*+')
_SAMPLE_ROWS = 200


def _reader(text: str, separator: str, *, strict: bool, spaced: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=spaced)


def _rows(text: str, separator: str, where: object, *, strict: bool, spaced: bool = False) -> list[list[str]]:
    check_cells(max(text.count(separator), text.count("\n")) // 2, where)  # refuses before parsing
    rows: list[list[str]] = []
    try:
        rows.extend(_reader(text, separator, strict=strict, spaced=spaced))
    except csv.Error as error:
        raise TableError(
            f"{where}, row {len(rows) + 1}: a quotation mark is unclosed or misplaced ({error}). "
            'Put the whole cell in quotes, and write a quote inside it twice ("").'
        ) from None
    check_cells(sum(map(len, rows)), where)
    return rows


def read_plain(text: str, name: str, where: object) -> Table:
    """Read standard CSV with a header line, guessing nothing."""
    rows = [row for row in _rows(text, ",", where, strict=False) if row]
    if not rows:
        raise TableError(f"{where} is empty: it has no header line.")
    width = len(rows[0])
    for number, row in enumerate(rows, 1):
        if len(row) > width:
            raise TableError(f"{where}, row {number}: {len(row)} cells, but the header has {width}.")
        row += [""] * (width - len(row))
    return Table(name, rows)


def _fit(sample: str, separator: str) -> tuple[float, bool]:
    """Return the share of rows that a separator cuts evenly, and whether the header has a space after each."""

    def rows(spaced: bool) -> list[list[str]]:
        return list(islice(filter(filled, _reader(sample, separator, strict=False, spaced=spaced)), _SAMPLE_ROWS))

    header = next((row for row in rows(False) if len(row) > 1), [])
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    widths = [len(row) for row in rows(spaced)]
    evenly = max(Counter(width for width in widths if width > 1).values(), default=0)
    return evenly / max(len(widths), 1), spaced


def _separator(text: str) -> tuple[str, bool]:
    fits = {separator: _fit(text[: 2**20], separator) for separator in _SEPARATORS}
    best = max(fits, key=lambda separator: fits[separator][0])
    # A few stray bars or semicolons in a table of one column do not make it a table of two.
    if fits[best][0] < 0.3 and best not in text.lstrip().partition("\n")[0]:
        best = ","
    return best, fits[best][1]


def read_delimited(text: str, name: str, where: object) -> Table:
    """Read a table in any usual separator, with title rows and blank rows.

    >>> read_delimited("Prices\\n\\nitem;price\\ntea;1,50\\n", "t", "t.csv").rows
    [['item', 'price'], ['tea', '1,50']]
    """
    text = unfenced(text)
    if declared := _DECLARATION.match(text):
        separator, spaced, text = declared[1], False, text[declared.end() :]
    else:
        separator, spaced = _separator(text)
    # Tab-separated text is often written with no quoting at all, so a lone quote there is just a character.
    if separator == "\t" and not _QUOTED_TSV.fullmatch(text):
        rows = [line.split("\t") for line in re.split(r"\r\n|\r|\n", text)]
    else:
        rows = _rows(text, separator, where, strict=True, spaced=spaced)
    return from_grid(rows, name, where)
