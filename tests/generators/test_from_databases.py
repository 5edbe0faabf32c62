"""Generated questions on each real engine: their golds hold, and what is excluded is nowhere."""

import json
import re
import sqlite3
from contextlib import closing
from random import Random

import openpyxl
import pytest

from support import json_lines, readable
from support.databases import ENGINES, public, run_replies, write_file
from table_evals.generators.questions.kind_names import KINDS


def store():
    rng = Random(1)
    script = """
        CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, country TEXT, tier TEXT, extension TEXT);
        CREATE TABLE salaries (id INTEGER PRIMARY KEY, amount INTEGER);
        CREATE TABLE orders (
            id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), status TEXT, order_date DATE,
            quantity INTEGER, unit_price DECIMAL(8, 2)
        );
        INSERT INTO salaries VALUES (1, 987654), (2, 5), (3, 70);
    """
    for n in range(1, 31):
        country = rng.choice(["Peru", "Fiji", "Mali", "Laos", "Chad"])
        script += f"INSERT INTO customers VALUES ({n}, 'Firm {n}', '{country}', 'hush{n % 3}', '{n * 37 + 100}');"
    for n in range(1, 201):
        day = f"{rng.choice([2030, 2031])}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        script += (
            f"INSERT INTO orders VALUES ({n}, {rng.randint(1, 24)}, '{rng.choice(['paid', 'open', 'late'])}', '{day}', "
            f"{rng.randint(1, 40)}, {rng.randint(100, 9999) / 100});"
        )
    return script


def generated(cli, source, folder, *more):
    cli("generate", "questions", "--from", source, "--out", folder, *more)
    return json_lines((folder / "questions.jsonl").read_text(encoding="utf-8"))


@pytest.mark.parametrize("is_sampled", [False, True])
@pytest.mark.parametrize("engine", ENGINES)
def test_every_kind_is_asked_and_its_query_gives_its_gold(
    engine, is_sampled, make_database, cli, tmp_path, monkeypatch
):
    if is_sampled:
        monkeypatch.setattr("table_evals.generators.questions.database_frames.MOST_ROWS", 100)
        monkeypatch.setattr("table_evals.generators.questions.database_frames._FEWEST_SAMPLED", 100)
    database = make_database(engine, store())
    source = database if engine == "postgres" else tmp_path / "set" / database
    folder = tmp_path / "made"
    questions = generated(cli, source, folder, "--count", 48, "--exclude", "salaries,customers.tier")
    assert {one["question_type"] for one in questions} == set(KINDS)
    assert not [one for one in questions if re.search("(total|average) (customer )?extension", one["question"])]
    items, prompts, out = run_replies(folder, {one["id"]: one["sql"] for one in questions})
    assert items["exact_match"].all()
    assert all("customers" in prompt and "orders" in prompt for prompt in prompts)
    everything = "".join(readable(path) for place in (folder, out) for path in place.rglob("*") if path.is_file())
    assert "hush" not in everything and "987654" not in everything


@pytest.mark.parametrize("name", ["chinook", "northwind"])
def test_a_public_database_gives_varied_questions_with_true_golds(name, cli, tmp_path):
    questions = generated(cli, public(f"{name}.sqlite"), tmp_path / "made", "--count", 120)
    assert max(sum(one["question_type"] == kind for one in questions) for kind in KINDS) <= 15
    assert not [one for one in questions if re.search("extension|phone|photo path", one["question"])]
    assert run_replies(tmp_path / "made", {one["id"]: one["sql"] for one in questions})[0]["exact_match"].all()


