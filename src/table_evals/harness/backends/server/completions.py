"""`local-completions`, and other APIs that complete a text. We apply the template, if the model has one."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from table_evals.errors import InputError
from table_evals.harness.backends import fingerprints
from table_evals.harness.backends.chat_templates import QUESTION, as_text, probe
from table_evals.harness.backends.server.backend import Server
from table_evals.harness.backends.tool_templates import templates_format, transformers_parsers
from table_evals.options import Options
from table_evals.runtime import tokens
from table_evals.runtime.backend import Arguments, Prompt, is_raw, plain_text
from table_evals.runtime.episode import Messages
from table_evals.runtime.tools import Tool, ToolFormat

log = logging.getLogger(__name__)


class CompletionServer(Server):
    def __init__(self, lm: Any, options: Options, arguments: Arguments) -> None:
        self._servers_ids = lru_cache(maxsize=16)(self._ask_for_ids)
        super().__init__(lm, options, arguments)
        if not self.window and lm.tokenizer is not None:
            raise InputError(
                "This completions API does not tell its context window, and lm-eval would assume 2,048 tokens. "
                "Give the option `context_window`, or max_length in the model arguments."
            )
        if self._chat is None and self._servers_ids((QUESTION,)):
            self._chat = self._servers_chat
            probe(self, self._servers_text)
        self.template = "chat" if self._chat else "plain"
        self._is_hugging_faces = hasattr(self._tokenizer, "name_or_path")
        is_found_by_us = lm.tokenizer is None and not options.tokenizer
        self._sends_ids = bool(lm.tokenized_requests or self._facts.engine or is_found_by_us)
        if not (self._chat or self._is_hugging_faces):
            log.warning("No chat template is known, so it is asked as a base model. If it is none, give `tokenizer`.")

    # The template

    def _ask_for_ids(self, messages: Messages) -> list[int] | None:
        return self._remote.chat_ids(messages, **self._for_the_template()) if self._remote else None

    def _servers_chat(self, messages: Messages) -> Prompt:
        ids = self._servers_ids(messages)
        if ids is None:
            raise InputError("The server's template refuses one of the chats. Use --model local-chat-completions.")
        return ids

    def _servers_text(self, messages: Messages) -> str:
        assert self._remote
        return self._remote.render(messages, **self._for_the_template()) or ""

    def _fallback_tokenizer(self) -> Any:
        """Where the server does not apply its template for us, the model's name may be that of its tokenizer."""
        if self._servers_ids((QUESTION,)):
            return None
        for name in filter(None, (self._facts.weights, self.name)):
            if name.count("/") == 1 or Path(name).is_dir():
                with suppress(InputError):
                    return tokens.load_pretrained(name)
        return None

    def tool_format(self, tools: Sequence[Tool]) -> ToolFormat | None:
        """This API gives only text, which transformers' parser reads."""
        chat = self._chat
        if chat is None:
            return None

        def render(messages: Messages) -> str:
            return (
                self._servers_text(messages) if chat == self._servers_chat else as_text(chat(messages), self._tokenizer)
            )

        return templates_format(render, tools, transformers_parsers(self._tokenizer, tools), self._tokenizer)

    def arguments(self) -> dict[str, str]:
        """A chat server is sent these with each request, so its signature has them."""
        given = self._template_arguments
        return fingerprints.of_settings({"chat_template_args": given} if given else {})

    # Prompts

    def _given_window(self, arguments: Arguments) -> int | None:
        return self._options.context_window or super()._given_window(arguments)

    def identity(self) -> Any:
        return [*super().identity(), getattr(self._tokenizer, "chat_template", None)]

    def _prompt(self, messages: Messages) -> Prompt:
        return self._chat(messages) if self._chat and not is_raw(messages) else plain_text(messages)

    def _ids(self, messages: Messages) -> list[int] | None:
        """Return the ids that `hf` and `vllm` would get, or None if the server must make them."""
        prompt = self._prompt(messages)
        if isinstance(prompt, list):
            return prompt
        if not (self._is_hugging_faces and self._sends_ids):
            return None
        is_templated = self._chat is not None and not is_raw(messages)
        return list(self._tokenizer.encode(prompt, add_special_tokens=not is_templated, verbose=False))

    def count(self, messages: Messages) -> int:
        ids = self._ids(messages)
        return len(ids) if ids is not None else self.tokenizer.count(str(self._prompt(messages))) + 1  # for a BOS

    def _input(self, messages: Messages) -> Any:
        ids = self._ids(messages)
        if ids is not None:
            return ids
        text = str(self._prompt(messages))
        if self.lm.tokenized_requests:
            return self.lm.tok_encode(text)
        # The server adds a BOS token to text itself, if this tokenizer does.
        bos = getattr(self._tokenizer, "bos_token", None)
        doubled = bos and self._chat and self._tokenizer.encode("")[:1] == [self._tokenizer.bos_token_id]
        return text.removeprefix(bos or "") if doubled else text

    def _as_lm_eval_sends(self, prompt: Any) -> Any:
        """lm-eval would decode our ids, if it has no tokenizer of its own."""
        is_ours = isinstance(prompt, list) and not self.lm.tokenized_requests
        return prompt if is_ours else super()._as_lm_eval_sends(prompt)
