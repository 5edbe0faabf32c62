"""FeTaQA: an answer is a sentence. BLEU is the whole corpus's, so each item gives its counts."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from typing import Any

from table_evals.answers.averages import bag_f1
from table_evals.answers.characters import normalised
from table_evals.answers.figures import find_figures
from table_evals.answers.finder import find_answer
from table_evals.answers.markers import MarkerKind
from table_evals.answers.thinking import visible
from table_evals.answers.writing import texts_of
from table_evals.dataset_builders.fetaqa import FetaqaGold

_ORDERS = 4
_FOLDS = str.maketrans(dict.fromkeys("‘’", "'") | dict.fromkeys("“”", '"') | dict.fromkeys("‐‑‒–—―−", "-") | {"*": ""})
_BETWEEN_NUMBERS = re.compile(r"(\.[0-9]++)\.|[^0-9.,]++|,(?![0-9]{3})|(?<![0-9])[.,]")


def sentence(reply: str | None) -> str:
    r"""Return the paragraph that is marked as the answer, or else the whole reply.

    >>> sentence("Row 3 has it.\nAnswer: Ada won in 2011.")
    'Ada won in 2011.'
    """
    text = visible(reply)
    found = find_answer(text)
    is_marked = found.marker and found.marker.kind is not MarkerKind.EMPHASIS  # which stresses a part of a sentence
    answer = found.text.partition("\n\n")[0] if is_marked else text
    return "\n".join(filter(None, map(str.strip, answer.split("\n"))))


def write_line(value: object) -> str:
    """Return the line that gives a sentence, or some values, as the answer."""
    return "Answer: " + ", ".join(texts_of(value)).strip()


@cache
def _sacrebleu() -> Any:
    from sacrebleu.metrics import BLEU

    return BLEU(tokenize="13a", effective_order=True)


def counts(answer: str, gold: str) -> list[float]:
    """Return sacreBLEU's counts: the two lengths, the n-grams of each order that match, and all of each order."""
    found = _sacrebleu().sentence_score(answer.strip(), [gold.strip()])
    return [found.sys_len, found.ref_len, *found.counts, *found.totals]


def bleu(summed: Sequence[float], orders: int = _ORDERS) -> float:
    """Return BLEU from summed `counts`, as sacreBLEU 1.5 does. Later releases differ where no token matches."""
    length, gold_length, *grams = summed
    matches = grams[:orders]
    totals = grams[_ORDERS : _ORDERS + orders]
    if not totals or not all(totals):
        return 0.0
    logarithms = []
    unmatched_orders = 0
    for matched, total in zip(matches, totals, strict=True):
        unmatched_orders += not matched
        logarithms.append(math.log((matched or 0.5**unmatched_orders) / total))
    return math.exp(sum(logarithms) / orders + min(1 - gold_length / length, 0))


def corrected_bleu(summed: Sequence[float], orders: int = _ORDERS) -> float:
    """Return BLEU, but 0 where not one token matches."""
    _, _, matched_tokens, *_ = summed
    return bleu(summed, orders) if matched_tokens else 0.0


def orders_in(item: Sequence[float]) -> int:
    """Return how many orders one item's BLEU can have, so that a short answer that is exact scores 1."""
    length, *_ = item
    return min(int(length), _ORDERS)


def fold(text: str) -> str:
    """Remove what is only style: case, emphasis, and the shapes of quotes and dashes."""
    return normalised("NFKC", text).translate(_FOLDS).lower()


def _numbers(text: str) -> set[Decimal]:
    """Its sentences are full of scores and seasons, so each number of `3-1` and `2nd` counts, with no sign or scale."""
    return {figure.amount.number for figure in find_figures(_BETWEEN_NUMBERS.sub(r"\1 ; ", fold(text)))}


def number_f1(answer: str, gold: FetaqaGold) -> float | None:
    """Return the F1 of the numbers that the question did not give, or None if the gold has no such number.

    >>> number_f1("In 2011 she got 1,200 and 7.", FetaqaGold("She got 1200 in 2011.", "What did she get in 2011?"))
    0.6666666666666666
    """
    given = _numbers(gold.question)
    wanted = _numbers(gold.text) - given
    return bag_f1(_numbers(answer) - given, wanted) if wanted else None
