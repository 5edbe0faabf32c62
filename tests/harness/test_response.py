"""A user's own agent reports its usage and its steps."""

import runpy
import sys

import pytest

import table_evals
from support import ROOT, json_lines
from support.agents import FINAL, QUERY, RESULT, call, calling, in_turn, town_set
from support.asking import block
from table_evals.errors import InputError

CUSTOM = "table_evals_custom"


@pytest.mark.parametrize(
    ("returned", "tokens", "dollars"),
    [
        (1550, None, None),
        (table_evals.Response(1550), None, None),
        (table_evals.Response([1550], input_tokens=3000, output_tokens=500), (6000, 1000), 0.008),
        (table_evals.Response(FINAL, input_tokens=3000, dollars=0.25), (6000, 0), 0.5),
    ],
)
def test_a_functions_usage_is_its_own_or_none(cli, tmp_path, returned, tokens, dollars):
    options = {"data": town_set(tmp_path / "set", 2), "price": "1,2", "out": tmp_path / "run", "model_id": "mine"}
    for function in (lambda turn: returned, lambda turn: pytest.fail("asked again")):
        assert table_evals.evaluate(function, CUSTOM, **options)[CUSTOM]["f1"] == 1
        (line,) = json_lines(cli("score", tmp_path / "run", "--json"))
        assert line.get("dollars") == pytest.approx(dollars)
        assert (line.get("tokens") and (line["tokens"]["prompt"], line["tokens"]["reply"])) == tokens


def test_steps_of_any_shape_are_shown(tmp_path):
    steps = ["Looked.", {"title": "Query", "code": QUERY, "output": [1550], "tool": "db"}, 7]
    table_evals.evaluate(
        lambda turn: table_evals.Response(1, steps=steps), CUSTOM, data=town_set(tmp_path / "set"), out=tmp_path / "run"
    )
    shown = [tuple(step.values()) for step in table_evals.load_results(tmp_path / "run")["steps_detail"][0]]
    assert shown == [
        ("Step 1", "Looked.", "", "", ""),
        ("Query", "tool: db", QUERY, "[1550]", ""),
        ("Step 3", "7", "", "", ""),
    ]


@pytest.mark.parametrize("given", [{"input_tokens": -1}, {"output_tokens": 1.5}, {"dollars": "3"}, {"steps": "one"}])
def test_a_wrong_field_is_named(given):
    with pytest.raises(InputError, match=next(iter(given))):
        table_evals.Response(1, **given)


@pytest.mark.parametrize("asks", [block(QUERY), {"role": "assistant", "content": None, "tool_calls": [call()]}])
def test_a_function_can_be_the_model_of_our_agent(tmp_path, asks):
    def function(turn):
        return 1550 if turn.messages[-1]["content"].endswith(RESULT) else asks

    figures = table_evals.evaluate(function, CUSTOM, data=town_set(tmp_path), method="agent")[CUSTOM]
    assert (figures["f1"], figures["tool_calls"]) == (1, 1)


def test_the_example_wraps_an_agent(serve, tmp_path, monkeypatch):
    server = serve(in_turn(calling(call("search_rows", {"table": "towns", "text": "oslo"})), FINAL))
    flags = ["--data", town_set(tmp_path / "set"), "--model", "m", "--base-url", server.url, "--price", "1,1"]
    monkeypatch.setenv("OPENAI_API_KEY", "invented")
    monkeypatch.setattr(sys, "argv", list(map(str, ["own_agent.py", *flags, "--out", tmp_path / "run"])))
    runpy.run_path(ROOT / "examples" / "own_agent.py", run_name="__main__")
    (item,) = table_evals.load_results(tmp_path / "run").itertuples()
    assert (item.f1, item.prompt_tokens, item.dollars) == (1, 200, pytest.approx(214e-6))
    assert item.steps_detail[0]["output"] == "town,code,people\nOslo,007,1200\n"
