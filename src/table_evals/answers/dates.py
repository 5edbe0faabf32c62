"""Respells a date or a time, as people write it, in the one form that `read_date` is sure of."""

import re

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTH_NUMBERS = {name: n for n, month in enumerate(MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}

MONTH_NAME = "|".join(_MONTH_NUMBERS)  # a pattern

_YEAR = "(?P<year>[0-9]{4})"
_DAY = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_MONTH = "(?P<month>0?[1-9]|1[0-2])"
_NAME = rf"(?P<month>{MONTH_NAME})\.?"
_DAY_FIRST = re.compile(rf"{_DAY}(?P<mark>[./-]){_MONTH}(?P=mark){_YEAR}")
_MONTH_FIRST = re.compile(rf"{_MONTH}(?P<mark>[./-]){_DAY}(?P=mark){_YEAR}")
_PLAIN_DATES = [
    re.compile(f"{_YEAR}/{_MONTH}/{_DAY}"),
    re.compile(rf"{_DAY}\.?[ -](?:of )?{_NAME},?[ -]{_YEAR}"),
    re.compile(f"{_NAME} {_DAY},? {_YEAR}"),
]
# A date as a sentence has it, whole or without its day or its year.
WRITTEN_DATE = re.compile(
    rf"\b(?:[0-9]{{1,2}}(?:st|nd|rd|th)? (?:of )?(?:{MONTH_NAME})\b(?:,? [0-9]{{4}})?"
    rf"|(?:{MONTH_NAME})\.? (?:[0-9]{{1,2}}(?:st|nd|rd|th)?\b(?:,? [0-9]{{4}})?|[0-9]{{4}})"
    r"|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}|[0-9]{1,2}[./][0-9]{1,2}[./][0-9]{4})\b",
    re.IGNORECASE,
)
_MONTH_OF_A_YEAR = re.compile(f"{_NAME},? {_YEAR}")
_TIME = re.compile(r"(?:(?P<date>.+[0-9])(?:t|,? ))?(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?P<second>:[0-9.]{2,9})?")


def _month(text: str) -> int:
    return _MONTH_NUMBERS.get(text) or int(text)


def _date(text: str, month_first: bool) -> str:
    in_digits = (_MONTH_FIRST, _DAY_FIRST) if month_first else (_DAY_FIRST, _MONTH_FIRST)
    for pattern in (*in_digits, *_PLAIN_DATES):
        found = pattern.fullmatch(text)
        if found:
            return f"{found['year']}-{_month(found['month']):02}-{int(found['day']):02}"
    found = _MONTH_OF_A_YEAR.fullmatch(text)
    return f"{found['year']}-{_month(found['month']):02}" if found else text


def in_iso_form(text: str, *, month_first: bool = False) -> str:
    """Respell a folded date or time, and return any other text as it is. By default the day is first if it can be.

    >>> in_iso_form("03.04.2031"), in_iso_form("4/25/2031 9:30"), in_iso_form("april 2031")
    ('2031-04-03', '2031-04-25 09:30:00', '2031-04')
    """
    timed = _TIME.fullmatch(text)
    if not timed:
        return _date(text, month_first)
    time = f"{int(timed['hour']):02}:{timed['minute']}{timed['second'] or ':00'}"
    return f"{_date(timed['date'], month_first)} {time}" if timed["date"] else time


def orders_of(text: str) -> set[str]:
    """Return which of "day" and "month" can come first in a folded date in digits. Any other text has neither.

    >>> sorted(orders_of("4/9/2031")), orders_of("4/25/2031 9:30")
    (['day', 'month'], {'month'})
    """
    timed = _TIME.fullmatch(text)
    day = (timed["date"] or "") if timed else text
    return {first for first, pattern in (("day", _DAY_FIRST), ("month", _MONTH_FIRST)) if pattern.fullmatch(day)}
