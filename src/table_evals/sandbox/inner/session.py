"""Runs an agent's steps in smolagents' interpreter, and relays its tool calls to the outside."""

import fcntl
import math
import os
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypedDict

_MOST_CHARACTERS = 20_000  # of a step's value or error, as in smolagents

_Plain = str | int | float | list["_Plain"] | dict[str, str] | None


class _Ready(TypedDict):
    ready: bool


class _ToolCall(TypedDict):
    tool: str
    args: list[_Plain]
    kwargs: dict[str, _Plain]


class _StepResult(TypedDict, total=False):
    value: str  # this and `final` are absent after an error
    final: bool
    error: str
    logs: str  # absent if there was no memory left to collect them


class TimeUp(BaseException):
    """Not an `Exception`, so that the agent's own `except Exception` does not swallow it."""


def _plain(value: Any) -> _Plain:
    """Return numpy's and pandas' values as JSON can carry them. Anything else becomes its text."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def _printed(value: Any) -> _Plain:
    """Return what a tool in this process could tell of a value. Of numpy's types, only `float64` is a number."""
    if isinstance(value, str | None):
        return value
    items = value if isinstance(value, list) else [value]
    are_numbers = all(isinstance(item, int | float) for item in items)
    return {"numbers" if are_numbers else "other": str(value)}


class _Written:
    """Collects what reaches descriptor 1, as from `os.system` or `DataFrame.info`. smolagents sees only `print`."""

    def __init__(self, most_characters: int) -> None:
        self._most_bytes = 4 * most_characters  # of each end of a long text, whose middle the agent never sees
        self._taken = 0
        self._stream = sys.stdout
        # A file, since nothing reads while a step runs, and a full pipe would block the step.
        self._file, name = tempfile.mkstemp()
        os.unlink(name)
        fcntl.fcntl(self._file, fcntl.F_SETFL, os.O_APPEND)
        os.dup2(self._file, 1)

    def clear(self) -> None:
        os.ftruncate(self._file, 0)
        self._taken = 0

    def take(self) -> str:
        """Return what was written since the last call."""
        for stream in (self._stream, sys.stdout):
            with suppress(Exception):  # the agent may have closed it, or put anything in its place
                stream.flush()
        start = self._taken
        end = os.fstat(self._file).st_size
        self._taken = end
        if end <= start:
            return ""
        if end - start <= 2 * self._most_bytes:
            data = os.pread(self._file, end - start, start)
        else:
            data = os.pread(self._file, self._most_bytes, start)
            data += os.pread(self._file, self._most_bytes, end - self._most_bytes)
        return data.decode(errors="replace")


def main(receive: Callable[[], Any], send: Callable[[_Ready | _ToolCall | _StepResult], None]) -> None:
    from smolagents.local_python_executor import LocalPythonExecutor, PrintContainer, truncate_content

    def time_up(*_: object) -> None:
        raise TimeUp

    def relay(name: str) -> Callable[..., str]:
        carried = _printed if name in setup["as_printed"] else _plain

        def tool(*args: Any, **kwargs: Any) -> str:
            message = _ToolCall(
                tool=name,
                args=[carried(value) for value in args],
                kwargs={key: carried(value) for key, value in kwargs.items()},
            )
            left = signal.setitimer(signal.ITIMER_REAL, 0)[0]  # a tool's time is not the step's
            try:
                send(message)
                return str(receive()["result"])
            finally:
                signal.setitimer(signal.ITIMER_REAL, left)

        return tool

    warnings.simplefilter("ignore")
    setup = receive()
    extras = {"open": open, "repr": repr}
    python = LocalPythonExecutor(setup["imports"], additional_functions=extras, timeout_seconds=None)
    python.send_tools({name: relay(name) for name in setup["tools"]} | {"final_answer": lambda answer=None: answer})
    signal.signal(signal.SIGALRM, time_up)
    written = _Written(python.max_print_outputs_length)
    # The agent's `print` adds to the logs with `+=`. What was written before it must come first.
    add = PrintContainer.__iadd__
    PrintContainer.__iadd__ = lambda logs, text: add(logs, written.take() + text)
    send({"ready": True})
    os.dup2(0, 2)  # 0 is /dev/null
    while True:
        code = receive()["code"]
        result: _StepResult = {}
        written.clear()
        try:
            signal.setitimer(signal.ITIMER_REAL, setup["seconds"])
            try:
                ran = python(code)
                result = {"value": truncate_content(str(ran.output), _MOST_CHARACTERS), "final": ran.is_final_answer}
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except TimeUp:
            seconds = math.ceil(setup["seconds"])
            result["error"] = (
                f"The step ran past its time limit of {seconds} seconds and was stopped. Do less in one step."
            )
        except BaseException as error:
            result["error"] = truncate_content(str(error) or type(error).__name__, _MOST_CHARACTERS)
            if "MemoryError" in result["error"]:
                result["error"] += "\nThe memory limit was reached. Delete large variables, or load fewer columns."
        with suppress(MemoryError):
            logs = str(python.state.get("_print_outputs", "")) + written.take()
            result["logs"] = truncate_content(logs, python.max_print_outputs_length)
        send(result)
