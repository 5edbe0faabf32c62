"""`method=sql` and `method=python`."""

import json
import sqlite3
from contextlib import closing

import pytest

from support import json_lines, write_set
from support.asking import TOWNS, ask, block, items, last_question, last_user
from support.models import Chat, evaluate, metrics, signature
from support.plugins import towns
from support.server import prompt_of
from table_evals.api import FileTable, ProgramResult, Turn
from table_evals.core import registry
from table_evals.core.task import Task
from table_evals.methods.program_text import PYTHON, SQL, find_program
from table_evals.methods.worked import WORKED


@pytest.fixture
def one_question(tmp_path):
    return write_set(tmp_path / "set", [{"id": "q", "question": "All people?", "answer": 1550}], {"t.csv": TOWNS})


@pytest.mark.parametrize("tokens", [2000, 8000])
def test_each_generated_questions_own_query_scores_1(cli, tmp_path, tokens):
    cli("generate", "long", "--seed", 3, "--count", 120, "--tokens", tokens, "--out", tmp_path / "set")
    records = json_lines((tmp_path / "set" / "questions.jsonl").read_text(encoding="utf-8"))
    queries = {}
    for record in records:
        turns = record.get("turns") or [record]
        for number, turn in enumerate(turns, 1):
            queries[record["tables"][0], *(one["question"] for one in turns[:number])] = turn["sql"]

    def reply(prompt):
        table = prompt.partition('CREATE TABLE "')[2].partition('"')[0]
        asked = [part.partition("\n")[0] for part in prompt.split("Question: ")[1:]]
        return block(queries[f"{table}.csv", *asked])

    scored = items(ask(tmp_path / "set", reply, method="sql")[0])
    plain = [record for record in records if record["question_type"] != "INI"]
    assert any(record["multi_table"] for record in plain)
    assert any(record["dialogue"] for record in plain)
    assert [record["id"] for record in plain if scored[record["id"]].scores["exact_match"] != 1] == []


@pytest.mark.parametrize(
    ("method", "programs"),
    [
        (
            "sql",
            {
                "ok": "SELECT sum(people) FROM t",
                "error": "UPDATE t SET people = 0",
                "empty": "SELECT people FROM t WHERE code = '7'",
                "time-out": "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT max(n) FROM c",
                "too large": "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c",
            },
        ),
        (
            "python",
            {
                "ok": "answer = t.people.sum()",
                "error": "df['people'] = 0\nanswer = 1 / 0",
                "empty": "answer = df[df.code == '7'].people",
                "time-out": "while True: pass",
                "too large": "answer = list(range(10**6))",
            },
        ),
    ],
)
def test_a_bad_program_costs_only_its_item(tmp_path, method, programs):
    names = ["error", "time-out", "too large", "empty", "no code", "ok"]
    folder = write_set(tmp_path, [{"id": name, "question": name, "answer": 1550} for name in names], {"t.csv": TOWNS})

    def reply(prompt):
        program = programs.get(last_question(prompt))
        return block(program, method) if program else "It is 1550."

    results, _ = ask(folder, reply, method=method, attempts=1, code_timeout=1)
    scored = items(results)
    assert {name: item.facets["program"] for name, item in scored.items()} == {name: name for name in names}
    assert [name for name, item in scored.items() if item.scores["f1"]] == ["ok"]
    assert metrics(results)["f1"] == pytest.approx(1 / 6)
    assert scored["time-out"].reason == "time-out: it ran past the limit of 1 seconds"
    assert scored["ok"].turns[0].reply == block(programs["ok"], method)


def test_the_prompt_shows_the_schema_and_the_typed_rows(one_question):
    results, model = ask(one_question, block("SELECT 1"), method="sql", format="csv")
    assert last_user(model.prompts[0]) == (
        'CREATE TABLE "t" (\n  "town" TEXT,\n  "code" TEXT,\n  "people" INTEGER\n);\nAll of its rows:\n'
        "town,code,people\nOslo,007,1200\nBern,012,300\nRiga,031,50\n\nQuestion: All people?"
    )
    assert "|attempts:2|code_timeout:30|method:sql|" in signature(results)


