"""Tells a reasoning model's thinking from its answer."""

from collections.abc import Sequence

THINK = ("<think>", "</think>")
ALL_TAGS = (THINK, ("◁think▷", "◁/think▷"))


def after_thinking(reply: str, tags: Sequence[tuple[str, str]] = ALL_TAGS) -> str | None:
    """Return what follows the last closing tag, or None if reasoning was opened and never ended.

    >>> after_thinking("a draft</think>42")
    '42'
    >>> after_thinking("<think>a draft") is None
    True
    """
    for _, closing in tags:
        reply = reply.rpartition(closing)[2]
    return None if any(opening in reply for opening, _ in tags) else reply
