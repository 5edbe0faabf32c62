"""WikiTableQuestions' `evaluate` metric."""

from table_evals.answers import golds
from table_evals.answers.answer_line import answer_line, items_of, write_line
from table_evals.answers.averages import mean
from table_evals.answers.rule_sets import is_paper
from table_evals.api import MetricSpec
from table_evals.benchmarks.wikitq import rules as wikitq
from table_evals.dataset_builders.wikitq import read_gold


def _compute(predictions: list[str | None], references: list[str], rules: str = "paper") -> dict[str, float]:
    """Takes replies, golds as JSON text, and `rules`. Returns accuracy and answered."""
    score = wikitq.paper if is_paper(rules) else wikitq.corrected
    answers = [items_of(answer_line(reply)) for reply in predictions]
    return {
        "accuracy": mean(map(score, answers, golds.read_references(read_gold, references))),
        "answered": mean(map(wikitq.is_answered, answers)),
    }


WIKITQ_ACCURACY = MetricSpec(
    name="wikitq_accuracy",
    description="The share of replies whose items are those of a WikiTableQuestions gold.",
    citation="Pasupat and Liang, WikiTableQuestions, arXiv:1508.00305",
    example=("Answer: $48,200", '{"values": ["48200"], "canonical": ["48200.0"]}'),
    write_value=write_line,
    compute=_compute,
)
