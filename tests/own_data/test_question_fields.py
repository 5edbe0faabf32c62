"""A question's `tolerance`, `encoding`, `sheet` and `range`."""

import re
import sqlite3
from contextlib import closing

import openpyxl
import pytest

import table_evals
from support import json_lines, write_lines
from support.models import Chat, evaluate, metrics
from table_evals.own_data import question_set

ASKED = {"question": "How many?", "answer": 100}


@pytest.fixture
def folder(tmp_path):
    tables = tmp_path / "set" / "tables"
    tables.mkdir(parents=True)
    (tables / "towns.csv").write_text("town,people\nOslo,100\n", encoding="utf-8")
    (tables / "greek.csv").write_text("πόλη,n\nΑθήνα,1\n", encoding="iso8859-7")
    book = openpyxl.Workbook()
    book.active.title = "North"
    for row in (["town", "people", "cats"], ["Tromsø", 1, 11], ["Bodø", 2, 22]):
        book.active.append(row)
    south = book.create_sheet("2024")
    for row in (["town", "people"], ["Mandal", 3]):
        south.append(row)
    book.save(tables / "book.xlsx")
    with closing(sqlite3.connect(tables / "shop.sqlite")) as database:
        database.executescript("CREATE TABLE a AS SELECT 'rye' AS x; CREATE TABLE b AS SELECT 'oats' AS x;")
    return tables.parent


def ask(folder, *questions):
    write_lines(folder / "questions.jsonl", [ASKED | question for question in questions])
    return folder


def shown(folder, *questions):
    words = ("Oslo", "Αθήνα", "Tromsø", "Bodø", "cats", "Mandal", "rye", "oats")
    tables = table_evals.load_dataset("question_set", ask(folder, *questions))["table"]
    return [" ".join(word for word in words if word in table) for table in tables]


def test_each_question_sees_its_own_part_of_a_file(folder):
    assert shown(
        folder,
        {"tables": "book"},
        {"tables": "book", "Sheet": 2024},
        {"tables": "book", "sheet": "north", "range": "A1:B2"},
        {"tables": "book", "sheet": ["North", "2024"], "range": ["A1:B2", None]},
        {"tables": ["towns", "book"], "sheet": "2024"},
        {"tables": ["shop", "book"], "sheet": ["b", "2024"]},
        {"tables": "greek", "encoding": "iso8859-7"},
    ) == ["Tromsø Bodø cats Mandal", "Mandal", "Tromsø", "Tromsø Mandal", "Oslo Mandal", "Mandal oats", "Αθήνα"]


def test_a_spreadsheet_of_questions_gives_the_same_rows(folder):
    question = {"tables": "book", "sheet": ["North", "2024"], "tolerance": 0.05, "answer": "100"}
    expected = question_set.load(ask(folder, question)).rows
    (folder / "questions.jsonl").unlink()
    lines = ["tables;question;answer;Sheet;TOLERANCE", 'book;How many?;100;"[""North"", ""2024""]";5 %']
    (folder / "questions.csv").write_text("\n".join(lines), encoding="utf-8")
    assert question_set.load(folder).rows == expected


def test_sheet_and_range_stay_breakdowns_where_they_can_choose_nothing(folder):
    ask(folder, {"tables": "towns", "range": "short", "sheet": "blue"}, {"tables": "book", "sheet": "North"})
    assert [row.facets for row in question_set.load(folder).rows] == [{"range": "short", "sheet": "blue"}, {}]


def test_files_beside_those_that_a_set_uses_do_not_disturb_it(folder):
    before = question_set.load(ask(folder, {"tables": "towns"}))
    (folder / "tables" / "towns.json").write_text("[]", encoding="utf-8")
    (folder / "questions.ods").write_bytes(b"")
    assert question_set.load(folder) == before


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tolerance": 5}, "line 1: `tolerance` must be a share"),
        ({"tolerance": -0.1}, "line 1: `tolerance` must be a share"),
        ({"tolerance": "high"}, "line 1: `tolerance` must be a share"),
        ({"tables": ["book", "towns"], "sheet": ["a", "b", "c"]}, "one for each of its 2 tables"),
        ({"sheet": "South"}, "South.*North"),
        ({"sheet": "North", "range": "top left"}, "top left"),
        ({"tables": "greek", "encoding": "klingon"}, "klingon"),
    ],
)
def test_a_wrong_field_is_named(folder, fields, message):
    with pytest.raises(ValueError, match=message):
        shown(folder, {"tables": "book"} | fields)


def test_a_turn_may_have_a_tolerance_of_its_own(folder):
    turns = [ASKED, ASKED | {"tolerance": 0}, ASKED]
    write_lines(folder / "questions.jsonl", [{"tables": "towns", "tolerance": 0.05, "turns": turns}])
    scores = metrics(evaluate("table_evals_custom", Chat(lambda prompt: "104"), data=folder))
    assert scores["f1"] == pytest.approx(2 / 3)


