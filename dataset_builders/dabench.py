"""Reads the public set of InfiAgent-DABench."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from table_evals.api import Corpus, Question, Turn, unlogged
from table_evals.data.archive_source import read_blobs
from table_evals.data.source import Source
from table_evals.records import convert_json, json_records, read_text

REPOSITORY = "InfiAgent/InfiAgent"
COMMIT = "d02d18a64da23f9dcc8f5a529f6203e0010c2072"
FOLDER = "examples/DA-Agent/data/"
QUESTIONS = f"{FOLDER}da-dev-questions.jsonl"
LABELS = f"{FOLDER}da-dev-labels.jsonl"
TABLES = f"{FOLDER}da-dev-tables/"
BLOBS = Path(__file__).with_name("dabench_blobs.txt")

Labels = Sequence[tuple[str, str]]  # each name with its value


def read_gold(text: str) -> Labels:
    """Read a `reference`: a list of pairs, or an object."""
    given = json.loads(text)
    pairs = list(given.items()) if isinstance(given, dict) else given
    if not pairs or not isinstance(pairs, list) or not all(isinstance(one, list | tuple) for one in pairs):
        raise ValueError("it must be a list of pairs, each a name and a value")
    return [(str(name), str(value)) for name, value in pairs]


@dataclass(frozen=True, slots=True)
class _DabenchRecord:
    id: int
    question: str
    constraints: str
    format: str
    file_name: str
    level: str
    concepts: list[str]


@dataclass(frozen=True, slots=True)
class _Labelled:
    id: int
    common_answers: list[tuple[str, str]]


@dataclass(frozen=True, slots=True, kw_only=True)
class FileQuestion(Question):
    """A question on a CSV file, which no prompt shows."""

    file: Path | None = unlogged()

    def golds(self) -> list[Labels]:
        return [read_gold(turn.gold) for turn in self.turns]

    def bare_question(self) -> str:
        return self.turns[0].text.partition("\n\nConstraints: ")[0]

    def input_files(self) -> Sequence[Path]:
        return [self.file] if self.file else []


def _question(record: _DabenchRecord, labels: Labels, file: Path) -> FileQuestion:
    asked = f"{record.question}\n\nConstraints: {record.constraints}\n\nFormat: {record.format}"
    return FileQuestion(
        id=str(record.id),
        cluster=record.file_name,
        turns=[Turn(asked, json.dumps(labels, ensure_ascii=False))],
        context=f'The data is in the file "{record.file_name}".',
        facets={"level": record.level, "concept": record.concepts, "concept_count": str(len(record.concepts))},
        file=file.resolve(),
    )


def load() -> Corpus[FileQuestion]:
    """Return the questions, in the file's order. Every CSV file is fetched and checked now."""
    source = Source("dabench", REPOSITORY, COMMIT, read_blobs(BLOBS))
    with source.reading(QUESTIONS) as path:
        records = [convert_json(record, _DabenchRecord, place) for place, record in json_records(read_text(path), path)]
        names = {record.file_name for record in records}
        unknown = [name for name in names if TABLES + name not in source.blobs]
        if unknown:
            raise ValueError(f"it names a file that the benchmark does not have: {min(unknown)}")
    with source.reading(LABELS) as path:
        labelled = [convert_json(record, _Labelled, place) for place, record in json_records(read_text(path), path)]
        by_id = {one.id: one.common_answers for one in labelled if one.common_answers}
        labels = [by_id[record.id] for record in records]
    files = {name: source.get(TABLES + name) for name in sorted(names)}
    questions = [_question(one, own, files[one.file_name]) for one, own in zip(records, labels, strict=True)]
    return Corpus(questions=questions, revision=source.revision, pinned=True)
