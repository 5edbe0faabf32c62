"""The page's comparisons: pairs of runs, overall and by group. They are worked out as `compare` works them out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

from table_evals.answers.rule_sets import RULES
from table_evals.report.columns import ColumnRun, TaskColumn
from table_evals.results.compare import GroupLine, MetricDifference

_ALL_PAIRS = 6  # runs. With more, each is compared with the first, and with its neighbours


@dataclass(frozen=True, slots=True, kw_only=True)
class Versus:
    """How `run` does against `other`, under one rule set."""

    column: TaskColumn
    run: ColumnRun
    other: ColumnRun
    rules: str
    n: int
    line: MetricDifference
    better: int
    worse: int
    left_out: int  # items that the rule leaves out of either mean
    groups: Sequence[GroupLine]

    def link(self, change: str | None = None, group: GroupLine | None = None) -> str:
        """Return the address of the items behind one of its figures."""
        named = group and f"{group.facet}={group.label}"
        return self.column.items_link(self.run, self.line.metric, vs=self.other.name, change=change, group=named)

    def reversed(self) -> "Versus":
        """Return how `other` does against `run`."""
        groups = [group._replace(line=_reversed(group.line)) for group in self.groups]
        sides = replace(self, run=self.other, other=self.run, better=self.worse, worse=self.better)
        return replace(sides, line=_reversed(self.line), groups=groups)


def _reversed(line: MetricDifference) -> MetricDifference:
    change = line.difference
    low, high = (None if end is None else -end for end in (change.high, change.low))
    return line._replace(a=line.b, b=line.a, difference=replace(change, value=-change.value, low=low, high=high))


def _pairs(column: TaskColumn) -> list[tuple[ColumnRun, ColumnRun]]:
    """Return pairs of runs, each with the earlier one first."""
    runs = [run for run in column.ranked("corrected") if not run.result.gaps]
    if len(runs) <= _ALL_PAIRS:
        return list(combinations(runs, 2))
    by_step = sorted((run for run in runs if run.result.step is not None), key=lambda run: run.result.step or 0)
    by_paper = [run for run in column.ranked("paper") if run in runs]
    found = [*((runs[0], run) for run in runs[1:]), *pairwise(runs), *pairwise(by_step), (by_paper[0], by_paper[1])]
    return list(dict.fromkeys((a, b) if a.number < b.number else (b, a) for a, b in found))


def _versus(column: TaskColumn, run: ColumnRun, other: ColumnRun) -> Iterator[Versus]:
    found = column.comparison(other, run)
    if found is None:
        return
    done: dict[str, Versus] = {}
    for rules in RULES:
        metric = run.metric(rules)
        if metric == other.metric(rules) and metric not in done:
            (line,) = found.lines(metric)
            moves = [change for change, _ in found.changed(metric)]
            better = sum(change > 0 for change in moves)
            done[metric] = Versus(
                column=column,
                run=run,
                other=other,
                rules=rules,
                n=len(found.pairs),
                line=line,
                better=better,
                worse=len(moves) - better,
                left_out=sum(None in (a.scores.get(metric), b.scores.get(metric)) for a, b in found.pairs),
                groups=found.by_group(metric),
            )
        if metric in done:
            yield replace(done[metric], rules=rules)


def comparisons(column: TaskColumn) -> list[Versus]:
    """Return those of a column's pairs that share items and a metric, each in both directions."""
    found = [versus for run, other in _pairs(column) for versus in _versus(column, run, other)]
    return [*found, *(versus.reversed() for versus in found)]
