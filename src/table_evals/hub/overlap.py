"""Finds the test questions whose table or wording is in some training data."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from table_evals.api import FileTable, Question, TableRef, TextTable
from table_evals.core import registry
from table_evals.core.task import Task
from table_evals.errors import InputError
from table_evals.hub.datasets import splits_of, task_of
from table_evals.hub.training_files import training_files, training_rows
from table_evals.own_data.question_file import is_question_file
from table_evals.tables.in_text import TableSearch, WordIndex, has_wording, plain, wording_of, words_of
from table_evals.tables.likeness import cells_of
from table_evals.tables.table import Table, TooManyCells

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class SeenQuestion:
    """A test question, with the first place in the training data that has its table, its wording, and both."""

    id: str
    question: str
    table: str | None
    wording: str | None
    both: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Overlap:
    """What one test set shares with the training data."""

    test: str
    questions: int
    without_table: int  # questions that show no table, so that only their wording was sought
    training_rows: int
    leaked_rows: int  # of those, with a table of the test set
    leaked_tables: int  # of the training data. A benchmark may have one table under several ids, and each counts
    near_rows: int  # further rows of a task or a question set, with a near copy of a test table
    seen: Sequence[SeenQuestion]


class _Held(NamedTuple):
    """What one row of the training data has of the test sets."""

    place: str
    tables: set[Hashable]
    wordings: set[bytes]
    table_id: str = ""  # a file has none
    near: frozenset[Hashable] = frozenset()  # the test tables of which it has a near copy


def _as_lines(text: str) -> Table:
    return Table("", [[line] for line in text.splitlines()], header_rows=0)


def _cells(table: TableRef) -> list[Table]:
    return [_as_lines(table.content)] if isinstance(table, TextTable) else table.grids()


class _KnownTables:
    """Gives copies of a table one identity. A table that is too large to read is known by its file's checksum."""

    def __init__(self) -> None:
        self._read: dict[Hashable, tuple[Table, TableRef]] = {}
        self._near: dict[Hashable, set[Hashable]] = {}
        self._by_key: dict[str, set[Hashable]] = {}

    def of(self, question: Question) -> set[Hashable]:
        tables = question.tables or [FileTable(path) for path in question.input_files()]
        return {identity for table in tables for identity in self._identities(table)}

    def near_copies(self, identity: Hashable, search: TableSearch[Hashable]) -> set[Hashable]:
        if identity not in self._near:
            self._near[identity] = search.in_table(self._read[identity][0]) if identity in self._read else set()
        return self._near[identity]

    def forms(self) -> Iterator[tuple[Hashable, Table]]:
        """Yield each form that a training file may have one of these tables in."""
        for identity, (grid, table) in self._read.items():
            yield from ((identity, form) for form in (grid, *map(_as_lines, table.own_texts())))

    def _identities(self, table: TableRef) -> set[Hashable]:
        if table.key not in self._by_key:
            try:
                grids: dict[Hashable, Table] = {cells: grid for grid in _cells(table) if (cells := cells_of(grid))}
            except TooManyCells:
                log.warning("%s is too large for a prompt, so only the very same file counts as a copy.", table.key)
                self._by_key[table.key] = {table.fingerprint()}
            else:
                self._read |= {identity: (grid, table) for identity, grid in grids.items()}
                self._by_key[table.key] = set(grids)
        return self._by_key[table.key]


def _wordings(question: Question) -> set[bytes]:
    """A later turn, such as `And in 2020?`, is no question by itself."""
    return {wording_of(question.bare_question())} - {b""}


def _progress(questions: Sequence[Question], name: str) -> Iterable[Question]:
    return tqdm(questions, desc=f"{name}: tables", unit="question", delay=2, leave=False)


@dataclass(slots=True)
class _TestSet:
    name: str
    questions: Sequence[Question]
    tables: Mapping[str, set[Hashable]]  # by the id of each question
    leaked_rows: int = 0
    near_rows: int = 0
    leaked_tables: set[Hashable] = field(default_factory=set)
    every_table: set[Hashable] = field(init=False)

    def __post_init__(self) -> None:
        self.every_table = set().union(*self.tables.values())

    def count(self, row: _Held) -> None:
        shared = row.tables & self.every_table
        if shared:
            self.leaked_rows += 1
            self.leaked_tables |= {row.table_id} if row.table_id else shared
        elif not self.every_table.isdisjoint(row.near):
            self.near_rows += 1


def _name_and_split(given: str) -> tuple[str, str]:
    name, colon, split = given.rpartition(":")
    return (name, split) if colon and not Path(given).exists() else (given, "")


def _question_set(name: str) -> Path | None:
    path = Path(name)
    if path.is_dir():
        return path if any(map(is_question_file, path.iterdir())) else None
    return path.parent if path.is_file() and is_question_file(path) and (path.parent / "tables").is_dir() else None


def _is_ours(name: str) -> bool:
    return name in registry.tasks() or name in registry.groups()


def _members(name: str) -> list[str]:
    group = None if name in registry.tasks() else registry.groups().get(name)
    return [task for member in group.members for task in _members(member)] if group else [name]


