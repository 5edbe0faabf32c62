"""Threads for requests to a server and for episodes' work."""

import os
import queue
import threading
from collections.abc import Callable
from typing import Any, NamedTuple


class Event(NamedTuple):
    """A finished task, on its way to the main thread."""

    source: "Workers"
    handler: Callable[[Any], None]
    result: Any = None
    error: BaseException | None = None

    def handle(self) -> None:
        self.source.pending -= 1
        if self.error:
            raise self.error
        self.handler(self.result)


def cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """Runs functions on up to `size` threads, and posts each result to `events` with its handler.

    These are daemon threads, unlike `concurrent.futures`', so that Ctrl-C does not wait for a slow server.
    """

    def __init__(self, size: int, events: "queue.SimpleQueue[Event]") -> None:
        self._size, self._events, self._threads = size, events, 0
        self._tasks: queue.SimpleQueue[tuple[Callable[[], Any], Callable[[Any], None]] | None] = queue.SimpleQueue()
        self._closed = False
        self.pending = 0  # tasks whose handler has not run; only the submitting thread touches it

    def submit(self, function: Callable[[], Any], handler: Callable[[Any], None]) -> None:
        self.pending += 1
        if self._threads < min(self.pending, self._size):
            self._threads += 1
            threading.Thread(target=self._serve, daemon=True).start()
        self._tasks.put((function, handler))

    def _serve(self) -> None:
        while (task := self._tasks.get()) and not self._closed:
            function, handler = task
            try:
                self._events.put(Event(self, handler, function()))
            except BaseException as error:  # raised again in the main thread
                self._events.put(Event(self, handler, error=error))

    def close(self) -> None:
        self._closed = True
        for _ in range(self._threads):
            self._tasks.put(None)
