"""Clustered intervals and paired differences, against simulated runs."""

import numpy as np
import pytest

from table_evals.results.statistics import ScoreSample, difference, estimate


def clustered(rng, tables):
    """Questions whose chance of a right answer is their table's. The true mean is 0.4."""
    clusters = np.repeat(np.arange(tables), rng.integers(1, 12, tables))
    return rng.beta(0.8, 1.2, tables)[clusters], clusters.tolist()


@pytest.mark.parametrize("tables", [30, 200])
def test_the_interval_covers_the_truth_where_the_naive_one_does_not(tables):
    rng, ours, naive, trials = np.random.default_rng(1), 0, 0, 2000
    for _ in range(trials):
        chances, clusters = clustered(rng, tables)
        scores = (rng.random(len(chances)) < chances).astype(float)
        found = estimate(ScoreSample.of(scores.tolist(), clusters))
        ours += found.low <= 0.4 <= found.high
        naive += abs(scores.mean() - 0.4) <= 1.96 * scores.std(ddof=1) / len(scores) ** 0.5
    assert 0.93 <= ours / trials <= 0.97 and naive / trials < 0.85


def test_the_p_value_is_right_about_one_time_in_twenty():
    rng, alarms = np.random.default_rng(2), 0
    for _ in range(1500):
        chances, clusters = clustered(rng, 60)
        a, b = ((rng.random(len(chances)) < p).tolist() for p in (chances, rng.beta(0.8, 1.2, 60)[clusters]))
        alarms += difference(ScoreSample.of(a, clusters), ScoreSample.of(b, clusters)).p_value < 0.05
    assert 0.03 <= alarms / 1500 <= 0.07


def test_an_interval_is_never_falsely_certain():
    assert estimate(ScoreSample.of([1, 0], "aa")).low is None
    assert estimate(ScoreSample.of([0] * 10, range(10))).high == pytest.approx(0.3085, abs=1e-4)
