"""From paths on the command line to results: tells each kind of file by its content."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from table_evals.data.archives import gunzip, is_archive, members
from table_evals.data.files import digest
from table_evals.data.records import json_records, read_text
from table_evals.errors import InputError, choose
from table_evals.options import TABLE_FORMATS
from table_evals.report.upstream import hctqa, longda, longtablebench, scitarc
from table_evals.runs import logs as runs
from table_evals.runs import plans
from table_evals.runs.rescoring import read_logs
from table_evals.runs.result import Result, by_run
from table_evals.tables.text import decode

log = logging.getLogger(__name__)

_LENGTHS = {"8k": "8k", "32k": "32k", "128k": "128k", "inf": "128k"}
_FORMATS = {name: name for name in TABLE_FORMATS} | {"markdown": "md"}
_RECORD_FILES = (".json", ".jsonl")
_NOT_RESPONSES = ("results_2", "samples_")


@dataclass(frozen=True, slots=True)
class Hints:
    """What some of the authors' files do not say of themselves."""

    length: str | None = None
    table_format: str | None = None
    subset: str | None = None


def _from_text(source: str, name: str, text: str, hints: Hints) -> Result:
    placed = json_records(text, source, torn_end=True)
    records = [(place, {key.strip().lower() if key != "QA" else key: v for key, v in r.items()}) for place, r in placed]
    if not records:
        raise InputError(f"{source} is empty: it holds no record.")
    keys = {key for _, record in records[:100] for key in record}
    if {"question_id", "question_type"} <= keys and keys & {"output_text", "QA"}:
        return longtablebench.read(source, records, hints.length, hints.table_format)
    document = records[0][1] if keys & {"results", "individual_results"} else [record for _, record in records]
    if items := scitarc.records_of(document):
        return scitarc.read(source, name, document, items)
    if "prediction" in keys and not keys & {"gt", "qap_id", "qa_id"}:
        raise InputError(
            f"{source} has predictions, but does not say for which task. Name it: table-evals score FILE --task TASK "
            "(and --data FOLDER for table_evals_custom)."
        )
    if keys.intersection(hctqa.REPLIES) and keys.intersection((*hctqa.IDS, "gt", "ground_truth")):
        return hctqa.read(source, name, records, hints.subset)
    advice = (
        "Run lm_eval with --log_samples."
        if "configs" in keys
        else "Expected `response` or `output`, `output_text`, or `prediction`."
    )
    raise InputError(
        f"{source} holds no replies that can be scored. Its keys: {', '.join(sorted(keys)[:12])}. {advice}"
    )


def _from_file(source: str, path: Path, hints: Hints) -> Iterator[Result]:
    if is_archive(path):
        found = sorted(members(path, lambda name: name.suffix.lower() in _RECORD_FILES))
        if not found:
            raise InputError(f"{path} holds no .json or .jsonl file.")
        for name, data in found:
            yield _from_text(f"{source}::{name}", name.name, decode(data, f"{source}::{name}"), hints)
    elif path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        yield longda.read(source, path)
    else:
        text = decode(gunzip(path), path) if path.suffix.lower() == ".gz" else read_text(path)
        yield _from_text(source, path.name, text, hints)


def _files_in(folder: Path) -> list[Path]:
    if answers := sorted(folder.rglob("answers_progress.csv")):
        return answers
    files = [
        p for p in sorted(folder.rglob("*")) if p.is_file() and (p.suffix.lower() in _RECORD_FILES or is_archive(p))
    ]
    files = [
        p
        for p in files
        if not p.name.startswith((".", *_NOT_RESPONSES))
        and not {"resume", plans.FOLDER} & {*p.relative_to(folder).parts}
    ]
    # LongTableBench writes the same records twice, as output.json and as output.jsonl.
    if files := [p for p in files if not (p.suffix == ".json" and p.with_suffix(".jsonl") in files)]:
        return files
    if stopped := runs.unfinished(folder, []):
        raise InputError(
            f"{folder} holds no results yet: {stopped[0].describe()} did not finish. Run the same command to go on."
        )
    raise InputError(
        f"{folder} holds no finished run of a table-evals task, and no response file. lm_eval needs --log_samples; "
        "a `table-evals run` that was stopped goes on when you run it again."
    )


