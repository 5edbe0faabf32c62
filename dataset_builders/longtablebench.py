"""LongTableBench: three lengths of questions and dialogues, whose tables are stored once."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from table_evals.api import Built, Corpus, DataError, Question, Table, TableRef, Turn, choose, to_dataset, unlogged
from table_evals.data.archives import members
from table_evals.data.download import download
from table_evals.data.source import Source
from table_evals.dataset_builders import longtablebench_renderings
from table_evals.files import JsonObject, blob_id, digest, inside, once, write_bytes
from table_evals.records import check_nesting, json_records, read_text
from table_evals.tables import lossless
from table_evals.tables.read.csv.tables import read_plain
from table_evals.tables.table import MAX_FILE_BYTES

if TYPE_CHECKING:
    from datasets import Dataset

log = logging.getLogger(__name__)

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
_LISTS = {name: ["string"] for name in ("questions", "references", "table_ids", "table_names")}


@dataclass(frozen=True, slots=True, kw_only=True)
class LongRecord:
    """One of the authors' records. The fields are its dataset's columns."""

    id: str
    length: str
    turns: str  # single or multi
    question_type: str
    is_multi_table: bool
    database: str
    evidence: str
    questions: list[str]
    references: list[str]  # JSON text
    table_ids: Sequence[str] = ()  # each file's path under the tables' folder
    table_names: Sequence[str] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class LongQuestion(Question):
    record: LongRecord = unlogged()

    def asked(self) -> str:
        return " ".join(filter(None, (self.record.evidence, self.turns[0].text)))

    def golds(self) -> list[object]:
        return [json.loads(turn.gold) for turn in self.turns]


@dataclass(frozen=True)
class CsvTable(TableRef):
    path: Path
    name: str
    rendering: str

    @property
    def key(self) -> str:
        return f"{self.path} as {self.name}"

    def grids(self) -> list[Table]:
        return [read_plain(read_text(self.path, MAX_FILE_BYTES), self.name, self.path)]

    def text(self, format: str = "md") -> str:
        if self.rendering == "lossless":
            return super().text(format)
        frame = longtablebench_renderings.read_frame(read_text(self.path, MAX_FILE_BYTES), self.path)
        try:
            return longtablebench_renderings.render(frame, self.name, choose("format", format, lossless.FORMATS))
        except longtablebench_renderings.NoTag:  # `load` has warned, and marked the signature
            return "".join(lossless.render(grid, format) for grid in self.grids())

    def render(self, grid: Table, format: str) -> str:
        if self.rendering == "lossless":
            return super().render(grid, format)
        try:
            return longtablebench_renderings.render_cells(grid, choose("format", format, lossless.FORMATS))
        except longtablebench_renderings.NoTag as error:  # a transposed table has cells for its header
            log.warning("%s It is shown in the `lossless` rendering.", error)
            return super().render(grid, format)


class Placed(NamedTuple):
    record: LongRecord
    given: JsonObject  # as the file has it
    place: str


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
    download(url, archive := found.root / name, None, found.advice("datasets"), title=found.benchmark)
    try:
        for member, data in members(archive, lambda member: member.parts[1:2] == ("datasets",)):
            write_bytes(found.root.joinpath(*member.parts[1:]), data)
    finally:
        archive.unlink()
    if not (found.root / "datasets" / "questions").is_dir():
        raise DataError(f"{url} holds no datasets/questions folder. {found.advice('datasets')}")


def read_record(record: JsonObject, place: str, length: str) -> LongRecord:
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
    kind = "multi" if "QA" in record else "single"
    evidence = record.get("evidence")
    if not (isinstance(evidence, str | None) or evidence != evidence):  # NaN stands for none, too
        raise DataError(f"{place}: `evidence` must be text, but is {evidence!r}.")
    return LongRecord(
        id=f"{length}/{kind}/{record['question_id']}",
        length=length,
        turns=kind,
        question_type=record["question_type"],
        is_multi_table=record.get("is_multi_table") is True,
        database=f"{record.get('db_path')}/{record.get('db_id', record['question_id'])}",
        evidence=evidence.strip() if isinstance(evidence, str) else "",
        questions=[turn["question"] for turn in turns],
        references=[json.dumps(turn["answer"], ensure_ascii=False) for turn in turns],
    )


def to_question(record: LongRecord, table_format: str, tables: Sequence[TableRef] = ()) -> LongQuestion:
    """Return a record as the task of one format asks it."""
    return LongQuestion(
        id=record.id,
        cluster=record.database,
        turns=tuple(map(Turn, record.questions, record.references)),
        tables=tables,
        facets={
            "question_type": record.question_type,
            "format": table_format,
            "length": record.length,
            "turns": record.turns,
            "tables": "multi" if record.is_multi_table else "single",
        },
        record=record,
    )


def _csv_files(folder: Path) -> list[str]:
    names = (path.name for path in folder.iterdir() if path.is_file()) if folder.is_dir() else ()
    return sorted(name for name in names if name.lower().endswith(".csv") and not name.startswith("._"))


def _with_tables(placed: Placed, found: Source, listing: Callable[[Path], list[str]]) -> LongRecord:
    row, record, place = placed
    highlighted = record.get("highlighted_table")
    if not all(isinstance(record.get(key), str) for key in ("db_path", "db_id")):
        raise DataError(f"{place}: `db_path` and `db_id` must be text.")
    if not isinstance(record.get("is_multi_table"), bool):
        raise DataError(f"{place}: `is_multi_table` must be true or false.")
    folder = inside(found.root / _TABLES, row.database, place)
    files = listing(folder)
    wanted = [str(name) for name in highlighted] if isinstance(highlighted, list) else []
    if not (wanted or (row.is_multi_table and files)):
        raise DataError(f"{place}: `highlighted_table` names no table, and none is in {folder}.")
    by_name = {name[:-4].lower(): name for name in reversed(files)}
    for name in wanted if row.is_multi_table else wanted[:1]:
        if name.lower() not in by_name:
            problem = f"{place}: the table {name}.csv is missing from {folder}."
            if found.local or not (row.is_multi_table and files):
                raise DataError(problem)
            # In the release itself no user could mend it, and the authors show the folder's tables regardless.
            found.mark("absent-highlight", problem)
    names = [name[:-4] for name in files] if row.is_multi_table else wanted[:1]
    if not row.is_multi_table:
        files = [f"{names[0]}.csv" if f"{names[0]}.csv" in files else by_name[names[0].lower()]]
    return replace(row, table_ids=[f"{row.database}/{name}" for name in files], table_names=names)


def question_file(length: str, kind: str) -> str:
    return f"datasets/questions/{_TIERS[length]}/longtablebench_{kind}.json"


def records(found: Source, length: str, kind: str) -> Iterator[Placed]:
    """Yield each record of a question file."""
    path = found.root / question_file(length, kind)
    seen = set()
    for place, given in json_records(read_text(path), path):
        record = read_record(given, place, length)
        if record.id in seen or record.turns != kind:
            problem = "its id is used twice" if record.id in seen else f"it is not a {kind}-turn record"
            raise DataError(f"{place} ({given['question_id']}): {problem}.")
        seen.add(record.id)
        yield Placed(record, given, f"{place} ({given['question_id']})")


def _all_records(found: Source, length: str) -> list[LongRecord]:
    kept = []
    listing = cache(_csv_files)
    for kind, expected in _COUNTS[length].items():
        path = found.root / question_file(length, kind)
        part = [_with_tables(one, found, listing) for one in records(found, length, kind)] if path.is_file() else []
        if len(part) != expected:
            found.mark("unpinned-counts", f"{path} has {len(part)} records, and the release has {expected}.")
        kept += part
    if not kept:
        raise found.missing(question_file(length, "single"))
    return kept


def _mark_tables_without_tags(found: Source, tables: Iterable[CsvTable]) -> None:
    """One header must not stop a sweep. All of a task's tables are looked at, so that its shards sign alike."""
    for table in tables:
        try:
            first_row = longtablebench_renderings.read_frame(
                read_text(table.path, MAX_FILE_BYTES), table.path, most_rows=1
            )
            longtablebench_renderings.render(first_row, table.name, "xml")
        except longtablebench_renderings.NoTag as error:
            found.mark("lossless-xml", f"{table.path}: {error} It is shown in the `lossless` rendering.")


