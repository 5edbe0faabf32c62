"""SciTaRC's scores without a judge, as an `evaluate` metric."""

from table_evals.hub import metric
from table_evals.scoring import scitarc
from table_evals.scoring.rules import is_paper, mean
from table_evals.scoring.scitarc_extract import corrected_answer


class AnswerMatch(metric.TextMetric):
    """Whether a prediction is SciTaRC's gold answer: character for character, or however spelt."""

    citation_key = "Wang et al., SciTaRC, arXiv:2603.08910"
    example = ("tern, 0.50", "Tern, 0.5")

    def _compute(self, predictions: list[str | None], references: list[str], rules: str = "paper") -> dict[str, float]:
        """Takes final answers, gold strings and `rules`. Returns match, and under corrected also match_symbolic."""
        if is_paper(rules):
            return {"match": mean(map(scitarc.exact_match, predictions, references))}
        answers = [corrected_answer(prediction or "") for prediction in predictions]
        return {
            "match": mean(map(scitarc.match_corrected, answers, references)),
            "match_symbolic": mean(map(scitarc.match_symbolic, answers, references)),
        }
