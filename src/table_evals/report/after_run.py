"""What follows a run: its folder's report, and the scores for the terminal."""

import logging
from collections.abc import Sequence
from pathlib import Path

from table_evals.errors import InputError
from table_evals.report import grid, scores, scores_text
from table_evals.report.columns import FLAGS, count_flags
from table_evals.report.page import write_report
from table_evals.results import variants
from table_evals.results.logs import find_logs
from table_evals.results.naming import tell_apart
from table_evals.results.rescoring import read_logs
from table_evals.results.result import Result
from table_evals.tables.table import counted

log = logging.getLogger(__name__)


def _counts(summaries: scores.Scores) -> str:
    """Return a line for each run and task in which anything was cut, lost or unanswered."""
    lines = []
    for result in (summary.result for summary in summaries.headlines):
        found = count_flags(result, (None, result.headline[1]))
        counts = [f"{FLAGS[flag].lower()} {count:,}" for flag, count in found.items()]
        if counts:
            lines.append(f"{result.name}, {result.task}, of {counted(len(result.items), 'item')}: {', '.join(counts)}.")
    return scores.printable("\n".join(lines))


def _stops(results: Sequence[Result]) -> str:
    """Return a line for each task that had `against` or `precision`."""
    lines = [f"{result.name}, {stop.describe(result.task)}" for result in results for stop in result.stops]
    return scores.printable("\n".join(lines))


def write_up(out: Path, of_config: str = "") -> str:
    """Write the report of all runs in a folder. Returns the text for the terminal, with what is said of its config."""
    try:
        results = tell_apart(read_logs([(str(out), found) for found in find_logs(out)]))
    except InputError as error:  # about the folder's other runs, since this one's files were just checked
        log.warning("The run is saved, but %s has no report: %s", out, error)
        return of_config
    if not results:
        return of_config
    summaries = write_report(results, out / "report.html")
    place = f"Report: {out / 'report.html'}\n{of_config}".strip()
    ways = grid.grid(summaries)
    if ways and variants.varied(results):
        blocks = [grid.to_text(ways), _counts(summaries), place]
    else:
        ways_text = grid.to_text(ways) if ways else ""
        blocks = [scores_text.overview(summaries), ways_text, _counts(summaries), place, scores_text.caveats(summaries)]
    return "\n\n".join(filter(None, [blocks[0], _stops(results), *blocks[1:]]))
