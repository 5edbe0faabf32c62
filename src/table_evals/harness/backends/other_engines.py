"""lm-eval's other engines, where taking them as they are would give a wrong score."""

from collections.abc import Sequence
from typing import Any

from table_evals.errors import InputError
from table_evals.harness.backends.engine import Engine, Overrides
from table_evals.runtime.backend import Call

_FALLBACK = 2048  # the window that lm-eval assumes where it finds none
NO_GGUF = (
    "lm-eval's gguf backend sends neither a reply budget nor the chat template, so its scores would mislead. Use "
    "--model local-chat-completions with the same base_url: llama-server and llama-cpp-python both speak that API."
)


class Dummy(Engine):
    """lm-eval's `dummy`, whose tokenizer would need transformers and a download."""

    def _attribute(self, name: str) -> Any:
        return None

    def _has_template(self) -> bool:
        return False

    def identity(self) -> Any:
        return super().identity() or "dummy"


class SGLang(Engine):
    def _find_window(self) -> int | None:
        lm = self.lm
        if getattr(lm, "_max_length", None) or lm.max_length != _FALLBACK:
            return super()._find_window()
        manager = getattr(getattr(lm, "model", None), "tokenizer_manager", None)
        holders = (manager, getattr(manager, "model_config", None))
        found = next(filter(None, (getattr(holder, "context_len", None) for holder in holders)), None)
        if not isinstance(found, int):
            raise InputError(
                "SGLang does not tell its context window, and lm-eval would cut prompts at 2,048 tokens. Give "
                "max_model_len in the model arguments."
            )
        return found

    def _overrides(self, calls: Sequence[Call]) -> Overrides:
        return super()._overrides(calls) | {"_max_length": self.window}  # or lm-eval would still cut at its own


class TensorRT(Engine):
    def _find_window(self) -> int | None:
        if "max_input_len" not in self._arguments and self.lm.max_length == _FALLBACK:
            raise InputError(
                "lm-eval builds TensorRT-LLM's engine for prompts of 2,048 tokens, and `context_window` cannot raise "
                "that. Give max_input_len, which is this backend's name for max_model_len, in the model arguments."
            )
        return super()._find_window()
