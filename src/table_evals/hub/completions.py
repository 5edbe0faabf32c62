"""Finds the assistant's own words in what a trainer gives a reward. A tool's output is never among them."""

import re
from collections.abc import Mapping
from typing import Any

from table_evals.answers import golds
from table_evals.answers.thinking import visible
from table_evals.core.messages import content_text, field_of, message_text
from table_evals.methods.cot import has_marked_answer

# verl decodes a whole rollout into one text, and drops the special tokens. These marks and the roles' names stay.
_RESULT_START = "<tool_response>"
_RESULT_END = "</tool_response>"
_CALL = re.compile(r"<tool_call>.*?(?:</tool_call>|\Z)", re.DOTALL)
_ROLE_BEFORE = re.compile(r"\A\s*assistant\s*\n")
_ROLE_AFTER = re.compile(r"(?:user|tool)\s*\Z")


def _beside_calls(text: str) -> str:
    """Words that lead to a call, such as "Let me check row 7", are no answer unless they mark one."""
    return text if has_marked_answer(text) else ""


def _of_a_reply(text: str) -> str:
    """A call in its thinking is only a draft."""
    said = visible(text)
    return _beside_calls(_CALL.sub("", said).strip()) if _CALL.search(said) else text


def _of_a_rollout(text: str) -> str:
    """Code can print the marks too, so only what follows the last of them, or precedes the first, is trusted."""
    if _RESULT_START not in text:
        return _of_a_reply(text)
    _, is_closed, last = text.rpartition(_RESULT_END)
    if is_closed:
        last = _ROLE_BEFORE.sub("", last + "\n").strip()
    if last.strip() and _RESULT_START not in visible(last):
        return _of_a_reply(last)
    return _beside_calls(_of_a_reply(_ROLE_AFTER.sub("", text.partition(_RESULT_START)[0])))


def _of_a_message(message: Any) -> str:
    text = message_text(message)
    if text is None:
        text = content_text(message.get("content") if isinstance(message, Mapping) else message, "A completion")
    if field_of(message, "tool_calls"):
        return _beside_calls(text)
    return _of_a_reply(text) if field_of(message, "role") else _of_a_rollout(text)


def _is_anothers(message: Any) -> bool:
    role = field_of(message, "role") or field_of(message, "type")  # the second is LangChain's
    return isinstance(role, str) and role in ("tool", "function", "ipython", "user", "human", "system", "environment")


def assistants_words(completion: Any) -> str:
    r"""Return a plain completion, or the assistant's last message in a conversational one.

    >>> assistants_words([{"role": "assistant", "content": "Answer: 7"}, {"role": "tool", "content": "42"}])
    'Answer: 7'
    >>> assistants_words("<tool_call>{}</tool_call>user\n<tool_response>\n42\n</tool_response>\nassistant\n7")
    '7'
    """
    messages = list(completion) if golds.is_batch(completion) else [completion]
    if not any(field_of(message, "role") or _is_anothers(message) for message in messages):
        text = message_text(completion)  # such as content parts, or an SDK's response
        if text is not None:
            return _of_a_rollout(text)
    own = [message for message in messages if not _is_anothers(message)]
    return _of_a_message(own[-1]) if own else ""
