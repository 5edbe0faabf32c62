"""Finds each `evaluate` metric's description. A benchmark that gives none gets one from its scorers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from table_evals.answers import golds
from table_evals.api import Answer, Definition, Item, Metric, MetricSpec
from table_evals.core import registry
from table_evals.core.grading import aggregate, checked_score, given_to
from table_evals.errors import InputError, choose


def _from_scorers(definition: Definition, *, names_rules: bool) -> Callable[..., dict[str, float]]:
    """Without `names_rules`, a metric has one name under both rule sets."""

    def compute(
        predictions: list[str | None],
        references: list[str],
        rules: str | None = None,
        questions: list[str] | None = None,
        **columns: Any,
    ) -> dict[str, float]:
        """Takes replies, golds, `rules`, perhaps `questions`, and a list for any column of the reward.

        Returns the scorer's metrics.
        """
        default = "paper" if "paper" in definition.scorers else "corrected"
        rules = choose("rules", rules or default, definition.scorers)
        scorer = definition.scorers[rules]
        for name, values in columns.items():
            choose("argument", name, ["rules", "questions", *definition.reward.columns])
            if not golds.is_batch(values) or len(values) != len(references):
                raise InputError(f"`{name}` must be a list with one value for each of {len(references)} predictions.")
        listed = {name: golds.items_of(values) for name, values in columns.items()}
        asked = golds.questions_for(references, questions)
        items = []
        for index, (reply, reference) in enumerate(zip(predictions, references, strict=True)):
            gold = definition.reward.gold(reference, {name: values[index] for name, values in listed.items()})
            answer = given_to(rules, scorer, definition.executed(Answer(reply or ""), gold))
            score = checked_score(definition, rules, answer, gold, asked[index])
            scores = {"answered": float(score.answer is not None), **score.values}
            items.append(Item(id="", cluster="", scores=scores, turns=[], reason="", statistics=score.statistics))
        reported = [*scorer.metrics, Metric("answered", "share")] if rules == "corrected" else scorer.metrics
        suffix = "" if names_rules else "_corrected"
        return {metric.name.removesuffix(suffix): aggregate(items, metric) for metric in reported}

    return compute


def _plain_spec(definition: Definition) -> MetricSpec:
    return MetricSpec(
        name=definition.reward_name,
        description="A benchmark's scores for one reply to each question.",
        citation=definition.title or definition.name,
        compute=_from_scorers(definition, names_rules=True),
        write_value=definition.write_value,
    )


def _specs_of(definition: Definition) -> dict[str, MetricSpec]:
    derived = {"compute": _from_scorers(definition, names_rules=False), "write_value": definition.write_value}
    specs = definition.evaluate_metrics or [_plain_spec(definition)]
    return {spec.name: spec if spec.compute else replace(spec, **derived) for spec in specs}  # type: ignore[arg-type]


def metric_names() -> list[str]:
    """Return the name of every metric."""
    return [name for definition in registry.definitions() for name in _specs_of(definition)]


def buildable_metrics() -> list[str]:
    """Return those that have a folder in `metrics`, with a card."""
    return [spec.name for definition in registry.ours() for spec in definition.evaluate_metrics]


def find_metric(name: str) -> tuple[Definition, MetricSpec]:
    """Return the metric of this name, or else the main one of the benchmark or task of this name."""
    for definition in registry.definitions():
        specs = _specs_of(definition)
        if name in specs:
            return definition, specs[name]
    definition = registry.benchmark_of("metric", name, metric_names())
    specs = _specs_of(definition)
    return definition, specs.get(definition.reward_name) or next(iter(specs.values()))
