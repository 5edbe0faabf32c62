"""Prompts for a model with no chat template, which only continues a text, and its first answer in what it writes."""

import re
from dataclasses import replace

from table_evals.answers.fences import find_fences
from table_evals.answers.finder import find_answer
from table_evals.runtime.episode import Cue, Message, Messages

_NEXT_QUESTION = "\nQuestion:"
_GAP = re.compile(r"\n[ \t\r]*+\n")


def _after_cue(reply: str, cue: Cue) -> str:
    """Return an earlier reply as it follows the cue. The model's own stays as it was written, for the prefix cache."""
    reply = reply.removeprefix(cue.text)
    if not reply or reply[0].isspace():
        return reply
    return ("\n" if reply.startswith("```") else " ") + reply


def with_cues(messages: Messages, cue: Cue) -> Messages:
    """Return a conversation in which each of the user's messages ends with the words that lead to a reply."""
    cued: list[Message] = []
    for message in messages:
        text = message.content
        if message.role == "user" and not text.endswith(cue.text):
            text = f"{text.rstrip().removesuffix(cue.text).rstrip()}\n{cue.text}"
        elif message.role == "assistant":
            text = _after_cue(text, cue)
        cued.append(replace(message, content=text))
    return tuple(cued)


def stops(cue: Cue, *, may_be_chat: bool = False) -> list[str]:
    """Return the texts with which such a model starts on a question of its own. A chat model may write the cue."""
    return [_NEXT_QUESTION] if may_be_chat else [_NEXT_QUESTION, f"\n{cue.text}"]


def reads_as_chat(written: str) -> bool:
    """Say whether a reply starts afresh and marks its own answer, rather than going on from the cue."""
    goes_on = written[:1].isspace() or _NEXT_QUESTION in written
    return not goes_on and bool(find_answer(written).marker)


def _first_paragraph(text: str) -> str:
    gap = _GAP.search(text, len(text) - len(text.lstrip()))
    for fence in find_fences(text):
        if gap and fence.start < gap.start() < fence.end:
            gap = _GAP.search(text, fence.end)
    return text[: gap.start()] if gap else text


def first_reply(written: str, cue: Cue) -> str:
    """Return what answers the question that was asked, without what the model invented after that."""
    for stop in stops(cue):
        written = written.partition(stop)[0]
    return _first_paragraph(written) if cue.is_one_paragraph else written


def with_label(reply: str, cue: Cue) -> str:
    """Return a reply with the cue before it, if that is a part of the form in which answers are read."""
    lacks_it = cue.is_label and reply.strip() and not reply.lstrip().startswith(cue.text)
    return cue.text + reply if lacks_it else reply
