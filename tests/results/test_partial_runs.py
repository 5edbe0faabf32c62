"""Runs that were stopped, lost items or were damaged: none passes for a whole one, and each can be finished."""

import errno
import json
import os
import resource
import shutil
import subprocess
import sys
from itertools import count

import pytest

from support import json_lines
from support.models import Chat, evaluate, metrics, oracle
from support.runs import CUSTOM, as_version_1, scored, towns
from support.server import Raw, prompt_of
from table_evals.errors import InputError
from table_evals.runtime.store import Store

pytestmark = pytest.mark.slow
SWEEP = "longtablebench_8k"


def visible_latex(text):
    return "\n".join(line for line in text.splitlines() if not line.startswith("%"))


def figures(cli, folder):
    return {line["task"]: (line["metrics"], line["signature"], line["mark"]) for line in scored(cli, folder)}


@pytest.mark.parametrize("kept", [1, 3])
def test_a_sweep_that_was_stopped_between_its_logs_has_no_headline(kept, cli, serve, tmp_path):
    gold = oracle(SWEEP)
    command = ["run", "--tasks", SWEEP, *serve(lambda r: gold(prompt_of(r))).flags(), "--out", tmp_path / "run"]
    assert "f1_corrected 1.0000" in cli(*command).splitlines()[-4]
    shutil.rmtree(tmp_path / "run" / "plans")  # as under plain lm_eval, whose results file also names the tasks
    lost = sorted((tmp_path / "run").rglob("samples_*"))[kept:]
    for path in lost:
        path.unlink()
    names = [path.name.removeprefix("samples_").rpartition("_")[0] for path in lost]
    text = cli("score", tmp_path / "run")
    assert "f1_corrected partial *" in text
    assert "the columns of LongTableBench's table" not in text
    markdown = cli("score", tmp_path / "run", "--markdown")
    assert "100.0" not in markdown + cli("score", tmp_path / "run", "--latex")
    assert all(name in markdown and name in text for name in names)
    assert ",longtablebench," not in cli("score", tmp_path / "run", "--csv")
    for line in scored(cli, tmp_path / "run"):
        assert (sorted(line["missing_tasks"]), "paper_table" in line) == (names, False)
    assert "longtablebench:" not in cli("compare", tmp_path / "run", tmp_path / "run")
    cli("report", tmp_path / "run", "--out", tmp_path / "page.html")
    assert "partial, so no score" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "partial" not in cli(*command)


def test_a_missing_shard_leaves_no_headline(cli, serve, tmp_path):
    flags = ["--data", towns(tmp_path / "set"), "--shard", "1/2", "--out", tmp_path / "run"]
    printed = cli("run", "--tasks", CUSTOM, *serve(lambda request: "Oslo").flags(), *flags)
    assert "f1 partial *" in printed
    assert "missing shard 2/2" in printed.splitlines()[-1]
    assert scored(cli, tmp_path / "run")[0]["partial"]


def test_the_plan_is_written_before_the_first_request(cli, serve, tmp_path, caplog):
    plans = []

    def respond(request):
        plans.extend(json.loads(path.read_bytes()) for path in (tmp_path / "run" / "plans").iterdir())
        return Raw(401, "no key")

    server = serve(respond)
    command = ["run", *server.flags(), "--shard", "1/1", "--out", tmp_path / "run", "--tasks"]
    cli(*command, "hctqa_real,scitarc_none_language", fails=True)
    assert (list(plans[0]["tasks"]), plans[0]["shard"]) == (["hctqa_real", "scitarc_none_language"], "1/1")
    assert plans[0]["tasks"]["hctqa_real"]["identity"]["weights"]["model"] == "served"
    assert "hctqa_real, scitarc_none_language, shard 1/1 did not finish" in cli("score", tmp_path / "run", fails=True)
    server.respond = lambda request: "7"
    cli(*command, "hctqa_real")
    assert scored(cli, tmp_path / "run")[0]["missing_tasks"] == []
    server.respond = respond
    cli(*command, "hctqa_real,scitarc_none_language", fails=True)
    assert scored(cli, tmp_path / "run")[0]["missing_tasks"] == ["scitarc_none_language"]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("ending", [Killed(), OSError(errno.ENOSPC, "No space left on device")], ids=["kill", "full"])
