"""Which tools an agent calls, and when in its episodes."""

from collections import Counter
from collections.abc import Iterator, Sequence

from table_evals.api import Chart, Finding, FindingCell, ScoredRun
from table_evals.benchmarks.longda.agent.config import TOOLS
from table_evals.benchmarks.longda.outcome import AgentOutcome

_PARTS = ("first fifth", "second", "third", "fourth", "last fifth")


def _by_part(outcomes: Sequence[AgentOutcome]) -> Counter[tuple[str, int]]:
    """Count calls by tool and by the part of its episode that the middle of their step lies in."""
    counts: Counter[tuple[str, int]] = Counter()
    for outcome in outcomes:
        for step, calls in enumerate(outcome.tool_steps):
            part = int((step + 0.5) / len(outcome.tool_steps) * len(_PARTS))
            counts.update({(tool, part): count for tool, count in calls.items()})
    return counts


def tool_use(results: Sequence[ScoredRun]) -> Iterator[Finding]:
    """Yield a table for each of our own runs. The authors' files do not say when a tool was called."""
    for result in results:
        outcomes = [one for item in result.items for one in item.outcomes if isinstance(one, AgentOutcome)]
        totals = sum((Counter(outcome.tool_calls) for outcome in outcomes), Counter[str]())
        if not totals:
            continue
        timed = _by_part(outcomes)
        rows: list[list[FindingCell]] = []
        for tool in TOOLS:
            parts = [timed[tool, part] if timed else None for part in range(len(_PARTS))]
            rows.append([tool, totals[tool], sum(tool in outcome.tool_calls for outcome in outcomes), *parts])
        notes = [f"The last five columns split the calls by their step's place in its episode, of {len(outcomes):,}."]
        if timed.total() < totals.total():
            notes.append(f"An earlier release did not record the steps of {totals.total() - timed.total():,} calls.")
        yield Finding(
            name="tool_use",
            title=f"{result.name}, {result.task}: calls of tools over an episode",
            about=[result],
            headers=["tool", "calls", "episodes", *_PARTS],
            rows=rows,
            notes=notes,
            chart=Chart("shares", values=range(3, 3 + len(_PARTS))) if timed else None,
        )
