"""Pipe tables in Markdown files."""

import re

from table_evals.tables.read.grid import numbered
from table_evals.tables.table import Table, TableError, check_cells

_RULE = re.compile(r"\s*+\|?(?:\s*+:?-++:?\s*+(?:\||$))++\s*+")
_CELL = re.compile(r"((?:\\.|[^|\\]|\\$)*+)\|")


def is_pipe_table(text: str) -> bool:
    """Say whether a text starts with a table in Markdown, and not with cells that bars divide."""
    lines = text[:10_000].lstrip().splitlines()
    return (
        len(lines) > 1 and "|" in lines[0] and "|" in lines[1] and "---" in lines[1] and bool(_RULE.fullmatch(lines[1]))
    )


def _pipe_cells(line: str) -> list[str]:
    line = line.strip().removeprefix("|")
    closed = line.endswith("|") and not line.endswith("\\|")
    return [cell.strip().replace("\\|", "|") for cell in _CELL.findall(line if closed else line + " |")]


def read_markdown(text: str, name: str, where: object) -> list[Table]:
    r"""Read pipe tables. The text above one is its title.

    >>> read_markdown("| a | b |\n|---|--:|\n| x \\| y | 007 |", "t", "t.md")[0].rows
    [['a', 'b'], ['x | y', '007']]
    """
    check_cells(text.count("|") // 2, where)
    lines = ["", *re.split(r"\r\n|\r|\n", text), ""]  # so that an index is a line number
    found: list[tuple[str, list[list[str]]]] = []
    prose: list[str] = []
    rule = 0
    for number, line in enumerate(lines[:-1]):
        if number == rule or not line.strip():
            continue
        starts = not found or prose or not lines[number - 1].strip()
        if starts and "|" in line and "|" in lines[number + 1] and _RULE.fullmatch(lines[number + 1]):
            found.append(("\n".join(prose), [_pipe_cells(line)]))
            prose, rule = [], number + 1
        elif found and "|" in line:
            rows, cells = found[-1][1], _pipe_cells(line)
            width = len(rows[0])
            if prose or any(cells[width:]):
                raise TableError(
                    f"{where}, line {number}: this row does not continue a table of {width} columns. "
                    "Keep each row on one line, and write a bar inside a cell as \\|."
                )
            check_cells(len(rows) * width, where)
            rows.append((cells + [""] * width)[:width])
        else:
            prose.append(line.strip("# \t"))
    if found and prose:  # notes under the last table
        found[-1] = ("\n".join(filter(None, [found[-1][0], *prose])), found[-1][1])
    tables = [Table(name, rows, title) for title, rows in found]
    if not tables:
        raise TableError(f"{where} holds no table: expected a pipe table with a |---| line under its header.")
    return numbered(tables)
