"""An episode's record, as JSON: every message once and without its tables, every reply, and the outcome."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any, NotRequired, TypedDict

from table_evals.data.files import JsonObject
from table_evals.errors import DataError
from table_evals.runtime.backend import Call
from table_evals.runtime.episode import Message, Messages, Reply, Status
from table_evals.runtime.model import prompt_hash

FORMAT_VERSION = 2  # version 1 had no checksum in sample logs, and no status `refused`


class Said(TypedDict):
    role: str
    parts: list[str]  # the tables stood between these
    image: NotRequired[bool]


class Step(TypedDict):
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


class Recording(TypedDict):
    """A transcript as it is stored and logged. `table_evals.api.transcripts` reads one for scoring."""

    format: int
    messages: list[Said]
    steps: list[Step]
    outcome: JsonObject
    checksum: NotRequired[str]  # in a sample log


_DEFAULTS = {field.name: field.default for field in fields(Reply)}


class Recorder:
    def __init__(self) -> None:
        self._messages: dict[tuple[str, bool, tuple[str, ...]], int] = {}
        self.steps: list[Step] = []

    def add(self, call: Call, reply: Reply) -> None:
        tables, prompt = call.request.tables, []
        for message in call.messages:
            parts = tuple(message.content.split(tables)) if tables else (message.content,)
            prompt.append(self._messages.setdefault((message.role, bool(message.image), parts), len(self._messages)))
        step: Any = {name: value for name, usual in _DEFAULTS.items() if (value := getattr(reply, name)) != usual}
        if reply.raw == reply.text:
            step.pop("raw", None)
        self.steps.append({"prompt": prompt, "hash": call.key[:32]} | step)

    def finish(self, outcome: JsonObject) -> Recording:
        messages = []
        for role, has_image, parts in self._messages:
            said = Said(role=role, parts=list(parts))
            if has_image:
                said["image"] = True
            messages.append(said)
        return {"format": FORMAT_VERSION, "messages": messages, "steps": self.steps, "outcome": outcome}


def replies(transcript: Recording) -> list[Reply]:
    found = []
    for step in transcript["steps"]:
        given: Any = {name: value for name, value in step.items() if name in _DEFAULTS}
        found.append(Reply(**{"raw": step.get("text", "")} | given))
    return found


def prompts(transcript: Recording, tables: str, image: bytes | None = None) -> Iterator[Messages]:
    """Yield each step's messages, with `tables` wherever the tables stood."""
    messages = [
        Message(entry["role"], tables.join(entry["parts"]), image if entry.get("image") else None)
        for entry in transcript["messages"]
    ]
    for step in transcript["steps"]:
        yield tuple(messages[index] for index in step["prompt"])


def rebuild(transcript: Recording, tables: str, image: bytes | None = None) -> list[Messages]:
    """Return each prompt exactly as it was sent, given the item's whole tables."""
    if kept := transcript["outcome"].get("truncated"):
        tables = tables[: kept[0]] + tables[len(tables) - kept[1] :]
    rebuilt = list(prompts(transcript, tables, image))
    if [prompt_hash(messages) for messages in rebuilt] != [step["hash"] for step in transcript["steps"]]:
        raise DataError("The tables at hand are not the ones that this run used. Compare the run's signature.")
    return rebuilt
