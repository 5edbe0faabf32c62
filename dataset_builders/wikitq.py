"""Reads WikiTableQuestions."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from table_evals.answers.writing import items_of
from table_evals.api import Corpus, GridTable, Question, Table, Turn, band
from table_evals.data.archive_source import ArchiveSource, read_blobs
from table_evals.files import inside
from table_evals.records import read_text

REPOSITORY = "ppasupat/WikiTableQuestions"
COMMIT = "7d455a5a707b96341ef72aff9428749d443d8aa9"
QUESTIONS = "tagged/data/pristine-unseen-tables.tagged"
TITLES = "misc/table-metadata.tsv"
BLOBS = Path(__file__).with_name("wikitq_blobs.txt")
# The first of the authors' five ways to divide their training set by table.
SPLITS = {"train": "data/random-split-1-train.tsv", "validation": "data/random-split-1-dev.tsv"}
TAGGED_TRAINING = "tagged/data/training.tagged"
TRAINING_BLOBS = Path(__file__).with_name("wikitq_training_blobs.txt")

_ESCAPE = re.compile(r"\\[np\\]")
_ESCAPED = {"\\n": "\n", "\\p": "|", "\\\\": "\\"}

WikitqRecord = Mapping[str, str]


class WikitqGold(NamedTuple):
    values: Sequence[str]
    canonical: Sequence[str]  # for each value: the number or the date that it stands for, or nothing

    def to_json(self) -> str:
        """Return it as a dataset's `reference`."""
        return json.dumps(self._asdict(), ensure_ascii=False)


def read_gold(text: str) -> WikitqGold:
    """Read a `reference`. A JSON list, or items with bars between them, has no canonical forms.

    >>> read_gold('{"values": ["6 years"], "canonical": ["6.0"]}').canonical, read_gold("Oslo | 7").values
    (['6.0'], ['Oslo', '7'])
    """
    given = json.loads(text) if text.lstrip().startswith(("{", "[")) else items_of(text)
    fields = given if isinstance(given, dict) else {"values": given}
    values = fields.get("values")
    if not values or not isinstance(values, list) or not all(isinstance(item, str | int | float) for item in values):
        raise ValueError("it needs `values`, a list of texts")
    canonical = fields.get("canonical") or [""] * len(values)
    if not isinstance(canonical, list) or len(canonical) != len(values):
        raise ValueError("`canonical` must be a list as long as `values`")
    return WikitqGold(list(map(str, values)), ["" if item is None else str(item) for item in canonical])


@dataclass(frozen=True, slots=True, kw_only=True)
class ShortQuestion(Question):
    """A question that is answered by one value, or a few."""

    def golds(self) -> list[WikitqGold]:
        return [read_gold(turn.gold) for turn in self.turns]


def _records(path: Path) -> list[WikitqRecord]:
    """Fields have no quoting, so a CSV reader would damage those that hold a quotation mark."""
    header, *lines = (line.split("\t") for line in read_text(path).replace("\r\n", "\n").split("\n") if line.strip())
    for fields in lines:
        if len(fields) != len(header):
            raise ValueError(f"the line of {fields[0]} has {len(fields)} fields, and the header has {len(header)}")
    return [dict(zip(header, fields, strict=True)) for fields in lines]


def _unescaped(field: str) -> str:
    return _ESCAPE.sub(lambda found: _ESCAPED[found[0]], field)


def _table(path: Path, title: str) -> GridTable:
    """A backslash escapes a quotation mark, which is not doubled."""
    text = io.StringIO(read_text(path).replace("\r\n", "\n"))
    rows = [row for row in csv.reader(text, escapechar="\\", doublequote=False, strict=True) if row]
    return GridTable(Table("wiki_table", rows, title))


def _question(record: WikitqRecord, table: GridTable) -> ShortQuestion:
    values = list(map(_unescaped, record["targetValue"].split("|")))
    canonical = list(map(_unescaped, record.get("targetCanon", "|" * (len(values) - 1)).split("|")))
    if len(values) != len(canonical):
        raise ValueError(f"{record['id']} has {len(values)} values and {len(canonical)} canonical forms")
    return ShortQuestion(
        id=record["id"],
        cluster=record["context"],
        turns=[Turn(_unescaped(record["utterance"]), WikitqGold(values, canonical).to_json())],
        tables=[table],
        facets={
            "answer_type": record.get("targetCanonType", "unknown"),
            "answer_items": "one" if len(values) == 1 else "several",
            "table_rows": band(len(table.table.rows) - 1, (10, 20, 50)),
        },
    )


def _with_canonical_forms(source: ArchiveSource, records: Sequence[WikitqRecord]) -> Sequence[WikitqRecord]:
    """A training question's canonical forms are in another file."""
    if not source.find(TAGGED_TRAINING):
        warning = f"{source.root / TAGGED_TRAINING} is missing, so under `paper` 6 does not match the gold `6 years`."
        source.mark("partial-untagged", warning)
        return records
    with source.blaming(TAGGED_TRAINING) as path:
        tagged = {record["id"]: record for record in _records(path)}
        return [tagged[record["id"]] for record in records]


def load(split: str = "test") -> Corpus[ShortQuestion]:
    """Return a split's questions whose tables are at hand, in the file's order."""
    blobs = read_blobs(BLOBS if split == "test" else TRAINING_BLOBS)
    source = ArchiveSource("wikitq", REPOSITORY, COMMIT, blobs, megabytes=69)
    file = SPLITS.get(split, QUESTIONS)
    with source.reading(file) as path:
        records: Sequence[WikitqRecord] = _records(path)
        names = [record["context"] for record in records]
        for name in set(names) - source.blobs.keys():
            inside(source.root, name, path)
    if split != "test":
        records = _with_canonical_forms(source, records)
    with source.reading(TITLES) as path:
        every_title = {record["contextId"]: _unescaped(record["title"]) for record in _records(path)}
        titles = {name: every_title[name] for name in names}
    tables = {}
    for name in source.tables_at_hand(names):
        with source.blaming(name) as path:
            tables[name] = _table(path, titles[name])
    with source.blaming(file):
        questions = [_question(record, tables[record["context"]]) for record in records if record["context"] in tables]
    return Corpus(questions=questions, revision=source.revision, pinned=True)
