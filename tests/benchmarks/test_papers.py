"""AIT-QA, FinQA, HiTab, TableBench and DABench, on invented data."""

import json

import pytest

import table_evals
from support import case_id, cases, json_lines, papers_fixture
from support.agents import in_turn, outputs, python
from support.asking import block
from support.models import Chat, evaluate, metrics, served, signature
from support.server import Raw
from table_evals.core import registry
from table_evals.core.task import Task
from table_evals.dataset_builders import finqa, tablebench
from table_evals.errors import DataError, InputError
from table_evals.files import blob_id
from table_evals.hub.metric_specs import find_metric
from table_evals.tables.lossless import FORMATS

CASES = [(name, case) for name in papers_fixture.FILES for case in cases(f"{name}/scoring.jsonl")]


@pytest.mark.parametrize(("name", "case"), CASES, ids=[case_id(case) for _, case in CASES])
def test_scoring(name, case):
    metric = table_evals.load_metric(find_metric(name)[1].name)
    for rules in ("paper", "corrected"):
        found = metric.compute(predictions=[case["prediction"]], references=[case["reference"]], rules=rules)
        wanted = case[rules] or {"subquestions": 0}  # the authors leave the question out
        assert {key: found[key] for key in wanted} == pytest.approx(wanted, abs=1e-6), (rules, case["why"])


def test_the_group_has_each_benchmark_that_papers_report():
    members = set(registry.groups()["table_evals_papers"].members)
    assert members == {"wikitq", "tabfact", "tatqa", "fetaqa", "hitab", "finqa", "aitqa", "tablebench_tcot"}


@pytest.mark.parametrize("table_format", FORMATS)
@pytest.mark.parametrize(
    ("task", "paths", "merged"),
    [
        ("hitab", ["farms / 2030", "farms / 2031"], '<th rowspan="2">region</th><th colspan="2">farms</th>'),
        ("aitqa", ["Year ended / 2031", "Year ended / 2030"], "<th>Year ended</th><th>Year ended</th><th>Change</th>"),
    ],
)
def test_a_header_keeps_its_nesting(task, paths, merged, table_format):
    shown = table_evals.load_dataset(task, format=table_format)[0]["table"]
    assert merged in shown if table_format == "html" else all(path in shown for path in paths)


@pytest.mark.parametrize("task", ["finqa", "hitab"])
def test_no_prompt_gives_the_answer_away(task):
    evaluate(task, model := Chat("Answer: 1"))
    assert len(model.prompts) == 2 and not any("secret" in prompt or "divide" in prompt for prompt in model.prompts)


def test_a_corrected_question_that_holds_its_answer_is_asked_as_it_was():
    assert Task.named("hitab_qualitycheck").by_id["a"].turns[0].text.startswith("what percent")


def test_tablebench_sends_its_authors_prompt_alone_and_both_uses_of_an_id_count():
    results = evaluate("tablebench_tcot", model := Chat("Final Answer: 19"))
    rows = json_lines(papers_fixture.TABLEBENCH["TableBench_TCoT.jsonl"])
    assert sorted(model.prompts) == sorted(f"<user> {row['instruction']}\n<assistant> " for row in rows)
    assert [sample["doc"]["id"] for sample in results["samples"]["tablebench_tcot"]] == ["a", "a-2", "c"]


def test_tablebench_runs_programs_and_charts_and_a_stored_run_scores_the_same(stored_run, cli, tmp_path):
    outside = tmp_path / "outside"

    def reply(prompt):
        if "Draw" in prompt:
            return block("plt.figure()\nplt.bar([0, 1], pd.read_csv('table.csv')['ships'])", "python")
        if "Describe" in prompt:
            return block(f"open({str(outside)!r}, 'w')\nprint('Aldmoor is the busier port.')", "python")
        return block("print('Final Answer:', pd.read_csv('table.csv')['ships'].sum())", "python")

    run = stored_run("pot", reply, "--confirm_run_unsafe_code", tasks="tablebench_pot")
    (line,) = json_lines(cli("score", run, "--json"))
    assert (line["metrics"]["overall"], line["metrics"]["overall_corrected"]) == pytest.approx((1.01 / 3, 2 / 3))
    assert not outside.exists()


def test_dabench_hands_its_file_to_the_agent_byte_for_byte(serve):
    code = "import os\nprint(os.listdir(), open(os.listdir()[0], 'rb').read())"
    server = serve(in_turn(python(code), "@mean[37.50]"))
    results = served("dabench", server)
    printed = [output for request in server.requests if "messages" in request for output in outputs(request)]
    assert f"['2015.csv'] {papers_fixture.ODD_CSV!r}" in "".join(printed)
    found = metrics(results)
    assert (found["accuracy"], found["subquestion_accuracy"]) == pytest.approx((1 / 2, 1 / 3))
    assert "method:agent" in signature(results)


def test_dabench_refuses_a_method_that_cannot_read_its_files():
    with pytest.raises(InputError, match="only method=agent"):
        Task.named("dabench", {"method": "direct"})


