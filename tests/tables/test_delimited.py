"""Untidy CSV, files whose extension misleads, and the public CSV files."""

import csv
import gzip
import io
import re

import openpyxl
import pandas as pd
import pytest

from support.public_files import public_files
from support.table_files import read_one, short
from table_evals.tables.read.files import read_tables
from table_evals.tables.table import TableError

ROWS = [["day", "text", "sum"], ["1.4.", "tea", "3,50"], ["2.4.", "rent", "700,00"]]
NOTES = [["Account", "12345"], ["Owner", "Ada"], ["From", "1.4."], ["To", "2.4."], ["Kind", "Giro"]]
NOTES += [["Before", "1.000,00"], ["After", "296,50"]]


def written(rows, separator=";"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize(
    ("repeats", "padding", "separator"), [(1, [], ";"), (1, [""], ";"), (30, [""], ";"), (30, [], ","), (30, [], "\t")]
)
def test_seven_notes_above_the_header_become_the_title(tmp_path, caplog, gap, repeats, padding, separator):
    rows = ROWS[:1] + ROWS[1:] * repeats
    table = read_one(tmp_path, "t.csv", written(note + padding for note in NOTES) + gap + written(rows, separator))
    assert table.rows == rows
    assert table.title.replace(";", " ").replace(" ", "").replace(",", "") == "\n".join(
        "".join(note).replace(",", "") for note in NOTES
    )
    assert "a guess, and the 7 lines above it" in caplog.text


@pytest.mark.parametrize(
    ("content", "rows", "warning"),
    [
        ("x,y\na\\, b,C:\\data\n", [["x", "y"], ["a, b", "C:\\data"]], "read as an escape"),
        ('x,y\n"a \\"b\\" c",1\n', [["x", "y"], ['a "b" c', "1"]], "read as an escape"),
        ("x,y\nC:\\,1\n", [["x", "y"], ["C:\\", "1"]], None),
        ('x,y\n"C:\\",1\n', [["x", "y"], ["C:\\", "1"]], None),
        ("a,b,c\n1,2,3\n4,5\n", [["a", "b", "c"], ["1", "2", "3"], ["4", "5", ""]], "1 row with fewer .* row 3"),
        ("a,b\n1,2\n3,4,5\n", [["a", "b", ""], ["1", "2", ""], ["3", "4", "5"]], "1 row with more .* row 3"),
        ("a,b\n1,2,\n3,4,\n", [["a", "b"], ["1", "2"], ["3", "4"]], None),
        ("who\nA\nB, C\nD\nE\nF\n", [["who"], ["A"], ["B, C"], ["D"], ["E"], ["F"]], "as one column"),
        ("n\n" + "7\n" * 12 + "1,200\n", [["n"], *[["7"]] * 12, ["1,200"]], "as one column"),
        ("note\n" * 9 + "a,b\nx,1\n", [["a", "b"], ["x", "1"]], "the 9 lines above it"),
        ('a#b\nx, y#"1\nz#2\n', [["a", "b"], ["x, y", '"1'], ["z", "2"]], "'#' was taken as the separator"),
        ("Account;12\nday;text;sum\n1;tea;3\n", [["day", "text", "sum"], ["1", "tea", "3"]], "the 1 line above it"),
        ("key;value;\n" * 7 + "a;b;c\nx;y;z\n", [["a", "b", "c"], ["x", "y", "z"]], "the 7 lines above it"),
        ("a,b\n1,2\n\nc,d,e\n3,4,5\n", [["c", "d", "e"], ["3", "4", "5"]], "the 2 lines above it"),
        ("ID;PRICE\nA;1\nB;2\n", [["ID", "PRICE"], ["A", "1"], ["B", "2"]], None),
        ("Order #\nA#1\nB#2\n", [["Order #"], ["A#1"], ["B#2"]], None),
        ("#tag\n#a\n#b\n", [["#tag"], ["#a"], ["#b"]], None),
        ("[[a]],b\n1,2\n", [["[[a]]", "b"], ["1", "2"]], None),
        ("a,b,\n1,2\n", [["a", "b"], ["1", "2"]], None),
        ("a,b\nx,y,z\nu,v,w\n", [["a", "b", ""], ["x", "y", "z"], ["u", "v", "w"]], "2 rows with more"),
        ('"a","b"\n"1",7,8\n"2",9,6\n', [["", "a", "b"], ["1", "7", "8"], ["2", "9", "6"]], "the first column's"),
        ("id,b\n1,7,8\n2,9,6\n", [["id", "b", ""], ["1", "7", "8"], ["2", "9", "6"]], "2 rows with more"),
        ("a,b,\nx,,\ny,u,v\nz,u,v\n", [["a", "b", ""], ["x", "", ""], ["y", "u", "v"], ["z", "u", "v"]], None),
        ("a,b\nx,1\n\nc,d\ny,2\n", [["a", "b"], ["x", "1"], ["c", "d"], ["y", "2"]], "row 4: .* a second table"),
    ],
    ids=short,
)
def test_untidy_rows_are_read_whole_and_a_guess_is_named(tmp_path, caplog, content, rows, warning):
    assert read_one(tmp_path, "t.csv", content).rows == rows
    assert len(caplog.messages) == (1 if warning else 0)
    assert not warning or re.search(warning, caplog.text)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "rows",
    [
        [["Volume", "Cap"], ["5,350,380", "737,226,000"], ["5,683,580", "744,652,000"]],
        [["Purse, net", "Winner's\nshare, net"], ["1,200,000", "216,000"], ["1,100,000", "198,000"]],
        [["name", "price"], ["Müller, Hans", "1,50"], ["Meier, Eva", "2,50"]],
        [["Order #", "Item"], ["#1001", "tea"], ["#1002", "rum"]],
        [["id", "tags"], ["1", "a;b;c"], ["2", "d;e;f"], ["3", "g|h"]],
        [["id", "size (cm; in)", "n"], ["1", "5; 2", "7"], ["2", "10; 4", "8"]],
        [["song", "year"], ["'Round Midnight", "'44"], ["Rockin'", "'58"]],
        [["week", "song"], ["1", '"Timber"'], ["2", "Ke$ha"]],
        [["id", "json"], ["1", '["a", "\\"Timber\\"", "b"]'], ["2", '["\\"Happy\\""]']],
        [["site", "folder"], ["http://a.org/", "C:\\data\\"], ["http://b.org/", "D:\\"]],
        [["venue"], ["Miejski, Rybnik, Poland"], ["Golden Gala\nRome"], ["Bislett, Oslo, Norway"]],
    ],
    ids=short,
)
def test_punctuation_in_cells_does_not_change_the_dialect(tmp_path, caplog, rows, separator):
    text = written(rows, separator if len(rows[0]) > 1 else ",")
    assert read_one(tmp_path, "t.csv", text).rows == rows
    assert caplog.text == ""


