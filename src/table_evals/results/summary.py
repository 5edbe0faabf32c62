"""From items to figures: metrics with intervals, breakdowns, and a paper's table."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from table_evals.api.analyses import Estimate
from table_evals.api.reporting import natural_order
from table_evals.api.scores import Item, Metric
from table_evals.core.grading import aggregate
from table_evals.files import JsonObject
from table_evals.options import TABLE_FORMATS
from table_evals.results.result import Result
from table_evals.results.statistics import ScoreSample, estimate
from table_evals.results.usage import cost_of

MOST_GROUPS = 100  # a field with more values than this is not a breakdown


@dataclass(frozen=True, slots=True)
class Figures:
    n: int
    metrics: dict[str, Estimate]
    lost_items: bool  # whether any of the items were lost

    def to_json(self) -> JsonObject:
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

    @property
    def dollars(self) -> float | None:
        """What a user's function said that it spent, or else what the tokens cost if the run had a price."""
        costs = [cost for item in self.result.items if (cost := cost_of(item, self.result.usage)) is not None]
        return sum(costs) if costs else None


def group_order(result: Result) -> Callable[[str], tuple[Any, ...]]:
    """Return the sort key for the groups of a result's breakdowns."""
    return partial(natural_order, first=[*result.definition.breakdowns.order, *TABLE_FORMATS])


def samples(
    items: Sequence[Item], metrics: Sequence[Metric], stratum: str | None, like: ScoreSample | None = None
) -> dict[str, ScoreSample]:
    """Return each metric's scores. With `like`, a `shape`, the items have its clusters and weights."""
    like = like or shape(items, stratum)
    found = {}
    for metric in metrics:
        sample = like.scored([item.scores.get(metric.name) for item in items])
        if metric.from_sums:
            sample = sample.summed([item.statistics.get(metric.name, ()) for item in items], metric.total)
        found[metric.name] = sample
    return found


def shape(items: Sequence[Item], stratum: str | None, weights: Sequence[float] | None = None) -> ScoreSample:
    """Return the items' clusters, strata and weights, with no scores."""
    strata = [str(item.facets[stratum]) for item in items] if stratum else None
    weights = weights or [item.weight for item in items]
    return ScoreSample.of([0.0] * len(items), [item.cluster for item in items], strata, weights)


def groups(result: Result, items: Sequence[Item] | None = None) -> dict[str, dict[str, list[int]]]:
    """Return the places of each group's items, among a result's own or among some of them."""
    found: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, item in enumerate(result.items if items is None else items):
        for facet, labels in item.facets.items():
            for label in [labels] if isinstance(labels, str) else labels:
                found[facet][label].append(index)
    order = group_order(result)
    return {facet: {label: members[label] for label in sorted(members, key=order)} for facet, members in found.items()}


def _divisible(items: Sequence[Item], metrics: Sequence[Metric], facet: str) -> Sequence[Metric]:
    """A cost that is counted once for an episode cannot be shared among the groups of its items."""
    costs = [metric for metric in metrics if metric.kind not in ("score", "share")]
    of_episodes = [cost for cost in costs if any(cost.name not in item.scores for item in items)]
    if not of_episodes:
        return metrics
    parts = {(item.cluster, str(item.facets.get(facet))) for item in items}
    splits_them = len(parts) > len({item.cluster for item in items})
    return [metric for metric in metrics if not (splits_them and metric in of_episodes)]


def figures_of(result: Result, items: Sequence[Item]) -> Figures:
    """Return the scores of some of a result's items."""
    scores = samples(items, [metric for metric in result.metrics if metric.kind == "score"], None)
    has_losses = any(item.scores.get(name) for item in items for name in result.loss_counts)
    return Figures(len(items), {name: estimate(sample, result.look) for name, sample in scores.items()}, has_losses)


def summarise(result: Result) -> Summary:
    items, metrics = result.items, result.metrics
    look = result.look
    pooled = samples(items, [metric for metric in metrics if metric.kind in ("score", "share")], result.stratum)

    def figures(indices: Sequence[int], whole: bool, shown: Sequence[Metric]) -> Figures:
        found, chosen = {}, np.array(indices)
        for metric in shown:
            if metric.name not in pooled:
                found[metric.name] = Estimate(aggregate([items[index] for index in indices], metric), 0)
                continue
            sample = pooled[metric.name].take(chosen)
            sample = sample if whole else replace(sample, strata=np.zeros_like(sample.strata))
            found[metric.name] = estimate(sample, look) if metric.kind == "score" else Estimate(sample.mean(), 0)
        has_losses = any(found[name].value > 0 for name in result.loss_counts if name in found)
        return Figures(len(indices), found, has_losses)

    breakdowns = {}
    for facet, members in groups(result).items():
        if len(members) <= MOST_GROUPS:
            shown = _divisible(items, metrics, facet)
            breakdowns[facet] = {label: figures(indices, False, shown) for label, indices in members.items()}
        elif (note := f"`{facet}` has more than {MOST_GROUPS} values, so it is not a breakdown.") not in result.notes:
            result.notes.append(note)
    return Summary(result, figures(range(len(items)), True, metrics), breakdowns, len({item.cluster for item in items}))


def paper_table(summary: Summary) -> dict[str, dict[str, float]]:
    """Return the columns of the paper's table, by the headline metric of each rule set.

    It is empty if the benchmark has no such table, or if the result is partial.
    """
    table = summary.result.definition.paper_table
    if table is None or summary.result.gaps:
        return {}
    found = {}
    for metric in filter(None, summary.result.headline):
        means = {
            facet: {label: figures.metrics[metric].value for label, figures in parts.items()}
            for facet, parts in summary.breakdowns.items()
        }
        found[metric] = table.columns(means)
    return found


def paper_groups(summary: Summary) -> dict[str, tuple[str, str] | None]:
    """Return each column of the paper's table, with its facet and its group if it is one group's figure."""
    table = summary.result.definition.paper_table
    if table is None:
        return {}
    # Each group gets a figure that no other has, and that no mean of others gives.
    names = [(facet, label) for facet, parts in summary.breakdowns.items() for label in parts]
    figures = {name: 1 / math.sqrt(math.pi + place) for place, name in enumerate(names)}
    means = {facet: {label: figures[facet, label] for label in parts} for facet, parts in summary.breakdowns.items()}
    by_figure = {figure: name for name, figure in figures.items()}
    # The mean of one group is that group's figure too. The group's own column is the one that has its name.
    found = {column: by_figure.get(figure) for column, figure in table.columns(means).items()}
    return {column: group if group and group[1] in column else None for column, group in found.items()}
