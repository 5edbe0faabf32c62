"""Finds the program in a reply to TableBench, and runs it in the sandbox under each rule set."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from table_evals.api import InputError, Options, require
from table_evals.dataset_builders.tablebench import BenchGold
from table_evals.methods.program_text import PYTHON, find_program
from table_evals.records import convert_json
from table_evals.sandbox.confinement import Sandbox, from_options
from table_evals.sandbox.process import PROGRAM_MIB
from table_evals.sandbox.program import clean, run_program

SECONDS = 15  # as the authors give a program
_START_SECONDS = 60  # to import the libraries, which is not the program's time
_OPENING = "```python\n"


@dataclass(frozen=True, slots=True, kw_only=True)
class ProgramOutput:
    """What one rule set's way of running a program gave."""

    output: str = ""
    error: str = ""  # of its first run
    values: Sequence[float | None] | None = None  # that a chart shows, with None for NaN. None if they were not read
    is_flat: bool = False  # one namespace or two make no difference to it


def paper_code(reply: str) -> str:
    """Return the last closed block that is labelled `python`."""
    code = ""
    start = reply.find(_OPENING)
    while start >= 0 and (end := reply.find("```", start + len(_OPENING))) >= 0:
        code = reply[start + len(_OPENING) : end]
        start = reply.find(_OPENING, end + 3)
    return code


def corrected_code(reply: str) -> str:
    return find_program(reply, PYTHON)


@cache
def _runner() -> str:
    return Path(__file__).with_name("inner.py").read_text(encoding="utf-8")


def _run(code: str, gold: BenchGold, sandbox: Sandbox, *, as_paper: bool) -> ProgramOutput:
    if not code.strip():
        return ProgramOutput(error="no code")
    assert gold.table
    seconds = sandbox.limits.seconds
    job = {"code": code, "chart": gold.chart_type, "as_paper": as_paper, "seconds": seconds}
    text = json.dumps({**job, "columns": gold.table.columns, "data": gold.table.data})
    patient = replace(sandbox, limits=replace(sandbox.limits, seconds=2 * seconds + _START_SECONDS))
    ran = run_program(f"{_runner()}\nmain(json.loads({text!r}))", patient)
    try:
        line = json.loads(ran.output.rstrip().rpartition("\n")[2], parse_constant=lambda name: None)
        found: ProgramOutput = convert_json(line, ProgramOutput, "result")
    except (ValueError, RecursionError):
        return ProgramOutput(error=ran.error or "it ended with no result that can be read")
    return replace(found, output=clean(found.output), error=clean(found.error))


def checked_sandbox(options: Options) -> Sandbox:
    """A sandbox without matplotlib would fail every chart, which would look like a model's score."""
    require("charts", "matplotlib")
    sandbox = from_options(options, seconds=SECONDS, mib=PROGRAM_MIB)
    _check(sandbox)
    return sandbox


@cache
def _check(sandbox: Sandbox) -> None:
    sandbox.check("import pandas, matplotlib.pyplot")


def run_reply(reply: str, gold: BenchGold, options: Options) -> dict[str, ProgramOutput]:
    """Return what a reply's program gives under each rule set, or nothing for a question that needs no program."""
    if not gold.needs_program:
        return {}
    if gold.table is None:
        raise InputError("This TableBench gold needs its `table`, to run a program on. Use the dataset's `reference`.")
    theirs = paper_code(reply)
    ours = corrected_code(reply)
    if not (theirs or ours):
        return dict.fromkeys(("paper", "corrected"), ProgramOutput(error="no code"))
    sandbox = checked_sandbox(options)
    paper = _run(theirs, gold, sandbox, as_paper=True)
    is_same = theirs.strip() == ours and paper.is_flat and not gold.is_chart and "SystemExit" not in paper.error
    return {"paper": paper, "corrected": paper if is_same else _run(ours, gold, sandbox, as_paper=False)}
