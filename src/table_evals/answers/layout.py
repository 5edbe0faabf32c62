"""Reads the values of an answer in words, however it is laid out: lines, bars, bullets, a table or sentences."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from table_evals.answers.clauses import is_remark
from table_evals.answers.closing import MOST_REMARKS, are_parallel, stated_values
from table_evals.answers.expected import Expected, ValueKind, expect
from table_evals.answers.formatting import plain
from table_evals.answers.markers import without_programs
from table_evals.answers.prose import BULLET, is_sentence, last_conclusion, sentences_of
from table_evals.answers.sentences import split_list, values_in

# Such a line only opens or closes a block.
_FRAME = re.compile(r"\s*+(?:`{3,}+[a-z]*+|</?answer>|\\[\[\]]|\$\$)\s*+", re.IGNORECASE)
_ONE_PLAIN_LINE = re.compile(r"(?![0-9]++[.)] )(?:\*\*)?[\w$][^\n|:]*+")
_BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")
_ONE_BULLET = re.compile(r"[-*•] ++[^0-9|][^|]*+")  # `- 12` may be negative
_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"[\s|:]*+-[\s|:-]*+")
_STATES = re.compile(r"\b(?:is|are|was|were|has|have|had)\b| = ")
_EXPLAINS_THE_LINE_ABOVE = re.compile(
    r"[a-z]++ [a-z]++ |\([a-zA-Z]"  # a clause, or an aside
    r"|[A-Z][a-z]++(?: [a-z]++: |: (?![0-9]++\Z))"  # a label, but for that of a row: `Oslo: 5`
    r"|[-*•] (?:[a-z]|\S++ \S++ )"  # a bullet with more than a value
)
_SIGNS_OFF = re.compile(r"[A-Z][a-z ]++[.!]")  # such as "Done."
_LABELLED = re.compile(r": | [-–—] ")


class Candidates(str):
    """A text that offers more than one answer, kept whole. It matches no value, and earns no share for its words."""


class _Block(NamedTuple):
    is_prose: bool
    lines: list[str]


def _is_prose(line: str, expected: Expected) -> bool:
    if "|" in line or BULLET.match(line):
        return False
    if line.startswith("#") or line.rstrip("*").endswith(":"):
        return " " in line or not line.startswith("#")
    return len(line.split()) > expected.words and (is_sentence(line) or bool(_STATES.search(line)))


def _blocks(text: str, expected: Expected) -> list[_Block]:
    """A blank line ends a block of values, but for a list."""
    blocks: list[_Block] = []
    for paragraph in _BLANK_LINE.split(without_programs(text)):
        lines = [line.strip() for line in paragraph.split("\n") if line.strip() and not _FRAME.fullmatch(line)]
        for place, (is_prose, alike) in enumerate(groupby(lines, key=lambda line: _is_prose(line, expected))):
            block = _Block(is_prose, list(alike))
            goes_on = blocks and place == 0 and BULLET.match(blocks[-1].lines[-1]) and BULLET.match(block.lines[0])
            if goes_on:
                blocks[-1].lines.extend(block.lines)
            else:
                blocks.append(block)
    return blocks


def _cells(line: str) -> list[str]:
    return [plain(cell) for cell in _BAR.split(line) if cell.strip()]


def _table_cells(lines: Sequence[str], expected: Expected) -> list[str]:
    """Return the cells below a table's header, or its one column that is of the gold's type and size."""
    rows = [_cells(line) for line in lines[2:]]
    is_a_grid = len(rows) == expected.size > 1 and len(set(map(len, rows))) == 1
    columns = (
        [column for column in zip(*rows, strict=True) if expect(column).kind is expected.kind] if is_a_grid else []
    )
    return list(columns[0]) if len(columns) == 1 else [cell for row in rows for cell in row]


def _item(text: str, expected: Expected) -> str:
    """Return the value of one item of a list, such as `Oslo: 12 wins` or `In 2019 it was 12.`"""
    is_short = len(text.replace(" - ", "-").split()) <= expected.words
    if is_short or expected.kind is ValueKind.MIXED or text.startswith("- "):
        return text
    name, *others = _LABELLED.split(text, maxsplit=1)
    if others and expected.kind is not ValueKind.TEXT:
        text = others[0]
    elif others and len(name.split()) <= expected.words and not others[0][:1].isupper():
        return name
    return (values_in(text, expected.one) or [text])[0]


def _listed(lines: Sequence[str], expected: Expected) -> list[str]:
    """Return the items of some lines, of which none is prose."""
    if len(lines) > 2 and "|" in lines[0] and "|" in lines[1] and _RULE.fullmatch(lines[1]):
        return _table_cells(lines, expected)
    if len(lines) > expected.size and _SIGNS_OFF.fullmatch(lines[-1]) and not lines[0].endswith((".", "!")):
        lines = lines[:-1]
    bullets = [BULLET.match(line) for line in lines]
    is_one_bullet = _ONE_BULLET.fullmatch(lines[0])
    if all(bullets) and (len(lines) > 1 or is_one_bullet):
        lines = [line[bullet.end() :] for line, bullet in zip(lines, bullets, strict=True) if bullet]
    items = [cell for line in lines for cell in _cells(line)]
    if len(items) == expected.size:
        return [_item(item, expected) for item in items]
    if len(items) > len(lines):  # bars have cut it already
        return items
    if len(items) == 1:
        return values_in(items[0], expected) or items
    width, left_over = divmod(expected.size, max(len(items), 1))
    rows = [split_list(item, expected._replace(size=width)) for item in items] if not left_over else []
    return [cell for row in rows for cell in row or ()] if rows and all(rows) else items


def _values(lines: Sequence[str], expected: Expected) -> list[str]:
    """A list of twice the gold's size names candidates, and is no answer. It stays one text, which matches nothing."""
    is_explained = all("|" not in line and _EXPLAINS_THE_LINE_ABOVE.match(line) for line in lines[1:])
    is_complete = expected.size == 1 or len(_BAR.split(lines[0])) == expected.size
    if is_complete and is_explained and not BULLET.match(lines[0]):
        lines = lines[:1]
    if len(lines) == 1 and "|" not in lines[0] and not _ONE_BULLET.fullmatch(lines[0]):
        return _opening_values(lines[0], expected) or [plain(lines[0])]
    items = _listed(lines, expected)
    return items if len(items) < 2 * expected.size else [Candidates(plain("\n".join(lines)))]


