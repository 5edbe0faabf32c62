"""HCT-QA's score as an `evaluate` metric."""

from typing import Any

from table_evals.data import golds
from table_evals.hub import metric
from table_evals.scoring import hctqa
from table_evals.scoring.rules import is_paper, mean


class HctF1(metric.TextMetric):
    """Precision, recall, F1 and complete containment between the values of a reply and of an HCT-QA gold."""

    citation_key = "Ahmad et al., HCT-QA, arXiv:2504.20047"
    example = ("Oslo || 12 ||", "{Oslo | 12}")

    def as_text(self, value: Any, what: str) -> str:
        return golds.as_bars(value, what)

    def _compute(self, predictions: list[str | None], references: list[str], rules: str = "paper") -> dict[str, float]:
        """Takes replies, gold strings and `rules`. Returns precision, recall, f1, cc, answered and skipped."""
        scores = list(map(hctqa.paper if is_paper(rules) else hctqa.corrected, predictions, references))
        parts = {part: mean(getattr(score, part, None) for score in scores) for part in hctqa.SetScore._fields}
        return parts | {
            "answered": mean(hctqa.answered(hctqa.values(reply)) for reply in predictions),
            "skipped": mean(score is None for score in scores),
        }
