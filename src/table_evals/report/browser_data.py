"""The data of the report's item browser. Each text is stored once, and a long one is shortened, visibly."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from table_evals.benchmarks.items import FAULTS, Item
from table_evals.data.source import no_downloads
from table_evals.errors import TableEvalsError
from table_evals.report.scores import abridged
from table_evals.runs import signature
from table_evals.runs.result import Result
from table_evals.runs.tables_at_hand import benchmark_of
from table_evals.tables.table import TableError

_BUDGET = 12_000_000  # characters for all replies, and again for all tables, before compression
_TRACE = 300_000
_FLAGS = (*(metric.name for metric in FAULTS), "truncated", "shortened", "judge_unscored")


def disagree(item: Item, headline: tuple[str | None, str]) -> bool:
    if headline[0] is None:
        return False
    paper, corrected = item.scores.get(headline[0]), item.scores[headline[1]] or 0
    return paper is None or abs(paper - corrected) > 1e-9


def _table_finder(result: Result) -> Callable[[Item], str]:
    absent = "" if result.benchmark == "longda" else "(The table is not on the machine that wrote this page.)"
    if result.spec and result.benchmark != "longda":
        with no_downloads(), suppress(TableEvalsError, TableError):
            benchmark = benchmark_of(result.benchmark, dict(result.spec), dict(result.options))
            docs = {doc["id"]: doc for doc in benchmark.docs}

            def find(item: Item) -> str:
                doc = docs.get(item.id)
                if doc is None or [t.reference.strip() for t in item.turns] != [r.strip() for r in doc["references"]]:
                    return absent
                try:
                    return benchmark.tables(doc) or "(The model saw the table as an image.)"
                except (TableEvalsError, TableError):
                    return absent

            if result.benchmark != "question_set" or signature.read(result.signature).get("data") == benchmark.revision:
                return find
    return lambda item: absent


def collect(results: Sequence[Result]) -> dict[str, Any]:
    texts: dict[str, int] = {}

    def ref(text: str) -> int:
        return texts.setdefault(text, len(texts))

    turns = sum(len(item.turns) for result in results for item in result.items)
    clusters = len({(result.task, item.cluster) for result in results for item in result.items})
    reply_room, table_room = (min(max(_BUDGET // max(count, 1), 600), 40_000) for count in (turns, clusters))
    finders: dict[str, Callable[[Item], str]] = {}
    items = []
    for number, result in enumerate(results):
        key = repr(
            (
                result.benchmark,
                result.spec,
                result.options.get("rendering"),
                signature.read(result.signature).get("data"),
                result.options.get("format"),
            )
        )
        find = finders[key] = finders.get(key) or _table_finder(result)
        paper, corrected = headline = result.headline
        for item in result.items:
            flags = [name for name in _FLAGS if item.scores.get(name)] + ["disagree"] * disagree(item, headline)
            flags += ["unanswered"] * (item.scores.get("answered", item.scores.get("coverage")) == 0)
            groups = "; ".join(f"{name}: {value}" for name, value in item.facets.items() if isinstance(value, str))
            scores = [item.scores.get(paper or ""), item.scores[corrected]]
            about = [" ".join(flags), abridged(item.reason, reply_room), groups]
            about += [abridged(find(item), table_room), abridged(item.trace, _TRACE)]
            said = [[ref(abridged(text, reply_room)) for text in turn] for turn in item.turns]
            items.append([number, ref(item.id), *scores, *map(ref, about), said])
    runs = [{"name": f"{r.name}: {r.task}", "paper": r.headline[0], "corrected": r.headline[1]} for r in results]
    return {"runs": runs, "texts": list(texts), "items": items}
