"""The rule of generated and users' own question sets: values, or whole rows where the gold has several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import cycle, islice, product, zip_longest
from typing import Any, NamedTuple

from table_evals.answers.amounts import read_amount
from table_evals.answers.characters import fold
from table_evals.answers.declining import UNANSWERABLE, declines
from table_evals.answers.expected import Expected, expect
from table_evals.answers.measures import sparing_names
from table_evals.answers.pairing import Margin, ValueRow, count_pairs, rows_f1, same_row
from table_evals.answers.query_results import GoldTable, ResultShape, is_same_result, shared_names
from table_evals.answers.result_columns import Forms, ResultColumn
from table_evals.answers.sentences import split_list
from table_evals.answers.structured import StructuredAnswer, flatten, read_answer
from table_evals.answers.units import stated_scale
from table_evals.answers.values import Spellings, Value, as_text, read_gold_value, read_value, spellings_for

RawRow = list[Any]  # the values of one row, as they were written

_WIDEST = 20  # columns. The order of more is not searched


@dataclass(frozen=True, slots=True, kw_only=True)
class MatchSettings:
    """What a question says about how its answer is marked."""

    ordered: bool = False
    tolerance: float | None = None  # a share of each gold measure. With None, either side may round to the other
    respelt: bool = False  # its tables respell numbers, so Roman numerals count
    typed: bool = False  # its gold is from a database, so a text such as `1.10` is no number
    month_first: bool = False  # its set writes `4/9/2031` for a day in April


class ValuesGold(NamedTuple):
    value: object  # one value, a list of them, or a list of rows
    matching: MatchSettings
    accept: Sequence[object] = ()  # other answers that are right too
    shapes: Sequence[ResultShape] = ()  # of `value` and of the first of `accept`, where they come from queries


class ResultSetScore(NamedTuple):
    f1: float
    exact_match: float


class Marking(NamedTuple):
    answer: StructuredAnswer | None  # as it was read
    gold: Any  # the one of the right answers that it is nearest to
    score: ResultSetScore


def read_tolerance(given: object) -> float | None:
    """Return a relative tolerance, written as a share or as a percentage, or None if it is not one below 100%.

    >>> read_tolerance("0.05"), read_tolerance("5 %"), read_tolerance(5)
    (0.05, 0.05, None)
    """
    amount = read_amount(fold(as_text(given)), decimal_comma=True)
    if amount is None or amount.unit not in ("", "%"):
        return None
    share = float(amount.number / 100 if amount.unit else amount.number)
    return share if 0 <= share < 1 else None


def _unwrapped(side: Any) -> Any:
    """Take off what only wraps a list, as `{"answer": [...]}` and `[[[...], [...]]]` do."""
    while isinstance(side, list | dict) and len(side) == 1:
        (inner,) = side.values() if isinstance(side, dict) else side
        if not isinstance(inner, list | dict):
            break
        side = inner
    return side


def _names(record: Any) -> list[str]:
    return [fold(as_text(key)) for key in record] if isinstance(record, dict) else []


def _cells(row: Any, gold_names: list[str]) -> RawRow:
    """Return a row's values: in the order of the gold's keys, if it has the same keys."""
    names = _names(row)
    if names and sorted(names) == sorted(gold_names):
        by_name = dict(zip(names, row.values(), strict=True))
        row = [by_name[name] for name in gold_names]
    return list(flatten(row))


def _is_table(gold: Any) -> bool:
    if not isinstance(gold, list) or len(gold) < 2:
        return False
    return all(isinstance(row, list | dict) for row in gold) and any(len(list(flatten(row))) > 1 for row in gold)


def _cut_into_rows(values: RawRow, widths: list[int]) -> list[RawRow]:
    remaining = iter(values)
    rows = []
    for width in cycle(widths):
        row = list(islice(remaining, width))
        if not row:
            break
        rows.append(row)
    return rows


def _keyed_rows(record: dict[Any, Any]) -> list[RawRow]:
    return [[key, *flatten(value)] for key, value in record.items()]


def _mentions(side: Any, names: list[str]) -> bool:
    """Say whether any of the names is among a side's values or its keys."""
    return not {*_names(side), *(fold(as_text(value)) for value in flatten(side))}.isdisjoint(names)


def _dict_rows(answer: dict[Any, Any], gold_rows: list[RawRow], gold_names: list[str]) -> list[RawRow]:
    """Read `{"Oslo": 1, "Bergen": 2}`, `{"town": ["Oslo", "Bergen"], "n": [1, 2]}` or `{"town": "Oslo", "n": 1}`."""
    if _mentions(gold_rows, _names(answer)):
        return _keyed_rows(answer)
    columns = list(answer.values())
    if all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return [list(flatten(list(row))) for row in zip(*columns, strict=True)]
    return [_cells(answer, gold_names)]


