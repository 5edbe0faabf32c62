"""The paired difference between two runs, on the items that both have."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from table_evals.api import Item, Metric
from table_evals.api.analyses import Estimate
from table_evals.errors import InputError
from table_evals.results import signature
from table_evals.results.boundaries import SIGNIFICANT, Look
from table_evals.results.comparability import unlike
from table_evals.results.identity import differences
from table_evals.results.pooling import pools
from table_evals.results.result import Result, by_run
from table_evals.results.statistics import ScoreSample, difference, holm
from table_evals.results.summary import MOST_GROUPS, groups, samples, shape
from table_evals.results.verdicts import Conclusion, conclusion

log = logging.getLogger(__name__)

Pair = tuple[Item, Item]


class MetricDifference(NamedTuple):
    """One metric of a comparison."""

    metric: str
    a: float
    b: float
    difference: Estimate  # b minus a

    @property
    def tested_p(self) -> float | None:
        """Its p-value, unless it has too few clusters for any to be small."""
        return None if conclusion(self.difference) == "untested" else self.difference.p_value


class GroupLine(NamedTuple):
    """One group of a breakdown, in a comparison."""

    facet: str
    label: str
    n: int
    line: MetricDifference
    adjusted_p: float | None  # allowing for all the groups of the comparison

    @property
    def is_significant(self) -> bool:
        return self.adjusted_p is not None and self.adjusted_p < SIGNIFICANT


def _most_moved_first(group: GroupLine) -> tuple[float, float]:
    """A small group often moves far by chance, so size orders only those that pass the test."""
    change = group.line.difference
    doubt = 0.0 if group.is_significant else 1.0 if change.p_value is None else change.p_value
    return doubt, -abs(change.value)


@dataclass(frozen=True)
class Comparison:
    task: str
    a: Result
    b: Result
    pairs: list[Pair]
    stratum: str | None = None

    def changed(self, metric: str) -> list[tuple[float, Pair]]:
        """Return the items whose score moved, the largest change first."""
        moves = (((b.scores.get(metric) or 0) - (a.scores.get(metric) or 0), (a, b)) for a, b in self.pairs)
        return sorted((move for move in moves if abs(move[0]) > 1e-12), key=lambda move: -abs(move[0]))

    @property
    def has_own_verdict(self) -> bool:
        """Whether B stopped on a test. It could not then gather the evidence for one that allows for other tasks."""
        return any(stop.baseline for stop in self.b.estimates)

    @property
    def newly_failing(self) -> list[Pair]:
        """The items whose headline score fell, the largest fall first."""
        return [pair for change, pair in self.changed(self.headline) if change < 0]

    @property
    def headline(self) -> str:
        return (self.a if self.a.headline[1] in self.pairs[0][1].scores else self.b).headline[1]

    def _samples(self, metrics: Sequence[Metric], stratum: str | None) -> list[dict[str, ScoreSample]]:
        """The later run's clusters count, since a user may have named them since the earlier one."""
        sides = list(zip(*self.pairs, strict=True))
        weights = [max(a.weight, b.weight) for a, b in self.pairs]
        like = shape(sides[self.b.ended > self.a.ended], stratum, weights)
        return [samples(side, metrics, stratum, like) for side in sides]

    @cached_property
    def look(self) -> Look | None:
        return self.a.look_beside(self.b)

    @cached_property
    def main_line(self) -> MetricDifference:
        """That of its headline."""
        return next(self.lines(self.headline))

    def _shared(self, *names: str) -> list[Metric]:
        metrics = [m for m in self.a.metrics if m in self.b.metrics and m.kind in ("score", "share")]
        return [metric for metric in metrics if metric.name in names or not names]

    def lines(self, *names: str) -> Iterator[MetricDifference]:
        """Yield a line for each of these metrics that both runs have, or for all."""
        first, second = self._samples(self._shared(*names), self.stratum)
        is_a_copy = not self.b.stops and self.a.replies_digest == self.b.replies_digest
        for name in first:
            line = _line(name, first[name], second[name], self.look)
            is_exact = is_a_copy and line.difference.error == 0 and line.a == line.b
            yield line._replace(difference=replace(line.difference, low=0.0, high=0.0)) if is_exact else line

    def by_group(self, metric: str) -> list[GroupLine]:
        """Compare within each group, those that moved most first.

        A facet that depends on the run, such as how its program ended, is left out: its groups differ between the two.
        """
        first, second = (side[metric] for side in self._samples(self._shared(metric), None))
        found = []
        for facet, members in groups(self.a, [a for a, _ in self.pairs]).items():
            if len(members) <= MOST_GROUPS and all(a.facets.get(facet) == b.facets.get(facet) for a, b in self.pairs):
                parts = {label: places for label, places in members.items() if len(places) < len(self.pairs)}
                for label, places in parts.items():
                    line = _line(metric, first.take(places), second.take(places), self.look)
                    found.append(GroupLine(facet, label, len(places), line, None))
        adjusted = holm([group.line.tested_p for group in found])
        tested = [group._replace(adjusted_p=p_value) for group, p_value in zip(found, adjusted, strict=True)]
        return sorted(tested, key=_most_moved_first)


