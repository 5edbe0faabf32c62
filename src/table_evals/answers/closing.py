"""Chooses the sentence of some prose that gives its answer: the closing one, or the opening one that details follow."""

import re
from collections.abc import Sequence

from table_evals.answers.clauses import is_remark, question_words, without_opening
from table_evals.answers.expected import Expected
from table_evals.answers.formatting import plain
from table_evals.answers.prose import last_conclusion, sentences_of
from table_evals.answers.sentences import LONG_PHRASE, values_in

MOST_REMARKS = 3  # sentences that may follow an answer
_PATTERN = 4  # words with which two sentences end alike
_PLAIN_WORD = re.compile(r"(?<= )[a-z]++")
_VALUE = re.compile(r"\b[0-9A-Z]\w*+")
_STATES_A_RESULT = re.compile(r"there (?:is|are|was|were) |(?:the|your|our) [a-z][^,;]* (?:is|are|was|were) ", re.I)
_NAMES_A_RUNNER_UP = re.compile(r"\b(?:(?:is|was|comes?|came) (?:in )?(?:a close )?(?:second|next)|runners?-up)\b")


def are_parallel(first: str, second: str) -> bool:
    """Say whether two sentences list values in one pattern, as "Oslo has 3. Bern has 4." does, and conclude nothing."""
    ours = _PLAIN_WORD.findall(first)
    theirs = _PLAIN_WORD.findall(second)
    differences = sum(word != other for word, other in zip(ours, theirs, strict=False))
    is_alike = len(ours) == len(theirs) and differences <= (len(ours) > 1)
    is_alike = is_alike or (first.startswith("It is ") and second.startswith("It is ") and len(theirs) < _PATTERN)
    ends_alike = ours[-_PATTERN:] == theirs[-_PATTERN:] and second[-2:-1].islower() and bool(ours)
    has_other_values = _VALUE.findall(first) != _VALUE.findall(second)
    is_a_value = not theirs and len(second.split()) > len(first.split())  # after a heading, or a word such as "Done."
    return (is_alike or ends_alike) and has_other_values and not is_a_value and last_conclusion(second) is None


def _weight(sentence: str, expected: Expected) -> int:
    """Return how much a sentence looks like the answer: it concludes, stresses a value, or echoes the question."""
    echoes = question_words(expected.question).count_in(sentence)
    states = bool(_STATES_A_RESULT.match(without_opening(plain(sentence))))
    return echoes + states + 2 * ("**" in sentence) + 3 * (last_conclusion(sentence) is not None)


def _is_a_detail(sentence: str, expected: Expected) -> bool:
    runner_up = _NAMES_A_RUNNER_UP.search(sentence)
    return is_remark(sentence) or bool(runner_up and not question_words(expected.question).has(runner_up[0]))


def _closing(lines: Sequence[str], expected: Expected) -> str:
    """Return the last sentence that is no remark, or nothing if it only goes on with a list."""
    said = (line.lstrip("# ") for line in lines[-MOST_REMARKS - 2 :])
    sentences = [sentence for line in said for sentence in sentences_of(line)][-MOST_REMARKS - 2 :]
    while len(sentences) > 1 and _is_a_detail(plain(sentences[-1]), expected):
        sentences.pop()
    return "" if len(sentences) > 1 and are_parallel(plain(sentences[-2]), plain(sentences[-1])) else sentences[-1]


def _opening(line: str) -> str:
    first, *later = sentences_of(line.lstrip("# "))
    return "" if later and are_parallel(plain(first), plain(later[0])) else first


def stated_values(opening: str, closing: Sequence[str], expected: Expected, *, is_marked: bool) -> list[str] | None:
    """Return the values that prose gives, from its first line and its last ones. Two that compete give nothing.

    >>> asked = Expected(question="Who has the most wins?")
    >>> stated_values("Oslo has the most wins.", ["Bern won the cup."], asked, is_marked=False)
    ['Oslo']
    """
    if expected.words >= LONG_PHRASE:
        return values_in(plain(opening if is_marked or not closing else closing[-1].lstrip("# ")), expected)
    first = _opening(opening) if opening else ""
    last = _closing(closing, expected) if closing else ""
    at_the_end = values_in(plain(last), expected) if last else None
    if not first or first == last:
        return at_the_end
    if not closing:
        return values_in(plain(first), expected)
    lead = _weight(first, expected) + 2 * is_marked - _weight(last, expected)
    at_the_start = values_in(plain(first), expected) if lead >= 0 or (is_marked and not at_the_end) else None
    if at_the_start is None or at_the_start == at_the_end:
        return at_the_end
    if is_marked or lead > 0:
        return at_the_start if last or is_marked else None
    return None
