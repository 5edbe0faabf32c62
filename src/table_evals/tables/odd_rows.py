"""Leaves out a file's rows that are no records. A sum over them would follow its question, and still be wrong."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from textwrap import shorten

from table_evals.tables.table import Table
from table_evals.tables.typed import TypedCell, decimal_mark, typed

TextRow = Sequence[str]

_NAMES_A_TOTAL = re.compile(r"\b(?:sub-?)?totals?\b|^\s*(?:all|sum|overall):?\s*$", re.IGNORECASE)
_STARTS_A_NOTE = re.compile(r"\s*(?:sources?|notes?): ", re.IGNORECASE)
_NO_LABEL = "(no label)"
_LABEL_COLUMNS = 3  # in which a row of totals says so
_ROUNDING = 0.002  # by which a total may differ from the sum of the figures that are shown


def odd_kind(row: TextRow, header: TextRow, *, is_at_the_end: bool) -> str | None:
    """Return what a row is, if it is no record."""
    filled = [cell.strip() for cell in row if cell.strip()]
    if not filled:
        return "blank row"
    if list(row) == list(header):
        return "repeated header"
    if len(row) > 1 and len(filled) == 1 and _STARTS_A_NOTE.match(row[0]):
        return "heading or note"
    is_one_text = len(row) > 2 and len(set(filled)) == 1 and any(map(str.isalpha, filled[0]))
    return "heading or note" if is_one_text and (len(filled) == len(row) or is_at_the_end) else None


def _label(row: TextRow) -> str | None:
    return next((cell.strip() for cell in row[:_LABEL_COLUMNS] if _NAMES_A_TOTAL.search(cell)), None)


def _named(rows: Sequence[TextRow]) -> list[int]:
    """Return the places of the rows that may be totals: those that say so, and a last one that alone has no label."""
    named = [place for place, row in enumerate(rows) if _label(row)]
    is_bare = len(rows) > 3 and not rows[-1][0].strip() and all(row[0].strip() for row in rows[:-1])
    return [*named, len(rows) - 1] if is_bare and not _label(rows[-1]) else named


def _sum(cells: Sequence[TypedCell]) -> float:
    return math.fsum(cell for cell in cells if isinstance(cell, int | float))


def _adds_up(cells: Sequence[TypedCell], named: Sequence[int]) -> set[int]:
    """Return the named rows whose cell is the sum of the rows just above it, of those just below, or of all."""
    edges = [-1, *named, len(cells)]
    blocks = [_sum(cells[start + 1 : end]) for start, end in pairwise(edges)]
    whole = math.fsum(blocks)
    found = set()
    for place, row in enumerate(named):
        cell = cells[row]
        sums = (blocks[place], blocks[place + 1], whole)
        if cell and not isinstance(cell, str) and any(math.isclose(cell, one, rel_tol=_ROUNDING) for one in sums):
            found.add(row)
    return found


def _totals(rows: Sequence[TextRow], named: Sequence[int], *, must_add_up: bool) -> set[int]:
    """A brand or a film may be called Total. So a label counts only where its rows add up, or stand apart."""
    mark = decimal_mark(rows)
    summing: set[int] = set()
    for cells in zip(*rows, strict=True):
        summing |= _adds_up(typed(cells, mark).cells, named)
    by_label: dict[str | None, list[int]] = {}
    for row in named:
        by_label.setdefault(_label(rows[row]), []).append(row)
    found = {row for alike in by_label.values() if 2 * len(summing.intersection(alike)) >= len(alike) for row in alike}
    if must_add_up:
        return found
    return found | {alike[0] for label, alike in by_label.items() if label and alike == [len(rows) - 1]}


def rows_of_totals(rows: Sequence[TextRow], *, must_add_up: bool = False) -> dict[int, str]:
    """Return the place of each row of totals, with what it is called."""
    named = _named(rows)
    totals = _totals(rows, named, must_add_up=must_add_up) if named else set()
    return {place: _label(rows[place]) or _NO_LABEL for place in sorted(totals)}


def _some_labels(rows: Sequence[TextRow], places: Sequence[int]) -> str:
    return shorten(", ".join(dict.fromkeys(_label(rows[place]) or _NO_LABEL for place in places)), 100)


def records(table: Table, source: str, notes: list[str]) -> list[TextRow]:
    """Return a table's records, and note what else it had."""
    header = table.rows[table.header_rows - 1]
    rows: list[TextRow] = []
    left_out: Counter[str] = Counter()
    for row in reversed(table.rows[table.header_rows :]):
        kind = odd_kind(row, header, is_at_the_end=not rows)
        if kind:
            left_out[kind] += 1
        else:
            rows.append(row)
    rows.reverse()
    named = [place for place, row in enumerate(rows) if _label(row)]
    totals = rows_of_totals(rows)
    kinds = [f"{kind} ({count:,})" for kind, count in sorted(left_out.items())]
    if totals:
        kinds.append(f"total ({len(totals):,}: {_some_labels(rows, sorted(totals))})")
    if kinds:
        notes.append(f"{source}: rows that are no records were left out: {', '.join(kinds)}.")
    kept = [place for place in named if place not in totals]
    if kept:
        labels = _some_labels(rows, kept)
        notes.append(
            f"{source}: {len(kept):,} rows that say total are kept, as they add nothing up: {labels}. Check them."
        )
    return [row for place, row in enumerate(rows) if place not in totals]
