"""TabFact: a reply's verdict. The authors' models are classifiers, so all that is its own are the labels 1 and 0."""

from functools import lru_cache

from table_evals.answers.expected import Expected, ValueKind
from table_evals.answers.structured import read_answer
from table_evals.answers.writing import texts_of
from table_evals.answers.yes_or_no import VOTES
from table_evals.dataset_builders.tabfact import ENTAILED, REFUTED

_EXPECTED = Expected(kind=ValueKind.VERDICT)
_LABELS = {ENTAILED: ENTAILED, REFUTED: REFUTED} | {word: ENTAILED if vote else REFUTED for word, vote in VOTES.items()}


@lru_cache(maxsize=4)  # each rule set, and each count of faults, asks about the same reply
def verdict(reply: str | None) -> str:
    """Return `1` for entailed and `0` for refuted. A reply with no verdict, or with both, gives an empty text.

    >>> verdict("It is true that they won, so the claim is not supported."), verdict("True or False")
    ('0', '')
    """
    items = texts_of(read_answer(reply, _EXPECTED) or [])
    return label(items[0].removesuffix(".")) if len(items) == 1 else ""


def label(text: str) -> str:
    """Return the verdict that a text is, with nothing else in it, or else an empty text.

    >>> label("1.0"), label("False"), label("no rows")
    ('1', '0', '')
    """
    return _LABELS.get(text.strip().lower().removesuffix(".0"), "")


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
