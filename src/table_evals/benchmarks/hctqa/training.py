"""HCT-QA as fine-tuning data, in the three mixes of its authors' study."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from table_evals.api import Definition, Example, Export, InputError, TaskSpec, Training, TrainingSet
from table_evals.dataset_builders import hctqa as builder
from table_evals.dataset_builders import hctqa_files
from table_evals.dataset_builders.hctqa import HctQuestion


class _Mix(NamedTuple):
    name: str
    subsets: tuple[str, ...]
    epochs: int


_MIXES = {
    "real": _Mix("hctqa_real_only", ("real",), 2),
    "synthetic": _Mix("hctqa_syn_only", ("synthetic",), 1),
    "mixed": _Mix("hctqa_real_and_synthetic", ("real", "synthetic"), 1),
}


def _splits(questions: Sequence[HctQuestion]) -> tuple[Mapping[str, str], str]:
    """Return each question's split, and where the splits come from."""
    return builder.assign_splits(hctqa_files.source(), [question.id for question in questions])


def _leaked(subset: str, questions: Sequence[HctQuestion], show: Callable[[HctQuestion], str]) -> set[str]:
    """Return the training questions whose table is also held out. `show` gives a table as the prompt has it."""
    splits, _ = _splits(questions)
    as_csv = {question.cluster: question.shown("csv") for question in builder.load(subset, format="csv").questions}

    def identities(question: HctQuestion) -> set[str]:  # some tables stand under two ids
        return {question.cluster, show(question), as_csv.get(question.cluster) or question.cluster}

    held_out = {name for one in questions if splits.get(one.id) != "train" for name in identities(one)}
    return {one.id for one in questions if splits.get(one.id) == "train" and identities(one) & held_out}


def _leaked_of_task(definition: Definition, spec: TaskSpec) -> set[str]:
    subset = spec.params["subset"]
    return _leaked(subset, builder.load(subset).questions, lambda question: question.shown(None))


def _examples(definition: Definition, subset: str, export: Export) -> list[Example]:
    params = {"subset": subset, "format": export.format} if export.format else {"subset": subset}
    method = export.load(TaskSpec(f"hctqa_{subset}", params), {})
    questions = method.corpus.questions
    splits, origin = _splits(questions)
    leaked = _leaked(subset, questions, method.tables)
    examples = []
    for question in (one for one in questions if one.id in splits and one.id not in leaked):
        system, user = method.first_request(question).messages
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
