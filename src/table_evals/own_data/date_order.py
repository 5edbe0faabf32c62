"""Settles whether a set's `4/9/2031` is in April or in September, from its other dates."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from table_evals.answers.characters import fold
from table_evals.answers.dates import orders_of
from table_evals.answers.values import Spellings, Value, read_value
from table_evals.errors import InputError
from table_evals.own_data.table_files import View
from table_evals.tables.table import TableError

log = logging.getLogger(__name__)

_IN_DIGITS = re.compile(r"\s*+[0-9]{1,2}[./-][0-9]{1,2}[./-][0-9]{4}\b")
_DAY_FIRST = Spellings()
_MONTH_FIRST = Spellings(month_first=True)


def is_ambiguous(text: str) -> bool:
    """Say whether a text is a date that is another day when its month is taken to come first."""
    return bool(_IN_DIGITS.match(text)) and read_value(text, _DAY_FIRST) != read_value(text, _MONTH_FIRST)


def _shown_by(texts: Iterable[str]) -> set[str]:
    """Return the orders that some of these dates must have, as `4/25/2031` must have the month first."""
    orders = (orders_of(fold(text)) for text in texts if _IN_DIGITS.match(text))
    return {first for possible in orders if len(possible) == 1 for first in possible}


def _fitting(golds: Iterable[Value], cells: Iterable[str]) -> set[str]:
    """Return the orders under which the golds are among the cells."""
    wanted = set(golds)
    readings = {"day": _DAY_FIRST, "month": _MONTH_FIRST}
    return {first for first, way in readings.items() if wanted <= {read_value(cell, way) for cell in cells}}


class DateOrders:
    """A table is read only where a gold is a date, and then once."""

    def __init__(self, tables: Path, views: Sequence[View], golds: Iterable[str]) -> None:
        self._tables = tables
        self._views = views  # of the whole set
        self._in_golds = _shown_by(golds)
        self._dates_of = cache(self._read_dates)

    def _read_dates(self, view: View) -> frozenset[str]:
        with suppress(TableError):  # which is reported where the table is needed for a prompt
            tables = view.read(self._tables)
            return frozenset(cell for table in tables for row in table.rows for cell in row if _IN_DIGITS.match(cell))
        return frozenset()

    def _cells(self, views: Sequence[View]) -> list[str]:
        return [cell for view in views for cell in self._dates_of(view)]

    def _evidence(self, golds: Sequence[str], views: Sequence[View], *, is_needed: bool) -> Iterator[set[str]]:
        """Yield what the question's own tables show, and then what the rest of the set does."""
        cells = self._cells(views)
        yield _shown_by(cells)
        yield self._in_golds
        if is_needed:
            yield _shown_by(self._cells(self._views))
        elif cells:
            yield _fitting((read_value(gold, _DAY_FIRST) for gold in golds), cells)

    def is_month_first(self, golds: Sequence[str], views: Sequence[View], place: str, *, must_tell: bool) -> bool:
        """Say how a question's dates in digits are read, and refuse a gold that could be either of two days."""
        dates = [gold for gold in golds if gold[:1].isalnum() and read_value(gold, _DAY_FIRST).kind == "date"]
        if not dates:
            return False
        unsure = list(filter(is_ambiguous, dates))
        for orders in self._evidence(dates, views, is_needed=bool(unsure)):
            if len(orders) == 1:
                return orders == {"month"}
        for date in unsure if must_tell else ():
            if "." in date[:3]:  # nearly all who write points put the day first
                log.warning("%s: the answer %s is read as day/month/year. Write a date as 2031-04-09.", place, date)
                continue
            raise InputError(
                f"{place}: the answer {date} could have its day or its month first, and the set's other dates do "
                "not settle which. Write it as year-month-day, such as 2031-04-09."
            )
        return False
