"""Writes dates, times and durations. A date is in ISO order, and has only the parts that its format shows."""

import datetime as dt
import math
import re
from dataclasses import dataclass
from enum import Enum

from table_evals.tables.read.workbooks.codes import Section, TokenKind, UnsupportedFormat

# The `calendar` module's names follow the machine's language.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAY = 86_400
_SECONDS_IN = {"hour": 3600, "minute": 60, "second": 1}
_UNITS = {"y": "year", "e": "year", "b": "year", "g": "era", "m": "month", "d": "day", "h": "hour", "s": "second"}
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?")
_ENGLISH = re.compile(r"|en(-.*)?|[0-9a-f]*09")
# What stands at either end of a date and is only its punctuation, or its word for "year", "day" and so on.
_PUNCTUATION = re.compile(r"[\s.,/:()年月日号时時分秒년월일시분초гр-]*")


class Epoch(Enum):
    """The day that a workbook counts its dates from."""

    EXCEL_1900 = "1900"
    EXCEL_1904 = "1904"
    OPEN_DOCUMENT = "1899"  # as 1900, but without the 29 February that the year did not have

    def serial(self, moment: dt.datetime) -> float:
        """Return the number that stands for a moment."""
        days = (moment - self._zero()) / dt.timedelta(days=1)
        return days - 1 if self is Epoch.EXCEL_1900 and 2 <= days < 61 else days

    def day(self, serial: int) -> tuple[int, int, int, int]:
        """Return the year, month, day and weekday of a whole number."""
        try:
            date = self._zero() + dt.timedelta(days=serial)
        except OverflowError:
            raise UnsupportedFormat("the number is outside the years 1 to 9999") from None
        weekday = date.weekday()
        if self is Epoch.EXCEL_1900 and serial == 60:
            return 1900, 2, 29, weekday
        if self is Epoch.EXCEL_1900 and 1 <= serial < 60:
            date += dt.timedelta(days=1)
        return date.year, date.month, date.day, weekday

    def _zero(self) -> dt.datetime:
        return dt.datetime(1904, 1, 1) if self is Epoch.EXCEL_1904 else dt.datetime(1899, 12, 30)


def iso_serial(text: str, epoch: Epoch) -> float | None:
    """Return the number for a date, time or duration that a file stores in ISO form, or None for other text.

    >>> iso_serial("1900-03-01T12:00:00", Epoch.EXCEL_1900), iso_serial("PT36H", Epoch.EXCEL_1900)
    (61.5, 1.5)
    """
    duration = _DURATION.fullmatch(text)
    if duration:
        days, hours, minutes, seconds = (float(number or 0) for number in duration.groups()[1:])
        return (-1 if duration[1] else 1) * (days + (hours * 3600 + minutes * 60 + seconds) / _DAY)
    is_time = text[2:3] == ":"
    try:
        moment = dt.datetime.fromisoformat(f"1904-01-01T{text}" if is_time else text).replace(tzinfo=None)
    except ValueError:
        return None
    return (Epoch.EXCEL_1904 if is_time else epoch).serial(moment)


@dataclass(frozen=True, slots=True)
class _DatePart:
    unit: str  # empty for literal text
    text: str
    is_elapsed: bool = False


def _unit(text: str) -> str:
    if "/" in text:
        return "half"
    letter = text[0].lower()
    if letter == "a" or (letter == "d" and len(text) > 2):
        return "weekday"
    return _UNITS.get(letter, "")


def _parts(section: Section) -> list[_DatePart]:
    parts: list[_DatePart] = []
    for token in section.tokens:
        if token.kind in (TokenKind.DATE, TokenKind.ELAPSED):
            is_elapsed = token.kind is TokenKind.ELAPSED
            unit = _unit(token.text)
            parts.append(_DatePart("minute" if is_elapsed and unit == "month" else unit, token.text, is_elapsed))
        elif token.kind is TokenKind.DIGIT and token.text == "0" and parts and parts[-1].unit == "fraction":
            parts[-1] = _DatePart("fraction", parts[-1].text + "0")
        elif token.kind is TokenKind.DIGIT and token.text == "0" and len(parts) > 1 and parts[-2].unit == "second":
            parts.append(_DatePart("fraction", "0"))
        elif token.kind in (TokenKind.DIGIT, TokenKind.EXPONENT, TokenKind.GENERAL, TokenKind.TEXT, TokenKind.PERCENT):
            raise UnsupportedFormat("it mixes the letters of dates with the signs of numbers")
        else:
            parts.append(_DatePart("", token.text))
    # `m` is the minute after hours or before seconds, and otherwise the month.
    fields = [index for index, part in enumerate(parts) if part.unit not in ("", "half")]
    units = ["", *(parts[index].unit for index in fields), ""]
    for position, index in enumerate(fields, 1):
        is_in_time = units[position - 1] == "hour" or units[position + 1] == "second"
        if units[position] == "month" and len(parts[index].text) <= 2 and is_in_time:
            parts[index] = _DatePart("minute", parts[index].text)
    return parts


