"""Reads delimited text as a table. Every cell stays the text that was typed: `007`, `NA`, `1,200`."""

import logging
import re

from table_evals.tables.read.csv.dialect import CsvDialect, detect_dialect, split_cells, split_with_any_escapes
from table_evals.tables.read.csv.rows import (
    even_out,
    header_under_notes,
    is_one_column,
    may_be_table,
    warn_of_second_header,
)
from table_evals.tables.read.grid import filled, find_header, from_grid
from table_evals.tables.read.text import unfenced
from table_evals.tables.table import Table, TableError, counted

log = logging.getLogger(__name__)

_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_NO_SEPARATOR = "\uffff"  # Unicode keeps this out of texts


def read_plain(text: str, name: str, where: object) -> Table:
    """Read standard CSV with a header line, guessing nothing."""
    rows = [row for row in split_cells(text, CsvDialect(","), where, strict=False) if row]
    if not rows:
        raise TableError(f"{where} is empty: it has no header line.")
    width = len(rows[0])
    for number, row in enumerate(rows, 1):
        if len(row) > width:
            raise TableError(f"{where}, row {number}: {len(row)} cells, but the header has {width}.")
        row += [""] * (width - len(row))
    return Table(name, rows)


def read_delimited(text: str, name: str, where: object, *, is_strict: bool = False) -> Table:
    """Read a table in any usual separator, with title rows, blank rows and rows of other lengths.

    With `is_strict`, a row that is longer than the header is refused.

    >>> read_delimited("Prices\\n\\nitem;price\\ntea;1,50\\n", "t", "t.csv").rows
    [['item', 'price'], ['tea', '1,50']]
    """
    text = unfenced(text)
    declared = _DECLARATION.match(text)
    if declared and declared[1] not in '"\\\r':
        dialect = CsvDialect(declared[1])
        text = text[declared.end() :]
    else:
        dialect = detect_dialect(text, where)
    rows = split_with_any_escapes(text, dialect, where)
    header = find_header(rows, where)
    under_notes = header_under_notes(rows)
    if under_notes > header or may_be_table(rows[:header]):
        header = max(header, under_notes)
        log.warning(
            "%s: row %d was taken as the header, a guess, and the %s above it as the title.",
            *(where, header + 1, counted(sum(1 for row in rows[:header] if filled(row)), "line")),
        )
    elif is_one_column(rows, header):
        log.warning(
            "%s was read as one column, a guess, though some rows hold %r. To settle it, put those in quotes.",
            *(where, dialect.separator),
        )
        return from_grid(split_cells(text, CsvDialect(_NO_SEPARATOR), where), name, where)
    even_out(rows, header, where, is_strict=is_strict)
    warn_of_second_header(rows, header, where)
    return from_grid(rows, name, where, header_row=header)
