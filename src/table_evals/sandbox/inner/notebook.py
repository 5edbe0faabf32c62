"""Runs one step of an agent's Python after another. Each runs in a fork, and an item's variables wait in a file.

So an agent that waits for its model holds no process, and a step that crashes changes no variable. Where a variable
cannot be pickled, as a generator cannot, the item's earlier steps are run again to make it.
"""

import ast
import io
import json
import math
import os
import pickle
import random
import re
import shutil
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

_FILE_NAME = "<step>"
_OWN_FILES = (_FILE_NAME, "<dynamic")  # cloudpickle renames the file of a function from an earlier step
_MOST_STATE = 2**26  # bytes of an item's variables. Larger ones are made again
_MOST_DATA = 2**22  # of each variable that keeps its value even then
_DATA_MODULES = ("builtins", "collections", "datetime", "decimal", "numpy", "pandas", "uuid")
# A model copies its answer from what is printed, so no number may lose digits there.
_DISPLAY = {
    "max_rows": 60, "min_rows": 20, "max_columns": 50, "width": 250, "max_colwidth": 100,
    "float_format": "{:.15g}".format,
}  # fmt: skip

StepMessage = Mapping[str, object]
Tables = dict[str, pd.DataFrame]


class _Bounded(io.BytesIO):
    def __init__(self, most: int) -> None:
        super().__init__()
        self._most = most

    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > self._most:
            raise OverflowError
        return super().write(data)


class _Pickler(cloudpickle.Pickler):
    """Leaves out what each step has anyway: the namespace that functions look into, and the unchanged tables."""

    def __init__(self, file: io.BytesIO, names: dict[str, object], unchanged: Tables) -> None:
        super().__init__(file)
        self._namespace = self.globals_ref[id(names)] = {"__name__": "__main__"}
        self._known = {id(frame): f"table {name}" for name, frame in unchanged.items()}
        self._known[id(self._namespace)] = "namespace"

    def persistent_id(self, value: object) -> str | None:
        return self._known.get(id(value))

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, io.IOBase) and value.closed:  # as `with open(...) as file` leaves one
            return io.StringIO, (), (), None, None, lambda file, _: file.close()
        return super().reducer_override(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: Any, names: dict[str, object], tables: Tables) -> None:
        super().__init__(file)
        self._known = {"namespace": names, **{f"table {name}": frame for name, frame in tables.items()}}

    def persistent_load(self, name: str) -> object:
        return self._known[name]


class _Session:
    """One item's Python. Its folder holds the file `state`, and the folder `files` that the code works in."""

    def __init__(self, job: Any, loaded: Tables) -> None:
        self._job = job
        self._loaded = loaded
        self._state = os.path.abspath(os.path.join(job["folder"], "state"))
        self._files = os.path.abspath(os.path.join(job["folder"], "files"))
        self._tables = {name: frame.copy() for name, frame in loaded.items()}
        self._names: dict[str, object] = {}

    def _enter_folder(self) -> None:
        os.makedirs(self._files, exist_ok=True)
        os.chdir(self._files)
        os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = self._files

    def _replay(self) -> None:
        """Start afresh, and run the earlier steps."""
        shutil.rmtree(self._files, ignore_errors=True)
        self._enter_folder()
        for path in self._job["inputs"]:
            shutil.copyfile(path, os.path.basename(path))
        random.seed(0)
        np.random.seed(0)
        self._names.clear()
        self._names |= {"__name__": "__main__", "pd": pd, "np": np, "math": math, "re": re, "json": json}
        self._names["display"] = print
        self._names |= {variable: self._tables[table] for variable, table in self._job["variables"].items()}
        self._names["tables"] = dict(self._tables)
        for code in self._job["history"]:
            self.run(code)

    def _load(self, file: Any, *, is_whole: bool) -> None:
        variables, folder, display, of_random, of_numpy = _Unpickler(file, self._names, self._tables).load()
        if is_whole:
            self._names |= variables
        else:
            for name, data in variables.items():
                if data != self._pickled(self._names.get(name), {}, _MOST_DATA):  # else what shares it would no longer
                    self._names[name] = _Unpickler(io.BytesIO(data), self._names, self._tables).load()
        for name, value in display.items():
            pd.set_option(f"display.{name}", value)
        random.setstate(of_random)
        np.random.set_state(of_numpy)
        with suppress(OSError):
            os.chdir(os.path.join(self._files, folder))

    def restore(self) -> None:
        """Bring the variables to where the earlier steps left them."""
        history = self._job["history"]
        with suppress(Exception), open(self._state, "rb") as file:  # unpickling runs the code's own methods
            steps, is_whole = json.loads(file.readline())
            if history and steps == len(history):
                if is_whole:
                    self._enter_folder()
                    _import_submodules(history)
                else:  # what was pickled then wins, since a clock or a random id would now give another value
                    self._replay()
                self._load(file, is_whole=is_whole)
                return
        self._replay()

    def run(self, code: str) -> StepMessage:
        """Run a step as a notebook does, which shows the value of its last line."""
        try:
            program = ast.parse(code, _FILE_NAME)
            last = program.body.pop() if program.body and isinstance(program.body[-1], ast.Expr) else None
            exec(compile(program, _FILE_NAME, "exec"), self._names)
            if isinstance(last, ast.Expr):
                value = eval(compile(ast.Expression(last.value), _FILE_NAME, "eval"), self._names)
                if value is not None:
                    print(value)
        except MemoryError:
            return {"status": "limit", "error": "it ran out of memory"}
        except BaseException as fault:
            if not (isinstance(fault, SystemExit) and fault.code in (0, None)):
                return {"status": "error", "error": _explained(fault)}
        return {"status": "ok"}

    def _pickled(self, value: object, unchanged: Tables, most: int = _MOST_STATE) -> bytes | None:
        file = _Bounded(most)
        try:
            _Pickler(file, self._names, unchanged).dump(value)
        except Exception:  # each type refuses in its own way
            return None
        return file.getvalue()

    def save(self) -> None:
        unchanged = {name: frame for name, frame in self._tables.items() if _is_same(frame, self._loaded[name])}
        variables = {name: value for name, value in self._names.items() if name != "__builtins__"}
        display = {name: pd.get_option(f"display.{name}") for name in _DISPLAY}
        rest = (os.path.relpath(os.getcwd(), self._files), display, random.getstate(), np.random.get_state())
        data = self._pickled((variables, *rest), unchanged)
        is_whole = data is not None
        if not is_whole:
            each = {name: self._pickled(value, {}, _MOST_DATA) for name, value in variables.items() if _is_data(value)}
            kept = {name: pickled for name, pickled in each.items() if pickled}
            data = self._pickled((kept, *rest), unchanged)
        if data is not None:
            with open(f"{self._state}.new", "wb") as file:
                file.write(json.dumps([len(self._job["history"]) + 1, is_whole]).encode() + b"\n" + data)
            os.replace(f"{self._state}.new", self._state)


