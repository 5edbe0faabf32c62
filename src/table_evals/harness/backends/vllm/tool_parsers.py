"""vLLM's own parsers of tool calls, used as `vllm serve` uses them."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

from table_evals.errors import choose
from table_evals.runtime.tools import ParsedReply, Tool, ToolParser, tool_call

# The checkpoint's own response template, and then the parsers of the commonest formats. Others read some of them too.
_FIRST = ("hf", "hermes", "qwen3_coder", "llama3_json", "mistral", "openai", "gemma4", "glm47")


@cache
def _parser_class(name: str) -> Any:
    from vllm.parser import ParserManager

    return ParserManager.get_parser(tool_parser_name=name, enable_auto_tools=True, is_harmony=name == "openai")


def _parse(name: str, tokenizer: Any, tools: Sequence[Tool], text: str) -> ParsedReply:
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest

    schemas = [tool.schema for tool in tools]
    request = ChatCompletionRequest(messages=[], tools=schemas, tool_choice="auto")
    parser = _parser_class(name)(tokenizer, request.tools)  # one keeps state, so each reply gets its own
    ids = tokenizer.encode(text, add_special_tokens=False) if name == "openai" else ()
    _, content, calls = parser.parse(text, request, enable_auto_tools=True, model_output_token_ids=ids)
    # An id that the model did not write is a random one, which would make each run's prompts differ.
    found = [
        tool_call(call.name, call.arguments, call.id if call.id and call.id in text else "") for call in calls or ()
    ]
    return ParsedReply(content or "", found)


def vllm_parsers(tokenizer: Any, tools: Sequence[Tool], named: str | None) -> Iterator[tuple[str, ToolParser]]:
    """Yield the parser that the user has named, or else each one."""
    from vllm.tool_parsers import ToolParserManager

    registered = sorted(ToolParserManager.list_registered())
    usual = [name for name in _FIRST if name in registered]
    names = [choose("tool_parser option", named, registered)] if named else dict.fromkeys([*usual, *registered])
    for name in names:
        yield name, partial(_parse, name, tokenizer, tools)
