"""Users' files, as they really save them."""

import codecs
import datetime
import json
import zipfile

import openpyxl
import pandas as pd
import pytest

from support import EXAMPLE, write_set
from table_evals.errors import InputError
from table_evals.own_data import question_set
from table_evals.records import read_config
from table_evals.tables import lossless
from table_evals.tables.read.files import read_tables
from table_evals.tables.table import TableError

ROWS = [["code", "town", "size"], ["007", "Zürich", "1,200"], ["NA", 'the "old" one', "3,5"]]
CLEAN = 'code,town,size\n007,Zürich,"1,200"\nNA,"the ""old"" one","3,5"\n'
SEMICOLONS = 'code;town;size\n007;Zürich;1,200\nNA;"the ""old"" one";3,5\n'


def read(tmp_path, name, content):
    (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    (table,) = read_tables(path)
    return table


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",,\n") + ",,,,\n",
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.encode("cp1252"),
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "|"),
        'code\ttown\tsize\n007\tZürich\t1,200\nNA\tthe "old" one\t3,5\n',
        'code, town, size\n007, Zürich, "1,200"\nNA, "the ""old"" one", "3,5"\n',
        f"```csv\n{CLEAN}```\n",
        "Towns\n" + CLEAN,
        "Towns, 2031\nprinted today\n\n" + CLEAN,
        "Towns;;\n;;\n" + SEMICOLONS,
    ],
)
def test_delimited_text_reads_as_it_was_typed(tmp_path, content):
    assert read(tmp_path, "t.CSV", content).rows == ROWS


