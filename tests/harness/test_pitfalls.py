"""What people who run evaluations trip over, one test each."""

import json
import os
import socket
import subprocess
import sys

import datasets
import evaluate as hf_evaluate
import pytest
from support import EXAMPLE, json_lines, write_set
from support.models import Chat, evaluate, manager, metrics, oracle, served, signature, transcripts
from support.server import Raw, prompt_of

import table_evals
from table_evals import catalogue
from table_evals.errors import InputError, ModelError
from table_evals.prompting import package_folder
from table_evals.scoring import hctqa

CUSTOM, LONG, SCITARC = "table_evals_custom", "longtablebench_md_8k", "scitarc_none_language"


def test_no_task_stops_at_a_blank_line():
    names = [
        name for name, config in catalogue.read().items() if name in ("hctqa_real", LONG, SCITARC, "longda", CUSTOM)
    ]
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


@pytest.mark.slow
@pytest.mark.parametrize("content", [None, "", " \n"])
def test_null_or_blank_content_is_unanswered_and_a_dialogue_goes_on(serve, content):
    gold = oracle(CUSTOM, data=EXAMPLE)
    server = serve(lambda request: gold(prompt_of(request)) if len(request["messages"]) > 2 else content)
    scores = metrics(served(CUSTOM, server, data=EXAMPLE))
    assert (scores["f1"], scores["answered"]) == (0.1, 0.1)


def test_every_item_reports_every_metric():
    results = evaluate("hctqa_real", Chat(lambda prompt: "Oslo || 12" if "Which town, and" in prompt else "No Answer"))
    assert len({tuple(sample["metrics"]) for sample in results["samples"]["hctqa_real"]}) == 1
    scores = metrics(results)
    assert (scores["f1"], scores["skipped"], scores["f1_corrected"], scores["answered"]) == (1, 0.75, 0.25, 0.25)


def test_an_overlong_prompt_keeps_its_instructions_and_is_counted():
    model = Chat("[]", max_length=600)
    scores = metrics(
        evaluate("longtablebench_xml_128k", model, turns="single", harness={"gen_kwargs": "max_gen_toks=50"})
    )
    assert scores["truncated"] > 0 and scores["too_long"] == 0
    assert all(p.startswith("<system> Answer the user's") and len(model.tok_encode(p)) <= 550 for p in model.prompts)


def test_a_budget_that_fills_the_window_stops_before_the_first_request():
    with pytest.raises(InputError, match=r"1024 tokens.*window of 1024.*max_gen_toks"):
        evaluate(LONG, model := Chat("[]", max_length=1024))
    assert model.prompts == []


def test_a_servers_refusal_is_never_scored_or_judged(serve):
    refusal = Raw(400, {"error": {"message": "This model's maximum context length is 8 tokens. Answer: 28.2"}})
    server = serve(lambda request: refusal if "10 GB" in prompt_of(request) else "Answer: x")
    judge = serve(lambda request: '{"score": 1}')
    option = {"model": "local-chat-completions", "model_args": judge.arguments()}
    scores = metrics(served(SCITARC, server, judge=option, model_args={"num_concurrent": 4}))
    assert (scores["too_long"], scores["judge_acc"], scores["exact_match"]) == (1 / 8, 7 / 8, 0)
    assert len(judge.requests) == 7 and "maximum context" not in str(judge.requests)
    with pytest.raises(ModelError, match=r"Every request .* failed.*maximum context"):
        served(SCITARC, serve(lambda request: refusal))


def test_a_template_with_no_system_role_still_gets_the_instructions():
    results = evaluate("hctqa_real", model := Chat("7", system=False))
    assert all(
        prompt.startswith("<user> Answer from the table, with || between values. Look.") for prompt in model.prompts
    )
    assert "|system:folded|" in signature(results)
    with pytest.raises(InputError, match="history_role=system cannot be used"):
        evaluate(LONG, model, history_role="system")