def _each(values: Sequence[str] | str | None, count: int, flag: str, valid: dict[str, str]) -> list[str | None]:
    given = [
        valid[choose(f"value of {flag}", v.lower(), valid)]
        for v in ([values] if isinstance(values, str) else values or [])
    ]
    if len(given) not in (0, 1, count):
        raise InputError(f"Give {flag} once, or once for each of the {count} paths, in their order.")
    return [*given] if len(given) == count else [given[0] if given else None] * count


def tell_apart(results: list[Result]) -> list[Result]:
    """Where two runs have one name, and other weights or one task, add the path, so that no table merges them."""
    renamed: dict[Result, str] = {}
    for runs_of_a_name in by_run(results).values():
        for suffix in (None, _source, _place, _weights):
            parts: dict[str, list[Result]] = {}
            for result in runs_of_a_name:
                parts.setdefault(f"{result.model} ({suffix(result)})" if suffix else result.model, []).append(result)
            if all(map(_is_one_run, parts.values())):
                break
        renamed |= {result: name for name, part in parts.items() for result in part}
    return [replace(result, model=renamed[result]) for result in results]


def _is_one_run(results: Sequence[Result]) -> bool:
    tasks = {(r.task, r.items[0].facets["turns"] if r.benchmark == "longtablebench" else "") for r in results}
    weights = {digest(result.identity.weights) for result in results if result.identity.recorded}
    return len(tasks) == len(results) and len(weights) <= 1


def _source(result: Result) -> str:
    return result.source


def _place(result: Result) -> str:
    return os.path.relpath(result.place) if result.place else result.source


def _weights(result: Result) -> str:
    return f"{_place(result)}, weights {digest(result.identity.weights, 6)}"


def read(
    paths: Sequence["str | PathLike[str]"],
    *,
    tier: Sequence[str] | str | None = None,
    table_format: Sequence[str] | str | None = None,
    subset: str | None = None,
) -> list[Result]:
    """Read runs, response files, archives and folders of them. `PATH::TEXT` keeps the results that TEXT names."""
    lengths, formats = (
        _each(tier, len(paths), "--tier", _LENGTHS),
        _each(table_format, len(paths), "--table-format", _FORMATS),
    )
    sources, logs, results = [str(path) for path in paths], list[tuple[str, runs.Log]](), list[Result]()
    order: dict[str, int] = {}
    for source, hints in zip(sources, map(Hints, lengths, formats, [subset] * len(paths)), strict=True):
        name, _, wanted = (source, "", "") if Path(source).exists() else source.partition("::")
        if not (path := Path(name).expanduser()).exists():
            raise InputError(f"{name} does not exist.")
        before = len(logs) + len(results)
        if ours := runs.find_logs(path):
            for plan in runs.unfinished(path, ours):
                log.warning(
                    "%s: %s did not finish. Any results there are an earlier run's.", plan.folder, plan.describe()
                )
            logs += ((name, found) for found in ours if wanted in f"{found.model} {found.task} {found.path}")
        else:
            files = [(str(file), file) for file in _files_in(path)] if path.is_dir() else [(name, path)]
            results += (
                r
                for label, file in files
                for r in _from_file(label, file, hints)
                if wanted in r.source[len(name) :] + r.model
            )
        if len(logs) + len(results) == before:
            raise InputError(f"Nothing in {name} matches {wanted!r}.")
        for label in (name, *(result.source for result in results)):
            order.setdefault(label, len(order))
    results = read_logs(logs) + results
    if not results:
        raise InputError(f"{', '.join(sources)}: no item was run.")
    return tell_apart(sorted(results, key=lambda result: (order[result.source], result.step or 0)))
