"""One model's scored items on one task, wherever they came from."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from table_evals.benchmarks import benchmark_class, signature
from table_evals.benchmarks.items import Item, Metric

log = logging.getLogger(__name__)


@dataclass(eq=False, kw_only=True)
class Result:
    source: str  # the file or folder, as the user named it
    model: str  # or the run's label
    task: str
    benchmark: str
    items: list[Item]
    signature: str = ""
    step: int | None = None
    notes: list[str] = field(default_factory=list)  # all that a reader must know before trusting the scores
    spec: Mapping[str, Any] = field(default_factory=dict)  # these two find the items' tables again
    options: Mapping[str, Any] = field(default_factory=dict)
    estimated_tokens: bool = False
    stratum: str | None = None  # a facet whose groups weigh alike in every mean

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


def pool_longtablebench(results: Sequence[Result]) -> Result | None:
    """Return one run's LongTableBench tasks as one result, whose means are the paper's: each length weighs alike."""
    parts = [result for result in results if result.benchmark == "longtablebench"]
    if len(parts) < 2:
        return None
    signed = [signature.read(part.signature) for part in parts]
    names = set().union(*signed) - {"task", "data", "items", *(["turns"] if "made_by" in signed[0] else [])}
    if mixed := sorted(name for name in names if len({fields.get(name) for fields in signed}) > 1):
        parts[0].warn(f"LongTableBench's averages pool tasks that differ in: {', '.join(mixed)}.")
    first, items = parts[0], [item for part in parts for item in part.items]
    return Result(
        source=first.source, model=first.model, step=first.step, task="longtablebench", benchmark=first.benchmark,
        items=items, stratum="length",
    )  # fmt: skip
