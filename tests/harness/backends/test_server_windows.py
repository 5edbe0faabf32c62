"""What a server is asked about itself, and what happens when it cuts a prompt."""

import threading

import pytest

from support import EXAMPLE, write_set
from support.models import metrics, served, signature
from support.runs import as_version_1
from support.server import Raw, prompt_of
from table_evals.errors import ModelError

CUSTOM = "table_evals_custom"
LONG = "longtablebench_json_128k"
VLLM = {"/v1/models": {"data": [{"id": "other", "max_model_len": 99}, {"id": "served", "max_model_len": 2048}]}}
LLAMA = {"/v1/models": {"data": [{"id": "a.gguf"}]}, "/props": {"default_generation_settings": {"n_ctx": 2048}}}
ADAPTER = {"/v1/models": {"data": [{"id": "base", "max_model_len": 2048}, {"id": "served", "parent": "base"}]}}
HOSTED = {"/v1/models": {"data": [{"id": "served", "context_length": 2048}]}}
OLLAMA = {"/v1/models": {"data": [{"id": "served", "owned_by": "library"}]}}


@pytest.mark.parametrize("about", [VLLM, LLAMA, ADAPTER, HOSTED], ids=["vllm", "llama", "adapter", "hosted"])
def test_the_window_is_asked_for(about, serve):
    results = served(LONG, serve(lambda request: "[]", about), turns="single")
    assert "|window:2048-estimated|" in signature(results)
    assert metrics(results)["truncated"] > 0


@pytest.mark.parametrize(
    ("about", "arguments", "options", "window"),
    [
        ({}, {}, {}, "unknown"),
        ({"/v1/models": {"data": [{"id": "served", "max_model_len": "many"}]}, "/props": [1]}, {}, {}, "unknown"),
        ({}, {"max_length": 2048}, {}, "2048"),
        (VLLM, {}, {"context_window": 1500}, "1500"),
        (VLLM, {}, {"context_window": 9000}, "2048"),
    ],
)
def test_the_smallest_window_that_is_known_holds(about, arguments, options, window, serve):
    results = served(CUSTOM, serve(lambda request: "[]", about), data=EXAMPLE, model_args=arguments, **options)
    assert f"|window:{window}" in signature(results)


def test_no_other_host_is_asked(serve):
    elsewhere = serve(lambda request: "[]", VLLM)
    moved = Raw(307, "", (("Location", f"{elsewhere.url}/v1/models"),))
    results = served(CUSTOM, serve(lambda request: "[]", {"/v1/models": moved}), data=EXAMPLE)
    assert "|window:unknown|" in signature(results)
    assert elsewhere.questions == []


def test_a_server_that_is_still_loading_is_asked_again(serve):
    server = serve(lambda request: "[]")
    server.about["/v1/models"] = lambda request: Raw(503) if len(server.questions) < 3 else VLLM["/v1/models"]
    assert "|window:2048" in signature(served(CUSTOM, server, data=EXAMPLE))


def test_the_servers_own_tokens_decide_the_cut(serve):
    def tokenize(request):
        text = prompt_of(request) if "messages" in request else request["prompt"]
        return {"tokens": list(map(ord, text))}

    about = {"/v1/models": {"data": [{"id": "served", "max_model_len": 4096}]}, "/tokenize": tokenize}
    about["/detokenize"] = lambda request: {"prompt": "".join(map(chr, request["tokens"]))}
    results = served(LONG, server := serve(lambda request: "[]", about), turns="single")
    assert "|window:4096|" in signature(results)
    assert 3000 < max(len(prompt_of(request)) for request in server.requests) <= 4096 - 1024


@pytest.mark.parametrize("path", ["", "/v1", "/v1/"])
def test_an_address_needs_no_endpoint(path, serve):
    server = serve(lambda request: "[]", VLLM)
    results = served(CUSTOM, server, data=EXAMPLE, model_args={"base_url": server.url + path})
    assert server.requests[0]["path"] == "/v1/chat/completions"
    assert "|window:2048" in signature(results)


@pytest.mark.parametrize(
    ("about", "together"), [({}, 8), (VLLM, 32), ({"/props": LLAMA["/props"] | {"total_slots": 3}}, 3)]
)
def test_the_concurrency_suits_the_server(about, together, serve, tmp_path, caplog):
    data = write_set(tmp_path / "set", [{"question": f"Town {n}?", "answer": 1} for n in range(together + 1)])
    barrier = threading.Barrier(together, timeout=60)

    def respond(request):
        if "Town 0?" not in prompt_of(request):
            barrier.wait()
        return "[1]"

    results = served(CUSTOM, serve(respond, about), data=data, model_args={"num_concurrent": None})
    assert metrics(results)["f1"] == 1
    assert f"Requests at a time: {together}." in caplog.text


