"""An episode's record, as JSON: every message once and without its tables, every reply, and the outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any, NotRequired, TypedDict

import msgspec

from table_evals.errors import DataError
from table_evals.files import JsonObject
from table_evals.redaction import redact
from table_evals.runtime.backend import Call
from table_evals.runtime.episode import Message, Messages, Reply, Request, Status
from table_evals.runtime.model import prompt_hash
from table_evals.runtime.tools import Tool, ToolCall

# Version 1 had no checksum in sample logs, and no status `refused`. Version 2 had no `method`, `repeats` or `example`.
# Version 3 had nothing of tools, and no `dollars` or `steps` in a step.
FORMAT_VERSION = 4


class Said(TypedDict):
    role: str
    parts: list[str]  # the tables stood between these
    image: NotRequired[bool]
    example: NotRequired[int]  # the tables were those of this solved example
    tools: NotRequired[list[Tool]]  # these four are a message's own, as JSON
    tool_calls: NotRequired[list[ToolCall]]
    result_of: NotRequired[ToolCall]
    echo: NotRequired[str]


class RecordedStep(TypedDict):
    """A request and its reply. It has those fields of a `Reply` that are not their defaults."""

    prompt: list[int]  # places in the recording's messages
    hash: str
    status: NotRequired[Status]
    text: NotRequired[str]
    raw: NotRequired[str]
    error: NotRequired[str]
    prompt_tokens: NotRequired[int]
    reply_tokens: NotRequired[int]
    estimated: NotRequired[bool]
    cut: NotRequired[bool]
    seconds: NotRequired[float]
    tool_calls: NotRequired[list[ToolCall]]
    dollars: NotRequired[float]
    steps: NotRequired[list[tuple[str, str, str, str, str]]]


class Recording(TypedDict):
    """A transcript as it is stored and logged. `table_evals.api.transcripts` reads one for scoring."""

    format: int
    messages: list[Said]
    steps: list[RecordedStep]
    outcome: JsonObject
    method: NotRequired[str]  # the option's value, unless it is `direct`
    repeats: NotRequired[list["Recording"]]  # the item's other samples
    checksum: NotRequired[str]  # in a sample log


_DEFAULTS = {field.name: field.default for field in fields(Reply) if field.name != "echo"}  # a message keeps that
_OF_TOOLS = ("tools", "tool_calls", "result_of", "echo")


def _as_json(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def _split(message: Message, request: Request) -> tuple[tuple[str, ...], int | None]:
    """Return a message's parts around its tables, and the number of the example whose tables they are."""
    if request.tables and request.tables in message.content:
        return tuple(message.content.split(request.tables)), None
    for number, tables in enumerate(request.example_tables):
        if tables and tables in message.content:
            return tuple(message.content.split(tables)), number
    return (message.content,), None


class Recorder:
    def __init__(self) -> None:
        self._messages: dict[tuple[Message, bool, tuple[str, ...], int | None], int] = {}
        self.steps: list[RecordedStep] = []

    def add(self, call: Call, reply: Reply) -> None:
        prompt = []
        for message in call.messages:
            said = (
                replace(message, content="", image=None, raw=False),
                bool(message.image),
                *_split(message, call.request),
            )
            prompt.append(self._messages.setdefault(said, len(self._messages)))
        step: Any = {name: value for name, usual in _DEFAULTS.items() if (value := getattr(reply, name)) != usual}
        if reply.raw == reply.text:
            step.pop("raw", None)
        step |= {name: _as_json(step[name]) for name in ("tool_calls", "steps") if name in step}
        self.steps.append({"prompt": prompt, "hash": call.key[:32]} | step)

    def finish(self, outcome: JsonObject) -> Recording:
        messages = []
        for message, has_image, parts, example in self._messages:
            of_tools: Any = {name: _as_json(value) for name in _OF_TOOLS if (value := getattr(message, name))}
            said = Said(role=message.role, parts=list(parts))
            said.update(of_tools)
            if has_image:
                said["image"] = True
            if example is not None:
                said["example"] = example
            messages.append(said)
        return {"format": FORMAT_VERSION, "messages": messages, "steps": self.steps, "outcome": outcome}


def joined(samples: Sequence[Recording], method: str) -> Recording:
    """Return one recording for all samples of an item."""
    first, *others = (sample.copy() for sample in samples)
    if method != "direct":
        for sample in (first, *others):
            sample["method"] = method
    if others:
        first["repeats"] = others
    return first


def samples_in(transcript: Recording) -> list[Recording]:
    return [transcript, *transcript.get("repeats", ())]


def replies(transcript: Recording) -> list[Reply]:
    found = []
    for step in transcript["steps"]:
        given: Any = {name: value for name, value in step.items() if name in _DEFAULTS}
        if "error" in given:  # a log of an earlier release may hold a key
            given["error"] = redact(given["error"])
        given["tool_calls"] = msgspec.convert(given.get("tool_calls", ()), tuple[ToolCall, ...])
        given["steps"] = tuple(map(tuple, given.get("steps", ())))
        found.append(Reply(**{"raw": step.get("text", "")} | given))
    return found


def prompts(
    transcript: Recording, tables: str, image: bytes | None = None, example_tables: Sequence[str] = ()
) -> Iterator[Messages]:
    """Yield each step's messages, with `tables` wherever the tables stood, and likewise for each example's."""
    examples = dict(enumerate(example_tables))
    messages = []
    for entry in transcript["messages"]:
        between = examples.get(entry["example"], "[tables of an example]") if "example" in entry else tables
        message = msgspec.convert({**entry, "content": "", "image": None}, Message)
        shown = image if entry.get("image") else None
        messages.append(replace(message, content=between.join(entry["parts"]), image=shown))
    for step in transcript["steps"]:
        yield tuple(messages[index] for index in step["prompt"])


def rebuild(
    transcript: Recording, tables: str, image: bytes | None = None, example_tables: Sequence[str] = ()
) -> list[Messages]:
    """Return each prompt exactly as it was sent, given the item's whole tables."""
    if kept := transcript["outcome"].get("truncated"):
        tables = tables[: kept[0]] + tables[len(tables) - kept[1] :]
    rebuilt = list(prompts(transcript, tables, image, example_tables))
    if [prompt_hash(messages) for messages in rebuilt] != [step["hash"] for step in transcript["steps"]]:
        raise DataError("The tables at hand are not the ones that this run used. Compare the run's signature.")
    return rebuilt
