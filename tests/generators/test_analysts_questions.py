"""`generate questions`. Its answers come from NumPy, so SQLite and pandas can check them."""

import json
import logging
import re
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import table_evals
from perf.shop import write_shop
from support import json_lines
from table_evals.core.task import Task
from table_evals.generators.frames import Frame, FrameColumn, texts_of, typed_columns
from table_evals.generators.questions.kind_names import KINDS
from table_evals.generators.questions.roles import Role, role_of
from table_evals.tables.typed import typed


@pytest.fixture
def generate(cli, tmp_path):
    def run(source, *flags, out="set"):
        printed = cli("generate", "questions", "--from", source, "--out", tmp_path / out, *flags)
        return json_lines((tmp_path / out / "questions.jsonl").read_text(encoding="utf-8")), printed

    return run


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "own").mkdir()
    return write_shop(tmp_path / "own" / "shop.db", 600)


@pytest.fixture
def files(tmp_path):
    """Tables as people keep them."""
    folder = tmp_path / "files"
    (folder / "older").mkdir(parents=True)
    towns = ["Oslo", "Lund", "Turku", "Bodø", "Aarhus", "Visby", "Kiruna"]
    lines = [
        f'{towns[n % 7]};{"AB"[n % 2]};"{n * 37 % 90 + 1}.{n * 7 % 900 + 100},50 €";{2028 + n % 3}' for n in range(42)
    ]
    texts = {
        "sales.csv": "\n".join(["Town;Line;Revenue;Year", *lines, 'Total;;"9.999.999,00 €";', "Source: the books;;;"]),
        "towns.csv": "Town,Country,2029,2030\n"
        + "".join(f"{t},C{n % 3},{n * n + 5},{n * 13}\n" for n, t in enumerate(towns)),
        "older/sums.csv": "Item,Cost\n=1+1,5\n@SUM(A1),17\nRope,9\nNails,X\nTar,31\n",
        "prose.csv": "Remark\n" + "".join(f"A long remark that nobody would ask about, the {n}th.\n" for n in range(5)),
        "short.csv": "a,b\n1,2\n",
        "broken.xlsx": "PK\x03\x04",
        "letter.docx": "",
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def check_answers(records, folder, cli, caplog):
    """Each query gives its answer, on the set's database and on its files, and `check` has no doubt."""
    with closing(sqlite3.connect(folder / records[0]["database"])) as database:
        for record in records:
            assert list(map(list, database.execute(record["sql"]))) == record["answer"], record
    caplog.clear()
    assert "is valid" in cli("check", folder)
    source = "tables" if "tables" in records[0] else "database"
    bare = [{name: record[name] for name in ("id", source, "question", "sql", "ordered")} for record in records]
    (folder / "questions.jsonl").write_text("\n".join(map(json.dumps, bare)), encoding="utf-8")
    golds = table_evals.load_dataset("question_set", folder)["reference"]
    assert list(map(json.loads, golds)) == [record["answer"] for record in records]
    warnings = [entry.message for entry in caplog.records if entry.levelno >= logging.WARNING]
    assert [message for message in warnings if "left out 1 view" not in message] == []


def test_a_database_gives_every_kind_and_is_only_read(generate, shop, tmp_path, cli, caplog):
    before = shop.read_bytes()
    records, printed = generate(shop, "--count", 240)
    assert [path.read_bytes() for path in shop.parent.iterdir()] == [before]
    assert len({record["question"] for record in records}) == 240
    assert min(Counter(record["question_type"] for record in records)[kind] for kind in KINDS) >= 10
    assert "no question is about a view: paid" in printed and "were left out: photo" in printed
    senseless = r'(SUM|AVG)\([^)]*(id|buyer)"|SUM\([^)*]*(price|rate)"'
    assert not [record for record in records if re.search(senseless, record["sql"])]
    check_answers(records, tmp_path / "set", cli, caplog)


def test_joins_follow_declared_keys(generate, shop):
    records, _ = generate(shop, "--types", "join", "--count", 80)
    assert {record["question_type"] for record in records} == {"join"}
    far = [record for record in records if "buyer region name" in record["question"]]
    assert far and all('JOIN "customers"' in one["sql"] and 'JOIN "regions"' in one["sql"] for one in far)
    assert all(" JOIN " in record["sql"] for record in records)


def test_the_words_of_a_question_say_what_its_answer_is(generate, shop):
    """Works from the question's text alone, on the user's own file."""
    with closing(sqlite3.connect(shop)) as database:
        orders = pd.read_sql("SELECT * FROM orders", database)
    signs = {"above": ">", "below": "<", "of at least": ">="}
    checked = 0
    for record in generate(shop, "--types", "sum", "--count", 150)[0]:
        found = re.fullmatch(r"What is the total (\w+) of the orders with (.*)\?", record["question"])
        if found and "date" not in found[2]:
            tests = re.sub(
                "|".join(signs), lambda word: signs[word[0]], found[2].replace("discount rate", "discount_rate")
            )
            rows = orders.query(re.sub(r'(status|sku) "', r'\1 == "', tests))
            assert record["answer"] == [[pytest.approx(rows[found[1]].sum())]]
            checked += 1
    assert checked > 40


def test_files_are_spread_evenly_and_each_unused_one_is_named(generate, files, tmp_path, cli, caplog):
    records, printed = generate(files, "--count", 90)
    by_source = Counter(record["source"] for record in records)
    assert abs(by_source["sales.csv"] - by_source["towns.csv"]) <= 1 and by_source["older/sums.csv"]
    for name in ("prose.csv", "short.csv", "broken.xlsx", "letter.docx"):
        assert f"{name} is not used: " in printed
    assert "heading or note (1), total (1: Total)" in printed and "written as blank cells: X" in printed
    assert "9.999.999" not in (tmp_path / "set/tables/sales.csv").read_text(encoding="utf-8")
    assert (tmp_path / "set/tables/sums.parquet").is_file()  # a spreadsheet would run the cells of a CSV file
    assert any(record["tables"] == ["sales.csv", "towns.csv"] for record in records)
    assert any('change from "2029" to "2030"' in record["question"] for record in records)
    check_answers(records, tmp_path / "set", cli, caplog)


def test_no_question_holds_its_answer_and_a_seed_gives_the_same_set(generate, files):
    records, _ = generate(files, "--count", 150)
    for record in records:
        values = [str(value) for row in record["answer"] for value in row]
        assert values and values != ["0"] and not set(values) & set(re.findall(r"[\w.]*\w", record["question"]))
    assert generate(files, "--count", 150, out="again")[0] == records != generate(files, "--seed", 1, out="other")[0]


def test_what_gives_no_question_is_refused_with_reasons(cli, files, tmp_path):
    command = ("generate", "questions", "--out", tmp_path / "set", "--from")
    assert "count, sum, average" in cli(*command, files, "--types", "median", fails=True)
    assert "No table supports join" in cli(*command, files / "towns.csv", "--types", "join", fails=True)
    assert "no such file" in cli(*command, files / "absent", fails=True)
    assert not (tmp_path / "set").exists()


def test_check_says_how_to_run_a_table_that_is_too_large_for_a_prompt(generate, files, tmp_path, cli, monkeypatch):
    generate(files / "sales.csv", "--count", 8)
    monkeypatch.setattr("table_evals.tables.table.MAX_CELLS", 100)
    assert "Run with --method sql" in cli("check", tmp_path / "set")


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("Revenue", ["$1,200", "$30", "$7"], Role.AMOUNT),
        ("Number of rooms", ["4", "9", "2"], Role.AMOUNT),
        ("Room number", ["4", "9", "2"], Role.ID),
        ("customerId", ["4", "9", "2"], Role.ID),
        ("PID6", ["400123", "900456", "200789"], Role.ID),
        ("n", ["1", "2", "3"], Role.ID),
        ("Zip", ["01234", "90210", "10001"], Role.ID),
        ("Unit price", ["4", "9", "2"], Role.LEVEL),
        ("Turnout", ["40%", "9%", "21%"], Role.LEVEL),
        ("Year", ["2028", "2029", "2030"], Role.YEAR),
        ("Visits", ["2028", "1990", "2030"], Role.AMOUNT),
        ("Paid on", ["2028-01-31", "2029-02-01 10:00", "2030-03-01"], Role.ISO_DATE),
        ("Paid on", ["3 May 2028", "June 1, 2029", "31/12/2030"], Role.WRITTEN_DATE),
        ("Sex", ["1", "2", "2", "1"], Role.CATEGORY),
        ("Town", ["Oslo", "Lund", "Turku"], Role.LABEL),
        ("Latitude", ["59.9", "55.7", "60.4"], Role.OTHER),
    ],
)
def test_the_role_of_a_column(name, cells, role):
    (column,) = typed_columns([name], [texts_of(cells)])
    assert role_of(column, Frame("t", "t", "t", [column, replace(column, name="other")]), is_key=False) is role