def test_a_title_is_kept_and_shown(tmp_path):
    assert (
        lossless.render(read(tmp_path, "t.csv", "In tonnes,,\na,b,c\n1,2,3\n"), "csv")
        == "t:\nIn tonnes\n\na,b,c\n1,2,3\n\n"
    )


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("name\nAda; the first\nBo\nCy\nDi\n", [["name"], ["Ada; the first"], ["Bo"], ["Cy"], ["Di"]]),
        ("name,\nOslo,12\n", [["name", ""], ["Oslo", "12"]]),
        (
            ",,2031,\n,,Spring,Fall\nNorth,Alder,4,7\n",
            [["", "", "2031", ""], ["", "", "Spring", "Fall"], ["North", "Alder", "4", "7"]],
        ),
        ('size\tnote\n5\t"tall\n6\tshort\n', [["size", "note"], ["5", '"tall'], ["6", "short"]]),
    ],
)
def test_tables_that_only_look_untidy(tmp_path, content, rows):
    assert read(tmp_path, "t.csv", content).rows == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 'a,b\n1,"2\n3,4\n', "row 2: a quotation mark"),
        ("t.csv", "price\n1,5\n2,5\n", "decimal commas"),
        ("t.csv", "", "empty"),
        ("t.xlsx", "a,b", "not a readable .xlsx"),
        ("t.doc", "a,b", "Save it as one of"),
        ("t.md", "just text", "holds no table"),
        ("t.md", "|a|\n|-|\n|1|2|", "line 3"),
        ("t.html", "<table><tr>" + "<td colspan=999>x" * 99 + "<tr>" * 99, "limit of 5,000,000 cells"),
        ("t.html", "<div>" * 5000 + "<table><tr><td>x", "limit on nesting"),
        ("t.parquet", "a,b", "not a readable Parquet"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_says_why(tmp_path, name, content, message):
    with pytest.raises(TableError, match=message):
        read(tmp_path, name, content)


def test_files_past_a_limit_are_refused_unread(tmp_path):
    with (path := tmp_path / "t.csv").open("wb") as file:
        file.truncate(2**40)
    with pytest.raises(TableError, match="limit is 256 MiB"):
        read_tables(path)
    with pytest.raises(TableError, match="5,000,000 cells"):
        read(tmp_path, "wide.csv", "a," * 11_000_000)
    with zipfile.ZipFile(path := tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sheet.xml", bytes(257 * 2**20))
    with pytest.raises(TableError, match="unpacks to more"):
        read_tables(path)


def test_a_workbook_keeps_merged_cells_and_shows_numbers_as_the_sheet_does(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (
        ["Sales"],
        [],
        ["code", "2031", None, "day"],
        [None, "units", "share"],
        [7, 1200, 0.125, datetime.date(2031, 4, 9)],
    ):
        sheet.append(row)
    for cells in ("A1:D1", "A3:A4", "B3:C3", "D3:D4"):
        sheet.merge_cells(cells)
    sheet["A5"].number_format, sheet["B5"].number_format, sheet["C5"].number_format = "000", "#,##0", "0.0%"
    book.save(path := tmp_path / "t.xlsx")
    (table,) = read_tables(path)
    assert (table.title, table.rows[2]) == ("Sales", ["007", "1,200", "12.5%", "2031-04-09"])
    assert '<tr><th rowspan="2">code</th><th colspan="2">2031</th>' in lossless.render(table, "html")
    book.create_sheet("More").append(["a", "=1+1"])
    book.save(path)
    with pytest.raises(TableError, match="sheet 'More', cell B1: a formula with no stored result"):
        read_tables(path)


def test_html_markdown_and_parquet(tmp_path):
    page = "<meta charset=latin-1><TABLE><tr><th rowspan=2>a<th colspan=2>b\n  c"
    page += "<tr><td>007<td>é<br>&lt;x<script>no</script>"
    assert read(tmp_path, "t.html", page.encode("latin-1")).rows == [["a", "b c", ""], ["", "007", "é\n<x"]]
    markdown = read(tmp_path, "t.md", "# Towns\r\n\r\ncode | size\r\n:-- | --:\r\n007 | 1,200\r\nNA |\r\n")
    assert (markdown.title, markdown.rows) == ("Towns", [["code", "size"], ["007", "1,200"], ["NA", ""]])
    frame = pd.DataFrame({"code": ["007", None], "n": pd.array([1, None], "Int64"), "x": pd.array([0.1, 2], "float32")})
    assert read(tmp_path, "t.parquet", frame.to_parquet()).rows == [
        ["code", "n", "x"],
        ["007", "1", "0.1"],
        ["", "", "2.0"],
    ]


def test_questions_read_alike_from_every_format(tmp_path):
    records = [
        {"id": "007", "tables": "t.csv", "question": "Which?", "answer": ["Oslo", 1], "ordered": True, "topic": "a"},
        {"id": "2", "tables": "t.csv", "question": "Code?", "answer": "007", "topic": "b"},
    ]
    expected = question_set.load(write_set(tmp_path, records)).rows
    (tmp_path / "questions.jsonl").unlink()
    grid = [
        [" ID", "Table", "QUESTION", "Answer", "Ordered", "topic"],
        ["007", "T.csv", "Which?", '["Oslo", 1]', "TRUE", "a"],
        ["2", "t", "Code? ", "007", "", "b"],
    ]
    for name, save in {
        "Questions.csv": lambda path: pd.DataFrame(grid).to_csv(
            path, sep=";", header=False, index=False, encoding="utf-16"
        ),
        "questions.xlsx": lambda path: pd.DataFrame(grid).to_excel(
            path, header=False, index=False, startrow=1, startcol=1
        ),
        "questions.json": lambda path: path.write_text(json.dumps(records, indent=1), encoding="utf-8-sig"),
    }.items():
        save(tmp_path / name)
        assert question_set.load(tmp_path).rows == expected, name
        (tmp_path / name).unlink()


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"id": 1, "question": "q", "answer": 1}, "line 2: the id '1' is used twice"),
        ({"question": "q"}, "line 2: `answer` is missing"),
        ({"qestion": "q", "answer": 1}, "line 2: `question` is missing.*qestion"),
        ({"tables": "u.csv", "question": "q", "answer": 1}, "line 2: the table 'u.csv' is not in"),
        ({"tables": "../questions.jsonl", "question": "q", "answer": 1}, "leads outside"),
        ({"tables": "link.csv", "question": "q", "answer": 1}, "leads outside"),
        ({"database": "../../x.sqlite", "question": "q", "answer": 1}, "leads outside"),
        ({"turns": [{"question": "q"}]}, "line 2, turn 1"),
        ({"question": "q", "answer": 1, "ordered": "maybe"}, "true or false"),
        ({"question": "q", "answer": json.loads("[" * 30 + "]" * 30)}, "levels of nesting"),
    ],
)
def test_a_mistake_in_a_question_set_names_its_place(tmp_path, second, message):
    folder = write_set(tmp_path / "set", [{"question": "q", "answer": 1}, second])
    (tmp_path / "outside.csv").write_text("a\n1\n", encoding="utf-8")
    (folder / "tables" / "link.csv").symlink_to(tmp_path / "outside.csv")
    with pytest.raises(InputError, match=message):
        question_set.load(folder)


@pytest.mark.parametrize(
    ("answer", "reading"),
    [("1,200", "thousands comma"), ("01.12.2030", "day/month"), ("[1, 2]", "not a list")],
)
def test_an_answer_that_could_be_misread_draws_a_warning(tmp_path, caplog, answer, reading):
    question_set.load(write_set(tmp_path, [{"question": "q", "answer": [answer]}]))
    assert f"line 1: the answer {answer} is" in caplog.text and reading in caplog.text


def test_a_config_cannot_expand_without_end_or_repeat_a_key(tmp_path):
    laughs = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    for text, message in ((laughs, "past the limit"), ("a: 1\na: 2", "given twice"), ("[" * 9999, "limit|not valid")):
        (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
        with pytest.raises(InputError, match=message):
            read_config(tmp_path / "c.yaml")


def test_check_shows_one_prompt_and_finds_a_bad_table(cli, tmp_path):
    shown = cli("check", EXAMPLE, "--id", "rolls", "--format", "html")
    assert (
        "5 questions (1 dialogue) on 2 tables" in shown and "<td>1,210</td>" in shown and "Breakdowns: skill" in shown
    )
    folder = write_set(tmp_path, [{"question": "q", "answer": 1}], {"t.csv": 'a,b\n1,2\n3,4\n5,"6\n'})
    assert "t.csv, row 4" in cli("check", folder, fails=True)
