"""Reads a reply as a list or a row, as LongTableBench and question sets ask for it."""

from collections.abc import Iterator
from typing import Any

from table_evals.scoring.finder import Found, find_answer
from table_evals.scoring.literals import Stretch, locate_stretch, read_stretch
from table_evals.scoring.marks import Kind
from table_evals.scoring.markup import without_emphasis, without_latex
from table_evals.scoring.prose import BULLET, is_hedged, without_explanation
from table_evals.scoring.reasoning import after_thinking
from table_evals.scoring.values import unquoted

Answer = list[Any] | dict[Any, Any]


def flatten(value: Any) -> Iterator[Any]:
    """Yield the values of nested lists and dicts, in order."""
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from flatten(item)
    else:
        yield value


def _plain(text: str) -> str:
    return unquoted(without_latex(without_emphasis(text)).strip())


def _items(text: str) -> list[str]:
    """Read text that holds no literal: the items of a bulleted list, or else one item."""
    lines = [line for line in text.splitlines() if line.strip()]
    bullets = [BULLET.match(line) for line in lines]
    if len(lines) > 1 and all(bullets):
        return [_plain(line[bullet.end() :]) for line, bullet in zip(lines, bullets, strict=True) if bullet]
    item = _plain(text)
    return [item] if item else []


def _is_a_reference(text: str, stretch: Stretch) -> bool:
    """Say whether a bracket in a marked answer only annotates it, as in `Oslo [1]` or `see row [3]`."""
    holds_one_number = text[stretch.start + 1 : stretch.end - 1].isdigit()
    before = text[: stretch.start].rstrip(" ")
    return holds_one_number and before[-1:].isalnum() and not before.endswith(("is", "List", "list"))


def _literal(text: str, *, is_marked: bool) -> Answer | None:
    stretch = locate_stretch(text)
    if stretch is None or (is_marked and _is_a_reference(text, stretch)):
        return None
    return [text] if is_hedged(text, stretch.start, stretch.end) else stretch.value


def _read_found(found: Found, reply: str) -> Answer | None:
    if found.hedged:
        return [found.text]
    if len(found.parts) > 1:
        return [item for part in found.parts for item in read_stretch(part) or _items(part)]
    if found.mark is None or not found.mark.is_sure:
        texts = [found.text, reply]
        is_marked = False
    else:
        texts = [without_explanation(found.text), found.text]
        is_marked = True
    if found.mark and found.mark.kind is Kind.BOX:
        texts = [without_latex(found.text).replace("\\{", "{").replace("\\}", "}")]
    for text in dict.fromkeys(texts):
        literal = _literal(text, is_marked=is_marked)
        if literal is not None:
            return literal
    return _items(without_explanation(found.text)) or None


def read_answer(reply: str | None) -> Answer | None:
    """Return the list or dict that a reply gives, or None if it gives no answer.

    A hedge comes back as one item that holds both of its answers, and so matches nothing.

    >>> read_answer("<think>['draft']</think>```json\\n[null, 'x']\\n```\\n\\nDone.")
    [None, 'x']
    >>> read_answer("**Answer:** 'Oslo'"), read_answer("[1] or [2]")
    (['Oslo'], ['[1] or [2]'])
    """
    text = (after_thinking(reply or "") or "").strip()
    whole = read_stretch(text)
    return whole if whole is not None else _read_found(find_answer(text), text)
