"""Tells what a column is for: a measure, a category, a label, a time or an id. It goes by its name and its cells."""

import re
from enum import Enum, auto

import numpy as np
import pyarrow.compute as pc

from table_evals.answers.dates import MONTHS
from table_evals.generators.frames import ISO_DATE, Frame, FrameColumn, all_match
from table_evals.generators.wording import is_plural, words_of


class Role(Enum):
    AMOUNT = auto()  # a measure that can be added up
    LEVEL = auto()  # a measure that has an average and no total, such as a price or a rate
    CATEGORY = auto()
    LABEL = auto()  # a short text that names its row
    YEAR = auto()
    ISO_DATE = auto()
    WRITTEN_DATE = auto()  # it ends in its year
    ID = auto()
    OTHER = auto()  # no question uses it


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_IDS = _names(
    "id uuid guid key code no nr num number # ref zip zipcode postcode postal phone fax sku isbn ean upc fips index "
    "idx rk pos place pick seed lane bib heat grid order row line seq seqn ssn account"
)
_COUNTERS = _names("line row seq")
_ORDINALS = _names("rank ranking position positions")
_NOT_MEASURES = _names("lat latitude lon lng long longitude timestamp epoch at date time version page")
_NOT_FOR_PEOPLE = _names("path url uri link photo image picture homepage hash token password")
_YEARS = _names("year yr season fy date opened built founded established released elected born died since")
_CATEGORIES = _names(
    "type status class group category kind sex gender race region state county district division zone month quarter "
    "week day weekday hour round level tier grade flag stage phase game episode series track channel floor"
)
_LEVELS = _names(
    "rate ratio percent percentage pct % share avg average mean median min max minimum maximum price age temperature "
    "temp score rating height length width depth speed density per elevation altitude magnitude margin discount "
    "balance growth change index gpa bmi"
)
_AMOUNTS = _names(
    "amount total count quantity qty units sales revenue cost costs profit income spend spending expense expenses "
    "budget tax taxes fee fees salary pay payment freight population people points goals wins losses votes seats "
    "visits clicks hours minutes attendance gold silver bronze area volume value weight"
)
_WRITTEN_DATE = (
    rf"(?i)^((.*\b({'|'.join(month[:3] for month in MONTHS)})[a-z]*\b.*)|\d\d?[./-]\d\d?)[ ,./-](1[5-9]|20)\d\d$"
)
_JSON = r"^[{\[].*[}\]]$"
_UNNAMED = re.compile(r"column \d+|unnamed: \d+|.*[a-z]\.\d", re.IGNORECASE)  # the last repeats a name
_YEAR_RANGE = (1500, 2100)
_FEWEST_VALUES = 2
_MOST_CODES = 10  # whole numbers that stand for answers, as in a survey
_ROWS_PER_CODE = 10
_LARGE_COUNT = 1000  # whole numbers of this size are seldom levels
_LONGEST_TEXT = 40  # characters, on average, of a text that a question can name


def _is_id(column: FrameColumn, words: list[str]) -> bool:
    """`number of rooms` and `price index` are measures, and `room number` is an id."""
    if words[-1] == "index" and len(words) > 1:
        return False
    if not _ORDINALS.isdisjoint(words):
        return True
    if words[-1] == "by" and len(words) > 1:  # such as `opened by`
        return column.is_numeric
    return words[-1] in _IDS or words[0] == "id" or bool(re.search(r"[a-z]I[dD]\d*$|^[A-Z]+ID\d*$", column.name))


def _role_of_numbers(column: FrameColumn, words: list[str]) -> Role:
    numbers = column.numbers[~np.isnan(column.numbers)]
    is_whole = not column.unit and bool((numbers == np.round(numbers)).all())
    could_be_years = is_whole and _YEAR_RANGE[0] <= numbers.min() and numbers.max() <= _YEAR_RANGE[1]
    is_a_count = not _AMOUNTS.isdisjoint(words) or " of " in f" {' '.join(words)} "
    if could_be_years and not _YEARS.isdisjoint(words):
        return Role.YEAR
    if words[-1] in _NOT_MEASURES or (could_be_years and not is_a_count and _LEVELS.isdisjoint(words)):
        return Role.OTHER
    if column.unit == "%" or not _LEVELS.isdisjoint(words):
        return Role.LEVEL
    if is_whole and (words[-1] in _CATEGORIES or words[-1] in _YEARS or words[0] in ("is", "has")):
        return Role.CATEGORY if column.different * 2 <= column.filled else Role.ID
    if is_a_count or column.unit:
        return Role.AMOUNT
    if is_whole and column.is_unique and np.ptp(numbers) + 1 == len(numbers):
        return Role.ID
    is_few = column.different <= min(
        _MOST_CODES, max(column.filled // _ROWS_PER_CODE, _FEWEST_VALUES), column.filled // 3
    )
    if is_whole and is_few:
        return Role.CATEGORY
    counts_things = is_plural(words[-1]) or column.name.isupper() or np.median(numbers) >= _LARGE_COUNT
    return Role.AMOUNT if is_whole and numbers.min() >= 0 and counts_things else Role.LEVEL


def _role_of_text(column: FrameColumn, *, is_id: bool) -> Role:
    if all_match(column.stored, ISO_DATE):
        return Role.ISO_DATE
    if all_match(column.stored, _WRITTEN_DATE):
        return Role.WRITTEN_DATE
    if pc.mean(pc.utf8_length(column.stored)).as_py() > _LONGEST_TEXT or all_match(column.stored, _JSON):
        return Role.OTHER
    with_letters = pc.mean(pc.cast(pc.match_substring_regex(pc.unique(column.stored), r"\pL"), "int8")).as_py()
    has_words = with_letters > 0.5
    if column.different * 3 <= column.filled * 2:
        are_codes = not with_letters and column.different * 3 <= column.filled
        return Role.CATEGORY if has_words or are_codes else Role.OTHER
    return Role.ID if is_id else Role.LABEL if has_words else Role.OTHER


def role_of(column: FrameColumn, frame: Frame, *, is_key: bool) -> Role:
    """Return a column's role. `is_key` says that a database declares it a key."""
    words = words_of(column.name)
    is_stray = _UNNAMED.fullmatch(column.name) and not all(_UNNAMED.fullmatch(one.name) for one in frame.columns)
    if column.different < _FEWEST_VALUES or column.kind == "mixed" or not words or is_stray:
        return Role.OTHER
    is_id = _is_id(column, words)
    if not column.is_numeric:
        return Role.OTHER if words[-1] in _NOT_FOR_PEOPLE else _role_of_text(column, is_id=is_id)
    role = _role_of_numbers(column, words)
    if role is not Role.YEAR and (is_id or is_key) and not column.unit:
        is_shared = column.different * _ROWS_PER_CODE <= column.filled and _COUNTERS.isdisjoint(words)
        return Role.CATEGORY if is_shared else Role.ID
    return role
