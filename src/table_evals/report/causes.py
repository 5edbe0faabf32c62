"""Why an answer failed, by rule. It is a heuristic: it sees only the values of both sides, and the table's cells."""

import math
from collections.abc import Sequence

from table_evals.answers.declining import says_it_cannot_tell
from table_evals.answers.explanations import Explanation
from table_evals.report.cells import CellIndex, loose, numbers_in

CAUSES = {
    "no_answer": "No answer",
    "cut": "The reply was cut short",
    "form": "The right value in the wrong form",
    "partial": "A partial list",
    "extra": "Extra values",
    "opposite": "Yes for no, or no for yes",
    "sign_or_scale": "Wrong sign or scale",
    "neighbour": "Another cell of the right row or column",
    "elsewhere": "A cell from elsewhere in the table",
    "not_in_table": "Not in the table, though the gold is",
    "derived": "Wrong, where the gold is no cell",
    "unknown": "Cause not known, for want of the table",
    "other": "Wrong by the judge, or in a later sample",
}
_POWERS = (2, 3, 6, 9)  # of ten: percent, thousand, million and billion
_MOST_VALUES = 200  # of a side that are looked at
_SHORTEST_PART = 3  # characters of a text that may stand for a longer one
_FEWEST_DIGITS = 3  # that a number keeps, if it is only rounded


def _is_rounding(first: float, second: float) -> bool:
    for exact, short in ((first, second), (second, first)):
        for decimals in range(4):
            if round(exact, decimals) == short and abs(short) * 10**decimals >= 10 ** (_FEWEST_DIGITS - 1):
                return True
    return False


def _holds(answer: str, gold: str, cells: CellIndex | None) -> bool:
    """Say whether a value is the gold in other words. One that is another cell of the table is that cell."""
    ours = loose(answer)
    wanted = loose(gold)
    if ours == wanted:
        return True
    if cells and answer in cells and gold in cells:
        return False
    if isinstance(wanted, float):
        return any(number == wanted or _is_rounding(number, wanted) for number in numbers_in(answer))
    if isinstance(ours, float):
        return numbers_in(gold) == [ours]
    shorter, longer = sorted((ours, wanted), key=len)
    return (len(shorter) >= _SHORTEST_PART or shorter is wanted) and bool(shorter) and f" {shorter} " in f" {longer} "


def _is_rescaled(answer: str, gold: str) -> bool:
    ours = loose(answer)
    wanted = loose(gold)
    if not isinstance(ours, float) or not isinstance(wanted, float) or not ours or not wanted:
        return False
    factors = [10.0 ** (sign * power) for power in _POWERS for sign in (1, -1)]
    is_near = wanted != 1 and any(math.isclose(abs(ours), abs(wanted) * factor, rel_tol=1e-3) for factor in factors)
    return is_near or math.isclose(ours, -wanted, rel_tol=1e-3)


def _are_most(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) >= len(flags) > 0


def _by_the_table(missing: Sequence[str], extra: Sequence[str], cells: CellIndex) -> str:
    if not _are_most([gold in cells for gold in missing]):
        return "derived"
    if not _are_most([value in cells for value in extra]):
        return "not_in_table"
    golds = [place for gold in missing for place in cells.places(gold)]
    rows = {(place.table, place.row) for place in golds}
    columns = {(place.table, place.column) for place in golds}
    are_near = [
        any((one.table, one.row) in rows or (one.table, one.column) in columns for one in cells.places(value))
        for value in extra
    ]
    return "neighbour" if _are_most(are_near) else "elsewhere"


def _by_the_values(found: Explanation, cells: CellIndex | None, *, is_answered: bool) -> str:
    missing = found.missing[:_MOST_VALUES]
    extra = found.extra[:_MOST_VALUES]
    if not is_answered or (missing and not found.matched and not extra):
        return "no_answer"
    if not found.matched and extra and all(map(says_it_cannot_tell, extra)):
        return "no_answer"
    if not missing:
        return "extra" if extra else "form"  # all values are right, in another order or other rows
    if not extra:
        return "partial"
    holding = [[_holds(value, gold, cells) for value in extra] for gold in missing]
    if all(map(any, holding)):
        are_all_used = all(map(any, zip(*holding, strict=True)))
        return "sign_or_scale" if found.has_other_scale else "form" if are_all_used else "extra"
    if {loose(value) for value in (*missing, *extra)} == {"yes", "no"}:
        return "opposite"
    if len(extra) == len(missing) and all(any(_is_rescaled(value, gold) for value in extra) for gold in missing):
        return "sign_or_scale"
    return _by_the_table(missing, extra, cells) if cells else "unknown"


def cause(found: Explanation, cells: CellIndex | None, *, is_answered: bool, is_cut: bool = False) -> str:
    """Return the one of `CAUSES` that fits a wrong answer. A cut reply's last words are mostly no answer at all."""
    why = _by_the_values(found, cells, is_answered=is_answered)
    return "cut" if is_cut and why not in ("extra", "opposite", "sign_or_scale", "neighbour", "elsewhere") else why
