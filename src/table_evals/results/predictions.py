"""`score FILE --task T`: scores anyone's predictions, given as records with `id` and `prediction`."""

import logging
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from table_evals.answers.literals import read_stretch
from table_evals.api import Answer, Question, Verdict
from table_evals.core import registry, selection
from table_evals.core.grading import grade_predicted, predicted_answers
from table_evals.core.judge_cases import cases_of_answers
from table_evals.core.task import Task
from table_evals.errors import InputError, first_few
from table_evals.options import ProtocolOptions, signed_options
from table_evals.records import json_records, read_text, table_records, with_plain_keys
from table_evals.results import signature
from table_evals.results.identity import Identity
from table_evals.results.judging import ChosenJudge
from table_evals.results.renumbering import reworded_ids
from table_evals.results.result import AS_RUN, IdFaults, Rescored, Result
from table_evals.tables.read.files import WORKBOOK_SUFFIXES

log = logging.getLogger(__name__)

_TABLE_FILES = (".csv", ".tsv", ".parquet", *WORKBOOK_SUFFIXES)  # any other is read as JSON
_NUMPY_PART = re.compile(r"""[\[\]]|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?[0-9][0-9.e+-]*+|True|False""")
_NUMPY_ARRAY = re.compile(rf"(?:(?:{_NUMPY_PART.pattern})\s*+)++")
_NUMPY_VALUE = re.compile(r"\bnp\.\w++\(([^()]*+)\)")


def _id(value: object) -> str | None:
    """pandas makes 7.0 of the id 7 where a column has a gap."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool) or not isinstance(value, str | int):
        return None
    return str(value).strip() or None


def _as_python(text: str) -> str:
    """pandas writes NumPy's arrays with no commas, and its numbers as calls.

    >>> _as_python("[['Ann' 9]\\n ['Bob' 7]]"), _as_python("[np.int64(9), 7]")
    ("[['Ann', 9], ['Bob', 7]]", '[9, 7]')
    """
    if not _NUMPY_ARRAY.fullmatch(text):
        return _NUMPY_VALUE.sub(r"\1", text)
    parts = _NUMPY_PART.findall(text)
    joints = ("" if before == "[" or after == "]" else ", " for before, after in pairwise(parts))
    return "".join(part + joint for part, joint in zip_longest(parts, joints, fillvalue=""))


def _looks_like_a_list(prediction: object) -> bool:
    return isinstance(prediction, str) and prediction.lstrip().startswith("[") and prediction.rstrip().endswith("]")


def _from_cell(text: str) -> object:
    """A cell holds a list as text, in JSON's spelling or in Python's."""
    bare = text.replace("\u00a0", " ").strip()
    listed = read_stretch(_as_python(bare)) if _looks_like_a_list(bare) else None
    return text if listed is None else listed


class _PredictionFile(NamedTuple):
    predictions: dict[str, list[object]]  # all that it gives for each id
    questions: dict[str, str]  # by id, where a record says what was asked


def _question_in(record: Mapping[str, object]) -> str:
    """A dialogue's record may list its questions, and the first then stands for it."""
    asked = record.get("question") or record.get("questions")
    if isinstance(asked, str):
        asked = _from_cell(asked)
    if isinstance(asked, list) and asked:
        asked = asked[0]
    return asked.strip() if isinstance(asked, str) else ""


def _read_file(path: Path) -> _PredictionFile:
    found: dict[str, list[object]] = {}
    questions = {}
    is_table = path.suffix.lower() in _TABLE_FILES
    for place, record in with_plain_keys(
        table_records(path, path) if is_table else json_records(read_text(path), path)
    ):
        name = _id(record.get("id"))
        if isinstance(record.get("id"), dict):
            raise InputError(f'{place} holds columns, not records. In pandas, save it with orient="records".')
        if name is None or "prediction" not in record:
            raise InputError(f"{place}: a record needs `id` and `prediction`. This one has: {_filled(record)}.")
        prediction = record["prediction"]
        found.setdefault(name, []).append(_from_cell(prediction) if is_table else prediction)
        asked = _question_in(record)
        if asked:
            questions[name] = asked
    unread = [name for name, values in found.items() if is_table and any(map(_looks_like_a_list, values))]
    if unread:
        log.warning(
            "%s: cells in brackets that are no list are read as replies: %s. Write a list as JSON.",
            path,
            first_few(unread),
        )
    if not found:
        raise InputError(f"{path} is empty: it holds no record.")
    return _PredictionFile(found, questions)


def _filled(record: Mapping[str, object]) -> str:
    return first_few([name for name, value in record.items() if value not in (None, "")])


def _agree(predictions: Sequence[object]) -> bool:
    return all(prediction == predictions[0] for prediction in predictions[1:])


def _task(name: str, options: Mapping[str, object]) -> Task:
    group = registry.groups().get(name)
    if group:
        raise InputError(f"{name} is a group. In --task, name the file's one task: {first_few(group.members)}.")
    return Task.named(name, options)


