"""Scores the files that the benchmarks' own scripts write, as they are. Each is told by its content."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from table_evals.api import Answer, Definition, Item, Question
from table_evals.api.transcripts import Verdict
from table_evals.api.upstream import Hints, ResponseFile, Upstream
from table_evals.core import registry
from table_evals.core.grading import score_answers
from table_evals.data.archives import gunzip, is_archive, members
from table_evals.errors import InputError, choose
from table_evals.files import JsonObject
from table_evals.records import json_records, read_text, table_records, with_plain_keys
from table_evals.results import signature
from table_evals.results.identity import Identity
from table_evals.results.result import AS_RUN, Rescored, Result
from table_evals.tables.read.text import decode

log = logging.getLogger(__name__)

RECORD_FILES = (".json", ".jsonl")
_TABLE_FILES = (".csv", ".tsv", ".xlsx")


def readers() -> list[tuple[Definition, Upstream]]:
    """Return each benchmark that can read its authors' files."""
    return [(definition, definition.upstream) for definition in registry.definitions() if definition.upstream]


def read_hint(name: str, value: str) -> str:
    """Return what a value of one of the `Hints` means."""
    valid = {spelt: meant for _, reader in readers() for spelt, meant in reader.hints.get(name, {}).items()}
    return valid[choose(f"value of --{name.replace('_', '-')}", value.lower(), valid)]


def _claims(definition: Definition, reader: Upstream, file: ResponseFile) -> bool:
    try:
        return reader.claims(file)
    except Exception as error:
        if definition in registry.ours():
            raise
        log.warning("The plug-in %s failed on %s, and is passed over: %r", definition.name, file.source, error)
        return False


def _unclaimed(file: ResponseFile) -> InputError:
    if "prediction" in file.keys and not file.table:
        return InputError(
            f"{file.source} has predictions, but does not say for which task. Name it: table-evals score FILE --task "
            f"TASK (and --data FOLDER for {registry.own_data_task().spec.name})."
        )
    expected = "; ".join(f"{reader.expects} for {one.title or one.name}" for one, reader in readers())
    advice = "Run lm_eval with --log_samples." if "configs" in file.keys else f"Expected {expected}."
    keys = ", ".join(sorted(file.keys)[:12])
    return InputError(f"{file.source} holds no replies that can be scored. Its keys: {keys}. {advice}")


def _result(file: ResponseFile, rescored: Rescored) -> Result:
    claimants = [(definition, reader) for definition, reader in readers() if _claims(definition, reader, file)]
    if not claimants:
        raise _unclaimed(file)
    if len(claimants) > 1:
        names = " and of ".join(definition.name for definition, _ in claimants)
        raise InputError(f"{file.source} has the keys of {names}. Remove the keys that are not its own.")
    ((definition, reader),) = claimants

    def marked(question: Question, answers: Sequence[Answer], verdicts: Sequence[Verdict]) -> list[Item]:
        return score_answers(definition, definition.rescored(question, rescored), answers, verdicts)

    imported = reader.read(file, marked)
    ids = [item.id for item in imported.items]
    repeats = len(ids) - len(set(ids))
    fields = {"task": imported.task, "made_by": "the authors' scripts", **signature.rule_sets(definition)}
    result = Result(
        source=file.source,
        model=imported.model,
        task=imported.task,
        definition=definition,
        items=imported.items,
        spec=imported.spec,
        gaps=imported.gaps,
        unpredicted=imported.unpredicted,
        repeated=repeats,
        identity=Identity(signature=signature.write({**fields, **imported.signed, "items": signature.items(ids)})),
    )
    if repeats:
        result.warn(f"{repeats} records repeat an earlier record's id. All are scored.")
    result.notes += imported.notes
    for warning in imported.warnings:
        result.warn(warning)
    return result


def _file(
    source: str, name: str, placed: Sequence[tuple[str, JsonObject]], hints: Hints, table: Path | None = None
) -> ResponseFile:
    records = with_plain_keys(placed)
    if not records:
        raise InputError(f"{source} is empty: it holds no record.")
    keys = {key for _, record in records[:100] for key in record}
    return ResponseFile(source=source, name=name, records=records, keys=keys, hints=hints, table=table)


def _from_text(source: str, name: str, text: str, hints: Hints) -> ResponseFile:
    return _file(source, name, json_records(text, source, torn_end=True), hints)


def _files(source: str, path: Path, hints: Hints) -> Iterator[ResponseFile]:
    if is_archive(path):
        found = sorted(members(path, lambda name: name.suffix.lower() in RECORD_FILES))
        if not found:
            raise InputError(f"{path} holds no .json or .jsonl file.")
        for name, data in found:
            yield _from_text(f"{source}::{name}", name.name, decode(data, f"{source}::{name}"), hints)
    elif path.suffix.lower() in _TABLE_FILES:
        yield _file(source, path.name, table_records(path, source), hints, path)
    else:
        text = decode(gunzip(path), path) if path.suffix.lower() == ".gz" else read_text(path)
        yield _from_text(source, path.name, text, hints)


def read_responses(source: str, path: Path, hints: Hints, rescored: Rescored = AS_RUN) -> Iterator[Result]:
    """Yield the result of a file, or of each file in an archive. `source` names it in messages."""
    return (_result(file, rescored) for file in _files(source, path, hints))
