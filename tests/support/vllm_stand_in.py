"""Enough of the `vllm` package for lm-eval's real VLLM class to run. The engine records what it is sent.

It serves the quick tests, and the faults that a real engine cannot be made to show. `real_vllm/` has the real thing.
"""

import random
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

from transformers import AutoTokenizer


class SteppingEngine:
    """Takes the place of `llm_engine`. It answers by a function of the prompt, after a random number of steps."""

    def __init__(self, tokenizer, reply, *, cache, seed=0, longest=12):
        self.model_config = SimpleNamespace(max_model_len=8192)
        self.vllm_config = SimpleNamespace(cache_config=SimpleNamespace(kv_cache_size_tokens=cache))
        self.running = {}
        self.added = []  # each prompt's text, with the texts that were running when it came
        self.finished = 0
        self.finish_reason = lambda prompt: "stop"
        self._tokenizer = tokenizer
        self._reply = reply
        self._random = random.Random(seed)
        self._longest = longest

    def add_request(self, name, prompt, settings, lora_request):
        ids = prompt["prompt_token_ids"]
        text = self._tokenizer.decode(ids)
        steps = self._random.randint(1, self._longest)
        request = SimpleNamespace(ids=ids, text=text, reply=self._reply(text), steps=steps)
        self.added.append((text, [other.text for other in self.running.values()]))
        self.running[name] = request

    def step(self):
        assert self.running, "a real engine would wait for ever"
        outputs = []
        for name, request in list(self.running.items()):
            request.steps -= 1
            reason = None if request.steps else self.finish_reason(request.text)
            reply = SimpleNamespace(text=request.reply, token_ids=[7] * (3 if reason else 1), finish_reason=reason)
            outputs.append(
                SimpleNamespace(request_id=name, prompt_token_ids=request.ids, outputs=[reply], finished=bool(reason))
            )
            if reason:
                self.finished += 1
                del self.running[name]
        return outputs

    def abort_request(self, names):
        for name in names:
            self.running.pop(name, None)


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
