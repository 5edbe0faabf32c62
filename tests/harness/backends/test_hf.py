"""`hf` prefills a table once and batches as it goes. Its replies must be those of lm-eval's own generation."""

import logging

import pytest

from support import EXAMPLE, SMALL_MODEL, write_set
from support.models import evaluate, metrics, transcripts
from support.tiny_models import tiny_hflm, watch

pytestmark = pytest.mark.model
CUSTOM = "table_evals_custom"
FED = "hf prefills each table once"
# The second stop string is common enough that replies of random tokens end at many different lengths.
SHORT = {"gen_kwargs": {"max_gen_toks": 12, "until": ["never", "a"]}}
SLIDING = {"sliding_window": 24, "head_dim": 16}
EXPERTS = {"num_local_experts": 2, "num_experts_per_tok": 1}
MIXED_LAYERS = {"layer_types": ["sliding_attention", "full_attention"]}


def replies(lm, data=EXAMPLE, harness=SHORT, **options):
    found = transcripts(evaluate(CUSTOM, lm, data=data, harness=harness, **options))
    return {name: [(step.get("text"), step["prompt_tokens"]) for step in t["steps"]] for name, t in found.items()}


@pytest.fixture
def long_tables(tmp_path):
    """Two tables, each with three questions and a dialogue of three turns."""
    tables = {name: "a,b\n" + "".join(f"{name}{row},{row * 7}\n" for row in range(60)) for name in ("t.csv", "u.csv")}
    questions = []
    for name in tables:
        questions += [{"tables": name, "question": f"Row {row}?", "answer": 1} for row in range(3)]
        questions.append({"tables": name, "turns": [{"question": f"Turn {n}?", "answer": 1} for n in range(3)]})
    return write_set(tmp_path / "set", questions, tables)


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("llama", {}),
        ("qwen3", {"head_dim": 16}),
        ("gpt2", {}),
        ("mistral", SLIDING),
        ("gemma3_text", SLIDING | MIXED_LAYERS),
        ("gpt_oss", SLIDING | MIXED_LAYERS | EXPERTS),
        ("gpt_neo", {"attention_types": [[["global", "local"], 1]], "window_size": 24}),
        ("bloom", {"hidden_size": 64}),
        (
            "llama4_text",
            {"head_dim": 16, "floor_scale": 16, "attn_scale": 1.0, "hidden_size": 64, "no_rope_layers": [0, 0]}
            | EXPERTS,
        ),
    ],
)
def test_an_architecture_writes_what_it_writes_through_lm_eval(kind, config, caplog):
    lm = tiny_hflm(kind, config)
    fed = replies(lm)
    assert FED in caplog.text
    assert fed == replies(lm, feed=False)
    assert len({text for steps in fed.values() for text, _ in steps}) >= 3


@pytest.mark.parametrize(
    ("kind", "config", "reason"),
    [
        ("mamba", {"state_size": 4}, "its cache has a"),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}, "its cache has a"),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}, "position encoding"),
    ],
)
def test_a_model_that_cannot_share_its_cache_gets_batches_and_the_log_says_why(kind, config, reason, caplog):
    assert replies(tiny_hflm(kind, config), harness=SHORT | {"limit": 1})
    assert reason in caplog.text
    assert FED not in caplog.text


def test_a_model_that_misreads_its_cache_is_found_by_the_trial(caplog):
    lm = tiny_hflm()

    def forget_the_past(module, arguments, keywords):
        positions = keywords["position_ids"]
        return arguments, keywords | {"position_ids": positions - positions.min()}

    lm.model.register_forward_pre_hook(forget_the_past, with_kwargs=True)
    replies(lm, harness=SHORT | {"limit": 1})
    assert "gave other logits than a plain pass" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "rows"), [({}, range(4, 9)), ({"max_batch_size": 1}, [1]), ({"batch_size": 3}, [3])]
)
def test_a_table_is_prefilled_once_for_all_its_questions_and_turns(long_tables, arguments, rows):
    lm = tiny_hflm(**arguments)
    shapes = watch(lm)
    fed = replies(lm, long_tables)
    shortest = min(tokens for steps in fed.values() for _, tokens in steps)
    assert len([width for _, width in shapes if width > shortest / 2]) == 2
    assert max(height for height, _ in shapes[6:]) in rows  # after the trial
    assert fed == replies(tiny_hflm(), long_tables, feed=False)


def test_a_long_addition_to_a_cache_is_read_in_pieces(long_tables, monkeypatch):
    monkeypatch.setattr("table_evals.harness.backends.hf.decoder._LARGEST_MASK", 6000)
    assert replies(tiny_hflm(), long_tables) == replies(tiny_hflm(), long_tables, feed=False)


def test_a_repetition_penalty_does_not_see_the_padding():
    harness = {"gen_kwargs": {"max_gen_toks": 12, "repetition_penalty": 1.5}}
    assert replies(tiny_hflm(), harness=harness) == replies(tiny_hflm(), harness=harness, feed=False)


@pytest.mark.parametrize(("name", "value"), [("num_beams", 2), ("eos_token_id", list(range(300)))])
def test_a_setting_beyond_sampling_goes_through_lm_eval(name, value, caplog):
    harness = {"gen_kwargs": {"max_gen_toks": 6, name: value}}
    assert replies(tiny_hflm(), harness=harness) == replies(tiny_hflm(), harness=harness, feed=False)
    assert f"With the setting `{name}`" in caplog.text


