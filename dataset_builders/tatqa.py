"""Reads the test split of TAT-QA."""

from dataclasses import dataclass

from table_evals.api import Corpus, GridTable, Question, Table, Turn
from table_evals.api.docs import converted
from table_evals.data.records import read_json
from table_evals.data.source import Source
from table_evals.scoring.tatqa import Gold, read_gold

REPOSITORY = "NExTplusplus/TAT-QA"
COMMIT = "870accc41953dcde885aabeb963d94aabdc0fbc3"
# Not `tatqa_dataset_test.json`, which has other questions, and no answers.
FILE = "dataset_raw/tatqa_dataset_test_gold.json"
BLOB = "3d5d3b691af572646ba9b1ac4d8f78c5dca09732"


@dataclass(frozen=True, slots=True)
class _Table:
    uid: str
    table: list[list[str]]


@dataclass(frozen=True, slots=True)
class _Paragraph:
    order: int
    text: str


@dataclass(frozen=True, slots=True)
class _Record:
    """The file's other fields, such as `derivation`, give the answer away."""

    uid: str
    question: str
    answer: str | int | float | list[str]
    answer_type: str
    answer_from: str
    scale: str
    req_comparison: bool


@dataclass(frozen=True, slots=True)
class _Context:
    table: _Table
    paragraphs: list[_Paragraph]
    questions: list[_Record]


@dataclass(frozen=True, slots=True, kw_only=True)
class ReportQuestion(Question):
    """A question on a table and its paragraphs."""

    def golds(self) -> list[Gold]:
        return [read_gold(turn.gold) for turn in self.turns]


def _questions(context: _Context) -> list[ReportQuestion]:
    table = GridTable(Table("report_table", context.table.table))
    paragraphs = sorted(context.paragraphs, key=lambda paragraph: paragraph.order)
    prose = "\n\n".join(paragraph.text for paragraph in paragraphs)
    questions = []
    for record in context.questions:
        reference = Gold(record.answer, record.answer_type, record.scale).to_json()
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


def load() -> Corpus[ReportQuestion]:
    """Return the questions, in the file's order."""
    source = Source("tatqa", REPOSITORY, COMMIT, {FILE: BLOB})
    with source.reading(FILE) as path:
        contexts: list[_Context] = converted(read_json(path), list[_Context], "contexts")
        questions = [question for context in contexts for question in _questions(context)]
    return Corpus(questions=questions, revision=source.revision, pinned=True)
