"""A model's arguments, as lm-eval takes them."""

from typing import Any

from table_evals.files import JsonObject


def parse_arguments(given: Any) -> JsonObject:
    """Return arguments that are given as `a=1,b=2`, as a mapping, or not at all."""
    from lm_eval.utils import simple_parse_args_string

    return dict(simple_parse_args_string(given) if isinstance(given, str) else given or {})


def without_hub_tokenizer(backend: object, arguments: JsonObject) -> dict[str, str]:
    """Return the model argument that keeps `local-completions` from taking its model's name for a tokenizer's.

    It would stop if the Hub has none. Our tasks find a tokenizer themselves, and ask the server first.
    """
    is_needed = backend == "local-completions" and not {"tokenizer", "tokenizer_backend"} & arguments.keys()
    return {"tokenizer_backend": "none"} if is_needed else {}
