"""The metrics that the options `repeats` and `method`, and a user's function, add to a task's own."""

import statistics
from collections.abc import Sequence

from table_evals.api.faults import fault
from table_evals.api.scores import Metric


def spread_of(summed: Sequence[float]) -> float:
    """`summed` holds two numbers for each sample: the sum of its scores, and how many there are."""
    means = [total / count for total, count in zip(summed[::2], summed[1::2], strict=True) if count > 0.5]
    return statistics.stdev(means) if len(means) > 1 else 0.0


PASS_AT_K = Metric("pass_at_k")
MAJORITY = Metric("majority")
SPREAD = Metric("spread", "share", higher_is_better=False, from_sums=spread_of)
REPEAT_METRICS = (PASS_AT_K, MAJORITY, SPREAD)
PROGRAM_METRICS = (fault("truncated"), Metric("attempts", "average", higher_is_better=False, unit="attempts an answer"))
LATENCY = Metric("latency", "average", higher_is_better=False, unit="seconds an item")  # of a function or an agent
AGENT_METRICS = (
    fault("truncated"),
    fault("out_of_steps"),
    Metric("steps", "average", higher_is_better=False, unit="steps an item"),
    Metric("tool_calls", "average", higher_is_better=False, unit="tool calls an item"),
    Metric("tool_errors", "average", higher_is_better=False, unit="tool errors an item"),
    Metric("tool_seconds", "average", higher_is_better=False, unit="seconds of tools an item"),
    LATENCY,
)
