"""Writes numbers and dates in irregular spellings, for the tables of INI questions."""

from datetime import date
from decimal import Decimal
from random import Random

import roman

from table_evals.answers.numbers import ONES, SCALES, TENS


def _words(number: int) -> str:
    if number < 20:
        return ONES[number]
    if number < 100:
        return TENS[number // 10 - 2] + (f"-{ONES[number % 10]}" if number % 10 else "")
    name, size = next((name, size) for name, size in [*SCALES.items(), ("hundred", 100)] if number >= size)
    count, rest = divmod(number, size)
    return f"{_words(count)} {name}" + (f" {'and ' if rest < 100 else ''}{_words(rest)}" if rest else "")


def number(text: str, rng: Random) -> str:
    value, style = Decimal(text), rng.randrange(4)
    whole, _, fraction = text.lstrip("-").partition(".")
    if style == 0 and not fraction and 0 < value < 4000:
        return str(roman.toRoman(int(value)))
    if style == 1:
        digits = "".join(f" {ONES[int(digit)]}" for digit in fraction)
        return ("minus " if value < 0 else "") + _words(int(whole)) + (f" point{digits}" if digits else "")
    if style == 2 and value:
        mantissa, _, exponent = f"{value.normalize():e}".partition("e")
        return f"{mantissa if '.' in mantissa else mantissa + '.0'}×10^{int(exponent):+03d}"
    return text


def day(text: str, rng: Random) -> str:
    """Only spellings with the year first, so that day and month cannot be confused."""
    parsed, style = date.fromisoformat(text), rng.randrange(3)
    parts = (parsed.year, parsed.month, parsed.day)
    if style == 0 and parsed.year < 4000:
        return "-".join(map(roman.toRoman, parts))
    return ".".join(map(_words, parts)) if style == 1 else text
