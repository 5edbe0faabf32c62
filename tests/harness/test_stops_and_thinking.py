"""Where a reply ends, and what is done with the thinking in it."""

import pytest

from support import EXAMPLE
from support.models import Chat, evaluate, manager, metrics, oracle, transcripts

CUSTOM = "table_evals_custom"
LONG = "longtablebench_md_8k"
SCITARC = "scitarc_none_language"


def test_no_task_stops_at_a_blank_line():
    names = ["hctqa_real", LONG, SCITARC, "longda", CUSTOM]
    for task in manager(data=EXAMPLE).load(names)["tasks"].values():
        assert task.config.generation_kwargs["until"] == [] and task.config.generation_kwargs["max_gen_toks"] >= 128


def test_no_stop_string_ends_a_reply_inside_its_reasoning():
    model = Chat("<think>STOP [9]</think>[3.8] STOP [1]")
    given = {"limit": 1, "gen_kwargs": {"until": ["STOP"]}}
    assert metrics(evaluate(CUSTOM, model, data=EXAMPLE, reasoning=500, harness=given))["f1"] == 1
    assert (model.settings[0]["until"], model.settings[0]["max_gen_toks"]) == ([], 1524)


def test_a_stop_string_that_cut_the_reasoning_is_withdrawn():
    model = Chat(lambda prompt: "<think>so " if model.settings[-1]["until"] else "<think>so STOP</think>[3.8]")
    given = {"limit": 1, "gen_kwargs": {"until": ["STOP"]}}
    assert metrics(evaluate(CUSTOM, model, data=EXAMPLE, harness=given))["f1"] == 1


def test_a_draft_in_the_reasoning_is_not_scored_or_remembered():
    gold = oracle(LONG)
    model = Chat(lambda prompt: f"<answer>['draft']</answer></think>{gold(prompt)}", opening="<think>\n")
    results = evaluate(LONG, model, reasoning=100)
    assert metrics(results) == metrics(evaluate(LONG, Chat(gold)))
    assert not any("draft" in prompt for prompt in model.prompts)
    assert "draft" in transcripts(results)["8k/multi/Multi-0"]["steps"][0]["raw"]


@pytest.mark.parametrize(("reply", "opening"), [("<think>[3.8]", ""), ("[3.8]", "<think>\n")])
def test_reasoning_that_never_ends_is_no_answer(reply, opening, caplog):
    scores = metrics(evaluate(CUSTOM, Chat(reply, opening=opening), data=EXAMPLE, harness={"limit": 1}))
    assert (scores["f1"], scores["answered"], scores["unfinished"]) == (0, 0, 1)
    assert "option `reasoning`" in caplog.text
