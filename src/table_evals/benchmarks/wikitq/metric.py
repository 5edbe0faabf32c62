"""WikiTableQuestions' `evaluate` metric."""

from table_evals.answers import golds
from table_evals.answers.averages import mean
from table_evals.answers.rule_sets import is_paper
from table_evals.answers.writing import fenced_items
from table_evals.api import MetricSpec
from table_evals.benchmarks.wikitq import rules as wikitq
from table_evals.dataset_builders.wikitq import read_gold


def _compute(
    predictions: list[str | None], references: list[str], rules: str = "paper", questions: list[str] | None = None
) -> dict[str, float]:
    """Takes replies, golds as JSON text, `rules` and perhaps `questions`. Returns accuracy and answered."""
    wanted = golds.read_references(read_gold, references)
    asked = golds.questions_for(references, questions)
    answers = list(map(wikitq.read, predictions, wanted, asked))
    scores = map(wikitq.paper, answers, wanted) if is_paper(rules) else map(wikitq.corrected, answers, wanted, asked)
    return {
        "accuracy": mean(scores),
        "answered": mean(map(wikitq.is_answered, answers)),
    }


WIKITQ_ACCURACY = MetricSpec(
    name="wikitq_accuracy",
    description="The share of replies whose items are those of a WikiTableQuestions gold.",
    citation="Pasupat and Liang, WikiTableQuestions, arXiv:1508.00305",
    example=("Answer: $48,200", '{"values": ["48200"], "canonical": ["48200.0"]}'),
    write_value=fenced_items,
    compute=_compute,
)
