"""OpenAI, Anthropic and LiteLLM against loopback servers, and lm-eval's remaining backends."""

import time
from types import SimpleNamespace

import pytest

from support import EXAMPLE, write_set
from support.models import Chat, evaluate, metrics, signature, transcripts
from support.server import Raw, prompt_of
from table_evals.errors import InputError, ModelError

CUSTOM = "table_evals_custom"


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "invented")


@pytest.mark.parametrize(
    ("name", "temperature"), [("Qwen2.5-7B", 0), ("gpt-3.5-turbo", 0), ("marco-o1", 0), ("o3-mini", 1), ("gpt-5.1", 1)]
)
def test_only_openais_reasoning_models_are_made_to_sample(name, temperature, serve):
    server = serve(lambda request: "[1]")
    results = evaluate(CUSTOM, "openai-chat-completions", model_args=server.arguments(model=name), data=EXAMPLE)
    assert {(request["model"], request["temperature"]) for request in server.requests} == {(name, temperature)}
    assert f"temperature={temperature}|" in signature(results)


def anthropic(server, data=EXAMPLE, concurrent=1, **options):
    arguments = server.arguments(base_url=server.url, num_concurrent=concurrent)
    return evaluate(CUSTOM, "anthropic-chat-completions", model_args=arguments, data=data, **options)


def message(blocks=None, reason="end_turn", **usage):
    blocks = blocks or [{"type": "text", "text": "[3.8]"}]
    return Raw(200, {"content": blocks, "stop_reason": reason, "usage": {"input_tokens": 3, **usage}})


@pytest.mark.parametrize("block", [{"type": "thinking", "thinking": ""}, {"type": "redacted_thinking", "data": "x"}])
def test_hidden_thinking_that_used_the_budget_is_unfinished(block, serve, caplog):
    assert metrics(anthropic(serve(lambda request: message([block], "max_tokens"))))["unfinished"] == 1
    assert "For more room, raise" in caplog.text


def test_a_reply_that_ran_into_the_window_is_cut(serve):
    assert metrics(anthropic(serve(lambda request: message(reason="model_context_window_exceeded"))))["reply_cut"] == 1


@pytest.mark.parametrize("name", ["cache_creation_input_tokens", "cache_read_input_tokens"])
def test_cached_tokens_count_against_the_budget(name, serve):
    server = serve(lambda request: message(output_tokens=1, **{name: 9000}))
    with pytest.raises(ModelError, match="9004 tokens are used"):
        anthropic(server, token_budget=5000)
    assert transcripts(anthropic(server))["price"]["steps"][0]["prompt_tokens"] == 9003


def test_anthropic_is_sent_each_table_for_its_cache_once_before_the_other_questions(serve, tmp_path):
    tables = {name: "a,b\n" + f"{name},7\n" * 400 for name in ("t.csv", "u.csv")}
    questions = [{"tables": name, "question": f"Row {n}?", "answer": 3.8} for name in tables for n in range(4)]
    cache = set()
    writes = []

    def respond(request):
        table, question = request["messages"][0]["content"]
        assert (table["cache_control"], "cache_control" in question) == ({"type": "ephemeral"}, False)
        if table["text"] not in cache:
            writes.append(question["text"])
            time.sleep(0.1)
            cache.add(table["text"])
        return message()

    data = write_set(tmp_path / "set", questions, tables)
    server = serve(respond)
    assert metrics(anthropic(server, data, concurrent=8))["f1"] == 1
    assert (len(writes), len(server.requests), server.requests[0]["path"]) == (2, 8, "/v1/messages")
    evaluate(CUSTOM, model := Chat("x"), data=data)
    whole = "".join(block["text"] for block in server.requests[0]["messages"][0]["content"])
    assert any(f"<user> {whole}\n" in prompt for prompt in model.prompts)


