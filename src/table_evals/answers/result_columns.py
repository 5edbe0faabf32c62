"""The columns of a result, and the other forms in which one says the same."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from table_evals.answers.values import Spellings, Value, as_text, read_value

_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+|https?://\S+")
_MONTH = re.compile(r"[0-9]{4}-[0-9]{2}")
# The name or the expression of a text that was written from a number, such as the month `01` or the amount `12.30`.
_FORMATTED = re.compile(r"(?i)strftime|to_char|printf|format|month|week|day|hour|sum|total|avg|average")


class ResultColumn(NamedTuple):
    name: str  # empty if it is not known
    cells: Sequence[object]  # as they were given
    values: Sequence[Value]
    sources: frozenset[int]  # the places of the columns that it is, or is made of


class Forms(NamedTuple):
    """How a column in another form is read, and which periods its first days may stand for."""

    spellings: Spellings
    months: bool = False
    years: bool = False
    yes_or_no: bool = False  # SQLite has only 1 and 0 for those


def _made(cells: Sequence[object], parts: Sequence[ResultColumn], forms: Forms) -> ResultColumn:
    values = [read_value(cell, forms.spellings) for cell in cells]
    name = parts[0].name if len(parts) == 1 else ""
    return ResultColumn(name, cells, values, frozenset().union(*(part.sources for part in parts)))


def _kind(value: Value) -> str:
    if value.kind != "text":
        is_in_words = value.kind == "number" and not any(map(str.isdigit, value.spelling))  # as the title `One` is
        return "text" if is_in_words else value.kind
    key = str(value.key)
    if key in ("yes", "no"):
        return "truth"
    return "address" if _ADDRESS.fullmatch(key) else "date" if _MONTH.fullmatch(key) else "text"


def kind_of_column(column: ResultColumn) -> str:
    """Return the kind of most of its values, or nothing if it has none. One title may be `1979`."""
    kinds = Counter(_kind(value) for value in column.values if value.kind != "null")
    return max(kinds, key=lambda kind: (kinds[kind], kind == "text"), default="")


def joined_names(columns: Sequence[ResultColumn], forms: Forms) -> Iterator[ResultColumn]:
    """Yield each two texts that stand side by side as one, since `Jane, Peacock` is `Jane Peacock`."""
    for first, second in pairwise(columns):
        if kind_of_column(first) == kind_of_column(second) == "text":
            pairs = [
                [as_text(cell) for cell in pair if cell is not None]
                for pair in zip(first.cells, second.cells, strict=True)
            ]
            for gap in (" ", ", "):
                yield _made([gap.join(pair) for pair in pairs], (first, second), forms)
                yield _made([gap.join(reversed(pair)) for pair in pairs], (first, second), forms)


def _first_days(column: ResultColumn) -> list[date | None]:
    """Return its days, if each is the very start of a month, as `date_trunc` gives them."""
    moments = [value.key for value in column.values if value.kind != "null"]
    if not moments or not all(isinstance(key, tuple) and key[0].day == 1 and not key[1] for key in moments):
        return []
    return [value.key[0] if isinstance(value.key, tuple) else None for value in column.values]


def _are_whole(column: ResultColumn, least: int, most: int) -> bool:
    return all(one.kind == "number" and not one.number % 1 and least <= one.number <= most for one in column.values)


def other_forms(columns: Sequence[ResultColumn], forms: Forms) -> Iterator[ResultColumn]:
    """Yield first days as months or years, a year and a month as one, formatted numbers, and truths as 1 and 0."""
    for column, following in zip(columns, [*columns[1:], None], strict=True):
        days = _first_days(column)
        if days and forms.months:
            yield _made([day and f"{day.year}-{day.month:02}" for day in days], [column], forms)
        if days and forms.years and all(day.month == 1 for day in days if day):
            yield _made([day and day.year for day in days], [column], forms)
        if following and forms.months and _are_whole(column, 1500, 2199) and _are_whole(following, 1, 12):
            pairs = zip(column.values, following.values, strict=True)
            months = [f"{int(year.number)}-{int(month.number):02}" for year, month in pairs]
            yield _made(months, [column, following], forms)
        if _FORMATTED.search(column.name) and any(value.is_code for value in column.values):
            yield _made(column.cells, [column], forms)
        if forms.yes_or_no and len(column.cells) == 1 and _are_whole(column, 0, 1):
            yield _made([bool(column.values[0].number)], [column], forms)
        if any(isinstance(cell, bool) for cell in column.cells):
            yield _made([int(cell) if isinstance(cell, bool) else cell for cell in column.cells], [column], forms)