def _signature(task: Task, ids: Sequence[str], verdict: Verdict | None) -> str:
    rescoring = task.definition.rescoring
    own = signed_options(task.options)
    fields = {
        "task": task.spec.name,
        "made_by": "a file of predictions",
        "data": task.method.revision,
        **{name: value for name, value in own.items() if value != getattr(type(task.options), name)},
        **task.method.corpus.signed,
        **({rescoring.option: getattr(task.options, rescoring.option)} if rescoring else {}),
        **(signature.JudgedBy(verdict.judge, verdict.prompt).fields if verdict else {}),
        "scorers": signature.rule_sets(task.definition)["scorers"],
        "sample": task.options.sample,
        "items": signature.items(ids),
    }
    return signature.write(fields)


def _warn_of_ids(result: Result, faults: IdFaults) -> None:
    if faults.missing:
        counts = f"{len(faults.missing):,} of {len(result.items):,}"
        result.warn(f"{counts} items have no prediction, and score 0 ({first_few(faults.missing)}).")
    if faults.unknown:
        result.warn(
            f"Ids that are not {result.task}'s are left out: {len(faults.unknown):,} ({first_few(faults.unknown)})."
        )
    if faults.repeated:
        result.warn(f"Ids that are given more than once: {len(faults.repeated):,} ({first_few(faults.repeated)}).")
    if faults.conflicting:
        counted = f"{len(faults.conflicting):,} ({first_few(faults.conflicting)})"
        result.warn(f"Items whose repeated predictions differ score 0: {counted}. Keep one for each.")


def _questions(task: Task, limit: int | None, rescored: Rescored) -> list[Question]:
    task.check_split()
    chosen = list(selection.sample(task.questions, task.options.sample))[:limit]
    task.check(chosen)
    if not chosen:
        raise InputError(f"{task.spec.name} has no items under these options.")
    return [task.definition.rescored(question, rescored) for question in chosen]


def _verdicts(
    task: Task, answered: Sequence[tuple[Question, Sequence[Answer]]], judge: ChosenJudge | None
) -> list[list[Verdict]]:
    """Return each question's verdicts, which are got in one batch."""
    if judge is None:
        return [[] for _ in answered]
    cases = [case for question, answers in answered for case in cases_of_answers(task.definition, question, answers)]
    protocol = task.options.protocol if isinstance(task.options, ProtocolOptions) else None
    verdicts = iter(judge.verdicts(task.definition, cases, protocol))
    return [[next(verdicts) for _ in answers] for _, answers in answered]


def read_predictions(
    path: Path,
    task: str,
    data: Path | None = None,
    rescored: Rescored = AS_RUN,
    *,
    options: Mapping[str, object] | None = None,
    limit: int | None = None,
    judge: ChosenJudge | None = None,
) -> Result:
    """An item scores 0 if it has no prediction, or several that differ: to choose among them would be a guess.

    `data` is the option of that name, and `options` are any others that choose the task's questions.
    """
    options = {**(options or {}), **({"data": str(data)} if data else {})}
    loaded = _task(task, options)
    given, stated = _read_file(path)
    reworded = reworded_ids(path, stated, loaded.questions) if stated else []
    predictions = {name: values[0] for name, values in given.items() if _agree(values)}
    questions = _questions(loaded, limit, rescored)
    loaded.method.check_needs([question for question in questions if question.id in predictions])
    progress = tqdm(questions, desc=f"{task}: predictions", unit="item", delay=2, leave=False)
    answered = [(question, predicted_answers(loaded.definition, question, predictions)) for question in progress]
    ids = dict.fromkeys(name for question in questions for name in question.item_ids())
    if ids.keys().isdisjoint(given):
        raise InputError(
            f"No id in {path} is one of {task}'s, which look like {next(iter(ids))!r}. Its first is "
            f"{next(iter(given))!r}. Check --task."
        )
    verdicts = _verdicts(loaded, answered, judge)
    items = []
    for (question, answers), own in zip(answered, verdicts, strict=True):
        items += grade_predicted(loaded.definition, question, answers, own)
    known = {name for question in loaded.questions for name in question.item_ids()}
    faults = IdFaults(
        missing=[name for name in ids if name not in given],
        unknown=[name for name in given if name not in known],
        repeated=[name for name, values in given.items() if len(values) > 1],
        conflicting=[name for name in ids if name in given and name not in predictions],
    )
    result = Result(
        source=str(path),
        model=path.stem,
        task=task,
        definition=loaded.definition,
        items=items,
        identity=Identity(signature=_signature(loaded, list(ids), verdicts[0][0] if judge else None)),
        spec=loaded.spec,
        options=options,
        unpredicted=len(faults.missing) + len(faults.conflicting),
        ids=faults,
    )
    result.note_rescoring(rescored)
    result.note_data(loaded.method.revision)
    _warn_of_ids(result, faults)
    if reworded:
        result.warn(
            f"Records whose `question` is not that of their id: {len(reworded):,} ({first_few(reworded)}). They are "
            "scored by their id, so check that the questions have not changed since."
        )
    empty = [name for name in ids if name in predictions and predictions[name] in (None, "")]
    if empty:
        result.warn(f"Empty predictions count as no answer: {len(empty):,} ({first_few(empty)}).")
    others = [name for name in given if name in known and name not in ids]
    if others:
        result.notes.append(
            f"Predictions for items that --limit or `sample` leaves out are not scored: {len(others):,}."
        )
    return result
