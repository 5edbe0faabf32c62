"""`table-evals overlap`."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import table_evals
from support import json_lines, write_lines, write_set
from table_evals.tables import lossless
from table_evals.tables.table import Table

ROWS = [
    ["Town", "People\nin all", "Share", "Share"],
    ["Tromsø & Bodø", "1,200", "2.50", ""],
    ["Bern_old", "300", "7", "<5"],
]
TABLE = Table("towns", ROWS)
QUESTION = "Which town is larger?"


@pytest.fixture
def found(cli, tmp_path):
    """Returns what some training data has of a set with one question on `TABLE`."""
    test = write_set(
        tmp_path / "test", [{"id": "q", "question": QUESTION, "answer": 1}], {"t.csv": lossless.BODIES["csv"](TABLE)}
    )

    def find(train):
        path = write_lines(tmp_path / "train.jsonl", train) if isinstance(train, list) else train
        (line,) = json_lines(cli("overlap", path, test, "--json"))
        return {part for seen in line["seen"] for part in ("table", "wording", "both") if seen[part]}

    return find


def chat(text):
    return {"messages": [{"role": "user", "content": text}, {"role": "assistant", "content": "Answer: 1"}]}


def frame(table):
    return pd.DataFrame(table.rows[1:], columns=lossless.unique_names(table.rows[0]))


WRITERS = {name: lambda table, name=name: lossless.render(table, name) for name in lossless.FORMATS} | {
    "to_string": lambda table: frame(table).to_string(),
    "to_markdown": lambda table: frame(table).to_markdown(),
    "to_html": lambda table: frame(table).to_html(),
    "records": lambda table: frame(table).to_json(orient="records"),
    "columns": lambda table: json.dumps(frame(table).to_dict("list")),
    "dicts": lambda table: str(frame(table).to_dict("records")),
    "typed": lambda table: lossless.render(table, "md").replace("1,200", "1200"),
    "numbered": lambda table: " ".join(f"row {n} : {' | '.join(row)}" for n, row in enumerate(table.rows)).upper(),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("rows", [ROWS, [ROWS[0], ROWS[2], ROWS[1]], [row[::-1] for row in ROWS]], ids=str)
def test_a_table_is_found_in_any_format_and_order(found, writer, rows):
    assert found([chat(f"Look:\n{WRITERS[writer](replace(TABLE, rows=rows))}\nWho?")]) == {"table"}


@pytest.mark.parametrize("table", [{"header": ROWS[0], "rows": ROWS[1:]}, ROWS])
def test_a_table_is_found_in_a_field_of_its_own(found, table):
    assert found([{"table": table, "question": QUESTION}]) == {"table", "wording", "both"}


@pytest.mark.parametrize(
    "rows",
    [
        ROWS[:2],
        [ROWS[0], ROWS[1], ["Bern_old", "301", "7", "<5"]],
        [ROWS[0], ["Tromsø & Bodø", "300", "2.50", "<5"], ["x"] * 4, ["Bern_old", "1,200", "y", "7"]],
    ],
)
def test_another_table_is_not_found(found, rows):
    assert found([chat(lossless.render(replace(TABLE, rows=rows), "md"))]) == set()


@pytest.mark.parametrize(
    ("text", "is_found"),
    [
        ("Question: which  TOWN\nis larger ?", True),
        ("### Input\nwhich town is larger\n### Response", True),
        ("She asks \u201cWhich town\u00a0is larger\uff1f\u201d", True),
        ("Which town is larger than Oslo?", False),
        ("In 2011 which town is larger?", False),
        ("Larger is which town?", False),
    ],
)
def test_a_question_is_found_whatever_its_case_and_spacing(found, text, is_found):
    assert found([chat(text)]) == ({"wording"} if is_found else set())


def test_both_means_in_one_row(found):
    assert found([chat(lossless.render(TABLE, "md")), chat(QUESTION)]) == {"table", "wording"}


@pytest.mark.parametrize("kind", ["json", "parquet", "csv", "folder", "utf-16"])
def test_each_kind_of_file(found, tmp_path, kind):
    rows = pd.DataFrame([{"instruction": "Other?"}, {"instruction": lossless.render(TABLE, "md") + QUESTION}])
    path = tmp_path / "data" / "part" / f"train.{'parquet' if kind == 'folder' else kind.replace('utf-16', 'jsonl')}"
    path.parent.mkdir(parents=True)
    if kind == "utf-16":
        path.write_text(rows.to_json(orient="records", lines=True), encoding=kind)
    else:
        getattr(rows, f"to_{path.suffix[1:]}")(path, **({"orient": "records", "indent": 2} if kind == "json" else {}))
    assert found(tmp_path / "data" if kind == "folder" else path) == {"table", "wording", "both"}


@pytest.mark.parametrize("named", ["", "questions.jsonl"])
def test_a_question_set_is_read_with_its_tables(found, tmp_path, named):
    copy = lossless.BODIES["csv"](replace(TABLE, rows=[ROWS[0], ROWS[2], ROWS[1]]))
    train = write_set(tmp_path / "train", [{"question": "WHICH town is larger", "answer": 1}], {"t.csv": copy})
    assert found(train / named) == {"table", "wording", "both"}


def test_a_split_and_its_rows_for_a_trainer(cli, tmp_path):
    shown = cli("overlap", "hitab", "hitab", "aitqa")
    assert "Its table is in hitab:train, question e." in shown
    table_evals.load_dataset("hitab", split="train", trainer="verl").to_parquet(tmp_path / "rows.parquet")
    assert json_lines(cli("overlap", tmp_path / "rows.parquet", "hitab", "--json"))[0]["seen"] == []


def test_a_question_is_sought_without_its_instructions(cli, tiny_data):
    path = tiny_data / "dabench/examples/DA-Agent/data/da-dev-questions.jsonl"
    assert [one["id"] for one in json_lines(cli("overlap", path, "dabench", "--json"))[0]["seen"]] == ["0", "5"]


def test_a_sheet_may_be_the_table_itself_and_a_folder_is_never_searched_in_part(found, cli, tmp_path):
    (folder := tmp_path / "sheets").mkdir()
    (folder / "a.csv").write_text("Town,People in all,Share,Part\n" + lossless.BODIES["csv"](Table("", ROWS[1:])))
    assert found(folder) == {"table"}
    (folder / "b.jsonl.gz").write_bytes(b"x")
    assert "b.jsonl.gz cannot be searched" in cli("overlap", folder, "hitab", fails=True)


def test_pictures_are_not_passed_over_in_silence(found, caplog, capsys):
    assert found([{"images": ["a.png"], "question": "Other?"}]) == set()
    assert "A table in a picture cannot be found" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", "", "no training rows"),
        ("a.jsonl.gz", "x", "Unpack it"),
        ("a.jsonl", '{}\n{"a": 1,}', "line 2"),
        ("a.parquet", "x", "cannot be read"),
        ("a.jsonl", "{x\n{}\n", "line 1"),
    ],
)
def test_a_file_that_cannot_be_read_is_never_called_clean(cli, tmp_path, name, text, message):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert message in cli("overlap", tmp_path / name, "hitab", fails=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("train", "tables", "questions"),
    [
        ("wikitq:train", 1, 10),
        ("hitab:train", 69, 72),
        ("hitab:validation", 10, 10),
        ("fetaqa:validation", 62, 67),
        ("tabfact:validation", 0, 0),
        ("tatqa:validation", 0, 0),
    ],
)
def test_the_real_splits(real_data, cli, train, tables, questions):
    (line,) = json_lines(cli("overlap", train, train.partition(":")[0], "--json"))
    assert (line["leaked_tables"], line["leaked_rows"]) == (tables, questions)
