"""The file that repeats a run."""

import json

import pytest
import yaml

from support import EXAMPLE, ROOT
from support.runs import CUSTOM, scored

KEY = "planted-key-123456"


def run(cli, server, out, *flags, **arguments):
    return cli("run", "--tasks", CUSTOM, "--data", EXAMPLE, *server.flags(**arguments), "--out", out, *flags)


def sent(server):
    return sorted(str({**request, "headers": None}) for request in server.requests if "messages" in request)


@pytest.mark.parametrize(
    "flags",
    [
        (),
        ("--method", "direct,cot", "--seed", 3, "--gen_kwargs", "temperature=0.7", "--limit", 2, "--label", "007"),
        ("--num_fewshot", 1, "--system_instruction", "Be brief: yes", "--format", "csv"),
    ],
)
def test_a_config_sends_the_same_requests_again(cli, serve, tmp_path, flags):
    server = serve(lambda request: "Answer: 3")
    assert f"Config: {tmp_path / 'a' / 'config.yaml'}" in run(cli, server, tmp_path / "a", *flags)
    first = sent(server)
    server.requests.clear()
    printed = cli("run", "--config", tmp_path / "a" / "config.yaml", "--out", tmp_path / "b")
    assert "The signatures are the same" in printed
    assert first and sent(server) == first
    assert (tmp_path / "b" / "config.yaml").read_bytes() == (tmp_path / "a" / "config.yaml").read_bytes()
    assert [one["model"] for one in scored(cli, tmp_path / "a")] == [
        one["model"] for one in scored(cli, tmp_path / "b")
    ]


def test_another_signature_is_named_and_no_config_is_written_over(cli, serve, tmp_path):
    run(cli, serve(lambda request: "3"), tmp_path / "a")
    path = tmp_path / "a" / "config.yaml"
    before = path.read_bytes()
    printed = cli("run", "--config", path, "--format", "csv", "--out", tmp_path / "a")
    assert "The signatures differ" in printed and "format (md against csv)" in printed
    assert path.read_bytes() == before and "format: csv" in (tmp_path / "a" / "config_2.yaml").read_text()


def test_a_key_is_left_out_and_the_mark_of_another_secret_is_never_sent(cli, serve, tmp_path):
    server = serve(lambda request: "3")
    run(cli, server, tmp_path / "a", api_key=KEY)
    assert "api_key" not in (tmp_path / "a" / "config.yaml").read_text()
    cli("run", "--config", tmp_path / "a" / "config.yaml", "--out", tmp_path / "again")
    run(cli, server, tmp_path / "b", "--gen_kwargs", f"access_token={KEY}")
    assert KEY not in (tmp_path / "b" / "config.yaml").read_text()
    repeat = ["run", "--config", tmp_path / "b" / "config.yaml", "--out", tmp_path / "c"]
    assert "`gen_kwargs.access_token`. Put it back" in cli(*repeat, fails=True)
    assert "are the same" in cli(*repeat, "--gen_kwargs", f"access_token={KEY}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle: vllm", "Unknown key 'modle'"),
        ("method: cot", "Put it under `options`"),
        ("options: {metod: cot}", "'metod'"),
        ("options: {method: cott}", "'cott'"),
        ("options: cot", "`options` must be names with their values"),
        ("limit: ten", "`limit` must be a number"),
        ("model_args: [a]", "`model_args` must be"),
        ("tasks: [{task: a}]", "`tasks` must be names"),
        ("model: a\nmodel: b", "given twice"),
        ("config_version: 2", "version"),
        ("- a", "by name"),
        ("a: [", "not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_file(cli, tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
    printed = cli("run", "--config", tmp_path / "mine.yaml", "--out", tmp_path / "run", fails=True)
    assert message in printed and "mine.yaml" in printed and not (tmp_path / "run").exists()


def test_a_stored_config_of_version_1_still_runs(cli, serve, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    path = ROOT / "tests" / "stored" / "config_1" / "config.yaml"
    printed = cli("run", "--config", path, *serve(lambda request: "3").flags(), "--out", tmp_path)
    assert "The signatures" in printed and "base" not in printed  # another model does not get its label
    assert yaml.safe_load((tmp_path / "config.yaml").read_text())["options"] == {
        "method": "cot",
        "data": "examples/bakery",
    }


def test_secrets_in_a_judge_and_in_a_text_of_pairs_are_left_out(cli, serve, tmp_path):
    server = serve(lambda request: "Score: 1")
    pairs = ",".join(f"{name}={value}" for name, value in server.arguments(api_key=KEY).items())
    (tmp_path / "mine.yaml").write_text(yaml.dump({"model": "local-chat-completions", "model_args": pairs}))
    command = ["run", "--config", tmp_path / "mine.yaml", "--tasks", CUSTOM, "--data", EXAMPLE]
    judge = {"model": "local-chat-completions", "model_args": pairs}
    cli(*command, "--judge", json.dumps(judge), "--fewshot_as_multiturn", "false", "--out", tmp_path / "a")
    written = (tmp_path / "a" / "config.yaml").read_text()
    assert "api_key" not in written and "fewshot_as_multiturn: false" in written
    assert "are the same" in cli("run", "--config", tmp_path / "a" / "config.yaml", "--out", tmp_path / "b")
    judge["model_args"] = server.arguments(header={"X-Auth": "hunter"})
    cli(*command, "--judge", json.dumps(judge), "--out", tmp_path / "c")
    assert [path for path in (tmp_path / "c").rglob("*.*") if b"hunter" in path.read_bytes()] == []
