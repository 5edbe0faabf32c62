"""AIT-QA, FinQA, HiTab, TableBench and DABench on their real data, and on the replies that their authors published."""

import json

import pytest

import table_evals
from support import json_lines, write_lines
from table_evals.core.task import Task
from table_evals.testing import check_benchmark

pytestmark = pytest.mark.slow


def both(name, predictions, references, metric="accuracy", corrected="accuracy"):
    compute = table_evals.load_metric(name).compute
    given = {"predictions": predictions, "references": references}
    return compute(**given)[metric], compute(**given, rules="corrected")[corrected]


def references(task):
    return [question.turns[0].gold for question in Task.named(task).questions]


@pytest.mark.parametrize(
    ("task", "questions", "clusters"),
    [("aitqa", 515, 113), ("hitab", 1584, 538), ("hitab_qualitycheck", 1584, 538), ("dabench", 257, 52)],
)
def test_the_set_is_whole_and_each_gold_scores_1(real_data, task, questions, clusters):
    loaded = Task.named(task)
    assert (len(loaded.questions), len({one.cluster for one in loaded.questions})) == (questions, clusters)
    check_benchmark(loaded.definition, tasks=[task])


@pytest.mark.parametrize(("form", "totals"), [("{}", (1, 1)), ("{}.", (0.685437, 1)), ("unknown", (0.025243, 0))])
def test_aitqa_totals(real_data, form, totals):
    golds = references("aitqa")
    replies = ["Answer: " + form.format(json.loads(gold)["answers"][0]) for gold in golds]
    assert both("aitqa", replies, golds) == pytest.approx(totals, abs=1e-6)


def test_finqa_totals(real_data, replies):
    def totals(predictions, golds):
        return both("finqa", [f"Answer: {one}" for one in predictions], golds, "execution_accuracy")

    golds = references("finqa")
    assert totals([json.loads(gold)["answer"] for gold in golds], golds) == (1, 1)
    if len(golds) == 1059:  # the part that these totals were measured on
        assert totals([0] * len(golds), golds) == pytest.approx((0.001889, 0.001889), abs=1e-6)
        records = json.loads((real_data / "finqa/dataset/test.json").read_text(encoding="utf-8"))
        written = [
            (one["qa"]["answer"], gold) for one, gold in zip(records, golds, strict=True) if "answer" in one["qa"]
        ]
        assert totals(*zip(*written, strict=True)) == pytest.approx((0.244, 0.792))  # two are sentences
    lines = json_lines((replies / "finqa" / "example_answers.jsonl").read_text(encoding="utf-8"))
    found = both("finqa", *([line[key] for line in lines] for key in ("prediction", "reference")), "execution_accuracy")
    assert found == pytest.approx((0.7, 0.708571), abs=1e-6)


@pytest.mark.parametrize(
    ("task", "predict", "totals"),
    [
        ("hitab", lambda items: items, (1, 1)),
        ("hitab", lambda items: items[::-1], (0.948864, 0.970960)),
        ("hitab", lambda items: [one if isinstance(one, str) else f"{one:.2f}" for one in items], (0.938763, 0.983586)),
        ("hitab", lambda items: [2], (0.009470, 0.009470)),
        ("hitab_qualitycheck", lambda items: items, (0.988005, 0.988005)),
    ],
)
def test_hitab_totals(real_data, task, predict, totals):
    replies = ["Answer: " + " | ".join(map(str, predict(json.loads(gold)["answer"]))) for gold in references("hitab")]
    assert both("hitab", replies, references(task)) == pytest.approx(totals, abs=1e-6)


def test_tablebench_gives_the_totals_of_its_authors_replies(replies):
    (path,) = (replies / "tablebench" / "eval_examples" / "inference_results").iterdir()
    rows = json_lines(path.read_text(encoding="utf-8"))
    fields = ("answer", "qtype", "qsubtype", "instruction_type", "chart_type", "table")
    golds = [json.dumps({key: row[key] for key in fields if row.get(key)}) for row in rows]
    found = both("tablebench", [row["prediction"] for row in rows], golds, "overall", "overall")
    assert found == pytest.approx((0.583126, 0.675533), abs=1e-6)


def test_tablebench_is_whole_and_each_gold_in_words_scores_1(real_data):
    """Its 50 charts take a minute, so the golds of lines 99, 134, 137 and 139, which have faults, stand for them."""
    task = Task.named("tablebench_dp")
    assert (len(task.questions), len({one.cluster for one in task.questions})) == (886, 586)
    chosen = [
        one for line, one in enumerate(task.questions, 1) if not one.golds()[0].is_chart or line in (99, 134, 137, 139)
    ]
    golds = [one.references()[0] for one in chosen]
    assert both("tablebench", list(map(task.definition.write_gold, golds)), golds, "score", "overall")[1] == 1


@pytest.mark.parametrize(
    ("predict", "paper", "corrected"),
    [
        (lambda number, labels: labels, (1, 1, 1), (1, 1, 1)),
        (lambda number, labels: labels[:1], (0.5447, 0.7316, 0.5614), (0.5447, 0.7322, 0.5575)),
        (lambda number, labels: [(name, one.upper()) for name, one in labels], (0.6887, 0.7771, 0.8158), (1, 1, 1)),
        (lambda number, labels: [] if number % 2 else labels, (1, 1, 1), (0.5292, 0.5292, 0.5336)),
    ],
)
def test_dabench_totals(real_data, cli, tmp_path, predict, paper, corrected):
    records = []
    for question in Task.named("dabench").questions:
        labels = predict(int(question.id), question.golds()[0])
        records.append({"id": question.id, "prediction": "\n".join(f"@{name}[{value}]" for name, value in labels)})
    (line,) = json_lines(cli("score", write_lines(tmp_path / "p.jsonl", records), "--task", "dabench", "--json"))
    names = ("accuracy", "proportional_accuracy", "subquestion_accuracy")
    assert [line["metrics"][name] for name in names] == pytest.approx(paper, abs=1e-4)
    assert [line["metrics"][f"{name}_corrected"] for name in names] == pytest.approx(corrected, abs=1e-4)
