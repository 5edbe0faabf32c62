"""Compares two tables of results as an analyst would: their columns in any order, and either side of a tie."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from table_evals.answers.pairing import FEWEST_PLACES, Margin, ValueRow, count_pairs
from table_evals.answers.result_columns import Forms, ResultColumn, joined_names, kind_of_column, other_forms
from table_evals.answers.rival_columns import Paired, has_a_rival
from table_evals.answers.values import Value

_MOST_TRIES = 200  # ways to pair the columns. Only columns with the same values give more than one
_MANY_ROWS = 3  # that agree by no accident, even in few digits
_NAMES_A_MONTH = re.compile(r"\bmonth", re.IGNORECASE)
_NAMES_A_YEAR = re.compile(r"\b(?:year|annual)", re.IGNORECASE)
_ASKS_FOR_A_DAY = re.compile(r"\b(?:which|what) (?:day|date)\b", re.IGNORECASE)
_ASKS_WHETHER = re.compile(r"(?:is|are|was|were|do|does|did|has|have)\b", re.IGNORECASE)
_A_TEST = re.compile(r"(?:not )?exists\b|count\(\*\) ?[<>=]", re.IGNORECASE)

Cell = str | int | float | bool | None


@dataclass(frozen=True, slots=True)
class Tie:
    """The gold's rows from `start` up to `end` rank alike. So do `others`, which its LIMIT cut off."""

    start: int
    end: int
    others: Sequence[Sequence[Cell]] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class ResultShape:
    """What a gold's query says of its rows."""

    columns: Sequence[str] = ()
    ordered: bool = False
    ties: Sequence[Tie] = ()


class GoldTable(NamedTuple):
    """A gold that has been read. Its columns hold its own rows, and after them each tie's others."""

    columns: Sequence[ResultColumn]
    height: int
    shape: ResultShape


def _padded(column: ResultColumn) -> Sequence[Value]:
    """A number in a result has lost its last zeros: ROUND(12.2987, 2) is 12.3. Whole numbers alone were not rounded."""
    if not any(value.places for value in column.values):
        return column.values
    is_short = [value.kind == "number" and value.places < FEWEST_PLACES for value in column.values]
    pairs = zip(column.values, is_short, strict=True)
    return [value._replace(places=FEWEST_PLACES) if short else value for value, short in pairs]


def _rows(columns: Sequence[ResultColumn]) -> list[ValueRow]:
    return list(zip(*map(_padded, columns), strict=True))


def _all_pair(rows: Sequence[ValueRow], among: Sequence[ValueRow], margin: Margin) -> bool:
    return len(rows) <= len(among) and count_pairs(rows, among, margin) == len(rows)


class _Run(NamedTuple):
    """Rows that may stand in any order: so many of these."""

    size: int
    rows: Sequence[ValueRow]


def _runs(gold: GoldTable, rows: Sequence[ValueRow], *, with_all_tied: bool) -> Iterator[_Run]:
    done = 0
    others = iter(rows[gold.height :])
    for tie in (*gold.shape.ties, Tie(gold.height, gold.height)):
        yield from (_Run(1, [row]) for row in rows[done : tie.start])
        tied = [*rows[tie.start : tie.end], *islice(others, len(tie.others))]
        yield _Run(len(tied) if with_all_tied else tie.end - tie.start, tied)
        done = tie.end


def _has_the_rows(answer: Sequence[ValueRow], gold: GoldTable, margin: Margin) -> bool:
    """An answer may also keep every row that ties at the limit, as RANK does."""
    rows = _rows(gold.columns)
    runs = list(_runs(gold, rows, with_all_tied=len(answer) > gold.height))
    if gold.shape.ordered:
        remaining = iter(answer)
        return all(_all_pair(list(islice(remaining, run.size)), run.rows, margin) for run in runs)
    certain = [row for run in runs if run.size == len(run.rows) for row in run.rows]
    choices = [_Run(len(certain), certain), *(run for run in runs if run.size < len(run.rows))]
    return _all_pair(answer, rows, margin) and all(count_pairs(answer, run.rows, margin) >= run.size for run in choices)


