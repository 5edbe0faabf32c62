"""An engine that is fed call by call: what goes in when, and what happens when it goes wrong."""

import zlib
from itertools import groupby
from types import SimpleNamespace

import pytest

from support import EXAMPLE, SMALL_MODEL, vllm_stand_in, write_set
from support.models import evaluate, metrics, oracle, transcripts
from table_evals.errors import InputError, ModelError
from table_evals.runtime.backend import Call
from table_evals.runtime.episode import Job
from table_evals.runtime.kv_budget import Room
from table_evals.runtime.order import balanced

CUSTOM = "table_evals_custom"
TABLES = [f"table{number}" for number in range(6)]


@pytest.fixture
def fed(monkeypatch, tmp_path):
    """Makes lm-eval's VLLM over a stepping engine, and returns both."""
    vllm_stand_in.install(monkeypatch, tmp_path)
    from lm_eval.models.vllm_causallms import VLLM

    def make(reply=lambda prompt: "[1]", cache=100_000, **more):
        lm = VLLM(SMALL_MODEL, batch_size=1)
        lm.model.llm_engine = vllm_stand_in.SteppingEngine(lm.tokenizer, reply, cache=cache, **more)
        return lm, lm.model.llm_engine

    return make


@pytest.fixture
def six_tables(tmp_path):
    """Each has about 2,000 tokens, a question, and a dialogue of three turns: 24 requests in all."""
    tables = {f"{name}.csv": f"{name},b\n" + "".join(f"{row},{row}\n" for row in range(1000, 1150)) for name in TABLES}
    questions = []
    for name in tables:
        questions.append({"tables": name, "question": "Alone?", "answer": 1})
        questions.append({"tables": name, "turns": [{"question": f"Turn {n}?", "answer": 1} for n in range(3)]})
    return write_set(tmp_path / "set", questions, tables)


def tables_in(prompts):
    return {name for name in TABLES for prompt in prompts if name in prompt}


def run(lm, data, **options):
    return evaluate(CUSTOM, lm, data=data, harness={"gen_kwargs": "max_gen_toks=16"}, **options)


