"""`against` and `precision`, from the statistics to a whole run."""

import random
import time

import numpy as np
import pytest
from lm_eval.utils import make_table

import table_evals
from perf.replay import replay, two_models
from perf.stopping import ARCHIVE, replayed, separated_pairs, table_sizes
from support import json_lines
from support.deciding import CUSTOM, number_in, numbers, right_on, run
from support.models import Chat, evaluate, metrics
from support.runs import scored
from support.server import prompt_of, thinker
from table_evals.core.task import Task
from table_evals.errors import InputError
from table_evals.results import boundaries

UNEVEN = [1, 2, 2, 2, 5, 7, 8, 8, 8, 11] * 6  # as HCT-QA's tables


@pytest.fixture
def base(tmp_path):
    """A set of 600 questions on 3 tables, and a run that is right on 80%."""
    data = numbers(tmp_path / "set", 600, tables=3)
    run(data, tmp_path / "base", right_on(0.8), label="base")
    return data, tmp_path / "base"


def ids_in(folder):
    return sorted(table_evals.load_results(folder)["id"])


@pytest.mark.parametrize(("shape", "looks", "constant"), [(0.5, 5, 2.413), (0.5, 20, 2.672), (0.25, 5, 2.136)])
def test_the_boundary_has_the_published_constants(monkeypatch, shape, looks, constant):
    monkeypatch.setattr(boundaries, "_SHAPE", shape)
    assert boundaries._crossing(constant, tuple(range(1, looks + 1))) == pytest.approx(0.05, abs=1e-4)


@pytest.mark.slow
def test_equal_models_are_seldom_called_different_and_intervals_cover():
    rng = np.random.default_rng(0)
    trials = 600
    stops = [replay(rng, *two_models(rng, UNEVEN, score=0.7, gap=0, differ=0.2)) for _ in range(trials)]
    assert sum(stop.reason in ("better", "worse") for stop in stops) <= 0.05 * trials
    assert sum(stop.score.low <= 0.7 <= stop.score.high for stop in stops) >= 0.94 * trials
    stops = [replay(rng, *two_models(rng, UNEVEN, score=0.6, gap=0.15, differ=0.3)[::-1]) for _ in range(trials)]
    assert sum(stop.figure.low <= 0.15 <= stop.figure.high for stop in stops) >= 0.94 * trials
    assert sum(stop.score.low <= 0.75 <= stop.score.high for stop in stops) >= 0.94 * trials
    assert sum(stop.reason == "better" for stop in stops) > 0.8 * trials


def test_a_few_tables_that_break_outright_are_not_called_negligible():
    rng = np.random.default_rng(0)
    baseline, _ = two_models(rng, [8] * 1500, score=0.9, gap=0, differ=0.01)
    broken = baseline.scored(np.where(baseline.clusters % 50 == 0, 0, baseline.values))
    assert {replay(rng, broken, baseline).reason for _ in range(20)} == {"worse"}
    assert replay(rng, baseline, baseline).reason == "negligible"


def test_small_gains_that_a_few_broken_tables_cancel_are_seldom_called_better():
    rng = np.random.default_rng(0)
    baseline, _ = two_models(rng, [8] * 300, score=0.8, gap=0, differ=0.01)
    helped = np.maximum(baseline.values, rng.random(2400) < 0.2)
    changed = baseline.scored(np.where(baseline.clusters % 20 == 0, 0, helped))
    assert changed.mean() < baseline.mean() + 0.005
    assert sum(replay(rng, changed, baseline).reason == "better" for _ in range(100)) <= 3


def test_a_rerun_replaces_an_estimate_that_lost_items(base, tmp_path):
    data, baseline = base
    given = {"against": baseline, "model_id": "m"}
    first, _ = run(data, tmp_path / "new", lambda text: right_on(1)(text) if number_in(text) % 12 else 1 / 0, **given)
    second, _ = run(data, tmp_path / "new", right_on(1), **given)
    assert second["share_of_items"] < first["share_of_items"] < 1
    assert table_evals.gate(tmp_path / "new", against=baseline).passed


