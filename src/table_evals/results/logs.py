"""Finds the sample logs that `table-evals run` and `lm_eval --log_samples` write, and what was planned beside them."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from table_evals.api import Definition, Question, TaskSpec, Transcript
from table_evals.core import registry
from table_evals.core.docs import from_doc
from table_evals.errors import DamagedField, InputError
from table_evals.files import JsonObject, check_version, digest
from table_evals.options import shard_name
from table_evals.records import convert_json, json_lines, read_json
from table_evals.results import early_stop
from table_evals.results.identity import Identity
from table_evals.results.plans import FOLDER as PLANS
from table_evals.results.plans import Plan, find_plans
from table_evals.results.signature import ESTIMATE_FROM, JUDGE_FIELDS
from table_evals.results.usage import Usage, read_usage
from table_evals.runtime.transcript import FORMAT_VERSION, Recording, samples_in

log = logging.getLogger(__name__)

FILTER = "answers"  # our tasks' one filter. lm-eval's results name each figure `<metric>,<filter>`

_SAMPLES = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
_THINKING = ("reasoning", "reasoning_reserved")  # which `reasoning=auto` finds out from the replies
_LEARNT = ("system", "dropped", "tool_calls")  # from a server's answers
_UPDATED = ("data", "version", "scorers")  # the same command gives others after a gold is mended, or an upgrade
_OUR_DOC = re.compile(rb'\s*\{"doc_id": \d+, "doc": \{"benchmark": ')


@dataclass(frozen=True, slots=True, kw_only=True)
class LoggedSample:
    """One line of a sample log."""

    definition: Definition
    question: Question  # without its tables
    transcript: Transcript[Any]
    line: JsonObject  # these two are as they were logged, for the checksum and for writing the line again
    recording: Recording


@dataclass(frozen=True, slots=True, kw_only=True)
class Log:
    """One task's sample file, with what the results file beside it says of the task."""

    path: Path
    task: str
    date: str
    results_path: Path | None  # None if there is none that can be read
    results_lost: bool = False  # it had one, or was meant to
    model: str  # or the run's label
    spec: TaskSpec | None  # None without a results file
    options: Mapping[str, object]  # as the user gave them
    identity: Identity
    usage: Usage | None = None
    stop: early_stop.EarlyStop | None = None
    replies: str = ""  # a hash of them, if nothing else tells its model from another
    is_run_again: bool = False  # a later log in its folder has its model, its task and its shard
    has_old_weights: bool = False  # a later run in its folder found that the server's had changed
    planned: tuple[str, ...] = ()  # all tasks of its run
    absent: tuple[str, ...] = ()  # those of them that have no log beside this one

    @property
    def signature(self) -> str:
        return self.identity.signature

    @property
    def order(self) -> tuple[float, str]:
        """A key that sorts logs by when they were written, in any time zone."""
        return self.usage.ended if self.usage else 0.0, self.date

    @property
    def thinking_fields(self) -> tuple[str, ...]:
        """The fields of its signature that say whether the model was found to think, and not what the user chose."""
        return _THINKING if str(self.options.get("reasoning", "auto")).lower() in ("auto", "none") else ()

    @property
    def step(self) -> int | None:
        step = self.options.get("step")
        return None if step is None else int(float(str(step)))

    @property
    def shard(self) -> tuple[int, int] | None:
        """Its number, and how many there are."""
        number, _, total = str(self.options.get("shard") or "").partition("/")
        return (int(number), int(total)) if total else None

    def samples(self) -> Iterator[LoggedSample]:
        """Yield each line. Any error in scoring one that is yielded is a bug of ours, and no damage."""
        for number, line in json_lines(self.path):
            where = f"{self.path}, line {number}"
            try:
                recording = json.loads(line["resps"][0][0])
                check_version(recording["format"], FORMAT_VERSION, where)
            except (KeyError, IndexError, TypeError, json.JSONDecodeError):
                raise InputError(f"{where}: this is not a sample of a table-evals task.") from None
            try:
                yield _sample(line, recording, where)
            except DamagedField as error:
                raise InputError(f"{where}: this sample is damaged, as {error}.") from None


