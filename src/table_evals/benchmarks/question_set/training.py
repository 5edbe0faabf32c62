"""A user's question set as fine-tuning data, split by table."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from table_evals.api import Definition
from table_evals.api.datasets import Example, Export, TrainingSet
from table_evals.api.definition import Training
from table_evals.api.task import Task
from table_evals.benchmarks.question_set.questions import SetQuestion
from table_evals.data.files import blob_id, digest
from table_evals.methods.direct import Direct, fenced
from table_evals.scoring.structured import flatten


def _table_splits(questions: Sequence[SetQuestion], folder: Path) -> dict[str, str]:
    """Keep together the tables that one question shows, and files with the same bytes.

    The order depends on names alone, so a generated set and its obfuscated twin are split alike.
    """
    from scipy.cluster.hierarchy import DisjointSet

    names = sorted({name for question in questions for name in question.files})
    groups = DisjointSet(names)
    first_with: dict[str, str] = {}
    for name in names:
        groups.merge(name, first_with.setdefault(blob_id(folder / "tables" / name), name))
        original = name.replace("_respelt.", ".")
        if original in groups:
            groups.merge(name, original)
    for question in questions:
        for name in question.files:
            groups.merge(name, question.files[0])
    ordered = sorted(groups.subsets(), key=lambda group: digest(min(group)))
    tenth = max(len(ordered) // 10, 1) if len(ordered) >= 3 else 0
    return {
        name: "test" if index < tenth else "validation" if index < 2 * tenth else "train"
        for index, group in enumerate(ordered)
        for name in group
    }


def _examples(method: Direct[SetQuestion], splits: Mapping[str, str]) -> Iterator[Example]:
    for question in method.corpus.questions:
        *system, user = method.first_request(question).messages
        asked = [user.content, *method.later_messages(question)]
        answers = [fenced(json.dumps(list(flatten(gold.value)), ensure_ascii=False)) for gold in question.golds()]
        yield Example(
            split=splits[question.files[0]],
            id=question.id,
            cluster=question.cluster,
            system=system[0].content if system else "",
            turns=list(zip(asked, answers, strict=True)),
            image=user.image,
        )


def _sets(definition: Definition, export: Export) -> list[TrainingSet]:
    assert export.folder
    method = Task.named(definition.own_data_task, {"data": export.folder, "format": export.format}).method
    assert isinstance(method, Direct)
    splits = _table_splits(method.corpus.questions, export.folder)
    if "test" not in splits.values():
        export.notes.append("The set has fewer than three independent tables, so all of it is training data.")
    # A comma would split LLaMA-Factory's list of datasets.
    name = "".join(letter if letter.isalnum() else "_" for letter in export.folder.resolve().name)
    suffix = "_images" if export.format == "image" else ""
    return [TrainingSet(name + suffix, _examples(method, splits), has_dialogues=True)]


TRAINING = Training(sets=_sets)
