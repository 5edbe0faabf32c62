"""HCT-QA's tables, in the renderings that its authors made. Each archive is read when it is first needed."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from table_evals.api import Table, TableRef
from table_evals.data.source import Source
from table_evals.errors import DataError
from table_evals.tables.delimited import read_delimited

from . import hctqa_files as files

FORMATS = ("csv", "md", "html")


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

    @property
    def key(self) -> str:
        return f"{self.archives.subset}/{self.id}"

    def text(self, format: str = "md") -> str:
        if format not in FORMATS:
            return super().text(format)
        text = self.archives.texts(format).get(files.table_key(self.id))
        if text is None:
            raise DataError(f"HCT-QA's {format} tables at hand lack {self.id}. Get the files again.")
        return text

    def grids(self) -> list[Table]:
        return [read_delimited(self.text("csv"), files.table_key(self.id), self.id)]

    @property
    def image_file(self) -> Path | None:
        """The authors' picture of it, if there is one."""
        return self.archives.images.get(files.table_key(self.id))

    def image(self) -> bytes:
        return self.image_file.read_bytes() if self.image_file else super().image()
