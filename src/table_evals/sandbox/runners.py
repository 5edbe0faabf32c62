"""Runs a model's SQL and Python on tables. A confined process serves many programs, so that none pays for a start."""

import math
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from table_evals.errors import SandboxError
from table_evals.sandbox.confinement import Sandbox
from table_evals.sandbox.process import Stopped, scratch_folder
from table_evals.sandbox.program import clean
from table_evals.tables.typed import TypedCell

MOST_VALUES = 10_000  # of a result
MOST_CHARACTERS = 1_000_000
_LOAD_SECONDS = 600  # to start, and to load the tables, which is not the program's time
_LONGEST_ERROR = 300  # characters
_DIGITS = 15  # a float's others are noise: 0.1 + 0.2 is 0.3
_TINY = 1e-7
_NOISE = 1e-9  # that a sum of floats may be off a number of few decimals
_FEW_DECIMALS = 6

Script = Literal["queries", "frames", "notebook"]  # in `inner/`


@dataclass(frozen=True, slots=True, kw_only=True)
class ProgramExit:
    """How a program ended."""

    status: Literal["ok", "error", "time-out", "limit", "too large", "no output"]
    error: str = ""
    columns: Sequence[str] = ()  # none where a Python value had no names
    rows: Sequence[Sequence[TypedCell | bool]] = ()
    keyed: bool = False  # it was a dict, and each row starts with a key
    has_more: bool = False  # these are only the first rows of a look at the data


def tidy(cell: TypedCell | bool) -> TypedCell | bool:
    """Return a result's value without the noise of binary arithmetic."""
    if not isinstance(cell, float):
        return clean(cell) if isinstance(cell, str) else cell
    if not math.isfinite(cell):
        return str(cell)
    if abs(cell) < _TINY and abs(cell.as_integer_ratio()[0]) < 2**20:
        return 0  # the last bits of a sum that cancels, as 0.1 + 0.2 - 0.3 does. A true small number has all its bits
    if abs(cell) > _TINY**0.5 and abs(cell - round(cell, _FEW_DECIMALS)) < _NOISE:
        cell = round(cell, _FEW_DECIMALS)  # 1000000.1 - 1000000 is off in its tenth digit
    cell = cell if cell.is_integer() else float(f"{cell:.{_DIGITS}g}")
    return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell


def read_exit(message: object) -> ProgramExit:
    """A Python program can write any message in its fork's name, so nothing in one is trusted."""
    try:
        ending = msgspec.convert(message, ProgramExit)
    except (msgspec.ValidationError, UnicodeError):
        return ProgramExit(status="error", error="it ended with no result that can be read")
    if ending.status == "too large" or sum(map(len, ending.rows)) > MOST_VALUES:
        error = f"its result has more than {MOST_VALUES:,} values or {MOST_CHARACTERS:,} characters"
        return ProgramExit(status="too large", error=error)
    return ProgramExit(
        status=ending.status,
        error=clean(ending.error)[:_LONGEST_ERROR],
        columns=[clean(name) for name in ending.columns],
        rows=[[tidy(cell) for cell in row] for row in ending.rows],
        keyed=ending.keyed and all(ending.rows),
        has_more=ending.has_more,
    )


class SandboxRunner:
    """One confined process, with its working folder."""

    def __init__(self, sandbox: Sandbox, script: Script) -> None:
        self.limits = sandbox.limits
        self._runs_python = script != "queries"
        with ExitStack() as stack:
            self.scratch = stack.enter_context(scratch_folder())
            self.process = stack.enter_context(closing(sandbox.start(script, self.scratch)))
            self.close = stack.pop_all().close
        # Under bwrap: its own second process, and the script. Otherwise the script, beside its supervisor.
        self._own_processes = 2 if sandbox.kind == "bwrap" else 1
        self.is_done = True  # its last job ended by itself, within the limits

    def load(self, job: Mapping[str, object]) -> None:
        """Send a job, and wait until its tables are loaded."""
        self.is_done = False
        self.process.send(dict(job))
        try:
            self.process.receive(time.monotonic() + _LOAD_SECONDS)
        except Stopped as stop:
            raise SandboxError(f"The sandbox could not load the tables: {stop}. Is `code_memory` too low?") from None

    @property
    def is_fresh(self) -> bool:
        """Whether nothing is left in it that could reach the next program."""
        if not (self.is_done and self._runs_python):
            return self.is_done
        return not any(self.scratch.iterdir()) and len(self.process.family()) == self._own_processes


class Runners:
    """Gives each thread a process of its own, since a confined process ends with the thread that started it."""

    def __init__(self, sandbox: Sandbox, script: Script) -> None:
        self._sandbox = sandbox
        self._script = script
        self._idle: dict[threading.Thread, SandboxRunner] = {}
        self._busy: set[SandboxRunner] = set()
        self._lock = threading.Lock()
        self._closed = False

    @contextmanager
    def runner(self) -> Iterator[SandboxRunner]:
        """Lend this thread's process for one job. It is replaced afterwards unless it is fresh."""
        with self._lock:
            for thread in [thread for thread in self._idle if not thread.is_alive()]:
                self._idle.pop(thread).close()
            runner = self._idle.pop(threading.current_thread(), None) or SandboxRunner(self._sandbox, self._script)
            self._busy.add(runner)
        is_fresh = False
        try:
            yield runner
            is_fresh = not self._closed and runner.is_fresh
        finally:
            with self._lock:
                self._busy.remove(runner)
                if is_fresh and not self._closed:
                    self._idle[threading.current_thread()] = runner
                else:
                    runner.close()

    def run(
        self, code: str, file: Path, variables: Mapping[str, str], dialect: str = "sqlite", *, is_a_look: bool = False
    ) -> ProgramExit:
        """Run a program on a database's file. `variables` holds each data frame's table, by its name in Python.

        A query that `is_a_look` gives the start of a result that is too large.
        """
        job = {
            "code": code,
            "file": str(file),
            "variables": dict(variables),
            "dialect": dialect,
            "is_a_look": is_a_look,
        }
        limits = {"most_values": MOST_VALUES, "most_characters": MOST_CHARACTERS, "mib": self._sandbox.limits.mib}
        with self.runner() as runner:
            runner.load({**job, **limits})
            try:
                ending = read_exit(runner.process.receive(time.monotonic() + runner.limits.seconds))
            except Stopped as stop:
                return read_exit({"status": stop.cause, "error": str(stop)})
            runner.is_done = ending.status != "limit"
            return ending

    def close_idle(self) -> None:
        """End the processes that have no job."""
        with self._lock:
            while self._idle:
                self._idle.popitem()[1].close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for runner in self._busy:
                runner.process.kill()
        self.close_idle()
