"""How long `overlap` takes on a large training file."""

import json
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from perf.tools import Figure, command, real_data, seconds
from table_evals.core.task import Task
from table_evals.tables.lossless import FORMATS

_ROWS = 100_000
_SPLITS = {"wikitq": "train", "hitab": "train", "tabfact": "validation", "tatqa": "validation", "fetaqa": "validation"}


def _lines() -> Iterator[str]:
    """Yield real training prompts, in each of the formats."""
    for name, split in _SPLITS.items():
        for question, table_format in zip(Task.named(name, {"split": split}).questions, cycle(FORMATS)):
            asked = f"{question.tables[0].text(table_format)}{question.context}\nQuestion: {question.turns[0].text}"
            yield json.dumps({"messages": [{"role": "user", "content": asked}]}) + "\n"


def overlap(scratch: Path) -> Iterator[Figure]:
    for name in (*_SPLITS, "finqa", "aitqa", "tablebench"):
        real_data(name)
    file = scratch / "train.jsonl"
    with file.open("w", encoding="utf-8") as out:
        out.writelines(islice(cycle(_lines()), _ROWS))
    reading = seconds(lambda: sum(len(json.loads(line)) for line in file.read_bytes().splitlines()))
    elapsed, memory = command("-m", "table_evals", "overlap", file, "table_evals_papers")
    yield Figure(
        f"`overlap`: {_ROWS:,} training rows ({file.stat().st_size / 1e6:,.0f} MB) against `table_evals_papers`",
        f"{elapsed:.0f} s, {memory:.2f} GiB",
        f"parsing the file {reading:.1f} s",
        "under 60 s",
        elapsed < 60,
    )
