"""`method=agent`: its modelled GPU time, and the memory of many agents at once."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from perf.tools import Figure, real_data, server, vllm_python

_CASES = {"32K tables": "--count 480", "WikiTQ": "--task wikitq --count 2000"}
_AGENTS = 200
_STEPS = ("big = pd.concat([df] * 20)", "n = len(big)", "print(big.describe())", "print(n)")


def _run_clock(flags: str) -> dict[str, Any]:
    done = subprocess.run([vllm_python(), "-m", "perf.agent_clock", *flags.split()], capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace")[-3000:])
    return json.loads(done.stdout.splitlines()[-1])


def agent_clock(scratch: Path) -> Iterator[Figure]:
    real_data("wikitq")
    with ThreadPoolExecutor(2) as pool:
        for (what, flags), line in zip(_CASES.items(), pool.map(_run_clock, _CASES.values()), strict=True):
            ratio = line["ours"]["seconds"] / line["floor"]
            prefilled = line["ours"]["prefilled"] / line["new_tokens"]
            yield Figure(
                f"Modelled GPU time, agents of five steps, {line['requests']:,} requests, {what} (`{flags}`)",
                f"{line['ours']['seconds']:,.1f} s, {ratio:.2f} times the floor; prefill {prefilled:.3f} times",
                f"floor {line['floor']:,.1f} s; {line['new_tokens']:,} new tokens",
                "1.2 times the floor; prefill 1.05 times",
                ratio <= 1.2 and prefilled <= 1.05,
            )


def _reply(messages: list[Any]) -> str:
    step = sum(message["role"] == "assistant" for message in messages)
    has_tools = "run_python" in messages[0]["content"]
    return f"```python\n{_STEPS[step]}\n```" if has_tools and step < len(_STEPS) else "Answer: 1"


def _peak(url: str, out: Path, *flags: str) -> float:
    """Return the most GiB that a run and all its sandboxes held at once. Shared pages count for each process."""
    words = [
        sys.executable,
        "-m",
        "table_evals",
        "run",
        "--tasks",
        "wikitq",
        "--limit",
        str(_AGENTS),
        "--out",
        str(out),
    ]
    words += ["--model", "local-chat-completions", "--model-args", f"model=m,base_url={url},num_concurrent={_AGENTS}"]
    peak = 0
    with psutil.Popen([*words, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            held = 0
            with suppress(psutil.Error):
                for process in (run, *run.children(recursive=True)):
                    with suppress(psutil.Error):
                        held += process.memory_info().rss
            peak = max(peak, held)
            time.sleep(0.05)
    assert run.returncode == 0
    return peak / 2**30


def agent_memory(scratch: Path) -> Iterator[Figure]:
    import table_evals

    real_data("wikitq")
    with server(_reply, delay=2, slots=_AGENTS) as url:
        direct = _peak(url, scratch / "direct")
        agents = _peak(url, scratch / "agent", "--method", "agent")
    items = table_evals.load_results(scratch / "agent")
    assert (items["tool_calls"] == len(_STEPS)).all() and not items["tool_errors"].any()
    each = 1000 * items["tool_seconds"].median() / len(_STEPS)
    yield Figure(
        f"Memory of {_AGENTS} agents at once on WikiTQ, each with four steps of Python",
        f"{agents:.2f} GiB; {each:.0f} ms a step",
        f"`method=direct` {direct:.2f} GiB",
        "under 4 GB",
        agents * 2**30 < 4e9,
    )
