"""The first code in a sandboxed process: sets limits, confines itself, and runs a script.

Arguments: the settings as JSON, the source of `landlock.py` or nothing, and the script's source.
"""

import json
import os
import resource
import signal
import site
import sys
from typing import Any

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def supervise(parent: int) -> None:
    """Fork, and stay behind to end the whole process group when the script or the evaluation ends."""

    def end_group(*_: object) -> None:
        os.killpg(0, signal.SIGKILL)

    signal.signal(signal.SIGTERM, end_group)
    if sys.platform == "linux":
        import ctypes

        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans stay in our tree, where they are counted
    if os.getppid() != parent:
        end_group()
    if child := os.fork():
        while os.wait()[0] != child:
            pass
        end_group()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def limit(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))


def main() -> None:
    settings, landlock, script = json.loads(sys.argv[1]), sys.argv[2], sys.argv[3]
    del sys.argv[1:]
    if settings["kind"] != "bwrap":  # which does this by a process namespace
        supervise(settings["parent"])
    if sys.platform == "linux":
        limit(resource.RLIMIT_AS, settings["memory"])
    limit(resource.RLIMIT_FSIZE, settings["file_size"])
    limit(resource.RLIMIT_CORE, 0)
    if landlock:
        names: dict[str, Any] = {}
        exec(landlock, names)
        names["confine"](settings["readable"], os.getcwd())
    sys.path += settings["path"]
    site.setquit()

    # The script talks to us on copies of the standard streams. A model's code gets empty ones.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    dumps, loads = json.dumps, json.loads  # kept, since the code can replace them in the module

    def send(message: dict[str, Any]) -> None:
        outgoing.write(dumps(message).encode() + b"\n")
        outgoing.flush()

    names = {"__name__": "sandbox"}
    exec(script, names)
    names["main"](lambda: loads(incoming.readline()), send)
    os._exit(0)


if __name__ == "__main__":
    main()
