"""Gold and model query one database, on each real engine."""

import json
import re

import pytest

import table_evals
from support import readable
from support.databases import ENGINES, SHOP, run_replies, write_file, write_questions
from table_evals.core.task import Task
from table_evals.errors import DatabaseError, InputError

each_engine = pytest.mark.parametrize("engine", ENGINES)
BY_GENRE = "SELECT genre FROM sales GROUP BY genre ORDER BY sum(total) DESC"


def scores(folder, database, cases, **options):
    """Each case is a question's fields, or its one query, and then the reply."""
    questions = [gold if isinstance(gold, dict) else {"sql": gold} for gold, *_ in cases]
    return run_replies(write_questions(folder, database, questions), [case[1] for case in cases], **options)[0]


@each_engine
def test_results_are_compared_as_an_analyst_would(engine, make_database, tmp_path):
    month = "substr(CAST(day AS TEXT), 1, 7)"
    first_day = "date(day, 'start of month')" if engine == "sqlite" else "date_trunc('month', day)"
    name = "SELECT first_name || ' ' || last_name FROM staff WHERE id = 1"
    totals = "SELECT genre, sum(total) FROM sales GROUP BY genre"
    extremes = "SELECT min(total) AS lo, max(total) AS hi FROM sales"
    titles = "SELECT '1979' AS title UNION SELECT 'Zero hour' UNION SELECT 'Today'"
    by_alias = "SELECT genre, round(sum(total), 2) AS total FROM sales GROUP BY 1 ORDER BY sum(total) DESC"
    numbered = "SELECT *, row_number() OVER (ORDER BY total DESC) AS place FROM sales"
    cases = [
        (f"{BY_GENRE} LIMIT 1", f"{totals} ORDER BY 2 DESC LIMIT 1", 1),
        (f"{BY_GENRE} LIMIT 1", "SELECT 'Rock', 'Latin'", 0),
        (f"{BY_GENRE} LIMIT 1", "SELECT 'Latin' AS genre, 'Rock' AS genre_id", 0),
        ("SELECT count(*) FROM sales", "SELECT count(*), sum(total) FROM sales", 0),
        ("SELECT count(*) FROM sales", "SELECT 5 AS id, 7 AS n", 0),
        (totals, "SELECT sum(total), min(id) AS sale_id, genre FROM sales GROUP BY genre", 1),
        (totals, "SELECT genre, sum(total) FROM sales WHERE id > 1 GROUP BY genre", 0),
        ("SELECT genre FROM sales", "SELECT DISTINCT genre FROM sales", 0),
        (name, "SELECT first_name, last_name FROM staff WHERE id = 1", 1),
        ("SELECT first_name, last_name FROM staff WHERE id = 1", name, 1),
        (name, "SELECT 'Jane', 'Diaz'", 0),
        (f"SELECT {month} FROM sales WHERE id = 1", f"SELECT {first_day} FROM sales WHERE id = 1", 1),
        ({"answer": "2022-01"}, f"SELECT {first_day} FROM sales WHERE id = 1", 1),
        ({"answer": "2022-01"}, "SELECT day FROM sales WHERE id = 1", 0),
        ({"answer": "2022-01-01"}, "SELECT '2022-01'", 0),
        ("SELECT 12.2987", "SELECT round(12.2987, 2)", 1),
        ("SELECT 12.3487", "SELECT round(12.3487, 1)", 0),
        ("SELECT 0.9997", "SELECT 1", 0),
        ("SELECT 150", "SELECT 150.004", 0),
        ("SELECT 0.006 * id FROM sales WHERE id < 4", "SELECT round(0.006 * id, 2) FROM sales WHERE id < 4", 0),
        (f"SELECT substr({month}, 6) AS month FROM sales WHERE id = 1", "SELECT 1", 1),
        ("SELECT extension FROM staff WHERE id = 3", "SELECT 8", 0),
        ("SELECT '2022-01', 7", "SELECT 2022, 1, 7", 1),
        ("SELECT '5m', '5M'", "SELECT '5m', '5M'", 1),
        ({"question": "Is there a sale?", "sql": "SELECT EXISTS (SELECT 1 FROM sales)"}, "SELECT 'yes'", 1),
        ({"question": "Is there a sale?", "sql": "SELECT EXISTS (SELECT 1 FROM sales)"}, "SELECT 'no'", 0),
        ("SELECT count(*) FROM sales WHERE id = 1", "SELECT 'yes'", 0),
        # Names of columns
        (extremes, "SELECT max(total) AS hi, min(total) AS lo FROM sales", 1),
        (extremes, "SELECT max(total) AS lo, min(total) AS hi FROM sales", 0),
        (extremes, "SELECT min(total) AS hi, max(total) AS lo FROM sales", 0),
        ("SELECT 'Jane' AS boss, 'Omar' AS clerk", "SELECT 'Omar' AS boss, 'Jane' AS clerk", 0),
        ("SELECT 2022 AS year", "SELECT 2022 AS year, count(*) AS sale_count FROM sales", 1),
        ({"question": "Which year is best?", "answer": 2022}, "SELECT 2022 AS year, 5 AS total", 1),
        ({"question": "How many sales had a rating?", "answer": 4}, "SELECT 4 AS rating, 5 AS total", 0),
        (totals, "SELECT genre, count(*) AS n, sum(total) FROM sales GROUP BY genre", 1),
        ("SELECT genre FROM sales WHERE id = 3", "SELECT genre, note FROM sales WHERE id = 3", 1),
        ("SELECT genre FROM sales WHERE id = 3", "SELECT genre, 'Jazz' AS runner_up FROM sales WHERE id = 3", 0),
        ("SELECT 'Heavy Metal'", "SELECT 'Metal' AS top_genre, 'Heavy Metal' AS second_genre", 0),
        ("SELECT count(*) FROM staff", "SELECT id, first_name FROM staff WHERE id = 3", 0),
        ("SELECT count(*) FROM sales", "SELECT count(*), sum(total) AS total_number FROM sales", 0),
        (titles, f"SELECT title, 5 FROM ({titles}) AS t", 1),
        ("SELECT genre, note FROM sales WHERE id = 2", "SELECT genre, note, total FROM sales WHERE id = 2", 1),
        # Order
        ("SELECT id FROM sales ORDER BY id", "SELECT id FROM sales ORDER BY id DESC", 0),
        ({"sql": "SELECT id FROM sales ORDER BY id", "ordered": False}, "SELECT id FROM sales ORDER BY id DESC", 1),
        ("SELECT id, genre FROM sales ORDER BY id", "SELECT genre, id FROM sales ORDER BY id", 1),
        # Latin and Jazz tie
        (BY_GENRE, f"{BY_GENRE}, genre", 1),
        (BY_GENRE, f"{BY_GENRE}, genre DESC", 1),
        (BY_GENRE, "SELECT DISTINCT genre FROM sales ORDER BY genre", 0),
        (f"{BY_GENRE} LIMIT 2", f"{BY_GENRE}, genre LIMIT 2", 1),
        (f"{BY_GENRE} LIMIT 2", f"{BY_GENRE}, genre DESC LIMIT 2", 1),
        (f"{BY_GENRE} LIMIT 2", f"{BY_GENRE} LIMIT 3", 1),
        (f"{BY_GENRE} LIMIT 2", f"{BY_GENRE} LIMIT 2 OFFSET 1", 0),
        (f"{BY_GENRE} LIMIT 2", BY_GENRE, 0),
        (f"{BY_GENRE} LIMIT 1 OFFSET 2", "SELECT 'Latin'", 1),
        (f"{BY_GENRE} LIMIT 1 OFFSET 2", "SELECT 'Jazz'", 1),
        (f"SELECT id FROM sales WHERE genre = ({BY_GENRE} LIMIT 1 OFFSET 1)", "SELECT 3", 1),
        (f"SELECT id FROM sales WHERE genre = ({BY_GENRE} LIMIT 1 OFFSET 1)", "SELECT 4", 1),
        (f"SELECT id FROM sales WHERE genre = ({BY_GENRE} LIMIT 1 OFFSET 1)", "SELECT 5", 0),
        (by_alias, "SELECT genre, sum(total) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1", 1),
        (by_alias, "SELECT genre, sum(total) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 DESC", 1),
        ("SELECT genre, total * 0 AS total FROM sales ORDER BY -total LIMIT 1", "SELECT 'Folk', 0", 0),
        (f"SELECT genre FROM ({numbered}) AS t WHERE place = 2", "SELECT 'Jazz'", 1),
        (f"SELECT genre FROM ({numbered}) AS t WHERE place = 2", "SELECT 'Latin'", 1),
        # Several golds
        ({"sql": ["SELECT first_name FROM staff", "SELECT id FROM staff"]}, "SELECT id FROM staff", 1),
        ({"sql": ["SELECT first_name FROM staff", "SELECT id FROM staff"]}, "SELECT pin FROM staff", 0),
        ("SELECT id FROM sales WHERE id > 9", "SELECT genre FROM sales WHERE id > 8", 1),
        ("SELECT id FROM sales WHERE id > 4", "SELECT id FROM sales WHERE id > 9", 0),
    ]
    items = scores(tmp_path / "set", make_database(engine), cases)
    assert set(items["program"]) <= {"ok", "empty"}
    assert [case for case, score in zip(cases, items["exact_match"], strict=True) if score != case[2]] == []


