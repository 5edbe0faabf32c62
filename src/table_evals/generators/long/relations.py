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

from table_evals.tables.lossless import sql_name, unique_names
from table_evals.tables.table import Table

# No leading zero, separator or exponent: `007` and `1,200` stay the text that was typed.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,6})?")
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


def _field(table: str, name: str, cells: Sequence[str]) -> RelationColumn:
    kinds = {cell for cell in cells if cell.strip()}
    if kinds and all(map(_NUMBER.fullmatch, kinds)):
        numbers = {cell: float(cell) if "." in cell else int(cell) for cell in kinds}
        return RelationColumn(table, name, "number", [numbers.get(cell) for cell in cells])
    kind = "date" if kinds and all(map(_is_date, kinds)) else "text"
    return RelationColumn(table, name, kind, [cell if cell in kinds else None for cell in cells])


class Relation:
    def __init__(self, table: Table) -> None:
        header, *body = table.rows
        names = unique_names([name.strip() or f"column {n}" for n, name in enumerate(header, 1)], str.lower)
        self.table = Table(table.name, [names, *body], table.title)
        self.name, self.size = table.name, len(body)
        self.fields = [_field(self.name, name, [row[c] for row in body]) for c, name in enumerate(names)]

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
    rows: list[int | None]  # for each row of the main table, its row in the other


def find_link(main: Relation, other: Relation) -> Join | None:
    """Find a column of `main` that is named after the key of `other`, and mostly holds its values."""
    if main is other or len(other.key) != 1:
        return None
    (key,) = other.key
    wanted, table = (re.sub(r"[\W_]", "", name.lower()) for name in (key.name, other.name))
    names = {table + wanted, table.removesuffix("s") + wanted, table.removesuffix("s")} | ({wanted} - {"id", "name"})
    for field in main.fields:
        if re.sub(r"[\W_]", "", field.name.lower()) in names and field.kind == key.kind:
            rows = [key.groups[value][0] if value in key.groups else None for value in field.values]
            if 2 * rows.count(None) < len(rows):
                return Join(field, other, rows)
    return None
