"""Reads TAT-QA."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from table_evals.api import Corpus, GridTable, Question, Table, Turn
from table_evals.data.source import Source
from table_evals.records import convert_json, read_json

REPOSITORY = "NExTplusplus/TAT-QA"
COMMIT = "870accc41953dcde885aabeb963d94aabdc0fbc3"
# Not `tatqa_dataset_test.json`, which has other questions, and no answers.
FILE = "dataset_raw/tatqa_dataset_test_gold.json"
BLOB = "3d5d3b691af572646ba9b1ac4d8f78c5dca09732"
FILES = {  # by split, each with its git blob id
    "test": (FILE, BLOB),
    "validation": ("dataset_raw/tatqa_dataset_dev.json", "48075c812af3fe6698b1d5cb50d9dbf358d52784"),
    "train": ("dataset_raw/tatqa_dataset_train.json", "ec6a61be61ea7bb92c3278877e46e8488cc5203c"),
}
SpanOrNumber = str | float
ANSWER_TYPES = ("span", "multi-span", "arithmetic", "count")


class TatqaGold(NamedTuple):
    answer: SpanOrNumber | Sequence[SpanOrNumber]
    answer_type: str
    scale: str

    def to_json(self) -> str:
        """Return it as a dataset's `reference`."""
        return json.dumps(self._asdict(), ensure_ascii=False)


def read_gold(text: str) -> TatqaGold:
    """Read a `reference`."""
    given = json.loads(text)
    if not isinstance(given, dict) or not given.keys() >= set(TatqaGold._fields):
        raise ValueError("it needs `answer`, `answer_type` and `scale`")
    gold = TatqaGold(given["answer"], given["answer_type"], given["scale"] or "")
    items = gold.answer if isinstance(gold.answer, list) else [gold.answer]
    if not items or not all(isinstance(item, str | int | float) for item in items):
        raise ValueError("`answer` must be a text, a number or a list of them")
    if gold.answer_type not in ANSWER_TYPES or not isinstance(gold.scale, str):
        raise ValueError(f"`answer_type` must be one of {', '.join(ANSWER_TYPES)}, and `scale` a text")
    return gold


@dataclass(frozen=True, slots=True)
class _ReportTable:
    uid: str
    table: list[list[str]]


@dataclass(frozen=True, slots=True)
class _Paragraph:
    order: int
    text: str


@dataclass(frozen=True, slots=True)
class _TatqaRecord:
    """The file's other fields, such as `derivation`, give the answer away."""

    uid: str
    question: str
    answer: str | int | float | list[str]
    answer_type: str
    answer_from: str
    scale: str
    req_comparison: bool


@dataclass(frozen=True, slots=True)
class _Report:
    table: _ReportTable
    paragraphs: list[_Paragraph]
    questions: list[_TatqaRecord]


@dataclass(frozen=True, slots=True, kw_only=True)
class ReportQuestion(Question):
    """A question on a table and its paragraphs."""

    def golds(self) -> list[TatqaGold]:
        return [read_gold(turn.gold) for turn in self.turns]


def _questions(context: _Report) -> list[ReportQuestion]:
    table = GridTable(Table("report_table", context.table.table))
    paragraphs = sorted(context.paragraphs, key=lambda paragraph: paragraph.order)
    prose = "\n\n".join(paragraph.text for paragraph in paragraphs)
    questions = []
    for record in context.questions:
        reference = TatqaGold(record.answer, record.answer_type, record.scale).to_json()
        read_gold(reference)  # one that cannot be scored must stop a run before it starts
        question = ReportQuestion(
            id=record.uid,
            cluster=context.table.uid,
            turns=[Turn(record.question, reference)],
            tables=[table],
            context=prose,
            facets={
                "answer_type": record.answer_type,
                "answer_from": record.answer_from,
                "scale": record.scale or "none",
                "comparison": "yes" if record.req_comparison else "no",
            },
        )
        questions.append(question)
    return questions


def load(split: str = "test") -> Corpus[ReportQuestion]:
    """Return a split's questions, in the file's order."""
    source = Source("tatqa", REPOSITORY, COMMIT, dict([FILES[split]]))
    with source.reading(FILES[split][0]) as path:
        contexts: list[_Report] = convert_json(read_json(path), list[_Report], "contexts")
        questions = [question for context in contexts for question in _questions(context)]
    return Corpus(questions=questions, revision=source.revision, pinned=True)
