"""Reads the reply in a chat message: a dict or an SDK's object, a list of them, content parts, or a whole response."""

from collections.abc import Mapping
from typing import Any

from table_evals.answers import golds

_SPEAKERS = ("assistant", "model")  # the second is Gemini's. LangChain's messages have the type `ai` in place of a role
_DEEPEST = 5  # wrappers around a message, such as a response and its choice
_TEXT_PARTS = ("text", "output_text")
_THINKING_PARTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_text")


def field_of(value: object, name: str) -> Any:
    """Return a field of a dict or of an SDK's object, or None."""
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


def _has_field(value: object, name: str) -> bool:
    return name in value if isinstance(value, Mapping) else hasattr(value, name)


def _is_one_of(value: object, words: tuple[str, ...]) -> bool:
    return isinstance(value, str) and value in words


def _is_reply(value: object) -> bool:
    is_models = _is_one_of(field_of(value, "role"), _SPEAKERS) or _is_one_of(field_of(value, "type"), ("ai",))
    return is_models and (_has_field(value, "content") or isinstance(field_of(value, "parts"), list))


def _is_text_part(value: object) -> bool:
    return _is_one_of(field_of(value, "type"), _TEXT_PARTS) and isinstance(field_of(value, "text"), str)


def _inner(value: object) -> object:
    """Return what a response, or one of its choices, wraps. None if it is neither."""
    for name in ("choices", "candidates"):
        listed = field_of(value, name)
        if isinstance(listed, list) and listed:
            return listed[0]
    for name in ("message", "output", "generated_text", "messages", "content"):
        inner = field_of(value, name)
        if inner is not None and not isinstance(inner, str):
            return inner
    return None


def _parts_text(parts: Any) -> str:
    texts = []
    for part in parts:
        is_thinking = _is_one_of(field_of(part, "type"), _THINKING_PARTS) or field_of(part, "thought")
        if not is_thinking:
            texts.append(part if isinstance(part, str) else str(field_of(part, "text") or ""))
    return "".join(texts)


def content_text(content: Any, what: str = "A message") -> str:
    """Return a message's content as text: of content parts, all but the thinking. `what` names it in a refusal."""
    if golds.is_batch(content):
        parts = list(content)
        are_texts = parts and all(isinstance(part, str) for part in parts)
        if not are_texts and all(isinstance(part, str | Mapping) or _has_field(part, "type") for part in parts):
            return _parts_text(parts)
    return "" if golds.is_missing(content) else golds.as_json(content, what)


def message_text(value: object, depth: int = 0) -> str | None:
    """Return the text of the model's message, or None if a value is no such thing, as a table's row is not.

    >>> message_text([{"role": "user", "content": "Town?"}, {"role": "assistant", "content": "Oslo"}])
    'Oslo'
    >>> message_text({"role": "assistant", "name": "Ada"}) is None
    True
    """
    if isinstance(value, str) or hasattr(value, "ndim") or depth > _DEEPEST:
        return None
    if isinstance(value, list | tuple):
        if value and _is_reply(value[-1]):
            return message_text(value[-1])
        if any(map(_is_text_part, value)) and all(_has_field(part, "type") for part in value):
            return _parts_text(value)
        return message_text(value[0], depth + 1) if len(value) == 1 else None
    if _is_reply(value):
        parts = field_of(value, "parts")
        return _parts_text(parts) if isinstance(parts, list) else content_text(field_of(value, "content"))
    if _is_text_part(value):
        return _parts_text([value])
    inner = _inner(value)
    return None if inner is None else message_text(inner, depth + 1)