def _answer_rows(answer: Any, gold_rows: list[RawRow], gold_names: list[str]) -> list[RawRow]:
    if isinstance(answer, dict):
        return _dict_rows(answer, gold_rows, gold_names)
    rows = [_cells(row, gold_names) for row in answer]
    is_flat = all(len(row) == 1 for row in rows)  # which is how the prompt asks for it
    widths = [len(row) for row in gold_rows if row]
    return _cut_into_rows([value for (value,) in rows], widths) if is_flat else rows


def _keys_count(answer: Any, gold: Any) -> bool:
    """Say whether the keys of a gold are part of its answer, as towns are, and not the names of columns."""
    if not isinstance(gold, dict) or len(gold) < 2:
        return False
    holds_only_numbers = all(isinstance(value, int | float) for value in gold.values())
    return _mentions(answer, _names(gold)) or (holds_only_numbers and isinstance(answer, dict))


def _expected(gold: Any, question: str = "") -> Expected:
    gold = _unwrapped(gold)
    return expect(list(flatten(gold)), question, is_record=isinstance(gold, dict))


def _split_like(answer: Any, gold: Any) -> Any:
    """Read `["Oslo, Rome and Bern"]` as a list, if it names as many values as the gold has."""
    is_one_text = isinstance(answer, list) and len(answer) == 1 and isinstance(answer[0], str)
    return (split_list(answer[0], _expected(gold)) or answer) if is_one_text and isinstance(gold, list) else answer


def _as_rows(answer: Any, gold: Any) -> tuple[list[RawRow], list[RawRow]]:
    """Return the units of both sides that are paired: whole rows, or else single values."""
    answer = _split_like(answer, gold)
    if _keys_count(answer, gold):
        gold = _keyed_rows(gold)
    if _is_table(gold):
        names = _names(gold[0])
        gold_rows = [_cells(row, names) for row in gold]
        return _answer_rows(answer, gold_rows, names), gold_rows
    return [[value] for value in flatten(answer)], [[value] for value in flatten(gold)]


def _in_the_golds_columns(answer: list[ValueRow], gold: list[ValueRow], margin: Margin) -> list[ValueRow]:
    """Put the columns in the gold's order, which a model cannot know. Every row is rearranged alike."""
    width = len(gold[0])

    def column(rows: list[ValueRow], index: int) -> list[ValueRow]:
        return [(row[index],) for row in rows if len(row) == width]

    shared = {
        (ours, theirs): count_pairs(column(answer, ours), column(gold, theirs), margin)
        for ours, theirs in product(range(width), repeat=2)
    }
    source: dict[int, int] = {}  # for each of the gold's columns, the answer's
    for ours, theirs in sorted(shared, key=lambda pair: (-shared[pair], pair[0] != pair[1])):
        if theirs not in source and ours not in source.values():
            source[theirs] = ours
    return [tuple(row[source[index]] for index in range(width)) if len(row) == width else row for row in answer]


def compare(answer: StructuredAnswer | None, gold: Any, matching: MatchSettings, question: str = "") -> ResultSetScore:
    """Score an answer from `read_answer` against a decoded gold.

    >>> compare(["Bergen", "2,5", "Oslo", 1], [["Oslo", 1], ["Bergen", 2.5]], MatchSettings(ordered=True))
    ResultSetScore(f1=1.0, exact_match=0.0)
    >>> compare(["Oslo", 2, "Bergen", 1], [["Oslo", 1], ["Bergen", 2]], MatchSettings()).f1
    0.0
    """
    if answer is None:
        return ResultSetScore(f1=0.0, exact_match=0.0)
    answer_rows, gold_rows = _as_rows(_unwrapped(answer), _unwrapped(gold))
    return _compare_rows(answer_rows, gold_rows, matching, question)


class _ReadGold(NamedTuple):
    """A gold's rows as values, and how an answer is read and held against them."""

    gold: list[ValueRow]
    spellings: Spellings
    margin: Margin


def _read_gold(gold: Sequence[Sequence[Any]], matching: MatchSettings, question: str) -> _ReadGold:
    spellings = Spellings(respelt=matching.respelt, month_first=matching.month_first, scale=stated_scale(question))
    rows = [tuple(read_gold_value(cell, spellings, typed=matching.typed) for cell in row) for row in gold]
    spellings = spellings_for([value for row in rows for value in row], spellings)
    if matching.tolerance is None:
        return _ReadGold(rows, spellings, Margin(rounding=True))
    return _ReadGold(sparing_names(rows, question), spellings, Margin(tolerance=Decimal(repr(matching.tolerance))))


def _compare_rows(answer: list[RawRow], gold: list[RawRow], matching: MatchSettings, question: str) -> ResultSetScore:
    theirs, spellings, margin = _read_gold(gold, matching, question)
    ours = [tuple(read_value(cell, spellings) for cell in row) for row in answer]
    f1 = rows_f1(ours, theirs, margin)
    if f1 < 1 and theirs and 1 < len(theirs[0]) <= _WIDEST:
        rearranged = _in_the_golds_columns(ours, theirs, margin)
        f1, ours = max((f1, ours), (rows_f1(rearranged, theirs, margin), rearranged), key=lambda found: found[0])
    is_exact = f1 == 1
    if is_exact and matching.ordered:
        is_exact = all(same_row(row, wanted, margin) for row, wanted in zip(ours, theirs, strict=True))
    return ResultSetScore(f1=f1, exact_match=float(is_exact))


