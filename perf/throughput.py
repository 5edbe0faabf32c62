"""Wall time and memory of whole runs against loopback servers."""

import gzip
import importlib
import json
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil

from perf import stand_ins
from perf.engine import RecordingLM
from perf.tools import SMALL_MODEL, Figure, command, evaluate, real_data, seconds, server, vllm_python
from table_evals.dataset_builders.hctqa_files import PROMPTS
from table_evals.files import write_json, write_text
from table_evals.runtime.scheduler import default_agents

DELAY = 2.0  # seconds a reply: a few hundred tokens on a fast server


def _lm_eval(url: str, *flags: object, **environment: object) -> tuple[float, float]:
    model = ["--model", "local-chat-completions", "--model_args", f"model=m,base_url={url},num_concurrent=32"]
    return command("-m", "lm_eval", *model, *flags, **environment)


def instant(scratch: Path) -> Iterator[Figure]:
    with gzip.open(real_data("hctqa") / PROMPTS, "rt", encoding="utf-8") as lines:
        rows = [{m["role"]: m["content"] for m in r["prompt"]} | {"gold": r["gt"]} for r in map(json.loads, lines)]
    write_text(scratch / "rows.jsonl", "\n".join(map(json.dumps, rows)))
    task = {"task": "plain", "dataset_path": "json", "dataset_kwargs": {"data_files": str(scratch / "rows.jsonl")}}
    task |= {"test_split": "train", "description": "system", "doc_to_text": "user", "doc_to_target": "gold"}
    write_json(
        scratch / "plain.yaml", task | {"generation_kwargs": {"until": []}, "metric_list": [{"metric": "exact_match"}]}
    )
    with server(lambda messages: "Oslo || 12") as url:
        plain = min(
            _lm_eval(url, "--tasks", "plain", "--include_path", scratch, "--apply_chat_template") for _ in range(2)
        )
        ours = min(_lm_eval(url, "--tasks", "hctqa_real") for _ in range(2))
    what = "all of `hctqa_real` on an instant server"
    yield Figure(
        f"Wall time, {what}",
        f"{ours[0]:.1f} s",
        f"plain YAML {plain[0]:.1f} s",
        "at most 1.1 times",
        ours[0] <= 1.1 * plain[0],
    )
    yield Figure(
        f"Peak memory, {what}", f"{ours[1]:.2f} GiB", f"plain YAML {plain[1]:.2f} GiB", "under 1.5 GB", ours[1] < 1.39
    )


def memory(scratch: Path) -> Iterator[Figure]:
    stand_ins.longtablebench(scratch)
    options = json.dumps({"table_evals": {"tokenizer": SMALL_MODEL, "context_window": 131_072}})
    flags = ["--metadata", options, "--log_samples", "--output_path", scratch / "run", "--tasks", "longtablebench"]
    on_vllm = partial(command, "-m", "perf.vllm_sweep", python=vllm_python(), TABLE_EVALS_DATA=scratch)
    with server(lambda messages: '["x"]') as url, ThreadPoolExecutor(2) as pool:  # memory does not mind company
        on_server = partial(_lm_eval, url, *flags, TABLE_EVALS_DATA=scratch)
        runs = {
            "on a server": [pool.submit(on_server), pool.submit(on_server, "--limit", 1)],
            "on the GPU clock, vLLM's scheduler included": [pool.submit(on_vllm), pool.submit(on_vllm, "--limit", 1)],
        }
        for where, (whole, least) in runs.items():
            _, peak = whole.result()
            _, idle = least.result()
            what = f"Peak memory, the LongTableBench stand-in's 21 tasks in one run, {where}"
            yield Figure(what, f"{peak:.2f} GiB", f"one item a task {idle:.2f} GiB", "under 2 GB", peak < 1.86)


def scaling(scratch: Path) -> Iterator[Figure]:
    def run(count: int) -> float:
        return seconds(
            lambda: evaluate(
                "table_evals_hct", RecordingLM(lambda text: list(text.encode()[::4]), lambda prompt: "[1]"), count=count
            ),
            2,
        )

    small, large = run(2000), run(20_000)
    yield Figure(
        "Time at ten times the questions",
        f"20,000 in {large:.1f} s",
        f"2,000 in {small:.1f} s",
        "at most 11 times",
        large <= 11 * small,
    )


def _agent(messages: list[Any]) -> str:
    steps = ["print(search_doc('statetaxtechdoc2020.pdf', 'tax'))", "import pandas", "print(notes('list'))"]
    return f"<code>{[*steps, *steps, 'final_answer(1)'][len(messages) // 2 - 1]}</code>"


def concurrent(scratch: Path) -> Iterator[Figure]:
    stand_ins.scitarc(scratch, 64)
    stand_ins.longda(scratch, real_data("longda/STC"))
    replies = {"scitarc_self_code": lambda messages: f"print({len(str(messages))})", "longda": _agent}

    def timed(task: str, at_once: int, **options: int) -> float:
        with server(replies[task], DELAY) as url, patch.dict(os.environ, TABLE_EVALS_DATA=str(scratch)):
            arguments = {"model": "m", "base_url": url, "num_concurrent": at_once}
            return seconds(partial(evaluate, task, "local-chat-completions", arguments, **options))

    importlib.import_module("torch")  # lm-eval would import it during the first timing
    timings = {
        "scitarc_self_code": {"": timed("scitarc_self_code", 32)},
        "longda": {
            f", `max_agents` {default_agents()} (the default here)": timed("longda", 32),
            ", `max_agents` 32": timed("longda", 32, max_agents=32),
        },
    }
    for task, settings in timings.items():
        one = timed(task, 1)
        for setting, many in settings.items():
            what = f"Wall time, `{task}` on a server with 32 slots and {DELAY:g} s a reply{setting}"
            ours = f"{many:.0f} s, {one / many:.1f} times faster"
            yield Figure(what, ours, f"one at a time {one:.0f} s", "at least 8 times", one >= 8 * many)


def _peak_of_all_processes(function: Callable[[], object]) -> float:
    """Return the most GiB that this process and its children held beyond what they held before."""
    done, sizes = threading.Event(), list[int]()

    def watch() -> None:
        while not done.wait(0.2):
            with suppress(psutil.Error):
                family = [psutil.Process(), *psutil.Process().children(recursive=True)]
                sizes.append(sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch).start()
    try:
        function()
    finally:
        done.set()
    return (max(sizes) - sizes[0]) / 2**30


def agents(scratch: Path) -> Iterator[Figure]:
    stand_ins.longda(scratch, real_data("longda/STC"))
    with server(_agent, 0.2) as url, patch.dict(os.environ, TABLE_EVALS_DATA=str(scratch)):
        run = partial(
            evaluate, "longda", "local-chat-completions", {"model": "m", "base_url": url, "num_concurrent": 32}
        )
        every, four = (_peak_of_all_processes(partial(run, max_agents=most)) for most in (30, 4))
    what = "Memory that LongDA's 30 queued blocks add, with `max_agents` 4"
    yield Figure(what, f"{four:.2f} GiB", f"all 30 live {every:.2f} GiB", "bounded by the live ones", four < every / 4)
