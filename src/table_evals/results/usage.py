"""What a run cost: its seconds, and its tokens at a price."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import msgspec

from table_evals.api.scores import Item
from table_evals.options import Options, Price
from table_evals.runtime.backend import Arguments

_PROVIDERS = ("openai", "anthropic")  # each starts the names of its backends in lm-eval, and of their classes
_PROBE = 1000  # tokens. Some models cost more for each token of a long prompt, and this takes the lowest tier


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """It is the same for all tasks that ran together, since their requests are interleaved."""

    seconds: float  # from the first request to the last result, without loading the model or the tables
    reused: int = 0  # replies that came from the resume store, and took no time
    price: Price | None = None
    ended: float = 0.0  # seconds since 1970. The names of lm-eval's files have only the local time
    generation: int = 0  # how often, by then, the server's weights were found to have changed

    def to_json(self) -> object:
        return msgspec.to_builtins(self)


def read_usage(logged: object) -> Usage | None:
    """Return a results file's usage. Runs of earlier releases have none."""
    try:
        return msgspec.convert(logged, Usage)
    except msgspec.ValidationError:
        return None


def of_shards(shards: Sequence[Usage | None]) -> Usage | None:
    known = list(filter(None, shards))
    if len(known) < len(shards):
        return None
    seconds = sum(usage.seconds for usage in known)
    reused = sum(usage.reused for usage in known)
    return Usage(seconds=seconds, reused=reused, price=known[0].price, ended=max(usage.ended for usage in known))


def dollars(price: Price, read: int, written: int) -> float:
    return (read * price.read + written * price.written) / 1e6


def cost_of(item: Item, usage: Usage | None) -> float | None:
    """Return an item's dollars, if they are known."""
    if item.dollars is not None:
        return item.dollars
    return dollars(usage.price, *item.tokens) if usage and usage.price and any(item.tokens) else None


def show_dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"


def _listed(model: str, **provider: str) -> Price | None:
    import genai_prices

    try:
        usage = genai_prices.Usage(input_tokens=_PROBE, output_tokens=_PROBE)
        found = genai_prices.calc_price(usage, model, **provider)  # type: ignore[call-overload]
    except LookupError:
        return None
    return Price(float(found.input_price * 10**6 / _PROBE), float(found.output_price * 10**6 / _PROBE))


def price_of(backend: str, arguments: Arguments, options: Options) -> Price | None:
    """Return the option `price`, or else a hosted model's list price. `backend` is lm-eval's name, or its class's.

    The list is the one that the package genai-prices ships, so nothing is downloaded. An unknown address has no price,
    since a model that a user serves may have the name of a hosted one.
    """
    model = str(arguments.get("model") or "")
    if options.price or not model or not find_spec("genai_prices"):
        return options.price
    address = arguments.get("base_url")
    found = _listed(model, provider_api_url=str(address)) if address else None
    provider = next((name for name in _PROVIDERS if backend.lower().startswith(name)), None)
    if not found and provider:
        return _listed(model, provider_id=provider)
    if not address and backend.lower().startswith("litellm"):
        provider, _, name = model.partition("/")
        return _listed(name, provider_id=provider) if name else _listed(model)
    return found
