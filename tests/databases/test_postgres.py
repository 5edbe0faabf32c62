"""What only a server has: roles, passwords, data that moves on, and going away."""

import re

import pytest

import table_evals
from support import readable
from support.databases import PASSWORD, SHOP, run_replies, running_postgres, write_questions
from table_evals.databases.addresses import server_address
from table_evals.errors import DatabaseError, InputError

COUNT = "SELECT count(*) FROM sales"


@pytest.mark.parametrize(
    ("role", "grant", "cause"),
    [
        ("admin", "SELECT 1", "is a superuser"),
        ("heir", "CREATE ROLE heir LOGIN NOINHERIT IN ROLE admin", "can become the superuser admin"),
        ("filer", "CREATE ROLE filer LOGIN IN ROLE pg_read_server_files", "is a member of pg_read_server_files"),
        (
            "peek",
            "CREATE ROLE peek LOGIN; GRANT EXECUTE ON FUNCTION pg_read_file(text) TO peek",
            "may run pg_read_file",
        ),
    ],
)
def test_a_role_that_could_do_harm_is_refused_with_lines_that_make_a_safe_one(postgres, tmp_path, role, grant, cause):
    name = postgres.create(f"{SHOP} CREATE SCHEMA more; CREATE TABLE more.things (n INTEGER); {grant}")
    folder = write_questions(tmp_path / "set", postgres.address(name, role), [{"sql": COUNT}])
    with pytest.raises(DatabaseError, match=f"the role {role} {cause}") as refusal:
        run_replies(folder, [COUNT])
    lines = "\n".join(re.findall(r"^  .*;$", str(refusal.value), re.MULTILINE))
    postgres.execute(name, lines.replace("table_evals_reader", f"safe_{role}"))
    write_questions(folder, postgres.address(name, f"safe_{role}"), [{"sql": COUNT}])
    items, (prompt,), _ = run_replies(folder, [COUNT])
    assert list(items["exact_match"]) == [1] and 'CREATE TABLE "more"."things"' in prompt


@pytest.mark.parametrize("place", ["variable", "file", "address", "setting"])
def test_a_password_is_used_and_never_stored(postgres, tmp_path, monkeypatch, cli, place):
    address = postgres.address(postgres.create(SHOP), "guarded")
    folder = write_questions(tmp_path / "set", address, [{"sql": COUNT}])
    with pytest.raises(DatabaseError, match="PGPASSWORD"):
        run_replies(folder, [COUNT])
    if place == "variable":
        monkeypatch.setenv("PGPASSWORD", PASSWORD)
    elif place == "file":
        (tmp_path / "pgpass").write_text(f"*:*:*:guarded:{PASSWORD}\n", encoding="utf-8")
        (tmp_path / "pgpass").chmod(0o600)
        monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    else:
        address = address.replace("@", f":{PASSWORD}@") if place == "address" else f"{address}?password={PASSWORD}"
    write_questions(folder, address, [{"sql": COUNT}])
    items, _, out = run_replies(folder, [lambda turn: f"{COUNT} -- {turn.database}"], model_id="one")
    assert list(items["exact_match"]) == [1]
    printed = cli("generate", "questions", "--from", address, "--count", 3, "--out", out / "generated")
    assert PASSWORD not in printed + "".join(readable(path) for path in out.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "address", ["postgresql://ada:p@ss@db/shop", "postgres://ada:p/w@db/shop", "mysql://ada:pw@db"]
)
def test_an_address_that_could_leak_or_is_not_read_is_refused_without_its_text(address):
    with pytest.raises(InputError) as refusal:
        server_address(address, "line 1")
    assert "ada" not in str(refusal.value)


def test_a_gold_follows_data_that_changes_during_the_run(postgres, tmp_path, cli, caplog):
    name = postgres.create(SHOP)

    def after_a_sale(turn):
        postgres.execute(name, "INSERT INTO sales (id) SELECT max(id) + 1 FROM sales")
        return COUNT

    asked = [{"sql": COUNT}, {"sql": "SELECT now()"}, {"sql": "SELECT count(*) FROM staff"}]
    folder = write_questions(tmp_path / "set", postgres.address(name), asked)
    items, _, _ = run_replies(folder, [after_a_sale, "SELECT current_timestamp", "SELECT 4"])
    assert list(items["exact_match"]) == [1, 1, 0]
    assert "2 of 3 items had a gold that changed during the run" in caplog.text

    def pipeline(turn):
        return postgres.execute(name, after_a_sale(turn))

    write_questions(folder, postgres.address(name), asked[:1])
    figures = table_evals.evaluate(pipeline, "table_evals_custom", data=folder, format="none")
    assert figures["table_evals_custom"]["exact_match"] == 1