@pytest.mark.parametrize(
    ("task", "name", "text"),
    [
        ("aitqa", "aitqa/raw_data/aitqa_tables.jsonl", None),
        ("aitqa", "aitqa/raw_data/aitqa_tables.jsonl", ""),
        ("aitqa", "aitqa/raw_data/aitqa_questions.jsonl", '{"id": "q"}'),
        ("finqa", "finqa/dataset/test.json", '[{"id": 1}]'),
        ("hitab", "hitab/data/tables.zip", "no archive"),
        ("hitab", "hitab/data/test_samples.jsonl", None),
        ("tablebench_dp", "tablebench/TableBench_DP.jsonl", None),
        ("tablebench_dp", "tablebench/TableBench_DP.jsonl", '{"id": "a"}'),
        ("dabench", "dabench/examples/DA-Agent/data/da-dev-tables/Credit.csv", None),
        ("dabench", "dabench/examples/DA-Agent/data/da-dev-labels.jsonl", ""),
    ],
)
def test_a_damaged_file_is_named_before_any_request(own_data, serve, cli, tmp_path, task, name, text):
    path = own_data / name
    path.unlink() if text is None else path.write_text(text, encoding="utf-8")
    server = serve(lambda request: "x")
    flags = [*server.flags(), "--confirm_run_unsafe_code", "--out", tmp_path / "run"]
    assert str(path) in cli("run", "--tasks", task, *flags, fails=True)
    assert not server.requests and not server.questions


def test_a_changed_file_is_named_and_signed(own_data, caplog):
    assert "unpinned" in Task.named("finqa").method.revision
    assert f"{own_data / 'finqa/dataset/test.json'} differs from the pinned file" in caplog.text


def test_a_test_run_downloads_no_training_file(serve, tiny_data, monkeypatch):
    pinned = {split: (name, blob_id(tiny_data / "finqa" / name)) for split, (name, _) in finqa.FILES.items()}
    monkeypatch.setattr(finqa, "FILES", pinned)
    server = serve(lambda request: Raw(200, (tiny_data / request["path"].lstrip("/")).read_bytes()))
    monkeypatch.delenv("TABLE_EVALS_DATA")
    monkeypatch.setenv("TABLE_EVALS_MIRROR", server.url)
    evaluate("finqa", Chat("Answer: yes"))
    assert [request["path"] for request in server.requests] == ["/finqa/dataset/test.json"]


@pytest.mark.parametrize("is_same", [True, False])
def test_tablebench_tries_a_second_source_under_the_same_checksum(serve, tiny_data, monkeypatch, is_same):
    path = tiny_data / "tablebench" / "TableBench_DP.jsonl"
    monkeypatch.setitem(tablebench.BLOBS, path.name, blob_id(path))
    answers = iter([Raw(404)])
    server = serve(lambda request: next(answers, Raw(200, path.read_bytes() + b"\n" * (not is_same))))
    monkeypatch.delenv("TABLE_EVALS_DATA")
    monkeypatch.setenv("TABLE_EVALS_MIRROR", server.url)
    if is_same:
        assert len(tablebench.load("DP").questions) == 3
    else:
        with pytest.raises(DataError, match="checksum"):
            tablebench.load("DP")


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        ("aitqa", "Answer: 7,426"),
        ("finqa", "Answer: 28.6%"),
        ("hitab", "Answer: 31.8%"),
        ("tablebench_dp", "**Final Answer:** 19"),
        ("dabench", "@mean[37.50]"),
    ],
)
def test_a_reward_takes_a_datasets_reference(task, reply):
    reference = table_evals.load_dataset(task)[0]["reference"]
    reward = table_evals.reward(registry.task(task).definition.name)
    assert reward(completions=[reply, "Answer: 0"], reference=[reference] * 2) == [1, 0]
    assert json.loads(reference)


LIST = {"answer": [14.7, 13.8]}
LABELS = {"answer": ["construction", "mining, quarrying and oil and gas extraction"]}


@pytest.mark.parametrize(
    ("name", "reply", "gold", "score"),
    [
        ("hitab", "Answer: **14.7 | 13.8**", LIST, 1),
        ("hitab", "Answer: `14.7 | 13.8`", LIST, 1),
        ("hitab", f"Answer: {' | '.join(LABELS['answer'])}\nExplanation: it is in row 3.", LABELS, 1),
        ("finqa", "Answer: 5.12% decrease", {"answer": -0.0512}, 1),
        ("finqa", "Answer: 5.12% increase", {"answer": -0.0512}, 0),
        ("finqa", "Answer: 0.23718 (23.718%)", {"answer": 0.23718}, 1),
        ("finqa", "Answer: 0.23718 (or 31%)", {"answer": 0.23718}, 0),
        ("dabench", r"@mean\_age[**2.5**]", [["mean_age", "2.5"]], 1),
    ],
)
def test_replies_as_models_write_them(name, reply, gold, score):
    assert table_evals.reward(name)(completions=[reply], reference=[json.dumps(gold)]) == [score]


def test_a_chart_may_have_a_colorbar_and_be_closed():
    gold = json.loads(table_evals.load_dataset("tablebench_dp")[2]["reference"]) | {"chart_type": "scatter"}
    code = "plt.scatter([0, 1], [21, 7], c=[1, 2])\nplt.colorbar()\nplt.savefig('a.png')\nplt.close()"
    assert table_evals.reward("tablebench")(completions=[block(code, "python")], reference=[json.dumps(gold)]) == [1]


def test_an_agent_that_gives_no_answer_is_wrong_under_both_rule_sets():
    def reply(turn):
        return "@mean[37.5]" if turn.id == "0" else "<think>It never ends"

    found = table_evals.evaluate(reply, "dabench", confirm_run_unsafe_code=True)["dabench"]
    assert (found["accuracy"], found["accuracy_corrected"], found["answered"]) == (0.5, 0.5, 0.5)


def test_rows_that_nest_are_not_shuffled():
    assert list(Task.named("hitab", {"perturb": "shuffle_rows"}).by_id) == ["a"]


def test_a_group_can_be_asked_to_reason_though_one_task_has_its_own_prompt():
    plain, reasoning = Chat("Final Answer: 19"), Chat("Final Answer: 19")
    scores = metrics(evaluate("tablebench_tcot", plain))
    assert metrics(evaluate("tablebench_tcot", reasoning, method="cot")) == scores
    assert plain.prompts == reasoning.prompts
