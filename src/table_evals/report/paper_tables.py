"""The figures of a table for a paper: a row for each run, and a column for each task, metric and group."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from table_evals.answers.rule_sets import RULES
from table_evals.api import Metric
from table_evals.errors import InputError, choose
from table_evals.report import labels
from table_evals.report.columns import ColumnRun, TaskColumn, columns_of
from table_evals.report.scores import MARKED, PARTIAL, Scores, other_notes, signs, signs_explained
from table_evals.results.boundaries import SIGNIFICANT
from table_evals.results.compare import MetricDifference
from table_evals.results.summary import group_order, paper_groups, paper_table

PAPER = "paper"  # in place of a facet: the columns of the benchmark's own paper
EVERY = "all"  # likewise: those columns where there are any, and else every facet
_BEHIND = "is below the best of its column, by a paired test at p < 0.05 that allows for all pairs of runs."

BreakdownGroup = tuple[str, str]  # a facet, and one of its groups
_Tests = Callable[[ColumnRun, ColumnRun, str], dict[BreakdownGroup | None, float | None]]


class TableChoices(NamedTuple):
    metrics: Sequence[str] = ()  # names, or `paper` and `corrected` for the headlines
    by: Sequence[str] = ()  # facets
    has_intervals: bool = True


@dataclass(frozen=True, slots=True)
class PaperCell:
    text: str
    value: float | None = None  # None if it cannot be the best
    interval: tuple[str, str] | None = None
    signs: Sequence[str] = ()
    is_best: bool = False
    is_behind: bool = False
    is_untested: bool = False


class Heading(NamedTuple):
    task: str
    title: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Laid:
    """A table that is ready to be written in any markup."""

    headings: Sequence[Heading]
    rows: dict[str, list[PaperCell]]  # by the run's name
    behind: str  # what follows the sign of significance in a footnote, if any entry has it
    footnotes: Sequence[str]  # that must be printed with the table
    remarks: Sequence[str]  # for its author


class _PaperColumn(NamedTuple):
    """What one column holds."""

    metric: Metric
    group: BreakdownGroup | None = None
    of_paper: str = ""  # the column of the paper's table, if it is one


def _metrics(column: TaskColumn, wanted: TableChoices) -> list[Metric]:
    usual = [PAPER] if PAPER in wanted.by else ["corrected"] if wanted.by else RULES
    names = [run.metric(name) if name in RULES else name for name in wanted.metrics or usual for run in column.runs]
    known = {metric.name: metric for run in column.runs for metric in run.result.metrics}
    return [known[name] for name in dict.fromkeys(names) if name in known]


def _facets(column: TaskColumn) -> list[str]:
    facets = list(dict.fromkeys(facet for run in column.runs for facet in run.summary.breakdowns))
    return [PAPER, *facets] if column.runs[0].result.definition.paper_table else facets


def _figures(column: TaskColumn, wanted: TableChoices) -> Iterator[_PaperColumn]:
    known = _facets(column)
    by = (known[:1] if PAPER in known else known) if EVERY in wanted.by else [one for one in wanted.by if one in known]
    for metric in _metrics(column, wanted._replace(by=by or wanted.by)):
        if PAPER in by and any(metric.name in run.result.headline for run in column.runs):
            names = {name: group for run in column.runs for name, group in paper_groups(run.summary).items()}
            yield from (_PaperColumn(metric, group, name) for name, group in names.items())
        else:
            yield _PaperColumn(metric)
        for facet in by:
            groups = {label for run in column.runs for label in run.summary.breakdowns.get(facet, ())}
            yield from (
                _PaperColumn(metric, (facet, one)) for one in sorted(groups, key=group_order(column.runs[0].result))
            )


def _title(column: TaskColumn, figure: _PaperColumn, *, names_metric: bool) -> str:
    definition = column.runs[0].result.definition
    metric = labels.metric_title(definition, figure.metric.name)
    metric += f" ({figure.metric.unit})" if figure.metric.unit else ""
    if not figure.group and not figure.of_paper:
        return metric
    title = labels.column_title(definition, figure.of_paper, figure.group)
    if figure.group and not figure.of_paper:
        facet, label = figure.group
        size = max(part.n for run in column.runs if (part := run.summary.breakdowns.get(facet, {}).get(label)))
        title = f"{labels.facet_title(definition, facet)}: {title} (n={size:,})"
    return f"{title}, {metric}" if names_metric else title


def _entry(scores: Scores, run: ColumnRun, figure: _PaperColumn, wanted: TableChoices) -> PaperCell:
    if run.result.gaps:
        return PaperCell(PARTIAL, signs=[MARKED])
    marks = signs(scores, run.result, figure.metric.name)
    layout = run.result.definition.paper_table
    if figure.of_paper and layout:
        value = paper_table(run.summary).get(figure.metric.name, {}).get(figure.of_paper)
        if value is None:
            return PaperCell("-")
        is_a_score = figure.of_paper not in layout.percentages and run.can_lead(figure.metric.name)
        return PaperCell(layout.shown(figure.of_paper, value), value if is_a_score else None, signs=marks)
    part = run.summary.breakdowns.get(figure.group[0], {}).get(figure.group[1]) if figure.group else run.summary.overall
    found = part.metrics.get(figure.metric.name) if part else None
    if found is None:
        return PaperCell("-")
    scale = 100 if figure.metric.kind in ("score", "share") else 1
    ends = [f"{scale * end:.1f}" for end in (found.low, found.high) if end is not None]
    interval = (ends[0], ends[1]) if ends and wanted.has_intervals and not figure.group else None
    is_a_small_cost = scale == 1 and abs(found.value) < 10
    text = f"{found.value:.3g}" if is_a_small_cost else f"{scale * found.value:,.1f}"
    return PaperCell(text, found.value if run.can_lead(figure.metric.name) else None, interval, marks)


def _p_values(
    column: TaskColumn, best: ColumnRun, other: ColumnRun, metric: str
) -> dict[BreakdownGroup | None, float | None]:
    found = column.comparison(other, best)
    if found is None:
        return {}
    lines: dict[BreakdownGroup | None, MetricDifference] = {
        (group.facet, group.label): group.line for group in found.by_group(metric)
    }
    (lines[None],) = found.lines(metric)
    return {group: line.tested_p for group, line in lines.items()}


def _p_value(
    figure: _PaperColumn, best: ColumnRun, other: ColumnRun, entry: PaperCell, p_values: _Tests
) -> float | None:
    """A column that is no part of the items is tested only if it is the score of them all."""
    if figure.metric.kind != "score":
        return None
    tests = p_values(best, other, figure.metric.name)
    if figure.group in tests and (figure.group or not figure.of_paper):
        return tests[figure.group]
    is_overall = math.isclose(entry.value or 0, other.summary.overall.metrics[figure.metric.name].value)
    has_all = (
        not figure.group or other.summary.breakdowns[figure.group[0]][figure.group[1]].n == other.summary.overall.n
    )
    return tests.get(None) if is_overall and has_all else None


def _ranked(
    column: TaskColumn, figure: _PaperColumn, entries: dict[ColumnRun, PaperCell], p_values: _Tests
) -> dict[ColumnRun, PaperCell]:
    """Mark the best, and those that are behind it beyond chance. Runs that are not comparable get neither mark."""
    sign = 1 if figure.metric.higher_is_better else -1
    values = {run: sign * entry.value for run, entry in entries.items() if entry.value is not None}
    if not column.is_ranked or not values or sum(entry.text not in ("-", PARTIAL) for entry in entries.values()) < 2:
        return entries
    best = max(values, key=values.__getitem__)
    pairs = math.comb(len(values), 2)  # the best is picked after the fact, so any pair could have been the one tested
    marked = dict(entries)
    for run in values:
        if entries[run].text == entries[best].text:
            marked[run] = replace(entries[run], is_best=True)
            continue
        p_value = _p_value(figure, best, run, entries[run], p_values)
        is_behind = p_value is not None and p_value * pairs < SIGNIFICANT
        marked[run] = replace(entries[run], is_behind=is_behind, is_untested=p_value is None)
    return marked


def _checked(columns: Sequence[TaskColumn], wanted: TableChoices) -> TableChoices:
    metrics = dict.fromkeys(metric.name for column in columns for run in column.runs for metric in run.result.metrics)
    facets = {facet.replace(" ", "_"): facet for column in columns for facet in _facets(column)} | {EVERY: EVERY}
    return wanted._replace(
        metrics=[choose("metric", name, [*RULES, *metrics]) for name in wanted.metrics],
        by=[facets[choose("breakdown", name.replace(" ", "_"), facets)] for name in wanted.by],
    )


def _subsets(columns: Sequence[TaskColumn]) -> Iterator[str]:
    """A reader takes a benchmark's name for all of it."""
    for column in columns:
        published = column.runs[0].result.definition.published
        whole = published.items.get(column.task, 0) if published else 0
        sizes = sorted({run.summary.overall.n for run in column.whole if not run.result.estimates})
        is_sampled = any("sample" in run.result.signed for run in column.whole)
        if sizes and (sizes[0] < whole or is_sampled):
            of_all = f" of {whole:,}" if whole else ", a sample of its"
            yield f"{column.title}: {' or '.join(f'{size:,}' for size in sizes)}{of_all} items."


