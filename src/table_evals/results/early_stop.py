"""What a run with `against` or `precision` decided. lm-eval's results hold it, under each task's `early_stop`."""

import math
from dataclasses import dataclass

import msgspec

from table_evals.api.analyses import Estimate
from table_evals.errors import DamagedField, InputError
from table_evals.files import check_version
from table_evals.records import convert_json
from table_evals.results.boundaries import Look
from table_evals.results.stop_rule import Reason
from table_evals.results.verdicts import WORDS, conclusion

FORMAT_VERSION = 1
KEY = "early_stop"


@dataclass(frozen=True, slots=True, kw_only=True)
class EarlyStop:
    format: int = FORMAT_VERSION
    reason: Reason | None  # None if no look decided anything
    metric: str
    figure: Estimate  # at its last look: the difference from the baseline, or else the score
    look: Look
    precision: float | None
    baseline: str | None  # its name
    baseline_replies: str | None  # a hash of them, by which `compare` knows it again
    items: int  # that count
    asked: int  # those, and the ones that were under way when it stopped
    planned: int
    tokens_saved: int  # what the others would have read and written, going by those that were asked

    @property
    def is_estimate(self) -> bool:
        return self.items < self.planned

    def to_json(self) -> object:
        return msgspec.to_builtins(self)

    def figures(self) -> dict[str, float]:
        """Return what `evaluate` adds to a task's metrics."""
        found = {"share_of_items": self.items / self.planned, "tokens_saved": float(self.tokens_saved)}
        if self.baseline is None:
            return found
        change = self.figure
        tested = {"difference_low": change.low, "difference_high": change.high, "p_value": change.p_value}
        found["difference"] = change.value
        return found | {name: math.nan if value is None else value for name, value in tested.items()}

    def _finding(self) -> str:
        figure = self.figure
        if self.baseline is None:
            reached = "is within" if self.reason else "did not come within"
            return f"{self.metric} {reached} {self.precision:g} either way"
        words = WORDS["negligible" if self.reason == "negligible" else conclusion(figure)]
        test = "" if figure.p_value is None else f" [{figure.low:+.4f}, {figure.high:+.4f}], p = {figure.p_value:.2g}"
        return f"compared with {self.baseline}: {words} ({self.metric} {figure.value:+.4f}{test})"

    def describe(self, task: str) -> str:
        """Return a line that says what was found, and at what cost."""
        opening = f"{task}: {self._finding()}."
        if not self.is_estimate:
            return f"{opening} That took all {self.planned:,} items."
        more = f" Another {self.asked - self.items:,} were under way." if self.asked > self.items else ""
        return f"{opening} It stopped after {self.items:,} of {self.planned:,} items.{more}"


def read_early_stop(logged: object, where: object) -> EarlyStop | None:
    """Return a results file's record, if its run had `against` or `precision`."""
    if logged is None:
        return None
    check_version(logged.get("format") if isinstance(logged, dict) else None, FORMAT_VERSION, where)
    try:
        found: EarlyStop = convert_json(logged, EarlyStop, KEY)
    except DamagedField as error:
        raise InputError(f"{where} is damaged, as {error}. Run the same command again.") from None
    return found
