"""Means with 95% intervals that respect clusters: questions on one table are not independent.

The standard error is the delete-one-cluster jackknife's, and the interval uses Student's t. A difference in few
clusters gets an exact test. Nothing needs random numbers, so an interval is the same every time.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from table_evals.api.analyses import Estimate
from table_evals.results import sign_flips
from table_evals.results.boundaries import ONE_LOOK, SIGNIFICANT, Look

Floats = NDArray[np.float64]
_NOTHING = 1e-12


@dataclass(frozen=True, slots=True)
class ScoreSample:
    """Scores with their weights. The estimate is the plain mean of the strata's weighted means."""

    values: Floats
    weights: Floats  # 0 for an item that a rule leaves out
    clusters: NDArray[np.intp]
    strata: NDArray[np.intp]
    # Where a stratum's figure is not a mean: a row for each item, and the function of their sums that gives it.
    statistics: Floats | None = None
    from_sums: Callable[[Sequence[float]], float] | None = None

    @classmethod
    def of(
        cls,
        values: Sequence[float | None],
        clusters: Sequence[Hashable],
        strata: Sequence[Hashable] | None = None,
        weights: Sequence[float] | None = None,
    ) -> "ScoreSample":
        given = np.ones(len(values)) if weights is None else np.array(weights, dtype=float)
        return cls(given, given, _codes(clusters), _codes(strata or [0] * len(values))).scored(values)

    def scored(self, values: Sequence[float | None]) -> "ScoreSample":
        """Return the same items with these scores. None leaves an item out."""
        scores = np.array(values, dtype=float)
        return replace(self, values=np.nan_to_num(scores), weights=np.where(np.isnan(scores), 0.0, self.weights))

    def summed(self, rows: Sequence[Sequence[float]], from_sums: Callable[[Sequence[float]], float]) -> "ScoreSample":
        """Return the same items, with a figure that is a function of the sums of their statistics.

        >>> ScoreSample.of([1, 0], "ab").summed([(1, 1), (0, 3)], lambda sums: sums[0] / sums[1]).mean()
        0.25
        """
        statistics = np.zeros((len(rows), max(map(len, rows), default=0)))
        for index in np.flatnonzero(self.weights).tolist():
            statistics[index] = rows[index]
        return replace(self, statistics=statistics, from_sums=from_sums)

    def mean(self) -> float:
        if self.from_sums:
            return _of_sums(self, *(part.sum(axis=0) for part in _sums_by_cluster(self)))
        totals, counts = (np.bincount(self.strata, amounts) for amounts in (self.values * self.weights, self.weights))
        return float(_mean_of_strata(totals.astype(float), counts.astype(float)))

    def take(self, indices: ArrayLike) -> "ScoreSample":
        chosen = np.asarray(indices)
        statistics = None if self.statistics is None else self.statistics[chosen]
        columns = (self.values[chosen], self.weights[chosen], self.clusters[chosen], self.strata[chosen])
        return ScoreSample(*columns, statistics, self.from_sums)


def _codes(labels: Sequence[Hashable]) -> NDArray[np.intp]:
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels], dtype=np.intp)


def _mean_of_strata(totals: Floats, counts: Floats) -> Floats:
    present = counts > 1e-9
    means = np.divide(totals, counts, out=np.zeros_like(totals), where=present)
    return np.asarray(means.sum(axis=-1) / np.maximum(present.sum(axis=-1), 1))


def _sums_by_cluster(sample: ScoreSample) -> tuple[Floats, Floats]:
    """Return the summed statistics, and the weight, of each cluster's items in each stratum."""
    assert sample.statistics is not None
    names, rows = np.unique(sample.clusters, return_inverse=True)
    counts = np.zeros((len(names), int(sample.strata.max(initial=0)) + 1))
    sums = np.zeros((*counts.shape, sample.statistics.shape[1]))
    np.add.at(counts, (rows, sample.strata), sample.weights)
    np.add.at(sums, (rows, sample.strata), sample.statistics)
    return sums, counts


def _of_sums(sample: ScoreSample, sums: Floats, counts: Floats) -> float:
    assert sample.from_sums
    figures = [sample.from_sums(row.tolist()) for row in sums[counts > 1e-9]]
    return sum(figures) / len(figures) if figures else 0.0


def _jackknife(sample: ScoreSample) -> tuple[float, Floats]:
    """Return the estimate, and what it would be without each cluster."""
    if sample.from_sums:
        sums, weights = _sums_by_cluster(sample)
        whole, weight = sums.sum(axis=0), weights.sum(axis=0)
        without = [_of_sums(sample, whole - own, weight - its) for own, its in zip(sums, weights, strict=True)]
        return _of_sums(sample, whole, weight), np.array(without)
    names, rows = np.unique(sample.clusters, return_inverse=True)
    shape = (len(names), int(sample.strata.max(initial=0)) + 1)
    totals, counts = (
        np.bincount(rows * shape[1] + sample.strata, amounts, shape[0] * shape[1]).reshape(shape).astype(float)
        for amounts in (sample.values * sample.weights, sample.weights)
    )
    total, count = totals.sum(axis=0), counts.sum(axis=0)
    return float(_mean_of_strata(total, count)), _mean_of_strata(total - totals, count - counts)


