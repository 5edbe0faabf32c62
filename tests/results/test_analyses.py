"""The papers' analyses of finished runs, and a judge's agreement with a user's labels."""

import json
import shutil

import pytest

from support import json_lines, write_lines
from support.models import manager, oracle
from support.server import prompt_of
from table_evals.results.agreement import kappa

BLOCK = "STC_Report: one"
UNSAFE = "--confirm_run_unsafe_code"


def analyses(printed, name):
    found = [one for line in json_lines(printed) for one in line.get("analyses", ()) if one["name"] == name]
    return list({one["title"]: one for one in found}.values())


@pytest.fixture
def agents_run(stored_run):
    """The total is 14.5 and the list [10.5, 4]. The answers are 8% and 15% too high, and exact."""
    steps = [
        "read_doc('benchmark/STC/docs/Read me.TXT')\nread_doc('benchmark/STC/docs/Read me.TXT')",
        "notes('add', 'x')",
        f"answer('add', '{BLOCK}_q1', 15.66)\nanswer('add', '{BLOCK}_q2', [12.075, 4])\nfinal_answer(0)",
    ]

    def reply(prompt):
        return f"Thought: go\n<code>\n{steps[prompt.rpartition('New task:')[2].count('Thought: go')]}\n</code>"

    return stored_run("agent", reply, UNSAFE, "--limit", 1, tasks="longda")


@pytest.mark.slow
def test_longdas_lists_tolerances_and_tools(agents_run, cli):
    (line,) = json_lines(printed := cli("score", agents_run, "--json"))
    by_structure = {label: part["metrics"] for label, part in line["breakdowns"]["answer_structure"].items()}
    assert {label: figures["match"] for label, figures in by_structure.items()} == {"single_number": 0, "list": 0.5}
    assert "steps" not in by_structure["list"] and "steps" in line["breakdowns"]["survey"]["STC"]["metrics"]
    (tools,) = analyses(printed, "tool_use")
    calls = {row["tool"]: list(row.values())[1:] for row in tools["rows"] if row["calls"]}
    assert calls == {
        "read_doc": [2, 1, 2, 0, 0, 0, 0],
        "notes": [1, 1, 0, 0, 1, 0, 0],
        "answer": [2, 1, 0, 0, 0, 0, 2],
    }
    for path in (agents_run, next(agents_run.rglob("answers_progress.csv"))):
        lines = json_lines(cli("score", path, "--tolerance", "0.05,0.1,0.2", "--json"))
        assert [(one["tolerance"], one["metrics"]["match"]) for one in lines] == [(0.05, 0.25), (0.1, 0.75), (0.2, 1)]
        assert "|tolerance:0.1|" in lines[1]["signature"]
    curve = cli("score", agents_run, "--tolerance").splitlines()
    assert [row.split()[:2] for row in curve[3:11:7]] == [["0.01", "0.2500"], ["0.2", "1.0000"]]
    assert "| agent (tolerance 0.2) | 100.0" in cli("score", agents_run, "--tolerance", "0.1,0.2", "--markdown")


def test_a_tolerance_applies_to_predictions_and_to_no_other_benchmark(cli, stored_run, tmp_path):
    path = write_lines(tmp_path / "p.jsonl", [{"id": f"{BLOCK}_q1", "prediction": 16}])
    lines = json_lines(cli("score", path, "--task", "longda", "--tolerance", "0.05,0.2", "--json"))
    assert [line["metrics"]["match"] for line in lines] == pytest.approx([0, 1 / 3])
    assert "after the paths" in cli("score", "--tolerance", path, path, "--task", "longda", fails=True)
    assert "a share from 0 to 1" in cli("score", path, "--task", "longda", "--tolerance", "5", fails=True)
    assert "is for results of LongDA" in cli("score", stored_run("a", "7"), "--tolerance", "0.1", fails=True)


@pytest.fixture
def solver(stored_run):
    """Runs a model that solves some items with no plan, and more with the expert's."""

    def run(name, alone, with_plan):
        gold = oracle("scitarc_none_language", str)
        questions = [doc["questions"][0] for doc in docs()]

        def reply(prompt):
            number = next(number for number, question in enumerate(questions) if question in prompt)
            return f"Answer: {gold(prompt) if number in (with_plan if 'RETURN' in prompt else alone) else 'zzz'}"

        return stored_run(name, reply, tasks="scitarc_none_language,scitarc_gold_language")

    return run


def docs():
    return manager().load(["scitarc_none_language"])["tasks"]["scitarc_none_language"].eval_docs


