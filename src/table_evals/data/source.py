"""A benchmark's upstream files: the user's copy in `TABLE_EVALS_DATA`, or else pinned downloads."""

import csv
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from table_evals.data.download import download
from table_evals.errors import DataError, InputError, MissingFile
from table_evals.files import blob_id, cache_folder, data_folder, digest
from table_evals.tables.table import TableError

log = logging.getLogger(__name__)

_offline = ContextVar("offline", default=False)
_warned: set[str] = set()


@contextmanager
def no_downloads() -> Iterator[None]:
    """Use only what is at hand, for work that can do without: scoring and reports."""
    token = _offline.set(True)
    try:
        yield
    finally:
        _offline.reset(token)


class Source:
    """Finds one benchmark's files, and keeps note of every way in which they are not the pinned ones."""

    def __init__(self, benchmark: str, repository: str, commit: str, blobs: Mapping[str, str]) -> None:
        self.benchmark, self.repository, self.commit, self.blobs = benchmark, repository, commit, blobs
        data = data_folder()
        if data and not data.is_dir():
            raise DataError(f"TABLE_EVALS_DATA is {data}, which is not a folder. Correct it or unset it.")
        own = data / benchmark if data else None
        self.local = bool(own and own.is_dir())
        self.root = own if own and self.local else cache_folder() / "downloads" / benchmark / commit[:12]
        self._marks: set[str] = set()
        self._changed: set[str] = set()

    @property
    def may_download(self) -> bool:
        return not self.local and not _offline.get()

    @property
    def is_pinned(self) -> bool:
        """Whether all files that were asked for so far are the pinned ones."""
        return not self._marks

    @property
    def revision(self) -> str:
        changed = f"unpinned-{digest(sorted(self._changed), 8)}"
        return "+".join([self.commit[:7], *(changed if mark == "unpinned" else mark for mark in sorted(self._marks))])

    def url(self, name: str, usual: str | None = None) -> str:
        if mirror := os.environ.get("TABLE_EVALS_MIRROR"):
            return f"{mirror.rstrip('/')}/{self.benchmark}/{quote(name)}"
        return usual or f"https://raw.githubusercontent.com/{self.repository}/{self.commit}/{quote(name)}"

    def advice(self, name: str) -> str:
        return (
            f"Get it from https://github.com/{self.repository} at commit {self.commit[:7]} and put it at "
            f"$TABLE_EVALS_DATA/{self.benchmark}/{name}"
            + (", or unset TABLE_EVALS_DATA to download it." if self.local else ".")
        )

    def mark(self, mark: str, warning: str | None = None) -> None:
        """Put `mark` in the signature, and warn once."""
        self._marks.add(mark)
        if warning and warning not in _warned and not _offline.get():
            _warned.add(warning)
            log.warning("%s", warning)

    def differs(self, content: str, warning: str) -> None:
        self._changed.add(content)
        self.mark("unpinned", warning)

    def find(self, name: str) -> Path | None:
        """Return a pinned file, downloading it if need be, or None if it is not at hand."""
        path, pinned = self.root / name, self.blobs[name]
        if self.may_download and not (path.is_file() and blob_id(path) == pinned):
            download(self.url(name), path, pinned, self.advice(name), title=f"{self.benchmark}: {path.name}")
        elif not path.is_file():
            return None
        elif (found := blob_id(path)) != pinned:
            self.differs(found, f"{path} differs from the pinned file. Scores may not be comparable.")
        return path

    def get(self, name: str) -> Path:
        if path := self.find(name):
            return path
        raise self.missing(name)

    def missing(self, name: str) -> MissingFile:
        return MissingFile(f"{self.root / name} is missing. {self.advice(name)}")

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """Find a file and yield it, as `blaming` does."""
        self.get(name)
        with self.blaming(name) as path:
            yield path

    @contextmanager
    def blaming(self, name: str) -> Iterator[Path]:
        """Yield a file that has been found, and report any fault in reading it as damage to that file."""
        path = self.root / name
        try:
            yield path
        except (DataError, InputError, TableError) as error:
            named = str(error) if path.name in str(error) else f"{path} is damaged: {error}"
            raise DataError(f"{named} {self.advice(name)}") from None
        except (KeyError, TypeError, ValueError, IndexError, AttributeError, csv.Error) as error:
            raise DataError(f"{path} is damaged: {error!r}. {self.advice(name)}") from None


T = TypeVar("T")


def at_hand(read: Callable[[], T]) -> T | None:
    """Return benchmark data that adds to a result, if it is on this machine."""
    with no_downloads(), suppress(DataError):
        return read()
    return None
