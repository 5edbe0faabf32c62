"""Tables in JSON and JSON Lines."""

import json

import pandas as pd
import pytest

from support.table_files import read_all, read_one, short
from table_evals.tables import lossless
from table_evals.tables.table import Table, TableError

ROWS = [["code", "town", "size"], ["007", "Zürich", "12"], ["NA", "Oslo", "7"]]
FRAME = pd.DataFrame({"code": ["007", "NA"], "town": ["Zürich", "Oslo"], "size": [12, 7]})
RECORDS = FRAME.to_json(orient="records")
LINES = FRAME.to_json(orient="records", lines=True)


@pytest.mark.parametrize(
    "content",
    [
        *(FRAME.to_json(orient=orient) for orient in ("records", "columns", "index", "split", "table")),
        FRAME.to_json(orient="split", index=False),
        FRAME.to_json(orient="table", index=False),
        FRAME.to_json(orient="records", indent=2).replace("\n", "\r\n").encode("utf-16"),
        json.dumps(FRAME.to_dict("list")),
        json.dumps({"data": FRAME.to_dict("list")}),
        json.dumps(ROWS),
        json.dumps({"header": ROWS[0], "rows": ROWS[1:]}),
        json.dumps({"cols": ROWS[0], "rows": ROWS[1:]}),
        json.dumps({"Columns": ROWS[0], "Rows": ROWS[1:]}),
        json.dumps({"column_names": ROWS[0], "body": ROWS[1:]}),
        json.dumps({"columns": [{"key": name} for name in ROWS[0]], "data": json.loads(RECORDS)}),
        "\n".join(map(json.dumps, ROWS)),
        lossless.BODIES["json"](Table("t", ROWS)),
        LINES,
        f"```json\n{RECORDS}\n```",
        f'{{"data": {RECORDS}}}',
        f'{{"result": {{"towns": {RECORDS}}}}}',
        f'{{"data": {FRAME.to_json(orient="columns")}}}',
    ],
    ids=short,
)
def test_every_usual_shape_gives_the_same_table(tmp_path, caplog, content):
    assert read_one(tmp_path, "t.json", content) == Table("t", ROWS)
    assert caplog.text == ""


def test_values_stay_as_they_were_written(tmp_path):
    record = '{"a": 1.50, "b": 1E400, "c": -0, "d": true, "e": null, "f": {"x": [0.10, "é", null]}, "g": "\\ud83d"}'
    table = read_one(tmp_path, "t.jsonl", record + '\n\n{"h": ' + "9" * 5000 + "}")
    assert table.rows[1] == ["1.50", "1E400", "-0", "true", "", '{"x": [0.10, "é", null]}', "\\ud83d", ""]
    assert table.rows[2] == [""] * 7 + ["9" * 5000]


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_an_index_that_holds_data_is_a_column(tmp_path, caplog, orient):
    table = read_one(tmp_path, "t.json", FRAME.set_index("town").to_json(orient=orient))
    assert table.rows == [["", "code", "size"], ["Zürich", "007", "12"], ["Oslo", "NA", "7"]]
    assert ("a guess" in caplog.text) == (orient != "split")


def test_an_object_of_tables_gives_each_and_keeps_what_stands_beside_them(tmp_path):
    content = f'{{"unit": "t", "towns": {RECORDS}, "none": [], "more": {FRAME.to_json()}}}'
    assert read_all(tmp_path, "t.json", content) == [
        Table("t (towns)", ROWS, "unit: t\nnone: []"),
        Table("t (more)", ROWS),
    ]


@pytest.mark.parametrize(
    ("name", "content", "rows", "warning"),
    [
        ("t.jsonl", '{"a": 1, "b": [{"c": 2}]}', [["a", "b"], ["1", '[{"c": 2}]']], ""),
        ("t.json", '{"a": 1, "b": [2]}', [["a", "b"], ["1", "[2]"]], ""),
        ("t.json", '{"a": [1, 2], "b": [[3], []]}', [["a", "b"], ["1", "[3]"], ["2", "[]"]], ""),
        ("t.json", '["x", 2]', [["value"], ["x"], ["2"]], ""),
        ("t.json", '{"columns": ["a"], "data": []}', [["a"]], ""),
        ("t.json", '[["x", 1], ["y", 2]]', [["x", "1"], ["y", "2"]], "taken as the header, a guess"),
        ("t.json", '[["a", "b"], [1]]', [["a", "b"], ["1", ""]], "1 row with fewer than 2"),
        ("t.json", '{"a": [1, 2], "b": [3]}', [["a", "b"], ["1", "3"], ["2", ""]], "1 column with fewer than 2"),
    ],
    ids=short,
)
def test_less_usual_shapes(tmp_path, caplog, name, content, rows, warning):
    assert read_one(tmp_path, name, content).rows == rows
    assert warning in caplog.text
    assert bool(caplog.text) == bool(warning)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *((empty, "is empty") for empty in ("", "[]", "{}", "[{}]", "[[]]", '{"data": []}')),
        ("12", "one value, not a table"),
        (
            '{"a": 1}\n{"b": 7, "a": 1, "a": 2}',
            "line 2: the key 'a' is given twice, in the object that starts with 'b'",
        ),
        ('{"a": 1}\n{"a": 2}\n{"a"', "line 3: not valid JSON"),
        ('[{"a": 1},\n{"a": 2},\n]', "line [23]: not valid JSON"),
        ('{"a": 1}\n[2]', "line 2: this is a list, but the first item is an object"),
        ('{"columns": ["a"], "index": [5], "data": [[1], [2]]}', "1 label for 2 rows"),
        ("[" * 60 + "]" * 60, "nested past the limit"),
        ("[" * 100_000, "nested past the limit"),
        (json.dumps([{f"k{n}": 1} for n in range(3000)]), "5,000,000 cells"),
        (json.dumps({f"r{n}": {f"k{n}": 1} for n in range(3000)}), "5,000,000 cells"),
        (json.dumps([[1] * 3000, *[[]] * 3000]), "5,000,000 cells"),
        ("[" + "0," * 11_000_000, "5,000,000 cells"),
    ],
    ids=short,
)
def test_what_cannot_be_read_says_why(tmp_path, content, message):
    with pytest.raises(TableError, match=message):
        read_all(tmp_path, "t.json", content)


def test_keys_that_start_at_one_are_kept_as_ids(tmp_path):
    table = read_one(tmp_path, "t.json", '{"1": {"name": "Ann", "n": 3}, "2": {"name": "Bob", "n": 4}}')
    assert list(map(list, table.rows)) == [["", "name", "n"], ["1", "Ann", "3"], ["2", "Bob", "4"]]
