"""Merging, pairing, ranking and shared columns all go by a run's identity."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import table_evals
from support import ROOT
from support.runs import CUSTOM, edit_results, scored, towns
from support.tiny_models import save_tiny_model
from table_evals.core import registry

pytestmark = pytest.mark.slow


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Runs the same six questions on a server, into a folder under the working one."""
    monkeypatch.chdir(tmp_path)
    data = towns(tmp_path / "set")

    def start(server, out, *flags, **arguments):
        cli("run", "--tasks", CUSTOM, "--data", data, *server.flags(**arguments), "--out", out, *flags)

    return start


def f1s(lines):
    return {line["model"]: (line["n"], line["metrics"]["f1"]) for line in lines}


def test_two_sweeps_with_one_name_are_two_rows(run, cli, serve):
    server = serve(None)
    for name, reply in (("good", "Oslo"), ("bad", "Bern")):
        server.respond = lambda request, reply=reply: reply
        for shard in (1, 2):
            run(server, f"all/{name}/{shard}", "--shard", f"{shard}/2")
    expected = {"served (all/good)": (6, 1), "served (all/bad)": (6, 0)}
    assert f1s(scored(cli, "all/good", "all/bad")) == expected
    assert f1s(scored(cli, "all")) == expected
    assert sorted(f1s(scored(cli, "all/good/1", "all/bad/2", "all/bad/1", "all/good/2")).values()) == [(6, 0), (6, 1)]
    assert f1s(scored(cli, "all/good", "all/good/1")) == {"served": (6, 1)}
    assert len(table_evals.load_results("all")["model"].unique()) == 2
    shutil.copytree("all/good/2", "all/good/again")
    assert "shard 2/2 is in both" in cli("score", "all/good", fails=True)


@pytest.mark.parametrize(
    ("flags", "arguments", "words"),
    [
        ([], {"model": "other"}, "model (served against other)"),
        (["--model-id", "b"], {}, "model_id (not set against b)"),
        (["--format", "csv"], {}, "format (md against csv)"),
        (["--gen_kwargs", "max_gen_toks=9"], {}, "generation (max_gen_toks=1024,temperature=0 against max_gen_toks=9"),
    ],
)
def test_shards_that_differ_are_not_merged(flags, arguments, words, run, cli, serve):
    server = serve(lambda request: "Oslo")
    run(server, "sweep/1", "--shard", "1/2", "--label", "mine")
    run(server, "sweep/2", "--shard", "2/2", "--label", "mine", *flags, **arguments)
    assert words in cli("score", "sweep", fails=True)


@pytest.mark.parametrize(
    ("roots", "flags", "outcome"),
    [
        (("a", "a"), [], None),
        (("a", "b"), [], "weights (a against b)"),
        ((), [], "model_id"),
        ((), ["--model-id", "a"], None),
    ],
)
def test_shards_from_two_servers_merge_if_their_weights_are_known_to_be_the_same(
    roots, flags, outcome, run, cli, serve
):
    for shard in (1, 2):
        about = (
            {"/v1/models": {"data": [{"id": "served", "max_model_len": 9000, "root": roots[shard - 1]}]}}
            if roots
            else {}
        )
        run(serve(lambda request: "Oslo", about), f"sweep/{shard}", "--shard", f"{shard}/2", *flags)
    if outcome:
        assert outcome in cli("score", "sweep", fails=True)
    else:
        assert list(f1s(scored(cli, "sweep")).values()) == [(6, 1)]


def test_shards_from_before_identities_are_told_by_their_models_name(run, cli, serve):
    server = serve(lambda request: "Oslo")
    for folder, shard, model in (("1", 1, "a"), ("2", 2, "a"), ("other", 2, "b")):
        run(server, f"old/{folder}", "--shard", f"{shard}/2", "--label", "mine", model=model)
        shutil.rmtree(f"old/{folder}/plans")
    run(server, "new", "--shard", "2/2", "--label", "mine", model="a")
    edit_results(Path("old"), lambda metadata: metadata.pop("identity"))
    assert f1s(scored(cli, "old/1", "new")) == {"mine": (6, 1)}
    assert f1s(scored(cli, "old/1", "old/2")) == {"mine": (6, 1)}
    assert "model (a against b)" in cli("score", "old/1", "old/other", fails=True)


@pytest.mark.model
def test_local_weights_are_told_by_their_content_and_not_their_path(cli, tmp_path):
    data = towns(tmp_path / "set")
    first = save_tiny_model(tmp_path / "first", 1)
    models = {"1": first, "copy": shutil.copytree(first, tmp_path / "c"), "other": save_tiny_model(tmp_path / "o", 2)}
    for name, weights in models.items():
        flags = ["--model", "hf", "--model-args", f"pretrained={weights}", "--device", "cpu", "--label", "mine"]
        flags += ["--shard", "1/2" if name == "1" else "2/2", "--gen_kwargs", "max_gen_toks=2"]
        cli("run", "--tasks", CUSTOM, "--data", data, *flags, "--out", tmp_path / name)
    assert [line["n"] for line in scored(cli, tmp_path / "1", tmp_path / "copy")] == [6]
    assert "differ in weights (" in cli("score", tmp_path / "1", tmp_path / "other", fails=True)


