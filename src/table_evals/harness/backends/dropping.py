"""Remembers the settings that a server refuses, so that each is sent only until its first refusal."""

import logging
import threading
from typing import Any

from table_evals.data.files import JsonObject
from table_evals.harness.backends.failures import Failure

log = logging.getLogger(__name__)

# Without these there is no request, or no limit to its reply. `max_tokens` is sent under its newer name instead.
_NEEDED = {
    "model", "messages", "prompt", "system", "text", "input_ids", "sampling_params", "max_completion_tokens",
}  # fmt: skip


def droppable(payload: JsonObject) -> list[str]:
    return [name for name in payload if name not in _NEEDED]


class Refusals:
    """A refusal holds for one value, since a server may take another. A seed is refused whatever its value."""

    def __init__(self) -> None:
        self.pairs: list[list[Any]] = []  # each a name and a value, as JSON keeps them
        self._lock = threading.Lock()

    def _holds(self, name: str, value: Any) -> bool:
        return any(name == known and (name == "seed" or value == refused) for known, refused in self.pairs)

    def add(self, name: str, value: Any, cause: Failure | str) -> None:
        with self._lock:
            if self._holds(name, value):
                return
            is_new = all(name != known for known, _ in self.pairs)
            self.pairs = [*self.pairs, [name, value]]
        if is_new and name != "max_tokens":
            log.warning(
                "The server refuses the setting `%s`, so it is dropped, and the server's default holds. The "
                "signature says so. (%s)",
                *(name, cause),
            )

    def names_in(self, payload: JsonObject) -> list[str]:
        return [name for name in droppable(payload) if self._holds(name, payload[name])]

    def without(self, payload: JsonObject) -> JsonObject:
        refused = self.names_in(payload)
        kept = {name: value for name, value in payload.items() if name not in refused}
        if "max_tokens" in refused:
            kept["max_completion_tokens"] = payload["max_tokens"]
        return kept
