"""CSV and its relatives. Every cell stays the text that was typed: `007`, `NA`, `1,200`."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from table_evals.tables.read.grid import filled, find_header, from_grid
from table_evals.tables.read.text import unfenced
from table_evals.tables.read.untidy import (
    even_out,
    header_under_notes,
    is_one_column,
    may_be_table,
    warn_of_second_header,
)
from table_evals.tables.table import MAX_FILE_BYTES, Table, TableError, check_cells, counted

log = logging.getLogger(__name__)

_SEPARATORS = "\t;,|"
_RARE_SEPARATORS = "#^~¦\x01\x1f"
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_QUOTED_TSV = re.compile(r'(?:(?:"(?:[^"]++|"")*+"|(?!")[^\t\r\n]*+)(?:[\t\r\n]|\Z))*+')
_SAMPLE_ROWS = 200
_NO_SEPARATOR = "\uffff"  # Unicode keeps this out of texts


@dataclass(frozen=True, slots=True)
class _Fit:
    """How well one separator cuts the first rows of a text."""

    separator: str
    widths: list[int]  # of the rows that are not blank
    spaced: bool  # whether the header has a space after each separator

    def even_share(self) -> float:
        """Return the share of rows that it cuts into the commonest number of cells."""
        commonest = max(Counter(width for width in self.widths if width > 1).values(), default=0)
        return commonest / max(len(self.widths), 1)

    def score(self) -> float:
        """Notes and ragged rows are not cut evenly, but the true separator still cuts them."""
        return self.even_share() + sum(width > 1 for width in self.widths) / max(len(self.widths), 1)


def _reader(
    text: str, separator: str, *, strict: bool, spaced: bool = False, escaped: bool = False
) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    lines = io.StringIO(text, newline="")
    escape = "\\" if escaped else None
    return csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=spaced, escapechar=escape)


def _rows(
    text: str, separator: str, where: object, *, strict: bool, spaced: bool = False, escaped: bool = False
) -> list[list[str]]:
    check_cells(max(map(text.count, (separator, "\n", "\r"))) // 2, where)  # refuses before parsing
    rows: list[list[str]] = []
    try:
        rows.extend(_reader(text, separator, strict=strict, spaced=spaced, escaped=escaped))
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


def _fit(sample: str, separator: str) -> _Fit:
    def rows(spaced: bool) -> list[list[str]]:
        return list(islice(filter(filled, _reader(sample, separator, strict=False, spaced=spaced)), _SAMPLE_ROWS))

    header = next((row for row in rows(False) if len(row) > 1), [])
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    return _Fit(separator, [len(row) for row in rows(spaced)], spaced)


def _cuts_the_rest(fit: _Fit, best: _Fit) -> bool:
    """Say whether `fit` cuts a table that stands under notes, whose header `best` does not cut."""
    width = fit.widths[-1] if fit.widths else 0
    header = max((r + 1 for r, other in enumerate(fit.widths) if other != width), default=0)
    is_table = width > 2 and len(fit.widths) - header > 2 and max(fit.widths[:header], default=0) < width
    return is_table and max(best.widths) == 2 and best.widths[header : header + 1] == [1]


def _rare_separator(text: str, usual: _Fit) -> _Fit | None:
    """Return another character that cuts every line into as many cells, if the usual separator does that no better."""
    width_to_beat = usual.widths[0] if usual.even_share() == 1 else 1
    lines = [line for line in re.split(r"[\r\n]", text[: 2**20]) if line.strip()][:_SAMPLE_ROWS]
    for separator in _RARE_SEPARATORS:
        widths = [line.count(separator) + 1 for line in lines]
        is_prefix = all(line.startswith(separator) for line in lines)  # as in a column of colours or hashtags
        is_in_name = any(line.rstrip().endswith(f" {separator}") for line in lines[:1])  # as in `Order #`
        if len(widths) > 2 and min(widths) == max(widths) > width_to_beat and not is_prefix and not is_in_name:
            return _Fit(separator, widths, spaced=False)
    return None


def _separator(text: str) -> _Fit:
    fits = {separator: _fit(text[: 2**20], separator) for separator in _SEPARATORS}
    best = max(fits.values(), key=_Fit.score)
    if best.even_share():
        best = next((fit for fit in fits.values() if _cuts_the_rest(fit, best)), best)
    # A few stray bars or semicolons in a table of one column do not make it a table of two.
    is_stray = best.even_share() < 0.3 and best.widths[-2:] != [max(best.widths, default=0)] * 2
    return fits[","] if is_stray and best.separator not in text.lstrip().partition("\n")[0] else best


def _uneven(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if filled(row))
    return widths.total() - max(widths.values(), default=0)


def _as_written(text: str, fit: _Fit, where: object) -> list[list[str]]:
    # With a tab or a rare separator there is often no quoting at all, so a lone quote is just a character.
    if fit.separator in "\t" + _RARE_SEPARATORS and not _QUOTED_TSV.fullmatch(text.replace(fit.separator, "\t")):
        check_cells(max(map(text.count, fit.separator + "\n\r")) // 2, where)
        return [line.split(fit.separator) for line in re.split(r"\r\n|\r|\n", text)]
    return _rows(text, fit.separator, where, strict=True, spaced=fit.spaced)


def _cells(text: str, fit: _Fit, where: object) -> list[list[str]]:
    r"""Cut the text into cells. `\,` and `\"` are escapes only if the rows come out more even that way."""
    if "\\" + fit.separator not in text and '\\"' not in text:
        return _as_written(text, fit, where)
    # The csv module would drop every other backslash too, as in `C:\data`.
    special = re.escape(fit.separator + '"\\')
    protected = re.sub(rf"(\\[{special}])|\\", lambda found: found[1] or "\\\\", text)
    try:
        escaped = _rows(protected, fit.separator, where, strict=True, spaced=fit.spaced, escaped=True)
    except TableError:
        return _as_written(text, fit, where)
    with suppress(TableError):
        plain = _as_written(text, fit, where)
        if _uneven(plain) <= _uneven(escaped):
            return plain
    log.warning(
        "%s: a backslash before a separator or a quotation mark was read as an escape, a guess. "
        "To settle it, put such cells in quotes.",
        where,
    )
    return escaped


def read_delimited(text: str, name: str, where: object, *, is_strict: bool = False) -> Table:
    """Read a table in any usual separator, with title rows, blank rows and rows of other lengths.

    With `is_strict`, a row that is longer than the header is refused.

    >>> read_delimited("Prices\\n\\nitem;price\\ntea;1,50\\n", "t", "t.csv").rows
    [['item', 'price'], ['tea', '1,50']]
    """
    text = unfenced(text)
    declared = _DECLARATION.match(text)
    if declared and declared[1] not in '"\\\r':
        fit = _Fit(declared[1], [], spaced=False)
        text = text[declared.end() :]
    else:
        fit = _separator(text)
        rare = _rare_separator(text, fit)
        if rare:
            fit = rare
            log.warning("%s: %r was taken as the separator, a guess. A `sep=` line settles it.", where, fit.separator)
    rows = _cells(text, fit, where)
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
            *(where, fit.separator),
        )
        return from_grid(_rows(text, _NO_SEPARATOR, where, strict=True), name, where)
    even_out(rows, header, where, is_strict=is_strict)
    warn_of_second_header(rows, header, where)
    return from_grid(rows, name, where, header_row=header)