def test_a_run_that_ends_at_any_write_finishes_with_the_same_figures(ending, cli, serve, tmp_path, monkeypatch):
    gold = oracle("longtablebench_md_8k,longtablebench_csv_8k")
    server = serve(lambda request: gold(prompt_of(request)) if len(prompt_of(request)) % 3 else "[]")
    command = ["run", "--tasks", "longtablebench_md_8k,longtablebench_csv_8k", "--limit", 1, *server.flags(), "--out"]
    cli(*command, tmp_path / "whole")
    undisturbed = figures(cli, tmp_path / "whole")
    append, replace = Store._append, os.replace
    for fatal in count():
        writes = count()

        def torn_append(store, *arguments, writes=writes, fatal=fatal):
            append(store, *arguments)
            if next(writes) == fatal:
                store._file.truncate(store._file.tell() - 9)
                raise ending

        def lost_replace(source, target, writes=writes, fatal=fatal):
            if str(target).startswith(str(tmp_path / "run")) and next(writes) == fatal:
                raise ending
            replace(source, target)

        folder = tmp_path / f"run{fatal}"
        with monkeypatch.context() as broken:
            broken.setattr(Store, "_append", torn_append)
            broken.setattr(os, "replace", lost_replace)
            try:
                assert "ake room" in cli(*command, folder, fails=True)
            except Killed:
                pass
            except AssertionError:
                if next(writes) > fatal:
                    raise
                break
        cli(*command, folder)
        assert figures(cli, folder) == undisturbed
    assert fatal >= 7  # the plan, two replies, the results, two logs and the report


def test_a_real_limit_on_the_results_file_is_an_error_and_the_rerun_finishes(cli, serve, tmp_path):
    server = serve(lambda request: "Oslo")
    command = ["run", "--tasks", CUSTOM, "--data", towns(tmp_path / "set"), *server.flags(), "--out", tmp_path / "run"]
    stopped = subprocess.run(
        [sys.executable, "-m", "table_evals", *map(str, command)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)),
        capture_output=True,
        encoding="utf-8",
    )
    assert (stopped.returncode, list(tmp_path.rglob("results_*"))) == (1, [])
    assert "Could not save the results" in stopped.stderr.splitlines()[-1]
    cli(*command)
    assert (len(server.requests), scored(cli, tmp_path / "run")[0]["metrics"]["f1"]) == (6 + 6, 1)  # each is checked


def test_a_folder_with_half_a_results_file_opens_and_is_mended_by_a_rerun(cli, serve, tmp_path):
    flags = ["--data", towns(tmp_path / "set"), "--label", "mine", "--out", tmp_path / "run"]
    cli(*(command := ["run", "--tasks", CUSTOM, *serve(lambda request: "Oslo").flags(), *flags]))
    whole = figures(cli, tmp_path / "run")
    os.truncate(next((tmp_path / "run").rglob("results_*")), 900)
    assert "no readable results file" in scored(cli, tmp_path / "run")[0]["notes"][0]
    assert "100.0" not in cli("score", tmp_path / "run", "--latex")
    cli(*command)
    assert len(scored(cli, tmp_path / "run")) == 1
    assert figures(cli, tmp_path / "run") == whole


def test_a_changed_line_of_the_store_is_asked_for_again(tmp_path, caplog):
    options = {"data": towns(tmp_path / "set", answer=41), "resume": tmp_path, "model_id": "m"}
    evaluate(CUSTOM, Chat("[41]"), **options)
    (path,) = (tmp_path / "resume").rglob("*.jsonl")
    path.write_bytes(path.read_bytes().replace(b"[41]", b"[42]", 1))
    assert metrics(evaluate(CUSTOM, model := Chat("[41]"), **options))["f1"] == 1
    assert len(model.prompts) == 1
    assert "fail their checksum: 1." in caplog.text


def test_no_change_to_one_byte_of_the_store_gives_another_value(tmp_path):
    store = Store("m", tmp_path)
    store.put("key", {"text": "[41]", "cut": False, "prompt_tokens": 100})
    store.close()
    (path,) = tmp_path.rglob("*.jsonl")
    line = path.read_bytes()
    for place in range(len(line)):
        path.write_bytes(line[:place] + bytes([line[place] ^ 3]) + line[place + 1 :])
        assert Store("m", tmp_path).get("key") in (None, store.get("key"))
    path.write_bytes(line.replace(b'"format": 2', b'"format": 3'))
    with pytest.raises(InputError, match="Upgrade"):
        Store("m", tmp_path)


