"""Stores each text and each table of the page once, and compresses them."""

import base64
import gzip
import json
from collections.abc import Hashable
from typing import Generic, TypeVar

from table_evals.files import JsonObject, digest
from table_evals.tables.table import Table

Pooled = TypeVar("Pooled", bound=Hashable)
PackedPosition = tuple[int, int]  # of a stored table: its chunk, and its place in that

MOST_CELLS = 2_000_000  # of one table in the page
MOST_CHARACTERS = 200_000_000  # of all tables, before compression
_FIRST_ROWS = 1000  # of a table that is past either limit
_CHUNK = 1_000_000  # characters of tables that the browser unpacks together


def as_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def packed(text: str) -> str:
    """Base 64 also leaves no way for a reply to close the element that holds it."""
    return base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()


class Pool(Generic[Pooled]):
    """Numbers each different value."""

    def __init__(self) -> None:
        self._numbers: dict[Pooled, int] = {}

    def __call__(self, value: Pooled) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    def values(self) -> list[Pooled]:
        return list(self._numbers)


class TableStore:
    """Tables in chunks, so that the browser unpacks only those near the one that it shows."""

    def __init__(self) -> None:
        self._chunks: list[str] = []
        self._open: list[str] = []
        self._open_size = 0
        self._places: dict[str, PackedPosition] = {}
        self._size = 0

    def _add(self, record: JsonObject) -> PackedPosition:
        text = as_json(record)
        key = digest(text, 24)
        if key not in self._places:
            self._places[key] = (len(self._chunks), len(self._open))
            self._open.append(text)
            self._size += len(text)
            self._open_size += len(text)
            if self._open_size > _CHUNK:
                self._close()
        return self._places[key]

    def _close(self) -> None:
        self._chunks.append(packed(f"[{','.join(self._open)}]"))
        self._open = []
        self._open_size = 0

    def grid(self, table: Table) -> PackedPosition:
        """Store a table, and return its chunk and its place in that."""
        is_whole = len(table.rows) * len(table.rows[0]) <= MOST_CELLS and self._size <= MOST_CHARACTERS
        rows = table.rows if is_whole else table.rows[:_FIRST_ROWS]
        return self._add(
            {
                "name": table.name,
                "title": table.title,
                "rows": rows,
                "leftOut": len(table.rows) - len(rows),
                "headerRows": table.header_rows,
                "spans": [(*place, *size) for place, size in table.spans.items()],
            }
        )

    def text(self, text: str) -> PackedPosition:
        """Store a table that has no cells."""
        return self._add({"text": text})

    def chunks(self) -> list[str]:
        if self._open:
            self._close()
        return self._chunks
