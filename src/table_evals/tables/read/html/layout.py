"""Places the cells of one <table> in a grid, as a browser does."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from table_evals.tables.read.grid import among
from table_evals.tables.read.html.cell_text import row_groups, shown_text
from table_evals.tables.read.html.tree import Element
from table_evals.tables.table import Table, check_cells

HIDDEN_ROW = "hidden row"
HIDDEN_COLUMN = "hidden column"
HIDDEN_CELL = "hidden cell"

_WIDEST_SPAN = 1000  # both from the HTML standard
_TALLEST_SPAN = 65534
_NUMBER = re.compile(r"[ \t\n\r\f]*+\+?(?=[0-9])0*+([0-9]{0,9})")


@dataclass(frozen=True, slots=True)
class _Row:
    element: Element
    group_end: int  # the index after its group's last row, where every span stops
    is_head: bool


@dataclass(frozen=True, slots=True)
class _Cell:
    element: Element
    row: int
    column: int
    height: int
    width: int


def _span(element: Element, attribute: str) -> int:
    if attribute not in element.attributes:
        return 1
    number = _NUMBER.match(element.attributes[attribute])
    return int(number[1] or 0) if number else 1


def _width(element: Element, attribute: str = "colspan") -> int:
    return min(_span(element, attribute), _WIDEST_SPAN) or 1


def _rows(table: Element, left_out: Counter[str]) -> list[_Row]:
    rows: list[_Row] = []
    for group in row_groups(table):
        every = group.children("tr")
        shown = [row for row in every if "none" not in (row.style.display, group.style.display)]
        left_out[HIDDEN_ROW] += len(every) - len(shown)
        is_head = group.tag == "thead" and not rows
        end = len(rows) + len(shown)
        rows += [_Row(row, end, is_head) for row in shown]
    return rows


def _place(rows: Sequence[_Row], left_out: Counter[str], where: object) -> list[_Cell]:
    cells = []
    free_from: list[int] = []  # for each column, the first row that no cell above reaches
    hidden_in_rows = []
    for r, row in enumerate(rows):
        column = 0
        hidden = 0
        for element in row.element.children("td", "th"):
            if element.style.display == "none":  # it takes no place, so the next cell moves left
                hidden += 1
                continue
            while column < len(free_from) and free_from[column] > r:
                column += 1
            check_cells(len(rows) * (column + 1), where)
            height = min(_span(element, "rowspan") or _TALLEST_SPAN, _TALLEST_SPAN, row.group_end - r)
            width = _width(element)
            reached = free_from[column : column + width]
            # Cells may overlap on the page, but not in our table: this one ends where it meets another.
            clear = next((n for n, free in enumerate(reached) if free > r), width) if reached else width
            cells.append(_Cell(element, r, column, height, clear))
            if height > 1:
                free_from += [0] * (column + width - len(free_from))
                free_from[column : column + width] = [max(n, r + height) for n in free_from[column : column + width]]
            column += width
        if column or hidden:
            hidden_in_rows.append(hidden)
    whole_columns = min(hidden_in_rows, default=0)
    left_out[HIDDEN_COLUMN] += whole_columns
    left_out[HIDDEN_CELL] += sum(hidden_in_rows) - whole_columns * len(hidden_in_rows)
    return cells


def _collapsed_columns(table: Element, width: int) -> set[int]:
    """Return the columns that a <col> folds away. A browser ignores `display: none` there."""
    collapsed: set[int] = set()
    start = 0
    for group in table.children("colgroup"):
        for column in group.children("col") or [group]:
            if "none" in (group.style.display, column.style.display):
                continue
            end = min(start + _width(column, "span"), width)
            if column.style.visibility == "collapse":
                collapsed.update(range(start, end))
            start = end
    return collapsed


def _is_unseen(row: Element) -> bool:
    if row.style.visibility == "hidden":
        return all(inner.style.visibility != "visible" for inner in row.walk())
    return row.style.visibility == "collapse"


def _header_sizes(is_header: Sequence[Sequence[bool]]) -> tuple[int, int]:
    """Return how many rows at the top, and how many columns at the left below them, hold only header cells."""
    top = next((r for r, row in enumerate(is_header) if not all(row)), len(is_header)) or 1
    widths = (next((c for c, flag in enumerate(row) if not flag), len(row) - 1) for row in is_header[top:])
    return top, min(widths, default=0)


def lay_out(table: Element, name: str, title: str, left_out: Counter[str], where: object) -> Table | None:
    """Return the table, or None if it shows no cell. What is hidden is counted in `left_out`."""
    rows = _rows(table, left_out)
    cells = _place(rows, left_out, where)
    # `colspan=100` is a common way to say "the whole row", and the columns that it adds have no width.
    width = max((cell.column + 1 for cell in cells), default=0)
    collapsed = _collapsed_columns(table, width)
    unseen = {r for r, row in enumerate(rows) if _is_unseen(row.element)}
    left_out[HIDDEN_COLUMN] += len(collapsed)
    left_out[HIDDEN_ROW] += len(unseen)
    kept_rows = sorted({cell.row for cell in cells} - unseen)
    kept_columns = [c for c in range(width) if c not in collapsed]
    if not kept_rows or not kept_columns:
        return None
    grid = [[""] * len(kept_columns) for _ in kept_rows]
    is_header = [[False] * len(kept_columns) for _ in kept_rows]
    spans = {}
    for cell in cells:
        down = among(kept_rows, range(cell.row, cell.row + cell.height))
        across = among(kept_columns, range(cell.column, cell.column + cell.width))
        if not down or not across:
            continue
        grid[down.start][across.start] = shown_text(cell.element, left_out)
        if len(down) * len(across) > 1:
            spans[down.start, across.start] = (len(down), len(across))
        if cell.element.tag == "th" or rows[cell.row].is_head:
            for r in down:
                is_header[r][across.start : across.stop] = [True] * len(across)
    return Table(name, grid, title, spans, *_header_sizes(is_header))
