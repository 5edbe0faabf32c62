"""Reads a reply that was asked to end with a line `Answer: ...`, for benchmarks whose authors read no replies."""

import re
from collections import deque
from collections.abc import Sequence
from itertools import takewhile

from table_evals.answers.finder import find_answer
from table_evals.answers.formatting import without_markup
from table_evals.answers.markers import MarkerKind
from table_evals.answers.thinking import after_thinking
from table_evals.answers.writing import texts_of

# Such a line only opens or closes a block.
_FRAME = re.compile(r"\s*+(?:`{3,}+[a-z]*+|</?answer>|\\[\[\]]|\$\$)?\s*+", re.IGNORECASE)
_MAY_WRAP = re.compile(r"[\\<`$*]")
_MATHEMATICS = re.compile(r"(?:\$(?P<dollars>[^$]++)\$|\\\((?P<brackets>.+)\\\))\.?")
_STRESSED_THEN_A_STOP = re.compile(r"(\*{1,3}+|`)[^*`]++\1\.")
_DENIAL = re.compile(r"\bnot[ $]*+(?:\\\()?\Z", re.IGNORECASE)
_BULLET = re.compile(r"[-*•] ++")
_NUMBERED = re.compile(r"[0-9]{1,3}[.)] ++")


def label(word: str) -> re.Pattern[str]:
    """Return the pattern of a word and its colon, with any emphasis. Its group `open` is emphasis that runs on."""
    name = rf"(?:final[ _])?{word}"
    closed = rf"[*_]{{1,3}}+{name}(?:[*_]{{1,3}}+ ?:| ?:[*_]{{1,3}}+)"
    heading = rf"^#{{1,6}}+ [*_]*+{name}[*_ ]*+$"
    no_prose = "(?<!of the )(?<!for the )(?<!this )"  # as in "Explanation of the answer:"
    labelled = rf"(?<![^\W_]){no_prose}(?:{closed}|(?P<open>[*_]{{0,3}}+){name} ?:)"
    return re.compile(f"{heading}|{labelled}", re.IGNORECASE | re.MULTILINE)


_ANSWER = label("answer")


def visible(reply: str | None) -> str:
    """Return a reply without its thinking, which is nothing if the thinking never ended."""
    return (after_thinking(reply or "") or "").replace("\r\n", "\n")


def last_match(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """Return the last match, and keep no other in memory."""
    return next(iter(deque(pattern.finditer(text), maxlen=1)), None)


def split_at_last(pattern: re.Pattern[str], text: str) -> tuple[str, str] | None:
    """Return what comes before the last `label`, and what follows it. None if there is no such label.

    >>> split_at_last(label("answer"), "So **Answer: 7**")
    ('So ', ' 7')
    """
    last = last_match(pattern, text)
    if last is None:
        return None
    rest = text[last.end() :]
    if last["open"]:
        line, line_end, later = rest.partition("\n")
        before, closer, after = line.rpartition(last["open"])
        rest = before + after + line_end + later if closer else rest
    return text[: last.start()], rest


def split_at_answer(text: str) -> tuple[str, str] | None:
    """Return what comes before the last `Answer:`, and what follows it."""
    return split_at_last(_ANSWER, text)


def filled_lines(text: str) -> list[str]:
    """Return the lines that are not blank, and no fence, trimmed."""
    return [line.strip() for line in text.split("\n") if not _FRAME.fullmatch(line)]


def _opened(text: str) -> str | None:
    """Return what a box, a tag or a fence in the text holds. None if there is none, or another answer competes."""
    found = find_answer(text)
    if found.hedged or not found.marker or found.marker.kind not in (MarkerKind.BOX, MarkerKind.TAG, MarkerKind.FENCE):
        return None
    if found.marker.kind is MarkerKind.BOX and _DENIAL.search(text[: found.marker.start]):
        return None
    return " | ".join(found.plain_parts)


def _unwrapped_item(item: str) -> str:
    opened = _opened(item) if _MAY_WRAP.search(item) else None
    if opened is not None:
        return opened
    item = item.strip()
    mathematics = _MATHEMATICS.fullmatch(item)
    if mathematics:
        return without_markup(mathematics["dollars"] or mathematics["brackets"])
    return item.removesuffix(".") if _STRESSED_THEN_A_STOP.fullmatch(item) else item


def unwrapped(line: str) -> str:
    r"""Return each item of a line without the box, the tag or the fence around it. Two that compete both stay.

    >>> unwrapped(r"It is $\boxed{7}$."), unwrapped(r"Oslo | \boxed{Bern}"), unwrapped(r"\boxed{7} or \boxed{8}")
    ('7', 'Oslo | Bern', '\\boxed{7} or \\boxed{8}')
    """
    if not _MAY_WRAP.search(line):
        return line
    whole = _opened(line)
    if whole is not None and whole.count("|") >= line.count("|"):
        return whole
    items = line.removesuffix("</answer>").split("|")
    return " | ".join(map(_unwrapped_item, items)).strip()


def _listed(lines: Sequence[str]) -> str:
    """Return the items of the list that some lines start with, on one line. With no list, return the first line."""
    is_numbered = [line[:3] for line in lines[:2]] in (["1. ", "2. "], ["1) ", "2) "])
    marker = _NUMBERED if is_numbered else _BULLET
    items = [marker.sub("", line, count=1) for line in takewhile(marker.match, lines)]
    return " | ".join(items) if items else lines[0]


def _marked_otherwise(text: str) -> list[str]:
    """Return the lines of an answer such as that of `The answer is: 7`, or `It is **7**.`"""
    found = find_answer(text)
    is_marked = found.marker and found.marker.kind in (MarkerKind.LABEL, MarkerKind.EMPHASIS) and not found.hedged
    return filled_lines(" | ".join(found.parts)) if is_marked else []


def answer_line(reply: str | None) -> str:
    r"""Return the first line of what follows the last `Answer:`. With no such label, return the last line.

    >>> answer_line("Answer: 9\nNo, wait.\n**Answer:** 7\nThat is all."), answer_line("Answer:\n- Oslo\n- Bern")
    ('7', 'Oslo | Bern')
    """
    text = visible(reply)
    parts = split_at_answer(text)
    lines = filled_lines(parts[1]) if parts else _marked_otherwise(text) or filled_lines(text)[-1:]
    if not lines:
        return ""
    starts_below = parts is not None and not parts[1].partition("\n")[0].strip()
    return unwrapped(_listed(lines) if starts_below else lines[0])


def items_of(line: str) -> list[str]:
    """Cut an answer at each bar.

    >>> items_of("Oslo | Turku"), items_of("")
    (['Oslo', 'Turku'], [])
    """
    return [item.strip() for item in line.split("|")] if line.strip() else []


def write_line(value: object) -> str:
    """Return the line that gives a value, or a list of them, as the answer."""
    return "Answer: " + " | ".join(" ".join(text.split()) for text in texts_of(value))
