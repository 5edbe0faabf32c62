"""From items to figures: metrics with intervals, breakdowns, and LongTableBench's table."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from table_evals.benchmarks.items import Item, Metric, aggregate
from table_evals.options import TABLE_FORMATS
from table_evals.runs.result import LOSSES, Result
from table_evals.scoring.rules import mean
from table_evals.scoring.statistics import Estimate, Sample, estimate

MOST_GROUPS = 100  # a field with more values than this is not a breakdown
_TYPES = ("EM", "BCF", "FCM", "FR", "EKF", "INI")
_KNOWN_ORDER = {name: index for index, name in enumerate((*_TYPES, *TABLE_FORMATS, "single", "multi"))}


@dataclass(frozen=True, slots=True)
class Figures:
    n: int
    metrics: dict[str, Estimate]

    @property
    def lost_items(self) -> bool:
        """Whether any of the items were lost."""
        return any(self.metrics[name].value > 0 for name in LOSSES if name in self.metrics)

    def to_json(self) -> dict[str, Any]:
        return {
            "n": self.n,
            "metrics": {name: figure.value for name, figure in self.metrics.items()},
            "intervals": {name: [f.low, f.high] for name, f in self.metrics.items() if f.low is not None},
        }


@dataclass(frozen=True, slots=True)
class Summary:
    result: Result
    overall: Figures
    breakdowns: dict[str, dict[str, Figures]]
    clusters: int

    @property
    def tokens(self) -> tuple[int, int]:
        items = self.result.items
        return sum(item.tokens[0] for item in items), sum(item.tokens[1] for item in items)


def natural(label: str) -> tuple[Any, ...]:
    """A sort key that puts 2 before 10, and the paper's groups in the paper's order."""
    return _KNOWN_ORDER.get(label, len(_KNOWN_ORDER)), [
        int(p) if p.isdecimal() else p for p in re.split(r"(\d{1,9})", label)
    ]


def samples(items: Sequence[Item], metrics: Sequence[Metric], stratum: str | None) -> dict[str, Sample]:
    strata = [str(item.facets[stratum]) for item in items] if stratum else None
    shape = Sample.of([0.0] * len(items), [item.cluster for item in items], strata)
    return {metric.name: shape.scored([item.scores.get(metric.name) for item in items]) for metric in metrics}


def groups(items: Sequence[Item]) -> dict[str, dict[str, list[int]]]:
    found: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, item in enumerate(items):
        for facet, labels in item.facets.items():
            for label in [labels] if isinstance(labels, str) else labels:
                found[facet][label].append(index)
    return {
        facet: {label: members[label] for label in sorted(members, key=natural)} for facet, members in found.items()
    }


def summarise(result: Result) -> Summary:
    items, metrics = result.items, result.metrics
    pooled = samples(items, [metric for metric in metrics if metric.kind in ("score", "share")], result.stratum)

    def figures(indices: Sequence[int], whole: bool) -> Figures:
        found, chosen = {}, np.array(indices)
        for metric in metrics:
            if metric.name not in pooled:
                found[metric.name] = Estimate(aggregate([items[index] for index in indices], metric), 0)
                continue
            sample = pooled[metric.name].take(chosen)
            sample = sample if whole else replace(sample, strata=np.zeros_like(sample.strata))
            found[metric.name] = estimate(sample) if metric.kind == "score" else Estimate(sample.mean(), 0)
        return Figures(len(indices), found)

    breakdowns = {}
    for facet, members in groups(items).items():
        if len(members) <= MOST_GROUPS:
            breakdowns[facet] = {label: figures(indices, False) for label, indices in members.items()}
        elif (note := f"`{facet}` has more than {MOST_GROUPS} values, so it is not a breakdown.") not in result.notes:
            result.notes.append(note)
    return Summary(result, figures(range(len(items)), True), breakdowns, len({item.cluster for item in items}))


def paper_table(summary: Summary) -> dict[str, dict[str, float]]:
    """Return the columns of LongTableBench's table under each rule set. Empty groups are left out.

    Scores run from 0 to 1. `format_range` is a percentage, as in the paper.
    """
    table = {}
    for metric in ("f1", "f1_corrected"):
        by = {
            facet: {k: f.metrics[metric].value for k, f in parts.items()} for facet, parts in summary.breakdowns.items()
        }
        formats, across = by["format"].values(), mean(by["format"].values())
        table[metric] = (
            by["question_type"]
            | {"avg": mean(by["length"].values())}
            | by["format"]
            | {"format_avg": across, "format_range": 100 * (max(formats) - min(formats)) / across if across else 0.0}
            | by["length"]
            | {f"{label}_turn": value for label, value in by["turns"].items()}
            | {f"{label}_table": value for label, value in by["tables"].items()}
        )
    return table
