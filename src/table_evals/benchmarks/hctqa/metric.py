"""HCT-QA's `evaluate` metric."""

from table_evals.answers import golds
from table_evals.answers.averages import mean
from table_evals.answers.rule_sets import is_paper
from table_evals.api import MetricSpec
from table_evals.benchmarks.hctqa import rules as hctqa


def _compute(
    predictions: list[str | None], references: list[str], rules: str = "paper", questions: list[str] | None = None
) -> dict[str, float]:
    """Takes replies, gold strings, `rules` and perhaps `questions`.

    Returns precision, recall, f1, cc, answered and skipped.
    """
    read = list(map(hctqa.read_pair, predictions, references, golds.questions_for(references, questions)))
    if is_paper(rules):
        scores = list(map(hctqa.paper, predictions, references))
    else:
        scores = [hctqa.compare(hctqa.count_shared(values), values) for values in read]
    parts = {part: mean(getattr(score, part, None) for score in scores) for part in hctqa.SetScore._fields}
    return parts | {
        "answered": mean(map(hctqa.answered, read)),
        "skipped": mean(score is None for score in scores),
    }


HCT_F1 = MetricSpec(
    name="hct_f1",
    description="Precision, recall, F1 and complete containment between the values of a reply and of an HCT-QA gold.",
    citation="Ahmad et al., HCT-QA, arXiv:2504.20047",
    example=("Oslo || 12 ||", "{Oslo | 12}"),
    as_text=golds.as_bars,
    compute=_compute,
)
