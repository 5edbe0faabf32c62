"""Where our files go, and how they are written and named."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from table_evals.errors import InputError

# For the places where JSON or YAML is read or written, and for no other: inside, data travels in typed records.
JsonObject = dict[str, Any]


def cache_folder() -> Path:
    chosen = os.environ.get("TABLE_EVALS_CACHE")
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "table-evals"
    return Path(chosen or usual).expanduser().absolute()


def data_folder() -> Path | None:
    chosen = os.environ.get("TABLE_EVALS_DATA")
    return Path(chosen).expanduser().absolute() if chosen else None


def digest(value: Any, length: int = 12) -> str:
    """Return a short hash of bytes, or of anything that JSON can write."""
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True, default=str).encode()
    return hashlib.sha256(data).hexdigest()[:length]


def blob_id(path: Path) -> str:
    """Return what `git hash-object` prints, which is how upstream's files are pinned."""
    status = path.stat()
    return _blob_id(path, status.st_size, status.st_ino, status.st_ctime_ns)


@lru_cache(maxsize=2**14)
def _blob_id(path: Path, size: int, *_signs_of_change: int) -> str:
    header = b"blob %d\0" % size
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header, usedforsecurity=False)).hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to. It takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.part")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def once(folder: Path) -> Iterator[bool]:
    """Yield whether a cache folder still has to be filled. Other processes wait, and then find it done."""
    from filelock import FileLock

    if (done := folder / ".complete").exists():
        yield False
        return
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        yield not done.exists()
        done.touch()


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def inside(folder: Path, name: str, where: object) -> Path:
    """Return `folder / name`, unless that leaves the folder, by `..`, a root or a link."""
    path = folder / name.replace("\\", "/")
    if "\0" in name or not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{where}: the path {name!r} leads outside {folder}. Put the file inside that folder.")
    return path


def claim_folder(folder: Path, *, force: bool) -> None:
    """Make an output folder, refusing one that holds anything unless `force` is set."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    if not force and folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder, or pass --force to write into it.")
    folder.mkdir(parents=True, exist_ok=True)


def check_version(found: object, known: int, where: object) -> None:
    if not isinstance(found, int) or found > known:
        raise InputError(
            f"{where} has format version {found!r}, and this release reads up to {known}. Upgrade table-evals."
        )


def package_folder(name: str) -> Path:
    """Return one of the folders installed beside the core, such as `prompts`. Nothing in it is imported."""
    found = find_spec(f"table_evals.{name}")
    assert found and found.submodule_search_locations, f"table_evals.{name} is not installed"
    return Path(found.submodule_search_locations[0])
