"""ROUGE, as the package rouge-score gives it."""

from functools import cache
from typing import Any, NamedTuple


class Rouge(NamedTuple):
    rouge_l: float
    rouge_1: float
    rouge_2: float


@cache
def _scorer() -> Any:
    from rouge_score.rouge_scorer import RougeScorer
    from rouge_score.tokenizers import DefaultTokenizer

    # Left to choose its tokenizer, it logs that, and so sets up the root logger.
    return RougeScorer(["rougeL", "rouge1", "rouge2"], tokenizer=DefaultTokenizer(use_stemmer=False))


def rouge(answer: str, gold: str) -> Rouge:
    """Return the F-measures, without stemming."""
    found = _scorer().score(gold, answer)
    return Rouge(*(float(found[name].fmeasure) for name in ("rougeL", "rouge1", "rouge2")))
