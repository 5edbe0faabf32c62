"""The engines that we feed: vLLM on the GPU clock, and `hf` on the CPU."""

import json
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from perf.tools import SMALL_MODEL, Figure, real_data, vllm_python


class Case(NamedTuple):
    what: str
    flags: str
    near_floor: float | None = None  # a further goal: at most this many times the floor


_CASES = [
    Case("32K tables", "--count 480", near_floor=1.10),
    Case("128K tables", "--tokens 128000"),
    Case("32K tables, a cache of two", "--cache 80000"),
    Case("32K tables", "--count 240"),
]


def _run_clock(case: Case) -> list[dict[str, Any]]:
    done = subprocess.run([vllm_python(), "-m", "perf.gpu_clock", *case.flags.split()], capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace")[-3000:])
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b"{")]


def _clock_figure(case: Case, line: dict[str, Any]) -> Figure:
    ours = line["ours"]["seconds"]
    idle = line["ours"]["host_cpu_while_idle"]
    fed = line["kept_fed"]["seconds"]
    turns = line["a_turn_at_a_time"]["seconds"]
    ratio = ours / line["floor"]
    goal = "at most kept fed; idle under a tenth"
    met = ours <= fed and idle < ours / 10
    if case.near_floor:
        goal += f"; {case.near_floor:.2f} times the floor"
        met = met and ratio <= case.near_floor
    return Figure(
        f"Modelled GPU time, {line['requests']} requests, {case.what}, {line['replies']} replies (`{case.flags}`)",
        f"{ours:,.1f} s, {ratio:.2f} times the floor; idle {idle:.1f} s",
        f"floor {line['floor']:,.1f} s; kept fed {fed:,.1f} s; a turn at a time {turns:,.1f} s",
        goal,
        met,
    )


def clock(scratch: Path) -> Iterator[Figure]:
    with ThreadPoolExecutor(2) as pool:  # modelled seconds do not mind company
        for case, lines in zip(_CASES, pool.map(_run_clock, _CASES), strict=True):
            for line in lines:
                yield _clock_figure(case, line)


def hf(scratch: Path) -> Iterator[Figure]:
    from lm_eval import simple_evaluate
    from lm_eval.models.huggingface import HFLM
    from lm_eval.tasks import TaskManager

    real_data("hctqa")
    lm = HFLM(SMALL_MODEL, dtype="float32", device="cpu")

    def run(*, feed: bool) -> tuple[float, list[Any]]:
        start = time.perf_counter()
        manager = TaskManager(include_defaults=False, metadata={"table_evals": {"feed": feed}})
        results = simple_evaluate(lm, tasks=["hctqa_real"], task_manager=manager, limit=40)
        return time.perf_counter() - start, [sample["filtered_resps"] for sample in results["samples"]["hctqa_real"]]

    ours, our_replies = run(feed=True)
    theirs, their_replies = run(feed=False)
    same = sum(one == other for one, other in zip(our_replies, their_replies, strict=True))
    yield Figure(
        "Wall time, `hctqa_real --limit 40` on `hf`, SmolLM2-135M in float32",
        f"{ours:.0f} s, {theirs / ours:.1f} times faster; {same} of 40 replies the same",
        f"lm-eval's generation (`feed` false) {theirs:.0f} s",
        "at least 2 times; all the same",
        theirs >= 2 * ours and same == 40,
    )
