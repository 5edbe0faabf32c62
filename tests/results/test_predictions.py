"""Anyone's predictions, in `score`, `compare` and `report`."""

import json

import numpy as np
import pandas as pd
import pytest

import table_evals
from support import ROOT, json_lines, write_lines, write_set

BAKERY = ROOT / "examples" / "bakery"
FLAGS = ("--task", "table_evals_custom", "--data", BAKERY)
RIGHT = {
    "price": 3.8,
    "breads": ["Rye loaf", "Seeded roll"],
    "cheapest": [["Seeded roll", 1.1], ["Oat bar", 1.9]],
    "rolls": "Answer: 1,210",
    "cakes": [["Almond slice", "Lemon tart"], "Almond slice"],
}


def saved(path, pairs):
    path.write_text("".join(json.dumps({"id": name, "prediction": value}) + "\n" for name, value in pairs))
    return path


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "json", "out"])
def test_a_file_that_pandas_saved_scores_as_json_lines_do(cli, tmp_path, suffix):
    frame = pd.DataFrame({"ID": list(RIGHT), "Prediction": list(RIGHT.values())})
    path = tmp_path / f"mine.{suffix}"
    savers = {
        "csv": frame.to_csv,
        "tsv": lambda to: frame.to_csv(to, sep="\t", index=False),
        "xlsx": frame.to_excel,
        "parquet": frame.astype(str).to_parquet,
    }
    savers.get(suffix, lambda to: frame.to_json(to, orient="records"))(path)
    (line,) = json_lines(cli("score", path, *FLAGS, "--json"))
    assert (line["metrics"]["exact_match"], line["mark"]) == (1, "")


def test_unknown_repeated_and_missing_ids_are_counted_and_named(cli, tmp_path):
    pairs = [("price", 3.8), ("price", 3.8), ("rolls", 1210), ("rolls", 7), ("stray", 1), ("breads", RIGHT["breads"])]
    path = saved(tmp_path / "mine.jsonl", pairs)
    (line,) = json_lines(cli("score", path, *FLAGS, "--json"))
    assert line["ids"] == {
        "missing": ["cheapest", "cakes"],
        "unknown": ["stray"],
        "repeated": ["price", "rolls"],
        "conflicting": ["rolls"],
    }
    assert (line["n"], line["metrics"]["exact_match"]) == (5, pytest.approx(0.4))
    assert line["mark"] == "no prediction for 3 of its items"
    text = " ".join(cli("score", path, *FLAGS).split())
    for words in ("2 of 5 items have no prediction", "1 (stray)", "2 (price, rolls)", "differ score 0: 1 (rolls)"):
        assert words in text


def test_options_choose_the_questions(cli, tmp_path):
    rows = table_evals.load_dataset("table_evals_long", count=7, seed=3, tokens=500)
    path = saved(
        tmp_path / "mine.jsonl", [(r["id"], r["references"] if r["references"][1:] else r["reference"]) for r in rows]
    )
    flags = ["--task", "table_evals_long", "--option", "count=7", "--option", "tokens=500"]
    (line,) = json_lines(cli("score", path, *flags, "--option", "seed=3", "--json"))
    assert (line["n"], line["metrics"]["f1"]) == (7, 1)
    assert "|seed:3|" in line["signature"]
    assert "count" in cli("score", path, *flags, "--option", "method=sql", fails=True)
    assert "go with --task" in cli("score", path, "--limit", 3, fails=True)
    assert "is a group" in cli("score", path, "--task", "table_evals_classic", fails=True)


def test_an_id_that_became_a_float_is_still_itself(cli, tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "a.csv").write_text("x,y\n1,2\n")
    (tmp_path / "questions.csv").write_text("tables,question,answer\na.csv,What is y?,2\n")
    path = saved(tmp_path / "mine.jsonl", [(1.0, 2)])
    assert json_lines(cli("score", path, *FLAGS[:3], tmp_path, "--json"))[0]["metrics"]["f1"] == 1


