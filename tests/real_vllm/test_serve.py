"""The small model behind `vllm serve`."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
import requests
from support import SMALL_MODEL
from support.models import evaluate, signature
from support.real_server import check_real_server
from support.real_vllm import BUDGET, TINY_SETS, check_tiny_set

# lm-eval sends a server a seed, and vLLM's CPU build dies if it has to sample with one after a long prompt.
GREEDY = {"gen_kwargs": f"max_gen_toks={BUDGET},temperature=0"}


@pytest.fixture(scope="module")
def address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("vllm"), "serve", SMALL_MODEL, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--dtype", "float32", "--enforce-eager", "--max-model-len", "4096"]
    with subprocess.Popen(command, start_new_session=True) as server:
        try:
            wait_until_healthy(server, f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def wait_until_healthy(server, url):
    deadline = time.monotonic() + 600
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if requests.get(url, timeout=30).ok:
                return
        time.sleep(0.5)
    pytest.fail("vllm serve did not start")


@pytest.mark.parametrize("task", TINY_SETS)
def test_a_benchmarks_tiny_set(address, task):
    arguments = {"model": SMALL_MODEL, "base_url": address}
    results = evaluate(task, "local-chat-completions", model_args=arguments, harness=GREEDY, max_steps=2)
    check_tiny_set(results, task)
    assert "|window:4096|" in signature(results)


def test_the_server_tells_its_weights_and_tokens_and_its_errors_are_known(address):
    check_real_server(address, SMALL_MODEL, window=4096, weights=SMALL_MODEL)
