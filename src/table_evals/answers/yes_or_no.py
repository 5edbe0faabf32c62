"""Reads whether a reply says yes or no, in any of the usual words for them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from table_evals.answers.finder import FoundAnswer
from table_evals.answers.formatting import unbold, without_markup
from table_evals.answers.markers import CONCLUDING
from table_evals.answers.numbers import LONGEST
from table_evals.answers.prose import sentences_of

VOTES = dict.fromkeys(("true", "yes", "entailed", "supported", "correct", "accurate"), True) | dict.fromkeys(
    ("false", "no", "refuted", "unsupported", "incorrect", "inaccurate", "untrue", "contradicted"), False
)
_VOTE = rf"(?:not )?(?:{'|'.join(VOTES)})\b"
_ANY_VOTE = re.compile(_VOTE)
_MORE_VOTES = rf"(?:(?:\W++|\W++(?:or|and|nor|maybe|perhaps)\W++)+{_VOTE}(?! (?!or\b)[a-z]))*+"
_EMPHATIC = r"(?:(?:indeed|therefore|thus|actually|also|entirely|fully|clearly|completely|likely|factually|deemed) )*+"
_QUOTED = re.compile(r""""[^"]{12,}+"|“[^”]{12,}+”""")
# Such a clause asks, and does not say.
_ASKS = re.compile(r"\b(?:if|whether)(?: or not)? (?:\w++ ){0,2}(?:answer|claim|statement)\b[^,.:;]*+")
_DOUBTS = re.compile(
    r"\b(?:if|unless|otherwise|whether|cannot|can not|unable|unclear|neither|part|partly|partially)\b"
    r"|\bnot (?:believe|think|say|mean|sure|confirm)\b|\bno (?:evidence|proof|way)\b"
    r"|\b(?:although|though|while) it\b"
)
_NAMES_THE_CLAIM = re.compile(r"\b(?:statement|claim|assertion|verdict|conclusion)\b")
_CLAIM = re.compile(rf"{_NAMES_THE_CLAIM.pattern}|(?:\A\W*+(?:\w++,? )?|, )(?:it|this|that) is\b")
_SAYS = re.compile(
    rf"\b(?:(?:is|(?<!statement to )(?<!claim to )(?<!ould )(?<!might )(?<!may )be|was|appears|seems)[\s:\"']++"
    r"|(?:mak(?:es|ing)|renders) the (?:statement|claim) )"
    rf"(?P<said>{_EMPHATIC}(?:not {_EMPHATIC})?{_VOTE}(?<!\bno){_MORE_VOTES})"
)
_OPENS = re.compile(
    rf"\W*+(?:{CONCLUDING}\W++|(?:\w++ ){{0,2}}\w++: ++)?\W*+(?!no\. ?(?:of|[0-9]))(?P<said>{_VOTE}{_MORE_VOTES})"
    r"(?:\W*+\Z|\s*+[^\w\s'-]| -| (?:because|since|as|by|according|based|it|the|they|he|she|there)\b)"
)
_BUT = re.compile(r"\b(?:but|however|yet)\b")
_HEDGES = re.compile(rf"\b(?:or|be|maybe|perhaps|otherwise|but|and) {_VOTE}(?! (?!if\b|or\b|for\b|in\b)[a-z])")


class _Stance(NamedTuple):
    verdict: bool | None  # None where it gives both
    is_bare: bool  # the sentence starts with it
    is_plain: bool  # nothing follows it
    is_of_a_fact: bool  # "It is true that...", which may be a part of the claim, or something else


def _vote(said: str) -> bool | None:
    words = _ANY_VOTE.findall(re.sub(rf"not {_EMPHATIC}", "not ", said))
    votes = {VOTES[word.removeprefix("not ")] != word.startswith("not ") for word in words}
    return votes.pop() if len(votes) == 1 else None


