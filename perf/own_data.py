"""The time and memory that a large database takes: to generate questions from, to query, and to report on."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import table_evals
from perf.shop import write_shop
from perf.tools import Figure, command, seconds

_ROWS = 1_000_000
_QUESTIONS = 500
_EVENTS = 9_000_000  # rows, which fill 2 GB
_ANSWERS = (100, 1100)
_EVENTS_FILE = f"""
    PRAGMA journal_mode = OFF;
    CREATE TABLE events (id INTEGER PRIMARY KEY, account INTEGER, amount INTEGER, note TEXT);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {_EVENTS})
    INSERT INTO events SELECT i, i / 1000, i * 7919 % 1000, printf('%0200d', i) FROM n;
    CREATE INDEX by_account ON events (account);
"""
_TOTAL = "SELECT sum(amount) FROM events WHERE account = {}"
_RUN = f"""
import sys, table_evals
model = lambda turn: "```sql\\n{_TOTAL}\\n```".format(turn.text.split()[-1])
figures = table_evals.evaluate(model, "table_evals_custom", data=sys.argv[1], method="sql", out=sys.argv[2])
assert figures["table_evals_custom"]["exact_match"] == 1
"""


def questions(scratch: Path) -> Iterator[Figure]:
    shop = write_shop(scratch / "shop.db", _ROWS)
    out = scratch / "set"
    flags = ("--from", shop, "--count", _QUESTIONS, "--out", out)
    elapsed, memory = command("-m", "table_evals", "generate", "questions", *flags)
    records = list(map(json.loads, (out / "questions.jsonl").read_text(encoding="utf-8").splitlines()))
    with closing(sqlite3.connect(shop)) as database:
        agree: list[bool] = []
        querying = seconds(
            lambda: agree.extend(list(map(list, database.execute(one["sql"]))) == one["answer"] for one in records)
        )
    yield Figure(
        f"Generating {_QUESTIONS} questions from a database of {_ROWS:,} rows",
        f"{elapsed:.0f} s, {memory:.2f} GiB; {sum(agree)} answers equal SQLite's",
        f"their queries alone in SQLite {querying:.0f} s",
        "under twice the queries, each of which it runs, and 1 GB",
        elapsed < 2 * querying and memory * 2**30 < 1e9 and sum(agree) == _QUESTIONS,
    )


def _whole_run(folder: Path, count: int) -> tuple[float, float]:
    asked = (
        {"database": "events.db", "question": f"Total of account {number}", "sql": _TOTAL.format(number)}
        for number in range(count)
    )
    (folder / "questions.jsonl").write_text("".join(json.dumps(one) + "\n" for one in asked), encoding="utf-8")
    return command("-c", _RUN, folder, folder / f"run of {count}")


def database(scratch: Path) -> Iterator[Figure]:
    """An answer's cost is what a thousand more add to a run, which leaves out starting and hashing the file."""
    few, many = _ANSWERS
    with closing(sqlite3.connect(scratch / "events.db")) as events:
        events.executescript(_EVENTS_FILE)
        bare = seconds(lambda: [events.execute(_TOTAL.format(number)).fetchall() for number in range(many)]) / many
    elapsed, memory = _whole_run(scratch, few)
    each = (_whole_run(scratch, many)[0] - elapsed) / (many - few)
    size = (scratch / "events.db").stat().st_size / 1e9
    yield Figure(
        f"A whole run of {few} answers by `sql` on a SQLite file of {size:.1f} GB, with its golds and its report",
        f"{elapsed:.1f} s, {memory:.2f} GiB; {1000 * each:.1f} ms for each further answer",
        f"the bare query {1000 * bare:.1f} ms",
        "under 1 GB, and 20 ms beyond the query",
        memory * 2**30 < 1e9 and each - bare < 0.02,
    )


def _report_seconds(folder: Path, small_tables: int) -> float:
    (folder / "tables").mkdir(parents=True)
    rows = "".join(f"{number},item {number % 997},{number * 7 % 1000}\n" for number in range(100_000))
    (folder / "tables" / "large.csv").write_text(f"id,item,amount\n{rows}", encoding="utf-8")
    asked = []
    for number in range(small_tables):
        (folder / "tables" / f"small{number}.csv").write_text(f"name,n\nrow,{number}\n", encoding="utf-8")
        asked.append({"tables": ["large.csv", f"small{number}.csv"], "question": "Account 1", "answer": 1})
    (folder / "questions.jsonl").write_text("".join(json.dumps(one) + "\n" for one in asked), encoding="utf-8")
    table_evals.evaluate(lambda turn: "2", "table_evals_custom", data=folder, out=folder / "run")
    return command("-m", "table_evals", "report", folder / "run", "--out", folder / "page.html")[0]


def shared_table(scratch: Path) -> Iterator[Figure]:
    one, sixteen = (_report_seconds(scratch / str(count), count) for count in (1, 16))
    yield Figure(
        "The report of one table of 100,000 rows, shown with each of 16 small ones",
        f"{sixteen:.1f} s",
        f"with one small table {one:.1f} s",
        "under twice that",
        sixteen < 2 * one,
    )