def _opening_values(line: str, expected: Expected) -> list[str] | None:
    is_whole = len(line.split()) <= expected.words * expected.size
    return values_in(plain(line), expected) if is_whole else stated_values(line, (), expected, is_marked=True)


def _is_bare(sentence: str, expected: Expected) -> bool:
    return len(sentence.split()) <= expected.words * expected.size and not sentence.endswith((":", "!"))


def _lists_more(blocks: Sequence[_Block], expected: Expected) -> bool:
    """Say whether bare values go on after a blank line or a short heading, as in a list of candidates."""
    for place, block in enumerate(blocks):
        if block.is_prose and (is_sentence(block.lines[0]) or not block.lines[-1].rstrip("*").endswith(":")):
            return False
        items = [BULLET.sub("", line, count=1) for line in block.lines]
        are_bare = all(len(item.split()) <= expected.words and item[-1:].isalnum() for item in items)
        if are_bare and any(not earlier.is_prose for earlier in blocks[:place]):
            return True
        if place == MOST_REMARKS:
            break
    return False


def _fitting(block: _Block, expected: Expected) -> list[str] | None:
    items = None if block.is_prose else _listed(block.lines, expected)
    return items if items and len(items) == expected.size else None


def _after_prose(blocks: Sequence[_Block], expected: Expected, *, is_marked: bool) -> list[str] | None:
    """Return the values that prose gives: in a sentence, or in the list with which it ends."""
    opening = blocks[0].lines[0] if blocks[0].is_prose else ""
    *earlier, last = blocks
    if not last.is_prose:
        if earlier and all(map(is_remark, last.lines)):
            return _after_prose(earlier, expected, is_marked=is_marked) if earlier[-1].is_prose else None
        items = _listed(last.lines, expected)
        is_a_breakdown = len(items) > expected.size or is_marked
        opening = opening.removesuffix(":") if opening.startswith("There ") else opening
        stated = stated_values(opening, (), expected, is_marked=True) if is_a_breakdown and opening else None
        return stated or (items if len(items) <= expected.size else None)
    prose = list(next(alike for _, alike in groupby(reversed(blocks), key=lambda block: block.is_prose)))
    lines = [line for block in reversed(prose) for line in block.lines]
    listed = _fitting(blocks[-len(prose) - 1], expected) if len(prose) < len(blocks) else None
    concludes = last_conclusion("\n".join(lines)) is not None
    if listed and (expected.size > 1 or all(map(is_remark, lines))) and not concludes and not is_marked:
        return listed
    return stated_values(opening, lines, expected, is_marked=is_marked) or listed


