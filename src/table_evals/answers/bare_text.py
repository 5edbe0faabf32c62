"""A cell's text without accents, case, footnote marks and final parentheses, as several authors' scorers compare it.

Their patterns backtrack without end, so this walks back instead.
"""

import re
import unicodedata

from table_evals.answers.characters import normalised

_TO_ASCII = str.maketrans(dict.fromkeys("‘’`", "'") | dict.fromkeys("“”", '"') | dict.fromkeys("‐‑‒–—−", "-"))
_NOTE_MARKS = "•♦†‡*#+"
_NUMBERED_NOTE = re.compile(r"\[[0-9]+\]")


def plain(text: str) -> str:
    """Drop accents, and write quotes and dashes in ASCII."""
    if not text.isascii():
        text = "".join(letter for letter in normalised("NFKD", text) if unicodedata.category(letter) != "Mn")
    return text.translate(_TO_ASCII)


def folded(text: str) -> str:
    """Collapse white space and lower the case. Letter by letter, a final sigma is like any other."""
    return "".join(map(str.lower, " ".join(text.split())))


def _before_space(text: str, end: int) -> int:
    while end and text[end - 1].isspace():
        end -= 1
    return end


def _group_start(text: str, end: int, opening: str, earliest: int = 0) -> int:
    """Return where the longest group starts that ends just before `end`, or -1 if there is none."""
    after_last_group = text.rfind(text[end - 1], 0, end - 1) + 1
    return text.find(opening, max(after_last_group, earliest), end - 1)


def _before_notes(text: str, end: int) -> int:
    while end:
        if text[end - 1] in _NOTE_MARKS:
            end -= 1
            continue
        start = _group_start(text, end, "[") if text[end - 1] == "]" else -1
        if start == 0 and not _NUMBERED_NOTE.fullmatch(text, 0, end):
            start = _group_start(text, end, "[", earliest=1)
        if start < 0:
            break
        end = start
    return end


def _before_details(text: str, end: int) -> int:
    while end and text[end - 1] == ")":
        start = _group_start(text, end, " (")
        if start < 0:
            break
        end = start
    return end


def _without_endings(text: str) -> str:
    end = len(text)
    while True:
        shorter = _before_notes(text, _before_space(text, end))
        shorter = _before_details(text, _before_space(text, shorter))
        if shorter == end:
            return text[:end]
        end = shorter


def normalise(text: str) -> str:
    """Return the text by which two items are compared.

    >>> normalise("“Málaga (home)” [3]†")
    'malaga'
    """
    text = _without_endings(plain(text).strip())
    if text.startswith('"') and text.endswith('"') and text.count('"') == 2:
        text = _without_endings(text[1:-1].strip())
    return folded(text.removesuffix("."))
