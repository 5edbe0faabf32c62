"""Runs one Python program after another on data frames. Each runs in a fork, so none can change another's tables."""

import ast
import datetime
import json
import math
import os
import re
import sqlite3
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, suppress
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from types import FunctionType
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

_KEPT_CELLS = 5_000_000  # of frames that the present program does not need
_NOTHING = object()

FrameMessage = Mapping[str, object]
Frames = dict[str, pd.DataFrame]


class _TooLarge(Exception):
    pass


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _column(database: sqlite3.Connection, table: str, name: str, kind: str) -> pd.Series:
    cells = [cell for (cell,) in database.execute(f"SELECT {_quoted(name)} FROM {_quoted(table)}")]
    whole = "Int64" if None in cells else "int64"
    return pd.Series(cells, dtype={"INTEGER": whole, "REAL": "float64", "NUMERIC": "object"}.get(kind))


def _read(path: str) -> Frames:
    frames = {}
    with closing(sqlite3.connect(f"file:{quote(path)}?mode=ro&immutable=1", uri=True)) as database:
        for (table,) in database.execute("SELECT name FROM sqlite_master ORDER BY rowid").fetchall():
            columns = database.execute("SELECT name, type FROM pragma_table_info(?)", [table]).fetchall()
            frames[table] = pd.DataFrame({name: _column(database, table, name, kind) for name, kind in columns})
    return frames


def load_frames(kept: dict[str, Frames], path: str) -> Frames:
    """Return a file's tables, which are `kept` for the next job. `notebook.py` uses this too."""
    found = kept.pop(path, None)
    while sum(frame.size for frames in kept.values() for frame in frames.values()) > _KEPT_CELLS:
        del kept[next(iter(kept))]
    kept[path] = _read(path) if found is None else found
    return kept[path]


# From a Python value to rows


def _cell(value: Any) -> object:
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, np.datetime64 | datetime.datetime):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    if isinstance(value, np.timedelta64 | datetime.timedelta):
        span = pd.Timedelta(value)
        return span.days if span == pd.Timedelta(days=span.days) else str(span)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float | Decimal | Fraction):
        return None if math.isnan(value) else float(value)
    if callable(value):
        raise TypeError(f"the answer is a {type(value).__name__}, and not a value")
    return value if isinstance(value, bool | int) else str(value)


def _is_many(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Collection | Iterator) and not isinstance(value, str | bytes)


def _parts(value: Any, most: int) -> list[Any]:
    if isinstance(value, pd.DataFrame):
        value = value.itertuples(index=False, name=None)
    elif isinstance(value, Mapping):
        value = value.values()
    parts = list(islice(value, most + 1))
    if len(parts) > most:
        raise _TooLarge
    is_unordered = isinstance(value, set | frozenset)
    return sorted(parts, key=str) if is_unordered else parts


def _row(value: Any, most: int) -> list[object]:
    if not _is_many(value):
        return [_cell(value[()] if isinstance(value, np.ndarray) else value)]
    row: list[object] = []
    for part in _parts(value, most):
        row += _row(part, most - len(row))
        if len(row) > most:
            raise _TooLarge
    return row


def _result(value: Any, job: Any) -> FrameMessage:
    """A named index, as `groupby` leaves one, is part of the answer, as it is in SQL."""
    most = job["most_values"]
    columns: list[str] = []
    if isinstance(value, pd.Series | pd.DataFrame) and any(value.index.names):
        value = value.reset_index(allow_duplicates=True)
    if isinstance(value, pd.DataFrame):
        columns = [str(name) for name in value.columns]
    elif isinstance(value, pd.Series) and len(value) > 1 and value.index.inferred_type == "string":
        columns = list(value.index)  # one row of a frame
        value = [value]
    keyed = isinstance(value, Mapping)
    rows = []
    size = 0
    for part in _parts(value.items() if keyed else value, most) if _is_many(value) else [value]:
        rows.append(_row(part, most))
        size += len(rows[-1])
        if size > most:
            raise _TooLarge
    if sum(len(cell) for row in rows for cell in row if isinstance(cell, str)) > job["most_characters"]:
        raise _TooLarge
    return {"status": "ok", "columns": columns, "rows": rows, "keyed": keyed}


