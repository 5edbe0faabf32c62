"""Generation settings: a task's defaults and the user's `--gen_kwargs`, in one spelling."""

from typing import Any

from table_evals.errors import InputError
from table_evals.runtime.episode import Settings

_BUDGET_NAMES = ("max_gen_toks", "max_completion_tokens", "max_tokens", "max_new_tokens")


def normalise(given: Settings) -> dict[str, Any]:
    """Return settings with `max_gen_toks`, `temperature` and `until`. A value of None removes a key."""
    settings = {name: value for name, value in given.items() if value not in (None, "None", "none")}
    if "max_length" in settings:
        raise InputError("max_length is not a generation setting of these tasks. Use max_gen_toks.")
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
