"""Compares an answer's item with a gold that is a table's cell, or a figure that was computed from cells."""

import re
from collections.abc import Sequence
from decimal import Decimal

from table_evals.answers.amounts import Amount
from table_evals.answers.bare_text import folded, normalise, plain
from table_evals.answers.clauses import offers_a_rival
from table_evals.answers.expected import expect
from table_evals.answers.structured import items_in, read_answer
from table_evals.answers.units import POWERS
from table_evals.answers.values import Spellings, read_quantity, read_value
from table_evals.answers.writing import texts_of

_FINAL_PARENTHESES = re.compile(r"\(([^()]*+)\)\.?\Z")
_NEAR = Decimal("0.00001")
_HUNDRED = Decimal(100)
_LARGEST_POWER = 300  # of ten, in a figure that is computed with


def read_items(reply: str | None, gold: Sequence[object], question: str = "") -> list[str]:
    """Return the items of a reply's answer, without the empty ones. Only the gold's type and size are used."""
    items = texts_of(items_in(read_answer(reply, expect(gold, question))))
    bare = (item.strip("*` \t") for item in items)  # emphasis may enclose the whole list
    return [item for item in bare if item.strip()]


def read_figure(item: str) -> Amount | None:
    """Read an item as a number, with any words of its unit."""
    return read_quantity(item.strip(), Spellings(nouns=True, euro_thousands=False))


def final_detail(text: str) -> str | None:
    """Return what a text's final parentheses hold, if it has any."""
    found = _FINAL_PARENTHESES.search(folded(plain(text)))
    return found[1] if found else None


def details_agree(ours: str | None, gold: str | None) -> bool:
    """Say whether an answer's final parentheses neither hedge nor differ from the gold's."""
    if ours is None:
        return True
    return ours == gold if gold is not None else not (ours.startswith("or ") or offers_a_rival(ours))


def same_label(item: str, gold: str) -> bool:
    """Say whether an item names the gold's cell. Footnote marks and final parentheses may be left out.

    >>> same_label("Ramp agents", "Ramp Agents (2)"), same_label("north (or east)", "north")
    (True, False)
    """
    if not details_agree(final_detail(item), final_detail(gold)):
        return False
    if normalise(item.rstrip(".")) == normalise(gold.rstrip(".")):
        return True
    ours = read_value(item, Spellings())
    return ours.kind != "null" and ours == read_value(gold, Spellings())


def asks_for_percent(question: str) -> bool:
    return "percent" in question.lower() or "%" in question


def is_close(amount: Amount, gold: float, *, asks_percent: bool, may_be_rounded: bool) -> bool:
    """Say whether an amount is a gold that has no scale, and that may be a share or a percentage.

    A figure of two or more digits that `may_be_rounded` is right if the gold rounds to it.

    >>> is_close(Amount(Decimal("23.7"), unit="%"), 0.23718, asks_percent=True, may_be_rounded=True)
    True
    """
    figure = amount.figure
    _, digits, exponent = figure.as_tuple()
    if abs(int(exponent)) > _LARGEST_POWER:
        return False
    factors = [Decimal(1)]
    if amount.unit.startswith(("%", "percent")):
        factors.append(1 / _HUNDRED)
    elif asks_percent:
        factors += [1 / _HUNDRED, _HUNDRED]
    if amount.scale:
        factors.append(Decimal(10) ** POWERS[amount.scale])
    half_unit = Decimal("0.5").scaleb(int(exponent)) if may_be_rounded and len(digits) > 1 else 0
    return any(abs(figure * factor - Decimal(str(gold))) < _NEAR + half_unit * factor for factor in factors)
