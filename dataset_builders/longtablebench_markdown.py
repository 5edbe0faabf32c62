"""A Markdown pipe table, byte for byte as tabulate 0.9.0 writes it when every character counts as one wide.

Later releases of tabulate write some tables differently, and a prompt must not depend on which one is installed.
So the faults here are deliberate. Each has a case in `tests/cases/tables/pipe_table.jsonl`.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain
from typing import Any

from table_evals.tables.table import TableError

_HEADER_MARGIN = 2  # a column is at least this much wider than its name
_DIVIDER = "\x01"  # as the first or second cell, it stands for a line between rows
_LINE_BREAK = re.compile("[\r\n]")

# What a terminal does not show: a control sequence such as a colour, and all of a hyperlink but its label.
_CONTROL = r"\x1b\[[0-?]*[ -/]*[@-~]"
# Pairs of `key=value`, with or without colons between them. Written as one repeated pair, it can take exponential time.
_LINK_OPTIONS = r"(?:\w+=(?:(?:\w+:\w+|\w{2,})=)*\w+:?)?"
_LINK = rf"\x1b\]8;{_LINK_OPTIONS};[^\x1b]+\x1b\\(?P<label>[^\x1b]+)\x1b\]8;;\x1b\\"
_ESCAPE = re.compile(f"{_CONTROL}|{_LINK}")


class _CellLook(IntEnum):
    """What a cell looks like. A column has the highest kind among its cells."""

    BOOLEAN = 1
    INTEGER = 2
    FLOAT = 3
    TEXT = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class _TableTraits:
    """Facts about the whole table. One cell that makes them true changes how every cell is written."""

    has_line_breaks: bool
    has_escapes: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class _PaddedColumn:
    """A column whose name and cells are padded. Each of them may hold several lines."""

    name: str
    cells: list[str]
    width: int
    rule: str  # its part of the line under the header


def pipe_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Return the table, with no final line feed. A cell is a string, a boolean or a number, Python's or NumPy's.

    Raises TableError if a column of floats has a cell that cannot be made a float.

    >>> print(pipe_table(["town", "area", "people"], [["Oslo", 454.0312, "1,000"], ["Bern", 51.6, "950"]]))
    | town   |    area | people   |
    |:-------|--------:|:---------|
    | Oslo   | 454.031 | 1,000    |
    | Bern   |  51.6   | 950      |
    """
    data_rows = [row for row in rows if not _is_divider(row)]
    layout = _layout(header, data_rows)
    columns = [_column(name, [row[place] for row in data_rows], layout) for place, name in enumerate(header)]
    rule = "|" + "|".join(column.rule for column in columns) + "|"

    lines = _row_lines([column.name for column in columns], columns, layout)
    lines.append(rule)
    padded_rows = zip(*(column.cells for column in columns), strict=True)
    for row in rows:
        if not _is_divider(row):
            lines += _row_lines(next(padded_rows), columns, layout)
        elif layout.has_line_breaks:
            lines.append(rule)
        else:
            lines.append(_line([_DIVIDER]))
    return "\n".join(lines)


def _is_divider(row: Sequence[object]) -> bool:
    return any(isinstance(cell, str) and cell == _DIVIDER for cell in row[:2])


def _layout(header: Sequence[str], rows: Sequence[Sequence[object]]) -> _TableTraits:
    # The cells are searched as one text, so a hyperlink that opens in one cell and closes in another counts.
    text = "\t".join(cell for cell in chain(header, *rows) if isinstance(cell, str))
    return _TableTraits(has_line_breaks=bool(_LINE_BREAK.search(text)), has_escapes=bool(_ESCAPE.search(text)))


def _column(name: str, cells: Sequence[object], layout: _TableTraits) -> _PaddedColumn:
    kind = _column_kind(cells)
    is_numeric = kind in (_CellLook.INTEGER, _CellLook.FLOAT)
    if kind is _CellLook.FLOAT:
        texts = _align_points([_float_text(cell, name) for cell in cells])
    elif kind is _CellLook.INTEGER:
        texts = [str(cell) for cell in cells]
    else:
        texts = [str(cell).strip() for cell in cells]

    least_width = _width(name) + _HEADER_MARGIN
    width = max([least_width, *map(_width, texts)])
    padded = [_pad_cell(text, width, is_numeric, layout) for text in texts]
    if layout.has_escapes:  # a line may have been padded for another line's escapes
        width = max([least_width, *map(_width, padded)])
    name_lines = [_pad(line, width + _hidden(line), is_numeric) for line in _LINE_BREAK.split(name)]

    if not cells:
        rule = "-" * (width + 2)
    elif is_numeric:
        rule = "-" * (width + 1) + ":"
    else:
        rule = ":" + "-" * (width + 1)
    return _PaddedColumn(name="\n".join(name_lines), cells=padded, width=width, rule=rule)


