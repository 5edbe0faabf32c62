"""The small model behind `vllm serve`."""

import json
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

from support import EXAMPLE, SMALL_MODEL
from support.agents import CALL, check_one_call, town_set, with_tool_template
from support.models import evaluate, signature
from support.real_server import check_real_server
from support.real_vllm import BUDGET, TINY_SETS, check_tiny_set, replies, steps
from table_evals.runtime.tokens import load_pretrained

# lm-eval sends a server a seed, and vLLM's CPU build dies if it has to sample with one after a long prompt.
GREEDY = {"gen_kwargs": f"max_gen_toks={BUDGET},temperature=0"}
OWN_SETTINGS = {"repetition_penalty": 1.5, "top_k": 1, "temperature": 0.7, "do_sample": True}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    settings = tmp_path_factory.mktemp("settings")
    (settings / "generation_config.json").write_text(json.dumps(OWN_SETTINGS), encoding="utf-8")
    template = settings / "template.jinja"
    template.write_text(with_tool_template(load_pretrained(SMALL_MODEL).chat_template), encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("vllm"), "serve", SMALL_MODEL, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--dtype", "float32", "--enforce-eager", "--max-model-len", "4096", "--generation-config", settings]
    command += ["--chat-template", template, "--enable-auto-tool-choice", "--tool-call-parser", "hermes"]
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


def test_both_apis_and_hf_give_the_same_replies_whatever_the_models_own_settings(address):
    from lm_eval.models.huggingface import HFLM

    on_hf = HFLM(SMALL_MODEL, dtype="float32", device="cpu")
    on_hf.model.generation_config.update(**OWN_SETTINGS)

    def everywhere(more):
        options = {"data": EXAMPLE, "harness": {"gen_kwargs": f"max_gen_toks=16,temperature=0{more}"}}
        runs = [evaluate("table_evals_custom", on_hf, **options)]
        for backend, path in (("local-chat-completions", "chat/completions"), ("local-completions", "completions")):
            arguments = {"model": SMALL_MODEL, "base_url": f"{address}/{path}"}
            runs.append(evaluate("table_evals_custom", backend, model_args=arguments, **options))
        assert [replies(run) for run in runs] == [replies(runs[0])] * 3
        assert ["repetition_penalty=1.5" in signature(run) for run in runs] == [bool(more)] * 3
        return replies(runs[0])

    assert everywhere("") != everywhere(",repetition_penalty=1.5")


def test_the_models_own_top_k_does_not_make_samples_alike(address):
    arguments = {"model": SMALL_MODEL, "base_url": address}
    harness = {"limit": 1, "gen_kwargs": "max_gen_toks=8,temperature=1.5"}
    results = evaluate(
        "table_evals_custom", "local-chat-completions", model_args=arguments, data=EXAMPLE, repeats=4, harness=harness
    )
    (sample,) = results["samples"]["table_evals_custom"]
    assert len(set(sample["filtered_resps"][0])) > 1


def test_a_tool_call_and_its_next_turn(address, tmp_path):
    """The model is forced to write the call, which the server's template and parser then handle."""
    harness = {"gen_kwargs": {"max_gen_toks": 80, "structured_outputs": {"choice": [CALL]}}}
    options = {"data": town_set(tmp_path), "method": "agent", "max_steps": 1, "harness": harness}
    results = evaluate(
        "table_evals_custom",
        "local-chat-completions",
        model_args={"model": SMALL_MODEL, "base_url": address},
        **options,
    )
    check_one_call(results, "native")
    assert "raw" not in steps(results)[0]  # so it was the server that took the call out of the text
