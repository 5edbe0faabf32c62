"""Makes a server sample as the task says, and not as its model's `generation_config.json` or its own defaults do."""

from table_evals.files import JsonObject
from table_evals.harness.backends.server.info import EngineName

# The values that switch each setting off. A penalty changes a greedy reply too.
_PENALTIES = {"repetition_penalty": 1.0, "presence_penalty": 0.0, "frequency_penalty": 0.0}
_FILTERS = {"top_p": 1.0, "top_k": -1, "min_p": 0.0}
NEUTRAL = _PENALTIES | _FILTERS
LLAMA_PENALTY = "repeat_penalty"  # llama-server's name for `repetition_penalty`, which it ignores

# What Ollama's OpenAI API ignores without a word. It takes the reply budget only as `max_tokens`.
OLLAMA_IGNORES = ("max_completion_tokens", "repetition_penalty", "top_k", "min_p", "typical_p", "chat_template_kwargs")


def with_neutral_settings(payload: JsonObject, engine: EngineName | None) -> JsonObject:
    """Return a payload that leaves no sampling setting to the server, if that is known to take them all.

    One with no temperature is meant to get the server's defaults.
    """
    if engine is None:
        return payload
    if "temperature" in payload:
        payload = {**_PENALTIES, **(_FILTERS if payload["temperature"] else {}), **payload}
    if engine == "llama.cpp":
        return {LLAMA_PENALTY if name == "repetition_penalty" else name: value for name, value in payload.items()}
    return payload
