"""Lists the places where a reply says "this is my answer". The time is linear in the reply's length."""

import re
from dataclasses import dataclass
from enum import Enum, auto


class MarkerKind(Enum):
    FENCE = auto()
    TAG = auto()  # <answer>7</answer>
    BOX = auto()  # \boxed{7}
    LABEL = auto()  # `Answer:`, or a tag or fence that is never closed. It holds all that follows
    EMPHASIS = auto()


@dataclass(frozen=True, slots=True, kw_only=True)
class Marker:
    kind: MarkerKind
    start: int
    content: slice
    end: int
    is_sure: bool = True  # false if it may be prose or working. Such a marker counts only where no sure one is


NEARBY = 80  # characters: how far from a marker its context is read
LINE_DECORATION = r"(?:[^\S\n]|[#*>-])*+"

_OPENER = re.compile(
    r"(?P<fence>`{3,}+)"
    r"|(?P<tag><answer>)"
    r"|(?P<box>\\(?:boxed|fbox) ?\{)"
    r"|(?<![a-z])answer(?: is(?=:))?[*_]{0,3}+(?:[^\S\n]*+(?P<sign>[:：=])(?:[*_]{1,3}+(?!\S))?|[^\S\n]*+(?=\n))",
    re.IGNORECASE,
)
_FENCE = re.compile(r"`{3,}+")
_TAG = re.compile(r"<(/?)answer>", re.IGNORECASE)
_BRACE = re.compile(r"\\.|[{}]")
_VISIBLE = re.compile(r"\S")

_LANGUAGE = re.compile(r"[^\S\n]*+([a-z][a-z0-9+-]*+|JSON|Json|Python|SQL|Text)[^\S\n]*+\n(?=\s*+[^`\s])")
_PROGRAM_LANGUAGES = ("python", "python3", "py", "sql", "sqlite", "r", "bash", "sh", "javascript", "js")
_PROGRAM = re.compile(r"(?!\s*+[\[{\"']).*?(?:=|\w\(|\b(?:select|import)\s)", re.IGNORECASE | re.DOTALL)
_WORKING = re.compile(r"\s*+(?:\||(?![\[{\"'])[^=]*+=)")  # a quoted row of a table, or a calculation

# What may stand before the word "answer".
_FLAGS = re.IGNORECASE | re.MULTILINE
_ABOUT_AN_ANSWER = re.compile(r"(?:\b(?:no|this|(?:of|for|behind|to) (?:the|my)(?: final)?) |\|[^\n]*+)\Z", _FLAGS)
_FINAL = re.compile(r"(?<![a-z])final[ _]?\Z", _FLAGS)
_SENTENCE_START = re.compile(rf"(?:^|[.!?] ){LINE_DECORATION}_*+(?:(?:the|my|correct|corrected) )*+\Z", _FLAGS)
_HEADING = re.compile(r"^[^\S\n]*+[#*_][#*_ ]*+(?:final )?\Z", _FLAGS)


def stands_before(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str] | None:
    r"""Search the text just before `position` for a pattern that ends in `\Z`."""
    return pattern.search(text, max(position - NEARBY, 0), position)


def _to_the_end(text: str, opener: re.Match[str], content_start: int, *, is_sure: bool) -> Marker:
    content = slice(content_start, len(text))
    return Marker(kind=MarkerKind.LABEL, start=opener.start(), content=content, end=len(text), is_sure=is_sure)


def _label(text: str, opener: re.Match[str]) -> Marker | None:
    start = opener.start()
    if stands_before(_ABOUT_AN_ANSWER, text, start):
        return None
    if not opener["sign"]:
        is_heading = stands_before(_HEADING, text, start)
        return _to_the_end(text, opener, opener.end(), is_sure=True) if is_heading else None
    is_final = stands_before(_FINAL, text, start)
    leads = opener["sign"] != "=" and stands_before(_SENTENCE_START, text, start)
    return _to_the_end(text, opener, opener.end(), is_sure=bool(is_final or leads))


def _fence(text: str, opener: re.Match[str]) -> tuple[Marker | None, int]:
    """Return the marker, unless the fence holds a program, and the place where the search goes on."""
    language = _LANGUAGE.match(text, opener.end())
    content_start = language.end() if language else opener.end()
    closer = _FENCE.search(text, content_start)
    content = slice(content_start, closer.start() if closer else len(text))
    onward = closer.end() if closer else content_start
    if language and language[1].lower() in _PROGRAM_LANGUAGES and _PROGRAM.match(text[content]):
        return None, onward
    if closer:
        is_sure = not _WORKING.match(text[content])
        return Marker(kind=MarkerKind.FENCE, start=opener.start(), content=content, end=onward, is_sure=is_sure), onward
    may_close_the_prompts_fence = not language and text[: opener.start()].strip()
    if may_close_the_prompts_fence:
        return None, onward
    return _to_the_end(text, opener, content_start, is_sure=False), onward


def _tag(text: str, opener: re.Match[str]) -> Marker | None:
    following = _TAG.search(text, opener.end())
    if not following:
        return _to_the_end(text, opener, opener.end(), is_sure=False)
    if not following[1]:
        return None  # as in "I will use <answer> tags. <answer>7</answer>"
    content = slice(opener.end(), following.start())
    return Marker(kind=MarkerKind.TAG, start=opener.start(), content=content, end=following.end())


def _closing_braces(text: str) -> dict[int, int]:
    """Map the place after each opening brace to the place of its partner."""
    partners = {}
    opened = []
    for brace in _BRACE.finditer(text):
        if brace[0] == "{":
            opened.append(brace.end())
        elif brace[0] == "}" and opened:
            partners[opened.pop()] = brace.start()
    return partners


def _box(opener: re.Match[str], closing_braces: dict[int, int]) -> Marker | None:
    closer = closing_braces.get(opener.end())
    if closer is None:
        return None
    return Marker(kind=MarkerKind.BOX, start=opener.start(), content=slice(opener.end(), closer), end=closer + 1)


def is_empty(text: str, marker: Marker) -> bool:
    return not _VISIBLE.search(text, marker.content.start, marker.content.stop)


def find_markers(text: str) -> list[Marker]:
    r"""Return the fences, tags, boxes and labels in order, but for those inside a fence, a tag or a box.

    >>> [marker.kind.name for marker in find_markers(r"Answer: <answer>\boxed{7}</answer>")]
    ['LABEL', 'TAG']
    """
    closing_braces = _closing_braces(text) if "box" in text else {}
    markers = []
    opener = _OPENER.search(text)
    while opener:
        onward = opener.end()
        if opener["fence"]:
            marker, onward = _fence(text, opener)
        elif opener["tag"]:
            marker = _tag(text, opener)
        elif opener["box"]:
            marker = _box(opener, closing_braces)
        else:
            marker = _label(text, opener)
        if marker:
            markers.append(marker)
        if marker and marker.kind is not MarkerKind.LABEL:
            onward = marker.end
        opener = _OPENER.search(text, onward)
    return markers
