"""A user's table as columns that are compact enough for millions of rows, typed as `method=sql` types them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from table_evals.databases.parts import DatabasePart
from table_evals.tables.lossless import sql_name
from table_evals.tables.typed import PLAIN_NUMBER, SAMPLE, ColumnType, DecimalMark, decimal_mark, names_a_version, typed

Texts = Any  # a pyarrow array of strings, with a null for each blank cell

FEWEST_ROWS = 3
BLANK = -1  # the code of a blank cell
# `typed` would find the same in such columns, but only after some seconds for a million cells.
_PLAIN_NUMBER = f"^{PLAIN_NUMBER.pattern}$"
ISO_DATE = r"^[12][0-9]{3}-(0[1-9]|1[0-2])(-[0-3][0-9]([ T].*)?)?$"
_MARK = re.compile(r"\(?[A-Za-z]\)?|[*#†?]+")  # as statistical offices write for a figure that they do not give


def all_match(texts: Texts, pattern: str) -> bool:
    """Say whether there is a cell that is not blank, and all such cells match."""
    return bool(pc.all(pc.match_substring_regex(texts, pattern)).as_py())


def floats_of(texts: Texts) -> NDArray[np.float64]:
    return np.asarray(pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False))


class Coded(NamedTuple):
    codes: NDArray[np.int32]  # for each row: the place of its value, or BLANK
    values: Texts


def coded(texts: Texts) -> Coded:
    encoded = pc.dictionary_encode(texts)
    return Coded(encoded.indices.fill_null(BLANK).to_numpy(), encoded.dictionary)


@dataclass(eq=False)
class FrameColumn:
    name: str
    shown: Texts  # as the table has them
    stored: Texts  # as a query sees them, with numbers in plain digits
    kind: ColumnType
    unit: str = ""
    blanked: Sequence[str] = ()  # marks among its numbers, which were made blank
    is_required: bool = False  # its database says that it has no blank

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("integer", "real")

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """NaN for a blank cell. Adding 0 makes 0.0 of -0.0, which Arrow would count as another value."""
        return floats_of(self.stored) + 0.0

    @cached_property
    def different(self) -> int:
        return int(pc.count_distinct(self.stored).as_py())

    @property
    def filled(self) -> int:
        return int(len(self.stored) - self.stored.null_count)

    @property
    def is_unique(self) -> bool:
        return self.different == len(self.stored)


class Reference(NamedTuple):
    """A foreign key that a database declares."""

    column: str
    table: str  # the `source` of another frame
    key: str


class InDatabase(NamedTuple):
    part: DatabasePart
    sql: str  # the table's name in a query
    size: int  # in rows, of which a frame may hold only a sample


@dataclass(eq=False)
class Frame:
    name: str  # of its file in the set, and in a query
    source: str  # where the user has it
    own_name: str  # of its sheet, its file or its database's table
    columns: Sequence[FrameColumn]
    keys: Sequence[str] = ()  # the columns of a declared primary key
    references: Sequence[Reference] = field(default_factory=list)
    in_database: InDatabase | None = None

    @property
    def sql(self) -> str:
        return self.in_database.sql if self.in_database else sql_name(self.name)

    @property
    def part(self) -> DatabasePart | None:
        return self.in_database.part if self.in_database else None

    @property
    def share_held(self) -> float:
        """The share of its table's rows that it holds."""
        return self.size / self.in_database.size if self.in_database else 1

    @property
    def size(self) -> int:
        return len(self.columns[0].shown)

    def rows(self, start: int, count: int) -> list[list[str]]:
        """Return some rows as the table shows them."""
        return shown_rows([column.shown for column in self.columns], start, count)


def shown_rows(columns: Sequence[Texts], start: int, count: int) -> list[list[str]]:
    parts = (texts.slice(start, count).fill_null("").to_pylist() for texts in columns)
    return list(map(list, zip(*parts, strict=True)))


def _column(name: str, shown: Texts, mark: DecimalMark) -> FrameColumn:
    """A column whose numbers are only a guess is `mixed`, so that no question rests on it."""
    if not mark.is_comma and not names_a_version(name) and all_match(shown, _PLAIN_NUMBER):
        has_fractions = pc.any(pc.match_substring(shown, ".")).as_py()
        return FrameColumn(name, shown, shown, "real" if has_fractions else "integer")
    if all_match(shown, ISO_DATE) or all_match(shown, r"^[A-Za-z][^0-9]{4}"):
        return FrameColumn(name, shown, shown, "text")
    codes, values = coded(shown)
    different = [*values.to_pylist(), ""]  # BLANK is the last place
    cells = [different[code] for code in codes.tolist()]
    found = typed(cells, mark, name)
    if found.is_guessed:
        return FrameColumn(name, shown, shown, "mixed")
    if found.kind == "text":
        return FrameColumn(name, shown, shown, "text")
    marks = sorted({cell for cell in found.cells if isinstance(cell, str)})
    if marks and all(map(_MARK.fullmatch, marks)):
        without = pc.if_else(pc.is_in(shown, pa.array(marks)), None, shown)
        return replace(_column(name, without, mark), blanked=marks)
    stored = pa.array([None if cell is None else str(cell) for cell in found.cells], pa.string())
    return FrameColumn(name, shown, stored, found.kind, found.unit)


def texts_of(cells: Sequence[str | None]) -> Texts:
    """Return cells without the white space around them."""
    trimmed = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def typed_columns(names: Sequence[str], columns: Sequence[Texts]) -> list[FrameColumn]:
    mark = decimal_mark(shown_rows(columns, 0, SAMPLE))
    return [_column(name, shown, mark) for name, shown in zip(names, columns, strict=True)]
