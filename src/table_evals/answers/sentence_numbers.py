"""Reads the numbers that a clause gives as its answer, and leaves those that only say what was asked."""

import re
from decimal import Decimal
from typing import NamedTuple

from table_evals.answers.clauses import COPULA, offers_a_rival, question_words
from table_evals.answers.dates import WRITTEN_DATE
from table_evals.answers.expected import Expected, is_year
from table_evals.answers.figures import find_figures, without_margins
from table_evals.answers.markers import stands_before
from table_evals.answers.numbers import ONES, TENS, TIMES, read_english
from table_evals.answers.units import SCALE
from table_evals.answers.values import NO_UNIT, Spellings, read_value

_I = re.IGNORECASE
_NUMERAL = "|".join((*TENS, *reversed(ONES), *TIMES))
_IN_WORDS = re.compile(rf"\b(?:{_NUMERAL})\b(?:[ -](?:{_NUMERAL}|{SCALE})\b)*+(?!-)", _I)
_COUNTS_ONE = re.compile(r"(?:\A|\b(?:is|was|are|were|ha[sd]|won|(?<!the )only|just|exactly|\w+ed|for|by) )\Z", _I)
_ASIDE = re.compile(rf" \((?!(?:in )?(?:{SCALE})s?\))(?=[^()]*[A-Za-z=+])[^()]*+\)")
_BOUND_BEFORE = re.compile(
    r"(?:\b(?:than|over|under|above|below|at least|at most|up to|top|half of|twice|not|minus|negative|nearly|almost"
    r"|exceed(?:s|ed)?"
    r"|(?<= )all|out of)|[0-9] of(?: the| your)?|[<>≤≥]=?) ?\Z",
    _I,
)
_BOUND_OF_A_YEAR = re.compile(r"\b(?:before|after|until|prior to) \Z", _I)
_NONE = re.compile(r"(?:there (?:is|are|was|were) no|no [a-z]++ (?:was|were|ha[sd]|have|is|are|match)|none of)\b", _I)
_NOT_A_COUNT = re.compile(r"\b(?:data|information|way|column|answer|evidence|table)\b")
_CHANGED_AFTER = re.compile(
    rf"\+|'?s\b| [0-9]++/[0-9]| ?[¼-¾⅐-⅞]"
    rf"| (?!(?:and|to|or|no) )(?:{NO_UNIT})\b| and an? |(?: \w++)? (?:or|and) "
    r"(?:more|less|fewer|so|higher|lower|greater|later|earlier|over|under|above|below|older|up)\b(?! \w)",
    _I,
)
_PLACE = re.compile(r"\b(row|column|line|step|table|page|note)s? (?:[0-9]++(?:,| and|, and) )*+\Z", _I)
_DATING = re.compile(
    r"\b(?:in|for|of|from|to|since|between|during|before|after|until|years?|fiscal|the|Q[1-4])"
    r"(?: [0-9]{4}(?:,| and|, and)?)*+ \Z",
    _I,
)
_ASKS_WHEN = re.compile(r"\b(?:when|years?|season|period|date)\b", _I)
_JOINS_CLAUSES = re.compile(r"\b(?:and|but|while|whereas|or|either|versus|vs)\b|[;,]")
_FALL = re.compile(r"\b(?:(?:decrease|decline|drop|reduction) of|(?:decreased|declined|dropped|fell) by) (?:\w++ )?\Z")
_CHANGE = re.compile(r"\b(?:change|increase|growth)\b", _I)


class _Candidate(NamedTuple):
    start: int
    end: int
    number: Decimal


def _numbers(text: str) -> list[_Candidate]:
    found = [_Candidate(start, end, amount.number) for start, end, amount in find_figures(text)]
    for words in _IN_WORDS.finditer(text):
        number = read_english(words[0].lower())
        is_counted = stands_before(_COUNTS_ONE, text, words.start()) and not text.startswith(" of", words.end())
        is_a_pronoun = number == 1 and (found or not is_counted)
        if number is not None and not is_a_pronoun:
            found.append(_Candidate(words.start(), words.end(), number))
    return sorted(found)


