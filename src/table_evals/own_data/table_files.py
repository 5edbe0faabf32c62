"""The tables that a question names: its files under `tables/`, and how each is read."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from table_evals.errors import InputError
from table_evals.files import JsonObject, inside
from table_evals.tables.read.files import DATABASE_SUFFIXES, SUFFIXES, WORKBOOK_SUFFIXES

# A name without its extension means one of these before a data file beside it, which is often its source.
PREFERRED_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".html", ".htm", ".md", ".markdown", ".parquet")
TYPES_OF_PART = {"sheet": (*WORKBOOK_SUFFIXES, *DATABASE_SUFFIXES), "range": WORKBOOK_SUFFIXES}


@dataclass(frozen=True, slots=True, kw_only=True)
class View:
    """A file, or a part of one. None means all of it, and an encoding that is detected."""

    name: str
    encoding: str | None = None
    sheet: str | None = None
    range: str | None = None


def fold_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def part_fields(names: list[str]) -> list[str]:
    """Return which of `sheet` and `range` choose a part of these files. Otherwise they are breakdowns."""
    return [field for field, types in TYPES_OF_PART.items() if any(name.lower().endswith(types) for name in names)]


def _for_each_table(record: JsonObject, field: str, names: list[str], place: str) -> list[str | None]:
    """Return a field's value for each table: one for all of them, or a list with one for each."""
    given = record.get(field)
    applies = [field == "encoding" or name.lower().endswith(TYPES_OF_PART[field]) for name in names]
    if not any(applies):
        return [None] * len(names)
    values = given if isinstance(given, list) else [given] * len(names)
    if len(values) != len(names) or any(isinstance(value, list | dict | bool) for value in values):
        raise InputError(
            f"{place}: `{field}` must be one name, or a list with one for each of its {len(names)} tables."
        )
    texts = [None if value is None else str(value).strip() for value in values]
    return [text if text and does_apply else None for text, does_apply in zip(texts, applies, strict=True)]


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

    def _find(self, name: str, place: str) -> str:
        name = name.strip().replace("\\", "/").removeprefix("./")
        inside(self.folder, name, place)
        matches = self._files.get(fold_name(name)) or self._files.get(fold_name(name).removeprefix("tables/"), [])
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
        log = self.folder / f"{name}-wal"
        return [self.folder / name, log] if log.is_file() and log.stat().st_size else [self.folder / name]

    def views(self, record: JsonObject, place: str) -> list[View]:
        """Read `tables`, `encoding`, `sheet` and `range`. One file may go with several sheets or ranges."""
        given = record.get("tables")
        given = [given] if isinstance(given, str) else given
        if not isinstance(given, list) or not given or not all(isinstance(name, str) for name in given):
            raise InputError(f"{place}: `tables` must be a file name under tables/, or a list of them.")
        names = [self._find(name, place) for name in given]
        if len(names) == 1:
            parts = [record.get(field) for field in part_fields(names)]
            names *= max([1, *(len(part) for part in parts if isinstance(part, list))])
        encodings = _for_each_table(record, "encoding", names, place)
        sheets = _for_each_table(record, "sheet", names, place)
        ranges = _for_each_table(record, "range", names, place)
        return [
            View(name=name, encoding=encoding, sheet=sheet, range=cells)
            for name, encoding, sheet, cells in zip(names, encodings, sheets, ranges, strict=True)
        ]
