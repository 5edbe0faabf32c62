"""Enough of the `vllm` package for lm-eval's real VLLM class to run. The engine records what it is sent."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

from transformers import AutoTokenizer


class LLM:
    calls = None

    def __init__(self, **arguments):
        self.llm_engine = SimpleNamespace(
            model_config=SimpleNamespace(max_model_len=arguments["max_model_len"] or 8192),
            vllm_config=SimpleNamespace(cache_config=SimpleNamespace(num_gpu_blocks=4096, block_size=16)),
        )

    def generate(self, prompts, sampling_params, **_):
        settings = sampling_params if isinstance(sampling_params, list) else [sampling_params] * len(prompts)
        LLM.calls.append(list(zip(prompts, settings, strict=True)))
        return [SimpleNamespace(outputs=[SimpleNamespace(text="a draft</think>['x']")]) for _ in prompts]


def _remote(**_):
    return lambda function: SimpleNamespace(remote=function)


def install(monkeypatch, folder):
    """Returns the list that gets each engine call."""
    modules = {
        "vllm": {"LLM": LLM, "SamplingParams": SimpleNamespace, "TokensPrompt": dict, "TextPrompt": dict},
        "vllm.lora.request": {"LoRARequest": lambda name, number, path: SimpleNamespace(lora_path=path)},
        "vllm.renderers.hf": {"resolve_chat_template": lambda tokenizer, **_: tokenizer.chat_template},
        "vllm.tokenizers": {"get_tokenizer": lambda name, **_: AutoTokenizer.from_pretrained(name)},
        "vllm.engine.arg_utils": {"EngineArgs": lambda **_: SimpleNamespace(create_model_config=dict)},
        "ray": {"remote": _remote, "get": list, "shutdown": dict},
    }
    for name, members in modules.items():
        module = ModuleType(name)
        vars(module).update(members, __spec__=ModuleSpec(name, None))
        monkeypatch.setitem(sys.modules, name, module)
    (folder / "vllm-0.18.0.dist-info").mkdir(exist_ok=True)
    (folder / "vllm-0.18.0.dist-info" / "METADATA").write_text("Name: vllm\nVersion: 0.18.0\n", encoding="utf-8")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(LLM, "calls", [])
    return LLM.calls
