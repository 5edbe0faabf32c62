"""When a run with `against` or `precision` looks at its scores, and whether it then stops."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from table_evals.api.analyses import Estimate
from table_evals.results.boundaries import ONE_LOOK, Look
from table_evals.results.statistics import ScoreSample, difference, estimate, with_unseen_cluster
from table_evals.results.verdicts import NEGLIGIBLE, conclusion, is_within

Reason = Literal["better", "worse", "negligible", "precise"]

_FIRST_CLUSTERS = 20
_FIRST_SHARE = 0.02
_GROWTH = 1.1  # from one look of a test to the next
_FINE_GROWTH = 1.03  # where there is no test, so that a look costs nothing


def planned_looks(clusters: int, *, are_tests: bool = True) -> tuple[int, ...]:
    """Return the clusters that each look has seen.

    >>> planned_looks(30), planned_looks(8)
    ((21, 24, 27, 30), (8,))
    """
    first = max(_FIRST_CLUSTERS, _FIRST_SHARE * clusters)
    growth = _GROWTH if are_tests else _FINE_GROWTH
    counts = [clusters]
    while counts[-1] / growth >= first:
        counts.append(int(counts[-1] / growth))
    return tuple(reversed(counts))


@dataclass(frozen=True, slots=True, kw_only=True)
class StopRule:
    looks: tuple[int, ...]  # the clusters that each has seen
    precision: float | None

    def figure(self, place: int, own: ScoreSample, baseline: ScoreSample | None) -> Estimate:
        """Return what a look weighs: the difference from the baseline, or else the score.

        A stop that only the width of an interval decides needs no allowance for the looks (Chow and Robbins, 1965).
        """
        return difference(baseline, own, Look(self.looks, place)) if baseline else estimate(own, ONE_LOOK)

    def reason(self, figure: Estimate) -> Reason | None:
        """Return why a run stops on this figure, if it does."""
        found = conclusion(figure, margin=min(self.precision or NEGLIGIBLE, NEGLIGIBLE))
        if found == "better" or found == "worse" or found == "negligible":
            return found
        return "precise" if self.precision and is_within(figure, figure.value, self.precision) else None

    def likely_stop(self, first: int, own: ScoreSample, baseline: ScoreSample | None, seen: float) -> int:
        """Guess the look, from `first` on, at which a run stops if it goes on like these scores.

        `seen` is the share of the whole set that they are. The guess only keeps a run from asking too far ahead.
        """
        from scipy.special import ndtri

        figure = difference(baseline, own) if baseline else estimate(own)
        for place in range(first, len(self.looks)):
            error = (figure.error or 0) * math.sqrt(seen * self.looks[-1] / self.looks[place])
            if baseline and error:
                error = with_unseen_cluster(error, self.looks[place])
            level = Look(self.looks, place).level if baseline else ONE_LOOK.level
            reach = -float(ndtri(level / 2)) * error
            p_value = float(abs(figure.value) <= reach) if baseline else None
            ends = {"low": figure.value - reach, "high": figure.value + reach}
            if self.reason(replace(figure, clusters=self.looks[place], p_value=p_value, **ends)):
                return place
        return len(self.looks) - 1
