"""The data of the report's item browser. Each text is stored once, and a long one is shortened, visibly."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from table_evals.api import Item
from table_evals.api.faults import FAULTS
from table_evals.api.task import Task
from table_evals.data.files import JsonObject
from table_evals.data.source import no_downloads
from table_evals.errors import TableEvalsError
from table_evals.report.scores import abridged
from table_evals.runs.result import Result
from table_evals.runs.tables_at_hand import table_options, task_of
from table_evals.tables.table import TableError

_BUDGET = 12_000_000  # characters for all replies, and again for all tables, before compression
_TRACE = 300_000
_FLAGS = (*(metric.name for metric in FAULTS), "truncated", "shortened", "judge_unscored")
_ABSENT = "(The table is not on the machine that wrote this page.)"


def disagree(item: Item, headline: tuple[str | None, str]) -> bool:
    if headline[0] is None:
        return False
    paper, corrected = item.scores.get(headline[0]), item.scores[headline[1]] or 0
    return paper is None or abs(paper - corrected) > 1e-9


def _task_at_hand(result: Result) -> Task | None:
    """Load a result's task again, if its data is here and can be trusted to be what the run saw."""
    if result.spec is None:
        return None
    with no_downloads(), suppress(TableEvalsError, TableError, OSError):
        task = task_of(result.definition, result.spec, result.options)
        if task.method.corpus.pinned or result.signed.get("data") == task.method.revision:
            return task
    return None


def _table_finder(result: Result) -> Callable[[Item], str]:
    if not result.definition.method.shows_tables:
        return lambda item: ""
    task = _task_at_hand(result)
    if task is None:
        return lambda item: _ABSENT
    asked = {item_id: (one, turns) for one in task.questions for item_id, turns in one.items(one.turns)}

    def find(item: Item) -> str:
        question, turns = asked.get(item.id, (None, ()))
        if question is None or [turn.reference.strip() for turn in item.turns] != [turn.gold.strip() for turn in turns]:
            return _ABSENT
        try:
            return task.method.tables(question) or "(The model saw the table as an image.)"
        except (TableEvalsError, TableError):
            return _ABSENT

    return find


def collect(results: Sequence[Result]) -> JsonObject:
    texts: dict[str, int] = {}

    def ref(text: str) -> int:
        return texts.setdefault(text, len(texts))

    turns = sum(len(item.turns) for result in results for item in result.items)
    clusters = len({(result.task, item.cluster) for result in results for item in result.items})
    reply_room, table_room = (min(max(_BUDGET // max(count, 1), 600), 40_000) for count in (turns, clusters))
    finders: dict[str, Callable[[Item], str]] = {}
    items = []
    for number, result in enumerate(results):
        data = result.signed.get("data")
        params = result.spec and result.spec.params
        key = repr((result.benchmark, params, data, table_options(result.definition, result.options)))
        find = finders[key] = finders.get(key) or _table_finder(result)
        paper, corrected = headline = result.headline
        for item in result.items:
            flags = [name for name in _FLAGS if item.scores.get(name)] + ["disagree"] * disagree(item, headline)
            flags += ["unanswered"] * (item.scores.get(result.definition.answered) == 0)
            groups = "; ".join(f"{name}: {value}" for name, value in item.facets.items() if isinstance(value, str))
            scores = [item.scores.get(paper or ""), item.scores[corrected]]
            about = [" ".join(flags), abridged(item.reason, reply_room), groups]
            about += [abridged(find(item), table_room), abridged(item.trace, _TRACE)]
            said = [[ref(abridged(text, reply_room)) for text in turn] for turn in item.turns]
            items.append([number, ref(item.id), *scores, *map(ref, about), said])
    runs = [{"name": f"{r.name}: {r.task}", "paper": r.headline[0], "corrected": r.headline[1]} for r in results]
    return {"runs": runs, "texts": list(texts), "items": items}
