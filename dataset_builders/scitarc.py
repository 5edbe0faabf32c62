"""SciTaRC: questions about the LaTeX tables of papers, with experts' plans and complexity metrics."""

import csv
import io
import logging
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from table_evals.data.files import blob_id, digest
from table_evals.data.records import json_records, read_text
from table_evals.data.source import Built, Corpus, Row, Source, to_dataset
from table_evals.errors import DataError, InputError, choose
from table_evals.runtime.tokens import load_pretrained, wrap
from table_evals.scoring import complexity
from table_evals.tables.spreadsheet import as_text

log = logging.getLogger(__name__)

CONFIGS = ("default",)
HUB_DATASET, HUB_REVISION = "jhu-clsp/SciTaRC", "8be5661f333c5d2342f264b763396524d30fb98c"
QUESTIONS, METRICS = "scitarc_dataset.json", "complexity_metrics.csv"
_BLOBS = {QUESTIONS: "b4186c92c5bfa7a55cb6570b0d586eacff47967a", METRICS: "26e3349e2916a17d8d9f49143c9fc5d6e61f8c1f"}
_RECORDS = 371
_FIELDS = ("paper", "question", "answer", "plan", "relevant_tables")
_MEASURES = list(complexity.measures(None, []))
_KINDS: dict[str, Any] = {"relevant_tables": [["string"]]} | dict.fromkeys(["row_id", *_MEASURES], "int32")
PLANS = {"none": "none", "self": "self", "auto": "self", "gold": "gold", "oracle": "gold"}


def source() -> Source:
    return Source("scitarc", "JHU-CLSP/SciTaRC", "70a053ecb273091d6725d8989b150fb607894b29", _BLOBS)


@lru_cache(maxsize=1)
def _from_json(path: Path, _content: str) -> list[Row]:
    return [{name: record.get(name) for name in _FIELDS} for _, record in json_records(read_text(path), path)]


def _from_hub(found: Source, failure: DataError) -> list[Row]:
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


def _row(number: int, record: Row, where: object) -> Row:
    place, tables = f"{where}, record {number}", record["relevant_tables"]
    for name in ("paper", "question", "answer"):
        if not isinstance(record[name], str):
            raise DataError(f"{place}: `{name}` must be text, in quotes, but is {record[name]!r}.")
    nested = isinstance(tables, list) and all(isinstance(table, list) for table in tables)
    if not tables or not nested or not all(isinstance(line, str) for table in tables for line in table):
        raise DataError(f"{place}: `relevant_tables` must be a list of tables, each a list of lines.")
    if not isinstance(record["plan"], str | None):
        raise DataError(f"{place}: `plan` must be text or null, but is {record['plan']!r}.")
    return {
        "id": f"q_{number}",
        "row_id": number,
        "paper": record["paper"],
        "question": record["question"],
        "reference": record["answer"],
        "plan": record["plan"] or None,
        "relevant_tables": tables,
        "answer_type": complexity.answer_type(record["answer"]),
    } | complexity.measures(record["plan"], tables)


def load() -> Corpus:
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
    rows = [_row(number, record, found.root / QUESTIONS) for number, record in enumerate(records)]
    return Corpus(rows, lambda row: "\n\n".join(map("".join, row["relevant_tables"])), found.revision)


def published_metrics() -> list[Row]:
    """Return the authors' CSV of gold answers and complexity, as text, if it is at hand."""
    path = source().find(METRICS)
    return list(csv.DictReader(io.StringIO(read_text(path), newline=""))) if path else []


def _dataset(corpus: Corpus) -> Any:
    return to_dataset([row | {"table": corpus.tables(row)} for row in corpus.rows], **_KINDS)


def dataset(config: str, split: str, *, plan: str = "none", execution: str = "language") -> Any:
    choose("split", split, ("all", "test"))
    task(config, split, plan=plan, execution=execution)
    return _dataset(load())


def task(config: str, split: str, *, plan: str = "none", execution: str = "language") -> tuple[Row, Row]:
    return {
        "plan": PLANS[choose("plan", plan, PLANS)],
        "execution": choose("execution", execution, ("language", "code")),
    }, {}


def _complexity_csv(rows: Sequence[Row]) -> str:
    try:
        count = wrap(load_pretrained("openai-community/gpt2")).count
    except InputError as error:
        log.warning("total_tokens is left empty in %s: it needs GPT-2's tokenizer. %s", METRICS, error)
        count = None
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["row_id", "question_id", "answer", "answer_type", *_MEASURES, "total_tokens"])
    for row in rows:
        tokens = sum(count("".join(table)) for table in row["relevant_tables"]) if count else ""
        start = [row["row_id"], row["id"], as_text(row["reference"]), row["answer_type"]]
        writer.writerow([*start, *(row[name] for name in _MEASURES), tokens])
    return text.getvalue()


def build(configs: Sequence[str]) -> Built:
    corpus = load()
    return Built({"default": {"test": _dataset(corpus)}}, corpus.revision, {METRICS: _complexity_csv(corpus.rows)})
