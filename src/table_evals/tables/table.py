"""The table type, and the limits on what is read into one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path

MAX_FILE_BYTES = 256 * 2**20
MAX_CELLS = 5_000_000

Spans = Mapping[tuple[int, int], tuple[int, int]]


class TableError(ValueError):
    """A file cannot be read, or a table cannot be rendered. The message names the cause."""


class TooManyCells(TableError):
    """A program may still be able to read such a table."""


@dataclass(frozen=True, slots=True)
class Table:
    """A rectangle of text. A merged cell has its text in its first place, and the rest is empty."""

    name: str
    rows: Sequence[Sequence[str]]  # the header comes first
    title: str = ""
    spans: Spans = field(default_factory=dict)  # (row, column) of a merged cell: (height, width)
    header_rows: int = 1
    header_columns: int = 0
    name_in_database: str = field(default="", repr=False, compare=False)  # where the file's name does not tell it
    header_is_stated: bool = field(default=False, repr=False, compare=False)  # so its depth is never guessed
    # `nesting.unmerged` sets these two.
    is_unmerged: bool = field(default=False, repr=False)
    header_is_guessed: bool = field(default=False, repr=False)  # it was taken to have more rows than its file says

    def renamed(self, name: str) -> "Table":
        return replace(self, name=name)

    def cells(self) -> Iterator[tuple[int, int, int, int]]:
        """Yield the row, column, height and width of each cell that no merged cell covers."""
        covered: set[tuple[int, int]] = set()
        for r, row in enumerate(self.rows):
            for c in range(len(row)):
                if (r, c) not in covered:
                    height, width = self.spans.get((r, c), (1, 1))
                    if height * width > 1:
                        covered.update((r + down, c + over) for down in range(height) for over in range(width))
                    yield r, c, height, width


_raised_limit: ContextVar[int | None] = ContextVar("raised_limit", default=None)


@contextmanager
def cell_limit(cells: int) -> Iterator[None]:
    """Let the tables that are read inside this block have so many cells."""
    token = _raised_limit.set(cells)
    try:
        yield
    finally:
        _raised_limit.reset(token)


def most_cells() -> int:
    """Return the limit that holds now."""
    return _raised_limit.get() or MAX_CELLS


def check_cells(count: int, where: object) -> None:
    if count > most_cells():
        raise TooManyCells(f"{where}: more than the limit of {most_cells():,} cells. Split it into smaller tables.")


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if not path.is_file():
            raise TableError(f"{path}: no such file." if not path.exists() else f"{path} is not a file.")
        if (size := path.stat().st_size) > limit:
            raise TableError(f"{path} is too large: {size >> 20:,} MiB, and the limit is {limit >> 20:,} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise TableError(f"{path} cannot be read: {error.strerror}.") from None


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, for a message.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def check_unpacked(size: int, where: object) -> None:
    """Refuse a file whose cells take more bytes than a file may."""
    if size > MAX_FILE_BYTES:
        raise TableError(
            f"{where} unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MiB. Split it into smaller tables."
        )
