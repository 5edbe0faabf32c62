"""Explains the rules whose answers are lists, rows or records."""

from collections.abc import Callable
from typing import Any

from table_evals.answers.expected import expect
from table_evals.answers.explanations import Explanation, paired_off
from table_evals.answers.sentences import split_list
from table_evals.answers.structured import StructuredAnswer, flatten
from table_evals.answers.values import as_text

_NEAR = 1e-9


def _f1_of(found: Explanation) -> float:
    return 2 * len(found.matched) / max(2 * len(found.matched) + len(found.missing) + len(found.extra), 1)


def explain_values(answer: StructuredAnswer | None, gold: Any, f1: Callable[[Any, Any], float]) -> Explanation:
    """Pair the values of both sides by a rule's `f1`, which gets an answer and a gold."""

    def same(value: Any, wanted: Any) -> bool:
        return f1([value], [wanted]) == 1

    wanted = list(flatten(gold))
    score = f1(answer, gold)
    if score == 1:  # the rule may cut or join values, as it does `Oslo, Lund`
        return paired_off(wanted, wanted, lambda ours, gold: True)
    ours = [] if answer is None else list(flatten(answer))
    found = paired_off(ours, wanted, same)
    if score > _f1_of(found) + _NEAR and len(ours) == 1:  # the rule cut a text into values
        found = paired_off(split_list(as_text(ours[0]), expect(wanted)) or ours, wanted, same)
    if score < _f1_of(found) - _NEAR:
        return found._replace(notes=["Values count only in whole rows, each paired and named as in the gold."])
    if score > _f1_of(found) + _NEAR:
        return found._replace(notes=["The rule cuts this answer into values in another way than is shown here."])
    return found
