"""What a paired difference shows. `compare`, the gate, the report and `against` all take their verdict from here."""

from typing import Literal

from table_evals.api.analyses import Estimate
from table_evals.results.boundaries import SIGNIFICANT
from table_evals.results.statistics import unseen_share

Conclusion = Literal["better", "worse", "negligible", "unclear", "untested"]

NEGLIGIBLE = 0.01  # a difference that is shown to be within this, either way
FEWEST_CLUSTERS = 6  # with five, even a fall in every one has p = 0.06

WORDS: dict[Conclusion, str] = {
    "better": "better",
    "worse": "worse",
    "negligible": "the same to within a point",
    "unclear": "no clear difference",
    "untested": "not tested",
}


def is_within(figure: Estimate, around: float, reach: float) -> bool:
    """Say whether an interval is inside `around` ± `reach`.

    Its clusters must also be so many that a larger share of wholly different ones would have shown. A few tables that
    fail outright are an ordinary regression, and the spread of the others says nothing of them.
    """
    if figure.low is None or figure.high is None:
        return False
    return max(figure.high - around, around - figure.low, unseen_share(figure.clusters)) <= reach


def conclusion(difference: Estimate, p_value: float | None = None, margin: float = NEGLIGIBLE) -> Conclusion:
    """Return what B minus A shows of B. `p_value` takes the place of its own, where that allows for other tests."""
    if difference.p_value is None or difference.clusters < FEWEST_CLUSTERS:
        return "untested"
    if (difference.p_value if p_value is None else p_value) < SIGNIFICANT:
        return "better" if difference.value > 0 else "worse"
    return "negligible" if is_within(difference, 0, margin) else "unclear"


def why_untested(difference: Estimate) -> str:
    """Return the reason for the conclusion `untested`."""
    if difference.clusters >= FEWEST_CLUSTERS:
        return "its tasks stopped early, each on its own test"
    return f"a test needs {FEWEST_CLUSTERS} independent questions or clusters, and there are only {difference.clusters}"
