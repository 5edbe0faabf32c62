"""TabFact's accuracy as an `evaluate` metric."""

from table_evals.hub import metric
from table_evals.scoring import tabfact
from table_evals.scoring.rules import is_paper, mean


class TabfactAccuracy(metric.JsonMetric):
    """The share of replies whose verdict is a TabFact statement's label."""

    citation_key = "Chen et al., TabFact, arXiv:1909.02164"
    example = ("Answer: True", "1")

    def write(self, answer: object) -> str:
        return tabfact.write_line(answer)

    def _compute(self, predictions: list[str | None], references: list[str], rules: str = "paper") -> dict[str, float]:
        """Takes replies, labels of 1 or 0, and `rules`. Returns accuracy and answered."""
        is_paper(rules)  # the two are the same, and any other name is refused
        verdicts = list(map(tabfact.verdict, predictions))
        labels = metric.read_references(tabfact.read_gold, references)
        return {
            "accuracy": mean(verdict == label for verdict, label in zip(verdicts, labels, strict=True)),
            "answered": mean(map(bool, verdicts)),
        }
