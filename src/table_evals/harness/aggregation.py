"""Our metrics' aggregations in lm-eval, and standard errors that respect tables.

lm-eval takes questions as independent, and groups' tasks too, though LongTableBench asks the same questions in
seven formats. Its error bars would be several times too narrow, so ours replace them for our tasks only.
"""

from collections.abc import Sequence
from functools import wraps
from typing import Any

from lm_eval import evaluator_utils
from lm_eval.api.group import Group

from table_evals.benchmarks.items import Item, Metric, aggregate, covered_time
from table_evals.scoring.statistics import Sample, estimate


class Tally(float):
    """A doc's score, which sample logs show as a plain number, with what it takes to pool it."""

    __slots__ = ("cluster", "span", "weight")

    weight: int  # how many items it is the mean of; 0 if a rule leaves them all out
    cluster: str
    span: tuple[float, float] | None

    @classmethod
    def of(cls, items: Sequence[Item], metric: Metric) -> "Tally":
        if len(items) == 1:  # nearly every doc, and several times faster
            score = items[0].scores.get(metric.name)
            tally = cls(score or 0)
            tally.weight = int(score is not None)
        else:
            tally = cls(aggregate(items, metric))
            tally.weight = sum(item.scores.get(metric.name) is not None for item in items)
        tally.cluster, tally.span = items[0].cluster, items[0].span
        return tally


def _sample(tallies: Sequence[Tally], strata: Sequence[str] | None = None) -> Sample:
    return Sample.of(tallies, [tally.cluster for tally in tallies], strata, [tally.weight for tally in tallies])


def mean(tallies: Sequence[Tally]) -> float:
    weight = sum(tally.weight for tally in tallies)
    return sum(tally * tally.weight for tally in tallies) / weight if weight else 0.0


def total(tallies: Sequence[Tally]) -> float:
    return float(sum(tallies))


def wall_clock(tallies: Sequence[Tally]) -> float:
    return covered_time(tally.span for tally in tallies)


def _error(sample: Sample) -> float | str:
    error = estimate(sample).error
    return "N/A" if error is None else error


def _mend_group_errors(group: Any, results: dict[str, Any]) -> None:
    tasks = group.get_all_tasks()
    if not all(hasattr(task, "tallies") for task in tasks):
        return
    for config in group.aggregate_metric_list or []:
        pooled = [(task.task_name, tally) for task in tasks for tally in task.tallies.get(config.metric, [])]
        strata = None if config.weight_by_size else [name for name, _ in pooled]
        for key in results:
            if key.startswith(f"{config.metric}_stderr,"):
                results[key] = _error(_sample([tally for _, tally in pooled], strata))


def install() -> None:
    for_metric, aggregate_group = evaluator_utils.stderr_for_metric, Group.aggregate

    @wraps(for_metric)
    def stderr_for_metric(metric: Any, bootstrap_iters: int) -> Any:
        if getattr(metric, "__wrapped__", metric) is mean:
            return lambda tallies: _error(_sample(tallies))
        return for_metric(metric, bootstrap_iters)

    @wraps(aggregate_group)
    def aggregate_with_errors(group: Any, *args: Any, **kwargs: Any) -> Any:
        results = aggregate_group(group, *args, **kwargs)
        _mend_group_errors(group, results)
        return results

    evaluator_utils.stderr_for_metric, Group.aggregate = stderr_for_metric, aggregate_with_errors
