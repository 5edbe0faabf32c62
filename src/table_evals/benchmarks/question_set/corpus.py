"""A question set's folder, as a corpus."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from table_evals.answers.result_sets import MatchSettings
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


@dataclass(frozen=True, kw_only=True)
class SetOptions(Options):
    """The revision of the set that these lead to is what a signature holds."""

    data: Path | None = option(read_path, "your own set's folder", signed=False)
    count: int | None = option(read_count, "the number of questions to generate", signed=False)
    tokens: int | None = option(read_count, "the length of the tables to generate", signed=False)
    # The corpus signs the split, unless it is `all`.
    split: str = option(one_of("all", *splits.SPLITS), "the split, by table", "all", signed=False, for_tables=False)


class SetGold(NamedTuple):
    value: object
    matching: MatchSettings


@dataclass(frozen=True, slots=True, kw_only=True)
class SetQuestion(Question):
    files: Sequence[str] = logged_as("tables", ())  # their names under tables/
    views: Sequence[View] | None = None  # only if it gives an encoding, a sheet or a range
    ordered: bool
    tolerances: Sequence[float | None] | None = None  # for each turn

    def matching(self, turn: int = 0) -> MatchSettings:
        """Return how a turn is marked. INI is the type of question whose tables respell their numbers."""
        tolerance = self.tolerances[turn] if self.tolerances else None
        return MatchSettings(
            ordered=self.ordered, tolerance=tolerance, respelt=self.facets.get("question_type") == "INI"
        )

    def is_ordered(self) -> bool:
        return self.ordered

    def golds(self) -> list[SetGold]:
        return [SetGold(json.loads(turn.gold), self.matching(index)) for index, turn in enumerate(self.turns)]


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
    found = question_set.load(_folder(kind, options))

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
        )
        for entry in splits.chosen(found, options.split)
    ]
    generated = {"seed": options.seed, "tokens": options.tokens if kind == "long" else None}
    signed = {**({} if kind == "custom" else generated), "split": None if options.split == "all" else options.split}
    return Corpus(questions=questions, revision=found.revision, signed=signed, restore=restore)


OWN_DATA_TASK = TaskSpec("table_evals_custom", {"kind": "custom"})
