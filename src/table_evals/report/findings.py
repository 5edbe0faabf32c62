"""The small tables that follow the scores: a benchmark's analyses, published scores, and a curve over an option."""

from collections.abc import Iterator, Mapping, Sequence

from table_evals.api.analyses import Estimate, Finding, FindingCell, PublishedScore
from table_evals.files import JsonObject
from table_evals.results.published import Beside, beside
from table_evals.results.result import Result
from table_evals.results.summary import Summary

YOURS = "yours"
_APART = " by other scorers, which cannot be compared with yours"
OF_GROUPS = "published_groups"


def analyses(results: Sequence[Result]) -> list[Finding]:
    """Return what each benchmark finds in its results."""
    by_benchmark: dict[str, list[Result]] = {}
    for result in results:
        if not result.gaps:
            by_benchmark.setdefault(result.benchmark, []).append(result)
    return [found for own in by_benchmark.values() for analyse in own[0].definition.analyses for found in analyse(own)]


def as_json(finding: Finding) -> JsonObject:
    """Return a finding with an object for each row."""

    def plain(cell: FindingCell) -> object:
        if not isinstance(cell, Estimate):
            return cell
        test = {} if cell.p_value is None else {"p_value": cell.p_value}
        return {"value": cell.value, "ci_low": cell.low, "ci_high": cell.high, **test}

    rows = [dict(zip(finding.headers, map(plain, row), strict=True)) for row in finding.rows]
    return {"name": finding.name, "title": finding.title, "rows": rows, "notes": list(finding.notes)}


def _yours(summary: Summary, score: PublishedScore) -> Estimate | None:
    facet, _, label = score.group.partition("=")
    figures = summary.breakdowns.get(facet, {}).get(label) if facet else summary.overall
    return figures.metrics.get(score.metric) if figures else None


def published_json(summary: Summary) -> JsonObject | None:
    """Return the published scores of a whole run, each with the run's own figure."""
    found = beside(summary.result)
    if not found or found.obstacle:
        return None
    scores = []
    for score in found.scores:
        yours = _yours(summary, score)
        about = {"model": score.model, "metric": score.metric, "group": score.group or None, "value": score.value}
        about["scorer"] = score.scorer or None
        scores.append(
            about | {YOURS: yours and yours.value, "source": score.source, "second_hand": score.is_second_hand}
        )
    return {"scores": scores, "differences": list(found.differences)}


