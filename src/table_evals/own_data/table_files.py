"""The tables that a question names: its files under `tables/`, and how each is read."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from table_evals.errors import InputError
from table_evals.files import JsonObject, inside
from table_evals.tables.read.files import DATABASE_SUFFIXES, SUFFIXES, WORKBOOK_SUFFIXES, read_tables
from table_evals.tables.table import Table

# A name without its extension means one of these before a data file beside it, which is often its source.
PREFERRED_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".html", ".htm", ".md", ".markdown", ".parquet")
TYPES_OF_PART = {"sheet": (*WORKBOOK_SUFFIXES, *DATABASE_SUFFIXES), "range": WORKBOOK_SUFFIXES}


@dataclass(frozen=True, slots=True, kw_only=True)
class View:
    """A file, or a part of one. None means all of it, and an encoding and a header that are detected."""

    name: str
    encoding: str | None = None
    sheet: str | None = None
    range: str | None = None
    header: int | None = None  # its number of rows

    def read(self, folder: Path) -> list[Table]:
        """Read its tables, from the folder `tables/`."""
        path = folder / self.name
        return read_tables(path, encoding=self.encoding, sheet=self.sheet, cell_range=self.range, header=self.header)


def fold_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def part_fields(names: list[str]) -> list[str]:
    """Return which of `sheet` and `range` choose a part of these files. Otherwise they are breakdowns."""
    return [field for field, types in TYPES_OF_PART.items() if any(name.lower().endswith(types) for name in names)]


def _for_each_table(record: JsonObject, field: str, names: list[str], place: str) -> list[str | None]:
    """Return a field's value for each table: one for all of them, or a list with one for each."""
    given = record.get(field)
    applies = [field not in TYPES_OF_PART or name.lower().endswith(TYPES_OF_PART[field]) for name in names]
    if not any(applies):
        return [None] * len(names)
    values = given if isinstance(given, list) else [given] * len(names)
    if len(values) != len(names) or any(isinstance(value, list | dict | bool) for value in values):
        raise InputError(
            f"{place}: `{field}` must be one value, or a list with one for each of its {len(names)} tables."
        )
    texts = [None if value is None else str(value).strip() for value in values]
    return [text if text and does_apply else None for text, does_apply in zip(texts, applies, strict=True)]


def _header_rows(text: str | None, place: str) -> int | None:
    if text is not None and not (text.isdecimal() and len(text) < 3):
        raise InputError(f"{place}: `header` must be the number of header rows, or 0 for none, but is {text!r}.")
    return None if text is None else int(text)


class TableFolder:
    """Finds a file by any name that may stand for it: in any letter case, and without its extension."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: dict[str, list[str]] = {}
        paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
        for path in paths:
            name = path.relative_to(folder).as_posix()
            self._files.setdefault(fold_name(name), []).append(name)
            if path.suffix.lower() in SUFFIXES:
                self._files.setdefault(fold_name(name.removesuffix(path.suffix)), []).append(name)

    def _matches(self, name: str) -> list[str]:
        folded = fold_name(name.replace("\\", "/").removeprefix("./"))
        return self._files.get(folded) or self._files.get(folded.removeprefix("tables/"), [])

    def has_any(self, names: Sequence[str]) -> bool:
        """Say whether one of these names stands for a file."""
        return any(map(self._matches, names))

    def _find(self, name: str, place: str) -> str:
        if not self.folder.is_dir():
            raise InputError(f"{self.folder} is missing. Put the tables in a folder of that name.")
        name = name.strip().replace("\\", "/").removeprefix("./")
        inside(self.folder, name, place)
        matches = self._matches(name)
        if name in matches:
            matches = [name]
        matches = [match for match in matches if match.lower().endswith(PREFERRED_SUFFIXES)] or matches
        if len(matches) != 1:
            problem = f"could be {' or '.join(matches)}" if matches else f"is not in {self.folder}"
            raise InputError(f"{place}: the table {name!r} {problem}. Give the file's exact name.")
        inside(self.folder, matches[0], place)
        return matches[0]

    def holding(self, name: str) -> list[Path]:
        """Return the files that hold a table's rows. A database keeps its newest ones in a log beside it."""
        logs = (self.folder / f"{name}{ending}" for ending in ("-wal", ".wal"))
        return [self.folder / name, *(log for log in logs if log.is_file() and log.stat().st_size)]

    def views(self, record: JsonObject, place: str) -> list[View]:
        """Read `tables`, `encoding`, `sheet`, `range` and `header`. One file may go with several sheets or ranges."""
        given = record.get("tables")
        given = [given] if isinstance(given, str) else given
        if not isinstance(given, list) or not given or not all(isinstance(name, str) for name in given):
            raise InputError(
                f"{place}: `tables` must be a file name under tables/, or a list of them. Or give a `database`."
            )
        names = [self._find(name, place) for name in given]
        if len(names) == 1:
            parts = [record.get(field) for field in part_fields(names)]
            names *= max([1, *(len(part) for part in parts if isinstance(part, list))])
        encodings = _for_each_table(record, "encoding", names, place)
        sheets = _for_each_table(record, "sheet", names, place)
        ranges = _for_each_table(record, "range", names, place)
        headers = [_header_rows(text, place) for text in _for_each_table(record, "header", names, place)]
        return [
            View(name=name, encoding=encoding, sheet=sheet, range=cells, header=header)
            for name, encoding, sheet, cells, header in zip(names, encodings, sheets, ranges, headers, strict=True)
        ]