def litellm(server, model="openai/served", **options):
    return evaluate(CUSTOM, "litellm", model_args=server.arguments(model=model), data=EXAMPLE, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "count"),
    [
        (Raw(200, {"choices": [{"message": {"content": "[3.8]"}, "finish_reason": "abort"}]}), "failed"),
        (Raw(200, {"choices": [{"message": {"content": "[3.8]"}, "finish_reason": "error"}]}), "failed"),
        (Raw(200, {"choices": [{"message": {"content": "[3.8]"}, "finish_reason": "content_filter"}]}), "refused"),
        (Raw(200, {"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]}), "refused"),
        (Raw(200, {"error": {"code": 503, "message": "overloaded"}}), "failed"),
        (Raw(200, {"choices": []}), "failed"),
        (Raw(400, {"error": {"message": "This model's maximum context length is 4096 tokens."}}), "too_long"),
        (Raw(422, {"error": "`inputs` tokens + `max_new_tokens` must be <= 4096"}), "too_long"),
        (Raw(400, {"error": {"message": "Provider error", "metadata": {"raw": "prompt is too long"}}}), "too_long"),
    ],
)
def test_litellm_uses_the_address_and_hides_no_failure(answer, count, serve):
    server = serve(lambda request: answer if "Lemon tart?" in prompt_of(request) else "[1]")
    found = metrics(litellm(server))
    assert (found[count], found["f1"]) == (0.2, 0)
    assert server.requests[0]["path"] == "/v1/chat/completions"


@pytest.mark.slow
def test_a_setting_that_litellm_would_drop_silently_is_signed(serve):
    body = message(output_tokens=1).body | {"id": "a", "model": "m", "role": "assistant", "type": "message"}
    server = serve(lambda request: Raw(200, body))
    arguments = server.arguments(model="anthropic/claude-haiku-4-5", base_url=server.url)
    results = evaluate(CUSTOM, "litellm", model_args=arguments, data=EXAMPLE)
    assert metrics(results)["f1"] == 0.2
    assert "|dropped:seed|" in signature(results)


def test_gguf_is_refused_for_the_chat_backend(serve):
    server = serve(lambda request: "[1]")
    with pytest.raises(InputError, match="local-chat-completions"):
        evaluate(CUSTOM, "gguf", model_args={"base_url": server.url}, data=EXAMPLE)
    assert server.requests == []


def lm_evals_own(module, name, **attributes):
    """Return a scripted model with the name and the `max_length` of a class whose engine cannot be installed here."""
    real = getattr(pytest.importorskip(f"lm_eval.models.{module}"), name)
    members = {"max_length": property(real.max_length.fget, lambda self, value: None), "_DEFAULT_MAX_LENGTH": 2048}
    model = type(name, (Chat,), members | attributes)(lambda prompt: f"[{model.max_length}]")
    return model


def test_sglang_gets_its_real_window_or_a_refusal():
    manager = SimpleNamespace(model_config=SimpleNamespace(context_len=32768))
    model = lm_evals_own(
        "sglang_causallms", "SGLangLM", _max_length=None, model=SimpleNamespace(tokenizer_manager=manager)
    )
    results = evaluate(CUSTOM, model, data=EXAMPLE)
    assert "|window:32768|" in signature(results)
    assert transcripts(results)["price"]["steps"][0]["text"] == "[32768]"
    del manager.model_config
    with pytest.raises(InputError, match="max_model_len"):
        evaluate(CUSTOM, model, data=EXAMPLE, context_window=32768)


def test_trtllm_needs_its_window_given():
    with pytest.raises(InputError, match=r"max_input_len.*max_model_len"):
        evaluate(CUSTOM, lm_evals_own("trtllm_causallms", "TRTLLM", max_input_len=2048), data=EXAMPLE)
    results = evaluate(CUSTOM, lm_evals_own("trtllm_causallms", "TRTLLM", max_input_len=9000), data=EXAMPLE)
    assert "|window:9000|" in signature(results)
