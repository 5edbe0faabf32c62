"""Our metrics' aggregations in lm-eval, and standard errors that respect tables.

lm-eval takes questions as independent, and a group's tasks too, though they may ask the same questions in several
formats. Its error bars would be several times too narrow, so `patches.py` puts these in their place for our tasks.
"""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from table_evals.answers.averages import covered_time, sums
from table_evals.api.optional_metrics import SPREAD
from table_evals.api.scores import Item, Metric
from table_evals.core.grading import aggregate
from table_evals.files import JsonObject
from table_evals.results.logs import FILTER
from table_evals.results.statistics import ScoreSample, estimate

log = logging.getLogger(__name__)


class Tally(float):
    """A doc's score, which sample logs show as a plain number, with what it takes to pool it."""

    __slots__ = ("cluster", "span", "statistics", "weight")

    weight: float  # how many items it stands for; 0 if a rule leaves them all out
    cluster: str
    span: tuple[float, float] | None
    statistics: Sequence[float]  # for a metric that has `from_sums`

    @classmethod
    def of(cls, items: Sequence[Item], metric: Metric, scale: float = 1) -> "Tally":
        """`scale` makes a task that stopped early weigh in its group as the whole of it would."""
        if len(items) == 1:  # nearly every doc, and several times faster
            score = items[0].scores.get(metric.name)
            tally = cls(score or 0)
            tally.weight = int(score is not None)
        else:
            tally = cls(aggregate(items, metric))
            tally.weight = sum(item.scores.get(metric.name) is not None for item in items)
        tally.weight *= scale
        tally.cluster = items[0].cluster
        tally.span = items[0].span
        tally.statistics = ()
        if metric.from_sums:
            tally.statistics = sums(one.statistics[metric.name] for one in items if one.scores[metric.name] is not None)
        return tally


def mean(tallies: Sequence[Tally]) -> float:
    weight = sum(tally.weight for tally in tallies)
    return sum(tally * tally.weight for tally in tallies) / weight if weight else 0.0


def total(tallies: Sequence[Tally]) -> float:
    return float(sum(tallies))


def wall_clock(tallies: Sequence[Tally]) -> float:
    return covered_time(tally.span for tally in tallies)


class Aggregator:
    """What a task gives lm-eval to aggregate one metric: the YAML's function, unless the metric has `from_sums`."""

    def __init__(self, function: Callable[[Sequence[Tally]], float], metric: Metric, warning: str = "") -> None:
        """`warning` is logged with two numbers if the scorer has left items out: how many, and of how many."""
        self.__name__ = function.__name__
        self.warning = warning
        self.function = function
        self.metric = metric
        self.tallies: Sequence[Tally] = ()  # of all ranks, once it has been called

    def __call__(self, tallies: Sequence[Tally]) -> float:
        self.tallies = tallies
        left_out = sum(not tally.weight for tally in tallies) if self.warning else 0
        if left_out:
            log.warning(self.warning, left_out, len(tallies))
        return self.sample(tallies).mean() if self.metric.from_sums else self.function(tallies)

    def sample(self, tallies: Sequence[Tally], strata: Sequence[str] | None = None) -> ScoreSample:
        """Return tallies as the statistics take them."""
        found = ScoreSample.of(
            tallies, [tally.cluster for tally in tallies], strata, [tally.weight for tally in tallies]
        )
        if self.metric.from_sums:
            return found.summed([tally.statistics for tally in tallies], self.metric.total)
        return found

    def error(self, tallies: Sequence[Tally], strata: Sequence[str] | None = None) -> float | str:
        """Return the standard error, or lm-eval's mark for none."""
        error = estimate(self.sample(tallies, strata)).error
        return "N/A" if error is None else error


def _optional_means(tasks: Sequence[Any]) -> list[str]:
    """Return the metrics that the options of all these tasks bring. The mean of spreads is not the mean's spread."""
    brought = [task.loaded.definition.added_metrics(task.options) for task in tasks if not task.predict_only]
    shared = [metric for metric in brought[0] if all(metric in others for others in brought)] if brought else []
    return [metric.name for metric in shared if metric != SPREAD]


def mend_group(group: Any, results: JsonObject) -> None:
    """Give a group of our tasks our standard errors, and our figures where lm-eval's would be wrong."""
    tasks = group.get_all_tasks()
    configs = group.aggregate_metric_list
    if not configs or not all(hasattr(task, "aggregators") for task in tasks):
        return
    by_size = {config.metric: config.weight_by_size for config in configs}
    unlisted = _optional_means(tasks)  # which a group's file cannot list
    by_size |= dict.fromkeys(unlisted, configs[0].weight_by_size)
    for metric, weight_by_size in by_size.items():
        having = {task.task_name: task.aggregators[metric] for task in tasks if metric in task.aggregators}
        tallies = [tally for aggregator in having.values() for tally in aggregator.tallies]
        if not tallies:
            continue
        strata = None if weight_by_size else [name for name, one in having.items() for _ in one.tallies]
        first = next(iter(having.values()))
        if metric in unlisted:
            results[f"{metric},{FILTER}"] = first.sample(tallies, strata).mean()
            results[f"{metric}_stderr,{FILTER}"] = first.error(tallies, strata)
            continue
        is_plain_mean = not first.metric.from_sums and all(tally.weight == 1 for tally in tallies)
        for key in results:
            if key.startswith(f"{metric}_stderr,"):
                results[key] = first.error(tallies, strata)
            elif key.startswith(f"{metric},") and first.function is mean and not is_plain_mean:
                results[key] = first.sample(tallies, strata).mean()
