"""Divides a transcript's replies among its turns, for the methods in which a turn takes several requests."""

from collections.abc import Sequence

from table_evals.api import Question, Reply
from table_evals.errors import DamagedField


def replies_by_turn(
    question: Question, replies: Sequence[Reply], counts: Sequence[int], noun: str
) -> list[list[Reply]]:
    """Return each turn's replies. `counts` says how many each took, and `noun` is what an error calls them."""
    if len(counts) != len(question.turns) or min(counts) < 1 or sum(counts) != len(replies):
        raise DamagedField("steps", f"they are not the {noun} of its turns")
    remaining = iter(replies)
    return [[next(remaining) for _ in range(count)] for count in counts]