def _said_of_the_claim(sentence: str) -> re.Match[str] | None:
    claim = _CLAIM.search(sentence)
    stated = list(_SAYS.finditer(sentence, claim.start())) if claim else []
    return stated[-1] if stated and not _DOUBTS.search(sentence, 0, stated[-1].start("said")) else None


def _stance(sentence: str) -> _Stance | None:
    if sentence.rstrip().endswith("?"):
        return None
    opening = _OPENS.match(sentence)
    stating = _ASKS.sub(" ", _QUOTED.sub(" ", sentence))
    said = _said_of_the_claim(stating)
    overrules = said and not stating[said.end("said") :].strip(" .!")  # "Yes, the statement is false."
    found = opening if opening and not overrules else said
    if not found:
        return None
    rest = found.string[found.end("said") :]
    is_of_a_fact = rest.startswith(" that ")
    if " nor " in found["said"] + rest[:5] or (is_of_a_fact and _BUT.search(rest)):
        return None
    rivals = " ".join(rival[0] for rival in _HEDGES.finditer(rest))
    is_plain = not any(map(str.isalnum, rest))
    return _Stance(_vote(f"{found['said']} {rivals}"), found is opening, is_plain, is_of_a_fact)


def _sentences(text: str) -> Iterator[str]:
    for line in filter(str.strip, text.split("\n")):
        for sentence in sentences_of(unbold(without_markup(line))):
            yield sentence[:LONGEST].lower().replace("n't", " not").replace("n’t", " not")


def _stances(text: str, *, only_at_the_ends: bool = False) -> list[_Stance]:
    """With `only_at_the_ends`, a verdict that names no claim must open or close the text. Else it may be a cell."""
    sentences = list(_sentences(text))
    stances = []
    for place, sentence in enumerate(sentences):
        stance = _stance(sentence) if _ANY_VOTE.search(sentence) else None
        if stance and (not only_at_the_ends or _NAMES_THE_CLAIM.search(sentence) or _is_at_an_end(sentences, place)):
            stances.append(stance)
    return [stance for stance in stances if not stance.is_of_a_fact] or stances


def _is_at_an_end(sentences: list[str], place: int) -> bool:
    """A reply that opens with its verdict goes on in sentences, and a list of cells does not."""
    if place == len(sentences) - 1:
        return True
    first, second, *others = sentences
    return place == 0 and (not others or first.endswith((".", "!")) or max(first.count(" "), second.count(" ")) > 1)


def _in_prose(text: str) -> bool | None:
    """The last word on the claim decides. Bare verdicts that differ decide nothing."""
    stances = _stances(text, only_at_the_ends=True)
    if not stances:
        return None
    on_the_claim = [stance for stance in stances if not stance.is_bare or stance.is_plain]
    if on_the_claim and not on_the_claim[-1].is_bare:
        return on_the_claim[-1].verdict
    verdicts = {stance.verdict for stance in on_the_claim or stances if stance.is_bare}
    return verdicts.pop() if len(verdicts) == 1 else None


def _in_a_mark(text: str) -> bool | None:
    """The first verdict counts, unless a later sentence says plainly that the claim is otherwise."""
    stances = _stances(text)
    if not stances:
        return None
    later = [stance for stance in stances[1:] if stance.is_plain]
    if later and later[-1].is_bare and later[-1].verdict != stances[0].verdict:
        return None
    return (later[-1] if later else stances[0]).verdict


def has_a_stance(text: str) -> bool:
    """Say whether any sentence gives a verdict, or both."""
    return bool(_stances(text))


def read_yes_or_no(found: FoundAnswer) -> bool | None:
    """Return the verdict of an answer, or None if it gives none, or both.

    >>> read_yes_or_no(FoundAnswer(parts=("It is true that they won, so the claim is not supported.",)))
    False
    """
    if found.hedged:
        return None
    if found.text.lower() in VOTES:
        return VOTES[found.text.lower()]
    return _in_a_mark(found.text) if found.marker else _in_prose(found.text)
