"""No key reaches a file, a page or a log line. Each command runs in a process of its own, which has seen no key yet."""

import base64
import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import EXAMPLE, json_lines, readable
from support.models import metrics, served
from support.runs import CUSTOM, towns
from support.server import Raw, prompt_of
from table_evals.benchmarks.longda.configured_model import configured_model
from table_evals.benchmarks.longda.method import AgentOptions
from table_evals.redaction import redact, redact_reply

PLANTED = "Zq7planted"  # in every key, and in none of the usual shapes
UNSAFE = "--confirm_run_unsafe_code"
VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "HF_TOKEN", "OPENROUTER_API_KEY", "AWS_SECRET_ACCESS_KEY")
ENVIRONMENT = {name: f"{PLANTED}-variable-{number}" for number, name in enumerate(VARIABLES)}


def everything_in(request):
    """Return what a careless server might repeat."""
    password = request["headers"].get("Authorization", "").partition("Basic ")[2]
    return f"{request['path']} {request['headers']} {base64.b64decode(password)} {' '.join(ENVIRONMENT.values())}"


def careless(request):
    """Repeats the request in an error for one question, and in the reply for another."""
    if "Lemon tart?" in prompt_of(request):
        return Raw(400, {"error": {"message": f"Bad request: {everything_in(request)}"}})
    return everything_in(request) if "breads?" in prompt_of(request) else '{"score": 1}'


def arguments(server, who):
    key = f"{PLANTED}-{who}"
    return {
        "model": who,
        "base_url": f"http://ada:{key}-password@127.0.0.1:{server.port}/v1/chat/completions?key={key}-query",
        "api_key": f"{key}-key",
        "token": f"{key}-token",
        "hf_token": f"{key}-hub",
        "header": {"X-Team": f"{key}-header"},
        "extra_headers": {"X-Proxy": f"Bearer {key}-extra"},
        "max_retries": 1,
    }


def as_pairs(given):
    return ",".join(f"{name}={value}" for name, value in given.items() if not isinstance(value, dict))


@pytest.fixture
def run(tmp_path):
    """Runs a command. At the end, all that was printed or written is searched."""
    printed = []

    def start(program, *words, fails=False):
        command = [Path(sys.executable).with_name(program), *map(str, words)]
        environment = os.environ | ENVIRONMENT | {"HF_HUB_OFFLINE": "1", "LMEVAL_LOG_LEVEL": "DEBUG"}
        done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert bool(done.returncode) == fails, done.stderr
        printed.append(done.stdout + done.stderr)
        return printed[-1]

    yield start
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.parent.name != "given"]
    found = {str(path): readable(path) for path in files} | dict(enumerate(printed))
    leaks = {place: text[max(text.find(PLANTED) - 150, 0) :][:300] for place, text in found.items() if PLANTED in text}
    assert leaks == {}
    assert any("[redacted]" in text for text in found.values())


def test_the_search_unpacks_what_is_compressed(tmp_path):
    packed = base64.b64encode(gzip.compress(PLANTED.encode())).decode()
    (tmp_path / "page.html").write_text(f"<script>{packed}</script>", encoding="utf-8")
    assert PLANTED in readable(tmp_path / "page.html")


