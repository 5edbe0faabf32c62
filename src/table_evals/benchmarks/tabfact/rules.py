"""TabFact: a reply's verdict. The authors' models are classifiers, so this reader is ours."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from table_evals.answers.answer_line import last_match, visible
from table_evals.answers.writing import texts_of
from table_evals.dataset_builders.tabfact import ENTAILED, REFUTED

_LABEL = re.compile(r"\banswer[*\"' ]*+:")
_PHRASE = re.compile(r"\b(?:answer|claim|statement) is\b")
# Such a clause asks, and does not say.
_QUESTION = re.compile(r"\b(?:if|whether)(?: or not)? (?:\w++ ){0,2}(?:answer|claim|statement) is\b[^,.:;\n]*+")
_NO_THING = re.compile(r"(?:(?<=[^\n*:])(?<!answer is)(?<! or) |\()no (?=(?!or\b)[a-z])")  # as in "since no team won"
_AS_A_FLOAT = re.compile(r"\A\s*+([01])\.0\s*+\Z")
# A sentence with one of these supposes, or declines to say.
_DOUBTS = frozenset(
    ("if", "unless", "otherwise", "whether", "cannot", "unable", "unclear", "insufficient", "none", "need")
)
_WORD = re.compile(r"[a-z0-9]++")
_VOTES = dict.fromkeys(("true", "yes", "entailed", "supported"), True) | dict.fromkeys(
    ("false", "no", "refuted", "unsupported"), False
)
_REACH_OF_NOT = 2  # words


def _first_words(lines: Iterable[str]) -> list[str]:
    return next(filter(None, map(_WORD.findall, lines)), [])


def _vote(words: Sequence[str]) -> str:
    if len(words) == 1 and words[0] in (ENTAILED, REFUTED):
        return words[0]
    votes = set()
    for place, word in enumerate(words):
        if word in _VOTES:
            is_reversed = "not" in words[max(place - _REACH_OF_NOT, 0) : place]
            votes.add(_VOTES[word] != is_reversed)
    if len(votes) != 1:
        return ""
    return ENTAILED if votes.pop() else REFUTED


def _without_false_leads(text: str) -> str:
    text = text.lower().replace("n't", " not").replace("n’t", " not")
    return _NO_THING.sub(" any ", _QUESTION.sub(" ", _AS_A_FLOAT.sub(r"\1", text)))


def _last_lines_vote(text: str) -> str:
    words = _first_words(reversed(text.split("\n")))
    is_plain = _DOUBTS.isdisjoint(words) or words[0] in _VOTES
    return _vote(words) if is_plain else ""


def _supposes(text: str, end: int) -> bool:
    """Say whether the sentence that is at this place began with a doubt."""
    start = max(text.rfind(sign, 0, end) for sign in ".\n") + 1
    return not _DOUBTS.isdisjoint(_WORD.findall(text, start, end))


@lru_cache(maxsize=4)  # each rule set, and each count of faults, asks about the same reply
def verdict(reply: str | None) -> str:
    """Return `1` for entailed and `0` for refuted. A reply with no verdict, or with both, gives an empty text.

    >>> verdict("It is true that they won, so the claim is not supported."), verdict("True or False")
    ('0', '')
    """
    text = _without_false_leads(visible(reply))
    labelled = last_match(_LABEL, text)
    text = text[labelled.end() :] if labelled else text
    phrase = last_match(_PHRASE, text)
    if not phrase:
        return _vote(_first_words(text.split("\n"))) if labelled else _last_lines_vote(text)
    said_last = _first_words(text[phrase.end() :].split("\n"))
    is_only_a_verdict = bool(said_last) and all(word in _VOTES or word == "not" for word in said_last)
    if not labelled or (is_only_a_verdict and not _supposes(text, phrase.start())):
        return _vote(said_last)
    before_the_reasons = _PHRASE.split(text, maxsplit=1)[0]
    return _vote(_first_words(before_the_reasons.split("\n"))) or _vote(said_last)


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
