"""An agent's Python, which keeps its variables and its files from one step to the next."""

import time
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from table_evals.sandbox.confinement import inner_source
from table_evals.sandbox.process import Stopped, is_overfull, scratch_folder
from table_evals.sandbox.program import clean
from table_evals.sandbox.runners import Runners, SandboxRunner

_FOLDER = "item"
_MOST_BYTES = 2**16  # of each end of what a step prints
_STATE_SECONDS = 60  # to load or save the variables, which is not the step's time


@dataclass(frozen=True, slots=True, kw_only=True)
class CellRun:
    """How one step ended."""

    status: Literal["ok", "error", "time-out", "limit", "crash"]
    error: str = ""
    output: str = ""  # without its middle, if that is `left_out`
    left_out: int = 0  # bytes
    was_restarted: bool = False  # the earlier steps' variables could not be brought back

    @property
    def is_kept(self) -> bool:
        """Whether later steps see what it did. One that was stopped changes no variable."""
        return self.status in ("ok", "error")


def _read(message: object) -> CellRun:
    """The code can write any message in its fork's name, so nothing in one is trusted."""
    try:
        ran = msgspec.convert(message, CellRun)
    except (msgspec.ValidationError, UnicodeError):
        return CellRun(status="crash", error="it ended with no result that can be read")
    return replace(ran, error=clean(ran.error), output=clean(ran.output), was_restarted=False)


class Notebook:
    """One item's folder. It is inside a sandbox only while that item's step runs there, and no other's does."""

    def __init__(self) -> None:
        self._ending = ExitStack()
        self._home: Path | None = None
        weakref.finalize(self, self._ending.close)

    def run(
        self,
        runners: Runners,
        code: str,
        history: Sequence[str],
        file: Path,
        variables: Mapping[str, str],
        inputs: Sequence[Path] = (),
    ) -> CellRun:
        """Run a step after those in `history`. Any of them that did not run here, as before a resume, run first.

        The first step finds a copy of each of the `inputs` in its folder. The sandbox must be able to read them.
        """
        data = {"file": str(file), "variables": dict(variables), "inputs": list(map(str, inputs))}
        job = {"code": code, "folder": _FOLDER, **data}
        ran = self._run(runners, job, history)
        if ran is None:
            ran = self._run(runners, job, []) or CellRun(status="crash", error="Python could not start")
            return replace(ran, was_restarted=bool(history))
        return ran

    def _run(self, runners: Runners, job: Mapping[str, object], history: Sequence[str]) -> CellRun | None:
        self._home = self._home or self._ending.enter_context(scratch_folder())
        outside = self._home / _FOLDER
        outside.mkdir(exist_ok=True)
        with runners.runner() as runner:
            inside = outside.rename(runner.scratch / _FOLDER)
            ran = _step(runner, job, history)
            if is_overfull(runner.scratch, runner.limits.file_mib * 2**20):  # the folder goes with this sandbox
                return CellRun(status="limit", error=runner.limits.too_much_written)
            with suppress(OSError):  # if the code has removed it or put a link there, the next step replays too
                if not inside.is_symlink() and inside.is_dir():
                    inside.rename(outside)
            return ran

    def close(self) -> None:
        self._home = None
        self._ending.close()


def _step(runner: SandboxRunner, job: Mapping[str, object], history: Sequence[str]) -> CellRun | None:
    """Return None if the step never started."""
    runner.load({**job, "history": list(history), "frames": inner_source("frames"), "most_bytes": _MOST_BYTES})
    ran = None
    seconds = runner.limits.seconds
    with suppress(Stopped):
        if not runner.process.receive(time.monotonic() + _STATE_SECONDS + seconds * len(history)).get("ready"):
            return None
        try:
            ran = _read(runner.process.receive(time.monotonic() + seconds))
        except Stopped as stop:
            return _read({"status": "crash" if stop.cause == "error" else stop.cause, "error": str(stop)})
        runner.process.receive(time.monotonic() + _STATE_SECONDS)
        runner.is_done = ran.status != "limit"
    return ran