def _untested(headings: Sequence[Heading], rows: Collection[Sequence[PaperCell]]) -> list[str]:
    """Without this, a column with no dagger would seem to have no clear winner."""
    titles = [heading.title for place, heading in enumerate(headings) if any(row[place].is_untested for row in rows)]
    return [f"Not tested for significance: {'; '.join(dict.fromkeys(titles))}."] if titles else []


def table(scores: Scores, wanted: TableChoices) -> Laid:
    """A task that lacks a metric or a breakdown has no column for it."""
    first_seen = list(dict.fromkeys(summary.result.task for summary in scores.headlines))
    columns = sorted(columns_of(scores), key=lambda column: first_seen.index(column.task))
    wanted = _checked(columns, wanted)
    headings = []
    shows_paper = False
    rows: dict[str, list[PaperCell]] = {summary.result.name: [] for summary in scores.headlines}
    for column in columns:
        figures = list(_figures(column, wanted))
        metrics = list(dict.fromkeys(figure.metric.name for figure in figures))
        shows_paper = shows_paper or any(map(column.runs[0].result.is_paper_score, metrics))
        tests = cache(partial(_p_values, column))
        task = column.title
        if len(metrics) == 1 and figures[0].of_paper:
            task += f", {labels.metric_title(column.runs[0].result.definition, metrics[0])}"
        for figure in figures:
            headings.append(Heading(task, _title(column, figure, names_metric=len(metrics) > 1)))
            entries = _ranked(column, figure, {run: _entry(scores, run, figure, wanted) for run in column.runs}, tests)
            by_name = {run.name: entry for run, entry in entries.items()}
            for name, row in rows.items():
                row.append(by_name.get(name, PaperCell("-")))
    if not headings:
        raise InputError("No task has these metrics.")
    results = [summary.result for summary in scores.tasks]
    notes = (f"{one.name}, {one.task}: {note.removeprefix(f'{one.task}: ')}" for one in results for note in one.notes)
    entries_shown = [entry for row in rows.values() for entry in row]
    scale = "Scores x 100, with 95% intervals." if any(entry.interval for entry in entries_shown) else "Scores x 100."
    return Laid(
        headings=headings,
        rows=rows,
        behind=_BEHIND if any(entry.is_behind for entry in entries_shown) else "",
        footnotes=[
            *_subsets(columns),
            *_untested(headings, rows.values()),
            *signs_explained(scores, shows_paper=shows_paper),
        ],
        remarks=[scale, *other_notes(scores), *notes],
    )
