"""TabFact: a reply's verdict. The authors' models are classifiers, so this reader is ours."""

import re

from table_evals.scoring.answer_line import last_match, visible
from table_evals.scoring.writing import texts_of

ENTAILED = "1"
REFUTED = "0"

_MARKER = re.compile(r"\b(?:answer[*\"' ]*+:|(?:answer|claim|statement) is\b)")
_WORD = re.compile(r"[a-z0-9]++")
_VOTES = dict.fromkeys(("true", "yes", "entailed", "supported"), True) | dict.fromkeys(
    ("false", "no", "refuted", "unsupported"), False
)
_REACH_OF_NOT = 2  # words


def _words_that_decide(text: str) -> list[str]:
    marker = last_match(_MARKER, text)
    lines = text[marker.end() :].split("\n") if marker else reversed(text.split("\n"))
    return next(filter(None, map(_WORD.findall, lines)), [])


def verdict(reply: str | None) -> str:
    """Return `1` for entailed and `0` for refuted. A reply with no verdict, or with both, gives an empty text.

    >>> verdict("It is true that they won, so the claim is not supported."), verdict("True or False")
    ('0', '')
    """
    words = _words_that_decide(visible(reply).lower())
    if words in ([ENTAILED], [REFUTED]):
        return words[0]
    votes = set()
    for place, word in enumerate(words):
        if word in _VOTES:
            is_reversed = "not" in words[max(place - _REACH_OF_NOT, 0) : place]
            votes.add(_VOTES[word] != is_reversed)
    if len(votes) != 1:
        return ""
    return ENTAILED if votes.pop() else REFUTED


def label(text: str) -> str:
    """Return the verdict that a text is, with nothing else in it, or else an empty text.

    >>> label("1.0"), label("False"), label("no rows")
    ('1', '0', '')
    """
    word = text.strip().lower().removesuffix(".0")
    return verdict(word) if word in (ENTAILED, REFUTED, *_VOTES) else ""


def read_gold(text: str) -> str:
    """Read a `reference`."""
    if not label(text):
        raise ValueError("it must be 1 for entailed, or 0 for refuted")
    return label(text)


def write_line(value: object) -> str:
    """Return the line that gives a label, or a program's one value, as the answer."""
    texts = texts_of(value)
    found = label(texts[0]) if len(texts) == 1 else ""
    return f"Answer: {found == ENTAILED}" if found else "Answer: (neither label)"
