"""WikiTableQuestions' accuracy as an `evaluate` metric."""

from table_evals.hub import metric
from table_evals.scoring import wikitq
from table_evals.scoring.answer_line import answer_line, items_of, write_line
from table_evals.scoring.rules import is_paper, mean


class WikitqAccuracy(metric.JsonMetric):
    """The share of replies whose items are those of a WikiTableQuestions gold."""

    citation_key = "Pasupat and Liang, WikiTableQuestions, arXiv:1508.00305"
    example = ("Answer: $48,200", '{"values": ["48200"], "canonical": ["48200.0"]}')

    def write(self, answer: object) -> str:
        return write_line(answer)

    def _compute(self, predictions: list[str | None], references: list[str], rules: str = "paper") -> dict[str, float]:
        """Takes replies, golds as JSON text, and `rules`. Returns accuracy and answered."""
        score = wikitq.paper if is_paper(rules) else wikitq.corrected
        answers = [items_of(answer_line(reply)) for reply in predictions]
        return {
            "accuracy": mean(map(score, answers, metric.read_references(wikitq.read_gold, references))),
            "answered": mean(map(wikitq.is_answered, answers)),
        }
