"""Plain tables as relations: which columns are numbers, dates or keys, and which tables refer to which."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import combinations
from typing import Any

from table_evals.generators.frames import BLANK, Frame, FrameColumn, texts_of, typed_columns
from table_evals.generators.links import links_of
from table_evals.tables.lossless import sql_name, unique_names
from table_evals.tables.table import Table

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_ID = re.compile(r"(?i:(?:^|[\W_])(?:id|no|code|key|zip|postcode|year))$|[a-z]I[dD]$")


@dataclass(eq=False)
class RelationColumn:
    """A column, with one value for each row of the table that questions are about."""

    table: str
    name: str
    kind: str  # number, date or text
    values: list[Any]  # None for an empty cell

    @property
    def sql(self) -> str:
        return f"{sql_name(self.table)}.{sql_name(self.name)}"

    @cached_property
    def groups(self) -> dict[Any, list[int]]:
        rows = defaultdict(list)
        for row, value in enumerate(self.values):
            if value is not None:
                rows[value].append(row)
        return dict(rows)

    @cached_property
    def distinct(self) -> bool:
        """Whether a reader and SQL agree on which cells are equal, so that a question can name one."""
        short = all(len(str(value)) <= 80 and "\n" not in str(value) for value in self.groups)
        return short and len({str(value).strip().casefold() for value in self.groups}) == len(self.groups)

    @property
    def is_measure(self) -> bool:
        return self.kind == "number" and not _ID.search(self.name)


def _is_date(text: str) -> bool:
    with suppress(ValueError):
        return bool(_DATE.fullmatch(text) and date.fromisoformat(text))
    return False


def _field(table: str, column: FrameColumn, cells: Sequence[str]) -> RelationColumn:
    if column.is_numeric and not column.blanked:
        numbers = [
            text and (int(text) if text.lstrip("-").isdigit() else float(text)) for text in column.stored.to_pylist()
        ]
        return RelationColumn(table, column.name, "number", numbers)
    texts = {cell for cell in cells if cell.strip()}
    kind = "date" if texts and all(map(_is_date, texts)) else "text"
    return RelationColumn(table, column.name, kind, [cell if cell in texts else None for cell in cells])


class Relation:
    def __init__(self, table: Table) -> None:
        header, *body = table.rows
        names = unique_names([" ".join(name.split()) or f"column {n}" for n, name in enumerate(header, 1)], str.lower)
        self.table = Table(table.name, [names, *body], table.title)
        self.name = table.name
        self.size = len(body)
        cells = [[row[c] for row in body] for c in range(len(names))]
        self.frame = Frame(self.name, self.name, self.name, typed_columns(names, list(map(texts_of, cells))))
        self.fields = [_field(self.name, column, own) for column, own in zip(self.frame.columns, cells, strict=True)]

    def field_of(self, column: FrameColumn) -> RelationColumn:
        return self.fields[self.frame.columns.index(column)]

    @cached_property
    def key(self) -> tuple[RelationColumn, ...]:
        """The fewest columns that tell every row apart, or none. A measure serves only if nothing else does."""
        usable = [field for field in self.fields if field.distinct and None not in field.values][:12]
        for candidates in ([field for field in usable if not field.is_measure], usable):
            for fields in (chosen for count in (1, 2, 3) for chosen in combinations(candidates, count)):
                if len(set(zip(*(field.values for field in fields), strict=True))) == self.size > 1:
                    return fields
        return ()


@dataclass(frozen=True, slots=True)
class Join:
    column: RelationColumn
    other: Relation
    key: RelationColumn  # of the other
    rows: list[int | None]  # for each row of the main table, its row in the other


def find_links(main: Relation, others: Sequence[Relation]) -> list[Join]:
    """Return the links from a table to these. One counts only if SQL, which trims no space, would find its rows too."""
    by_frame = {other.frame: other for other in others}
    found = []
    for link in links_of(main.frame, [main.frame, *by_frame], []):
        other = by_frame[link.other]
        column = main.field_of(link.column)
        key = other.field_of(link.key)
        rows = [None if row == BLANK else row for row in link.rows.tolist()]
        if all(row is None or key.values[row] == value for row, value in zip(rows, column.values, strict=True)):
            found.append(Join(column, other, key, rows))
    return found
