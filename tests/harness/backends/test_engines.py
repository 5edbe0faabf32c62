"""`hf` with real models, and lm-eval's real VLLM class over a stand-in engine."""

import pytest

from support import EXAMPLE, SMALL_MODEL, vllm_stand_in
from support.models import evaluate, metrics, signature, transcripts
from support.tiny_models import save_tiny_model
from table_evals.errors import InputError
from table_evals.runtime.tokens import load_pretrained

pytestmark = pytest.mark.model
CUSTOM = "table_evals_custom"
SHORT = {"gen_kwargs": "max_gen_toks=8", "device": "cpu"}


def test_other_weights_at_the_same_path_are_another_model(tmp_path, caplog):
    def run(seed):
        caplog.clear()
        arguments = {"pretrained": save_tiny_model(tmp_path / "weights", seed)}
        results = evaluate(CUSTOM, "hf", model_args=arguments, data=EXAMPLE, resume=tmp_path, harness=SHORT)
        return transcripts(results), "Sent 0 requests" in caplog.text

    (first, _), (other, reused_other), (again, reused) = run(1), run(2), run(1)
    assert other != first and not reused_other
    assert again == first and reused


def test_hf_probes_its_batch_size_once_and_is_left_as_it_was(tmp_path):
    from lm_eval.models.huggingface import HFLM

    model, probes = HFLM(save_tiny_model(tmp_path, 1), batch_size="auto", think_end_token=2, device="cpu"), []
    model._detect_batch_size = lambda: probes.append(1) or 4
    results = evaluate(CUSTOM, model, data=EXAMPLE, harness=SHORT)
    assert (probes, model.batch_size, model.think_end_token) == ([1], "auto", 2) and metrics(results)["reply_cut"] > 0


def test_a_thinking_token_that_is_special_still_ends_the_reasoning(tmp_path):
    import torch
    from lm_eval.models.huggingface import HFLM

    model = HFLM(save_tiny_model(tmp_path, 1), think_end_token=1, device="cpu")
    written = torch.tensor([[*model.tok_encode("[9]"), 1, *model.tok_encode("[3.8]")]])
    model._model_generate = lambda context, **_: torch.cat([context, written], dim=1)
    step = transcripts(evaluate(CUSTOM, model, data=EXAMPLE, harness={"limit": 1}))["price"]["steps"][0]
    assert (step["raw"], step["text"]) == ("[9]</think>[3.8]", "[3.8]")


def test_a_vision_model_answers_about_a_generated_image():
    arguments = {"pretrained": "HuggingFaceTB/SmolVLM-256M-Instruct", "dtype": "float32"}
    from lm_eval.models.hf_vlms import HFMultimodalLM

    model = HFMultimodalLM(**arguments, device="cpu")
    model.processor.image_processor.do_image_splitting = False  # one tile, not seventeen, for speed
    results = evaluate("table_evals_hct", model, count=1, format="image", harness={"gen_kwargs": "max_gen_toks=8"})
    (transcript,) = transcripts(results).values()
    text = "".join(transcript["messages"][0]["parts"])
    assert transcript["steps"][0]["text"].strip()
    assert transcript["steps"][0]["prompt_tokens"] > len(model.tok_encode(text)) + 64  # the image is counted


@pytest.fixture
def engine(monkeypatch, tmp_path):
    return vllm_stand_in.install(monkeypatch, tmp_path)


def on_vllm(tasks, arguments=None, **options):
    given = {"batch_size": 1} | options.pop("harness", {})  # the command line's default
    return evaluate(tasks, "vllm", model_args={"pretrained": SMALL_MODEL} | (arguments or {}), harness=given, **options)


def test_vllm_that_cannot_be_fed_is_batched_templated_and_uncut(engine, caplog):
    results = on_vllm("longtablebench_md_8k", {"think_end_token": "</think>"})
    assert [len(call) for call in engine] == [6, 3, 2]  # a wave per turn
    assert "one batch per turn, which is slower than feeding it, because its engine has no" in caplog.text
    for prompt, settings in (pair for call in engine for pair in call):
        text = load_pretrained(SMALL_MODEL).decode(prompt["prompt_token_ids"])
        assert text.startswith("<|im_start|>system\nAnswer the user's") and text.endswith("<|im_start|>assistant\n")
        room = 8192 - 8 - len(prompt["prompt_token_ids"])  # to think in
        assert (settings.max_tokens, settings.temperature, settings.stop) == (room, 0, ["<|im_end|>"])
    step = transcripts(results)["8k/single/Single-0"]["steps"][0]
    assert (step["raw"], step["text"]) == ("a draft</think>['x']", "['x']")
    assert step["prompt_tokens"] in [len(prompt["prompt_token_ids"]) for prompt, _ in engine[0]]


def test_vllm_gets_prompts_that_fit_and_windows_that_fit_its_cache(engine):
    results = on_vllm("longtablebench", {"max_model_len": 5000})
    assert max(len(prompt["prompt_token_ids"]) for call in engine for prompt, _ in call) <= 5000 - 1024
    assert metrics(results, "longtablebench")["truncated"] > 0 == metrics(results, "longtablebench")["too_long"]
    assert len(engine) > 4 and "|window:5000|" in signature(results)


def test_data_parallel_vllm_gets_one_call_per_turn_and_no_agent(engine):
    on_vllm("longtablebench_8k", {"data_parallel_size": 2}, prefix_cache=1000)
    assert [len(call) for call in engine] == [21, 21, 11, 10, 7, 7]  # three turns on two replicas
    with pytest.raises(InputError, match="vllm serve"):
        on_vllm("longda", {"data_parallel_size": 2})


def test_vllm_tells_weights_and_adapters_apart(engine, tmp_path):
    def sent(seed, **more):
        engine.clear()
        on_vllm(
            CUSTOM, {"pretrained": save_tiny_model(tmp_path / "weights", seed)} | more, data=EXAMPLE, resume=tmp_path
        )
        return bool(engine)

    adapter = save_tiny_model(tmp_path / "adapter", 3)
    assert [sent(1), sent(1), sent(2), sent(1, lora_local_path=adapter)] == [True, False, True, True]


def test_vllm_vlm_gets_images(engine):
    arguments = {"pretrained": "HuggingFaceTB/SmolVLM-256M-Instruct"}
    evaluate("hctqa_real_image", "vllm-vlm", model_args=arguments, harness={"batch_size": 1})
    ((prompt, _), *others) = engine[0]
    assert len(others) == 2 and prompt["prompt"].count("<image>") == len(prompt["multi_modal_data"]["image"]) == 1