def _pairings(candidates: Sequence[Sequence[ResultColumn]], taken: frozenset[int]) -> Iterator[list[ResultColumn]]:
    """Yield a column of the answer for each of the gold's, where none is used twice."""
    if not candidates:
        yield []
        return
    tried = set()
    for column in candidates[0]:
        if taken.isdisjoint(column.sources) and (key := tuple(column.values)) not in tried:
            tried.add(key)  # a column with the same values would lead to the same rows
            yield from ([column, *rest] for rest in _pairings(candidates[1:], taken | column.sources))


def shared_names(ours: Sequence[str], theirs: Sequence[str]) -> set[str]:
    """Return the names, in lower case, that one column has on each side."""
    first, second = (Counter(name.lower() for name in names if name) for names in (ours, theirs))
    return {name for name in first if first[name] == second[name] == 1}


def _matches(
    answer: Sequence[ResultColumn], forms: Sequence[ResultColumn], gold: GoldTable, margin: Margin, question: str
) -> bool:
    if len(gold.columns) > 2 * len(answer):
        return False
    shared = shared_names([column.name for column in answer], [column.name for column in gold.columns])

    def may_be(column: ResultColumn, wanted: ResultColumn) -> bool:
        """Where both sides have a `manager` and an `employee`, one is not the other."""
        is_crossed = len({column.name.lower(), wanted.name.lower()} & shared) == 2
        are_both_joined = len(column.sources) == len(wanted.sources) == 2 and kind_of_column(wanted) == "text"
        return not is_crossed and not are_both_joined and _all_pair(_rows([column]), _rows([wanted]), margin)

    candidates = [[column for column in (*answer, *forms) if may_be(column, wanted)] for wanted in gold.columns]
    for chosen in islice(_pairings(candidates, frozenset()), _MOST_TRIES) if all(candidates) else ():
        used = frozenset().union(*(column.sources for column in chosen))
        extra = [column for column in answer if used.isdisjoint(column.sources)]
        pairs = list(map(Paired, chosen, gold.columns))
        if not has_a_rival(extra, pairs, question) and _has_the_rows(_rows(chosen), gold, margin):
            return True
    return False


def _in_other_forms(gold: GoldTable, forms: Forms) -> Iterator[GoldTable]:
    """Yield the gold, and the gold with some of its columns in another form that says the same."""
    yield gold
    names = joined_names(gold.columns, forms)
    for changed in (*names, *other_forms(gold.columns, forms)):
        kept = [column for column in gold.columns if column.sources.isdisjoint(changed.sources)]
        yield gold._replace(columns=[changed, *kept])


def is_same_result(
    answer: Sequence[ResultColumn], gold: GoldTable, margin: Margin, forms: Forms, question: str
) -> bool:
    """Say whether an answer's table holds the gold's, and nothing that could be taken for another answer."""
    tied = sum(len(tie.others) for tie in gold.shape.ties)
    if not answer or not gold.height or len(answer[0].values) not in (gold.height, gold.height + tied):
        return False
    if gold.height >= _MANY_ROWS:
        margin = replace(margin, fewest_digits=2)
    periods = "" if _ASKS_FOR_A_DAY.search(question) else question
    asked = forms._replace(months=bool(_NAMES_A_MONTH.search(periods)), years=bool(_NAMES_A_YEAR.search(periods)))
    others = [*joined_names(answer, forms), *other_forms(answer, asked._replace(months=True))]
    is_a_test = len(gold.columns) == 1 and _A_TEST.match(gold.columns[0].name)
    asked = asked._replace(yes_or_no=bool(is_a_test or _ASKS_WHETHER.match(question)))
    return any(_matches(answer, others, one, margin, question) for one in _in_other_forms(gold, asked))
