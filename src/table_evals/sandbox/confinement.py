"""Chooses a way to confine a Python process, and builds the command that starts one."""

import json
import logging
import os
import shutil
import site
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from table_evals.errors import SandboxError
from table_evals.files import cache_folder, data_folder
from table_evals.options import Options
from table_evals.sandbox.process import Limits, Process
from table_evals.sandbox.program import run_program

log = logging.getLogger(__name__)

_SYSTEM = (
    "/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo",
    "/etc/alternatives", "/etc/ld.so.cache",
)  # fmt: skip
# DuckDB looks up its share of the machine here. It fails on a file that it can see but not read, as under Landlock.
_CGROUPS = ("/proc/self/cgroup", "/sys/fs/cgroup")
_NO_SANDBOX = (
    "Install bubblewrap (Linux), or use a kernel with Landlock (5.13 or later). The option sandbox=none runs the "
    "model's code with all your rights: it can read your files, keys and the gold answers, and use the network. "
    "Choose it only inside a container or a machine that you can throw away."
)


@cache
def inner_source(name: str) -> str:
    """Return a script of `inner/`. It is passed as text, since our package may lie where the sandbox cannot see."""
    return (Path(__file__).parent / "inner" / f"{name}.py").read_text(encoding="utf-8")


def _import_paths() -> list[str]:
    """Return where libraries are installed: not the working folder, nor a project that is on the path."""
    usual = {*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("purelib")}
    return [
        p for p in sys.path if (p in usual or Path(p).name in ("site-packages", "dist-packages")) and Path(p).is_dir()
    ]


def _python_files() -> list[str]:
    prefixes = (sys.prefix, sys.base_prefix, sys.base_exec_prefix)
    inside = [os.path.join(prefix, name) for prefix in prefixes for name in ("lib", "lib64", "pyvenv.cfg")]
    paths = [*_SYSTEM, *inside, sysconfig.get_path("stdlib"), *_import_paths(), os.path.realpath(sys.executable)]
    return [path for path in dict.fromkeys(paths) if os.path.exists(path)]


@dataclass(frozen=True, slots=True)
class Sandbox:
    kind: str  # bwrap, landlock or none
    limits: Limits
    readable: Sequence[Path] = ()  # beyond Python's own files

    def _bwrap(self, scratch: Path, readable: list[str]) -> list[str]:
        command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        command += ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--remount-ro", "/dev"]
        for path in readable:
            command += ["--ro-bind", os.path.realpath(path), path]
        return [*command, "--bind", str(scratch), str(scratch), "--chdir", str(scratch), "--remount-ro", "/", "--"]

    def start(self, script: str, scratch: Path) -> Process:
        """Start one of `inner/`'s scripts, with `scratch` as its working folder."""
        readable = [*_python_files(), *map(str, self.readable)]
        if self.kind == "landlock" and script == "queries":
            readable += filter(os.path.exists, _CGROUPS)
        settings = {
            "kind": self.kind,
            "readable": readable,
            "path": _import_paths(),
            "memory": self.limits.mib * 2**20,
            "file_size": self.limits.file_mib * 2**20,
            "parent": os.getpid(),
            "cores": max(1, self.limits.processes // 4),  # leaves room for a few pools at once
        }
        sources = [inner_source(name) for name in ("launcher", "landlock", "stand_ins", "streams", script)]
        if self.kind != "landlock":
            sources[1] = ""
        python = os.path.realpath(sys.executable)
        command = [python, "-I", "-S", "-B", "-X", "utf8", "-c", sources[0], json.dumps(settings), *sources[1:]]
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        # joblib's workers are new Pythons, which would have neither our packages nor the stand-ins.
        threads["JOBLIB_MULTIPROCESSING"] = "0"
        # Arrow's own allocator reserves a gigabyte of addresses, which would count against the memory limit.
        allocators = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "2"}
        libraries = {"LD_LIBRARY_PATH": os.path.join(sys.base_prefix, "lib")}
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(scratch), "TMPDIR": str(scratch), "LANG": "C.UTF-8"}
        if self.kind == "none":  # hiding it would be a pretence: the code can read it from its parent
            environment = dict(os.environ) | {"TMPDIR": str(scratch)}
        if self.kind == "bwrap":
            command = self._bwrap(scratch, readable) + command
        return Process(command, environment | threads | allocators | libraries, scratch, self.limits)

    def fault(self, code: str = "pass") -> str | None:
        """Return why this code does not run here, or None if it does."""
        try:
            result = run_program(code, replace(self, limits=replace(self.limits, seconds=120)))
        except OSError as error:
            return str(error)
        return None if result.status == "ok" else result.error or result.status

    def check(self, code: str) -> None:
        """Raise if a broken sandbox would make every program fail, which would look like a model's score of 0."""
        if fault := self.fault(code):
            raise SandboxError(f"`{code}` fails in the {self.kind} sandbox: {fault}. Is `code_memory` too low?")


@cache
def _choose(wanted: str) -> str:
    if wanted == "none":
        log.warning("sandbox=none: the model's code runs with your rights, and can read the gold answers.")
        return wanted
    faults = {}
    for kind in ("bwrap", "landlock") if wanted == "auto" else (wanted,):
        fault = Sandbox(kind, Limits()).fault() if sys.platform == "linux" else "it needs Linux"
        if fault is None:
            log.info("The model's code runs in the %s sandbox.", kind)
            return kind
        faults[kind] = fault
    reasons = "; ".join(f"{kind}: {fault}" for kind, fault in faults.items())
    raise SandboxError(f"No sandbox works here ({reasons}). {_NO_SANDBOX}")


def from_options(options: Options, *, seconds: float, mib: int) -> Sandbox:
    kind = _choose(options.sandbox)
    for secret in (Path.home(), cache_folder(), data_folder()) if kind != "none" else ():
        for visible in _python_files():
            if secret and secret.resolve().is_relative_to(os.path.realpath(visible)):
                raise SandboxError(
                    f"{secret} lies inside {visible}, which a model's code must be able to read. Move it."
                )
    return Sandbox(kind, Limits(seconds=options.code_timeout or seconds, mib=options.code_memory or mib))