@pytest.mark.slow
def test_every_command(run, serve, tmp_path):
    server = serve(careless)
    used = set()

    def ours(command, *words):
        used.add(command)
        return run("table-evals", command, *words)

    model = ["--model", "local-chat-completions", "--model-args", json.dumps(arguments(server, "model"))]
    judge = ["--model", "local-chat-completions", "--model-args", as_pairs(arguments(server, "judge"))]
    own_judge = ["--judge", json.dumps({"model": "local-chat-completions", "model_args": arguments(server, "second")})]
    tasks = ["--tasks", f"{CUSTOM},scitarc_none_language", "--data", EXAMPLE]
    ours("run", *tasks, *model, "--gen_kwargs", f"api_key={PLANTED}-setting", "--out", "a")
    ours("run", *tasks, *model, *own_judge, "--out", "b")
    ours("judge", "a", *judge)
    assert json_lines(ours("score", "a", "--json").partition("\n")[0])
    ours("compare", "a", "b")
    ours("report", "a", "b", "--out", "page.html")
    ours("prompts", "a")
    ours("generate", "hct", "--count", 2, "--out", "generated")
    ours("check", "generated")
    ours("overlap", "generated", EXAMPLE)
    ours("export", "llamafactory", "--data", "generated", "--out", "exported")
    ours("build", "hct_f1", "--out", "built")
    ours("tasks")
    ours("path")
    assert used == set(re.findall(r"^  (\w+)  ", run("table-evals", "--help"), re.MULTILINE))
    assert "Bad request: /v1/chat/completions?key=[redacted]" in readable(tmp_path / "page.html")
    assert all(f"{PLANTED}-{who}-query" in str(server.requests) for who in ("model", "judge", "second"))


@pytest.mark.slow
def test_plain_lm_eval_with_flags_and_with_a_config_file(run, serve, tmp_path):
    server = serve(careless)
    judge = {"model": "local-chat-completions", "model_args": arguments(server, "judge")}
    metadata = {"table_evals": {"data": str(EXAMPLE), "judge": judge, "resume": "store"}}
    tasks = [CUSTOM, "scitarc_none_language"]
    flags = ["--model", "local-chat-completions", "--model_args", as_pairs(arguments(server, "model"))]
    flags += ["--metadata", json.dumps(metadata), "--output_path", "a", "--log_samples", "--show_config"]
    run("lm_eval", "--tasks", ",".join(tasks), *flags)
    config = {"tasks": tasks, "model": "local-chat-completions", "model_args": arguments(server, "configured")}
    config |= {"metadata": metadata, "output_path": "b", "log_samples": True}
    (tmp_path / "given").mkdir()
    (tmp_path / "given" / "config.yaml").write_text(json.dumps(config), encoding="utf-8")
    run("lm_eval", "run", "--config", "given/config.yaml")
    assert len(list(tmp_path.rglob("results_*.json"))) == 2


@pytest.mark.slow
@pytest.mark.parametrize("program", [("table-evals", "run", "--out", "a"), ("lm_eval", "run")], ids=lambda one: one[0])
def test_a_run_that_stops(program, run, serve):
    server = serve(lambda request: Raw(401, {"error": {"message": f"Wrong key: {everything_in(request)}"}}))
    flags = ["--tasks", "hctqa_real", "--model", "local-chat-completions"]
    assert "Wrong key" in run(*program, *flags, "--model_args", as_pairs(arguments(server, "model")), fails=True)


@pytest.mark.slow
def test_a_command_that_is_mistyped(run, serve):
    flags = ["--tasks", "hctqa_real", "--model", "local-chat-completions", "--model_args"]
    run("lm_eval", *flags, f'{{"model": "m", "api_key": "{PLANTED}-1",}}', fails=True)
    run("table-evals", "run", "--out", "a", *flags, "model=m,", f"api_key={PLANTED}-2", fails=True)
    run("lm_eval", *flags, f"model=m,base_url={serve(careless).url}, api_key={PLANTED}-3", "--output_path", "b")


def test_a_key_of_digits_is_taken_out_of_a_reply(serve):
    server = serve(lambda request: str(request["headers"]))
    results = served(CUSTOM, server, data=EXAMPLE, model_args={"api_key": "12345678987654321"})
    assert "Bearer [redacted]" in str(results["samples"])


