"""Reads a whole text as a number or a date, also in irregular spellings such as Roman numerals and English words."""

import re
from datetime import date
from decimal import Context, Decimal

import roman

ONES = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
]  # fmt: skip
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
SCALES = {"trillion": 10**12, "billion": 10**9, "million": 10**6, "thousand": 10**3}
TIMES = {"once": 1, "twice": 2, "thrice": 3}
LONGEST = 1000  # characters; a longer text is never a number or a date

_WORDS = {word: value for value, word in enumerate(ONES)} | {w: 20 + 10 * i for i, w in enumerate(TENS)}
_TIME = re.compile(r"(.+) ([0-9]{1,2}):([0-9]{2}):([0-9]{2}(?:\.[0-9]+)?)")
_DIGIT_DATES = [
    re.compile(pattern.format(y="(?P<y>[0-9]{4})", m="(?P<m>[0-9]{1,2})", d="(?P<d>[0-9]{1,2})"))
    for pattern in ("{y}-{m}-{d}", "{d}/{m}/{y}", r"{m}\.{d}\.{y}", r"{y}\.{m}\.{d}")
]
_TWELVE_DIGITS = Context(prec=12)


def _roman(text: str) -> int | None:
    if not text or text.strip("ivxlcdm"):
        return None
    try:
        return int(roman.fromRoman(text.upper()))
    except roman.RomanError:
        return None


def _below_hundred(words: list[str]) -> int | None:
    values = [_WORDS.get(word, -1) for word in words]
    if len(values) == 1 and values[0] > 0:
        return values[0]
    return sum(values) if len(values) == 2 and values[0] >= 20 and 0 < values[1] < 10 else None


def _whole(words: list[str], scales: list[tuple[str, int]]) -> int | None:
    """Read `<count> <scale> [and] <rest>`, where count and rest use only smaller scales."""
    if not scales:
        return _below_hundred(words)
    (name, size), smaller = scales[0], scales[1:]
    if name not in words:
        return _whole(words, smaller)
    cut = words.index(name)
    count, tail = _whole(words[:cut], smaller), words[cut + 1 :]
    rest = _whole(tail[1:] if tail[0] == "and" else tail, smaller) if tail else 0
    return None if count is None or count >= 1000 or rest is None or rest >= size else count * size + rest


def read_roman(text: str) -> Decimal | None:
    """Read a whole lower-case text as a Roman numeral."""
    numeral = _roman(text)
    return Decimal(numeral) if numeral else None


def read_english(text: str) -> Decimal | None:
    """Read a whole lower-case text as a number in English words."""
    if not (text[:1].isalpha() and text[-1:].isalpha()):
        return None
    if text in TIMES:
        return Decimal(TIMES[text])
    words = text.replace("-", " ").replace(",", " ").split()
    sign = "-" if words[0] == "minus" else ""
    words, fraction = words[len(sign) :], []
    if "point" in words:
        cut = words.index("point")
        words, fraction = words[:cut] or ["zero"], [_WORDS.get(word, 10) for word in words[cut + 1 :]]
        if not fraction or max(fraction) > 9:
            return None
    whole = 0 if words == ["zero"] else _whole(words, [*SCALES.items(), ("hundred", 100)])
    return None if whole is None else Decimal(f"{sign}{whole}.{''.join(map(str, fraction))}")


def without_noise(number: Decimal) -> Decimal:
    """Round a non-integer to 12 significant digits, so that 0.30000000000000004 is 0.3."""
    return number if number == number.to_integral_value() else _TWELVE_DIGITS.plus(number)


def _date_parts(text: str, roman: bool) -> list[int | Decimal | None]:
    for pattern in _DIGIT_DATES:
        if found := pattern.fullmatch(text):
            return [int(found[part]) for part in "ymd"]
    if text.count(".") == 2:
        return [read_english(part.strip()) for part in text.split(".")]
    return [_roman(part) for part in text.split("-")] if roman else []


def read_date(text: str, *, roman: bool = True) -> tuple[date, Decimal] | None:
    """Return the day and the seconds since its midnight.

    >>> read_date("mmx-x-xiv") == read_date("10.14.2010 0:00:00") == read_date("14/10/2010")
    True
    """
    if len(text) > LONGEST:
        return None
    seconds = Decimal(0)
    if timed := _TIME.fullmatch(text):
        if int(timed[2]) > 23 or int(timed[3]) > 59 or Decimal(timed[4]) >= 60:
            return None
        text, seconds = timed[1], int(timed[2]) * 3600 + int(timed[3]) * 60 + Decimal(timed[4])
    parts = _date_parts(text, roman)
    whole = [int(part) for part in parts if part is not None and part == int(part)]
    if len(parts) != 3 or len(whole) != 3:
        return None
    try:
        return date(*whole), seconds
    except (ValueError, OverflowError):
        return None