@pytest.mark.slow
def test_real_replies_get_the_whole_sets_verdict_and_tabfact_needs_under_a_quarter(real_data):
    pairs = separated_pairs(real_data / ARCHIVE)
    assert len(pairs) >= 12 and all(replayed(found, 20)[0] >= 19 for found in pairs)
    rng = np.random.default_rng(0)
    baseline, better = two_models(rng, table_sizes("tabfact"), score=0.75, gap=0.05, differ=0.25)
    for stop in (replay(rng, better, baseline), replay(rng, better, None, 0.02)):
        assert stop.reason in ("better", "precise") and len(stop.items) < 12_779 / 4


def test_a_run_stops_is_shown_as_an_estimate_and_grows_into_the_whole(base, serve, cli, tmp_path):
    data, baseline = base
    server = serve(lambda request: right_on(0.5)(prompt_of(request)))
    command = ["run", "--tasks", CUSTOM, "--data", data, *server.flags(), "--model-id", "m", "--out", tmp_path / "new"]
    printed = cli(*command, "--against", baseline)
    (line,) = scored(cli, tmp_path / "new")
    stop = line["early_stop"]
    assert line["estimate"] and not line["partial"] and line["n"] == stop["items"] <= stop["asked"] < 150
    assert stop["asked"] == len(server.requests) and stop["tokens_saved"] > 3 * line["tokens"]["prompt"]
    assert (
        "compared with base: worse" in printed and f"an estimate from {line['n'] / 600:.1%} of its 600 items" in printed
    )
    compared = json_lines(cli("compare", baseline, tmp_path / "new", "--json"))[0]
    assert compared["verdict"] == "worse"
    assert [compared[key] for key in ("p_value", "ci_high")] == pytest.approx(
        [stop["figure"][key] for key in ("p_value", "high")]
    )
    assert "The gate failed" in cli("compare", baseline, tmp_path / "new", "--fail-on-regression", "--json", fails=True)

    cli(*command, "--against", baseline)
    assert [one["n"] for one in scored(cli, tmp_path / "new")] == [line["n"]]
    assert "estimate" not in cli(*command)
    assert sorted(number_in(prompt_of(request)) for request in server.requests) == list(range(600))
    cli(*command, "--against", baseline)
    (whole,) = scored(cli, tmp_path / "new")
    assert table_evals.gate(tmp_path / "new", min_score=0).passed
    assert (whole["n"], whole["mark"], whole["estimate"]) == (600, "", False)


def test_which_items_count_does_not_depend_on_whose_reply_came_first(base, tmp_path):
    data, baseline = base

    def slow_when_wrong(text):
        reply = right_on(0.55)(text)
        time.sleep(0.03 * (reply == "[-1]") + random.random() / 200)
        return reply

    in_turn, _ = run(data, tmp_path / "a", right_on(0.55), against=baseline)
    at_once, _ = run(data, tmp_path / "b", slow_when_wrong, against=baseline, concurrency=32)
    in_batches = Chat(right_on(0.55))
    evaluate(CUSTOM, in_batches, data=data, against=baseline)
    run(data, tmp_path / "c", right_on(0.55), against=baseline, seed=1)
    assert ids_in(tmp_path / "a") == ids_in(tmp_path / "b") != ids_in(tmp_path / "c")
    assert in_turn["p_value"] == at_once["p_value"] < 0.05 and len(in_batches.prompts) < 200
    assert at_once["difference_low"] < at_once["difference"] < at_once["difference_high"] <= 0


def test_precision_is_reached_and_a_gate_holds_an_estimate_to_its_interval(base, cli, tmp_path):
    data, baseline = base
    figures, asked = run(data, tmp_path / "new", right_on(0.8), precision=0.08)
    (line,) = scored(cli, tmp_path / "new")
    low, high = line["intervals"]["f1"]
    assert 0.06 < max(figures["f1"] - low, high - figures["f1"]) <= 0.08 and len(asked) < 200
    assert table_evals.gate(tmp_path / "new", min_score=low - 0.001)
    assert "may be below" in table_evals.gate(tmp_path / "new", min_score=low + 0.001).failures[0]
    assert "before it ruled out" in table_evals.gate(tmp_path / "new", against=baseline).failures[0]
    with pytest.raises(InputError, match="an estimate from"):
        run(data, None, right_on(0.8), against=tmp_path / "new")


def test_no_change_is_shown_to_be_negligible_and_passes_the_gate(base, tmp_path):
    data, baseline = base
    figures, _ = run(data, tmp_path / "new", right_on(0.8), against=baseline)
    result = table_evals.gate(tmp_path / "new", against=baseline)
    assert figures["share_of_items"] < 1 and result.passed and result.verdicts == {CUSTOM: "negligible"}


