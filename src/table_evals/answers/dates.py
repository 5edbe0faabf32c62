"""Respells a date or a time, as people write it, in the one form that `read_date` is sure of."""

import re

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTH_NUMBERS = {name: n for n, month in enumerate(MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}

_YEAR = "(?P<year>[0-9]{4})"
_DAY = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_NAME = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})\.?"
_DATES = [
    re.compile(pattern)
    for pattern in (
        f"{_YEAR}/(?P<month>[0-9]{{1,2}})/{_DAY}",
        rf"{_DAY}(?P<mark>[./-])(?P<month>0?[1-9]|1[0-2])(?P=mark){_YEAR}",
        rf"(?P<month>[0-9]{{1,2}})(?P<mark>[./-]){_DAY}(?P=mark){_YEAR}",  # only where the day cannot be first
        rf"{_DAY}\.?[ -]{_NAME},?[ -]{_YEAR}",
        f"{_NAME} {_DAY},? {_YEAR}",
    )
]
_MONTH_OF_A_YEAR = re.compile(f"{_NAME},? {_YEAR}")
_TIME = re.compile(r"(?:(?P<date>.+[0-9])(?:t|,? ))?(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?P<second>:[0-9.]{2,9})?")


def _month(text: str) -> int:
    return _MONTH_NUMBERS.get(text) or int(text)


def _date(text: str) -> str:
    for pattern in _DATES:
        found = pattern.fullmatch(text)
        if found:
            return f"{found['year']}-{_month(found['month']):02}-{int(found['day']):02}"
    found = _MONTH_OF_A_YEAR.fullmatch(text)
    return f"{found['year']}-{_month(found['month']):02}" if found else text


def in_iso_form(text: str) -> str:
    """Respell a folded text that is a date or a time, and return any other as it is. The day comes first if it can.

    >>> in_iso_form("03.04.2031"), in_iso_form("4/25/2031 9:30"), in_iso_form("april 2031")
    ('2031-04-03', '2031-04-25 09:30:00', '2031-04')
    """
    timed = _TIME.fullmatch(text)
    if not timed:
        return _date(text)
    time = f"{int(timed['hour']):02}:{timed['minute']}{timed['second'] or ':00'}"
    return f"{_date(timed['date'])} {time}" if timed["date"] else time
