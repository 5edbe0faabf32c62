"""Reads AIT-QA."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from table_evals.api import Corpus, NestedTable, Question, Table, Turn
from table_evals.data.source import Source
from table_evals.records import convert_json, json_records, read_text

REPOSITORY = "IBM/AITQA"
COMMIT = "0efa4da837884479754f76c31202bd27142c2406"
QUESTIONS = "raw_data/aitqa_questions.jsonl"
TABLES = "raw_data/aitqa_tables.jsonl"
BLOBS = {QUESTIONS: "54d2ccbe631d1acab8ac274794e86c5ca5f66e64", TABLES: "59c6c8315298f65e187350c9fb1ede45f9567c74"}


def read_gold(text: str) -> list[str]:
    """Read a `reference`: the answers of which any is right. A text that is no JSON object is the one answer."""
    answers = json.loads(text).get("answers") if text.lstrip().startswith("{") else [text]
    if not answers or not isinstance(answers, list) or not all(isinstance(one, str | int | float) for one in answers):
        raise ValueError("it needs `answers`, a list of texts")
    return list(map(str, answers))


@dataclass(frozen=True, slots=True)
class _AitqaRecord:
    id: str
    table_id: str
    question: str
    answers: list[str]
    type: str
    row_hierarchy_needed: str
    paraphrase_group: str


@dataclass(frozen=True, slots=True)
class _AitqaTable:
    """Each header has a path of labels for each column or row, the outermost first."""

    id: str
    column_header: list[list[str]]
    row_header: list[list[str]]
    data: list[list[str]]


@dataclass(frozen=True, slots=True, kw_only=True)
class CellQuestion(Question):
    """A question that one cell answers."""

    def golds(self) -> list[list[str]]:
        return [read_gold(turn.gold) for turn in self.turns]


def _padded(rows: Sequence[Sequence[str]], height: int, width: int) -> list[list[str]]:
    filled = [*rows, *[()] * (height - len(rows))]
    return [[*row, *[""] * (width - len(row))] for row in filled]


def _table(record: _AitqaTable) -> NestedTable:
    """Three tables have more paths than rows or columns, so the body is padded."""
    height = max(len(record.data), len(record.row_header))
    width = max(len(record.column_header), *map(len, record.data))
    depth = max(map(len, record.column_header))
    label_columns = max(map(len, record.row_header), default=0)
    levels = zip(*_padded(record.column_header, width, depth), strict=True)
    header = [[*[""] * label_columns, *level] for level in levels]
    labels = _padded(record.row_header, height, label_columns)
    body = [[*path, *cells] for path, cells in zip(labels, _padded(record.data, height, width), strict=True)]
    table = Table(
        "report_table",
        [*header, *body],
        header_rows=depth,
        header_columns=label_columns,
        header_is_stated=True,
        is_unmerged=True,  # each path is written out, so a gap is no merged cell
    )
    return NestedTable(table)


def _question(record: _AitqaRecord, table: NestedTable) -> CellQuestion:
    reference = json.dumps({"answers": record.answers}, ensure_ascii=False)
    read_gold(reference)  # one that cannot be scored must stop a run before it starts
    return CellQuestion(
        id=record.id,
        cluster=record.table_id,
        turns=[Turn(record.question, reference)],
        tables=[table],
        facets={
            "type": record.type,
            "row_hierarchy_needed": record.row_hierarchy_needed.lower(),
            "paraphrased": "yes" if record.paraphrase_group else "no",
        },
    )


def load() -> Corpus[CellQuestion]:
    """Return the questions, in the file's order."""
    source = Source("aitqa", REPOSITORY, COMMIT, BLOBS)
    with source.reading(TABLES) as path:
        stored = [convert_json(record, _AitqaTable, place) for place, record in json_records(read_text(path), path)]
        tables = {record.id: _table(record) for record in stored}
    with source.reading(QUESTIONS) as path:
        records = [convert_json(record, _AitqaRecord, place) for place, record in json_records(read_text(path), path)]
    with source.blaming(TABLES):
        shown = [tables[record.table_id] for record in records]
    with source.blaming(QUESTIONS):
        questions = list(map(_question, records, shown))
    return Corpus(questions=questions, revision=source.revision, pinned=True)
