"""LongTableBench's `paper` rule: what the authors' scorer gives, quirks included."""

import re
from collections.abc import Hashable
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import roman
from word2number.w2n import word_to_num

from table_evals.answers.averages import bag_f1
from table_evals.answers.explanations import paired_off, whole, written
from table_evals.answers.literals import UNREADABLE, literal
from table_evals.api import Explanation
from table_evals.files import JsonObject

_FENCE = "```"
_UNSUPPORTED = re.compile(
    "|".join(
        re.escape(spelling)
        for spelling in (
            "{'Unsupported'}",
            '{"Unsupported"}',
            "{'Unsupported': 'Unsupported'}",
            '{"Unsupported": "Unsupported"}',
            "{'result': 'Unsupported'}",
            '{"result": "Unsupported"}"',
        )
    ),
    re.IGNORECASE,
)
_SPAN = re.compile(r"<([^<>]++)>")
_LABEL = re.compile(r"answer_item:|answer:|list\[dict\]:", re.IGNORECASE)
_SCIENTIFIC = re.compile(r"([+-]?\d*+\.\d++)×10\^([+-]?\d+)")
_NUMBER_FAULTS = (ValueError, IndexError, TypeError, OverflowError, roman.RomanError)


def _first_inside(text: str, opening: str, closing: str) -> str:
    inside, closed, _ = text.partition(opening)[2].partition(closing)
    return inside if closed else text


def _last_block(text: str, opener: str) -> str:
    """Return the inside of the last block that the pattern `opener` starts, or else `text`."""
    block, position, pattern = text, 0, re.compile(opener)
    while (start := pattern.search(text, position)) and (end := text.find(_FENCE, start.end())) >= 0:
        block, position = text[start.end() : end], end + len(_FENCE)
    return block.strip()


def extract(reply: str) -> str:
    """Return the part of a reply that the authors take as the answer.

    >>> extract("```\\n['a']\\n```\\n\\nHope this helps.")
    'Hope this helps.'
    """
    text = _first_inside(reply.partition("<|END_RESPONSE|>")[0], "<answer>", "</answer>")
    text = text.rpartition("</think>")[2].rpartition("◁/think▷")[2].strip()
    text = _first_inside(text, "<response>", "</response>").strip()
    text = _UNSUPPORTED.sub('["Unsupported"]', text.rpartition("\n\n")[2].strip())
    if spans := _SPAN.findall(text):
        text = "[" + ", ".join(f"'{span}'" for span in spans) + "]"
    pieces = _LABEL.split(text)
    text = text[4:] if len(pieces) == 1 and text[:5].lower() == "list[" else pieces[-1]
    text = _last_block(text.rpartition("list:")[2].strip(), _FENCE + "python\nlist[dict]:")
    text = text.rpartition("list[str]:")[2].strip()
    for tag in ("json", "python", "list", ""):
        text = _last_block(text, _FENCE + tag)
    if text.count(_FENCE) == 1:
        text = text.removesuffix(_FENCE) if text.endswith(_FENCE) else text.partition(_FENCE)[2]
    return text


def _decode(text: str) -> Any:
    with suppress(*_NUMBER_FAULTS):
        if text and not text.strip("ivxlcdm"):
            return roman.fromRoman(text.upper())
        if "×10^" in text:
            found = _SCIENTIFIC.match(text)
            # Past 308 the product overflows anyway; the bound keeps the power cheap.
            return float(found[1]) * 10 ** min(int(found[2]), 400) if found else text
        if "." not in text:
            return word_to_num(text)
    return text


def _as_date(text: str) -> date | None:
    if "\n" in text or not any(mark in text for mark in "-./"):
        return None
    with suppress(*_NUMBER_FAULTS):
        year, month, day = (roman.fromRoman(part.upper()) for part in text.rsplit("-", 2))
        return date(year, month, day)
    if text.count(".") >= 2:
        with suppress(*_NUMBER_FAULTS):
            year, month, day = (word_to_num(part) for part in text.rsplit(".", 2) if "." not in part)
            return date(year, month, day)
        return None
    for form in ("%Y-%m-%d", "%d/%m/%Y"):
        with suppress(ValueError):
            return datetime.strptime(text, form).date()
    return None


def _key(value: Any) -> Any:
    return (_as_date(value) or value) if isinstance(value, str) else value


def _item(text: str) -> Hashable:
    if text.lower() in ("null", "nan", "none"):
        return None
    with suppress(ValueError):
        return float(text) if "." in text else int(text)
    value = _decode(text.strip().lower())
    return None if value in ("nan", "none") else _key(value)


def _listed(text: str) -> list[Any]:
    try:
        parsed = literal(text)
    except UNREADABLE:
        parsed = text
    return parsed if isinstance(parsed, list) else [parsed if isinstance(parsed, str) else text]


def _score_list(text: str, gold: Any) -> float:
    return bag_f1((_item(str(item)) for item in _listed(text)), (_item(str(item)) for item in gold))


def _agree(predicted: Any, gold: Any) -> bool:
    if predicted == "NNANN":
        predicted = float("nan")
    predicted, gold = (_decode(side.lower()) if isinstance(side, str) else side for side in (predicted, gold))
    if isinstance(gold, int | float):
        with suppress(*_NUMBER_FAULTS):
            predicted = float(predicted) if isinstance(gold, float) else int(predicted)
    if all(side is None or side == "" or side != side for side in (predicted, gold)):
        return True
    return bool(_key(predicted) == _key(gold))


def _score_row(text: str, gold: JsonObject) -> float:
    text = text.lower().replace("true", "True").replace("false", "False")
    for word in ("nan", "none"):
        text = re.sub(rf"""'{word}'|"{word}"|(?<=[ ,:}}]){word}(?=[ ,:}}])""", "'NNANN'", text)
    row = literal(text)
    if not isinstance(row, dict) or len(row) != len(gold):
        return 0.0
    return float(all(_agree(row.get(key.lower()), value) for key, value in gold.items()))


def score(reply: str | None, gold: Any) -> float:
    """Return the F1 of a reply against a decoded gold answer. As upstream, what cannot be read scores 0.

    >>> score("['Formula One']", ["Capital One"])
    1.0
    """
    if reply is None or not isinstance(gold, list | dict | str):
        return 0.0
    try:
        text = extract(reply)
        return _score_row(text, gold) if isinstance(gold, dict) else _score_list(text, gold)
    except UNREADABLE:
        return 0.0


def explain(reply: str | None, gold: Any) -> Explanation:
    if reply is None or not isinstance(gold, list | dict | str):
        return Explanation(notes=["The authors' scorer gives 0 here, whatever the reply."])
    try:
        text = extract(reply)
        if isinstance(gold, dict):
            return whole(text, written(gold), is_right=_score_row(text, gold))
        return paired_off(_listed(text), list(gold), lambda ours, wanted: _item(str(ours)) == _item(str(wanted)))
    except UNREADABLE:
        return Explanation(notes=["The authors' scorer cannot read this reply."])
