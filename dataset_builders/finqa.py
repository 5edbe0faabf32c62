"""Reads FinQA."""

import json
import math
from dataclasses import dataclass
from typing import NamedTuple

from table_evals.answers.cells import asks_for_percent
from table_evals.api import Corpus, GridTable, Question, Table, Turn, band
from table_evals.data.source import Source
from table_evals.records import convert_json, read_json

REPOSITORY = "czyssrs/FinQA"
COMMIT = "0f16e2867befa6840783e58be38c9efb9229d742"
FILES = {  # by split, each with its git blob id
    "test": ("dataset/test.json", "59958c7c3bb3b21f4dff6bc912a0fe0ae710aee0"),
    "validation": ("dataset/dev.json", "970f239f591c782b17df420c0d343b780737f3da"),
    "train": ("dataset/train.json", "a6c2c5a60f9abe3fba5a793cc4d9e1dee2e09209"),
}
WORDS = ("yes", "no")


class FinqaGold(NamedTuple):
    answer: float | str  # a number, or one of the `WORDS`
    asks_percent: bool

    def to_json(self) -> str:
        """Return it as a dataset's `reference`."""
        return json.dumps(self._asdict())


def read_gold(text: str) -> FinqaGold:
    """Read a `reference`, or a bare answer.

    >>> read_gold('{"answer": 0.5, "asks_percent": true}').answer, read_gold("Yes").answer
    (0.5, 'yes')
    """
    fields = json.loads(text) if text.lstrip().startswith("{") else {"answer": text}
    word = str(fields.get("answer")).strip().lower()
    answer = word if word in WORDS else float(word)
    if isinstance(answer, float) and not math.isfinite(answer):
        raise ValueError("its `answer` must be a number, yes or no")
    return FinqaGold(answer, bool(fields.get("asks_percent")))


@dataclass(frozen=True, slots=True)
class _Calculation:
    """Its field `answer` is not the gold, and its others give the evidence away."""

    question: str
    exe_ans: float | str
    program: str


@dataclass(frozen=True, slots=True)
class _FinqaRecord:
    id: str
    filename: str
    pre_text: list[str]
    post_text: list[str]
    table: list[list[str]]
    qa: _Calculation


@dataclass(frozen=True, slots=True, kw_only=True)
class PageQuestion(Question):
    """A calculation on a page of a report."""

    def golds(self) -> list[FinqaGold]:
        return [read_gold(turn.gold) for turn in self.turns]


def _prose(record: _FinqaRecord) -> str:
    parts = {"The text before the table": record.pre_text, "The text after the table": record.post_text}
    return "\n\n".join(f"{title}:\n{' '.join(sentences)}" for title, sentences in parts.items() if sentences)


def _question(record: _FinqaRecord) -> PageQuestion:
    asked = record.qa
    gold = FinqaGold(read_gold(str(asked.exe_ans)).answer, asks_for_percent(asked.question))
    steps = asked.program.split("), ")
    operation = steps[-1].partition("(")[0]
    return PageQuestion(
        id=record.id,
        cluster=record.filename,
        turns=[Turn(asked.question, gold.to_json())],
        tables=[GridTable(Table("report_table", record.table))],
        context=_prose(record),
        facets={
            "steps": band(len(steps), (1, 2)).removeprefix("0-"),
            "last_operation": "table" if operation.startswith("table_") else operation,
            "asks_percent": "yes" if gold.asks_percent else "no",
        },
    )


def load(split: str = "test") -> Corpus[PageQuestion]:
    """Return a split's questions, in the file's order."""
    source = Source("finqa", REPOSITORY, COMMIT, dict([FILES[split]]))
    with source.reading(FILES[split][0]) as path:
        questions = list(map(_question, convert_json(read_json(path), list[_FinqaRecord], "records")))
    return Corpus(questions=questions, revision=source.revision, pinned=True)
