"""Tells that two tables are copies of each other."""

from collections.abc import Sequence

from table_evals.tables.table import Table

Cells = tuple[tuple[str, ...], ...]


def cells_of(table: Table) -> Cells:
    """Return what copies of a table share, whatever their case, their spacing and their order of rows and columns.

    >>> cells_of(Table("a", [["x", "y"], ["1", "2"]])) == cells_of(Table("b", [["Y ", "X"], ["", ""], ["2", "1"]]))
    True
    """
    return tuple(sorted(filter(None, map(_row, table.rows))))


def _row(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(filter(None, (" ".join(cell.casefold().split()) for cell in cells))))
