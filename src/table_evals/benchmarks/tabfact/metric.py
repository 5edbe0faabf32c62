"""TabFact's `evaluate` metric."""

from table_evals.answers import golds
from table_evals.answers.averages import mean
from table_evals.answers.rule_sets import is_paper
from table_evals.api import MetricSpec
from table_evals.benchmarks.tabfact import rules as tabfact


def _compute(predictions: list[str | None], references: list[str], rules: str = "paper") -> dict[str, float]:
    """Takes replies, labels of 1 or 0, and `rules`. Returns accuracy and answered."""
    is_paper(rules)  # the two are the same, and any other name is refused
    verdicts = list(map(tabfact.verdict, predictions))
    labels = golds.read_references(tabfact.read_gold, references)
    return {
        "accuracy": mean(verdict == label for verdict, label in zip(verdicts, labels, strict=True)),
        "answered": mean(map(bool, verdicts)),
    }


TABFACT_ACCURACY = MetricSpec(
    name="tabfact_accuracy",
    description="The share of replies whose verdict is a TabFact statement's label.",
    citation="Chen et al., TabFact, arXiv:1909.02164",
    example=("Answer: True", "1"),
    write_value=tabfact.write_line,
    compute=_compute,
)
