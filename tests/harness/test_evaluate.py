"""`table_evals.evaluate`, on functions and on models in memory."""

import asyncio
import json
import random
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest

import table_evals
from support import ROOT, json_lines
from support.models import Chat, oracle
from table_evals.core.task import Task
from table_evals.errors import InputError, ModelError

BAKERY = ROOT / "examples" / "bakery"
TASK = "table_evals_custom"
ANSWERS = {
    ("price", 0): 3.8,
    ("breads", 0): pd.Series(["Rye loaf", "Seeded roll"]),
    ("cheapest", 0): pd.DataFrame({"product": ["Seeded roll", "Oat bar"], "price": [1.1, 1.9]}),
    ("rolls", 0): np.int64(1210),
    ("cakes", 0): ("Almond slice", "Lemon tart"),
    ("cakes", 1): 'It is this one: ["Almond slice"]',
}


def knowing(turn):
    return ANSWERS[turn.id, len(turn.earlier)]


def bakery(model, **options):
    return table_evals.evaluate(model, TASK, data=BAKERY, **options)[TASK]


def test_a_function_may_return_a_reply_or_a_value_of_any_ordinary_type():
    figures = bakery(knowing)
    assert (figures["exact_match"], figures["answered"], figures["failed"]) == (1, 1, 0)
    assert bakery(lambda turn: None)["answered"] == 0


def test_a_function_gets_the_turn_its_prompt_and_typed_tables():
    seen = {}
    bakery(lambda turn: seen.setdefault((turn.id, len(turn.earlier)), turn) and "a reply")
    assert seen.keys() == ANSWERS.keys()
    later = seen["cakes", 1]
    assert (later.text, later.earlier) == ("Which of them costs less?", ["Which products are cakes?"])
    assert [message["role"] for message in later.messages] == ["system", "user", "assistant", "user"]
    assert later.messages[2]["content"] == "a reply"
    products, sales = seen["rolls", 0].tables
    assert (products.name, sales.name, sales.title) == ("products", "sales", "Items sold, by shop and day")
    frame = products.frame()
    assert (frame["code"][0], frame["price"][0]) == ("007", 4.2)
    frame["price"] = 0
    assert products.frame()["price"][0] == 4.2


def test_a_function_cannot_see_the_gold(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "a.csv").write_text("x,y\n1,2\n")
    (tmp_path / "questions.jsonl").write_text('{"tables": "a.csv", "question": "Why?", "answer": "marmalade"}')
    seen = []
    table_evals.evaluate(lambda turn: seen.append(repr(vars(turn)) + repr(turn.tables)), TASK, data=tmp_path)
    assert "Why?" in seen[0]
    assert "marmalade" not in seen[0]


def test_questions_with_one_prompt_are_each_asked(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "a.csv").write_text("x,y\n1,2\n")
    (tmp_path / "questions.csv").write_text("id,tables,question,answer\n1,a.csv,Which?,1\n2,a.csv,Which?,2\n")
    assert table_evals.evaluate(lambda turn: int(turn.id), TASK, data=tmp_path)[TASK]["exact_match"] == 1


@pytest.mark.parametrize("concurrency", [1, 3])
def test_a_function_that_raises_costs_that_item(tmp_path, caplog, concurrency):
    def fragile(turn):
        if turn.id == "price":
            raise KeyError("no such column")
        return object() if turn.id == "breads" else knowing(turn)

    figures = bakery(fragile, out=tmp_path, concurrency=concurrency)
    assert (figures["failed"], figures["exact_match"]) == (pytest.approx(0.4), pytest.approx(0.6))
    assert "2 of 5 items had a request that got no reply" in caplog.text
    assert 'raise KeyError("no such column")' in caplog.text
    rows = table_evals.load_results(tmp_path).set_index("id")
    assert "KeyError: 'no such column'" in rows.loc["price", "reason"]
    assert "the type object" in rows.loc["breads", "reason"]
    assert set(rows["mark"]) == {"40.0% failed"}


def test_a_function_that_always_raises_gives_no_score():
    with pytest.raises(ModelError, match=r"Every request to lambda failed\. The last: ZeroDivisionError"):
        bakery(lambda turn: 1 / 0)


def test_a_lone_call_is_made_in_the_users_thread():
    database = sqlite3.connect(":memory:")
    assert bakery(lambda turn: database.execute("SELECT 3.8").fetchall())["exact_match"] == pytest.approx(0.2)
    database.close()


