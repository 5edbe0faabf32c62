"""What users stored with an earlier release must open. Add to `stored/`, and never change what is there."""

import json
import pickle
import shutil

import datasets
import pytest

import table_evals
from support import ROOT, json_lines
from support.models import Chat, evaluate, metrics
from table_evals.core import registry
from table_evals.errors import InputError

STORED = ROOT / "tests" / "stored"


def test_a_version_1_run_is_scored_as_it_was(cli):
    expected = json.loads((STORED / "v1" / "scores.json").read_text(encoding="utf-8"))
    found = {line["task"]: line["metrics"] for line in json_lines(cli("score", STORED / "v1" / "run", "--json"))}
    assert len(expected) == 5
    for task, scores in expected.items():
        assert {name: found[task][name] for name in scores} == pytest.approx(scores)


def test_a_version_1_generated_set_resumes_from_a_version_1_store(tmp_path):
    folder = shutil.copytree(STORED / "v1", tmp_path / "v1")
    model = Chat(lambda prompt: pytest.fail("a stored reply was asked for again"))
    assert (
        metrics(evaluate("table_evals_custom", model, data=folder / "set", resume=folder, model_id="stored"))["f1"] == 1
    )


def test_a_version_1_dataset_loads(tmp_path):
    dataset = datasets.load_dataset(str(STORED / "v1" / "dataset"), split="test", cache_dir=str(tmp_path))
    assert list(dataset["reference"]) == ["14.5", "[10.5, 4]", "2"]


def test_a_format_from_the_future_is_refused(tmp_path):
    folder = shutil.copytree(STORED / "v1" / "set", tmp_path / "set")
    (folder / "set.json").write_text('{"format": 2}', encoding="utf-8")
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        evaluate("table_evals_custom", Chat("x"), data=folder)


def test_a_version_2_run_opens_whole_and_its_store_resumes(cli, serve, tmp_path):
    (line,) = json_lines(cli("score", STORED / "v2" / "run", "--json"))
    assert (line["n"], line["metrics"]["f1"], line["mark"], line["weights"]["model_id"]) == (3, 1, "", "stored")
    folder = shutil.copytree(STORED / "v2" / "run", tmp_path / "run")
    server = serve(lambda request: pytest.fail("a stored reply was asked for again"))
    flags = ["--data", STORED / "v1" / "set", "--model-id", "stored", "--out", folder]
    assert "f1 1.0000" in cli("run", "--tasks", "table_evals_custom", *server.flags(), *flags)
    assert "|dropped:seed|" in json_lines(cli("score", folder, "--json"))[0]["signature"]


def test_a_version_3_run_of_programs_with_examples_and_repeats_opens_whole_and_its_store_resumes(cli, serve, tmp_path):
    (line,) = json_lines(cli("score", STORED / "v3" / "run", "--json"))
    figures = {name: line["metrics"][name] for name in ("f1", "pass_at_k", "attempts")}
    assert figures == pytest.approx(json.loads((STORED / "v3" / "scores.json").read_text(encoding="utf-8")))
    assert line["mark"] == ""
    assert line["dollars"] > 0
    folder = shutil.copytree(STORED / "v3" / "run", tmp_path / "run")
    server = serve(lambda request: pytest.fail("a stored reply was asked for again"))
    flags = ["--data", STORED / "v1" / "set", "--model-id", "stored", "--out", folder, "--gen_kwargs", "temperature=1"]
    flags += ["--method", "sql", "--shots", 1, "--repeats", 2]
    assert f"f1 {figures['f1']:.4f}" in cli("run", "--tasks", "table_evals_custom", *server.flags(), *flags)


def test_a_version_4_run_of_an_agent_opens_whole_and_its_store_resumes(cli, serve, tmp_path):
    items = table_evals.load_results(STORED / "v4" / "run")
    assert (list(items["tool_calls"]), set(items["mark"])) == ([2, 2, 2], {""})
    assert all(steps[1]["output"].isdigit() for steps in items["steps_detail"])
    folder = shutil.copytree(STORED / "v4" / "run", tmp_path / "run")
    server = serve(lambda request: pytest.fail("a stored reply was asked for again"))
    flags = ["--data", STORED / "v1" / "set", "--model-id", "stored", "--method", "agent", "--out", folder]
    cli("run", "--tasks", "table_evals_custom", *server.flags(), *flags)
    assert list(table_evals.load_results(folder)["tool_seconds"])[-3:] == list(items["tool_seconds"])


def test_training_rows_of_version_1_lead_to_their_tables():
    row = json.loads((STORED / "v4" / "training_row.json").read_text(encoding="utf-8"))
    with table_evals.environment("table_evals_custom", data=STORED / "v1" / "set") as environment:
        environment.reset(**row)
        assert environment.run_sql("SELECT 1 AS n") == "n\n1\n(1 row)"


def test_a_functions_run_on_an_analysts_set_resumes_and_its_rows_for_trl_open(tmp_path):
    stored = STORED / "pipeline"
    folder = shutil.copytree(stored / "run", tmp_path / "run")
    before = table_evals.load_results(folder)
    assert (len(before), before["f1"].sum(), before["latency"].notna().all()) == (6, 1, True)
    again = table_evals.evaluate(
        lambda turn: pytest.fail("asked again"),
        "table_evals_custom",
        data=stored / "set",
        out=folder,
        model_id="stored",
    )
    assert again["table_evals_custom"]["f1"] == pytest.approx(1 / 6)
    rows = datasets.load_dataset(str(stored / "built"), split="test", cache_dir=str(tmp_path / "cache"))
    assert table_evals.reward("question_set_f1")(completions=rows["completion"], reference=rows["reference"]) == [1] * 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("benchmark", "params"),
    [("longda", ""), ("scitarc", ", plan: none, execution: language")],
    ids=["longda", "scitarc"],
)
def test_a_task_file_that_was_copied_from_an_earlier_release_runs(tmp_path, benchmark, params):
    template = STORED / "published" / f"{benchmark}_template_yaml"
    text = f"include: {template}\ntask: mine\ndataset_kwargs: {{benchmark: {benchmark}{params}}}\n"
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
    figures = metrics(evaluate("mine", Chat("<code>final_answer(1)</code>"), include=[tmp_path]))
    definition = registry.definition(benchmark)
    assert (figures[definition.headline[1]], figures["failed"]) == (0, 0)


def test_a_reward_that_an_earlier_release_pickled_still_scores():
    pickled = (
        b"ccopy_reg\n_reconstructor\np0\n(ctable_evals.hub.rewards\nReward\np1\nc__builtin__\nobject\np2\nNtp3\nRp4\n"
        b"(dp5\nV__name__\np6\nVhct_f1\np7\nsb."
    )
    assert pickle.loads(pickled)(completions=["7", "8"], reference=["{7}", "{7}"]) == [1, 0]


def test_a_version_1_early_stop_opens_as_an_estimate_with_its_verdict(cli):
    base, stopped = (STORED / "early_stop_1" / name for name in ("base", "stopped"))
    (line,) = json_lines(cli("score", stopped, "--json"))
    assert (line["n"], line["partial"], line["mark"]) == (20, False, "an estimate from 80.0% of its 25 items")
    compared = json_lines(cli("compare", base, stopped, "--json"))[0]
    assert compared["p_value"] == pytest.approx(line["early_stop"]["figure"]["p_value"])
