"""`table-evals judge`: adds verdicts to finished runs, and to the authors' files of predictions."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import NamedTuple

from table_evals.api import Definition, JudgeCase, Options
from table_evals.api.scores import Item
from table_evals.api.transcripts import Verdict
from table_evals.api.upstream import Unjudged
from table_evals.core import registry
from table_evals.core.grading import aggregate, grade
from table_evals.core.judge import AskJudge, Judge, add_verdicts, judge_for
from table_evals.core.judge_cases import cases_of
from table_evals.errors import InputError
from table_evals.files import replacing, write_json
from table_evals.options import ProtocolOptions
from table_evals.records import read_json
from table_evals.results import checksums, signature
from table_evals.results.logs import FILTER, Log, LoggedSample, find_logs
from table_evals.results.statistics import estimate
from table_evals.results.summary import samples as samples_of
from table_evals.results.upstream_files import readers


class ChosenJudge(NamedTuple):
    """The judge that a command names."""

    ask: AskJudge
    name: str
    options: Options  # with its prompt, and perhaps a protocol

    def protocol(self, followed: str | None) -> str | None:
        """Return the protocol under which it judges a run that followed this one."""
        return self.options.protocol if isinstance(self.options, ProtocolOptions) else followed

    def prepared(self, definition: Definition, protocol: str | None) -> Judge:
        """Return what gets a benchmark's verdicts. Its prompt is read and checked now."""
        if not definition.judging:
            raise InputError(f"{definition.name} cannot be judged, as a metric of its own has the name of a judge's.")
        common = {field.name: getattr(self.options, field.name) for field in fields(Options)}
        return judge_for(definition, ProtocolOptions(**common, protocol=protocol or "ours"))

    def verdicts(self, definition: Definition, cases: Sequence[JudgeCase], followed: str | None) -> list[Verdict]:
        """Return a verdict for each of a benchmark's cases."""
        return self.prepared(definition, self.protocol(followed)).judge(cases, self.ask, self.name)


class Target(NamedTuple):
    definition: Definition
    unjudged: Unjudged
    protocol: str | None = None  # that its run followed, where that is known


def _update_results(found: Log, definition: Definition, items: Sequence[Item], verdict: Verdict) -> None:
    if found.results_path is None:
        return
    assert definition.judging
    document = read_json(found.results_path)
    for name, sample in samples_of(items, definition.judging.metrics, None).items():
        figure = estimate(sample)
        error = "N/A" if figure.error is None else figure.error
        document["results"][found.task] |= {f"{name},{FILTER}": figure.value, f"{name}_stderr,{FILTER}": error}
    signed = signature.with_judge(found.signature, signature.JudgedBy(verdict.judge, verdict.prompt))
    document["configs"][found.task]["metadata"]["signature"] = signed
    write_json(found.results_path, document)


def _add_to_line(sample: LoggedSample, verdicts: Iterator[Verdict]) -> list[Item]:
    """Put a sample's verdicts and their scores into its line. Returns its items."""
    assert sample.definition.judging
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
    judged = {metric.name: aggregate(items, metric) for metric in sample.definition.judging.metrics}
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
        if first and first.definition.judging:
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
            try:
                unjudged = reader.to_judge(file, out or file.parent) if reader.to_judge else None
            except InputError as error:
                raise InputError(f"{error} If it is a file of predictions, it needs --task.") from None
            if unjudged:
                yield Target(definition, unjudged)


def _nothing_to_judge(path: Path) -> InputError:
    names = " or ".join(one.title or one.name for one, reader in readers() if reader.to_judge)
    return InputError(
        f"{path} holds no run, and no {names} generation file. lm_eval needs --log_samples, and a file of "
        "predictions needs --task."
    )


def judge_paths(paths: Sequence[Path], judge: ChosenJudge, out: Path | None = None) -> list[Path]:
    """Judge each benchmark's predictions in one batch. Returns the files with verdicts."""
    targets: dict[tuple[str, str | None], list[Unjudged]] = {}
    for path in paths:
        found = list(_targets(path, out))
        if not found:
            raise _nothing_to_judge(path)
        for target in found:
            targets.setdefault((target.definition.name, judge.protocol(target.protocol)), []).append(target.unjudged)
    judges = {(name, protocol): judge.prepared(registry.definition(name), protocol) for name, protocol in targets}
    saved = []
    for key, waiting in targets.items():
        cases = [case for one in waiting for case in one.cases]
        verdicts = iter(judges[key].judge(cases, judge.ask, judge.name))
        saved += [one.save([next(verdicts) for _ in one.cases]) for one in waiting]
    return saved
