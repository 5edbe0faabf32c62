"""Nested headers and row labels, written out so that each row and each column can stand alone."""

import re
from collections.abc import Sequence
from dataclasses import replace

from table_evals.tables.lossless import unique_names
from table_evals.tables.table import Table

_DEEPEST = 6  # rows of a header
_FIGURE = re.compile(r"[-+−($€£¥ ]*\.?[0-9][0-9., ]*(?:±[0-9. ]+)?[%)*]*")
_YEAR = re.compile(r"(?:1[89]|20)[0-9]{2}")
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


def _covered(table: Table, r: int) -> set[int]:
    """Return the columns that a wide label of this row covers, other than one over the row labels."""
    if table.spans:
        wide = [(c, width) for (top, c), (height, width) in table.spans.items() if top + height - 1 == r and c > 0]
        return {c + over for c, width in wide if width > 1 for over in range(width)}
    row = table.rows[r]
    repeats = [c for c in range(1, len(row)) if row[c].strip() and row[c] == row[c - 1]]
    return {c - back for c in (*_gaps(row), *repeats) for back in (0, 1)}


def _has_figures(row: Row) -> bool:
    """A year is no figure, since headers are full of them."""
    return any(_FIGURE.fullmatch(cell.strip()) and not _YEAR.fullmatch(cell.strip()) for cell in row)


def _may_be_a_level(table: Table, r: int) -> bool:
    """Say whether the row above leaves room for one more level of the header."""
    row = table.rows[r]
    fills_a_wide_label = any(row[c].strip() for c in _covered(table, r - 1))
    if table.spans or table.header_rows > 1:
        return fills_a_wide_label
    if row[0].strip() or not any(cell.strip() for cell in row):
        return _repeats_under_each(table.rows[r - 1], row)
    return fills_a_wide_label or not table.rows[0][0].strip()


def _is_unlike_data(table: Table, r: int) -> bool:
    """A level of the header has no row label and no figure under a named column, or has no figure at all."""
    above = table.rows[r - 1]
    row = table.rows[r]
    covered = _covered(table, r - 1)
    under_names = [cell for c, cell in enumerate(row) if cell.strip() and above[c].strip() and c not in covered]
    if not row[0].strip() and (not under_names or (covered and not _has_figures(under_names))):
        return True
    return not _has_figures(row) and any(map(_has_figures, table.rows[r + 1 : r + _DEEPEST]))


def header_depth(table: Table) -> int:
    """Return how many rows the header has. In doubt a row stays data, where a program can still reach it."""
    depth = table.header_rows
    if table.header_is_stated:
        return depth
    while (
        depth < min(_DEEPEST, len(table.rows) - 1) and _may_be_a_level(table, depth) and _is_unlike_data(table, depth)
    ):
        depth += 1
    return depth


def _label_columns(table: Table, depth: int) -> int:
    """Return how many columns hold row labels: those at the left that the header's last row does not name."""
    if table.header_columns or table.header_is_stated:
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
    if table.is_unmerged:  # its rows may have moved since, and a gap would then be filled from a stranger
        return table
    depth = header_depth(table)
    labels = _label_columns(table, depth)
    rows = list(table.rows)
    if table.spans:
        _fill_merged(rows, table, depth)
    else:
        _fill_header(rows, depth, labels)
        _fill_labels(rows, depth, labels)
    flat = replace(table, rows=rows, spans={}, header_rows=depth, header_columns=labels)
    return replace(flat, is_unmerged=True, header_is_guessed=depth > table.header_rows)


def column_paths(table: Table) -> list[str]:
    """Return the labels above each column of an `unmerged` table, such as `Sales / Q1`."""
    paths = []
    for levels in zip(*table.rows[: table.header_rows], strict=True):
        parts: list[str] = []
        for level in levels:
            if level.strip() and level.strip() not in parts[-1:]:
                parts.append(level.strip())
        # A model could not tell a line break in a name from a space.
        paths.append(" ".join(_BETWEEN_LEVELS.join(parts).replace("\0", " ").split()))
    return paths


def column_names(table: Table) -> list[str]:
    """Return a different name for each column of an `unmerged` table."""
    return unique_names([path or f"column {number}" for number, path in enumerate(column_paths(table), 1)], str.lower)
