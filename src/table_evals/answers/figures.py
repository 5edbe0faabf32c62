"""Finds the numbers in a text that may also hold words, currency signs and margins of error."""

import re
from decimal import Decimal

from table_evals.answers.values import CURRENCY_SIGNS, fold, read_amount

NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")

_TYPE_NAME = re.compile(r"(?:np|numpy)\.[a-z]++\d*+")
_MARGIN = re.compile(r"(?:±|\+/?-)\s*+[-+]?(?=\.?\d)\d*+(?:,\d{3}\b)*+(?:\.\d++)?(?:[eE][-+]?\d++)?")
_CURRENCY = re.compile(f"[{CURRENCY_SIGNS}] ?")


def clean(text: str) -> str:
    """Fold each line, and remove currency signs, margins such as `± 0.3`, and type names such as `np.float64`."""
    lines = (fold(line) for line in text.splitlines())
    return _MARGIN.sub("", _TYPE_NAME.sub("", _CURRENCY.sub("", "\n".join(lines))))


def gold_numbers(gold: str) -> list[Decimal]:
    """Return the numbers of a gold cell, each with the digits that were printed.

    >>> gold_numbers("[4.0 ± 0.3, $12]")
    [Decimal('4.0'), Decimal('12')]
    """
    amount = read_amount(fold(gold).strip('"'))
    return [amount.number] if amount else [Decimal(number) for number in NUMBER.findall(clean(gold))]
