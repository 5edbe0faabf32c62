"""Counts the rows of an answer that can each be paired with a gold row of their own."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_UP, Context, Decimal, localcontext
from functools import partial

from table_evals.answers.numbers import LONGEST
from table_evals.answers.units import units_agree
from table_evals.answers.values import Value

ValueRow = tuple[Value, ...]  # a single value is a row of one

FEWEST_PLACES = 2
FEWEST_DIGITS = 3
_WIDE = Context(prec=2 * LONGEST, Emax=MAX_EMAX, Emin=MIN_EMIN, rounding=ROUND_HALF_UP)


def _is_precise(value: Value, fewest_digits: int) -> bool:
    """Say whether a number has the digits for another to be rounded to it. 3.4 is not 3."""
    if value.places < FEWEST_PLACES or not value.number:
        return False
    return value.number.adjusted() + 1 + value.places >= fewest_digits


def _half_unit(places: int) -> Decimal:
    return Decimal("0.5").scaleb(-places)


def _rounds_to(long: Value, short: Value, *, fewest_digits: int) -> bool:
    """A half rounds away from zero."""
    if not _is_precise(short, fewest_digits):
        return False
    gap = abs(long.number - short.number)
    half_unit = _half_unit(short.places)
    return gap < half_unit or (gap == half_unit and abs(short.number) > abs(long.number))


@dataclass(frozen=True, slots=True, kw_only=True)
class Margin:
    """How far a number may be from the gold's. By default, it may have more digits that round to the gold."""

    rounding: bool = False  # the gold may also round to the answer, as where nobody rounded the gold
    tolerance: Decimal | None = None  # a share of the gold, below 1. It takes the place of all rounding
    fewest_digits: int = FEWEST_DIGITS  # significant ones, in a number that another rounds to

    def allows(self, answer: Value, gold: Value) -> bool:
        if gold.is_code:
            return answer.spelling == gold.spelling
        if answer.number == gold.number or gold.is_exact:
            return answer.number == gold.number
        if self.tolerance is not None:
            return abs(answer.number - gold.number) <= self.tolerance * abs(gold.number)
        rounds_to = partial(_rounds_to, fewest_digits=self.fewest_digits)
        return rounds_to(answer, gold) or (self.rounding and rounds_to(gold, answer))

    def reach(self, answer: Value) -> Decimal:
        """Return a distance from the answer within which every gold that it matches lies."""
        if self.tolerance is not None:
            return abs(answer.number) * self.tolerance / (1 - self.tolerance) * Decimal("1.001")
        return _half_unit(FEWEST_PLACES) if answer.places >= FEWEST_PLACES else Decimal(0)


def _same_value(answer: Value, gold: Value, margin: Margin) -> bool:
    if answer.kind == gold.kind == "number":
        return units_agree(answer.unit, gold.unit) and margin.allows(answer, gold)
    return answer == gold


def same_value(answer: Value, gold: Value, margin: Margin) -> bool:
    """Say whether an answer's value is the gold's."""
    if answer == gold or answer.kind != "number" or gold.kind != "number":
        return answer == gold
    return same_row((answer,), (gold,), margin)


def same_row(answer: ValueRow, gold: ValueRow, margin: Margin) -> bool:
    with localcontext(_WIDE):
        return len(answer) == len(gold) and all(_same_value(a, g, margin) for a, g in zip(answer, gold, strict=True))


def can_pair_off(fits: Sequence[Sequence[bool]]) -> bool:
    """Say whether each gold value can have an item of its own. `fits` has values as rows, and items as columns."""
    if len(fits) == 1:
        return any(fits[0])
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(fits, maximize=True)
    return all(fits[row][column] for row, column in zip(rows, columns, strict=True))


def _shape(row: ValueRow) -> Hashable:
    """Return all of a row but its numbers. Rows of different shapes never match."""
    return tuple(None if value.kind == "number" else value for value in row)


