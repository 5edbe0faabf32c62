"""Takes the calls out of a reply's text, by the parser of an engine or of transformers. No format is parsed here."""

from collections.abc import Callable, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

from table_evals.runtime.tools import UNREADABLE, ParsedReply, Tool, ToolFormat, ToolParser, tool_call

# The commonest mark of a call. A server whose own parser fails, or is the wrong one, leaves it in the text.
USUAL_OPENING = "<tool_call>"
_MODEL_TYPES = ("qwen3", "qwen3_5", "gemma4")  # one for each response template that transformers ships


@cache
def shipped_templates() -> list[Any]:
    """Return the response templates of `transformers serve`."""
    try:
        from transformers.cli.serving.utils import get_response_template
    except ImportError:
        return []
    found = (get_response_template(None, SimpleNamespace(model_type=name)) for name in _MODEL_TYPES)
    return list(filter(None, found))


def transformers_parser(template: Any, tools: Sequence[Tool]) -> ToolParser:
    """Return transformers' parser under one response template."""

    def parse(text: str) -> ParsedReply:
        from transformers.utils.chat_parsing import parse_response

        message = parse_response(text, template, prefix="", tools=[tool.schema for tool in tools])
        functions = [(call["function"], call.get("id")) for call in message.get("tool_calls") or ()]
        calls = [tool_call(one["name"], one.get("arguments"), call_id) for one, call_id in functions]
        return ParsedReply(message.get("content") or "", calls)

    return parse


def try_parser(parser: Callable[[str], ParsedReply], text: str) -> ParsedReply:
    """Return what a parser finds. That is no call if the parser fails."""
    try:
        return parser(text)
    except Exception:  # each parser has errors of its own for a malformed call
        return ParsedReply(text)


def find_calls(text: str, form: ToolFormat | None, tools: Sequence[Tool]) -> ParsedReply:
    """Return the calls in a text. One that was opened and cannot be read is `UNREADABLE`, and never an answer."""
    parsers = [form.parser] if form and form.parser else []
    if USUAL_OPENING in text and not parsers:
        parsers = [transformers_parser(template, tools) for template in shipped_templates()]
    for parser in parsers:
        parsed = try_parser(parser, text)
        if parsed.calls and all(call.name for call in parsed.calls):
            return parsed
    openings = [USUAL_OPENING, *(form.openings if form else ())]
    return ParsedReply(text, [UNREADABLE] if any(opening in text for opening in openings) else [])
