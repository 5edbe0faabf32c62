"""A question set's folder, as a corpus."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from table_evals.answers.declining import UNANSWERABLE
from table_evals.answers.result_sets import MatchSettings, ValuesGold
from table_evals.api import (
    Corpus,
    FileTable,
    InputError,
    Options,
    Question,
    TaskSpec,
    Turn,
    logged_as,
    one_of,
    option,
    read_count,
    read_path,
)
from table_evals.benchmarks.question_set import splits
from table_evals.own_data import question_set
from table_evals.own_data.table_files import View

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


@dataclass(frozen=True, slots=True, kw_only=True)
class SetQuestion(Question):
    files: Sequence[str] = logged_as("tables", ())  # their names under tables/
    views: Sequence[View] | None = None  # only if it gives an encoding, a sheet or a range
    ordered: bool
    tolerances: Sequence[float | None] | None = None  # for each turn, as are the next two
    accept: Sequence[Sequence[str]] | None = None  # other right answers, as JSON text
    typed: Sequence[bool] | None = None
    month_first: bool = False
    may_decline: bool = False  # its set has unanswerable questions. All then say so, or that would give those away

    def asked(self) -> str:
        return f"{self.turns[0].text}\n{_HOW_TO_DECLINE}" if self.may_decline else self.turns[0].text

    def matching(self, turn: int = 0) -> MatchSettings:
        """Return how a turn is marked. INI is the type of question whose tables respell their numbers."""
        return MatchSettings(
            ordered=self.ordered,
            tolerance=self.tolerances[turn] if self.tolerances else None,
            respelt=self.facets.get("question_type") == "INI",
            typed=bool(self.typed and self.typed[turn]),
            month_first=self.month_first,
        )

    def accepted(self, turn: int = 0) -> list[object]:
        """Return a turn's other right answers."""
        return list(map(json.loads, self.accept[turn])) if self.accept else []

    def gold_for_judge(self, turn: int, written: str) -> str:
        if json.loads(self.turns[turn].gold) == UNANSWERABLE:
            return "The tables cannot tell. A reply is right if it says so, and wrong if it gives an answer."
        tolerance = self.matching(turn).tolerance
        notes = [f"Also right: {other}." for other in (self.accept[turn] if self.accept else ())]
        if self.ordered:
            notes.append("The order counts.")
        if tolerance:
            notes.append(f"A measure may be off by {100 * tolerance:g}%, but a year or an id may not.")
        if self.month_first:
            notes.append("A date in digits has its month first.")
        return f"{written} ({' '.join(notes)})" if notes else written

    def is_ordered(self) -> bool:
        return self.ordered

    def golds(self) -> list[ValuesGold]:
        return [
            ValuesGold(json.loads(turn.gold), self.matching(index), self.accepted(index))
            for index, turn in enumerate(self.turns)
        ]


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

    @cache
    def table(view: View) -> FileTable:
        return FileTable(found.folder / "tables" / view.name, view.encoding, view.sheet, view.range)

    def restore(logged: SetQuestion) -> SetQuestion:
        views = logged.views or [View(name=name) for name in logged.files]
        return replace(logged, tables=tuple(map(table, views)))

    questions = [
        SetQuestion(
            id=entry.id,
            cluster="+".join(sorted(entry.tables)),
            turns=tuple(map(Turn, entry.questions, entry.references)),
            tables=tuple(map(table, entry.views)),
            facets=entry.facets,
            files=entry.tables,
            views=None if entry.reads_whole_files else entry.views,
            ordered=entry.ordered,
            tolerances=entry.tolerances,
            accept=entry.accept,
            typed=entry.typed,
            month_first=entry.month_first,
            may_decline=may_decline,
        )
        for entry in splits.chosen(found, options.split)
    ]
    generated = {"seed": options.seed, "tokens": options.tokens if kind == "long" else None}
    signed = {**({} if kind == "custom" else generated), "split": None if options.split == "all" else options.split}
    return Corpus(questions=questions, revision=found.revision, signed=signed, restore=restore)


OWN_DATA_TASK = TaskSpec("table_evals_custom", {"kind": "custom"})
