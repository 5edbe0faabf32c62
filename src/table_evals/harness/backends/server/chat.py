"""`local-chat-completions`, and the base of the hosted APIs. The server applies the template."""

import base64
import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from lm_eval.models.api_models import JsonChatStr

from table_evals.files import JsonObject
from table_evals.harness.backends.chat_templates import QUESTION, as_text, opens_thinking, tokenizer_chat
from table_evals.harness.backends.server.backend import Server
from table_evals.harness.backends.tool_templates import servers_format
from table_evals.options import Options
from table_evals.runtime.backend import Arguments
from table_evals.runtime.episode import Message, Messages, Settings, as_dict, offered, tools_of
from table_evals.runtime.tools import Tool, ToolFormat
from table_evals.tables.image import media_type

_TOKENS_PER_MESSAGE = 5  # about what a chat template adds
_FOR_THE_TEMPLATE = ("chat_template_kwargs", "reasoning_effort")


class ChatServer(Server):
    endpoint = "chat/completions"
    template = "server"
    takes_images = True
    takes_raw = False
    has_own_budget = True

    def __init__(self, lm: Any, options: Options, arguments: Arguments) -> None:
        super().__init__(lm, options, arguments)
        self._opens: dict[str, bool | None] = {}  # by the template's arguments
        if self._remote and self._remote.chat_ids((QUESTION,)):
            self.takes_blank_reply = bool(self._remote.chat_ids((QUESTION, Message("assistant", ""), QUESTION)))

    def _gen_kwargs(self, settings: Settings) -> Settings:
        """The model arguments that steer the template on `hf` and `vllm` do so here too."""
        given = super()._gen_kwargs(settings)
        if not self._template_arguments:
            return given
        return {**given, "chat_template_kwargs": {**self._template_arguments, **given.get("chat_template_kwargs", {})}}

    def _shown_prompt(self, given: Settings) -> str | None:
        """Return a short prompt as the template writes it, or None if that cannot be seen."""
        if self._remote:
            return self._remote.render((QUESTION,), **given)
        effort = {"reasoning_effort": given["reasoning_effort"]} if "reasoning_effort" in given else {}
        chat = tokenizer_chat(self._tokenizer, {**effort, **given.get("chat_template_kwargs", {})})
        return as_text(chat((QUESTION,)), self._tokenizer) if chat else None

    def opens_thinking(self, settings: Settings) -> bool | None:
        key = repr([settings.get(name) for name in _FOR_THE_TEMPLATE])
        if key not in self._opens:
            given = {name: value for name, value in self._gen_kwargs(settings).items() if name in _FOR_THE_TEMPLATE}
            prompt = self._shown_prompt(given)
            self._opens[key] = None if prompt is None else opens_thinking(prompt, self.own_format)
        return self._opens[key]

    def tool_format(self, tools: Sequence[Tool]) -> ToolFormat | None:
        """vLLM takes tools even where its template would not show them to the model."""
        remote = self._remote or self._servers_tokenizer()
        return servers_format(partial(remote.render, **self._for_the_template()), tools) if remote else ToolFormat()

    def count(self, messages: Messages) -> int:
        if self._chat and not tools_of(messages):  # the server may write tools by a template of its own
            prompt = self._chat(messages)
            return len(prompt) if isinstance(prompt, list) else self.tokenizer.count(prompt)
        ids = self._remote.chat_ids(messages) if self._remote else None
        return len(ids) if ids else super().count(messages) + _TOKENS_PER_MESSAGE * len(messages)

    def _picture(self, kind: str, data: str) -> JsonObject:
        return {"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}

    def _content(self, message: Message) -> str | list[JsonObject]:
        if not message.image:
            return message.content
        picture = self._picture(media_type(message.image), base64.b64encode(message.image).decode())
        parts = [picture, {"type": "text", "text": message.content}]
        return parts[::-1] if "pixtral" in self.name.lower() else parts

    def _input(self, messages: Messages) -> Any:
        chat = [as_dict(message, for_template=False) | {"content": self._content(message)} for message in messages]
        return JsonChatStr(json.dumps(chat))

    def _payload(self, messages: Messages, settings: Settings, tables: str = "") -> JsonObject:
        return super()._payload(messages, settings, tables) | offered(messages)