@pytest.mark.model
class TestFeeding:
    def test_no_score_depends_on_the_scheduling(self, fed):
        tasks = "longtablebench_md_8k,hctqa_real,scitarc_self_language"
        gold = oracle(tasks)

        def reply(prompt):
            return gold(prompt) if zlib.crc32(prompt.encode()) % 2 else "['no']"

        runs = [evaluate(tasks, fed(reply, cache, seed=seed)[0]) for seed, cache in enumerate((1, 5000, 10**6))]
        batched, _ = fed()
        batched.model.generate = lambda prompts, **_: [
            SimpleNamespace(outputs=[SimpleNamespace(text=reply(batched.tokenizer.decode(p["prompt_token_ids"])))])
            for p in prompts
        ]
        assert transcripts(runs[0]) == transcripts(runs[1]) == transcripts(runs[2])
        assert runs[0]["results"] == runs[1]["results"] == evaluate(tasks, batched, feed=False)["results"]
        assert 0 < metrics(runs[0], "longtablebench_md_8k")["f1"] < 1

    def test_a_new_table_goes_in_as_soon_as_there_is_room_and_no_sooner(self, fed, six_tables):
        lm, engine = fed(cache=5000, longest=50)
        run(lm, six_tables)
        firsts = [
            running
            for text, running in engine.added
            if not tables_in([text]) <= tables_in(running) and "Turn 1" not in text
        ]
        assert [len(tables_in(running)) for running in firsts] == [0, 1, 1, 1, 1, 1]

    def test_an_agent_that_waits_for_its_tool_keeps_its_table_in_the_cache(self, fed, six_tables):
        lm, engine = fed(lambda prompt: "Answer: 1" if "Output:" in prompt[-70:] else "```sql\nSELECT 1\n```", 5000)
        lm._max_length = 8192
        assert metrics(run(lm, six_tables, method="agent"))["tool_calls"] == 2
        order = [name for text, _ in engine.added for name in tables_in([text])]
        assert len(list(groupby(order))) == len(TABLES)

    def test_a_later_turn_does_not_wait_for_other_replies(self, fed, six_tables):
        lm, engine = fed(longest=50)
        run(lm, six_tables)
        assert any(
            "Turn 2?" in text and any("Turn 1?" not in other for other in running) for text, running in engine.added
        )

    def test_a_table_is_tokenised_once_and_before_the_engine_needs_it(self, fed, six_tables, monkeypatch):
        lm, engine = fed(cache=5000)
        tokenise = type(lm.tokenizer).__call__
        in_flight = []

        def noting(tokenizer, text, **keywords):
            if len(str(text)) > 1500:
                in_flight.append(len(engine.running))
            return tokenise(tokenizer, text, **keywords)

        monkeypatch.setattr(type(lm.tokenizer), "__call__", noting)
        run(lm, six_tables)
        assert in_flight[:2] == [0, 0]  # the first table, and the check of the first prompt
        assert len(in_flight[2:]) == 5
        assert all(in_flight[2:])

    def test_a_table_that_is_too_long_holds_nothing_up(self, fed, six_tables):
        (six_tables / "tables" / "table1.csv").write_text("a,b\n" + "1234,5678\n" * 2000, encoding="utf-8")
        lm, engine = fed(cache=15_000, longest=50)
        assert metrics(run(lm, six_tables))["too_long"] == pytest.approx(1 / 6)
        assert all(running for _, running in engine.added[1:10])

    @pytest.mark.parametrize(("reason", "cut"), [("stop", 0), ("length", 1), ("repetition", 1)])
    def test_token_counts_and_cuts_are_the_engines(self, fed, reason, cut):
        lm, engine = fed(lambda prompt: "word " * 40)
        engine.finish_reason = lambda prompt: reason
        results = run(lm, EXAMPLE)
        assert metrics(results)["reply_cut"] == cut
        assert transcripts(results)["price"]["steps"][0]["reply_tokens"] == 3

    @pytest.mark.parametrize("reason", ["abort", "error", "something new"])
    def test_another_finish_reason_is_a_failure_and_is_not_stored(self, fed, reason, tmp_path):
        lm, engine = fed(lambda prompt: "[3.8]")
        engine.finish_reason = lambda prompt: reason if "price of the Lemon" in prompt else "stop"
        results = run(lm, EXAMPLE, resume=tmp_path)
        assert (metrics(results)["failed"], metrics(results)["f1"]) == (0.2, 0)
        lm, engine = fed(lambda prompt: "[3.8]")
        assert metrics(run(lm, EXAMPLE, resume=tmp_path))["f1"] == 0.2
        assert len(engine.added) == 1

    def test_a_refusal_for_length_costs_its_item_and_any_other_stops_the_run(self, fed):
        def refusing(message):
            def reply(prompt):
                if "price of the Lemon" in prompt:
                    raise ValueError(message)
                return "[1]"

            return fed(reply)[0]

        assert metrics(run(refusing("The prompt is longer than the maximum model length"), EXAMPLE))["too_long"] == 0.2
        with pytest.raises(InputError, match=r"refused a request: LoRA is not enabled\. Check"):
            run(refusing("LoRA is not enabled"), EXAMPLE)

    @pytest.mark.parametrize(
        ("fault", "raised", "words"),
        [
            (KeyboardInterrupt(), KeyboardInterrupt, None),
            (RuntimeError("CUDA error: no memory"), ModelError, "engine stopped: RuntimeError: CUDA error.*kept in"),
        ],
    )
    def test_an_interruption_loses_only_the_replies_in_flight(self, fed, six_tables, tmp_path, fault, raised, words):
        lm, engine = fed()
        step = engine.step

        def failing():
            if engine.finished >= 7:
                raise fault
            return step()

        engine.step = failing
        with pytest.raises(raised, match=words):
            run(lm, six_tables, resume=tmp_path)
        assert not engine.running
        lm, second = fed()
        assert metrics(run(lm, six_tables, resume=tmp_path))["f1"] == 1
        assert len(second.added) == 24 - engine.finished

    def test_a_token_budget_stops_after_the_replies_that_were_paid_for(self, fed, six_tables, tmp_path):
        lm, engine = fed()
        with pytest.raises(ModelError, match="token_budget"):
            run(lm, six_tables, resume=tmp_path, token_budget=9000)
        assert engine.finished == len(engine.added) == 5
        lm, second = fed()
        run(lm, six_tables, resume=tmp_path)
        assert len(second.added) == 19

    def test_under_rpm_replies_are_collected_between_requests(self, fed, monkeypatch):
        waits = []
        monkeypatch.setattr("table_evals.runtime.backend.Backend.wait", lambda _, seconds: waits.append(seconds))
        lm, engine = fed()
        run(lm, EXAMPLE, rpm=0.1)
        assert [round(seconds / 600) for seconds in waits] == [1, 2, 3, 4, 5]
        assert not any(running for _, running in engine.added)

    def test_agents_and_programs_share_the_engine(self, fed):
        def reply(prompt):
            return "<code>final_answer(1)</code>" if "final_answer" in prompt else "```python\nprint(340)\n```"

        lm, engine = fed(reply)
        results = evaluate("longda,scitarc_none_code", lm)
        assert metrics(results, "scitarc_none_code")["answered"] == 1
        assert sum("final_answer" in text for text, _ in engine.added) == 2

    def test_a_class_with_its_own_generation_keeps_it(self, fed, caplog):
        lm, engine = fed()
        lm.generate_until = lambda requests: ["[3.8]"] * len(requests)
        assert metrics(run(lm, EXAMPLE))["f1"] == 0.2
        assert not engine.added
        assert "has its own `generate_until`" in caplog.text


