"""How the match rate grows with the tolerance."""

from collections.abc import Iterator, Sequence

from table_evals.api.analyses import Cell, Chart, Finding, Scored
from table_evals.scoring import longda as rules
from table_evals.scoring.reasoning import after_thinking
from table_evals.scoring.rules import mean

TOLERANCES = (0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2)  # as in the paper


def _match(result: Scored, tolerance: float) -> float:
    marks = (item.marks[0] for item in result.items)
    answers = ((after_thinking(one.rulings["corrected"].given) or "", one.gold.text) for one in marks)
    return mean(rules.corrected(answer, gold, tolerance).match for answer, gold in answers)


def by_tolerance(results: Sequence[Scored]) -> Iterator[Finding]:
    """Yield a table for each task, with a column for each run. Of repeats, only the first sample is at hand."""
    once = [result for result in results if "repeats" not in result.signed]
    for task in dict.fromkeys(result.task for result in once):
        own = [result for result in once if result.task == task]
        rows: list[list[Cell]] = [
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
