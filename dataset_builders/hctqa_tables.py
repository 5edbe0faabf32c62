"""HCT-QA's tables, in the renderings that its authors made. Each archive is read when it is first needed."""

import re
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from table_evals.api import DataError, Table, TableRef
from table_evals.data.source import Source
from table_evals.dataset_builders import hctqa_files as files
from table_evals.tables import lossless
from table_evals.tables.read.csv.tables import read_plain

FORMATS = ("csv", "md", "html")
_COVERED = "__"  # in a real table's CSV: a place that a merged cell to its left or above it covers


def _with_merged_cells(name: str, rows: Sequence[Sequence[str]]) -> Table:
    """Each cell takes the free marks to its right, and then the rows of free marks under all of that."""
    free = {(r, c) for r, row in enumerate(rows) for c, cell in enumerate(row) if cell == _COVERED}
    spans = {}
    for r, c in ((r, c) for r, row in enumerate(rows) for c, cell in enumerate(row) if cell != _COVERED):
        height = 1
        width = 1
        while (r, c + width) in free:
            width += 1
        while all((r + height, c + over) in free for over in range(width)):
            height += 1
        if height * width > 1:
            spans[r, c] = (height, width)
            free -= {(r + down, c + over) for down in range(height) for over in range(width)}
    return Table(name, [["" if cell == _COVERED else cell for cell in row] for row in rows], spans=spans)


class Archives:
    """The tables of one subset. All are named by their `files.table_key`."""

    def __init__(self, source: Source, subset: str, wanted: Collection[str]) -> None:
        self.subset = subset
        self._source = source
        self._wanted = set(wanted)
        self._texts: dict[str, dict[str, str]] = {}

    def texts(self, table_format: str) -> dict[str, str]:
        if table_format not in self._texts:
            self._texts[table_format] = files.tables(self._source, self.subset, table_format, self._wanted)
        return self._texts[table_format]

    @cached_property
    def images(self) -> dict[str, Path]:
        return files.images(self._source) if self.subset == "real" else {}


@dataclass(frozen=True)
class HctTable(TableRef):
    id: str
    archives: Archives
    shipped: str | None = None  # the table as the authors' prompt has it, which then stands for its CSV

    @property
    def key(self) -> str:
        name = f"{self.archives.subset}/{self.id}"
        return name if self.shipped is None else f"{name} {zlib.crc32(self.shipped.encode()):08x}"

    def text(self, format: str = "md") -> str:
        if format == "csv" and self.shipped is not None:
            return self.shipped
        return self._their_text(format) if format in FORMATS else super().text(format)

    def own_texts(self) -> list[str]:
        """The authors' formats are separate transcriptions."""
        found = []
        for table_format in FORMATS:
            with suppress(DataError):  # its files are not at hand
                found.append(self.text(table_format))
        return found

    def _their_text(self, table_format: str) -> str:
        text = self.archives.texts(table_format).get(files.table_key(self.id))
        if text is None:
            raise DataError(f"HCT-QA's {table_format} tables at hand lack {self.id}. Get the files again.")
        return text

    def grids(self) -> list[Table]:
        name = re.sub(r"\W+", "_", files.table_key(self.id))  # in SQL, its `--` would start a comment
        given = read_plain(self._their_text("csv"), name, self.id)
        is_numbered = list(given.rows[0]) == [str(place) for place in range(len(given.rows[0]))]
        return [_with_merged_cells(name, given.rows[1:]) if is_numbered and given.rows[1:] else given]

    def render(self, grid: Table, format: str) -> str:
        return lossless.BODIES[format](grid) if format in FORMATS else super().render(grid, format)

    @property
    def image_file(self) -> Path | None:
        """The authors' picture of it, if there is one."""
        return self.archives.images.get(files.table_key(self.id))

    def image(self) -> bytes:
        return self.image_file.read_bytes() if self.image_file else super().image()
