"""What matters here of a cell's look: its number format, and text that is raised, lowered or bold."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby

from table_evals.tables.read.superscripts import subscript, superscript
from table_evals.tables.read.workbooks.number_formats import NumberFormat

CENTRED_ACROSS = 6  # among the alignments of `.xls` and `.xlsb` files


class Shift(Enum):
    NONE = auto()
    RAISED = auto()
    LOWERED = auto()


_WRITERS: dict[Shift, Callable[[str], str]] = {Shift.NONE: str, Shift.RAISED: superscript, Shift.LOWERED: subscript}


@dataclass(frozen=True, slots=True)
class Font:
    shift: Shift = Shift.NONE
    is_bold: bool = False  # a sign of a header


@dataclass(frozen=True, slots=True)
class CellFormat:
    format: NumberFormat = field(default_factory=NumberFormat)
    font: Font = Font()
    is_centred_across: bool = False  # "Center Across Selection", which looks like a merged cell


def binary_font(weight: int, script: int) -> Font:
    """Return a font from the two numbers that `.xls` and `.xlsb` files store."""
    return Font({1: Shift.RAISED, 2: Shift.LOWERED}.get(script, Shift.NONE), weight >= 600)


@dataclass(frozen=True, slots=True)
class TextRun:
    """A stretch of a cell's text in one font."""

    text: str
    shift: Shift | None  # None where it has the cell's own font


RichText = list[TextRun]


def joined_runs(runs: Iterable[TextRun], font: Font) -> str:
    """Return a text of several fonts, as a cell of this font shows it."""
    groups = groupby((run for run in runs if run.text), lambda run: run.shift or font.shift)
    pieces = [(shift, "".join(run.text for run in group)) for shift, group in groups]
    if len(pieces) == 1:  # text that is all raised stands beside nothing that it could run into
        return pieces[0][1]
    return "".join(_WRITERS[shift](text) for shift, text in pieces)


def rich_text(text: str, starts: Iterable[tuple[int, Font]]) -> RichText:
    """Cut a text where each font starts. Binary files count those places in units of UTF-16."""
    units = text.encode("utf-16-le", "replace")
    runs = []
    done = 0
    shift = None
    for start, font in starts:
        start = max(start, done)
        runs.append(TextRun(units[2 * done : 2 * start].decode("utf-16-le", "replace"), shift))
        done = start
        shift = font.shift
    runs.append(TextRun(units[2 * done :].decode("utf-16-le", "replace"), shift))
    return runs