def _sample(line: JsonObject, recording: Recording, where: str) -> LoggedSample:
    doc = line.get("doc")
    if not isinstance(doc, dict) or not isinstance(doc.get("benchmark"), str):
        raise DamagedField("doc", "it names no benchmark")
    try:
        definition = registry.definition(doc["benchmark"])
    except InputError as error:
        raise InputError(f"{where}: {error} Install the plug-in that made this run.") from None
    question = from_doc(definition.question, doc)
    check_recording(recording)
    transcript = definition.read(recording)
    for sample in transcript.samples:
        definition.method.answers(question, sample)  # says if the steps do not fit the turns
        if len(sample.verdicts) != (len(question.turns) if transcript.verdicts else 0):
            raise DamagedField("verdicts", "there must be one for each turn")
    return LoggedSample(definition=definition, question=question, transcript=transcript, line=line, recording=recording)


def read_spec(task: str, dataset_kwargs: JsonObject) -> TaskSpec:
    """Return the task that lm-eval's configuration describes, under whatever name a user's YAML gives it."""
    params = {name: value for name, value in dataset_kwargs.items() if name != "benchmark" and value is not None}
    return TaskSpec(task, params)


def _starts_with_our_doc(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_OUR_DOC.match(file.read(200).removeprefix(b"\xef\xbb\xbf")))


def _configs(path: Path) -> JsonObject | None:
    """Return our tasks' configurations in a results file, or None if it is damaged, as by a full disk."""
    try:
        configs = read_json(path)["configs"]
        return {task: config for task, config in configs.items() if "benchmark" in (config.get("dataset_kwargs") or {})}
    except (InputError, KeyError, TypeError, AttributeError):
        return None


def _logs(paths: Sequence[Path]) -> Iterator[Log]:
    parsed: dict[Path, JsonObject | None] = {}
    for path in paths:
        named = _SAMPLES.fullmatch(path.name)
        task, date = named.groups() if named else (path.stem, "")
        results_path = next(path.parent.glob(f"*_{date}.json"), None) if date else None
        if results_path and results_path not in parsed:
            parsed[results_path] = _configs(results_path)
        configs = parsed[results_path] if results_path else None
        config = (configs or {}).get(task, {})
        if not (config or _starts_with_our_doc(path)):
            continue
        metadata = config.get("metadata", {})
        options = metadata.get("table_evals") or {}
        model = options.get("label") or options.get("model_id") or metadata.get("model_name")
        yield Log(
            path=path,
            task=task,
            date=date,
            results_path=results_path if config else None,
            results_lost=not config and bool(results_path or (path.parent.parent / PLANS).is_dir()),
            model=str(model or path.resolve().parent.name),
            spec=read_spec(task, config["dataset_kwargs"]) if config else None,
            options=options,
            identity=Identity.from_metadata(metadata, results_path),
            usage=read_usage(metadata.get("usage")),
            stop=early_stop.read_early_stop(metadata.get(early_stop.KEY), results_path),
            replies=str(metadata.get("replies", "")),
            planned=tuple(configs or ()),
        )


def _run_key(found: Log) -> tuple[Any, ...]:
    return found.path.parent, found.model, found.step, found.shard


def _what_was_asked(found: Log, *without: str) -> str:
    """Return a key that two logs of one model and task share only if one is the other's command, run again."""
    fields = found.identity.fields((*JUDGE_FIELDS, *_LEARNT, *_UPDATED, *found.thinking_fields, *without))
    return digest([fields, found.options.get("data"), found.replies])


def _is_replaced(found: Log, logs: Sequence[Log]) -> bool:
    """Say whether an estimate's command has since been run again, or the whole of its run is there too."""
    if not (found.stop and found.stop.is_estimate):
        return False
    run = (_run_key(found), found.task, _what_was_asked(found, ESTIMATE_FROM))
    alike = [other for other in logs if (_run_key(other), other.task, _what_was_asked(other, ESTIMATE_FROM)) == run]
    whole = [other for other in alike if other.identity.fields() == found.identity.fields([ESTIMATE_FROM])]
    return any(other.order > found.order for other in alike) or any(not _has_old_weights(one, logs) for one in whole)


