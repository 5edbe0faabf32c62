"""Reads and writes TAT-QA's two last lines, `Answer:` and `Scale:`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from table_evals.answers.expected import ValueKind, expect
from table_evals.answers.figures import find_figures
from table_evals.answers.finder import find_answer
from table_evals.answers.formatting import without_markup
from table_evals.answers.layout import Candidates
from table_evals.answers.markers import stands_before
from table_evals.answers.prose import has_second_thoughts
from table_evals.answers.structured import flatten, items_in, read_answer
from table_evals.answers.thinking import visible
from table_evals.answers.values import Spellings, as_text, read_quantity
from table_evals.answers.writing import fenced_value, texts_of, write_line
from table_evals.benchmarks.tatqa.numbers import is_numeric
from table_evals.benchmarks.tatqa.rules import listed
from table_evals.dataset_builders.tatqa import TatqaGold

_SCALE = re.compile(
    r"""(?<![a-z-])scale(?:(?: is)?[*_"']{0,3}+ ?:|(?<=# scale)[*_]*+$|(?<=\*\*scale)\*\*$)"""
    r"[\s*_]*+(?P<said>[^\n]{0,80}+)",
    re.IGNORECASE | re.MULTILINE,
)
_LEADS_TO_THE_SCALE = re.compile(r"""[\s#|;(*_]*+(?:(?:and )?(?:its|the) (?:\w++ )?)?\Z|,\s*+["']?\Z""", re.IGNORECASE)
_SCALES = {
    **dict.fromkeys(("", "none", "n/a", "-", "no scale"), ""),
    **{name + ending: name for name in ("thousand", "million", "billion") for ending in ("", "s")},
    **dict.fromkeys(("percent", "percentage", "%"), "percent"),
}
_MAY_BE_CELLS = ("-", "n/a", "%")
_SEVERAL = "(several-candidates)"  # in place of their words, which would earn a share of the F1
_SEARCHED = 1000  # characters at the end of a reply, for a scale that its answer left out
_DRESSING = " \t*`"
_WORD = re.compile(r"[a-z]++|%")
_REMARK = re.compile(r"(?<=[a-z%*]) \(.*+")  # as in `million (not thousand)`


class Prediction(NamedTuple):
    items: Sequence[str]
    scale: str

    def to_reply(self) -> str:
        """Return the two lines that give it."""
        return f"{write_line(list(self.items))}\nScale: {self.scale or 'none'}"

    def to_data(self) -> str:
        """Return a reply whose items are read just as they are."""
        return f"{fenced_value(list(self.items))}\nScale: {self.scale or 'none'}"


def _named_scale(said: str) -> str:
    """A word that is no scale stays, and is scored as the authors' scorer would score it."""
    said = _REMARK.sub("", said.removesuffix("</answer>").lower().partition('",')[0])
    named = {_SCALES[word] for word in _WORD.findall(said) if word in _SCALES}
    if len(named) > 1:
        return "several"  # the scorer would take the first scale that the text holds
    word = said.strip(f"{_DRESSING}.(){{}}\"'")
    return _SCALES.get(word, word)


def _split_scale(text: str) -> tuple[str, str | None]:
    """Return a reply up to the scale that follows its answer, and the scale. That may also stand on the line above."""
    labels = list(_SCALE.finditer(text))
    marker = find_answer(text).marker if labels else None
    answer_start = marker.start if marker and marker.is_sure and marker.start < len(text) else 0
    later = [label for label in labels if label.start() >= answer_start]
    if later and has_second_thoughts(text[later[0].start() :]):
        return text, ""  # the finder then sees the hedge
    if later:
        known = [label for label in later if _named_scale(label["said"]) in _SCALES]  # another only starts a remark
        lead = stands_before(_LEADS_TO_THE_SCALE, text, later[0].start())
        end = lead.start() + len(lead[0]) - len(lead[0].lstrip("*_")) if lead else later[0].start()
        return text[:end], _named_scale((known or later)[-1]["said"])
    is_above = labels and text.count("\n", labels[-1].start("said"), answer_start) <= 1
    return text, _named_scale(labels[-1]["said"]) if is_above and _named_scale(labels[-1]["said"]) in _SCALES else None


def _bare(item: str) -> str:
    """A number that ends a sentence keeps no full stop. The authors' scorer would take it for text."""
    return item[:-1] if item.endswith(".") and is_numeric(item[:-1]) else item


def _scale_elsewhere(text: str, items: Sequence[str]) -> str:
    """Return the scale that the reply gave these very figures, before its answer repeated them without it."""
    amounts = [read_quantity(item, Spellings()) for item in items]
    sizes = {abs(amount.figure) for amount in amounts if amount and not amount.scale and amount.unit != "%"}
    if len(sizes) != len(items) or text in items:
        return ""
    end = without_markup(text[-_SEARCHED:])
    found = (figure.amount for figure in find_figures(end) if not end.endswith("not ", 0, figure.start))
    scales = {one.scale or _SCALES.get(one.unit, "") for one in found if abs(one.figure) in sizes} - {""}
    return scales.pop() if len(scales) == 1 else ""


def read(reply: str | None, gold: TatqaGold, question: str = "") -> Prediction:
    r"""Return a reply's items and its scale, which is empty if it names none.

    >>> read("**Answer:** 48.6 | 12\n**Scale:** Millions", TatqaGold([1, 2], "multi-span", ""))
    Prediction(items=['48.6', '12'], scale='million')
    """
    text, scale = _split_scale(visible(reply))
    expected = expect(listed(gold.answer), question)
    answer = read_answer(text, expected) or []
    if any(isinstance(value, Candidates) for value in flatten(answer)):
        answer = [_SEVERAL if isinstance(item, Candidates) else item for item in items_in(answer)]
    elif scale is None and len(answer) > 2 * expected.size + 1:  # a list that nobody asked for
        answer = [_SEVERAL]
    found = from_value(answer) if scale is None else Prediction(texts_of(answer), scale)
    items = list(map(_bare, found.items))
    may_have_one = scale is None and not found.scale and gold.scale and expected.kind is ValueKind.NUMBER
    return Prediction(items, _scale_elsewhere(text, items) if may_have_one else found.scale)


def _scale_named(value: object) -> str | None:
    word = value.strip().lower() if isinstance(value, str) else None
    return None if word is None or word in _MAY_BE_CELLS else _SCALES.get(word)


def _is_the_authors_pair(values: list[object]) -> bool:
    """Its second part may be any word, as in `[["2019"], "year"]`."""
    if len(values) != 2 or not isinstance(values[1], str):
        return False
    is_a_figure = isinstance(values[0], str | int | float) and read_quantity(as_text(values[0]), Spellings())
    return isinstance(values[0], list) or bool(is_a_figure and values[1].isalpha() and values[1].islower())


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
    if _is_the_authors_pair(values):
        return Prediction(texts_of(values[0]), _named_scale(values[1]))
    rows = values if all(isinstance(row, list) for row in values) else [values]
    scales = {_scale_named(row[-1]) if len(row) > 1 else None for row in rows}
    if len(scales) == 1 and None not in scales:
        return Prediction(texts_of([row[:-1] for row in rows]), scales.pop() or "")
    texts = texts_of(values)  # a query may give the scale a row of its own
    scale = _scale_named(texts[-1]) if len(texts) > 1 else None
    return Prediction(texts, "") if scale is None else Prediction(texts[:-1], scale)
