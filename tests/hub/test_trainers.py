"""Rows for TRL and verl, splits by table, and a task's name in place of a dataset's."""

import json
import subprocess
import sys

import datasets
import openpyxl
import pytest

import table_evals
from support import ROOT, json_lines, write_lines
from table_evals.errors import InputError

BAKERY = ROOT / "examples" / "bakery"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SPLITS = ("train", "validation", "test")


def as_trl_calls(reward, rows):
    columns = {name: list(rows[name]) for name in rows.column_names if name not in ("prompt", "completion")}
    return reward(prompts=list(rows["prompt"]), completions=list(rows["completion"]), **columns)


@pytest.fixture
def towns(tmp_path):
    """Ten small tables, with two questions on each."""
    folder = tmp_path / "towns"
    (folder / "tables").mkdir(parents=True)
    records = []
    for number in range(10):
        (folder / f"tables/t{number}.csv").write_text(f"town,people\nOslo,{700 + number}\nLund,9\n", encoding="utf-8")
        records.append({"tables": f"t{number}", "question": "How many live in Oslo?", "answer": 700 + number})
        records.append({"tables": f"t{number}", "question": "Which town is smallest?", "answer": "Lund"})
    write_lines(folder / "questions.jsonl", records)
    return folder


@pytest.mark.parametrize(
    "task",
    ["wikitq", "tabfact", "tatqa", "hctqa_real", "hctqa_real_image", "longtablebench_md_8k", "scitarc_gold_language"],
)
def test_each_completion_earns_a_reward_of_1(task, caplog):
    rows = table_evals.load_dataset(task, trainer="trl")
    assert set(rows["id"]) == set(table_evals.load_dataset(task)["id"])
    assert set(as_trl_calls(table_evals.reward(task), rows)) == {1}
    assert ("image" in rows.column_names) == task.endswith("image")
    assert "hold its test questions" in caplog.text


def test_a_dialogue_has_a_row_for_each_turn_with_its_own_tolerance(towns):
    turns = [{"question": "Oslo?", "answer": 700}, {"question": "And Lund?", "answer": 9, "tolerance": 0.2}]
    write_lines(towns / "questions.jsonl", [{"tables": "t0", "turns": turns}])
    first, second = rows = table_evals.load_dataset("table_evals_custom", towns, trainer="trl")
    assert first["completion"] == [{"role": "assistant", "content": "```json\n[700]\n```"}]
    assert second["prompt"][:-1] == first["prompt"] + first["completion"]
    assert "And Lund?" in second["prompt"][-1]["content"]
    near = rows.remove_columns("completion").add_column("completion", ["[701]", "[10]"])
    assert as_trl_calls(table_evals.reward("question_set"), near) == [0, 1]


def test_verls_rows_are_scored_as_verl_calls_a_reward():
    rows = table_evals.load_dataset("question_set", BAKERY, trainer="verl", format="image")
    assert [row["extra_info"]["index"] for row in rows] == list(range(6))
    for row in rows:
        given = (row["data_source"], row["extra_info"]["answer"], row["reward_model"]["ground_truth"])
        assert table_evals.reward(row["data_source"])(*given, row["extra_info"]) == 1
        assert str(row["prompt"]).count("<image>") == len(row["images"]) == 1


def test_a_gold_that_cannot_earn_the_reward_is_left_out_and_named(towns, caplog, monkeypatch):
    monkeypatch.setattr(
        "table_evals.hub.trainers.RewardFunction.__call__", lambda self, **given: given["ground_truth"] != "700"
    )
    assert len(table_evals.load_dataset("question_set", towns, trainer="trl")) == 19
    assert "1 turns are left out, as their own gold earns a reward below 1 (1)" in caplog.text


@pytest.mark.parametrize(
    ("name", "given", "fault"),
    [
        ("longda", {"trainer": "trl"}, "an agent answers it"),
        ("scitarc_none_code", {"trainer": "trl"}, "a plan or a program"),
        ("wikitq", {"trainer": "axolotl"}, "trl, verl"),
        ("wikitq", {"trainer": "trl", "messages": True}, "not both"),
        ("longtablebench_8k", {}, "is a group"),
        ("longtablebench_md_8k", {"format": "csv"}, "always shows its tables as md"),
        ("hctqa_real", {"format": "csv"}, "Unknown argument"),
        ("hctqa_real", {"config": "test"}, "Give a split as split="),
        ("question_set", {"config": BAKERY, "split": "train"}, "cannot be split by table"),
    ],
)
def test_what_has_no_such_rows_is_refused(name, given, fault):
    with pytest.raises(InputError, match=fault):
        table_evals.load_dataset(name, **given)


def test_a_tasks_name_gives_its_dataset_and_its_metric():
    by_task = table_evals.load_dataset("longtablebench_csv_8k")
    assert by_task.to_list() == table_evals.load_dataset("longtablebench", "8k", format="csv").to_list()
    assert table_evals.load_metric("hctqa_real_csv").name == table_evals.load_metric("hct_f1").name


