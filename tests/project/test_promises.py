"""What earlier releases named and stored must keep working. Add to `stored/`, and never change what is there."""

import argparse
import inspect
import json
import shutil
from dataclasses import fields

import datasets
import pytest
from support import ROOT, json_lines
from support.models import Chat, evaluate, metrics
from table_evals.lm_eval_tasks.generate import VERSIONS

import table_evals
from table_evals import catalogue
from table_evals.benchmarks import benchmark_class
from table_evals.cli.main import parser
from table_evals.errors import InputError
from table_evals.hub.loading import METRICS
from table_evals.options import Options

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
        *(f"task {name}" for name in catalogue.read()),
        *(f"result {name} {metric.name}" for name in VERSIONS for metric in benchmark_class(name).metrics),
        *(f"option {option.name}" for option in fields(Options)),
        *(f"metric {name}" for name in METRICS),
        *(f"{f.__name__} {n} {name}" for f in functions for n, name in enumerate(inspect.signature(f).parameters)),
        *command_names(parser()),
    }


def test_every_released_name_still_exists_and_every_new_one_is_recorded():
    lists = [path.read_text(encoding="utf-8") for path in STORED.glob("public_names*.txt")]
    assert public_names() == {name for text in lists for name in text.splitlines()}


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
