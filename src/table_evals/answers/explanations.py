"""Which values of an answer a rule matched, for a reader. No score depends on this."""

import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

Ours = TypeVar("Ours")
GoldValue = TypeVar("GoldValue")
Key = TypeVar("Key", bound=Hashable)

_MOST_TRIES = 10_000  # of a rule on two values. Past them, only the same spelling counts as matched


class Explanation(NamedTuple):
    """Each value is as it was written."""

    matched: Sequence[str] = ()  # of the gold
    missing: Sequence[str] = ()  # of the gold
    extra: Sequence[str] = ()  # of the answer
    notes: Sequence[str] = ()
    has_other_scale: bool = False  # the answer names a scale apart from its values, and it is not the gold's


def written(value: Any) -> str:
    """Return a value that was read from JSON as text."""
    try:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    except ValueError:  # an integer of thousands of digits
        return "(too long to show)"


def as_in(source: str, piece: str) -> str:
    """Return a piece that a rule put in lower case, as its source has it.

    >>> as_in("It is Oslo.", "oslo"), as_in("1,200", "1200")
    ('Oslo', '1200')
    """
    lowered = source.lower()
    start = lowered.find(piece) if len(lowered) == len(source) else -1
    return piece if start < 0 else source[start : start + len(piece)]


def by_keys(ours: Mapping[Key, str], wanted: Mapping[Key, str]) -> Explanation:
    """Compare two sets, each given as its values' spellings by what the rule compares."""
    return Explanation(
        matched=[text for key, text in wanted.items() if key in ours],
        missing=[text for key, text in wanted.items() if key not in ours],
        extra=[text for key, text in ours.items() if key not in wanted],
    )


def paired_off(
    ours: Sequence[Ours], wanted: Sequence[GoldValue], same: Callable[[Ours, GoldValue], object]
) -> Explanation:
    """Give each gold value the first of ours that the rule takes for it.

    >>> paired_off(["7.0", "x"], [7, 8], lambda ours, gold: ours == f"{gold}.0")[:3]
    (['7'], ['8'], ['x'])
    """
    left = list(enumerate(map(written, ours)))
    matched = []
    missing = []
    can_try_all = len(ours) * len(wanted) <= _MOST_TRIES
    for gold in wanted:
        text = written(gold)
        candidates = left if can_try_all else (entry for entry in left[:_MOST_TRIES] if entry[1] == text)
        found = next((entry for entry in candidates if same(ours[entry[0]], gold)), None)
        if found:
            left.remove(found)
            matched.append(text)
        else:
            missing.append(text)
    return Explanation(matched, missing, [text for _, text in left])


def whole(answer: str, gold: str, *, is_right: object) -> Explanation:
    """Explain a rule that compares one text with another."""
    return Explanation([gold]) if is_right else Explanation(missing=[gold], extra=[answer] if answer else [])
