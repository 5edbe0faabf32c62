"""Finds out what a chat template does, by rendering sentinels through it."""

import logging
from collections.abc import Callable
from typing import Any

import jinja2

from table_evals.runtime.backend import Backend
from table_evals.runtime.episode import Message, Messages
from table_evals.scoring.reasoning import ends_in_thinking

_SENTINEL = "sentinel-7f3a"
_USER = Message("user", "Question?")


def as_dicts(messages: Messages) -> list[dict[str, str]]:
    return [{"role": message.role, "content": message.content} for message in messages]


def tokenizer_template(tokenizer: Any) -> Callable[[Messages], str] | None:
    """Return a function that applies a Hugging Face tokenizer's chat template, if it has one."""
    if not getattr(tokenizer, "chat_template", None):
        return None
    return lambda messages: str(
        tokenizer.apply_chat_template(as_dicts(messages), tokenize=False, add_generation_prompt=True)
    )


def probe(backend: Backend, render: Callable[[Messages], str]) -> None:
    def keeps(*messages: Message) -> bool:
        try:
            return _SENTINEL in render(messages)
        except jinja2.TemplateError:
            return False

    quiet = logging.root.manager.disable
    logging.disable(logging.WARNING)  # lm-eval would warn that it dropped our sentinel
    try:
        backend.takes_system = keeps(Message("system", _SENTINEL), _USER)
        backend.takes_late_system = keeps(_USER, Message("system", _SENTINEL), _USER)
    finally:
        logging.disable(quiet)
    backend.opens_thinking = ends_in_thinking(render((_USER,)))
