"""LongTableBench's `corrected` rule, which also scores generated and users' own question sets."""

import re
from collections.abc import Hashable, Iterator
from typing import Any

from table_evals.scoring.literals import longest_stretch, read_stretch
from table_evals.scoring.numbers import read_date, read_number
from table_evals.scoring.reasoning import after_thinking
from table_evals.scoring.rules import bag_f1

Answer = list[Any] | dict[Any, Any]

_VERDICTS = {("text", word) for word in ("supported", "unsupported", "yes", "no", "true", "false")}
_ROW_NUMBER_KEYS = {"index", "level 0"}
_ANSWER_LABEL = re.compile("answer:", re.IGNORECASE)
# Only spellings that cannot be thousands: `1,5` and `1.234,56`, but not `1,200`.
_DECIMAL_COMMA = re.compile(r"[+-]?(?![1-9][0-9]{0,2},[0-9]{3}$)(?:[0-9]++|[0-9]{1,3}(?:\.[0-9]{3})++),[0-9]++")


def read_answer(reply: str | None) -> Answer | None:
    """Return the list or dict that a reply gives, or None if it gives no answer.

    >>> read_answer("<think>['draft']</think>```json\\n[null, 'x']\\n```\\n\\nDone.")
    [None, 'x']
    >>> read_answer("Answer: 'Oslo'")
    ['Oslo']
    """
    text = (after_thinking(reply or "") or "").strip()
    if (whole := read_stretch(text)) is not None:
        return whole
    if blocks := text.split("```")[1:-1:2]:
        tag, _, rest = blocks[-1].partition("\n")
        text = rest if tag.strip().lower() in ("json", "python", "text") else blocks[-1]
    if (found := longest_stretch(text)) is not None:
        return found
    item = _ANSWER_LABEL.split(text)[-1].strip()
    if len(item) > 1 and item[0] == item[-1] and item[0] in "'\"":
        item = item[1:-1]
    return [item] if item else None


def _text(value: Any) -> str:
    if isinstance(value, int) and value.bit_length() > 10_000:
        return hex(value)  # `str` refuses an integer of thousands of digits
    return " ".join(str(value).casefold().split())


def _name(key: Any) -> str:
    return " ".join(_text(key).replace("_", " ").split())


def canonical(value: Any) -> Hashable:
    """Return a key that is equal for equal values, however they are spelt."""
    if isinstance(value, list):
        return "list", tuple(map(canonical, value))
    if isinstance(value, dict):
        return "dict", frozenset((_name(key), canonical(item)) for key, item in value.items())
    text = _text(value)
    if text in ("", "nan", "none", "null"):
        return None
    if (number := read_number(text)) is not None:
        return "number", number
    if (moment := read_date(text)) is not None:
        return "date", moment
    return "text", text


def _list_f1(predicted: list[Hashable], gold: list[Hashable]) -> float:
    if not predicted and not gold:
        return 1.0
    f1 = bag_f1(predicted, gold)
    return 0.0 if len(gold) == 1 and gold[0] in _VERDICTS and f1 < 1 else f1


def _same_row(answer: Answer, gold: dict[str, Any]) -> bool:
    row = answer[0] if isinstance(answer, list) and len(answer) == 1 else answer
    if not isinstance(row, dict):
        return False
    ignored = _ROW_NUMBER_KEYS - set(map(_name, gold))
    return canonical({k: v for k, v in row.items() if _name(k) not in ignored}) == canonical(gold)


def compare(answer: Answer | None, gold: Any) -> float:
    """Return the F1 of an answer from `read_answer` against a decoded gold."""
    if answer is None:
        return 0.0
    if isinstance(gold, dict):
        return float(_same_row(answer, gold))
    predicted: Any = answer
    if isinstance(answer, dict):
        if len(answer) != 1:
            return 0.0
        (predicted,) = answer.values()
    ours, theirs = (side if isinstance(side, list) else [side] for side in (predicted, gold))
    return _list_f1([canonical(item) for item in ours], [canonical(item) for item in theirs])


def score(reply: str | None, gold: Any) -> float:
    return compare(read_answer(reply), gold)


def flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from flatten(item)
    else:
        yield value


def _cell(value: Any) -> Hashable:
    if isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value.strip()):
        value = value.replace(".", "").replace(",", ".")
    return canonical(value)


def compare_flat(answer: Answer | None, gold: Any, *, ordered: bool = False) -> tuple[float, float]:
    """Return the F1 and the exact match of a question set's answer, both sides flattened to their values.

    >>> compare_flat([["b", "2,5"], ["a", 1]], [["a", 1], ["b", 2.5]], ordered=True)
    (1.0, 0.0)
    """
    if answer is None:
        return 0.0, 0.0
    predicted, wanted = ([_cell(value) for value in flatten(side)] for side in (answer, gold))
    f1 = _list_f1(predicted, wanted)
    return f1, float(f1 == 1 and (not ordered or predicted == wanted))
