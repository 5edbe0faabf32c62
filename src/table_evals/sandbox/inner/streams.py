"""Keeps what Python prints in order with what its child processes print. All of it goes to descriptor 1."""

import io
import os
import sys
from contextlib import suppress
from typing import Any

_STARTS_A_PROCESS = {"os.system", "os.fork", "os.exec", "os.posix_spawn", "subprocess.Popen"}  # audit events


class _Stdout(io.TextIOWrapper):
    @property
    def buffer(self) -> Any:
        """Return the stream of bytes, after sending any unfinished line ahead of what will be written there."""
        self.flush()
        return super().buffer


def _flush_before_a_child(event: str, _: object) -> None:
    if event in _STARTS_A_PROCESS:
        for stream in (sys.__stdout__, sys.stdout):
            with suppress(Exception):  # the code may have closed it, or put anything in its place
                stream.flush()  # type: ignore[union-attr]


def _write_each_line() -> None:
    """A pool kills its workers, which would lose what a stream of the code's own making still held."""
    with suppress(Exception):
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]


def install() -> None:
    """Replace `sys.stdout`. It writes whole lines, so that those of two workers do not mix."""
    raw = io.FileIO(1, "w", closefd=False)
    sys.stdout = _Stdout(raw, encoding="utf-8", errors="replace", line_buffering=True)
    # This second name also keeps the stream open when the code wraps its buffer anew.
    sys.__stdout__ = sys.stdout  # type: ignore[misc]
    sys.addaudithook(_flush_before_a_child)
    os.register_at_fork(after_in_child=_write_each_line)
