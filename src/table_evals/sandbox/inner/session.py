"""Runs an agent's steps in smolagents' interpreter, and relays its tool calls to the outside."""

import math
import os
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_MOST_CHARACTERS = 20_000  # of a step's value or error, as in smolagents


class TimeUp(BaseException):
    """Not an `Exception`, so that the agent's own `except Exception` does not swallow it."""


def _plain(value: Any) -> Any:
    """Return numpy's and pandas' values as JSON can carry them. Anything else becomes its text."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def main(receive: Callable[[], Any], send: Callable[[dict[str, Any]], None]) -> None:
    from smolagents.local_python_executor import LocalPythonExecutor, truncate_content

    def time_up(*_: object) -> None:
        raise TimeUp

    def relay(name: str) -> Callable[..., str]:
        def tool(*args: Any, **kwargs: Any) -> str:
            message = {"tool": name, "args": _plain(args), "kwargs": {k: _plain(v) for k, v in kwargs.items()}}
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
    send({"ready": True})
    os.dup2(1, 2)
    while True:
        code, result = receive()["code"], dict[str, Any]()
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
            result["logs"] = truncate_content(
                str(python.state.get("_print_outputs", "")), python.max_print_outputs_length
            )
        send(result)
