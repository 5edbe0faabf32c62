"""Native tool calls on each backend that runs here: a tiny model that was taught one call, and hosted APIs' types."""

import shutil

import pytest
from pydantic import TypeAdapter

from support.agents import FINAL, QUERY, RESULT, call, calling, check_one_call, in_turn, template, town_set
from support.models import evaluate, metrics, served, signature, transcripts
from support.server import Raw
from support.tiny_models import small_tokenizer, tiny_hflm
from table_evals.harness.backends.chat_templates import tokenizer_chat
from table_evals.harness.backends.tool_templates import templates_format, transformers_parsers
from table_evals.methods.tools import TOOLS

CUSTOM = "table_evals_custom"


@pytest.fixture
def agent(tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "invented")
    return {"data": town_set(tmp_path / "set"), "method": "agent"}


def checked(kind, value):
    """Check a value against an SDK's type. Its lists are checked only as they are read."""

    def whole(part):
        if isinstance(part, dict):
            return {name: whole(inner) for name, inner in part.items()}
        return [whole(inner) for inner in part] if hasattr(part, "__iter__") and not isinstance(part, str) else part

    adapter = TypeAdapter(kind)
    assert whole(adapter.validate_python(value)) == value  # a field that the type lacks would be dropped


def test_anthropics_shapes_are_those_of_its_sdk(serve, agent):
    from anthropic import types

    def reply(reason, *blocks):
        usage = types.Usage(input_tokens=3, output_tokens=2)
        message = types.Message(
            id="m", type="message", role="assistant", model="m", content=blocks, stop_reason=reason, usage=usage
        )
        return Raw(200, message.model_dump(mode="json"))

    thinking = types.ThinkingBlock(type="thinking", thinking="Sum it.", signature="signed")
    uses = [types.ToolUseBlock(type="tool_use", id=f"toolu_{n}", name="run_sql", input={"query": QUERY}) for n in "ab"]
    server = serve(
        in_turn(reply("tool_use", thinking, *uses), reply("end_turn", types.TextBlock(type="text", text=FINAL)))
    )
    results = evaluate(CUSTOM, "anthropic-chat-completions", model_args=server.arguments(base_url=server.url), **agent)
    assert (metrics(results)["f1"], metrics(results)["tool_calls"]) == (1, 2)
    sent = server.requests[-1]
    checked(list[types.MessageParam], sent["messages"])
    checked(list[types.ToolParam], sent["tools"])
    _, said, answered = sent["messages"]
    assert said["content"] == [block.model_dump(exclude_none=True) for block in (thinking, *uses)]
    assert [(block["tool_use_id"], block["content"]) for block in answered["content"]] == [
        ("toolu_a", RESULT),
        ("toolu_b", RESULT),
    ]
    assert "cache_control" in answered["content"][-1]


@pytest.mark.parametrize(("backend", "name"), [("openai-chat-completions", "gpt-4o"), ("litellm", "openai/served")])
def test_openais_shapes_are_those_of_its_sdk(serve, agent, backend, name):
    from openai.types import chat

    server = serve(in_turn(calling(call()), FINAL))
    results = evaluate(CUSTOM, backend, model_args=server.arguments(model=name), **agent)
    assert (metrics(results)["f1"], metrics(results)["tool_calls"]) == (1, 1)
    checked(list[chat.ChatCompletionMessageParam], server.requests[-1]["messages"])
    checked(list[chat.ChatCompletionToolParam], server.requests[-1]["tools"])


@pytest.mark.model
@pytest.mark.parametrize(("name", "is_native"), [("smollm2", False), ("llama3_1", True)])
def test_a_server_that_shows_its_template_gets_only_what_that_can_write(serve, agent, name, is_native):
    """vLLM takes `tools` though the template ignores them, and fails on two calls where that takes one."""
    tokenizer = small_tokenizer()

    def tokenize(request):
        if "messages" not in request:
            return {"tokens": tokenizer.encode(request["prompt"])}
        try:
            text = tokenizer.apply_chat_template(
                request["messages"], request.get("tools"), chat_template=template(name), tokenize=False
            )
        except Exception:
            return Raw(400)
        return {"tokens": tokenizer.encode(text)}

    about = {"/v1/models": {"data": [{"id": "served", "max_model_len": 8192}]}, "/tokenize": tokenize}
    about["/detokenize"] = lambda request: {"prompt": tokenizer.decode(request["tokens"])}
    server = serve(in_turn(calling(call(), call(call_id="b")), FINAL), about)
    assert metrics(served(CUSTOM, server, **agent))["f1"] == 1
    assert ("tools" in server.requests[0]) == is_native
    roles = [message["role"] for message in server.requests[-1]["messages"]][2:]
    assert roles == (["assistant", "tool"] * 2 if is_native else ["assistant", "user"])


