"""Reads HiTab."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from table_evals.answers.cells import asks_for_percent
from table_evals.answers.writing import items_of
from table_evals.api import Corpus, NestedTable, Question, Table, TableRef, Turn, band, first_few, unlogged
from table_evals.data.archives import members
from table_evals.data.source import Source
from table_evals.records import convert_json, json_records, read_text

REPOSITORY = "microsoft/HiTab"
COMMIT = "e04267b2ce641163dfafd907c46afd378a8f40ac"
TABLES = "data/tables.zip"
FILES = {
    "test": "data/test_samples.jsonl",
    "qualitycheck": "data/test_samples_qualitycheck.jsonl",
    "validation": "data/dev_samples.jsonl",
    "train": "data/train_samples.jsonl",
}
BLOBS = {
    TABLES: "a884ae60aa96fb6b76b3198fa135f3a384548122",
    FILES["test"]: "a2fc354b98b864a38f5679657c45b72f9251d3ab",
    FILES["qualitycheck"]: "f5a9e655fd99d05adeef0ea1fba69161b5971e3f",
    FILES["validation"]: "03f1b2fb2001155d0276c95ee9f0c765d7f43513",
    FILES["train"]: "11c98debd75d82183818f82e31170cbb207aa5bc",
}
_ARITHMETIC = {"sum", "diff", "div", "average", "opposite", "counta"}


class HitabGold(NamedTuple):
    answer: Sequence[str | float]
    aggregation: Sequence[str]
    asks_percent: bool

    def to_json(self) -> str:
        """Return it as a dataset's `reference`."""
        return json.dumps(self._asdict(), ensure_ascii=False)


def read_gold(text: str) -> HitabGold:
    """Read a `reference`. A JSON list, or items with bars between them, is taken for cells that were looked up."""
    given = json.loads(text) if text.lstrip().startswith(("{", "[")) else items_of(text)
    fields = given if isinstance(given, dict) else {"answer": given}
    answer = fields.get("answer")
    if not answer or not isinstance(answer, list) or not all(isinstance(item, str | int | float) for item in answer):
        raise ValueError("it needs `answer`, a list of numbers and texts")
    return HitabGold(answer, list(fields.get("aggregation") or ["none"]), bool(fields.get("asks_percent")))


@dataclass(frozen=True, slots=True)
class _HitabRecord:
    """Its other fields, such as `sub_sentence`, give the answer away."""

    id: str
    table_id: str
    question: object  # text, but for one of the corrected set
    answer: list[str | int | float]
    aggregation: list[str]
    table_source: str


@dataclass(frozen=True, slots=True)
class _Region:
    first_row: int
    last_row: int
    first_column: int
    last_column: int


@dataclass(frozen=True, slots=True)
class _HeaderNode:
    column_index: int
    children: list["_HeaderNode"]

    def below(self) -> Iterator["_HeaderNode"]:
        for child in self.children:
            yield child
            yield from child.below()


@dataclass(frozen=True, slots=True)
class _HitabTable:
    title: str
    texts: list[list[str]]
    merged_regions: list[_Region]
    top_root: _HeaderNode
    left_root: _HeaderNode
    top_header_rows_num: int  # one too many


@dataclass(frozen=True, slots=True, kw_only=True)
class NestedQuestion(Question):
    """A question on a table with nested headers."""

    row_order_matters: bool = unlogged(False)

    def is_changed_by(self, perturbation: str, tables: Sequence[TableRef]) -> bool:
        moves_meaning = perturbation == "shuffle_rows" and self.row_order_matters
        return moves_meaning or Question.is_changed_by(self, perturbation, tables)

    def golds(self) -> list[HitabGold]:
        return [read_gold(turn.gold) for turn in self.turns]


class _ReadHitab(NamedTuple):
    table: NestedTable
    row_order_matters: bool  # a row belongs to one above it, such as its parent or a row of units


def _table(stored: _HitabTable) -> _ReadHitab:
    """Its own count of the columns of row labels is often too small, and some regions pass the right edge."""
    width = len(stored.texts[0])
    spans = {}
    for region in stored.merged_regions:
        size = (region.last_row + 1 - region.first_row, min(region.last_column + 1, width) - region.first_column)
        if size != (1, 1):
            spans[region.first_row, region.first_column] = size
    table = Table(
        "statistics_table",
        stored.texts,
        stored.title.strip(),
        spans,
        header_rows=stored.top_header_rows_num - 1,
        header_columns=min(node.column_index for node in stored.top_root.below()),
        header_is_stated=True,
        is_unmerged=not spans,  # so that no gap is taken for a merged cell
    )
    has_wide_rows = any(row + height > table.header_rows and wide > 1 for (row, _), (height, wide) in spans.items())
    nests = any(child.column_index == one.column_index for one in stored.left_root.below() for child in one.children)
    return _ReadHitab(NestedTable(table), has_wide_rows or nests)


def _tables(archive: Path, wanted: Collection[str]) -> dict[str, _ReadHitab]:
    raw = members(archive, lambda name: name.parts[-3:-1] == ("tables", "raw") and name.stem in wanted)
    found = {name.stem: _table(convert_json(json.loads(data), _HitabTable, name.name)) for name, data in raw}
    missing = sorted(name for name in wanted if name not in found)
    if missing:
        raise ValueError(f"it lacks {len(missing):,} tables: {first_few(missing)}")
    return found


def _operation(aggregation: Sequence[str]) -> str:
    if list(aggregation) == ["none"]:
        return "lookup"
    return "arithmetic" if _ARITHMETIC.intersection(aggregation) else "comparison"


def _question(record: _HitabRecord, read: _ReadHitab) -> NestedQuestion:
    if not isinstance(record.question, str) or not record.answer:
        raise ValueError(f"{record.id} needs a question and an answer")
    gold = HitabGold(record.answer, record.aggregation, asks_for_percent(record.question))
    return NestedQuestion(
        id=record.id,
        cluster=record.table_id,
        turns=[Turn(record.question, gold.to_json())],
        tables=[read.table],
        row_order_matters=read.row_order_matters,
        facets={
            "source": record.table_source,
            "operation": _operation(record.aggregation),
            "answer_items": "one" if len(record.answer) == 1 else "several",
            "table_rows": band(len(read.table.table.rows), (10, 20, 40)),
        },
    )


def _records(source: Source, part: str) -> list[_HitabRecord]:
    with source.reading(FILES[part]) as path:
        return [convert_json(record, _HitabRecord, place) for place, record in json_records(read_text(path), path)]


def load(part: str = "test") -> Corpus[NestedQuestion]:
    """Return the questions of a split, or of the authors' corrected test set, `qualitycheck`."""
    source = Source("hitab", REPOSITORY, COMMIT, BLOBS)
    records = _records(source, part)
    if part == "qualitycheck":  # one of its questions was overwritten with the answer
        first = {record.id: record.question for record in _records(source, "test")}
        records = [
            one if isinstance(one.question, str) else replace(one, question=first.get(one.id)) for one in records
        ]
    with source.reading(TABLES) as path:
        tables = _tables(path, {record.table_id for record in records})
    with source.blaming(FILES[part]):
        questions = [_question(record, tables[record.table_id]) for record in records]
    return Corpus(questions=questions, revision=source.revision, pinned=True)
