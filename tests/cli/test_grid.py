"""Lists for --format, --method and --perturb, and what a run costs."""

import re

import pytest
from lm_eval.models.openai_completions import LocalChatCompletion

from support import json_lines, write_set
from support.asking import block
from support.server import prompt_of
from table_evals.options import Options, Price
from table_evals.results.usage import price_of


@pytest.fixture
def data(tmp_path):
    tables = {f"t{n}.csv": "name,n\nfirst,7\nsecond,8\n" for n in range(4)}
    return write_set(
        tmp_path / "set", [{"tables": name, "question": "First n?", "answer": 7} for name in tables], tables
    )


def first_number(request):
    """Reads the first row that it is shown, or asks for the right one."""
    prompt = prompt_of(request)
    table = re.search(r'CREATE TABLE "(\w+)"', prompt)
    return block(f"SELECT n FROM {table[1]} WHERE name = 'first'") if table else f"[{re.search('[78]', prompt)[0]}]"


def on(data):
    return ["run", "--tasks", "table_evals_custom", "--data", data]


def rows(printed):
    """Return the rows of the grid that a run prints last."""
    header, _, *lines = printed[f"\n{printed}".rindex("\ntask ") :].partition("\n\n")[0].splitlines()
    return [dict(zip(re.split("  +", header.strip()), re.split("  +", line.strip()), strict=True)) for line in lines]


def test_each_combination_is_a_run_on_one_load_with_one_grid(cli, serve, data, tmp_path, monkeypatch):
    loads = []
    start = LocalChatCompletion.__init__
    monkeypatch.setattr(LocalChatCompletion, "__init__", lambda self, **given: loads.append(1) or start(self, **given))
    server = serve(first_number)
    out = tmp_path / "out"
    lists = ["--format", "md", "csv", "--method", "direct,sql", "--perturb", "none,shuffle_rows", "--price", "10,1000"]
    command = [*on(data), *server.flags(), "--out", out, *lists]
    printed = cli(*command)
    found = rows(printed)
    assert len(loads) == 1
    assert len(found) == len(list(out.glob("*/*/results_*"))) == 8
    assert [(row["method"], row["perturb"], row["score"][:9], row["drop"][:6]) for row in found[:4]] == [
        ("direct", "none", "f1 1.0000", "-"),
        ("direct", "shuffle_rows", "f1 0.0000", "1.0000"),
        ("sql", "none", "f1 1.0000", "-"),
        ("sql", "shuffle_rows", "f1 1.0000", "0.0000"),
    ]
    assert {(row["tokens read"], row["written"], row["dollars"]) for row in found} == {("400", "28", "$0.0320")}
    assert all(float(row["seconds"]) >= 0 for row in found)
    assert "Not comparable" not in printed
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "Ways of asking" in page
    assert "Not comparable" not in page

    lines = {line["model"]: line for line in json_lines(cli("score", out, "--json"))}
    assert lines["served (csv, direct, shuffle_rows)"]["drop"]["value"] == 1
    assert lines["served (md, sql, plain)"]["dollars"] == pytest.approx(0.032)
    compared = json_lines(cli("compare", out / "md-direct-shuffle_rows", out / "md-sql-shuffle_rows", "--json"))
    assert compared[0]["difference"] == 1

    sent = len(server.requests)
    again = cli(*command)
    assert len(server.requests) == sent + 4  # the first combination checks its stored replies
    assert all(row["seconds"].endswith("+") for row in rows(again))


def test_a_list_of_perturbations_gets_the_plain_run(stored_run, data):
    out = stored_run("run", "[7]", "--perturb", "transpose,empty_rows", data=data)
    assert {path.parent.parent.name for path in out.rglob("results_*")} == {"none", "transpose", "empty_rows"}


def test_the_grid_shows_what_went_unanswered(cli, serve, data, tmp_path):
    flags = ["--method", "direct,sql", "--out", tmp_path / "out", *serve(lambda request: "[7]").flags()]
    printed = cli(*on(data), *flags)
    assert [row["unanswered"] for row in rows(printed)] == ["-", "100.0%"]


def test_a_grid_says_if_its_runs_differ_in_more_than_the_ways(cli, serve, data, tmp_path):
    command = [*on(data), *serve(first_number).flags(), "--out", tmp_path / "o"]
    cli(*command, "--method", "cot,python", "--limit", 2)
    assert "Not comparable, as the runs differ in: items" in cli(*command, "--method", "direct,sql")


def test_a_drop_needs_a_plain_run_with_the_same_model_and_settings(cli, serve, data, tmp_path):
    server = serve(first_number)

    def run(name, *flags):
        return cli(*on(data), *server.flags(), "--out", tmp_path / name, *flags)

    assert "give `--perturb none,shuffle_rows`" in run("shuffled", "--perturb", "shuffle_rows")
    run("plain", "--price", "1,2")
    run("fewer", "--limit", 2)
    assert "drop" not in json_lines(cli("score", tmp_path / "shuffled", tmp_path / "fewer", "--json"))[0]
    assert re.search(r"shuffle_rows .* 1\.0000 \[", cli("score", tmp_path / "shuffled", tmp_path / "plain"))


def test_a_dry_run_counts_each_combination_and_its_money(cli, data):
    command = [*on(data), "--dry-run", "--model", "openai-chat-completions"]
    command += ["--model-args", "model=gpt-4o-mini", "--method", "direct,cot,python"]
    lines = json_lines(cli(*command, "--json"))
    assert [(line["method"], line["requests"], line["reply_budget"]) for line in lines] == [
        ("direct", 4, 4096),
        ("cot", 4, 8192),
        ("python", 4, 4096),
    ]
    assert lines[0]["dollars"] == pytest.approx((0.15 * lines[0]["prompt_tokens"] + 0.6 * 4096) / 1e6)
    assert "Dollars are at $2 and $8" in cli(*command, "--price", "2,8")
    repeated = json_lines(cli(*command, "--json", "--repeats", 8, "--gen_kwargs", "temperature=1"))[0]
    assert (repeated["items"], repeated["requests"], repeated["new_tokens"]) == (4, 32, lines[0]["new_tokens"])


@pytest.mark.parametrize(
    ("backend", "arguments", "price"),
    [
        ("OpenAIChatCompletion", {"model": "gpt-4o-2024-08-06"}, Price(2.5, 10)),
        ("anthropic-chat", {"model": "claude-haiku-4-5"}, Price(1, 5)),
        ("litellm", {"model": "openai/gpt-4o"}, Price(2.5, 10)),
        ("local-chat-completions", {"model": "gpt-4o", "base_url": "https://api.openai.com/v1"}, Price(2.5, 10)),
        ("local-chat-completions", {"model": "gpt-4o", "base_url": "http://127.0.0.1:1/v1"}, None),
        ("openai-chat-completions", {"model": "a-model-of-my-own"}, None),
        ("litellm", {"model": "nobody/nothing"}, None),
        ("vllm", {"pretrained": "gpt-4o"}, None),
    ],
)
def test_only_a_hosted_model_has_a_list_price(backend, arguments, price):
    assert price_of(backend, arguments, Options()) == price
