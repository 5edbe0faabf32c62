"""Finds the table files in a user's folder, and names the files that are passed over."""

import os
from pathlib import Path
from typing import NamedTuple

from table_evals.tables.headers import header_doubt
from table_evals.tables.read.files import SUFFIXES, WORKBOOK_SUFFIXES, read_tables
from table_evals.tables.table import Table, TableError

_PART_OF_A_DATABASE = ("-wal", "-shm", "-journal", ".wal")


class FileParts(NamedTuple):
    """How each file is read: the flags `--sheet`, `--range` and `--header`."""

    sheet: str | None = None
    range: str | None = None
    header: int | None = None

    def read(self, path: Path, shown_as: str, notes: list[str], *, warns_of_rounding: bool = False) -> list[Table]:
        """Return a file's tables, less any whose header is in doubt, since every count on it would be."""
        if self.range and path.suffix.lower() not in WORKBOOK_SUFFIXES:
            raise TableError(f"{path} is no workbook, and --range chooses a sheet's cells. Use --header for this file.")
        tables = read_tables(
            path, sheet=self.sheet, cell_range=self.range, header=self.header, warns_of_rounding=warns_of_rounding
        )
        doubts = [header_doubt(table, "--header") for table in tables]
        for table, doubt in zip(tables, doubts, strict=True):
            if doubt:
                notes.append(f"{shown_as if len(tables) == 1 else table.name} is not used: {doubt}")
        return [table for table, doubt in zip(tables, doubts, strict=True) if not doubt]


def _reason_to_skip(path: Path) -> str | None:
    if path.name.startswith((".", "~$")):
        return "it is a hidden or a temporary file"
    if not path.is_file():
        return "it is not a plain file"
    return None if path.suffix.lower() in SUFFIXES else "its type is not one of a table file"


def files_in(folder: Path, notes: list[str], *, out: Path | None = None, is_deep: bool = True) -> dict[Path, str]:
    """Return each table file, with its name in the folder. The output folder `out` is not searched."""
    found = {}
    for parent, folders, files in os.walk(folder, onerror=lambda error: notes.append(f"Not searched: {error}.")):
        searched = []
        for path in (Path(parent, name) for name in sorted(folders)):
            if out and path.resolve() == out.resolve():
                continue
            if not is_deep or path.name.startswith(".") or path.is_symlink():
                why = "it is hidden, or a link" if is_deep else "it is a folder"
                notes.append(f"{path.relative_to(folder).as_posix()}/ is not searched: {why}.")
            else:
                searched.append(path.name)
        folders[:] = searched
        for path in (Path(parent, name) for name in sorted(files) if not name.endswith(_PART_OF_A_DATABASE)):
            name = path.relative_to(folder).as_posix()
            reason = _reason_to_skip(path)
            if reason:
                notes.append(f"{name} is not used: {reason}.")
            else:
                found[path] = name
    return found
