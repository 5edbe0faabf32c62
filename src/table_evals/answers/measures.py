"""Tells the numbers of a gold that measure something from those that name something, such as years and ids."""

import re
from collections.abc import Sequence

from table_evals.answers.expected import is_year
from table_evals.answers.pairing import ValueRow
from table_evals.answers.values import Value

_ASKS_FOR_AN_AMOUNT = re.compile(r"\b(?:how (?:many|much|long|far)|total|sum|average|mean|count|amount)\b", re.I)
_ASKS_FOR_A_YEAR = re.compile(r"\b(?:(?:which|what|each|per|by) (?:\w++ )?years?|when)\b", re.IGNORECASE)
_NAMES_AN_ID = re.compile(
    r"(?:\b|_)(?:ids?|identifiers?|codes?|zip|postcodes?|skus?)\b(?![ :=#]*+\w*[0-9])"
    r"|\b(?!the |total |what |average )[a-z]++ numbers?\b(?! of| [0-9])",
    re.IGNORECASE,
)
_ASKS_WHICH = re.compile(r"\W*+(?:which|who)\b", re.IGNORECASE)
_PICKS = re.compile(r" (?:with|that ha[sd]) the (?:most|least|\w+est)\b")
_CONDITION = re.compile(r" (?:of|for|with|in|that|whose|where|by|ha[sd]|have|did|does) ")


def _is_whole(value: Value) -> bool:
    return value.kind == "number" and value.spelling.isdigit()


def _exact(value: Value) -> Value:
    return value._replace(is_exact=True)


def _in_rows(rows: Sequence[ValueRow], question: str) -> list[ValueRow]:
    """A column names its rows if it holds years, or whole numbers that come before every measure."""
    columns = list(zip(*rows, strict=True))
    numeric = [index for index, column in enumerate(columns) if any(value.kind == "number" for value in column)]
    naming: set[int] = set()
    for index in numeric:
        is_the_only_measure = index == numeric[-1] and not naming and _ASKS_FOR_AN_AMOUNT.search(question)
        holds_years = all(map(is_year, columns[index])) and (
            _ASKS_FOR_A_YEAR.search(question) or not is_the_only_measure
        )
        leads = index == 0 and (len(numeric) > 1 or not _ASKS_FOR_AN_AMOUNT.search(question))
        is_asked_for = index == numeric[0] and len(numeric) > 1 and _NAMES_AN_ID.search(question)
        if holds_years or ((leads or is_asked_for) and all(map(_is_whole, columns[index]))):
            naming.add(index)
    return [tuple(_exact(value) if index in naming else value for index, value in enumerate(row)) for row in rows]


def _in_a_list(values: Sequence[Value], question: str) -> list[Value]:
    has_fractions = any(value.kind == "number" and not _is_whole(value) for value in values)
    subject = _CONDITION.split(question, maxsplit=1)[0]  # "What is the revenue" of the store with the lowest id
    could_be_years = _ASKS_FOR_A_YEAR.search(question) or not _ASKS_FOR_AN_AMOUNT.search(subject) or has_fractions
    points_to_one = _ASKS_WHICH.match(subject) or _NAMES_AN_ID.search(subject) or _PICKS.match(question, len(subject))
    asks_for_a_name = points_to_one and not _ASKS_FOR_AN_AMOUNT.search(subject)
    are_names = asks_for_a_name and all(map(_is_whole, values)) and (len(values) != 2 or " and " not in question)
    first_is_a_name = len(values) > 1 and (asks_for_a_name or _NAMES_AN_ID.search(subject))
    return [
        _exact(value)
        if are_names or (could_be_years and is_year(value)) or (first_is_a_name and place == 0 and _is_whole(value))
        else value
        for place, value in enumerate(values)
    ]


def sparing_names(gold: Sequence[ValueRow], question: str) -> list[ValueRow]:
    """Return a gold whose years and ids must be matched exactly, whatever its tolerance."""
    widths = set(map(len, gold))
    if widths == {1}:
        return [(value,) for value in _in_a_list([value for (value,) in gold], question)]
    return _in_rows(gold, question) if len(widths) == 1 else list(gold)
