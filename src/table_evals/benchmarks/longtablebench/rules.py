"""LongTableBench's `corrected` rule."""

from collections.abc import Hashable
from typing import Any

from table_evals.answers import result_sets
from table_evals.answers.pairing import Margin, ValueRow, rows_f1, same_row
from table_evals.answers.structured import StructuredAnswer, flatten, read_answer
from table_evals.answers.values import Spellings, Value, as_text, fold, read_value
from table_evals.files import JsonObject

__all__ = ["StructuredAnswer", "canonical", "compare", "compare_flat", "flatten", "read_answer", "score"]

_SPELLINGS = Spellings(roman=True)  # its tables respell numbers and dates
_EXACT = Margin()
_ROW_NUMBER_KEYS = {"index", "level 0"}


def _name(key: Any) -> str:
    return fold(as_text(key).replace("_", " "))


def _cells(item: Any) -> ValueRow:
    """Return an item's values. Those of a list or a dict follow a value that gives its length or its keys."""
    if isinstance(item, list):
        return (Value(kind="list", key=len(item)), *(cell for inner in item for cell in _cells(inner)))
    if isinstance(item, dict):
        keys = sorted(item, key=_name)
        cells = (cell for key in keys for cell in _cells(item[key]))
        return (Value(kind="dict", key=tuple(map(_name, keys))), *cells)
    return (read_value(item, _SPELLINGS),)


def canonical(value: Any) -> Hashable:
    """Return a key that is equal for equal values, however they are spelt. Units are left out."""
    return tuple((cell.kind, cell.key) for cell in _cells(value))


def _is_the_row(answer: StructuredAnswer, gold: JsonObject) -> bool:
    row = answer[0] if isinstance(answer, list) and len(answer) == 1 else answer
    if not isinstance(row, dict):
        return False
    ignored = _ROW_NUMBER_KEYS - set(map(_name, gold))
    kept = {key: value for key, value in row.items() if _name(key) not in ignored}
    return same_row(_cells(kept), _cells(gold), _EXACT)


def _rows(side: Any) -> list[ValueRow]:
    return [_cells(item) for item in (side if isinstance(side, list) else [side])]


def compare(answer: StructuredAnswer | None, gold: Any) -> float:
    """Return the F1 of an answer from `read_answer` against a decoded gold."""
    if answer is None:
        return 0.0
    if isinstance(gold, dict):
        return float(_is_the_row(answer, gold))
    predicted: Any = answer
    if isinstance(answer, dict):
        if len(answer) != 1:
            return 0.0
        (predicted,) = answer.values()
    return rows_f1(_rows(predicted), _rows(gold), _EXACT)


def score(reply: str | None, gold: Any) -> float:
    return compare(read_answer(reply), gold)


def compare_flat(answer: StructuredAnswer | None, gold: Any, *, ordered: bool = False) -> tuple[float, float]:
    """Return the F1 and the exact match of a question set's answer. `question_set.compare` takes more settings."""
    return result_sets.compare(answer, gold, result_sets.MatchSettings(ordered=ordered))
