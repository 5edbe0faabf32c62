"""The columns of a result: the other forms in which one says the same, and whether an extra one is a rival answer."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from table_evals.answers.values import Spellings, Value, as_text, read_value

_NAMES_AN_ID = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|key|code|no|number|rank))$|[a-z]I[dD]$|^[a-z]{1,12}id$")
_ONLY_ENDS_IN_ID = re.compile(r"(?i)(?:paid|valid|void|bid|mid|grid|liquid|solid|hybrid|covid|kid)$")
_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+|https?://\S+")
_MONTH = re.compile(r"[0-9]{4}-[0-9]{2}")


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


def _made(cells: Sequence[object], parts: Sequence[ResultColumn], forms: Forms) -> ResultColumn:
    values = [read_value(cell, forms.spellings) for cell in cells]
    return ResultColumn("", cells, values, frozenset().union(*(part.sources for part in parts)))


def _kind(value: Value) -> str:
    if value.kind != "text":
        return value.kind
    key = str(value.key)
    if key in ("yes", "no"):
        return "truth"
    return "address" if _ADDRESS.fullmatch(key) else "date" if _MONTH.fullmatch(key) else "text"


def _kinds(column: ResultColumn) -> set[str]:
    return set(map(_kind, column.values)) - {"null"}


def joined_names(columns: Sequence[ResultColumn], forms: Forms) -> Iterator[ResultColumn]:
    """Yield each two texts that stand side by side as one, since `Jane, Peacock` is `Jane Peacock`."""
    for first, second in pairwise(columns):
        if _kinds(first) == _kinds(second) == {"text"}:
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
    return all(isinstance(cell, int) and least <= cell <= most for cell in column.cells)


def other_forms(columns: Sequence[ResultColumn], forms: Forms) -> Iterator[ResultColumn]:
    """Yield a column of first days as its months or years, a year and a month as one, and truth values as 1 and 0."""
    for column, following in zip(columns, [*columns[1:], None], strict=True):
        days = _first_days(column)
        if days and forms.months:
            yield _made([day and f"{day.year}-{day.month:02}" for day in days], [column], forms)
        if days and forms.years and all(day.month == 1 for day in days if day):
            yield _made([day and day.year for day in days], [column], forms)
        if following and forms.months and _are_whole(column, 1500, 2199) and _are_whole(following, 1, 12):
            months = [f"{year}-{month:02}" for year, month in zip(column.cells, following.cells, strict=True)]
            yield _made(months, [column, following], forms)
        if any(isinstance(cell, bool) for cell in column.cells):
            yield _made([int(cell) if isinstance(cell, bool) else cell for cell in column.cells], [column], forms)


def _is_an_id(column: ResultColumn) -> bool:
    return bool(_NAMES_AN_ID.search(column.name)) and not _ONLY_ENDS_IN_ID.search(column.name)


def _repeats(extra: ResultColumn, column: ResultColumn) -> bool:
    """Say whether a column only says again what another does, or a part of that, as a first name does."""
    return all(
        part == whole or (part.kind == whole.kind == "text" and str(part.key) in str(whole.key).split())
        for part, whole in zip(extra.values, column.values, strict=True)
    )


def is_a_rival(extra: ResultColumn, pairs: Sequence[tuple[ResultColumn, ResultColumn]]) -> bool:
    """Say whether an extra column could be taken for one that was asked for. `pairs` are the answer's and the gold's.

    It could if it holds the same kind of value, unless the names show that just one of the two is an id.
    """
    if any(_repeats(extra, ours) for ours, _ in pairs):
        return False
    for ours, wanted in pairs:
        is_told_apart = _is_an_id(ours) == _is_an_id(wanted) != _is_an_id(extra)
        if not is_told_apart and (not _kinds(wanted) or _kinds(extra) & (_kinds(wanted) | _kinds(ours))):
            return True
    return False
