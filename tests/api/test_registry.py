"""Plug-ins are found through their entry points. One that is broken is named, and costs only itself."""

import sys

import pytest

import table_evals
from support import EXAMPLE, json_lines
from support.models import Chat, evaluate, metrics
from support.plugins import install
from table_evals.core import registry
from table_evals.errors import InputError
from table_evals.harness.discovery import packaged_folder, tasks_folder

IMPORTS = "from support.plugins import *\nfrom table_evals.api import *\n"
BROKEN = {
    "ModuleNotFoundError: No module named 'not_installed'": "import not_installed",
    "SyntaxError": "def (",
    "SystemExit": "raise SystemExit(3)",
    "has no attribute 'DEFINITION'": "",
    "it is a dict, and must be a table_evals.api.Definition": "DEFINITION = {}",
    "`scorers` must have the key `corrected`": "DEFINITION = towns(name='bad', scorers={})",
    "the benchmark name 'hctqa' is taken": "DEFINITION = towns(name='hctqa', tasks=[TaskSpec('x')])",
    "the task name 'longda' is taken by the benchmark longda": "DEFINITION = towns(tasks=[TaskSpec('longda')])",
    "the reward or metric name 'hct_f1' is taken": (
        "DEFINITION = towns(name='b', tasks=[TaskSpec('x')], reward=Reward(name='hct_f1'))"
    ),
    "the task name 'table_evals' is taken": (
        "DEFINITION = towns(name='b', tasks=[TaskSpec('x')], groups=[Group('table_evals', ['x'])])"
    ),
}


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    names = []

    def add(name, code):
        install(folder, name, IMPORTS + code)
        names.append(name)
        monkeypatch.syspath_prepend(folder)  # which makes Python list the folder again
        registry.forget()

    yield add
    for name in names:
        sys.modules.pop(name, None)
    registry.forget()


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_plug_in_is_named_and_the_rest_work(plug_in, cli, caplog, cause):
    plug_in("bad_one", BROKEN[cause])
    plug_in("good_one", "DEFINITION = towns()")
    (sentence,) = registry.broken()
    assert "The plug-in bad_one (bad_one:DEFINITION) of the package bad_one-package is left out" in sentence
    assert cause in sentence
    assert sentence in caplog.text
    assert {"towns", "hctqa_real"} <= set(cli("tasks").split())
    assert table_evals.reward("towns")(["Oslo"], ["Oslo"]) == [1]


def test_ours_and_a_good_plug_in_run_beside_a_broken_one_whose_task_is_explained(plug_in, cli, tmp_path):
    plug_in("bad_one", "import not_installed")
    plug_in("good_one", "DEFINITION = towns()")
    results = evaluate("towns,table_evals_custom", Chat("Oslo"), data=EXAMPLE)
    assert (metrics(results, "towns")["right"], metrics(results, "table_evals_custom")["f1"]) == (0.25, 0)
    assert "bad_one" in cli("run", "--tasks", "its_task", "--model", "dummy", "--out", tmp_path, fails=True)
    with pytest.raises(InputError, match=r"Unknown dataset 'its_name'.*bad_one"):
        table_evals.load_dataset("its_name")


def test_a_run_of_a_plug_in_that_is_gone_says_what_to_install(plug_in, cli, serve, tmp_path, monkeypatch):
    plug_in("good_one", "DEFINITION = towns()")
    cli("run", "--tasks", "towns", *serve(lambda request: "Oslo").flags(), "--out", tmp_path / "run")
    assert json_lines(cli("score", tmp_path / "run", "--json"))[0]["metrics"]["right"] == 0.25
    (tmp_path / "site").rename(tmp_path / "gone")
    registry.forget()
    assert "Install the plug-in that made this run" in cli("score", tmp_path / "run", fails=True)


def test_plug_ins_share_a_group(plug_in):
    for name in ("one", "two"):
        plug_in(
            name, f"DEFINITION = towns(name='{name}', tasks=[TaskSpec('{name}')], groups=[Group('both', ['{name}'])])"
        )
    assert set(evaluate("both", Chat("Oslo"))["samples"]) == {"one", "two"}


def test_the_folder_of_tasks_holds_plug_ins_even_if_the_cache_cannot_be_written(plug_in, cli, tmp_path, monkeypatch):
    assert cli("path").strip() == str(packaged_folder())
    plug_in("good_one", "DEFINITION = towns()")
    assert cli("path").startswith(str(tmp_path / "cache"))
    (tmp_path / "file").touch()
    monkeypatch.setenv("TABLE_EVALS_CACHE", str(tmp_path / "file"))
    assert {"towns.yaml", "hctqa_real.yaml"} <= {path.name for path in tasks_folder().rglob("*.yaml")}


def test_a_plug_in_with_enums_for_texts_does_not_break_the_other_tasks(plug_in):
    code = "import enum\nSize = enum.StrEnum('Size', 'small')\n"
    plug_in("enums", code + "DEFINITION = towns(tasks=[TaskSpec('towns', {'size': Size.small})])")
    assert metrics(evaluate("towns", Chat("Oslo")))["right"] == 0.25


def test_an_error_in_a_plug_ins_code_is_not_called_ours(plug_in, cli, tmp_path):
    plug_in("faulty", "DEFINITION = towns(scorers=scoring(lambda reply, gold: 1 / 0))")
    (tmp_path / "p.jsonl").write_text('{"id": "q0", "prediction": "Oslo"}', encoding="utf-8")
    with pytest.raises(ZeroDivisionError) as caught:
        cli("score", tmp_path / "p.jsonl", "--task", "towns")
    assert "from the plug-in faulty" in caught.value.__notes__[0]
