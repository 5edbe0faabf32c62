"""The definition of question sets: a user's folder, or one that is generated, under one rule set."""

import json
import logging
from dataclasses import asdict
from typing import Any

import msgspec

from table_evals.answers import golds
from table_evals.answers.query_results import ResultShape
from table_evals.answers.result_sets import MatchSettings, ValuesGold, mark, read_tolerance
from table_evals.answers.writing import fenced, fenced_value
from table_evals.api import (
    Answering,
    Asked,
    Breakdowns,
    Columns,
    Datasets,
    Definition,
    InputError,
    ProgramResult,
    Reward,
    TaskSpec,
    Turn,
    package_folder,
    question_rows,
    values_scorer,
)
from table_evals.benchmarks.question_set.corpus import OWN_DATA_TASK, SetOptions, SetQuestion, load
from table_evals.benchmarks.question_set.training import TRAINING
from table_evals.generators.long.question_types import LONG_WORDS
from table_evals.methods import Direct
from table_evals.tables.lossless import unique_names

log = logging.getLogger(__name__)

_GENERATED_TYPES = ("EM", "BCF", "FCM", "FR", "EKF", "INI")
_SWITCHES = ("ordered", "respelt", "typed", "month_first")  # among the columns that say how an answer is marked
_WORDS = {
    **{f"question_type={name}": words for name, words in LONG_WORDS.items()},
    "table_evals_custom": "Own questions",
    "table_evals_hct": "Generated human-centric tables",
    "table_evals_long": "Generated long tables",
}


def _write_result(result: ProgramResult, turn: Turn) -> str:
    """A table is written as one. The names of several columns tell an id from a measure."""
    if not result.columns or any(len(row) != len(result.columns) for row in result.rows):
        return fenced_value(result.as_json())
    if len(result.columns) == 1:
        return fenced_value(result.rows)
    names = unique_names(result.columns)
    return fenced_value([dict(zip(names, row, strict=True)) for row in result.rows])


_ANSWERING = Answering(
    task="Answer the user's questions from the tables shown. Keep repeated values, and follow any order that the "
    "question asks for.",
    form="Write it as a JSON list of its values, even when there is only one, inside a fenced block. Write numbers in "
    "plain digits, without units.",
    write_result=_write_result,
)


def _holds(columns: Columns, name: str) -> bool:
    return not golds.is_missing(columns.get(name)) and bool(columns[name])


def _decoded(columns: Columns, name: str) -> Any:
    given = columns.get(name)
    return (
        [] if golds.is_missing(given) or (isinstance(given, str) and not given) else golds.decoded(given, f"`{name}`")
    )


def _rewarded_gold(value: Any, columns: Columns) -> ValuesGold:
    given = columns.get("tolerance")
    tolerance = read_tolerance(given)
    if tolerance is None and not golds.is_missing(given):
        raise InputError(f"`tolerance` must be a share below 1, such as 0.01, but is {given!r}.")
    matching = MatchSettings(tolerance=tolerance, **{name: _holds(columns, name) for name in _SWITCHES})
    accept = _decoded(columns, "accept")
    try:
        shapes = msgspec.convert(_decoded(columns, "shapes"), list[ResultShape])
    except msgspec.ValidationError as error:
        raise InputError(f"`shapes` must be as the dataset has it: {error}.") from None
    others = accept if isinstance(accept, list) else [accept]
    return ValuesGold(golds.decoded(value, golds.REWARDS_GOLD), matching, others, shapes[: 1 + len(others)])


def _reward(reply: str, gold: ValuesGold, question: str) -> float:
    """Where the order counts, half of the reward is for having all of it right."""
    f1, exact_match = mark(reply, gold, question).score
    return (f1 + exact_match) / 2 if gold.matching.ordered else f1


def _asked(folder: object, split: str, format: str = "md") -> Asked:
    if split == "test":  # which for a benchmark is all that there is
        log.warning('split="test" is only the held-out tables of %s. For all its questions, leave `split` out.', folder)
    return Asked(OWN_DATA_TASK, {"data": folder, "format": format, "split": split})


def _match_columns(question: SetQuestion, turn: int = 0) -> Columns:
    as_json = {"accept": question.accepted(turn), "shapes": msgspec.to_builtins(question.shapes_of(turn))}
    return asdict(question.matching(turn)) | {
        name: json.dumps(one, ensure_ascii=False) for name, one in as_json.items()
    }


DEFINITION = Definition(
    name="question_set",
    title="question sets",
    version=7,
    tasks=[OWN_DATA_TASK, TaskSpec("table_evals_hct", {"kind": "hct"}), TaskSpec("table_evals_long", {"kind": "long"})],
    load=load,
    question=SetQuestion,
    options=SetOptions,
    method=Direct,
    templates=package_folder("prompts") / "question_set",
    scorers={"corrected": values_scorer("f1", "exact_match", version=5)},
    write_gold=fenced,
    answering=_ANSWERING,
    reward=Reward(
        name="question_set_f1",
        gold=_rewarded_gold,
        columns=[*_SWITCHES, "tolerance", "accept", "shapes"],
        score=_reward,
        columns_of_turn=_match_columns,
    ),
    datasets=Datasets(
        configs=(),
        arguments=["format"],
        ask=_asked,
        rows=lambda method: question_rows(
            method, _match_columns, tolerance="float64", **dict.fromkeys(_SWITCHES, "bool")
        ),
    ),
    training=TRAINING,
    breakdowns=Breakdowns(order=[*_GENERATED_TYPES, "single", "multi"], words=_WORDS),
    own_data_task=OWN_DATA_TASK.name,
)
