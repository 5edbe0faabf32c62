"""An option that no task of a run takes is named once, before the first request."""

import json
import sys
from dataclasses import dataclass

import pytest
from lm_eval.__main__ import cli_evaluate

import table_evals
from support import EXAMPLE
from support.models import Chat, evaluate
from support.plugins import towns
from table_evals.api import Options, TaskSpec, option, read_count
from table_evals.core import registry


def named(caplog):
    start = "No task of this run takes the option "
    return [message.removeprefix(start).partition(",")[0] for message in caplog.messages if message.startswith(start)]


@pytest.mark.parametrize("way", ["run", "run --include_path", "lm_eval", "simple_evaluate", "evaluate"])
def test_it_is_named_once_before_the_first_request(way, serve, cli, caplog, monkeypatch, tmp_path):
    at_first = []

    def reply(*_):
        at_first.append(named(caplog))
        return "Answer: Oslo"

    flags = serve(reply).flags()
    if way.startswith("run"):
        more = ["--include_path", tmp_path] if "include" in way else []
        monkeypatch.setattr("lm_eval.tasks.manager.TaskManager.__init__", _only_ours_indexed())
        cli("run", "--tasks", "wikitq", *flags, "--tolerance", 0.1, "--out", tmp_path / "a", *more)
    elif way == "lm_eval":
        metadata = json.dumps({"table_evals": {"tolerance": 0.1}})
        words = ["--tasks", "wikitq", "--model", flags[1], "--model_args", flags[3], "--metadata", metadata]
        monkeypatch.setattr(sys, "argv", ["lm_eval", *words])
        monkeypatch.setattr("table_evals.harness.task.share_lm_eval_log", lambda: None)
        cli_evaluate()
    elif way == "simple_evaluate":
        evaluate("wikitq", Chat(reply), tolerance=0.1)
    else:
        table_evals.evaluate(reply, "wikitq", tolerance=0.1)
    assert at_first[0] == named(caplog) == ["tolerance"]
    assert "It is for LongDA." in caplog.text


def _only_ours_indexed():
    """Indexing lm-eval's own tasks takes seconds."""
    from lm_eval.tasks.manager import TaskManager

    original = TaskManager.__init__
    return lambda self, *args, **kwargs: original(self, *args, **kwargs | {"include_defaults": False})


@pytest.mark.parametrize(
    ("tasks", "options", "unused"),
    [
        ("wikitq", {"turns": "single", "attempts": 3, "code_timeout": 5}, ["turns", "attempts", "code_timeout"]),
        ("wikitq", {"judge_prompt": "mine.txt", "max_agents": 2}, ["judge_prompt", "max_agents"]),
        ("wikitq", {"method": "sql", "attempts": 3, "code_timeout": 5, "format": "csv", "turns": None}, []),
        ("wikitq,longtablebench_md_8k", {"turns": "single", "format": "csv"}, []),
        ("hctqa_real", {"format": "html", "split": "all"}, ["format"]),
        ("table_evals_custom", {"data": EXAMPLE, "seed": 1, "label": "a"}, []),
    ],
)
def test_which_options_a_run_takes(tasks, options, unused, caplog):
    table_evals.evaluate(lambda turn: "x", tasks, limit=1, **options)
    assert named(caplog) == unused


def test_a_list_of_runs_takes_what_any_of_them_does_and_a_dry_run_warns_too(serve, cli, caplog, tmp_path):
    command = ["run", "--tasks", "wikitq", "--limit", 1, *serve(lambda request: "x").flags(), "--attempts", 1]
    cli(*command, "--method", "direct,sql", "--out", tmp_path / "a")
    assert named(caplog) == []
    cli(*command, "--dry-run")
    assert named(caplog) == ["attempts"]


@dataclass(frozen=True, kw_only=True)
class DepthOptions(Options):
    depth: int = option(read_count, "how deep", 1, tasks=["deep"])


def test_an_option_may_be_for_only_some_tasks_of_its_benchmark(caplog):
    with registry.registered(towns(tasks=[TaskSpec("deep"), TaskSpec("flat")], options=DepthOptions)):
        evaluate("deep,flat", Chat("x"), depth=2)
        assert named(caplog) == []
        evaluate("flat", Chat("x"), depth=2)
    assert named(caplog) == ["depth"]
    assert "It is for deep." in caplog.text
