"""The resume store: finished replies, kept under the model's identity, the prompt and the settings.

A folder per model holds append-only JSON Lines files, one per process, so that ranks and shards can share it
on any file system. A line that a kill left half written, or that fails its checksum, is passed over. Only the place of
each line is kept in memory, since a thinking model's replies can take gigabytes.
"""

import json
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

from table_evals.files import JsonObject, check_version, digest

log = logging.getLogger(__name__)

FORMAT_VERSION = 2  # version 1 had no checksum, and could hold a server's error as a blank reply
_GENERATION = "generation"  # the key of the number of times that the server's weights were found to have changed


@dataclass(frozen=True, slots=True, kw_only=True)
class _StoredLine:
    """One line of a store's file."""

    format: int
    key: str
    value: JsonObject | None  # None withdraws what an earlier line stored under the key
    served: str | None  # a hash of the weights that gave the reply; None if no server named them


class _FileOffset(NamedTuple):
    path: Path
    offset: int


def _checksum(key: Any, value: Any) -> str:
    return digest([key, value], 16)


def _has_a_blank(value: Any) -> bool:
    """Say whether a reply, or any step of an agent's transcript, is a blank that nothing explains."""
    if "steps" in value:
        return any(not step.get("text", "").strip() and "status" not in step for step in value["steps"])
    return not value.get("text", "").strip() and not (value.get("thinking") and value.get("cut"))


def _parse(line: bytes, path: Path) -> _StoredLine | None:
    """Return a line's entry, or None if it is damaged."""
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(entry, dict) or not isinstance(entry.get("format"), int):
        return None
    check_version(entry["format"], FORMAT_VERSION, path)
    key = entry.get("key")
    value = entry.get("value")
    if entry["format"] == 1 and "checksum" not in entry:
        is_sound = isinstance(key, str) and isinstance(value, dict)
    else:
        is_sound = entry.get("checksum") == _checksum(key, value)
    if not is_sound:
        return None
    return _StoredLine(format=entry["format"], key=entry["key"], value=value, served=entry.get("served"))


def _entries_in(path: Path) -> Iterator[tuple[_FileOffset, _StoredLine]]:
    offset = 0
    damaged = 0
    with path.open("rb") as lines:
        for line in lines:
            entry = _parse(line, path) if line.strip() else None
            if entry:
                yield _FileOffset(path, offset), entry
            elif line.strip():
                damaged += 1
            offset += len(line)
    if damaged:
        log.warning(
            "%s: lines that are half written, or fail their checksum: %d. Those requests are sent again, "
            "unless a later line has their replies.",
            *(path, damaged),
        )


