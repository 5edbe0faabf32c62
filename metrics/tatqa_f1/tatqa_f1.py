"""TAT-QA's scores as an `evaluate` metric."""

from table_evals.hub import metric
from table_evals.scoring import tatqa, tatqa_reply
from table_evals.scoring.rules import is_paper, mean


class TatqaF1(metric.JsonMetric):
    """Exact match and F1 between the answer and scale of a reply and those of a TAT-QA gold."""

    citation_key = "Zhu et al., TAT-QA, ACL 2021"
    example = (
        "Answer: 48.6 million Scale: million",
        '{"answer": 48.6, "answer_type": "arithmetic", "scale": "million"}',
    )

    def write(self, answer: object) -> str:
        return tatqa_reply.from_value(answer).to_reply()

    def _compute(self, predictions: list[str | None], references: list[str], rules: str = "paper") -> dict[str, float]:
        """Takes replies, golds as JSON text, and `rules`. Returns exact_match, f1, scale and answered."""
        score = tatqa.paper if is_paper(rules) else tatqa.corrected
        answers = list(map(tatqa_reply.read, predictions))
        golds = metric.read_references(tatqa.read_gold, references)
        scores = [score(answer.items, answer.scale, gold) for answer, gold in zip(answers, golds, strict=True)]
        means = {name: mean(getattr(one, name) for one in scores) for name in tatqa.Match._fields}
        return means | {"answered": mean(any(answer.items) for answer in answers)}
