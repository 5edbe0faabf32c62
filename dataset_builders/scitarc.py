"""SciTaRC: questions about the LaTeX tables of papers, with experts' plans and complexity metrics."""

import csv
import io
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from table_evals.api import (
    Built,
    Corpus,
    DataError,
    InputError,
    Question,
    TextTable,
    Turn,
    band,
    load_pretrained,
    to_dataset,
    unlogged,
    wrap_tokenizer,
)
from table_evals.data.source import Source
from table_evals.dataset_builders import scitarc_complexity as complexity
from table_evals.files import JsonObject, blob_id, digest
from table_evals.records import json_records, read_text
from table_evals.tables.spreadsheet import as_text

if TYPE_CHECKING:
    from datasets import Dataset

log = logging.getLogger(__name__)

CONFIGS = ("default",)
HUB_DATASET, HUB_REVISION = "jhu-clsp/SciTaRC", "8be5661f333c5d2342f264b763396524d30fb98c"
QUESTIONS, METRICS = "scitarc_dataset.json", "complexity_metrics.csv"
SCRIPT, JUDGE_PROMPT = "generate.py", "eval_prompt.txt"  # the authors' wording, for `protocol=authors`
_BLOBS = {
    QUESTIONS: "b4186c92c5bfa7a55cb6570b0d586eacff47967a",
    METRICS: "26e3349e2916a17d8d9f49143c9fc5d6e61f8c1f",
    SCRIPT: "667a6e9230b0db6e78681b0119caff02321a18c8",
    JUDGE_PROMPT: "533fa1e87ad5ee6d249738d0eec5afef711e1858",
}
_RECORDS = 371
_FIELDS = ("paper", "question", "answer", "plan", "relevant_tables")
_MEASURES = list(complexity.measures(None, []))
PLANS = {"none": "none", "self": "self", "auto": "self", "gold": "gold", "oracle": "gold"}
EXECUTIONS = ("language", "code")
TABLE_FORMAT = "latex"
# The upper ends of each complexity metric's bands. They cut the 371 real records into rough quarters.
BANDS = {
    "plan_length": (7, 9, 12),
    "arithmetic_count": (2, 4, 5),
    "logic_complexity": (1, 2, 4),
    "total_cells": (125, 225, 350),
}


