"""A user's question set as fine-tuning data, split by table."""

import json
from collections.abc import Iterator, Mapping

from table_evals.answers.structured import flatten
from table_evals.answers.writing import fenced_value
from table_evals.api import Definition, Example, Export, Training, TrainingSet
from table_evals.benchmarks.question_set.corpus import OWN_DATA_TASK, SetQuestion
from table_evals.benchmarks.question_set.splits import assign
from table_evals.methods import Direct
from table_evals.own_data import question_set


def completion(reference: str) -> str:
    """Return a gold as the prompt asks for it: one flat list."""
    return fenced_value(list(flatten(json.loads(reference))))


def _examples(method: Direct[SetQuestion], splits: Mapping[str, str]) -> Iterator[Example]:
    for question in method.corpus.questions:
        *system, user = method.first_request(question).messages
        asked = [user.content, *method.later_messages(question)]
        answers = [completion(turn.gold) for turn in question.turns]
        yield Example(
            split=splits[question.id],
            id=question.id,
            cluster=question.table_group(),
            system=system[0].content if system else "",
            turns=list(zip(asked, answers, strict=True)),
            image=user.image,
        )


def _sets(definition: Definition, export: Export) -> list[TrainingSet]:
    assert export.folder
    method = export.load(OWN_DATA_TASK, {"data": export.folder, "format": export.format})
    assert isinstance(method, Direct)
    splits = assign(question_set.load(export.folder))
    if set(splits.values()) == {"train"}:
        export.notes.append("The set has fewer than three independent tables, so all of it is training data.")
    # A comma would split LLaMA-Factory's list of datasets.
    name = "".join(letter if letter.isalnum() else "_" for letter in export.folder.resolve().name)
    suffix = "_images" if export.format == "image" else ""
    return [TrainingSet(name + suffix, _examples(method, splits), has_dialogues=True)]


TRAINING = Training(sets=_sets, write_completion=completion)