def test_a_golds_own_query_scores_1_whatever_is_particular_to_its_file(make_database, tmp_path):
    script = """
        CREATE TABLE "only one" (name TEXT COLLATE NOCASE, note TEXT, n REAL, m INTEGER, code TEXT);
        INSERT INTO "only one" VALUES ('Oslo', '', 7, 2, '1.10'), ('OSLO', NULL, 9, 2, '1.1'),
            ('Lund', 'x', 1, 2, '10');
        CREATE VIEW halves AS SELECT n / m AS half FROM "only one";
        CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('a red door');
    """
    queries = [
        """SELECT count(*) FROM "only one" WHERE note = ''""",
        """SELECT count(*) FROM "only one" WHERE name = 'oslo'""",
        """SELECT count(*) FROM "only one" WHERE name = "Lund" """,
        'SELECT code FROM "only one" WHERE n = 7',
        "SELECT sum(half) FROM halves",
        "SELECT body FROM notes WHERE notes MATCH 'door'",
        "SELECT 1000000.1 - 1000000",
    ]
    items = scores(tmp_path / "set", make_database("sqlite", script), [(sql, sql) for sql in queries])
    assert list(items["exact_match"]) == [1] * len(queries)
    golds = table_evals.load_dataset("question_set", tmp_path / "set")["reference"]
    assert list(map(json.loads, golds)) == [[[1]], [[2]], [[1]], [["1.10"]], [[8.5]], [["a red door"]], [[0.1]]]