def _remark(parts: list[_DatePart]) -> list[_DatePart]:
    """Keep words beside a date, such as "(estimate)"."""
    return [] if _PUNCTUATION.fullmatch("".join(part.text for part in parts)) else parts


def _in_iso_order(parts: list[_DatePart]) -> list[_DatePart] | None:
    """Return None where ISO has no form for what is shown, as for a day and month without a year."""
    units = {part.unit for part in parts}
    has_time = bool(units & set(_SECONDS_IN))
    if not {"year", "month"} <= units or (has_time and not {"day", "hour", "minute"} <= units):
        return None
    if "weekday" in units and "day" not in units:
        return None
    ordered = [_DatePart("year", "yyyy"), _DatePart("", "-"), _DatePart("month", "mm")]
    if "day" in units:
        ordered += [_DatePart("", "-"), _DatePart("day", "dd")]
    if has_time:
        ordered += [_DatePart("", " "), _DatePart("hour", "hh"), _DatePart("", ":"), _DatePart("minute", "mm")]
    if "second" in units:
        ordered += [_DatePart("", ":"), _DatePart("second", "ss")]
    for part in parts:
        if part.unit == "fraction":
            ordered += [_DatePart("", "."), part]
    fields = [index for index, part in enumerate(parts) if part.unit]
    return _remark(parts[: fields[0]]) + ordered + _remark(parts[fields[-1] + 1 :])


def _has_foreign_names(section: Section, parts: list[_DatePart]) -> bool:
    names = [part for part in parts if part.unit == "weekday" or (part.unit == "month" and len(part.text) > 2)]
    return any(name.text[0] in "aA" or not _ENGLISH.fullmatch(section.locale) for name in names)


class DateWriter:
    """Writes numbers in one section that has the letters of a date or a time."""

    def __init__(self, section: Section, epoch: Epoch) -> None:
        parts = _parts(section)
        self.epoch = epoch
        self.is_duration = section.has(TokenKind.ELAPSED)
        self.has_date = any(part.unit in ("year", "era", "month", "day", "weekday") for part in parts)
        if self.is_duration and self.has_date:
            raise UnsupportedFormat("it mixes a date with elapsed time")
        ordered = _in_iso_order(parts)
        has_era = any(part.unit in ("year", "era") and part.text[0] not in "yY" for part in parts)
        if ordered is None and (has_era or section.other_numerals):
            raise UnsupportedFormat("it asks for another calendar, or for other numerals")
        self.is_iso = ordered is not None
        self.parts = ordered or parts
        self.has_foreign_names = _has_foreign_names(section, self.parts)
        self.has_halves = any(part.unit == "half" for part in self.parts)
        self.decimals = max((len(part.text) for part in parts if part.unit == "fraction"), default=0)
        if self.decimals > 9:
            raise UnsupportedFormat("it has more than nine decimals of a second")

    def write(self, value: float) -> str:
        """Return the text of a number of days."""
        if abs(value) > 1e9:
            raise UnsupportedFormat("the number is too large for a date or a time")
        per_second = 10**self.decimals
        if self.is_duration:
            ticks = math.floor(abs(value) * _DAY * per_second + 0.5)
        elif self.decimals:
            ticks = math.floor(value * _DAY * per_second + 0.5)
        else:
            # A clock does not round up. But sums of times drift, and 8:59:59.995 was meant as 9:00.
            ticks = math.floor(value * _DAY + 0.01)
        seconds, fraction = divmod(ticks, per_second)
        date = self.epoch.day(seconds // _DAY) if self.has_date else (0, 0, 0, 0)
        text = "".join(self._part(part, date, seconds, fraction) for part in self.parts)
        if self.is_iso:
            return re.sub(r" 00:00(:00(\.0+)?)?$", "", text)
        return f"-{text}" if self.is_duration and value < 0 and ticks else text

    def _part(self, part: _DatePart, date: tuple[int, int, int, int], seconds: int, fraction: int) -> str:
        year, month, day, weekday = date
        length = len(part.text)
        if not part.unit:
            return part.text
        if part.is_elapsed:
            return str(seconds // _SECONDS_IN[part.unit]).zfill(length)
        if part.unit == "fraction":
            return str(fraction).zfill(length)
        if part.unit == "year":
            return f"{year:04}" if length > 2 else f"{year % 100:02}"
        if part.unit == "weekday":
            return _WEEKDAYS[weekday][: 3 if length == 3 else None]
        if part.unit == "month" and length > 2:
            return _MONTHS[month - 1][: {3: 3, 5: 1}.get(length)]
        hour = seconds // 3600 % 24
        if part.unit == "half":
            halves = part.text.upper() if length > 3 else part.text.lower()
            return halves.split("/")[hour // 12]
        if self.has_halves:
            hour = hour % 12 or 12
        numbers = {"month": month, "day": day, "hour": hour, "minute": seconds // 60 % 60, "second": seconds % 60}
        return str(numbers[part.unit]).zfill(min(length, 2))
