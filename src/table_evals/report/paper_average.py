"""The last columns of a paper's main table: the mean over its tasks, and the gain over a baseline."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from table_evals.report.columns import TaskColumn
from table_evals.report.paper_cells import NOTHING, PaperCell, with_marks
from table_evals.report.scores import UNLIKE
from table_evals.results.verdicts import conclusion

Averaged = Sequence[tuple[TaskColumn, str]]  # each task with its metric
Cells = Mapping[str, Sequence[PaperCell]]  # by the run's name, with one for each task


def _mean(cells: Sequence[PaperCell]) -> PaperCell:
    """A mean of fewer tasks would look like the others' and measure something else."""
    values = [cell.value for cell in cells if cell.value is not None]
    if len(values) < len(cells):
        return PaperCell(NOTHING)
    mean = sum(values) / len(values)
    return PaperCell(
        f"{100 * mean:.1f}", mean, signs=list(dict.fromkeys(sign for cell in cells for sign in cell.signs))
    )


def _p_value(tasks: Averaged, first: str, second: str) -> float | None:
    """Test the mean of the tasks' paired differences.

    Benchmarks are independent, so their variances add up. The tasks of one benchmark may ask the same questions, so
    their errors are taken to add up whole, which is the worst case.
    """
    total = 0.0
    errors: dict[str, float] = defaultdict(float)
    for column, metric in tasks:
        runs = {run.name: run for run in column.runs}
        found = column.comparison(runs[first], runs[second])
        change = next(found.lines(metric)).difference if found else None
        if not found or not change or change.error is None or found.a.estimates or found.b.estimates:
            return None
        if conclusion(change) == "untested":
            return None
        total += change.value
        errors[found.a.benchmark] += change.error
    variance = sum(error**2 for error in errors.values())
    return math.erfc(abs(total) / math.sqrt(2 * variance)) if variance else float(not total)


def averages(tasks: Averaged, cells: Cells) -> dict[str, PaperCell]:
    """Return each run's mean, with the best one marked, and those that are behind it beyond chance."""
    means = {name: _mean(row) for name, row in cells.items()}
    values = {name: cell.value for name, cell in means.items() if cell.value is not None}
    if len(values) < 2 or not all(column.is_ranked for column, _ in tasks):
        return means
    return with_marks(means, values, lambda best, name: _p_value(tasks, name, best))


def gains(scores: Mapping[str, PaperCell], baseline: str) -> dict[str, PaperCell]:
    """Return each run's score minus the baseline's, from the figures as they are printed, so that they add up."""
    base = scores[baseline]

    def gain(name: str, cell: PaperCell) -> PaperCell:
        if name == baseline or cell.value is None or base.value is None or UNLIKE in cell.signs:
            return PaperCell(NOTHING)
        points = round(100 * cell.value, 1) - round(100 * base.value, 1)
        return PaperCell(
            f"{points:+.1f}".replace("-0.0", "+0.0"), signs=list(dict.fromkeys([*cell.signs, *base.signs]))
        )

    return {name: gain(name, cell) for name, cell in scores.items()}
