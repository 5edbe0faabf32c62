"""A table as questions see it: its own columns, and those that its links reach, each with its words and its SQL."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from table_evals.generators.frames import BLANK, Coded, Frame, FrameColumn, coded, floats_of
from table_evals.generators.links import ForeignKey
from table_evals.generators.questions.roles import Role, role_of
from table_evals.generators.wording import figure, is_plural, plain_phrase, plural, quoted, singular, words_of
from table_evals.own_data.warnings import could_be_misread
from table_evals.tables.lossless import sql_name
from table_evals.tables.typed import MISSING

Mask = NDArray[np.bool_]
JoinPath = tuple[ForeignKey, ...]

_DEEPEST = 2  # links in a row
_LONGEST_VALUE = 60  # characters
_MOST_DECIMALS = 4
_WITH_NO_PLURAL = ("staff", "personnel", "stock", "inventory", "equipment", "feedback", "people")
_NAME = re.compile(r"[^\x00-\x1f|`“”]*")


class ColumnStats:
    """What is worked out once for a column, by whichever links it is reached."""

    def __init__(self, column: FrameColumn, role: Role) -> None:
        self.column = column
        self.role = role

    @cached_property
    def coded(self) -> Coded:
        if not self.column.is_numeric:
            return coded(self.column.stored)
        return coded(pa.array(self.column.numbers, from_pandas=True))

    @cached_property
    def twins(self) -> Mask:
        """For each value: whether another differs from it only in case or spacing. Readers take those for one."""
        if self.column.is_numeric:
            return np.zeros(len(self.coded.values), bool)
        folded = coded(pc.utf8_lower(pc.replace_substring_regex(self.coded.values, r"[\s\pZ.]+|\b-\b", ""))).codes
        return np.asarray(np.bincount(folded)[folded] > 1)

    @cached_property
    def years(self) -> NDArray[np.float64]:
        if self.role is Role.YEAR:
            return self.column.numbers
        start, stop = (0, 4) if self.role is Role.ISO_DATE else (-4, None)
        return floats_of(pc.utf8_slice_codeunits(self.column.stored, start, stop))

    @cached_property
    def months(self) -> NDArray[np.float64]:
        """Of an ISO date, as 203104 for April 2031."""
        return floats_of(pc.replace_substring(pc.utf8_slice_codeunits(self.column.stored, 0, 7), "-", ""))

    @cached_property
    def decimals(self) -> int | None:
        """The most that its numbers have, or None if they have many."""
        numbers = self.column.numbers
        places = range(_MOST_DECIMALS + 1)
        return next((one for one in places if np.array_equal(np.round(numbers, one), numbers, equal_nan=True)), None)

    @cached_property
    def rounding(self) -> int:
        """The decimals to ask for, where an answer may have any number of them."""
        return 2 if np.nanmean(np.abs(self.column.numbers)) >= 1 else _MOST_DECIMALS


@dataclass(frozen=True, eq=False)
class SubjectColumn:
    """A column, with a value for each row of the table that a question is about."""

    facts: ColumnStats
    phrase: str
    path: JoinPath = ()
    rows: NDArray[np.int32] | None = None  # where the path leads from each row
    formula: str = ""  # its SQL, if it is worked out from other columns

    @property
    def role(self) -> Role:
        return self.facts.role

    @property
    def is_quoted(self) -> bool:
        return self.phrase.endswith(('"', "”"))

    @property
    def one_value(self) -> str:
        """Its words, as they follow `which` or `each`."""
        return f"value of {self.phrase}" if self.is_quoted else self.phrase

    def reached(self, values: NDArray[Any], blank: float) -> NDArray[Any]:
        return values if self.rows is None else np.where(self.rows == BLANK, blank, values[self.rows])

    @property
    def numbers(self) -> NDArray[np.float64]:
        return self.reached(self.facts.column.numbers, np.nan)

    @property
    def codes(self) -> NDArray[np.int32]:
        return self.reached(self.facts.coded.codes, BLANK)

    def value(self, code: int) -> str | int | float | None:
        """Return a value that a question or an answer can name with one reading, or else None."""
        if code == BLANK or self.facts.twins[code]:
            return None
        value = self.facts.coded.values[code].as_py()
        if isinstance(value, float):
            return (
                (int(value) if value.is_integer() else value)
                if abs(value) < 1e15 and float(figure(value)) == value
                else None
            )
        is_plain = len(value) <= _LONGEST_VALUE and _NAME.fullmatch(value) and any(map(str.isalnum, value))
        return (
            value
            if is_plain and value == value.strip() and value.lower() not in MISSING and not could_be_misread(value)
            else None
        )


def _phrases(frame: Frame) -> list[str]:
    plain = [plain_phrase(column.name) for column in frame.columns]
    uses = Counter(phrase and singular(phrase) for phrase in plain)
    return [
        phrase if phrase and uses[singular(phrase)] == 1 else quoted(column.name)
        for column, phrase in zip(frame.columns, plain, strict=True)
    ]


def _through(path: JoinPath, phrase: str) -> str:
    """Put the roles before a column's words, but none that they already start with."""
    for link in reversed(path):
        if not f"{phrase} ".startswith(f"{link.role} "):
            phrase = f"{link.role} {phrase}"
    return phrase


def _names_its_row(column: FrameColumn, frame: Frame) -> bool:
    *first, last = words_of(column.name) or [""]
    own = singular(" ".join(words_of(frame.own_name)))
    return last in ("name", "surname", "title") and " ".join(first) in ("", "first", "last", "full", "company", own)


