"""What earlier releases named and stored must keep working. Add to `stored/`, and never change what is there."""

import argparse
import inspect
import json
import pickle
import shutil
import warnings
from dataclasses import fields
from importlib import import_module

import datasets
import evaluate as hf_evaluate
import pytest

import table_evals
from support import ROOT, json_lines
from support.models import Chat, evaluate, metrics
from table_evals import api, moved
from table_evals.cli.main import parser
from table_evals.core import registry
from table_evals.errors import InputError
from table_evals.hub.metric_specs import metric_names

STORED = ROOT / "tests" / "stored"


def command_names(command, prefix="table-evals"):
    for action in command._actions:
        yield from (f"{prefix} {flag}" for flag in action.option_strings)
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from command_names(inner, f"{prefix} {name}")


def public_names():
    functions = [getattr(table_evals, name) for name in table_evals.__all__[1:]]
    return {
        *(f"task {name}" for name in (*registry.tasks(), *registry.groups())),
        *(f"result {one.name} {metric.name}" for one in registry.definitions() for metric in one.all_metrics),
        *(f"option {name}" for name in registry.option_meanings()),
        *(f"metric {name}" for name in metric_names()),
        *(f"api {name}" for name in api.__all__),
        *(f"definition {field.name}" for field in fields(api.Definition)),
        *(f"{f.__name__} {n} {name}" for f in functions for n, name in enumerate(inspect.signature(f).parameters)),
        *command_names(parser()),
    }


def as_promised(name):
    """The place of a parameter that can only be given by name is no promise."""
    owner, *words = name.split()
    if owner not in table_evals.__all__:
        return name
    parameter = inspect.signature(getattr(table_evals, owner)).parameters[words[1]]
    return f"{owner} {words[1]}" if parameter.kind >= parameter.KEYWORD_ONLY else name


def test_every_released_name_still_exists_and_every_new_one_is_recorded():
    lists = [path.read_text(encoding="utf-8") for path in STORED.glob("public_names*.txt")]
    recorded = {name for text in lists for name in text.splitlines()}
    assert set(map(as_promised, public_names())) == set(map(as_promised, recorded))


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


@pytest.mark.parametrize("path", sorted((STORED / "published").glob("*.py")), ids=lambda path: path.stem)
@pytest.mark.parametrize("rules", ["paper", "corrected"])
def test_a_metric_that_an_earlier_release_published_gives_what_ours_does(path, rules):
    given = {"predictions": ["```json\n[7]\n```", "[8]", "7"], "references": ["[7]", "[8]", "7"], "rules": rules}
    if path.stem == "judge_score":
        given |= {"questions": ["q"] * 3, "judge": lambda prompts: [f"Score: {int('[8]' in p)}" for p in prompts]}
    with warnings.catch_warnings(action="ignore"):
        theirs = hf_evaluate.load(str(path), keep_in_memory=True).compute(**given)
        assert theirs == table_evals.load_metric(path.stem).compute(**given)
    assert any(theirs.values())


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


@pytest.mark.parametrize("old", moved.MOVED)
def test_an_old_import_path_gives_the_moved_module_itself(old):
    assert import_module(old) is import_module(moved.MOVED[old])


def test_a_reward_that_an_earlier_release_pickled_still_scores():
    pickled = (
        b"ccopy_reg\n_reconstructor\np0\n(ctable_evals.rewards\nReward\np1\nc__builtin__\nobject\np2\nNtp3\nRp4\n"
        b"(dp5\nV__name__\np6\nVhct_f1\np7\nsb."
    )
    assert pickle.loads(pickled)(completions=["7", "8"], reference=["{7}", "{7}"]) == [1, 0]


def test_a_module_in_a_moved_package_is_not_loaded_twice():
    assert import_module("table_evals.agent.config") is import_module("table_evals.benchmarks.longda.agent.config")
