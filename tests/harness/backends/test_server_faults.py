"""What a server's failures do to a run: which are retried, which cost one item, and which stop it."""

import json
import socket
import threading
import time
from email.utils import formatdate

import pytest
from lm_eval.models.openai_completions import LocalChatCompletion

from support import EXAMPLE, case_id, cases, write_set
from support.models import Chat, evaluate, metrics, served, signature
from support.server import Raw, prompt_of
from table_evals.errors import InputError, ModelError
from table_evals.harness.backends.server import transport

CUSTOM = "table_evals_custom"
FAILURES = cases("servers/failures.jsonl")
COUNTED_IN = {
    "PASSING": "failed",
    "CROWDED": "too_long",
    "TOO_LONG": "too_long",
    "REFUSED": "refused",
    "OWN_FAULT": "failed",
    "REJECTED": "failed",
}


def raw(case):
    return Raw(case["status"], "null" if case["body"] is None else case["body"])


def of_kind(*kinds):
    return pytest.mark.parametrize("case", [case for case in FAILURES if case["kind"] in kinds], ids=case_id)


def stored_texts(folder):
    lines = [line for path in folder.rglob("*.jsonl") for line in path.read_text(encoding="utf-8").splitlines()]
    return [json.loads(line)["value"]["text"] for line in lines]


@pytest.fixture
def towns(tmp_path):
    return write_set(tmp_path / "set", [{"question": f"Town {n}?", "answer": "Oslo"} for n in range(30)])


def run(server, data, limit=4, gen_kwargs=None, **options):
    return served(CUSTOM, server, data=data, harness={"limit": limit, "gen_kwargs": gen_kwargs}, **options)


@pytest.mark.slow
@of_kind(*COUNTED_IN)
def test_a_failure_of_one_item_is_counted_and_never_stored(case, serve, towns, tmp_path):
    server = serve(lambda request: raw(case) if "Town 1?" in prompt_of(request) else "Oslo")
    found = metrics(run(server, towns, resume=tmp_path / "store"))
    lost = {name: found[name] for name in ("failed", "refused", "too_long") if found[name]}
    assert (found["f1"], lost) == (0.75, {COUNTED_IN[case["kind"]]: 0.25})
    attempts = sum("Town 1?" in prompt_of(request) for request in server.requests)
    assert attempts == (10 if case["kind"] in ("PASSING", "CROWDED") else 1)
    assert stored_texts(tmp_path / "store") == ["Oslo"] * 3


@pytest.mark.slow
@of_kind("PASSING", "LIMITED", "CROWDED")
def test_a_failure_that_passes_costs_nothing(case, serve, towns):
    server = serve(lambda request: raw(case) if len(server.requests) in (2, 3) else "Oslo")
    assert metrics(run(server, towns))["f1"] == 1


@of_kind("FATAL")
def test_a_failure_that_only_the_user_can_mend_stops_at_once_and_resumes(case, serve, towns, tmp_path):
    server = serve(lambda request: raw(case) if len(server.requests) == 3 else "Oslo")
    with pytest.raises(ModelError, match="run the same command") as stop:
        run(server, towns, resume=tmp_path)
    assert case["body"]["error"]["message"] in str(stop.value)
    assert len(server.requests) == 3
    assert metrics(run(server, towns, resume=tmp_path))["f1"] == 1
    assert len(server.requests) == 5 + 2  # the two stored replies are checked


@pytest.mark.parametrize("status", [400, 403])
def test_an_unknown_rejection_of_everything_stops_the_run(status, serve, towns):
    server = serve(lambda request: Raw(status, "this account is frozen") if len(server.requests) > 3 else "Oslo")
    with pytest.raises(ModelError, match=r"even a tiny one.*frozen"):
        run(server, towns, limit=30)


@pytest.mark.parametrize("answer", [Raw(403, "blocked by a firewall"), Raw(429, "Request too large: tokens per min")])
def test_a_rejection_of_the_first_items_alone_does_not_stop_the_run(answer, serve, towns):
    most = 25 if answer.status == 429 else 6
    blocked = [f"Town {n}?" for n in range(most)]
    server = serve(lambda request: answer if any(town in prompt_of(request) for town in blocked) else "Oslo")
    assert metrics(run(server, towns, limit=30))["failed"] == pytest.approx(most / 30)


