"""Nested headers and row labels, written out so that each row and each column can stand alone."""

from collections.abc import Sequence
from dataclasses import replace

from table_evals.tables.lossless import unique_names
from table_evals.tables.table import Table

_DEEPEST = 6  # rows of a header
_BETWEEN_LEVELS = " / "

Row = Sequence[str]


def _gaps(row: Row) -> list[int]:
    """Return the empty places that follow a label."""
    first = next((c for c, cell in enumerate(row) if cell.strip()), len(row))
    return [c for c in range(first, len(row)) if not row[c].strip()]


def _repeats_under_each(above: Row, row: Row) -> bool:
    """Say whether the same names stand under several labels, as `2020, 2021` do under `Sales` and `Costs`."""
    starts = [c for c, cell in enumerate(above) if cell.strip()]
    parts = [tuple(row[start:end]) for start, end in zip(starts, [*starts[1:], len(row)], strict=True)]
    wide = [part for part in parts if len(part) > 1]
    return len(wide) > 1 and len(set(wide)) == 1 and all(wide[0]) and len(set(wide[0])) == len(wide[0])


def _goes_on(rows: Sequence[Row], r: int) -> bool:
    """Say whether a row is one more level of the header above it."""
    above = rows[r - 1]
    row = rows[r]
    if row[0].strip() or not any(cell.strip() for cell in row):
        return _repeats_under_each(above, row)
    return not rows[0][0].strip() or any(row[c].strip() for c in _gaps(above))


def header_depth(table: Table) -> int:
    """Return how many rows the header has. Where no cell is merged, as in CSV, its gaps tell."""
    if table.spans or table.header_rows > 1:
        depth = table.header_rows
        while depth < min(_DEEPEST, len(table.rows) - 1) and _has_wide_labels(table, depth - 1):
            depth += 1
        return depth
    depth = 1
    while depth < min(_DEEPEST, len(table.rows) - 1) and _goes_on(table.rows, depth):
        depth += 1
    return depth


def _has_wide_labels(table: Table, r: int) -> bool:
    """Say whether a label of this row, other than one over the row labels, covers several columns."""
    return any(row + height - 1 == r and c > 0 and width > 1 for (row, c), (height, width) in table.spans.items())


def _label_columns(table: Table, depth: int) -> int:
    """Return how many columns hold row labels: those at the left that the header's last row does not name."""
    if table.header_columns:
        return table.header_columns
    last = table.rows[depth - 1]
    unnamed = next((c for c, cell in enumerate(last) if cell.strip()), 0)
    return unnamed or int(depth > 1)


def _fill_merged(rows: list[Row], table: Table, depth: int) -> None:
    for (top, left), (height, width) in table.spans.items():
        is_heading = top >= depth and left == 0 and width == len(rows[0])  # of a section, and no value
        for r in range(top, top + height):
            row = list(rows[r])
            if not is_heading:
                row[left : left + width] = [table.rows[top][left]] * width
            rows[r] = row


def _fill_header(rows: list[Row], depth: int, labels: int) -> None:
    """A label covers the gaps to its right, as far as the labels above it reach."""
    for r in range(depth - 1):
        row = list(rows[r])
        for c in range(labels + 1, len(row)):
            has_same_parents = all(above[c] == above[c - 1] for above in rows[:r])
            if not row[c].strip() and has_same_parents:
                row[c] = row[c - 1]
        rows[r] = row


def _fill_labels(rows: list[Row], depth: int, labels: int) -> None:
    """An outer row label covers the gaps under it."""
    for r in range(depth + 1, len(rows)) if labels > 1 else ():
        first = next((c for c in range(labels) if rows[r][c].strip()), 0)
        rows[r] = [*rows[r - 1][:first], *rows[r][first:]]


def unmerged(table: Table) -> Table:
    """Return a table in which every place has the text of the cell or the label that covers it.

    >>> unmerged(Table("t", [["", "Sales", ""], ["", "Q1", "Q2"], ["Oslo", "1", "2"]])).rows[0]
    ['', 'Sales', 'Sales']
    """
    depth = header_depth(table)
    labels = _label_columns(table, depth)
    rows = list(table.rows)
    if table.spans:
        _fill_merged(rows, table, depth)
    else:
        _fill_header(rows, depth, labels)
        _fill_labels(rows, depth, labels)
    return replace(table, rows=rows, spans={}, header_rows=depth, header_columns=labels)


def column_names(table: Table) -> list[str]:
    """Return a different name for each column of an `unmerged` table, such as `Sales / Q1`."""
    names = []
    for number, levels in enumerate(zip(*table.rows[: table.header_rows], strict=True), 1):
        parts: list[str] = []
        for level in levels:
            if level.strip() and level.strip() not in parts[-1:]:
                parts.append(level.strip())
        names.append(_BETWEEN_LEVELS.join(parts).replace("\0", " ") or f"column {number}")
    return unique_names(names, str.lower)
