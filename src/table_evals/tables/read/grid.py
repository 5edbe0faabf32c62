"""Finds the table in a grid of cells as people save one: under a title, among blank rows and columns."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from table_evals.tables.table import Spans, Table, TableError, check_cells

MOST_TITLE_ROWS = 6
_NUMERIC = re.compile(r"[-+]?[\d.,]+")


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _numeric(row: Sequence[str]) -> int:
    return sum(1 for cell in row if _NUMERIC.fullmatch(cell.strip()))


def _title_length(grid: list[list[str]], spans: Spans) -> int:
    """Return how many leading rows stand above the header."""
    head = grid[: MOST_TITLE_ROWS + 20]
    counts = [filled(row) for row in head]
    if max(counts, default=0) < 2:
        return 0
    left = min(next(c for c, cell in enumerate(row) if cell.strip()) for row in head if filled(row))
    start = 0
    for blank in range(1, min(MOST_TITLE_ROWS, len(head) - 1)):  # a narrow block, then a blank row
        if not counts[blank] and 0 < max(counts[:blank]) < counts[blank + 1] and not _numeric(head[blank + 1]):
            start = blank + 1
            break
    while start < min(MOST_TITLE_ROWS, len(head) - 1):
        row, below = head[start], head[start + 1]
        lone = counts[start] == 1 and len(row) > left and bool(row[left].strip())
        # `name,` above `Oslo,12` is a header whose second column has no name.
        unnamed = max(counts) == 2 and len(row) == len(below) and _numeric(below)
        stub = spans.get((start, left), (1, 1))[0] > 1
        if counts[start] and (not lone or unnamed or stub):
            break
        start += 1
    return start


def among(kept: Sequence[int], numbers: range) -> range:
    """Return where some rows or columns stand among the sorted ones that are kept.

    >>> among([0, 2, 5, 6], range(1, 6))
    range(1, 3)
    """
    return range(bisect_left(kept, numbers.start), bisect_left(kept, numbers.stop))


def header_height(spans: Spans) -> int:
    """Return how many rows the tallest cell of the first row covers."""
    return max((height for (row, _), (height, _) in spans.items() if row == 0), default=1)


def find_header(grid: list[list[str]], where: object, spans: Spans | None = None) -> int:
    """Return the index of the header: the first row with text that is not a title."""
    top = next((r for r, row in enumerate(grid) if filled(row)), None)
    if top is None:
        raise TableError(f"{where} is empty: it holds no table.")
    start = top + _title_length(grid[top:], {(r - top, c): size for (r, c), size in (spans or {}).items()})
    found = next((r for r in range(start, len(grid)) if filled(grid[r])), top)
    if start > top and len(grid[top]) == 1 and _numeric(grid[found]) == len(grid[found]) == 2:
        raise TableError(
            f"{where}, row {found + 1}: this is either one column with decimal commas, or two columns "
            "with no header. Put such cells in quotes, or add a header."
        )
    return found


def from_grid(
    grid: list[list[str]], name: str, where: object, spans: Spans | None = None, *, header_row: int | None = None
) -> Table:
    """Drop blank rows and empty outer columns, and keep any rows above the header as the title.

    `header_row` is the index of the header, for a caller that has found it already.
    """
    spans = spans or {}
    start = find_header(grid, where, spans) if header_row is None else header_row
    kept = [r for r in range(start, len(grid)) if filled(grid[r])]
    used = {c for r in kept for c, cell in enumerate(grid[r]) if cell.strip()}
    columns = list(range(min(used), max(used) + 1))
    check_cells(len(kept) * len(columns), where)
    rows = [(grid[r] + [""] * (columns[-1] + 1 - len(grid[r])))[columns[0] : columns[-1] + 1] for r in kept]
    moved = {}
    for (r, c), (height, width) in spans.items():
        down = among(kept, range(r, r + height))
        across = among(columns, range(c, c + width))
        if len(down) * len(across) > 1:
            moved[down.start, across.start] = (len(down), len(across))
    title = "\n".join(" ".join(cell.strip() for cell in row if cell.strip()) for row in grid[:start] if filled(row))
    return Table(name, rows, title, moved, header_rows=header_height(moved))


def numbered(tables: list[Table]) -> list[Table]:
    """Tell apart several tables of one file by a number after their name."""
    if len(tables) == 1:
        return tables
    return [table.renamed(f"{table.name} ({number})") for number, table in enumerate(tables, 1)]
