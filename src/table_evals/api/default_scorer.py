"""The scorer that a benchmark gets if it names none. Question sets have it too."""

import json
from functools import partial

from table_evals.answers import result_sets
from table_evals.answers.explanations import Explanation
from table_evals.answers.literals import read_stretch, read_string
from table_evals.answers.result_sets import MatchSettings, ValuesGold
from table_evals.answers.structured_explanations import explain_values
from table_evals.answers.writing import shown_as_json
from table_evals.api.scores import Metric, Score, Scorer

F1 = "f1"


def _as_gold(gold: ValuesGold | str) -> ValuesGold:
    """A gold that is text is one value, or a list as JSON."""
    if isinstance(gold, ValuesGold):
        return gold
    listed = read_stretch(gold.strip())
    return ValuesGold(read_string(gold) if listed is None else listed, MatchSettings())


def _score(exact_match: str, reply: str, gold: ValuesGold | str, question: str = "") -> Score:
    answer, _, (f1, exact) = result_sets.mark(reply, _as_gold(gold), question)
    values = {F1: f1, exact_match: exact}
    if answer is None:
        return Score(values, None, "no answer")
    return Score(values, shown_as_json(answer), "the wrong order" if f1 == 1 and not exact else f"F1 {f1:.2f}")


def _explain(reply: str, gold: ValuesGold | str, question: str = "") -> Explanation:
    answer, nearest, score = result_sets.mark(reply, _as_gold(gold), question)
    if score.exact_match:  # it may have other columns than the gold, or the other side of a tie
        answer = nearest if isinstance(nearest, list | dict) else [nearest]
    compare = partial(result_sets.compare, matching=_as_gold(gold).matching, question=question)
    found = explain_values(answer, nearest, lambda ours, wanted: compare(ours, wanted).f1)
    return found._replace(notes=["The values are in another order than the gold's."]) if score == (1, 0) else found


def _same(first: str, second: str, gold: ValuesGold | str, question: str) -> bool:
    return result_sets.are_equal(json.loads(first), json.loads(second), _as_gold(gold), question)


def values_scorer(*metrics: str, version: int = 1) -> Scorer:
    """Return the scorer of values and rows. Its two metrics are `f1` and, under the other name, the exact match."""
    (exact_match,) = set(metrics) - {F1}
    return Scorer(
        metrics=list(map(Metric, metrics)),
        score=partial(_score, exact_match),
        finds_answer=True,
        takes_question=True,
        right=exact_match,
        version=version,
        explain=_explain,
        same=_same,
    )


def default_scorers() -> dict[str, Scorer]:
    return {"corrected": values_scorer("accuracy", F1)}
