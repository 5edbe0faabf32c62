"""HiTab: an answer is a list of numbers and labels."""

from collections.abc import Sequence

from table_evals.answers.bare_text import normalise
from table_evals.answers.cells import is_close, read_figure, same_label
from table_evals.answers.pairing import can_pair_off
from table_evals.dataset_builders.hitab import HitabGold

_NEAR = 1e-5
_UNROUNDED = {"div", "average"}  # operations whose golds have six decimals


def _paper_item(item: str | float) -> str | float:
    if not isinstance(item, str):
        return float(item)
    text = item.strip().lower()
    figure = text.removeprefix("(")
    figure = figure[:-1] if figure.endswith(("%", ")")) else figure
    try:
        return float(figure.replace(",", ""))
    except ValueError:
        return normalise(text)


def _paper_match(ours: str | float, gold: str | float) -> bool:
    return abs(ours - gold) < _NEAR if isinstance(ours, float) and isinstance(gold, float) else ours == gold


def paper(items: Sequence[str], gold: HitabGold) -> float:
    """Score as the authors do: the items match place by place.

    >>> gold = HitabGold([37.4, "north"], ["none"], False)
    >>> paper(["37.4%", "North"], gold), paper(["north", "37.4"], gold)
    (1.0, 0.0)
    """
    if len(items) != len(gold.answer):
        return 0.0
    return float(all(map(_paper_match, map(_paper_item, items), map(_paper_item, gold.answer))))


def matches(item: str, wanted: str | float, gold: HitabGold) -> bool:
    """Say whether an item is one of a gold's, under the `corrected` rules. Here parentheses are no minus."""
    number = _paper_item(wanted)
    if not isinstance(number, float):
        return same_label(item, str(wanted))
    amount = read_figure(item.replace("(", "").replace(")", "") if item.startswith("(") else item)
    may_be_rounded = not _UNROUNDED.isdisjoint(gold.aggregation)
    return bool(amount and is_close(amount, number, asks_percent=gold.asks_percent, may_be_rounded=may_be_rounded))


def corrected(items: Sequence[str], gold: HitabGold) -> float:
    """Score with numbers read as people write them. A list of labels may have any order.

    >>> corrected(["31.8%"], HitabGold([0.318182], ["div"], True))
    1.0
    """
    if len(items) != len(gold.answer):
        return 0.0
    if all(isinstance(_paper_item(wanted), str) for wanted in gold.answer):
        return float(can_pair_off([[matches(item, wanted, gold) for item in items] for wanted in gold.answer]))
    return float(all(matches(item, wanted, gold) for item, wanted in zip(items, gold.answer, strict=True)))
