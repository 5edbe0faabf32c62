"""Modelled GPU seconds of `method=agent`, on the clock of `perf.gpu_clock`.

    python -m perf.agent_clock [--count 480] [--tokens 32000] [--cache 420000] [--tool-seconds 0.25]

Each turn has five steps: four calls, and then the answer. The tools really run, and each result is held back until
the clock has gone on by `--tool-seconds`. If the engine runs dry meanwhile, that wait is counted as its own time.
"""

import argparse
import heapq
import json
import queue
import tempfile
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from perf.gpu_clock import BLOCK, Clock, floor, known_tokens, load_model
from perf.tools import OWN_SET, long_set
from table_evals.harness.backends.vllm import stream
from table_evals.runtime import episode_runner
from table_evals.runtime.workers import Event, Workers

STEPS = 5
_QUERY = "SELECT name, cid * {} FROM pragma_table_info((SELECT name FROM sqlite_master))"
_CODE = "print(next(iter(tables.values())).sample(3, random_state={}))"


class _Results(queue.SimpleQueue):
    """The runner's events. Each comes when the clock has reached it."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._due: list[tuple[float, int, Event]] = []
        self._numbers = count()

    def later(self, seconds: float, event: Event) -> None:
        heapq.heappush(self._due, (self._clock.seconds + seconds, next(self._numbers), event))

    def empty(self) -> bool:
        return not self._due or self._due[0][0] > self._clock.seconds

    def get(self, block: bool = True, timeout: float | None = None) -> Event:
        due, _, event = heapq.heappop(self._due)
        self._clock.seconds = max(self._clock.seconds, due)
        return event


def _scripted(read: Callable[[Any], Any], tokenizer: Any) -> Callable[[Any], Any]:
    """Return a reader of the engine's outputs that ends each reply with a call, or with an answer after four."""

    def completion(output: Any) -> Any:
        found = read(output)
        turn = tokenizer.decode(output.prompt_token_ids[-4000:]).rpartition("Question: ")[2]
        step = turn.count("Output:\n")
        number = sum(output.prompt_token_ids[-200:]) % 1000
        call = f"```python\n{_CODE.format(number)}\n```" if step % 2 else f"```sql\n{_QUERY.format(number)}\n```"
        return replace(found, text=f"{found.text}\n{call if step < STEPS - 1 else 'Answer: 1'}", cut=False)

    return completion


def measure(lm: Any, task: str, tool_seconds: float, limit: int | None, options: dict[str, Any]) -> dict[str, Any]:
    import lm_eval
    from lm_eval.tasks import TaskManager

    clock = Clock(lm.model.llm_engine.engine_core.engine_core)
    results = _Results(clock)

    def submit(workers: Workers, function: Callable[[], Any], handler: Callable[[Any], None]) -> None:
        workers.pending += 1
        results.later(tool_seconds, Event(workers, handler, function()))

    tasks = TaskManager(include_defaults=False, metadata={"table_evals": {**options, "method": "agent"}})
    clock.start("short")
    with (
        patch.object(episode_runner, "queue", SimpleNamespace(SimpleQueue=lambda: results)),
        patch.object(Workers, "submit", submit),
        patch.object(stream, "_completion", _scripted(stream._completion, lm.tokenizer)),
    ):
        run = lm_eval.simple_evaluate(lm, tasks=[task], task_manager=tasks, bootstrap_iters=0, limit=limit)
    figures = run["results"][task]
    assert figures["steps,answers"] >= STEPS and not figures["tool_errors,answers"] and not figures["too_long,answers"]
    return {
        "requests": len(clock.requests),
        "ours": clock.figures(),
        "floor": round(floor(clock.requests), 1),
        "new_tokens": sum(len(sent.prompt) for sent in clock.requests) - sum(known_tokens(clock.requests)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--task", default=OWN_SET, help="by default a set from `generate long`")
    parser.add_argument("--count", type=int, default=480, help="questions")
    parser.add_argument("--tokens", type=int, default=32_000, help="of each question's tables, in that set")
    parser.add_argument("--cache", type=int, default=420_000, help="tokens that the engine's cache holds")
    parser.add_argument("--tool-seconds", type=float, default=0.25)
    given = parser.parse_args()

    is_generated = given.task == OWN_SET
    options = long_set(given.count, given.tokens) if is_generated else {}
    with tempfile.TemporaryDirectory() as folder:
        lm = load_model(folder, window=min(given.tokens + 33_536, given.cache - 2 * BLOCK), cache=given.cache)
        limit = None if is_generated else given.count
        print(json.dumps(measure(lm, given.task, given.tool_seconds, limit, options)), flush=True)


if __name__ == "__main__":
    main()