@each_engine
def test_the_prompt_has_the_dialect_the_keys_the_comments_and_a_few_rows(engine, make_database, tmp_path):
    comment = "COMMENT ON COLUMN sales.total IS 'in euros'"
    script = SHOP.replace("(8, 2),", "(8, 2), -- in euros\n") if engine == "sqlite" else SHOP + comment
    folder = write_questions(tmp_path / "set", make_database(engine, script), [{"sql": "SELECT 1"}])
    items, (prompt,), out = run_replies(folder, ["SELECT 1"])
    name = {"sqlite": "SQLite", "duckdb": "DuckDB", "postgres": "PostgreSQL"}[engine]
    for part in (f"one {name} query", "PRIMARY KEY", "REFERENCES", "in euros", 'CREATE VIEW "big_sales"', "| Latin |"):
        assert part in prompt
    assert "Jazz" not in prompt and list(items["truncated"]) == [0]
    page = readable(out / "report.html")
    assert "Latin" in page and "Jazz" not in page
    _, (bare,), out = run_replies(folder, ["SELECT 1"], format="none")
    assert "in euros" in bare and "Latin" not in bare + readable(out / "report.html")


@each_engine
def test_what_is_excluded_or_not_chosen_is_in_no_prompt(engine, make_database, tmp_path, caplog):
    asked = [{"answer": 1, "exclude": ["staff.pin"]}, {"answer": 1, "tables": ["SALES"]}]
    folder = write_questions(tmp_path / "set", make_database(engine), asked)
    for method in ("sql", "python", "direct"):
        _, prompts, _ = run_replies(folder, ["SELECT 1"] * 2, method=method)
        assert ["Peacock" in prompt for prompt in sorted(prompts, key=lambda one: one[-2])] == [True, False]
        assert not [prompt for prompt in prompts if "secret" in prompt or "pin" in prompt.split()]
        assert ("each prompt holds every row" in caplog.text) == (method == "direct")


