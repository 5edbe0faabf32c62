"""Reads a reply that was asked to end with a line `Answer: ...`, for benchmarks whose authors read no replies."""

import re
from collections import deque

from table_evals.scoring.finder import find_answer
from table_evals.scoring.marks import Kind
from table_evals.scoring.reasoning import after_thinking
from table_evals.scoring.writing import texts_of

# Such a line only opens or closes a block.
_FRAME = re.compile(r"\s*+(?:`{3,}+[a-z]*+|</?answer>|\\[\[\]]|\$\$)?\s*+", re.IGNORECASE)


def label(word: str) -> re.Pattern[str]:
    """Return the pattern of a word and its colon, with any emphasis. Its group `open` is emphasis that runs on."""
    name = rf"(?:final[ _])?{word}"
    closed = rf"[*_]{{1,3}}+{name}(?:[*_]{{1,3}}+ ?:| ?:[*_]{{1,3}}+)"
    return re.compile(rf"(?<![^\W_])(?:{closed}|(?P<open>[*_]{{0,3}}+){name} ?:)", re.IGNORECASE)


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


def unwrapped(line: str) -> str:
    r"""Return what a box, a tag or a fence in the line holds, or else the line. Two that compete both stay.

    >>> unwrapped(r"It is $\boxed{7}$."), unwrapped(r"\boxed{7} or \boxed{8}")
    ('7', '\\boxed{7} or \\boxed{8}')
    """
    found = find_answer(line)
    if found.hedged or not found.mark or found.mark.kind not in (Kind.BOX, Kind.TAG, Kind.FENCE):
        return line.removesuffix("</answer>").rstrip()
    return " | ".join(found.plain_parts)


def answer_line(reply: str | None) -> str:
    r"""Return the first line of what follows the last `Answer:`. With no such label, return the last line.

    >>> answer_line("Answer: 9\nNo, wait.\n**Answer:** 7\nThat is all."), answer_line("I counted.\n7")
    ('7', '7')
    """
    text = visible(reply)
    parts = split_at_answer(text)
    lines = filled_lines(parts[1])[:1] if parts else filled_lines(text)[-1:]
    return unwrapped(lines[0]) if lines else ""


def items_of(line: str) -> list[str]:
    """Cut an answer at each bar.

    >>> items_of("Oslo | Turku"), items_of("")
    (['Oslo', 'Turku'], [])
    """
    return [item.strip() for item in line.split("|")] if line.strip() else []


def write_line(value: object) -> str:
    """Return the line that gives a value, or a list of them, as the answer."""
    return "Answer: " + " | ".join(" ".join(text.split()) for text in texts_of(value))
