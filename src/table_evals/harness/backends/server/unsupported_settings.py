"""Remembers the settings that a server refuses, so that each is sent only until its first refusal."""

import logging
import threading
from typing import Any

from table_evals.files import JsonObject
from table_evals.harness.backends.server.errors import Failure

log = logging.getLogger(__name__)

# Without these there is no request, or no limit to its reply. `max_tokens` is sent under its newer name instead.
_NEEDED = {
    "model", "messages", "prompt", "system", "text", "input_ids", "sampling_params", "max_completion_tokens", "tools",
}  # fmt: skip
BUDGET_NAMES = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}  # each for the other
_WHATEVER_THE_VALUE = ("seed", *BUDGET_NAMES)  # these differ from one request to the next


def droppable(payload: JsonObject) -> list[str]:
    return [name for name in payload if name not in _NEEDED]


class Refusals:
    """A refusal holds for one value, since a server may take another. But see `_WHATEVER_THE_VALUE`."""

    def __init__(self) -> None:
        self.pairs: list[list[Any]] = []  # each a name and a value, as JSON keeps them
        self._lock = threading.Lock()

    def _holds(self, name: str, value: Any) -> bool:
        refused = [refused for known, refused in self.pairs if known == name]
        return bool(refused) and (name in _WHATEVER_THE_VALUE or value in refused)

    def add(self, name: str, value: Any, cause: Failure | str) -> None:
        with self._lock:
            if self._holds(name, value):
                return
            is_new = all(name != known for known, _ in self.pairs)
            self.pairs = [*self.pairs, [name, value]]
        if is_new and name not in BUDGET_NAMES:
            log.warning(
                "The server refuses the setting `%s`, so it is dropped, and the server's default holds. The "
                "signature says so. (%s)",
                *(name, cause),
            )

    def names_in(self, payload: JsonObject) -> list[str]:
        return [name for name in payload if self._holds(name, payload[name])]

    def without(self, payload: JsonObject) -> JsonObject:
        refused = self.names_in(payload)
        kept = {name: value for name, value in payload.items() if name not in refused}
        return kept | {BUDGET_NAMES[name]: payload[name] for name in refused if name in BUDGET_NAMES}