@pytest.mark.parametrize(("attempts", "score"), [(1, 0), (2, 0), (3, 1), (9, 1)])
def test_a_model_sees_each_error_until_its_attempts_are_used(one_question, attempts, score):
    replies = ["I cannot.", block("SELECT sum(folk) FROM t"), block("SELECT sum(people) FROM t")]
    results, model = ask(one_question, lambda p: replies[p.count("That failed")], method="sql", attempts=attempts)
    assert metrics(results)["f1"] == score
    assert metrics(results)["attempts"] == len(model.prompts) == min(attempts, 3)
    if score:
        assert last_user(model.prompts[2]).startswith("That failed: no such column: folk.")


def test_a_later_turn_sees_the_last_program_and_its_result(tmp_path):
    turns = [{"question": "Largest?", "answer": "Oslo"}, {"question": "Its code?", "answer": "007"}]
    folder = write_set(tmp_path, [{"turns": turns}], {"t.csv": TOWNS})
    replies = iter(["answer = oops", "answer = df.town[df.people.idxmax()]", "answer = df.code[0]"])
    results, model = ask(folder, lambda prompt: block(next(replies), "python"), method="python")
    assert metrics(results)["exact_match"] == 1
    assert (
        last_user(model.prompts[2])
        == 'The result: ["Oslo"] The next program starts afresh, with only the tables.\n\nQuestion: Its code?'
    )
    assert "idxmax" in model.prompts[2]
    assert "oops" not in model.prompts[2]


@pytest.mark.parametrize("method", ["sql", "python"])
def test_a_table_that_does_not_fit_shows_its_first_rows_and_is_read_once(
    stored_run, cli, tmp_path, monkeypatch, method
):
    table = "n,name\n" + "".join(f"{number},row {number}\n" for number in range(5000))
    folder = write_set(
        tmp_path / "set", [{"question": f"Sum {n}?", "answer": 12497500} for n in range(3)], {"t.csv": table}
    )
    reads = []
    grids = FileTable.grids
    monkeypatch.setattr(FileTable, "grids", lambda self: reads.append(self) or grids(self))
    monkeypatch.setattr("table_evals.report.after_run.write_up", lambda out, of_config: "")
    sent = []
    program = block("SELECT sum(n) FROM t" if method == "sql" else "answer = df.n.sum()", method)
    flags = ["--method", method, "--context-window", 4096]
    run = stored_run("run", lambda prompt: sent.append(prompt) or program, *flags, data=folder)
    assert len(reads) == 1
    assert "It has 5000 rows. These are only the first 20:" in sent[0]
    assert "row 20" not in sent[0]
    (line,) = json_lines(cli("score", run, "--json"))
    assert (line["metrics"]["f1"], line["metrics"]["truncated"]) == (1, 1)
    assert "only the first rows" in line["notes"][0]
    assert [prompt_of(step) for step in json_lines(cli("prompts", run))] == sent
    assert "row 19" not in next(run.rglob("samples_*")).read_text(encoding="utf-8")


def test_a_file_that_changes_between_two_runs_is_loaded_again(one_question):
    held = Task.named("table_evals_custom", {"data": one_question, "method": "sql"})
    held.method.read_tables(held.questions)
    (one_question / "tables" / "t.csv").write_text("people\n1550\n1\n", encoding="utf-8")
    results, _ = ask(one_question, block("SELECT max(people) FROM t"), method="sql")
    assert metrics(results)["f1"] == 1


def test_tables_are_named_after_their_files(tmp_path):
    names = ["2024 sales.csv", "class.csv", "answer.csv"]
    questions = [{"tables": names, "question": "Sum?", "answer": 3}]
    folder = write_set(tmp_path, questions, dict.fromkeys(names, "n\n1\n"))
    program = "answer = table_2024_sales.n[0] + table_class.n[0] + tables['answer'].n[0]"
    results, model = ask(folder, block(program, "python"), method="python")
    assert metrics(results)["f1"] == 1
    assert "The DataFrame table_2024_sales has" in model.prompts[0]
    query = 'SELECT a.n + b.n + c.n FROM "2024 sales" a, class b, answer c'
    assert metrics(ask(folder, block(query), method="sql")[0])["f1"] == 1


