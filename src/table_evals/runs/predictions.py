"""`score FILE --task T`: scores anyone's predictions, given as records with `id` and `prediction`."""

from collections import Counter
from pathlib import Path

from table_evals.api.grading import grade_predictions
from table_evals.api.task import Task, some
from table_evals.data.records import json_records, read_text
from table_evals.errors import InputError
from table_evals.runs import signature
from table_evals.runs.identity import Identity
from table_evals.runs.result import AS_RUN, Rescored, Result


def _predictions(path: Path) -> dict[str, object]:
    pairs = []
    for place, given in json_records(read_text(path), path):
        record = {name.strip().lower(): value for name, value in given.items()}
        if not isinstance(record.get("id"), str | int) or "prediction" not in record:
            raise InputError(f"{place}: a record needs `id` and `prediction`. This one has: {', '.join(given)}.")
        pairs.append((str(record["id"]).strip(), record["prediction"]))
    if repeated := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
        raise InputError(f"{path}: {len(repeated):,} ids are given more than once ({some(repeated)}). Keep one each.")
    return dict(pairs)


def _usual_value(task: Task) -> dict[str, object]:
    rescoring = task.definition.rescoring
    return {rescoring.option: getattr(task.options, rescoring.option)} if rescoring else {}


def read_predictions(path: Path, task: str, data: Path | None = None, rescored: Rescored = AS_RUN) -> Result:
    """An item with no prediction scores 0. `data` is the option of that name, for a task that reads a folder."""
    options = {"data": str(data)} if data else {}
    loaded = Task.named(task, options)
    predictions = _predictions(path)
    questions = [loaded.definition.rescored(question, rescored) for question in loaded.questions]
    items = [item for one in questions for item in grade_predictions(loaded.definition, one, predictions)]
    known = {item.id for item in items}
    if known.isdisjoint(predictions):
        raise InputError(f"No id in {path} is one of {task}'s, which look like {items[0].id!r}. Check --task.")
    fields = {
        "task": task,
        "made_by": "a file of predictions",
        "data": loaded.method.revision,
        **_usual_value(loaded),
        "scorers": signature.rule_sets(loaded.definition)["scorers"],
        "items": signature.items(list(known)),
    }
    result = Result(
        source=str(path),
        model=path.stem,
        task=task,
        definition=loaded.definition,
        items=items,
        identity=Identity(signature=signature.write(fields)),
        spec=loaded.spec,
        options=options,
    )
    result.note_rescoring(rescored)
    result.note_data(loaded.method.revision)
    if missing := [item.id for item in items if item.id not in predictions]:
        result.unpredicted = len(missing)
        result.warn(f"{len(missing):,} of {len(items):,} items have no prediction, and score 0 ({some(missing)}).")
    if unknown := [name for name in predictions if name not in known]:
        result.warn(f"Ids that are not {task}'s are left out: {len(unknown):,} ({some(unknown)}).")
    return result