def test_predictions_are_compared_and_reported_beside_a_run(cli, tmp_path):
    table_evals.evaluate(lambda turn: 3.8, "table_evals_custom", data=BAKERY, out=tmp_path / "run", label="guess")
    path = saved(tmp_path / "mine.jsonl", RIGHT.items())
    lines = {line["metric"]: line for line in json_lines(cli("compare", tmp_path / "run", path, *FLAGS, "--json"))}
    assert lines["exact_match"]["difference"] == pytest.approx(0.8)
    cli("report", tmp_path / "run", path, *FLAGS, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "guess" in page
    assert "mine" in page


def test_numpys_spellings_in_cells_are_lists_and_pandas_default_json_is_explained(cli, tmp_path):
    predictions = [np.array(RIGHT["breads"]), [("Seeded roll", np.float64(1.1)), ("Oat bar", np.float64(1.9))]]
    frame = pd.DataFrame({"id": ["breads", "cheapest"], "prediction": predictions})
    frame.to_csv(tmp_path / "mine.csv")
    assert json_lines(cli("score", tmp_path / "mine.csv", *FLAGS, "--json"))[0]["metrics"]["exact_match"] == 0.4
    frame.to_json(tmp_path / "mine.json")
    assert 'orient="records"' in cli("score", tmp_path / "mine.json", *FLAGS, fails=True)


def test_an_id_past_the_limit_is_not_unknown_and_equal_numbers_agree(cli, tmp_path):
    path = saved(tmp_path / "mine.jsonl", [("price", 4), ("price", 4.0), ("rolls", 1)])
    (line,) = json_lines(cli("score", path, *FLAGS, "--limit", 1, "--json"))
    assert (line["ids"]["unknown"], line["ids"]["conflicting"]) == ([], [])


def test_a_cell_that_only_looks_like_a_list_is_named(cli, tmp_path, caplog):
    text = 'id,prediction\nbreads,"[""Rye loaf"",\u00a0""Seeded roll""]"\nprice,"[3.8, ""a]"\n'
    (tmp_path / "mine.csv").write_text(text, encoding="utf-8")
    assert json_lines(cli("score", tmp_path / "mine.csv", *FLAGS, "--json"))[0]["metrics"]["exact_match"] == 0.2
    assert "are read as replies: price." in caplog.text


ASKED = [{"question": f"What is {name}?", "answer": value} for name, value in (("a", 1), ("b", 2), ("a plus b", 3))]


def with_questions(path):
    records = [{"id": n, "question": one["question"], "prediction": one["answer"]} for n, one in enumerate(ASKED, 1)]
    frame = pd.DataFrame(records)
    frame.to_csv(path, index=False) if path.suffix == ".csv" else frame.to_json(path, orient="records", lines=True)
    return path


@pytest.mark.parametrize("name", ["mine.jsonl", "mine.csv"])
@pytest.mark.parametrize(
    "now",
    [ASKED[::-1], ASKED[1:], ASKED[2:], [{"question": "New?", "answer": 0}, *ASKED]],
    ids=["reordered", "one removed", "all but one removed", "one added"],
)
def test_predictions_for_a_set_whose_default_ids_have_moved_are_refused(cli, tmp_path, name, now):
    path = with_questions(tmp_path / name)
    flags = (*FLAGS[:3], write_set(tmp_path / "set", ASKED))
    (line,) = json_lines(cli("score", path, *flags, "--json"))
    assert (line["metrics"]["f1"], line["notes"]) == (1, [])
    write_set(tmp_path / "set", now)
    refusal = cli("score", path, *flags, fails=True)
    assert "now has another id" in refusal
    assert "reordered" in refusal


def test_reordered_dialogues_are_refused_too(cli, tmp_path):
    folder = write_set(tmp_path / "set", [{"turns": ASKED[1:]}, {"turns": ASKED[:1] * 2}])
    records = [{"id": 1, "questions": ["What is a?", "What is a?"], "prediction": [1, 1]}]
    assert "has the id 1 in the file, and 2 in the task" in cli(
        "score", write_lines(tmp_path / "mine.jsonl", records), *FLAGS[:3], folder, fails=True
    )


def test_a_reworded_question_is_named_and_one_inside_a_prompt_is_in_order(cli, tmp_path):
    stated = ["The first column, please", "A table.\n\nwhat is  b?", ""]
    records = [{"id": n, "question": text, "prediction": n} for n, text in enumerate(stated, 1)]
    path = write_lines(tmp_path / "mine.jsonl", records)
    (line,) = json_lines(cli("score", path, *FLAGS[:3], write_set(tmp_path / "set", ASKED), "--json"))
    assert line["metrics"]["f1"] == 1
    assert "`question` is not that of their id: 1 (1)" in line["notes"][0]
