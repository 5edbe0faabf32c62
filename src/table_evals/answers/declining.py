"""Tells a reply that says that the data cannot answer the question."""

import re

from table_evals.answers.finder import find_answer
from table_evals.answers.formatting import without_markup
from table_evals.answers.literals import read_stretch
from table_evals.answers.numbers import LONGEST
from table_evals.answers.prose import sentences_of
from table_evals.answers.structured import flatten
from table_evals.answers.thinking import visible
from table_evals.answers.values import as_text

UNANSWERABLE = "unanswerable"  # the gold of such a question

_NOT = r"(?: ?not|n.t)"
_TELL = r"(?:tell|say|know|determin|answer|calculat|comput|find|found|deriv|infer|provid|identif)\w*+"
_DECLINES = re.compile(
    r"\A\W*+(?:unknown|n/a|no answer|not applicable|none of the data|undetermined)\W*+\Z"
    rf"|\b(?:(?<!not ){UNANSWERABLE}|not answerable|(?:can|ca|could|do){_NOT} (?:be )?(?:\w+ly )?{_TELL}"
    rf"|(?:unable|impossible|not possible|not able|no way) to {_TELL}"
    r"|(?:no|not enough|insufficient|lacks?(?: the)?) (?:\w++ )?(?:data|information|column)\b"
    r"|not (?:available|given|provided|specified|stated|recorded|in the (?:tables?|data))\b"
    rf"|(?:tables?|data|database|dataset|i)(?: \w++)? do(?:es)?{_NOT} (?:contain|include|have|show|give|list|record|"
    rf"specify|state|mention|cover|{_TELL}))",
    re.IGNORECASE,
)
_GUESSES = re.compile(
    r"\b(?:probably|likely|maybe|perhaps|possibly|guess|estimate|assuming|approximately|roughly)\b[^.]*?[0-9A-Z]"
    r"|\b(?i:but|however|so|therefore|or),? (?:it|the \w++|there) (?:is|was|are|were|\w++ be) [$0-9A-Z]|\bor [$0-9A-Z]"
)


def says_it_cannot_tell(words: str) -> bool:
    """Say whether some words decline to answer, and offer no guess.

    >>> says_it_cannot_tell("The table does not give salaries."), says_it_cannot_tell("I can't tell, but maybe 12.")
    (True, False)
    """
    words = words[:LONGEST]
    return bool(_DECLINES.search(words)) and not _GUESSES.search(words)


def declines(reply: str | None) -> bool:
    """Say whether a reply's answer is that the data cannot tell. An empty list says that nothing matches."""
    found = find_answer(visible(reply).strip())
    data = read_stretch(found.text)
    if data is not None:
        values = list(flatten(data))
        return len(values) == 1 and says_it_cannot_tell(as_text(values[0]))
    lines = [without_markup(line) for line in found.text.split("\n") if line.strip()]
    if found.hedged or not lines or _GUESSES.search(found.text[-LONGEST:]):
        return False
    first = sentences_of(lines[0])[0]
    last = sentences_of(lines[-1])[-1]
    if found.marker:
        return says_it_cannot_tell(first)
    return says_it_cannot_tell(last) or (says_it_cannot_tell(first) and not re.search(r" (?:is|are) [$0-9A-Z]", last))
