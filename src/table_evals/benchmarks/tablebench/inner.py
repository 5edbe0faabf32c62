"""Runs one of a model's programs inside the sandbox, and prints what it gave as one line of JSON.

It is passed there as text, so it imports nothing of ours. It never gets the gold.
"""

import ast
import io
import json
import os
import re
import signal
import sys
from contextlib import redirect_stdout, suppress
from importlib import import_module
from types import CodeType
from typing import Any

_MOST_OUTPUT = 20_000  # characters, from each end
_MOST_VALUES = 10_000


def _out_of_time(*_: object) -> None:
    raise TimeoutError("it ran out of time")


def _run(code: str, names: dict[str, object], own_names: dict[str, object], seconds: float) -> tuple[str, str]:
    """Return what it printed, and its error."""
    printed = io.StringIO()
    error = ""
    signal.signal(signal.SIGALRM, _out_of_time)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with redirect_stdout(printed):
            exec(compile(code, "program.py", "exec"), names, own_names)
    except BaseException as fault:
        error = f"{type(fault).__name__}: {fault}"[:1000]
    signal.setitimer(signal.ITIMER_REAL, 0)
    output = printed.getvalue()
    return output if len(output) <= 2 * _MOST_OUTPUT else f"{output[:_MOST_OUTPUT]}\n{output[-_MOST_OUTPUT:]}", error


def _drawn(axes: Any, chart: str) -> list[Any]:
    if chart in ("bar", "waterfall"):
        return [patch.get_height() for patch in axes.patches]
    if chart == "hbar":
        return [patch.get_width() for patch in axes.patches]
    if chart in ("line", "radar"):
        return [
            value for line in axes.get_lines() for value in list(line.get_ydata())[: -1 if chart == "radar" else None]
        ]
    if chart == "scatter":
        return [point[1] for collection in axes.collections for point in collection.get_offsets()]
    if chart == "area":
        return [y for collection in axes.collections for _, y in collection.get_paths()[0].vertices if y != 0]
    return [(patch.theta2 - patch.theta1) / 360 for patch in axes.patches]


def _values(pyplot: Any, chart: str, *, as_paper: bool) -> list[float] | None:
    """NumPy rounds its own numbers otherwise than Python does, so the `paper` rule must round them here."""
    with suppress(Exception):  # it drew another kind of chart, or text where numbers belong
        if as_paper:
            values = [float(round(value, 2)) for value in _drawn(pyplot.gca(), chart)]
        else:
            charts = [axes for axes in pyplot.gcf().axes if axes.get_label() != "<colorbar>"]
            values = [float(value) for axes in charts for value in _drawn(axes, chart)]
        return values[:_MOST_VALUES]
    return None


def _note_before_closing(pyplot: Any, chart: str, closed: list[list[float] | None]) -> None:
    """Many programs end by saving their figure and closing it."""
    close = pyplot.close

    def noting(*arguments: Any) -> None:
        if pyplot.get_fignums():
            closed.append(_values(pyplot, chart, as_paper=False))
        close(*arguments)

    pyplot.close = noting


def _is_flat(code: str) -> bool:
    """Say whether a program has no inner scope, and so runs alike in one namespace and in two."""
    with suppress(SyntaxError, ValueError):
        constants = compile(code, "program.py", "exec").co_consts
        return not any(isinstance(one, CodeType) for one in constants) and not re.search("eval|query|global", code)
    return True


def main(job: Any) -> None:
    """The authors' runner has separate globals and locals, and runs a chart's program twice."""
    import numpy as np
    import pandas as pd

    code = job["code"]
    chart = job["chart"]
    pd.DataFrame([dict(zip(job["columns"], row, strict=False)) for row in job["data"]]).to_csv("table.csv", index=False)
    names: dict[str, object] = {"__name__": "__main__", "pd": pd, "np": np, "re": re, "os": os, "sys": sys, "ast": ast}
    pyplot = None
    os.environ["MPLBACKEND"] = "Agg"
    if chart or re.search("plt|plot", code):  # it takes a second to import
        pyplot = names["plt"] = import_module("matplotlib.pyplot")
    closed: list[list[float] | None] = []
    if chart and not job["as_paper"]:
        _note_before_closing(pyplot, chart, closed)
    output, error = _run(code, names, {} if job["as_paper"] else names, job["seconds"])
    result = {"output": output, "error": error, "is_flat": _is_flat(code)}
    if chart and job["as_paper"]:
        output, error = _run(code, names, {}, job["seconds"])
        error = error or output.strip()
    elif error in ("SystemExit: ", "SystemExit: 0", "SystemExit: None") and not job["as_paper"]:
        error = result["error"] = ""
    if chart and not error:
        values = _values(pyplot, chart, as_paper=job["as_paper"])
        result["values"] = closed[-1] if closed and not values else values
    print("\n" + json.dumps(result), file=sys.__stdout__)