def test_what_a_plan_gains_and_what_no_run_solves(solver, cli):
    size = len(docs())
    printed = cli("score", solver("a", {0}, {0, 1, 2}), solver("b", {1}, {3}), "--json")
    first, _ = analyses(printed, "planning_gain")
    rows = {(row["difficulty"], row["group"]): row for row in first["rows"]}
    assert (rows["all", ""]["n"], rows["all", ""]["gain"]["value"]) == (size, pytest.approx(2 / size))
    assert (rows["solved by other models", "all"]["n"], rows["solved by other models", "all"]["gain"]["value"]) == (
        1,
        1,
    )
    assert sum(row["n"] for row in first["rows"] if row["difficulty"] == "plan_length") == size
    (unsolved,) = analyses(printed, "unsolved")
    assert [row["id"] for row in unsolved["rows"]] == [f"q_{number}" for number in range(4, size)]


def test_another_run_of_one_model_is_not_another_model(solver, cli, tmp_path):
    first = solver("a", {0}, {0, 1})
    second = shutil.copytree(first, tmp_path / "again")
    found = analyses(cli("score", first, second, "--json"), "planning_gain")
    assert len(found) == 2
    assert "solved by other models" not in {row["difficulty"] for one in found for row in one["rows"]}


def test_a_file_that_was_cut_short_is_marked_and_stands_beside_no_published_score(cli, tmp_path):
    metadata = {"model_name": "m", "plan_mode": "none", "exec_mode": "language", "total_questions": 371}
    records = [{"row_id": 0, "question": "a", "ground_truth": "7", "prediction": "7"}]
    path = write_lines(tmp_path / "m.json", [{"metadata": metadata, "results": records}])
    printed = cli("score", path)
    assert "no prediction for 370 of its items" in printed and "are shown, as it has no prediction" in printed


@pytest.fixture
def judged(stored_run, serve, cli):
    """The judge accepts the first three items, and gives the fourth no verdict."""
    run = stored_run("a", "Answer: zzz", tasks="scitarc_none_language")
    questions = [json.dumps(doc["questions"][0], ensure_ascii=False) for doc in docs()]

    def verdict(request):
        number = next(number for number, question in enumerate(questions) if question in prompt_of(request))
        return "Hm." if number == 3 else f'{{"score": {int(number < 3)}}}'

    cli("judge", run, *serve(verdict).flags())
    return run


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "\ufeffID; Label\r\nq_0;Yes\r\nq_1;1\r\nq_2;0\r\nq_3;correct\r\nq_4;FALSE\r\nq_5;\r\nq_99;1\r\n"),
        (
            "a.jsonl",
            "".join(
                json.dumps({"id": f"q_{number}", "label": label}) + "\n"
                for number, label in {0: True, 1: 1.0, 2: 0.5, 3: 1, 4: 0, 5: None, 99: 1}.items()
            ),
        ),
    ],
)
def test_a_judges_agreement_with_labels(judged, cli, tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    (found,) = analyses(cli("score", judged, "--labels", tmp_path / name, "--json"), "agreement")
    row = found["rows"][1]
    assert (row["metric"], row["n"], row["agreement"]["value"]) == ("judge_acc_corrected", 5, 0.6)
    assert [row[key] for key in ("both right", "both wrong", "only it accepts", "only you accept")] == [2, 1, 1, 1]
    assert row["kappa"] == pytest.approx(1 / 6)
    notes = " ".join(found["notes"])
    assert all(part in notes for part in ("1 got no readable", "on: q_2, q_3.", "Blank labels", "(q_99)"))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("id,label\nq_0,maybe\n", "row 2: the label 'maybe' is not one of"),
        ("id,verdict\nq_0,1\n", "needs `id` and `label`"),
        ("id,label\nq_0,1\nq_0,0\n", "q_0 is labelled twice"),
        ("id,label,Label\nq_0,1,0\n", "more than one column named 'label'"),
        ("id,label,model\nq_0,1,b\n", "fit no judged result. Those are: a on"),
        ("id,label\n0,1\n", "have ids like 'q_0'"),
    ],
)
def test_labels_that_cannot_be_used_are_refused(judged, cli, tmp_path, text, fault):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    assert fault in cli("score", judged, "--labels", tmp_path / "a.csv", fails=True)


def test_a_label_needs_one_judged_reply(judged, stored_run, serve, cli, tmp_path):
    other = stored_run("b", "Answer: 7", tasks="scitarc_none_language")
    labels = write_lines(tmp_path / "a.jsonl", [{"id": "q_0", "label": 1}])
    assert "Run `table-evals judge`" in cli("score", other, "--labels", labels, fails=True)
    cli("judge", other, *serve(lambda request: '{"score": 0}').flags())
    assert "q_0 is in 2 judged results" in cli("score", judged, other, "--labels", labels, fails=True)
    write_lines(labels, [{"id": "q_0", "label": 1, "model": "b"}])
    (found,) = analyses(cli("score", judged, other, "--labels", labels, "--json"), "agreement")
    assert found["title"].startswith("b, ") and found["rows"][0]["only you accept"] == 1


def test_kappa_is_scikit_learns():
    from sklearn.metrics import cohen_kappa_score

    pairs = [(number % 3 == 0, number % 6 in (0, 1, 2, 3)) for number in range(40)]
    assert kappa(pairs) == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    assert kappa([(True, True)] * 3) is None