@pytest.mark.slow
def test_a_function_that_raises_with_a_key(run, serve, tmp_path):
    server = serve(lambda request: Raw(403))
    script = f"""import os, requests, table_evals
def ask(turn):
    if turn.id == "price":
        requests.get("{server.url}/ask?alt=json&key={PLANTED}-query").raise_for_status()
    if turn.id == "rolls":
        raise ValueError("Wrong key " + os.environ["OPENROUTER_API_KEY"])
    return "7"
print(table_evals.evaluate(ask, "{CUSTOM}", data={str(EXAMPLE)!r}, out="a"))"""
    run("python", "-c", script)
    assert "key=[redacted]" in readable(tmp_path / "a" / "report.html")


@pytest.mark.parametrize(
    "message",
    [
        "GET https://example.com/v1?api-key=SECRET failed",
        "https://SECRET:@example.com/v1",
        "https://SECRET@example.com/v1",
        "postgresql://ada:SECRET@db/shop",
        "{'Authorization': 'Bearer SECRET123'}",
        '{"x-api-key": "SECRET"}',
        "x-goog-api-key: SECRET",
        "model=m,api_key=SECRET,seed=1",
        "Incorrect key sk-proj-SECRETabcdefghijklmnopqrstuvwxyz.",
    ],
)
def test_a_secret_that_was_never_given_is_known_by_its_shape(message):
    assert "SECRET" not in redact(message)


@pytest.mark.parametrize("text", ["max_tokens=1024,eos_token=<s>", "https://example.com/a?page=2", "a bearer of news"])
def test_other_text_stays(text):
    assert redact(text) == text


def test_an_answer_that_looks_like_a_secret_is_scored_as_it_was_written():
    assert redact_reply('["https://example.com/?code=A17"]') == '["https://example.com/?code=A17"]'


def test_a_header_that_holds_a_name_changes_no_answer_and_no_name(serve, tmp_path):
    server = serve(lambda request: '["customer-analytics"]')
    header = {"X-Team": "customer-analytics", "X-Deployment": "llama-3-8b", "X-Auth-Version": "v-two"}
    data = towns(tmp_path / "set", 1, "customer-analytics")
    results = served(CUSTOM, server, data=data, model_args={"model": "llama-3-8b", "header": header})
    assert metrics(results)["f1"] == 1
    assert results["config"]["model_args"]["model"] == "llama-3-8b"
    assert set(results["config"]["model_args"]["header"].values()) == {"[redacted]"}
    assert redact("No such team: customer-analytics") == "No such team: [redacted]"


def configured(folder, **model):
    (folder / "config.yaml").write_text(json.dumps({"model": model, "enabled_tools": ["answer"]}), encoding="utf-8")
    choice = configured_model(AgentOptions(agent_config=folder / "config.yaml"))
    return choice.backend, json.loads(choice.arguments)


@pytest.mark.parametrize("name", ["azure/gpt-4.1", "openrouter/anthropic/claude-opus-4", "bedrock/anthropic.claude-v2"])
def test_longdas_config_sends_its_key_to_the_provider_that_it_names(name, tmp_path):
    assert configured(tmp_path, id=name, api_key="k-1") == ("litellm", {"model": name, "api_key": "k-1"})


def test_longdas_placeholder_leaves_the_key_to_the_providers_variable(tmp_path):
    found = configured(tmp_path, id="openai/gpt-4.1", api_key="YOUR_API_KEY_HERE")
    assert found == ("openai-chat-completions", {"model": "gpt-4.1"})
    _, given = configured(tmp_path, id="gpt-4.1", api_key="your-api-key-here", api_base="https://api.openai.com/v1")
    assert "api_key" not in given


def test_another_providers_server_never_gets_openais_key(cli, serve, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{PLANTED}-of-openai")
    server = serve(lambda request: "<code>final_answer(1)</code>")
    configured(tmp_path, id="deepseek/deepseek-chat", api_base=f"{server.url}/v1")
    cli("run", "--tasks", "longda_stc", "--agent-config", tmp_path / "config.yaml", UNSAFE, "--out", tmp_path / "run")
    assert PLANTED not in str(server.requests + server.questions)
    assert "\nExpected Answer Structure: single_number\n" in prompt_of(server.requests[0])
