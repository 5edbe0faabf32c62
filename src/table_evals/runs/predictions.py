"""`score FILE --task T`: scores anyone's predictions, given as records with `id` and `prediction`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from table_evals.api import Question, registry
from table_evals.api.grading import grade_predictions
from table_evals.api.task import Task, some
from table_evals.data.records import json_records, read_text, table_records, with_plain_keys
from table_evals.errors import InputError
from table_evals.options import signed_options
from table_evals.runs import selection, signature
from table_evals.runs.identity import Identity
from table_evals.runs.result import AS_RUN, IdFaults, Rescored, Result
from table_evals.scoring.literals import read_stretch
from table_evals.tables.readers import WORKBOOK_SUFFIXES

_TABLE_FILES = (".csv", ".tsv", ".parquet", *WORKBOOK_SUFFIXES)  # any other is read as JSON


def _id(value: object) -> str | None:
    """pandas makes 7.0 of the id 7 where a column has a gap."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool) or not isinstance(value, str | int):
        return None
    return str(value).strip() or None


def _from_cell(text: str) -> object:
    """A cell holds a list as text, in JSON's spelling or in Python's."""
    listed = read_stretch(text.strip()) if text.lstrip().startswith("[") and text.rstrip().endswith("]") else None
    return text if listed is None else listed


def _predictions(path: Path) -> dict[str, list[object]]:
    """Return all that a file gives for each id."""
    found: dict[str, list[object]] = {}
    is_table = path.suffix.lower() in _TABLE_FILES
    for place, record in with_plain_keys(
        table_records(path, path) if is_table else json_records(read_text(path), path)
    ):
        name = _id(record.get("id"))
        if name is None or "prediction" not in record:
            raise InputError(f"{place}: a record needs `id` and `prediction`. This one has: {_filled(record)}.")
        prediction = record["prediction"]
        found.setdefault(name, []).append(_from_cell(prediction) if is_table else prediction)
    if not found:
        raise InputError(f"{path} is empty: it holds no record.")
    return found


def _filled(record: Mapping[str, object]) -> str:
    return ", ".join(name for name, value in record.items() if value not in (None, ""))


def _agree(predictions: Sequence[object]) -> bool:
    return len({json.dumps(prediction, sort_keys=True) for prediction in predictions}) == 1


def _task(name: str, options: Mapping[str, object]) -> Task:
    group = registry.groups().get(name)
    if group:
        raise InputError(f"{name} is a group. In --task, name the file's one task: {some(group.members)}.")
    return Task.named(name, options)


def _signature(task: Task, ids: Sequence[str]) -> str:
    rescoring = task.definition.rescoring
    own = signed_options(task.options)
    fields = {
        "task": task.spec.name,
        "made_by": "a file of predictions",
        "data": task.method.revision,
        **{name: value for name, value in own.items() if value != getattr(type(task.options), name)},
        **task.method.corpus.signed,
        **({rescoring.option: getattr(task.options, rescoring.option)} if rescoring else {}),
        "scorers": signature.rule_sets(task.definition)["scorers"],
        "sample": task.options.sample,
        "items": signature.items(ids),
    }
    return signature.write(fields)


def _warn_of_ids(result: Result, faults: IdFaults) -> None:
    if faults.missing:
        counts = f"{len(faults.missing):,} of {len(result.items):,}"
        result.warn(f"{counts} items have no prediction, and score 0 ({some(faults.missing)}).")
    if faults.unknown:
        result.warn(f"Ids that are not {result.task}'s are left out: {len(faults.unknown):,} ({some(faults.unknown)}).")
    if faults.repeated:
        result.warn(f"Ids that are given more than once: {len(faults.repeated):,} ({some(faults.repeated)}).")
    if faults.conflicting:
        counted = f"{len(faults.conflicting):,} ({some(faults.conflicting)})"
        result.warn(f"Items whose repeated predictions differ score 0: {counted}. Keep one for each.")


def _questions(task: Task, limit: int | None, rescored: Rescored) -> list[Question]:
    chosen = list(selection.sample(task.questions, task.options.sample))[:limit]
    if not chosen:
        raise InputError(f"{task.spec.name} has no items under these options.")
    return [task.definition.rescored(question, rescored) for question in chosen]


def read_predictions(
    path: Path,
    task: str,
    data: Path | None = None,
    rescored: Rescored = AS_RUN,
    *,
    options: Mapping[str, object] | None = None,
    limit: int | None = None,
) -> Result:
    """An item scores 0 if it has no prediction, or several that differ: to choose among them would be a guess.

    `data` is the option of that name, and `options` are any others that choose the task's questions.
    """
    options = {**(options or {}), **({"data": str(data)} if data else {})}
    loaded = _task(task, options)
    given = _predictions(path)
    predictions = {name: values[0] for name, values in given.items() if _agree(values)}
    questions = _questions(loaded, limit, rescored)
    items = [item for question in questions for item in grade_predictions(loaded.definition, question, predictions)]
    ids = dict.fromkeys(item.id for item in items)
    if ids.keys().isdisjoint(given):
        raise InputError(
            f"No id in {path} is one of {task}'s, which look like {items[0].id!r}. Its first is "
            f"{next(iter(given))!r}. Check --task."
        )
    faults = IdFaults(
        missing=[name for name in ids if name not in given],
        unknown=[name for name in given if name not in ids],
        repeated=[name for name, values in given.items() if len(values) > 1],
        conflicting=[name for name in ids if name in given and name not in predictions],
    )
    result = Result(
        source=str(path),
        model=path.stem,
        task=task,
        definition=loaded.definition,
        items=items,
        identity=Identity(signature=_signature(loaded, list(ids))),
        spec=loaded.spec,
        options=options,
        unpredicted=len(faults.missing) + len(faults.conflicting),
        ids=faults,
    )
    result.note_rescoring(rescored)
    result.note_data(loaded.method.revision)
    _warn_of_ids(result, faults)
    return result
