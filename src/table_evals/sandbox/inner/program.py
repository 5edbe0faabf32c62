"""Runs one program as SciTaRC's authors do, with some modules bound in advance, and reports what it printed."""

import io
import os
import re
import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

_BOUND = {"pd": "pandas", "np": "numpy", "numpy": "numpy", "math": "math", "re": "re", "json": "json"}


def main(receive: Callable[[], Any], send: Callable[[dict[str, Any]], None]) -> None:
    job, printed, process = receive(), bytearray(), os.getpid()

    class Output(io.RawIOBase):
        def writable(self) -> bool:
            return True

        def write(self, data: Any) -> int:
            printed.extend(data)
            if len(printed) > job["most_output"]:  # not an exception, which the program could catch
                send({"status": "limit", "error": f"it printed more than {job['most_output'] >> 20} MiB"})
                os._exit(0)
            return len(data)

    warnings.simplefilter("ignore")
    # pandas takes most of a second to import, so a name is bound only if the program uses it.
    names = {name: import_module(module) for name, module in _BOUND.items() if re.search(rf"\b{name}\b", job["code"])}
    send({"ready": True})
    sys.stdout = io.TextIOWrapper(Output(), encoding="utf-8", errors="replace", write_through=True)
    os.dup2(1, 2)
    status, error = "ok", ""
    try:
        exec(compile(job["code"], "program.py", "exec"), {**names, "__name__": job["name"]})
    except SystemExit as stop:
        status, error = ("exit", "") if stop.code in (0, None) else ("error", f"SystemExit: {stop.code}")
    except MemoryError:
        status, error = "limit", "it ran out of memory"
    except BaseException as fault:
        kind = "SyntaxError" if isinstance(fault, SyntaxError) else type(fault).__name__
        status, error = "error", f"{kind}: {fault}"[:1000]
    if os.getpid() == process:  # and not a fork that ran off the end
        send({"status": status, "output": printed.decode(errors="replace"), "error": error})