def test_blank_replies_are_asked_for_again_only_in_a_version_1_store(tmp_path, caplog):
    options = {"data": towns(tmp_path / "set"), "resume": tmp_path, "model_id": "m"}
    evaluate(CUSTOM, Chat(lambda prompt: "" if "Town 1?" in prompt else "Oslo"), **options)
    assert metrics(evaluate(CUSTOM, Chat("Oslo"), **options))["f1"] == pytest.approx(5 / 6)
    as_version_1(tmp_path)
    assert metrics(evaluate(CUSTOM, model := Chat("Oslo"), **options))["f1"] == 1
    assert len(model.prompts) == 1
    assert "1 blank replies in an older store" in caplog.text


def test_a_changed_sample_marks_the_score(cli, serve, tmp_path):
    cli(
        "run", "--tasks", CUSTOM, "--data", towns(tmp_path / "set"), *serve(lambda r: "Bern").flags(), "--out", tmp_path
    )
    (path,) = tmp_path.rglob("samples_*")
    path.write_bytes(path.read_bytes().replace(b"Bern", b"Oslo", 1))
    assert scored(cli, tmp_path)[0]["mark"] == "1 of its samples changed after the run"
    path.write_bytes(path.read_bytes().replace(b'"references"', b'"gone"', 1))
    assert "line 1: this sample is damaged, as its `references`" in cli("score", tmp_path, fails=True)


@pytest.mark.parametrize(
    ("answer", "count"),
    [
        (Raw(400, "bad cell"), "failed"),
        (Raw(400, "maximum context length"), "too_long"),
        (Raw(200, {"choices": [{"message": {"content": ""}, "finish_reason": "content_filter"}]}), "refused"),
    ],
)
def test_a_score_that_lost_items_is_marked_wherever_it_is_shown(answer, count, cli, serve, tmp_path):
    server = serve(
        lambda request: answer if "Town 0?" in prompt_of(request) or "Town 1?" in prompt_of(request) else "Oslo"
    )
    command = ["run", "--tasks", CUSTOM, "--data", towns(tmp_path / "set"), *server.flags(), "--out"]
    lossy, whole = tmp_path / "lossy", tmp_path / "whole"
    words = f"33.3% {count}"
    assert words in cli(*command, lossy).splitlines()[-1]
    server.respond = lambda request: "Oslo"
    assert "*" not in cli(*command, whole).partition("corrected\n")[2]
    for form in ("text", "json", "csv", "markdown"):
        assert words in cli("score", lossy, "--format", form)
    latex = visible_latex(cli("score", lossy, "--latex"))
    assert ") * \\\\" in latex
    assert words in latex.replace("\\", "")
    assert "*" not in cli("score", whole, "--latex")
    assert f"* A: {words}" in cli("compare", lossy, whole)
    assert json_lines(cli("compare", whole, lossy, "--json"))[0]["b_mark"] == words
    page = (lossy / "report.html").read_text(encoding="utf-8")
    assert words in page.partition('<section id="scores">')[2].partition("</section>")[0]


def test_a_stopped_rerun_with_other_settings_is_told_from_the_earlier_results(cli, serve, tmp_path, caplog):
    command = ["run", "--tasks", "hctqa_real", *serve(lambda request: "7").flags(), "--out", tmp_path]
    cli(*command)
    cli("score", tmp_path)
    assert "did not finish" not in caplog.text
    cli(*command, "--reasoning", 500, "--token-budget", 1, fails=True)
    cli("score", tmp_path)
    assert "did not finish. Any results there are an earlier run's" in caplog.text


def test_verdicts_that_were_lost_mark_the_judged_score(cli, serve, tmp_path):
    cli("run", "--tasks", "scitarc_none_language", *serve(lambda request: "Answer: 1").flags(), "--out", tmp_path)
    judge = serve(
        lambda request: "Score: 1.0" if prompt_of(request) != prompt_of(judge.requests[0]) else Raw(400, "no")
    )
    cli("judge", tmp_path, *judge.flags())
    assert scored(cli, tmp_path)[0]["mark"] == "12.5% judge_unscored"


def test_the_cause_of_a_failure_and_blank_replies_are_told(cli, serve, tmp_path, caplog):
    server = serve(lambda request: Raw(400, "bad cell") if "Town 0?" in prompt_of(request) else "")
    cli("run", "--tasks", CUSTOM, "--data", towns(tmp_path / "set"), *server.flags(), "--out", tmp_path / "run")
    assert "The last cause: HTTP 400: bad cell" in caplog.text
    assert "5 of 6 items had a blank reply" in caplog.text
