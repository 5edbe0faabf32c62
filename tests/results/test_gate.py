"""The unit of a test on a user's own questions, and the gate."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml
from markdown_it import MarkdownIt

import table_evals
from support import ROOT, databases, json_lines, write_lines, write_set
from support.deciding import CUSTOM, number_in, numbers, right_on, run
from support.server import prompt_of
from table_evals.cli.main import main
from table_evals.core.task import Task
from table_evals.errors import InputError


@pytest.fixture
def pair(tmp_path):
    """Runs two functions on a set, and returns their folders."""

    def make(first, second, count=24, data=None, **options):
        data = data or numbers(tmp_path / "set", count)
        run(data, tmp_path / "a", first)
        run(data, tmp_path / "b", second, **options)
        return tmp_path / "a", tmp_path / "b"

    return make


@pytest.fixture
def gated(capsys):
    """Returns a command's exit status, and all that it printed."""

    def command(*argv):
        capsys.readouterr()
        return main(list(map(str, argv))), "".join(capsys.readouterr())

    return command


def wrong_on(*wrong):
    return lambda text: f"[{-1 if number_in(text) in wrong else number_in(text)}]"


def headline(cli, *paths):
    return next(line for line in json_lines(cli("compare", *paths, "--json")) if line["metric"] == "f1")


def test_a_fall_on_one_database_is_clear_and_fails_the_gate(pair, cli, gated, tmp_path):
    databases.write_file("sqlite", tmp_path / "set" / "shop.sqlite", databases.SHOP)
    questions = [{"id": f"q{n}", "question": f"What is number {n}?", "sql": f"SELECT {n}"} for n in range(24)]
    write_lines(tmp_path / "set" / "questions.jsonl", [one | {"database": "shop.sqlite"} for one in questions])
    good, broken = pair(wrong_on(*range(5)), lambda text: "-1", data=tmp_path / "set")
    line = headline(cli, good, broken)
    assert (line["verdict"], line["clusters"], line["p_value"]) == ("worse", 24, pytest.approx(2 * 0.5**19))
    status, printed = gated("compare", good, broken, "--fail-on-regression")
    assert status == 3 and "19 items newly fail" in printed and "q23" in printed.split("newly fail")[1]
    assert gated("compare", good, broken)[0] == gated("compare", broken, good, "--fail-on-regression")[0] == 0


def test_few_changes_get_mcnemars_exact_test_and_an_interval_that_agrees(pair, cli):
    line = headline(cli, *pair(wrong_on(), wrong_on(*range(5)), count=60))
    assert (line["p_value"], line["verdict"]) == (0.0625, "unclear") and line["ci_high"] >= 0


