"""A question's tables. A reference reads nothing until it is asked for text, cells or a picture."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from table_evals.databases.from_tables import TypedTable
from table_evals.databases.parts import DatabasePart
from table_evals.errors import InputError, choose
from table_evals.files import digest
from table_evals.tables import lossless
from table_evals.tables.image import render_png
from table_evals.tables.nesting import column_paths, unmerged
from table_evals.tables.read.files import read_tables
from table_evals.tables.table import Table, read_bytes


class TableRef(ABC):
    """A table that has not been read yet. Use `FileTable`, `GridTable` or `TextTable`, or write a subclass.

    A subclass needs `key` and `grids`. It may override `text` and `image`, where it has renderings of its own.
    """

    @property
    @abstractmethod
    def key(self) -> str:
        """A text that references share only if they show the same table.

        A table is rendered once for each key, and the questions with one key are asked together.
        """

    @abstractmethod
    def grids(self) -> list[Table]:
        """Read the cells. There are several tables where a file has several, as a workbook has sheets."""

    def grid(self) -> Table:
        """Read the cells of the one table. It is an error if there are several."""
        grids = self.grids()
        if len(grids) != 1:
            raise InputError(f"{self.key} holds {len(grids)} tables, where one is expected. Name a sheet.")
        return grids[0]

    def own_texts(self) -> Sequence[str]:
        """Return the renderings that its authors published, if it has any. They may differ from its cells."""
        return ()

    def typed_tables(self) -> Sequence[Table | TypedTable]:
        """Read the cells for a program. Those that are only text are then given their types."""
        return self.grids()

    def text(self, format: str = "md") -> str:
        """Return the table as a prompt shows it: its name, its cells in this format, and a blank line."""
        choose("format", format, lossless.FORMATS)
        return "".join(self.render(grid, format) for grid in self.grids())

    def render(self, grid: Table, format: str) -> str:
        """Return cells in this table's style. They are its own, or its own after a perturbation."""
        return lossless.render(grid, format)

    def image(self) -> bytes:
        """Return the table as a PNG or JPEG file."""
        return render_png(self.grids())

    def fingerprint(self) -> str:
        """Return a text that changes whenever the table does, for the revision of a corpus that names none."""
        return digest([repr(grid) for grid in self.grids()])


@dataclass(frozen=True)
class FileTable(TableRef):
    """A file of any type that question sets take, such as CSV, Excel, HTML or Parquet."""

    path: Path
    encoding: str | None = None  # None: it is detected
    sheet: str | None = None  # of a workbook, or a database's table. None: all of them
    range: str | None = None  # of a workbook's cells, such as B2:F40
    header: int | None = None  # its number of rows, 0 for none. None: it is detected

    @property
    def key(self) -> str:
        parts = [str(self.path)]
        for name, value in (
            ("encoding", self.encoding),
            ("sheet", self.sheet),
            ("range", self.range),
            ("header", self.header),
        ):
            if value or value == 0:
                parts.append(f"{name} {value!r}")
        return ", ".join(parts)

    def grids(self) -> list[Table]:
        path = Path(self.path)
        return read_tables(path, encoding=self.encoding, sheet=self.sheet, cell_range=self.range, header=self.header)

    def fingerprint(self) -> str:
        header = [] if self.header is None else [self.header]
        return digest([digest(read_bytes(Path(self.path))), self.encoding, self.sheet, self.range, *header])


@dataclass(frozen=True)
class DatabaseTables(TableRef):
    """The tables of a database. Under `method=sql` it is queried as it is, and they are never read whole."""

    part: DatabasePart

    @property
    def key(self) -> str:
        return self.part.key

    def grids(self) -> list[Table]:
        return self.part.grids()

    def typed_tables(self) -> Sequence[Table | TypedTable]:
        return self.part.typed_tables(self.part.with_rows)

    def fingerprint(self) -> str:
        return digest([self.part.database.fingerprint(), self.part.names, self.part.exclude])


@dataclass(frozen=True)
class GridTable(TableRef):
    """Cells that are in memory already: `GridTable(Table("towns", [["town", "people"], ["Oslo", "709,037"]]))`."""

    table: Table

    def __post_init__(self) -> None:
        if not isinstance(self.table, Table):
            raise InputError("GridTable takes a Table, as in GridTable(Table(name, rows)).")
        rows = self.table.rows
        is_text = all(isinstance(row, list | tuple) and all(isinstance(cell, str) for cell in row) for row in rows)
        if not is_text or len({len(row) for row in rows}) != 1:
            raise InputError(
                f"The table {self.table.name} must be rows of one length, with text in every cell. Each row is a "
                "list, and the header comes first."
            )

    @cached_property
    def key(self) -> str:
        return f"{self.table.name} {digest(repr(self.table))}"

    def grids(self) -> list[Table]:
        return [self.table]


@dataclass(frozen=True)
class NestedTable(GridTable):
    """Cells with a header of several levels.

    HTML and pictures show its merged cells. The other formats have one row of names, so there each column is named by
    its whole path, as in `Sales / Q1`, and a merged cell's text stands in each place that it covers.
    """

    def render(self, grid: Table, format: str) -> str:
        if format == "html":
            return super().render(grid, format)
        flat = unmerged(grid)
        rows = [column_paths(flat), *flat.rows[flat.header_rows :]]
        return super().render(replace(flat, rows=rows, header_rows=1), format)


@dataclass(frozen=True)
class TextTable(TableRef):
    """A table that exists only as text, such as a paper's LaTeX. It is shown as it is, and has no cells."""

    content: str
    format: str  # the one that it is written in. Its task must fix the same: `TaskSpec(name, {"format": ...})`

    @cached_property
    def key(self) -> str:
        return digest(self.content)

    def grids(self) -> list[Table]:
        raise InputError(f"This task's tables exist only as {self.format} text, and cannot be shown in another way.")

    def text(self, format: str = "md") -> str:
        return self.content if format == self.format else super().text(format)

    def fingerprint(self) -> str:
        return self.key