def _is_just_the_values(text: str, expected: Expected) -> bool:
    """Most answers are one short line, which needs no layout."""
    return bool(_ONE_PLAIN_LINE.fullmatch(text)) and text.count(" ") < max(expected.words, 2) * expected.size


def marked_values(text: str, expected: Expected) -> list[str]:
    r"""Return the values of a marked answer, which come first. What follows explains them.

    >>> marked_values("- **Oslo**\n- Bern\n\nBoth lie on the coast.", Expected(size=2))
    ['Oslo', 'Bern']
    """
    if _is_just_the_values(text, expected):
        return _opening_values(text, expected) or [plain(text)]
    blocks = _blocks(text, expected)
    if not blocks:
        return []
    first = blocks[0]
    if _lists_more(blocks, expected):
        return [Candidates(plain(_BLANK_LINE.sub("\n", text)))]
    if not first.is_prose:
        return _values(first.lines, expected)
    opening = first.lines[0]
    leads_to_a_list = opening.rstrip("*").endswith(":") and len(blocks) > 1 and not blocks[1].is_prose
    if leads_to_a_list and len(first.lines) == 1:
        return _values(blocks[1].lines, expected)
    if len(first.lines) > 1 and are_parallel(*map(plain, first.lines[:2])):
        return [plain("\n".join(first.lines))]
    if last_conclusion(text, 1) is None or _is_bare(sentences_of(plain(opening))[0], expected):
        return _opening_values(opening, expected) or [plain(opening)]
    return _after_prose(blocks, expected, is_marked=True) or [plain(opening)]


def unmarked_values(text: str, expected: Expected) -> list[str]:
    """Return the values of a reply with no mark: those with which it starts, or else those with which it ends.

    >>> unmarked_values("I counted the rows. There are 12 teams.", Expected(kind=ValueKind.NUMBER))
    ['12']
    """
    if _is_just_the_values(text, expected):
        return _opening_values(text, expected) or [plain(text)]
    blocks = _blocks(text, expected)
    if not blocks:
        return []
    first = blocks[0]
    concludes = last_conclusion(text, 1) is not None
    if not concludes and _lists_more(blocks, expected):
        return [Candidates(plain(text))]
    if not first.is_prose:
        is_quoted = text.startswith(("|", "```")) or (concludes and not _fitting(first, expected))
        if len(blocks) == 1 and not concludes:
            return _values(first.lines, expected)
        if not is_quoted and len(blocks) > 1:
            return _values(first.lines, expected)
    opening = sentences_of(plain(first.lines[0]))
    if first.is_prose and len(opening) > 1 and _is_bare(opening[0], expected) and not concludes:
        return _opening_values(first.lines[0], expected) or [plain(first.lines[0])]
    last = blocks[-1]
    unread = plain(last.lines[-1]) if last.is_prose else Candidates(plain(text))
    return _after_prose(blocks, expected, is_marked=False) or [unread]


def is_prose(text: str) -> bool:
    """Say whether a reply with no mark talks, and does not start with its values."""
    opening = text.lstrip().partition("\n")[0].rstrip()
    return not opening.startswith(("[", "{")) and _is_prose(opening, Expected(words=2))
