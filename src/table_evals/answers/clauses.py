"""Takes a sentence apart: the clause that states its answer, and what in it only repeats the question."""

import re
from functools import lru_cache
from typing import NamedTuple

from table_evals.answers.characters import fold
from table_evals.answers.markers import CONCLUDING

_I = re.IGNORECASE
WORD = re.compile(r"[^\W_]++")
COPULA = re.compile(r"\b(?:is|are|was|were|(?:would|will|must|should) be|equals?|comes to|amounts? to)\b:? ")
VERB = re.compile(
    r" (?:[a-z]{2,}ed(?= )|is|are|was|were|be|equals?|ha[sd]|have|won|lost|came|held|took|made|led|beat|wrote|got|went|"
    r"ran|sold|built|did|does|comes|wins|leads|holds|ranks|scores|appears|earns|sells|"
    r"spent|grew|rose|fell|began|became|drove)\b"
)
_OPENING = re.compile(
    rf"[#\s]*+(?:(?:explanation|conclusion|result|solution): |(?:{CONCLUDING}|overall|finally|"
    r"clearly|as a result|in total"
    r"|in the table|(?:based on|according to|(?:from|looking at) (?:the|this|these))[^,]*+"
    r"|(?:since|because|given|as) .*(?=, \D)),? "
    r"|(?:we|you|i) (?:can )?(?:see|find|conclude|believe|think)(?: that)? |the \w+ shows that "
    r"|this means(?: that)? )*",
    _I,
)
_CONSEQUENCE = re.compile(
    r"[,;] (?:and )?(?:so|therefore|thus|hence),? | [=≈] ?|, (?=the (?:difference|total|sum|average) )"
    r"|,? (?:which (?:equals|means|gives|makes|totals)|(?:for|giving|making|which is) a total of|result(?:ing|s) in) ",
    _I,
)
_REASON = re.compile(
    r",? (?:because|since(?! [0-9])) |(?:,| -) (?:as|which|who|where|with|having|followed by|including|i\.e\.) "
)
_RIVAL = re.compile(
    r"\b(?:tied?|equal|level|also|too|along with|as well|together|both|each|alternatively|"
    r"possibly|maybe|perhaps|otherwise)\b"
    r"|\b(?:if|unless|depending)\b"
    r"|\b(?:or|but|though|although) (?:it \w++ (?:be )?)?[$0-9A-Z]"
)
_DENIAL = re.compile(
    r"\b(?:not|never|cannot|unable|neither|nor|unclear|unknown|impossible|wrong|incorrect|no (?:data|information))\b"
    r"|n't\b"
)
_PLAN = re.compile(
    r"(?:let me|let's|let us|(?:i|we)(?: will|'ll| need| should| must)|first,|next,|look|check|the \w++ step"
    r"|to (?:find|determine|answer|calculate|solve))\b",
    _I,
)
_REMARK = re.compile(
    r"[\W_]*+(?:(?:this|that|these|they)\b(?! (?:means|gives|makes|leaves|results|is \S++\Z))|note\b|n\.b\.|please\b|"
    r"source\b|(?:i )?hope\b|let me know|feel free|if you|would you|is there|thank|no (?:other|further))|\(",
    _I,
)
_OPPOSITES = [
    (frozenset(first.split()), frozenset(second.split()))
    for first, second in (
        (
            "more most higher highest larger largest greater greatest bigger biggest longer longest maximum",
            "fewer fewest less least lower lowest smaller smallest shorter shortest minimum",
        ),
        ("earlier earliest first", "later latest last"),
        ("older oldest", "younger youngest newer newest"),
        ("better best", "worse worst"),
        ("faster fastest", "slower slowest"),
        ("win won", "lose lost"),
    )
]
_OPTIONS = re.compile(r"(?<![^\W_])([^\W_]++)[^\w ]*+ or (?:(?:the|an?|in|at|on) )*+\W?([^\W_]++)")
_SMALL_WORDS = frozenset(
    ("the", "a", "an", "of", "in", "on", "at", "to", "for", "by", "with", "that", "who", "which", "is", "was", "and")
)


class QuestionWords(NamedTuple):
    words: frozenset[str]  # folded
    options: frozenset[str]  # those on either side of an "or". An answer may repeat them

    def has(self, text: str) -> bool:
        """Say whether a text only repeats the question, and is none of its options."""
        words = set(WORD.findall(fold(text).replace("'s", "")))
        return bool(self.words) and words - _SMALL_WORDS <= self.words and self.options.isdisjoint(words)

    def count_in(self, text: str) -> int:
        """Return how many of the question's telling words a text has."""
        return len(self.words.intersection(WORD.findall(fold(text))) - _SMALL_WORDS) if self.words else 0

    def share_of(self, text: str) -> float:
        """Return the share of a text's telling words that the question has."""
        words = set(WORD.findall(fold(text))) - _SMALL_WORDS
        return len(words & self.words) / len(words) if words else 0.0


@lru_cache(maxsize=4)
def question_words(question: str) -> QuestionWords:
    folded = fold(question)
    options = {word for pair in _OPTIONS.findall(folded) for word in pair}
    return QuestionWords(frozenset(WORD.findall(folded)), frozenset(options))


def is_remark(sentence: str) -> bool:
    """Say whether a sentence only comments on an answer that was given before it."""
    return bool(_REMARK.match(sentence))


def offers_a_rival(aside: str) -> bool:
    """Say whether words that could be an explanation name another answer, or a tie."""
    return bool(_RIVAL.search(aside))


def _denies(clause: str, question: str) -> bool:
    """A "not" is the question's own in "The only team not to win is Oslo"."""
    if _DENIAL.search(question.lower()):
        denials = [denial.start() for denial in _DENIAL.finditer(clause)]
        return len(denials) > 1 or any(clause[:start].rstrip().endswith((" is", " was", " are")) for start in denials)
    copulas = list(COPULA.finditer(clause)) if clause.lower().startswith("the ") else []
    return bool(_DENIAL.search(clause, copulas[-1].start() if copulas else 0))


def _answers_the_opposite(clause: str, question: str) -> bool:
    """Say whether a clause tells who has the fewest, where the question asks who has the most."""
    asked = question_words(question).words
    said = set(WORD.findall(clause.lower())) if asked else set()
    sides = (pair for first, second in _OPPOSITES for pair in ((first, second), (second, first)))
    return any(asked & one and said & other and not (asked & other or said & one) for one, other in sides)


def without_opening(sentence: str) -> str:
    """Return a sentence without the words that lead up to it, such as "Therefore, based on the table,"."""
    opening = _OPENING.match(sentence)
    return sentence[opening.end() :] if opening else sentence


def main_clause(sentence: str, question: str) -> str:
    """Return the part of a sentence that states an answer. It is empty if the sentence asks, plans or denies.

    >>> main_clause("Oslo has 9 and Bern 4, so the gap is 5, which is small.", "")
    'the gap is 5'
    """
    if sentence.rstrip("\"”') ").endswith(("?", ":")) or _PLAN.match(sentence):
        return ""
    clause = without_opening(_CONSEQUENCE.split(without_opening(sentence))[-1])
    for reason in _REASON.finditer(clause):
        is_an_insertion = ", is " in clause[reason.end() :] or ", was " in clause[reason.end() :]
        if not is_an_insertion:
            if offers_a_rival(clause[reason.start() :]):
                return ""
            clause = clause[: reason.start()]
            break
    clause = clause.strip().removesuffix(".").removesuffix("!")
    if _denies(clause, question) or _answers_the_opposite(clause, question):
        return ""
    return clause.removesuffix("respectively").rstrip(", ")
