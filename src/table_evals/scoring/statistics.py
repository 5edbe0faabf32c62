"""Means with 95% intervals that respect clusters: questions on one table are not independent.

The standard error is the delete-one-cluster jackknife's, and the interval uses Student's t with one degree
of freedom fewer than there are clusters. It needs no random numbers, so an interval is the same every time.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Observation(NamedTuple):
    total: float
    count: float  # type: ignore[assignment]  # 0 for an item that a rule leaves out
    cluster: Hashable
    stratum: Hashable = None  # the estimate is the plain mean of the strata's means


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    clusters: int
    error: float | None = None  # this and the rest are None with fewer than two clusters
    low: float | None = None
    high: float | None = None
    p_value: float | None = None  # of a difference


def _mean_of_strata(totals: NDArray[np.float64], counts: NDArray[np.float64]) -> NDArray[np.float64]:
    present = counts > 1e-9
    means = np.divide(totals, counts, out=np.zeros_like(totals), where=present)
    return np.asarray(means.sum(axis=-1) / np.maximum(present.sum(axis=-1), 1))


def _jackknife(
    observations: list[Observation], clusters: dict[Hashable, int]
) -> tuple[float, NDArray[np.float64]]:
    """Return the estimate, and what it would be without each cluster."""
    strata: dict[Hashable, int] = {}
    rows = np.array([clusters[seen.cluster] for seen in observations], dtype=int)
    columns = np.array([strata.setdefault(seen.stratum, len(strata)) for seen in observations], dtype=int)
    totals, counts = np.zeros((2, len(clusters), len(strata)))
    np.add.at(totals, (rows, columns), [seen.total for seen in observations])
    np.add.at(counts, (rows, columns), [seen.count for seen in observations])
    total, count = totals.sum(axis=0), counts.sum(axis=0)
    return float(_mean_of_strata(total, count)), _mean_of_strata(total - totals, count - counts)


def _number(observations: Iterable[Observation]) -> dict[Hashable, int]:
    return {name: index for index, name in enumerate(dict.fromkeys(seen.cluster for seen in observations))}


def _spread(without: NDArray[np.float64]) -> tuple[float, float]:
    """Return the standard error and the interval's half width."""
    from scipy.special import stdtrit

    freedom = len(without) - 1
    error = math.sqrt(freedom * float(without.var()))
    error = 0.0 if error < 1e-12 else error
    return error, float(stdtrit(freedom, 0.975)) * error


def estimate(observations: Iterable[Observation]) -> Estimate:
    """Estimate a score between 0 and 1.

    >>> estimate([Observation(1, 1, "a"), Observation(1, 1, "a"), Observation(0, 1, "b")]).error
    0.5
    """
    kept = [seen for seen in observations if seen.count]
    clusters = _number(kept)
    value, without = _jackknife(kept, clusters)
    if len(clusters) < 2:
        return Estimate(value, len(clusters))
    error, half = _spread(without)
    if value in (0, 1):  # no spread was seen, which is not certainty: use the exact binomial bound
        half = 1 - 0.025 ** (1 / len(clusters))
    return Estimate(value, len(clusters), error, max(value - half, 0.0), min(value + half, 1.0))


def difference(a: Iterable[Observation], b: Iterable[Observation]) -> Estimate:
    """Estimate b minus a, on the same items, with a two-sided p-value."""
    from scipy.special import stdtr

    first, second = list(a), list(b)
    clusters = _number(first + second)
    (before, without_a), (after, without_b) = _jackknife(first, clusters), _jackknife(second, clusters)
    value = after - before
    if len(clusters) < 2:
        return Estimate(value, len(clusters))
    error, half = _spread(without_b - without_a)
    if error:
        p_value = 2 * float(stdtr(len(clusters) - 1, -abs(value) / error))
    else:  # every cluster moved alike: the sign test
        p_value = 1.0 if abs(value) < 1e-12 else 2.0 ** (1 - len(clusters))
    return Estimate(value, len(clusters), error, max(value - half, -1.0), min(value + half, 1.0), p_value)