def _matches(answers: list[ValueRow], golds: list[ValueRow], margin: Margin) -> Iterator[tuple[ValueRow, ValueRow]]:
    """Yield the matching pairs among rows of one shape. One sorted column spares trying every pair."""
    numeric = [index for index, value in enumerate(golds[0]) if value.kind == "number"]
    if not numeric:
        yield from ((answer, golds[0]) for answer in answers)
        return
    column = max(numeric, key=lambda index: len({gold[index].number for gold in golds}))
    golds = sorted(golds, key=lambda gold: gold[column].number)
    numbers = [gold[column].number for gold in golds]
    for answer in answers:
        reach = margin.reach(answer[column])
        first = bisect_left(numbers, answer[column].number - reach)
        last = bisect_right(numbers, answer[column].number + reach)
        yield from ((answer, gold) for gold in golds[first:last] if same_row(answer, gold, margin))


def _most_pairs(matches: list[tuple[ValueRow, ValueRow]], answers: Counter[ValueRow], golds: Counter[ValueRow]) -> int:
    """Where a row matches several, the best pairing is a maximum flow from the answers to the golds."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import maximum_flow

    source = 0
    sink = 1
    answer_nodes = {row: node for node, row in enumerate(answers, 2)}
    gold_nodes = {row: node for node, row in enumerate(golds, 2 + len(answers))}
    edges = [(source, answer_nodes[row], count) for row, count in answers.items()]
    edges += [(answer_nodes[answer], gold_nodes[gold], golds[gold]) for answer, gold in matches]
    edges += [(gold_nodes[row], sink, count) for row, count in golds.items()]
    starts, ends, capacities = zip(*edges, strict=True)
    size = 2 + len(answers) + len(golds)
    graph = coo_matrix((capacities, (starts, ends)), shape=(size, size), dtype="int32")
    return int(maximum_flow(graph.tocsr(), source, sink).flow_value)


def _by_shape(rows: Counter[ValueRow]) -> dict[Hashable, list[ValueRow]]:
    groups = defaultdict(list)
    for row in rows:
        groups[_shape(row)].append(row)
    return groups


def count_pairs(answer: Sequence[ValueRow], gold: Sequence[ValueRow], margin: Margin) -> int:
    """Return the most pairs of matching rows, where no row is in two pairs."""
    answers = Counter(answer)
    golds = Counter(gold)
    if answers == golds:
        return len(gold)
    gold_groups = _by_shape(golds)
    matches: list[tuple[ValueRow, ValueRow]] = []
    with localcontext(_WIDE):
        for shape, rows in _by_shape(answers).items():
            if shape in gold_groups:
                matches += _matches(rows, gold_groups[shape], margin)
    is_one_to_one = len(matches) == len({row for row, _ in matches}) == len({row for _, row in matches})
    if is_one_to_one:
        return sum(min(answers[ours], golds[theirs]) for ours, theirs in matches)
    return _most_pairs(matches, answers, golds)


def count_value_pairs(answer: Sequence[Value], gold: Sequence[Value], margin: Margin) -> int:
    """Return the most pairs of matching numbers."""
    if margin.tolerance is None:  # so only a number within a hundredth of a gold can match, and few are
        hundredths = {float(value.number) // 0.01 + step for value in gold for step in (-1, 0, 1)}
        answer = [value for value in answer if float(value.number) // 0.01 in hundredths]
    return count_pairs([(value,) for value in answer], [(value,) for value in gold], margin) if answer else 0


_VERDICTS = {(Value(kind="text", key=word),) for word in ("supported", "unsupported", "yes", "no", "true", "false")}


def rows_f1(answer: Sequence[ValueRow], gold: Sequence[ValueRow], margin: Margin) -> float:
    """Return the F1 of two bags of rows. Repeating a right row does not pay, and nor does giving two verdicts."""
    if not answer and not gold:
        return 1.0
    if len(gold) == 1 and gold[0] in _VERDICTS and len(answer) > 1:
        return 0.0
    return 2 * count_pairs(answer, gold, margin) / (len(answer) + len(gold))