def _columns(record: LongRecord) -> dict[str, object]:
    return {name: getattr(record, name) for name in LongRecord.__dataclass_fields__}


def load(length: str = "8k", *, format: str = "md", rendering: str = "paper") -> Corpus[LongQuestion]:
    """Return the single questions and the dialogues of one length."""
    length = choose("length", {"inf": "128k"}.get(length, length), CONFIGS)
    table_format = choose("format", {"markdown": "md"}.get(format, format), lossless.FORMATS)
    choose("rendering", rendering, ("paper", "lossless"))
    found = source()
    kept = _all_records(found, length)
    root = found.root / _TABLES
    used = sorted({name for record in kept for name in record.table_ids})
    content = digest([list(map(_columns, kept)), [blob_id(root / name) for name in used]], 8)

    @cache
    def table(table_id: str, name: str) -> CsvTable:
        return CsvTable(root / table_id, name, rendering)

    questions = [to_question(one, table_format, tuple(map(table, one.table_ids, one.table_names))) for one in kept]
    if (table_format, rendering) == ("xml", "paper"):
        shown = (pair for one in kept for pair in zip(one.table_ids, one.table_names, strict=True))
        _mark_tables_without_tags(found, starmap(table, dict.fromkeys(shown)))
    return Corpus(questions=questions, revision=f"{found.revision}+{content}", pinned=True)


def rows(questions: Sequence[LongQuestion], tables: Callable[[LongQuestion], str] | None = None) -> "Dataset":
    """Return a dataset, with each question's text from `tables`. `question` and `reference` are the first turn's."""
    found = []
    for question in questions:
        first = question.turns[0]
        row = {"id": question.id, "question": first.text, "reference": first.gold} | _columns(question.record)
        found.append(row | {"table": tables(question)} if tables else row)
    return to_dataset(found, is_multi_table="bool", **_LISTS)


def build(configs: Sequence[str]) -> Built:
    """Return the questions of each length, and the tables once, as CSV."""
    corpora = {config: load(config) for config in configs}
    built = {name: {"test": rows(corpus.questions)} for name, corpus in corpora.items()}
    root = source().root / _TABLES
    used = {name for corpus in corpora.values() for one in corpus.questions for name in one.record.table_ids}
    tables = [{"id": name, "csv": read_text(root / name, MAX_FILE_BYTES)} for name in sorted(used)]
    revision = "; ".join(f"{name} {corpus.revision}" for name, corpus in corpora.items())
    return Built(built | {"tables": {"test": to_dataset(tables)}}, revision)
