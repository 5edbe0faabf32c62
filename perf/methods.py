"""What the ways of asking cost: loading tables, running programs, and prefilling repeats."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from random import Random
from typing import Any
from unittest.mock import patch

from perf.engine import Cache, RecordingLM, floor
from perf.tools import OWN_SET, SMALL_MODEL, Figure, evaluate, long_set, real_data, seconds
from table_evals.api import FileTable
from table_evals.runtime.tokens import load_pretrained

_QUESTIONS = 1000
_WINDOW = 8192
_PROGRAMS = {
    "sql": "SELECT sum(amount) FROM sales WHERE shop = {}",
    "python": "answer = sales.amount[sales.shop == {}].sum()",
}


def _sales(folder: Path, rows: int, questions: int) -> list[tuple[int, int]]:
    """Write a question set on one table. Returns each row's shop and amount."""
    rng = Random(0)
    sales = [(number % questions, rng.randrange(10**6)) for number in range(rows)]
    totals = [0] * questions
    for shop, amount in sales:
        totals[shop] += amount
    (folder / "tables").mkdir(parents=True)
    lines = (f'{number:07},{shop},"{amount:,}",note {number % 97}\n' for number, (shop, amount) in enumerate(sales))
    (folder / "tables" / "sales.csv").write_text("receipt,shop,amount,note\n" + "".join(lines), encoding="utf-8")
    asked = ({"tables": "sales.csv", "question": f"Total of shop {n}", "answer": totals[n]} for n in range(questions))
    (folder / "questions.jsonl").write_text("".join(json.dumps(one) + "\n" for one in asked), encoding="utf-8")
    return sales


def _run_programs(folder: Path, method: str) -> tuple[float, int]:
    """Return a whole run's seconds, and how often it read the table."""

    def reply(prompt: str) -> str:
        return f"```{method}\n{_PROGRAMS[method].format(prompt.rpartition(' ')[2])}\n```"

    def run() -> None:
        model = RecordingLM(lambda text: list(text.encode()[::3]), reply, _WINDOW)
        results = evaluate("table_evals_custom", model, data=str(folder), method=method)
        assert results["results"]["table_evals_custom"]["f1,answers"] == 1

    with patch.object(FileTable, "grids", autospec=True, side_effect=FileTable.grids) as reads:
        return seconds(run), reads.call_count


def _bare_queries(sales: list[tuple[int, int]], questions: int) -> float:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE sales (shop INTEGER, amount INTEGER)")
        database.executemany("INSERT INTO sales VALUES (?, ?)", sales)
        return seconds(lambda: [database.execute(_PROGRAMS["sql"].format(n)).fetchall() for n in range(questions)])


def programs(scratch: Path) -> Iterator[Figure]:
    _sales(scratch / "warm", 10, 2)
    _run_programs(scratch / "warm", "sql")  # imports are not a cost of each answer
    for method, goal in (("sql", 20), ("python", 50)):
        bare = 1000 * _bare_queries(_sales(scratch / method, 10_000, _QUESTIONS), _QUESTIONS) / _QUESTIONS
        elapsed, reads = _run_programs(scratch / method, method)
        each = 1000 * elapsed / _QUESTIONS
        yield Figure(
            f"A whole run of {_QUESTIONS:,} answers by `{method}` on a table of 10,000 rows",
            f"{each:.1f} ms an answer; loads of the table: {reads}",
            f"the bare SQL query {bare:.1f} ms",
            f"under {goal} ms beyond the query; one load",
            each - bare < goal and reads == 1,
        )
    bare = _bare_queries(_sales(scratch / "large", 1_000_000, 20), 20)
    elapsed, reads = _run_programs(scratch / "large", "sql")
    yield Figure(
        "A whole run of 20 answers by `sql` on a table of 1,000,000 rows",
        f"{elapsed:.1f} s; loads of the table: {reads}",
        f"the bare queries {bare:.1f} s",
        "one load",
        reads == 1,
    )


def _prefilled(task: str, repeats: int, **options: Any) -> tuple[int, int]:
    """Return the tokens that the simulated engine prefills, and the fewest that its blocks allow."""
    tokenizer = load_pretrained(SMALL_MODEL)
    replies = (f'```json\n["answer {number}"]\n```' for number in count())  # so no two dialogues go on alike
    model = RecordingLM(lambda text: tokenizer(text, verbose=False)["input_ids"], lambda prompt: next(replies))
    cache = 131_072
    evaluate(task, model, repeats=repeats, prefix_cache=cache, gen_kwargs="temperature=1", **options)
    return Cache(cache).run(model.calls), floor(model.calls)


def _repeats_figure(what: str, task: str, **options: Any) -> Figure:
    one, _ = _prefilled(task, 1, **options)
    eight, least = _prefilled(task, 8, **options)
    ratio = eight / one
    return Figure(
        f"Prefill with `repeats=8`, {what}",
        f"{ratio:.3f} times one sample's",
        f"one sample {one:,} tokens; the floor {least / one:.3f} times that",
        "at most 1.1",
        ratio <= 1.1,
    )


def repeats(scratch: Path) -> Iterator[Figure]:
    yield _repeats_figure("`generate long`, 60 questions on 32K tables", OWN_SET, **long_set(60, 32_000))
    yield _repeats_figure("`generate long`, 60 questions on 8K tables", OWN_SET, **long_set(60))
    real_data("hctqa")
    yield _repeats_figure("a twentieth of `hctqa_real`", "hctqa_real", sample=0.05)
