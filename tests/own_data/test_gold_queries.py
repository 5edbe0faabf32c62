"""A question with `sql` and no `answer` gets its gold from the query."""

import json
import sqlite3
from contextlib import closing

import pytest

from support import write_lines
from table_evals.errors import InputError
from table_evals.own_data import gold_queries, question_set


@pytest.fixture
def golds(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/orders.csv").write_text('shop,total\n1,"1,200"\n1,30\n2,30\n', encoding="utf-8")
    (tmp_path / "tables/shops.csv").write_text("shop,city\n1,Oslo\n2,Lund\n", encoding="utf-8")
    with closing(sqlite3.connect(tmp_path / "tables/shop.sqlite")) as database:
        database.executescript("CREATE TABLE sales (total REAL); INSERT INTO sales VALUES (2), (4.5)")

    def load(**record):
        given = {"question": "?", "tables": ["orders", "shops"]} | record
        write_lines(tmp_path / "questions.jsonl", [{key: value for key, value in given.items() if value}])
        return list(map(json.loads, question_set.load(tmp_path).rows[0].references))

    return load


def test_a_query_runs_on_the_questions_typed_tables(golds, caplog):
    sql = "SELECT city, sum(total) FROM orders JOIN shops USING (shop) GROUP BY 1 ORDER BY 2 DESC LIMIT 2;"
    assert golds(sql=sql) == [[["Oslo", 1230], ["Lund", 30]]]
    assert golds(sql="SELECT value FROM json_each('[7]')") == [[[7]]]
    assert not caplog.messages


def test_an_answer_wins_and_each_turn_has_its_own_query(golds):
    turns = [{"question": "a", "sql": "SELECT count(*) FROM shops"}, {"question": "b", "sql": "nonsense", "answer": 5}]
    assert golds(question=None, turns=turns) == [[[2]], 5]


def test_a_database_is_only_read_and_its_newest_rows_count(golds, tmp_path):
    asked = {"tables": None, "database": "tables/shop.sqlite", "sql": "SELECT sum(total) FROM sales"}
    assert golds(**asked) == [[[6.5]]]
    with closing(sqlite3.connect(tmp_path / "tables/shop.sqlite")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; INSERT INTO sales VALUES (0.5)")
        before = {path: path.read_bytes() for path in (tmp_path / "tables").iterdir()}
        assert golds(**asked) == [[[7]]]
        assert {path: path.read_bytes() for path in (tmp_path / "tables").iterdir()} == before


@pytest.mark.parametrize(
    ("record", "fault"),
    [
        ({"sql": "SELECT * FROM order_lines"}, "no such table: order_lines. The tables are: orders, shops"),
        ({"sql": "DELETE FROM orders"}, "must be one SELECT"),
        ({"sql": "ATTACH ':memory:' AS other"}, "must be one SELECT"),
        ({"sql": "-- nothing"}, "must be one SELECT"),
        ({"sql": "SELECT 1; SELECT 2"}, "one statement at a time"),
        ({"sql": "SELECT x'00'"}, "BLOB"),
        ({"sql": ["SELECT 1", 2]}, "as text"),
        ({"sql": 'SELECT count("totl") FROM orders'}, "no such column: totl"),
        ({"sql": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"}, "10,000 values"),
        ({"sql": "SELECT 1", "database": "absent.sqlite"}, "cannot be read"),
        ({"sql": "SELECT 1", "database": "tables/shops.csv"}, "not a whole SQLite or DuckDB file"),
        ({"sql": "SELECT 1", "database": "../shop.sqlite", "tables": None}, "folder"),
    ],
)
def test_a_query_that_gives_no_gold_is_refused(golds, record, fault):
    with pytest.raises(InputError, match=f"line 1.*{fault}"):
        golds(**record)


def test_a_query_that_never_ends_is_stopped(golds, monkeypatch):
    monkeypatch.setattr(gold_queries, "MAX_SECONDS", 0)
    with pytest.raises(InputError, match="limit of 0 seconds"):
        golds(sql="WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n")


@pytest.mark.parametrize(
    ("sql", "doubt"),
    [
        ("SELECT city FROM shops WHERE city = 'oslo'", "gives no row"),
        ("SELECT sum(total) FROM orders WHERE shop = 3", "gives NULL"),
        ("SELECT date('now')", "the clock"),
        ("SELECT city FROM shops GROUP BY city LIMIT 0, 1 -- any", "a LIMIT and no ORDER BY"),
        ("SELECT date()", "the clock"),
    ],
)
def test_a_doubtful_gold_draws_a_warning(golds, caplog, sql, doubt):
    golds(sql=sql)
    assert [doubt in message for message in caplog.messages] == [True]


def test_a_column_that_sql_would_misread_is_refused_and_a_version_stays_text(golds, tmp_path):
    text = "hours,day,version,net\n<1,31.01.2031,1.1,0.1\n30,09.03.2032,1.10,0.2\n4,10.03.2032,2.0,-0.3\n"
    (tmp_path / "tables/tickets.csv").write_text(text, encoding="utf-8")
    assert golds(tables="tickets", sql="SELECT sum(net) FROM tickets") == [[[0]]]
    assert golds(tables="tickets", sql="SELECT count(*) FROM tickets WHERE version = '1.10'") == [[[1]]]
    with pytest.raises(InputError, match="has '<1', which is not read as a number"):
        golds(tables="tickets", sql="SELECT count(*) FROM tickets WHERE hours > 20")
    with pytest.raises(InputError, match=r"dates such as 31\.01\.2031"):
        golds(tables="tickets", sql="SELECT count(*) FROM tickets WHERE day > '2031-01-01'")