def test_tasks_of_two_models_under_one_label_are_not_averaged(cli, serve, tmp_path):
    server = serve(lambda request: "[]")
    for form, model in (("md", "a"), ("csv", "b")):
        flags = [*server.flags(model=model), "--label", "mine", "--out", tmp_path / "runs" / form]
        cli("run", "--tasks", f"longtablebench_{form}_8k", *flags)
    assert len({line["model"] for line in scored(cli, tmp_path / "runs")}) == 2
    assert "| longtablebench f1 |" not in cli("score", tmp_path / "runs", "--markdown")


def test_an_old_run_is_signed_with_the_rules_that_were_applied(run, cli, serve, monkeypatch):
    run(serve(lambda request: "Oslo"), "a")
    (before,) = scored(cli, "a")
    scorers = registry.definition("question_set").scorers
    monkeypatch.setitem(scorers, "corrected", replace(scorers["corrected"], version=99))
    (after,) = scored(cli, "a")
    assert (before["notes"], "|scorers:corrected=5|" in before["signature"]) == ([], True)
    assert after["signature"] == before["signature"].replace("corrected=5", "corrected=99")
    assert "earlier scorers" in after["notes"][0]
    assert all("|scorers:" in line["signature"] for line in scored(cli, ROOT / "tests/stored/v1/run"))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--samples", json.dumps({CUSTOM: [3, 4, 5]})], "items (3-"),
        (["--limit", 3, "--format", "csv"], "format (md against csv)"),
        (["--limit", 3, "--data", "other"], "data ("),
    ],
    ids=["items", "format", "set"],
)
def test_runs_of_different_tests_are_marked_wherever_they_stand_together(flags, words, run, cli, serve, tmp_path):
    towns(tmp_path / "other", answer="Bern")
    server = serve(lambda request: "Bern")
    run(server, "a", "--limit", 3, "--label", "first")
    run(server, "b", *flags, "--label", "second")
    cli("report", "a", "b", "--out", "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    latex = "\n".join(line for line in cli("score", "a", "b", "--latex").splitlines() if not line.startswith("%"))
    assert (
        "Direct, csv" in latex
        if "csv" in flags
        else f"Not comparable, as the runs differ in: {words.split()[0]}" in latex
    )
    for shown in (page, *(cli("score", "a", "b", "--format", form) for form in ("text", "csv"))):
        assert "not comparable" in shown.lower()
        assert words in shown
    assert words in scored(cli, "a", "b")[0]["not_comparable"][0]
    assert page.index("</span> first") < page.index("</span> second")


def test_models_with_other_settings_on_one_test_are_ranked_with_a_note(run, cli, serve):
    server = serve(lambda request: "Oslo")
    run(server, "a", "--context-window", 4000)
    run(server, "b", "--context-window", 8000, model="other")
    shown = cli("score", "a", "b", "--markdown")
    assert "different settings: window (4000-estimated against 8000-estimated)" in shown
    assert "!" not in shown


def test_sets_of_different_seeds_are_not_paired(cli, serve, tmp_path):
    server = serve(lambda request: "[]")
    for seed in (1, 2):
        cli("generate", "hct", "--seed", seed, "--count", 5, "--out", tmp_path / f"set{seed}")
        cli(
            "run", "--tasks", CUSTOM, "--data", tmp_path / f"set{seed}", *server.flags(), "--out", tmp_path / f"c{seed}"
        )
        cli(
            "run",
            "--tasks",
            "table_evals_hct",
            "--seed",
            seed,
            "--count",
            5,
            *server.flags(),
            "--out",
            tmp_path / f"g{seed}",
        )
    for kind in "cg":
        assert "cannot be paired" in cli("compare", tmp_path / f"{kind}1", tmp_path / f"{kind}2", fails=True)
    assert "cannot be paired" in cli("compare", tmp_path / "c1", tmp_path / "g1", fails=True)


def test_a_set_that_grew_or_was_mended_is_still_paired(run, cli, serve, tmp_path):
    server = serve(lambda request: "Oslo")
    run(server, "a")
    run(server, "b", "--data", towns(tmp_path / "more", 8))
    assert "6 items" in cli("compare", "a", "b")
    questions = tmp_path / "more" / "questions.jsonl"
    questions.write_bytes(questions.read_bytes().replace(b"Town 0?", b"Capital?"))
    run(server, "c", "--data", "more")
    assert "5 items" in cli("compare", "a", "c")
