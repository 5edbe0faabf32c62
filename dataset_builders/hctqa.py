"""HCT-QA: real, synthetic and obfuscated human-centric tables."""

import json
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from table_evals.api import Built, Corpus, DataError, Facet, InputError, Question, Turn, choose, to_dataset, unlogged
from table_evals.data.source import Source
from table_evals.dataset_builders import hctqa_files as files
from table_evals.dataset_builders.hctqa_files import HctRecord, RealRecord
from table_evals.dataset_builders.hctqa_tables import FORMATS, Archives, HctTable
from table_evals.files import cache_folder, digest, write_json

if TYPE_CHECKING:
    from datasets import Dataset

log = logging.getLogger(__name__)

CONFIGS = ("real", "synthetic", "obfuscated")
SPLITS = ("train", "validation", "test")
HUB_DATASET = "qcri-ai/HCTQA"
_TABLE_COUNTS = {"real": 1880, "synthetic": 4679, "obfuscated": 4679}


@dataclass(frozen=True, slots=True, kw_only=True)
class HctQuestion(Question):
    record: HctRecord = unlogged()
    table: HctTable = unlogged()
    wording: files.Wording = unlogged()  # the authors' prompt, around its table

    def asked(self) -> str:
        return self.wording.question

    def shown(self, table_format: str | None) -> str:
        """Return the table's text. With no format, it is the authors' prompt's, or else CSV."""
        return "" if table_format == "image" else self.table.text(table_format or "csv")


def facets(record: HctRecord) -> dict[str, Facet]:
    """Return a record's group in each breakdown."""
    if not isinstance(record, RealRecord):
        return {"topic": record.topic, "template": str(record.template)}
    return {
        "source": record.source,
        "table property": [name for name, value in record.table_properties.items() if value is True],
        "question property": [name for name, value in record.question_properties.items() if value is True],
    }


def _kept_splits() -> Path:
    return cache_folder() / "downloads" / "hctqa" / "hub_splits.v1.json"


def _hub_splits() -> dict[str, str] | None:
    """Return each id's split on the Hub. It has no pinned revision, so the first answer is kept."""
    kept = _kept_splits()
    if not kept.is_file():
        import datasets

        try:
            hub = datasets.load_dataset(HUB_DATASET)
            write_json(kept, {name: split for split in SPLITS for name in hub[split]["question_id"]})
        except Exception as error:  # `datasets` has many ways to say that the Hub is out of reach
            log.warning("The Hub's splits of HCT-QA are out of reach (%s). Using the held-out set.", error)
            return None
    return dict(json.loads(kept.read_text(encoding="utf-8")))


def assign_splits(source: Source, ids: Sequence[str]) -> tuple[dict[str, str], str]:
    """Return each id's split, and where the splits come from."""
    hub = _hub_splits() if source.may_download else None
    if hub:
        unlisted = sum(name not in hub for name in ids)
        if unlisted:
            log.warning("%d of %d questions are in none of the Hub's splits.", unlisted, len(ids))
        return hub, f"hub-{digest(hub, 8)}"
    tested = files.held_out(source)
    return {name: "test" if name in tested else "train" for name in ids}, "held-out"


def _known_splits(ids: Sequence[str]) -> Mapping[str, str]:
    """Return what `assign_splits` gives, if that needs no download."""
    source = files.source()  # apart from the run's, whose revision this must not change
    is_at_hand = _kept_splits().is_file() if source.may_download else (source.root / files.HELD_OUT).is_file()
    return assign_splits(source, ids)[0] if is_at_hand else {}


def records(source: Source, subset: str) -> Sequence[HctRecord]:
    """Return a subset's questions as its question files have them, without reading any table."""
    if subset == "real":
        return files.real_records(source)
    found = list(files.synthetic_records(source, obfuscated=subset == "obfuscated"))
    if not found:
        raise source.missing(files.TOPIC_ARCHIVES[0])
    return found


def _in_split(source: Source, kept: list[HctRecord], split: str) -> tuple[list[HctRecord], str]:
    if choose("split", split, ("all", *SPLITS)) == "all":
        return kept, split
    splits, origin = assign_splits(source, [record.id for record in kept])
    if split == "validation" and origin == "held-out":
        raise InputError(
            f"HCT-QA's validation split exists only on the Hub ({HUB_DATASET}), which is not used or cannot be "
            "reached here. Use split=test (the authors' held-out set) or split=train (the rest)."
        )
    return [record for record in kept if splits.get(record.id) == split], f"{split}-{origin}"