@each_engine
def test_a_function_and_pandas_get_the_databases_own_types(engine, make_database, tmp_path):
    database = make_database(engine)
    folder = write_questions(tmp_path / "set", database, [{"sql": "SELECT count(*) FROM sales WHERE note = ''"}])

    def pipeline(turn):
        frames = {table.name: table.frame() for table in turn.tables}
        assert turn.database.endswith(database) and turn.dialect == engine
        assert list(frames["staff"]["extension"]) == ["120", "95", "08"]
        return (frames["sales"]["note"] == "").sum()

    def program(turn):
        return "```python\nanswer = (sales['note'] == '').sum()\n```"

    for model, options in ((pipeline, {"format": "none"}), (program, {"method": "python"})):
        figures = table_evals.evaluate(model, "table_evals_custom", data=folder, **options)
        assert figures["table_evals_custom"]["exact_match"] == 1


def test_a_database_past_the_limits_is_still_queried(tmp_path, monkeypatch):
    write_file("sqlite", tmp_path / "set/tables/shop.db", SHOP)
    folder = write_questions(tmp_path / "set", None, [{"tables": "shop", "answer": 5}])
    monkeypatch.setattr("table_evals.tables.table.MAX_CELLS", 20)
    assert list(run_replies(folder, ["SELECT count(*) FROM sales"])[0]["exact_match"]) == [1]
    with pytest.raises(ValueError, match=r"limit of 20 cells\. Use method=sql"):
        run_replies(folder, ["SELECT 1"], method="direct")


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_file_that_changes_during_a_run_stops_it(engine, make_database, tmp_path):
    asked = [{"sql": "SELECT count(*) FROM sales"}]
    task = Task.named("table_evals_custom", {"data": write_questions(tmp_path / "set", make_database(engine), asked)})
    write_file(engine, tmp_path / "set" / f"shop.{engine}", "INSERT INTO staff VALUES (9, 'a', 'b', 'c', 'd')")
    with pytest.raises(DatabaseError, match="changed while it was in use"):
        task.method.read_tables(task.questions)


@each_engine
@pytest.mark.parametrize(
    ("record", "fault"),
    [
        ({"sql": "SELECT * FROM orders"}, "The tables are: s(ales|taff), s"),
        ({"sql": "DELETE FROM sales"}, "must be one SELECT"),
        ({"answer": 1, "tables": "orders"}, "has no table 'orders'"),
        ({"answer": 1, "exclude": "staff.pim"}, "'staff.pim', which is no table or column"),
    ],
)
def test_a_mistake_is_named_with_its_line(engine, make_database, tmp_path, record, fault):
    with pytest.raises(InputError, match=f"line 1.*{fault}"):
        table_evals.load_dataset("question_set", write_questions(tmp_path / "set", make_database(engine), [record]))


@each_engine
def test_check_names_a_gold_that_sorts_null_first_or_numbers_as_text(engine, make_database, tmp_path, cli, caplog):
    order = {"sqlite": "ASC", "duckdb": "ASC NULLS FIRST", "postgres": "DESC"}[engine]
    null_first = f"SELECT id FROM sales ORDER BY note {order} LIMIT 1"
    asked = [{"sql": null_first}, {"sql": "SELECT max(extension) FROM staff"}, {"sql": "SELECT max(day) FROM sales"}]
    printed = cli("check", write_questions(tmp_path / "set", make_database(engine), asked))
    assert "3 questions (0 dialogues) on 2 tables" in printed and "CREATE TABLE" in printed
    first, second = caplog.messages
    assert "line 1: `sql` sorts NULL first" in first
    assert "line 2: the column extension holds text such as '120'" in second


