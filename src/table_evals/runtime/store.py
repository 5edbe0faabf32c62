"""The resume store: finished replies, kept under the model's identity, the prompt and the settings.

A folder per model holds append-only JSON Lines files, one per process, so that ranks and shards can share it
on any file system. A line that a kill left half written is passed over.
"""

import json
import logging
import os
import threading
import time
from collections.abc import MutableMapping
from pathlib import Path
from typing import IO, Any

from table_evals.data.files import check_version, digest

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


class Store:
    """Always remembers within a run. With a folder it also resumes; `mirror` is lm-eval's `--use_cache`."""

    def __init__(
        self, identity: Any, folder: Path | None = None, mirror: MutableMapping[str, Any] | None = None
    ) -> None:
        self._model = digest(identity, 24)
        self.folder = folder / "resume" / self._model if folder else None
        self._mirror, self._lock = mirror, threading.Lock()
        self._file: IO[str] | None = None
        self._entries: dict[str, Any] = {}
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
            for path in sorted(self.folder.glob("*.jsonl")):
                self._load(path)
        self.loaded = len(self._entries)

    def _load(self, path: Path) -> None:
        damaged = 0
        with path.open("rb") as lines:
            for line in lines:
                try:
                    entry = json.loads(line)
                    version, key, value = entry["format"], entry.get("key"), entry.get("value")
                except (ValueError, KeyError, TypeError):
                    damaged += 1
                    continue
                check_version(version, FORMAT_VERSION, path)
                self._entries[key] = value
        if damaged:
            log.warning("%s: %d half-written lines were skipped. Those requests are sent again.", path, damaged)

    def _mirror_key(self, key: str) -> str:
        return f"table_evals/{FORMAT_VERSION}/{self._model}/{key}"

    def get(self, key: str) -> Any:
        if key not in self._entries and self._mirror is not None:
            return self._mirror.get(self._mirror_key(key))
        return self._entries.get(key)

    def put(self, key: str, value: Any, *, sampled: bool = False) -> None:
        with self._lock:
            self._entries[key] = value
            if self._mirror is not None and not sampled:  # as in lm-eval, which caches greedy replies only
                self._mirror[self._mirror_key(key)] = value
            if self.folder:
                if self._file is None:
                    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}.jsonl"
                    self._file = (self.folder / name).open("a", encoding="utf-8")
                self._file.write(json.dumps({"format": FORMAT_VERSION, "key": key, "value": value}) + "\n")
                self._file.flush()

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()
                self._file = None
            if commit := getattr(self._mirror, "commit", None):
                commit()
