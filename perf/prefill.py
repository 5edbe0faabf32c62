"""Tokens prefilled on the simulated engine: ours, and three plainer ways to send the same prompts."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from perf import stand_ins
from perf.engine import Cache, RecordingLM, Sent, floor
from perf.tools import SMALL_MODEL, Figure, evaluate, real_data
from table_evals.runtime.tokens import load_pretrained

WINDOW = 131_072


def _episodes(results: Any, sent: dict[str, Sent]) -> list[list[Sent]]:
    """Return each item's requests, in the order of the tasks and their files."""
    transcripts = (json.loads(sample["resps"][0][0]) for samples in results["samples"].values() for sample in samples)
    return [[sent[step["hash"]] for step in transcript["steps"]] for transcript in transcripts]


def _measure(what: str, tasks: str, model: RecordingLM, size: int, goal: float) -> Figure:
    from table_evals.harness.backends.engine import Engine

    hashes, send = [], Engine._generate_batch

    def noting(engine: Engine, calls: Sequence[Any], deliver: Any) -> None:
        hashes.extend(call.key[:32] for call in calls)
        send(engine, calls, deliver)

    with patch.object(Engine, "_generate_batch", noting):
        results = evaluate(tasks, model, prefix_cache=size)
    episodes = _episodes(results, dict(zip(hashes, (sent for call in model.calls for sent in call), strict=True)))
    orders = {
        "plain YAML": [[sent for episode in episodes for sent in episode]],
        "a turn at a time": [[e[turn] for e in episodes if turn < len(e)] for turn in range(max(map(len, episodes)))],
        "a request at a time": [[sent] for episode in episodes for sent in episode],
    }
    least, total = floor(model.calls), sum(sent.length for call in model.calls for sent in call)
    ours = Cache(size).run(model.calls) / least
    others = "; ".join(f"{name} {Cache(size).run(calls) / least:.2f}" for name, calls in orders.items())
    what += f" (floor {least / 1e6:.1f}M tokens; {len(hashes):,} requests in {len(model.calls):,} calls)"
    return Figure(
        what, f"{ours:.3f} times the floor", f"{others}; no cache {total / least:.2f}", f"at most {goal}", ours <= goal
    )


def _pairs(text: str) -> Any:
    """Take two bytes as a token, about what a real tokenizer makes of these tables, and far faster."""
    data = text.encode()
    return np.frombuffer(data, dtype=np.uint16, count=len(data) // 2)


def sweep(scratch: Path) -> Iterator[Figure]:
    stand_ins.longtablebench(scratch)
    model = RecordingLM(_pairs, lambda prompt: '```\n["an answer of a usual length", "and one more"]\n```', WINDOW)
    with patch.dict(os.environ, TABLE_EVALS_DATA=str(scratch)):
        yield _measure(
            "Prefill, the LongTableBench stand-in, cache of twice the window", "longtablebench", model, 2 * WINDOW, 1.05
        )


def hctqa(scratch: Path) -> Iterator[Figure]:
    real_data("hctqa")
    tokenizer = load_pretrained(SMALL_MODEL)
    model = RecordingLM(lambda text: tokenizer(text, verbose=False)["input_ids"], lambda prompt: "Oslo || 12")
    yield _measure("Prefill, `hctqa_real`, cache of 16K tokens", "hctqa_real", model, 16_384, 1.02)
