"""Holds a request back while sending it beside the others would waste it."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_HEAD_START = 1.0  # seconds; a refusal comes sooner than this
_CACHE_SECONDS = 240  # a little under the five minutes for which Anthropic keeps a table
_GLANCE = 0.1  # seconds between looks at the clock


class Gate:
    """The first request has a head start, so that a wrong key or a refused setting is met once."""

    def __init__(self) -> None:
        self.most_tokens: float = math.inf  # of all requests in flight. One request is always allowed
        self.most_requests: float = math.inf
        self._changed = threading.Condition()
        self._opens_at: float | None = None
        self.flying = 0  # requests that have passed, and not yet ended
        self._tokens = 0
        self._caching: set[int] = set()
        self._cached_at: dict[int, float] = {}

    def _allows(self, tokens: int, table: int | None) -> bool:
        if not self.flying:
            return True
        if self._opens_at is not None and time.monotonic() < self._opens_at:
            return False
        has_room = self.flying < self.most_requests and self._tokens + tokens <= self.most_tokens
        return has_room and table not in self._caching

    def open(self) -> None:
        """End the head start."""
        with self._changed:
            self._opens_at = -math.inf
            self._changed.notify_all()

    @contextmanager
    def passage(self, tokens: int, table: int | None = None) -> Iterator[int]:
        """Wait for a request's turn, and yield how many are then in flight, with it.

        Requests that name one `table` wait until the first has put it in the cache.
        """
        with self._changed:
            while not self._allows(tokens, table):
                self._changed.wait(_GLANCE)
            now = time.monotonic()
            if self._opens_at is None:
                self._opens_at = now + _HEAD_START
            if table is not None and now - self._cached_at.get(table, -math.inf) > _CACHE_SECONDS:
                self._caching.add(table)
            self.flying += 1
            self._tokens += tokens
            company = self.flying
        try:
            yield company
        finally:
            with self._changed:
                self.flying -= 1
                self._tokens -= tokens
                if table is not None:
                    self._caching.discard(table)
                    self._cached_at[table] = time.monotonic()
                self._changed.notify_all()
