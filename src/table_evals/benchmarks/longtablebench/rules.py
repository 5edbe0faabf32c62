"""LongTableBench's `corrected` rule."""

from collections.abc import Callable
from functools import partial
from typing import Any

from table_evals.answers.characters import fold
from table_evals.answers.expected import expect
from table_evals.answers.pairing import Margin, ValueRow, rows_f1, same_row
from table_evals.answers.structured import StructuredAnswer, flatten, read_answer
from table_evals.answers.units import stated_scale
from table_evals.answers.values import Spellings, Value, as_text, read_gold_value, read_value, spellings_for

_MARGIN = Margin()
_ROW_NUMBER_KEYS = {"index", "level 0"}

ValueReader = Callable[[object], Value]


def _name(key: Any) -> str:
    return fold(as_text(key).replace("_", " "))


def _cells(item: Any, read: ValueReader) -> ValueRow:
    """Return an item's values. Those of a list or a dict follow a value that gives its length or its keys."""
    if isinstance(item, list):
        return (Value(kind="list", key=len(item)), *(cell for inner in item for cell in _cells(inner, read)))
    if isinstance(item, dict):
        keys = sorted(item, key=_name)
        cells = (cell for key in keys for cell in _cells(item[key], read))
        return (Value(kind="dict", key=tuple(map(_name, keys))), *cells)
    return (read(item),)


def _without_row_number(answer: StructuredAnswer, gold: dict[Any, Any]) -> dict[Any, Any] | None:
    row = answer[0] if isinstance(answer, list) and len(answer) == 1 else answer
    if not isinstance(row, dict):
        return None
    ignored = _ROW_NUMBER_KEYS - set(map(_name, gold))
    return {key: value for key, value in row.items() if _name(key) not in ignored}


def _rows(side: Any, read: ValueReader) -> list[ValueRow]:
    return [_cells(item, read) for item in (side if isinstance(side, list) else [side])]


def compare(answer: StructuredAnswer | None, gold: Any, question: str = "") -> float:
    """Return the F1 of an answer from `read` against a decoded gold."""
    if answer is None:
        return 0.0
    spellings = Spellings(respelt=True, scale=stated_scale(question))
    wanted = _rows(gold, partial(read_gold_value, spellings=spellings))
    read_ours = partial(read_value, spellings=spellings_for([value for row in wanted for value in row], spellings))
    if isinstance(gold, dict):
        row = _without_row_number(answer, gold)
        return float(row is not None and same_row(_cells(row, read_ours), wanted[0], _MARGIN))
    predicted: Any = answer
    if isinstance(answer, dict):
        if len(answer) != 1:
            return 0.0
        (predicted,) = answer.values()
    return rows_f1(_rows(predicted, read_ours), wanted, _MARGIN)


def read(reply: str | None, gold: Any, question: str = "") -> StructuredAnswer | None:
    """Return a reply's list or row."""
    return read_answer(reply, expect(list(flatten(gold)), question, is_record=isinstance(gold, dict)))


def score(reply: str | None, gold: Any, question: str = "") -> float:
    return compare(read(reply, gold, question), gold, question)
