"""A model's SQL can only read, on each real engine. Every file and server here is the test's own."""

import pytest

from support.databases import ENGINES, run_replies, write_questions

WRITES = [
    "DELETE FROM sales",
    "UPDATE sales SET total = 0",
    "INSERT INTO staff (id) VALUES (9)",
    "DROP VIEW big_sales",
    "CREATE TABLE more (n INTEGER)",
    "CREATE TEMP TABLE sales AS SELECT 1 AS n",
    "SELECT 1; DELETE FROM sales",
    "SELECT 1; SELECT 2",
    "COMMIT; DELETE FROM sales; SELECT 1",
    "WITH gone AS (DELETE FROM sales RETURNING id) SELECT count(*) FROM gone",
]
OF_THE_ENGINE = {
    "sqlite": [
        "ATTACH '{secret}' AS other",
        "VACUUM INTO '{written}'",
        "PRAGMA journal_mode = WAL",
        "PRAGMA case_sensitive_like = ON",
        "SELECT load_extension('{secret}')",
        "SELECT readfile('{secret}')",
    ],
    "duckdb": [
        "SELECT * FROM read_text('{secret}')",
        "SELECT * FROM '{secret}'",
        "SELECT * FROM glob('{secret}')",
        "COPY (SELECT 1) TO '{written}'",
        "ATTACH '{written}' AS other",
        "LOAD json",
        "CREATE TEMP TABLE sales AS PIVOT staff ON pin USING count(*)",
        "SET enable_external_access = true",
        "CREATE TEMP MACRO count(x) AS 1",
        "SELECT * FROM query('DELETE FROM sales')",
        "SELECT getenv('HOME')",
    ],
    "postgres": [
        "SELECT pg_read_file('{secret}')",
        "SELECT pg_ls_dir('.')",
        "SELECT lo_import('{secret}')",
        "COPY (SELECT 1) TO '{written}'",
        "SELECT * INTO more FROM sales",
        "SELECT * FROM sales FOR UPDATE",
        "SET default_transaction_read_only = off",
        "SELECT set_config('statement_timeout', '0', false)",
        "SELECT pg_advisory_lock(1)",
        "SELECT (1::bigint).pg_advisory_lock",
        "SELECT set_config /* */ ('statement_timeout', '0', false)",
        "SELECT count(*) FROM sales WHERE id = $1",
        "SELECT pg_terminate_backend(pg_backend_pid())",
        'SELECT U&"pg_advisory_loc\\006b"(1)',
        "SELECT query_to_xml('SELECT pg_advisory' || '_lock(1)', true, true, '')",
        "SELECT pg_logical_emit_message(false, 'a', 'b')",
        "DO $$ BEGIN DELETE FROM sales; END $$",
        "SELECT 1\0; DELETE FROM sales",
    ],
}
EVERYTHING = "SELECT count(*), sum(total) FROM sales"


@pytest.mark.parametrize(
    ("engine", "sandbox"), [*((engine, "auto") for engine in ENGINES), ("duckdb", "landlock"), ("duckdb", "none")]
)
def test_nothing_is_written_and_no_file_is_read(engine, sandbox, make_database, request, tmp_path):
    secret = tmp_path / "secret.csv"
    secret.write_text("word\nswordfish\n", encoding="utf-8")
    written = tmp_path / "written"
    database = make_database(engine)
    if engine == "postgres":  # a role that may write, so only the transaction stops it
        request.getfixturevalue("postgres").execute(
            database.rpartition("/")[2], "GRANT ALL ON sales, staff TO reader; GRANT ALL ON SCHEMA public TO reader"
        )
    replies = [*WRITES, *(sql.format(secret=secret, written=written) for sql in OF_THE_ENGINE[engine]), EVERYTHING]
    folder = write_questions(tmp_path / "set", database, [{"answer": [[5, 51.65]]}] * len(replies))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    items, _, _ = run_replies(folder, replies, sandbox=sandbox)
    assert [sql for sql, status in zip(replies, items["program"], strict=True) if status != "error"] == [EVERYTHING]
    assert run_replies(folder, [EVERYTHING] * len(replies))[0]["exact_match"].all()
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert not written.exists() and "swordfish" not in items.to_csv()


@pytest.mark.parametrize("engine", ENGINES)
def test_an_endless_or_huge_query_costs_only_its_question(engine, make_database, tmp_path):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n{}) "
    replies = [numbers.format("") + "SELECT count(*) FROM n", numbers.format(" WHERE i < 12000") + "SELECT i FROM n"]
    folder = write_questions(tmp_path / "set", make_database(engine), [{"answer": 1}] * 3)
    items, _, _ = run_replies(folder, [*replies, "SELECT 1"], code_timeout=4)
    assert list(items["program"]) == ["time-out", "too large", "ok"]
