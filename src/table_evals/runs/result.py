"""One model's scored items on one task, wherever they came from."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from table_evals.benchmarks import benchmark_class
from table_evals.benchmarks.items import Item, Metric
from table_evals.runs import signature
from table_evals.runs.identity import Identity
from table_evals.runtime.episode import LOST
from table_evals.scoring.rules import mean

log = logging.getLogger(__name__)


LOSSES = (*LOST, "unfinished", "judge_unscored")  # the counts of items that score 0 with no answer weighed


def losses(items: Sequence[Item]) -> list[str]:
    """Return words such as `33.3% failed` for each way in which items were lost."""
    found = []
    for name in LOSSES:
        if share := mean(item.scores.get(name) for item in items):
            amount = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
            found.append(f"{amount} {name}")
    return found


@dataclass(eq=False, kw_only=True)
class Result:
    source: str  # the file or folder, as the user named it
    model: str  # or the run's label
    task: str
    benchmark: str
    items: list[Item]
    identity: Identity = field(default_factory=Identity)
    place: str = ""  # the folder that holds all its sample logs
    step: int | None = None
    notes: list[str] = field(default_factory=list)  # all that a reader must know before trusting the scores
    spec: Mapping[str, Any] = field(default_factory=dict)  # these two find the items' tables again
    options: Mapping[str, Any] = field(default_factory=dict)
    estimated_tokens: bool = False
    stratum: str | None = None  # a facet whose groups weigh alike in every mean
    gaps: list[str] = field(default_factory=list)  # what it lacks of what was planned. With any, it has no headline
    absent: list[str] = field(default_factory=list)  # other tasks of its run, which left no result
    altered: int = 0  # samples that fail their checksum
    unpredicted: int = 0  # items that a file of predictions lacks
    mixed: list[str] = field(default_factory=list)  # of an average: the settings in which its tasks differ

    @property
    def signature(self) -> str:
        return self.identity.signature

    @cached_property
    def mark(self) -> str:
        """What must be shown wherever its score is. Empty if nothing."""
        marks = [f"partial: {', '.join(self.gaps)}"] if self.gaps else []
        marks += losses(self.items)
        if self.altered:
            marks.append(f"{self.altered:,} of its samples changed after the run")
        if self.unpredicted:
            marks.append(f"no prediction for {self.unpredicted:,} of its items")
        if self.mixed:
            marks.append(f"its tasks differ in {', '.join(self.mixed)}")
        return "; ".join(marks)

    @property
    def name(self) -> str:
        return self.model if self.step is None else f"{self.model} @ {self.step}"

    @property
    def metrics(self) -> list[Metric]:
        reported = self.items[0].scores if self.items else {}
        return [metric for metric in benchmark_class(self.benchmark).metrics if metric.name in reported]

    @property
    def headline(self) -> tuple[str | None, str]:
        """The main metric under each rule set."""
        judged = bool(self.items) and "judge_acc" in self.items[0].scores
        return ("judge_acc", "judge_acc_corrected") if judged else benchmark_class(self.benchmark).headline

    def warn(self, note: str) -> None:
        self.notes.append(note)
        log.warning("%s: %s", self.source, note)


def by_run(results: Sequence[Result]) -> dict[str, list[Result]]:
    runs: dict[str, list[Result]] = {}
    for result in results:
        runs.setdefault(result.name, []).append(result)
    return runs


def _pooled_signature(parts: Sequence[Result], signed: Sequence[Mapping[str, str]]) -> str:
    names = dict.fromkeys(name for fields in signed for name in fields)
    pooled = {name: "+".join(sorted({fields.get(name, "not set") for fields in signed})) for name in names}
    tasks = sorted({part.task.removeprefix("longtablebench_") for part in parts})
    items = [f"{part.task} {item.id}" for part in parts for item in part.items]
    pooled |= {"task": "longtablebench", "tasks": "+".join(tasks), "items": signature.items(items)}
    return signature.write(pooled)


def pool_longtablebench(results: Sequence[Result]) -> Result | None:
    """Return one run's LongTableBench tasks as one result, whose means are the paper's: each length weighs alike."""
    parts = [result for result in results if result.benchmark == "longtablebench"]
    present = {part.task for part in parts}
    planned = dict.fromkeys(task for result in results for task in result.absent)
    absent = [task for task in planned if task.startswith("longtablebench_") and task not in present]
    if not parts or len(parts) + len(absent) < 2:
        return None
    signed = [signature.read(part.signature) for part in parts]
    names = set().union(*signed) - {"task", "data", "items", *(["turns"] if "made_by" in signed[0] else [])}
    if mixed := sorted(name for name in names if len({fields.get(name) for fields in signed}) > 1):
        parts[0].warn(f"LongTableBench's averages pool tasks that differ in: {', '.join(mixed)}.")
    gaps = [f"missing {', '.join(absent)}"] if absent else []
    gaps += dict.fromkeys(part.gaps[0] for part in parts if part.gaps)
    first = parts[0]
    return Result(
        source=first.source,
        model=first.model,
        step=first.step,
        task="longtablebench",
        benchmark=first.benchmark,
        items=[item for part in parts for item in part.items],
        identity=replace(first.identity, signature=_pooled_signature(parts, signed)),
        stratum="length",
        gaps=gaps,
        altered=sum(part.altered for part in parts),
        mixed=mixed,
    )
