"""Every backend gets the model's own chat and the task's sampling settings. `tests/real_vllm` has vLLM's part."""

import copy

import pytest

from support import EXAMPLE
from support.models import evaluate, served, signature
from support.runs import CUSTOM
from support.server import budget_of
from support.tiny_models import tiny_hflm
from table_evals.harness.connection import connect
from table_evals.options import Options
from table_evals.runtime.backend import Completion
from table_evals.runtime.episode import Message, Request
from table_evals.runtime.settings import normalise

VLLM = {"/v1/models": {"data": [{"id": "served", "max_model_len": 4096}]}}
LLAMA = {"/props": {"default_generation_settings": {"n_ctx": 4096}}}
OLLAMA = {"/v1/models": {"data": [{"id": "served", "owned_by": "library"}]}}
PENALTIES = {"presence_penalty": 0, "frequency_penalty": 0}
FILTERS = {"top_p": 1, "top_k": -1, "min_p": 0}


def sent(serve, about, gen_kwargs, backend="local-chat-completions", **arguments):
    server = serve(lambda request: "[]", about)
    harness = {"limit": 1, "gen_kwargs": gen_kwargs}
    results = evaluate(CUSTOM, backend, model_args=server.arguments(**arguments), data=EXAMPLE, harness=harness)
    return server.requests[-1], signature(results)


@pytest.mark.parametrize(("about", "penalty"), [(VLLM, "repetition_penalty"), (LLAMA, "repeat_penalty")])
def test_a_server_is_left_no_sampling_setting_of_its_own(about, penalty, serve):
    request, signed = sent(serve, about, None)
    assert request.items() >= (PENALTIES | {penalty: 1}).items()
    assert "|generation:max_gen_toks=1024,temperature=0|" in signed
    request, signed = sent(serve, about, "temperature=1,top_p=0.9,repetition_penalty=1.1")
    assert request.items() >= (PENALTIES | FILTERS | {penalty: 1.1, "top_p": 0.9}).items()
    assert "repetition_penalty=1.1" in signed


def test_a_server_of_an_unknown_kind_gets_no_setting_that_it_might_refuse(serve):
    request, _ = sent(serve, {}, "temperature=1")
    assert not request.keys() & {"repetition_penalty", *PENALTIES, *FILTERS}


@pytest.mark.parametrize("backend", ["local-chat-completions", "openai-chat-completions"])
def test_ollama_gets_a_budget_and_its_signature_claims_nothing_that_it_ignores(backend, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ollama")
    request, signed = sent(serve, OLLAMA, "repetition_penalty=1.1", backend)
    assert request["max_tokens"] == budget_of(request) == 1024
    assert "repetition_penalty=" not in signed
    assert "repetition_penalty" not in request


def test_the_users_template_arguments_reach_a_server(serve):
    server = serve(lambda request: "[]", VLLM)
    served(CUSTOM, server, data=EXAMPLE, model_args={"chat_template_args": {"enable_thinking": False}})
    assert server.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}


@pytest.mark.model
@pytest.mark.parametrize("feed", [True, False])
@pytest.mark.parametrize(
    ("own", "options"),
    [
        ({"repetition_penalty": 5.0, "no_repeat_ngram_size": 1}, {}),
        ({"do_sample": True, "top_k": 1, "top_p": 0.01}, {"repeats": 2}),
    ],
)
def test_hf_takes_no_sampling_setting_from_the_models_generation_config(own, options, feed):
    def run(lm, more=""):
        temperature = 2 if options else 0
        harness = {"gen_kwargs": f"max_gen_toks=24,temperature={temperature}{more}", "torch_random_seed": 0}
        results = evaluate(CUSTOM, lm, data=EXAMPLE, harness=harness, feed=feed, **options)
        return [sample["filtered_resps"] for sample in results["samples"][CUSTOM]]

    lm = tiny_hflm()
    plain = run(lm)
    lm.model.generation_config.update(**own)
    assert run(lm) == plain
    assert run(lm, ",top_k=2" if options else ",repetition_penalty=5.0") != plain
    assert lm.model.generation_config.to_dict().items() >= own.items()


@pytest.mark.model
@pytest.mark.parametrize("start", ["", "{{ bos_token }}"])
@pytest.mark.parametrize("arguments", [{}, {"enable_thinking": False}])
def test_hf_gets_the_ids_of_the_tokenizers_own_chat(start, arguments):
    lm = tiny_hflm(chat_template_args=arguments)
    lm.tokenizer = tokenizer = copy.deepcopy(lm.tokenizer)
    tokenizer.add_bos_token = True
    switch = "{% if enable_thinking is defined and not enable_thinking %}/nothink{% endif %}"
    tokenizer.chat_template = start + tokenizer.chat_template + switch
    table = "a,b\n" * 400
    request = Request((Message("user", f"{table}\nWhich?"),), normalise({"max_gen_toks": 4}), table)
    chat = [{"role": "user", "content": request.messages[0].content}]
    expected = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False, **arguments)
    assert connect(lm, Options(), {}).prepare(request).ids == expected
    assert tokenizer.decode(expected).endswith("/nothink") == bool(arguments)


@pytest.mark.model
def test_marks_of_thinking_that_only_the_checkpoint_declares_are_read():
    lm = tiny_hflm()
    lm.tokenizer = copy.deepcopy(lm.tokenizer)
    lm.tokenizer.chat_template += "<ponder>"
    lm.tokenizer.response_template = {"fields": {"reasoning_content": {"open": "<ponder>", "close": "</ponder>"}}}
    model = connect(lm, Options(), {})
    call = model.prepare(Request((Message("user", "Which?"),), normalise({"max_gen_toks": 4})))
    assert call.room > 4000
    assert model.read(call, Completion(text="maybe 12</ponder>Oslo")).text == "Oslo"
    assert model.read(call, Completion(text="maybe 12", cut=True)).status == "unfinished"
