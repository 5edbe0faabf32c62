"""Published scores stand beside a run of the whole set, and beside no other."""

import csv
import json
from dataclasses import replace

import pytest

import table_evals
from support import json_lines, write_lines
from support.plugins import towns
from support.runs import edit_results
from table_evals.api.analyses import Published, PublishedScore
from table_evals.benchmarks.longtablebench import paper_table
from table_evals.core import registry

PUBLISHERS = [definition for definition in registry.ours() if definition.published]


@pytest.mark.parametrize("definition", PUBLISHERS, ids=lambda definition: definition.name)
def test_each_published_score_names_a_task_a_metric_and_its_source(definition):
    scores = definition.published.scores()
    assert {score.task for score in scores} == set(definition.published.items)
    assert set(definition.published.items) <= {*registry.tasks(), *registry.groups()}
    assert {score.metric for score in scores} <= {metric.name for metric in definition.metrics}
    assert all(0 <= score.value <= 1 and score.source for score in scores)
    assert len({score._replace(value=0, source="") for score in scores}) == len(scores)


def test_every_benchmark_has_some():
    assert len(PUBLISHERS) == 13


@pytest.fixture
def published_towns():
    plain = towns()
    size = len(plain.load(plain.tasks[0], None).questions)
    scores = [
        PublishedScore("towns", "Tern <b>", "right", 0.25, "A paper"),
        PublishedScore("towns", "Skua", "right", 0.75, "A blog", is_second_hand=True),
    ]
    definition = replace(plain, published=Published(scores=lambda: scores, items={"towns": size}, caveat="Roughly."))
    with registry.registered(definition):
        yield definition


def test_a_whole_run_is_placed_with_sources_and_differences(published_towns, stored_run, cli):
    run = stored_run("mine", "nowhere", "--method", "cot", tasks="towns")
    table = cli("score", run).partition("towns: published scores\n")[2].splitlines()
    assert [line.split()[0] for line in table[2:5]] == ["Skua", "Tern", "mine"]
    assert table[2].endswith("[2] second-hand") and table[3].endswith("[1]")
    assert {"It was asked with method=cot.", "Roughly.", "[1] A paper", "[2] A blog"} <= set(table)
    (line,) = json_lines(cli("score", run, "--json"))
    assert line["published"]["scores"][1] == {
        "model": "Skua",
        "metric": "right",
        "group": None,
        "value": 0.75,
        "yours": 0,
        "scorer": None,
        "source": "A blog",
        "second_hand": True,
    }
    page = (run / "report.html").read_text(encoding="utf-8")
    assert "Tern &lt;b&gt;" in page and "[2] second-hand" in page


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--limit", "1"], "it has 1 items, and the whole set has"),
        (["--shard", "1/2"], "the run is partial"),
        (["--perturb", "shuffle_rows"], "its tables were perturbed"),
    ],
)
def test_any_other_run_gets_the_reason(published_towns, stored_run, cli, flags, reason):
    run = stored_run("mine", "nowhere", *flags, tasks="towns")
    printed = cli("score", run)
    assert f"no published scores are shown, as {reason}" in printed and "Skua" not in printed
    assert "published" not in json_lines(cli("score", run, "--json"))[0]
    assert "Skua" not in (run / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_real_predictions_are_placed_only_if_none_is_missing(real_data, cli, tmp_path):
    records = [{"id": id, "prediction": "True"} for id in table_evals.load_dataset("tabfact", "small")["id"]]
    printed = cli("score", write_lines(tmp_path / "all.jsonl", records), "--task", "tabfact_small")
    assert "TAPEX" in printed and "0.8590" in printed and "0.8420" not in printed
    printed = cli("score", write_lines(tmp_path / "some.jsonl", records[1:]), "--task", "tabfact_small")
    assert "TAPEX" not in printed and "it has no prediction for 1 of its items" in printed


@pytest.mark.slow
def test_longdas_curve_has_the_published_one_beside_it(real_data, cli, tmp_path):
    with (real_data / "longda" / "benchmark.csv").open(encoding="utf-8", newline="") as file:
        rows = [row | {"my_answer": row["answer"]} for row in csv.DictReader(file)]
    path = tmp_path / "answers_progress.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    curve = {line.split()[0]: line for line in cli("score", path, "--tolerance").splitlines()}
    assert "0.6490" in curve["0.01"] and "0.6916" in curve["0.05"] and "0.7334" in curve["0.2"]
    (line,) = json_lines(cli("score", path, "--json"))
    assert {label: part["n"] for label, part in line["breakdowns"]["answer_structure"].items()} == {
        "single_number": 221,
        "list": 284,
    }
    assert {score["yours"] for score in line["published"]["scores"]} == {1}
    assert "there are some only for tolerance=0.05" in cli("score", path, "--tolerance", "0.3")


SCITARC_AS_THEIRS = {
    "protocol": "authors",
    "prompts": "authors-1",
    "template": "raw",
    "generation": "max_gen_toks=2048,repetition_penalty=1.05,temperature=0.1,top_p=0.95",
    "judge": "meta-llama/Llama-3.3-70B-Instruct",
    "judge_prompt": "authors-2-raw",
}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"protocol": "ours"}, "prompts were not"),
        ({"template": "chat"}, "no chat template"),
        ({"generation": "temperature=0"}, "other generation settings"),
        ({"judge": "gpt-4o"}, "this one gpt-4o"),
        ({"judge_prompt": "authors-2"}, "as a raw completion"),
    ],
)
def test_scitarc_says_each_way_in_which_a_run_differs(change, words):
    differences = registry.definition("scitarc").published.differences
    assert differences(SCITARC_AS_THEIRS) == []
    (found,) = differences(SCITARC_AS_THEIRS | change)
    assert words in found


@pytest.mark.parametrize("window", [2048, 131072])
def test_a_run_whose_tables_were_cut_is_not_ranked_and_is_told_how_to_extend_its_window(
    window, stored_run, cli, monkeypatch
):
    run = stored_run("m", "[]", "--context-window", window, tasks="longtablebench")
    size = 126
    monkeypatch.setattr(paper_table, "RELEASE_SIZE", size)
    monkeypatch.setitem(paper_table.PUBLISHED_AVERAGES.items, "longtablebench", size)
    edit_results(run, lambda metadata: metadata.update(json.loads(json.dumps(metadata).replace("unpinned", "x"))))
    cli("report", run, "--out", run / "page.html")
    for text in (cli("score", run), (run / "page.html").read_text(encoding="utf-8")):
        assert ("were cut to fit its context window" in text) == (window == 2048)
        assert ("A longer context window" in text) == (window == 2048)
