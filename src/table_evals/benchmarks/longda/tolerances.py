"""How the match rate grows with the tolerance."""

from collections.abc import Iterator, Sequence

from table_evals.answers.averages import mean
from table_evals.answers.thinking import after_thinking
from table_evals.api import Chart, Finding, FindingCell, ScoredRun
from table_evals.benchmarks.longda import rules

TOLERANCES = (0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2)  # as in the paper


def _match(result: ScoredRun, tolerance: float) -> float:
    scores = []
    for item in result.items:
        gold = item.scorings[0].gold
        answer = after_thinking(item.scorings[0].by_rules["corrected"].given) or ""
        scores.append(rules.corrected(answer, gold.text, tolerance, item.turns[0].question, gold.scale).match)
    return mean(scores)


def by_tolerance(results: Sequence[ScoredRun]) -> Iterator[Finding]:
    """Yield a table for each task, with a column for each run. Of repeats, only the first sample is at hand."""
    once = [result for result in results if "repeats" not in result.signed]
    for task in dict.fromkeys(result.task for result in once):
        own = [result for result in once if result.task == task]
        rows: list[list[FindingCell]] = [
            [f"{100 * tolerance:.0f}", *(_match(result, tolerance) for result in own)] for tolerance in TOLERANCES
        ]
        yield Finding(
            name="tolerance_curve",
            title=f"{task}: the corrected match rate, by tolerance",
            about=own,
            headers=["tolerance (%)", *(result.name for result in own)],
            rows=rows,
            chart=Chart("lines", values=range(1, len(own) + 1), places=[100 * tolerance for tolerance in TOLERANCES]),
        )
