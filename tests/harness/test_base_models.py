"""A model with no chat template gets a prompt that it can continue, and its first answer counts."""

import json

import pytest

from support import EXAMPLE, SMALL_MODEL
from support.models import Chat, Scripted, evaluate, metrics, oracle, signature, transcripts
from support.runs import CUSTOM, scored, towns
from support.server import Raw
from table_evals.core import registry

INVENTED = "\n\nriders:\n| name |\n|---|\n| Ada |\n\nQuestion: who came last?\nAnswer: Ben"
LABELLED = ["wikitq", "tabfact", "tatqa", "fetaqa"]


def right_reply(task):
    return oracle(task, write=registry.task(task).definition.write_gold)


@pytest.mark.parametrize("ending", [INVENTED, "\nQuestion: and who won?\nAnswer: Ben", "\nAnswer: Ben\nAnswer: Cy"])
@pytest.mark.parametrize("task", [*LABELLED, "hctqa_real", "longtablebench_md_8k"])
def test_a_base_model_that_is_right_and_goes_on_gets_a_chat_models_score(task, ending):
    gold = right_reply(task)
    base = Scripted(lambda prompt: " " + gold(prompt).removeprefix("Answer: ") + ending)
    found = metrics(evaluate(task, base))
    assert found == metrics(evaluate(task, Chat(gold)))
    assert found[registry.task(task).definition.headline[1]] > 0.99
    assert all(prompt.endswith("Answer:") and not prompt.endswith("Answer:\nAnswer:") for prompt in base.prompts)
    assert base.settings[0]["until"] == ["\nQuestion:"]


def test_examples_are_laid_out_as_the_question_is():
    base = Scripted(" 15")
    evaluate("wikitq", base, shots=2, harness={"limit": 1})
    lines = base.prompts[0].split("\n")
    after_questions = [lines[place + 1] for place, line in enumerate(lines) if line.startswith("Question: ")]
    assert [line.startswith("Answer: ") and line.count("Answer:") == 1 for line in after_questions[:2]] == [True, True]
    assert after_questions[2:] == ["Answer:"]


@pytest.mark.parametrize(
    ("method", "cue", "reply"),
    [
        ("cot", "Steps:", ' Rye costs 3.8.\n\nAnswer: ["3.8"]\n\nQuestion: And cake?\nSteps: It is 5.\nAnswer: [5]'),
        ("sql", "Query:", "\n```sql\nSELECT 3.8\n```\n\nQuestion: And cake?\nQuery:\n```sql\nSELECT 5\n```"),
    ],
)
def test_each_method_has_its_own_cue(method, cue, reply):
    base = Scripted(reply)
    assert metrics(evaluate(CUSTOM, base, data=EXAMPLE, method=method, shots=1, harness={"limit": 1}))["f1"] == 1
    assert base.prompts[0].endswith(f"?\n{cue}")
    assert base.prompts[0].count(f"\n{cue}") == 2


def test_a_later_turn_goes_on_from_the_earlier_prompt_and_reply():
    base = Scripted(" ['x']" + INVENTED)
    evaluate("longtablebench_md_8k", base, turns="multi", harness={"limit": 1})
    assert base.prompts[1].startswith(base.prompts[0] + " ['x']\n\nQuestion: ")


@pytest.mark.model
def test_a_real_base_model_answers_in_the_form_of_its_examples():
    arguments = {"pretrained": "distilbert/distilgpt2"}
    harness = {"limit": 2, "device": "cpu", "gen_kwargs": "max_gen_toks=24"}
    results = evaluate("wikitq", "hf", model_args=arguments, shots=2, harness=harness)
    texts = [transcript["steps"][0]["text"] for transcript in transcripts(results).values()]
    assert [text.startswith("Answer: ") and "Question" not in text for text in texts] == [True, True]
    assert "|template:plain|" in signature(results)


def completions(server, data, name="served"):
    arguments = {"model": name, "base_url": f"{server.url}/v1/completions"}
    return evaluate(CUSTOM, "local-completions", model_args=arguments, data=data)


@pytest.mark.parametrize("about", [{}, {"/v1/models": {"data": [{"id": "served", "max_model_len": 4096}]}}])
def test_a_completions_server_needs_only_its_name_and_address(about, serve, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.AutoTokenizer.from_pretrained", lambda *_, **__: pytest.fail("asked the Hub"))
    server = serve(lambda request: ' ["Oslo"]' + INVENTED, about)
    assert metrics(completions(server, towns(tmp_path / "set", 2)))["f1"] == 1
    assert all(request["prompt"].endswith("?\nAnswer:") for request in server.requests)
    assert server.requests[0]["stop"] == ["\nQuestion:", "\nAnswer:"]


def test_a_completions_server_that_shows_its_chat_gets_those_ids(serve, tmp_path):
    def tokenize(request):
        text = request.get("prompt") or "".join(f"<{m['role']}>{m['content']}" for m in request["messages"]) + "<reply>"
        return Raw(200, {"tokens": list(text.encode())})

    about = {
        "/v1/models": {"data": [{"id": "served", "max_model_len": 4096}]},
        "/tokenize": tokenize,
        "/detokenize": lambda request: Raw(200, {"prompt": bytes(request["tokens"]).decode()}),
    }
    server = serve(lambda request: '["Oslo"]', about)
    results = completions(server, towns(tmp_path / "set", 1))
    sent = bytes(server.requests[0]["prompt"]).decode()
    assert sent.startswith("<system>Answer the user's")
    assert sent.endswith("Town 0?<reply>")
    assert "|template:chat|" in signature(results)


@pytest.mark.model
def test_a_completions_server_named_after_a_hub_model_gets_that_models_chat(serve, tmp_path):
    from table_evals.runtime.tokens import load_pretrained

    server = serve(lambda request: '["Oslo"]')
    completions(server, towns(tmp_path / "set", 1), SMALL_MODEL)
    assert load_pretrained(SMALL_MODEL).decode(server.requests[0]["prompt"]).endswith("<|im_start|>assistant\n")


@pytest.mark.parametrize("reply", ["I looked at the table.\nAnswer: Oslo", 'Here it is:\n\n```json\n["Oslo"]\n```'])
def test_a_class_of_the_users_that_hides_a_chat_model_keeps_its_whole_reply(reply, tmp_path):
    model = Scripted(reply)
    assert metrics(evaluate(CUSTOM, model, data=towns(tmp_path / "set", 1)))["f1"] == 1
    assert not any(stop in reply for stop in model.settings[0]["until"])


def test_a_judge_on_a_completions_server_needs_no_tokenizer_either(serve, monkeypatch):
    monkeypatch.setattr("transformers.AutoTokenizer.from_pretrained", lambda *_, **__: pytest.fail("asked the Hub"))
    server = serve(lambda request: '{"score": 1}')
    judge = {"model": "local-completions", "model_args": {"model": "j", "base_url": f"{server.url}/v1/completions"}}
    assert metrics(evaluate("scitarc_none_language", Chat("Answer: 7"), judge=judge))["judge_acc"] == 1


def test_template_arguments_tell_two_runs_on_a_completions_server_apart(serve, cli, tmp_path):
    server = serve(lambda request: ' ["Oslo"]')
    for switch in (True, False):
        arguments = {"model": "m", "base_url": server.url, "chat_template_args": {"enable_thinking": switch}}
        model = ["--model", "local-completions", "--model-args", json.dumps(arguments)]
        cli("run", "--tasks", CUSTOM, "--data", towns(tmp_path / "set", 1), *model, "--out", tmp_path / "run")
    assert len(scored(cli, tmp_path / "run")) == 2