def test_a_users_clusters_count_and_one_cluster_is_said_to_be_untested(pair, cli, gated, tmp_path):
    data = numbers(tmp_path / "set", 24, tables=8, cluster=lambda n: "all")
    good, broken = pair(wrong_on(), lambda text: "-1", data=data)
    assert (headline(cli, good, broken)["verdict"], headline(cli, good, broken)["p_value"]) == ("untested", None)
    status, printed = gated("compare", good, broken, "--fail-on-regression")
    assert status == 3 and "not tested" in printed and "no clear" not in printed.lower()
    cli("report", good, broken, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "was not tested against" in page and "No clear difference" not in page


def test_invented_tables_keep_their_clusters_and_a_users_do_not(cli, tmp_path):
    def clusters(task, **options):
        questions = Task.named(task, options).questions
        return len({one.cluster for one in questions}), len({one.table_group() for one in questions}), len(questions)

    for kind, flags in (("hct", []), ("long", ["--tokens", 1000])):
        cli("generate", kind, "--count", 30, *flags, "--out", tmp_path / kind)
        units, tables, count = clusters(CUSTOM, data=tmp_path / kind)
        assert units == tables < count
    (tmp_path / "own").mkdir()
    rows = "".join(f"Town {n},{n * 7 % 90},{'NSEW'[n % 4]}\n" for n in range(40))
    (tmp_path / "own" / "towns.csv").write_text(f"town,people,region\n{rows}", encoding="utf-8")
    for kind in ("long", "questions"):
        cli("generate", kind, "--from", tmp_path / "own", "--count", 12, "--out", tmp_path / f"own-{kind}")
        units, tables, count = clusters(CUSTOM, data=tmp_path / f"own-{kind}")
        assert tables < units == count


def test_a_fall_that_could_never_be_significant_does_not_pass(pair):
    a, b = pair(wrong_on(0), lambda text: "-1", count=6)
    assert "too few right answers" in table_evals.gate(b, against=a).failures[0]


def test_max_drop_and_min_take_the_score_as_it_is(pair, gated):
    a, b = pair(wrong_on(), wrong_on(0, 1), count=20)
    assert gated("compare", a, b, "--fail-on-regression")[0] == 0
    assert [gated("compare", a, b, "--max-drop", drop)[0] for drop in (0.1, 0.09, 0)] == [0, 3, 3]
    assert [gated("score", b, "--min", least)[0] for least in (0.9, 0.91, 90)] == [0, 3, 1]
    assert table_evals.gate(b, against=a, min_score=0.9)
    result = table_evals.gate(b, against=a, max_drop=0.05)
    assert not result and result.newly_failing == {CUSTOM: ["q0", "q1"]} and result.verdicts == {CUSTOM: "unclear"}
    with pytest.raises(InputError, match="would check nothing"):
        table_evals.gate(b)
    assert gated("compare", a.parent, "--fail-on-regression")[0] == 1


def _lose_an_item(data, folder):
    run(data, folder, lambda text: 1 / 0 if number_in(text) == 0 else wrong_on()(text))


def _cut_the_log(data, folder):
    run(data, folder, wrong_on())
    (path,) = folder.rglob("samples_*.jsonl")
    path.write_text("".join(path.read_text(encoding="utf-8").splitlines(keepends=True)[1:]), encoding="utf-8")


def _crash_after_a_good_run(data, folder):
    run(data, folder, wrong_on(), label="same")
    with pytest.raises(KeyboardInterrupt):
        run(data, folder, lambda text: (_ for _ in ()).throw(KeyboardInterrupt), label="same")


def _edit_a_table(data, folder):
    (data / "tables" / "t0.csv").write_text("a,b\n7,7\n", encoding="utf-8")
    run(data, folder, wrong_on())


@pytest.mark.parametrize(
    ("make", "words", "is_whole"),
    [
        (_lose_an_item, "lost items (4.2% failed)", False),
        (_cut_the_log, "is partial", False),
        (_crash_after_a_good_run, "did not finish", False),
        (lambda data, folder: run(data, folder, wrong_on(), shard="1/2"), "missing shard", False),
        (lambda data, folder: run(data, folder, wrong_on(), limit=12), "24 and 12 items", True),
        (_edit_a_table, "they differ in data", True),
    ],
)
def test_a_run_in_doubt_never_passes_however_well_it_scores(gated, tmp_path, make, words, is_whole):
    data = numbers(tmp_path / "set", 24, tables=4)
    run(data, tmp_path / "a", wrong_on(*range(12)))
    make(data, tmp_path / "b")
    for flags in (["--fail-on-regression"], ["--max-drop", 1]):
        status, printed = gated("compare", tmp_path / "a", tmp_path / "b", *flags)
        assert status == 3 and words in printed.partition("The gate failed")[2]
    assert gated("compare", tmp_path / "b", tmp_path / "a", "--max-drop", 1)[0] == 3
    assert gated("score", tmp_path / "b", "--min", 0)[0] == (0 if is_whole else 3)


def test_a_task_that_one_run_lacks_fails_and_another_prompt_does_not(tmp_path):
    data = numbers(tmp_path / "set", 8)
    for name, tasks, shown in (("a", [CUSTOM, "wikitq"], "md"), ("b", CUSTOM, "md"), ("c", [CUSTOM, "wikitq"], "csv")):
        table_evals.evaluate(lambda turn: "1", tasks, data=data, format=shown, out=tmp_path / name)
    assert "wikitq: only" in table_evals.gate(tmp_path / "b", against=tmp_path / "a").failures[0]
    assert table_evals.gate(tmp_path / "c", against=tmp_path / "a").passed


def test_the_summary_keeps_a_models_text_as_text(pair, gated, tmp_path):
    hostile = "@all ![x](http://127.0.0.1/x) <b>`` | \\| \x1b[2J"
    data = write_set(tmp_path / "set", [{"id": "<i>", "question": f"{hostile} number 1?", "answer": 1}])
    a, b = pair(wrong_on(), lambda text: hostile, data=data, label="<img src=x>")
    assert gated("compare", a, b, "--max-drop", 0, "--summary", tmp_path / "s.md")[0] == 3
    text = (tmp_path / "s.md").read_text(encoding="utf-8")
    parts = [one for token in MarkdownIt().enable("table").parse(text) for one in token.children or ()]
    assert {one.type for one in parts} == {"text", "code_inline"} and "\x1b" not in text
    assert not any(mark in one.content for one in parts if one.type == "text" for mark in "@<")
    assert sum("@all" in one.content for one in parts) == 2


@pytest.mark.slow
def test_a_closed_pipe_does_not_make_a_gate_pass(pair):
    a, b = pair(wrong_on(), lambda text: "-1")
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "table_evals", "compare", a, b, "--fail-on-regression"]
    assert subprocess.run(command, stdout=writing, check=False).returncode == 3
    os.close(writing)


def test_the_example_workflow_fails_on_a_regression(serve, gated, tmp_path, monkeypatch):
    steps = yaml.safe_load((ROOT / "examples/ci/workflow.yml").read_text(encoding="utf-8"))["jobs"]["gate"]["steps"]
    ask, check = (shlex.split(step["run"])[1:] for step in steps if step.get("run", "").startswith("table-evals"))
    monkeypatch.chdir(tmp_path)
    run(numbers(tmp_path / "evals/questions", 100), "evals/baseline", right_on(0.9))
    assert gated(*ask, *serve(lambda request: right_on(0.3)(prompt_of(request))).flags())[0] == 0
    assert gated(*check)[0] == 3 and "the gate failed" in (tmp_path / check[-1]).read_text(encoding="utf-8")
    assert (tmp_path / steps[-1]["with"]["path"]).is_file()


def test_the_example_test_passes_until_its_pipeline_breaks(tmp_path):
    import runpy

    path = shutil.copytree(ROOT / "examples", tmp_path / "examples") / "ci" / "test_pipeline.py"
    runpy.run_path(str(path), run_name="__main__")
    test = runpy.run_path(str(path))["test_the_pipeline_is_no_worse"]
    test(tmp_path / "same")
    test.__globals__["pipeline"] = lambda turn: json.dumps("nothing")
    with pytest.raises(AssertionError, match="the gate failed"):
        test(tmp_path / "broken")
