"""The classifier of servers' answers. The replies in `cases/servers` were recorded from vLLM and llama-server."""

import copy
import json
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import case_id, cases
from table_evals.harness.backends.server.errors import Failure, FailureKind
from table_evals.harness.backends.server.responses import ENDINGS, HttpResponse, classify
from table_evals.runtime.backend import Completion

REPLIES = cases("servers/replies.jsonl")
SETTINGS = ["max_tokens", "temperature", "top_p", "stop", "seed"]


def read(body, status=200):
    return classify(HttpResponse(status=status, text=body if isinstance(body, str) else json.dumps(body)), SETTINGS)


@pytest.mark.parametrize("case", REPLIES, ids=case_id)
def test_a_real_reply(case):
    found = read(case["body"])
    assert (found.text, found.cut, found.prompt_tokens) == (case["text"], case["cut"], case["prompt_tokens"])


@pytest.mark.parametrize("case", cases("servers/failures.jsonl"), ids=case_id)
def test_a_failure_is_named(case):
    found = read(case["body"], case["status"])
    assert (found.kind.name, found.setting) == (case["kind"], case.get("setting"))


def test_parts_are_joined_and_thinking_is_kept_apart():
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "12"}]},
        {"type": "text", "text": "Os"},
        {"type": "text", "text": "lo"},
    ]
    found = read({"choices": [{"message": {"content": parts}, "finish_reason": "stop"}]})
    assert (found.text, found.thinking) == ("Oslo", "12")


@pytest.mark.parametrize("reason", [None, ""])
def test_a_text_needs_no_finish_reason(reason):
    assert read({"choices": [{"message": {"content": "Oslo"}, "finish_reason": reason}]}) == Completion(text="Oslo")


def test_sglangs_own_api():
    about = {"finish_reason": {"type": "length"}, "prompt_tokens": 5, "completion_tokens": 2}
    assert read({"text": "Os", "meta_info": about}) == Completion(text="Os", prompt_tokens=5, reply_tokens=2, cut=True)
    assert read({"text": "Os", "meta_info": {"finish_reason": {"type": "abort"}}}).kind is FailureKind.PASSING


@pytest.mark.slow
def test_every_finish_reason_of_the_providers_own_packages_is_known():
    from anthropic.types import Message, StopReason
    from openai.types import CompletionChoice
    from openai.types.chat.chat_completion import ChatCompletion, Choice

    outcomes = {}
    for reason in get_args(Choice.model_fields["finish_reason"].annotation):
        choice = {"index": 0, "finish_reason": reason, "message": {"role": "assistant", "content": "Oslo"}}
        whole = {"id": "a", "created": 1, "model": "m", "object": "chat.completion", "choices": [choice]}
        outcomes[reason] = read(ChatCompletion.model_validate(whole).model_dump_json())
    for reason in get_args(StopReason):
        whole = {"id": "a", "model": "m", "role": "assistant", "type": "message", "stop_reason": reason}
        whole |= {"content": [{"type": "text", "text": "Oslo"}], "usage": {"input_tokens": 3, "output_tokens": 1}}
        outcomes[reason] = read(Message.model_validate(whole).model_dump_json())
    assert set(get_args(CompletionChoice.model_fields["finish_reason"].annotation)) <= outcomes.keys() <= ENDINGS.keys()
    replies = {reason: (found.text, found.cut) for reason, found in outcomes.items() if isinstance(found, Completion)}
    assert replies == {
        **dict.fromkeys(("stop", "end_turn", "stop_sequence"), ("Oslo", False)),
        **dict.fromkeys(("length", "max_tokens", "model_context_window_exceeded"), ("Oslo", True)),
    }


def places(value, path=()):
    yield path
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield from places(child, (*path, key))


GONE = object()
JUNK = st.sampled_from([GONE, None, True, 0, -1, 2.5, 10**30, "", "error", [], [None], [[]], {}, {"a": 1}, [{}]])
ERRORS = st.sampled_from(["overloaded", {"code": 503}, {"message": "x", "code": "y"}, ["x"], 1])


def with_value(body, path, value):
    if not path:
        return None if value is GONE else copy.deepcopy(value)
    holder = body
    for key in path[:-1]:
        holder = holder[key]
    if value is GONE:
        del holder[path[-1]]
    else:
        holder[path[-1]] = copy.deepcopy(value)
    return body


def believable_texts(case, changes):
    """The real text, or whatever a change put in the text's own place, which no reader could tell from a reply."""
    texts = {case["text"]}
    for path, value in changes:
        if path[-1:] in (("content",), ("text",)) and (value is None or value == [] or isinstance(value, str)):
            texts.add(value or "")
        elif (path, value) in ((("content", 0), GONE), (("usage", "completion_tokens"), 0)):
            texts.add("")  # as Anthropic sends a blank, and Gemini a budget that went on hidden thinking
    return texts


@settings(max_examples=1500)
@given(st.sampled_from(REPLIES), st.data())
@pytest.mark.slow
def test_a_mutated_answer_is_the_right_reply_or_a_named_failure(case, data):
    body = copy.deepcopy(case["body"])
    changes = []
    for _ in range(data.draw(st.integers(1, 3))):
        near_the_reply = [path for path in places(body) if path[:1] != ("timings",)]
        changes.append((data.draw(st.sampled_from(near_the_reply)), data.draw(JUNK)))
        body = with_value(body, *changes[-1])
    has_error = isinstance(body, dict) and data.draw(st.integers(0, 9)) == 0
    text = json.dumps(body | {"error": data.draw(ERRORS)} if has_error else body)
    is_torn = data.draw(st.integers(0, 9)) == 0
    found = read(text[: data.draw(st.integers(0, len(text) - 1))] if is_torn else text)
    if isinstance(found, Failure):
        assert str(found)
        return
    assert not has_error
    assert not is_torn
    assert found.text in believable_texts(case, changes)
    assert found.cut in (case["cut"], None)
    assert found.prompt_tokens is None or 0 < found.prompt_tokens <= case["prompt_tokens"]
