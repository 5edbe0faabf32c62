"""WikiTQ, TabFact, TAT-QA and FeTaQA on their real test sets, and on the replies that their authors published."""

import json
import re
from collections import Counter

import pytest

import table_evals
from support import json_lines, write_lines
from table_evals.answers.averages import mean
from table_evals.benchmarks.tatqa import rules as tatqa
from table_evals.core.task import Task
from table_evals.dataset_builders.tatqa import read_gold
from table_evals.testing import check_benchmark

pytestmark = pytest.mark.slow


@pytest.fixture
def scored(real_data, cli, tmp_path):
    """Scores a prediction for each question of a task, as `score --task` does."""

    def score(task, predict):
        records = [{"id": one.id, "prediction": predict(one)} for one in Task.named(task).questions]
        (line,) = json_lines(cli("score", write_lines(tmp_path / "p.jsonl", records), "--task", task, "--json"))
        return line

    return score


def rounded(figures, *names):
    return [round(figures[name], 6) for name in names]


@pytest.mark.parametrize(
    ("task", "questions", "clusters"),
    [
        ("wikitq", 4344, 421),
        ("tabfact", 12779, 1695),
        ("tabfact_small", 1998, 298),
        ("tatqa", 1663, 277),
        ("fetaqa", 2003, 1946),
    ],
)
def test_the_set_is_whole_and_pinned_and_each_gold_scores_1(real_data, task, questions, clusters):
    loaded = Task.named(task)
    assert (len(loaded.questions), len({one.cluster for one in loaded.questions})) == (questions, clusters)
    assert re.fullmatch("[0-9a-f]{7}", loaded.method.revision)
    check_benchmark(loaded.definition, tasks=[task])


@pytest.mark.parametrize(
    ("predict", "paper", "corrected"),
    [
        (lambda gold: gold.values, 1, 1),
        (lambda gold: gold.canonical, 1, 1),
        (lambda gold: "2", 0.056169, 0.056169),
        (lambda gold: ", ".join(gold.values).split(", "), 0.973757, 0.973757),
        (lambda gold: [f"**{value}**" for value in gold.values], 0, 1),
        (lambda gold: [f"{value} (or not)" for value in gold.values], 1, 0),
    ],
)
def test_wikitqs_totals(scored, predict, paper, corrected):
    line = scored("wikitq", lambda question: predict(question.golds()[0]))
    assert rounded(line["metrics"], "accuracy", "accuracy_corrected") == [paper, corrected]
    sizes = {label: figures["n"] for label, figures in line["breakdowns"]["answer_type"].items()}
    assert sizes == {"number": 2200, "string": 2045, "date": 95, "mixed": 4}
    assert line["breakdowns"]["answer_items"]["several"]["n"] == 115


def test_wikitqs_tables_are_read_with_their_escapes(real_data):
    tables = {one.cluster: one.tables[0].grid().rows for one in Task.named("wikitq").questions}
    assert sum(any("\n" in cell for row in rows for cell in row) for rows in tables.values()) == 124
    assert max(map(len, tables.values())) == 1 + 517


def test_tabfacts_totals(scored):
    line = scored("tabfact", lambda question: "entailed")
    subsets = {name: round(part["metrics"]["accuracy"], 6) for name, part in line["breakdowns"]["subset"].items()}
    assert subsets == {"simple": 0.508271, "complex": 0.500116, "small": 0.494995}
    assert rounded(line["metrics"], "accuracy", "accuracy_corrected") == [0.502778, 0.502778]
    sizes = Counter(one.cluster for one in Task.named("tabfact").questions)
    by_place = scored("tabfact", lambda one: int(one.id.rpartition(":")[2]) < sizes[one.cluster] / 2)
    assert rounded(by_place["metrics"], "accuracy") == [0.981767]


def test_tatqas_faults_have_the_measured_sizes(real_data):
    golds = [one.golds()[0] for one in Task.named("tatqa").questions]
    assert sum(not tatqa.paper(gold.answer, gold.scale, gold).exact_match for gold in golds) == 12
    assert round(mean(tatqa.paper(tatqa.listed(gold.answer), "", gold).exact_match for gold in golds), 2) == 0.51
    assert {tatqa.corrected(gold.answer, gold.scale, gold) for gold in golds} == {(1, 1, 1)}


def test_tatqas_totals(replies):
    contexts = json.loads((replies / "tatqa/dataset_raw/tatqa_dataset_dev.json").read_text(encoding="utf-8"))
    golds = [question for context in contexts for question in context["questions"]]
    given = json.loads((replies / "tatqa/sample_prediction.json").read_text(encoding="utf-8"))
    lists = {"predictions": [given.get(gold["uid"]) for gold in golds], "references": golds}
    metric = table_evals.load_metric("tatqa_f1")
    assert rounded(metric.compute(**lists, rules="corrected"), "exact_match", "f1") == [0.459233, 0.589257]
    assert rounded(metric.compute(**lists), "exact_match", "f1") == [0.459233, 0.588795]
    # One prediction is the bare number 0, which the authors take for no answer. In a reply it is text, and counts.
    scores = [tatqa.paper(*given[gold["uid"]], read_gold(json.dumps(gold))) for gold in golds]
    assert [round(mean(column), 6) for column in zip(*scores, strict=True)] == [0.459233, 0.588795, 0.909472]


@pytest.mark.parametrize(
    ("size", "totals"),
    [
        ("small", [0.220718, 0.478111, 0.230109, 0.418915]),
        ("base", [0.274301, 0.513646, 0.284329, 0.526323]),
        ("large", [0.297797, 0.529291, 0.308293, 0.578514]),
    ],
)
def test_fetaqas_totals(scored, replies, size, totals):
    folder = replies / "fetaqa" / "end2end"
    order = json.loads((folder / "data/fetaQA-v1_test.json").read_text(encoding="utf-8"))["data"]
    lines = (folder / f"outputs/t5-{size}-test-predictions.txt").read_text(encoding="utf-8").rstrip("\n").split("\n")
    by_id = {str(record["feta_id"]): line for record, line in zip(order, lines, strict=True)}
    line = scored("fetaqa", lambda question: by_id[question.id])
    assert rounded(line["metrics"], "bleu", "rouge_l", "bleu_corrected", "number_f1") == totals
    dataset = table_evals.load_dataset("fetaqa")
    lists = {"references": dataset["reference"], "questions": dataset["question"]}
    metric = table_evals.load_metric("fetaqa_bleu")
    paper, corrected = (
        metric.compute(predictions=[by_id[id] for id in dataset["id"]], **lists, rules=rules)
        for rules in ("paper", "corrected")
    )
    assert rounded(paper, "bleu", "rouge_l") + rounded(corrected, "bleu", "number_f1") == totals
