"""Reads TabFact."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from table_evals.api import Corpus, GridTable, Question, Table, Turn
from table_evals.data.archive_source import ArchiveSource, read_blobs
from table_evals.files import inside
from table_evals.records import convert_json, read_json, read_text

REPOSITORY = "wenhuchen/Table-Fact-Checking"
COMMIT = "2ab782ba42b5808076ac91fec846473aa5315a79"
STATEMENTS = "tokenized_data/test_examples.json"
TABLES = "data/all_csv/"
SUBSETS = {name: f"data/{name}_test_id.json" for name in ("simple", "complex", "small")}
BLOBS = Path(__file__).with_name("tabfact_blobs.txt")
VALIDATION = "tokenized_data/val_examples.json"
VALIDATION_BLOBS = Path(__file__).with_name("tabfact_validation_blobs.txt")
TRAINING = "tokenized_data/train_examples.json"
TRAINING_BLOB = "ec8df38f7ba5ff474333dd6a74d71b53cb548ac4"
ENTAILED = "1"
REFUTED = "0"


def as_question(statement: str) -> str:
    """Return a statement as a prompt asks about it."""
    return f"Is this statement true or false? {statement}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement(Question):
    """Its id holds its place among its table's statements. That all but gives the label, so no prompt shows it."""

    def asked(self) -> str:
        return as_question(self.turns[0].text)


class _TableStatements(NamedTuple):
    """One table's part of the file of statements."""

    statements: list[str]
    labels: list[int]
    caption: str


def _table(path: Path, caption: str) -> GridTable:
    lines = read_text(path).replace("\r\n", "\n").split("\n")
    return GridTable(Table("wiki_table", [line.split("#") for line in lines if line], caption))


def _statements(name: str, entry: _TableStatements, table: GridTable, subsets: list[str]) -> list[Statement]:
    found = []
    for place, (statement, label) in enumerate(zip(entry.statements, entry.labels, strict=True)):
        gold = str(label)
        if gold not in (ENTAILED, REFUTED):
            raise ValueError(f"a label of {name} is {label!r}. It must be 1 for entailed, or 0 for refuted")
        facets = {"subset": subsets, "label": "entailed" if gold == ENTAILED else "refuted"}
        turns = [Turn(statement, gold)]
        found.append(Statement(id=f"{name}:{place}", cluster=name, turns=turns, tables=[table], facets=facets))
    return found


def _source(split: str) -> ArchiveSource:
    if split == "train":
        blobs = {TRAINING: TRAINING_BLOB}
        return ArchiveSource("tabfact", REPOSITORY, COMMIT, blobs, megabytes=197, unlisted_folder=TABLES)
    listing = VALIDATION_BLOBS if split == "validation" else BLOBS
    return ArchiveSource("tabfact", REPOSITORY, COMMIT, read_blobs(listing), megabytes=197)


def load(split: str) -> Corpus[Statement]:
    """Return the statements of a split, or of the part `small` of `test`, whose tables are at hand."""
    source = _source(split)
    listed = {"train": TRAINING, "validation": VALIDATION}.get(split, STATEMENTS)
    members = {}
    for subset, file in SUBSETS.items() if listed == STATEMENTS else ():
        with source.reading(file) as path:
            members[subset] = set(convert_json(read_json(path), list[str], "list of tables"))
    with source.reading(listed) as path:
        entries: dict[str, _TableStatements] = convert_json(read_json(path), dict[str, _TableStatements], "statements")
        files = {TABLES + name: name for name in entries if split != "small" or name in members[split]}
        for file in files.keys() - source.blobs.keys():
            inside(source.root, file, path)
    statements = []
    for file in source.tables_at_hand(files):
        name = files[file]
        with source.blaming(file) as path:
            table = _table(path, entries[name].caption)
        with source.blaming(listed):
            subsets = [subset for subset in members if name in members[subset]]
            statements += _statements(name, entries[name], table, subsets)
    return Corpus(questions=statements, revision=source.revision, pinned=True, signed={"split": split})
