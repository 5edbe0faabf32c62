"""A confined process: lines of JSON in and out, and a watch on the limits that the kernel cannot keep."""

import io
import json
import os
import selectors
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from table_evals.files import JsonObject
from table_evals.sandbox.janitor import swept_prefix

if TYPE_CHECKING:
    import psutil

PROGRAM_SECONDS = 30
PROGRAM_MIB = 4096
_WATCH_EVERY = 0.1  # seconds
_MOST_FILES = 10_000


@dataclass(frozen=True, slots=True)
class Limits:
    seconds: float = PROGRAM_SECONDS
    mib: int = PROGRAM_MIB  # of memory
    processes: int = 32
    file_mib: int = 1024  # of each file, and of the scratch folder
    output_mib: int = 16

    @property
    def too_much_written(self) -> str:
        return f"it wrote more than {self.file_mib} MiB or {_MOST_FILES:,} files"


class Stopped(Exception):
    """The process was ended, or ended itself. `cause` is time-out, limit or error."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Make an empty folder, and remove it afterwards, even if this process is killed."""
    parent = os.path.realpath(tempfile.gettempdir())
    folder = Path(tempfile.mkdtemp(prefix=swept_prefix(parent), dir=parent))
    try:
        yield folder
    finally:
        with suppress(RecursionError):  # a program can nest folders deeper than Python can follow
            shutil.rmtree(folder, ignore_errors=True)


def is_overfull(folder: Path, most_bytes: int) -> bool:
    """Say whether a folder holds too many bytes or files."""
    folders, count, size = [str(folder)], 0, 0
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
                if count > _MOST_FILES or size > most_bytes:
                    return True
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return False


class Process:
    """Runs `command` with one more argument: the descriptor to which it should write what the code prints."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], scratch: Path, limits: Limits) -> None:
        self._scratch, self._limits = scratch, limits
        self._received, self._errors, self._unsent = bytearray(), b"", b""
        pipe = subprocess.PIPE
        self._printed = bytearray()
        self._prints, their_end = os.pipe()
        try:
            self._child = subprocess.Popen(
                [*command, str(their_end)],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                pass_fds=[their_end],
                env=environment,
                cwd=scratch,
                start_new_session=True,
            )
        except BaseException:
            os.close(self._prints)
            raise
        finally:
            os.close(their_end)
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._pipes = (self._child.stdin, self._child.stdout, self._child.stderr, io.FileIO(self._prints))
        self._in, self._out, self._err = (pipe.fileno() for pipe in self._pipes[:3])
        os.set_blocking(self._prints, False)
        os.set_blocking(self._in, False)
        self._selector = selectors.DefaultSelector()
        for descriptor in (self._out, self._err, self._prints):
            self._selector.register(descriptor, selectors.EVENT_READ)

    def send(self, message: JsonObject) -> None:
        """Queue a message. `receive` writes it, so that a process which never reads cannot block us."""
        if not self._unsent:
            self._selector.register(self._in, selectors.EVENT_WRITE)
        self._unsent += json.dumps(message).encode() + b"\n"

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._in, self._unsent[: 2**16]) :]
        except BrokenPipeError:
            self._unsent = b""
        if not self._unsent:
            self._selector.unregister(self._in)

    def _keep(self, data: bytes) -> None:
        self._printed += data
        if len(self._printed) > self._limits.output_mib * 2**20:
            raise Stopped("limit", f"it printed more than {self._limits.output_mib} MiB")

    def printed(self) -> str:
        """Return what the code and its children have printed so far. Raises `Stopped` if it is too much."""
        with suppress(BlockingIOError):
            self._keep(os.read(self._prints, 2**20))  # all that a pipe can hold
        return self._printed.decode(errors="replace")

    def _exchange(self) -> None:
        for key, _ in self._selector.select(_WATCH_EVERY):
            if key.fd == self._in:
                self._write()
            elif not (data := os.read(key.fd, 2**20)):
                self._selector.unregister(key.fd)
            elif key.fd == self._out:
                self._received += data
            elif key.fd == self._prints:
                self._keep(data)
            else:
                self._errors = (self._errors + data)[-2000:]

    def family(self) -> list["psutil.Process"]:
        """Return the processes that it has started, and theirs."""
        import psutil

        with suppress(psutil.Error):
            return list(psutil.Process(self._child.pid).children(recursive=True))
        return []

    def _watch(self) -> None:
        import psutil

        limits, memory = self._limits, 0
        family = self.family()
        if len(family) > limits.processes:
            raise Stopped("limit", f"it started more than {limits.processes} processes")
        for member in family:
            with suppress(psutil.Error):
                memory += member.memory_info().rss
        if memory > limits.mib * 2**20:
            raise Stopped("limit", f"it used more than {limits.mib} MiB of memory")
        if is_overfull(self._scratch, limits.file_mib * 2**20):
            raise Stopped("limit", limits.too_much_written)

    def receive(self, deadline: float) -> JsonObject:
        """Return the next message. Raises `Stopped` at the deadline, at a limit, or if the process ends."""
        searched, watched = 0, time.monotonic()
        while (end := self._received.find(b"\n", searched)) < 0:
            if (searched := len(self._received)) > 8 * self._limits.output_mib * 2**20:  # JSON can be longer
                raise Stopped("limit", f"it printed more than {self._limits.output_mib} MiB")
            if not {self._out, self._err} & set(self._selector.get_map()):
                last = self._errors.decode(errors="replace").strip().rpartition("\n")[2]
                raise Stopped("error", last or "the process died")
            if (now := time.monotonic()) > deadline:
                raise Stopped("time-out", f"it ran past the limit of {self._limits.seconds:g} seconds")
            if now - watched > _WATCH_EVERY:
                self._watch()
                watched = time.monotonic()
            self._exchange()
        line, self._received = self._received[:end], self._received[end + 1 :]
        with suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(line), dict):
                return message
        raise Stopped("error", "the process wrote to the sandbox's own channel")

    def kill(self) -> None:
        """End the process and all that it started. Safe from any thread."""
        if self._child.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._child.wait()
        self._selector.close()
        for pipe in self._pipes:
            pipe.close()
