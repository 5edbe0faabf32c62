"""Finds which tables refer to which, for both generators: by foreign keys, or else by the names of columns."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from table_evals.generators.frames import BLANK, Frame, FrameColumn
from table_evals.generators.wording import plain_phrase, singular, words_of

_KEY_WORDS = ("id", "key", "code", "no", "number", "name")
_PREPOSITIONS = ("to", "via")
_ROLES = {"reports to": "manager", "assigned to": "assignee"}
_LEAST_FOUND = 0.8  # of a column's cells in the other table, where only its name says that it refers there


class ForeignKey(NamedTuple):
    """Many rows of one table may refer to one row of the other."""

    column: FrameColumn
    other: Frame
    key: FrameColumn
    rows: NDArray[np.int32]  # for each row: its row in the other table, or BLANK

    @property
    def role(self) -> str:
        """What a question calls the other table's row: `customer` for the column `customer_id`."""
        words = words_of(self.column.name)
        if len(words) > 1 and words[-1] in _KEY_WORDS:
            return " ".join(words[:-1])
        is_only_the_key = words == words_of(self.key.name) or not words
        if is_only_the_key or words[-1] in _PREPOSITIONS:  # `ship via` and `reports to` name no thing
            return _ROLES.get(" ".join(words)) or singular(" ".join(words_of(self.other.own_name)))
        return " ".join(words)

    @property
    def is_named_plainly(self) -> bool:
        """Whether its role is words that can stand in a sentence."""
        return plain_phrase(self.role) is not None


def _squeezed(name: str) -> str:
    return "".join(words_of(name))


def _names_table(column: FrameColumn, other: Frame) -> bool:
    return _squeezed(column.name) in (_squeezed(other.own_name), singular(_squeezed(other.own_name)))


def _link(column: FrameColumn, other: Frame, key: FrameColumn) -> ForeignKey | None:
    if not key.is_unique or column.is_numeric != key.is_numeric or "mixed" in (column.kind, key.kind):
        return None
    if column.kind == key.kind != "real":
        rows = pc.index_in(column.stored, key.stored)
    else:  # 7.0 refers to 7
        rows = pc.index_in(pa.array(column.numbers), pa.array(key.numbers))
    return ForeignKey(column, other, key, rows.fill_null(BLANK).to_numpy())


def _column(frame: Frame, name: str) -> FrameColumn | None:
    return next((column for column in frame.columns if column.name.lower() == name.lower()), None)


def _unmatched(link: ForeignKey) -> int:
    return link.column.filled - int((link.rows != BLANK).sum())


def _needs_other_case(link: ForeignKey) -> bool:
    """A database may compare keys without their case, and a reader may. A join here would lose those rows."""
    if link.column.is_numeric or not _unmatched(link):
        return False
    found = pc.is_in(pc.utf8_lower(link.column.stored), pc.utf8_lower(link.key.stored))
    return bool(pc.sum(found).as_py() > link.column.filled - _unmatched(link))


def _declared(frame: Frame, frames: Sequence[Frame], notes: list[str]) -> Iterator[ForeignKey]:
    for reference in frame.references:
        other = next((one for one in frames if one.source.lower() == reference.table.lower()), None)
        column = _column(frame, reference.column)
        key = other and _column(other, reference.key)
        link = _link(column, other, key) if column and other and key else None
        if link and not _needs_other_case(link):
            yield link
        else:
            reason = "its table is not used, or its key repeats, or has another type or letter case"
            notes.append(f"{frame.source}: the foreign key {reference.column} is not followed: {reason}.")


def _is_named_after(column: FrameColumn, other: Frame, key: FrameColumn) -> bool:
    name = _squeezed(column.name)
    key_words = words_of(key.name)
    table = singular(_squeezed(other.own_name))
    if name in (table + _squeezed(key.name), _squeezed(other.own_name) + _squeezed(key.name)):
        return True
    if _names_table(column, other):
        return name == _squeezed(key.name) or bool(key_words and key_words[-1] in _KEY_WORDS)
    # Two files of one layout share their key's name too, and neither refers to the other.
    is_shared_key = name == _squeezed(key.name) and name not in _KEY_WORDS and name.endswith((*_KEY_WORDS, "sku"))
    return is_shared_key and not column.is_unique


def _by_name(column: FrameColumn, others: Sequence[Frame]) -> ForeignKey | None:
    """Return the one link that a column's name and cells support. With two, a question would have two readings."""
    found = {}
    for other in others:
        for key in (key for key in other.columns if _is_named_after(column, other, key)):
            link = _link(column, other, key)
            if (
                link
                and (link.rows != BLANK).sum() >= _LEAST_FOUND * other.share_held * column.filled > 0
                and not _needs_other_case(link)
            ):
                found[other] = link
    return next(iter(found.values())) if len(found) == 1 else None


def links_of(frame: Frame, frames: Sequence[Frame], notes: list[str]) -> list[ForeignKey]:
    """Return a table's links, with at most one for each role."""
    declared = {reference.column.lower() for reference in frame.references}
    frames = [other for other in frames if other.part == frame.part]  # no query reaches into another database
    others = [other for other in frames if other is not frame]
    guessed = (_by_name(column, others) for column in frame.columns if column.name.lower() not in declared)
    by_role: dict[str, ForeignKey] = {}
    for link in (*_declared(frame, frames, notes), *filter(None, guessed)):
        by_role.setdefault(link.role, link)
    for link in (link for link in by_role.values() if link.other.share_held == 1 and _unmatched(link)):
        count = f"{_unmatched(link):,} values of {link.column.name}"
        notes.append(f"{frame.source}: {count} are not in {link.other.source}. Joins leave their rows out.")
    return list(by_role.values())
