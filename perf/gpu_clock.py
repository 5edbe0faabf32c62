"""Modelled GPU seconds of a run on vLLM's real scheduler and prefix cache.

The forward pass is replaced by a clock: each step costs what its tokens would cost Llama-3.1-8B on one H100.
Reply lengths are drawn from a hash of the question, so every way of sending the same prompts does the same work.

    python -m perf.gpu_clock [--count 160] [--tokens 32000] [--cache 420000] [--seed 0] [short] [reasoning]

Prints one JSON line per kind of reply: the product, two plain drivers of the same requests, and the floor.
The drivers are handed token ids and the finished dialogues, so their host time is the engine's own. It needs
an importable vLLM, as in the environment that `make test-vllm` sets up.
"""

import argparse
import json
import math
import os
import random
import tempfile
import time
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from itertools import count
from typing import Any, NamedTuple

from perf.tools import OWN_SET, SMALL_MODEL, long_set

BLOCK = 32  # tokens
FLOPS = 989e12 * 0.55  # what the card sustains
BYTES = 3.35e12 * 0.8
WEIGHTS = 16e9 / BYTES  # a step takes the longer of this and of PER_TOKEN for each of its tokens
PER_TOKEN = 2 * 7.5e9 / FLOPS
ATTEND = 4 * 4096 * 32 / FLOPS  # per token of context, in prefill
READ = 131_072 / BYTES  # and in decoding
WORD = 1000  # the token that every reply repeats
THINKING = 8192  # the option `reasoning`

_ENVIRONMENT = {
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",  # the clock must be in the engine's process
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
}

Dialogue = list[list[int]]  # each turn's prompt


class Sent(NamedTuple):
    prompt: list[int]
    reply_length: int


def reply_length(kind: str, prompt: Sequence[int]) -> int:
    rng = random.Random(zlib.crc32(repr(list(prompt[-24:])).encode()))
    if kind == "reasoning":
        return min(int(rng.lognormvariate(math.log(700), 0.9)) + 1, THINKING)
    if rng.random() < 0.02:  # it loops to the budget
        return 1024
    return int(rng.lognormvariate(math.log(25), 0.7)) + 1


class Clock:
    """Stands in for the forward pass."""

    def __init__(self, core: Any) -> None:
        self._scheduler = core.scheduler
        self._add_request = self._scheduler.add_request
        self._scheduler.add_request = self._add
        core.model_executor.execute_model = self._execute

    def start(self, kind: str, *, record: bool = True) -> None:
        assert self._scheduler.reset_prefix_cache()
        self.requests: list[Sent] = []
        self._record = record
        self._kind = kind
        self.seconds = 0.0
        self._steps = 0
        self._prefilled = 0
        self._decoded = 0
        self._idle = 0.0
        self._began = time.process_time()
        self._dry_since: float | None = self._began

    def _add(self, request: Any) -> None:
        request.max_tokens = reply_length(self._kind, request.prompt_token_ids)
        if self._record:
            self.requests.append(Sent(request.prompt_token_ids, request.max_tokens))
        self._add_request(request)

    def _execute(self, scheduled: Any, non_block: bool = False) -> Future[Any]:
        from vllm.v1.outputs import ModelRunnerOutput

        if self._dry_since is not None and scheduled.total_num_scheduled_tokens:
            self._idle += time.process_time() - self._dry_since
            self._dry_since = None
        sampled = []
        ending = 0
        for name, tokens in scheduled.num_scheduled_tokens.items():
            request = self._scheduler.requests[name]
            done = request.num_computed_tokens
            if tokens == 1 and request.num_output_tokens:
                self.seconds += READ * done
                self._decoded += 1
            else:
                self.seconds += ATTEND * tokens * (done - tokens / 2)
                self._prefilled += tokens
            writes = done >= request.num_tokens
            sampled.append([WORD] if writes else [])
            if writes and request.num_output_tokens + 1 >= request.max_tokens:
                ending += 1
        if sampled:
            self.seconds += max(WEIGHTS, PER_TOKEN * scheduled.total_num_scheduled_tokens)
            self._steps += 1
            if ending == self._scheduler.get_num_unfinished_requests():
                self._dry_since = time.process_time()
        names = list(scheduled.num_scheduled_tokens)
        future: Future[Any] = Future()
        future.set_result(ModelRunnerOutput(names, {name: index for index, name in enumerate(names)}, sampled))
        return future

    def figures(self) -> dict[str, float]:
        return {
            "seconds": round(self.seconds, 1),
            "steps": self._steps,
            "prefilled": self._prefilled,
            "mean_batch": round(self._decoded / self._steps, 1),
            "host_cpu": round(time.process_time() - self._began, 1),
            "host_cpu_while_idle": round(self._idle, 1),  # the engine had no request at all
        }


def known_tokens(requests: Sequence[Sent]) -> Iterator[int]:
    """Yield the tokens at the start of each request that an earlier one has read or written."""
    seen = set()
    for prompt, length in requests:
        tokens = [*prompt, *[WORD] * length]
        key = 0
        known = 0
        for end in range(BLOCK, len(tokens) + 1, BLOCK):
            key = hash((key, *tokens[end - BLOCK : end]))
            if key in seen and end < len(prompt):
                known = end
            seen.add(key)
        yield known


