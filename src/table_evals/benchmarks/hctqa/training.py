"""HCT-QA as fine-tuning data, in the three mixes of its authors' study."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from table_evals.api import Definition, TaskSpec
from table_evals.api.datasets import Example, Export, TrainingSet
from table_evals.api.definition import Training
from table_evals.api.task import Task
from table_evals.dataset_builders import hctqa as builder
from table_evals.dataset_builders import hctqa_files
from table_evals.errors import InputError


class _Mix(NamedTuple):
    name: str
    subsets: tuple[str, ...]
    epochs: int


_MIXES = {
    "real": _Mix("hctqa_real_only", ("real",), 2),
    "synthetic": _Mix("hctqa_syn_only", ("synthetic",), 1),
    "mixed": _Mix("hctqa_real_and_synthetic", ("real", "synthetic"), 1),
}


def _leaked(task: Task, splits: Mapping[str, str]) -> set[str]:
    subset = task.spec.params["subset"]
    as_csv = {question.cluster: question.shown("csv") for question in builder.load(subset, format="csv").questions}

    def identities(question: Any) -> set[str]:  # some tables stand under two ids
        return {question.cluster, task.method.tables(question), as_csv.get(question.cluster) or question.cluster}

    held_out = {name for one in task.questions if splits.get(one.id) != "train" for name in identities(one)}
    return {one.id for one in task.questions if splits.get(one.id) == "train" and identities(one) & held_out}


def _split_task(definition: Definition, subset: str, format: str | None) -> tuple[Task, Mapping[str, str], str]:
    """Return a whole subset, each question's split, and where the splits come from."""
    params = {"subset": subset, "format": format} if format else {"subset": subset}
    task = Task(definition, TaskSpec(f"hctqa_{subset}", params))
    return task, *builder.assign_splits(hctqa_files.source(), [question.id for question in task.questions])


def _leaked_of_task(definition: Definition, spec: TaskSpec) -> set[str]:
    task, splits, _ = _split_task(definition, spec.params["subset"], None)
    return _leaked(task, splits)


def _examples(definition: Definition, subset: str, export: Export) -> list[Example]:
    task, splits, origin = _split_task(definition, subset, export.format)
    leaked = _leaked(task, splits)
    examples = []
    for question in (one for one in task.questions if one.id in splits and one.id not in leaked):
        system, user = task.method.first_request(question).messages
        turn = (user.content, definition.write_gold(question.turns[0].gold))
        examples.append(Example(splits[question.id], question.id, question.cluster, system.content, [turn]))
    export.notes.append(
        f"{subset}: splits are {origin}; {len(leaked)} training questions were left out, as their table is also held "
        "out."
    )
    return sorted(examples, key=lambda example: builder.SPLITS.index(example.split))


def _sets(definition: Definition, export: Export) -> list[TrainingSet]:
    if export.format == "image":
        raise InputError("--format image is for question sets (--data). HCT-QA is exported as text.")
    mixes = [_MIXES[name] for name in export.subsets]
    needed = dict.fromkeys(subset for mix in mixes for subset in mix.subsets)
    examples = {subset: _examples(definition, subset, export) for subset in needed}
    return [
        TrainingSet(mix.name, [example for subset in mix.subsets for example in examples[subset]], epochs=mix.epochs)
        for mix in mixes
    ]


TRAINING = Training(sets=_sets, subsets=list(_MIXES), leaked=_leaked_of_task)
