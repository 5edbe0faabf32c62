"""Runs one program to its end, in a fresh process and an empty folder."""

import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from table_evals.sandbox.process import Limits, Process, Stopped, scratch_folder

_START_SECONDS = 120  # for Python and pandas to load, which is not the program's time


@dataclass(frozen=True, slots=True)
class ProgramRun:
    status: str  # ok, exit (`sys.exit` with 0), error, time-out or limit
    output: str = ""
    error: str = ""


class Confined(Protocol):
    """What a program needs of a `Sandbox`, which itself runs one to check that it works."""

    @property
    def limits(self) -> Limits: ...

    def start(self, script: str, scratch: Path) -> Process: ...


def clean(text: object) -> str:
    """Return text from the sandbox in a form that can be saved."""
    return str(text).encode("utf-8", "replace").decode()


def run_program(code: str, sandbox: Confined, *, as_main: bool = True) -> ProgramRun:
    """Run the code. Without `as_main`, its `__name__` is "builtins", as under a bare `exec`."""
    if not code:
        return ProgramRun("ok")
    with scratch_folder() as scratch, closing(sandbox.start("program", scratch)) as process:
        process.send({"code": code, "name": "__main__" if as_main else "builtins"})
        try:
            process.receive(time.monotonic() + _START_SECONDS)
            ended = process.receive(time.monotonic() + sandbox.limits.seconds)
            output = process.printed()
        except Stopped as stop:
            return ProgramRun(stop.cause, error=str(stop))
    status = ended.get("status") if ended.get("status") in ("ok", "exit", "limit") else "error"
    return ProgramRun(str(status), output, clean(ended.get("error", ""))[:1000])
