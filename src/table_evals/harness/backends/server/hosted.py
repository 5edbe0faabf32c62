"""What OpenAI, Anthropic and LiteLLM need beyond any chat server."""

import copy
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from table_evals.files import JsonObject
from table_evals.harness.backends.server.chat import ChatServer
from table_evals.harness.backends.server.responses import THINKING_BLOCKS
from table_evals.harness.patches import overridden
from table_evals.options import Options
from table_evals.runtime.backend import Arguments, Call
from table_evals.runtime.episode import Message, Messages, Settings, tools_of

_LM_EVAL_SAMPLES = re.compile(r"o1|5|o3|o4")  # anywhere in a name, so also in Qwen2.5 or gpt-3.5
_ONLY_SAMPLES = re.compile(r"(^|[/:])(o[134]|gpt-5)(?![0-9a-z])")  # OpenAI's reasoning models
_CACHED = {"cache_control": {"type": "ephemeral"}}
_SHORTEST_CACHED = 1024  # tokens
_FOR_LITELLM = ("api_key", "extra_headers")  # of the model arguments


class OpenAI(ChatServer):
    """lm-eval sets the temperature to 1, and drops the stop strings, by a test of the name that is too wide."""

    @property
    def _is_mistaken(self) -> bool:
        return bool(_LM_EVAL_SAMPLES.search(self.name) and not _ONLY_SAMPLES.search(self.name))

    def identity(self) -> Any:
        # A store may hold replies that were sampled under this name.
        return [*super().identity(), "as set"] if self._is_mistaken else super().identity()

    def _lm_evals_payload(self, prompt: Any, settings: Settings, lm: Any) -> JsonObject:
        if not self._is_mistaken:
            return super()._lm_evals_payload(prompt, settings, lm)
        nameless = copy.copy(lm)
        nameless.model = ""
        return super()._lm_evals_payload(prompt, settings, nameless) | {"model": lm.model}


class Anthropic(ChatServer):
    """Marks the end of the tables for the prompt cache, so that a table is paid for in full only once."""

    endpoint = "messages"
    has_own_budget = False

    def __init__(self, lm: Any, options: Options, arguments: Arguments) -> None:
        super().__init__(lm, options, arguments)
        self.takes_late_system = False

    def opens_thinking(self, settings: Settings) -> bool | None:
        """Its thinking comes in blocks of its own."""
        return False

    def _unknown_settings(self) -> set[str]:
        return {"repetition_penalty", "top_p"}  # it takes a temperature or top_p, not both

    def _picture(self, kind: str, data: str) -> JsonObject:
        return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}

    def _content(self, message: Message) -> str | list[JsonObject]:
        if message.image or message.content.strip():
            return super()._content(message)
        return "(no reply)"  # it refuses a blank message

    def _cached_table(self, call: Call) -> int | None:
        return hash(call.request.tables) if call.table_tokens >= _SHORTEST_CACHED else None

    def _payload(self, messages: Messages, settings: Settings, tables: str = "") -> JsonObject:
        payload = super()._payload(messages, settings)
        entries = payload["messages"]
        for entry in entries:
            if isinstance(parts := entry["content"][0]["text"], list):  # lm-eval took our parts for one text
                entry["content"] = parts
        tools = tools_of(messages)
        if tools:
            payload["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters} for tool in tools
            ]
            entries = payload["messages"] = _with_tool_blocks(entries, messages[-len(entries) :])
        if tables.strip():
            holders = [entry for entry in entries if tables in entry["content"][-1].get("text", "")]
            _cache_up_to(tables, (holders or entries)[0]["content"])  # solved examples may come first
        if len(entries) > 1 and (tools or not tables.strip()):  # an agent's next step starts with all of this
            entries[-1]["content"][-1] |= _CACHED
        return payload


def _with_tool_blocks(entries: list[JsonObject], messages: Messages) -> list[JsonObject]:
    """Return Anthropic's entries, in which calls are blocks, and the results of a reply's calls are one message."""
    found: list[JsonObject] = []
    for entry, message in zip(entries, messages, strict=True):
        if message.tool_calls:
            blocks = json.loads(message.echo or "{}").get(THINKING_BLOCKS, [])
            blocks += entry["content"] if message.content.strip() else []
            for call in message.tool_calls:
                given = call.read_arguments() or {}
                blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": given})
            entry = {"role": "assistant", "content": blocks}
        elif message.result_of:
            result = {"type": "tool_result", "tool_use_id": message.result_of.id, "content": message.content}
            entry = {"role": "user", "content": [result]}
        if found and found[-1]["role"] == entry["role"] == "user":
            found[-1]["content"] += entry["content"]
        else:
            found.append(entry)
    return found


def _cache_up_to(tables: str, blocks: list[JsonObject]) -> None:
    before, found, after = blocks[-1].get("text", "").partition(tables)
    if found and after.strip():
        blocks[-1:] = [{"type": "text", "text": before + tables, **_CACHED}, {"type": "text", "text": after}]
    elif found:
        blocks[-1] |= _CACHED


class LiteLLM(ChatServer):
    """Calls LiteLLM itself, since lm-eval passes on none of `base_url`, `timeout` and `api_key`."""

    def __init__(self, lm: Any, options: Options, arguments: Arguments) -> None:
        super().__init__(lm, options, arguments)
        self._sends_payload = True
        self._connection = {name: arguments[name] for name in _FOR_LITELLM if arguments.get(name) is not None}
        if lm.base_url:
            self._connection["api_base"] = lm.base_url.rstrip("/").removesuffix("/chat/completions")

    def identity(self) -> Any:
        # A store may hold replies that came from the provider's own address.
        return [*super().identity(), "at base_url"] if self.lm.base_url else super().identity()

    @contextmanager
    def session(self) -> Iterator[None]:
        """lm-eval lets LiteLLM drop settings silently. Refused aloud, they are dropped by us, and signed."""
        with overridden(self.lm._litellm, drop_params=False, suppress_debug_info=True):
            yield

    def _call_library(self, payload: JsonObject, call: Call) -> Any:
        connection = {**self._connection, "timeout": self._timeout(call), "max_retries": 0}
        return self.lm._litellm.completion(**payload | connection).model_dump()
