"""Finds a delimited text's dialect with clevercsv, and cuts the text into cells."""

import csv
import io
import logging
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

from table_evals.tables.read.grid import filled
from table_evals.tables.table import MAX_FILE_BYTES, TableError, check_cells

log = logging.getLogger(__name__)

_SEPARATORS = "\t;,|"  # of two that fit equally well, the earlier is taken
_RARE_SEPARATORS = "#^~¦\x01\x1f"
_SAMPLE_CHARACTERS = 2**16
_LINE_END = re.compile(r"\r\n|\r|\n")
_QUOTED_CELL = re.compile(r'(?<![^\t;,|\n])"(?:[^"]++|"")*+"')
_QUOTED_TSV = re.compile(r'(?:(?:"(?:[^"]++|"")*+"|(?!")[^\t\r\n]*+)(?:[\t\r\n]|\Z))*+')


@dataclass(frozen=True, slots=True)
class CsvDialect:
    """How a text marks its cells. The quotation mark is always `"`."""

    separator: str
    has_escapes: bool = False  # as in `\"` and `\,`
    is_spaced: bool = False  # whether a space follows each separator


def _rare_separator(lines: list[str]) -> str | None:
    """Return a character such as `#` that is in every line equally often, and cuts the header more than any other."""
    header = lines[0].strip()
    most_usual = max(map(header.count, _SEPARATORS))
    for separator in _RARE_SEPARATORS:
        is_even = len(lines) > 2 and len({line.count(separator) for line in lines}) == 1
        if is_even and header.strip(separator).count(separator) > most_usual:
            return separator
    return None


def _usual_separator(lines: list[str]) -> str:
    sample = "\n".join(lines)
    candidates = [separator for separator in _SEPARATORS if separator in sample] or [","]
    # Given the choice, clevercsv cuts `Volume;Cap` above `5,350,380;737,226,000` at the commas.
    rows = _QUOTED_CELL.sub("", sample).split("\n")  # a cell's own line breaks and commas do not count
    has_rival = any(all(separator in row for row in rows) for separator in "\t;|")
    if has_rival and "," in candidates and "," not in rows[0].replace(", ", ""):
        candidates.remove(",")
    if len(candidates) == 1:  # saves the import, a third of a second
        return candidates[0]
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    # Left to choose the quotation mark too, clevercsv misread or gave up on 31 of 232 real tables of one column.
    dialects = [SimpleDialect(separator, quotechar='"', escapechar="") for separator in candidates]
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def detect_dialect(text: str, where: object) -> CsvDialect:
    """Return the dialect that fits the start of a text best, with a warning if its separator is a rare one.

    >>> detect_dialect("item;price\\ntea;1,50\\n", "t.csv").separator
    ';'
    """
    lines = [line for line in _LINE_END.split(text[:_SAMPLE_CHARACTERS]) if line.strip()] or [""]
    if len(text) > _SAMPLE_CHARACTERS and len(lines) > 1:
        lines.pop()  # it is cut short
    # With `#` among its candidates, clevercsv finds no dialect for `Order #,Item` above `#1001,tea`.
    rare = _rare_separator(lines)
    if rare:
        log.warning("%s: %r was taken as the separator, a guess. A `sep=` line settles it.", where, rare)
        return CsvDialect(rare)
    separator = _usual_separator(lines)
    header = next((line for line in lines if separator in line), "")
    return CsvDialect(separator, is_spaced=0 < header.count(separator) == header.count(separator + " "))


def _is_unquoted(text: str, dialect: CsvDialect) -> bool:
    """With a tab or a rare separator there is often no quoting at all, so a lone quote is just a character."""
    if dialect.has_escapes or dialect.separator not in "\t" + _RARE_SEPARATORS:
        return False
    return not _QUOTED_TSV.fullmatch(text.replace(dialect.separator, "\t"))


def split_cells(text: str, dialect: CsvDialect, where: object, *, strict: bool = True) -> list[list[str]]:
    """Return the cells of each row. Unless `strict`, a misplaced quotation mark is let through."""
    check_cells(max(map(text.count, (dialect.separator, "\n", "\r"))) // 2, where)  # refuses before parsing
    if dialect.has_escapes:  # the csv module would drop every other backslash too, as in `C:\data`
        special = re.escape(dialect.separator + '"\\')
        text = re.sub(rf"(\\[{special}])|\\", lambda found: found[1] or "\\\\", text)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=dialect.separator,
        quoting=csv.QUOTE_NONE if _is_unquoted(text, dialect) else csv.QUOTE_MINIMAL,
        escapechar="\\" if dialect.has_escapes else None,
        skipinitialspace=dialect.is_spaced,
        strict=strict,
    )
    rows: list[list[str]] = []
    try:
        rows.extend(reader)
    except csv.Error as error:
        raise TableError(
            f"{where}, row {len(rows) + 1}: a quotation mark is unclosed or misplaced ({error}). "
            'Put the whole cell in quotes, and write a quote inside it twice ("").'
        ) from None
    check_cells(sum(map(len, rows)), where)
    return rows


def _uneven(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if filled(row))
    return widths.total() - max(widths.values(), default=0)


def split_with_any_escapes(text: str, dialect: CsvDialect, where: object) -> list[list[str]]:
    r"""Return the cells of each row. `\,` and `\"` are escapes only if the rows come out more even that way."""
    # clevercsv took the backslashes of JSON cells for escapes in 200 of 269 standard CSV files.
    if "\\" + dialect.separator not in text and '\\"' not in text:
        return split_cells(text, dialect, where)
    try:
        escaped = split_cells(text, replace(dialect, has_escapes=True), where)
    except TableError:
        return split_cells(text, dialect, where)
    with suppress(TableError):
        plain = split_cells(text, dialect, where)
        if _uneven(plain) <= _uneven(escaped):
            return plain
    log.warning(
        "%s: a backslash before a separator or a quotation mark was read as an escape, a guess. "
        "To settle it, put such cells in quotes.",
        where,
    )
    return escaped
