"""The definition of question sets: a user's folder, or one that is generated, under one rule set."""

import logging
from dataclasses import asdict
from typing import Any

from table_evals.api import (
    Answering,
    Asked,
    Breakdowns,
    Datasets,
    Definition,
    Explanation,
    Metric,
    Reward,
    Score,
    Scorer,
    TaskSpec,
)
from table_evals.api.datasets import Columns, question_rows
from table_evals.api.prompts import package_folder
from table_evals.benchmarks.question_set.questions import Gold, SetOptions, SetQuestion, load
from table_evals.benchmarks.question_set.training import TRAINING
from table_evals.data import golds
from table_evals.errors import InputError
from table_evals.methods.direct import Direct, fenced, fenced_value, shown
from table_evals.scoring.question_set import Marking, compare, read_tolerance
from table_evals.scoring.structured import read_answer
from table_evals.scoring.structured_explaining import explain_values
from table_evals.synthetic.words import LONG_WORDS

log = logging.getLogger(__name__)

_CUSTOM = TaskSpec("table_evals_custom", {"kind": "custom"})
_GENERATED_TYPES = ("EM", "BCF", "FCM", "FR", "EKF", "INI")
_WORDS = {
    **{f"question_type={name}": words for name, words in LONG_WORDS.items()},
    "table_evals_custom": "Own questions",
    "table_evals_hct": "Generated human-centric tables",
    "table_evals_long": "Generated long tables",
}
_ANSWERING = Answering(
    task="Answer the user's questions from the tables shown. Keep repeated values, and follow any order that the "
    "question asks for.",
    form="Write it as a JSON list of its values, even when there is only one, inside a fenced block. Write numbers in "
    "plain digits, without units.",
    write_result=lambda result, turn: fenced_value(result.as_json()),
)


def _score(reply: str, gold: Gold) -> Score:
    answer = read_answer(reply)
    f1, exact = compare(answer, gold.value, gold.marking)
    values = {"f1": f1, "exact_match": exact}
    if answer is None:
        return Score(values, None, "no answer")
    return Score(values, shown(answer), "the wrong order" if f1 == 1 and not exact else f"F1 {f1:.2f}")


def _explain(reply: str, gold: Gold) -> Explanation:
    answer = read_answer(reply)
    found = explain_values(answer, gold.value, lambda ours, wanted: compare(ours, wanted, gold.marking)[0])
    is_out_of_order = tuple(compare(answer, gold.value, gold.marking)) == (1, 0)
    return found._replace(notes=["The values are in another order than the gold's."]) if is_out_of_order else found


def _holds(columns: Columns, name: str) -> bool:
    return not golds.is_missing(columns.get(name)) and bool(columns[name])


def _rewarded_gold(value: Any, columns: Columns) -> Gold:
    given = columns.get("tolerance")
    tolerance = read_tolerance(given)
    if tolerance is None and not golds.is_missing(given):
        raise InputError(f"`tolerance` must be a share below 1, such as 0.01, but is {given!r}.")
    marking = Marking(ordered=_holds(columns, "ordered"), tolerance=tolerance, respelt=_holds(columns, "respelt"))
    return Gold(golds.decoded(value, golds.REWARDS_GOLD), marking)


def _asked(folder: object, split: str, format: str = "md") -> Asked:
    if split == "test":  # in earlier releases, this call gave every question
        log.warning('split="test" is only the held-out tables of %s. For all its questions, leave `split` out.', folder)
    return Asked(_CUSTOM, {"data": folder, "format": format, "split": split})


def _marking_columns(question: SetQuestion, turn: int = 0) -> Columns:
    return asdict(question.marking(turn))


DEFINITION = Definition(
    name="question_set",
    title="question sets",
    version=5,
    tasks=[_CUSTOM, TaskSpec("table_evals_hct", {"kind": "hct"}), TaskSpec("table_evals_long", {"kind": "long"})],
    load=load,
    question=SetQuestion,
    options=SetOptions,
    method=Direct,
    templates=package_folder("prompts") / "question_set",
    scorers={
        "corrected": Scorer(
            metrics=[Metric("f1"), Metric("exact_match")],
            score=_score,
            finds_answer=True,
            right="exact_match",
            version=3,
            explain=_explain,
        )
    },
    write_gold=fenced,
    answering=_ANSWERING,
    reward=Reward(
        name="question_set_f1",
        gold=_rewarded_gold,
        columns=["ordered", "tolerance", "respelt"],
        columns_of_turn=_marking_columns,
    ),
    datasets=Datasets(
        configs=(),
        arguments=["format"],
        ask=_asked,
        rows=lambda method: question_rows(
            method, _marking_columns, ordered="bool", tolerance="float64", respelt="bool"
        ),
    ),
    training=TRAINING,
    breakdowns=Breakdowns(order=[*_GENERATED_TYPES, "single", "multi"], words=_WORDS),
    own_data_task=_CUSTOM.name,
)
