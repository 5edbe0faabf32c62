"""Renders each table of a task once."""

import zlib
from collections.abc import Sequence

from table_evals.api import TableRef
from table_evals.tables.image import render_png


class RenderedTables:
    """Keeps each text compressed, since a sweep's renderings would otherwise take gigabytes, and the last picture."""

    def __init__(self, table_format: str) -> None:
        self._format = table_format
        self._packed: dict[str, bytes] = {}
        self._last_text: tuple[list[str], str] = ([], "")
        self._last_picture: tuple[list[str], bytes] = ([], b"")

    def pack(self, table: TableRef) -> bytes:
        """Render a table, unless that has been done."""
        key = table.key
        if key not in self._packed:
            self._packed[key] = zlib.compress(table.text(self._format).encode(), 1)
        return self._packed[key]

    def text(self, tables: Sequence[TableRef]) -> str:
        """Return the tables' texts, one after another."""
        keys = [table.key for table in tables]
        if keys != self._last_text[0]:
            self._last_text = (keys, "".join(zlib.decompress(self.pack(table)).decode() for table in tables))
        return self._last_text[1]

    def picture(self, tables: Sequence[TableRef]) -> bytes:
        """Return one picture of all the tables."""
        keys = [table.key for table in tables]
        if keys != self._last_picture[0]:
            several = len(tables) != 1
            drawn = render_png([grid for table in tables for grid in table.grids()]) if several else tables[0].image()
            self._last_picture = (keys, drawn)
        return self._last_picture[1]