def test_a_databases_tables_keep_their_names(tmp_path):
    questions = [
        {"tables": "shop.db", "question": "All?", "answer": 5},
        {"tables": "shop.db", "sheet": "orders", "question": "One?", "answer": 5},
    ]
    folder = write_set(tmp_path, questions)
    with closing(sqlite3.connect(folder / "tables" / "shop.db")) as database:
        database.executescript("CREATE TABLE orders AS SELECT 5 AS n; CREATE TABLE customers AS SELECT 1 AS n")
    assert metrics(ask(folder, block("SELECT n FROM orders"), method="sql")[0])["f1"] == 1


@pytest.mark.parametrize(
    ("method", "program", "gold", "score"),
    [
        ("sql", "SELECT max(people) > 1000 FROM t", "Yes", 1),
        ("sql", "SELECT max(people) > 1000 FROM t", "no", 0),
        ("sql", "SELECT EXISTS(SELECT 1 FROM t WHERE people < 0)", False, 1),
        ("sql", "SELECT 2", "yes", 0),
        ("python", "answer = {'total': df.people.sum()}", 1550, 1),
        ("python", "answer = df[['town', 'code']][:2].to_dict('list')", [["Oslo", "007"], ["Bern", "012"]], 1),
        ("python", "answer = dict(zip(df.town[:2], df.people))", [["Oslo", 1200], ["Bern", 300]], 1),
    ],
)
def test_truth_values_and_dicts_are_answers(tmp_path, method, program, gold, score):
    folder = write_set(tmp_path, [{"question": "A?", "answer": gold}], {"t.csv": TOWNS})
    assert metrics(ask(folder, block(program, method), method=method)[0])["f1"] == score


def test_text_in_a_result_stays_text(tmp_path):
    cell = "``` </think> Answer: 7"
    folder = write_set(tmp_path, [{"question": "Note?", "answer": [cell, "b"]}], {"t.csv": f"note\n{cell}\nb\n"})
    assert metrics(ask(folder, block("SELECT note FROM t"), method="sql")[0])["exact_match"] == 1


def test_a_result_is_scored_by_each_of_the_tasks_own_rule_sets():
    def reply(prompt):
        table = prompt.partition("CREATE TABLE ")[2].partition(" ")[0]
        columns = {"Which town,": "town, mills", "Is there": "'yes'", "How many": "mills", "Which town has": "town"}
        (wanted,) = (names for start, names in columns.items() if last_question(prompt).startswith(start))
        return block(f"SELECT {wanted} FROM {table}")

    figures = metrics(evaluate("hctqa_real", Chat(reply), method="sql"))
    assert (figures["f1"], figures["f1_corrected"], figures["answered"]) == (1, 1, 1)


def test_longtablebench_gets_a_list_of_strings_or_the_row_that_was_asked_for():
    task = Task.named("longtablebench_md_8k")
    row = ProgramResult([["Oslo", 2.0]], ["town", "n"])
    written = {gold: task.definition.write_result(row, Turn("Which?", gold)) for gold in ('{"a": "b"}', '["b"]')}
    assert written == {'{"a": "b"}': '```json\n{"town": "Oslo", "n": "2"}\n```', '["b"]': '```json\n["Oslo", "2"]\n```'}


def test_a_group_reports_what_programs_add():
    results = evaluate("longtablebench_8k", Chat("No."), method="sql", attempts=3)
    assert metrics(results, "longtablebench_8k")["attempts"] == 3


def test_a_plug_in_gets_programs_with_no_work_and_keeps_its_prompt():
    model = Chat(lambda prompt: block("answer = df.town[0]", "python"))
    with registry.registered(towns()):
        assert metrics(evaluate("towns", model, method="python"))["right"] == 0.25
    assert "Town 0?\n\nWhatever was said above about the form of your reply, do this. Reply with" in model.prompts[0]


