"""The time and memory that generating questions from a large database takes."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from perf.shop import write_shop
from perf.tools import Figure, command, seconds

_ROWS = 1_000_000
_QUESTIONS = 500


def questions(scratch: Path) -> Iterator[Figure]:
    shop = write_shop(scratch / "shop.db", _ROWS)
    out = scratch / "set"
    flags = ("--from", shop, "--count", _QUESTIONS, "--out", out)
    elapsed, memory = command("-m", "table_evals", "generate", "questions", *flags)
    records = list(map(json.loads, (out / "questions.jsonl").read_text(encoding="utf-8").splitlines()))
    with closing(sqlite3.connect(out / "databases" / "tables.sqlite")) as database:
        agree: list[bool] = []
        querying = seconds(
            lambda: agree.extend(list(map(list, database.execute(one["sql"]))) == one["answer"] for one in records)
        )
    yield Figure(
        f"Generating {_QUESTIONS} questions from a database of {_ROWS:,} rows",
        f"{elapsed:.0f} s, {memory:.2f} GiB; {sum(agree)} answers equal SQLite's",
        f"their queries alone in SQLite {querying:.0f} s",
        "under a minute and 1 GB",
        elapsed < 60 and memory * 2**30 < 1e9 and sum(agree) == _QUESTIONS,
    )
