"""Finds out how a model calls tools: its own template writes a known call, and a parser must read that back."""

import copy
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from table_evals.answers.thinking import split_thinking
from table_evals.errors import InputError
from table_evals.harness.backends.chat_templates import quietly
from table_evals.runtime.episode import Message, Messages
from table_evals.runtime.splicing import common_start
from table_evals.runtime.tool_parsing import USUAL_OPENING, shipped_templates, transformers_parser, try_parser
from table_evals.runtime.tools import Tool, ToolCall, ToolFormat, ToolParser, tool_call

log = logging.getLogger(__name__)

Render = Callable[[Messages], str | None]
Candidates = Iterable[tuple[str, ToolParser]]  # each with its name

# A parser that mangles quotes, brackets, line breaks or indentation would change a model's code.
_CODE = """for sentinel_one in ["a", 'b']:\n    print({"k": (1 < 2, sentinel_one)})"""
_OTHER_CODE = "sentinel_two"
_RESULT = "sentinel_result"
_MARK = re.compile(r"<[^<>\s]+>|\[[A-Z_]+\]")


class _ToolProbe:
    """Short chats with tools, as one template writes them."""

    def __init__(self, render: Render, tools: Sequence[Tool]) -> None:
        self._render = render
        self._question = Message("user", "Question?", tools=tuple(tools))
        self.tool = tools[0]
        self.prompt = self._text(self._question)
        self.with_call = self._with_calls(_CODE)

    def _text(self, *messages: Message) -> str:
        try:
            with quietly():
                return self._render(messages) or ""
        except Exception:  # Jinja, vLLM and mistral-common each have errors of their own for a chat that they refuse
            return ""

    def _with_calls(self, *codes: str) -> str:
        arguments = [{self.tool.parameter: code} for code in codes]
        calls = [tool_call(self.tool.name, given, f"call{place:05}") for place, given in enumerate(arguments)]
        results = [Message("tool", _RESULT, result_of=call) for call in calls]
        return self._text(self._question, Message("assistant", "", tool_calls=tuple(calls)), *results)

    @property
    def takes_tools(self) -> bool:
        return self.tool.name in self.prompt and _RESULT in self.with_call

    @cached_property
    def form(self) -> ToolFormat:
        shows_calls = "sentinel_one" in self.with_call
        two = self._with_calls(_CODE, _OTHER_CODE)
        is_parallel = _OTHER_CODE in two and two.count(_RESULT) == 2
        return ToolFormat(takes_parallel=is_parallel or not shows_calls, shows_calls=shows_calls)

    def replies(self, ends: Sequence[str]) -> list[str]:
        """Return the texts that the model may have written for the call, the shortest first."""
        if not self.form.shows_calls:  # its prompt may still ask for the commonest form
            call = json.dumps({"name": self.tool.name, "arguments": {self.tool.parameter: _CODE}})
            return [f"{USUAL_OPENING}\n{call}\n</tool_call>"] if USUAL_OPENING in self.prompt else []
        code = self.with_call.index("sentinel_one")
        start = common_start(self.prompt, self.with_call)
        for mark in _MARK.finditer(self.with_call, 0, code):  # <think> and <tool_call> start alike
            if mark.start() < start < mark.end():
                start = mark.start()
        rest = self.with_call[start:].partition(_RESULT)[0]
        parts = split_thinking(rest)
        rest = parts.visible if parts.finished else rest
        after = rest.rfind("sentinel_one")
        stops = {mark.start() for mark in _MARK.finditer(rest, after)} | {rest.find(end, after) for end in ends}
        return [rest[:stop].strip() for stop in sorted(stops - {-1})] or [rest.strip()]

    def is_its_call(self, calls: Sequence[ToolCall]) -> bool:
        found = [(call.name, call.read_arguments()) for call in calls]
        return found == [(self.tool.name, {self.tool.parameter: _CODE})]


def servers_format(render: Render, tools: Sequence[Tool]) -> ToolFormat | None:
    """Return the format of a server that shows its template at work, and parses for itself."""
    probe = _ToolProbe(render, tools)
    if not probe.prompt:  # it does not show a chat with tools, and its answer to a request will tell
        return ToolFormat()
    return replace(probe.form, shows_calls=True) if probe.tool.name in probe.prompt else None


def templates_format(
    render: Render, tools: Sequence[Tool], candidates: Candidates, tokenizer: Any, *, is_named: bool = False
) -> ToolFormat | None:
    """Return the format with the first parser that fits the template. One that the user has named needs no proof."""
    probe = _ToolProbe(render, tools)
    if not probe.takes_tools:
        if is_named:
            raise InputError("The option tool_parser names a parser, but the model's chat template takes no tools.")
        return None
    replies = probe.replies(list(filter(None, [getattr(tokenizer, "eos_token", None)])))
    before = replies[0].partition(probe.tool.name)[0] if replies else ""
    mark = _MARK.search(before)
    openings = [mark[0]] if mark else [before + tool.name for tool in tools if before]
    for name, parser in candidates:
        with quietly():
            fits = is_named or any(probe.is_its_call(try_parser(parser, reply).calls) for reply in replies)
        if fits:
            return replace(probe.form, parser_name=name, parser=parser, openings=openings)
    log.warning(
        "The model's template takes tools, but no installed parser reads its calls, so it gets fenced blocks. On "
        "vllm, name one with the option `tool_parser`. On hf, install TRL, which knows more models' formats."
    )
    return None


def transformers_parsers(tokenizer: Any, tools: Sequence[Tool]) -> Iterator[tuple[str, ToolParser]]:
    """Yield transformers' parser under the checkpoint's own response template, then under its own and TRL's."""
    if getattr(tokenizer, "response_template", None):
        yield "transformers", transformers_parser(tokenizer.response_template, tools)
    for template in shipped_templates():
        yield "transformers", transformers_parser(template, tools)
    template = None
    with suppress(ImportError, ValueError):  # TRL is optional, and knows only some templates
        from trl.chat_template_utils import add_response_schema

        template = getattr(add_response_schema(copy.copy(tokenizer)), "response_template", None)
    if template:
        yield "transformers", transformers_parser(template, tools)
