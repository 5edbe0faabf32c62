"""`table-evals judge`: adds verdicts to finished runs, and to the authors' files of predictions."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import NamedTuple

from table_evals.api import Definition, Options
from table_evals.api.scores import Item
from table_evals.api.transcripts import Verdict
from table_evals.api.upstream import Unjudged
from table_evals.core import registry
from table_evals.core.grading import aggregate, cases_of, grade
from table_evals.core.judge import AskJudge, Judge, add_verdicts, judge_for
from table_evals.errors import InputError
from table_evals.files import replacing, write_json
from table_evals.options import ProtocolOptions
from table_evals.records import read_json
from table_evals.results import checksums, signature
from table_evals.results.logs import FILTER, Log, LoggedSample, find_logs
from table_evals.results.statistics import estimate
from table_evals.results.summary import samples as samples_of
from table_evals.results.upstream_files import readers


class Target(NamedTuple):
    definition: Definition
    unjudged: Unjudged
    protocol: str | None = None  # that its run followed, where that is known


def _update_results(found: Log, definition: Definition, items: Sequence[Item], verdict: Verdict) -> None:
    if found.results_path is None:
        return
    assert definition.judge
    document = read_json(found.results_path)
    for name, sample in samples_of(items, definition.judge.metrics, None).items():
        figure = estimate(sample)
        error = "N/A" if figure.error is None else figure.error
        document["results"][found.task] |= {f"{name},{FILTER}": figure.value, f"{name}_stderr,{FILTER}": error}
    fields: dict[str, str] = {}
    for name, value in signature.read(found.signature).items():
        if name == "judge":
            fields |= {"judge": verdict.judge, "judge_prompt": verdict.prompt}
        elif name != "judge_prompt":
            fields[name] = value
    document["configs"][found.task]["metadata"]["signature"] = signature.write(fields)
    write_json(found.results_path, document)


def _add_to_line(sample: LoggedSample, verdicts: Iterator[Verdict]) -> list[Item]:
    """Put a sample's verdicts and their scores into its line. Returns its items."""
    assert sample.definition.judge
    line = sample.line
    is_intact = checksums.is_intact(line["doc"], sample.recording)
    add_verdicts(sample.recording, verdicts, len(sample.question.turns))
    # A sample that was changed keeps its old checksum, so that it is still marked.
    logged = (
        checksums.with_checksum(line["doc"], sample.recording)
        if is_intact
        else json.dumps(sample.recording, ensure_ascii=False)
    )
    items = grade(sample.definition, sample.question, sample.definition.read(sample.recording))
    judged = {metric.name: aggregate(items, metric) for metric in sample.definition.judge.metrics}
    line.update(judged, resps=[[logged]], metrics=list(dict.fromkeys([*line["metrics"], *judged])))
    return items


def _save_log(found: Log, definition: Definition, verdicts: Sequence[Verdict]) -> Path:
    """A log may be larger than memory, so it is read again, and written a line at a time."""
    given = iter(verdicts)
    items = []
    with replacing(found.path) as written, written.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for sample in found.samples():
            items += _add_to_line(sample, given)
            file.write(json.dumps(sample.line, ensure_ascii=False) + "\n")
    _update_results(found, definition, items, verdicts[0])
    return found.path


def _log_targets(logs: Sequence[Log]) -> Iterator[Target]:
    for found in logs:
        first = next(found.samples(), None)
        if first and first.definition.judge:
            samples = found.samples()
            cases = [case for one in samples for case in cases_of(one.definition, one.question, one.transcript)]
            protocol = signature.read(found.signature).get("protocol")
            yield Target(first.definition, Unjudged(cases, partial(_save_log, found, first.definition)), protocol)


def _targets(path: Path, out: Path | None) -> Iterator[Target]:
    logs = find_logs(path)
    if logs:
        yield from _log_targets(logs)
        return
    files = (
        [file for file in sorted(path.glob("*.json")) if not file.stem.endswith("_eval")] if path.is_dir() else [path]
    )
    for file in files:
        for definition, reader in readers():
            unjudged = reader.to_judge(file, out or file.parent) if reader.to_judge else None
            if unjudged:
                yield Target(definition, unjudged)


def _judge_of(benchmark: str, protocol: str | None, options: Options) -> Judge:
    common = {field.name: getattr(options, field.name) for field in fields(Options)}
    return judge_for(registry.definition(benchmark), ProtocolOptions(**common, protocol=protocol or "ours"))


def judge_paths(
    paths: Sequence[Path], ask: AskJudge, name: str, options: Options, out: Path | None = None
) -> list[Path]:
    """Judge each benchmark's predictions in one batch, by the model of this name. Returns the files with verdicts.

    A run is judged under its own protocol, unless `options` has one.
    """
    chosen = options.protocol if isinstance(options, ProtocolOptions) else None
    targets: dict[tuple[str, str | None], list[Unjudged]] = {}
    for path in paths:
        found = list(_targets(path, out))
        if not found:
            names = " or ".join(one.title or one.name for one in registry.definitions() if one.judge)
            raise InputError(f"{path} holds no {names} run or generation file. lm_eval needs --log_samples.")
        for target in found:
            targets.setdefault((target.definition.name, chosen or target.protocol), []).append(target.unjudged)
    judges = {key: _judge_of(*key, options) for key in targets}
    saved = []
    for key, waiting in targets.items():
        verdicts = iter(judges[key].judge([case for one in waiting for case in one.cases], ask, name))
        saved += [one.save([next(verdicts) for _ in one.cases]) for one in waiting]
    return saved
