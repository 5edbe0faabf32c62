"""Decides whether blank rows end a table or only space its groups out. They end it if a header follows them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import pairwise

from table_evals.tables.read.grid import MOST_TITLE_ROWS
from table_evals.tables.read.workbooks.visible import SheetLine

_FIGURE = re.compile(r"\W{0,4}(?:[A-Z]{3} |[A-Z]{1,2}\$ ?|kr\.? ?)?\d[\d\W_]*+(?:E[-+]?\d+|[^\d]{0,6})|TRUE|FALSE")
_MISSING = re.compile(r"\W*|n/?a|n\.[ad]\.?|x|nil|none|null|nan|tb[adc]|#.*", re.IGNORECASE)
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/–]\d{2,4}){0,2}")
_FOOTNOTE = re.compile(r"\s*(?:sources?\b|notes?\b|[*†‡¹²³]|\(?\w\) )", re.IGNORECASE)
_MOST_PREAMBLE_ROWS = 5
_MOST_WORDS_IN_A_NAME = 3
_SAMPLE = 200  # rows, at the top of a table, that tell what its columns hold


class _Content(Enum):
    WORDS = auto()
    FIGURE = auto()
    PERIOD = auto()  # a year or a date, which can head a column too
    NOTHING = auto()


def _content(text: str) -> _Content:
    text = text.strip()[:100]
    if _MISSING.fullmatch(text):
        return _Content.NOTHING
    if _PERIOD.fullmatch(text):
        return _Content.PERIOD
    return _Content.FIGURE if _FIGURE.fullmatch(text) else _Content.WORDS


_VALUES = (_Content.FIGURE, _Content.PERIOD)


def _columns(line: SheetLine, *kinds: _Content) -> set[int]:
    return {column for column, text in line.cells.items() if _content(text) in kinds}


@dataclass(slots=True)
class SheetTable:
    """The lines of one table, with what is known of its columns."""

    title: list[SheetLine] = field(default_factory=list)  # lines that are known to stand above the table
    is_title_a_guess: bool = False  # those lines might have been a small table
    lines: list[SheetLine] = field(default_factory=list)
    possible_headers: list[int] = field(default_factory=list)  # rows that follow a gap and might have been a header
    wide: list[SheetLine] = field(default_factory=list)  # the first lines with several cells; the header leads them
    kinds: defaultdict[int, Counter[_Content]] = field(default_factory=lambda: defaultdict(Counter))
    texts: set[tuple[int, str]] = field(default_factory=set)
    columns: set[int] = field(default_factory=set)
    mixed: set[int] = field(default_factory=set)  # columns that have words below figures

    def extend(self, lines: Sequence[SheetLine]) -> None:
        """Add lines at the bottom."""
        self.lines += lines
        for line in lines:
            if len(line.cells) < 2 or len(self.wide) == _SAMPLE:
                continue
            if self.wide:
                self.texts.update(line.cells.items())
                for column, text in line.cells.items():
                    holds = _content(text)
                    if holds is _Content.WORDS and self.kinds[column].keys() & set(_VALUES):
                        self.mixed.add(column)
                    self.kinds[column][holds] += 1
            self.wide.append(line)
            self.columns.update(line.cells)

    def usual(self, column: int) -> _Content:
        """Return what most cells below the header hold."""
        kinds = [kind for kind, _ in self.kinds[column].most_common() if kind is not _Content.NOTHING]
        return kinds[0] if kinds else _Content.NOTHING


def _has_colons(part: SheetTable) -> bool:
    return any(line.cells[min(line.cells)].rstrip().endswith(":") for line in part.wide)


def _is_preamble(part: SheetTable, head: SheetLine) -> bool:
    """Say whether the lines so far are pairs such as "Region: | North", above a wider table."""
    if part.title or len(part.lines) > _MOST_PREAMBLE_ROWS or len(part.columns) > 2 or len(head.cells) <= 2:
        return False
    if _has_colons(part):
        return True
    is_mixed = any(kinds[_Content.WORDS] and kinds.keys() & set(_VALUES) for kinds in part.kinds.values())
    return is_mixed or bool(_columns(part.wide[0], _Content.FIGURE))


def _has_period_headings(part: SheetTable, head: SheetLine) -> bool | None:
    columns = sorted(_columns(head, _Content.PERIOD))
    if not columns or any(part.usual(column) is _Content.PERIOD for column in columns):
        return False
    header = part.wide[0]
    periods = [head.cells[column].strip() for column in columns]
    if len(periods) == 1:  # it could be a figure, such as 1950
        first = min(head.cells)
        is_evident = columns[0] in _columns(header, _Content.PERIOD) and head.cells[first] == header.cells.get(first)
    else:
        steps = {int(later[:4]) - int(earlier[:4]) for earlier, later in pairwise(periods)}
        is_evident = len(set(periods)) == len(periods) and (steps <= {0, 1} or steps in ({-1}, {2}, {5}, {10}))
    if is_evident:
        return True
    return False if any(part.kinds[column][_Content.PERIOD] for column in columns) else None


def _repeats_headings(part: SheetTable, head: SheetLine) -> bool:
    """Say whether a line has the header's texts, as `land | 0-14 | 15-64` has those of `town | 0-14 | 15-64`."""
    header = part.wide[0]
    if list(head.cells.values()) == list(header.cells.values()):
        return True
    headings = dict(sorted(header.cells.items())[1:])
    is_distinct = len(set(headings.values())) > 1 and part.texts.isdisjoint(headings.items())
    return is_distinct and headings.items() <= head.cells.items()


