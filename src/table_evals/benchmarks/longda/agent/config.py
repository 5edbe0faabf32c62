"""The agent's settings, and the reader of the authors' config file."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from table_evals.api import InputError
from table_evals.files import JsonObject, digest
from table_evals.records import read_config

log = logging.getLogger(__name__)

TOOLS = ("answer", "notes", "prompt", "save_code", "read_doc", "search_doc", "retriever")
_RETRIEVER = {"chunk_size": 500, "chunk_overlap": 100, "max_matches": 5, "context_chars": 200}
_SEARCH = {"max_matches": 5, "context_chars": 150}


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentConfig:
    instructions: str
    tools: tuple[str, ...] = TOOLS
    max_steps: int = 100  # as in the authors' example. A config file that does not say means 50, as it does there
    retriever: dict[str, int] = field(default_factory=_RETRIEVER.copy)
    search: dict[str, int] = field(default_factory=_SEARCH.copy)
    has_authors_tools: bool = False
    rpm: float | None = None
    model_id: str | None = None
    api_base: str | None = None
    api_key: str | None = field(default=None, repr=False)

    @property
    def signature(self) -> str:
        return digest([self.instructions, sorted(self.tools), self.retriever, self.search], 8)


def _section(document: Any, key: str, path: Path) -> JsonObject:
    section = (document.get(key) if key else document) or {}
    if not isinstance(section, dict):
        raise InputError(f"{path}: {key or 'the file'} must be a mapping of keys to values.")
    return {str(name).strip().lower(): value for name, value in section.items() if value is not None}


def _whole(value: Any, key: str, path: Path, least: int) -> int:
    if isinstance(value, bool) or not str(value).strip().removeprefix("-").isdecimal() or int(value) < least:
        raise InputError(f"{path}: {key} must be a whole number, {least} or more, but is {value!r}.")
    return int(value)


def _numbers(document: Any, key: str, usual: dict[str, int], path: Path) -> dict[str, int]:
    given = usual | _section(document, key, path)
    return {name: _whole(given[name], f"{key}.{name}", path, 1 if name == "chunk_size" else -1) for name in usual}


def load(path: Path | None, max_steps: int | None = None, instructions: str = "") -> AgentConfig:
    """Read a config file, ignoring unknown keys. With no file, all tools are on and `instructions` apply."""
    if path is None:
        return AgentConfig(instructions=instructions, max_steps=max_steps or 100)
    document = _section(read_config(path), "", path)
    model, named = _section(document, "model", path), document.get("enabled_tools", [])
    tools = [str(name).strip() for name in named] if isinstance(named, list) else []
    for name in sorted(set(tools) - set(TOOLS)):
        log.warning("%s: the unknown tool %r is skipped. Known tools: %s.", path, name, ", ".join(TOOLS))
    if "answer" not in tools:
        raise InputError(f"{path}: enabled_tools must be a list that includes `answer`, or nothing can be scored.")
    retriever = _numbers(document, "retriever_defaults", _RETRIEVER, path)
    if not 0 <= retriever["chunk_overlap"] < retriever["chunk_size"]:
        raise InputError(f"{path}: retriever_defaults.chunk_overlap must be 0 or more, and less than chunk_size.")
    model |= {
        key: value for key in ("id", "api_key", "api_base") if (value := os.environ.get(f"AGENT_MODEL_{key.upper()}"))
    }
    rpm = model.get("rpm")
    return AgentConfig(
        instructions=str(document.get("instructions", "")),
        tools=tuple(name for name in TOOLS if name in tools),
        max_steps=max_steps or _whole(document.get("max_steps", 50), "max_steps", path, 1),
        retriever=retriever,
        search=_numbers(document, "search_defaults", _SEARCH, path),
        rpm=rpm if isinstance(rpm, float) and rpm > 0 else _whole(rpm or 0, "model.rpm", path, 0) or None,
        model_id=model.get("id"),
        api_base=model.get("api_base"),
        api_key=model.get("api_key"),
    )
