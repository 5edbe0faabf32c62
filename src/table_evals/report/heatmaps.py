"""The page's grids of scores: by breakdown, by way of asking, and as a benchmark's paper has them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from table_evals.answers.rule_sets import RULES
from table_evals.api.analyses import Estimate
from table_evals.report import labels
from table_evals.report.columns import ColumnRun, TaskColumn
from table_evals.results import variants
from table_evals.results.summary import group_order


@dataclass(frozen=True, slots=True)
class Square:
    score: Estimate
    link: str
    is_marked: bool = False
    shade: int = 0  # percent
    is_best: bool = False


class HeatmapRow(NamedTuple):
    label: str
    squares: Sequence[Square | None]
    n: int = 0


class Heat(NamedTuple):
    title: str
    columns: Sequence[ColumnRun | str]
    rows: dict[str, list[HeatmapRow]]  # by rule set


def _shaded(rows: Sequence[HeatmapRow], *, ranks: bool = False) -> list[HeatmapRow]:
    """Colour each square by its place between the grid's lowest and highest, and mark the best of a row."""
    values = [square.score.value for row in rows for square in row.squares if square]
    low = min(values)
    spread = max(values) - low

    def shaded(square: Square, row: HeatmapRow) -> Square:
        own = [other.score.value for other in row.squares if other]
        share = (square.score.value - low) / spread if spread else square.score.value
        return replace(square, shade=round(4 + 36 * share), is_best=ranks and square.score.value == max(own) > min(own))

    return [row._replace(squares=[square and shaded(square, row) for square in row.squares]) for row in rows]


def _square(column: TaskColumn, run: ColumnRun | None, rules: str, *groups: tuple[str, str]) -> Square | None:
    found = column.score(run, run.metric(rules), *groups) if run else None
    return Square(*found) if found else None


def _group_row(column: TaskColumn, runs: Sequence[ColumnRun], facet: str, label: str, rules: str) -> HeatmapRow:
    parts = [run.summary.breakdowns[facet].get(label) for run in runs]
    squares = [_square(column, run, rules, (facet, label)) for run in runs]
    sizes = {part.n for part in parts if part}
    return HeatmapRow(
        labels.group_title(runs[0].result.definition, facet, label), squares, min(sizes) * (len(sizes) == 1)
    )


def breakdowns(column: TaskColumn) -> Iterator[Heat]:
    definition = column.runs[0].result.definition
    for facet in dict.fromkeys(facet for run in column.whole for facet in run.summary.breakdowns):
        runs = [run for run in column.whole if facet in run.summary.breakdowns]
        groups = sorted({one for run in runs for one in run.summary.breakdowns[facet]}, key=group_order(runs[0].result))
        if len(groups) > 1 or facet in definition.breakdowns.always or _is_only_some(runs[0], facet):
            rows = {
                rules: _shaded([_group_row(column, runs, facet, one, rules) for one in groups], ranks=column.is_ranked)
                for rules in RULES
            }
            yield Heat(labels.facet_title(definition, facet), runs, rows)


def _is_only_some(run: ColumnRun, facet: str) -> bool:
    return any(part.n < run.summary.overall.n for part in run.summary.breakdowns[facet].values())


def by_two_facets(column: TaskColumn, run: ColumnRun, facets: tuple[str, str]) -> Heat:
    """Return one run's grid, as its benchmark's paper has it."""
    definition = run.result.definition
    down, across = facets

    def row(rules: str, first: str) -> HeatmapRow:
        squares = [_square(column, run, rules, (down, first), (across, one)) for one in run.summary.breakdowns[across]]
        return HeatmapRow(labels.group_title(definition, down, first), squares)

    rows = {rules: _shaded([row(rules, first) for first in run.summary.breakdowns[down]]) for rules in RULES}
    headers = [labels.group_title(definition, across, second) for second in run.summary.breakdowns[across]]
    return Heat(f"{run.name}: {down} by {across}", headers, rows)


def ways(column: TaskColumn) -> Heat | None:
    """Return a grid of runs that differ in how they asked. The option with the fewest values goes across."""
    runs = sorted((run for run in column.whole if run.result.options), key=lambda run: variants.in_order(run.result))
    varied = variants.varied([run.result for run in runs])
    if len(varied) < 2:
        return None
    across = min(varied, key=lambda name: len({variants.ways(run.result)[name] for run in runs}))
    down = [name for name in varied if name != across]
    places = {
        (variants.variant_name(run.result, down), variants.variant_name(run.result, [across])): run for run in runs
    }
    if len(places) < len(runs):  # several models were asked in one way
        return None
    headers = list(dict.fromkeys(header for _, header in places))

    def row(rules: str, label: str) -> HeatmapRow:
        return HeatmapRow(label, [_square(column, places.get((label, header)), rules) for header in headers])

    names = dict.fromkeys(label for label, _ in places)
    rows = {rules: _shaded([row(rules, label) for label in names]) for rules in RULES}
    return Heat(f"{' and '.join(down).capitalize()} by {across}", headers, rows)
