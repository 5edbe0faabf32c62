"""The cause of each failed item of a result, for the page, `load_results`, `--json` and `--csv`."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from table_evals.answers.explanations import Explanation
from table_evals.api import Definition, Item, TableRef
from table_evals.api.scores import TurnScoring
from table_evals.data.source import no_downloads
from table_evals.errors import TableEvalsError
from table_evals.report.causes import CAUSES, cause
from table_evals.report.cells import CellIndex, TableCells
from table_evals.report.model_inputs import QuestionLookup, Seen
from table_evals.results.result import Result
from table_evals.tables.table import TableError

UNKNOWN = "unknown"
_KEPT_TABLES = 16


def explanation(definition: Definition, rules: str, scoring: TurnScoring, question: str) -> Explanation | None:
    """Return the values that one turn's answer matched, missed and added, if the rule set can say."""
    scorer = definition.scorers[rules]
    if not scorer.explain or rules not in scoring.by_rules:
        return None
    try:
        return scorer.explain(*scorer.arguments(scoring.by_rules[rules].given, scoring.gold, question))
    except Exception as error:  # a plug-in's may fail in any way, and no score depends on it
        return Explanation(notes=[f"Its values cannot be shown: {type(error).__name__}: {error}"])


def _has_failed(item: Item, result: Result) -> bool:
    score = item.scores[result.headline[1]]
    return score is not None and score < 1 - 1e-9


def cause_of(item: Item, result: Result, cells: CellIndex | None) -> str:
    """Return why its first wrong turn failed. A judge, or a later sample, may fail an item that has none."""
    definition = result.definition
    if not item.turns:  # its file lacks it
        return "no_answer"
    if not (_has_failed(item, result) and item.scorings and definition.scorers["corrected"].explain):
        return ""
    place = next((place for place, is_right in enumerate(item.right) if is_right is False), None)
    if place is None:
        return "other"
    found = explanation(definition, "corrected", item.scorings[place], item.turns[place].question) or Explanation()
    is_answered = bool(item.turns[place].answer) and item.scores.get(definition.answered) != 0
    return cause(found, cells, is_answered=is_answered, is_cut=bool(item.scores.get("reply_cut")))


class CauseFinder:
    """Loads each task once, and reads only the tables of failed items."""

    def __init__(self) -> None:
        self._questions = QuestionLookup()
        self._tables: dict[str, TableRef] = {}
        self._read = lru_cache(_KEPT_TABLES)(self._read_table)

    def _read_table(self, key: str) -> list[TableCells]:
        with no_downloads():
            return list(map(TableCells, self._tables[key].grids()))

    def _cells(self, seen: Seen | None) -> CellIndex | None:
        if seen and not seen.is_text:
            self._tables.update((table.key, table) for table in seen.question.tables)
            with suppress(TableEvalsError, TableError, OSError):  # the cause is then `UNKNOWN`
                return CellIndex([cells for table in seen.question.tables for cells in self._read(table.key)])
        return None

    def causes(self, result: Result) -> list[str]:
        """Return each item's cause, which is empty for a right one."""
        if not any(_has_failed(item, result) for item in result.items):
            return [""] * len(result.items)
        if not result.definition.scorers["corrected"].explain:  # no cause then depends on a table
            return [cause_of(item, result, None) for item in result.items]
        seen = list(self._questions.questions(result))
        by_place = {}
        for place in sorted(range(len(seen)), key=lambda place: getattr(seen[place], "key", ())):
            item = result.items[place]
            by_place[place] = cause_of(item, result, self._cells(seen[place]) if _has_failed(item, result) else None)
        return [by_place[place] for place in range(len(seen))]


def counted_causes(causes: list[str]) -> dict[str, int]:
    counts = Counter(causes)
    return {name: counts[name] for name in CAUSES if counts[name]}


def share_of(name: str, counts: Mapping[str, int]) -> float | None:
    """Return a cause's share of the failures whose cause could be told."""
    told = sum(count for other, count in counts.items() if other != UNKNOWN)
    return None if name == UNKNOWN or not told else counts.get(name, 0) / told
