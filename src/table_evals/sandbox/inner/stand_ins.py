"""Lets ordinary Python work without what the sandbox withholds: /dev/shm, changes of attributes, and signals.

Nothing here confines anything. Code that goes round a stand-in meets the kernel's refusal.
"""

import _multiprocessing
import os
import struct
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

_SEMAPHORE_BYTES = 256  # more than any C library's sem_t


class _AfterImport:
    """Adapts a module when it is first imported. Importing it in advance would slow every program's start."""

    def __init__(self, name: str, adapt: Callable[[Any], None]) -> None:
        self._name = name
        self._adapt = adapt

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == self._name else None
        if spec is None:
            return None
        loader: Any = spec.loader
        load = loader.exec_module

        def load_and_adapt(module: Any) -> None:
            load(module)
            self._adapt(module)

        loader.exec_module = load_and_adapt
        return spec


def _always_fork(context: Any) -> None:
    """The other ways to start a worker import the program's file again, and there is no such file."""
    fork = context._concrete_contexts["fork"]
    context._concrete_contexts.update(spawn=fork, forkserver=fork)
    context._default_context._default_context = fork


class _SemLock(_multiprocessing.SemLock):
    """A lock in memory that forks share, which counts towards the memory limit, and not in /dev/shm."""

    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
        import ctypes
        import mmap

        if value < 0:
            raise ValueError("a semaphore's value must not be negative")
        memory = mmap.mmap(-1, _SEMAPHORE_BYTES)
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        sem_init = ctypes.CDLL(None, use_errno=True).sem_init
        if sem_init(ctypes.c_void_p(address), 1, value):  # 1: shared between processes
            raise OSError(ctypes.get_errno(), "cannot make a semaphore")
        lock: Any = cls._rebuild(address, kind, maxvalue, None)
        lock.memory = memory  # which must stay mapped as long as the lock lives
        return lock


def _unnamed_semaphores(synchronize: Any) -> None:
    synchronize._multiprocessing.SemLock = _SemLock


def _arrays_in_scratch(heap: Any) -> None:
    heap.Arena._dir_candidates = []  # leaves the temporary folder, which is the scratch folder


def _shared_memory_in_scratch(shared_memory: Any) -> None:
    def path(name: str) -> str:
        return os.path.join(os.environ["TMPDIR"], ".shm-" + name.lstrip("/"))

    shared_memory._posixshmem.shm_open = lambda name, flags, mode=0o777: os.open(path(name), flags, mode)
    shared_memory._posixshmem.shm_unlink = lambda name: os.unlink(path(name))
    # The tracker is one more process, to remove what the scratch folder takes with it anyway.
    shared_memory.resource_tracker.register = lambda name, kind: None
    shared_memory.resource_tracker.unregister = lambda name, kind: None


def _cap_cores(function: str, most: int) -> None:
    """A pool has a worker per core by default, which on a large machine would pass the limit on processes."""
    count = getattr(os, function, None)
    if count:
        setattr(os, function, lambda: min(count() or 1, most))


def _skip_in_scratch(function: str, scratch: str) -> None:
    """Make a refused change of attributes do nothing in the scratch folder, since `shutil.copy` ends with one."""
    change = getattr(os, function)

    def change_or_skip(path: Any, *args: Any, **kwargs: Any) -> None:
        try:
            change(path, *args, **kwargs)
        except PermissionError:
            name = f"/proc/self/fd/{path}" if isinstance(path, int) else os.fsdecode(path)
            if not (os.path.realpath(name) + os.sep).startswith(scratch + os.sep):
                raise
            os.stat(path)  # a missing file is still an error

    setattr(os, function, change_or_skip)


def _relay_signals(relay: int) -> None:
    """Before Linux 6.12 the filter refuses signals to a child, so ask the supervisor. A pool ends by sending them."""
    kill = os.kill

    def kill_or_ask(pid: int, number: int) -> None:
        try:
            kill(pid, number)
        except PermissionError:
            group = os.getpgrp()  # which is also the supervisor's id
            if pid <= 0 or pid == group or os.getpgid(pid) != group:
                raise
            os.write(relay, struct.pack("ii", pid, number))

    os.kill = kill_or_ask


def install(kind: str, most_cores: int, relay: int | None) -> None:
    """Put in place the stand-ins that this kind of sandbox needs. `relay` is the supervisor's pipe, if any."""
    adapters: dict[str, Callable[[Any], None]] = {"multiprocessing.context": _always_fork}
    if kind != "none":
        adapters["multiprocessing.synchronize"] = _unnamed_semaphores
        adapters["multiprocessing.heap"] = _arrays_in_scratch
        adapters["multiprocessing.shared_memory"] = _shared_memory_in_scratch
    for name, adapt in adapters.items():
        sys.meta_path.insert(0, _AfterImport(name, adapt))
    for function in ("cpu_count", "process_cpu_count"):
        _cap_cores(function, most_cores)
    if kind == "landlock":
        for function in ("chmod", "fchmod", "utime"):
            _skip_in_scratch(function, os.getcwd())
    if relay is not None:
        _relay_signals(relay)
