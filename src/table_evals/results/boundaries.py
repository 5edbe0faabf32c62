"""Group-sequential boundaries: how much evidence each of several looks needs, so that all of them together err 5%.

The boundary is Wang and Tsiatis's (Biometrics 43, 1987). Its constant comes from the numerical integration of Armitage,
McPherson and Rowe (JRSS A 132, 1969). Intervals and p-values are the repeated ones of Jennison and Turnbull (JRSS B 51,
1989), which hold whichever look a run stops at, and for whatever reason.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

SIGNIFICANT = 0.05  # a p-value below this is marked

# 0.5 asks as much of every look, and 0 asks most of the early ones. Check a change on `python -m perf stopping`.
# A stored early stop is read with this and `_CAUTION`, so a change to either needs a new version of that format.
_SHAPE = 0.4
# The chances are for normal scores of a known spread. Real ones are neither, so the looks spend 4%, and not 5%.
_CAUTION = 1.25
_NODES = 96  # of the quadrature
_FAR = 6.0  # a constant above which the sum of the looks' own chances is as good, and never too small


def _critical_values(constant: float, clusters: tuple[int, ...]) -> list[float]:
    return [constant * (count / clusters[-1]) ** (_SHAPE - 0.5) for count in clusters]


def _crossing(constant: float, clusters: tuple[int, ...]) -> float:
    """Return the chance that two equal models cross the boundary at any look."""
    from scipy.special import ndtr, roots_legendre

    critical = _critical_values(constant, clusters)
    if constant > _FAR:
        return float(2 * ndtr(-np.array(critical)).sum())
    nodes, weights = roots_legendre(_NODES)
    sums = np.zeros(1)  # the values that the running sum may have, among the runs that have not stopped
    chances = np.ones(1)
    crossed = 0.0
    for before, count, z in zip((0, *clusters), clusters, critical, strict=False):
        step = math.sqrt(count - before)
        bound = z * math.sqrt(count)
        crossed += float(chances @ (ndtr((sums - bound) / step) + ndtr((-sums - bound) / step)))
        later = bound * nodes
        densities = np.exp(-0.5 * ((later[:, None] - sums) / step) ** 2) / (step * math.sqrt(2 * math.pi))
        chances = bound * weights * (densities @ chances)
        sums = later
    return crossed


@cache
def _constant(clusters: tuple[int, ...]) -> float:
    from scipy.optimize import brentq

    return float(brentq(lambda constant: _CAUTION * _crossing(constant, clusters) - SIGNIFICANT, 1, _FAR))


@dataclass(frozen=True, slots=True)
class Look:
    """One of the times at which a run looks at its scores."""

    clusters: tuple[int, ...]  # that each look of the plan has seen. The last has them all
    place: int  # of this one

    @property
    def is_early(self) -> bool:
        return self.place < len(self.clusters) - 1

    @property
    def level(self) -> float:
        """The plain two-sided p-value that counts as 0.05 at this look.

        >>> [round(Look((50, 100), place).level, 3) for place in (0, 1)]
        [0.018, 0.028]
        """
        if len(self.clusters) == 1:
            return SIGNIFICANT
        return math.erfc(_critical_values(_constant(self.clusters), self.clusters)[self.place] / math.sqrt(2))

    def adjusted(self, p_value: float) -> float:
        """Return a plain p-value, allowing for all the looks."""
        from scipy.special import ndtri

        if len(self.clusters) == 1 or p_value in (0, 1):
            return p_value
        z = -float(ndtri(p_value / 2))
        return min(_CAUTION * _crossing(z / _critical_values(1, self.clusters)[self.place], self.clusters), 1.0)


ONE_LOOK = Look((1,), 0)  # of a run whose length does not depend on its scores