def _tasks(given: str, *, to_train_on: bool) -> dict[str, Task]:
    """Return the tasks that a task's name, a group's or a question set's folder stands for, by what they are called."""
    name, split = _name_and_split(given)
    if not _is_ours(name) and (folder := _question_set(name)):
        return {given: task_of(registry.own_data_task().spec.name, folder, split or "all", {})}
    if not _is_ours(name) and Path(name).exists():
        raise InputError(f"{name} is no question set. Name the training data first, and then tasks or question sets.")
    found = {}
    for member in _members(registry.known("file, task or group", name, [*registry.tasks(), *registry.groups()])):
        definition, spec = registry.task(member)
        has_train = "train" in splits_of(definition) and spec.name != definition.own_data_task
        chosen = split or ("train" if to_train_on and has_train else "")
        found[f"{member}:{chosen}" if chosen else member] = task_of(member, None, chosen or "all", {})
    empty = [called for called, task in found.items() if not task.questions]
    if empty:
        raise InputError(f"{empty[0]} has no questions. Name another split.")
    return found


def _held_by_questions(tasks: Mapping[str, Task], search: TableSearch[Hashable]) -> Iterator[_Held]:
    for name, task in tasks.items():
        tables = _KnownTables()
        for question in _progress(task.questions, name):
            place = f"{name}, question {question.id}"
            own = tables.of(question)
            near = {other for identity in own for other in tables.near_copies(identity, search)}
            yield _Held(place, own, _wordings(question), f"{name} {question.table_group()}", frozenset(near))


def _held_by_files(files: Sequence[Path], search: TableSearch[Hashable], wordings: set[bytes]) -> Iterator[_Held]:
    wording_index = WordIndex({wording: frozenset(wording.split()) for wording in wordings})
    pictures = 0
    for file in files:
        in_file: set[Hashable] = set()
        for row in tqdm(training_rows(file), desc=file.name, unit="row", delay=2, leave=False):
            text = plain(row.text)
            words = words_of(text)
            distinct = set(words)
            tables = search.in_words(words, distinct)
            if row.is_whole_file:
                yield from [_Held(row.place, tables - in_file, set())] if tables - in_file else ()
                continue
            in_file |= tables
            likely = list(wording_index.within(distinct))
            spaced = b" %b " % b" ".join(words) if likely else b""
            pictures += row.has_picture
            yield _Held(row.place, tables, {one for one in likely if has_wording(text, spaced, one)})
    if pictures:
        log.warning("%d training rows have a picture. A table in a picture cannot be found.", pictures)


@dataclass(slots=True)
class _Places:
    """Where the training data first has each of the test sets' tables and wordings."""

    rows: int = 0
    tables: dict[Hashable, str] = field(default_factory=dict)
    wordings: dict[bytes, str] = field(default_factory=dict)
    pairs: dict[bytes, dict[Hashable, str]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, place: str, tables: set[Hashable], wordings: set[bytes]) -> None:
        self.rows += 1
        for table in tables:
            self.tables.setdefault(table, place)
        for wording in wordings:
            self.wordings.setdefault(wording, place)
            for table in tables:
                self.pairs[wording].setdefault(table, place)

    def of(self, question: Question, tables: set[Hashable]) -> SeenQuestion:
        (wording,) = _wordings(question) or {b""}
        beside = self.pairs.get(wording, {})
        return SeenQuestion(
            id=question.id,
            question=question.bare_question(),
            table=min((self.tables[one] for one in tables if one in self.tables), default=None),
            wording=self.wordings.get(wording),
            both=min((beside[one] for one in tables if one in beside), default=None),
        )


def _overlap(test: _TestSet, places: _Places) -> Overlap:
    looked_up = (places.of(question, test.tables[question.id]) for question in test.questions)
    return Overlap(
        test=test.name,
        questions=len(test.questions),
        without_table=sum(not tables for tables in test.tables.values()),
        training_rows=places.rows,
        leaked_rows=test.leaked_rows,
        leaked_tables=len(test.leaked_tables),
        near_rows=test.near_rows,
        seen=[one for one in looked_up if one.table or one.wording],
    )


def overlap(train: str, tests: Sequence[str]) -> list[Overlap]:
    """Return what each test set shares with the training data.

    Each is named by a task, a group or a question set's folder, with an optional `:split`. `train` may also be a file
    of training rows, or a folder of such files.
    """
    name, _ = _name_and_split(train)
    is_a_file = not _is_ours(name) and Path(train).exists() and not _question_set(name)
    files = training_files(Path(train)) if is_a_file else []
    trained_on = {} if files else _tasks(train, to_train_on=True)
    tables = _KnownTables()
    test_sets = [
        _TestSet(called, task.questions, {one.id: tables.of(one) for one in _progress(task.questions, called)})
        for given in tests
        for called, task in _tasks(given, to_train_on=False).items()
    ]
    every_table = {table for test in test_sets for table in test.every_table}
    wordings = {wording for test in test_sets for question in test.questions for wording in _wordings(question)}
    places = _Places()
    search = TableSearch(tables.forms())
    for row in _held_by_files(files, search, wordings) if files else _held_by_questions(trained_on, search):
        places.add(row.place, (row.tables | row.near) & every_table, row.wordings & wordings)
        for test in test_sets:
            test.count(row)
    if not places.rows:
        raise InputError(f"{train} has no training rows.")
    return [_overlap(test, places) for test in test_sets]
