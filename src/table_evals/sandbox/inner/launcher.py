"""The first code in a sandboxed process: sets limits, confines itself, and runs a script.

Arguments: the settings as JSON; the sources of `landlock.py` (or nothing), `stand_ins.py`, `streams.py` and the script;
and the descriptor for what the code prints.
"""

import _thread
import json
import os
import resource
import signal
import site
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

JsonObject = dict[str, Any]  # a message on the pipe. Nothing of ours can be imported inside the sandbox

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def pass_on_signals(requests: int) -> None:
    """Send the signals that the code asks for, but only to its own processes."""
    group = os.getpid()
    ourselves = (group, _thread.get_native_id())  # a signal to a thread's id reaches its whole process
    with open(requests, "rb") as pipe:
        while len(request := pipe.read(8)) == 8:
            pid, number = struct.unpack("ii", request)
            with suppress(OSError):
                if pid > 0 and pid not in ourselves and os.getpgid(pid) == group:
                    os.kill(pid, number)


def supervise(parent: int, *, with_relay: bool) -> int | None:
    """Fork, and stay behind to end the whole process group when the script or the evaluation ends.

    Returns in the fork. With `with_relay` it returns a pipe that leads to `pass_on_signals`.
    """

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
    requests, relay = os.pipe()
    if child := os.fork():
        if with_relay:
            _thread.start_new_thread(pass_on_signals, (requests,))
        while os.wait()[0] != child:
            pass
        end_group()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.close(requests)
    if with_relay:
        return relay
    os.close(relay)
    return None


def limit(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))


def load(source: str, name: str) -> Callable[..., None]:
    """Run one of the scripts that were passed as text, and return its function of that name."""
    script = ModuleType("sandbox")
    exec(source, vars(script))
    function: Callable[..., None] = getattr(script, name)
    return function


def main() -> None:
    settings = json.loads(sys.argv[1])
    landlock, stand_ins, streams, script = sys.argv[2:6]
    output = int(sys.argv[6])
    del sys.argv[1:]
    relay = None
    if settings["kind"] != "bwrap":  # which does this by a process namespace
        relay = supervise(settings["parent"], with_relay=bool(landlock))
    if sys.platform == "linux":
        limit(resource.RLIMIT_AS, settings["memory"])
    limit(resource.RLIMIT_FSIZE, settings["file_size"])
    limit(resource.RLIMIT_CORE, 0)
    if landlock:
        load(landlock, "confine")(settings["readable"], os.getcwd())
    sys.path += settings["path"]
    site.setquit()
    load(stand_ins, "install")(settings["kind"], settings["cores"], relay)

    # The script talks to us on copies of the standard streams. A model's code gets no input, and its own output.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(output, 1)
    os.close(output)
    load(streams, "install")()
    dumps, loads = json.dumps, json.loads  # kept, since the code can replace them in the module

    def send(message: JsonObject) -> None:
        outgoing.write(dumps(message).encode() + b"\n")
        outgoing.flush()

    load(script, "main")(lambda: loads(incoming.readline()), send)
    os._exit(0)


if __name__ == "__main__":
    main()