def test_calls_run_at_once():
    meeting = threading.Barrier(5, timeout=30)

    def plain(turn):
        if not turn.earlier:
            meeting.wait()
        return knowing(turn)

    assert bakery(plain, concurrency=5)["exact_match"] == 1


def test_async_calls_run_at_once_and_on_one_loop_even_inside_another():
    meeting = asyncio.Barrier(5)

    async def waiting(answer, turn):
        if not turn.earlier:
            await asyncio.wait_for(meeting.wait(), 30)
        return answer(turn)

    async def notebook():
        return bakery(partial(waiting, knowing))

    assert bakery(partial(waiting, knowing))["exact_match"] == 1
    assert asyncio.run(notebook())["exact_match"] == 1


def test_latency_is_recorded_and_survives_resuming(tmp_path, monkeypatch, cli):
    ticks = iter(range(0, 10**6, 2))
    monkeypatch.setattr("table_evals.harness.backends.function.perf_counter", lambda: next(ticks))
    assert bakery(knowing, out=tmp_path, model_id="v1")["latency"] == pytest.approx(2 * 6 / 5)
    assert bakery(lambda turn: pytest.fail("asked again"), out=tmp_path, model_id="v1")["latency"] == pytest.approx(2.4)
    assert table_evals.load_results(tmp_path).set_index("id")["latency"]["cakes"] == 4
    assert json_lines(cli("score", tmp_path, "--json"))[0]["metrics"]["latency"] == pytest.approx(2.4)
    assert "seconds an item" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_interrupted_function_resumes_only_under_its_model_id(tmp_path, caplog):
    asked = []

    def counting(turn, stop_at=None):
        if len(asked) == stop_at:
            raise KeyboardInterrupt
        asked.append(turn.id)
        return knowing(turn)

    with pytest.raises(KeyboardInterrupt):
        bakery(partial(counting, stop_at=3), out=tmp_path, model_id="v1")
    assert bakery(counting, out=tmp_path, model_id="v1")["exact_match"] == 1
    assert len(asked) == 6
    assert bakery(lambda turn: 0, out=tmp_path, model_id="v2")["exact_match"] == 0
    assert bakery(lambda turn: knowing(turn), out=tmp_path)["exact_match"] == 1
    assert bakery(lambda turn: 0, out=tmp_path)["exact_match"] == 0
    assert "give `model_id`" not in caplog.text
    with pytest.raises(KeyboardInterrupt):
        bakery(partial(counting, stop_at=7), out=tmp_path)
    assert "To resume, give `model_id`" in caplog.text


def test_with_no_table_in_the_prompt_a_changed_table_is_still_asked_again(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "questions.csv").write_text("tables,question,answer\na.csv,What is x?,7\n")

    def reading(turn):
        assert "x,y" not in str(turn.messages)
        assert "| x" not in str(turn.messages)
        return turn.tables[0].frame()["x"][0]

    for cell, score in ((1, 0), (7, 1)):
        (tmp_path / "tables" / "a.csv").write_text(f"x,y\n{cell},2\n")
        figures = table_evals.evaluate(reading, TASK, data=tmp_path, format="none", out=tmp_path / "o", model_id="m")
        assert figures[TASK]["f1"] == score


def test_under_sql_a_second_attempt_is_the_same_turn_and_a_value_is_refused(caplog):
    seen = []

    def writing(turn):
        seen.append((turn.id, len(turn.earlier)))
        if turn.id == "price":
            return 3.8
        return "```sql\nSELECT product FROM products WHERE kind = 'cake'\n```" if seen.count(seen[-1]) > 1 else "Hm."

    figures = bakery(writing, method="sql")
    assert [place for name, place in seen if name == "cakes"] == [0, 0, 1, 1]
    assert figures["failed"] == pytest.approx(0.2)
    assert "must return text" in caplog.text


def test_a_function_may_be_repeated():
    assert bakery(knowing, repeats=2)["pass_at_k"] == 1


@pytest.mark.parametrize("task", ["wikitq", "tabfact", "tatqa", "hctqa_real"])
def test_a_functions_values_score_as_a_file_of_them_does(real_data, task, tmp_path, cli):
    values = {one.id: [17, True, ["Italy", 4.5]][n % 3] for n, one in enumerate(Task.named(task).questions[:60])}
    figures = table_evals.evaluate(lambda turn: values[turn.id], task, limit=60)[task]
    (tmp_path / "p.json").write_text(json.dumps([{"id": name, "prediction": value} for name, value in values.items()]))
    (line,) = json_lines(cli("score", tmp_path / "p.json", "--task", task, "--limit", 60, "--json"))
    assert figures["answered"] > 0
    assert {name: figures[name] for name in line["metrics"] if name in figures} == pytest.approx(
        {name: value for name, value in line["metrics"].items() if name in figures}
    )


