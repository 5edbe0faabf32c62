"""FeTaQA's `evaluate` metric."""

from table_evals.answers import golds
from table_evals.answers.averages import mean, mean_if_any, sums
from table_evals.answers.rouge import Rouge, rouge
from table_evals.answers.rule_sets import is_paper
from table_evals.api import MetricSpec
from table_evals.benchmarks.fetaqa import rules as fetaqa
from table_evals.dataset_builders.fetaqa import FetaqaGold


def _compute(
    predictions: list[str | None], references: list[str], questions: list[str], rules: str = "paper"
) -> dict[str, float | None]:
    """Takes replies, golds, questions and `rules`. Returns bleu and answered, with ROUGE or number_f1."""
    answers = list(map(fetaqa.sentence, predictions))
    answered = {"answered": mean(map(bool, answers))}
    if is_paper(rules):
        scores = list(map(rouge, answers, references))
        overlaps = {name: mean(getattr(one, name) for one in scores) for name in Rouge._fields}
        return {"bleu": fetaqa.bleu(sums(map(fetaqa.counts, answers, references))), **overlaps, **answered}
    counts = map(fetaqa.counts, map(fetaqa.fold, answers), map(fetaqa.fold, references))
    numbers = list(map(fetaqa.number_f1, answers, map(FetaqaGold, references, questions)))
    return {"bleu": fetaqa.corrected_bleu(sums(counts)), "number_f1": mean_if_any(numbers), **answered}


FETAQA_BLEU = MetricSpec(
    name="fetaqa_bleu",
    description="Corpus BLEU between replies and FeTaQA's gold sentences, with ROUGE or the F1 of their numbers.",
    inputs=("predictions", "references", "questions"),
    citation="Nan et al., FeTaQA, TACL 10, 2022",
    example=("Answer: the best model is Tern, with 41 points.", "The best model is Tern, with 42 points."),
    compute=_compute,
    as_text=golds.as_commas,
)