def call(table, question, *, tokens=6400, budget=16):
    ids = [table] * tokens + [question] * 10
    settings = {"max_gen_toks": budget}
    return Call(
        request=None,
        messages=(),
        settings=settings,
        key=f"{table}/{question}",
        tokens=len(ids),
        table_tokens=tokens,
        ids=ids,
    )


def room_with(calls, cache, written=1):
    room = Room(cache=cache, step_tokens=4096)
    for one in calls:
        room.enter(one.key, one)
        room.flights[one.key].written = written
    return room


def fits(room, *calls):
    room.expect(calls)
    return room.fits_expected()


def test_a_table_takes_room_once_and_until_its_last_call_leaves():
    room = room_with([call(1, 1), call(1, 2), call(2, 1)], cache=14_000)
    assert fits(room, call(1, 3))
    room.leave("1/1")
    assert not fits(room, call(3, 1))
    room.leave("1/2")
    assert fits(room, call(3, 1))


def test_room_is_kept_for_replies_by_how_long_they_have_been():
    def after_replies_of(tokens):
        room = room_with([call(0, n, budget=8000) for n in range(200)], cache=70_000, written=tokens)
        for name in list(room.flights):
            room.leave(name)
        for number in range(30):
            room.enter(str(number), call(1, number, budget=8000))
            room.flights[str(number)].written = 1
        return fits(room, call(2, 1, budget=8000))

    assert after_replies_of(100)
    assert not after_replies_of(4000)


def test_nothing_is_added_to_a_long_queue_of_prefill():
    waiting = [call(1, 1), call(2, 1)]
    assert fits(room_with(waiting, cache=10**6), call(3, 1))
    assert not fits(room_with(waiting, cache=10**6, written=0), call(3, 1))


def test_dialogues_whose_first_replies_are_stored_wait_for_room_too():
    calls = [call(1, 1), call(2, 1)]
    assert fits(room_with(calls, cache=20_000))
    assert not fits(room_with(calls, cache=12_000))
    assert not fits(room_with(calls, cache=20_000, written=0))


def test_more_questions_than_could_ever_fit_do_not_wait_for_an_empty_engine():
    room = room_with([call(1, 1)], cache=40_000)
    assert fits(room, *(call(2, number, budget=8000) for number in range(500)))


def test_busy_and_quiet_tables_alternate_and_those_with_one_lead_stay_together():
    work = {("a",): [1], ("b",): [1, 3], ("c",): [1, 1], ("c", "x"): [1], ("d",): [1, 1, 3]}
    jobs = [Job(start=None, prefix=prefix, lead=prefix[:1], steps=n) for prefix, steps in work.items() for n in steps]
    order = ["".join(job.prefix) + str(job.steps) for _, job in balanced(list(enumerate(jobs)))]
    assert order == ["d3", "d1", "d1", "c1", "c1", "cx1", "b3", "b1", "a1"]