def test_a_model_that_refuses_everything_is_counted_and_warned_of(serve, towns, caplog):
    refusal = Raw(200, {"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]})
    assert metrics(run(serve(lambda request: refusal), towns))["refused"] == 1
    assert "4 of 4 items had a request that the model or its content filter refused" in caplog.text


@of_kind("SETTING")
def test_a_refused_setting_is_dropped_once_and_signed_also_after_a_resume(case, serve, towns, tmp_path, caplog):
    name = case["setting"]
    server = serve(lambda request: raw(case) if name in request else "Oslo!!")
    options = {"gen_kwargs": "top_p=0.9,until=!", "resume": tmp_path, "model_args": {"num_concurrent": 4}}
    results = run(server, towns, **options)
    assert metrics(results)["f1"] == 1
    assert sum(name in request for request in server.requests) == 1
    assert caplog.text.count(f"refuses the setting `{name}`") == 1
    assert f"|dropped:{name}|" in signature(results)
    assert f"{name}=" not in signature(results)
    assert signature(run(server, towns, **options)) == signature(results)
    assert len(server.requests) == 5 + 4  # the stored replies are checked, with no refusal


def test_the_reply_budget_is_renamed_and_never_dropped(serve, towns):
    refusal = Raw(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    server = serve(lambda request: refusal if "max_tokens" in request else "Oslo")
    assert "generation:max_gen_toks=1024,temperature=0|items" in signature(run(server, towns))
    assert server.requests[-1]["max_completion_tokens"] == 1024


def test_none_removes_a_setting_that_lm_eval_would_add(serve, towns):
    results = run(server := serve(lambda request: "Oslo"), towns, gen_kwargs="temperature=None,seed=None")
    assert not server.requests[0].keys() & {"temperature", "seed", "unset"}
    assert "generation:max_gen_toks=1024|" in signature(results)


@pytest.mark.parametrize("given", ["n=4", "num_return_sequences=2", "temperature=-1", "top_p=7", "stream=true"])
def test_a_setting_that_would_be_wasted_or_misread_is_refused(given):
    with pytest.raises(InputError, match=given.partition("=")[0]):
        evaluate(CUSTOM, Chat("x"), data=EXAMPLE, harness={"gen_kwargs": given})


@pytest.mark.parametrize("write", [str, lambda seconds: formatdate(time.time() + seconds, usegmt=True)])
def test_retry_after_is_honoured_as_a_number_and_as_a_date(write, serve, towns, monkeypatch):
    waits = []
    monkeypatch.setattr("table_evals.runtime.backend.Backend.wait", lambda self, seconds: waits.append(seconds))
    server = serve(lambda request: "Oslo" if waits else Raw(429, "later", (("Retry-After", write(300)),)))
    assert metrics(run(server, towns))["f1"] == 1
    assert waits == [pytest.approx(300, abs=30)]
    server.respond = lambda request: Raw(429, "tomorrow", (("Retry-After", write(86400)),))
    with pytest.raises(ModelError, match=r"asks for a wait of 1,4.. minutes"):
        run(server, towns)


@pytest.mark.slow
def test_a_reply_that_drips_ends_at_the_time_out(towns):
    done = threading.Event()

    def drip(listener):
        while not done.is_set():
            connection, _ = listener.accept()
            with connection:
                if connection.recv(2**16).startswith(b"GET"):
                    connection.sendall(b"HTTP/1.1 404 No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
                    continue
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n")
                try:
                    while not done.wait(0.05):
                        connection.sendall(b" ")
                except OSError:
                    continue

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, args=(listener,), daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        arguments = {"model": "m", "base_url": url, "timeout": 1, "max_retries": 1}
        with pytest.raises(ModelError, match="Timeout"):
            evaluate(CUSTOM, "local-chat-completions", model_args=arguments, data=towns, harness={"limit": 1})
        done.set()


def test_requests_that_share_a_servers_context_are_not_called_too_long(serve, towns):
    flying = []

    def respond(request):
        flying.append(request)
        time.sleep(0.02)
        crowded = len(flying) > 1
        flying.pop()
        return Raw(500, {"error": {"message": "Context size has been exceeded."}}) if crowded else "Oslo"

    props = {"default_generation_settings": {"n_ctx": 2048}, "total_slots": 4}
    results = run(serve(respond, {"/props": props}), towns, limit=12, model_args={"num_concurrent": None})
    assert metrics(results)["f1"] == 1


@pytest.mark.slow
def test_a_server_that_answers_one_at_a_time_gets_fewer_requests_after_a_time_out(serve, towns, caplog):
    turn = threading.Lock()

    def respond(request):
        with turn:
            time.sleep(0.2)
        return "Oslo"

    results = run(serve(respond), towns, limit=16, model_args={"num_concurrent": None, "timeout": 1})
    assert metrics(results)["f1"] == 1
    assert "A request timed out" in caplog.text


@pytest.mark.parametrize("reason", ["completed", "STOP", "a_word_of_its_own"])
@pytest.mark.parametrize("by_litellm", [True, False], ids=["litellm", "openrouter"])
def test_a_providers_own_word_for_a_stop_is_a_reply(reason, by_litellm, serve, towns):
    native = {"native_finish_reason": reason}
    choice = {"message": {"content": "Oslo"}, "finish_reason": "stop"}
    choice |= {"provider_specific_fields": native} if by_litellm else native
    server = serve(lambda request: Raw(200, {"choices": [choice]}))
    assert (metrics(run(server, towns))["f1"], len(server.requests)) == (1, 4)


def test_a_model_that_needs_the_responses_api_is_named_and_the_key_is_not_blamed(serve, towns):
    error = {"message": "This model is only supported in v1/responses and not in v1/chat/completions."}
    with pytest.raises(ModelError, match="Responses API") as stop:
        run(serve(lambda request: Raw(404, {"error": error})), towns)
    assert "key" not in str(stop.value)


def test_a_connection_error_does_not_repeat_the_query_of_the_address(serve):
    server = serve(lambda request: "")
    server.close()
    lm = LocalChatCompletion(model="m", base_url=server.url)
    failure = transport.Http(lm, f"{server.url}?tenant=hush-hush", None)({})
    assert "ConnectionError" in failure.text and "hush-hush" not in failure.text
