"""Two of the paper's questions: what a plan gains, and which items no run solves."""

from collections.abc import Iterator, Mapping, Sequence

from table_evals.answers.averages import mean
from table_evals.api import Chart, Finding, FindingCell, Item, ScoredRun, natural_order
from table_evals.dataset_builders.scitarc import BANDS

_WITHOUT_A_JUDGE = "match_corrected"
_BY_OTHERS = "solved by other models"
_LONGEST_QUESTION = 70  # characters
# The fields of a signature in which two modes of one run do not differ.
_OF_THE_RUN = ("data", "protocol", "prompts", "template", "generation", "reasoning", "repeats", "judge", "judge_prompt")


def _metric(results: Sequence[ScoredRun]) -> str:
    """Return the judge's metric if all of them have it."""
    headlines = {result.headline[1] for result in results}
    return headlines.pop() if len(headlines) == 1 else _WITHOUT_A_JUDGE


def _by_id(result: ScoredRun) -> dict[str, Item]:
    """An item that a file lacks has no turns. It says nothing of what the model can solve."""
    return {item.id: item for item in result.items if item.turns}


def _solved_by(others: Sequence[ScoredRun]) -> dict[str, str]:
    """Difficulty must come from other models. By a model's own failures, any second try would seem to gain."""
    metric = _metric(others) if others else ""
    solved: dict[str, list[bool]] = {}
    for item in (item for result in others for item in _by_id(result).values()):
        solved.setdefault(item.id, []).append(bool(item.scores[metric]))
    return {name: "all" if all(tries) else "some" if any(tries) else "none" for name, tries in solved.items()}


def _groups(items: Sequence[Item], solved_by: Mapping[str, str]) -> dict[tuple[str, str], list[str]]:
    found = {("all", ""): [item.id for item in items]}
    labels = {facet: {item.id: item.facets.get(facet) for item in items} for facet in BANDS}
    for facet, by_id in {**labels, _BY_OTHERS: solved_by}.items():
        present = {str(by_id[item.id]) for item in items if by_id.get(item.id)}
        for label in sorted(present, key=lambda label: natural_order(label, ("all", "some", "none"))):
            found[facet, label] = [item.id for item in items if by_id.get(item.id) == label]
    return found


def _gain(plain: ScoredRun, planned: ScoredRun, others: Sequence[ScoredRun]) -> Finding | None:
    metric = _metric([plain, planned])
    before = _by_id(plain)
    after = _by_id(planned)
    shared = [item for item in before.values() if item.id in after]
    if not shared:
        return None
    rows: list[list[FindingCell]] = []
    groups = _groups(shared, _solved_by(others))
    for (facet, label), ids in groups.items():
        without = mean(before[name].scores[metric] for name in ids)
        with_plan = mean(after[name].scores[metric] for name in ids)
        rows.append([facet, label, len(ids), without, with_plan, planned.gain_over(plain, metric, ids)])
    notes = [f"{metric}, on the {len(shared):,} items that both have. A higher band is harder."]
    unlike = [name for name in _OF_THE_RUN if plain.signed.get(name) != planned.signed.get(name)]
    if unlike:
        notes.append(f"The two also differ in {', '.join(unlike)}, so the gain is not the plan's alone.")
    if planned.name != plain.name:
        notes.append(f"The run with a plan is {planned.name}.")
    return Finding(
        name="planning_gain",
        title=f"{plain.name}: what {planned.task} gains over {plain.task}, by difficulty",
        about=[plain, planned],
        headers=["difficulty", "group", "n", "no plan", "plan", "gain"],
        rows=rows,
        chart=Chart("intervals", values=[5], names=2),
        ids=list(groups.values()),
        notes=notes,
    )


def planning_gains(results: Sequence[ScoredRun]) -> Iterator[Finding]:
    """Yield a table for each result with a plan whose model also answered with none, in the same way."""
    for result in results:
        unplanned = [one for one in results if one.task == f"scitarc_none_{result.task.rpartition('_')[2]}"]
        if result in unplanned:
            continue
        own = [one for one in unplanned if one.plain_name == result.plain_name]
        others = [one for one in unplanned if one.plain_name != result.plain_name]
        for plain in [one for one in own if one.name == result.name] or own:
            found = _gain(plain, result, others)
            if found:
                yield found


def _shortened(question: str) -> str:
    line = " ".join(question.split())
    return line if len(line) <= _LONGEST_QUESTION else line[:_LONGEST_QUESTION] + "..."


def unsolved(results: Sequence[ScoredRun]) -> Iterator[Finding]:
    """Yield the items that every result has and none gets right, where there are several results."""
    runs = list(map(_by_id, results))
    shared = [item for item in results[0].items if all(item.id in run for run in runs)]
    if len(results) < 2 or not shared:
        return
    metric = _metric(results)
    failed = [item for item in shared if not any(run[item.id].scores[metric] for run in runs)]
    notes = [f"By {metric}, among the {len(shared):,} items that all have."]
    if metric == _WITHOUT_A_JUDGE:
        notes.append("Not all are judged, and this rule misses right answers in other words.")
    yield Finding(
        name="unsolved",
        title=f"SciTaRC: {len(failed):,} items that none of {len(results)} results solves",
        about=results,
        headers=["id", "paper", "question"],
        rows=[[item.id, item.cluster, _shortened(item.turns[0].question)] for item in failed],
        ids=[[item.id] for item in failed],
        notes=notes,
    )