class Decision(NamedTuple):
    """What one of several comparisons shows."""

    comparison: Comparison
    p_value: float | None  # of its headline, allowing for the others
    conclusion: Conclusion


def _line(metric: str, first: ScoreSample, second: ScoreSample, look: Look | None) -> MetricDifference:
    return MetricDifference(metric, first.mean(), second.mean(), difference(first, second, look))


def other_golds(pairs: Sequence[Pair]) -> int:
    return sum(
        [t.reference for t in a.turns] != [t.reference for t in b.turns] for a, b in pairs if a.turns and b.turns
    )


def _worded_alike(pairs: Sequence[Pair]) -> list[Pair]:
    return [(a, b) for a, b in pairs if [t.question for t in a.turns] == [t.question for t in b.turns]]


def _on_other_data(found: Comparison) -> dict[str, str]:
    """Return how the signatures differ, if they name other data."""
    changed = differences(*(signature.read(side.signature) for side in (found.a, found.b)))
    return changed if "data" in changed and "made_by" not in changed else {}


def why_unrelated(found: Comparison) -> str:
    """Ids are unique only within a set, so with other data they pair items only if the questions bear that out."""
    changed = _on_other_data(found)
    if not changed:
        return ""
    alike = _worded_alike(found.pairs)
    other_questions = len(found.pairs) - len(alike) + other_golds(alike)
    if "seed" in changed or 2 * other_questions >= len(found.pairs):
        return " and ".join(changed[name] for name in ("data", "seed") if name in changed)
    return ""


def _related(found: Comparison) -> Comparison:
    causes = why_unrelated(found)
    if causes and len(_worded_alike(found.pairs)) == len(found.pairs) and "seed" not in _on_other_data(found):
        raise InputError(
            f"{found.task}: the runs cannot be paired. The data or the answers changed between them: "
            f"{other_golds(found.pairs)} of {len(found.pairs)} questions have another gold. They differ in {causes}. "
            "Run both models on the same data."
        )
    if causes:
        raise InputError(
            f"{found.task}: the runs cannot be paired. They differ in {causes}, so one id is not the same question in "
            "both. Run both models on one question set."
        )
    pairs = _worded_alike(found.pairs) if _on_other_data(found) else found.pairs
    reworded = len(found.pairs) - len(pairs)
    if reworded:
        log.warning("%s: %d ids are another question in each run, and are left out.", found.task, reworded)
    return replace(found, pairs=pairs)


def _warn_of_differences(found: Comparison) -> None:
    signed = unlike([found.a, found.b])
    changes = [words for words in (*signed.test, *signed.settings) if not words.startswith("items ")]
    if golds := other_golds(found.pairs):
        changes.append(f"the gold answers of {golds} items, so the data or the answers changed between them")
    if changes:
        log.warning("%s: the runs differ in more than the model: %s.", found.task, "; ".join(changes))
    has_stopped_early = found.b.estimates and len(found.pairs) == len(found.b.items)
    if len(found.pairs) < max(len(found.a.items), len(found.b.items)) and not has_stopped_early:
        counts = (len(found.a.items), len(found.b.items), len(found.pairs))
        log.warning("%s: the runs have %d and %d items. Only the %d that both have are compared.", found.task, *counts)


