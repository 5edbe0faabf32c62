"""The published rows of a table for a paper."""

import logging
from collections.abc import Collection, Sequence
from typing import NamedTuple

from table_evals.api.analyses import PublishedScore
from table_evals.errors import InputError, choose
from table_evals.report.columns import TaskColumn
from table_evals.report.paper_cells import NOTHING, PaperCell, TableRow
from table_evals.results.published import beside
from table_evals.results.result import Result

log = logging.getLogger(__name__)

ALL = "all"
NONE = "none"
_THEIR_SCORER = "the benchmark's own scorer"
_USUAL = 3  # rows, where none are chosen


class PublishedRows(NamedTuple):
    rows: Sequence[TableRow]
    scorers: Sequence[str]  # other than ours, that gave some of their scores
    remarks: Sequence[str]


def scores_beside(column: TaskColumn, metric: str, shown: Collection[str]) -> dict[str, PublishedScore]:
    """Return the published scores that may stand in a column, by model.

    A score of the same metric under the other rule set may too, unless that is `shown` in a column of its own.
    """
    found = next(filter(None, (beside(run.result) for run in column.runs if not _obstacle_of(run.result))), None)
    whole = [score for score in found.scores if not score.group] if found else []
    headline = column.runs[0].result.headline
    twins = set(headline if metric in headline else [metric.removesuffix("_corrected")]) - set(shown)
    others = {one.model: one._replace(scorer=one.scorer or _THEIR_SCORER) for one in whole if one.metric in twins}
    return others | {score.model: score for score in whole if score.metric == metric}


def _chosen(by_column: Sequence[dict[str, PublishedScore]], wanted: Sequence[str], known: Sequence[str]) -> list[str]:
    """By default: those with a score in the most columns, and of those the best."""
    models = list(dict.fromkeys(model for scores in by_column for model in scores))

    def rank(model: str) -> tuple[int, float]:
        values = [scores[model].value for scores in by_column if model in scores]
        return -len(values), -sum(values)

    if not wanted or list(wanted) == [ALL]:
        return sorted(models, key=rank)[: None if wanted else _USUAL]
    if not known:
        raise InputError("These tasks have no published scores. Leave out --published.")
    spelt = {name.lower(): name for name in known}
    chosen = [spelt.get(name.lower()) or choose("published model", name, known) for name in wanted]
    for name in (name for name in chosen if name not in models):
        log.warning("%s is left out: its scores are of other metrics, or of tasks that you did not run in full.", name)
    return [name for name in chosen if name in models]


def _cell(score: PublishedScore | None) -> PaperCell:
    return PaperCell(f"{100 * score.value:.1f}", has_other_scorer=bool(score.scorer)) if score else PaperCell(NOTHING)


def _known_models(columns: Sequence[TaskColumn]) -> list[str]:
    lists = [(column.task, column.runs[0].result.definition.published) for column in columns]
    return list(dict.fromkeys(one.model for task, own in lists if own for one in own.scores() if one.task == task))


def published_rows(
    columns: Sequence[TaskColumn], by_column: Sequence[dict[str, PublishedScore]], wanted: Sequence[str]
) -> PublishedRows:
    """Return a row for each model that is wanted, with a cell for each of `by_column`."""
    models = [] if list(wanted) == [NONE] else _chosen(by_column, wanted, _known_models(columns))
    shown = [scores[model] for model in models for scores in by_column if model in scores]
    remarks = [
        f"{one.model}, {one.task}: {one.source}{' (second-hand)' if one.is_second_hand else ''}." for one in shown
    ]
    for column in columns if models or (wanted and list(wanted) != [NONE]) else ():
        obstacles = [_obstacle_of(run.result) for run in column.runs]
        if all(obstacles):
            remarks.append(f"{column.task}: no published scores are shown, as {obstacles[0]}.")
    return PublishedRows(
        rows=[TableRow(model, [_cell(scores.get(model)) for scores in by_column]) for model in models],
        scorers=list(dict.fromkeys(score.scorer for score in shown if score.scorer)),
        remarks=list(dict.fromkeys(remarks)),
    )


def _obstacle_of(result: Result) -> str:
    found = beside(result)
    return found.obstacle if found else ""