def _are_values(cells: Any) -> bool:
    return not any(isinstance(cell, list | dict) for cell in cells)


def _rectangle(side: Any, width: int | None) -> list[RawRow]:
    """Return a list of rows or of records that are all alike, or else nothing. A flat list is cut by `width`."""
    if not isinstance(side, list) or not side:
        return []
    if _are_values(side):
        return _cut_into_rows(side, [width]) if width and len(side) % width == 0 else []
    if all(isinstance(row, dict) and row.keys() == side[0].keys() for row in side):
        side = [[row[name] for name in side[0]] for row in side]
    is_even = all(isinstance(row, list) and len(row) == len(side[0]) and _are_values(row) for row in side)
    return side if is_even and side[0] else []


def _columns(
    names: Sequence[str], cells: Sequence[Sequence[Any]], values: Sequence[Sequence[Value]]
) -> list[ResultColumn]:
    by_column = zip(zip(*cells, strict=True), zip(*values, strict=True), strict=True)
    return [
        ResultColumn(names[place] if names else "", own, read, frozenset([place]))
        for place, (own, read) in enumerate(by_column)
    ]


def _keys_of(side: list[Any]) -> list[str]:
    return list(map(as_text, side[0])) if isinstance(side[0], dict) else []


def _as_texts(rows: list[RawRow]) -> list[list[str]]:
    return [list(map(as_text, row)) for row in rows]


def _is_same_table(answer: Any, gold: Any, shape: ResultShape | None, matching: MatchSettings, question: str) -> bool:
    """Say whether an answer that is a table holds the gold. So may a flat list, against the result of a query."""
    listed = gold if isinstance(gold, list) else [gold]
    gold_rows = _rectangle(listed, 1)
    if not gold_rows:
        return False
    rows = _rectangle(answer, len(gold_rows[0]) if shape else None)
    if not rows or len(rows[0]) > _WIDEST:
        return False
    names = [name.lower() for name in _keys_of(answer)]
    wanted_names = [name.lower() for name in shape.columns] if shape else []
    is_in_place = all(names.index(name) == wanted_names.index(name) for name in shared_names(names, wanted_names))
    if shape and is_in_place and _as_texts(rows) == _as_texts(gold_rows):
        return True  # however its cells are read
    shape = shape or ResultShape(columns=_keys_of(listed), ordered=matching.ordered)
    cells = [*gold_rows, *(row for tie in shape.ties for row in tie.others)]
    theirs, spellings, margin = _read_gold(cells, matching, question)
    ours = _columns(_keys_of(answer), rows, [[read_value(cell, spellings) for cell in row] for row in rows])
    wanted = GoldTable(_columns(shape.columns, cells, theirs), len(gold_rows), shape)
    return is_same_result(ours, wanted, margin, Forms(spellings), question)


def are_equal(first: StructuredAnswer, second: StructuredAnswer, gold: ValuesGold, question: str) -> bool:
    """Say whether one answer would be right if the other were the gold, or both are spellings that it accepts."""
    ours, theirs = (_as_rows(_unwrapped(answer), _unwrapped(gold.value))[0] for answer in (first, second))
    if _compare_rows(ours, theirs, gold.matching, question).exact_match:
        return True
    spellings = [gold.value, *gold.accept] if gold.accept else []
    return all(
        any(compare(answer, value, gold.matching, question).exact_match for value in spellings)
        for answer in (first, second)
    )


def _mark(reply: str | None, gold: Any, shape: ResultShape | None, matching: MatchSettings, question: str) -> Marking:
    is_unanswerable = gold in (UNANSWERABLE, [UNANSWERABLE])
    answer = [UNANSWERABLE] if is_unanswerable and declines(reply) else read_answer(reply, _expected(gold, question))
    if shape:  # the values of one row have no order
        matching = replace(matching, ordered=shape.ordered and len(gold) > 1)
    score = compare(answer, gold, matching, question)
    names = _keys_of(answer) if isinstance(answer, list) and answer else []
    may_be_crossed = shape is not None and len(shared_names(names, shape.columns)) > 1
    if not score.exact_match and _is_same_table(answer, gold, shape, matching, question):
        score = ResultSetScore(f1=1.0, exact_match=1.0)
    elif score.exact_match and may_be_crossed and not _is_same_table(answer, gold, shape, matching, question):
        score = ResultSetScore(f1=0.0, exact_match=0.0)  # the gold's values, each under another's name
    return Marking(answer, gold, score)


def mark(reply: str | None, gold: ValuesGold, question: str = "") -> Marking:
    """Score a whole reply against each right answer, and keep the best."""
    answers = zip_longest((gold.value, *gold.accept), gold.shapes)
    markings = (_mark(reply, value, shape, gold.matching, question) for value, shape in answers)
    return max(markings, key=lambda marking: (marking.score.exact_match, marking.score.f1))
