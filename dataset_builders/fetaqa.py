"""Reads the test split of FeTaQA."""

from dataclasses import dataclass

from table_evals.api import Corpus, GridTable, Question, Table, Turn
from table_evals.api.docs import converted
from table_evals.api.reporting import band
from table_evals.data.records import json_records, read_text
from table_evals.data.source import Source
from table_evals.files import digest
from table_evals.scoring.fetaqa import Gold

REPOSITORY = "Yale-LILY/FeTaQA"
COMMIT = "bbc441be807212d736c8c35a18146b530dde11d0"
FILE = "data/fetaQA-v1_test.jsonl"
BLOB = "9b404e2d561e31c6cf11a0e297621d13345a6a1c"


@dataclass(frozen=True, slots=True)
class _Record:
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

    def golds(self) -> list[Gold]:
        return [Gold(turn.gold, turn.text) for turn in self.turns]


def _question(record: _Record) -> OpenQuestion:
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


def load() -> Corpus[OpenQuestion]:
    """Return the questions, in the file's order."""
    source = Source("fetaqa", REPOSITORY, COMMIT, {FILE: BLOB})
    with source.reading(FILE) as path:
        records = json_records(read_text(path), path)
        questions = [_question(converted(record, _Record, place)) for place, record in records]
    return Corpus(questions=questions, revision=source.revision, pinned=True)
