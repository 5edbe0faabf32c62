"""Turns golds and predictions of any ordinary Python, numpy or pandas type into the text that a scorer reads."""

import datetime as dt
import json
from collections.abc import Callable, Mapping, Sequence, Set
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import Any, TypeVar

from table_evals.answers.figures import gold_numbers
from table_evals.answers.literals import DEEPEST, UNREADABLE, read_stretch
from table_evals.answers.structured import flatten
from table_evals.answers.writing import texts_of, written
from table_evals.errors import InputError

REWARDS_GOLD = "A reward's gold"  # what a refusal calls it
T = TypeVar("T")
_TYPES = "Give text, a number, a date, or a list, tuple, set, dict, array, Series or DataFrame of them."


def is_missing(value: object) -> bool:
    """Say whether a value is None, or one of the ways in which numpy and pandas mark a gap."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    is_scalar = isinstance(value, float | Decimal) or getattr(value, "shape", None) == ()
    return is_scalar and bool(value != value)


def _rows(frame: Any) -> list[Any]:
    """Return a DataFrame's rows, or the values of its one column. Taken by column, each keeps its type."""
    columns = [_from_array(frame.iloc[:, index]) for index in range(frame.shape[1])]
    return list(columns[0]) if len(columns) == 1 else list(zip(*columns, strict=True))


def _from_array(value: Any) -> Any:
    """Return Python's own types for an array, a tensor, a Series or a DataFrame, or for one of their scalars."""
    if hasattr(value, "itertuples"):
        return _rows(value)
    if hasattr(value, "to_numpy"):
        value = value.to_numpy()
    elif hasattr(value, "detach"):
        value = value.detach().cpu().numpy()
    if value.ndim:
        return list(value)
    if value.dtype.kind == "f":
        return float(str(value))  # `item` would make 0.10000000149011612 of a float32's 0.1
    if value.dtype.kind == "M":
        return str(value) if value.dtype.name.endswith(("[Y]", "[M]")) else value.astype("datetime64[us]").item()
    return value.item()


def _is_labelled_series(value: Any) -> bool:
    """Say whether a value is a Series such as `groupby` gives, whose index says what each figure is of."""
    if getattr(value, "ndim", None) != 1 or not hasattr(value, "iloc") or len(value) < 2:
        return False
    return bool(value.index.is_unique and (value.index.name is not None or value.index.dtype.kind not in "iu"))


def plain(value: Any, what: str, depth: int = 0) -> Any:
    """Return a value in JSON's types. `what` names it in a refusal.

    >>> plain((1, Decimal("2.50"), dt.date(2031, 4, 9), float("nan")), "The gold")
    [1, '2.50', '2031-04-09', None]
    """
    if depth > DEEPEST:
        raise InputError(f"{what} is nested more than {DEEPEST} levels deep.")
    if is_missing(value):
        return None
    if isinstance(value, Enum):
        return plain(value.value, what, depth + 1)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, dt.datetime):
        return value.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if _is_labelled_series(value):
        return plain(dict(zip(value.index, _from_array(value), strict=True)), what, depth + 1)
    if hasattr(value, "ndim"):
        return plain(_from_array(value), what, depth + 1)
    if isinstance(value, Integral):
        return value if isinstance(value, bool) else int(value)
    if isinstance(value, Decimal):
        return f"{value:f}"  # as text, which keeps its digits
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item, what, depth + 1) for key, item in value.items()}
    if isinstance(value, Sequence | Set) and not isinstance(value, bytes | bytearray):
        items = sorted(value, key=repr) if isinstance(value, Set) else value
        return [plain(item, what, depth + 1) for item in items]
    raise InputError(f"{what} holds a value of the type {type(value).__name__}, which cannot be scored. {_TYPES}")


def _values(value: Any, what: str) -> list[Any]:
    return [item for item in flatten(plain(value, what)) if item is not None]


def as_bars(value: Any, what: str) -> str:
    """Write values with `||` between them, and truth values as Yes or No.

    >>> as_bars([("Oslo", 12), ("Turku", 7.5)], "The gold")
    'Oslo || 12 || Turku || 7.5'
    """
    return " || ".join(texts_of(plain(value, what)))