class _Footnotes:
    """Numbers each source, for a footnote."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def cite(self, score: PublishedScore) -> str:
        number = self._numbers.setdefault(score.source, len(self._numbers) + 1)
        return f"[{number}]{' second-hand' if score.is_second_hand else ''}"

    def notes(self) -> list[str]:
        return [f"[{number}] {source}" for source, number in self._numbers.items()]


def _first_figure(row: Sequence[FindingCell]) -> float:
    figure = row[1].value if isinstance(row[1], Estimate) else row[1]
    return figure if isinstance(figure, float) else -1.0


def _differences(runs: Mapping[Result, Beside]) -> list[str]:
    """A sentence that holds for all runs is said once."""
    owners: dict[str, list[str]] = {}
    for result, found in runs.items():
        for sentence in found.differences:
            owners.setdefault(sentence, []).append(result.name)
    return [text if len(names) == len(runs) else f"{', '.join(names)}: {text}" for text, names in owners.items()]


def _rows(scores: Sequence[PublishedScore], metrics: Sequence[str], sources: _Footnotes) -> list[list[FindingCell]]:
    by_model: dict[tuple[str, str], dict[str, PublishedScore]] = {}
    for score in scores:
        by_model.setdefault((score.model, score.source), {})[score.metric] = score
    rows: list[list[FindingCell]] = []
    for (model, _), own in by_model.items():
        first = next(iter(own.values()))
        values = [own[metric].value if metric in own else None for metric in metrics]
        rows.append([model, *values, *filter(None, [first.scorer]), sources.cite(first)])
    return rows


def _whole_task(summaries: Sequence[Summary], runs: Mapping[Result, Beside]) -> Iterator[Finding]:
    """Scores by another scorer have a table of their own, so that no order ranks them among ours."""
    first = summaries[0].result
    for is_alike in (True, False):
        scores = [score for score in runs[first].scores if not score.group and bool(score.scorer) != is_alike]
        metrics = list(dict.fromkeys(score.metric for score in scores))
        sources = _Footnotes()
        rows = _rows(scores, metrics, sources)
        if is_alike:
            rows += ([one.result.name, *map(one.overall.metrics.get, metrics), YOURS] for one in summaries)
        setting = "".join(dict.fromkeys(f", at {score.setting}" for score in scores if score.setting))
        if scores:
            yield Finding(
                name="published" if is_alike else "published_apart",
                title=f"{first.task}: published scores{setting}{'' if is_alike else _APART}",
                about=list(runs),
                headers=["model", *metrics, *([] if is_alike else ["scored by"]), "source"],
                rows=sorted(rows, key=_first_figure, reverse=True),
                notes=[*_differences(runs), *sources.notes()],
            )


def _groups(summaries: Sequence[Summary], scores: Sequence[PublishedScore]) -> Finding:
    sources = _Footnotes()
    rows = [
        [
            one.group,
            one.metric,
            *(_yours(summary, one) for summary in summaries),
            one.value,
            one.model,
            sources.cite(one),
        ]
        for one in sorted(scores, key=lambda score: (score.group, score.metric))
    ]
    results = [summary.result for summary in summaries]
    return Finding(
        name=OF_GROUPS,
        title=f"{results[0].task}: published scores of its groups",
        about=results,
        headers=["group", "metric", *(result.name for result in results), "published", "of", "source"],
        rows=rows,
        notes=sources.notes(),
    )


def published(summaries: Sequence[Summary], *, with_groups: bool) -> Iterator[Finding]:
    """Yield a table for each task that has published scores and a whole run."""
    alike: dict[tuple[PublishedScore, ...], list[Summary]] = {}
    found = {}
    for summary in summaries:
        theirs = beside(summary.result)
        if theirs and not theirs.obstacle:
            found[summary.result] = theirs
            alike.setdefault(tuple(theirs.scores), []).append(summary)
    for scores, members in alike.items():
        yield from _whole_task(members, {summary.result: found[summary.result] for summary in members})
        of_groups = [score for score in scores if score.group]
        if with_groups and of_groups:
            yield _groups(members, of_groups)


def not_published(summaries: Sequence[Summary]) -> list[str]:
    """Return a sentence for each result that has no published scores beside it, though its task has some."""
    pairs = ((summary.result, beside(summary.result)) for summary in summaries)
    return [
        f"{result.name}, {result.task}: no published scores are shown, as {found.obstacle}."
        for result, found in pairs
        if found and found.obstacle
    ]


def curve(option: str, summaries: Sequence[Summary]) -> Finding:
    """Return the headlines of one result under each value of an option, with any published ones."""
    first = summaries[0].result
    metrics = list(filter(None, first.headline))
    sources = _Footnotes()
    published_at = []  # for each value, the published scores by the header of their column
    for summary in summaries:
        found = beside(summary.result) or Beside()
        scores = [score for score in found.scores if score.metric == metrics[0] and not score.group]
        published_at.append({score.model: score for score in scores})
    models = [model for model in max(published_at, key=len) if sum(model in one for one in published_at) > 1]
    rows: list[list[FindingCell]] = []
    for summary, theirs in zip(summaries, published_at, strict=True):
        yours = [summary.overall.metrics[metric] for metric in metrics]
        values = [theirs[model].value if model in theirs else None for model in models]
        cited = dict.fromkeys(sources.cite(theirs[model]) for model in models if model in theirs)
        rows.append([summary.result.signed[option], *yours, *values, *([" ".join(cited)] if models else [])])
    differences = (beside(first) or Beside()).differences if models else []
    marks = [f"* {first.mark}."] if first.mark and not differences else []
    return Finding(
        name="curve",
        title=f"{first.name}, {first.task}: scores by {option}",
        about=[summary.result for summary in summaries],
        headers=[option, *metrics, *models, *(["source"] if models else [])],
        rows=rows,
        notes=[*first.notes, *marks, *differences, *sources.notes()],
    )
