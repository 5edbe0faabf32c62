"""`table-evals generate long`: long, related tables, invented or the user's own, with questions at known depths."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count as counting
from pathlib import Path
from random import Random

from tqdm import tqdm

from table_evals.errors import InputError
from table_evals.generators.long import invented_tables, respell
from table_evals.generators.long.invented_tables import TokenCounter
from table_evals.generators.long.questions import NEEDS, LongQuestionDraft, NoQuestion, QuestionWriter
from table_evals.generators.long.relations import Join, Relation, RelationColumn, find_links
from table_evals.generators.own_files import FileParts, files_in
from table_evals.generators.writer import SetWriter, add_table, answer, csv_text
from table_evals.own_data.table_files import PREFERRED_SUFFIXES
from table_evals.tables.lossless import unique_names
from table_evals.tables.read.files import SUFFIXES
from table_evals.tables.table import Table, TableError

FEWEST_TOKENS, MOST_TOKENS = 500, 2_000_000
_TYPES = list(NEEDS)
_BANDS = 5  # of depth
_BLOCK, _BLOCK_TOKENS = (48, 100_000)  # questions that share four invented contexts; longer ones are shared by more
_TRIES = 60
_SHORT_NUMBER = re.compile(r"-?[0-9]{1,12}(?:\.[0-9]{1,6})?")
_OWN_VERSION = 3  # of sets from a user's tables. No task generates those, so it is apart from the writer's version


@dataclass(frozen=True, slots=True, kw_only=True)
class _Files:
    """A context's files, as its questions name them."""

    tables: list[str]  # the main table, then any linked one
    database: str


class PromptTables:
    """The tables of one prompt, with the database that answers questions about them."""

    def __init__(self, main: Relation, link: Join | None, shown: Sequence[Table], rng: Random) -> None:
        self.asker, self._shown, self._rng = QuestionWriter(main, link, rng), shown, rng
        self._relations = [main, *([link.other] if link else [])]
        self._asked: set[str] = set()
        self._files: _Files | None = None  # written with the first question, since a context may support none

    @cached_property
    def database(self) -> sqlite3.Connection:
        database = sqlite3.connect(":memory:")
        for relation in self._relations:
            kinds = {f.name: "NUMERIC" if f.kind == "number" else "TEXT" for f in relation.fields}
            add_table(database, relation.name, kinds, zip(*(f.values for f in relation.fields), strict=True))
        return database

    def close(self) -> None:
        if "database" in vars(self):
            self.database.close()

    def _find(self, kind: str, band: int) -> LongQuestionDraft | None:
        """Prefer a question whose evidence all lies in the band. A small table may have none left there."""
        main, fallback = self.asker.main, None
        for attempt in range(_TRIES if main.key else 0):
            depth = (band + self._rng.random()) / _BANDS if attempt < _TRIES // 2 else self._rng.random()
            try:
                asked = self.asker.method(kind)(int(depth * main.size))
            except NoQuestion:
                continue
            if asked.question not in self._asked:
                if all(_band([row], main.size) == band for row in asked.rows):
                    return asked
                fallback = min(fallback or asked, asked, key=lambda found: max(found.rows) - min(found.rows))
        return fallback

    def ask(self, writer: SetWriter, kind: str, band: int, dialogue: bool) -> bool:
        if (asked := self._find(kind, band)) is None:
            return False
        self._asked.add(asked.question)
        if self._files is None:
            names = [writer.table(f"{table.name}.csv", csv_text(table)) for table in self._shown]
            database = writer.database("+".join(table.name for table in self._shown), self.database)
            self._files = _Files(tables=names, database=database)
        pairs = [(asked.question, asked.sql), *(self.asker.follow_ups(asked) if dialogue else [])]
        turns = [{"question": question, "answer": answer(self.database, sql), "sql": sql} for question, sql in pairs]
        link = self.asker.link
        names = self._files.tables
        evidence = [{"table": names[0], "row": row + 1} for row in asked.rows]
        linked = sorted({other for row in asked.rows if link and (other := link.rows[row]) is not None})
        band = _band(asked.rows, self.asker.main.size)
        writer.question(
            {"id": f"q{len(writer) + 1}", "tables": names, "database": self._files.database}
            | (turns[0] if len(turns) == 1 else {"turns": turns})
            | {"question_type": kind, "dialogue": len(turns) > 1, "multi_table": bool(link)}
            | {"depth": f"{100 * band // _BANDS}-{100 * (band + 1) // _BANDS}%"}
            | {"evidence": evidence + [{"table": names[1], "row": row + 1} for row in linked]}
        )
        return True