def _letter_case(line: SheetLine) -> str:
    text = " ".join(line.cells.values())
    if text.islower():
        return "lower"
    return "upper" if text.isupper() else "mixed"


def _is_cased_as_header(header: SheetLine, above: SheetLine, head: SheetLine, below: SheetLine) -> bool:
    """Say whether a line is all in the header's small or capital letters, and the rows around it are not."""
    case = _letter_case(header)
    return case != "mixed" and _letter_case(head) == case and case not in (_letter_case(above), _letter_case(below))


def _is_header(part: SheetTable, head: SheetLine, below: SheetLine, gap: int) -> bool | None:
    """Say whether the first line with several cells after a gap heads a new table. None means that it may."""
    header = part.wide[0]
    if _repeats_headings(part, head):
        return True
    if max(head.cells) < min(part.columns) or min(head.cells) > max(part.columns):
        return True
    if _columns(head, _Content.FIGURE):
        return None if head.is_bold and not below.is_bold and not below.gap else False
    if _columns(head, _Content.PERIOD):
        return _has_period_headings(part, head)
    words = _columns(head, _Content.WORDS)
    values_below = _columns(below, *_VALUES)
    repeated = {column for column in words if (column, head.cells[column]) in part.texts}
    # A group's label with its unit beside it names only a few of the columns.
    named = len(head.cells) + sum(len(span.columns) - 1 for span in head.spans.values())
    if named < len(below.cells) - 1 or not words:
        return None if words else False
    marks_headers = header.is_bold and not part.wide[-1].is_bold
    if marks_headers and head.is_bold and not below.is_bold and not below.gap:
        return True
    # Words that stand where figures stood, or above figures where none stood
    telling = {column for column in words - part.mixed - repeated if part.usual(column) in _VALUES}
    telling |= {column for column in words & values_below if not part.kinds[column].keys() & set(_VALUES)}
    if len(telling) > 1 and not repeated:
        return True
    if telling:
        # One word, such as "pending", could as well be a value.
        return None if repeated or below.gap or (marks_headers and not head.is_bold) else True
    if repeated or below.gap or marks_headers or words & part.mixed:
        return False
    shape = head.cells.keys()
    is_other_shape = shape == below.cells.keys() and all(shape != line.cells.keys() for line in part.wide)
    return True if is_other_shape or gap > 1 or _is_cased_as_header(header, part.wide[-1], head, below) else None


def _is_column(block: Sequence[SheetLine]) -> bool:
    """Say whether lines of one cell each are a heading with figures below it."""
    first = block[0]
    if len(block) < 2 or not _columns(first, _Content.WORDS):
        return False
    return all(line.cells.keys() == first.cells.keys() and _columns(line, *_VALUES) for line in block[1:])


