"""Every reasoning format is read alike by tasks, metrics and rewards, and unfinished thinking is never an answer."""

from itertools import pairwise

import pytest

import table_evals
from support import write_set
from support.models import Chat, evaluate, metrics, served, transcripts
from support.server import Raw
from support.thinking import SHAPES
from table_evals.answers.thinking import after_thinking, ends_in_thinking

CUSTOM = "table_evals_custom"
every_shape = pytest.mark.parametrize("shape", SHAPES, ids=SHAPES.values())


@pytest.fixture
def oslo(tmp_path):
    return write_set(tmp_path / "set", [{"id": f"q{n}", "question": f"Town {n}?", "answer": "Oslo"} for n in range(3)])


@every_shape
def test_a_task_scores_the_answer_and_counts_thinking_that_was_cut(shape, oslo):
    model = Chat(lambda prompt: shape.thinking + " Oslo" if "Town 0?" in prompt else shape.around("Oslo"))
    results = evaluate(CUSTOM, model, data=oslo, reasoning=8192)
    assert metrics(results)["f1"] == pytest.approx(2 / 3)
    assert metrics(results)["unfinished"] == pytest.approx(1 / 3)
    assert transcripts(results)["q1"]["steps"][0]["text"] == "Oslo"


@every_shape
@pytest.mark.parametrize(
    ("name", "gold"),
    [("hct_f1", "{12}"), ("structured_f1", "[12]"), ("tolerance_match", "12"), ("answer_match", "12")],
)
def test_a_reward_pays_for_the_answer_and_not_for_the_thinking(shape, name, gold):
    replies = [shape.around("12"), shape.around("70"), shape.thinking + "\nAnswer: 12"]
    assert table_evals.reward(name)(replies, [gold] * 3) == [1, 0, 0]


@pytest.mark.parametrize(
    ("name", "key", "gold"),
    [
        ("hct_f1", "f1", "{7}"),
        ("structured_f1", "f1", "[7]"),
        ("tolerance_match", "match", "7"),
        ("answer_match", "match", "7"),
    ],
)
def test_the_corrected_metrics_read_every_format(name, key, gold):
    replies = [shape.around("7") for shape in SHAPES] + [shape.thinking + "\n7" for shape in SHAPES]
    scores = table_evals.load_metric(name).compute(
        predictions=replies, references=[gold] * len(replies), rules="corrected"
    )
    assert scores[key] == 0.5


def test_the_judge_metric_is_never_shown_thinking():
    seen = []
    table_evals.load_metric("judge_score").compute(
        predictions=["[THINK]maybe 12[/THINK]Oslo", "[THINK]maybe 12"],
        references=["Oslo", "12"],
        questions=["Where?", "How many?"],
        judge=lambda prompts: seen.extend(prompts) or ["Score: 1.0"] * len(prompts),
        rules="corrected",
    )
    assert len(seen) == 1
    assert "maybe" not in seen[0]


@pytest.mark.parametrize(
    "reply",
    [
        "analysis",
        "analysis of variance",
        "Analysis: 7",
        "analysis_id",
        "analysisId",
        "Here is my response: 7",
        "I think 7",
    ],
)
def test_ordinary_words_are_not_marks(reply):
    assert after_thinking(reply) == reply


@pytest.mark.parametrize("reply", ["[THINK]the cell says </think> 12", "analysis12 rows match", 'analysis"Town" is 12'])
def test_thinking_that_is_hard_to_see_has_not_ended(reply):
    assert after_thinking(reply) is None


@pytest.mark.parametrize(
    ("end", "opens"),
    [
        ("<think>\n", True),
        ("<seed:think>", True),
        ("<|channel>thought\n", True),
        ("<|open|>think<|sep|>", True),
        ("<think>\n\n</think>\n\n", False),
        ("<|channel>thought\n<channel|>", False),
        ("Think in <think> tags.<|im_end|>\n<|im_start|>assistant\n", False),
    ],
)
def test_a_template_that_opens_the_thinking_is_noticed(end, opens):
    assert ends_in_thinking("user: Question?\nassistant: " + end) is opens


@pytest.mark.model
@pytest.mark.parametrize("feed", [True, False])
def test_hf_keeps_marks_that_are_special_tokens(feed, oslo):
    import torch
    from lm_eval.models.huggingface import HFLM

    from support.tiny_models import tiny_hflm

    plain = tiny_hflm("llama", {})
    plain.tokenizer.add_tokens(["[THINK]", "[/THINK]"], special_tokens=True)
    plain.model.resize_token_embeddings(len(plain.tokenizer), mean_resizing=False)
    script = plain.tokenizer.encode("\n[THINK]maybe[/THINK]Oslo<|im_end|>", add_special_tokens=False)
    after = dict(pairwise(script))

    def follow_script(module, args, kwargs, output):
        for row, token in enumerate(kwargs["input_ids"][:, -1].tolist()):
            output.logits[row, -1, after.get(token, script[-1])] = torch.tensor(1e4)

    plain.model.register_forward_hook(follow_script, with_kwargs=True)
    results = evaluate(CUSTOM, HFLM(plain.model, tokenizer=plain.tokenizer), data=oslo, reasoning=8, feed=feed)
    assert transcripts(results)["q0"]["steps"][0]["raw"] == "[THINK]maybe[/THINK]Oslo"
    assert metrics(results)["f1"] == 1


@pytest.mark.parametrize(("whole", "unfinished"), [("so it is</think>Oslo", 1 / 3), ("Oslo", 0)])
def test_a_hidden_template_that_opens_the_thinking_is_told_from_the_other_replies(whole, unfinished, serve, oslo):
    cut = Raw(200, {"choices": [{"message": {"content": 'Perhaps ["Oslo"] but wait'}, "finish_reason": "length"}]})
    server = serve(lambda request: cut if "Town 0?" in str(request["messages"]) else whole)
    found = metrics(served(CUSTOM, server, data=oslo, reasoning=100))
    assert (found["unfinished"], found["f1"]) == pytest.approx((unfinished, 1 - unfinished))
    assert len(server.requests) == 3
