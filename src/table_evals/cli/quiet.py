"""Keeps `run` from saying the same thing once for each task."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

_OF_ONE_TASK = re.compile(r"\S+: \d+ of \d+ items (?P<kind>.*)", re.DOTALL)


class _OncePerKind(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if message.startswith(("Signature: ", "Decision: ")):  # `score` shows the one, and the summary the other
            return False
        if message.startswith("Sent "):
            return True
        counted = _OF_ONE_TASK.match(message)
        kind = counted["kind"] if counted else message
        is_new = kind not in self._said
        self._said.add(kind)
        return is_new


@contextmanager
def quiet() -> Iterator[None]:
    """Show a message once, and a kind of count for the first task that has it. The summary has every count."""
    once = _OncePerKind()
    handlers = [*logging.getLogger("table_evals").handlers, *logging.getLogger("lm_eval").handlers]
    for handler in handlers:
        handler.addFilter(once)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(once)
