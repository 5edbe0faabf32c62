"""Connects an lm-eval model to the runtime."""

import logging
from collections.abc import Callable
from typing import Any

from lm_eval.models.api_models import TemplateAPI

from table_evals.errors import InputError
from table_evals.files import cache_folder
from table_evals.harness.backends import other_engines
from table_evals.harness.backends.engine import Engine, family
from table_evals.harness.backends.function import FunctionBackend
from table_evals.harness.backends.hf.backend import Transformers
from table_evals.harness.backends.server import hosted
from table_evals.harness.backends.server.chat import ChatServer
from table_evals.harness.backends.server.completions import CompletionServer
from table_evals.harness.backends.vllm.backend import Vllm
from table_evals.harness.compatibility import check_lm_eval
from table_evals.options import Options
from table_evals.runtime.backend import Arguments, Backend
from table_evals.runtime.model import Model
from table_evals.runtime.store import Store

log = logging.getLogger(__name__)

Adaptor = Callable[[Any, Options, Arguments], Backend]
# By the name of lm-eval's class. A subclass comes before its base.
_ENGINES: dict[str, Adaptor] = {
    "HFLM": Transformers,
    "VLLM": Vllm,
    "SGLangLM": other_engines.SGLang,
    "TRTLLM": other_engines.TensorRT,
    "DummyLM": other_engines.Dummy,
    "FunctionLM": FunctionBackend,
}
_APIS: dict[str, Adaptor] = {
    "LiteLLMChatCompletion": hosted.LiteLLM,
    "OpenAIChatCompletion": hosted.OpenAI,
    "AnthropicChat": hosted.Anthropic,
    "LocalChatCompletion": ChatServer,
}
_TEMPLATES = {
    "chat": "the model's chat template",
    "server": "chat messages, and the server's template",
    "plain": "plain text, as there is no chat template",
}


def share_lm_eval_log() -> None:
    """Show our messages among lm-eval's, where it has set up its log."""
    ours, theirs = logging.getLogger("table_evals"), logging.getLogger("lm_eval")
    if theirs.handlers and not ours.handlers:
        ours.handlers, ours.propagate = list(theirs.handlers), theirs.propagate
        ours.setLevel(theirs.level)


def adapt(lm: Any, options: Options, arguments: Arguments) -> Backend:
    check_lm_eval()
    names = family(lm)
    if "GGUFLM" in names:
        raise InputError(other_engines.NO_GGUF)
    is_api = isinstance(lm, TemplateAPI) and type(lm).generate_until is TemplateAPI.generate_until
    for name, adaptor in (_APIS if is_api else _ENGINES).items():
        if name in names:
            return adaptor(lm, options, arguments)
    return (CompletionServer if is_api else Engine)(lm, options, arguments)


def connect(lm: Any, options: Options, arguments: Arguments) -> Model:
    model = Model(adapt(lm, options, arguments), options)
    log.info(
        "%s: prompts use %s%s. Context window: %s.",
        model.backend.name,
        _TEMPLATES[model.backend.template],
        ", with the system prompt folded into the first user message" if model.folds else "",
        model.window or "unknown, so prompts are sent whole",
    )
    return model


def open_store(model: Model, mirror: Any = None) -> Store:
    options, backend = model.options, model.backend
    folder = options.resume or (cache_folder() if options.token_budget else None)
    if folder is None and mirror is None:
        return Store(None)
    identity = backend.identity()
    return Store(identity or backend.name, folder if identity else None, mirror, backend.served)
