"""What the finder may know of a question: its words, and its gold's type and size. It never gets the gold's value."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from table_evals.answers.dates import WRITTEN_DATE
from table_evals.answers.values import Spellings, Value, as_text, read_value

_PAIRS = (("yes", "no"), ("true", "false"), ("supported", "unsupported"), ("entailed", "refuted"))
_PAIR_OF_WORD = {word: pair for pair in _PAIRS for word in pair}
_YEAR = re.compile(r"1[5-9][0-9]{2}|2[01][0-9]{2}")
_PLAIN = Spellings()


class ValueKind(Enum):
    NUMBER = auto()
    DATE = auto()
    VERDICT = auto()  # yes or no, in any pair of words
    TEXT = auto()
    MIXED = auto()


class Expected(NamedTuple):
    question: str = ""  # empty where it is not known
    kind: ValueKind = ValueKind.TEXT
    size: int = 1  # its number of values
    words: int = 1  # in its longest value
    could_be_years: bool = False
    verdicts: tuple[str, str] = _PAIRS[0]  # the words in which a verdict is given
    has_commas: bool = False  # inside a value, so that a comma does not part two
    has_and: bool = False
    is_record: bool = False  # it has keys, of which "answer" could be one

    @property
    def one(self) -> "Expected":
        """What is expected of each of its values."""
        return self._replace(size=1)


def is_year(value: Value) -> bool:
    """Say whether a value is written as a year would be."""
    return value.kind == "number" and bool(_YEAR.fullmatch(value.spelling))


def _kind(text: str, value: Value) -> ValueKind:
    if value.kind == "number":
        return ValueKind.NUMBER
    return ValueKind.DATE if value.kind == "date" or WRITTEN_DATE.fullmatch(text) else ValueKind.TEXT


def expect(gold: Sequence[object], question: str = "", *, is_record: bool = False) -> Expected:
    """Return the type and the size of a gold, which is given as a flat list of its values.

    >>> expect(["$1,200", 7]).kind.name, expect(["Oslo", 7]).kind.name, expect([True]).verdicts
    ('NUMBER', 'MIXED', ('true', 'false'))
    """
    texts = [as_text(value) for value in gold]
    pair = _PAIR_OF_WORD.get(texts[0].lower()) if len(texts) == 1 else None
    if pair:
        return Expected(question=question, kind=ValueKind.VERDICT, verdicts=pair, is_record=is_record)
    values = [read_value(text, _PLAIN) for text in texts]
    kinds = set(map(_kind, texts, values))
    return Expected(
        question=question,
        kind=kinds.pop() if len(kinds) == 1 else ValueKind.MIXED,
        size=len(texts),
        words=max((len(text.split()) for text in texts), default=1),
        could_be_years=all(map(is_year, values)),
        has_commas=any(", " in text for text in texts),
        has_and=any(" and " in text for text in texts),
        is_record=is_record,
    )
