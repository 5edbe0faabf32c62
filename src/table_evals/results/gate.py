"""Whether a run may ship: it is no worse than a baseline, and above a least score. In any doubt it may not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from table_evals.results import signature
from table_evals.results.compare import Comparison, Decision, other_golds
from table_evals.results.identity import differences
from table_evals.results.result import Result
from table_evals.results.summary import Summary
from table_evals.results.verdicts import FEWEST_CLUSTERS, NEGLIGIBLE, why_untested

FAILED = 3  # the exit status
_ROUNDING = 1e-9
_OF_THE_TEST = ("data", "perturb", "perturb_seed")  # fields of a signature. A prompt or a method may be the change
_RUN_IT_WHOLE = "Run it again with no `against` or `precision`, which reuses its replies"


@dataclass(frozen=True, slots=True, kw_only=True)
class Allowance:
    fail_on_regression: bool = False
    max_drop: float | None = None

    @property
    def is_a_gate(self) -> bool:
        return self.fail_on_regression or self.max_drop is not None


def faults(result: Result) -> Iterator[str]:
    """Yield why a result is not that of a whole, undisturbed run. Lost items are not among these."""
    yield from (f"is partial ({gap})" for gap in result.gaps)
    if result.absent:
        yield f"did not finish ({', '.join(result.absent)} missing)"
    if result.unfinished_run:
        yield f"may be out of date, as {result.unfinished_run} was started in its folder and did not finish"
    if result.unpredicted:
        yield f"has no prediction for {result.unpredicted:,} of its items"
    if result.altered:
        yield f"has {result.altered:,} samples that changed after the run"
    if result.has_old_weights:
        yield "has replies from before the server's model changed"


def _untrusted(results: Sequence[Result]) -> list[str]:
    found: list[str] = []
    for result in results:
        lost = [f"lost items ({', '.join(result.lost)})"] if result.lost else []
        found += (f"{result.task}: {result.name} {fault}." for fault in (*faults(result), *lost))
    return found


def _not_alike(found: Comparison) -> Iterator[str]:
    a, b = found.a, found.b
    rescoring = a.definition.rescoring
    names = [*_OF_THE_TEST, *([rescoring.option] if rescoring else [])]
    are_signed = all(one.signature and "made_by" not in one.signed for one in (a, b))
    changed = differences(a.signed, b.signed) if are_signed else {}
    yield from (f"they differ in {changed[name]}" for name in names if name in changed)
    if a.headline != b.headline or (a.definition.judge and set(signature.JUDGE_FIELDS) & changed.keys()):
        yield "they were not scored by the same judge"
    golds = other_golds(found.pairs)
    if golds:
        yield f"{golds:,} items have another gold in each"
    has_all_of_a = len(found.pairs) == len({item.id for item in a.items}) or bool(b.estimates)
    if not has_all_of_a or len(found.pairs) < len({item.id for item in b.items}):
        yield f"they have {len(a.items):,} and {len(b.items):,} items, and share {len(found.pairs):,}"
    elif b.estimates and b.estimates[0].planned != len(a.items) + sum(one.planned - one.items for one in a.estimates):
        yield f"the baseline has {len(a.items):,} items, and the other run is of {b.estimates[0].planned:,}"


def _could_fall(found: Comparison) -> int:
    """Return the clusters in which the baseline has anything to lose."""
    return len({b.cluster for a, b in found.pairs if a.scores.get(found.headline)})


def _regressions(decision: Decision, allowance: Allowance) -> Iterator[str]:
    found = decision.comparison
    line = found.main_line
    change = line.difference
    part = f" on the {len(found.pairs):,} items that count" if found.b.estimates else ""
    fall = f"{line.metric} fell from {line.a:.4f} to {line.b:.4f}{part}"
    if allowance.fail_on_regression and decision.conclusion == "worse":
        yield f"{fall}, which is beyond chance (p = {decision.p_value:.2g})"
    elif allowance.max_drop is not None and -change.value > allowance.max_drop + _ROUNDING:
        yield f"{fall}, which is more than the {allowance.max_drop:g} that is allowed"
    elif found.b.is_pooled and found.b.estimates:
        return  # each of its tasks answers for itself
    elif allowance.fail_on_regression and decision.conclusion == "untested" and change.value < -_ROUNDING:
        yield f"{fall}, and that was not tested: {why_untested(change)}"
    elif allowance.fail_on_regression and change.value < -_ROUNDING and _could_fall(found) < FEWEST_CLUSTERS:
        yield f"{fall}, and that was not tested: the baseline has too few right answers for any fall to be clear"
    elif found.b.estimates:
        stop = found.b.estimates[0]
        is_as_asked = stop.reason == "precise" and stop.baseline_replies == found.a.replies_digest
        allowed = NEGLIGIBLE if allowance.max_drop is None else allowance.max_drop
        is_ruled_out = change.low is not None and change.low >= -allowed - _ROUNDING
        if not is_ruled_out and not (is_as_asked and allowance.max_drop is None):
            yield f"{found.b.name} stopped early, before it ruled out a fall of {allowed:g}. {_RUN_IT_WHOLE}"


def failures(runs: Sequence[Sequence[Result]], decisions: Sequence[Decision], allowance: Allowance) -> list[str]:
    """Return a sentence for each reason why the later runs do not pass beside the first."""
    reasons = _untrusted([result for run in runs for result in run])
    for run in runs[1:]:
        own = [one.comparison for one in decisions if one.comparison.b in run]
        paired = [result for found in own for result in (found.a, found.b)]
        reasons += (f"{one.task}: only {one.name} has this task." for one in (*runs[0], *run) if one not in paired)
        reasons += (
            f"{found.task}: {found.a.name} and {found.b.name} cannot be compared, as {why}. Run the baseline again."
            for found in own
            for why in _not_alike(found)
        )
    for decision in decisions:
        name = decision.comparison.task + (f", {decision.comparison.b.name}" if len(runs) > 2 else "")
        reasons += (f"{name}: {why}." for why in _regressions(decision, allowance))
    sources = [run[0].source for run in runs[1:]]
    if reasons and len(set(sources)) < len(sources):
        last = max(runs[1:], key=lambda run: run[0].ended)[0]
        reasons.append(
            f"{last.source} holds several runs, and each must pass. Give each run a folder of its own, or choose one, "
            f"as in '{last.source}::{last.plain_name}'."
        )
    return list(dict.fromkeys(reasons))


def below(headlines: Sequence[Summary], parts: Sequence[Result], least: float) -> list[str]:
    """Return a sentence for each reason why some results are not shown to reach a score, under `corrected`."""
    reasons = _untrusted(parts)
    for summary in headlines:
        result = summary.result
        metric = result.headline[1]
        score = summary.overall.metrics[metric]
        if result.is_pooled:
            reasons += (f"{result.task}: {result.name} is partial ({gap})." for gap in result.gaps)
        if score.value < least - _ROUNDING:
            reasons.append(f"{result.task}: {result.name} has {metric} {score.value:.4f}, which is below {least:g}.")
        elif result.estimates and (score.low or 0) < least - _ROUNDING:
            reasons.append(
                f"{result.task}: {result.name} stopped early, and its {metric} of {score.value:.4f} may be below "
                f"{least:g}. {_RUN_IT_WHOLE}."
            )
    return list(dict.fromkeys(reasons))