def test_other_weights_under_one_name_do_not_resume(serve, tmp_path):
    server = serve(lambda request: "[]")
    sent = []
    for root in ("step-1", "step-2", "step-1"):
        server.about["/v1/models"] = {"data": [{"id": "served", "max_model_len": 8192, "root": root}]}
        served(CUSTOM, server, data=EXAMPLE, resume=tmp_path)
        sent.append(len(server.requests))
    assert sent == [6, 12, 18]  # the last six check the stored replies


def counting(count):
    """Return a server's function that reports `count(messages)` as the prompt's tokens."""

    def respond(request):
        choice = {"message": {"content": "[1]"}, "finish_reason": "stop"}
        return Raw(200, {"choices": [choice], "usage": {"prompt_tokens": count(request["messages"])}})

    return respond


def tokens(messages, characters=2):
    return sum(len(message["content"]) for message in messages) // characters


def tables_of(folder, *rows, turns=1):
    tables = {
        f"t{n}.csv": "a,b\n" + "".join(f"x{row},{row * 7}\n" for row in range(size)) for n, size in enumerate(rows)
    }
    asked = [{"question": f"Turn {n}?", "answer": 1} for n in range(turns)]
    return write_set(folder / "set", [{"tables": name, "turns": asked} for name in tables], tables)


def sent_after_raising_the_window(server, data, store):
    """Resume on a server that now reads every prompt whole, and return how many requests for long tables that takes."""
    server.respond = counting(tokens)
    server.requests = []
    served(CUSTOM, server, data=data, resume=store)
    return sum(tokens(request["messages"]) > 1000 for request in server.requests)


@pytest.mark.parametrize(("window", "rows"), [(4096, 1500), (2050, 300), (1000, 1500)])
def test_a_prompt_that_the_server_cut_stops_the_run(window, rows, serve, tmp_path):
    data = tables_of(tmp_path, 10, rows)
    server = serve(counting(lambda messages: min(tokens(messages), window)))
    with pytest.raises(ModelError, match=rf"read {window:,} tokens.*OLLAMA_CONTEXT_LENGTH.*context_window"):
        served(CUSTOM, server, data=data, resume=tmp_path)
    assert sent_after_raising_the_window(server, data, tmp_path) == 1


def test_a_ceiling_shows_a_slight_cut_and_the_reply_that_got_past_is_withdrawn(serve, tmp_path):
    data = tables_of(tmp_path, 330, 400)
    server = serve(counting(lambda messages: min(tokens(messages), 2500)))
    with pytest.raises(ModelError, match="read 2,500 tokens"):
        served(CUSTOM, server, data=data, resume=tmp_path)
    assert sent_after_raising_the_window(server, data, tmp_path) == 2


def test_a_dialogue_that_lost_its_first_turn_stops_the_run(serve, tmp_path):
    server = serve(counting(lambda messages: tokens(messages if len(messages) < 3 else messages[2:])))
    with pytest.raises(ModelError, match="cut a prompt"):
        served(CUSTOM, server, data=tables_of(tmp_path, 100, turns=2))


@pytest.mark.parametrize(("characters", "extra"), [(2, 0), (4, 0), (12, 1)])
def test_a_tokenizer_that_is_only_thrifty_does_not_stop_the_run(characters, extra, serve, tmp_path):
    server = serve(counting(lambda messages: tokens(messages, characters)))
    assert metrics(served(CUSTOM, server, data=tables_of(tmp_path, 900, 500, 700)))["f1"] == 1
    assert len(server.requests) == 3 + extra


def test_the_check_can_be_switched_off_and_the_signature_says_so(serve, tmp_path):
    results = served(CUSTOM, serve(counting(lambda messages: 4096)), data=tables_of(tmp_path, 1500), check_cuts=False)
    assert "|check_cuts:false|" in signature(results)


def test_a_cut_prompts_reply_in_a_version_1_store_is_asked_for_again(serve, tmp_path):
    data = tables_of(tmp_path, 10, 1500)
    server = serve(counting(lambda messages: min(tokens(messages), 4096)))
    served(CUSTOM, server, data=data, resume=tmp_path, check_cuts=False)
    as_version_1(tmp_path)
    assert sent_after_raising_the_window(server, data, tmp_path) == 1


def test_a_cut_in_whole_blocks_stops_the_run(serve, tmp_path):
    server = serve(counting(lambda messages: 2048 + tokens(messages) % 2048))
    with pytest.raises(ModelError, match="cut a prompt"):
        served(CUSTOM, server, data=tables_of(tmp_path, 5000))


@pytest.mark.parametrize(("answer", "failed"), [(Raw(500, "oops"), 0.5), (Raw(400, "maximum context length"), 0)])
def test_a_doubt_is_settled_only_by_a_count_or_by_a_refusal_for_length(answer, failed, serve, tmp_path):
    cutting = counting(lambda messages: min(tokens(messages), 4096))
    server = serve(lambda request: cutting(request) if prompt_of(request).endswith(("0?", "OK.")) else answer)
    assert metrics(served(CUSTOM, server, data=tables_of(tmp_path, 10, 700)))["failed"] == failed


