"""Reads and writes TAT-QA's two last lines, `Answer:` and `Scale:`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from table_evals.scoring.answer_line import (
    answer_line,
    filled_lines,
    items_of,
    label,
    split_at_answer,
    split_at_last,
    visible,
    write_line,
)

_SCALE = label("scale")
_SCALES = {
    **dict.fromkeys(("", "none", "n/a", "-", "no scale"), ""),
    **{name + ending: name for name in ("thousand", "million", "billion") for ending in ("", "s")},
    **dict.fromkeys(("percent", "percentage", "%"), "percent"),
}
_DRESSING = " \t*`"


class Prediction(NamedTuple):
    items: Sequence[str]
    scale: str

    def to_reply(self) -> str:
        """Return the two lines that give it."""
        return f"{write_line(list(self.items))}\nScale: {self.scale or 'none'}"


def _named_scale(text: str) -> str:
    """A word that is no scale stays, and is scored as the authors' scorer would score it."""
    lines = filled_lines(text)
    word = lines[0].removesuffix("</answer>").strip(f"{_DRESSING}.)\"'").lower() if lines else ""
    return _SCALES.get(word, word)


def _scale_above(text: str) -> str:
    """Return the scale of a reply that gives it on the line before its answer."""
    parts = split_at_last(_SCALE, "".join(filled_lines(text)[-1:]))
    return _named_scale(parts[1]) if parts and _named_scale(parts[1]) in _SCALES else ""


def read(reply: str | None) -> Prediction:
    r"""Return a reply's items and its scale, which is empty if it names none.

    >>> read("**Answer:** 48.6 | 12\n**Scale:** Millions")
    Prediction(items=['48.6', '12'], scale='million')
    """
    text = visible(reply)
    parts = split_at_answer(text)
    answer = f"Answer:{parts[1]}" if parts else text
    scaled = split_at_last(_SCALE, answer)
    if scaled:
        scale = _named_scale(scaled[1])
        answer = scaled[0].rstrip(" \t|,;(")
    else:
        scale = _scale_above(parts[0]) if parts else ""
    return Prediction([item.strip(_DRESSING) for item in items_of(answer_line(answer))], scale)


def from_values(texts: Sequence[str]) -> Prediction:
    """Take the scale from among some values, such as a program's. It may be repeated, as a column of a result is.

    >>> from_values(["48.6", "million", "12", "million"])
    Prediction(items=['48.6', '12'], scale='million')
    """
    named: Mapping[str, str] = {text: _SCALES[text.lower()] for text in texts if text.lower() in _SCALES}
    scales = set(filter(None, named.values()))
    items = [text for text in texts if text not in named]
    if not items or len(scales) > 1:  # the scales are the answer, or contradict each other
        return Prediction([text for text in texts if text], "")
    return Prediction(items, scales.pop() if scales else "")
