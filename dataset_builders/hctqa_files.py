"""Reads HCT-QA's files."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from table_evals.data.archive_source import read_blobs
from table_evals.data.archives import gunzip, members
from table_evals.data.source import Source
from table_evals.files import blob_id, cache_folder, once, write_bytes

QUESTIONS = "datasets/realWorld_datasets/qaps/realWorld_HCT_qaps.json.gz"
PROMPTS = "datasets/realWorld_datasets/prompts/realWorld_HCT-all_prompts.jsonl.gz"
HELD_OUT = "results/model_responses_for_experiments_in_paper/finetuned_models.tar.gz"
BLOBS = read_blobs(Path(__file__).with_name("hctqa_blobs.txt"))
TOPIC_ARCHIVES = [name for name in BLOBS if name.endswith(".zip")]
IMAGE_ARCHIVES = [name for name in BLOBS if "/images_pt" in name]

# The questions file has these three garbled. The prompts file has them intact.
DAMAGED = ("psa--4--975--A3", "psa--2--888--A0", "psa--11--984--A3")
_COUNTS = ("Max Depth", "Num Of", "Rank Report Top")
_NOT_TABLE = re.compile(r"<(style|script)\b.*?</\1>", re.IGNORECASE | re.DOTALL)


class Wording(NamedTuple):
    """A prompt is the system message, and then head + table + middle + question + tail."""

    system: str
    head: str
    middle: str
    question: str
    tail: str


class RealRecord(NamedTuple):
    """A question about a real table. The fields are its dataset's columns, where each property is one."""

    id: str
    table_id: str
    source: str
    question: str
    reference: str
    table_properties: Mapping[str, bool] = {}
    question_properties: Mapping[str, bool | int | None] = {}


class SyntheticRecord(NamedTuple):
    """A question about a synthetic table, or about its obfuscated twin."""

    id: str
    table_id: str
    topic: str
    template: int | str  # text only where it comes from the id in a response file
    question: str
    sql: str
    reference: str


HctRecord = RealRecord | SyntheticRecord


def source() -> Source:
    return Source("hctqa", "qcri/HCTQA-Benchmark", "92aeeeea09eb0b1d200288d873d34efe059004d4", BLOBS)


def _count(value: object) -> int | None:
    return int(text) if (text := str(value).strip()).isdecimal() else None


def real_records(files: Source) -> list[RealRecord]:
    with files.reading(QUESTIONS) as path:
        return _real_records(path, blob_id(path))


@lru_cache(maxsize=1)
def _real_records(path: Path, _content: str) -> list[RealRecord]:
    tables = json.loads(gunzip(path))
    layouts = dict.fromkeys(name for table in tables for name in table["table_info"]["table_properties"])
    kinds = dict.fromkeys(name for t in tables for asked in t["questions"] for name in asked["question_properties"])
    counts = [name for name in kinds if any(mark in name for mark in _COUNTS)]
    rows, absent = [], dict.fromkeys(kinds, False)
    for table in tables:
        layout = {name: table["table_info"]["table_properties"].get(name) is True for name in layouts}
        for asked in table["questions"]:
            given = asked["question_properties"]
            properties = absent | given | {name: _count(given.get(name)) for name in counts}
            record = RealRecord(
                id=asked["question_id"],
                table_id=table["table_id"],
                source=table["table_id"].partition("--")[0],
                question=asked["question"],
                reference=asked["gt"],
                table_properties=layout,
                question_properties=properties,
            )
            rows.append(record)
    return rows


def shipped_prompts(files: Source) -> dict[str, tuple[Wording, str]]:
    """Return each real question's prompt, in parts, and its table. The first one is the template of the rest."""
    with files.reading(PROMPTS) as path:
        return _shipped_prompts(path, blob_id(path))


@lru_cache(maxsize=1)
def _shipped_prompts(path: Path, _content: str) -> dict[str, tuple[Wording, str]]:
    prompts: dict[str, tuple[Wording, str]] = {}
    once_each: dict[str, str] = {}
    middle = tail = ""
    for record in map(json.loads, filter(bytes.strip, gunzip(path).splitlines())):
        system, user = (message["content"] for message in record["prompt"])
        if not prompts:
            _, _, between, _, *end = user.split("`")
            middle, tail = f"`{between}`", "`" + "`".join(end)
        start, cut = user.index("`") + 1, user.rfind(middle)
        if cut >= start and user.endswith(tail):
            parts = (user[:start], user[start:cut], middle, user[cut + len(middle) : -len(tail)], tail)
        else:
            parts = ("", user, "", "", "")
        system, head, table = (once_each.setdefault(text, text) for text in (system, *parts[:2]))
        prompts[record["qa_id"]] = Wording(system, head, *parts[2:]), table
    if not prompts:
        raise ValueError("it holds no prompt")
    return prompts


def table_key(table_id: str) -> str:
    return table_id.replace("--", "_")


def _member_key(name: PurePosixPath) -> str:
    return table_key(name.stem.removesuffix("_NONSEM").removesuffix("_HCT"))


def tables(files: Source, subset: str, table_format: str, wanted: set[str]) -> dict[str, str]:
    folder = {"real": "realWorld_datasets/tables", "synthetic": "synthetic_datasets/original"}.get(
        subset, "synthetic_datasets/text_obfuscated"
    )
    with files.reading(f"datasets/{folder}/{table_format}s.tar.gz") as path:
        found = {
            _member_key(name): data.decode() for name, data in members(path, lambda name: _member_key(name) in wanted)
        }
    return {key: _NOT_TABLE.sub("", text) for key, text in found.items()} if table_format == "html" else found


def images(files: Source) -> dict[str, Path]:
    """Unpack each image archive that is at hand into the cache, once."""
    found: dict[str, Path] = {}
    for archive in filter(None, map(files.find, IMAGE_ARCHIVES)):
        folder = cache_folder() / "images" / blob_id(archive)
        with once(folder) as needed:
            for name, data in (
                members(archive, lambda n: n.suffix.lower() in (".jpg", ".jpeg", ".png")) if needed else ()
            ):
                write_bytes(folder / f"{_member_key(name)}{name.suffix.lower()}", data)
        found |= {path.stem: path for path in sorted(folder.glob("[!.]*"))}
    return found


def _numbers(text: str) -> list[str | int]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", text)]


def synthetic_records(files: Source, *, obfuscated: bool) -> Iterator[SyntheticRecord]:
    ending = "_QandA_NONSEM.json" if obfuscated else "_QandA.json"
    for archive in filter(files.find, TOPIC_ARCHIVES):
        with files.reading(archive) as path:
            read = {n.name.removesuffix(ending): data for n, data in members(path, lambda n: n.name.endswith(ending))}
            for table_id in sorted(read, key=_numbers):
                for asked in json.loads(read[table_id])["questions"]:
                    yield SyntheticRecord(
                        id=f"{table_id}--{asked['name']}",
                        table_id=table_id,
                        topic=table_id.rpartition("_set")[0],
                        template=int(asked["name"].split()[-1]),
                        question=asked["nlq"],
                        sql=asked["sql"],
                        reference=asked["sqlResult"],
                    )


def held_out(files: Source) -> set[str]:
    """Return the ids that the authors' fine-tuning study tested on."""
    with files.reading(HELD_OUT) as path:
        return _held_out(path, blob_id(path))


@lru_cache(maxsize=1)
def _held_out(path: Path, _content: str) -> set[str]:
    results = members(path, lambda name: "--hctqa_" in name.name)
    return {json.loads(line)["qap_id"] for _, data in results for line in data.splitlines() if line.strip()}
