import gzip
import json
import re

import pytest

import table_evals
from support import hctqa_fixture, json_lines, write_lines
from support.models import Chat, evaluate, manager, metrics, oracle, signature
from table_evals.benchmarks.hctqa import rules
from table_evals.dataset_builders import hctqa as builder
from table_evals.dataset_builders import hctqa_files as files
from table_evals.errors import DataError, InputError

TEXT_TASKS = ["hctqa_real", *(f"hctqa_{s}_{f}" for s in builder.CONFIGS for f in ("csv", "md", "html"))]
RESPONSES = "hctqa/results/model_responses"


@pytest.mark.slow
@pytest.mark.parametrize("task", TEXT_TASKS)
def test_gold_scores_one_on_every_text_task(task):
    scores = metrics(evaluate(task, Chat(oracle(task, rules.answer_format))))
    assert [scores[name] for name in ("f1", "cc", "f1_corrected", "cc_corrected", "answered")] == [1] * 5


def test_html_goes_in_without_its_style_and_script():
    (_, user), *_ = table_evals.load_dataset("hctqa", format="html", messages=True)["messages"]
    page = "<html><head></head><body><h1>Mills</h1><table><tr><td>town,mills\nOslo,12\n</td></tr></table>"
    assert user["content"] == hctqa_fixture.user_message(page, "Which town, and how many mills?")


def test_properties_are_typed_columns():
    dataset = table_evals.load_dataset("hctqa", "real")
    assert list(dataset["Row Nesting"]) == [False, False, True, True]
    assert list(dataset["Rank Report Top"]) == [None, None, 2, 2]


def test_offline_splits_are_the_held_out_set_and_say_so():
    results = evaluate("hctqa_real", Chat("x"), split="test")
    assert "|split:test-held-out|" in signature(results) and results["n-samples"]["hctqa_real"]["effective"] == 1
    assert len(table_evals.load_dataset("hctqa", split="train")) == 3
    with pytest.raises(InputError, match="validation split exists only on the Hub"):
        table_evals.load_dataset("hctqa", split="validation")


def test_missing_or_damaged_data_names_the_file_and_how_to_get_it(own_data):
    path = own_data / "hctqa" / files.QUESTIONS
    for damage in (path.read_bytes()[:40], gzip.compress(b'[{"table_id": 1}]'), None):
        path.write_bytes(damage) if damage else path.unlink()
        with pytest.raises(DataError, match=r"realWorld_HCT_qaps\.json\.gz is (damaged|missing).*github\.com/qcri"):
            table_evals.load_dataset("hctqa")


def test_response_files_in_every_form(cli, tmp_path):
    array = tmp_path / "gpt-4o--realHCTs--results.jsonl"
    array.write_text(
        json.dumps([{"id": "x--1", "response": "Total cost: 12", "gt": "{Total cost | 12}"}]), encoding="utf-8"
    )
    by_id = write_lines(
        tmp_path / "m.json", [{"qa_id": "psa--1--2--M0", "output": 7}, {"id": "psa--1--1--A1", "output": None}]
    )
    first, second = (line["metrics"] for line in json_lines(cli("score", array, by_id, "--json")))
    assert (first["f1"], first["f1_corrected"]) == (1, 1)
    assert (second["f1"], second["f1_corrected"], second["skipped"]) == (1, 0.5, 0.5)
    synthetic = write_lines(
        tmp_path / "s.jsonl", [{"id": "Number_of_students_set1_1--template 14", "response": "AAkm"}]
    )
    assert "--subset" in cli("score", synthetic, fails=True)
    assert json_lines(cli("score", synthetic, "--subset", "obfuscated", "--json"))[0]["metrics"]["f1"] == 1
    assert "line 1" in cli("score", write_lines(tmp_path / "u.jsonl", [{"id": "psa--9", "response": "1"}]), fails=True)


@pytest.mark.slow
def test_the_real_prompts_are_the_authors(real_data):
    with gzip.open(real_data / "hctqa" / files.PROMPTS, "rt", encoding="utf-8") as lines:
        shipped = {record["qa_id"]: record["prompt"] for record in map(json.loads, lines)}
    dataset = table_evals.load_dataset("hctqa", "real", messages=True)
    assert dict(zip(dataset["id"], dataset["messages"], strict=True)) == shipped and len(shipped) == 9835
    assert (sum(dataset["Row Nesting"]), sum(dataset["Yes/No"])) == (1154, 894)
    assert all(row["table"] and "\ufffd" not in row["question"] for row in dataset)


@pytest.mark.parametrize(
    ("name", "paper", "corrected", "answered"),
    [
        ("llms", [0.395154, 0.423703, 0.387616, 0.311336], [0.375457, 0.371938, 0.357231, 0.201017], 0.925572),
        ("vlms", [0.222877, 0.191284, 0.199017, 0.172344], [0.264625, 0.231538, 0.23959, 0.190442], 0.999593),
    ],
)
def test_the_totals_of_the_example_files(real_data, cli, name, paper, corrected, answered):
    (line,) = json_lines(cli("score", real_data / RESPONSES / name, "--json"))
    names = [part + rule_set for rule_set in ("", "_corrected") for part in ("precision", "recall", "f1", "cc")]
    assert [round(line["metrics"][key], 6) for key in (*names, "answered")] == [*paper, *corrected, answered]
    if name == "llms":
        nested = line["breakdowns"]["table property"]["Row Nesting"]
        assert (nested["n"], round(nested["metrics"]["f1"], 6), round(nested["metrics"]["cc_corrected"], 6)) == (
            1154,
            0.355359,
            0.175043,
        )


@pytest.mark.slow
def test_the_archive_of_fine_tuned_models(real_data, cli):
    lines = json_lines(cli("score", real_data / "hctqa" / files.HELD_OUT, "--json"))
    assert sorted(line["n"] for line in lines) == [992] * 4 + [6797] * 4 + [10672] * 4
    assert len({line["model"] for line in lines}) == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("subset", "count", "held_out"), [("real", 9835, 992), ("synthetic", 10065, 1001), ("obfuscated", 10065, 1001)]
)
def test_every_real_gold_scores_one_against_itself(real_data, subset, count, held_out):
    golds = [question.turns[0].gold for question in builder.load(subset, format="md").questions]
    assert len(golds) == count and len(builder.load(subset, split="test").questions) == held_out
    assert all(rules.corrected(g, g).cc == rules.corrected(rules.answer_format(g), g).cc == 1 for g in golds)


def test_a_part_of_a_subset_says_how_much_it_is(real_data, caplog):
    (task,) = manager().load("hctqa_synthetic_html")["tasks"].values()
    assert "698 of 4,679 tables (15%), with 10,065 questions" in caplog.text
    assert task.loaded.method.revision == "92aeeee+partial-698of4679"
    assert not re.search("<script|<style", task.loaded.method.tables(task.loaded.questions[0]))


def test_a_table_has_cells_and_other_renderings_than_the_authors():
    (table,) = builder.load("real", format="csv").questions[0].tables
    assert table.grid().rows == [["town", "mills"], ["Oslo", "12"]]
    assert "Oslo" in table.text("xml")