@pytest.mark.slow
def test_two_models_with_one_cache_path_keep_their_own_replies(serve, tmp_path):
    server = serve(lambda request: {"good": "[3.8]", "bad": "[0]"}[request["model"]])
    for name, f1 in (("good", 1), ("bad", 0), ("good", 1)):
        given = {"limit": 1, "use_cache": str(tmp_path / "db")}
        assert metrics(served(CUSTOM, server, model_args={"model": name}, data=EXAMPLE, harness=given))["f1"] == f1
    assert len(server.requests) == 2


def test_the_request_cache_never_replays_old_settings(tmp_path, monkeypatch):
    monkeypatch.setattr("lm_eval.caching.cache.PATH", str(tmp_path))
    for form, budget in (("md", 5), ("xml", 6)):
        given = {"cache_requests": True, "gen_kwargs": {"max_gen_toks": budget}}
        evaluate(CUSTOM, model := Chat("[]"), data=EXAMPLE, format=form, harness=given)
        assert (model.settings[0]["max_gen_toks"], "<cell" in model.prompts[0]) == (budget, form == "xml")


@pytest.mark.parametrize("rank", [0, 1])
def test_a_process_with_no_item_is_refused_on_every_rank(rank):
    model = Chat("[]")
    model._rank, model._world_size = rank, 2
    with pytest.raises(InputError, match=r"1 items for 2 processes.*Raise --limit"):
        evaluate(CUSTOM, model, data=EXAMPLE, harness={"limit": 1})


@pytest.mark.slow
@pytest.mark.parametrize("limit", [None, 4])
def test_groups_weigh_items_as_the_paper_does(limit):
    gold = oracle("longtablebench_md")
    model = Chat(lambda prompt: gold(prompt) if "vessels:" in prompt.lower() or "<root>" in prompt else "[0]")
    results = evaluate("longtablebench", model, harness={"limit": limit})
    samples = [sample for part in results["samples"].values() for sample in part]
    for metric in ("f1", "f1_corrected"):
        tiers = [[s[metric] for s in samples if s["doc"]["facets"]["length"] == n] for n in ("8k", "32k", "128k")]
        means = [sum(tier) / len(tier) for tier in tiers]
        assert metrics(results, "longtablebench")[metric] == pytest.approx(sum(means) / 3)
        assert metrics(results, "longtablebench_32k")[metric] == pytest.approx(means[1]) and len(set(means)) > 1
    by_format = evaluate("longtablebench_md", model, harness={"limit": limit})
    scores = [sample["f1"] for part in by_format["samples"].values() for sample in part]
    assert metrics(by_format, "longtablebench_md")["f1"] == pytest.approx(sum(scores) / len(scores))


@pytest.mark.slow
def test_predict_only_calls_no_judge_and_its_samples_give_the_full_scores(serve, cli, tmp_path):
    model = serve(lambda request: "```python\nprint(28.2)\n```")
    judge = serve(lambda request: json.dumps({"score": int('Ground Truth: "28.2"' in prompt_of(request))}))
    option = json.dumps({"model": "local-chat-completions", "model_args": judge.arguments()})
    command = ["run", "--tasks", "scitarc_none_code", *model.flags(), "--judge", option, "--confirm_run_unsafe_code"]
    cli(*command, "--out", tmp_path / "later", "--predict_only")
    assert judge.requests == []
    cli(*command, "--out", tmp_path / "full")
    (later,) = json_lines(cli("judge", tmp_path / "later", *judge.flags(), "--json"))
    (full,) = json_lines(cli("score", tmp_path / "full", "--json"))
    assert (later["metrics"], later["signature"]) == (full["metrics"], full["signature"])
    assert (full["metrics"]["judge_acc"], full["judge"]) == (1 / 8, "served")