def _has_old_weights(found: Log, logs: Sequence[Log]) -> bool:
    own = found.usage.generation if found.usage else 0
    later = (other for other in logs if other.usage and other.usage.generation > own and other.order > found.order)
    store = (found.options.get("resume"), found.identity.weights)
    return any((other.options.get("resume"), other.identity.weights) == store for other in later)


def _latest(logs: Sequence[Log]) -> list[Log]:
    """Keep every run in a folder, but only the latest of the same one. A log whose results were lost yields to any."""
    latest: dict[tuple[Any, ...], Log] = {}
    last_of_task: dict[tuple[Any, ...], Log] = {}
    complete = {(found.path.parent, found.task) for found in logs if found.results_path}
    for found in sorted(logs, key=lambda found: found.order):
        if not found.results_path and (found.path.parent, found.task) in complete:
            log.warning("%s has no readable results file, so the task's other log is read instead.", found.path)
            continue
        latest[*_run_key(found), found.task, _what_was_asked(found)] = found
        last_of_task[*_run_key(found), found.task] = found
    return [
        replace(found, is_run_again=found is not last_of_task[key[:-1]], has_old_weights=_has_old_weights(found, logs))
        for key, found in latest.items()
        if not _is_replaced(found, logs)
    ]


def _follows(found: Log, plan: Plan) -> bool:
    same_run = (found.model, found.step, shard_name(found.shard)) == (plan.name, plan.step, plan.shard)
    same_weights = all(found.identity.may_share_weights(identity) for identity in plan.tasks.values())
    folders = (found.path.parent.parent, Path(str(found.options.get("output") or found.path.parent)))
    return same_run and same_weights and plan.folder.resolve() in map(Path.resolve, folders)


def _with_absent(found: Log, logs: Sequence[Log], plans: Sequence[Plan]) -> Log:
    planned = [*found.planned, *(task for plan in plans if _follows(found, plan) for task in plan.tasks)]
    beside = [other for other in logs if _run_key(other) == _run_key(found)]
    present = {other.task for other in beside if other.identity.may_share_weights(found.identity)}
    return replace(found, absent=tuple(task for task in dict.fromkeys(planned) if task not in present))


def find_logs(path: Path) -> list[Log]:
    """Return our sample files at a path: a folder, a results file or a sample file."""
    if path.is_dir():
        files = sorted(path.rglob("samples_*.jsonl"))
    elif date := re.fullmatch(r"results_(\d{4}-.+)\.json", path.name):
        files = sorted(path.parent.glob(f"samples_*_{date[1]}.jsonl"))
    else:
        files = [path] if path.is_file() else []
    logs = _latest(list(_logs(files)))
    if path.is_dir():
        plans = find_plans(path)
        return [_with_absent(found, logs, plans) for found in logs]
    beside = list(_logs(sorted(path.parent.glob("samples_*.jsonl")))) if logs else []
    return [_with_absent(found, [found, *beside], []) for found in logs]


def _fulfils(found: Log, plan: Plan) -> bool:
    """Say whether a log came from this very plan, and not from an earlier run."""
    is_earlier = found.usage is not None and 0 < found.usage.ended < plan.started
    if is_earlier or found.task not in plan.tasks or not _follows(found, plan):
        return False
    learnt = [ESTIMATE_FROM, *JUDGE_FIELDS, *_LEARNT, *found.thinking_fields]
    if "dropped" in found.identity.fields():
        learnt += ["generation", "sampling_seed"]
    return found.identity.fields(learnt) == plan.tasks[found.task].fields(learnt)


def unfinished(path: Path) -> list[Plan]:
    """Return the runs that were started in a folder, and left no sample log."""
    plans = find_plans(path) if path.is_dir() else []
    logs = list(_logs(sorted(path.rglob("samples_*.jsonl")))) if plans else []
    return [plan for plan in plans if not any(_fulfils(found, plan) for found in logs)]


def check_recording(value: object) -> None:
    """Raise `DamagedField` unless a JSON value has the shape of a recording."""
    recording: Recording = convert_json(value, Recording, "transcript")
    if not all(sample["steps"] for sample in samples_in(recording)):
        raise DamagedField("steps", "there is none")
