"""One table of the ways in which a model was asked: each one's score, tokens, seconds and money."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from table_evals.api.judging import JUDGE_ACC
from table_evals.api.optional_metrics import REPEAT_METRICS
from table_evals.core.perturbations import LEFT_OUT
from table_evals.report.scores import MARKED, PARTIAL, Scores, marks_explained, plain_table, show
from table_evals.results import variants
from table_evals.results.comparability import unlike_beyond_ways
from table_evals.results.summary import Summary
from table_evals.results.usage import show_dollars
from table_evals.tables.spreadsheet import printable

_NOTHING = "-"
_RESUMED = "+"
_NOTES = {
    "drop": "drop: the plain run's score minus this one's, paired by item. A perturbed table is also unmerged and "
    "drawn anew, and `--perturb redraw` measures that alone. A shuffle changes the truth of questions about order.",
    "spread": "spread: the standard deviation of the samples' scores.",
    "seconds": f"seconds: of all tasks of a run together, without loading. {_RESUMED} marks a run that reused stored "
    "replies, which took no time.",
    "dollars": "dollars: all its tokens at {prices} for a million read and written, with no discount for a cache.",
}
_NO_PLAIN_RUN = "To see the drop, add the plain run: give `--perturb none,{}`, or both folders to `table-evals score`."


class Grid(NamedTuple):
    headers: list[str]
    rows: list[list[str]]
    notes: list[str]
    summaries: Sequence[Summary] = ()  # of its rows


def _score(summary: Summary) -> str:
    result = summary.result
    if result.gaps:
        return f"{PARTIAL} {MARKED}"
    metric = result.headline[1]
    return f"{metric} {show(summary.overall.metrics[metric])}" + (f" {MARKED}" if result.mark_of(metric) else "")


def _figure(name: str) -> Callable[[Summary], str]:
    def cell(summary: Summary) -> str:
        figure = None if summary.result.gaps else summary.overall.metrics.get(name)
        return f"{figure.value:.4f}" if figure else _NOTHING

    return cell


def _judged(summary: Summary) -> str:
    """A judge's score that is the headline is in the column `score`."""
    if not summary.result.is_judged_beside:
        return _NOTHING
    return _figure(JUDGE_ACC)(summary) + (f" {MARKED}" if summary.result.judge_mark else "")


def _percent(share: float) -> str:
    return f"{share:.1%}" if share > 1e-12 else _NOTHING


def _share(name: str) -> Callable[[Summary], str]:
    return lambda summary: _percent(summary.overall.metrics[name].value if name in summary.overall.metrics else 0)


def _unanswered(summary: Summary) -> str:
    return _percent(1 - summary.overall.metrics[summary.result.definition.answered].value)


def _seconds(summary: Summary) -> str:
    usage = summary.result.usage
    return f"{usage.seconds:,.1f}{_RESUMED if usage.reused else ''}" if usage else _NOTHING


def _tokens(side: int) -> Callable[[Summary], str]:
    return lambda summary: (
        f"{'~' if summary.result.estimated_tokens else ''}{summary.tokens[side]:,}" if any(summary.tokens) else _NOTHING
    )


def _dollars(summary: Summary) -> str:
    return _NOTHING if summary.dollars is None else show_dollars(summary.dollars)


def _way(name: str) -> Callable[[Summary], str]:
    return lambda summary: str(variants.ways(summary.result)[name])


def _notes(scores: Scores, summaries: list[Summary], headers: list[str]) -> list[str]:
    results = [summary.result for summary in summaries]
    prices = {result.usage.price for result in results if result.usage and result.usage.price}
    listed = " or ".join(f"${price.read:g} and ${price.written:g}" for price in sorted(prices))
    notes = [
        note.format(prices=listed)
        for header, note in _NOTES.items()
        if header in headers and (prices or header != "dollars")
    ]
    if "dollars" in headers and any(item.dollars is not None for result in results for item in result.items):
        notes.append("dollars: as the function reported them, where it did.")
    lone = {variants.ways(result)["perturb"] for result in results if result not in scores.drops} - {"none"}
    if lone:
        notes.append(_NO_PLAIN_RUN.format(",".join(sorted(map(str, lone)))))
    notes += dict.fromkeys(
        f"{result.task}: {result.signed['perturb']} left out {result.signed[LEFT_OUT]} of the questions, whose answers "
        "it may change. Its drop is over the others."
        for result in results
        if LEFT_OUT in result.signed
    )
    for task in dict.fromkeys(result.task for result in results):
        differing = unlike_beyond_ways([result for result in results if result.task == task]).note()
        if differing:
            notes.append(f"{task}: {differing}")
    return notes + marks_explained(results)


def grid(scores: Scores) -> Grid | None:
    """Return the grid, or None where it would add nothing to the table of headlines."""
    summaries = [summary for summary in scores.headlines if summary.result.options]
    summaries.sort(key=lambda summary: (summary.result.task, variants.in_order(summary.result)))
    results = [summary.result for summary in summaries]
    varied = variants.varied(results)
    is_special = any(variants.ways(one)["repeats"] != 1 or variants.ways(one)["perturb"] != "none" for one in results)
    if not (varied or is_special or any(summary.dollars is not None for summary in summaries)):
        return None
    columns: dict[str, Callable[[Summary], str]] = {}
    has_twins = len({(result.task, *variants.ways(result).values()) for result in results}) < len(results)
    if has_twins or len({(str(result.identity.weights), result.step) for result in results}) > 1:
        columns["model"] = lambda summary: summary.result.name
    columns["task"] = lambda summary: summary.result.task
    columns |= {name: _way(name) for name in varied}
    columns["n"] = lambda summary: f"{summary.overall.n:,}"
    columns["score"] = _score
    columns[JUDGE_ACC] = _judged
    columns["drop"] = lambda one: show(scores.drops[one.result]) if one.result in scores.drops else _NOTHING
    columns |= {metric.name: _figure(metric.name) for metric in REPEAT_METRICS}
    columns |= {"unanswered": _unanswered} | {name: _share(name) for name in ("unmarked", "reply_cut", "truncated")}
    columns |= {"out_of_steps": _share("out_of_steps"), "tool_calls": _figure("tool_calls")}
    columns |= {"tokens read": _tokens(0), "written": _tokens(1), "seconds": _seconds, "dollars": _dollars}
    cells = {header: [cell(summary) for summary in summaries] for header, cell in columns.items()}
    headers = [header for header, column in cells.items() if set(column) != {_NOTHING}]
    rows = [list(row) for row in zip(*(cells[header] for header in headers), strict=True)]
    return Grid(headers, rows, _notes(scores, summaries, headers), summaries)


def to_text(found: Grid) -> str:
    """Return a grid for a terminal, with its notes."""
    return "\n\n".join([plain_table(found.rows, found.headers), printable("\n".join(found.notes))]).rstrip()