def _band(rows: Sequence[int], size: int) -> int:
    return int((sum(rows) / len(rows) + 0.5) / size * _BANDS)


def _slot(number: int) -> tuple[str, bool, int, bool]:
    """Return a question's type, whether it joins tables, its depth and whether it is a dialogue: all evenly mixed."""
    round_number = number // len(_TYPES)
    return (_TYPES[number % len(_TYPES)], round_number % 2 == 1, number % _BANDS, (round_number // 2 + number) % 3 == 2)


def _invented(writer: SetWriter, seed: int, count: int, tokens: int, measure: TokenCounter) -> Iterator[None]:
    block, made = _BLOCK * max(tokens // _BLOCK_TOKENS, 1), counting(1)
    for start in range(0, count, block):
        with ExitStack() as stack:
            contexts: dict[tuple[bool, bool], PromptTables] = {}
            for kind, linked, band, dialogue in map(_slot, range(start, min(start + block, count))):
                key = (linked, kind == "INI")
                while key not in contexts or not contexts[key].ask(writer, kind, band, dialogue):
                    rng = Random(f"long/{seed}/{(number := next(made))}")
                    pairs = invented_tables.invent(number, tokens, measure, rng, linked=linked, respelt=kind == "INI")
                    main, *others = (Relation(clean) for clean, _ in pairs)
                    link = next(iter(find_links(main, others)), None)
                    contexts[key] = stack.enter_context(
                        closing(PromptTables(main, link, [shown for _, shown in pairs], rng))
                    )
                yield


def _respelt_cell(field: RelationColumn, row: int, cell: str, rng: Random) -> str:
    """A number that is not written in plain digits, such as `$12,345`, is irregular already."""
    if field.is_measure and _SHORT_NUMBER.fullmatch(cell) and float(cell) == field.values[row]:
        return respell.number(cell, rng)
    return respell.day(cell, rng) if field.kind == "date" and cell.strip() else cell


def _respelt(relation: Relation, rng: Random) -> tuple[Relation, Table]:
    """Return a relation under a new name, and its table with measures and dates spelt irregularly."""
    twin = Relation(relation.table.renamed(f"{relation.name}_respelt"))
    header, *body = twin.table.rows
    rows = [
        [
            cell if field in twin.key else _respelt_cell(field, number, cell, rng)
            for field, cell in zip(twin.fields, row, strict=True)
        ]
        for number, row in enumerate(body)
    ]
    return twin, replace(twin.table, rows=[header, *rows])


def _tables_of(path: Path, parts: FileParts, notes: list[str]) -> list[Table]:
    """Read a file. One such as `settings.json` or `Thumbs.db` may lie among the tables without being one."""
    try:
        return parts.read(path, path.name, notes)
    except TableError as error:
        if path.suffix.lower() in PREFERRED_SUFFIXES:
            raise
        notes.append(f"{path.name} was left out: {error}")
        return []


def read_own(
    folder: Path, parts: FileParts, tokens: int | None, measure: TokenCounter, notes: list[str]
) -> list[Relation]:
    files = list(files_in(folder, notes, is_deep=False)) if folder.is_dir() else []
    if not files:
        raise InputError(f"{folder} is not a folder of tables. Put files of these types in it: {', '.join(SUFFIXES)}.")
    tables = [table for path in files for table in _tables_of(path, parts, notes)]
    if not tables:
        raise InputError(f"{folder} holds no table that can be read. {' '.join(notes)}")
    relations = []
    for table, name in zip(tables, unique_names([table.name for table in tables], str.lower), strict=True):
        if tokens and (kept := invented_tables.rows_within(table.rows, tokens, measure, fewest=3)) < len(table.rows):
            notes.append(f"{name}: only the first {kept - 1:,} of {len(table.rows) - 1:,} rows fit in --tokens.")
            table = replace(table, rows=table.rows[:kept])
        relations.append(Relation(table.renamed(name)))
        if not relations[-1].key:
            notes.append(
                f"{name} supports no question: it needs two rows or more, and up to three columns that tell them apart."
            )
    return relations


class _OwnTable:
    """One of the user's tables, with the contexts that may still have a question of each type, alone or joined."""

    def __init__(self, relation: Relation, others: Sequence[Relation], rng: Random, stack: ExitStack) -> None:
        self.name = relation.name
        self.left: dict[tuple[str, bool], list[PromptTables]] = {}
        self.asked: Counter[tuple[str, bool]] = Counter()  # by type, and whether it was joined
        for main, shown in ((relation, relation.table), _respelt(relation, rng)):
            for link in (None, *find_links(main, [other for other in others if other is not relation])):
                context = PromptTables(main, link, [shown, *([link.other.table] if link else [])], rng)
                stack.enter_context(closing(context))
                for kind in _TYPES:
                    if (kind == "INI") == (main is not relation):
                        self.left.setdefault((kind, bool(link)), []).append(context)
        self.has_link = any(linked for _, linked in self.left)

    def ask(self, writer: SetWriter, in_all: Counter[str]) -> bool:
        """Ask the type that the set has had least."""
        _, _, band, dialogue = _slot(len(writer))
        wants_link = self.asked.total() % 2 == 1
        while self.left:
            kind, linked = min(self.left, key=lambda slot: (in_all[slot[0]], self.asked[slot], slot[1] != wants_link))
            queue = self.left[kind, linked]
            context = queue.pop(0)
            if context.ask(writer, kind, band, dialogue):
                queue.append(context)
                in_all[kind] += 1
                self.asked[kind, linked] += 1
                return True
            if not queue:
                del self.left[kind, linked]
        return False


def _own(writer: SetWriter, seed: int, count: int, relations: Sequence[Relation], notes: list[str]) -> Iterator[None]:
    """The tables take turns, and one that has no more questions drops out."""
    rng = Random(f"long/{seed}")
    in_all: Counter[str] = Counter()
    with ExitStack() as stack:
        tables = [_OwnTable(relation, relations, rng, stack) for relation in relations if relation.key]
        waiting = rng.sample(tables, len(tables))
        while waiting and len(writer) < count:
            table = waiting.pop(0)
            if table.ask(writer, in_all):
                waiting.append(table)
                yield
    for table in (table for table in tables if not table.asked):
        reason = "there are more tables than questions" if table.left else "it supports no type of question"
        notes.append(f"No question is about {table.name}: {reason}.")
    possible = {kind for table in tables for kind, _ in table.left} | set(in_all)
    notes += (
        f"No table supports {kind} questions, which need {NEEDS[kind]}." for kind in _TYPES if kind not in possible
    )
    if not any(table.has_link for table in tables):
        notes.append("There is no multi-table question: no column is named after another table's key.")


def generate(
    folder: Path,
    *,
    seed: int,
    count: int,
    tokens: int | None,
    measure: TokenCounter,
    own: Sequence[Relation] | None = None,
) -> list[str]:
    """Write up to `count` questions or dialogues. Returns notes for the user."""
    writer, notes = SetWriter(folder), list[str]()
    made = _own(writer, seed, count, own, notes) if own else _invented(writer, seed, count, tokens or 0, measure)
    for _ in tqdm(made, total=count, desc="Questions", unit="question", delay=2):
        pass
    if not len(writer):
        raise InputError("These tables support no question. " + " ".join(notes))
    if len(writer) < count:
        notes.append(f"The tables have too few rows for {count} different questions.")
    version = {"generator_version": _OWN_VERSION} if own else {}
    writer.finish(generator="long", seed=seed, tokens=tokens, notes=notes, **version)
    return [f"{len(writer)} questions.", *notes]
