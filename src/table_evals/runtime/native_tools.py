"""What is known of one model's native tool calls."""

import json
import logging
from dataclasses import replace

from table_evals.answers.thinking import Parts
from table_evals.errors import InputError
from table_evals.runtime.backend import Backend, Call, Completion
from table_evals.runtime.episode import tools_of
from table_evals.runtime.tool_parsing import find_calls
from table_evals.runtime.tools import UNREADABLE, Tool, ToolFormat

log = logging.getLogger(__name__)

FENCED = "fenced"  # the value of the option `tool_parser` that turns native calls off
_THINKING_FIELDS = ("reasoning_content", "reasoning")  # under which templates look for the thinking before a call


class NativeTools:
    def __init__(self, backend: Backend, parser: str | None) -> None:
        """`parser` is the option `tool_parser`."""
        self.was_refused = False  # by a server, during the run
        self._backend = backend
        self._parser = parser
        self._formats: dict[tuple[Tool, ...], ToolFormat | None] = {}

    def format(self, tools: tuple[Tool, ...]) -> ToolFormat | None:
        """Return how the model calls these tools, or None if it must write fenced blocks."""
        if self._parser == FENCED or self.was_refused:
            return None
        if self._parser and not self._backend.takes_parser_name:
            raise InputError(
                f"The option tool_parser must be auto or fenced, but is {self._parser!r}. Only --model vllm takes a "
                "parser's name. A server is given its parser when it starts."
            )
        if tools not in self._formats:
            self._formats[tools] = self._backend.tool_format(tools)
        return self._formats[tools]

    def refused(self, error: str) -> None:
        """Take note that the server takes no tools."""
        if not self.was_refused:
            log.warning(
                "The server takes no tools, so the model gets fenced blocks. The signature says so. (%s)", error
            )
        self.was_refused = True

    def with_calls(self, call: Call, completion: Completion, parts: Parts) -> tuple[Completion, Parts]:
        """Return a completion with the calls that its text holds, and its parts without them."""
        form = self.format(call.request.tools) if tools_of(call.messages) else None
        text = parts.visible if parts.finished else completion.text
        parsed = find_calls(text, form, call.request.tools)
        if not parsed.calls or (UNREADABLE in parsed.calls and not parts.finished):
            return completion, parts
        echo = {}
        if form and form.parser and parts.has_thoughts:
            echo = dict.fromkeys(_THINKING_FIELDS, parts.thoughts)
        if form and not form.shows_calls:
            echo["content"] = text.strip()
        found = replace(completion, tool_calls=tuple(parsed.calls), echo=json.dumps(echo) if echo else None)
        return found, replace(parts, visible=parsed.text.strip(), finished=True)