def _heads_words(part: SheetTable, block: Sequence[SheetLine], *, is_narrow_sheet: bool) -> bool | None:
    """Say whether lines of one cell each are a heading with words below it. None means that they may be."""
    head = block[0]
    if len(block) < 2 or len(part.lines) < 2 or not all(_columns(line, _Content.WORDS) for line in block):
        return False
    if not is_narrow_sheet:  # beside a wider table, such lines are more often its title or its notes
        texts = [text for line in block for text in line.cells.values()]
        are_names = all(len(text.split()) <= _MOST_WORDS_IN_A_NAME and not _FOOTNOTE.match(text) for text in texts)
        return None if part.wide and are_names and len(block) > 2 else False
    header = part.lines[0]
    above = part.lines[-1]
    if header.is_bold and not above.is_bold:
        return head.is_bold and not block[1].is_bold
    is_evident = head.gap > 1 or head.cells == header.cells or _is_cased_as_header(header, above, head, block[1])
    return True if is_evident else None


def _with_corners(lines: Sequence[SheetLine]) -> list[SheetLine]:
    """Give a header such as ` | price` its blank first cell, or it would pass for a title. pandas writes these."""
    completed = list(lines)
    for index, (line, below) in enumerate(pairwise(lines)):
        if len(line.cells) != 1 or len(below.cells) != 2 or below.gap:
            continue
        is_at_top = not index or line.gap or len(lines[index - 1].cells) == 1
        if is_at_top and max(below.cells) in _columns(line, _Content.WORDS):
            completed[index] = replace(line, cells={min(below.cells): "", **line.cells})
    return completed


def _is_tall(lines: Sequence[SheetLine]) -> bool:
    """Say whether lines and their gaps fill more rows than `from_grid` searches for a header."""
    return len(lines) + sum(bool(line.gap) for line in lines[1:]) > MOST_TITLE_ROWS


def _is_title(block: Sequence[SheetLine], following: SheetLine) -> bool:
    """Say whether lone lines between two tables belong to the second."""
    is_footnote = _FOOTNOTE.match(next(iter(block[0].cells.values())))
    return len(block) < _MOST_PREAMBLE_ROWS and block[0].gap >= following.gap and not is_footnote


def split(lines: Sequence[SheetLine]) -> list[SheetTable]:
    """Return the tables in a sheet's lines. Every line is in one of them."""
    starts = [index for index, line in enumerate(lines) if line.gap or not index]
    parts = [SheetTable()]
    if len(starts) == 1:
        parts[0].lines += lines
        return parts
    lines = _with_corners(lines)
    is_narrow_sheet = all(len(line.cells) == 1 for line in lines)
    lone: Sequence[SheetLine] = []  # the last block, if it had one cell a line
    follows_column = False
    for start, stop in pairwise([*starts, len(lines)]):
        part = parts[-1]
        block = lines[start:stop]
        at = next((index for index in range(start, stop) if len(lines[index].cells) > 1), None)
        is_column = at is None and _is_column(block)
        is_new: bool | None = False
        if is_column:
            is_new = len(part.wide) > 1 or follows_column
        elif at is None:
            is_new = _heads_words(part, block, is_narrow_sheet=is_narrow_sheet)
        elif not part.wide and follows_column:
            is_new = True
        elif not part.wide and len(parts) == 1 and _is_tall(part.lines):
            parts[0] = SheetTable(title=part.lines, is_title_a_guess=True)
        elif at + 1 == len(lines) or not part.wide:
            pass  # no header can be told without a table above it and a row below it
        elif len(parts) == 1 and _is_preamble(part, lines[at]):
            if not _columns(lines[at], _Content.FIGURE):
                parts[0] = SheetTable(title=part.lines, is_title_a_guess=not _has_colons(part))
        elif len(part.wide) > 1:
            is_new = _is_header(part, lines[at], lines[at + 1], block[0].gap)
        if is_new is None:
            part.possible_headers.append(lines[start if at is None else at].number)
        if is_new:
            parts.append(SheetTable())
            follows_column = False
            if lone and (at == start or is_column) and len(lone) < len(part.lines) and _is_title(lone, block[0]):
                del part.lines[-len(lone) :]
                parts[-1].extend(lone)
        parts[-1].extend(block)
        # A word above a year is more often a title.
        follows_column |= is_column and bool(is_new or len(block) > 2 or _columns(block[1], _Content.FIGURE))
        lone = block if at is None and not is_column and is_new is False else []
    return parts
