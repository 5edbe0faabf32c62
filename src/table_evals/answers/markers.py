"""Lists the places where a reply says "this is my answer". The time is linear in the reply's length."""

import json
import re
from dataclasses import dataclass
from enum import Enum, auto

from table_evals.answers.fences import PROGRAM_LABELS, Fence, find_fences, outside


class MarkerKind(Enum):
    FENCE = auto()
    TAG = auto()  # <answer>7</answer>
    BOX = auto()  # \boxed{7}
    KEY = auto()  # {"answer": 7}
    LABEL = auto()  # `Answer:`, "the answer is", or a tag or fence that is never closed. It holds all that follows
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

CONCLUDING = r"(?:therefore|thus|hence|so|in conclusion|in summary)"

_TO_THE_QUESTION = r""" to (?:the|this|your) question(?: ["“][^"”\n]{0,400}+["”])?"""
_IS = rf"(?:{_TO_THE_QUESTION})? (?-i:is|IS|(?:would|should|must|will) be)\b"  # "The Answer Is..." is a title
_OPENER = re.compile(
    r"(?=[`<\\a])(?:(?P<fence>`{3,}+)"
    r"|(?P<tag><answer>)"
    r"|(?P<box>\\(?:boxed|fbox) ?\{)"
    r"""|(?<![a-z])answer(?:(?P<key>["']\s*+:\s*+)"""
    rf"|(?P<verb>{_IS}|s are\b)?[*_]{{0,3}}+(?:[^\S\n]*+(?P<sign>[:：=])(?:[*_]{{1,3}}+(?!\S))?|[^\S\n]*+(?=\n))"
    rf"|(?P<phrase>{_IS}|s are\b)))",
    re.IGNORECASE,
)
_TAG = re.compile(r"<(/?)answer>", re.IGNORECASE)
_BRACE = re.compile(r"\\.|[{}]")
_NEEDS_BRACES = re.compile(r"""box(?:ed)? ?\{|r["']\s*+:""", re.IGNORECASE)
_VISIBLE = re.compile(r"\S")

_PROGRAM = re.compile(r"(?!\s*+[\[{\"']).*?(?:=|\w\(|\b(?:select|import)\s)", re.IGNORECASE | re.DOTALL)
_DATA = re.compile(r"\s*+[\[{]")
# A calculation, or rows that are quoted from a table.
_WORKING = re.compile(r"\A\s*+\||=|\t|[^\s,],(?![0-9]{3}\b)\S(?:[^\n,]*+,\S|[^\n]*+\n\S)|[^|]\|[^|\n]*+\n\S")
_JSON = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)
_LOOSE_VALUE = re.compile(r"'[^'\n]*+'|\[[^\[\]]*+\]|[^,}\n]++")
_LONGEST_KEYED = 100_000  # characters
_MOST_KEYS = 20  # that are read in one reply, since each takes a pass over it

# What may stand before the word "answer".
_FLAGS = re.IGNORECASE | re.MULTILINE
_ABOUT_AN_ANSWER = re.compile(
    r"(?:\b(?:no|this|wrong|incorrect|alternative|another|previous|earlier|common|(?:of|for|behind|to) (?:the|my)"
    r"(?: final)?) |\|[^\n]*+)\Z",
    _FLAGS,
)
_SUPPOSES = re.compile(
    r"(?:\b(?<!asks )(?<!asking )(?:if|whether|unless|otherwise|else|alternatively)|(?:not|n't) (?:think|believe|say|"
    r"sure|mean))\b[^.!?\n]*+\Z",
    _FLAGS,
)
_FINAL = re.compile(r"(?<![a-z])final[ _]?\Z", _FLAGS)
_SENTENCE_START = re.compile(
    rf"(?:(?:^|[.!?] ){LINE_DECORATION}_*+|\b{CONCLUDING},? )(?:(?:the|my|correct|corrected) )*+\Z", _FLAGS
)
_HEADING = re.compile(r"^[^\S\n]*+[#*_][#*_ ]*+(?:final )?\Z", _FLAGS)
_KEY_START = re.compile(r"""[{,\n]\s*+["'](?:final[ _]?)?\Z""", _FLAGS)
# What may follow "the answer is".
_DESCRIBES = re.compile(
    r" (?:\w+ly )?(?:based|found|derived|calculated|computed|obtained|determined|given|taken|rounded|provided|"
    r"expressed|located|shown|listed|stated|supported|in|on|from|also|correct|right|different|still|"
    r"the (?:sum|result|value) of)\b"
)
_STARTS_AS_A_VALUE = re.compile(r" (?:[^a-z\s]|(?:yes|no|true|false)\b)")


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
    if not opener["sign"] and not opener["verb"]:
        is_heading = stands_before(_HEADING, text, start)
        return _to_the_end(text, opener, opener.end(), is_sure=True) if is_heading else None
    is_final = stands_before(_FINAL, text, start)
    leads = opener["sign"] != "=" and stands_before(_SENTENCE_START, text, start)
    return _to_the_end(text, opener, opener.end(), is_sure=bool(is_final or leads))


