"""Reads the folders that `table-evals run` and `lm_eval --log_samples` write, and scores them again."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from table_evals.benchmarks import benchmark_class, signature
from table_evals.benchmarks.items import Item, Transcript, cautions
from table_evals.data.files import check_version
from table_evals.data.records import json_values, read_json, read_text
from table_evals.data.source import Row
from table_evals.errors import InputError
from table_evals.report.result import Result
from table_evals.runtime.transcript import FORMAT_VERSION

log = logging.getLogger(__name__)

_SAMPLES = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
_OUR_DOC = re.compile(rb'\s*\{"doc_id": \d+, "doc": \{"benchmark": ')


@dataclass(frozen=True, slots=True)
class Log:
    """One task's sample file, with what the results file beside it says of the task."""

    path: Path
    task: str
    date: str
    results_path: Path | None
    model: str
    spec: Row
    options: Row
    signature: str

    def samples(self) -> Iterator[tuple[Row, Transcript]]:
        for line, sample in json_values(read_text(self.path), self.path, torn_end=True):
            try:
                transcript = json.loads(sample["resps"][0][0])
                check_version(transcript["format"], FORMAT_VERSION, f"{self.path}, line {line}")
            except (KeyError, IndexError, TypeError, json.JSONDecodeError):
                raise InputError(f"{self.path}, line {line}: this is not a sample of a table-evals task.") from None
            yield sample, transcript


def _starts_with_our_doc(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_OUR_DOC.match(file.read(200).removeprefix(b"\xef\xbb\xbf")))


def _logs(paths: Sequence[Path]) -> Iterator[Log]:
    parsed: dict[Path, Any] = {}
    for path in paths:
        named = _SAMPLES.fullmatch(path.name)
        task, date = named.groups() if named else (path.stem, "")
        results_path = next(path.parent.glob(f"*_{date}.json"), None) if date else None
        if results_path and results_path not in parsed:
            parsed[results_path] = read_json(results_path)
        config = parsed[results_path].get("configs", {}).get(task, {}) if results_path else {}
        metadata, spec = config.get("metadata", {}), config.get("dataset_kwargs") or {}
        if "benchmark" in spec or _starts_with_our_doc(path):
            options = metadata.get("table_evals") or {}
            model = str(
                options.get("label")
                or options.get("model_id")
                or metadata.get("model_name")
                or path.resolve().parent.name
            )
            yield Log(path, task, date, results_path, model, spec, options, metadata.get("signature", ""))


def find_logs(path: Path) -> list[Log]:
    """Return our sample files at a path. Where a task was run again into one folder, only the latest counts."""
    if path.is_dir():
        files = sorted(path.rglob("samples_*.jsonl"))
    elif date := re.fullmatch(r"results_(\d{4}-.+)\.json", path.name):
        files = sorted(path.parent.glob(f"samples_*_{date[1]}.jsonl"))
    else:
        files = [path] if path.is_file() else []
    latest: dict[tuple[Any, ...], Log] = {}
    for found in sorted(_logs(files), key=lambda found: found.date):
        key = (found.path.parent, found.model, found.task, found.options.get("step"), found.options.get("shard"))
        if key in latest and latest[key].signature != found.signature:
            log.warning(
                "%s was run again with other settings. Only the latest, %s, is read.", found.task, found.path.name
            )
        latest[key] = found
    return list(latest.values())


def _graded(found: Log) -> Iterator[tuple[list[Item], Transcript]]:
    for sample, transcript in found.samples():
        try:
            doc = sample["doc"]
            benchmark = benchmark_class(doc["benchmark"])
            items = benchmark.grade(doc, benchmark.answers(doc, transcript), transcript)
        except (KeyError, IndexError, TypeError) as error:
            raise InputError(f"{found.path}: sample {sample.get('doc_id')} is damaged ({error!r}).") from None
        steps = transcript["steps"]
        items[0].tokens = (sum(s.get("prompt_tokens", 0) for s in steps), sum(s.get("reply_tokens", 0) for s in steps))
        items[0].doc = doc
        yield items, transcript


def _result(source: str, logs: Sequence[Log]) -> Result | None:
    """Score one task's log, or merge its shards."""
    first, graded = logs[0], {}
    for items, transcript in (pair for found in logs for pair in _graded(found)):
        graded[items[0].id] = (items, {"steps": transcript["steps"], "outcome": transcript["outcome"]})
    if not graded:
        return None
    items, transcripts = ([item for part, _ in graded.values() for item in part], [t for _, t in graded.values()])
    fields = signature.read(first.signature)
    shard, step = fields.pop("shard", None), first.options.get("step")
    result = Result(
        source=source,
        model=first.model,
        task=first.task,
        benchmark=(items[0].doc or {})["benchmark"],
        items=items,
        step=None if step is None else int(step),
        notes=cautions(transcripts),
        spec=first.spec,
        options=first.options,
        estimated_tokens=any(step.get("estimated") for t in transcripts for step in t["steps"]),
    )
    expected = int(fields.get("items", "0").partition("-")[0])
    if shard:
        have = {int(signature.read(found.signature)["shard"].partition("/")[0]) for found in logs}
        total = int(shard.partition("/")[2])
        if missing := [f"{n}/{total}" for n in range(1, total + 1) if n not in have]:
            result.warn(f"{first.task}: missing shard {', '.join(missing)}. The scores are for the other shards only.")
    if len(graded) < expected:
        result.warn(f"{first.task}: only {len(graded):,} of the run's {expected:,} items are here.")
        fields["items"] = f"{signature.items(list(graded))}-of-{expected}"
    if not first.signature:
        result.warn(f"{first.task}: there is no results file beside the samples, so its settings are not known.")
    if re.search("unpinned|partial", fields.get("data", "")):
        result.notes.append(f"The data is not the whole pinned release ({fields['data']}).")
    if 0 < sum("judge_acc" in item.scores for item in items) < len(items):
        result.warn(f"{first.task}: only some items are judged, so no judge metric is shown. Run `table-evals judge`.")
        for item in items:
            item.scores = {name: value for name, value in item.scores.items() if not name.startswith("judge_")}
    result.signature = signature.write(fields)
    return result


def read_logs(found: Sequence[tuple[str, Log]]) -> list[Result]:
    """Return a result per task. Shards with one model and one signature merge, from any number of folders."""
    merged: dict[Any, list[tuple[str, Log]]] = {}
    for source, one in found:
        fields = {k: v for k, v in signature.read(one.signature).items() if not k.startswith("judge")}
        total = fields.pop("shard", "").partition("/")[2]
        key = (one.model, one.options.get("step"), total, signature.write(fields)) if total else one.path.resolve()
        merged.setdefault(key, []).append((source, one))
    results = (_result(parts[0][0], [one for _, one in parts]) for parts in merged.values())
    return [result for result in results if result]
