"""Writes a generated question set: its tables, its SQLite files, and answers that come from running SQL."""

import json
import shutil
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from table_evals.files import JsonObject, claim_folder, write_json, write_text
from table_evals.own_data import question_set
from table_evals.tables import lossless
from table_evals.tables.lossless import sql_name
from table_evals.tables.table import Table

GENERATOR_VERSION = 1  # raise it, and the version of the tasks, whenever a seed comes to give other bytes
_PARTS = ("tables", "databases", "obfuscated")


def check_folder(folder: Path, *, force: bool) -> None:
    """Refuse now, before any long work, a folder that `claim` would refuse."""
    if folder.exists():
        claim_folder(folder, force=force)


def claim(folder: Path, *, force: bool) -> None:
    """Make the output folder. With `force`, an earlier generated set in it goes; nothing else is removed."""
    claim_folder(folder, force=force)
    if (folder / question_set.MANIFEST).is_file():
        for part in _PARTS:
            shutil.rmtree(folder / part, ignore_errors=True)
        (folder / "questions.jsonl").unlink(missing_ok=True)


def add_table(
    database: sqlite3.Connection, name: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]
) -> None:
    declared = ", ".join(f"{sql_name(column)} {kind}" for column, kind in columns.items())
    database.execute(f"CREATE TABLE {sql_name(name)} ({declared})")
    database.executemany(f"INSERT INTO {sql_name(name)} VALUES ({', '.join('?' * len(columns))})", rows)
    database.commit()


def answer(database: sqlite3.Connection, sql: str) -> list[list[Any]]:
    """Run a query. `57.0` and `-0.0` become `57` and `0`."""
    return [[int(v) if isinstance(v, float) and v.is_integer() else v for v in row] for row in database.execute(sql)]


def csv_text(table: Table) -> str:
    title = [[line, *[""] * (len(table.rows[0]) - 1)] for line in table.title.splitlines()]
    return lossless.BODIES["csv"](Table(table.name, [*title, *table.rows])) + "\n"


class SetWriter:
    def __init__(self, folder: Path) -> None:
        self.folder, self._lines = folder, list[str]()
        for part in _PARTS[:2]:
            (folder / part).mkdir(parents=True, exist_ok=True)

    def __len__(self) -> int:
        return len(self._lines)

    def table(self, name: str, content: str | bytes) -> str:
        (self.folder / "tables" / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def database(self, name: str, database: sqlite3.Connection) -> str:
        (self.folder / (path := f"databases/{name}.sqlite")).write_bytes(database.serialize())
        return path

    def question(self, record: JsonObject) -> None:
        """Add one line of `questions.jsonl`."""
        self._lines.append(json.dumps(record, ensure_ascii=False) + "\n")

    def finish(self, **settings: Any) -> None:
        """The questions go last, so that a set which was cut short cannot be run."""
        manifest = {
            "format": question_set.FORMAT_VERSION,
            "generator_version": GENERATOR_VERSION,
            "questions": len(self),
        }
        write_json(self.folder / question_set.MANIFEST, manifest | settings)
        write_text(self.folder / "questions.jsonl", "".join(self._lines))