def split_of_each(folder):
    return {split: table_evals.load_dataset("question_set", folder, split=split) for split in SPLITS}


def test_no_table_is_in_two_splits_and_a_run_signs_its_split(towns, stored_run, cli):
    tables = [set(rows["table"]) for rows in split_of_each(towns).values()]
    assert list(map(len, tables)) == [8, 1, 1] and len(set.union(*tables)) == 10
    run = stored_run("a", "[1]", "--data", towns, "--split", "test", tasks="table_evals_custom")
    (line,) = json_lines(cli("score", run, "--json"))
    assert line["n"] == 2 and "|split:test|" in line["signature"]


def test_sheets_are_tables_unless_a_question_shows_them_all(towns, caplog):
    book = openpyxl.Workbook()
    for name in "abc":
        sheet = book.create_sheet(name)
        sheet.append(["town", "people"])
        sheet.append([name, 1])
    book.save(towns / "tables/all.xlsx")
    records = [{"tables": "all.xlsx", "sheet": name, "question": "Which?", "answer": name} for name in "abc"]
    write_lines(towns / "questions.jsonl", records)
    assert [len(rows) for rows in split_of_each(towns).values()] == [1, 1, 1]
    write_lines(towns / "questions.jsonl", [*records, {"tables": "all.xlsx", "question": "All?", "answer": 3}])
    assert len(table_evals.load_dataset("question_set", towns, split="test")) == 4
    assert "All of it is the test set" in caplog.text


def test_a_sets_own_split_field_is_followed(towns, caplog):
    records = [{"tables": "t0", "question": "?", "answer": 1, "Split": split} for split in ("Train", "dev", "test")]
    write_lines(towns / "questions.jsonl", records)
    assert [list(rows["id"]) for rows in split_of_each(towns).values()] == [["1"], ["2"], ["3"]]
    assert "share t0.csv" in caplog.text
    write_lines(towns / "questions.jsonl", [*records, {"tables": "t0", "question": "?", "answer": 1}])
    with pytest.raises(InputError, match="is not for 4"):
        split_of_each(towns)


def test_build_takes_a_question_set_a_task_and_a_trainer(towns, cli, tmp_path):
    def built(*words):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        cli("build", *words, "--out", out)
        return datasets.load_dataset(str(out), cache_dir=str(tmp_path / "cache"))

    expected = {split: rows.to_list() for split, rows in split_of_each(towns).items()}
    for words in ([towns], ["question_set", "--data", towns]):
        assert {split: rows.to_list() for split, rows in built(*words).items()} == expected
    assert built(towns, "--trainer", "verl")["train"][0]["data_source"] == "question_set_f1"
    assert built(BAKERY).num_rows == {"test": 5}
    assert built(BAKERY, "--option", "split=all", "--trainer", "trl").num_rows == {"whole": 6}
    assert list(built("tabfact_small")) == ["test"]


@pytest.mark.model
def test_trl_takes_two_steps_of_sft_and_learns_only_the_answer(towns, tmp_path):
    from trl import SFTConfig, SFTTrainer

    rows = table_evals.load_dataset("question_set", towns, split="train", trainer="trl")
    settings = SFTConfig(
        tmp_path / "sft", max_steps=2, per_device_train_batch_size=1, bf16=False, use_cpu=True, save_strategy="no"
    )
    trainer = SFTTrainer(SMALL_MODEL, settings, train_dataset=rows)
    labels = trainer.data_collator([trainer.train_dataset[0]])["labels"][0]
    learnt = trainer.processing_class.decode(labels[labels != -100], skip_special_tokens=True)
    assert learnt.strip() == rows[0]["completion"][0]["content"] and rows[0]["reference"] in learnt
    assert trainer.train().training_loss > 0 and trainer.state.global_step == 2


@pytest.mark.model
@pytest.mark.parametrize("method", ["direct", "agent"])
def test_the_example_takes_two_steps_of_grpo_and_evaluates_as_it_goes(towns, tmp_path, tool_caller, method):
    small = ["--steps", "2", "--every", "2", "--generations", "2", "--max-tokens", "8", "--limit", "1"]
    small += ["--model", tool_caller, "--method", method]
    command = [sys.executable, ROOT / "examples/grpo.py", "--data", towns, "--out", tmp_path / "run", *small]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    state = json.loads((tmp_path / "run/checkpoints/checkpoint-2/trainer_state.json").read_text(encoding="utf-8"))
    assert [entry["step"] for entry in state["log_history"] if "rewards/question_set_f1/mean" in entry] == [1, 2]
    assert sorted(table_evals.load_results(tmp_path / "run/evaluations")["step"]) == [0, 2]
    assert "since step 0" in done.stdout
