"""A chat message is read as its reply: from a function, in a file of predictions, and by a reward."""

import json
from types import SimpleNamespace

import pandas as pd
import pytest

import table_evals
from support import write_lines, write_set
from support.runs import CUSTOM, scored
from table_evals.core.messages import message_text

REPLY = "Let me look.\nAnswer: Oslo"
MESSAGE = {"role": "assistant", "content": REPLY}
PARTS = [
    {"type": "thinking", "thinking": "Answer: Bern", "signature": "s"},
    {"type": "text", "text": REPLY[:5]},
    {"type": "text", "text": REPLY[5:]},
]
CHOICE = {"index": 0, "finish_reason": "stop", "message": MESSAGE}
COMPLETION = {"id": "c", "created": 0, "model": "m", "object": "chat.completion", "choices": [CHOICE]}
OUTPUT = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}
GEMINI = {"role": "model", "parts": [{"text": "Answer: Bern", "thought": True}, {"text": REPLY}]}
SHAPES = {
    "a message": MESSAGE,
    "a conversation": [{"role": "user", "content": "Town?"}, MESSAGE],
    "a message of parts": {"role": "assistant", "content": PARTS},
    "parts": PARTS,
    "a choice": CHOICE,
    "a completion": COMPLETION,
    "a response": {"object": "response", "output": [{"type": "reasoning", "summary": []}, OUTPUT]},
    "candidates": {"candidates": [{"content": GEMINI}]},
    "a pipeline's": [{"generated_text": [{"role": "user", "content": "Town?"}, MESSAGE]}],
    "an agent's state": {"messages": [{"type": "human", "content": "Town?"}, {"type": "ai", "content": REPLY}]},
}


def as_objects(value):
    return json.loads(json.dumps(value), object_hook=lambda fields: SimpleNamespace(**fields))


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_its_reply_as_dicts_and_as_objects(shape):
    assert message_text(SHAPES[shape]) == message_text(as_objects(SHAPES[shape])) == REPLY


@pytest.mark.parametrize(
    "answer",
    [
        {"role": "assistant", "name": "Ada"},
        [{"role": "admin", "content": "notes"}],
        {"message": "Oslo", "choices": ["a", "b"], "output": [1], "content": {"a": 1}},
        {"role": "model", "parts": 5},
        [{"type": "text", "count": 3}],
        [["assistant", "Oslo"]],
        pd.Series(MESSAGE),
        pd.DataFrame([MESSAGE]),
        [],
        7,
        None,
    ],
    ids=str,
)
def test_an_answer_that_is_rows_is_no_message(answer):
    assert message_text(answer) is None


def test_a_function_a_file_and_a_reward_give_the_replys_score(cli, tmp_path):
    folder = write_set(tmp_path / "set", [{"id": shape, "question": "Town?", "answer": "Oslo"} for shape in SHAPES])
    assert table_evals.evaluate(lambda turn: SHAPES[turn.id], CUSTOM, data=folder)[CUSTOM]["f1"] == 1
    path = write_lines(tmp_path / "a.jsonl", [{"id": shape, "prediction": value} for shape, value in SHAPES.items()])
    assert scored(cli, path, "--task", CUSTOM, "--data", folder)[0]["metrics"]["f1"] == 1
    reward = table_evals.reward(CUSTOM)
    assert set(reward(completions=list(SHAPES.values()), reference=['"Oslo"'] * len(SHAPES))) == {1}


def test_a_message_may_hold_a_program_and_one_with_no_content_is_no_answer(tmp_path):
    folder = write_set(tmp_path / "set", [{"question": "What is b?", "answer": 2}])
    program = {"role": "assistant", "content": "```sql\nSELECT 2\n```"}
    assert table_evals.evaluate(lambda turn: program, CUSTOM, data=folder, method="sql")[CUSTOM]["f1"] == 1
    silent = {"role": "assistant", "content": None}
    assert table_evals.evaluate(lambda turn: silent, CUSTOM, data=folder)[CUSTOM]["answered"] == 0


def test_the_sdks_own_types():
    completion = pytest.importorskip("openai.types.chat").ChatCompletion.model_validate(COMPLETION)
    assert message_text(completion) == message_text(completion.choices[0].message) == REPLY
    about = {"id": "m", "model": "m", "type": "message", "usage": {"input_tokens": 1, "output_tokens": 1}}
    message = pytest.importorskip("anthropic.types").Message.model_validate(about | SHAPES["a message of parts"])
    assert message_text(message) == message_text(message.content) == REPLY