def _is_beside_the_point(clause: str, found: _Candidate, question: str) -> bool:
    """Say whether a number is a bound, or a place in the table."""
    place = stands_before(_PLACE, clause, found.start)
    if place and place[1].lower() not in question.lower():
        return True
    return bool(stands_before(_BOUND_BEFORE, clause, found.start) or _CHANGED_AFTER.match(clause, found.end))


def _candidates(clause: str, expected: Expected) -> list[_Candidate]:
    """A year or a date says when, and so is an answer only to a question that asks that."""
    dates = [range(*date.span()) for date in WRITTEN_DATE.finditer(clause)]
    years = []
    others = []
    for found in _numbers(clause):
        is_in_a_date = any(found.start in date for date in dates)
        could_be_a_year = is_year(read_value(clause[found.start : found.end], Spellings()))
        is_a_bound = could_be_a_year and stands_before(_BOUND_OF_A_YEAR, clause, found.start)
        if is_a_bound or _is_beside_the_point(clause, found, expected.question):
            continue
        if could_be_a_year and (is_in_a_date or not found.start or stands_before(_DATING, clause, found.start)):
            years.append(found)
        elif not is_in_a_date:
            others.append(found)
    if not expected.could_be_years:
        return others
    if not expected.question:
        return sorted(years + others) if clause.startswith("In ") else years or others
    if not _ASKS_WHEN.search(expected.question) and " or " not in expected.question:
        return others or years
    also_years = [one for one in others if is_year(read_value(clause[one.start : one.end], Spellings()))]
    return sorted(years + also_years) if years else others


def _in_the_predicate(clause: str, found: list[_Candidate]) -> list[_Candidate]:
    """Return the 2 of "The number of teams with 10 points is 2", but nothing of "Oslo has 10 and Bern is 2"."""
    copulas = list(COPULA.finditer(clause))
    if not copulas or not clause.lower().startswith("the "):
        return []
    start = copulas[-1].end()
    earlier = [one for one in found if one.start < start]
    if earlier and _JOINS_CLAUSES.search(clause, earlier[0].end, start):
        return []
    return [one for one in found if one.start >= start]


def _written(clause: str, found: _Candidate, question: str) -> str:
    """A change that is "a decrease of 7" is -7."""
    text = clause[found.start : found.end]
    is_a_fall = found.number > 0 and stands_before(_FALL, clause, found.start) and _CHANGE.search(question or clause)
    return f"-{text}" if is_a_fall else text


def says_there_are_none(clause: str) -> bool:
    """Say whether a clause counts nothing, as "No orders were cancelled" does."""
    return bool(_NONE.match(clause)) and not _NOT_A_COUNT.search(clause) and not _JOINS_CLAUSES.search(clause)


def numbers_in(clause: str, expected: Expected) -> list[str] | None:
    """Return the numbers that a clause states, if it has as many as are expected, and no rival.

    >>> numbers_in("There are 12 teams with 3 wins", Expected(question="How many teams have 3 wins?"))
    ['12']
    """
    if any(map(offers_a_rival, _ASIDE.findall(clause))):
        return None
    clause = _ASIDE.sub("", without_margins(clause))
    found = _candidates(clause, expected)
    options = question_words(expected.question).options
    asked = {one.number for one in _numbers(expected.question) if str(one.number) not in options}
    new = [one for one in found if one.number not in asked]
    if expected.size == 1 and len({one.number for one in new}) == 1:
        new = new[-1:]
    if says_there_are_none(clause):
        return ["0"] if not new and expected.size == 1 else None
    is_one_list = len(new) == expected.size and " or " not in clause[new[0].end : new[-1].start] if new else False
    chosen = new if is_one_list else _in_the_predicate(clause, new or found)
    if len(chosen) != expected.size or " or " in clause[chosen[0].end : chosen[-1].start]:
        return None
    is_beside_its_rival = any(
        _JOINS_CLAUSES.fullmatch(clause[min(one.end, other.end) : max(one.start, other.start)].strip())
        for one in chosen
        for other in found
        if other.number != one.number and other not in chosen
    )
    return None if is_beside_its_rival else [_written(clause, one, expected.question) for one in chosen]
