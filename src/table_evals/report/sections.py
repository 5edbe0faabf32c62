"""The other parts of the page: curves, costs, counts, a paper's table, and the benchmarks' analyses."""

import csv
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from table_evals.answers.rule_sets import RULES
from table_evals.api.analyses import Estimate, Finding
from table_evals.api.optional_metrics import LATENCY
from table_evals.api.reporting import PaperTable, Ranking
from table_evals.report import charts, findings, heatmaps, labels
from table_evals.report.charts import Plot, Point
from table_evals.report.columns import FLAGS, PART, ColumnRun, LinkedScore, TaskColumn, count_flags
from table_evals.report.scores import MARKED, Scores, held_out_note, shared_notes
from table_evals.results.published import beside
from table_evals.results.summary import Summary, paper_groups, paper_table


def notes(scores: Scores, column: TaskColumn) -> list[str]:
    """Return the footnotes of a task's scores."""
    found = scores.differences.get(column.task)
    marks = [f"{MARKED} {run.name}: {run.result.marks}." for run in column.runs if run.result.marks]
    marks += filter(None, (held_out_note(run.summary) for run in column.runs))
    return [found.note(), *marks] if found and found.note() else marks


def _point(column: TaskColumn, run: ColumnRun, rules: str, x: float, label: str) -> Point:
    found = column.score(run, run.metric(rules))
    assert found
    return Point(x, found.score, found.link, label + (MARKED if found.is_marked else ""))


def by_step(column: TaskColumn) -> dict[str, Plot]:
    """Return the learning curves under each rule set, if there are any."""
    runs = sorted((run for run in column.whole if run.result.step is not None), key=lambda run: run.result.step or 0)
    plots = {}
    for rules in RULES if len(runs) > 1 else ():
        series: dict[str, list[Point]] = {}
        for run in runs:
            series.setdefault(run.result.model, []).append(_point(column, run, rules, run.result.step or 0, ""))
        plots[rules] = charts.plot(series, "Training step", has_lines=True)
    return plots


def _latency(summary: Summary) -> float | None:
    figure = summary.overall.metrics.get(LATENCY.name)
    return figure.value if figure else None


# The first that all runs have is drawn.
_COSTS: dict[str, Callable[[Summary], float | None]] = {
    "Dollars for 1,000 items": lambda summary: summary.dollars and 1000 * summary.dollars / summary.overall.n,
    "Seconds an item": _latency,
    "Tokens an item, read and written": lambda summary: sum(summary.tokens) / summary.overall.n,
}


def by_cost(column: TaskColumn) -> dict[str, Plot]:
    """Return score against cost under each rule set, where several runs know theirs."""
    costs = {title: {run: of(run.summary) for run in column.whole} for title, of in _COSTS.items()}
    known = {title: {run: cost for run, cost in own.items() if cost} for title, own in costs.items()}
    title = max(known, key=lambda title: len(known[title]))
    plots = {}
    for rules in RULES if len(known[title]) > 1 else ():
        points = [_point(column, run, rules, cost, str(run.number)) for run, cost in known[title].items()]
        plots[rules] = charts.plot({"": points}, title, has_lines=False)
    return plots


class CountLink(NamedTuple):
    title: str
    n: int
    link: str


class Account(NamedTuple):
    """A run, or one of the tasks that it pools: what went wrong with its items, and what they cost."""

    run: ColumnRun
    summary: Summary
    link: str
    scores: Mapping[str, LinkedScore | None]  # by metric
    counts: Sequence[CountLink]
    notes: Sequence[str]  # of a pooled run: those of all its tasks, each once
    parts: Sequence["Account"]


def _account(column: TaskColumn, run: ColumnRun, summary: Summary) -> Account:
    result = summary.result
    groups = [] if summary is run.summary else [(PART, result.task)]
    named = ["=".join(group) for group in groups]
    counts = [
        CountLink(FLAGS[flag], count, column.items_link(run, group=named, show=flag))
        for flag, count in count_flags(result, run.result.headline).items()
    ]
    scores = {one.name: column.score(run, one.name, *groups) for one in result.metrics if one.kind == "score"}
    parts = [_account(column, run, part) for part in run.parts] if result.is_pooled else []
    own_notes = [] if groups else shared_notes([part.result for part in run.parts])
    return Account(run, summary, column.items_link(run, group=named), scores, counts, own_notes, parts)


def accounts(column: TaskColumn) -> list[Account]:
    return [_account(column, run, run.summary) for run in column.runs]


class Placing(NamedTuple):
    name: str
    value: float  # out of 100
    link: str = ""  # only a user's own run has one
    place: int = 0


class PaperRow(NamedTuple):
    title: str
    figures: dict[str, list[tuple[str, str]]]  # by rule set: each run's text and link


@dataclass(frozen=True, slots=True, kw_only=True)
class Paper:
    """A benchmark's runs, as its paper shows them."""

    layout: PaperTable
    grids: Sequence[heatmaps.Heat]
    rows: Sequence[PaperRow]
    ranking: Sequence[Placing]
    unranked: dict[str, str]  # why, by a run's name


