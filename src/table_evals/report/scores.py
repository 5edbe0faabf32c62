"""The scores of some results, with their signs and footnotes, as every output shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from table_evals.api.analyses import Estimate, Finding, FindingCell
from table_evals.errors import first_few
from table_evals.report import findings
from table_evals.report.disagreements import disagreements
from table_evals.report.item_causes import CauseFinder, counted_causes
from table_evals.results import variants
from table_evals.results.comparability import Unlike, unlike_beyond_ways, unlike_in_a_column
from table_evals.results.pooling import pools
from table_evals.results.result import Result, by_run
from table_evals.results.summary import Summary, summarise
from table_evals.tables.spreadsheet import printable

# Beside a score, each with a footnote. Both are ASCII, for any terminal and any LaTeX.
MARKED = "*"
UNLIKE = "!"
PARTIAL = "partial"  # in place of a headline


@dataclass(frozen=True)
class Scores:
    tasks: list[Summary]
    pooled: dict[tuple[str, str], Summary]  # the tasks of a benchmark that pools them, by the run's name and its own
    asked_for: Sequence[Finding] = ()  # findings that a flag added
    names_methods: bool = False  # each run's way of asking is shown beside it, so runs that differ in that are ranked

    @classmethod
    def of(cls, results: Sequence[Result], asked_for: Sequence[Finding] = ()) -> "Scores":
        pooled = {(name, pool.benchmark): pool for name, mine in by_run(results).items() for pool in pools(mine)}
        return cls(list(map(summarise, results)), {key: summarise(pool) for key, pool in pooled.items()}, asked_for)

    @property
    def headlines(self) -> list[Summary]:
        """One summary per run and task, with pooled tasks as one."""
        return list({id(summary): summary for summary in map(self.headline_of, self.tasks)}.values())

    @cached_property
    def differences(self) -> dict[str, Unlike]:
        """What differs among the whole results that share a column, by task."""
        columns: dict[str, list[Result]] = {}
        for summary in self.headlines:
            if not summary.result.gaps:
                columns.setdefault(summary.result.task, []).append(summary.result)
        unlike = partial(unlike_beyond_ways, needs_same_items=True) if self.names_methods else unlike_in_a_column
        return {task: unlike(results) for task, results in columns.items()}

    @cached_property
    def drops(self) -> dict[Result, Estimate]:
        """What each perturbed result has lost, where its plain run is among the results."""
        results = [summary.result for summary in (*self.tasks, *self.pooled.values())]
        found = {result: variants.drop(result, results) for result in results}
        return {result: drop for result, drop in found.items() if drop}

    @cached_property
    def findings(self) -> list[Finding]:
        """The benchmarks' analyses of these results, where a judge and the rules disagree, and what was asked for."""
        results = [summary.result for summary in self.tasks]
        return [*findings.analyses(results), *disagreements(results), *self.asked_for]

    @cached_property
    def causes(self) -> dict[Result, dict[str, int]]:
        """How many items of each task's result failed for each cause."""
        finder = CauseFinder()
        return {summary.result: counted_causes(finder.causes(summary.result)) for summary in self.tasks}

    def not_comparable(self, result: Result) -> list[str]:
        """Return what keeps a result from being compared with the others in its column."""
        found = self.differences.get(result.task)
        return found.test if found else []

    def headline_of(self, summary: Summary) -> Summary:
        """Return the summary that stands for this one in a table of headlines."""
        return self.pooled.get((summary.result.name, summary.result.benchmark), summary)


def abridged(text: str, most: int) -> str:
    """Shorten a text for display, and say so in it."""
    if len(text) <= most:
        return text
    gap = f"\n[... {len(text) - most:,} more characters are not shown here ...]\n"
    return text[: most * 2 // 3] + gap + text[-(most // 3) :]


def show(figure: Estimate) -> str:
    value = f"{figure.value:,.0f}" if abs(figure.value) >= 1000 else f"{figure.value:.4f}"
    return value if figure.low is None else f"{value} [{figure.low:.3f}, {figure.high:.3f}]"


def plain_table(rows: Sequence[Sequence[Any]], headers: Sequence[str]) -> str:
    from tabulate import tabulate

    return str(tabulate([[printable(str(cell)) for cell in row] for row in rows], headers, disable_numparse=True))


def signs(scores: Scores, result: Result, metric: str) -> list[str]:
    """Return the signs that stand beside one of a result's figures. `signs_explained` explains them."""
    return [*([MARKED] if result.mark_of(metric) else []), *([UNLIKE] if scores.not_comparable(result) else [])]


def marks_explained(results: Sequence[Result], *, shows_paper: bool = True) -> list[str]:
    """Return a footnote for each result that has a mark."""
    marks = {result: result.marks if shows_paper else result.mark for result in results}
    return [f"{MARKED} {result.name}, {result.task}: {mark}." for result, mark in marks.items() if mark]


def signs_explained(scores: Scores, *, shows_paper: bool = True) -> list[str]:
    lines = marks_explained([summary.result for summary in scores.headlines], shows_paper=shows_paper)
    return lines + [f"{UNLIKE} {task}: {found.note()}" for task, found in scores.differences.items() if found.test]


def shared_notes(results: Sequence[Result]) -> list[str]:
    """Return the notes of one run's tasks. One that several have is said once."""
    tasks: dict[str, list[str]] = {}
    for result in results:
        for note in result.notes:
            tasks.setdefault(note.removeprefix(f"{result.task}: "), []).append(result.task)
    return [note if len(own) == len(results) else f"{first_few(own)}: {note}" for note, own in tasks.items()]


def held_out_note(summary: Summary) -> str:
    """Return the score that counts after training, where a result holds the training questions too."""
    result = summary.result
    facet = result.definition.breakdowns.held_out
    if not facet or result.signed.get("split") != "all":
        return ""
    opening = f"{result.name}, {result.task}: these items include the train split."
    held_out = summary.breakdowns.get(facet, {}).get("test")
    if held_out is None:
        return f"{opening} For a model that was trained on that, run with split=test."
    metric = result.headline[1]
    return f"{opening} On the {held_out.n:,} that are held out, {metric} is {show(held_out.metrics[metric])}."


def other_notes(scores: Scores) -> list[str]:
    """Return what a reader of the headlines should know, though it casts no doubt on any one of them."""
    notes = [f"{task}: {found.note()}" for task, found in scores.differences.items() if found.note() and not found.test]
    notes += filter(None, map(held_out_note, scores.tasks))
    for name, results in by_run([summary.result for summary in scores.tasks]).items():
        absent = dict.fromkeys(task for result in results for task in result.absent)
        named = " ".join(pool.result.mark for (run, _), pool in scores.pooled.items() if run == name)
        if missing := [task for task in absent if task not in named and all(task != r.task for r in results)]:
            notes.append(f"{name} did not finish. These tasks are missing: {', '.join(missing)}.")
    return notes


def cell_text(cell: FindingCell) -> str:
    """Return a cell of a finding as it is shown."""
    if isinstance(cell, Estimate):
        return show(cell)
    if isinstance(cell, float):
        return f"{cell:.4f}"
    return "-" if cell is None else str(cell)