def floor(requests: Sequence[Sent]) -> float:
    """Each distinct prefix once, and each decoded token's own work. The weights' reads are free."""
    seconds = 0.0
    for (prompt, length), known in zip(requests, known_tokens(requests), strict=True):
        fresh = len(prompt) - known
        seconds += fresh * (PER_TOKEN + ATTEND * (known + fresh / 2))
        seconds += length * (PER_TOKEN + READ * (len(prompt) + length / 2))
    return seconds


def _continues(prompt: list[int], earlier: list[int]) -> bool:
    end = len(earlier)
    return len(prompt) > end and prompt[end - 48 : end] == earlier[-48:] and prompt[:end] == earlier


def dialogues(requests: Sequence[Sent]) -> list[Dialogue]:
    """Group the requests that were sent into dialogues, by their common start."""
    found: list[Dialogue] = []
    for prompt in sorted((list(request.prompt) for request in requests), key=len):
        dialogue = next((dialogue for dialogue in found if _continues(prompt, dialogue[-1])), None)
        if dialogue:
            dialogue.append(prompt)
        else:
            found.append([prompt])
    return sorted(found)


def drive(engine: Any, items: Sequence[Dialogue], queued: float) -> None:
    """Keep the engine fed: a later turn goes in at once, and a new dialogue when fewer than `queued` wait."""
    from vllm import SamplingParams

    scheduler = engine.engine_core.engine_core.scheduler
    todo = deque(items)
    live: dict[str, Dialogue] = {}
    names = map(str, count())

    def send(dialogue: Dialogue) -> None:
        name = next(names)
        live[name] = dialogue[1:]
        settings = SamplingParams(max_tokens=THINKING + 1024, temperature=0, detokenize=False)
        engine.add_request(name, {"prompt_token_ids": dialogue[0]}, settings)

    while todo or live:
        while todo and len(scheduler.waiting) < queued:
            send(todo.popleft())
        for output in engine.step():
            if output.finished and (rest := live.pop(output.request_id)):
                send(rest)


def load_model(folder: str, *, window: int, cache: int, seats: int = 1024) -> Any:
    """Return lm-eval's vLLM model, with the small model's tokenizer and weights that are never used."""
    os.environ.update(_ENVIRONMENT)
    from lm_eval.models.vllm_causallms import VLLM
    from transformers import AutoConfig, AutoTokenizer

    config = AutoConfig.from_pretrained(SMALL_MODEL)
    config.update({"num_hidden_layers": 1, "hidden_size": 64, "intermediate_size": 64})
    config.update({"num_attention_heads": 1, "num_key_value_heads": 1, "max_position_embeddings": window})
    config.save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMALL_MODEL).save_pretrained(folder)
    return VLLM(
        pretrained=folder,
        load_format="dummy",
        dtype="float32",
        enforce_eager=True,
        max_model_len=window,
        distributed_executor_backend="uni",
        async_scheduling=False,
        block_size=BLOCK,
        max_num_seqs=seats,
        num_gpu_blocks_override=cache // BLOCK,
        max_num_batched_tokens=16_384,
        batch_size=1,
    )


def measure(lm: Any, clock: Clock, kind: str, options: dict[str, int]) -> dict[str, Any]:
    import lm_eval
    from lm_eval.tasks import TaskManager

    given: dict[str, object] = {name: value for name, value in options.items() if name not in ("count", "tokens")}
    given |= long_set(options.get("count"), options.get("tokens"), options.get("seed", 0))
    if kind == "reasoning":
        given["reasoning"] = THINKING
    tasks = TaskManager(include_defaults=False, metadata={"table_evals": given})
    tasks.load([OWN_SET])  # off the clock
    clock.start(kind)
    results = lm_eval.simple_evaluate(lm, tasks=[OWN_SET], task_manager=tasks, bootstrap_iters=0)
    assert not results["results"][OWN_SET]["too_long,answers"], "A prompt did not fit the window."
    sent = clock.requests
    line = {"replies": kind, "requests": len(sent), "ours": clock.figures(), "floor": round(floor(sent), 1)}

    engine = lm.model.llm_engine
    items = dialogues(sent)
    clock.start(kind)
    drive(engine, items, queued=1)
    line["kept_fed"] = clock.figures()

    clock.start(kind)
    for turn in range(max(map(len, items))):
        longest_first = sorted((item[turn] for item in items if turn < len(item)), key=len, reverse=True)
        drive(engine, [[prompt] for prompt in longest_first], queued=math.inf)
    line["a_turn_at_a_time"] = clock.figures()
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", default=["short", "reasoning"], help="short, reasoning, or both")
    parser.add_argument("--count", type=int, default=160, help="questions, of which a third are dialogues")
    parser.add_argument("--tokens", type=int, default=32_000, help="of each question's tables")
    parser.add_argument("--cache", type=int, default=420_000, help="tokens that the engine's cache holds")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if unknown := set(given.kinds) - {"short", "reasoning"}:
        parser.error(f"unknown kind of reply {min(unknown)!r}")

    with tempfile.TemporaryDirectory() as folder:
        window = min(given.tokens + 33_536, given.cache - 2 * BLOCK)  # with room for three long replies
        lm = load_model(folder, window=window, cache=given.cache)
        clock = Clock(lm.model.llm_engine.engine_core.engine_core)
        for kind in given.kinds:
            options = {"count": given.count, "tokens": given.tokens, "seed": given.seed}
            print(json.dumps(measure(lm, clock, kind, options)), flush=True)


if __name__ == "__main__":
    main()
