"""LongTableBench: three lengths of questions and dialogues, whose tables are stored once."""

import json
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from table_evals.data.archives import members
from table_evals.data.download import download
from table_evals.data.files import blob_id, digest, inside, once, write_bytes
from table_evals.data.records import check_nesting, json_records, read_text
from table_evals.data.source import Built, Corpus, Row, Source, to_dataset
from table_evals.errors import DataError, choose
from table_evals.tables import lossless, paper
from table_evals.tables.delimited import read_plain
from table_evals.tables.table import MAX_FILE_BYTES

CONFIGS = ("8k", "32k", "128k")
QUESTION_TYPES = ("EM", "BCF", "FCM", "FR", "EKF", "INI")
_TABLES = "datasets/tables"
_TIERS = {"8k": "8k", "32k": "32k", "128k": "inf"}
# No checksum is known, so the number of records is checked instead.
_COUNTS = {
    "8k": {"single": 269, "multi": 295},
    "32k": {"single": 166, "multi": 61},
    "128k": {"single": 106, "multi": 56},
}
_KINDS: dict[str, Any] = {"is_multi_table": "bool"} | {
    name: ["string"] for name in ("questions", "references", "table_ids", "table_names")
}


def source() -> Source:
    found = Source("longtablebench", "liyaooi/LongTableBench", "8db45ac102632cba3bcc1393e1023f0689da7d1c", {})
    if found.may_download:
        with once(found.root) as needed:
            if needed:
                _fetch(found)
    return found


def _fetch(found: Source) -> None:
    name = f"{found.commit}.zip"
    url = found.url(name, f"https://github.com/{found.repository}/archive/{name}")
    download(url, archive := found.root / name, None, found.advice("datasets"))
    try:
        for member, data in members(archive, lambda member: member.parts[1:2] == ("datasets",)):
            write_bytes(found.root.joinpath(*member.parts[1:]), data)
    finally:
        archive.unlink()
    if not (found.root / "datasets" / "questions").is_dir():
        raise DataError(f"{url} holds no datasets/questions folder. {found.advice('datasets')}")


def read_record(record: Row, place: str, length: str) -> Row:
    """Check one of the authors' records, from a question file or a prediction file."""
    turns = record.get("QA", [record])
    if not isinstance(record.get("question_id"), str | int):
        raise DataError(f"{place}: `question_id` is missing.")
    place = f"{place} ({record['question_id']})"
    if record.get("question_type") not in QUESTION_TYPES:
        kind = record.get("question_type")
        raise DataError(f"{place}: unknown question_type {kind!r}. Valid values: {', '.join(QUESTION_TYPES)}.")
    if not isinstance(turns, list) or not turns:
        raise DataError(f"{place}: `QA` must be a list of at least one turn.")
    for turn in turns:
        if not isinstance(turn, dict) or not isinstance(turn.get("question"), str) or "answer" not in turn:
            raise DataError(f"{place}: each turn needs a `question`, as text, and an `answer`.")
        check_nesting(turn["answer"], place)
    kind, evidence = "multi" if "QA" in record else "single", record.get("evidence")
    if not (isinstance(evidence, str | None) or evidence != evidence):  # NaN stands for none, too
        raise DataError(f"{place}: `evidence` must be text, but is {evidence!r}.")
    return {
        "id": f"{length}/{kind}/{record['question_id']}",
        "length": length,
        "turns": kind,
        "question_type": record["question_type"],
        "is_multi_table": record.get("is_multi_table") is True,
        "database": f"{record.get('db_path')}/{record.get('db_id', record['question_id'])}",
        "evidence": evidence.strip() if isinstance(evidence, str) else "",
        "questions": [turn["question"] for turn in turns],
        "references": [json.dumps(turn["answer"], ensure_ascii=False) for turn in turns],
    }


def _csv_files(folder: Path) -> list[str]:
    names = (path.name for path in folder.iterdir() if path.is_file()) if folder.is_dir() else ()
    return sorted(name for name in names if name.lower().endswith(".csv") and not name.startswith("._"))


