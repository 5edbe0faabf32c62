"""Applies a model's own chat template, and finds out what it does by rendering sentinels through it."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from table_evals.answers.thinking import THINK, Format, ends_in_thinking, holds_a_mark, plain_format
from table_evals.errors import InputError
from table_evals.files import JsonObject
from table_evals.runtime.backend import Arguments, Backend, Prompt
from table_evals.runtime.episode import Message, Messages, as_dict, offered
from table_evals.runtime.tokens import is_mistrals

Chat = Callable[[Messages], Prompt]

_SENTINEL = "sentinel-7f3a"
QUESTION = Message("user", "Question?")


def as_dicts(messages: Messages, *, for_template: bool = True) -> list[JsonObject]:
    return [as_dict(message, for_template=for_template) for message in messages]


def as_text(prompt: Prompt, tokenizer: Any) -> str:
    """Return a prompt with its special tokens spelt out."""
    return prompt if isinstance(prompt, str) else str(tokenizer.decode(prompt, skip_special_tokens=False))


def template_arguments(arguments: Arguments) -> Arguments:
    """Return what the user's model arguments say to the template. Whatever they leave out keeps its own default."""
    given = arguments.get("chat_template_args") or {}
    if not isinstance(given, Mapping):
        raise InputError(
            f"chat_template_args must be an object, but is {given!r}. Write the model's arguments as JSON, such as "
            """'{"pretrained": "NAME", "chat_template_args": {"enable_thinking": false}}'."""
        )
    switch = arguments.get("enable_thinking")
    return dict(given) if switch is None else {**given, "enable_thinking": switch}


@contextmanager
def quietly() -> Iterator[None]:
    """lm-eval and vLLM warn of each chat that a template refuses."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(before)


def _shows(render: Callable[[Messages], str], *messages: Message) -> bool:
    try:
        with quietly():
            return _SENTINEL in render(messages)
    except Exception:  # Jinja, vLLM and mistral-common each have errors of their own for a chat that they refuse
        return False


def tokenizer_chat(tokenizer: Any, arguments: Arguments) -> Chat | None:
    """Return a function that applies a Hugging Face or vLLM tokenizer's own chat, if it has one."""
    if not hasattr(tokenizer, "apply_chat_template"):
        return None
    settings = {**arguments, "add_generation_prompt": True, "return_dict": False, "tokenize": is_mistrals(tokenizer)}

    def with_texts(messages: Messages) -> Prompt:
        prompt: Prompt = tokenizer.apply_chat_template(as_dicts(messages), **settings | offered(messages))
        return prompt

    def with_parts(messages: Messages) -> Prompt:
        """The templates of some vision models take a message only as a list of parts."""
        chat = [one | {"content": [{"type": "text", "text": one["content"]}]} for one in as_dicts(messages)]
        return str(tokenizer.apply_chat_template(chat, **settings | offered(messages)))

    def works(chat: Chat) -> bool:
        return _shows(lambda messages: as_text(chat(messages), tokenizer), Message("user", _SENTINEL))

    found = next(filter(works, (with_texts, with_parts)), None)
    if found is None and getattr(tokenizer, "chat_template", None):
        check_chat(with_texts)
        return with_texts
    return found


def check_chat(chat: Chat) -> None:
    """Refuse a template that cannot render the simplest chat, rather than take its model for a base model."""
    try:
        chat((QUESTION,))
    except Exception as error:  # as in `_shows`
        raise InputError(
            f"The model's chat template fails on one question: {str(error).rstrip('. ')}. Check chat_template_args."
        ) from error


def probe(backend: Backend, render: Callable[[Messages], str]) -> None:
    """Tell a backend what its template takes, and whether that opens the thinking."""
    system = Message("system", _SENTINEL)
    backend.takes_system = _shows(render, system, QUESTION)
    backend.takes_late_system = _shows(render, QUESTION, system, QUESTION)
    backend.takes_blank_reply = _shows(render, QUESTION, Message("assistant", ""), Message("user", _SENTINEL))
    backend.template_opens_thinking = opens_thinking(render((QUESTION,)), backend.own_format)


def opens_thinking(prompt: str, own: Format | None) -> bool:
    return ends_in_thinking(prompt) or bool(own and re.search(rf"(?:{own.opening})\s*\Z", prompt))


def _pattern(field: Arguments, side: str) -> str:
    texts = field.get(side) or []
    texts = [texts] if isinstance(texts, str) else texts
    return str(field.get(f"{side}_pattern") or "|".join(map(re.escape, texts)))


def _from_response_template(template: Arguments) -> Format | None:
    fields = template.get("fields") or {}
    thinking = fields.get("reasoning_content") or fields.get("thinking") or {}
    answer = fields.get("content") or {}
    opening = _pattern(thinking, "open")
    closing = _pattern(answer, "open") or _pattern(thinking, "close")
    if not (opening and closing) or holds_a_mark(opening.replace("\\", "")):
        return None
    ends = answer.get("close") or []
    wrappers = tuple(("", end) for end in ([ends] if isinstance(ends, str) else ends))
    with suppress(re.error):  # its patterns are for another library, which knows more
        if not (re.match(opening, "") or re.match(closing, "")):
            return Format(opening=f"(?:{opening})", closing=f"(?:{closing})", wrappers=wrappers)
    return None


def own_format(think_end_token: object, tokenizer: Any) -> Format | None:
    """Return the marks of thinking that the user names, or else that the checkpoint declares and our table lacks."""
    if isinstance(think_end_token, str):
        return plain_format(THINK[0], think_end_token)
    template = getattr(tokenizer, "response_template", None)
    return _from_response_template(template) if isinstance(template, Mapping) else None
