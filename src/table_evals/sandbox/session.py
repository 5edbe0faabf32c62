"""A Python session that lasts from step to step, for an agent."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from table_evals.errors import SandboxError
from table_evals.files import JsonObject
from table_evals.sandbox.confinement import Sandbox
from table_evals.sandbox.process import Process, Stopped
from table_evals.sandbox.program import clean

_START_SECONDS = 300
_GRACE_SECONDS = 3  # for the session to stop a step itself, which keeps its variables
_MOST_TOOL_CALLS = 10_000  # in one step; their time is not the step's


@dataclass(frozen=True, slots=True)
class SessionStep:
    logs: str = ""
    value: str | None = None
    final: bool = False
    error: str = ""


class Session:
    """Runs code through smolagents' interpreter inside the sandbox. Tools run outside it, by relay.

    They get plain numbers and lists. Those named in `as_printed` get any value but text or None as it prints, in a
    dict under the key `numbers` if it is one of Python's numbers or a list of them, and otherwise under `other`.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        scratch: Path,
        imports: Sequence[str],
        tools: Mapping[str, Callable[..., str]],
        as_printed: Sequence[str] = (),
    ) -> None:
        self._sandbox, self._scratch, self._imports, self._tools = sandbox, scratch, list(imports), tools
        self._as_printed = list(as_printed)
        self._process: Process | None = None

    def _start(self) -> Process:
        process = self._process = self._sandbox.start("session", self._scratch)
        tools = {"tools": list(self._tools), "as_printed": self._as_printed}
        process.send({"imports": self._imports, **tools, "seconds": self._sandbox.limits.seconds})
        try:
            process.receive(time.monotonic() + _START_SECONDS)
        except Stopped as stop:
            raise SandboxError(f"The agent's Python session did not start: {stop}") from None
        return process

    def _call(self, message: JsonObject) -> str:
        try:
            return self._tools[message["tool"]](*message["args"], **message["kwargs"])
        except (TypeError, KeyError) as error:
            return f"Error: bad arguments ({str(error).rpartition('() ')[2]})."

    def run(self, code: str) -> SessionStep:
        process = self._process or self._start()
        process.send({"code": code})
        deadline = time.monotonic() + self._sandbox.limits.seconds + _GRACE_SECONDS
        try:
            for _ in range(_MOST_TOOL_CALLS):
                if "tool" not in (message := process.receive(deadline)):
                    value = message.get("value")
                    logs, error = clean(message.get("logs", "")), clean(message.get("error", ""))
                    return SessionStep(logs, None if value is None else clean(value), bool(message.get("final")), error)
                started = time.monotonic()
                process.send({"result": self._call(message)})
                deadline += time.monotonic() - started
            raise Stopped("limit", f"it called tools {_MOST_TOOL_CALLS:,} times")
        except Stopped as stop:
            self.close()
            return SessionStep(
                error=f"The step was stopped: {stop}. Python was restarted, so its variables and imports are gone; "
                "recorded answers and notes are kept. Do less in one step, and load only the columns that you need."
            )

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()
