"""Runs one program, with some modules bound in advance, and reports how it ended.

What it prints goes to descriptor 1, which the evaluation reads.
"""

import atexit
import builtins
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

# Published scores come from a runner that binds these, so a program that uses one without importing it must work.
_BOUND = {"pd": "pandas", "np": "numpy", "numpy": "numpy", "math": "math", "re": "re", "json": "json"}


def _new_module(name: str) -> ModuleType:
    """Return the program's module, placed where pickle looks for the program's own classes and functions."""
    module = ModuleType(name)
    sys.modules["__main__"] = module

    def find(attribute: str) -> Any:
        if attribute in vars(module) and not attribute.startswith("__"):
            return vars(module)[attribute]
        raise AttributeError(f"module 'builtins' has no attribute {attribute!r}")

    if name == "builtins":
        vars(builtins)["__getattr__"] = find
    return module


def _wait_for_workers() -> None:
    """Do as Python does at its exit: wait for the threads and `multiprocessing` workers that are not daemons."""
    threading: Any = sys.modules.get("threading")
    if threading:
        # Python ignores an error here too. A pool that is closing its pipe at this moment raises one now and then.
        with suppress(Exception):
            threading._shutdown()
    atexit._run_exitfuncs()


def _flush(output: os.stat_result) -> None:
    """Flush every stream that leads to the output, such as an `open(1, "w")` that was never closed."""
    for stream in (sys.__stdout__, sys.stdout):
        with suppress(Exception):  # the program may have closed it, or put anything in its place
            stream.flush()  # type: ignore[union-attr]
    kinds = (io.TextIOWrapper, io.BufferedWriter)
    with suppress(MemoryError):
        for found in gc.get_objects():
            if issubclass(type(found), kinds):
                with suppress(Exception):
                    if os.path.samestat(os.fstat(found.fileno()), output):
                        found.flush()


def _run(code: str, module: ModuleType) -> dict[str, str]:
    try:
        exec(compile(code, "program.py", "exec"), vars(module))
    except SystemExit as stop:
        if stop.code in (0, None):
            return {"status": "exit"}
        return {"status": "error", "error": f"SystemExit: {stop.code}"}
    except MemoryError:
        return {"status": "limit", "error": "it ran out of memory"}
    except BaseException as fault:
        kind = "SyntaxError" if isinstance(fault, SyntaxError) else type(fault).__name__
        return {"status": "error", "error": f"{kind}: {fault}"[:1000]}
    return {"status": "ok"}


def main(receive: Callable[[], Any], send: Callable[[Mapping[str, str | bool]], None]) -> None:
    """Receive a program, say when its time starts, run it, and send its status."""
    job = receive()
    process = os.getpid()
    output = os.fstat(1)
    warnings.simplefilter("ignore")
    module = _new_module(job["name"])
    # pandas takes most of a second to import, so a name is bound only if the program uses it.
    for name, library in _BOUND.items():
        if re.search(rf"\b{name}\b", job["code"]):
            setattr(module, name, import_module(library))
    gc.freeze()  # so that `_flush` searches only the program's objects
    send({"ready": True})
    os.dup2(0, 2)  # 0 is /dev/null
    ending = _run(job["code"], module)
    if "error" not in ending:
        _wait_for_workers()
    _flush(output)
    if os.getpid() == process:  # and not a fork that ran off the end
        send(ending)