def _why_not_ranked(run: ColumnRun, ranking: Ranking) -> str:
    own = ranking.obstacle(run.summary.overall.n, [part.result.signed for part in run.parts])
    shown = beside(run.result)
    return own or (shown.obstacle if shown else "")


def _ranked(column: TaskColumn, runs: Sequence[ColumnRun], ranking: Ranking) -> list[Placing]:
    with ranking.file.open(encoding="utf-8") as file:
        theirs = [Placing(row["model"], float(row[ranking.column])) for row in csv.DictReader(file)]
    ours = []
    for run in runs:
        value = 100 * paper_table(run.summary)[run.metric("paper")][ranking.column]
        place = 1 + sum(other.value > value for other in theirs)
        ours.append(Placing(run.name, value, column.items_link(run, run.metric("paper")), place))
    return sorted(theirs + ours, key=lambda placing: -placing.value) if ours else []


def _paper_rows(column: TaskColumn, layout: PaperTable) -> Iterator[PaperRow]:
    tables = {run: paper_table(run.summary) for run in column.whole}
    groups = {name: group for run in column.whole for name, group in paper_groups(run.summary).items()}

    def figure(run: ColumnRun, rules: str, name: str) -> tuple[str, str]:
        value = tables[run][run.metric(rules)].get(name)
        link = column.items_link(run, run.metric(rules), group="=".join(groups[name] or ()) or None)
        return ("", "") if value is None else (layout.shown(name, value), link)

    for name, group in groups.items():
        title = labels.column_title(column.runs[0].result.definition, name, group)
        yield PaperRow(title, {rules: [figure(run, rules, name) for run in column.whole] for rules in RULES})


def paper(column: TaskColumn) -> Paper | None:
    layout = column.runs[0].result.definition.paper_table
    if not layout or not column.whole:
        return None
    reasons = {run: _why_not_ranked(run, layout.ranking) for run in column.whole} if layout.ranking else {}
    placed = [run for run, reason in reasons.items() if not reason]
    return Paper(
        layout=layout,
        grids=[heatmaps.by_two_facets(column, run, layout.grid) for run in column.whole],
        rows=list(_paper_rows(column, layout)),
        ranking=_ranked(column, placed, layout.ranking) if layout.ranking else [],
        unranked={run.name: reason for run, reason in reasons.items() if reason},
    )


class Shown(NamedTuple):
    """A finding, with where each of its rows leads."""

    finding: Finding
    links: Sequence[str]
    plot: Plot | None


def _lines(finding: Finding, column: TaskColumn, runs: Sequence[ColumnRun]) -> Plot | None:
    chart = finding.chart
    if not chart or chart.kind != "lines":
        return None
    series = {}
    for place in chart.values:
        name = finding.headers[place]
        link = column.items_link(next((run for run in runs if run.name == name), None))
        cells = [(x, row[place]) for x, row in zip(chart.places, finding.rows, strict=True)]
        series[name] = [Point(x, Estimate(cell, 0), link) for x, cell in cells if isinstance(cell, float)]
    return charts.plot(series, finding.headers[0].capitalize(), has_lines=True)


def _shown(finding: Finding, column: TaskColumn) -> Shown:
    """A row that is about some items leads to a set of them, which the column keeps."""
    runs = [run for run in column.runs if any(one.result in finding.about for one in (run.summary, *run.parts))]
    names: dict[str, list[str]] = {}  # of the rows that have each id
    for name, item in runs[-1].items.items() if finding.ids else ():
        names.setdefault(item.id, []).append(name)
    links = []
    for place, row in enumerate(finding.rows):
        if finding.ids:
            column.sets.append([name for one in dict.fromkeys(finding.ids[place]) for name in names.get(one, ())])
            links.append(column.items_link(None, set=len(column.sets) - 1))
        elif row[-1] == findings.YOURS:
            run = next(run for run in runs if run.name == row[0])
            links.append(column.items_link(run, finding.headers[1]))
        elif finding.name == findings.OF_GROUPS:
            links.append(column.items_link(None, str(row[1]), group=row[0]))
        else:
            links.append("")
    return Shown(finding, links, _lines(finding, column, runs))


def analyses(scores: Scores, column: TaskColumn) -> list[Shown]:
    """Return the findings whose last result is in this column."""
    own = [part.result for run in column.runs for part in run.parts]
    return [_shown(finding, column) for finding in scores.findings if finding.about[-1] in own]


def published(column: TaskColumn) -> list[Shown]:
    """A benchmark that ranks its runs in a chart needs no table of the same scores."""
    layout = column.runs[0].result.definition.paper_table
    summaries = [] if layout and layout.ranking else [run.summary for run in column.runs]
    return [_shown(finding, column) for finding in findings.published(summaries, with_groups=True)]
