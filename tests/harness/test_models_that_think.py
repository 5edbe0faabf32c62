"""`reasoning=auto`: a model that thinks gets its score with no option, and any other gets the usual requests."""

import pytest

from support import json_lines, write_set
from support.models import Chat, evaluate, metrics, oracle, served, signature, transcripts
from support.runs import CUSTOM, scored, towns
from support.server import Raw, answer, budget_of, prompt_of, thinker
from table_evals.errors import InputError

OSLO = '["Oslo"]'
LONG = "longtablebench_md_8k"


@pytest.fixture
def data(tmp_path):
    return towns(tmp_path / "towns", 12)


def budgets(server):
    return [budget_of(request) for request in server.requests]


@pytest.mark.parametrize("shape", ["tags", "opened by the template", "a field", "hidden", "an error", "only the total"])
@pytest.mark.parametrize("at_once", [1, 8])
def test_a_model_that_thinks_for_3000_tokens_gets_its_score(shape, at_once, serve, data):
    server = serve(thinker(OSLO, 3000, shape))
    results = served(CUSTOM, server, data=data, model_args={"num_concurrent": at_once})
    found = metrics(results)
    assert (found["f1"], found["unfinished"], found["reply_cut"]) == (1, 0, 0)
    assert "|reasoning:32768|reasoning_reserved:8192|" in signature(results)
    assert budgets(server).count(1024 + 32768) == 12
    assert len(server.requests) <= 12 + (4 if at_once == 1 else 12)
    assert {len(transcript["steps"]) for transcript in transcripts(results).values()} == {1}


def test_thinking_that_fitted_the_usual_budget_is_not_asked_again(serve, data):
    server = serve(thinker(OSLO, 50))
    assert metrics(served(CUSTOM, server, data=data))["f1"] == 1
    assert budgets(server) == [1024] + [1024 + 32768] * 11


@pytest.mark.parametrize("reply", [OSLO, f"<think>\n\n</think>\n\n{OSLO}"])
def test_a_model_that_does_not_think_gets_the_usual_requests(reply, serve, data):
    rambles = lambda request: "Town 0?" in prompt_of(request)  # noqa: E731
    server = serve(lambda request: answer("Well, " * 50, "length") if rambles(request) else reply)
    results = served(CUSTOM, server, data=data)
    assert budgets(server) == [1024] * 12
    assert "reasoning" not in signature(results)
    assert (metrics(results)["unfinished"], metrics(results)["f1"]) == pytest.approx((0, 11 / 12))


def test_a_model_whose_every_reply_is_cut_keeps_them_once_a_trial_shows_no_thinking(serve, data):
    server = serve(lambda request: f"{OSLO} and so on" if budget_of(request) > 1024 else answer(OSLO, "length"))
    results = served(CUSTOM, server, data=data)
    assert (metrics(results)["f1"], metrics(results)["reply_cut"], len(server.requests)) == (1, 1, 13)
    assert "reasoning" not in signature(results)


@pytest.mark.parametrize("count", [1, 3])
def test_a_run_of_few_items_finds_a_hidden_template_too(count, serve, tmp_path):
    server = serve(thinker(OSLO, 3000, "opened by the template"))
    assert metrics(served(CUSTOM, server, data=towns(tmp_path / "few", count)))["f1"] == 1


@pytest.mark.parametrize("flags", [[], ["--reasoning", 100]])
def test_no_verdict_is_taken_from_replies_that_may_all_be_thinking(flags, serve, cli, tmp_path):
    server = serve(lambda request: answer("Let me see. If the statement is true, then", "length"))
    cli("run", "--tasks", "tabfact", *server.flags(), "--out", tmp_path / "run", *flags)
    (line,) = scored(cli, tmp_path / "run")
    assert (line["metrics"]["accuracy"], line["metrics"]["accuracy_corrected"]) == (0, 0)
    assert line["mark"] == "100.0% unfinished"
    assert len(server.requests) <= line["n"] + 3


def test_replies_that_were_cut_before_an_answer_mark_the_score(stored_run, cli):
    replies = iter(["Answer: True", answer("Answer: True\nand so on", "length")])
    run = stored_run("m", lambda prompt: next(replies, answer("It may be true", "length")), tasks="tabfact")
    (line,) = scored(cli, run)
    assert line["mark"] == f"{1 - 2 / line['n']:.1%} cut before an answer"


def test_thinking_is_no_part_of_the_answer_under_the_paper_rule():
    gold = oracle("hctqa_real", write=lambda gold: gold.replace("{", "").replace("}", ""))
    plain = metrics(evaluate("hctqa_real", Chat(gold)))
    assert metrics(evaluate("hctqa_real", Chat(lambda prompt: f"<think>a</think>\n\n{gold(prompt)}"))) == plain
    assert plain["f1"] > 0.5


def test_a_template_that_opens_the_thinking_gets_room_at_once_within_the_window(data):
    model = Chat(f"so</think>{OSLO}", 4096, opening="<think>\n")
    results = evaluate(CUSTOM, model, data=data)
    assert (metrics(results)["f1"], len(model.prompts)) == (1, 12)
    for prompt, settings in zip(model.prompts, model.settings, strict=True):
        assert 4080 <= len(model.tok_encode(prompt)) + settings["max_gen_toks"] <= 4096
    assert "|reasoning:3072|" in signature(results)


