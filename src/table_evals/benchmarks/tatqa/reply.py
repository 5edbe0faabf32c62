"""Reads and writes TAT-QA's two last lines, `Answer:` and `Scale:`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from table_evals.answers.answer_line import (
    answer_line,
    filled_lines,
    items_of,
    label,
    split_at_answer,
    split_at_last,
    visible,
    write_line,
)
from table_evals.answers.writing import texts_of
from table_evals.benchmarks.tatqa.numbers import is_numeric

_SCALE = label("scale")
_SCALES = {
    **dict.fromkeys(("", "none", "n/a", "-", "no scale"), ""),
    **{name + ending: name for name in ("thousand", "million", "billion") for ending in ("", "s")},
    **dict.fromkeys(("percent", "percentage", "%"), "percent"),
}
_MAY_BE_CELLS = ("-", "n/a", "%")
_DRESSING = " \t*`"
_WORD = re.compile(r"[a-z]++|%")
_REMARK = re.compile(r"(?<=[a-z%*]) \(.*+")  # as in `million (not thousand)`


class Prediction(NamedTuple):
    items: Sequence[str]
    scale: str

    def to_reply(self) -> str:
        """Return the two lines that give it."""
        return f"{write_line(list(self.items))}\nScale: {self.scale or 'none'}"


def _named_scale(text: str) -> str:
    """A word that is no scale stays, and is scored as the authors' scorer would score it."""
    lines = filled_lines(text)
    said = lines[0].removesuffix("</answer>").lower() if lines else ""
    named = {_SCALES[word] for word in _WORD.findall(_REMARK.sub("", said)) if word in _SCALES}
    if len(named) > 1:
        return "several"  # the scorer would take the first scale that the text holds
    word = _REMARK.sub("", said).strip(f"{_DRESSING}.()\"'")
    return _SCALES.get(word, word)


def _scale_above(text: str) -> str:
    """Return the scale of a reply that gives it on the line before its answer."""
    parts = split_at_last(_SCALE, "".join(filled_lines(text)[-1:]))
    return _named_scale(parts[1]) if parts and _named_scale(parts[1]) in _SCALES else ""


def _bare(item: str) -> str:
    """A number that ends a sentence keeps no full stop. The authors' scorer would take it for text."""
    item = item.strip(_DRESSING).replace("\\%", "%").replace("\\$", "$")
    return item[:-1] if item.endswith(".") and is_numeric(item[:-1]) else item


def read(reply: str | None) -> Prediction:
    r"""Return a reply's items and its scale, which is empty if it names none.

    >>> read("**Answer:** 48.6 | 12\n**Scale:** Millions")
    Prediction(items=['48.6', '12'], scale='million')
    """
    text = visible(reply)
    parts = split_at_answer(text)
    answer = f"Answer:{parts[1]}" if parts else text
    scaled = split_at_last(_SCALE, answer)
    earlier = scaled and split_at_last(_SCALE, scaled[0])
    if scaled and earlier and _named_scale(scaled[1]) not in _SCALES:  # the last one only starts a remark
        scaled = earlier
    if scaled:
        scale = _named_scale(scaled[1])
        answer = scaled[0].rstrip(" \t|,;(")
    else:
        scale = _scale_above(parts[0]) if parts else ""
    return Prediction([_bare(item) for item in items_of(answer_line(answer))], scale)


def _scale_named(value: object) -> str | None:
    word = value.strip().lower() if isinstance(value, str) else None
    return None if word is None or word in _MAY_BE_CELLS else _SCALES.get(word)


def from_value(value: object) -> Prediction:
    """Read an answer that is data. Its scale is its `scale`, or the last of its values, or of each of its rows.

    >>> from_value([[48.6, "million"], [12, "million"]])
    Prediction(items=['48.6', '12'], scale='million')
    """
    if isinstance(value, dict) and "answer" in value:
        return Prediction(texts_of(value["answer"]), _named_scale(str(value.get("scale") or "")))
    values = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(values, list):
        return Prediction(texts_of(values), "")
    rows = values if all(isinstance(row, list) for row in values) else [values]
    scales = {_scale_named(row[-1]) if len(row) > 1 else None for row in rows}
    if len(scales) == 1 and None not in scales:
        return Prediction(texts_of([row[:-1] for row in rows]), scales.pop() or "")
    texts = texts_of(values)  # a query may give the scale a row of its own
    scale = _scale_named(texts[-1]) if len(texts) > 1 else None
    return Prediction(texts, "") if scale is None else Prediction(texts[:-1], scale)
