"""`compare`, with its gate."""

import argparse
import sys
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from table_evals.cli import sources
from table_evals.errors import InputError
from table_evals.files import write_text
from table_evals.options import read_fraction

if TYPE_CHECKING:
    from table_evals.results.result import Result


def add_to(commands: Any) -> None:
    compare = commands.add_parser("compare", help="paired differences between runs, and a gate for CI")
    compare.add_argument("paths", nargs="+", metavar="RUN", help=f"the first is A, the baseline: {sources.PATH_HELP}")
    compare.add_argument("--json", action="store_true", help="a line per task, run and metric")
    compare.add_argument("--breakdowns", action="store_true", help="show every group, not only those that moved most")
    compare.add_argument("--changed", type=int, default=10, metavar="N", help="how many changed items to list")
    gate = compare.add_argument_group("a gate, which exits with 3 if it fails")
    gate.add_argument("--fail-on-regression", action="store_true", help="fail if B is worse than A beyond chance")
    gate.add_argument("--max-drop", metavar="X", help="fail any fall above X, such as 0.02 for two points")
    gate.add_argument("--summary", type=Path, metavar="FILE", help="write Markdown for a pull request")
    sources.add_flags(compare)
    compare.set_defaults(handler=_compare)


def _for_one_path(values: list[str] | None, place: int, paths: int) -> str | None:
    if values and len(values) not in (1, paths):
        raise InputError(f"Give --tier and --table-format once, or once for each of the {paths} paths.")
    return values[place % len(values)] if values else None


def _by_path(arguments: argparse.Namespace) -> list[list["Result"]]:
    sources.check_flags(arguments, arguments.paths)
    judge = sources.judge_of_files(arguments)
    by_path = []
    for place, path in enumerate(arguments.paths):
        own = copy(arguments)
        own.tier = _for_one_path(arguments.tier, place, len(arguments.paths))
        own.table_format = _for_one_path(arguments.table_format, place, len(arguments.paths))
        by_path.append(sources.read(own, [path], {}, judge))
    return by_path


def _compare(arguments: argparse.Namespace) -> None:
    from table_evals.report import comparisons, gate_summary
    from table_evals.results import compare, gate

    allowance = gate.Allowance(
        fail_on_regression=arguments.fail_on_regression,
        max_drop=None if arguments.max_drop is None else read_fraction("--max-drop", arguments.max_drop),
    )
    if allowance.is_a_gate and len(arguments.paths) < 2:
        raise InputError("A gate needs to know which run is the baseline. Name that first, and then the new run.")
    try:
        runs = compare.baseline_first(_by_path(arguments))
        decisions = compare.decisions(compare.against_the_first(runs))
    except InputError as error:
        if arguments.summary and allowance.is_a_gate:  # or an earlier summary would still say that it passed
            write_text(arguments.summary.expanduser(), gate_summary.to_markdown([str(error)]))
        raise
    failures = gate.failures(runs, decisions, allowance) if allowance.is_a_gate else None
    if failures:
        arguments.status = gate.FAILED
    if arguments.summary:
        write_text(
            arguments.summary.expanduser(), gate_summary.to_markdown(failures, decisions, shown=arguments.changed)
        )
    if arguments.json:
        print(comparisons.to_json(decisions), end="")
    else:
        print(comparisons.to_text(decisions, arguments.changed, all_groups=arguments.breakdowns), end="")
    if failures is not None:
        print(f"\n{gate_summary.to_text(failures, decisions)}", end="", file=sys.stderr if arguments.json else None)
