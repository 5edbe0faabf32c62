"""TAT-QA: an answer is some spans or a number, with a scale. It is compared word by word."""

import re
import string
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from table_evals.answers.amounts import Amount
from table_evals.answers.characters import plain_characters, with_line_breaks
from table_evals.answers.units import POWERS, measure_of
from table_evals.answers.values import Spellings, read_gold_value, read_quantity, spellings_for
from table_evals.benchmarks.tatqa.numbers import PERCENT, factor, is_numeric, value_of
from table_evals.dataset_builders.tatqa import SpanOrNumber, TatqaGold

_ALL_OR_NOTHING = ("arithmetic", "count")
_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_PLAIN = Spellings()
_NAMED_SCALES = (*POWERS, "percent")


class TatqaScore(NamedTuple):
    """The better of two is the greater."""

    exact_match: float = 0.0
    f1: float = 0.0
    scale: float = 0.0  # 1 if it is the gold's, letter for letter


def listed(answer: SpanOrNumber | Sequence[SpanOrNumber] | None) -> list[SpanOrNumber]:
    """Return an answer's items."""
    if answer is None:
        return []
    return [answer] if isinstance(answer, str | int | float) else list(answer)


def _written(item: str, scale: str) -> str:
    value = value_of(item) if is_numeric(item) else None
    if value is None:
        return f"{item} {scale}" if scale else item
    return f"{value if '%' in item else round(value, 2) * factor(scale):.4f}"


def _unrounded(items: Sequence[str], scale: str) -> list[str]:
    """Return the second candidate, if there is one. By it, 0.1234 with no scale is 12.34 percent."""
    if len(items) != 1 or scale or "%" in items[0] or not is_numeric(items[0]):
        return []
    value = value_of(items[0])
    return [] if value is None else [f"{value:.4f}"]


def _words(text: str) -> list[str]:
    words = []
    for piece in text.lower().split(" "):
        bare = piece if is_numeric(piece) else piece.translate(_PUNCTUATION)
        words += _ARTICLE.sub(" ", str(value_of(bare)) if is_numeric(bare) else bare).split()
    return words


def _compare(ours: Sequence[str], wanted: Sequence[str], answer_type: str) -> TatqaScore:
    exact = float(ours == wanted)
    if exact or answer_type in _ALL_OR_NOTHING:
        return TatqaScore(exact, exact)
    shared = len(set(ours) & set(wanted))
    if not shared:
        return TatqaScore()
    # In this order of operations, a half is rounded as the authors' floats round it.
    precision = shared / len(set(ours))
    recall = shared / len(set(wanted))
    return TatqaScore(0.0, round(2 * precision * recall / (precision + recall) * 100) / 100)


def _best(candidates: Iterable[Sequence[str]], wanted: Sequence[str], scale: str, gold: TatqaGold) -> TatqaScore:
    best = max(_compare(words, wanted, gold.answer_type) for words in candidates)
    return best._replace(scale=float(scale == gold.scale))


def _in_order(answer: SpanOrNumber | Sequence[SpanOrNumber]) -> list[str]:
    """Numbers sort by their values. A mix of texts and numbers, at which the authors' scorer stops, sorts as text."""
    items = listed(answer)
    has_text = any(isinstance(item, str) for item in items)
    return [str(item) for item in sorted(items, key=str if has_text else float)]


def paper(answer: SpanOrNumber | Sequence[SpanOrNumber] | None, scale: str, gold: TatqaGold) -> TatqaScore:
    """Score as the authors do.

    >>> paper(["48,600"], "thousand", TatqaGold(48.6, "arithmetic", "million"))
    TatqaScore(exact_match=1.0, f1=1.0, scale=0.0)
    """
    if not answer:
        return TatqaScore()
    items = _in_order(answer)
    candidates = [" ".join(_written(item, scale) for item in items), *_unrounded(items, scale)]
    wanted = " ".join(_written(item, gold.scale) for item in _in_order(gold.answer))
    return _best(map(_words, candidates), _words(wanted), scale, gold)


def _figure(amount: Amount, scale: str, *, is_rounded: bool) -> str:
    """Return a number as the authors write it. A scale in the item itself takes the place of the answer's."""
    figure = float(amount.figure)
    if amount.unit == "%":
        return f"{round(figure * PERCENT, 4):.4f}"
    times = 10 ** POWERS[amount.scale] if amount.scale else factor(scale)
    return f"{(round(figure, 2) if is_rounded else figure) * times + 0:.4f}"


def _phrase_words(item: str, scale: str) -> list[str]:
    text = plain_characters(with_line_breaks(item)).replace("\n", " ")
    return _words(f"{text} {scale}" if scale in _NAMED_SCALES else text)


def _item_words(item: str, scale: str, spellings: Spellings, measure: str, *, is_rounded: bool) -> list[str]:
    """`measure` is the gold's unit, such as years. An item may leave it out."""
    amount = read_quantity(item, spellings)
    if amount is None:
        return _phrase_words(item, scale)
    other_unit = amount.unit if measure and amount.unit != measure else ""
    return _words(_figure(amount, scale, is_rounded=is_rounded)) + other_unit.split()


def _texts(answer: SpanOrNumber | Sequence[SpanOrNumber] | None) -> list[str]:
    return [str(item) for item in listed(answer) if str(item).strip()]


def _joined(items: Iterable[list[str]]) -> list[str]:
    return [word for item in sorted(items) for word in item]


def corrected(answer: SpanOrNumber | Sequence[SpanOrNumber] | None, scale: str, gold: TatqaGold) -> TatqaScore:
    """Score with zero as an answer, signs as reports write them, and no scale applied twice.

    >>> corrected(["($48.6)"], "million", TatqaGold(-48.6, "arithmetic", "million")).exact_match
    1.0
    """
    items = _texts(answer)
    if not items:
        return TatqaScore()
    wanted = _texts(gold.answer)
    values = [read_gold_value(item, _PLAIN) for item in wanted]
    if all(value.is_code for value in values):
        return _best([sorted(items)], sorted(wanted), scale, gold)
    spellings = spellings_for(values, _PLAIN)
    scores = []
    if any(value.kind == "number" for value in values):
        measure = next((value.unit for value in values if measure_of(value.unit)), "")
        theirs = _joined(_item_words(item, gold.scale, _PLAIN, measure, is_rounded=True) for item in wanted)
        ours = [
            _joined(_item_words(item, scale, spellings, measure, is_rounded=is_rounded) for item in items)
            for is_rounded in (True, False)
        ]
        scores.append(_best(ours, theirs, scale, gold))
    are_phrases = not any(map(is_numeric, wanted)) and not any(read_quantity(item, spellings) for item in items)
    if are_phrases or not scores:
        ours = [_joined(_phrase_words(item, scale) for item in items)]
        scores.append(_best(ours, _joined(_phrase_words(item, gold.scale) for item in wanted), scale, gold))
    return max(scores)
