"""Reads the answer in a plain sentence. One that offers more values than the gold has gives none."""

import re

from table_evals.answers.characters import plain_characters
from table_evals.answers.clauses import COPULA, VERB, main_clause, question_words, without_opening
from table_evals.answers.expected import Expected, ValueKind
from table_evals.answers.numbers import LONGEST
from table_evals.answers.sentence_names import date_in, name_in, stated_side
from table_evals.answers.sentence_numbers import numbers_in
from table_evals.answers.values import Spellings, read_quantity, unquoted

LONG_PHRASE = 6  # words. A gold of so many is itself like a sentence
_MOST_ASIDES = 4  # commas of a sentence that part no values
_RESTATED = 0.6  # the share of its words that a subject has from the question
_COMMA = r",(?![0-9]{3}\b)(?<!\b[0-9],(?=[0-9]))"  # but for that of `1,200` or `1,5`
_AND = r",? (?:and|&) "
_AFTER_A_LABEL = r": |(?<![0-9]) [-–—] | [-–—] (?![0-9])|(?<=\S)#(?=\S)"  # but for the dash of `25 - 29`
_LISTS = re.compile(r"[,;] | and ")
_CHOICE = re.compile(r"\b(?:or|either|not)\b")
_FIRST_VERB = re.compile(r" (?:both |all |each )?(?:[a-z]++(?<=ed)|have|had|won|lost|are|were)\b")
_WITH_NOUNS = Spellings(nouns=True)


def split_list(text: str, expected: Expected) -> list[str] | None:
    """Cut `Oslo, Rome and Bern` into its values, if it has as many as are expected.

    >>> split_list("Oslo, 1,200 and Bern.", Expected(size=3)), split_list("Oslo, Rome or Bern", Expected(size=2))
    (['Oslo', '1,200', 'Bern'], None)
    """
    if expected.size < 2 or _CHOICE.search(text):
        return None
    text = text.strip().removesuffix(".")
    listing = r"; (?:and )?|\n" if expected.has_commas else rf"(?:{_COMMA}|;)(?: and )?|\n"
    separators = [listing] if expected.has_and else [listing, f"{_AND}|{listing}"]
    separators.append(f"{separators[-1]}|{_AFTER_A_LABEL}")
    for separator in separators:
        items = [unquoted(item.strip()) for item in re.split(separator, text) if item.strip()]
        if len(items) == expected.size:
            return items
    return None


def _is_a_value(text: str, expected: Expected) -> bool:
    if expected.kind is ValueKind.NUMBER:
        return read_quantity(text, _WITH_NOUNS) is not None
    return len(text.split()) <= expected.words


def _without_the_question(sentence: str, expected: Expected) -> str:
    """Return what follows "Goodwill is", if that is nearer to the gold's length."""
    whole = without_opening(sentence)
    copula = COPULA.search(whole)
    restates = copula and question_words(expected.question).share_of(whole[: copula.start()]) >= _RESTATED
    rest = whole[copula.end() :] if copula and restates else whole
    return min((whole, rest), key=lambda words: abs(len(words.split()) - expected.words))


def _one(sentence: str, expected: Expected) -> str | None:
    keeps_its_stop = expected.words >= LONG_PHRASE or "." in sentence.rpartition(" ")[2][:-1]  # as in `U.S.`
    sentence = sentence if keeps_its_stop else sentence.removesuffix(".")
    if _is_a_value(sentence, expected):
        return sentence
    if expected.kind is ValueKind.TEXT and expected.words >= LONG_PHRASE:
        return None if sentence.endswith(("?", ":")) else _without_the_question(sentence, expected)
    clause = main_clause(sentence, expected.question)
    if not clause or expected.kind is ValueKind.VERDICT:
        return None
    if _is_a_value(clause, expected) and clause != sentence:
        return clause
    if expected.kind is ValueKind.NUMBER:
        is_a_list = _LISTS.search(clause.partition(" (")[0]) and not VERB.search(clause)  # `Tern, 12.8` is two values
        numbers = None if is_a_list else numbers_in(plain_characters(clause), expected)
        side = stated_side(clause, expected) or ""
        return numbers[0] if numbers else side if _is_a_value(side, expected) else None
    if expected.kind is ValueKind.DATE:
        return date_in(clause, expected)
    return name_in(clause, expected)


def _several(sentence: str, expected: Expected) -> list[str] | None:
    items = split_list(sentence, expected)
    if items and all(_is_a_value(item, expected) for item in items):
        return items
    is_a_statement = ": " in sentence or VERB.search(sentence)
    clause = main_clause(sentence, expected.question) if is_a_statement else ""
    if not clause:
        return items and [_one(item, expected.one) or item for item in items]
    if expected.kind is ValueKind.NUMBER:
        return numbers_in(plain_characters(clause), expected) or items
    verb = _FIRST_VERB.search(clause)
    sides = (clause.partition(": ")[2], stated_side(clause, expected), verb and clause[: verb.start()], clause)
    lists = [split_list(side.removeprefix("Both "), expected) for side in sides if side]
    listed = min(filter(None, lists), key=lambda found: sum(map(len, found)), default=items)
    return listed and [_one(item, expected.one) or item for item in listed]


def _enumerates(sentence: str, expected: Expected) -> bool:
    """Say whether a sentence lists far more than the gold has. One value of the right type among them is luck."""
    most = expected.size * (expected.words if expected.has_commas else 1) + _MOST_ASIDES
    if expected.words >= LONG_PHRASE or sentence.count(", ") <= most:
        return False
    return max(part.count(", ") for part in COPULA.split(sentence)[-2:]) > most


def values_in(sentence: str, expected: Expected) -> list[str] | None:
    """Return the values that one sentence gives, which are as many as are expected, or else None.

    >>> values_in("So the towns are Oslo and Bern.", Expected(size=2)), values_in("It is Oslo or Bern.", Expected())
    (['Oslo', 'Bern'], ['Oslo or Bern'])
    """
    if len(sentence) > LONGEST or not expected.size or _enumerates(sentence, expected):
        return split_list(sentence, expected)
    if expected.size > 1:
        return _several(sentence, expected)
    value = _one(sentence, expected)
    return [value] if value else None