def _tables(record: Row, row: Row, place: str, found: Source, listing: Any) -> Row:
    highlighted = record.get("highlighted_table")
    if not all(isinstance(record.get(key), str) for key in ("db_path", "db_id")):
        raise DataError(f"{place}: `db_path` and `db_id` must be text.")
    if not isinstance(record.get("is_multi_table"), bool):
        raise DataError(f"{place}: `is_multi_table` must be true or false.")
    folder = inside(found.root / _TABLES, row["database"], place)
    files: list[str] = listing(folder)
    wanted = [str(name) for name in highlighted] if isinstance(highlighted, list) else []
    if not (wanted or (row["is_multi_table"] and files)):
        raise DataError(f"{place}: `highlighted_table` names no table, and none is in {folder}.")
    by_name = {name[:-4].lower(): name for name in reversed(files)}
    for name in wanted if row["is_multi_table"] else wanted[:1]:
        if name.lower() not in by_name:
            problem = f"{place}: the table {name}.csv is missing from {folder}."
            if found.local or not (row["is_multi_table"] and files):
                raise DataError(problem)
            # In the release itself no user could mend it, and the authors show the folder's tables regardless.
            found.mark("absent-highlight", problem)
    names = [name[:-4] for name in files] if row["is_multi_table"] else wanted[:1]
    if not row["is_multi_table"]:
        files = [f"{names[0]}.csv" if f"{names[0]}.csv" in files else by_name[names[0].lower()]]
    return {"table_ids": [f"{row['database']}/{name}" for name in files], "table_names": names}


def question_file(length: str, kind: str) -> str:
    return f"datasets/questions/{_TIERS[length]}/longtablebench_{kind}.json"


def records(found: Source, length: str, kind: str) -> Iterator[tuple[Row, Row, str]]:
    """Yield each record of a question file, its row, and its place."""
    path, seen = found.root / question_file(length, kind), set()
    for place, record in json_records(read_text(path), path):
        row = read_record(record, place, length)
        if row["id"] in seen or row["turns"] != kind:
            problem = "its id is used twice" if row["id"] in seen else f"it is not a {kind}-turn record"
            raise DataError(f"{place} ({record['question_id']}): {problem}.")
        seen.add(row["id"])
        yield record, row, f"{place} ({record['question_id']})"


def _rows(found: Source, length: str) -> list[Row]:
    rows, listing = [], cache(_csv_files)
    for kind, expected in _COUNTS[length].items():
        path = found.root / question_file(length, kind)
        part = [
            row | _tables(record, row, place, found, listing)
            for record, row, place in (records(found, length, kind) if path.is_file() else ())
        ]
        if len(part) != expected:
            found.mark("unpinned-counts", f"{path} has {len(part)} records, and the release has {expected}.")
        rows += part
    if not rows:
        raise found.missing(question_file(length, "single"))
    return rows


def _render(root: Path, table_format: str, rendering: str, key: tuple[str, str]) -> str:
    path, name = root / key[0], key[1]
    text = read_text(path, MAX_FILE_BYTES)
    if rendering == "lossless":
        return lossless.render(read_plain(text, name, path), table_format)
    return paper.render(paper.read_frame(text, path), name, table_format)


def load(length: str = "8k", *, format: str = "md", rendering: str = "paper") -> Corpus:
    length = choose("length", {"inf": "128k"}.get(length, length), CONFIGS)
    table_format = choose("format", {"markdown": "md"}.get(format, format), lossless.FORMATS)
    found = source()
    rows, root = _rows(found, length), found.root / _TABLES
    used = sorted({name for row in rows for name in row["table_ids"]})
    content = digest([rows, [blob_id(root / name) for name in used]], 8)
    render = partial(_render, root, table_format, choose("rendering", rendering, ("paper", "lossless")))
    remembered = cache(render)

    def tables(row: Row) -> str:
        return "".join(map(remembered, zip(row["table_ids"], row["table_names"], strict=True)))

    return Corpus(rows, tables, f"{found.revision}+{content}", {"render": render, "root": root})


def _record(row: Row) -> Row:
    """`question` and `reference` are the first turn's, as `messages` is."""
    return {"id": row["id"], "question": row["questions"][0], "reference": row["references"][0]} | row


def dataset(config: str, split: str, *, format: str = "md", rendering: str = "paper") -> Any:
    choose("split", split, ("all", "test"))
    corpus = load(config, format=format, rendering=rendering)
    return to_dataset([_record(row) | {"table": corpus.tables(row)} for row in corpus.rows], **_KINDS)


def task(config: str, split: str, *, format: str = "md", rendering: str = "paper") -> tuple[Row, Row]:
    return {"length": config, "format": format}, {"rendering": rendering}


def build(configs: Sequence[str]) -> Built:
    corpora = {config: load(config) for config in configs}
    built = {name: {"test": to_dataset(list(map(_record, c.rows)), **_KINDS)} for name, c in corpora.items()}
    paths = {name: c.extras["root"] / name for c in corpora.values() for row in c.rows for name in row["table_ids"]}
    tables = [{"id": name, "csv": read_text(paths[name], MAX_FILE_BYTES)} for name in sorted(paths)]
    revision = "; ".join(f"{name} {corpus.revision}" for name, corpus in corpora.items())
    return Built(built | {"tables": {"test": to_dataset(tables)}}, revision)
