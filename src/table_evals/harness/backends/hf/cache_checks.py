"""Finds out whether a transformers model can start from another sequence's cache. What is not known to, cannot."""

from typing import Any

import torch
import transformers

from table_evals.harness.backends.engine import replaced_method
from table_evals.harness.backends.hf.decoder import GREEDY, Cached, Decoder
from table_evals.runtime.episode import Settings

# Settings that mean the same wherever `generate` stops and starts again, and whatever else is in the batch.
_SAMPLING = {"do_sample", "temperature", "top_k", "top_p", "min_p", "typical_p", "repetition_penalty"}
_OTHER_HARMLESS = {
    "bos_token_id", "eos_token_id", "pad_token_id", "suppress_tokens", "max_length", "max_new_tokens", "use_cache",
    "transformers_version", "trust_remote_code", "_from_model_config",
}  # fmt: skip
_NEUTRAL = {"num_beams": 1, "num_return_sequences": 1, "cache_implementation": "hybrid"}
_PLAIN_LAYERS = {"DynamicLayer", "DynamicSlidingWindowLayer"}
_TRIAL = "Name, town and age: Ada, Oslo, 41; Ben, Bern, 7; Cy, Lima, 63. Who is the oldest, and where does Ben live?"
_TOLERANCE = 0.1  # of the logits' spread. Half precision stays well inside it, and a lost state far outside


def unknown_setting(settings: Settings) -> str | None:
    """Return the name of a call's setting that only lm-eval's own generation can follow, if there is one."""
    return next((name for name in settings if name not in _SAMPLING), None)


def _unknown_default(config: Settings) -> str | None:
    """The same for the model's generation config, which also has its special tokens and many unused values."""
    for name, value in config.items():
        if value and name not in _SAMPLING | _OTHER_HARMLESS and value != _NEUTRAL.get(name):
            return name
    return None


def obstacle(lm: Any) -> str | None:
    """Return why this model must get lm-eval's own batches, judging by what it is, or None."""
    model = lm.model
    if replaced := replaced_method(lm, "generate_until", "_model_generate", home=["lm_eval.models.huggingface"]):
        return f"{type(lm).__name__} has its own `{replaced}`"
    if lm.backend != "causal":
        return "it has an encoder"
    if (getattr(model, "tp_size", None) or 1) > 1:
        return "under tensor parallelism every process must run the same batches"
    if getattr(getattr(model, "active_peft_config", None), "is_prompt_learning", False):
        return "its adapter adds tokens to the prompt"
    if not hasattr(model, "generation_config"):
        return "it is not a transformers model that generates"
    if setting := _unknown_default(model.generation_config.to_diff_dict()):
        return f"its generation config sets `{setting}`"
    config = model.config.get_text_config(decoder=True)
    rope = str(getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None))
    if "'dynamic'" in rope or "'longrope'" in rope:
        return "its position encoding changes with the length of the prompt"
    if getattr(model, "_is_stateful", False):
        return "it has recurrent layers"
    return None


def _plain_logits(lm: Any, ids: list[int]) -> Any:
    """Return the logits of the next token, as lm-eval's own generation finds them."""
    context = torch.tensor([ids], device=lm.device)
    output = lm._model_generate(
        context=context,
        attention_mask=torch.ones_like(context),
        max_length=None,
        max_new_tokens=1,
        stop=[],
        output_logits=True,
        return_dict_in_generate=True,
    )
    return output.logits[0][0].float()


def trial(lm: Any, decoder: Decoder) -> str | None:
    """Compare the logits of a shared, padded batch with those of a plain pass. Return what went wrong, or None."""
    try:
        layers = {type(layer).__name__ for layer in transformers.DynamicCache(config=lm.model.config).layers}
        if unusual := layers - _PLAIN_LAYERS:
            return f"its cache has a {min(unusual)}"
        ids = lm.tok_encode(_TRIAL)
        longer = Cached(list(ids))
        decoder.extend([longer], GREEDY, most=1)
        shorter = decoder.resume(ids[:-8], longer, shared=len(ids) // 2)
        decoder.extend([shorter], GREEDY, most=1)
        batch = [shorter, longer] if decoder.pads else [shorter]
        found = decoder.extend(batch, GREEDY, most=1, output_logits=True).logits[0][0].float()
        expected = _plain_logits(lm, shorter.ids[:-1])
    except Exception as error:  # a model with code of its own, or an old transformers, can fail in any way
        return f"a trial of its cache failed ({type(error).__name__}: {error})"
    error_size = (found - expected).norm() / (expected - expected.mean()).norm()
    return None if error_size <= _TOLERANCE else "a trial of its cache gave other logits than a plain pass"


def bytes_per_token(lm: Any, decoder: Decoder) -> int:
    sequence = Cached(lm.tok_encode("a b"))
    decoder.extend([sequence], GREEDY, most=1)
    return sequence.bytes_per_token