def _phrase(text: str, opener: re.Match[str]) -> Marker | None:
    """Return the mark that "the answer is" makes, unless it supposes one, or says where one is from."""
    start = opener.start()
    is_about_one = stands_before(_ABOUT_AN_ANSWER, text, start) or _DESCRIBES.match(text, opener.end())
    if is_about_one or stands_before(_SUPPOSES, text, start):
        return None
    return _to_the_end(text, opener, opener.end(), is_sure=bool(_STARTS_AS_A_VALUE.match(text, opener.end())))


def _key(text: str, opener: re.Match[str]) -> Marker | None:
    """Return the value of a key named "answer". The object need not be valid: models put comments in theirs."""
    if not stands_before(_KEY_START, text, opener.start()):
        return None
    start = opener.end()
    try:
        end = start + _JSON.raw_decode(text[start : start + _LONGEST_KEYED])[1]
    except (ValueError, RecursionError):
        loose = _LOOSE_VALUE.match(text, start, start + _LONGEST_KEYED)
        end = loose.end() if loose else start
    return Marker(kind=MarkerKind.KEY, start=opener.start(), content=slice(start, end), end=end)


def _holds_a_program(text: str, fence: Fence) -> bool:
    return fence.label in PROGRAM_LABELS and bool(_PROGRAM.match(text[fence.content]))


def without_programs(text: str) -> str:
    """Return a reply without the queries and programs that it shows, unless it is nothing else."""
    programs = [fence for fence in find_fences(text) if _holds_a_program(text, fence)]
    words = outside(text, programs) if programs else text
    return words if words.strip() else text


def _fence(text: str, fence: Fence) -> Marker | None:
    """A fence that holds a program marks no answer."""
    content = text[fence.content]
    if _holds_a_program(text, fence):
        return None
    if fence.is_closed:
        is_sure = bool(_DATA.match(content)) or not _WORKING.search(content)
        return Marker(kind=MarkerKind.FENCE, start=fence.start, content=fence.content, end=fence.end, is_sure=is_sure)
    may_close_the_prompts_fence = not fence.label and text[: fence.start].strip()
    if may_close_the_prompts_fence:
        return None
    return Marker(kind=MarkerKind.LABEL, start=fence.start, content=fence.content, end=fence.end, is_sure=False)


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


def _end_of_object(closing_braces: dict[int, int], key: Marker) -> int:
    """Return where the object ends that holds a key, so that its other texts are not searched for marks."""
    around = [end for start, end in closing_braces.items() if start <= key.start and key.end <= end]
    return min(around, default=key.end)


def find_markers(text: str) -> list[Marker]:
    r"""Return the markers in order, but for those inside a fence, a tag, a box or an object with an answer.

    >>> [marker.kind.name for marker in find_markers(r"Answer: <answer>\boxed{7}</answer>")]
    ['LABEL', 'TAG']
    """
    opener = _OPENER.search(text)
    if not opener:
        return []
    closing_braces = _closing_braces(text) if "{" in text and _NEEDS_BRACES.search(text) else {}
    fences = {fence.start: fence for fence in find_fences(text)}
    markers = []
    keys = 0
    while opener:
        onward = opener.end()
        marker = None
        if opener["fence"] and opener.start() in fences:
            fence = fences[opener.start()]
            marker = _fence(text, fence)
            onward = fence.end if fence.is_closed else fence.content.start
        elif opener["tag"]:
            marker = _tag(text, opener)
        elif opener["box"]:
            marker = _box(opener, closing_braces)
        elif opener["key"] and keys < _MOST_KEYS:
            keys += 1
            marker = _key(text, opener)
        elif opener["phrase"]:
            marker = _phrase(text, opener)
        elif not (opener["fence"] or opener["key"]):
            marker = _label(text, opener)
        if marker:
            markers.append(marker)
        if marker and marker.kind is not MarkerKind.LABEL:
            onward = _end_of_object(closing_braces, marker) if marker.kind is MarkerKind.KEY else marker.end
        opener = _OPENER.search(text, onward)
    return markers
