"""An episode's record, as JSON: every message once and without its tables, every reply, and the outcome."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from table_evals.errors import DataError
from table_evals.runtime.backend import Call
from table_evals.runtime.episode import Message, Messages, Outcome, Reply
from table_evals.runtime.model import prompt_hash

FORMAT_VERSION = 2  # version 1 had no checksum in sample logs, and no status `refused`

Transcript = dict[str, Any]

_DEFAULTS = {field.name: field.default for field in fields(Reply)}


class Recorder:
    def __init__(self) -> None:
        self._messages: dict[tuple[str, bool, tuple[str, ...]], int] = {}
        self.steps: list[dict[str, Any]] = []

    def add(self, call: Call, reply: Reply) -> None:
        tables, prompt = call.request.tables, []
        for message in call.messages:
            parts = tuple(message.content.split(tables)) if tables else (message.content,)
            prompt.append(self._messages.setdefault((message.role, bool(message.image), parts), len(self._messages)))
        step = {name: value for name, usual in _DEFAULTS.items() if (value := getattr(reply, name)) != usual}
        if reply.raw == reply.text:
            step.pop("raw", None)
        self.steps.append({"prompt": prompt, "hash": call.key[:32]} | step)

    def finish(self, outcome: Outcome) -> Transcript:
        messages = [
            {"role": role, "parts": list(parts)} | ({"image": True} if image else {})
            for role, image, parts in self._messages
        ]
        return {"format": FORMAT_VERSION, "messages": messages, "steps": self.steps, "outcome": outcome}


def replies(transcript: Transcript) -> list[Reply]:
    return [
        Reply(**{"raw": step.get("text", "")} | {name: step[name] for name in _DEFAULTS if name in step})
        for step in transcript["steps"]
    ]


def prompts(transcript: Transcript, tables: str, image: bytes | None = None) -> Iterator[Messages]:
    """Yield each step's messages, with `tables` wherever the tables stood."""
    messages = [
        Message(entry["role"], tables.join(entry["parts"]), image if entry.get("image") else None)
        for entry in transcript["messages"]
    ]
    for step in transcript["steps"]:
        yield tuple(messages[index] for index in step["prompt"])


def rebuild(transcript: Transcript, tables: str, image: bytes | None = None) -> list[Messages]:
    """Return each prompt exactly as it was sent, given the item's whole tables."""
    if kept := transcript["outcome"].get("truncated"):
        tables = tables[: kept[0]] + tables[len(tables) - kept[1] :]
    rebuilt = list(prompts(transcript, tables, image))
    if [prompt_hash(messages) for messages in rebuilt] != [step["hash"] for step in transcript["steps"]]:
        raise DataError("The tables at hand are not the ones that this run used. Compare the run's signature.")
    return rebuilt
