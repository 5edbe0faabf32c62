"""What the benchmarks share: timing, running tasks, and a loopback server with a set delay."""

import asyncio
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from table_evals.files import cache_folder, data_folder
from table_evals.generators.sets import DEFAULT_COUNTS, generate_long

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
OWN_SET = "table_evals_custom"


class Figure(NamedTuple):
    what: str
    ours: str
    baseline: str
    goal: str
    met: bool


class Missing(Exception):
    """A benchmark needs something that this machine lacks."""


def real_data(name: str) -> Path:
    folder = data_folder()
    if folder is None or not (folder / name).exists():
        raise Missing(f"$TABLE_EVALS_DATA/{name}")
    return folder / name


def vllm_python() -> Path:
    """Return the Python of the environment that has vLLM. `make perf` sets it up, and names it."""
    python = Path(os.environ.get("TABLE_EVALS_VLLM_PYTHON", ".venv-vllm/bin/python"))
    if not python.exists():
        raise Missing("the environment that `make test-vllm` sets up")
    return python.absolute()


def seconds(function: Callable[[], object], repeats: int = 1) -> float:
    """Return the shortest of some timings."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


# A child's peak memory starts at its parent's size, so a small process stands between us and the command.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)"""


def command(*arguments: object, python: object = sys.executable, **environment: object) -> tuple[float, float]:
    """Run `python ARGUMENTS`. Returns its seconds, and the peak memory of its largest process in GiB."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        words = [sys.executable, "-c", _MEASURE, str(python), *map(str, arguments)]
        variables = os.environ | {name: str(value) for name, value in environment.items()}
        done = subprocess.run(words, env=variables, stdout=subprocess.PIPE, stderr=log)
        if done.returncode:
            log.seek(0)
            raise RuntimeError(log.read()[-3000:])
    elapsed, memory = map(float, done.stdout.split())
    return elapsed, memory


def evaluate(tasks: str, model: Any, model_args: Mapping[str, Any] | None = None, **options: Any) -> Any:
    from lm_eval import simple_evaluate
    from lm_eval.tasks import TaskManager

    given = {"gen_kwargs": options.pop("gen_kwargs", None), "confirm_run_unsafe_code": True}
    manager = TaskManager(include_defaults=False, metadata={"table_evals": options})
    return simple_evaluate(model=model, model_args=model_args, tasks=tasks.split(","), task_manager=manager, **given)


def long_set(count: int | None, tokens: int | None = None, seed: int = 0) -> dict[str, Path]:
    """Return the options under which the task `OWN_SET` asks the set that `generate long` writes."""
    folder = cache_folder() / "perf" / f"long-{count}-{tokens}-{seed}"
    generate_long(folder, seed, count or DEFAULT_COUNTS["long"], tokens=tokens, force=True)
    return {"data": folder}


def _serve(listener: socket.socket, reply: Callable[[list[Any]], str], delay: float, slots: int) -> None:
    from aiohttp import web

    free = asyncio.Semaphore(slots)

    async def answer(request: Any) -> Any:
        messages = (await request.json())["messages"]
        async with free:
            await asyncio.sleep(delay)
        message = {"role": "assistant", "content": reply(messages)}
        return web.json_response({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

    application = web.Application(client_max_size=2**28)
    application.router.add_post("/v1/chat/completions", answer)
    web.run_app(application, sock=listener, print=None)


@contextmanager
def server(reply: Callable[[list[Any]], str], delay: float = 0, slots: int = 32) -> Iterator[str]:
    """Yield the address of a chat server, in a process of its own, that works on `slots` requests at once."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("fork").Process(target=_serve, args=(listener, reply, delay, slots))
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1/chat/completions"
        finally:
            process.kill()
            process.join()