def test_a_run_that_takes_every_look_keeps_its_allowance_for_them(cli, tmp_path):
    data = numbers(tmp_path / "set", 100)
    run(data, tmp_path / "base", right_on(1))
    for name, options in (("plain", {}), ("looked", {"against": tmp_path / "base"})):
        run(data, tmp_path / name, lambda text: [number_in(text)] if number_in(text) > 5 else [-1], **options)
    plain, looked = (
        json_lines(cli("compare", tmp_path / "base", tmp_path / name, "--json"))[0] for name in ("plain", "looked")
    )
    assert plain["n"] == looked["n"] == 100 and plain["p_value"] == 2 * 0.5**6 < 0.05 < looked["p_value"]


def test_each_task_stops_by_itself_on_whole_tables(tmp_path):
    tasks = f"{CUSTOM},table_evals_hct"
    options = {"data": numbers(tmp_path / "set", 60), "count": 900}
    gold = {one.id: one.turns[0].gold for one in Task.named("table_evals_hct", options).questions}
    table_evals.evaluate(lambda turn: gold.get(turn.id, "-1"), tasks, out=tmp_path / "base", **options)
    results = evaluate(tasks, Chat("[-1]"), against=tmp_path / "base", **options)
    counted = [sample["doc"] for sample in results["samples"]["table_evals_hct"]]
    tables = {doc["cluster"] for doc in counted}
    questions = Task.named("table_evals_hct", options).questions
    assert {doc["id"] for doc in counted} == {one.id for one in questions if one.cluster in tables}
    assert len(counted) < 450 and len(results["samples"][CUSTOM]) == 60
    assert "table_evals_hct (estimate from" in make_table(results)


def test_a_model_that_is_found_to_think_is_decided_on_its_finished_replies(base, serve, cli, tmp_path):
    data, baseline = base
    server = serve(thinker(lambda request: right_on(1)(prompt_of(request)), 3000, "hidden"))
    cli("run", "--tasks", CUSTOM, "--data", data, *server.flags(), "--against", baseline, "--out", tmp_path / "new")
    (line,) = scored(cli, tmp_path / "new")
    assert (line["metrics"]["f1"], line["early_stop"]["reason"]) == (1, "better")


def test_a_baseline_that_does_not_fit_is_refused_before_any_request(base, tmp_path):
    data, baseline = base
    run(data, tmp_path / "few", right_on(1), limit=5)
    other = numbers(tmp_path / "other", 600, tables=3)
    path = other / "questions.jsonl"
    path.write_text(path.read_text(encoding="utf-8").replace('"answer": 7}', '"answer": 8}'), encoding="utf-8")
    run(data, tmp_path / "lossy", lambda text: 1 / number_in(text))
    edited = numbers(tmp_path / "edited", 600, tables=3)
    (edited / "tables" / "t0.csv").write_text("a\n9\n", encoding="utf-8")
    for words, folder, options in (
        ("requests failed", data, {"against": tmp_path / "lossy"}),
        ("other data", edited, {"against": baseline}),
        ("does not exist", data, {"against": tmp_path / "nowhere"}),
        ("it lacks q5", data, {"against": tmp_path / "few"}),
        ("another question or gold there \\(q7\\)", other, {"against": baseline}),
        ("cannot go with `shard`", data, {"precision": 0.1, "shard": "1/2"}),
        ("such as 0.02 for two points", data, {"precision": 2}),
    ):
        with pytest.raises(InputError, match=words):
            run(folder, None, lambda text: pytest.fail("it was asked"), **options)
    with pytest.raises(InputError, match="no result for wikitq"):
        evaluate("wikitq", Chat("1"), against=baseline)


def test_agents_dialogues_and_repeats_take_the_options(tmp_path):
    reply = "<code>final_answer(1)</code>"
    assert metrics(evaluate("longda", Chat(reply), precision=0.1))["coverage"] == 0
    options = {"count": 900, "tokens": 600, "repeats": 2, "precision": 0.2}
    model = Chat("[-1]")
    results = evaluate("table_evals_long", model, harness={"gen_kwargs": "temperature=1"}, **options)
    counted = [sample["doc"] for sample in results["samples"]["table_evals_long"]]
    assert 2 * sum(len(doc["questions"]) for doc in counted) == len(model.prompts) and len(counted) < 900