def _is_data(value: object) -> bool:
    """Say whether a value is of a kind that a clock or a random number can decide, unlike a function or a module."""
    return type(value).__module__.partition(".")[0] in _DATA_MODULES and not (
        callable(value) or isinstance(value, ModuleType)
    )


def _is_same(frame: pd.DataFrame, loaded: pd.DataFrame) -> bool:
    has_same_labels = frame.index.identical(loaded.index) and frame.columns.identical(loaded.columns)
    return has_same_labels and not frame.attrs and frame.equals(loaded)


def _import_submodules(history: Sequence[str]) -> None:
    """After `import xml.dom`, the variable `xml` alone would not bring `dom` back."""
    for code in history:
        with suppress(Exception):
            for node in ast.walk(ast.parse(code)):
                for alias in node.names if isinstance(node, ast.Import) else ():
                    if "." in alias.name and not alias.asname:
                        import_module(alias.name)


def _explained(fault: BaseException) -> str:
    if isinstance(fault, SyntaxError):
        return f"SyntaxError in line {fault.lineno}: {fault.msg}"
    frames = [frame for frame in traceback.extract_tb(fault.__traceback__) if frame.filename.startswith(_OWN_FILES)]
    place = f" in line {frames[0].lineno}" if frames else ""
    if frames[1:] and frames[-1].name.isidentifier():
        place += f", inside {frames[-1].name}()"
    return f"{type(fault).__name__}{place}: {fault}"[:1000]


def _printed(output: int, most: int) -> StepMessage:
    """Return the two ends of what was printed, of at most so many bytes each, and the bytes between them."""
    for stream in (sys.__stdout__, sys.stdout, sys.stderr):
        with suppress(Exception):  # the code may have closed it, or put anything in its place
            stream.flush()  # type: ignore[union-attr]
    size = os.fstat(output).st_size
    left_out = max(size - 2 * most, 0)
    data = os.pread(output, most, 0) + os.pread(output, most, most + left_out)
    return {"output": data.decode(errors="replace"), "left_out": left_out}


def _step(job: Any, loaded: Tables) -> Iterator[StepMessage]:
    """Yield a message when the step starts, its result, and a message when its variables are saved."""
    output, name = tempfile.mkstemp()  # a file, since a full pipe would block the step
    os.unlink(name)
    session = _Session(job, loaded)
    session.restore()
    sys.stdout.flush()
    for stream in (1, 2):
        os.dup2(output, stream)
    warnings.simplefilter("default")  # such as pandas', that an assignment has changed nothing
    for quiet in (DeprecationWarning, ResourceWarning, ImportWarning):
        warnings.simplefilter("ignore", quiet)
    yield {"ready": True}
    ending = session.run(job["code"])
    yield {**ending, **_printed(output, job["most_bytes"])}
    if ending["status"] != "limit":
        session.save()
    yield {"saved": True}


def _pass_on(child: int, reading: int, send: Callable[[StepMessage], None]) -> None:
    """Pass on the three messages of a step's fork. In place of one that never comes, say that the fork has died."""
    with open(reading, "rb") as messages:
        for is_last in (False, False, True):
            passed: object = None
            with suppress(ValueError, RecursionError):
                passed = json.loads(messages.readline(2**20))
            if is_last:
                os.waitpid(child, 0)
            send(passed if isinstance(passed, dict) else {"status": "crash", "error": "Python crashed or was ended"})


def main(receive: Callable[[], Any], send: Callable[[StepMessage], None]) -> None:
    """For each job, load its tables and say so, and then run its step. A job brings the script that loads and forks."""
    warnings.simplefilter("ignore")
    for name, value in _DISPLAY.items():
        pd.set_option(f"display.{name}", value)
    np.set_printoptions(precision=12, suppress=True)
    str(pd.DataFrame({"a": [1], "b": ["c"]}).describe())  # so that no fork pays for the imports
    library: dict[str, Callable[..., Any]] = {}
    kept: dict[str, Tables] = {}
    while True:
        job = receive()
        if not library:
            exec(job["frames"], library)
        loaded = library["load_frames"](kept, job["file"])
        send({"ready": True})
        child, reading = library["start_fork"](_step(job, loaded))
        _pass_on(child, reading, send)
