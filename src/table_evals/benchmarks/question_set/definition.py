"""The definition of question sets: a user's folder, or one that is generated, under one rule set."""

import logging
from dataclasses import asdict
from typing import Any

from table_evals.answers import golds
from table_evals.answers.result_sets import MatchSettings, compare, read_tolerance
from table_evals.answers.structured import read_answer
from table_evals.answers.structured_explanations import explain_values
from table_evals.answers.writing import fenced, fenced_value, shown_as_json
from table_evals.api import (
    Answering,
    Asked,
    Breakdowns,
    Columns,
    Datasets,
    Definition,
    Explanation,
    InputError,
    Metric,
    Reward,
    Score,
    Scorer,
    TaskSpec,
    package_folder,
    question_rows,
)
from table_evals.benchmarks.question_set.corpus import OWN_DATA_TASK, SetGold, SetOptions, SetQuestion, load
from table_evals.benchmarks.question_set.training import TRAINING
from table_evals.generators.long.question_types import LONG_WORDS
from table_evals.methods import Direct

log = logging.getLogger(__name__)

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


def _score(reply: str, gold: SetGold) -> Score:
    answer = read_answer(reply)
    f1, exact = compare(answer, gold.value, gold.matching)
    values = {"f1": f1, "exact_match": exact}
    if answer is None:
        return Score(values, None, "no answer")
    return Score(values, shown_as_json(answer), "the wrong order" if f1 == 1 and not exact else f"F1 {f1:.2f}")


def _explain(reply: str, gold: SetGold) -> Explanation:
    answer = read_answer(reply)
    found = explain_values(answer, gold.value, lambda ours, wanted: compare(ours, wanted, gold.matching)[0])
    is_out_of_order = tuple(compare(answer, gold.value, gold.matching)) == (1, 0)
    return found._replace(notes=["The values are in another order than the gold's."]) if is_out_of_order else found


def _holds(columns: Columns, name: str) -> bool:
    return not golds.is_missing(columns.get(name)) and bool(columns[name])


def _rewarded_gold(value: Any, columns: Columns) -> SetGold:
    given = columns.get("tolerance")
    tolerance = read_tolerance(given)
    if tolerance is None and not golds.is_missing(given):
        raise InputError(f"`tolerance` must be a share below 1, such as 0.01, but is {given!r}.")
    matching = MatchSettings(
        ordered=_holds(columns, "ordered"), tolerance=tolerance, respelt=_holds(columns, "respelt")
    )
    return SetGold(golds.decoded(value, golds.REWARDS_GOLD), matching)


def _asked(folder: object, split: str, format: str = "md") -> Asked:
    if split == "test":  # which for a benchmark is all that there is
        log.warning('split="test" is only the held-out tables of %s. For all its questions, leave `split` out.', folder)
    return Asked(OWN_DATA_TASK, {"data": folder, "format": format, "split": split})


def _match_columns(question: SetQuestion, turn: int = 0) -> Columns:
    return asdict(question.matching(turn))


DEFINITION = Definition(
    name="question_set",
    title="question sets",
    version=5,
    tasks=[OWN_DATA_TASK, TaskSpec("table_evals_hct", {"kind": "hct"}), TaskSpec("table_evals_long", {"kind": "long"})],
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
        columns_of_turn=_match_columns,
    ),
    datasets=Datasets(
        configs=(),
        arguments=["format"],
        ask=_asked,
        rows=lambda method: question_rows(method, _match_columns, ordered="bool", tolerance="float64", respelt="bool"),
    ),
    training=TRAINING,
    breakdowns=Breakdowns(order=[*_GENERATED_TYPES, "single", "multi"], words=_WORDS),
    own_data_task=OWN_DATA_TASK.name,
)