def test_a_comparison_notices_other_data(postgres, tmp_path, cli, caplog):
    name = postgres.create(SHOP)
    queries = [COUNT, "SELECT count(*) FROM staff", "SELECT max(id) FROM staff"]
    folder = write_questions(tmp_path / "set", postgres.address(name), [{"sql": sql} for sql in queries])
    first, same = (run_replies(folder, queries)[2] for _ in range(2))
    postgres.execute(name, "DELETE FROM sales WHERE id = 5")
    later = run_replies(folder, queries)[2]
    caplog.clear()
    cli("compare", first, same)
    assert "differ" not in caplog.text
    cli("compare", first, later)
    assert "the gold answers of 1 items, so the data or the answers changed" in caplog.text
    postgres.execute(name, "INSERT INTO staff (id) VALUES (7)")
    assert "3 of 3 questions have another gold" in cli("compare", first, run_replies(folder, queries)[2], fails=True)


def test_a_server_that_goes_away_stops_the_run_and_a_finished_run_needs_none(tmp_path, cli):
    with running_postgres() as server:
        folder = write_questions(tmp_path / "set", server.address(server.create(SHOP)), [{"sql": COUNT}])

        def after_a_restart(turn):
            server.stop()
            server.start()
            return COUNT

        items, _, finished = run_replies(folder, [after_a_restart])
        assert list(items["exact_match"]) == [1]
        with pytest.raises(DatabaseError, match="Check that the server runs"):
            run_replies(folder, [lambda turn: server.stop() or COUNT])
        assert list(tmp_path.rglob("results_*.json")) == list(finished.rglob("results_*.json"))
        assert "1.0000" in cli("score", finished)
        cli("report", finished, "--out", tmp_path / "page.html")
        assert "cannot be queried" in cli("check", folder, fails=True)
        server.start()


def test_values_that_python_has_no_type_for_are_read(postgres, tmp_path):
    script = """
        CREATE TYPE mood AS ENUM ('sad', 'glad');
        CREATE TABLE odd (until timestamptz, span interval, data jsonb, tags text[], id uuid, state mood, raw bytea);
        INSERT INTO odd VALUES ('infinity', '3 days', '{"a": 1}', '{x,y}', gen_random_uuid(), 'sad', 'abc');
    """
    sql = "SELECT until, span, data, tags, id, state, 'NaN'::numeric, 10 % 3 FROM odd WHERE state::text LIKE '%a%';"
    folder = write_questions(tmp_path / "set", postgres.address(postgres.create(script)), [{"sql": sql}])
    items, (prompt,), _ = run_replies(folder, [f"{sql} -- done"])
    assert list(items["exact_match"]) == [1]
    assert "One of 'sad', 'glad'." in prompt and "| infinity | 3 |" in prompt


def test_a_gold_follows_a_change_of_order(postgres, tmp_path):
    name = postgres.create(SHOP)
    sql = "SELECT genre FROM sales GROUP BY 1 ORDER BY sum(total) DESC, 1"
    folder = write_questions(tmp_path / "set", postgres.address(name), [{"sql": sql}])
    reply = [lambda turn: postgres.execute(name, "UPDATE sales SET total = 99 WHERE id = 5") or sql]
    assert list(run_replies(folder, reply)[0]["exact_match"]) == [1]


def test_a_word_that_is_also_an_unsafe_functions_name_is_no_call(postgres, tmp_path):
    function = "CREATE FUNCTION {} RETURNS int SECURITY DEFINER LANGUAGE sql AS 'SELECT 1';"
    name = postgres.create(SHOP + function.format("genre(a text, b text)") + function.format("gift(a text)"))
    replies = ["SELECT count(genre), ARRAY['a'::bytea] FROM sales WHERE note = 'gift'", "SELECT genre('a', 'b')"]
    folder = write_questions(tmp_path / "set", postgres.address(name), [{"answer": 1}] * 2)
    assert list(run_replies(folder, replies)[0]["program"]) == ["ok", "error"]
