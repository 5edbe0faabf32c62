"""A question set's folder, as a corpus."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import msgspec

from table_evals.answers.declining import UNANSWERABLE
from table_evals.answers.query_results import ResultShape
from table_evals.answers.result_sets import MatchSettings, ValuesGold
from table_evals.api import (
    Corpus,
    DatabaseTables,
    FileTable,
    InputError,
    Options,
    Question,
    Table,
    TableRef,
    TaskSpec,
    Turn,
    logged_as,
    one_of,
    option,
    read_count,
    read_path,
    unlogged,
)
from table_evals.benchmarks.question_set import splits
from table_evals.databases.database import QuerySession
from table_evals.databases.from_tables import Databases
from table_evals.databases.parts import DatabasePart
from table_evals.databases.shared_files import own_databases
from table_evals.own_data import question_set
from table_evals.own_data.database_fields import DatabaseView
from table_evals.own_data.gold_queries import QueriedGold, SavedQueries
from table_evals.own_data.perturbed_golds import gives_other_rows
from table_evals.own_data.table_files import View
from table_evals.tables.headers import header_doubt

log = logging.getLogger(__name__)

_HOW_TO_DECLINE = f'(If the tables cannot tell, the answer is "{UNANSWERABLE}".)'


@dataclass(frozen=True, kw_only=True)
class SetOptions(Options):
    """The revision of the set that these lead to is what a signature holds."""

    data: Path | None = option(read_path, "your own set's folder", signed=False, tasks=["table_evals_custom"])
    count: int | None = option(
        read_count, "the number of questions to generate", signed=False, tasks=["table_evals_hct", "table_evals_long"]
    )
    tokens: int | None = option(
        read_count, "the length of the tables to generate", signed=False, tasks=["table_evals_long"]
    )
    # The corpus signs the split, unless it is `all`.
    split: str = option(one_of("all", *splits.SPLITS), "the split, by table", "all", signed=False, for_tables=False)


class _OwnFile(FileTable):
    """A user's file, whose header may not be where it was taken to be."""

    def grids(self) -> list[Table]:
        grids = super().grids()
        for doubt in filter(None, map(header_doubt, grids)):
            log.warning("%s: %s", self.path, doubt)
        return grids


def _table_group(names: Sequence[str]) -> str:
    return "+".join(sorted(names))


def _cluster(entry: question_set.SetEntry, found: question_set.QuestionSet) -> str:
    """Invented tables stand for all that could have been. A user's are all that matter, so each question is a unit."""
    if entry.cluster is not None:
        return entry.cluster
    if found.has_invented_tables:
        return _table_group([view.name for view in entry.sources])
    return f"question {entry.id}"


@dataclass(frozen=True, slots=True, kw_only=True)
class SetQuestion(Question):
    files: Sequence[str] = logged_as("tables", ())  # their names under tables/
    views: Sequence[View] | None = None  # only if it gives an encoding, a sheet, a range or a header
    ordered: bool
    tolerances: Sequence[float | None] | None = None  # for each turn, as are the next two
    accept: Sequence[Sequence[str]] | None = None  # other right answers, as JSON text
    typed: Sequence[bool] | None = None
    month_first: bool = False
    may_decline: bool = False  # its set has unanswerable questions. All then say so, or that would give those away
    database: DatabaseView | None = None
    shows_database: bool = False  # in place of files
    shapes: Sequence[Sequence[ResultShape]] | None = None  # for each turn: of its gold, and of the first of `accept`
    part: DatabasePart | None = unlogged()  # its `database`, opened
    sql: Sequence[Sequence[str]] = unlogged(())  # for each turn
    live: Sequence[SavedQueries | None] = unlogged(())
    typed_copies: Databases | None = unlogged()  # where its queries are run under a perturbation

    def table_group(self) -> str:
        return _table_group(self.files or [self.database.address if self.database else ""])

    def asked(self) -> str:
        return f"{self.turns[0].text}\n{_HOW_TO_DECLINE}" if self.may_decline else self.turns[0].text

    def matching(self, turn: int = 0) -> MatchSettings:
        """Return how a turn is marked. INI is the type of question whose tables respell their numbers."""
        return MatchSettings(
            ordered=self.ordered or any(shape.ordered for shape in self.shapes_of(turn)[:1]),
            tolerance=self.tolerances[turn] if self.tolerances else None,
            respelt=self.facets.get("question_type") == "INI",
            typed=bool(self.typed and self.typed[turn]),
            month_first=self.month_first,
        )

    def gold_query(self, turn: int) -> str:
        return self.sql[turn][0].strip() if self.sql and self.sql[turn] else ""

    def accepted(self, turn: int = 0) -> list[object]:
        """Return a turn's other right answers."""
        return list(map(json.loads, self.accept[turn])) if self.accept else []

    def gold_for_judge(self, turn: int, written: str) -> str:
        if json.loads(self.turns[turn].gold) == UNANSWERABLE:
            return "The tables cannot tell. A reply is right if it says so, and wrong if it gives an answer."
        tolerance = self.matching(turn).tolerance
        notes = [f"Also right: {other}." for other in (self.accept[turn] if self.accept else ())]
        if self.matching(turn).ordered:
            notes.append("The order counts.")
        for tie in (tie for shape in self.shapes_of(turn)[:1] for tie in shape.ties):
            others = f" These tie with them, and may take their place: {tie.others[:10]}." if tie.others else ""
            notes.append(f"Rows {tie.start + 1} to {tie.end} tie.{others}")
        if tolerance:
            notes.append(f"A measure may be off by {100 * tolerance:g}%, but a year or an id may not.")
        if self.month_first:
            notes.append("A date in digits has its month first.")
        return f"{written} ({' '.join(notes)})" if notes else written

    def shapes_of(self, turn: int = 0) -> Sequence[ResultShape]:
        """Return what its queries say of a turn's first answers, if those come from queries."""
        return self.shapes[turn] if self.shapes else ()

    def is_ordered(self) -> bool:
        return any(self.matching(turn).ordered for turn in range(len(self.turns)))

    def golds(self) -> list[ValuesGold]:
        return [
            ValuesGold(json.loads(turn.gold), self.matching(index), self.accepted(index), self.shapes_of(index))
            for index, turn in enumerate(self.turns)
        ]

    def database_part(self) -> DatabasePart | None:
        return self.part

    def has_live_golds(self) -> bool:
        return bool(self.live)

    def changed_gold(self, turn: int, session: QuerySession) -> str:
        saved = self.live[turn]
        recorded = [json.loads(self.turns[turn].gold), *self.accepted(turn)][: len(self.shapes_of(turn))]
        return saved.changed_golds(recorded, session) if saved else ""

    def with_golds(self, changed: Sequence[str]) -> Self:
        """The earlier golds stay right, since a prompt or a pipeline may have read the earlier data."""
        if not changed:
            return self
        turns = []
        accept = []
        shapes = []
        for place, (turn, text) in enumerate(zip(self.turns, changed, strict=True)):
            later = msgspec.json.decode(text or "[]", type=list[QueriedGold])
            rows = [json.dumps(gold.rows, ensure_ascii=False) for gold in later]
            answers = [*rows, turn.gold, *(self.accept[place] if self.accept else ())]
            turns.append(Turn(turn.text, answers[0]))
            accept.append(answers[1:])
            shapes.append([*(gold.shape for gold in later), *self.shapes_of(place)])
        return replace(self, turns=turns, accept=accept, shapes=shapes)

    def is_changed_by(self, perturbation: str, tables: Sequence[TableRef]) -> bool:
        if Question.is_changed_by(self, perturbation, tables):
            return True
        if perturbation not in ("shuffle_rows", "empty_rows") or self.typed_copies is None:
            return False
        before, after = ({table.key: table.grids for table in own} for own in (self.tables, tables))
        return any(
            gives_other_rows(sql[0], self.typed_copies, before, after, is_ordered=self.matching(turn).ordered)
            for turn, sql in enumerate(self.sql)
            if sql
        )


