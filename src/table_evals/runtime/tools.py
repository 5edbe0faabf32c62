"""Tools, and a model's calls of them, in the shapes that chat APIs and templates share."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from table_evals.files import JsonObject


@dataclass(frozen=True, slots=True)
class Tool:
    """A function that takes one text."""

    name: str
    description: str
    parameter: str
    parameter_description: str

    @property
    def parameters(self) -> JsonObject:
        """Its JSON Schema."""
        properties = {self.parameter: {"type": "string", "description": self.parameter_description}}
        return {"type": "object", "properties": properties, "required": [self.parameter]}

    @property
    def schema(self) -> JsonObject:
        """As OpenAI's API and chat templates take it."""
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str  # empty if the model set out to call a tool, and no parser could read the call
    arguments: str = ""  # JSON, if the model wrote it well
    id: str = ""
    echo: str = ""  # a JSON object of more fields, which the API wants back with it, such as Gemini's signature

    def read_arguments(self) -> JsonObject | None:
        """Return the arguments by name, or None if they are no JSON object. Half a surrogate pair becomes `?`."""
        try:
            found = json.loads(self.arguments or "{}", strict=False)  # models write line breaks into strings
            found = json.loads(json.dumps(found, ensure_ascii=False, allow_nan=False).encode("utf-8", "replace"))
        except (ValueError, RecursionError):
            return None
        return found if isinstance(found, dict) else None

    def as_json(self, *, for_template: bool) -> JsonObject:
        """Return it as a part of an earlier message. Servers and templates refuse arguments that are malformed."""
        given = self.read_arguments() or {}
        function = {"name": self.name, "arguments": given if for_template else json.dumps(given, ensure_ascii=False)}
        return {"id": self.id, "type": "function", "function": function, **json.loads(self.echo or "{}")}


UNREADABLE = ToolCall("")


def tool_call(name: Any, arguments: Any, call_id: Any = "", echo: JsonObject | None = None) -> ToolCall:
    """Return a call from the values that an API or a parser gave, whatever their types."""
    text = arguments if isinstance(arguments, str) else "" if arguments is None else json.dumps(arguments)
    parts = [
        part.encode("utf-8", "replace").decode() if isinstance(part, str) else "" for part in (name, text, call_id)
    ]
    return ToolCall(parts[0], parts[1], parts[2], json.dumps(echo) if echo else "")


class ParsedReply(NamedTuple):
    text: str  # without the calls
    calls: Sequence[ToolCall] = ()


ToolParser = Callable[[str], ParsedReply]  # it may raise any error for a call that is malformed


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolFormat:
    """How a model calls tools natively."""

    parser_name: str = ""
    parser: ToolParser | None = None  # None where a server takes the calls out of the reply
    openings: Sequence[str] = ()  # a text that holds one of these has set out to call a tool
    takes_parallel: bool = True  # its template takes several calls in one message
    shows_calls: bool = True  # false if its template leaves `tool_calls` out, so that they must stay in the text
