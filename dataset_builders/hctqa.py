"""HCT-QA: real, synthetic and obfuscated human-centric tables."""

import json
import logging
from collections.abc import Sequence
from typing import Any

from table_evals.data.files import cache_folder, digest, write_json
from table_evals.data.source import Built, Corpus, Row, Source, to_dataset
from table_evals.errors import DataError, InputError, choose

from . import hctqa_files as files

log = logging.getLogger(__name__)

CONFIGS = ("real", "synthetic", "obfuscated")
SPLITS = ("train", "validation", "test")
HUB_DATASET = "qcri-ai/HCTQA"
_TABLE_COUNTS = {"real": 1880, "synthetic": 4679, "obfuscated": 4679}


def _hub_splits() -> dict[str, str] | None:
    """Return each id's split on the Hub. It has no pinned revision, so the first answer is kept."""
    kept = cache_folder() / "downloads" / "hctqa" / "hub_splits.v1.json"
    if not kept.is_file():
        import datasets

        try:
            hub = datasets.load_dataset(HUB_DATASET)
            write_json(kept, {name: split for split in SPLITS for name in hub[split]["question_id"]})
        except Exception as error:  # `datasets` has many ways to say that the Hub is out of reach
            log.warning("The Hub's splits of HCT-QA are out of reach (%s). Using the held-out set.", error)
            return None
    return dict(json.loads(kept.read_text(encoding="utf-8")))


def assign_splits(source: Source, rows: Sequence[Row]) -> tuple[dict[str, str], str]:
    """Return each id's split, and where the splits come from."""
    if source.may_download and (hub := _hub_splits()):
        if unlisted := sum(row["id"] not in hub for row in rows):
            log.warning("%d of %d questions are in none of the Hub's splits.", unlisted, len(rows))
        return hub, f"hub-{digest(hub, 8)}"
    tested = files.held_out(source)
    return {row["id"]: "test" if row["id"] in tested else "train" for row in rows}, "held-out"


def questions(source: Source, subset: str) -> list[Row]:
    """Return a subset's questions as its question files have them, without reading any table."""
    if subset == "real":
        return files.real_rows(source)
    rows = list(files.synthetic_rows(source, obfuscated=subset == "obfuscated"))
    if not rows:
        raise source.missing(files.TOPIC_ARCHIVES[0])
    return rows


def _in_split(source: Source, rows: list[Row], split: str) -> tuple[list[Row], str]:
    if choose("split", split, ("all", *SPLITS)) == "all":
        return rows, split
    splits, origin = assign_splits(source, rows)
    if split == "validation" and origin == "held-out":
        raise InputError(
            f"HCT-QA's validation split exists only on the Hub ({HUB_DATASET}), which is not used or cannot be "
            "reached here. Use split=test (the authors' held-out set) or split=train (the rest)."
        )
    return [row for row in rows if splits.get(row["id"]) == split], f"{split}-{origin}"


def _note_part(source: Source, subset: str, rows: Sequence[Row]) -> None:
    have, whole = len({row["table_id"] for row in rows}), _TABLE_COUNTS[subset]
    if have < whole:
        source.mark(
            f"partial-{have}of{whole}",
            f"Only part of HCT-QA's {subset} subset is in {source.root}: {have:,} of {whole:,} tables "
            f"({have / whole:.0%}), with {len(rows):,} questions. Scores are for that part.",
        )


def load(subset: str = "real", *, format: str | None = None, split: str = "all") -> Corpus:
    """With no `format`, real tables are as the authors' prompts show them, and the others are CSV."""
    real, source = choose("HCT-QA subset", subset, CONFIGS) == "real", files.source()
    if format is not None:
        choose("format", format, ("csv", "md", "html", *(["image"] if real else [])))
    rows, shipped = questions(source, subset), files.shipped_prompts(source)
    rows = [
        row | {"question": shipped[row["id"]][0].question}
        if row["id"] in files.DAMAGED and row["id"] in shipped
        else row
        for row in rows
    ]
    theirs, keys = (real and format is None, {row["table_id"]: files.table_key(row["table_id"]) for row in rows})
    found: dict[str, Any] = {}
    if format == "image":
        found = files.images(source)
    elif not theirs:
        found = files.tables(source, subset, format or "csv", set(keys.values()))
    asked = len(rows)
    rows = [row for row in rows if (row["id"] in shipped if theirs else keys[row["table_id"]] in found)]
    if not rows:
        raise source.missing(files.IMAGE_ARCHIVES[0]) if format == "image" else DataError(
            f"No table in {source.root} belongs to a question of HCT-QA's {subset} subset. Get the files again."
        )  # fmt: skip
    if theirs and len(rows) < asked:
        source.mark(
            f"prompts-{len(rows)}of{asked}", f"{asked - len(rows)} real questions have no prompt, and are left out."
        )
    _note_part(source, subset, rows)
    rows, split_name = _in_split(source, rows, split)
    template = next(iter(shipped.values()))[0]

    def wording(row: Row) -> dict[str, str]:
        return (shipped[row["id"]][0] if theirs else template._replace(question=row["question"]))._asdict()

    def table(row: Row) -> str:
        return shipped[row["id"]][1] if theirs else "" if format == "image" else found[keys[row["table_id"]]]

    images = {row["table_id"]: found[keys[row["table_id"]]] for row in rows} if format == "image" else None
    return Corpus(rows, table, source.revision, {"split": split_name, "wording": wording, "images": images})


def _dataset(corpus: Corpus, rows: Sequence[Row]) -> Any:
    if not rows:
        raise DataError("No question of this split is among the HCT-QA files at hand.")
    records, kinds, images = [], {"template": "int32", "image": "image"}, corpus.extras["images"]
    for row in rows:
        properties = row.get("table_properties", {}) | row.get("question_properties", {})
        table = {"image": str(images[row["table_id"]])} if images else {"table": corpus.tables(row)}
        records.append({name: value for name, value in row.items() if not isinstance(value, dict)} | table | properties)
    kinds |= {name: "bool" if isinstance(value, bool) else "int32" for name, value in properties.items()}
    return to_dataset(records, **kinds)


def dataset(config: str, split: str, *, format: str | None = None) -> Any:
    corpus = load(config, format=format, split=split)
    return _dataset(corpus, corpus.rows)


def task(config: str, split: str, *, format: str | None = None) -> tuple[Row, Row]:
    return {"subset": config, "format": format}, {"split": split}


def build(configs: Sequence[str], *, format: str | None = None) -> Built:
    built, revisions = {}, []
    for config in configs:
        corpus = load(config, format=format)
        splits, origin = assign_splits(files.source(), corpus.rows)
        parts = {
            split: [row for row in corpus.rows if splits.get(row["id"], "other") == split]
            for split in (*SPLITS, "other")
        }
        built[config] = {split: _dataset(corpus, rows) for split, rows in parts.items() if rows}
        revisions.append(f"{config} {corpus.revision}, splits {origin}")
    return Built(built, "; ".join(revisions))
