"""Reads archives without trusting them: no links, no path that leaves the folder, no endless expansion."""

import gzip
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from table_evals.errors import DataError

MAX_MEMBER_BYTES = 512 * 2**20
MAX_TOTAL_BYTES = 8 * 2**30
MAX_MEMBERS = 200_000

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, RuntimeError)

_Member = tuple[str, int, Callable[[], bytes]]


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz"))


def _zip_entries(path: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            if not info.is_dir() and (info.external_attr >> 28) != 0o12:  # 0o12 marks a link
                yield info.filename, info.file_size, lambda info=info: archive.read(info)  # type: ignore[misc]


def _tar_entries(path: Path) -> Iterator[_Member]:
    with tarfile.open(path) as archive:
        for info in archive:
            if info.isfile() and (file := archive.extractfile(info)):
                yield info.name, info.size, file.read


def members(path: Path, wanted: Callable[[PurePosixPath], bool]) -> Iterator[tuple[PurePosixPath, bytes]]:
    """Yield the name and content of each plain file that is `wanted`."""
    total = 0
    try:
        entries = _zip_entries(path) if path.suffix.lower() == ".zip" else _tar_entries(path)
        for count, (raw_name, size, read) in enumerate(entries, 1):
            name = PurePosixPath(raw_name.replace("\\", "/"))
            if name.is_absolute() or ".." in name.parts or ":" in raw_name[:2]:
                raise DataError(f"{path} is unsafe: its member {raw_name!r} leads outside the archive.")
            if size > MAX_MEMBER_BYTES or (total := total + size) > MAX_TOTAL_BYTES or count > MAX_MEMBERS:
                raise DataError(
                    f"{path} unpacks past a limit: {MAX_MEMBER_BYTES >> 20} MiB a file, "
                    f"{MAX_TOTAL_BYTES >> 30} GiB in all, {MAX_MEMBERS:,} files."
                )
            if not name.name.startswith("._") and wanted(name):  # macOS adds a `._` twin of each file
                yield name, read()
    except _DAMAGE as error:
        raise DataError(f"{path} is damaged ({error}). Get the file again.") from None


def gunzip(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            data = file.read(MAX_MEMBER_BYTES + 1)
    except _DAMAGE as error:
        raise DataError(f"{path} is damaged ({error}). Get the file again.") from None
    if len(data) > MAX_MEMBER_BYTES:
        raise DataError(f"{path} unpacks to more than the limit of {MAX_MEMBER_BYTES >> 20} MiB.")
    return data