def test_tables_are_cut_to_leave_room_whenever_the_model_is_found_to_think():
    def run(opening, thought):
        gold = oracle("longtablebench_json_128k", turns="single")
        model = Chat(lambda prompt: f"{thought} so</think>{gold(prompt)}", 2400, opening=opening)
        return transcripts(evaluate("longtablebench_json_128k", model, turns="single"))

    from_the_start = run("<think>", "")
    from_its_replies = run("<start>", "<think>")
    cuts = [transcript["outcome"].get("truncated") for transcript in from_the_start.values()]
    assert any(cuts)
    assert [transcript["outcome"].get("truncated") for transcript in from_its_replies.values()] == cuts


@pytest.mark.parametrize(
    "refusal",
    [
        "This model's maximum context length is 6000 tokens. However, you requested {asked} tokens.",
        "max_tokens is too large: {asked}. This model supports at most 6000 completion tokens.",
        "max_tokens: {asked} > 6000, which is the maximum allowed number of output tokens",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 6000]",
        "The request is past this model's context window.",
        "max_tokens is out of range.",
    ],
)
def test_a_server_that_refuses_the_room_gets_less(refusal, serve, data):
    think = thinker(OSLO, 3000)

    def respond(request):
        if budget_of(request) > 5950:
            return Raw(400, {"error": {"message": refusal.format(asked=budget_of(request))}})
        return think(request)

    server = serve(respond)
    assert metrics(served(CUSTOM, server, data=data))["f1"] == 1
    assert len(server.requests) <= 3 * 12 + 5


def test_a_prompt_that_is_too_long_without_room_is_still_counted(serve, data):
    think = thinker(OSLO, 3000)
    too_long = Raw(400, {"error": {"message": "The request is past this model's context window."}})
    server = serve(lambda request: too_long if "Town 11?" in prompt_of(request) else think(request))
    found = metrics(served(CUSTOM, server, data=data))
    assert (found["f1"], found["too_long"]) == pytest.approx((11 / 12, 1 / 12))


def test_later_turns_see_no_thinking(serve):
    gold = oracle(LONG)
    server = serve(thinker(lambda request: gold(prompt_of(request)), 3000))
    assert metrics(served(LONG, server))["f1_corrected"] == 1
    assert not any("hmm" in prompt_of(request) for request in server.requests)


def test_a_rerun_asks_nothing_twice_but_what_a_longer_window_can_finish(serve, data, tmp_path):
    server = serve(lambda request: thinker(OSLO, 9000 if "Town 3?" in prompt_of(request) else 3000)(request))
    options = {"data": data, "resume": tmp_path, "model_id": "a"}
    first = served(CUSTOM, server, context_window=8192, **options)
    assert metrics(first)["unfinished"] == pytest.approx(1 / 12)
    server.requests.clear()
    assert signature(served(CUSTOM, server, context_window=8192, **options)) == signature(first)
    assert server.requests == []
    assert metrics(served(CUSTOM, server, context_window=16384, **options))["f1"] == 1
    assert len(server.requests) == 1


def test_a_judge_that_thinks_gets_room_too(serve):
    judge = serve(thinker('{"reasoning": "ok", "score": 1.0}', 3000))
    options = {"judge": {"model": "local-chat-completions", "model_args": judge.arguments()}}
    found = metrics(evaluate("scitarc_none_language", Chat("Answer: 7"), **options))
    assert (found["judge_acc"], found["judge_unscored"]) == (1, 0)


def test_shards_merge_though_the_model_thought_in_only_one(stored_run, cli, data, tmp_path):
    for shard in ("1/2", "2/2"):
        reply = f"<think>so</think>{OSLO}" if shard == "1/2" else OSLO
        stored_run("m", reply, "--shard", shard, "--model-id", "a", data=data)
    (line,) = json_lines(cli("score", tmp_path / "m", "--json"))
    assert (line["n"], line["metrics"]["f1"], line["mark"]) == (12, 1, "")


def test_the_option_takes_auto_or_a_number(serve, tmp_path):
    data = write_set(tmp_path / "set", [{"question": "Town?", "answer": "Oslo"}])
    server = serve(thinker(OSLO, 3000))
    scores = [metrics(served(CUSTOM, server, data=data, reasoning=value))["f1"] for value in ("auto", 0, 4000)]
    assert (scores, budgets(server)) == ([1, 0, 1], [1024, 33792, 1024, 5024])
    with pytest.raises(InputError, match="auto, or a whole number"):
        served(CUSTOM, server, data=data, reasoning="lots")


def test_one_answer_without_thinking_does_not_hide_a_template_that_opens_it(serve, data):
    think = thinker(OSLO, 3000, "opened by the template")
    server = serve(lambda request: OSLO if "Town 0?" in prompt_of(request) else think(request))
    assert metrics(served(CUSTOM, server, data=data))["f1"] == 1


@pytest.mark.parametrize("words", ["Request too large on tokens per min (TPM)", "max_tokens is out of range."])
def test_one_prompt_that_is_always_refused_takes_no_room_from_the_others(words, serve, data):
    think = thinker(OSLO, 3000)
    refusal = Raw(429 if "TPM" in words else 400, {"error": {"message": words}})
    server = serve(lambda request: refusal if "Town 1?" in prompt_of(request) else think(request))
    results = served(CUSTOM, server, data=data)
    assert (metrics(results)["f1"], metrics(results)["failed"]) == pytest.approx((11 / 12, 1 / 12))
    assert "|reasoning:32768|" in signature(results)
