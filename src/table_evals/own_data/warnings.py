"""Warns of what is valid in a question set, but may not be what its author meant."""

import difflib
import logging
import math
import re
from collections.abc import Iterable
from typing import Any

from table_evals.answers.literals import read_stretch
from table_evals.answers.structured import flatten

log = logging.getLogger(__name__)

_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_DAY_OR_MONTH = "(?:0?[1-9]|1[0-2])"
_DAY_AND_MONTH = re.compile(rf"{_DAY_OR_MONTH}[./-]{_DAY_OR_MONTH}[./-][0-9]{{4}}")
_OPTIONAL_FIELDS = (
    "ordered", "accept", "unanswerable", "tolerance", "encoding", "sheet", "range", "header", "exclude", "cluster",
)  # fmt: skip
_LIKENESS = 0.85  # `tolerence` and `sheets` are as like a field as this, and `order` is not


def _reading(value: Any) -> str | None:
    if isinstance(value, float) and math.isnan(value):
        return "is read as an empty cell. If the answer is missing, drop the question."
    if not isinstance(value, str):
        return None
    if value.startswith("[") and read_stretch(value):
        return "is one text, not a list. For a list, leave out the quotes around it."
    return "is read with a thousands comma, not as a decimal." if _THOUSANDS_OR_DECIMAL.fullmatch(value) else None


def could_be_misread(value: Any) -> bool:
    """Say whether a value would draw a warning in a gold, or is a date whose month could come first."""
    return _reading(value) is not None or (isinstance(value, str) and bool(_DAY_AND_MONTH.fullmatch(value)))


def warn_of_answer(answer: Any, place: str) -> None:
    """Name each value of a gold that could be misread."""
    for value in flatten(answer):
        reading = _reading(value)
        if reading:
            log.warning("%s: the answer %s %s", place, value, reading)


def warn_of_breakdowns(names: Iterable[str], place: object) -> None:
    """Name each breakdown that looks like a mistyped field."""
    for name in names:
        stem = name.lower().removesuffix("name").strip(" _")
        meant = difflib.get_close_matches(stem, _OPTIONAL_FIELDS, n=1, cutoff=_LIKENESS)
        if name.lower() in _OPTIONAL_FIELDS:
            log.warning("%s: `%s` is only a breakdown where a question has no file that can take it.", place, name)
        elif meant:
            log.warning("%s: `%s` is only a breakdown. Did you mean `%s`?", place, name, meant[0])
