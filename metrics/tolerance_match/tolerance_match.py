"""LongDA's score as an `evaluate` metric."""

import json
from typing import Any

from table_evals.data import golds
from table_evals.hub import metric
from table_evals.scoring import longda
from table_evals.scoring.reasoning import after_thinking
from table_evals.scoring.rules import is_paper, mean


def _decode(prediction: str | None) -> Any:
    try:
        return json.loads(prediction or "null")
    except (ValueError, RecursionError):
        return prediction


class ToleranceMatch(metric.TextMetric):
    """The share of a LongDA gold's numbers that a prediction gives within a tolerance."""

    citation_key = "Li et al., LongDA, arXiv:2601.02598"
    example = ("[10.4, 0]", "[10.6, 0.9]")

    def as_text(self, value: Any, what: str) -> str:
        return golds.as_json(value, what)

    def _compute(
        self,
        predictions: list[str | None],
        references: list[str],
        rules: str = "paper",
        tolerance: float = longda.TOLERANCE,
    ) -> dict[str, float]:
        """Takes both sides as JSON text, `rules` and `tolerance`. Returns match and coverage."""
        decoded = metric.decode_references(references)
        rule = longda.paper if is_paper(rules) else longda.corrected
        if not is_paper(rules):
            # A gold's text is kept for its printed digits, but the digits of a mapping's keys are no golds.
            references = [
                golds.as_numbers(gold if isinstance(gold, dict) else text, f"references[{index}]")
                for index, (gold, text) in enumerate(zip(decoded, references, strict=True))
            ]
            predictions = [after_thinking(prediction or "") for prediction in predictions]
        scores = [rule(_decode(ours), gold, tolerance) for ours, gold in zip(predictions, references, strict=True)]
        return {"match": mean(score.match for score in scores), "coverage": mean(score.covered for score in scores)}
