"""TAT-QA: an answer is some spans or a number, with a scale. It is compared word by word."""

import re
import string
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from table_evals.benchmarks.tatqa.numbers import factor, is_numeric, value_of
from table_evals.dataset_builders.tatqa import SpanOrNumber, TatqaGold

_ALL_OR_NOTHING = ("arithmetic", "count")
_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_BARE_POINT = re.compile(r"(?<!\d)\.(?=\d)")
_DASH_AS_MINUS = re.compile(r"\A\$?[–‑](?=\$?[\d.])")
_FIGURE = re.compile(r"\d[\d,.]*+(?:[eE][-+]?\d++)?")
_DEBIT = re.compile(r"\([\d\s.,$%]++\)")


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
    Match(exact_match=1.0, f1=1.0, scale=0.0)
    """
    if not answer:
        return TatqaScore()
    items = _in_order(answer)
    candidates = [" ".join(_written(item, scale) for item in items), *_unrounded(items, scale)]
    wanted = " ".join(_written(item, gold.scale) for item in _in_order(gold.answer))
    return _best(map(_words, candidates), _words(wanted), scale, gold)


def _is_one_figure(item: str) -> bool:
    """`is_numeric` looks only at a text's start, and so takes `5 million or 6 million` for 5 million."""
    return is_numeric(item) and len(_FIGURE.findall(item)) == 1


def _mended(item: str) -> str:
    item = _DASH_AS_MINUS.sub("-", item.replace("−", "-"))
    if not _is_one_figure(item):
        return item
    item = _BARE_POINT.sub("0.", item)
    if _DEBIT.search(item):
        item = "-" + re.sub("[()$]", "", item).strip().lstrip("-")
    return item


def _mended_items(answer: SpanOrNumber | Sequence[SpanOrNumber] | None) -> list[str]:
    return [_mended(str(item)) for item in listed(answer) if str(item).strip()]


def _scaled_once(item: str, scale: str) -> str:
    if is_numeric(item) and len(_FIGURE.findall(item)) > 1:
        return f"{item} {scale}".strip()
    value = value_of(item) if is_numeric(item) and factor(item) != 1 else None
    return _written(item, scale) if value is None else f"{value:.4f}"


def _sorted_words(items: Sequence[str], scale: str) -> list[str]:
    return [word for words in sorted(_words(_scaled_once(item, scale)) for item in items) for word in words]


def corrected(answer: SpanOrNumber | Sequence[SpanOrNumber] | None, scale: str, gold: TatqaGold) -> TatqaScore:
    """Score with zero as an answer, signs as reports write them, and no scale applied twice.

    >>> corrected(["($48.6)"], "million", TatqaGold(-48.6, "arithmetic", "million")).exact_match
    1.0
    """
    items = _mended_items(answer)
    if not items:
        return TatqaScore()
    unrounded = _unrounded(items, scale) if _is_one_figure(items[0]) else []
    candidates = [_sorted_words(items, scale), *map(_words, unrounded)]
    return _best(candidates, _sorted_words(_mended_items(gold.answer), gold.scale), scale, gold)
