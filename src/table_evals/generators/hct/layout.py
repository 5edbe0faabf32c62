"""Lays a pivot out as a table with merged headers and aggregates, and names the layout's properties."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple

from table_evals.generators.hct.pivot import Axis, Pivot, apply, rounded
from table_evals.tables.table import Table

FUNCTION_WORDS = {"sum": "total", "min": "minimum", "max": "maximum", "avg": "average"}


class ShownLine(NamedTuple):
    """A row or a column of the table as it is shown."""

    labels: tuple[str, ...]
    members: Sequence[int]  # the paths whose cells it shows or aggregates; none for a bare group row


def _lines(axis: Axis, members: Sequence[int], level: int, caption: str | None) -> Iterator[ShownLine]:
    """Yield the lines under one header, and then its aggregate if there is a caption."""
    if len(first := axis.paths[members[0]]) == level:
        yield ShownLine(first, members)
        return
    for _, run in groupby(members, lambda index: axis.paths[index][level]):
        yield from _lines(axis, list(run), level + 1, caption)
    if caption:
        yield ShownLine((*first[:level], caption), members)


def _row_lines(pivot: Pivot) -> Iterator[ShownLine]:
    rows, where, caption = pivot.rows, pivot.knobs["row_aggregates"], pivot.domain.caption
    if pivot.knobs["row_format"] == "new":
        yield from _lines(rows, range(len(rows.paths)), 0, caption if where != "none" else None)
        return
    for group in rows.groups():
        childless = len(path := rows.paths[group[0]]) == 1
        yield ShownLine(path[:1], group if where == "top" or childless else [])
        for line in () if childless else _lines(rows, group, 1, caption if where == "bottom" else None):
            yield line._replace(labels=("", *line.labels[1:]))
    if where != "none":
        yield ShownLine((caption,), range(len(rows.paths)))


def _headers(lines: Sequence[ShownLine], depth: int) -> Iterator[tuple[str, int, int, int, int]]:
    """Yield each header cell: its text, first line and level, and how many lines and levels it spans."""
    for level in range(depth):
        start = 0
        for labels, run in groupby([line.labels[: level + 1] for line in lines]):
            length = len(list(run))
            if len(labels) > level:
                yield labels[level], start, level, length, depth - level if lines[start].labels == labels else 1
            start += length


def _shown(value: Fraction, pivot: Pivot) -> str:
    style, decimals = pivot.knobs["numbers"], pivot.domain.decimals
    whole, _, fraction = format(rounded(value), ",f" if style == "thousands" else "f").partition(".")
    fraction = fraction.rstrip("0").ljust(decimals if style != "plain" else 0, "0")
    fraction = fraction.ljust(2, "0") if style == "fixed" and decimals else fraction  # a count is never `57.00`
    return f"{whole}.{fraction}" if fraction else whole


def title(pivot: Pivot) -> str:
    domain = pivot.domain
    text = f"{domain.title} ({domain.unit})" if domain.unit else domain.title
    if pivot.knobs["row_aggregates"] == "top":
        text += f". A group's own row gives the {FUNCTION_WORDS[domain.aggregate]} of the rows under it."
    return text


def to_table(pivot: Pivot, name: str) -> Table:
    caption = pivot.domain.caption if pivot.knobs["column_aggregates"] == "right" else None
    rows, columns = (list(_row_lines(pivot)), list(_lines(pivot.columns, range(len(pivot.columns.paths)), 0, caption)))
    named, depth, left = pivot.knobs["names"] == "shown", len(pivot.columns.names), len(pivot.rows.names)
    top = depth + named
    grid = [[""] * (left + len(columns)) for _ in range(top + len(rows))]
    spans = {(0, 0): (top, left)}
    if named:  # a column attribute's name stands beside its labels, and a row attribute's above its own
        grid[depth][:left] = pivot.rows.names
        spans = {(level, 0): (1, left) for level in range(depth)} | {(depth, left): (1, len(columns))}
        for level, attribute in enumerate(pivot.columns.names):
            grid[level][0] = attribute
    for text, start, level, length, levels in _headers(columns, depth):
        grid[level][left + start], spans[level, left + start] = text, (levels, length)
    for text, start, level, length, levels in _headers(rows, left):
        grid[top + start][level], spans[top + start, level] = text, (length, levels)
    for r, row in enumerate(rows):
        for c, column in enumerate(columns if row.members else ()):
            cells = pivot.cells(row.members, column.members)
            grid[top + r][left + c] = _shown(
                cells[0] if len(cells) == 1 else apply(pivot.domain.aggregate, cells), pivot
            )
    return Table(name, grid, title(pivot), {place: size for place, size in spans.items() if size != (1, 1)}, top, left)


def _nesting(axis: Axis, kind: str) -> list[str]:
    if len(axis.names) == 1:
        return []
    balanced = axis.complete(range(len(axis.paths)))
    symmetric = len({tuple(axis.paths[index][1:] for index in group) for group in axis.groups()}) == 1
    return [
        kind,
        f"{'Balanced' if balanced else 'Unbalanced'} {kind}",
        f"{'Symmetric' if symmetric else 'Asymmetric'} {kind}",
    ]


def properties(pivot: Pivot) -> list[str]:
    """Return the table's true properties, under the names that published real tables use, so that results compare."""
    knobs, found = (pivot.knobs, _nesting(pivot.columns, "Multi Level Column") + _nesting(pivot.rows, "Row Nesting"))
    for kind, axis in (("Column", pivot.columns), ("Row", pivot.rows)):
        if (where := knobs[f"{kind.lower()}_aggregates"]) != "none":
            found += [f"{kind} Aggregation", f"Global {kind} Aggregation", f"Explicit {kind} Aggregation Terms"]
            found += [f"Local {kind}-Group Aggregation"] * (len(axis.names) > 1)
            found += [f"Implicit {kind} Aggregation Terms"] * (where == "top")
    found += ["Row Group Label"] * (knobs["row_format"] == "indent")
    return found or ["Standard Relational Table"]