class Store:
    """Always remembers within a run. With a folder it also resumes; `mirror` is lm-eval's `--use_cache`."""

    def __init__(
        self,
        identity: Any,
        folder: Path | None = None,
        mirror: MutableMapping[str, JsonObject | None] | None = None,
        served: str | None = None,
    ) -> None:
        """`served` is the weights that a server says it has. Replies that it gave with others are not used."""
        self._model = digest(identity, 24)
        self._served = served and digest(served)
        self.folder = folder / "resume" / self._model if folder else None
        self._mirror = mirror
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._entries: dict[str, _FileOffset | JsonObject | None] = {}
        self._checked: set[str] = set()  # the keys of entries in the present format
        self._fresh: dict[str, bool] = {}  # the keys that this process stored, and whether each was sampled
        self._writers: dict[Path, int] = {}
        self.rechecked_from = math.inf  # the replies of this writer and all later ones are known to be the server's
        self.generation = 0
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._load(self.folder)
        self.generation = (self.get(_GENERATION) or {}).get(_GENERATION, 0)

    def _load(self, folder: Path) -> None:
        blanks = set()
        others = set()
        for path in sorted(folder.glob("*.jsonl"), key=lambda path: (path.name[:-15], path.stat().st_mtime_ns)):
            self._writers[path] = len(self._writers)
            for place, entry in _entries_in(path):
                if entry.format == 1 and _has_a_blank(entry.value):
                    blanks.add(entry.key)
                elif entry.served not in (None, self._served):
                    others.add(entry.key)
                else:
                    self._keep(entry.key, place, checked=entry.format > 1)
        if unused := len(others - self._entries.keys()):
            log.warning(
                "%d stored replies are not used: the server no longer names the weights that gave them.", unused
            )
        if unanswered := len(blanks - self._entries.keys()):
            log.warning(
                "%d blank replies in an older store may be a server's errors. They are asked again.", unanswered
            )

    def _keep(self, key: str, value: _FileOffset | JsonObject | None, *, checked: bool) -> None:
        if checked:
            self._checked.add(key)
        if checked or key not in self._checked:
            self._entries[key] = value

    def _whole_key(self, key: str) -> str:
        return f"{self.generation}/{key}" if self.generation and key != _GENERATION else key

    def _mirror_key(self, key: str) -> str:
        return f"table_evals/{FORMAT_VERSION}/{self._model}/{self._served}/{key}"

    def _value(self, whole_key: str) -> Any:
        found = self._entries.get(whole_key)
        if not isinstance(found, _FileOffset):
            return found
        with found.path.open("rb") as file:
            file.seek(found.offset)
            entry = _parse(file.readline(), found.path)
        return entry.value if entry and entry.key == whole_key else None

    def get(self, key: str) -> Any:
        """Return what is stored under a key, or None."""
        key = self._whole_key(key)
        if key in self._entries or self._mirror is None:
            return self._value(key)
        if self._mirror_key(key) in self._mirror:
            self._keep(key, self._mirror[self._mirror_key(key)], checked=True)
            return self._entries[key]
        old = self._mirror.get(f"table_evals/1/{self._model}/{key}")
        return None if old is None or _has_a_blank(old) else old

    def is_checked(self, key: str) -> bool:
        """Say whether an entry passed today's checks of a server's answer when it was stored."""
        return self._whole_key(key) in self._checked

    def written_by(self, key: str) -> int:
        """Return the number of the process that stored an entry. The first, and lm-eval's cache, is 0."""
        found = self._entries.get(self._whole_key(key))
        return self._writers.get(found.path, 0) if isinstance(found, _FileOffset) else 0

    def is_fresh(self, key: str) -> bool:
        """Say whether an entry was stored since this store was opened."""
        return key in self._fresh

    def put(self, key: str, value: Any, *, sampled: bool = False) -> None:
        with self._lock:
            self._fresh[key] = sampled
            self._put(self._whole_key(key), value, sampled)

    def _put(self, whole_key: str, value: Any, sampled: bool) -> None:
        if self._mirror is not None and not sampled:  # as in lm-eval, which caches greedy replies only
            self._mirror[self._mirror_key(whole_key)] = value
        self._keep(whole_key, self._append(self.folder, whole_key, value) if self.folder else value, checked=True)

    def _append(self, folder: Path, key: str, value: Any) -> _FileOffset:
        if self._file is None:
            # Later files must sort later in any time zone, and after those that are named by local time.
            name = f"utc-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(4).hex()}.jsonl"
            self._file = (folder / name).open("ab")
        value = json.loads(json.dumps(value))  # as it will be read: JSON's keys are texts, and sort as such
        entry = {"format": FORMAT_VERSION, "key": key, "value": value, "checksum": _checksum(key, value)}
        if self._served:
            entry["served"] = self._served
        place = _FileOffset(Path(self._file.name), self._file.tell())
        self._file.write(json.dumps(entry).encode() + b"\n")
        self._file.flush()
        return place

    def start_generation(self) -> None:
        """Set aside all that other processes stored, also for later runs: it came from other weights."""
        with self._lock:
            earlier = {key: self._whole_key(key) for key in self._fresh}
            self.generation += 1
            self._put(_GENERATION, {_GENERATION: self.generation}, sampled=False)
            for key, sampled in self._fresh.items():
                value = self._value(earlier[key])
                if value and "steps" not in value:  # an agent's transcript may hold stored replies too
                    self._put(self._whole_key(key), value, sampled)

    def forget(self, is_wrong: Callable[[Any], bool]) -> None:
        """Withdraw entries, also for later runs."""
        with self._lock:
            for key in list(self._entries):
                value = self._value(key)
                if value is not None and is_wrong(value):
                    self._put(key, None, sampled=False)

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()
                self._file = None
            if commit := getattr(self._mirror, "commit", None):
                commit()