@given(
    st.lists(st.sampled_from(["7", "-0", "1.50", "007", "1,200", "2031-04", "Oslo's", "n/a", "", "1e-05"]), min_size=1)
)
def test_the_quick_typing_is_that_of_programs(cells):
    (column,) = typed_columns(["a"], [texts_of(cells)])
    slow = typed(cells)
    assert isinstance(column, FrameColumn) and column.kind == slow.kind
    if column.is_numeric:
        assert pa.array(column.numbers, from_pandas=True).to_pylist() == slow.cells


def test_real_tables_give_answers_that_their_queries_confirm(real_data, generate, tmp_path, cli, caplog):
    folder = tmp_path / "real"
    folder.mkdir()
    tables = {question.cluster: question.tables[0] for question in Task.named("wikitq").questions}
    for number, table in enumerate(list(tables.values())[:60]):
        pd.DataFrame(table.grid().rows).to_csv(folder / f"t{number}.csv", header=False, index=False)
    records, printed = generate(folder, "--count", 600)
    assert {f"t{number}.csv" for number in range(60)} == {
        *(record["source"] for record in records),
        *re.findall(r"(t\d+\.csv) is not used", printed),
    }
    check_answers(records, tmp_path / "set", cli, caplog)


def test_generate_long_spreads_evenly_and_names_what_it_skips(cli, files, tmp_path):
    (files / "broken.xlsx").unlink()
    for number in range(4):
        rows = "".join(f"Item {n},{'AB'[n % 2]},{n * 17 + number}\n" for n in range(30))
        (files / f"stock{number}.csv").write_text(f"Item,Shelf,Units\n{rows}", encoding="utf-8")
    printed = cli("generate", "long", "--from", files, "--count", 42, "--out", tmp_path / "set")
    records = json_lines((tmp_path / "set/questions.jsonl").read_text(encoding="utf-8"))
    mains = Counter(record["tables"][0].replace("_respelt", "") for record in records)
    counts = [mains[name] for name in ("towns.csv", *(f"stock{number}.csv" for number in range(4)))]
    assert max(counts) - min(counts) <= 1
    assert all(words in printed for words in ("letter.docx is not used", "older/ is not searched", "short supports no"))


