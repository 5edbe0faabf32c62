"""Generation settings: a task's defaults and the user's `--gen_kwargs`, in one spelling."""

import math
from contextlib import suppress

from table_evals.errors import InputError
from table_evals.runtime.episode import Settings

_BUDGET_NAMES = ("max_gen_toks", "max_completion_tokens", "max_tokens", "max_new_tokens")
_SEVERAL = ("n", "best_of", "num_return_sequences")
UNSET = "unset"  # holds the names of the settings that a server must not be sent, though lm-eval would add them
FALLBACKS = "fallbacks"  # holds settings that apply only where neither the user nor a server has its own


def _check(settings: Settings) -> None:
    if "max_length" in settings:
        raise InputError("max_length is not a generation setting of these tasks. Use max_gen_toks.")
    for name in _SEVERAL:
        if settings.get(name, 1) != 1:
            raise InputError(
                f"{name}={settings[name]} would pay for several replies to a prompt, and only one is scored. Leave it "
                "out of --gen_kwargs. For several samples, use the option `repeats`."
            )
    if settings.get("stream"):
        raise InputError("stream is not a generation setting of these tasks, which read whole replies. Leave it out.")
    temperature = settings.get("temperature", 0)
    if not isinstance(temperature, int | float) or not 0 <= temperature < math.inf:
        raise InputError(f"temperature must be a number, 0 or more, but is {temperature!r}. Check --gen_kwargs.")
    top_p = settings.get("top_p", 1)
    if not isinstance(top_p, int | float) or not 0 <= top_p <= 1:
        raise InputError(f"top_p must be a number from 0 to 1, but is {top_p!r}. Check --gen_kwargs.")


def as_fallbacks(settings: Settings, fallbacks: Settings) -> Settings:
    """Return settings in which those with these values give way to a server's own defaults."""
    moved = {name: value for name, value in fallbacks.items() if settings.get(name) == value}
    return {**{name: value for name, value in settings.items() if name not in moved}, FALLBACKS: moved}


def _unchosen(given: Settings) -> Settings:
    """Return the fallbacks that the user has set under none of their names."""
    chosen = set(given)
    if not chosen.isdisjoint(_BUDGET_NAMES):
        chosen.add("max_gen_toks")
    if given.get("do_sample") is False:
        chosen.add("temperature")
    return {name: value for name, value in given.get(FALLBACKS, {}).items() if name not in chosen}


def normalise(given: Settings) -> Settings:
    """Return settings with `max_gen_toks`, `temperature` and `until`. A value of None removes a key."""
    settings = {name: value for name, value in given.items() if value not in (None, "None", "none")}
    if isinstance(settings.get("temperature"), str):  # as YAML reads 1e-2
        with suppress(ValueError):
            settings["temperature"] = float(settings["temperature"])
    _check(settings)
    unset = [name for name in ("seed", "temperature") if name in given and name not in settings]
    fallbacks = _unchosen(given)
    settings.pop(FALLBACKS, None)
    if unset or fallbacks:
        settings |= {**fallbacks, UNSET: [*unset, *fallbacks]}
    # The task's own default is `max_gen_toks`, so any other name for it is the user's, and wins.
    budgets = [settings.pop(name) for name in _BUDGET_NAMES if name in settings]
    if not budgets or not isinstance(budgets[-1], int) or budgets[-1] < 1:
        raise InputError(f"max_gen_toks must be a whole number above 0, but is {budgets[-1:] or None}.")
    greedy = settings.pop("do_sample", None) is False
    until = settings.pop("until", [])
    return settings | {
        "max_gen_toks": budgets[-1],
        "temperature": 0.0 if greedy else float(settings.get("temperature", 0)),
        "until": [str(stop) for stop in (until if isinstance(until, list) else [until]) if stop != ""],
    }


def is_greedy(settings: Settings) -> bool:
    """Say whether these settings leave a model no choice. A server that is sent no temperature samples."""
    is_cold = settings.get("temperature") == 0 and "temperature" not in settings.get(UNSET, ())
    return is_cold or settings.get("top_k") == 1 or settings.get("top_p") == 0