def test_the_task_the_reward_and_score_mark_alike(folder, cli, tmp_path):
    questions = [{"tolerance": 0.05}, {}, {"question_type": "INI", "answer": 104}, {"answer": 104}]
    ask(folder, *({"tables": "towns", "question": f"Number {n}?"} | fields for n, fields in enumerate(questions)))
    replies = ["104", "104", "CIV", "CIV"]
    dataset = table_evals.load_dataset("question_set", folder)
    assert table_evals.reward("question_set_f1")(completions=replies, **dataset.to_dict()) == [1, 0, 1, 0]
    model = Chat(lambda prompt: next(reply for n, reply in enumerate(replies) if f"Number {n}?" in prompt))
    assert metrics(evaluate("table_evals_custom", model, data=folder))["f1"] == 0.5
    write_lines(tmp_path / "p.jsonl", [{"id": str(n), "prediction": reply} for n, reply in enumerate(replies, 1)])
    (line,) = json_lines(cli("score", tmp_path / "p.jsonl", "--task", "table_evals_custom", "--data", folder, "--json"))
    assert line["metrics"]["f1"] == 0.5


def test_no_question_is_lost_to_a_gap_or_a_filter(folder):
    book = openpyxl.Workbook()
    figures = [["towns", "How many?", 1], ["towns", "How few?", 2]]
    for row in (["tables", "question", "answer"], *figures, [], [], ["towns", "Where?", "Oslo"], *figures):
        book.active.append(row)
    book.active.row_dimensions[2].hidden = True
    book.active.column_dimensions["C"].hidden = True
    book.save(folder / "questions.xlsx")
    assert [row.references[0] for row in question_set.load(folder).rows] == ['"1"', '"2"', '"Oslo"', '"1"', '"2"']


def test_a_gold_is_not_cut_at_a_comma(folder):
    lines = ["tables,question,answer", "towns,How few?,1", "towns,How many?,1,200", "towns,Where?,Oslo"]
    (folder / "questions.csv").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(ValueError, match="row 3: 4 cells"):
        question_set.load(folder)


def test_rows_in_a_databases_log_change_the_revision(folder):
    with closing(sqlite3.connect(folder / "tables" / "shop.sqlite")) as database:
        database.execute("PRAGMA journal_mode=WAL")
        before = question_set.load(ask(folder, {"tables": "shop"})).revision
        database.executescript("INSERT INTO a VALUES ('barley');")
        assert question_set.load(folder).revision != before


def test_a_generator_names_a_data_file_that_holds_no_table(cli, tmp_path):
    (tmp_path / "from").mkdir()
    rows = [f"Town {letter},{7 * number}" for number, letter in enumerate("ABCDEFGH", 1)]
    (tmp_path / "from" / "towns.csv").write_text("\n".join(["town,people", *rows]), encoding="utf-8")
    (tmp_path / "from" / "settings.json").write_text("true", encoding="utf-8")
    said = cli(
        "generate", "long", "--from", tmp_path / "from", "--count", "2", "--seed", "1", "--out", tmp_path / "out"
    )
    assert "settings.json was left out" in said


def test_a_mistyped_field_draws_a_warning(folder, caplog):
    question_set.load(ask(folder, {"tables": "towns", "tolerence": 0.1, "Sheet name": "a", "range": "b", "order": 1}))
    assert [message.partition(": ")[2] for message in caplog.messages] == [
        "`tolerence` is only a breakdown. Did you mean `tolerance`?",
        "`Sheet name` is only a breakdown. Did you mean `sheet`?",
        "`range` is only a breakdown where a question has no file that can take it.",
    ]


def test_a_format_that_rounds_a_gold_or_a_tolerance_draws_a_warning(folder, caplog):
    book = openpyxl.Workbook()
    book.active.append(["tables", "question", "answer", "tolerance"])
    cells = [(100 / 3, "0.0", 0.01), (12.5, '0.0"%"', 0.004), (47947, "d mmm yyyy", 0), (0.1 + 0.2, "General", 0.5)]
    for number, (answer, code, tolerance) in enumerate(cells, 2):
        book.active.append(["towns", "What?", answer, tolerance])
        book.active.cell(number, 3).number_format = code
        book.active.cell(number, 4).number_format = "0%"
    book.save(folder / "questions.xlsx")
    assert question_set.load(folder).rows[1].references == ['"12.5%"']
    (message,) = caplog.messages
    assert "rounds it" in message
    assert re.findall(r"\b[CD][0-9]\b", message) == ["C2", "D3"]
