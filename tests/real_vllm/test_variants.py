"""An adapter, tensor parallelism and images, each on an engine of its own."""

from support import EXAMPLE
from support.models import evaluate
from support.real_vllm import ENGINE, FED, SHORT, replies, running
from support.tiny_models import tiny_hflm

CUSTOM = "table_evals_custom"


def test_an_adapter_on_two_ranks_writes_what_it_writes_on_hf(tmp_path, caplog):
    from lm_eval.models.vllm_causallms import VLLM
    from peft import LoraConfig, get_peft_model

    on_hf = tiny_hflm(config={"hidden_size": 128, "intermediate_size": 128, "num_key_value_heads": 2})
    on_hf.model.save_pretrained(tmp_path / "base")
    on_hf.tokenizer.save_pretrained(tmp_path / "base")
    without = replies(evaluate(CUSTOM, on_hf, data=EXAMPLE, harness=SHORT))
    adapter = LoraConfig(r=8, lora_alpha=64, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    get_peft_model(on_hf.model, adapter).eval().save_pretrained(tmp_path / "adapter")
    expected = replies(evaluate(CUSTOM, on_hf, data=EXAMPLE, harness=SHORT))
    assert expected != without

    arguments = {"lora_local_path": str(tmp_path / "adapter"), "tensor_parallel_size": 2}
    with running(VLLM(str(tmp_path / "base"), **ENGINE, **arguments)) as lm:
        assert replies(evaluate(CUSTOM, lm, data=EXAMPLE, harness=SHORT)) == expected
    assert FED in caplog.text


def test_images_get_the_replies_of_lm_evals_batches(caplog):
    from lm_eval.models.vllm_vlms import VLLM_VLM

    one_tile = {"mm_processor_kwargs": {"do_image_splitting": False}}  # not seventeen, for speed
    with running(VLLM_VLM("HuggingFaceTB/SmolVLM-256M-Instruct", max_images=1, **ENGINE, **one_tile)) as lm:
        lm.processor.image_processor.do_image_splitting = False
        harness = SHORT | {"limit": 2}
        fed = replies(evaluate(CUSTOM, lm, data=EXAMPLE, format="image", harness=harness))
        assert FED in caplog.text
        assert fed == replies(evaluate(CUSTOM, lm, data=EXAMPLE, format="image", harness=harness, feed=False))
        assert all(text.strip() for text, _ in fed)