@pytest.mark.slow
def test_non_ascii_text_survives_a_locale_that_is_not_utf8(serve, tmp_path):
    data = write_set(tmp_path / "set", [{"question": "Où?", "answer": "表"}], {"t.csv": "é\n表\n"})
    server = serve(lambda request: '\ud800 ["表"]' if "| 表 |" in prompt_of(request) else "")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = ["run", "--tasks", CUSTOM, "--data", data, *server.flags(), "--out", tmp_path / "run"]
    subprocess.run([sys.executable, "-m", "table_evals", *command], env=os.environ | ascii_only, check=True)
    assert list(table_evals.load_results(tmp_path / "run")["f1"]) == [1]


def test_a_right_number_spelt_another_way_is_right():
    assert (
        hctqa.corrected("$1,250.00", "{1250}").f1
        == table_evals.reward("structured_f1")(['["1,250.00"]'], ["[1250]"])[0]
        == 1
    )


@pytest.mark.parametrize("name", ["hct_f1", "structured_f1", "answer_match", "tolerance_match"])
def test_a_wrong_number_that_looks_right_is_wrong(name):
    assert table_evals.reward(name)(["25", "-5", "5"], ["5"] * 3) == [0, 0, 1]


def test_a_metric_loads_with_no_network(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it opened a connection"))
    for metric in (table_evals.load_metric("hct_f1"), hf_evaluate.load(str(package_folder("metrics") / "hct_f1"))):
        assert metric.compute(predictions=[None, "7"], references=["{7}"] * 2, rules="corrected")["f1"] == 0.5


def test_a_built_dataset_is_plain_files_and_mixed_golds_read_back(cli, tmp_path):
    cli("build", "longtablebench", "--out", tmp_path / "built")
    assert {path.suffix for path in (tmp_path / "built").rglob("*.*")} == {".md", ".parquet"}
    built = datasets.load_dataset(str(tmp_path / "built"), "8k", split="test", cache_dir=str(tmp_path))
    golds = [json.loads(gold) for row in built for gold in row["references"]]
    assert [340, 410, 265] in golds and ["ferry", "ferry", "tug"] in golds and any(isinstance(g, dict) for g in golds)


def test_a_server_that_fails_late_keeps_what_was_finished(serve, tmp_path):
    gold = oracle(CUSTOM, data=EXAMPLE)
    server = serve(lambda request: gold(prompt_of(request)) if len(server.requests) <= 4 else Raw(503, "overloaded"))
    with pytest.raises(ModelError, match=r"HTTP 503: overloaded.*kept in"):
        served(CUSTOM, server, data=EXAMPLE, resume=tmp_path)
    server.respond, server.requests = lambda request: gold(prompt_of(request)), []
    assert metrics(served(CUSTOM, server, data=EXAMPLE, resume=tmp_path))["f1"] == 1
    assert len(server.requests) == 2


@pytest.mark.slow
@pytest.mark.parametrize("verdict", ["", '{"scor": 1}', '{"score": 10}', "Score: 1st place"])
def test_an_unreadable_verdict_is_counted_apart_and_kept(serve, verdict, caplog):
    judge = serve(lambda request: verdict)
    results = evaluate(
        SCITARC, Chat("Answer: x"), judge={"model": "local-chat-completions", "model_args": judge.arguments()}
    )
    assert (metrics(results)["judge_unscored"], metrics(results)["judge_acc_corrected"]) == (1, 0)
    assert [request["max_tokens"] for request in judge.requests] == [512] * 8 + [1024] * 8
    assert transcripts(results)["q_0"]["outcome"]["verdict"]["replies"] == [verdict] * 2
    assert "8 of 8 items got no readable verdict" in caplog.text


def test_code_that_never_ends_costs_one_question():
    model = Chat(lambda prompt: "print(28.2)" if "10 GB" in prompt else "while True: pass")
    results = evaluate("scitarc_none_code", model, code_timeout=1, harness={"limit": 2})
    assert metrics(results)["exact_match"] == 0.5 and transcripts(results)["q_0"]["outcome"]["program"] == "time-out"
