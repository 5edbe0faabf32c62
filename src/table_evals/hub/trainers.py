"""A task's questions in the shapes that TRL and verl train on: a row for each turn."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from table_evals.api import Question
from table_evals.api.datasets import Columns
from table_evals.core.task import Task
from table_evals.errors import InputError, choose, first_few
from table_evals.hub.origins import ORIGIN, origin_of
from table_evals.hub.rewards import RewardFunction
from table_evals.methods import Direct
from table_evals.options import SANDBOX_OPTIONS, SplitOptions
from table_evals.runtime.episode import Message, as_dict, tools_of
from table_evals.tables.in_text import TableSearch
from table_evals.tables.likeness import Cells, cells_of

if TYPE_CHECKING:
    from datasets import Dataset

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 200  # one Arrow array holds 2 GB of text, and a prompt may have a megabyte


@dataclass(frozen=True, slots=True, kw_only=True)
class _TrainingTurn:
    """One turn. Its prompt has the right replies to the earlier ones."""

    id: str  # of its item
    turn: int  # from 1
    prompt: Sequence[Message]
    completion: str | None  # None where the data has no reply of the method's kind
    reference: str
    columns: Columns  # that the reward takes


def _solved(
    task: Task, question: Question, item_columns: Mapping[str, Columns], origin: Columns
) -> Iterator[_TrainingTurn]:
    definition = task.definition
    write = (definition.training and definition.training.write_completion) or definition.write_gold
    of_turn = definition.reward.columns_of_turn
    strategy = task.method.asking_strategy if isinstance(task.method, Direct) else None
    later = strategy.later_messages(question) if strategy and question.turns[1:] else []
    if len(later) != len(question.turns) - 1:
        raise InputError(f"{task.spec.name} has no data for a trainer: its method has its own way to ask later turns.")
    prompt = list(task.method.first_request(question).messages)
    for item_id, places in question.items(range(len(question.turns))):
        for place in places:
            gold = question.turns[place].gold
            columns = of_turn(question, place) if of_turn else item_columns.get(item_id, {})
            columns = {"question": question.turns[place].text, **columns, **origin}
            completion = strategy.right_reply(question, place, write(gold)) if strategy else write(gold)
            yield _TrainingTurn(
                id=item_id, turn=place + 1, prompt=prompt, completion=completion, reference=gold, columns=columns
            )
            if strategy and place < len(later):
                prompt = [*prompt, *strategy.solved_turn(question, place, write(gold), later[place])]


def _cells(question: Question) -> list[Cells]:
    return [cells_of(grid) for table in question.tables for grid in table.grids()]


def _item_columns(task: Task, plain_rows: Callable[[], "Dataset"]) -> dict[str, Columns]:
    reward = task.definition.reward
    if reward.columns_of_turn or not reward.columns:
        return {}
    return {row["id"]: {name: row[name] for name in reward.columns} for row in plain_rows()}


def held_out_questions(task: Task) -> Sequence[Question]:
    """Return the test questions of a benchmark whose task is on another of its splits."""
    if not isinstance(task.options, SplitOptions) or task.options.split == "test":
        return []
    return Task(task.definition, task.spec).questions


def leaked_ids(task: Task, split: str, held_out: Sequence[Question]) -> set[str]:
    """Return the ids of the questions to train on whose table is also held out."""
    training = task.definition.training
    if training and training.leaked:
        return set(training.leaked(task.definition, task.spec)) if split == "train" else set()
    if not held_out:
        return set()
    tested = {cells for one in held_out for cells in _cells(one)}
    return {question.id for question in task.questions if not tested.isdisjoint(_cells(question))}


def _near_copy_ids(task: Task, held_out: Sequence[Question]) -> set[str]:
    """Return the ids of the questions to train on whose table holds all the rows of a test table."""
    if not held_out:
        return set()
    tested = {table.key: table for one in held_out for table in one.tables}
    search = TableSearch((key, grid) for key, table in tested.items() for grid in table.grids())
    own = {table.key: table for question in task.questions for table in question.tables}
    copies = {key for key, table in own.items() if any(map(search.in_table, table.grids()))}
    return {question.id for question in task.questions if any(table.key in copies for table in question.tables)}


def _without_leaks(task: Task, split: str) -> Task:
    """They must not come back as the examples of `shots`, so the task itself loses them."""
    held_out = held_out_questions(task)
    leaked = leaked_ids(task, split, held_out)
    reasons = {
        "their table is also held out, under another id": leaked,
        "their table is a near copy of one that is held out": _near_copy_ids(task, held_out) - leaked,
    }
    for reason, ids in reasons.items():
        left_out = [question.id for question in task.questions if question.id in ids]
        if left_out:
            log.warning(
                "%s: %s questions are left out, as %s (%s).", task.spec.name, len(left_out), reason, first_few(left_out)
            )
    every = set[str]().union(*reasons.values())
    return task.without(every) if every else task


def _rewarded(task: Task, turns: Sequence[_TrainingTurn]) -> Sequence[_TrainingTurn]:
    """Leave out a turn whose own gold earns less than 1. No reply could earn more."""
    from tqdm import tqdm

    if task.definition.reward.obstacle:
        return turns
    limits = {name: value for name, value in task.given.items() if name in SANDBOX_OPTIONS}
    reward = RewardFunction(task.definition.reward_name, limits)
    kept = []
    left_out = []
    for turn in tqdm(turns, desc=f"{task.spec.name}: golds", unit="turn", delay=2, leave=False):
        reply = turn.completion or task.definition.write_gold(turn.reference)
        columns = {"id": turn.id, "turn": turn.turn, **turn.columns}
        if turn.completion is None:  # with no program to run, the gold is read as a reply in words
            del columns[ORIGIN]
        if reward(solution_str=reply, ground_truth=turn.reference, extra_info=columns) == 1:
            kept.append(turn)
        else:
            left_out.append(turn.id)
    if left_out:
        reason = "their own gold earns a reward below 1"
        log.warning(
            "%s: %s turns are left out, as %s (%s).", task.spec.name, len(left_out), reason, first_few(left_out)
        )
    return kept


def _picture(turn: _TrainingTurn) -> bytes | None:
    return next((message.image for message in turn.prompt if message.image), None)


def _for_trl(turn: _TrainingTurn, number: int, reward: str) -> Columns:
    picture = _picture(turn)
    return {
        "id": turn.id,
        "turn": turn.turn,
        "prompt": list(map(as_dict, turn.prompt)),
        **({} if turn.completion is None else {"completion": [{"role": "assistant", "content": turn.completion}]}),
        "reference": turn.reference,
        "data_source": reward,
        **turn.columns,
        **({"image": {"bytes": picture, "path": None}} if picture else {}),
    }


def _for_verl(turn: _TrainingTurn, number: int, reward: str) -> Columns:
    picture = _picture(turn)
    prompt = []
    for message in turn.prompt:
        text = message.content.replace("<image>", "<image >") if picture else message.content  # verl's placeholder
        prompt.append(as_dict(message) | {"content": f"<image>{text}" if message.image else text})
    extra = {"index": number, "id": turn.id, "turn": turn.turn, "answer": turn.completion, **turn.columns}
    tools = tools_of(tuple(turn.prompt))
    if tools:  # each tool is created with what an environment's `reset` needs
        row = {"id": turn.id, ORIGIN: turn.columns[ORIGIN]}
        extra["tools_kwargs"] = {tool.name: {"create_kwargs": row} for tool in tools}
        extra["tool_selection"] = [tool.name for tool in tools]
    return {
        **({"agent_name": "tool_agent"} if tools else {}),
        "id": turn.id,
        "reference": turn.reference,
        "data_source": reward,
        "prompt": prompt,
        "ability": "tables",
        "reward_model": {"style": "rule", "ground_truth": turn.reference},
        "extra_info": extra,
        **({"images": [{"bytes": picture}]} if picture else {}),
    }


_SHAPES = {"trl": _for_trl, "verl": _for_verl}
TRAINERS = tuple(_SHAPES)


def _dataset(rows: Iterator[Columns]) -> "Dataset":
    import datasets
    import pyarrow as pa

    parts: list[Any] = []
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        parts.append(pa.Table.from_pylist(batch))
    # A column that is empty in one part takes its type from the others.
    dataset = datasets.Dataset(pa.concat_tables(parts, promote_options="permissive"))
    return dataset.cast_column("image", datasets.Image()) if "image" in dataset.column_names else dataset


def for_trainer(task: Task, trainer: str, split: str, plain_rows: Callable[[], "Dataset"]) -> "Dataset":
    """Return a task's turns with their right replies. `plain_rows` gives its usual dataset."""
    shape = _SHAPES[choose("trainer", trainer, TRAINERS)]
    name = task.spec.name
    if task.method.training_obstacle:
        raise InputError(f"{name} has no data for a trainer: {task.method.training_obstacle}.")
    if split in ("all", "test") and not task.definition.own_data_task:
        log.warning("%s: these rows hold its test questions. A model that trains on them cannot be scored on it.", name)
    columns = _item_columns(task, plain_rows)
    origin = {} if task.options.method == "direct" else {ORIGIN: origin_of(task)}
    clean = _without_leaks(task, split)
    solved = [turn for one in clean.questions for turn in _solved(clean, one, columns, origin)]
    if any(turn.completion is None for turn in solved):  # a column is in all rows or in none
        solved = [replace(turn, completion=None) for turn in solved]
    turns = _rewarded(task, solved)
    if not turns:
        raise InputError(f"{name} has no question to train on in the split {split!r}.")
    return _dataset(shape(turn, number, task.definition.reward_name) for number, turn in enumerate(turns))