def _note_part(source: Source, subset: str, kept: Sequence[HctRecord]) -> None:
    have = len({record.table_id for record in kept})
    whole = _TABLE_COUNTS[subset]
    if have < whole:
        source.mark(
            f"partial-{have}of{whole}",
            f"Only part of HCT-QA's {subset} subset is in {source.root}: {have:,} of {whole:,} tables "
            f"({have / whole:.0%}), with {len(kept):,} questions. Scores are for that part.",
        )


def _with_prompts(source: Source, asked: Sequence[HctRecord], shipped: Collection[str]) -> list[HctRecord]:
    kept = [record for record in asked if record.id in shipped]
    if 0 < len(kept) < len(asked):
        warning = f"{len(asked) - len(kept)} real questions have no prompt, and are left out."
        source.mark(f"prompts-{len(kept)}of{len(asked)}", warning)
    return kept


def _with_tables(source: Source, asked: Sequence[HctRecord], archives: Archives, table_format: str) -> list[HctRecord]:
    found = archives.images if table_format == "image" else archives.texts(table_format)
    kept = [record for record in asked if files.table_key(record.table_id) in found]
    if not kept and table_format == "image":
        raise source.missing(files.IMAGE_ARCHIVES[0])
    return kept


def _mended(record: HctRecord, shipped: Mapping[str, tuple[files.Wording, str]]) -> HctRecord:
    if record.id in files.DAMAGED and record.id in shipped:
        return record._replace(question=shipped[record.id][0].question)
    return record


def load(subset: str = "real", *, format: str | None = None, split: str = "all") -> Corpus[HctQuestion]:
    """With no `format`, real tables are as the authors' prompts show them, and the others are CSV."""
    is_real = choose("HCT-QA subset", subset, CONFIGS) == "real"
    if format is not None:
        choose("format", format, (*FORMATS, "image") if is_real else FORMATS)
    as_shipped = is_real and format is None
    source = files.source()
    asked = records(source, subset)
    shipped = files.shipped_prompts(source)
    asked = [_mended(record, shipped) for record in asked]
    table_ids = dict.fromkeys(record.table_id for record in asked)
    archives = Archives(source, subset, [files.table_key(name) for name in table_ids])
    if as_shipped:
        kept = _with_prompts(source, asked, shipped)
    else:
        kept = _with_tables(source, asked, archives, format or "csv")
    if not kept:
        raise DataError(
            f"No table in {source.root} belongs to a question of HCT-QA's {subset} subset. Get the files again."
        )
    _note_part(source, subset, kept)
    kept, split_name = _in_split(source, kept, split)
    template = next(iter(shipped.values()))[0]
    splits = _known_splits([record.id for record in kept]) if split == "all" else {}
    questions = []
    for record in kept:
        wording, text = shipped[record.id] if as_shipped else (template._replace(question=record.question), None)
        table = HctTable(record.table_id, archives, text)
        question = HctQuestion(
            id=record.id,
            cluster=record.table_id,
            turns=(Turn(record.question, record.reference),),
            tables=(table,),
            facets=facets(record) | ({"split": splits.get(record.id, "other")} if splits else {}),
            stratum=record.source if isinstance(record, RealRecord) else record.topic,
            record=record,
            table=table,
            wording=wording,
        )
        questions.append(question)
    return Corpus(questions=questions, revision=source.revision, pinned=True, signed={"split": split_name})


def rows(questions: Sequence[HctQuestion], table_format: str | None) -> "Dataset":
    """Return the dataset of some questions."""
    if not questions:
        raise DataError("No question of this split is among the HCT-QA files at hand.")
    found = []
    for question in questions:
        row = question.record._asdict()
        properties = {**row.pop("table_properties", {}), **row.pop("question_properties", {})}
        if table_format == "image":
            row["image"] = str(question.table.image_file)
        else:
            row["table"] = question.shown(table_format)
        found.append(row | properties)
    kinds = {name: "bool" if isinstance(value, bool) else "int32" for name, value in properties.items()}
    return to_dataset(found, template="int32", image="image", **kinds)


def build(configs: Sequence[str], *, format: str | None = None) -> Built:
    """Return each subset by split. A question that no split lists is in `other`."""
    built = {}
    revisions = []
    for config in configs:
        corpus = load(config, format=format)
        splits, origin = assign_splits(files.source(), [question.id for question in corpus.questions])
        parts = {
            split: [question for question in corpus.questions if splits.get(question.id, "other") == split]
            for split in (*SPLITS, "other")
        }
        built[config] = {split: rows(part, format) for split, part in parts.items() if part}
        revisions.append(f"{config} {corpus.revision}, splits {origin}")
    return Built(built, "; ".join(revisions))