def compare(first: Sequence[Result], second: Sequence[Result]) -> list[Comparison]:
    for side in (first, second):
        if len(names := by_run(side)) > 1:
            path = side[0].source.partition("::")[0]
            raise InputError(
                f"{path} holds several runs: {', '.join(names)}. Choose one, as in '{path}::{side[0].model}'."
            )
    # Two single results are paired whatever their tasks, so that Markdown can be compared with CSV.
    lone = len(first) == len(second) == 1
    found = []
    for a, b in ((a, b) for a in first for b in second if a.benchmark == b.benchmark and (lone or a.task == b.task)):
        theirs = {item.id: item for item in b.items}
        if pairs := [
            (item, theirs[item.id]) for item in {item.id: item for item in a.items}.values() if item.id in theirs
        ]:
            found.append(Comparison(a.task if a.task == b.task else f"{a.task} vs {b.task}", a, b, pairs))
    if not found:
        tasks = (", ".join(dict.fromkeys(result.task for result in side)) for side in (first, second))
        raise InputError(
            "The runs have no item in common, so they cannot be compared. A has {}; B has {}.".format(*tasks)
        )
    found = list(map(_related, found))
    for comparison in found:
        _warn_of_differences(comparison)
    if alone := [r.task for r in (*first, *second) if not any(r is c.a or r is c.b for c in found)]:
        log.warning("Only one run has these, so they are left out: %s.", ", ".join(alone))
    return [*found, *_pooled(found)]


def latest_runs(results: Sequence[Result]) -> list[Result]:
    """Where one model's runs share a folder, as a trial and the whole run do, take the latest of each task."""
    if len(by_run(results)) == 1 or len({(one.place, one.plain_name, one.step) for one in results}) > 1:
        return list(results)
    latest = {one.task: one for one in sorted(results, key=lambda one: one.ended)}
    log.warning("%s holds several runs. The latest of each task is the baseline.", results[0].source)
    return [replace(one, model=one.plain_name) for one in latest.values()]


def baseline_first(by_path: Sequence[Sequence[Result]]) -> list[list[Result]]:
    """Return each run's results. The first path has the baseline, and one path alone may hold all the runs."""
    runs = [run for results in by_path for run in by_run(results).values()]
    if len(by_path) > 1:
        runs = [latest_runs(by_path[0]), *runs[len(by_run(by_path[0])) :]]
    if len(runs) < 2:
        raise InputError(f"{by_path[0][0].source} holds one run. Name another to compare it with.")
    names = [run[0].name for run in runs]
    if len(set(names)) < len(names) and len({run[0].source for run in runs}) == len(runs):
        return [[replace(one, model=f"{one.model} ({one.source})") for one in run] for run in runs]
    return runs


def against_the_first(runs: Sequence[Sequence[Result]]) -> list[Comparison]:
    """Compare each run with the first."""
    return [found for other in runs[1:] for found in compare(runs[0], other)]


def decisions(comparisons: Sequence[Comparison]) -> list[Decision]:
    """Return what each comparison's headline shows, allowing for their number by Holm's method."""
    adjusted = holm([None if found.has_own_verdict else found.main_line.tested_p for found in comparisons])
    found = []
    for comparison, p_value in zip(comparisons, adjusted, strict=True):
        change = comparison.main_line.difference
        found.append(Decision(comparison, change.p_value if p_value is None else p_value, conclusion(change, p_value)))
    return found


def _pooled(found: Sequence[Comparison]) -> list[Comparison]:
    """Return the tasks of each benchmark that pools them as one comparison, unless a run is partial."""
    second = {pool.benchmark: pool for pool in pools([one.b for one in found])}
    pooled = []
    for a in pools([one.a for one in found]):
        parts = [one for one in found if one.a.benchmark == a.benchmark]
        b = second.get(a.benchmark)
        if len(parts) > 1 and b and not a.gaps and not b.gaps:
            pooled.append(Comparison(a.task, a, b, [pair for one in parts for pair in one.pairs], a.stratum))
    return pooled
