"""LongTableBench's score as an `evaluate` metric."""

from typing import Any

from table_evals import metric
from table_evals.errors import InputError
from table_evals.scoring import longtablebench, longtablebench_paper
from table_evals.scoring.rules import is_paper, mean


class StructuredF1(metric.TextMetric):
    """F1 between the list or the row in a reply and a LongTableBench gold."""

    citation_key = "Li et al., LongTableBench, Findings of EMNLP 2025"

    def _compute(
        self,
        predictions: list[str | None],
        references: list[str],
        question_types: list[str] | None = None,
        rules: str = "paper",
    ) -> dict[str, Any]:
        """Takes replies, golds as JSON text, `rules` and perhaps `question_types`. Returns f1, and f1 by type."""
        score = longtablebench_paper.score if is_paper(rules) else longtablebench.score
        scores = list(map(score, predictions, metric.decode_references(references)))
        if question_types is None:
            return {"f1": mean(scores)}
        if len(kinds := list(question_types)) != len(scores):
            raise InputError(f"There are {len(kinds)} question_types for {len(scores)} predictions.")
        by_type = {
            kind: mean(s for s, k in zip(scores, kinds, strict=True) if k == kind) for kind in dict.fromkeys(kinds)
        }
        return {"f1": mean(scores), "f1_by_type": by_type}
