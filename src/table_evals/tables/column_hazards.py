"""Says which uses of a typed column would give a query a wrong result, with no error."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from table_evals.answers.dates import MONTH_NAME
from table_evals.answers.values import Spellings, read_quantity, read_value
from table_evals.tables.typed import MISSING, Typed, is_number

_SAMPLE = 50  # different cells of a column of text
_ISO = re.compile(r"[0-9]{4}[-/][0-9]{2}(?:[-/][0-9]{2})?(?:[ T].*)?|[0-9]{2}:[0-9]{2}[0-9:.]*")
# What the scorer's reader takes for no day: one with a short year or a time, a month, and a time alone.
_LIKE_A_DATE = re.compile(
    rf"(?i)(?:[0-9]{{1,2}}([-/.])(?:[0-9]{{1,2}}|{MONTH_NAME})\1[0-9]{{2,4}}|(?:{MONTH_NAME})[ -][0-9]{{2,4}})(?: .*)?"
    r"|[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?(?: ?[ap]m)?"
)
_TRUTHS = {"true", "false", "yes", "no"}
_DIGITS_FIRST = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+)?(?P<unit>[^0-9]*)")  # SQLite reads such a start as a number


class ColumnUse(Enum):
    SELECTED = auto()
    ADDED = auto()  # or any other arithmetic
    CAST = auto()  # to a number
    SORTED = auto()  # or its least or greatest is taken
    COMPARED = auto()  # by size
    COMPARED_WITH_TEXT = auto()
    AS_AN_ISO_DATE = auto()
    AS_A_TRUTH = auto()  # it is a condition by itself, or is compared with TRUE
    MATCHED_WITH_A_NUMBER = auto()
    TOLD_APART = auto()  # by DISTINCT, GROUP BY, or equality with anything else


AS_A_NUMBER = frozenset([ColumnUse.ADDED, ColumnUse.CAST, ColumnUse.SORTED, ColumnUse.COMPARED])


class Hazard(NamedTuple):
    uses: frozenset[ColumnUse]
    cause: str  # follows "the column NAME"
    fix: str


def _of_numbers(cells: Sequence[str], found: Typed) -> Hazard | None:
    if found.is_guessed:
        marked = next(cell for cell in cells if "," in cell)
        cause = f"has numbers such as {marked}, whose comma could mark decimals or thousands"
        return Hazard(frozenset(ColumnUse), cause, "Write them with a decimal point, and no thousands separator.")
    words = (cell for cell in found.cells if isinstance(cell, str)) if found.kind == "mixed" else ()
    unread = next((word for word in words if any(map(str.isdigit, word))), None)
    if unread:
        return Hazard(AS_A_NUMBER, f"has {unread!r}, which is not read as a number", "Write it as one, or clear it.")
    by_value: dict[object, str] = {}
    for cell, value in zip(cells, found.cells, strict=True) if found.kind == "real" else ():
        if "." in cell and by_value.setdefault(value, cell.strip()) != cell.strip() and not cell.strip().endswith(".0"):
            cause = f"has both {by_value[value]} and {cell.strip()}, which are one number, but may be two codes"
            return Hazard(frozenset([ColumnUse.TOLD_APART]), cause, "Write them alike, or put a letter before each.")
    return None


def _is_a_quantity(text: str) -> bool:
    return any(map(str.isdigit, text)) and (is_number(text) or read_quantity(text, Spellings()) is not None)


def _is_a_date(text: str) -> bool:
    return bool(_LIKE_A_DATE.fullmatch(text)) or (text[-1].isdigit() and read_value(text, Spellings()).kind == "date")


def _of_text(cells: Sequence[str]) -> Hazard | None:
    texts = [text for text in dict.fromkeys(map(str.strip, cells)) if text and text.lower() not in MISSING]
    sample = list(islice(texts, _SAMPLE))
    if not sample:
        return None
    if all(map(_ISO.fullmatch, sample)):
        return Hazard(frozenset([ColumnUse.ADDED]), f"holds text such as {sample[0]}", "Use julianday() on a date.")
    if {text.lower() for text in texts} <= _TRUTHS:
        uses = frozenset([ColumnUse.AS_A_TRUTH, ColumnUse.MATCHED_WITH_A_NUMBER, ColumnUse.ADDED, ColumnUse.CAST])
        return Hazard(uses, "holds words, and not 1 and 0", f"Compare it with the text {sample[0]!r}.")
    dates = list(filter(_is_a_date, sample))
    if 2 * len(dates) > len(sample):
        uses = AS_A_NUMBER | {ColumnUse.COMPARED_WITH_TEXT}
        return Hazard(
            uses, f"has dates such as {dates[0]}, which SQL compares as text", "Write them as 2031-01-31 09:05."
        )
    quantities = list(filter(_is_a_quantity, sample))
    if 2 * len(quantities) <= len(sample):
        if quantities:
            uses = frozenset([ColumnUse.ADDED, ColumnUse.COMPARED])
            return Hazard(
                uses, "is text, as most of its cells are words", "Clear those, or leave them out and CAST it."
            )
        return Hazard(frozenset([ColumnUse.ADDED]), f"holds text such as {sample[0]!r}", "Check the column's name.")
    cause = f"is text, as its cells are not all numbers of one kind: {', '.join(quantities[:3])}"
    starts = [_DIGITS_FIRST.fullmatch(text) for text in texts]
    units = {start and start["unit"] for start in starts}
    reads_both_ways = all(re.search(r"\.[0-9]{3}$|^[^.]*$", text) for text in texts) and "." in "".join(sample)
    if None in units or len(units) > 1 or reads_both_ways:
        return Hazard(AS_A_NUMBER, cause, "Write them as plain numbers, with any unit in a column of its own.")
    uses = frozenset([ColumnUse.COMPARED, ColumnUse.MATCHED_WITH_A_NUMBER])
    if len(set(map(len, texts))) > 1:
        uses |= {ColumnUse.SORTED, ColumnUse.COMPARED_WITH_TEXT}
    return Hazard(uses, cause, "Write CAST(... AS NUMERIC) around it.")


def hazard_of(cells: Sequence[str], found: Typed) -> Hazard | None:
    """Return how a query could be misled by a column that these cells were typed as.

    >>> from table_evals.tables.typed import typed
    >>> ColumnUse.SORTED in hazard_of(["5", "120", "08"], typed(["5", "120", "08"])).uses
    True
    """
    return _of_text(cells) if found.kind == "text" else _of_numbers(cells, found)
