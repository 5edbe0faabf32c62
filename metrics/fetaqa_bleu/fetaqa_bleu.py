"""FeTaQA's scores as an `evaluate` metric."""

from table_evals.hub import metric
from table_evals.scoring import fetaqa
from table_evals.scoring.rules import is_paper, mean, mean_if_any, sums


class FetaqaBleu(metric.TextMetric):
    """Corpus BLEU between replies and FeTaQA's gold sentences, with ROUGE or the F1 of their numbers."""

    inputs = ("predictions", "references", "questions")
    citation_key = "Nan et al., FeTaQA, TACL 10, 2022"
    example = ("Answer: the best model is Tern, with 41 points.", "The best model is Tern, with 42 points.")

    def _compute(
        self, predictions: list[str | None], references: list[str], questions: list[str], rules: str = "paper"
    ) -> dict[str, float | None]:
        """Takes replies, golds, questions and `rules`. Returns bleu and answered, with ROUGE or number_f1."""
        answers = list(map(fetaqa.sentence, predictions))
        answered = {"answered": mean(map(bool, answers))}
        if is_paper(rules):
            scores = list(map(fetaqa.rouge, answers, references))
            rouge = {name: mean(getattr(one, name) for one in scores) for name in fetaqa.Rouge._fields}
            return {"bleu": fetaqa.bleu(sums(map(fetaqa.counts, answers, references))), **rouge, **answered}
        counts = map(fetaqa.counts, map(fetaqa.fold, answers), map(fetaqa.fold, references))
        numbers = list(map(fetaqa.number_f1, answers, map(fetaqa.Gold, references, questions)))
        return {"bleu": fetaqa.corrected_bleu(sums(counts)), "number_f1": mean_if_any(numbers), **answered}
