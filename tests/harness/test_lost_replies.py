"""A reply that is blank, refused, too long or never comes is counted, and costs only its item."""

import pytest

from support import EXAMPLE
from support.models import Chat, evaluate, metrics, oracle, served, transcripts
from support.server import Raw, prompt_of
from table_evals.errors import InputError, ModelError

CUSTOM = "table_evals_custom"
LONG = "longtablebench_md_8k"
SCITARC = "scitarc_none_language"


@pytest.mark.slow
@pytest.mark.parametrize("content", [None, "", " \n"])
def test_null_or_blank_content_is_unanswered_and_a_dialogue_goes_on(serve, content):
    gold = oracle(CUSTOM, data=EXAMPLE)
    server = serve(lambda request: gold(prompt_of(request)) if len(request["messages"]) > 2 else content)
    scores = metrics(served(CUSTOM, server, data=EXAMPLE))
    assert (scores["f1"], scores["answered"]) == (0.1, 0.1)


def test_every_item_reports_every_metric():
    results = evaluate("hctqa_real", Chat(lambda prompt: "Oslo || 12" if "Which town, and" in prompt else "No Answer"))
    assert len({tuple(sample["metrics"]) for sample in results["samples"]["hctqa_real"]}) == 1
    scores = metrics(results)
    assert (scores["f1"], scores["skipped"], scores["f1_corrected"], scores["answered"]) == (1, 0.75, 0.25, 0.25)


def test_an_overlong_prompt_keeps_its_instructions_and_is_counted():
    model = Chat("[]", max_length=600)
    scores = metrics(
        evaluate("longtablebench_xml_128k", model, turns="single", harness={"gen_kwargs": "max_gen_toks=50"})
    )
    assert scores["truncated"] > 0 and scores["too_long"] == 0
    assert all(p.startswith("<system> Answer the user's") and len(model.tok_encode(p)) <= 550 for p in model.prompts)


def test_a_budget_that_fills_the_window_stops_before_the_first_request():
    with pytest.raises(InputError, match=r"1024 tokens.*window of 1024.*max_gen_toks"):
        evaluate(LONG, model := Chat("[]", max_length=1024))
    assert model.prompts == []


def test_a_servers_refusal_is_never_scored_or_judged(serve):
    refusal = Raw(400, {"error": {"message": "This model's maximum context length is 8 tokens. Answer: 28.2"}})
    server = serve(lambda request: refusal if "10 GB" in prompt_of(request) else "Answer: x")
    judge = serve(lambda request: '{"score": 1}')
    option = {"model": "local-chat-completions", "model_args": judge.arguments()}
    scores = metrics(served(SCITARC, server, judge=option, model_args={"num_concurrent": 4}))
    assert (scores["too_long"], scores["judge_acc"], scores["exact_match"]) == (1 / 8, 7 / 8, 0)
    assert len(judge.requests) == 7 and "maximum context" not in str(judge.requests)
    with pytest.raises(ModelError, match=r"Every request .* failed.*maximum context"):
        served(SCITARC, serve(lambda request: refusal))


def test_a_server_that_fails_late_keeps_what_was_finished(serve, tmp_path):
    gold = oracle(CUSTOM, data=EXAMPLE)
    server = serve(lambda request: gold(prompt_of(request)) if len(server.requests) <= 4 else Raw(503, "overloaded"))
    with pytest.raises(ModelError, match=r"HTTP 503: overloaded.*kept in"):
        served(CUSTOM, server, data=EXAMPLE, resume=tmp_path)
    server.respond, server.requests = lambda request: gold(prompt_of(request)), []
    assert metrics(served(CUSTOM, server, data=EXAMPLE, resume=tmp_path))["f1"] == 1
    assert len(server.requests) == 2 + 4  # the stored replies are checked


@pytest.mark.slow
@pytest.mark.parametrize("verdict", ["", '{"scor": 1}', '{"score": 10}', "Score: 1st place"])
def test_an_unreadable_verdict_is_counted_apart_and_kept(serve, verdict, caplog):
    judge = serve(lambda request: verdict)
    results = evaluate(
        SCITARC, Chat("Answer: x"), judge={"model": "local-chat-completions", "model_args": judge.arguments()}
    )
    assert (metrics(results)["judge_unscored"], metrics(results)["judge_acc_corrected"]) == (1, 0)
    assert [request["max_tokens"] for request in judge.requests] == [512] * 8 + [1024] * 8
    assert transcripts(results)["q_0"]["outcome"]["verdict"]["replies"] == [verdict] * 2
    assert "8 of 8 items got no readable verdict" in caplog.text


def test_code_that_never_ends_costs_one_question():
    model = Chat(lambda prompt: "print(28.2)" if "10 GB" in prompt else "while True: pass")
    results = evaluate("scitarc_none_code", model, code_timeout=1, harness={"limit": 2})
    assert metrics(results)["exact_match"] == 0.5 and transcripts(results)["q_0"]["outcome"]["program"] == "time-out"