class Catalogue:
    """All the tables, with their links."""

    def __init__(self, links: Mapping[Frame, Sequence[ForeignKey]]) -> None:
        self.links = links
        self.facts = cache(self._facts)
        self.subject = cache(partial(Subject, catalogue=self))

    def related(self, frame: Frame) -> list[Frame]:
        """Return a table, and then every table that any chain of links ties to it."""
        found = [frame]
        for one in found:
            beside = [link.other for link in self.links[one]]
            beside += (other for other, own in self.links.items() if any(link.other is one for link in own))
            found += (other for other in dict.fromkeys(beside) if other not in found)
        return found

    def _facts(self, frame: Frame) -> list[ColumnStats]:
        linking = [link.column for link in self.links[frame]]
        found = []
        for column in frame.columns:
            role = role_of(column, frame, is_key=column.name in frame.keys or column in linking)
            is_only_a_pointer = column in linking and column.is_numeric and role is not Role.YEAR
            is_an_entity = bool(frame.keys) or any(link.other is frame for own in self.links.values() for link in own)
            # Two customers may have one name, and a question about that name would count them as one.
            has_namesakes = is_an_entity and column.different < column.filled and _names_its_row(column, frame)
            found.append(ColumnStats(column, Role.ID if is_only_a_pointer else Role.OTHER if has_namesakes else role))
        return found

    def fields(
        self, frame: Frame, path: JoinPath = (), rows: NDArray[np.int32] | None = None
    ) -> Iterator[SubjectColumn]:
        """Yield a table's columns, and then those that its links reach."""
        for facts, phrase in zip(self.facts(frame), _phrases(frame), strict=True):
            if not path or facts.column is not path[-1].key:
                yield SubjectColumn(facts, _through(path, phrase), path, rows)
        for link in self.links[frame] if len(path) < _DEEPEST else ():
            if not path or link.role.split()[-1:] != path[-1].role.split()[-1:]:  # no "manager manager"
                further = link.rows if rows is None else np.where(rows == BLANK, BLANK, link.rows[rows])
                yield from self.fields(link.other, (*path, link), further)


class Subject:
    """The table whose rows a question counts."""

    def __init__(self, frame: Frame, catalogue: Catalogue) -> None:
        self.frame = frame
        self.links = catalogue.links[frame]
        self._catalogue = catalogue
        fields = list(catalogue.fields(frame))
        uses = Counter(field.phrase for field in fields)
        self.own = [field for field in fields if not field.path]
        deepest = 1 if self._only_pairs else _DEEPEST
        self.linked = [field for field in fields if 0 < len(field.path) <= deepest and uses[field.phrase] == 1]

    @property
    def _only_pairs(self) -> bool:
        """Whether each row only ties two others together, once, as a playlist and a track."""
        return len(self.links) == len(self.frame.columns) == len(self.frame.keys) == 2

    def partners(self, link: ForeignKey) -> str | None:
        """Return what a table of pairs holds for each row that `link` leads to, such as `tracks` for a playlist."""
        others = [other for other in self.links if other is not link and other.is_named_plainly]
        return plural(others[0].role) if self._only_pairs and others else None

    @property
    def is_one_of_many(self) -> bool:
        """Whether its questions show other tables too."""
        return bool(self.frame.in_database) or len(self._catalogue.related(self.frame)) > 1

    @property
    def referrers(self) -> list[tuple["Subject", ForeignKey]]:
        """The tables that refer to it, each with its link."""
        links = ((frame, link) for frame, own in self._catalogue.links.items() for link in own)
        return [
            (self._catalogue.subject(frame), link)
            for frame, link in links
            if link.other is self.frame and link.is_named_plainly
        ]

    def noun(self, *, is_joined: bool) -> str:
        """Return what its rows are called. `How many sales` could ask for a sum, unless each row has its own id."""
        name = plain_phrase(self.frame.own_name)
        has_a_namesake = any(
            other is not self.frame and other.part and other.own_name == self.frame.own_name
            for other in self._catalogue.links
        )
        if not name or (self.frame.part and has_a_namesake) or name.split()[0] in ("sheet", "table", "data", "tbl"):
            return f"rows of {quoted(self.frame.name)}" if is_joined or self.is_one_of_many else "rows"
        own_id = ("id", singular(name).replace(" ", "") + "id")
        has_own_id = any("".join(words_of(c.name)) in own_id and c.is_unique for c in self.frame.columns)
        if (has_own_id and self.frame.keys and name not in _WITH_NO_PLURAL) or (
            is_plural(name) and (has_own_id or len(self.frame.keys) == 1)
        ):
            return plural(name)
        return f"rows of the {name} table"

    def _alias(self, path: JoinPath) -> str:
        alias = " ".join(link.role for link in path).replace(" ", "_")
        is_taken = alias.lower() in (self.frame.name.lower(), self.frame.own_name.lower())
        return self.frame.sql if not path else sql_name(f"{alias}_" if is_taken else alias)

    def sql(self, field: SubjectColumn, *, is_joined: bool) -> str:
        name = sql_name(field.facts.column.name)
        return field.formula or (f"{self._alias(field.path)}.{name}" if is_joined else name)

    def joins(self, fields: Sequence[SubjectColumn]) -> tuple[str, list[Frame]]:
        """Return the FROM clause that reaches some fields, and the tables in it."""
        clauses = {self._alias(()): self._alias(())}
        frames = [self.frame]
        for path in (field.path[:depth] for field in fields for depth in range(1, len(field.path) + 1)):
            link = path[-1]
            alias = self._alias(path)
            ends = f"{alias}.{sql_name(link.key.name)} = {self._alias(path[:-1])}.{sql_name(link.column.name)}"
            clauses[alias] = f"JOIN {link.other.sql} AS {alias} ON {ends}"
            frames.append(link.other)
        return " ".join(clauses.values()), list(dict.fromkeys(frames))
