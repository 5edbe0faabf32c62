"""Finds values among the cells of a question's tables, however they are spelt."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from table_evals.tables.table import Table

_DIGITS = r"[-−]?(?:[0-9]{1,3}(?:,[0-9]{3})++|[0-9]++)(?:\.[0-9]++)?|[-−]?\.[0-9]++"
_NUMBER = re.compile(rf"(?<![^\W_])(?:{_DIGITS})")
_ONE_NUMBER = re.compile(rf"[\s$€£(+*]*+({_DIGITS})[\s%)*]*+")
_WORD = re.compile(r"[^\W_]++")

CellKey = float | str


class CellPosition(NamedTuple):
    table: int
    row: int
    column: int


def _value(digits: str) -> float:
    return float(digits.replace(",", "").replace("−", "-"))


def numbers_in(text: str) -> list[float]:
    return list(map(_value, _NUMBER.findall(text)))


@lru_cache(maxsize=2**16)
def loose(text: str) -> CellKey:
    """Return a number's value, or a text's words in lower case.

    >>> loose(" $1,200.0"), loose("St. Olav's")
    (1200.0, 'st olav s')
    """
    number = _ONE_NUMBER.fullmatch(text)
    return _value(number[1]) if number else " ".join(_WORD.findall(text.casefold()))


class TableCells:
    """The cells of one table, by their values."""

    def __init__(self, table: Table) -> None:
        self._rows = table.rows
        self.spellings: dict[CellKey, set[str]] = {}
        for cell in {cell for row in table.rows for cell in row}:
            self.spellings.setdefault(loose(cell), set()).add(cell)
        self.spellings.pop("", None)
        self._places: dict[CellKey, list[tuple[int, int]]] = {}

    def places(self, key: CellKey) -> list[tuple[int, int]]:
        spellings = self.spellings.get(key)
        if spellings and key not in self._places:
            self._places[key] = [
                (r, c)
                for r, row in enumerate(self._rows)
                if not spellings.isdisjoint(row)
                for c, cell in enumerate(row)
                if cell in spellings
            ]
        return self._places.get(key, [])


class CellIndex:
    """The cells of a question's tables."""

    def __init__(self, tables: Sequence[TableCells]) -> None:
        self._tables = tables

    def __contains__(self, value: str) -> bool:
        return any(loose(value) in table.spellings for table in self._tables)

    def places(self, value: str) -> list[CellPosition]:
        key = loose(value)
        return [
            CellPosition(number, *place) for number, table in enumerate(self._tables) for place in table.places(key)
        ]
