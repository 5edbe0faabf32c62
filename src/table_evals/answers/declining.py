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
_CANNOT_TELL = re.compile(
    r"\A\W*+(?:unknown|n/a|no answer|not applicable|undetermined)\W*+\Z"
    rf"|\b(?:(?<!not ){UNANSWERABLE}|not answerable|(?:can|ca|could|do){_NOT} (?:be )?(?:\w+ly )?{_TELL}"
    rf"|(?:unable|impossible|not possible|not able|no way) to {_TELL})",
    re.IGNORECASE,
)
_DATA_LACKS_IT = re.compile(
    r"\b(?:(?:no|not enough|insufficient|lacks?(?: the)?) (?:\w++ )?(?:data|information|column|field)\b"
    r"|(?:not|\w+n't) (?:available|given|provided|specified|stated|recorded|listed|included|tracked)\b"
    r"|(?:not|\w+n't) in the (?:\w++ )?(?:tables?|data|database)\b"
    rf"|(?:(?:tables?|data|database|dataset|i|we)(?: \w++)?|but(?: it)?) do(?:es)?{_NOT} (?:contain|include|have|show|"
    rf"give|list|record|track|specify|state|mention|cover|name|{_TELL}))",
    re.IGNORECASE,
)
_GUESSES = re.compile(
    r"\b(?:probably|likely|maybe|perhaps|possibly|guess|estimate|assuming|approximately|roughly)\b[^.]*?[0-9A-Z]"
    r"|\b(?i:but|however|so|therefore|or),? (?:(?:it|the \w++|there) (?:is|was|are|were|\w++ be) )?(?!I\b)[$0-9A-Z]"
    r"|\b(?:so|therefore)\b[^.]{0,80}? (?:is|was|are|were) [$0-9]"
    rf"|\bor {UNANSWERABLE}|\b(?:right now|at the moment|try again)\b"  # the last are an outage's words
)
_ASIDE = re.compile(r"(?<=\w) \([^()]*+\)|, (?:although|though|as|while) .*")
_APOLOGY = re.compile(r"(?:I'm |I am )?(?:sorry|unfortunately|(?:good|great) question)\W*+", re.IGNORECASE)
_STATES_A_VALUE = re.compile(r" (?:is|are|was|were) (?:about )?[$0-9A-Z]")
# How a sentence starts that explains the gap or offers help. Any other may be a guess.
_GOES_ON = re.compile(
    r"\W*+(?:I|It|Its|The|There|These|They|This|That|We|You|If|Is|Do|Can|Could|Would|Please|Let|To|Try|Only|So|"
    r"Therefore|Thus|However|Without|Since|Because|No|None|Explanation|Reason|Note)\b"
)


def says_it_cannot_tell(words: str) -> bool:
    """Say whether some words decline to answer, and offer no guess.

    >>> says_it_cannot_tell("The table does not give salaries."), says_it_cannot_tell("I can't tell, but maybe 12.")
    (True, False)
    """
    words = words[:LONGEST]
    words = _ASIDE.sub("", words)
    return bool(_CANNOT_TELL.search(words) or _DATA_LACKS_IT.search(words)) and not _GUESSES.search(words)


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
    first, *later = [one for line in lines for one in sentences_of(line) if not _APOLOGY.fullmatch(one)] or [""]
    if not later:
        return says_it_cannot_tell(first)
    if any(map(_STATES_A_VALUE.search, (first, *later))) or not all(map(_GOES_ON.match, later)):
        return False
    return says_it_cannot_tell(first) or (not found.marker and bool(_CANNOT_TELL.search(later[-1][:LONGEST])))