class ScitarcRecord(NamedTuple):
    """One of the authors' records. The fields are its dataset's columns, where each measure is one."""

    id: str
    row_id: int
    paper: str
    question: str
    reference: str
    plan: str | None
    relevant_tables: list[list[str]]  # the lines of each
    answer_type: str
    measures: Mapping[str, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class PaperQuestion(Question):
    execution: str  # language or code
    record: ScitarcRecord = unlogged()

    @property
    def latex(self) -> str:
        return "\n\n".join(table.text(TABLE_FORMAT) for table in self.tables)


def facets(answer_type: str, measures: Mapping[str, int] | Mapping[str, str]) -> dict[str, str]:
    """Return a record's groups: its type of answer, and its band of each complexity metric."""
    return {"answer_type": answer_type} | {name: band(int(measures[name]), tops) for name, tops in BANDS.items()}


def source() -> Source:
    return Source("scitarc", "JHU-CLSP/SciTaRC", "70a053ecb273091d6725d8989b150fb607894b29", _BLOBS)


@lru_cache(maxsize=1)
def _from_json(path: Path, _content: str) -> list[JsonObject]:
    return [{name: record.get(name) for name in _FIELDS} for _, record in json_records(read_text(path), path)]


def _from_hub(found: Source, failure: DataError) -> list[JsonObject]:
    """Read the Hub's copy: its Parquet files where the user has put them, or else a download."""
    import datasets

    if parquet := sorted(found.root.rglob("*.parquet")):
        import pyarrow.parquet

        records = [
            row for path in parquet for row in pyarrow.parquet.read_table(path, columns=list(_FIELDS)).to_pylist()
        ]
    elif not found.may_download:
        raise failure
    else:
        try:
            hub = datasets.load_dataset(HUB_DATASET, split="test", revision=HUB_REVISION)
        except Exception as error:  # `datasets` has many ways to say that the Hub is out of reach
            raise DataError(f"{failure} The Hub's copy, {HUB_DATASET}, is out of reach too: {error}") from None
        records = hub.select_columns(list(_FIELDS)).to_list()
    found.mark(f"hub-{digest(records, 8)}")
    return list(records)


def _record(number: int, record: JsonObject, where: object) -> ScitarcRecord:
    place = f"{where}, record {number}"
    tables = record["relevant_tables"]
    for name in ("paper", "question", "answer"):
        if not isinstance(record[name], str):
            raise DataError(f"{place}: `{name}` must be text, in quotes, but is {record[name]!r}.")
    nested = isinstance(tables, list) and all(isinstance(table, list) for table in tables)
    if not tables or not nested or not all(isinstance(line, str) for table in tables for line in table):
        raise DataError(f"{place}: `relevant_tables` must be a list of tables, each a list of lines.")
    if not isinstance(record["plan"], str | None):
        raise DataError(f"{place}: `plan` must be text or null, but is {record['plan']!r}.")
    return ScitarcRecord(
        id=f"q_{number}",
        row_id=number,
        paper=record["paper"],
        question=record["question"],
        reference=record["answer"],
        plan=record["plan"] or None,
        relevant_tables=tables,
        answer_type=complexity.answer_type(record["answer"]),
        measures=complexity.measures(record["plan"], tables),
    )


def _question(record: ScitarcRecord, execution: str) -> PaperQuestion:
    return PaperQuestion(
        id=record.id,
        cluster=record.paper,
        turns=(Turn(record.question, record.reference),),
        tables=[TextTable("".join(lines), TABLE_FORMAT) for lines in record.relevant_tables],
        facets=facets(record.answer_type, record.measures),
        execution=execution,
        record=record,
    )


def load(execution: str = "language") -> Corpus[PaperQuestion]:
    """Return the questions, to be answered in words or by a program."""
    found = source()
    try:
        path = found.get(QUESTIONS)
    except DataError as failure:
        records = _from_hub(found, failure)
    else:
        records = _from_json(path, blob_id(path))
    if len(records) != _RECORDS:
        found.mark(
            f"partial-{len(records)}of{_RECORDS}",
            f"SciTaRC has {_RECORDS} records, and {found.root} has {len(records)}.",
        )
    if not records:
        raise found.missing(QUESTIONS)
    where = found.root / QUESTIONS
    questions = [_question(_record(number, record, where), execution) for number, record in enumerate(records)]
    return Corpus(questions=questions, revision=found.revision, pinned=True)


def published_metrics() -> list[dict[str, str]]:
    """Return the authors' CSV of gold answers and complexity, as text, if it is at hand."""
    path = source().find(METRICS)
    return list(csv.DictReader(io.StringIO(read_text(path), newline=""))) if path else []


def rows(questions: Sequence[PaperQuestion]) -> "Dataset":
    """Return the dataset of some questions."""
    found = []
    for question in questions:
        row = question.record._asdict()
        measures = row.pop("measures")
        found.append({**row, **measures, "table": question.latex})
    return to_dataset(found, relevant_tables=[["string"]], **dict.fromkeys(["row_id", *_MEASURES], "int32"))


def _complexity_csv(records: Sequence[ScitarcRecord]) -> str:
    try:
        count = wrap_tokenizer(load_pretrained("openai-community/gpt2")).count
    except InputError as error:
        log.warning("total_tokens is left empty in %s: it needs GPT-2's tokenizer. %s", METRICS, error)
        count = None
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["row_id", "question_id", "answer", "answer_type", *_MEASURES, "total_tokens"])
    for record in records:
        tokens = sum(count("".join(table)) for table in record.relevant_tables) if count else ""
        start = [record.row_id, record.id, as_text(record.reference), record.answer_type]
        writer.writerow([*start, *(record.measures[name] for name in _MEASURES), tokens])
    return text.getvalue()


def build(configs: Sequence[str]) -> Built:
    """Return the dataset, and the complexity metrics in the authors' CSV form."""
    corpus = load()
    measured = _complexity_csv([question.record for question in corpus.questions])
    return Built({"default": {"test": rows(corpus.questions)}}, corpus.revision, {METRICS: measured})
