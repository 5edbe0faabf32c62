"""Compares the values that a chart shows with a TableBench gold, in any order."""

import json
import re
from collections.abc import Sequence

from table_evals.answers.literals import UNREADABLE, literal
from table_evals.answers.structured import flatten
from table_evals.dataset_builders.tablebench import BenchGold

_NEAR = 0.00501

Values = Sequence[float | None]  # None is NaN


def _listed(gold: BenchGold) -> list[object]:
    try:
        listed = literal(gold.answer.partition("=")[2].replace("np.nan", "None").strip())
    except UNREADABLE:
        listed = None
    if not listed or not isinstance(listed, list):
        raise ValueError("a chart's `answer` must be `y_references = ` and a list")
    return list(flatten(listed))


def _as_drawn(numbers: Sequence[float], gold: BenchGold) -> list[float]:
    """A pie shows shares."""
    return [number / sum(numbers) for number in numbers] if gold.chart_type == "pie" else list(numbers)


def wanted(gold: BenchGold) -> list[float]:
    """Return a gold's numbers under the `corrected` rules. One gold has them as amounts in quotes."""
    numbers = [float(re.sub("[$,]", "", str(value))) for value in _listed(gold) if value is not None]
    return _as_drawn(numbers, gold)


def paper(values: Values | None, gold: BenchGold) -> bool:
    """Say whether the values, which were rounded in the sandbox, are the gold's to two decimals."""
    listed = _listed(gold)
    if values is None or len(values) != len(listed) or any(isinstance(value, str) for value in listed):
        return False
    return sorted(value for value in values if value is not None) == sorted(round(one, 2) for one in wanted(gold))


def corrected(values: Values | None, gold: BenchGold) -> bool:
    """Say whether the values, without NaN, are each within half a hundredth of the gold's."""
    ours = sorted(value for value in values or () if value is not None)
    theirs = sorted(wanted(gold))
    return len(ours) == len(theirs) and all(abs(a - b) <= _NEAR for a, b in zip(ours, theirs, strict=True))


def drawing(gold: BenchGold) -> str:
    """Return a program that draws the gold."""
    numbers = wanted(gold)
    values = json.dumps(numbers)
    places = f"range({len(numbers)})"
    calls = {
        "hbar": f"barh({places}, {values})",
        "line": f"plot({values})",
        "radar": f"plot({values} + [0])",
        "scatter": f"scatter({places}, {values})",
        "area": f"fill_between({places}, {values})",
        "pie": f"pie({values})",
    }
    return f"plt.figure()\nplt.{calls.get(str(gold.chart_type), f'bar({places}, {values})')}"