def test_replies_of_known_weights_are_not_used_once_the_server_names_none(serve, tmp_path, caplog):
    about = {"/v1/models": {"data": [{"id": "served", "max_model_len": 8192, "root": "a"}]}}
    served(CUSTOM, server := serve(lambda request: "[]", about), data=EXAMPLE, resume=tmp_path)
    server.about["/v1/models"] = Raw(500)
    served(CUSTOM, server, data=EXAMPLE, resume=tmp_path)
    assert len(server.requests) == 12
    assert "could not be asked" in caplog.text
    assert "6 stored replies are not used" in caplog.text


def test_a_passing_error_of_the_servers_tokenizer_costs_nothing(serve):
    def tokenize(request):
        return Raw(504) if len(server.questions) % 3 == 0 else {"tokens": [1] * len(str(request))}

    server = serve(lambda request: "[]", {**VLLM, "/tokenize": tokenize})
    assert "|window:2048|" in signature(served(LONG, server, turns="single"))


@pytest.mark.parametrize(("thinks", "unfinished"), [(True, 1), (False, 0)])
def test_a_cut_reply_is_thinking_only_if_the_servers_template_opened_that(thinks, unfinished, serve):
    def tokenize(request):
        return {"tokens": [1 if request.get("chat_template_kwargs", {}).get("enable_thinking", True) else 2]}

    about = {**VLLM, "/tokenize": tokenize}
    about["/detokenize"] = lambda request: {"prompt": "<think>\n" if request["tokens"] == [1] else "</think>\n"}
    cut = Raw(200, {"choices": [{"message": {"content": "[3.8]"}, "finish_reason": "length"}]})
    harness = {"gen_kwargs": {"chat_template_kwargs": {"enable_thinking": thinks}}}
    found = metrics(served(CUSTOM, serve(lambda request: cut, about), data=EXAMPLE, harness=harness))
    assert (found["unfinished"], found["f1"]) == (unfinished, 0.2 * (1 - unfinished))


def test_a_version_1_reply_that_may_have_lost_its_marks_is_asked_for_again(serve, tmp_path):
    server = serve(lambda request: "12[3.8]", VLLM)
    served(CUSTOM, server, data=EXAMPLE, resume=tmp_path, reasoning=100)
    as_version_1(tmp_path)
    served(CUSTOM, server, data=EXAMPLE, resume=tmp_path, reasoning=100)
    assert len(server.requests) == 12
    assert server.requests[-1]["skip_special_tokens"] is False


@pytest.mark.parametrize("count", [8000, 7777])
@pytest.mark.parametrize("at_once", [1, 8])
def test_questions_on_one_table_that_are_all_cut_alike_stop_the_run(count, at_once, serve, tmp_path):
    table = "name,town\n" + "Adalbert Winterbottom,Saint Petersburg\n" * 950
    asked = [{"question": f"Town {n}?", "answer": 1} for n in range(20)]
    data = write_set(tmp_path / "set", asked, {"t.csv": table})
    server = serve(counting(lambda messages: min(count, round(tokens(messages, 3.4)))))
    with pytest.raises(ModelError, match=f"read {count:,} tokens"):
        served(CUSTOM, server, data=data, model_args={"num_concurrent": at_once})
    assert tokens(server.requests[0]["messages"], 3.4) > 12_000


@pytest.mark.parametrize("kept", [0.6, 0.75, 0.9, 0.99])
def test_one_prompt_that_ollama_cuts_at_any_count_stops_the_run(kept, serve, tmp_path):
    data = tables_of(tmp_path, 10, 900)
    whole = serve(counting(tokens))
    served(CUSTOM, whole, data=data)
    window = int(kept * max(tokens(request["messages"]) for request in whole.requests))
    server = serve(counting(lambda messages: min(tokens(messages), window)), OLLAMA)
    with pytest.raises(ModelError, match=f"read {window:,} tokens"):
        served(CUSTOM, server, data=data)


def test_ollama_is_not_asked_again_for_each_question_on_one_table(serve, tmp_path):
    asked = [{"question": f"Row {n}?", "answer": 1} for n in range(12)]
    data = write_set(tmp_path / "set", asked, {"t.csv": "a,b\n" + "x1,700\n" * 900})
    server = serve(counting(tokens), OLLAMA)
    assert metrics(served(CUSTOM, server, data=data, model_args={"num_concurrent": 1}))["f1"] == 1
    assert len(server.requests) == 12 + 2  # the first prompt, and the first that is counted alike


@pytest.mark.parametrize("cut_to", [2050, 2345])
def test_a_whole_prompt_does_not_vouch_for_a_longer_one_that_ollama_halves(cut_to, serve, tmp_path):
    server = serve(counting(lambda messages: cut_to if tokens(messages) > 4096 else tokens(messages)), OLLAMA)
    with pytest.raises(ModelError, match=f"read {cut_to:,} tokens"):
        served(CUSTOM, server, data=tables_of(tmp_path, 400, 600, 410), model_args={"num_concurrent": 1})
