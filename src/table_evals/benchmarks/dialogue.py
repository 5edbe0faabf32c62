"""The conversation that LongTableBench and question sets share: tables, then one question per turn."""

import json
from collections.abc import Callable, Generator, Sequence
from typing import Any

from table_evals.runtime.episode import Message, Reply, Request


def fenced(reference: str) -> str:
    """Return a gold answer, given as JSON text, as a model is asked to write it."""
    return f"```json\n{reference}\n```"


def shown(answer: Any) -> str:
    """Return a parsed answer for display."""
    try:
        return "" if answer is None else json.dumps(answer, ensure_ascii=False)
    except ValueError:  # an integer of thousands of digits
        return "(too long to show)"


def converse(
    first: Request,
    later: Sequence[str],
    remembered: Callable[[int, Reply], Message] = lambda turn, reply: Message("assistant", reply.text),
) -> Generator[Request, Reply, None]:
    """Ask `first`, then each of the `later` user messages, with the conversation so far."""
    messages = first.messages
    reply = yield first
    for turn, text in enumerate(later):
        messages += (remembered(turn, reply), Message("user", text))
        reply = yield Request(messages, first.settings, first.tables)
