"""Finds the fenced blocks of a reply, for answers and for programs alike. The time is linear in its length."""

import re
from dataclasses import dataclass

PYTHON_LABELS = ("python", "py", "python3", "pandas")
SQL_LABELS = ("sql", "sqlite", "sqlite3", "mysql", "postgresql", "postgres")
PROGRAM_LABELS = (*PYTHON_LABELS, *SQL_LABELS, "r", "bash", "sh", "javascript", "js")

_KNOWN = "|".join((*PYTHON_LABELS, *SQL_LABELS, "json", "text", "csv", "markdown"))
_OPENING = re.compile(
    rf"`{{3,}}+(?:[^\S\n]*+(?:(?P<known>(?i:{_KNOWN}))[^\S\n]*+\n"
    # Any other word is a label only if the block holds more, and does not start a query.
    r"|(?!select\b|with\b)(?P<other>[a-z][a-z0-9+-]*+)[^\S\n]*+\n(?=\s*+[^`\s])"
    r"|(?P<inline>(?i:sqlite|sql|python|json))[^\S\n]++))?"
)
# Backticks inside a string do not end a block: a quote follows them.
_CLOSING = re.compile(r"""^[^\S\n]*+`{3,}+|(?<!`)`{3,}+(?!['"])""", re.MULTILINE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Fence:
    label: str  # in lower case, and empty if it has none
    start: int
    content: slice
    end: int
    is_closed: bool  # otherwise it holds all that follows


def find_fences(text: str) -> list[Fence]:
    r"""Return the blocks in order. Only the last can be open.

    >>> [(fence.label, fence.is_closed) for fence in find_fences("```SQL\nSELECT 1\n``` gives ```1")]
    [('sql', True), ('', False)]
    """
    fences = []
    opening = _OPENING.search(text) if "```" in text else None
    while opening:
        closing = _CLOSING.search(text, opening.end())
        fence = Fence(
            label=(opening["known"] or opening["other"] or opening["inline"] or "").lower(),
            start=opening.start(),
            content=slice(opening.end(), closing.start() if closing else len(text)),
            end=closing.end() if closing else len(text),
            is_closed=closing is not None,
        )
        fences.append(fence)
        opening = _OPENING.search(text, fence.end)
    return fences


def outside(text: str, fences: list[Fence], gap: str = "") -> str:
    """Return a text with `gap` in place of some of its blocks."""
    gaps = zip([0, *(fence.end for fence in fences)], [*(fence.start for fence in fences), len(text)], strict=True)
    return gap.join(text[start:end] for start, end in gaps)


def words_and_code(reply: str) -> tuple[str, str]:
    """Return what stands outside a reply's blocks, and what they hold. An agent's `<code>` tags are fences too."""
    text = reply.replace("<code>", "```python\n").replace("</code>", "\n```")
    fences = find_fences(text)
    return outside(text, fences).strip(), "\n".join(text[fence.content].strip() for fence in fences)