def _folder(kind: str, options: SetOptions) -> Path:
    if kind != "custom":
        from table_evals.generators.sets import cached_set

        return cached_set(kind, options.seed, options.count, options.tokens)
    if options.data is None:
        raise InputError(
            "table_evals_custom needs the option `data`, a question set's folder: "
            """--metadata '{"table_evals": {"data": "FOLDER"}}', or `table-evals run --data FOLDER`."""
        )
    return options.data


def load(task: TaskSpec, options: SetOptions) -> Corpus[SetQuestion]:
    """Read the user's set, or generate one, by the task's `kind`."""
    kind = task.params["kind"]
    found = question_set.load(_folder(kind, options), reads_dates=kind == "custom")
    may_decline = any(json.dumps(UNANSWERABLE) in entry.references for entry in found.rows)

    typed_copies = own_databases() if options.perturb != "none" else None
    entries = {entry.id: entry for entry in found.rows}

    @cache
    def table(view: View) -> FileTable:
        return _OwnFile(found.folder / "tables" / view.name, view.encoding, view.sheet, view.range, view.header)

    def restore(logged: SetQuestion) -> SetQuestion:
        views = logged.views or [View(name=name) for name in logged.files]
        part = found.databases.part(logged.database, found.folder) if logged.database else None
        tables = (DatabaseTables(part),) if part and logged.shows_database else tuple(map(table, views))
        entry = entries.get(logged.id)
        if entry is None or entry.references != [turn.gold for turn in logged.turns]:  # `process_docs` changed it
            return replace(logged, tables=tables, part=part)
        return replace(logged, tables=tables, part=part, sql=entry.sql, live=entry.live, typed_copies=typed_copies)

    questions = [
        SetQuestion(
            id=entry.id,
            cluster=_cluster(entry, found),
            turns=tuple(map(Turn, entry.questions, entry.references)),
            facets=entry.facets,
            files=entry.tables,
            views=None if entry.reads_whole_files else entry.views,
            ordered=entry.ordered,
            tolerances=entry.tolerances,
            accept=entry.accept,
            typed=entry.typed,
            month_first=entry.month_first,
            may_decline=may_decline,
            database=entry.database,
            shows_database=entry.shows_database,
            shapes=entry.shapes,
        )
        for entry in splits.chosen(found, options.split)
    ]
    generated = {"seed": options.seed, "tokens": options.tokens if kind == "long" else None}
    signed = {**({} if kind == "custom" else generated), "split": None if options.split == "all" else options.split}
    return Corpus(questions=list(map(restore, questions)), revision=found.revision, signed=signed, restore=restore)


OWN_DATA_TASK = TaskSpec("table_evals_custom", {"kind": "custom"})
