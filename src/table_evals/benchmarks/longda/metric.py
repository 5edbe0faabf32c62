"""LongDA's `evaluate` metric."""

import json
from typing import Any

from table_evals.answers import golds
from table_evals.answers.averages import mean
from table_evals.answers.rule_sets import is_paper
from table_evals.answers.thinking import after_thinking
from table_evals.api import MetricSpec
from table_evals.benchmarks.longda import rules as longda
from table_evals.dataset_builders.longda import TOLERANCE


def _decode(prediction: str | None) -> Any:
    try:
        return json.loads(prediction or "null")
    except (ValueError, RecursionError):
        return prediction


def _compute(
    predictions: list[str | None],
    references: list[str],
    rules: str = "paper",
    tolerance: float = TOLERANCE,
    questions: list[str] | None = None,
) -> dict[str, float]:
    """Takes both sides as JSON text, `rules`, `tolerance` and perhaps `questions`. Returns match and coverage."""
    decoded = golds.decode_references(references)
    if is_paper(rules):
        scores = [
            longda.paper(_decode(ours), gold, tolerance) for ours, gold in zip(predictions, references, strict=True)
        ]
    else:
        # A gold's text is kept for its printed digits, but the digits of a mapping's keys are no golds.
        references = [
            golds.as_numbers(gold if isinstance(gold, dict) else text, f"references[{index}]")
            for index, (gold, text) in enumerate(zip(decoded, references, strict=True))
        ]
        scores = [
            longda.corrected(_decode(after_thinking(ours or "")), gold, tolerance, question)
            for ours, gold, question in zip(
                predictions, references, golds.questions_for(references, questions), strict=True
            )
        ]
    return {"match": mean(score.match for score in scores), "coverage": mean(score.covered for score in scores)}


TOLERANCE_MATCH = MetricSpec(
    name="tolerance_match",
    description="The share of a LongDA gold's numbers that a prediction gives within a tolerance.",
    citation="Li et al., LongDA, arXiv:2601.02598",
    example=("[10.4, 0]", "[10.6, 0.9]"),
    compute=_compute,
)
