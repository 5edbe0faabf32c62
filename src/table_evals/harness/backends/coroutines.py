"""Runs the calls of a user's async function, on an event loop in a thread of our own."""

import asyncio
import selectors
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent import futures
from contextlib import suppress
from functools import cache
from typing import Any

from table_evals.errors import ModelError

_PATIENCE = 5.0  # seconds with nothing to wake the loop, after which it is taken to wait for the caller's
_GLANCE = 0.25  # seconds between looks at that
_DEADLOCK = (
    "The function waits for something on the event loop from which `evaluate` was called, and that loop stands still "
    "until `evaluate` returns. Call it as `await asyncio.to_thread(table_evals.evaluate, ...)`."
)


class _Selector(selectors.DefaultSelector):  # type: ignore[misc, valid-type, unused-ignore]
    """Notes since when its loop has had no timer and no socket to wait for, other than the loop's own."""

    idle_since: float | None = None

    def select(self, timeout: float | None = None) -> Any:
        is_idle = timeout is None and len(self.get_map()) == 1
        self.idle_since = time.monotonic() if is_idle else None
        try:
            return super().select(timeout)
        finally:
            self.idle_since = None


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._watched = _Selector()
        self._in_threads: set[asyncio.Future[Any]] = set()
        super().__init__(self._watched)

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> Any:  # type: ignore[override]
        future = super().run_in_executor(executor, func, *args)
        self._in_threads.add(future)
        future.add_done_callback(self._in_threads.discard)
        return future

    def is_stuck(self) -> bool:
        since = self._watched.idle_since
        return since is not None and not self._in_threads and time.monotonic() - since > _PATIENCE

    def serve(self) -> None:
        """A task that calls `sys.exit` ends `run_forever` too. Its own caller still gets the error."""
        while True:
            with suppress(SystemExit, KeyboardInterrupt):
                self.run_forever()


@cache
def _loop() -> _Loop:
    """One loop serves all calls, since a client that a function keeps belongs to the loop in which it first ran."""
    loop = _Loop()
    threading.Thread(target=loop.serve, daemon=True).start()
    return loop


async def _awaited(pending: Awaitable[object]) -> object:
    return await pending


class Deadlock(ModelError):
    """A function waits for a loop that waits for it."""


class Coroutines:
    """Make it in the thread that called `evaluate`. Any thread may then use it."""

    def __init__(self) -> None:
        self._loop = _loop()
        self._callers: asyncio.AbstractEventLoop | None = None
        with suppress(RuntimeError):
            self._callers = asyncio.get_running_loop()

    def _holds_up_the_caller(self) -> bool:
        """A function may wait for any thread, which we cannot see. It can wait for a loop only if that has work."""
        return bool(getattr(self._callers, "_ready", True) or getattr(self._callers, "_scheduled", True))

    def result(self, pending: Awaitable[object]) -> object:
        """Wait for an awaitable's result, or raise its error."""
        future = asyncio.run_coroutine_threadsafe(_awaited(pending), self._loop)
        try:
            while not futures.wait([future], _GLANCE if self._callers else None).done and not future.done():
                if self._loop.is_stuck() and self._holds_up_the_caller():
                    raise Deadlock(_DEADLOCK)
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, or a deadlock