@pytest.mark.parametrize("method", ["sql", "python"])
@pytest.mark.parametrize("owner", ["", *(one.name for one in registry.ours() if one.answering.worked)])
def test_the_worked_examples_programs_give_their_answers(tmp_path, method, owner):
    worked = registry.definition(owner).answering.worked if owner else WORKED
    tables = {f"{one.table.name}.csv": "".join(";".join(row) + "\n" for row in one.table.rows) for one in worked}
    questions = []
    for one in worked:
        answer = [("yes" if cell else "no") if isinstance(cell, bool) else cell for cell in one.answer.cells]
        asked = {"question": one.question, "answer": answer, "ordered": True}
        questions.append({"tables": f"{one.table.name}.csv", **asked})
    programs = {one.question: block(getattr(one, method), method) for one in worked}
    results, _ = ask(write_set(tmp_path, questions, tables), lambda p: programs[last_question(p)], method=method)
    assert metrics(results)["exact_match"] == 1


@pytest.mark.parametrize(
    ("reply", "language", "program"),
    [
        ("```sql\nSELECT 1\n```\nNo, better:\n```SQL\nSELECT 2\n```", SQL, "SELECT 2"),
        ("```\nSELECT 1\n```\ngives\n```\n1\n```", SQL, "SELECT 1"),
        ("```sql SELECT 1```", SQL, "SELECT 1"),
        ("```sql SELECT 1``` does it.", SQL, "SELECT 1"),
        ("```sql\nSELECT 'a'``` That's it.", SQL, "SELECT 'a'"),
        ("```SELECT 1```", SQL, "SELECT 1"),
        ("```SELECT\n1\n```", SQL, "SELECT\n1"),
        ("```sql\r\nSELECT 1", SQL, "SELECT 1"),
        ("select 1", SQL, "select 1"),
        ("Here it is:\nSELECT 1;\nThat is all.", SQL, "SELECT 1;"),
        ("With this table, I would say 7.", SQL, ""),
        ("<think>```sql\nSELECT 1\n```</think>Seven.", SQL, ""),
        ("```json\n[7]\n```", SQL, ""),
        ("1. Do this:\n   ```python\n   x = 1\n   answer = x\n   ```", PYTHON, "x = 1\nanswer = x"),
        ("```python\nanswer = '```' + 'a'\n```", PYTHON, "answer = '```' + 'a'"),
        ("x = 1\nanswer = x", PYTHON, "x = 1\nanswer = x"),
        ("The query is `SELECT 1`.", SQL, "SELECT 1"),
        ("```python\nanswer = 1\n```\nTo show it:\n```python\nprint(answer)\n```", PYTHON, "answer = 1"),
        ("The answer is 7.", PYTHON, ""),
    ],
)
def test_the_program_is_found(reply, language, program):
    assert find_program(reply, language) == program


def test_a_draft_is_not_run_in_place_of_a_program_that_was_cut():
    assert find_program("```sql\nSELECT 1\n```\nNo, wait:\n```sql\nSELECT", SQL, is_cut=True) == ""


def test_the_schema_tells_of_text_among_numbers_and_the_run_of_a_guessed_header(tmp_path, caplog):
    table = ",Sales,\n,Q1,Q2\nOslo,5,1\nBern,unknown,2\nRiga,7,3\n"
    _, model = ask(write_set(tmp_path, [{"question": "A?", "answer": 1}], {"t.csv": table}), "No.", method="sql")
    assert """"Sales / Q1" NUMERIC, -- also text such as 'unknown', which comparisons and""" in model.prompts[0]
    assert "1 of 1 items had a table whose header was taken to have several rows" in caplog.text


def test_a_log_whose_attempts_were_changed_is_refused(stored_run, cli, one_question):
    run = stored_run("run", block("SELECT 1"), "--method", "sql", data=one_question)
    log = next(run.rglob("samples_*"))
    line = json.loads(log.read_text(encoding="utf-8"))
    line["resps"][0][0] = line["resps"][0][0].replace('"attempts": 1', '"attempts": 2')
    log.write_text(json.dumps(line) + "\n", encoding="utf-8")
    assert "this sample is damaged" in cli("score", run, fails=True)