def test_both_generators_type_and_link_a_folder_alike(cli, tmp_path):
    (tmp_path / "own").mkdir()
    shops = "".join(f"{n},Shop {chr(65 + n)},{'north' if n % 2 else 'south'}\n" for n in range(1, 21))
    sales = "".join(f'{n},{n % 20 + 1},"${n},345",{"web" if n % 3 else "desk"}\n' for n in range(1, 61))
    (tmp_path / "own/shops.csv").write_text(f"shop_id,name,region\n{shops}", encoding="utf-8")
    (tmp_path / "own/sales.csv").write_text(f"sale_id,shop_id,amount,channel\n{sales}", encoding="utf-8")
    questions = generated(cli, tmp_path / "own", tmp_path / "questions", "--count", 40)
    cli("generate", "long", "--from", tmp_path / "own", "--count", 40, "--out", tmp_path / "long")
    long = json_lines((tmp_path / "long/questions.jsonl").read_text(encoding="utf-8"))
    for made in (questions, long):
        queries = json.dumps(made)
        assert "JOIN" in queries
        assert re.search(r'amount\\" (>|<|BETWEEN) \d{4,5}\b', queries)


def test_a_range_or_a_header_says_where_the_table_is(cli, tmp_path):
    rows = [["web" if n % 3 else "desk", n * n] for n in range(1, 21)]
    book = openpyxl.Workbook()
    for row in [["Sales", 2031], ["channel", "amount"], *rows, ["Target", 9000]]:
        book.active.append(row)
    book.save(tmp_path / "sales.xlsx")
    bare = tmp_path / "bare.csv"
    bare.write_text("".join(f"{channel},{amount}\n" for channel, amount in [*rows, ["All", 2870]]), encoding="utf-8")
    questions = generated(cli, tmp_path / "sales.xlsx", tmp_path / "a", "--range", "A2:B22", "--types", "sum")
    assert sorted(one["answer"][0][0] for one in questions) == [819, 2051, 2870]
    refused = ("generate", "questions", "--from", bare, "--out", tmp_path / "b")
    assert "Set --header to 0" in cli(*refused, fails=True)
    assert "is no workbook" in cli(*refused, "--range", "A1:B20", fails=True)
    questions = generated(cli, bare, tmp_path / "b", "--header", 0, "--types", "count")
    assert [[14]] in [one["answer"] for one in questions if one["sql"].endswith("""WHERE "column 1" = 'web'""")]


def test_what_a_sample_misses_makes_no_gold_wrong(cli, tmp_path):
    script = """
        CREATE TABLE payments (id INTEGER PRIMARY KEY, method TEXT, currency TEXT, amount REAL, fee REAL);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)
        INSERT INTO payments SELECT i, 'way ' || (i % 4), 'USD', i % 97 + 0.25, i % 7 + 0.5 FROM n;
        UPDATE payments SET currency = 'JPY', amount = 900000, fee = '' WHERE id = 2;
    """
    source = write_file("sqlite", tmp_path / "big.db", script)
    questions = [one["question"] for one in generated(cli, source, tmp_path / "made", "--types", "sum,subquery")]
    assert questions and all('currency "USD"' in one and "fee" not in one for one in questions)


def test_a_copy_without_a_column_keeps_the_rest_and_its_golds_follow_its_data(cli, tmp_path, caplog):
    script = (
        store().replace("country TEXT", "country TEXT COLLATE NOCASE").replace("status TEXT,", "status TEXT, -- ours\n")
    )
    script += """
        CREATE INDEX by_country ON customers (country); CREATE INDEX by_tier ON customers (tier);
        CREATE TABLE loose (n INTEGER); CREATE TABLE notes (n INTEGER REFERENCES loose, tier TEXT);
    """
    source = write_file("sqlite", tmp_path / "shop.db", script)
    questions = generated(cli, source, tmp_path / "made", "--exclude", "*.tier", "--count", 12)
    with closing(sqlite3.connect(tmp_path / "made/tables/shop.db")) as copy, copy:
        schema = str(copy.execute("SELECT sql FROM sqlite_master").fetchall())
        assert copy.execute("SELECT 1 FROM customers WHERE country = 'PERU'").fetchall()
        copy.execute("DELETE FROM orders WHERE id > 100")
    assert "by_country" in schema and "-- ours" in schema and "tier" not in schema
    assert run_replies(tmp_path / "made", {one["id"]: one["sql"] for one in questions})[0]["exact_match"].all()
    assert "The gold is the result of `sql`" in caplog.text