def as_commas(value: Any, what: str) -> str:
    """Write values with commas between them."""
    return ", ".join(map(written, _values(value, what)))


def as_json(value: Any, what: str) -> str:
    """Write a value as JSON text. Text is taken to be that already."""
    return str(plain(value, what)) if isinstance(value, str) else json.dumps(plain(value, what), ensure_ascii=False)


def as_numbers(gold: Any, what: str) -> str:
    """Write a gold that is a number, or a list of numbers, as JSON text, and refuse one that holds no number."""
    if not isinstance(gold, str):
        value = plain(gold, what)
        gold = json.dumps(list(flatten(value)) if isinstance(value, list | dict) else value, ensure_ascii=False)
    if not gold_numbers(gold):
        raise InputError(f"{what} must be a number or a list of numbers, but is {gold[:60]!r}.")
    return str(gold)


def decoded(gold: Any, what: str) -> Any:
    """Return a gold that is given as itself or as JSON text. Other text is one value, unless it opens a list."""
    if not isinstance(gold, str) or isinstance(gold, Enum):
        return plain(gold, what)
    try:
        value = json.loads(gold)
    except UNREADABLE:
        text = gold.strip()
    else:
        return plain(value, what)
    if text and not text.startswith(("[", "{")):
        return text
    value = read_stretch(text)
    if value is None:
        raise InputError(f"{what} is not a value or a list: {gold[:60]!r}. Give the list itself, or use json.dumps.")
    return value


def read_with(read: Callable[[str], T], gold: Any, what: str) -> T:
    """Return what a scorer's own reader makes of a gold. It gets JSON text, and raises a `ValueError` with its need."""
    text = as_json(gold, what)
    try:
        return read(text)
    except UNREADABLE as error:
        raise InputError(f"{what} is {text[:60]!r}, which is no gold of this benchmark: {error}.") from None


def reward_reader(read: Callable[[str], T]) -> Callable[[Any, object], T]:
    """Return a `Reward.gold` that needs no columns, from a scorer's own reader."""
    return lambda gold, columns: read_with(read, gold, REWARDS_GOLD)


def is_batch(value: object) -> bool:
    """Say whether a value holds one item for each of several questions."""
    is_one_value = isinstance(value, str | bytes | Mapping | Set) or getattr(value, "ndim", 1) == 0
    return hasattr(value, "__len__") and not is_one_value


def items_of(batch: Any) -> list[Any]:
    """Return a batch as a list. Left to itself, a DataFrame gives its column names, and a Series widens floats."""
    return list(_from_array(batch) if hasattr(batch, "ndim") else batch)


def required(gold: Any, what: str) -> Any:
    """Return a gold, unless it is a gap in the user's data: any score against that would look like a result."""
    if is_missing(gold):
        raise InputError(f"{what} is missing: it is {gold!r}. Give every question its answer, or drop those with none.")
    return gold


def read_references(read: Callable[[str], T], references: Sequence[str]) -> list[T]:
    """Return each gold as a scorer takes it."""
    return [read_with(read, reference, f"references[{index}]") for index, reference in enumerate(references)]


def decode_references(references: Sequence[str]) -> list[Any]:
    """Return golds that are JSON text as their values."""
    values = []
    for index, reference in enumerate(references):
        try:
            values.append(json.loads(reference))
        except (TypeError, ValueError, RecursionError):
            raise InputError(f"references[{index}] must be JSON text, but is {reference!r}. Use json.dumps.") from None
    return values


def questions_for(references: Sequence[str], questions: Any) -> list[str]:
    """Return a metric's optional `questions`, with an empty text for each that is not given."""
    if questions is None:
        return [""] * len(references)
    if not is_batch(questions) or len(questions) != len(references):
        raise InputError(f"`questions` must be a list with one question for each of {len(references)} predictions.")
    return [question if isinstance(question, str) else "" for question in items_of(questions)]
