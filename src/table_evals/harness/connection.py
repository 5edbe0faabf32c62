"""Connects an lm-eval model to the runtime."""

import logging
from collections.abc import Mapping
from typing import Any

from lm_eval.models.api_models import TemplateAPI

from table_evals.data.files import cache_folder
from table_evals.harness.backends.engine import Engine, family
from table_evals.harness.backends.hf import Transformers
from table_evals.harness.backends.server import ChatServer, CompletionServer, Server
from table_evals.harness.backends.vllm import Vllm
from table_evals.options import Options
from table_evals.runtime.backend import Backend
from table_evals.runtime.model import Model
from table_evals.runtime.store import Store

log = logging.getLogger(__name__)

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


def adapt(lm: Any, options: Options, arguments: Mapping[str, Any]) -> Backend:
    names = family(lm)
    if "HFLM" in names:
        return Transformers(lm, options, arguments)
    if "VLLM" in names:
        return Vllm(lm, options, arguments)
    if isinstance(lm, TemplateAPI) and type(lm).generate_until is TemplateAPI.generate_until:
        chat = names & {"LocalChatCompletion", "AnthropicChat"}
        return (ChatServer if chat else CompletionServer)(lm, options, arguments)
    return Engine(lm, options, arguments)


def connect(lm: Any, options: Options, arguments: Mapping[str, Any]) -> Model:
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
    if identity is None and folder:
        log.warning("Nothing tells this model from another, so the run cannot resume. Give the option `model_id`.")
        folder = None
    store = Store(identity or backend.name, folder, mirror)
    if store.loaded and isinstance(backend, Server) and not options.model_id:
        log.warning(
            "Resuming with %d stored replies of %s at %s. A server does not tell its weights: if they have "
            "changed, give the option `model_id` a new value.",
            *(store.loaded, backend.name, backend.address),
        )
    return store