def test_a_strict_reading_refuses_a_long_row(tmp_path):
    with pytest.raises(TableError, match="row 3: 3 cells"):
        read_one(tmp_path, "t.csv", "question,answer\nA?,1\nB?,1,200\n", holds_records=True)


def test_rows_of_all_lengths_under_a_title_point_to_an_unknown_separator(tmp_path):
    content = "who:n\nA, B:1\nC, D, E:2\nF, G, H, I:3\nJ:4\nK, L:5\n"
    with pytest.raises(TableError, match="`sep=:`"):
        read_one(tmp_path, "t.csv", content)
    assert read_one(tmp_path, "t.csv", "sep=:\n" + content).rows[1] == ["A, B", "1"]


def test_one_long_row_cannot_pad_a_table_past_the_limit(tmp_path):
    with pytest.raises(TableError, match="5,000,000 cells"):
        read_one(tmp_path, "t.csv", "a,b\n" + "1,2\n" * 3000 + "3," * 3000)


def workbook():
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("t.csv", workbook),
        ("t.csv", FRAME.to_parquet),
        ("t.csv", lambda: FRAME.to_html(index=False)),
        ("t.xls", lambda: "<div>Report</div>" + FRAME.to_html(index=False)),
        ("t.xls", lambda: FRAME.to_html(index=False).encode("utf-16")),
        ("t.xls", lambda: written(ROWS, "\t")),
        ("t.xls", lambda: written(ROWS, "\t").encode("utf-16")),
        ("t.xlsx", lambda: written(ROWS)),
        ("t.txt", lambda: FRAME.to_json(orient="records")),
        ("t.txt", lambda: FRAME.to_markdown(index=False, disable_numparse=True)),
    ],
)
def test_the_content_decides_where_the_extension_misleads(tmp_path, name, make):
    assert read_one(tmp_path, name, make()).rows == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", gzip.compress(b"a,b\n", mtime=0), "is compressed"),
        ("t.xls", "ID;PWXL;N;E\r\nP;PGeneral\r\n", "is a SYLK file"),
        ("t.csv", "%PDF-1.7\n", "is a PDF"),
        ("t.xls", '<?xml version="1.0"?><Workbook><Table><Row/></Table></Workbook>', "workbook in plain XML"),
        ("t.xls", "MIME-Version: 1.0\n", "web archive"),
        ("t.xlsx", "<!DOCTYPE html><p>Please sign in", "holds no table"),
        ("t.xlsx", "Access denied\n", "text that starts with 'Access denied"),
        ("t.csv", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=short,
)
def test_a_file_of_another_type_is_named_for_what_it_is(tmp_path, name, content, message):
    with pytest.raises(TableError, match=message):
        read_one(tmp_path, name, content)


def test_an_argument_for_another_type_is_ignored(tmp_path):
    assert read_one(tmp_path, "t.csv", written(ROWS), sheet="x", cell_range="A1:A1").rows == ROWS
    assert read_one(tmp_path, "t.xlsx", workbook(), encoding="klingon").rows == ROWS


def test_each_public_csv_file_keeps_every_cell_in_its_place():
    for path in public_files(".csv"):
        text = path.read_text(encoding="utf-8")
        separator = max(",;|\t", key=text.splitlines()[0].count)
        rows = list(csv.reader(io.StringIO(text), delimiter=separator))
        width = max(map(len, rows))
        assert read_tables(path)[0].rows == [row + [""] * (width - len(row)) for row in rows], path.name