def test_a_prompt_that_is_too_long_is_counted_with_no_false_alarm(tmp_path, caplog, monkeypatch):
    lm = tiny_hflm()
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    lm.tokenizer.deprecation_warnings.clear()  # it warns only once
    folder = write_set(tmp_path / "set", [{"question": "Long?", "answer": 1}], {"t.csv": "a\n" + "12345\n" * 2000})
    assert metrics(evaluate(CUSTOM, lm, data=folder))["too_long"] == 1
    assert "indexing errors" not in caplog.text


def test_sampling_follows_the_seed():
    def sampled(seed):
        return replies(tiny_hflm(), harness={"gen_kwargs": "max_gen_toks=6,temperature=1", "torch_random_seed": seed})

    assert sampled(1) == sampled(1) != sampled(2)


@pytest.mark.parametrize(("ends_at", "tokens", "cut"), [(3, 3, False), (5, 5, False), (6, 5, True)])
def test_tokens_and_cuts_are_counted_from_what_was_generated(ends_at, tokens, cut):
    lm = tiny_hflm()
    prompt = transcripts(evaluate(CUSTOM, lm, data=EXAMPLE, harness=SHORT | {"limit": 1}))["price"]["steps"][0]
    written = []

    def steer(module, inputs, logits):
        written.append(1)
        logits[..., lm.eot_token_id if len(written) == ends_at else 500] = 1e4

    def start(module, inputs):
        if inputs[0].shape[1] == prompt["prompt_tokens"]:
            written.clear()
            lm.model.lm_head.register_forward_hook(steer)

    lm.model.get_input_embeddings().register_forward_pre_hook(start)
    results = evaluate(CUSTOM, lm, data=EXAMPLE, harness={"limit": 1, "gen_kwargs": "max_gen_toks=5"})
    (step,) = transcripts(results)["price"]["steps"]
    assert step["reply_tokens"] == tokens
    assert metrics(results)["reply_cut"] == cut


@pytest.mark.parametrize("most_rows", [2, 0])
def test_running_out_of_memory_costs_time_and_no_reply(long_tables, most_rows, caplog, monkeypatch):
    import torch

    from table_evals.harness.backends.hf.decoder import Decoder

    extend = Decoder.extend

    def within_memory(decoder, batch, *arguments, **keywords):
        if len(batch) > most_rows and len(batch[0].ids) > 100:
            raise torch.OutOfMemoryError
        return extend(decoder, batch, *arguments, **keywords)

    monkeypatch.setattr(Decoder, "extend", within_memory)
    assert replies(tiny_hflm(), long_tables) == replies(tiny_hflm(), long_tables, feed=False)
    assert "ran out of memory" in caplog.text


def test_ctrl_c_loses_only_the_replies_in_flight(long_tables, tmp_path, caplog, monkeypatch):
    from table_evals.runtime.store import Store

    stored = []
    put = Store.put

    def interrupted(store, key, *arguments, **keywords):
        put(store, key, *arguments, **keywords)
        stored.append(key)
        if len(stored) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(Store, "put", interrupted)
    with pytest.raises(KeyboardInterrupt):
        replies(tiny_hflm(), long_tables, resume=tmp_path)
    assert replies(tiny_hflm(), long_tables, resume=tmp_path) == replies(tiny_hflm(), long_tables, feed=False)
    assert "Sent 7 requests" in caplog.text


def test_the_small_model_writes_the_same_replies_in_float32(caplog):
    from lm_eval.models.huggingface import HFLM

    lm = HFLM(SMALL_MODEL, dtype="float32", device="cpu")
    harness = {"gen_kwargs": "max_gen_toks=8"}
    assert replies(lm, harness=harness) == replies(lm, harness=harness, feed=False)
    assert FED in caplog.text


@pytest.mark.parametrize("feed", [True, False])
def test_the_option_gives_a_window_to_a_model_that_states_none(feed, tmp_path, monkeypatch):
    from lm_eval.models.huggingface import HFLM

    tiny = tiny_hflm("bloom", {})
    monkeypatch.setattr(tiny.model.config, "max_position_embeddings", None, raising=False)
    monkeypatch.setattr("lm_eval.models.utils.TOKENIZER_INFINITY", 10**9)
    monkeypatch.setattr(tiny.tokenizer, "model_max_length", 10**9)
    lm = HFLM(tiny.model, tokenizer=tiny.tokenizer)
    lengths = []
    tiny.model.register_forward_pre_hook(
        lambda _, args, more: lengths.append(more["input_ids"].shape[1] if more else 0), with_kwargs=True
    )
    data = write_set(tmp_path, [{"question": "Which?", "answer": 1}], {"t.csv": "a,b\n" + "1,2\n" * 300})
    assert metrics(evaluate(CUSTOM, lm, data=data, harness=SHORT, feed=feed))["too_long"] == 1
    assert metrics(evaluate(CUSTOM, lm, data=data, harness=SHORT, feed=feed, context_window=4096))["too_long"] == 0
    assert max(lengths) > 2048
