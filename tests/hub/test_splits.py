"""The splits to train on."""

import json

import pytest

import table_evals
from support import json_lines
from support.models import Chat, evaluate, metrics, signature
from table_evals.errors import DataError, InputError


@pytest.mark.parametrize(
    ("split", "ids"), [("train", ["d", "e"]), ("dev", ["c"]), ("test", ["a", "b"]), ("all", ["a", "b"])]
)
def test_each_split_has_its_own_questions(split, ids):
    assert list(table_evals.load_dataset("hitab", split=split)["id"]) == ids


def test_a_run_on_another_split_says_so():
    results = evaluate("hitab", Chat("Answer: 22"), split="validation")
    assert metrics(results)["accuracy"] == 1 and "split:validation" in signature(results)
    assert "split" not in signature(evaluate("hitab", Chat("Answer: 22")))


@pytest.mark.parametrize("trainer", ["trl", "verl"])
@pytest.mark.parametrize(("task", "kept", "leaked"), [("hitab", "d", "e"), ("finqa", "D/4.pdf-1", "E/5.pdf-1")])
def test_training_rows_leave_out_and_count_a_table_of_the_test_split(task, kept, leaked, trainer, caplog):
    assert list(table_evals.load_dataset(task, split="train", trainer=trainer)["id"]) == [kept]
    assert f"1 questions are left out, as their table is also held out, under another id ({leaked})" in caplog.text


def test_a_missing_training_file_is_named():
    with pytest.raises(DataError, match=r"tatqa_dataset_train\.json is missing"):
        table_evals.load_dataset("tatqa", split="train")


@pytest.mark.parametrize("task", ["aitqa", "hitab_qualitycheck"])
def test_a_split_that_does_not_exist_is_refused(task):
    with pytest.raises(InputError, match="split"):
        table_evals.load_dataset(task, split="train")


@pytest.mark.parametrize("task", ["aitqa", "hitab_qualitycheck", "tablebench_dp", "hitab,aitqa"])
def test_a_run_never_answers_a_call_for_another_split_with_the_test_set(task, serve, cli, tmp_path):
    server = serve(lambda request: "x")
    flags = [*server.flags(), "--confirm_run_unsafe_code", "--out", tmp_path / "run"]
    assert "split" in cli("run", "--tasks", task, "--split", "validation", *flags, fails=True)
    assert not server.questions


def test_a_score_that_includes_the_train_split_shows_the_held_out_one(stored_run, cli):
    run = stored_run("tuned", "Turku", tasks="hctqa_real")
    assert json_lines(cli("score", run, "--json"))[0]["metrics"]["f1_corrected"] == 0.25
    assert "On the 1 that are held out, f1_corrected is 1.0000" in cli("score", run)


def test_a_near_copy_is_left_out_and_no_leak_comes_back_as_an_example(own_data, cli, caplog):
    path = own_data / "finqa/dataset/train.json"
    records = json.loads(path.read_text(encoding="utf-8"))
    larger = records[1] | {"id": "F", "filename": "F", "table": [*records[1]["table"], ["tax", "none"]]}
    path.write_text(json.dumps([*records, larger]), encoding="utf-8")
    rows = table_evals.load_dataset("finqa", split="train", trainer="trl", shots=1)
    assert list(rows["id"]) == ["D/4.pdf-1"] and "$ 9" not in str(rows[0]["prompt"])
    assert "1 questions are left out, as their table is a near copy" in caplog.text
    (found,) = json_lines(cli("overlap", "finqa", "finqa", "--json"))
    assert (found["leaked_rows"], found["near_rows"]) == (1, 1)
