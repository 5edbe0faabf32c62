"""The API backends, against loopback servers."""

import base64
import json
import random
import signal
import subprocess
import sys
import threading
import time

import pytest

from support import EXAMPLE, SMALL_MODEL, json_lines
from support.models import Chat, evaluate, metrics, oracle, served, signature, transcripts
from support.server import Raw, prompt_of
from table_evals.errors import InputError, ModelError
from table_evals.runtime.tokens import load_pretrained

CUSTOM = "table_evals_custom"


def test_a_chat_server_gets_messages_and_its_usage_is_recorded(serve):
    results = served(CUSTOM, server := serve(lambda request: "[3.8]"), data=EXAMPLE, harness={"limit": 1})
    (request,) = server.requests
    assert [m["role"] for m in request["messages"]] == ["system", "user"]
    assert (request["max_tokens"], request["temperature"], "stop" in request) == (1024, 0, False)
    step = transcripts(results)["price"]["steps"][0]
    assert (step["prompt_tokens"], step["reply_tokens"], "estimated" in step) == (100, 7, False)


@pytest.mark.slow
def test_a_flaky_server_loses_nothing_and_changes_nothing(serve):
    gold, chance = oracle("longtablebench"), random.Random(0)
    faults = [Raw(429, "slow down", (("Retry-After", 0.01),)), Raw(500, "oops"), Raw(None), Raw(200, "<html>")]

    def flaky(request):
        time.sleep(chance.random() / 200)  # so that replies come out of order
        return chance.choice(faults) if chance.random() < 0.15 else gold(prompt_of(request))

    steady = evaluate("longtablebench", Chat(gold))
    assert served("longtablebench", serve(flaky), model_args={"num_concurrent": 8})["results"] == steady["results"]


def test_requests_run_concurrently(serve):
    together = threading.Barrier(8, timeout=60)
    server = serve(lambda request: f"Answer: {together.wait()}")
    assert metrics(served("scitarc_self_language", server, model_args={"num_concurrent": 8}))["answered"] == 1


def test_one_request_that_always_fails_is_counted_and_not_stored(serve, tmp_path):
    server = serve(lambda request: Raw(500, "bad cell") if "Lemon tart?" in prompt_of(request) else "[1]")
    assert metrics(served(CUSTOM, server, data=EXAMPLE, resume=tmp_path, model_id="a"))["failed"] == 0.2
    server.respond, server.requests = lambda request: "[3.8]", []
    assert metrics(served(CUSTOM, server, data=EXAMPLE, resume=tmp_path, model_id="a"))["f1"] == 0.2
    assert len(server.requests) == 1


def test_a_wrong_key_stops_at_once_with_the_servers_words(serve):
    with pytest.raises(ModelError, match="HTTP 401: no such key"):
        served(CUSTOM, server := serve(lambda request: Raw(401, "no such key")), data=EXAMPLE)
    assert len(server.requests) == 1


def test_a_server_that_refuses_the_system_role_gets_it_folded(serve):
    refusal = Raw(400, "System role not supported")
    server = serve(lambda request: refusal if request["messages"][0]["role"] == "system" else "[3.8]")
    results = served(CUSTOM, server, data=EXAMPLE, model_args={"num_concurrent": 3})
    assert (metrics(results)["f1"], metrics(results)["failed"]) == (0.2, 0) and "system:folded" in signature(results)


def test_reasoning_that_a_server_returns_apart(serve):
    def respond(request):
        done = "Lemon tart?" in prompt_of(request)
        message = {"content": "[3.8]" if done else None, "reasoning_content": "[1210]"}
        return Raw(200, {"choices": [{"index": 0, "message": message, "finish_reason": "stop" if done else "length"}]})

    results = served(CUSTOM, serve(respond), data=EXAMPLE)
    assert (metrics(results)["f1"], metrics(results)["unfinished"]) == (0.2, 0.8)
    assert transcripts(results)["price"]["steps"][0]["raw"] == "<think>[1210]</think>[3.8]"