def test_subtotals_are_left_out_and_a_brand_named_total_is_not(generate, tmp_path):
    (tmp_path / "own").mkdir()
    budget = "Team,Budget\nAds,10\nFairs,25\nSales Total,35\nVans,7\nFuel,12\nOps Total,19\nGrand total,54\n"
    fuel = "Brand,Amount\n" + "".join(f"{('Shell', 'BP', 'Total')[n % 3]},{n * n + 40}\n" for n in range(12))
    for name, text in {"budget.csv": budget, "fuel.csv": fuel}.items():
        (tmp_path / "own" / name).write_text(text, encoding="utf-8")
    _, printed = generate(tmp_path / "own", "--count", 8)
    assert [len(pd.read_csv(tmp_path / "set/tables" / name)) for name in ("budget.csv", "fuel.csv")] == [4, 12]
    assert "total (3: Sales Total, Ops Total, Grand total)" in printed and "4 rows that say total are kept" in printed


def test_what_a_database_means_is_kept(generate, tmp_path):
    """It has lists that look like decimal commas, minus zero, namesakes, currencies, and keys in any letter case."""
    with closing(sqlite3.connect(tmp_path / "odd.db")) as database, database:
        database.executescript(
            "CREATE TABLE shops (code TEXT COLLATE NOCASE PRIMARY KEY, town TEXT);"
            "CREATE TABLE buyers (id INTEGER PRIMARY KEY, name TEXT);"
            "CREATE TABLE parcels (shop TEXT REFERENCES shops, buyer_id INTEGER REFERENCES buyers, tags TEXT, "
            "weight REAL, delay TEXT, currency TEXT)"
        )
        database.executemany("INSERT INTO shops VALUES (?, ?)", zip("abcd", ["Oslo", "Lund"] * 2, strict=True))
        database.executemany("INSERT INTO buyers VALUES (?, ?)", enumerate(["Ann", "Ann", "Bob", "Cy", "Di"]))
        rows = [
            ("aAbc"[n % 4], n * n % 5, f"{n % 7},{n % 9}", n + 1.125, ("-0.0", "0.0", "1")[n % 3], "EU"[n % 2] + "x")
            for n in range(60)
        ]
        database.executemany("INSERT INTO parcels VALUES (?, ?, ?, ?, ?, ?)", rows)
    records, printed = generate(tmp_path / "odd.db", "--count", 120)
    weights = [record for record in records if record["sql"].startswith('SELECT ROUND(SUM("weight")')]
    assert weights and all("currency" in one["question"] and one["answer"][0][0] < 1000 for one in weights)
    assert "foreign key shop is not followed" in printed and not any("name" in one["question"] for one in records)
    with closing(sqlite3.connect(tmp_path / "odd.db")) as database:
        assert all(list(map(list, database.execute(one["sql"]))) == one["answer"] for one in records)