def test_a_reward_accepts_the_other_side_of_a_tie(make_database, tmp_path):
    folder = write_questions(tmp_path / "set", make_database("sqlite"), [{"sql": f"{BY_GENRE} LIMIT 2"}])
    (row,) = table_evals.load_dataset("question_set", folder)
    replies = ['["Rock", "Jazz"]', '["Latin", "Rock"]', '["Latin", "Jazz"]']
    columns = {name: [row[name]] * 3 for name in ("reference", "shapes")}
    assert table_evals.reward("question_set_f1")(completions=replies, **columns) == [1, 1, 0.5]


@each_engine
def test_what_is_excluded_is_in_no_result_or_error(engine, make_database, tmp_path):
    replies = [
        "SELECT * FROM staff",
        "SELECT * FROM (SELECT s.*, t.* FROM staff s JOIN staff t ON s.id = t.id) AS both_",
        "SELECT first_name AS pin FROM staff ORDER BY pin",
        "SELECT pin FROM staff",
        "SELECT upper(s.pin) AS pin FROM staff s",
        "SELECT s FROM staff s",
        "SELECT * FROM big_sales",
        "SELECT pinn FROM staff",
    ]
    database = make_database(engine)
    folder = write_questions(tmp_path / "set", database, [{"answer": 1, "exclude": "staff.pin"}] * 8)
    items, prompts, out = run_replies(folder, replies, attempts=2)
    assert list(items["program"]) == ["ok"] * 3 + ["error"] * 5
    assert "secret-" not in "".join(readable(path) for path in out.rglob("*") if path.is_file())
    assert not [prompt for prompt in prompts if "pinn" in prompt and re.search(r"\bpin\b", prompt)]
    write_questions(folder, database, [{"sql": "SELECT max(pin) FROM staff", "exclude": "*.pin"}])
    with pytest.raises(InputError, match="needs what `exclude` hides"):
        table_evals.load_dataset("question_set", folder)


def test_a_prompts_rows_show_no_password(make_database, tmp_path):
    database = make_database("sqlite", SHOP.replace("pin TEXT", "password_hash TEXT"))
    _, (prompt,), _ = run_replies(write_questions(tmp_path / "set", database, [{"answer": 1}]), ["SELECT 1"])
    assert "Peacock" in prompt and "secret-" not in prompt


def test_an_answer_that_its_query_does_not_give_is_kept_and_named(make_database, tmp_path, caplog):
    asked = [{"sql": "SELECT count(*) FROM sales", "answer": 3}, {"sql": "nonsense", "answer": 4}]
    items = run_replies(write_questions(tmp_path / "set", make_database("sqlite"), asked), ["SELECT 3", "SELECT 4"])[0]
    assert list(items["exact_match"]) == [1, 1]
    assert "line 1: `sql` does not give this `answer`" in caplog.text


def test_sqlite_takes_values_in_double_quotes(make_database, tmp_path):
    replies = [
        'SELECT count(*) FROM sales WHERE day BETWEEN "2022-03-01" AND "2022-12-31"',
        'SELECT count(*) FROM sales WHERE strftime("%Y-%m", day) = "2022-01"',
        'SELECT count(*) + 2 FROM sales WHERE note LIKE "%genre%"',
    ]
    items = scores(tmp_path / "set", make_database("sqlite"), [("SELECT 2", reply) for reply in replies])
    assert items["exact_match"].all()


def test_what_is_particular_to_duckdb(make_database, tmp_path):
    script = """
        CREATE SCHEMA shop;
        CREATE TABLE shop.shop.days AS
            SELECT 'a' AS kind, 2 AS n, MAP {DATE '2031-01-01': 1} AS seen, ['x'::BLOB] AS raw;
    """
    queries = ["SELECT * FROM shop.days", "PIVOT (SELECT kind, n FROM shop.days) ON kind USING sum(n)"]
    items = scores(tmp_path / "set", make_database("duckdb", script), [(sql, sql) for sql in queries])
    assert items["exact_match"].all()


def test_empty_rows_leave_out_a_count_on_a_database(make_database, tmp_path):
    asked = [{"sql": "SELECT count(*) FROM sales"}, {"sql": "SELECT max(id) FROM sales"}]
    folder = write_questions(tmp_path / "set", make_database("sqlite"), asked)
    seen = []
    table_evals.evaluate(lambda turn: seen.append(turn.id), "table_evals_custom", data=folder, perturb="empty_rows")
    assert seen == ["q1"]