def _error(without: Floats) -> float:
    error = math.sqrt((len(without) - 1) * float(without.var()))
    return 0.0 if error < _NOTHING else error


def _freedom(sample: ScoreSample) -> float:
    """Return the degrees of freedom. Clusters of uneven sizes count as fewer, by Kish's formula."""
    sizes = np.bincount(sample.clusters, sample.weights)
    return max(float(sizes.sum() ** 2 / max((sizes**2).sum(), _NOTHING)) - 1, 1)


def _quantile(freedom: float, level: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - level / 2))


def unseen_share(clusters: int, level: float = SIGNIFICANT) -> float:
    """Return the share of all clusters that could be unlike every one of those seen: the exact binomial bound."""
    return float(1 - (level / 2) ** (1 / clusters))


def with_unseen_cluster(error: float, clusters: int) -> float:
    """Return a difference's standard error as if one more cluster had changed wholly.

    A change may help most tables a little and break a few outright, and an early look may have seen none of those.
    """
    return math.hypot(error, 1 / clusters)


def _wilson(value: float, reach: float) -> tuple[float, float]:
    """Return Wilson's interval, for as many independent items as would give a plain interval of this reach."""
    pull = reach**2 / max(value * (1 - value), _NOTHING)
    centre = (value + pull / 2) / (1 + pull)
    half = math.sqrt(reach**2 + pull**2 / 4) / (1 + pull)
    return centre - half, centre + half


def estimate(sample: ScoreSample, look: Look | None = ONE_LOOK) -> Estimate:
    """Estimate a score between 0 and 1. With no `look`, nothing allows for how its run stopped, so it has no interval.

    >>> estimate(ScoreSample.of([1, 1, 0, None], clusters="aabc")).error
    0.5
    """
    value, without = _jackknife(sample.take(sample.weights > 0))
    clusters = len(without)
    if clusters < 2 or look is None:
        return Estimate(value, clusters)
    error = _error(without)
    if error:
        low, high = _wilson(value, _quantile(_freedom(sample), look.level) * error)
    else:  # no spread was seen, which is not certainty
        unseen = unseen_share(clusters, look.level)
        low, high = value * (1 - unseen), value + (1 - value) * unseen
    return Estimate(value, clusters, error, max(low, 0.0), min(high, 1.0))


def _changes(a: ScoreSample, b: ScoreSample) -> Floats | None:
    """Return the clusters' parts of the difference, other than 0, or None if it is no sum of such parts."""
    if a.from_sums or not np.array_equal(a.weights, b.weights):
        return None
    totals = np.bincount(a.strata, a.weights)
    shares = a.weights / np.maximum(totals[a.strata] * np.count_nonzero(totals), _NOTHING)
    parts = np.bincount(a.clusters, (b.values - a.values) * shares).astype(float)
    return np.asarray(parts[np.abs(parts) > _NOTHING])


def _plain_p_value(value: float, error: float, clusters: int, freedom: float, changes: Floats | None) -> float:
    from scipy.special import stdtr

    if abs(value) < _NOTHING:
        return 1.0
    if changes is not None and 0 < len(changes) <= sign_flips.MOST_CHANGES:
        return sign_flips.p_value(changes)
    least = 2.0 ** (1 - clusters)  # that an exact test could give
    return max(2 * float(stdtr(freedom, -abs(value) / error)), least) if error else least


def difference(a: ScoreSample, b: ScoreSample, look: Look | None = ONE_LOOK) -> Estimate:
    """Estimate b minus a, with a two-sided p-value. Both hold the same items in the same order and clusters."""
    before, without_a = _jackknife(a)
    after, without_b = _jackknife(replace(b, clusters=a.clusters))
    value = after - before
    clusters = len(without_a)
    if clusters < 2 or look is None:
        return Estimate(value, clusters)
    error = _error(without_b - without_a)
    changes = _changes(a, b)
    freedom = _freedom(a)
    p_value = _plain_p_value(value, error, clusters, freedom, changes)
    if changes is not None and len(changes):
        # A few changes say little of their spread. One more of the usual size each way is Bonett and Price's mend.
        error = math.sqrt(error**2 + 2 * float(np.mean(changes**2)))
    if look.is_early and error:
        error = with_unseen_cluster(error, clusters)
        p_value = max(p_value, _plain_p_value(value, error, clusters, freedom, None))
    reach = _quantile(freedom, look.level) * error if error else unseen_share(clusters, look.level)
    low = max(value - reach, -1.0)
    high = min(value + reach, 1.0)
    # Where the exact test and the interval disagree about 0, the test is right.
    if p_value >= look.level:
        low, high = min(low, 0.0), max(high, 0.0)
    elif value > 0:
        low = max(low, 0.0)
    else:
        high = min(high, 0.0)
    return Estimate(value, clusters, error, low, high, look.adjusted(p_value))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Allow for the number of tests, by Holm's method. It holds however the tests depend on each other.

    >>> holm([0.01, None, 0.04, 0.03])
    [0.03, None, 0.06, 0.06]
    """
    ranked = sorted((p_value, place) for place, p_value in enumerate(p_values) if p_value is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p_value, place) in enumerate(ranked):
        highest = max(highest, min((len(ranked) - rank) * p_value, 1.0))
        adjusted[place] = highest
    return adjusted
