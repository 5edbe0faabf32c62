"""Removes an evaluation's scratch folders after it has ended, however it ended.

SIGTERM and SIGKILL run no `finally` block, and under `lm_eval` the signal handlers are not ours to set. So a small
shell waits on a pipe that only the evaluation holds open, and the kernel closes that pipe when the evaluation dies.
"""

import os
import secrets
import subprocess
import threading
from dataclasses import dataclass

# It ignores signals because a scheduler may send them to every process of a job. It tries more than once because a
# dying program may still be writing, or may have left a folder that its owner cannot enter.
_SCRIPT = """
trap '' HUP INT TERM USR1 USR2
exec 3<&0
{
    read -r nothing <&3
    rm -rf -- "$1"* && exit
    for attempt in 1 2 3; do
        sleep 1
        find "$1"* -type d ! -perm -700 -exec chmod u+rwx {} ';'
        rm -rf -- "$1"* && exit
    done
} &
"""


@dataclass(frozen=True, slots=True)
class _Janitor:
    prefix: str  # of the names that it removes
    pipe: int  # never written to


_janitors: dict[str, _Janitor] = {}  # by the folder that each looks after
_lock = threading.Lock()


def _start(parent: str) -> _Janitor:
    prefix = f"table-evals-{secrets.token_hex(6)}-"
    reading, writing = os.pipe()
    try:
        subprocess.run(
            ["/bin/sh", "-c", _SCRIPT, "table-evals-janitor", os.path.join(parent, prefix)],
            stdin=reading,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
            start_new_session=True,
            check=True,
        )
    except BaseException:
        os.close(writing)
        raise
    finally:
        os.close(reading)
    return _Janitor(prefix=prefix, pipe=writing)


def swept_prefix(parent: str) -> str:
    """Return a prefix for names in `parent`, an absolute path. What has it is removed when this process ends."""
    if os.name != "posix":
        return "table-evals-"
    with _lock:
        if parent not in _janitors:
            _janitors[parent] = _start(parent)
        return _janitors[parent].prefix


def _let_go() -> None:
    """Close a fork's copies of the pipes, or a worker that outlives the evaluation would keep the janitor waiting."""
    global _lock
    _lock = threading.Lock()  # another thread may have held it at the fork
    for janitor in _janitors.values():
        os.close(janitor.pipe)
    _janitors.clear()


if os.name == "posix":
    os.register_at_fork(after_in_child=_let_go)
