"""`table_evals.gate`: what `compare --fail-on-regression` and `score --min` do, from Python."""

import os
from dataclasses import dataclass, field

from table_evals.errors import InputError
from table_evals.options import read_fraction
from table_evals.report import gate_summary
from table_evals.report.scores import Scores
from table_evals.results import compare
from table_evals.results.gate import Allowance, below, failures
from table_evals.results.reading import read


@dataclass(frozen=True, slots=True, kw_only=True)
class GateResult:
    """It is true only if the gate passed, so `assert result` checks it."""

    failures: list[str]  # a sentence for each reason why it did not
    verdicts: dict[str, str]  # by task: better, worse, negligible, unclear or untested. Empty with no baseline
    newly_failing: dict[str, list[str]]  # by task: the ids of the items that score lower than in the baseline
    summary: str = field(repr=False)  # Markdown, for a pull request

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed


def gate(
    run: "str | os.PathLike[str]",
    *,
    against: "str | os.PathLike[str] | None" = None,
    fail_on_regression: bool = True,
    max_drop: float | None = None,
    min_score: float | None = None,
) -> GateResult:
    """Say whether a stored run may ship.

    It fails if it is worse than the run `against` beyond chance, if it falls by more than `max_drop`, or if a headline
    is below `min_score`. A partial run, lost items and runs that cannot be compared fail too.
    """
    if against is None and max_drop is not None:
        raise InputError("`max_drop` needs a baseline. Name its folder in `against`.")
    allowance = Allowance(
        fail_on_regression=fail_on_regression and against is not None,
        max_drop=None if max_drop is None else read_fraction("max_drop", max_drop),
    )
    if not allowance.is_a_gate and min_score is None:
        raise InputError("This gate would check nothing. Give `against`, a baseline's folder, or `min_score`.")
    results = read([run])
    reasons = []
    decisions = []
    scores = None
    if against is not None:
        runs = compare.baseline_first([read([against]), results])
        decisions = compare.decisions(compare.against_the_first(runs))
        reasons += failures(runs, decisions, allowance)
    if min_score is not None:
        scores = Scores.of(results)
        reasons += below(scores.headlines, results, read_fraction("min_score", min_score))
    reasons = list(dict.fromkeys(reasons))
    has_one_run = len({one.comparison.b.name for one in decisions}) == 1
    by_name = {
        one.comparison.task if has_one_run else f"{one.comparison.task}, {one.comparison.b.name}": one
        for one in decisions
    }
    return GateResult(
        failures=reasons,
        verdicts={name: one.conclusion for name, one in by_name.items()},
        newly_failing={name: [a.id for a, _ in one.comparison.newly_failing] for name, one in by_name.items()},
        summary=gate_summary.to_markdown(reasons, decisions, scores),
    )
