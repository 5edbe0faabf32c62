"""Makes transformers sample as the task says, and not as the model's `generation_config.json` does.

vLLM's engine takes only the end tokens from that file. With its other settings, a model would reply otherwise here.
"""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

# What belongs to the model, or to how it is run, and not to the choice of a token.
_KEPT = {
    "bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id", "forced_bos_token_id", "use_cache",
    "cache_implementation", "cache_config", "compile_config", "disable_compile", "max_length", "transformers_version",
    "_from_model_config",
}  # fmt: skip
_FOR_SAMPLES_ONLY = {"do_sample", "temperature", "top_k", "top_p", "min_p", "typical_p", "max_new_tokens"}


def _choices(config: Any) -> list[str]:
    """Return the names of the settings that a config sets, among those which any transformers model can have."""
    from transformers import GenerationConfig

    usual = vars(GenerationConfig())
    return [name for name, value in usual.items() if name not in _KEPT and getattr(config, name, value) != value]


def ignored_settings(model: Any) -> list[str]:
    """Return the settings of a model's own that would change a greedy reply."""
    config = getattr(model, "generation_config", None)
    return [name for name in _choices(config) if name not in _FOR_SAMPLES_ONLY and not name.startswith("_")]


@contextmanager
def neutral_sampling(model: Any) -> Iterator[None]:
    """Give a model, and the one under its adapter, a config with every sampling setting off, for a while."""
    from transformers import GenerationConfig

    usual = GenerationConfig()
    owners = [model, *([model.get_base_model()] if hasattr(model, "get_base_model") else [])]
    with ExitStack() as ending:
        for owner in owners:
            own = vars(owner).get("generation_config")
            if own is None:
                continue
            neutral = copy.copy(own)
            for name in _choices(own):
                vars(neutral)[name] = getattr(usual, name)
            neutral.top_k = 0  # left unset, transformers takes 50
            neutral.do_sample = True  # or it warns of that `top_k`. Each call says whether it samples
            ending.callback(vars(owner).__setitem__, "generation_config", own)
            vars(owner)["generation_config"] = neutral
        yield
