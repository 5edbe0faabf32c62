"""Reads FeTaQA."""

from dataclasses import dataclass
from typing import NamedTuple

from table_evals.api import Corpus, GridTable, Question, Table, Turn, band
from table_evals.data.source import Source
from table_evals.files import digest
from table_evals.records import convert_json, json_records, read_text

REPOSITORY = "Yale-LILY/FeTaQA"
COMMIT = "bbc441be807212d736c8c35a18146b530dde11d0"
FILE = "data/fetaQA-v1_test.jsonl"
BLOB = "9b404e2d561e31c6cf11a0e297621d13345a6a1c"
FILES = {  # by split, each with its git blob id
    "test": (FILE, BLOB),
    "validation": ("data/fetaQA-v1_dev.jsonl", "4408edee95173a1270e0367a9c6e67388c734084"),
    "train": ("data/fetaQA-v1_train.jsonl", "24ef2bb7faae9d2685ca4c846f7bb4ace8e2407e"),
}


class FetaqaGold(NamedTuple):
    text: str
    question: str


@dataclass(frozen=True, slots=True)
class _FetaqaRecord:
    feta_id: int
    table_page_title: str
    table_section_title: str
    table_array: list[list[str]]
    highlighted_cell_ids: list[list[int]]  # the cells that support the answer. No prompt shows them
    question: str
    answer: str


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenQuestion(Question):
    """A question that is answered by a sentence."""

    def golds(self) -> list[FetaqaGold]:
        return [FetaqaGold(turn.gold, turn.text) for turn in self.turns]


def _question(record: _FetaqaRecord) -> OpenQuestion:
    titles = (record.table_page_title.strip(), record.table_section_title.strip())
    return OpenQuestion(
        id=str(record.feta_id),
        cluster=digest(record.table_array),
        turns=[Turn(record.question, record.answer)],
        tables=[GridTable(Table("wiki_table", record.table_array, ": ".join(filter(None, titles))))],
        facets={
            "table_rows": band(len(record.table_array) - 1, (10, 20)),
            "supporting_cells": band(len(record.highlighted_cell_ids), (4, 8, 12)),
        },
    )


def load(split: str = "test") -> Corpus[OpenQuestion]:
    """Return a split's questions, in the file's order."""
    source = Source("fetaqa", REPOSITORY, COMMIT, dict([FILES[split]]))
    with source.reading(FILES[split][0]) as path:
        records = json_records(read_text(path), path)
        questions = [_question(convert_json(record, _FetaqaRecord, place)) for place, record in records]
    return Corpus(questions=questions, revision=source.revision, pinned=True)
