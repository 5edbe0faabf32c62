"""Finds the numbers in a text that also holds words. The grammar of `amounts` says what each one is."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from table_evals.answers.amounts import POWER, Amount, read_amount
from table_evals.answers.characters import fold, plain_characters
from table_evals.answers.units import CURRENCY, CURRENCY_SIGNS, SCALE, SHORT_SCALES, measure_of
from table_evals.answers.values import Spellings, read_quantity

_DIGITS = r"(?:[0-9]++(?:(?:[,.]|['’](?=[0-9]{3}\b))[0-9]++)*+|\.[0-9]++)"
_FIGURE = re.compile(
    # Digits in a name, a time, a range or a formula are no figure: `V8`, `1:47`, `10-19`, `\sqrt{2}`.
    r"(?<![\w.^{/-])(?<![0-9][:,])(?=[^\sa-z]|[a-z]{1,3}\W{0,2}[0-9])"
    # Parentheses are a minus around money, or where they are all that a sentence states.
    rf"(?:(?:\A|(?<= is )|(?<= was ))\({_DIGITS}\)|"
    rf"[+-]?(?:(?:{CURRENCY}) ?\({_DIGITS}\)|\((?:{CURRENCY}){_DIGITS}\)|(?:(?:{CURRENCY}) ?[+-]?)?{_DIGITS}))"
    rf"(?:{POWER})?(?![:/^-][0-9])"
    rf"(?:(?: ?(?:{CURRENCY})'?)? ?(?:in )?(?:{SCALE})s?\b| \((?:in )?(?:{SCALE})s?\)"
    rf"|(?: ?[{CURRENCY_SIGNS}]| (?=[a-z]{{2}}))?(?:{'|'.join(SHORT_SCALES)})\b)?"
    rf"(?: ?(?:%|percent\b|per cent\b|(?:{CURRENCY})(?!\w)))?",
    re.IGNORECASE,
)
_NEXT_WORD = re.compile(r" ?((?:[^\W\d]|°)[\w/]*+)")
_TYPE_NAME = re.compile(r"(?:np|numpy)\.[a-z]++\d*+\(([^()]*+)\)")
_MARGIN = re.compile(rf"\s?(?:±|\+/?-)\s*+[-+]?{_DIGITS}(?:[eE][-+]?\d++)?%?")
_WITH_UNITS = Spellings(nouns=True, euro_thousands=False)


class Figure(NamedTuple):
    start: int
    end: int  # after its scale, and any unit of measure
    amount: Amount


def find_figures(text: str) -> Iterator[Figure]:
    """Yield the numbers in digits of a text in plain characters.

    >>> [figure.amount.number for figure in find_figures("The V8 lost $1.5 million, or 3kg, by 1:47.")]
    [Decimal('1.5E+6'), Decimal('3')]
    """
    for found in _FIGURE.finditer(text):
        word = _NEXT_WORD.match(text, found.end())
        end = word.end() if word and measure_of(word[1].lower()) and word[0] != "s" else found.end()
        amount = None if text[end : end + 1].isalnum() else read_quantity(text[found.start() : end], _WITH_UNITS)
        if amount:
            yield Figure(found.start(), end, amount)


def without_margins(text: str) -> str:
    """Return a text in plain characters, less margins such as `± 0.3`, and type names such as `np.float64`."""
    return _MARGIN.sub("", _TYPE_NAME.sub(r"\1", plain_characters(text)))


def gold_numbers(gold: str) -> list[Decimal]:
    """Return the numbers of a gold cell, each with the digits that were printed.

    >>> gold_numbers("[4.0 ± 0.3, $12]")
    [Decimal('4.0'), Decimal('12')]
    """
    amount = read_amount(fold(gold).strip('"'))
    if amount:
        return [amount.number]
    return [figure.amount.number for figure in find_figures(without_margins(gold).replace(",", ", ").replace("/", " "))]