# Running a program


def _execute(code: str, names: dict[str, object]) -> object:
    """Return the variable `answer`, or else the last line's value."""
    program = ast.parse(code, "program.py")
    last = program.body.pop() if program.body and isinstance(program.body[-1], ast.Expr) else None
    value = None
    try:
        exec(compile(program, "program.py", "exec"), names)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), "program.py", "eval"), names)
    except SystemExit as stop:
        if stop.code not in (0, None):
            raise
    if "answer" in names and not isinstance(names["answer"], FunctionType):
        return names["answer"]
    return _NOTHING if value is None else value


class _Printer:
    """Stands in for `print`. It keeps what the latest line to call it has printed, as a loop prints several values."""

    def __init__(self) -> None:
        self.values: list[object] = []
        self._line = 0

    def __call__(self, *values: object, **options: Any) -> None:
        if not values:
            return
        line = sys._getframe(1).f_lineno
        if line != self._line:
            self.values = []
        self._line = line
        self.values.append(values[0] if len(values) == 1 else " ".join(map(str, values)))

    def answer(self, result: object) -> object:
        """Return what was printed, or the variable `result` if that was only put into words."""
        if not self.values:
            return result
        printed = self.values[0] if len(self.values) == 1 else self.values
        return result if isinstance(printed, str) and result is not _NOTHING and str(result) in printed else printed


def _run(job: Any, frames: Frames) -> FrameMessage:
    printer = _Printer()
    names: dict[str, object] = {"__name__": "__main__", "pd": pd, "np": np, "math": math, "re": re, "json": json}
    names |= {variable: frames[table] for variable, table in job["variables"].items()}
    names |= {"tables": frames, "print": printer}
    try:
        value = _execute(job["code"], names)
        if value is _NOTHING:
            value = printer.answer(names.get("result", _NOTHING))
        if value is _NOTHING:
            return {"status": "no output", "error": "it did not set `answer`"}
        return _result(value, job)
    except _TooLarge:
        return {"status": "too large"}
    except MemoryError:
        return {"status": "limit", "error": "it ran out of memory"}
    except BaseException as fault:
        return {"status": "error", "error": f"{type(fault).__name__}: {fault}"}


def start_fork(messages: Iterator[FrameMessage]) -> tuple[int, int]:
    """Run a generator in a fork, which writes each message to a pipe as a line. Return the fork's id and the pipe."""
    dumps = json.dumps  # kept, since the program can replace it in the module
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.closerange(3, writing)  # the channel to the evaluation is among these
            os.closerange(writing + 1, 1024)
            for stream in (1, 2):
                os.dup2(0, stream)  # 0 is /dev/null
            process = os.getpid()
            for message in messages:
                if os.getpid() != process:  # a fork that ran off the end
                    break
                with open(writing, "w", encoding="utf-8", closefd=False) as pipe:
                    pipe.write(dumps(message) + "\n")
        finally:
            os._exit(0)
    os.close(writing)
    return child, reading


def _in_a_fork(job: Any, frames: Frames) -> FrameMessage:
    def result() -> Iterator[FrameMessage]:
        yield _run(job, frames)

    child, reading = start_fork(result())
    with open(reading, "rb") as answers:
        received = answers.readline(16 * job["most_characters"])
    os.waitpid(child, 0)
    with suppress(ValueError, RecursionError):
        message = json.loads(received)
        if isinstance(message, dict):
            return message
    return {"status": "error", "error": "it ended with no result that can be read"}


def main(receive: Callable[[], Any], send: Callable[[FrameMessage], None]) -> None:
    """For each job, load its tables, say when its time starts, and then send its result."""
    warnings.simplefilter("ignore")
    kept: dict[str, Frames] = {}
    while True:
        job = receive()
        frames = load_frames(kept, job["file"])
        send({"ready": True})
        send(_in_a_fork(job, frames))
