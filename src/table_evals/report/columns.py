"""The one view of the results that all parts of the page share: for each task, its runs and their items in rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlencode

from table_evals.api import Estimate, Item
from table_evals.api.judging import DISAGREES
from table_evals.api.reporting import natural_order
from table_evals.files import digest
from table_evals.report import labels
from table_evals.report.scores import Scores
from table_evals.results.compare import Comparison, why_unrelated
from table_evals.results.result import Result
from table_evals.results.summary import Figures, Summary, figures_of

PART = "task"  # the name of a facet that a pooled run's items get
# What an item can be filtered by, beyond its score.
FLAGS = {
    "unanswered": "Unanswered",
    "disagree": "The rule sets disagree",
    DISAGREES: "Only the judge accepts",
    "truncated": "Tables cut",
    "too_long": "Prompt too long",
    "shortened": "Oldest steps dropped",
    "unfinished": "Reasoning unfinished",
    "unmarked": "No marked answer",
    "reply_cut": "Reply cut",
    "failed": "Request failed",
    "refused": "Refused",
    "step_failed": "A program or a tool gave an error",
    "rescued": "Right after an error",
    "judge_unscored": "No readable verdict",
    "skipped": "Left out by the paper's rule",
}
_NEAR = 1e-9
_MOST_LEFT_OUT = 0.05  # the share of its items that a score may leave out, and still be ranked


def flags_of(item: Item, result: Result, headline: tuple[str | None, str]) -> list[str]:
    """A dialogue has a flag if any of its turns has."""
    scores = item.scores
    found = [name for name in FLAGS if scores.get(name)]
    answered = scores.get(result.definition.answered)
    if answered is not None and answered < 1 - _NEAR:
        found.append("unanswered")
    if any(step.error and step.code for step in item.steps):
        found += ["step_failed", *(["rescued"] if (scores[headline[1]] or 0) > 1 - _NEAR else [])]
    if headline[0]:
        paper = scores.get(headline[0])
        if paper is None or abs(paper - (scores[headline[1]] or 0)) > _NEAR:
            found.append("disagree")
    return found


def count_flags(result: Result, headline: tuple[str | None, str]) -> dict[str, int]:
    """Return how many items have each flag that any has."""
    found = Counter(flag for item in result.items for flag in flags_of(item, result, headline))
    return {flag: found[flag] for flag in FLAGS if found[flag]}


@dataclass(eq=False)
class ColumnRun:
    """One run in a column."""

    number: int  # by which the page names it, in every column
    summary: Summary
    parts: Sequence[Summary]  # its tasks. There are several if it pools them
    items: dict[str, Item] = field(default_factory=dict)  # by the name of their row, in the order of the parts' items
    by_id: dict[str, Item] = field(default_factory=dict)  # with the task before it, if it pools them
    causes: Counter[str] = field(default_factory=Counter)

    @property
    def result(self) -> Result:
        return self.summary.result

    @property
    def name(self) -> str:
        return self.result.name

    def metric(self, rules: str) -> str:
        """Return its headline under a rule set. A benchmark with one rule set has that under both."""
        paper, corrected = self.result.headline
        return paper or corrected if rules == "paper" else corrected

    def figures(self, groups: Sequence[tuple[str, str]]) -> Figures | None:
        """Return the figures of the items that are in all these groups, each a facet and a label."""
        (facet, label), *others = groups
        if facet == PART and self.result.is_pooled and not others:
            return next((part.overall for part in self.parts if part.result.task == label), None)
        if not others:
            return self.summary.breakdowns.get(facet, {}).get(label)
        items = [item for item in self.result.items if all(item.facets[name] == one for name, one in groups)]
        return figures_of(self.result, items) if items else None

    def can_lead(self, metric: str) -> bool:
        """Say whether a score may be called the best. One that is a mean of far fewer items than the others may not."""
        return not self.result.is_paper_score(metric) or self.result.left_out_by_paper <= _MOST_LEFT_OUT

    def score(self, rules: str) -> float:
        return self.summary.overall.metrics[self.metric(rules)].value


class LinkedScore(NamedTuple):
    """A score with the address of the items that it is made of. Only `TaskColumn.score` makes one."""

    score: Estimate
    link: str
    is_marked: bool


@dataclass(eq=False)
class TaskColumn:
    """The runs of one task, or of one benchmark that pools its tasks."""

    task: str
    runs: Sequence[ColumnRun]
    is_ranked: bool  # its runs are comparable
    sets: list[list[str]] = field(default_factory=list)  # rows that some figure is about, and no filter would give

    @cached_property
    def title(self) -> str:
        return labels.task_title(self.runs[0].result.definition, self.task)

    @property
    def whole(self) -> list[ColumnRun]:
        return [run for run in self.runs if not run.result.gaps]

    def ranked(self, rules: str) -> list[ColumnRun]:
        """Return its runs in their order under a rule set."""
        if not self.is_ranked:
            return list(self.runs)
        return sorted(self.runs, key=lambda run: (bool(run.result.gaps), -run.score(rules)))

    def pairing(self, rules: str) -> list[ColumnRun]:
        """Return its runs, with the two that are compared at first in front: the best, or else the newer, leads."""
        runs = self.ranked(rules)
        return runs if self.is_ranked else [*runs[1:2], *runs[:1], *runs[2:]]

    def link(self, rules: str = "corrected", **state: object) -> str:
        """Return the address of a view. `state` has the keys that `assets/state.js` lists."""
        given = {"task": self.task, **state, "rules": None if rules == "corrected" else rules}
        return "#" + urlencode({key: value for key, value in given.items() if value is not None}, doseq=True)

    def items_link(self, run: ColumnRun | None, metric: str | None = None, **filters: object) -> str:
        """Return the address of some items, under the rule set that a metric belongs to."""
        result = (run or self.runs[0]).result
        is_papers = metric is not None and (metric == result.headline[0] or result.is_paper_score(metric))
        return self.link("paper" if is_papers else "corrected", view="items", run=run and run.name, **filters)

    def score(self, run: ColumnRun, metric: str, *groups: tuple[str, str]) -> LinkedScore | None:
        """Return a run's score on the items that are in all these groups, or None if it has no such item.

        The figure and the link come from the same arguments, so that they cannot disagree.
        """
        link = self.items_link(run, metric, group=[f"{facet}={label}" for facet, label in groups])
        if not groups:
            return LinkedScore(run.summary.overall.metrics[metric], link, bool(run.result.mark_of(metric)))
        figures = run.figures(groups)
        return LinkedScore(figures.metrics[metric], link, figures.lost_items) if figures else None

    def comparison(self, a: ColumnRun, b: ColumnRun) -> Comparison | None:
        """Pair two runs on the rows that both have, unless `compare` would refuse to."""

        def paired(first: Mapping[str, Item], second: Mapping[str, Item]) -> Comparison:
            pairs = [(item, second[name]) for name, item in first.items() if name in second]
            return Comparison(self.task, a.result, b.result, pairs, a.result.stratum)

        found = paired(a.items, b.items)
        return found if found.pairs and not why_unrelated(paired(a.by_id, b.by_id)) else None


def _name_rows(run: ColumnRun, *, has_other_data: bool) -> None:
    """Ids are unique only within a task and a set. On other data, the same id must also have the same question."""
    for part in run.parts:
        result = part.result
        prefix = f"{result.task}/" if run.result.is_pooled else ""
        seed = result.signed.get("seed")
        left = Counter(item.id for item in result.items)
        for item in result.items:
            left[item.id] -= 1
            row = prefix + item.id
            run.by_id[row] = item
            if has_other_data:
                row += "~" + digest([seed, [turn.question for turn in item.turns]], 6)
            if left[item.id] or row in run.items:  # as in `compare`, the last one of an id is the one that is paired
                row += f"#{run.number}.{len(run.items)}"
            run.items[row] = item


def _in_order(scores: Scores, summaries: Sequence[Summary]) -> list[Summary]:
    if scores.not_comparable(summaries[0].result):  # an order would claim a ranking
        return list(summaries)
    return sorted(
        summaries, key=lambda one: (bool(one.result.gaps), -one.overall.metrics[one.result.headline[1]].value)
    )


def _column(scores: Scores, task: str, summaries: Sequence[Summary], numbers: Mapping[str, int]) -> TaskColumn:
    is_ranked = not scores.not_comparable(summaries[0].result)
    runs = [
        ColumnRun(numbers[one.result.name], one, [part for part in scores.tasks if scores.headline_of(part) is one])
        for one in sorted(summaries, key=lambda one: numbers[one.result.name])
    ]
    data: dict[str, set[str | None]] = {}
    for result in (part.result for run in runs for part in run.parts):
        data.setdefault(result.task, set()).add(result.signed.get("data"))
    has_other_data = any(len(revisions) > 1 and None not in revisions for revisions in data.values())
    for run in runs:
        _name_rows(run, has_other_data=has_other_data)
    return TaskColumn(task, runs, is_ranked)


def columns_of(scores: Scores) -> list[TaskColumn]:
    """Return a column for each task. A run's number is its place in the first one."""
    by_task: dict[str, list[Summary]] = {}
    for summary in scores.headlines:
        by_task.setdefault(summary.result.task, []).append(summary)
    tasks = sorted(by_task, key=natural_order)
    names = dict.fromkeys(summary.result.name for task in tasks for summary in _in_order(scores, by_task[task]))
    numbers = {name: number for number, name in enumerate(names, 1)}
    return [_column(scores, task, by_task[task], numbers) for task in tasks]
