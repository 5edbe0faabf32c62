"""Explains the rules whose answers are lists, rows or records."""

from collections.abc import Callable
from typing import Any

from table_evals.scoring.explaining import Explanation, paired_off
from table_evals.scoring.structured import Answer, flatten


def explain_values(answer: Answer | None, gold: Any, f1: Callable[[Any, Any], float]) -> Explanation:
    """Pair the values of both sides by a rule's `f1`, which gets an answer and a gold."""
    wanted = list(flatten(gold))
    score = f1(answer, gold)
    if score == 1:  # the rule may cut or join values, as it does `Oslo, Lund`
        return paired_off(wanted, wanted, lambda ours, gold: True)
    ours = [] if answer is None else list(flatten(answer))
    found = paired_off(ours, wanted, lambda value, gold: f1([value], [gold]) == 1)
    by_values = 2 * len(found.matched) / max(len(ours) + len(wanted), 1)
    if score < by_values - 1e-9:
        return found._replace(notes=["Values count only in whole rows, each paired and named as in the gold."])
    return found
