"""`table_evals.load_metric`, beside `table_evals.load_dataset`."""

from pkgutil import resolve_name
from typing import Any

from table_evals.api import Definition, registry
from table_evals.hub.datasets import load_dataset

__all__ = ["load_dataset", "load_metric", "metric_classes", "metric_names"]


def metric_classes() -> dict[str, str]:
    """Return the metrics that have a module of their own, each as "module:Class"."""
    return {name: target for one in registry.definitions() for name, target in one.metric_classes.items()}


def _derived() -> dict[str, Definition]:
    return {one.reward_name: one for one in registry.definitions() if not one.metric_classes}


def metric_names() -> list[str]:
    """Return all that `load_metric` takes."""
    return [*metric_classes(), *_derived()]


def load_metric(name: str) -> Any:
    """Return an `evaluate.Metric`. It needs no network, and processes that use it at once do not collide."""
    if name not in metric_names():
        definition = registry.benchmark_of("metric", name, metric_names())
        own = [one for one in (definition.reward_name, *definition.metric_classes) if one in metric_names()]
        name = own[0]
    if name in metric_classes():
        return resolve_name(metric_classes()[name])(keep_in_memory=True)
    from table_evals.hub.derived_metric import DerivedMetric

    return DerivedMetric(_derived()[name], keep_in_memory=True)
