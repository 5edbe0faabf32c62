"""Changes to a table's layout that keep every cell."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random
from typing import TypeVar

from table_evals.tables.nesting import Row, unmerged
from table_evals.tables.read.grid import filled
from table_evals.tables.table import Table

T = TypeVar("T")

_ROWS_PER_EMPTY_ROW = 5
_PLACE = r"first|second|third|fourth|fifth|[0-9]+(?:st|nd|rd|th)|last|final|next|previous|bottom|topmost"
_THE_TABLE = r"(?:the|this) (?:table|list|chart|sheet|file)"
_NTH_ROW = (
    rf"(?:{_PLACE})(?: \w+)? (?:rows?|lines?|entry|entries|records?)|(?:top|middle) (?:row|line)|row (?:number )?[0-9]+"
)
_ROW_ORDER = (
    rf"{_NTH_ROW}|(?:{_PLACE})(?! names?)(?: \w+){{0,4}} (?:listed|mentioned|shown|(?:in|on) {_THE_TABLE})"
    r"|(?:listed|comes?|came|appears?) (?:first|last|next|before|after|above|below)"
    r"|(?:directly|immediately|right|just) (?:above|below|after|before)(?! [$0-9])|table's order"
    rf"|order (?:of {_THE_TABLE}|(?:in which |that )?they (?:appear|are listed))|(?:top|bottom|end) of {_THE_TABLE}"
)
_NTH_COLUMN = rf"(?:{_PLACE}|leftmost|rightmost) columns?|column (?:number )?[0-9]+|to the (?:left|right) of"
_COUNTS_ALL_ROWS = (
    r"(?:how many|number of) \w+(?: are there| are listed| are| does)?"
    rf"(?: in total| in all| (?:in )?{_THE_TABLE}(?: have)?)?\W*$"
)
_ASKS_ABOUT = {
    "shuffle_rows": _ROW_ORDER,
    "shuffle_columns": _NTH_COLUMN,
    "transpose": rf"{_NTH_ROW}|{_NTH_COLUMN}|how many (?:rows|columns) (?:are there|does)",
    "empty_rows": f"{_NTH_ROW}|{_COUNTS_ALL_ROWS}",
}


def _shuffled(things: Sequence[T], rng: Random) -> list[T]:
    """Return another order, where there is one."""
    order = list(range(len(things)))
    while len(order) > 1 and order == sorted(order):
        rng.shuffle(order)
    return [things[place] for place in order]


def _is_heading(row: Sequence[str]) -> bool:
    return len(row) > 2 and filled(row) == 1 and bool(row[0].strip())


def _shuffled_groups(rows: Sequence[Row], rng: Random) -> list[Row]:
    """A row with no label moves with the one above. It may belong to it, as a town to a region that is named once."""
    groups: list[list[Row]] = []
    for row in rows:
        if groups and not row[0].strip():
            groups[-1].append(row)
        else:
            groups.append([row])
    unlabelled = groups.pop(0) if groups and not groups[0][0][0].strip() else []
    moved = [[first, *_shuffled(others, rng)] for first, *others in _shuffled(groups, rng)]
    return [*_shuffled(unlabelled, rng), *(row for group in moved for row in group)]


def _shuffle_rows(table: Table, rng: Random) -> Table:
    """A row stays under the heading of its section, since elsewhere it would say something else."""
    rows = list(table.rows[: table.header_rows])
    body = table.rows[table.header_rows :]
    may_have_sections = table.header_rows > 1 or any(map(_is_heading, body[:2]))
    has_sections = may_have_sections and 2 * sum(map(_is_heading, body)) < len(body)
    section: list[Sequence[str]] = []
    for row in body:
        if has_sections and _is_heading(row):
            rows += [*_shuffled_groups(section, rng), row]
            section = []
        else:
            section.append(row)
    return replace(table, rows=rows + _shuffled_groups(section, rng))


def _shuffle_columns(table: Table, rng: Random) -> Table:
    """Row labels stay at the left."""
    places = range(len(table.rows[0]))
    order = [*places[: table.header_columns], *_shuffled(places[table.header_columns :], rng)]
    return replace(table, rows=[[row[c] for c in order] for row in table.rows])


def _transpose(table: Table, rng: Random) -> Table:
    rows = [list(column) for column in zip(*table.rows, strict=True)]
    return replace(table, rows=rows, header_rows=max(table.header_columns, 1), header_columns=table.header_rows)


def _empty_rows(table: Table, rng: Random) -> Table:
    body = range(table.header_rows, len(table.rows))
    places = set(rng.sample(body, min(len(body), max(len(body) // _ROWS_PER_EMPTY_ROW, 1))))
    rows: list[Sequence[str]] = []
    for place, row in enumerate(table.rows):
        if place in places:
            rows.append([""] * len(row))
        rows.append(row)
    return replace(table, rows=rows)


PERTURBATIONS: dict[str, Callable[[Table, Random], Table]] = {
    "shuffle_rows": _shuffle_rows,
    "shuffle_columns": _shuffle_columns,
    "transpose": _transpose,
    "empty_rows": _empty_rows,
    "redraw": lambda table, rng: table,  # only what all the others do too: it unmerges, and is rendered anew
}


def asks_about_layout(question: str, name: str) -> bool:
    """Say whether a question's English words refer to what one of the `PERTURBATIONS` changes.

    >>> [asks_about_layout("Which town is in the first row?", name) for name in ("shuffle_rows", "shuffle_columns")]
    [True, False]
    """
    return name in _ASKS_ABOUT and bool(re.search(rf"\b(?:{_ASKS_ABOUT[name]})(?!\w)", question, re.IGNORECASE))


def perturbed(table: Table, name: str, seed: int) -> Table:
    """Return a table under one of the `PERTURBATIONS`. The same table and seed give the same one on any machine."""
    rng = Random(f"{name}/{seed}/{table.name}/{len(table.rows)}")
    return PERTURBATIONS[name](unmerged(table), rng)