def test_an_lm_gives_the_run_that_the_command_reads(tmp_path, cli):
    figures = bakery(Chat(oracle(TASK, data=BAKERY)), out=tmp_path, label="mine", limit=3)
    (line,) = json_lines(cli("score", tmp_path, "--json"))
    assert (line["n"], line["model"], line["metrics"]["f1"], figures["f1"]) == (3, "mine", 1, 1)
    assert "latency" not in figures
    assert (tmp_path / "report.html").is_file()


@pytest.mark.model
def test_a_model_in_training_keeps_its_modes_and_its_random_state():
    import torch

    from support.tiny_models import tiny_hflm

    lm = tiny_hflm()
    model = lm.model.train()
    model.model.layers[0].eval()
    modes = [module.training for module in model.modules()]
    seen = []
    model.register_forward_hook(lambda module, *_: seen.append(module.training))
    state = torch.get_rng_state()
    bakery((model, lm.tokenizer), limit=1, gen_kwargs={"max_gen_toks": 3, "do_sample": True, "temperature": 1.0})
    assert set(seen) == {False}
    assert [module.training for module in model.modules()] == modes and torch.equal(torch.get_rng_state(), state)


def test_the_random_state_is_left_as_it_was_even_after_an_error():
    def drawing(turn):
        random.random()
        np.random.rand()
        raise KeyboardInterrupt

    random.seed(5)
    np.random.seed(5)
    expected = (random.random(), np.random.rand())
    random.seed(5)
    np.random.seed(5)
    with pytest.raises(KeyboardInterrupt):
        bakery(drawing)
    assert (random.random(), np.random.rand()) == expected


@pytest.mark.parametrize(
    ("model", "tasks", "options", "message"),
    [
        ("gpt2", TASK, {}, "use `table-evals run`"),
        (lambda question, tables: 1, TASK, {}, "must take one argument"),
        ((1, 2), TASK, {}, r"must be \(model, tokenizer\)"),
        (knowing, "wikitqq", {}, "wikitq"),
        (knowing, str(BAKERY), {}, "give the task 'table_evals_custom'"),
        (knowing, TASK, {"formt": "md"}, "format"),
        (knowing, TASK, {"limit": 0}, "limit must be a whole number above 0"),
        (knowing, TASK, {"concurrency": 0}, "concurrency must be"),
        (Chat("x"), TASK, {"concurrency": 2}, "is for a function"),
    ],
)
def test_a_mistake_is_named(model, tasks, options, message):
    with pytest.raises(InputError, match=message):
        table_evals.evaluate(model, tasks, data=BAKERY, **options)


def test_an_async_function_that_exits_ends_and_leaves_later_calls_working():
    async def leaving(turn):
        sys.exit(3)

    async def answering(turn):
        return knowing(turn)

    with pytest.raises(SystemExit):
        bakery(leaving)
    assert bakery(answering)["exact_match"] == 1


def test_an_async_function_that_waits_for_its_callers_loop_ends(monkeypatch):
    monkeypatch.setattr("table_evals.harness.backends.coroutines._PATIENCE", 0.3)

    async def notebook(call):
        loop = asyncio.get_running_loop()

        async def asking(turn):
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop))
            return knowing(turn)

        return await call(asking)

    async def directly(function):
        return bakery(function)

    with pytest.raises(ModelError, match=r"asyncio\.to_thread"):
        asyncio.run(notebook(directly))
    assert asyncio.run(notebook(partial(asyncio.to_thread, bakery)))["exact_match"] == 1


def test_an_async_function_that_awaits_a_task_of_its_callers_loop_ends():
    async def notebook():
        task = asyncio.create_task(asyncio.sleep(0))

        async def asking(turn):
            return await task

        return bakery(asking)

    with pytest.raises(ModelError, match="Every request to asking failed"):
        asyncio.run(notebook())


def test_an_async_function_may_wait_long_for_a_thread_of_its_own(monkeypatch):
    monkeypatch.setattr("table_evals.harness.backends.coroutines._PATIENCE", 0.05)

    async def asking(turn):
        with ThreadPoolExecutor(1) as pool:
            await asyncio.wrap_future(pool.submit(time.sleep, 0.6))
        return knowing(turn)

    async def notebook():
        return bakery(asking, limit=1)

    assert asyncio.run(notebook())["exact_match"] == 1
