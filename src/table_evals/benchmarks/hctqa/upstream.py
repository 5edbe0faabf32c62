"""HCT-QA's response files."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from table_evals.answers.writing import to_text
from table_evals.api import Answer, Imported, InputError, ResponseFile, ScoreAnswers, TaskSpec, Turn, Upstream
from table_evals.data.source import at_hand
from table_evals.dataset_builders import hctqa as builder
from table_evals.dataset_builders import hctqa_files
from table_evals.dataset_builders.hctqa_files import HctRecord, RealRecord, SyntheticRecord
from table_evals.files import JsonObject

_IDS = ("id", "qap_id", "qa_id")
_REPLIES = ("output", "response")
_GOLDS = ("gt", "ground_truth")
_REAL_SOURCES = ("arxiv", "census", "pak", "psa")
_NOT_MODEL = {"example_results", "results", "hctqa_real", "hctqa_syn", "hitab", "realhcts", "synthetichcts", "allhcts"}


class SavedResponse(NamedTuple):
    """A reply, as the `paper` rule needs it from these files."""

    text: str | None  # None is left out of the means, where an empty reply scores 0
    splits_labels: bool  # the extra step that the authors take for files of models named `gpt`


class _ResponseRecord(NamedTuple):
    place: str
    id: str
    kind: str  # real, synthetic, or other: of another benchmark, such as HiTab
    has_reply: bool
    reply: str | None
    has_gold: bool
    gold: str | None


def _claims(file: ResponseFile) -> bool:
    keys = set(file.keys)
    if file.table or ("prediction" in keys and not keys & {"gt", "qap_id", "qa_id"}):
        return False
    return bool(keys.intersection(_REPLIES) and keys.intersection((*_IDS, *_GOLDS)))


def _first(record: JsonObject, keys: Sequence[str]) -> tuple[bool, str | None]:
    """Return whether a record has one of the keys, and the text under the first."""
    for key in keys:
        if key in record:
            return True, to_text(record[key])
    return False, None


def _line(number: int, place: str, record: JsonObject) -> _ResponseRecord:
    identifier = _first(record, _IDS)[1] or f"record {number}"
    if identifier.rpartition("--")[2].startswith("template "):
        kind = "synthetic"
    else:
        kind = "real" if identifier.partition("--")[0] in _REAL_SOURCES else "other"
    return _ResponseRecord(place, identifier, kind, *_first(record, _REPLIES), *_first(record, _GOLDS))


def _from_id(line: _ResponseRecord) -> HctRecord:
    """Return what an id alone tells."""
    table, _, last = line.id.rpartition("--")
    table_id = table or line.id
    if line.kind == "synthetic":
        return SyntheticRecord(
            line.id, table_id, table.rpartition("_set")[0], last.removeprefix("template "), "", "", ""
        )
    return RealRecord(line.id, table_id, line.id.partition("--")[0] if line.kind == "real" else "other", "", "")


def _records(subset: str) -> Sequence[HctRecord]:
    return builder.records(hctqa_files.source(), subset)


def _known(lines: Sequence[_ResponseRecord], kinds: Collection[str], subset: str | None) -> dict[str, HctRecord]:
    """Return the benchmark's own records by id. They are fetched only if a line lacks its gold."""
    known = {}
    for kind in (kind for kind in ("real", "synthetic") if kind in kinds):
        needed = [one for one in lines if not one.has_gold and (one.kind == "synthetic") == (kind == "synthetic")]
        if needed and kind == "synthetic" and not subset:
            raise InputError(
                f"{needed[0].place} has no gold, and a synthetic id has two. Pass --subset synthetic or --subset "
                "obfuscated."
            )
        read = partial(_records, "real" if kind == "real" else subset or "synthetic")
        known.update({record.id: record for record in (read() if needed else at_hand(read) or [])})
    return known


def _question(line: _ResponseRecord, known: HctRecord | None) -> builder.HctQuestion:
    gold = line.gold if line.has_gold or known is None else known.reference
    if gold is None:
        raise InputError(
            f"{line.place}: it has no gold (`gt`), and the id {line.id!r} is not among HCT-QA's questions here."
        )
    record = known or _from_id(line)
    return builder.HctQuestion(
        id=record.id, cluster=record.table_id, turns=(Turn(record.question, gold),), facets=builder.facets(record)
    )


def _read(file: ResponseFile, mark: ScoreAnswers) -> Imported:
    stem = PurePath(file.name).name.split(".json")[0]
    splits_labels = "gpt" in stem.partition("--")[0].lower()
    lines = [_line(number, place, record) for number, (place, record) in enumerate(file.records, 1)]
    kinds = {line.kind for line in lines}
    known = _known(lines, kinds, file.hints.subset)
    items = []
    for line in lines:
        response = SavedResponse(line.reply if line.has_reply else "", splits_labels)
        items += mark(_question(line, known.get(line.id)), [Answer(line.reply or "", {"paper": response})], ())
    kind = next(iter(kinds)) if len(kinds) == 1 else "all"
    if kind == "synthetic":
        kind = file.hints.subset or kind
    task = "hitab" if kind == "other" and "hitab" in stem.lower() else f"hctqa_{kind}"
    imported = Imported(
        model="--".join(part for part in stem.split("--") if part.lower() not in _NOT_MODEL) or stem,
        task=task,
        items=items,
        spec=TaskSpec(task, {"subset": kind}) if kind in builder.CONFIGS else None,
        signed={"variant": "gpt" if splits_labels else None},
    )
    if "real" in kinds and not known:
        imported.notes.append("HCT-QA's question file is not on this machine, so there is no breakdown by property.")
    silent = sum(not line.has_reply for line in lines)
    if silent:
        imported.warnings.append(f"{silent} records have no `output` or `response`, and count as empty replies.")
    return imported


UPSTREAM = Upstream(
    claims=_claims,
    read=_read,
    expects="`response` or `output`",
    hints={"subset": {"synthetic": "synthetic", "obfuscated": "obfuscated"}},
)
