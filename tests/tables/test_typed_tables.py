"""Tables in SQLite databases and Parquet files."""

import io
import sqlite3
from contextlib import closing
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.table_files import read_one, short
from table_evals.tables.read.files import read_tables
from table_evals.tables.table import Table, TableError

TOWNS = "CREATE TABLE towns (name TEXT, size); INSERT INTO towns VALUES ('Oslo', 7), ('Bern', 0.1), ('007', NULL);"
ROWS = [["name", "size"], ["Oslo", "7"], ["Bern", "0.1"], ["007", ""]]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


def database(folder, script, name="t.db"):
    with closing(sqlite3.connect(folder / name)) as connection:
        connection.executescript(script)
    return folder / name


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.endswith("-shm")}


@pytest.mark.parametrize("name", ["t.sqlite", "a?b#c%20.DB", "t.csv"])
def test_a_database_is_read_in_its_stored_order(tmp_path, name):
    path = database(tmp_path, TOWNS + "CREATE INDEX sorted ON towns (name, size); ANALYZE;", name)
    assert read_tables(path) == [Table(path.stem, ROWS)]


def test_each_table_is_read_whatever_its_name(tmp_path):
    path = database(tmp_path, TOWNS + 'CREATE TABLE "a ""b""; --" ("select", "x [y]"); CREATE TABLE sqlitex (a);')
    assert read_tables(path) == [
        Table("t (towns)", ROWS),
        Table('t (a "b"; --)', [["select", "x [y]"]]),
        Table("t (sqlitex)", [["a"]]),
    ]
    assert read_tables(path, sheet="TOWNS") == [Table("t", ROWS)]
    with pytest.raises(TableError, match=r"has no table 'town'.*'towns'"):
        read_tables(path, sheet="town")


