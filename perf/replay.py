"""Plays the stop rule of `against` and `precision` on scores that are already known, real or simulated."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from table_evals.api.analyses import Estimate
from table_evals.results.boundaries import ONE_LOOK, Look
from table_evals.results.statistics import ScoreSample, estimate
from table_evals.results.stop_rule import StopRule, planned_looks


class Stop(NamedTuple):
    reason: str  # or `whole`
    figure: Estimate  # the difference, or else the score
    score: Estimate
    items: np.ndarray  # the places of those that count


def replay(
    rng: np.random.Generator, own: ScoreSample, baseline: ScoreSample | None, precision: float | None = None
) -> Stop:
    """Ask the clusters in a random order."""
    count = int(own.clusters.max()) + 1
    turns = rng.permutation(count)[own.clusters]
    rule = StopRule(looks=planned_looks(count, are_tests=baseline is not None), precision=precision)
    for place, seen in enumerate(rule.looks):
        items = np.flatnonzero(turns < seen)
        figure = rule.figure(place, own.take(items), baseline and baseline.take(items))
        reason = rule.reason(figure)
        if reason:
            break
    look = Look(rule.looks, place) if baseline and seen < count else ONE_LOOK
    return Stop(reason or "whole", figure, estimate(own.take(items), look), items)


def two_models(
    rng: np.random.Generator, sizes: Sequence[int], *, score: float, gap: float, differ: float
) -> tuple[ScoreSample, ScoreSample]:
    """Return a baseline whose true score is `score`, and a model that is `gap` better, on tables of these sizes.

    They differ on the share `differ` of the items. Tables differ in how hard they are, and in which model they favour.
    """
    clusters = np.repeat(np.arange(len(sizes)), sizes)

    def by_table(mean: float, alike: float) -> np.ndarray:
        chances = rng.beta(mean * (1 / alike - 1), (1 - mean) * (1 / alike - 1), len(sizes))
        return rng.random(len(clusters)) < chances[clusters]

    is_split = by_table(differ, 0.05)
    is_won = by_table((1 + gap / differ) / 2, 0.1)
    is_right = by_table((score - (differ - gap) / 2) / (1 - differ), 0.08)
    shape = ScoreSample.of([0.0] * len(clusters), clusters.tolist())
    return shape.scored(np.where(is_split, ~is_won, is_right)), shape.scored(np.where(is_split, is_won, is_right))