def _column_kind(cells: Sequence[object]) -> _CellLook:
    highest = _CellLook.BOOLEAN
    for cell in cells:
        highest = max(highest, _cell_kind(cell))
        if highest is _CellLook.TEXT:
            break
    return highest


def _cell_kind(cell: object) -> _CellLook:
    if isinstance(cell, str):
        return _text_kind(_visible(cell))
    if isinstance(cell, bool):
        return _CellLook.BOOLEAN
    if isinstance(cell, int):
        return _CellLook.INTEGER
    return _CellLook.FLOAT  # NumPy's integers and booleans too


def _text_kind(text: str) -> _CellLook:
    if text in ("True", "False"):
        return _CellLook.BOOLEAN
    if _is_integer(text):
        return _CellLook.INTEGER
    if _is_float(text):
        return _CellLook.FLOAT
    return _CellLook.TEXT


def _is_integer(text: str) -> bool:
    try:
        int(text)
    except ValueError:
        return False
    return True


def _is_float(text: str) -> bool:
    try:
        number = float(text)
    except ValueError:
        return False
    # Python also reads "Infinity", "+inf" and "1e999", which stay text.
    return math.isfinite(number) or text.lower() in ("inf", "-inf", "nan")


def _float_text(cell: Any, column_name: str) -> str:
    """Round a cell to six significant digits."""
    value = _visible(cell) if isinstance(cell, str) else cell
    try:
        rounded = format(float(value), "g")
    except ValueError:
        raise TableError(f"column {column_name!r} has the word {value!r} among its floats") from None
    except OverflowError:
        raise TableError(f"column {column_name!r} has an integer too large for a float among its floats") from None
    if isinstance(cell, str):
        return cell.replace(value, rounded)  # keeps the escapes around the number
    return rounded


def _align_points(numbers: Sequence[str]) -> list[str]:
    """Add spaces after the numbers, so that their points line up once they are set to the right."""
    tails = [_tail_length(_visible(number)) for number in numbers]
    longest = max(tails)
    return [number + " " * (longest - tail) for number, tail in zip(numbers, tails, strict=True)]


def _tail_length(number: str) -> int:
    """Count the characters from the decimal point on. Without a point, the exponent's `e` stands in for it."""
    if not _is_float(number):
        return 0
    for mark in ".eE":
        if mark in number:
            return len(number) - number.index(mark)
    return 0


def _visible(text: str) -> str:
    if "\x1b" not in text:
        return text
    return _ESCAPE.sub(r"\g<label>", text)


def _hidden(line: str) -> int:
    """Count the characters that take no room on a terminal."""
    return len(line) - len(_visible(line))


def _width(text: str) -> int:
    """Return the length of the longest line, without its escapes."""
    if text.isprintable():  # most cells, and much the quickest check
        return len(text)
    return max(len(_visible(line)) for line in _LINE_BREAK.split(text))


def _pad(line: str, width: int, to_the_right: bool) -> str:
    return line.rjust(width) if to_the_right else line.ljust(width)


def _pad_cell(text: str, width: int, to_the_right: bool, layout: _TableTraits) -> str:
    if not layout.has_line_breaks:
        return _pad(text, width + _hidden(text), to_the_right)
    lines = text.splitlines()
    if not layout.has_escapes:
        return "\n".join(_pad(line, width, to_the_right) for line in lines)
    # The two ways to split disagree: `splitlines` takes "\r\n" as one break, and also breaks at a form feed and the
    # like. So a line can get another line's allowance for escapes, and lines beyond the last allowance are lost.
    allowances = [_hidden(line) for line in _LINE_BREAK.split(text)]
    pairs = zip(lines, allowances, strict=False)
    return "\n".join(_pad(line, width + allowance, to_the_right) for line, allowance in pairs)


def _row_lines(cells: Sequence[str], columns: Sequence[_PaddedColumn], layout: _TableTraits) -> list[str]:
    """Write a row as many lines high as its highest cell. Where lines break, a row of empty cells gets none."""
    if not layout.has_line_breaks:
        return [_line(cells)]
    stacks = [cell.splitlines() for cell in cells]
    height = max(len(stack) for stack in stacks)
    for stack, column in zip(stacks, columns, strict=True):
        stack.extend([" " * column.width] * (height - len(stack)))
    return [_line(parts) for parts in zip(*stacks, strict=True)]


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cells) + " |"