def test_the_signature_has_the_settings_that_openai_was_really_sent(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    server = serve(lambda request: "Answer: 1")
    results = evaluate("scitarc_none_language", "openai-chat-completions", model_args=server.arguments(model="gpt-5"))
    assert "generation:max_gen_toks=2048,temperature=1,top_p=0.95|" in signature(results)
    assert server.requests[0]["headers"]["Authorization"] == "Bearer secret" and "secret" not in json.dumps(
        results, default=str
    )


def test_anthropic(serve, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "secret")
    blocks = [{"type": "thinking", "thinking": "[0]"}, {"type": "text", "text": "[3.8]"}]
    server = serve(
        lambda request: Raw(200, {"content": blocks, "stop_reason": "end_turn", "usage": {"input_tokens": 9}})
    )
    for form in ("md", "image"):
        results = evaluate(
            CUSTOM, "anthropic-chat-completions", model_args=server.arguments(), data=EXAMPLE, format=form
        )
        assert metrics(results)["f1"] == 0.2
    assert server.requests[0]["system"].startswith("Answer") and "stop_sequences" not in server.requests[0]
    assert server.requests[-1]["messages"][0]["content"][0]["source"]["media_type"] == "image/png"


@pytest.mark.model
def test_a_completions_server_gets_templated_uncut_tokens(serve):
    server = serve(lambda request: "[]")
    arguments = server.arguments(model=SMALL_MODEL, tokenizer_backend="huggingface")
    with pytest.raises(InputError, match="context_window"):
        evaluate("longtablebench_xml_128k", "local-completions", model_args=arguments)
    results = evaluate("longtablebench_xml_128k", "local-completions", model_args=arguments, context_window=32768)
    longest = max((request["prompt"][0] for request in server.requests), key=len)
    assert len(longest) > 2048 and metrics(results)["truncated"] == 0
    assert load_pretrained(SMALL_MODEL).decode(longest).startswith("<|im_start|>system\nAnswer the user's")


@pytest.mark.model
def test_a_chat_server_is_measured_with_the_tokenizer_option(serve):
    tokenizer, server = load_pretrained(SMALL_MODEL), serve(lambda request: "[]")
    results = served("longtablebench_json_128k", server, tokenizer=SMALL_MODEL, context_window=2048, turns="single")
    texts = (
        tokenizer.apply_chat_template(r["messages"], tokenize=False, add_generation_prompt=True)
        for r in server.requests
    )
    assert 960 < max(len(tokenizer.encode(text)) for text in texts) <= 1024 and metrics(results)["too_long"] == 0


def test_images_go_to_a_server_unchanged(serve, caplog):
    results = served("hctqa_real_image", server := serve(lambda request: "7"))
    picture, text = server.requests[0]["messages"][0]["content"]
    assert base64.b64decode(picture["image_url"]["url"].removeprefix("data:image/png;base64,")).startswith(b"\x89PNG")
    assert text["text"].endswith("Question: Which town, and how many mills?")
    assert metrics(results)["f1"] == pytest.approx(1 / 3) and "2 of 1,880 tables" in caplog.text
    with pytest.raises(InputError, match="hf-multimodal"):
        evaluate("hctqa_real_image", Chat("7"))


def test_a_token_budget_stops_resumably(serve, tmp_path):
    server = serve(lambda request: "[1]")
    with pytest.raises(ModelError, match=r"token_budget of 400.*kept in"):
        served(CUSTOM, server, data=EXAMPLE, resume=tmp_path, token_budget=400, model_id="a")
    assert len(server.requests) == 4  # each costs 107
    served(CUSTOM, server, data=EXAMPLE, resume=tmp_path, token_budget=400, model_id="a")
    assert len(server.requests) == 6


def test_rpm_spaces_the_requests(serve, monkeypatch):
    waits = []
    monkeypatch.setattr("table_evals.runtime.backend.Backend.wait", lambda self, seconds: waits.append(seconds))
    served(CUSTOM, serve(lambda request: "[1]"), data=EXAMPLE, rpm=0.06)
    assert [round(wait, -3) for wait in waits] == [1000, 2000, 3000, 4000, 5000]


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_is_killed_sends_no_finished_request_twice(serve, cli, tmp_path, ending):
    gold, stalled, release = oracle("longtablebench_md"), threading.Event(), threading.Event()

    def respond(request):
        if len(server.requests) == 11:
            stalled.set()
            release.wait(120)
        return gold(prompt_of(request))

    server = serve(respond)
    command = [
        "run",
        "--tasks",
        "longtablebench_md",
        *server.flags(),
        "--out",
        str(tmp_path / "run"),
        "--model-id",
        "a",
    ]
    # A shell starts a background job with Ctrl-C ignored, and its children inherit that.
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        [sys.executable, "-m", "table_evals", *command], stderr=subprocess.PIPE, preexec_fn=heed
    ) as first:
        assert stalled.wait(120)
        first.send_signal(ending)
        assert b"Traceback" not in first.communicate(timeout=60)[1]
    release.set()
    cli(*command)
    finished = [prompt_of(request) for number, request in enumerate(server.requests) if number != 10]
    assert len(finished) == len(set(finished)) == 32
    assert {line["metrics"]["f1_corrected"] for line in json_lines(cli("score", tmp_path / "run", "--json"))} == {1}
    cli(*command, "--model-id", "new-weights")
    assert len(server.requests) == 65
