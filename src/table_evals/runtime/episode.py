"""An episode is a generator. It yields a `Request` and receives a `Reply`, as often as it needs."""

import json
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from table_evals.files import JsonObject
from table_evals.runtime.tools import Tool, ToolCall

Settings = Mapping[str, Any]  # generation settings, under lm-eval's names
Status = Literal["ok", "unfinished", "too_long", "failed", "refused"]
LOST = ("too_long", "failed", "refused")  # the statuses of a request that got no reply


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str
    image: bytes | None = None  # a PNG or JPEG file, shown before the text
    raw: bool = False  # a prompt that ends with it gets no chat template, where the backend can leave that out
    tools: tuple[Tool, ...] = ()  # that the model may call natively. One message of a chat has them
    tool_calls: tuple[ToolCall, ...] = ()  # of the assistant
    result_of: ToolCall | None = None  # in a message with the role `tool`
    echo: str = ""  # of the reply that it stands for


Messages = tuple[Message, ...]


def tools_of(messages: Messages) -> tuple[Tool, ...]:
    """Return the tools that a chat offers natively."""
    return next((message.tools for message in messages if message.tools), ())


def offered(messages: Messages) -> JsonObject:
    """Return the argument `tools` of a template or an API, if a chat offers any."""
    tools = tools_of(messages)
    return {"tools": [tool.schema for tool in tools]} if tools else {}


def as_dict(message: Message, *, for_template: bool = True) -> JsonObject:
    """Return a message as a chat template takes it, or else as OpenAI's API does. Its image is left out."""
    found: JsonObject = {"role": message.role, "content": message.content}
    if message.tool_calls:
        found["tool_calls"] = [call.as_json(for_template=for_template) for call in message.tool_calls]
    if message.result_of:
        found["tool_call_id"] = message.result_of.id
    if message.result_of and for_template:
        found["name"] = message.result_of.name
    return found | json.loads(message.echo) if message.echo else found


@dataclass(frozen=True, slots=True)
class Cue:
    """The words that end the prompt of a base model, so that it goes on with a reply."""

    text: str
    is_one_paragraph: bool = False  # the reply is the bare answer, so whatever follows a blank line is invented
    is_label: bool = False  # the scorer looks for these words, so they are put before the reply


@dataclass(frozen=True, slots=True)
class Request:
    messages: Messages
    settings: Settings
    tables: str = ""  # the long text inside one message: counted once, shared with other requests, never logged
    glue: str = "\n\n"  # between the system prompt and the user's text, where they must be one message
    example_tables: Sequence[str] = ()  # the tables inside the messages of solved examples. No log holds them either
    turn: int | None = None  # which of the question's turns it asks, from 0. None: each request asks the next one
    cue: Cue | None = None  # None if the prompt can be continued as it is
    tools: tuple[Tool, ...] = ()  # of an agent, whether or not a message offers them. Its reply is read for calls


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    status: Status = "ok"
    text: str = ""  # what is scored and what later turns see; empty unless the status is ok
    raw: str = ""  # all that the model wrote
    error: str = ""
    prompt_tokens: int = 0
    reply_tokens: int = 0
    estimated: bool = False  # the token counts are neither the server's nor a real tokenizer's
    cut: bool = False  # the reply used its whole budget
    seconds: float | None = None  # that a user's function took, or that an agent waited for the model
    tool_calls: tuple[ToolCall, ...] = ()  # they are no part of `text`
    # With calls: a JSON object of fields that the model wants back in this message, such as its signed thinking.
    echo: str = ""
    dollars: float | None = None  # as a user's function reported them
    steps: tuple[tuple[str, ...], ...] = ()  # likewise. Each has the fields of a `Step`


@dataclass(frozen=True, slots=True)
class Work:
    """Something slow that is not the model, such as a program. It runs in a thread; the episode gets its result."""

    run: Callable[[], Any]
    needs_cpu: bool = True  # no more of these run at once than there are cores
    key: str | None = None  # under which its result, a JSON object, is stored. A resumed run then does not redo it


Episode = Generator[Request | Work, Any, JsonObject]  # it returns what it found out beyond its replies, for the log


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    start: Callable[[], Episode]
    prefix: tuple[str, ...]  # jobs run in this order, and equal prefixes run together
    # The start of `prefix`, up to the end of the first table, where a job can have several. Jobs that share it stay
    # next to each other in any order.
    lead: tuple[str, ...] | None = None
    steps: int = 1  # the most replies that it needs
    sample: int | None = None  # under the option `repeats`: which one it is, from 0. Each gets replies of its own
    # Set for an agent, which holds a process and cannot be replayed: its whole transcript is stored under this key.
    checkpoint: str | None = None
    finished: Callable[[Any], None] | None = None  # gets the `Recording`, also a resumed one