@pytest.mark.model
@pytest.mark.parametrize("name", ["qwen2_5", "qwen3_5_think", "gemma4", "llama3_1", "glm4_7", "gptoss", "smollm3"])
def test_transformers_parser_reads_what_a_real_template_writes(name, monkeypatch):
    tokenizer = small_tokenizer()
    monkeypatch.setattr(tokenizer, "chat_template", template(name))
    tools = tuple(TOOLS.values())
    found = templates_format(tokenizer_chat(tokenizer, {}), tools, transformers_parsers(tokenizer, tools), tokenizer)
    assert (found.takes_parallel, found.shows_calls) == (name not in ("llama3_1", "gptoss"), name != "smollm3")
    assert tokenizer.response_template is None


@pytest.mark.model
def test_a_model_with_no_tool_template_is_signed_as_fenced(agent):
    results = evaluate(CUSTOM, tiny_hflm(), harness={"gen_kwargs": "max_gen_toks=2"}, **agent)
    assert "|tool_calls:fenced|" in signature(results)


@pytest.mark.model
@pytest.mark.parametrize("feed", [True, False])
def test_hf(tool_caller, agent, feed):
    results = evaluate(CUSTOM, "hf", model_args={"pretrained": tool_caller, "device": "cpu"}, feed=feed, **agent)
    check_one_call(results, "native-transformers")
    assert metrics(results)["f1"] == 1


@pytest.mark.model
@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server on the PATH")
def test_llama_server_by_both_apis(tool_caller, agent, tmp_path):
    from perf.llama import llama_server, write_gguf

    write_gguf(tmp_path / "tiny.gguf", tool_caller)
    with llama_server(tmp_path / "tiny.gguf", "-c", "4096", "-np", "1") as url:
        chat = evaluate(CUSTOM, "local-chat-completions", model_args={"model": "tiny", "base_url": url}, **agent)
        arguments = {"model": "tiny", "base_url": url.replace("chat/", "")}
        completion = evaluate(CUSTOM, "local-completions", model_args=arguments, **agent)
    check_one_call(chat, "native")
    assert "raw" not in transcripts(chat)["q0"]["steps"][0]  # so it was the server that took the call out of the text
    check_one_call(completion, "native-transformers")
    assert metrics(chat)["f1"] == metrics(completion)["f1"] == 1


@pytest.mark.model
def test_trl_takes_two_steps_of_grpo_with_the_environment_and_leaves_no_process(tool_caller, agent, tmp_path):
    import psutil
    from trl import GRPOConfig, GRPOTrainer

    import table_evals

    before = set(psutil.Process().children(recursive=True))
    sizes = {"max_steps": 2, "num_generations": 2, "per_device_train_batch_size": 2, "max_completion_length": 200}
    settings = GRPOConfig(
        tmp_path / "out", **sizes, temperature=0.1, logging_steps=1, bf16=False, use_cpu=True, save_strategy="no"
    )
    rows = table_evals.load_dataset(CUSTOM, agent["data"], trainer="trl", method="agent")
    trainer = GRPOTrainer(
        tool_caller, table_evals.reward(CUSTOM), settings, rows, environment_factory=table_evals.environment(CUSTOM)
    )
    trainer.train()
    names = ("tools/call_frequency", "tools/failure_frequency", "rewards/question_set_f1/mean")
    assert [[entry[name] for name in names] for entry in trainer.state.log_history[:2]] == [[1, 0, 1]] * 2
    assert set(psutil.Process().children(recursive=True)) <= before
