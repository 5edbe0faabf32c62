"""The exact paired test: Fisher's randomisation test, in which each cluster's change could as well have the other sign.

Where each cluster is one right-or-wrong item, it is McNemar's exact test.
"""

import numpy as np
from numpy.typing import NDArray

MOST_CHANGES = 100  # with more, Student's t is as good
_STEPS = 840  # to which the largest change is divided. It keeps the ties among counts of 1 to 8 items


def p_value(changes: NDArray[np.float64]) -> float:
    """Return the two-sided p-value of some changes, none of which is 0.

    >>> p_value(np.array([1.0] * 5)), p_value(np.array([2.0, 1.0, -1.0]))
    (0.0625, 0.75)
    """
    sizes = np.maximum(np.rint(np.abs(changes) / np.abs(changes).max() * _STEPS), 1).astype(np.intp)
    sizes //= np.gcd.reduce(sizes)
    smaller_side = min(sizes[changes > 0].sum(), sizes[changes < 0].sum())
    chances = np.zeros(smaller_side + 1)  # of each sum that the changes of one sign may have, up to the one seen
    chances[0] = 1.0
    for size in sizes:
        chances[size:] += chances[:-size].copy()
        chances /= 2
    return min(2 * float(chances.sum()), 1.0)
