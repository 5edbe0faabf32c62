"""The `evaluate` metric of a benchmark that has none of its own: its scorers, on lists of replies and golds."""

from typing import Any

from table_evals.api import Definition, Item, Metric
from table_evals.api.grading import checked_score
from table_evals.api.scores import aggregate
from table_evals.data import golds
from table_evals.errors import InputError, choose
from table_evals.hub.metric import JsonMetric


class DerivedMetric(JsonMetric):
    """A benchmark's scores for one reply to each question."""

    def __init__(self, definition: Definition, **settings: Any) -> None:
        self._definition = definition
        self.citation_key = definition.title or definition.name  # type: ignore[misc]
        super().__init__(config_name=definition.reward_name, **settings)

    def write(self, answer: object) -> str:
        return self._definition.write_value(answer) or ""

    def _compute(
        self, predictions: list[str | None], references: list[str], rules: str | None = None, **columns: Any
    ) -> dict[str, float]:
        """Takes replies, golds, `rules`, and a list for any column of the reward. Returns the scorer's metrics."""
        definition = self._definition
        rules = choose(
            "rules", rules or ("paper" if "paper" in definition.scorers else "corrected"), definition.scorers
        )
        scorer = definition.scorers[rules]
        for name, values in columns.items():
            choose("argument", name, ["rules", *definition.reward.columns])
            if not golds.is_batch(values) or len(values) != len(references):
                raise InputError(f"`{name}` must be a list with one value for each of {len(references)} predictions.")
        listed = {name: golds.items_of(values) for name, values in columns.items()}
        items = []
        for index, (reply, reference) in enumerate(zip(predictions, references, strict=True)):
            gold = definition.reward.gold(reference, {name: values[index] for name, values in listed.items()})
            score = checked_score(definition, rules, scorer.read(reply or "", rules), gold)
            scores = {"answered": float(score.answer is not None), **score.values}
            items.append(Item(id="", cluster="", scores=scores, turns=[], reason="", statistics=score.statistics))
        reported = [*scorer.metrics, Metric("answered", "share")] if rules == "corrected" else scorer.metrics
        return {metric.name: aggregate(items, metric) for metric in reported}
