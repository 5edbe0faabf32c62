"""Reads a reply as a list or a row, for the tasks that ask for an answer of that shape."""

import re
from collections.abc import Iterator
from typing import Any

from table_evals.answers.finder import FoundAnswer, find_answer
from table_evals.answers.formatting import without_emphasis, without_latex, without_markup
from table_evals.answers.literals import locate_stretch, read_stretch
from table_evals.answers.markers import Marker, MarkerKind
from table_evals.answers.numbers import LONGEST
from table_evals.answers.prose import BULLET, is_hedged, is_sentence, opens_with_prose, without_explanation
from table_evals.answers.thinking import after_thinking
from table_evals.answers.values import as_text, unquoted

StructuredAnswer = list[Any] | dict[Any, Any]

_STRAIGHT_QUOTES = str.maketrans("“”", '""')
_ANOTHER_VALUE = re.compile(r"\b[A-Z0-9]")
_DENIAL = re.compile(r"\b(?:not|or|instead|rather|wrong)\b", re.IGNORECASE)


def flatten(value: Any) -> Iterator[Any]:
    """Yield the values of nested lists and dicts, in order."""
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from flatten(item)
    else:
        yield value


def _plain(text: str) -> str:
    return unquoted(without_markup(text))


def _items(text: str) -> list[str]:
    """Read text that holds no literal: the items of a bulleted list, or else one item."""
    lines = [line for line in text.splitlines() if line.strip()]
    bullets = [BULLET.match(line) for line in lines]
    if len(lines) > 1 and all(bullets):
        return [_plain(line[bullet.end() :]) for line, bullet in zip(lines, bullets, strict=True) if bullet]
    item = _plain(text)
    return [item] if item else []


def _literal(text: str) -> StructuredAnswer | None:
    stretch = locate_stretch(text)
    straight = text.translate(_STRAIGHT_QUOTES)
    if stretch is None and straight != text:
        stretch = locate_stretch(straight)
    if stretch is None:
        return None
    return [text] if is_hedged(text, stretch.start, stretch.end) else stretch.value


def _restates(words: str, answer: StructuredAnswer) -> bool:
    """Say whether words only repeat a list, as `Oslo and Bergen` or `Oslo has the most.` do."""
    rest = without_emphasis(words)
    for value in map(as_text, flatten(answer)):
        rest, count = re.subn(rf"(?<![\w.-]){re.escape(value)}(?!\w|[.,][0-9])", "", rest, count=1)
        if not count:
            return False
    names_another_value = _ANOTHER_VALUE.search(rest) and not is_sentence(words)
    return bool(answer) and not names_another_value and not _DENIAL.search(rest)


def _read_marked(text: str, marker: Marker, reply: str) -> StructuredAnswer | None:
    if marker.kind is MarkerKind.BOX:
        text = without_latex(text).replace("\\{", "{").replace("\\}", "}")
    lead = without_explanation(text)
    is_only_a_preface = marker.kind is not MarkerKind.LABEL or opens_with_prose(lead)
    literal = _literal(text if is_only_a_preface else lead)
    if literal is not None:
        return literal
    # The prompt asks for a list. Words after one take its place only if they are surely marked, and say otherwise.
    earlier = _literal(reply[: marker.start])
    if earlier is not None and (not marker.is_sure or (len(lead) <= LONGEST and _restates(lead, earlier))):
        return earlier
    return _items(lead) or None


def _read_found(found: FoundAnswer, reply: str) -> StructuredAnswer | None:
    if found.hedged:
        return [found.text]
    if len(found.parts) > 1:
        return [item for part in found.parts for item in read_stretch(part) or _items(part)]
    if found.marker:
        return _read_marked(found.text, found.marker, reply)
    literal = _literal(found.text)
    return literal if literal is not None else _items(without_explanation(found.text)) or None


def read_answer(reply: str | None) -> StructuredAnswer | None:
    """Return the list or dict that a reply gives, or None if it gives no answer.

    A hedge comes back as one item that holds both of its answers, and so matches nothing.

    >>> read_answer("<think>['draft']</think>```json\\n[null, 'x']\\n```\\n\\nDone.")
    [None, 'x']
    >>> read_answer("**Answer:** 'Oslo'"), read_answer("[1] or [2]")
    (['Oslo'], ['[1] or [2]'])
    """
    text = (after_thinking(reply or "") or "").strip().replace("\r\n", "\n")
    whole = read_stretch(text)
    return whole if whole is not None else _read_found(find_answer(text), text)
