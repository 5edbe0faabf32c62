"""The model that the authors' config file names, for `table-evals run` with no --model."""

import json
import re

from table_evals.api import ModelChoice
from table_evals.benchmarks.longda.agent import config
from table_evals.benchmarks.longda.method import AgentOptions

_PLACEHOLDER = re.compile(r"your[-_ ].*|.*[-_ ]here|<.*>|\$\{?\w+\}?|(?:sk-)?(?:\.{3}|x+)", re.IGNORECASE)
_OPENAIS = re.compile(r"(?:chat)?gpt-|o[0-9]")
_NOT_OPENAIS_API = ("azure", "azure_ai", "bedrock", "vertex_ai", "openrouter")  # as LiteLLM names them


def _backend(model_id: str, api_base: str | None) -> tuple[str, dict[str, str]]:
    """Return the backend that reaches a model's own provider, and its arguments. An id is in LiteLLM's form."""
    provider, _, name = model_id.partition("/") if "/" in model_id else ("", "", model_id)
    if api_base and provider in _NOT_OPENAIS_API:
        return "litellm", {"model": model_id, "base_url": api_base}
    if api_base:  # lm-eval sends it OPENAI_API_KEY, as OpenAI's own client would. That is not for another provider
        arguments = {"model": model_id, "base_url": f"{api_base.rstrip('/')}/chat/completions"}
        return "local-chat-completions", arguments if provider in ("", "openai") else arguments | {"api_key": "EMPTY"}
    if provider == "openai" or (not provider and _OPENAIS.match(name)):
        return "openai-chat-completions", {"model": name}
    if provider == "anthropic" or (not provider and name.startswith("claude")):
        return "anthropic-chat-completions", {"model": name}
    return "litellm", {"model": model_id}


def configured_model(options: AgentOptions) -> ModelChoice | None:
    """The file's key goes to that model alone. A placeholder leaves the provider's variable to hold the key."""
    given = config.load(options.agent_config)
    if not given.model_id:
        return None
    backend, arguments = _backend(str(given.model_id), given.api_base)
    key = str(given.api_key or "").strip()
    if key and not _PLACEHOLDER.fullmatch(key):
        arguments["api_key"] = key
    return ModelChoice(backend, json.dumps(arguments))
