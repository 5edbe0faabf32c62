"""The figures of a table for a paper: a row for each run, and a column for each task, metric and group."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from table_evals.answers.rule_sets import RULES
from table_evals.api import Metric
from table_evals.api.analyses import PublishedScore
from table_evals.errors import InputError, choose
from table_evals.report import labels, paper_average, paper_notes, paper_published
from table_evals.report.columns import ColumnRun, TaskColumn, columns_of
from table_evals.report.paper_cells import NOTHING, Heading, PaperCell, PaperLayout, TableRow, with_marks
from table_evals.report.scores import MARKED, PARTIAL, Scores, signs
from table_evals.results.compare import MetricDifference
from table_evals.results.summary import group_order, paper_groups, paper_table

PAPER = "paper"  # in place of a facet: the columns of the benchmark's own paper
EVERY = "all"  # likewise: those columns where there are any, and else every facet
_BEHIND = "is below the best of its column (paired test, p < 0.05, Bonferroni-corrected)."
_RULE_SETS = {
    "paper": "Our runs are scored by the authors' rules.",
    "corrected": "Our runs are scored by the corrected rules of table-evals.",
}
_SHORT = {"Accuracy": "Acc.", "Execution accuracy": "Exec. acc.", "Exact match": "EM", "Overall": "score"}

BreakdownGroup = tuple[str, str]  # a facet, and one of its groups
_Tests = Callable[[ColumnRun, ColumnRun, str], dict[BreakdownGroup | None, float | None]]


class TableChoices(NamedTuple):
    metrics: Sequence[str] = ()  # names, or `paper` and `corrected` for the headlines
    by: Sequence[str] = ()  # facets
    has_intervals: bool | None = None  # by default, unless it is a main table
    baseline: str | None = None  # a run's name, or its folder
    published: Sequence[str] = ()  # models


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
            return PaperCell(NOTHING)
        is_a_score = figure.of_paper not in layout.percentages and run.can_lead(figure.metric.name)
        return PaperCell(layout.shown(figure.of_paper, value), value if is_a_score else None, signs=marks)
    part = run.summary.breakdowns.get(figure.group[0], {}).get(figure.group[1]) if figure.group else run.summary.overall
    found = part.metrics.get(figure.metric.name) if part else None
    if found is None:
        return PaperCell(NOTHING)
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
    if (
        not column.is_ranked
        or not values
        or sum(entry.text not in (NOTHING, PARTIAL) for entry in entries.values()) < 2
    ):
        return entries
    return with_marks(entries, values, lambda best, run: _p_value(figure, best, run, entries[run], p_values))


def _checked(columns: Sequence[TaskColumn], wanted: TableChoices) -> TableChoices:
    metrics = dict.fromkeys(metric.name for column in columns for run in column.runs for metric in run.result.metrics)
    facets = {facet.replace(" ", "_"): facet for column in columns for facet in _facets(column)} | {EVERY: EVERY}
    return wanted._replace(
        metrics=[choose("metric", name, [*RULES, *metrics]) for name in wanted.metrics],
        by=[facets[choose("breakdown", name.replace(" ", "_"), facets)] for name in wanted.by],
    )


def _untested(headings: Sequence[Heading], rows: Collection[Sequence[PaperCell]]) -> list[str]:
    """Without this, a column with no dagger would seem to have no clear winner."""
    has_one_task = len({heading.task for heading in headings}) == 1
    untested = [heading for place, heading in enumerate(headings) if any(row[place].is_untested for row in rows)]
    titles = [heading.title if has_one_task else heading.task for heading in untested]
    return [f"Not tested for significance: {'; '.join(dict.fromkeys(titles)).removesuffix('.')}."] if titles else []


class _Filled(NamedTuple):
    """One column of the table."""

    heading: Heading
    cells: dict[str, PaperCell]  # by the run's name
    published: dict[str, PublishedScore]


def _filled(
    scores: Scores, column: TaskColumn, figures: Sequence[_PaperColumn], wanted: TableChoices
) -> Iterator[_Filled]:
    metrics = list(dict.fromkeys(figure.metric.name for figure in figures))
    tests = cache(partial(_p_values, column))
    task = column.title
    if len(metrics) == 1 and figures[0].of_paper:
        task += f", {labels.metric_title(column.runs[0].result.definition, metrics[0])}"
    for figure in figures:
        entries = _ranked(column, figure, {run: _entry(scores, run, figure, wanted) for run in column.runs}, tests)
        is_whole = not figure.group and not figure.of_paper
        yield _Filled(
            Heading(task, _title(column, figure, names_metric=len(metrics) > 1)),
            {run.name: entry for run, entry in entries.items()},
            paper_published.scores_beside(column, figure.metric.name, metrics) if is_whole else {},
        )


def _baseline(scores: Scores, given: str | None) -> str:
    """By default it is the first run, as in `compare`."""
    results = [summary.result for summary in scores.headlines]
    names = list(dict.fromkeys(result.name for result in results))
    in_folder = {result.name for result in results if given and Path(result.source) == Path(given)}
    return in_folder.pop() if len(in_folder) == 1 else choose("baseline", given, names) if given else names[0]


def _summing_up(
    scores: Scores,
    figures: Mapping[TaskColumn, Sequence[_PaperColumn]],
    filled: Sequence[_Filled],
    wanted: TableChoices,
) -> Iterator[_Filled]:
    """Yield the mean and the gain, if each task has one score."""
    names = list(dict.fromkeys(summary.result.name for summary in scores.headlines))
    if not _has_one_score_each(figures):
        if wanted.baseline:
            raise InputError("--baseline needs one score for each task. Add --metrics corrected, and leave out --by.")
        return
    rows = {name: [one.cells.get(name, PaperCell(NOTHING)) for one in filled] for name in names}
    means = paper_average.averages([(column, own[0].metric.name) for column, own in figures.items()], rows)
    if len(filled) > 1:
        yield _Filled(Heading("Avg.", ""), means, {})
    if len(names) > 1 and (len(filled) > 1 or wanted.baseline):
        yield _Filled(Heading("Gain", ""), paper_average.gains(means, _baseline(scores, wanted.baseline)), {})


def _has_one_score_each(figures: Mapping[TaskColumn, Sequence[_PaperColumn]]) -> bool:
    return all(len(own) == 1 and own[0].metric.kind == "score" and not own[0].of_paper for own in figures.values())


def _under_one_rule_set(filled: Sequence[_Filled], wanted: TableChoices) -> tuple[list[_Filled], str]:
    """Return columns whose titles leave out the rule set, which one sentence then names."""
    if list(wanted.metrics) not in (["paper"], ["corrected"]):
        return list(filled), ""
    (rules,) = wanted.metrics
    titles = [one.heading.title.removesuffix(f" ({rules})") for one in filled]
    short = [
        one._replace(heading=Heading(one.heading.task, _SHORT.get(title, title)))
        for one, title in zip(filled, titles, strict=True)
    ]
    return short, _RULE_SETS[rules]


def table(scores: Scores, wanted: TableChoices) -> PaperLayout:
    """A task that lacks a metric or a breakdown has no column for it. Several tasks make a paper's main table."""
    scores = replace(scores, names_methods=True)
    first_seen = list(dict.fromkeys(summary.result.task for summary in scores.headlines))
    columns = sorted(columns_of(scores), key=lambda column: first_seen.index(column.task))
    wanted = _checked(columns, wanted)
    if len(columns) > 1 and not wanted.metrics and not wanted.by:
        wanted = wanted._replace(metrics=["corrected"])
    figures = {column: own for column in columns if (own := list(_figures(column, wanted)))}
    if not figures:
        raise InputError("No task has these metrics.")
    is_main = len(figures) > 1 and _has_one_score_each(figures)
    if wanted.has_intervals is None:
        wanted = wanted._replace(has_intervals=not is_main)
    filled = [one for column, own in figures.items() for one in _filled(scores, column, own, wanted)]
    filled, rule_set = _under_one_rule_set(filled, wanted) if is_main else (filled, "")
    filled += list(_summing_up(scores, figures, filled, wanted))
    chosen = wanted.published or (() if is_main else [paper_published.NONE])
    published = paper_published.published_rows(list(figures), [one.published for one in filled], chosen)
    methods, other_ways = paper_notes.methods(list(figures))
    if not is_main and set(methods.values()) == {paper_notes.PLAIN}:
        methods = {}
    rows = [
        TableRow(name, [one.cells.get(name, PaperCell(NOTHING)) for one in filled], methods.get(name, ""))
        for name in dict.fromkeys(summary.result.name for summary in scores.headlines)
    ]
    headings = [one.heading for one in filled]
    cells = [cell for row in rows for cell in row.cells]
    shows_paper = any(
        column.runs[0].result.is_paper_score(figure.metric.name) for column, own in figures.items() for figure in own
    )
    footnotes, remarks = paper_notes.footnotes_and_remarks(scores, list(figures), shows_paper=shows_paper)
    scale = "Scores x 100, with 95% intervals." if any(cell.interval for cell in cells) else "Scores x 100."
    if any(heading.task == "Gain" for heading in headings):
        rule_set = f"{rule_set} Gain is over {_baseline(scores, wanted.baseline)}.".strip()
    return PaperLayout(
        headings=headings,
        rows=rows,
        published=published.rows,
        behind=_BEHIND if any(cell.is_behind for cell in cells) else "",
        other_scorers=f"was scored by other rules: {', '.join(published.scorers)}." if published.scorers else "",
        footnotes=[
            *footnotes,
            *other_ways,
            *_untested(headings, [row.cells for row in rows]),
            *filter(None, [rule_set]),
        ],
        remarks=[scale, *remarks, *published.remarks],
    )