def test_rows_in_the_write_ahead_log_are_read_and_no_file_changes(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL;" + TOWNS)
        writer.execute("INSERT INTO towns VALUES ('not committed', 1)")
        before = files(tmp_path)
        assert read_tables(tmp_path / "t.db")[0].rows == ROWS
        assert files(tmp_path) == before
    assert read_tables(tmp_path / "t.db")[0].rows == ROWS
    assert [path.name for path in tmp_path.iterdir()] == ["t.db"]


def test_a_change_that_was_half_written_is_not_read(tmp_path):
    with closing(sqlite3.connect(database(tmp_path, TOWNS))) as writer:
        writer.execute("PRAGMA cache_size = 1")
        writer.executemany("INSERT INTO towns VALUES (?, 1)", [["x" * 1000]] * 500)
        assert read_tables(tmp_path / "t.db")[0].rows == ROWS


def test_views_and_virtual_tables_are_counted_and_read_only_by_name(tmp_path, caplog):
    more = "CREATE VIEW big AS SELECT name FROM towns WHERE size > 1; CREATE VIRTUAL TABLE words USING fts5(word);"
    path = database(tmp_path, TOWNS + more + "INSERT INTO words VALUES ('tea');")
    assert read_tables(path) == [Table("t", ROWS)]
    assert "left out 1 view ('big'), 1 virtual table ('words'), 5 inner tables" in caplog.text
    assert read_tables(path, sheet="big")[0].rows == [["name"], ["Oslo"]]
    assert read_tables(path, sheet="words")[0].rows == [["word"], ["tea"]]


def test_blobs_and_generated_columns(tmp_path, caplog):
    script = "CREATE TABLE t (a, b AS (length(a))); INSERT INTO t VALUES (x'00ff'), (x'c3a9'), (zeroblob(2000));"
    assert read_tables(database(tmp_path, script))[0].rows[1:] == [
        ["x'00ff'", "2"],
        ["é", "2"],
        ["[2,000 bytes]", "2000"],
    ]
    assert "only the size is shown of 1 binary value" in caplog.text


@pytest.mark.parametrize(
    ("script", "sheet", "message"),
    [
        ("", None, "is empty"),
        ("CREATE VIEW v AS SELECT 1", None, "no stored table, only 1 view"),
        (f"CREATE VIEW v AS {ENDLESS} SELECT {'i, ' * 99} i FROM n", "v", "view 'v': more than .* 5,000,000 cells"),
        (f"CREATE VIEW v AS {ENDLESS} SELECT i FROM n WHERE i < 0", "v", "view 'v' takes more than the limit"),
        (f"CREATE VIEW v AS {ENDLESS} SELECT zeroblob(1000000) FROM n LIMIT 999", "v", "limit of 256 MiB"),
        ("CREATE VIEW v AS SELECT * FROM gone", "v", "no such table"),
        (
            "CREATE TABLE t (a); INSERT INTO t VALUES (1); ALTER TABLE t ADD b AS (zeroblob(9e8))",
            None,
            "limit of 1 MiB",
        ),
        ("CREATE TABLE t (a); INSERT INTO t VALUES (CAST(x'5afc' AS TEXT))", None, "table 't' holds text that is not"),
    ],
    ids=short,
)
def test_a_database_that_cannot_be_read_says_why(tmp_path, monkeypatch, script, sheet, message):
    if "i < 0" in script:
        monkeypatch.setattr("table_evals.tables.read.sqlite.MAX_COMPUTING_SECONDS", 0)
    with pytest.raises(TableError, match=message):
        read_tables(database(tmp_path, script), sheet=sheet)


def test_a_damaged_database_and_another_file_are_told_apart(tmp_path):
    with pytest.raises(TableError, match="damaged or cut short"):
        read_one(tmp_path, "cut.db", database(tmp_path, TOWNS).read_bytes()[:4096])
    with pytest.raises(TableError, match="not a SQLite database"):
        read_one(tmp_path, "other.db", b"\x07" * 5000)


@pytest.mark.parametrize(
    ("index", "labels"),
    [
        (pd.Index(["Oslo", "Bern"]), [[""], ["Oslo"], ["Bern"]]),
        (pd.Index(["Oslo", "Bern"], name="town"), [["town"], ["Oslo"], ["Bern"]]),
        (pd.RangeIndex(2030, 2032), [[""], ["2030"], ["2031"]]),
        (pd.RangeIndex(2, name="floor"), [["floor"], ["0"], ["1"]]),
        (pd.MultiIndex.from_tuples([("a", 5), ("b", 9)]), [["", ""], ["a", "5"], ["b", "9"]]),
        (pd.period_range("2031-04", periods=2, freq="M"), [[""], ["2031-04"], ["2031-05"]]),
        (pd.PeriodIndex(["2031Q2", None], freq="Q", name="when"), [["when"], ["2031Q2"], [""]]),
        (pd.Index([Decimal("0.00000000"), Decimal("1.5")]), [[""], ["0.00000000"], ["1.50000000"]]),
        (pd.RangeIndex(2), [[], [], []]),
        (pd.Index([0, 1]), [[], [], []]),
    ],
)
def test_a_parquet_index_is_a_column_unless_it_counts_the_rows(tmp_path, index, labels):
    table = read_one(tmp_path, "t.parquet", pd.DataFrame({"n": [7, 3]}, index).to_parquet())
    assert table.rows == [[*label, cell] for label, cell in zip(labels, ["n", "7", "3"], strict=True)]


def test_unusual_parquet_columns(tmp_path):
    columns = [pa.array([b"tea"]), pa.array([[1, 2]]), pa.array([3_000_000], pa.date32())]
    saved = io.BytesIO()
    pq.write_table(pa.table(columns, names=["a", "a", "day"]), saved)
    assert read_one(tmp_path, "t.parquet", saved.getvalue()).rows == [
        ["a", "a", "day"],
        ["tea", "[1, 2]", "10183-09-21"],
    ]
