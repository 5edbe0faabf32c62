"""Finds the answer in a reply. It is the one finder, under every `corrected` rule, reward and vote."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from table_evals.answers.formatting import EMPHASIS, unbold, without_markup
from table_evals.answers.literals import read_string
from table_evals.answers.markers import Marker, MarkerKind, find_markers, is_empty, stands_before
from table_evals.answers.numbers import LONGEST
from table_evals.answers.prose import (
    has_second_thoughts,
    is_hedged,
    is_sentence,
    last_conclusion,
    offers_a_choice,
    opens_with_prose,
)
from table_evals.answers.thinking import split_thinking
from table_evals.answers.units import SCALE

_MOST_WORKINGS = 20
_DEEPEST = 4  # markers within markers, such as a box in a fence in a tag
# Most short replies hold none of these, and skip all the rest.
_MAY_HOLD_MARK = re.compile(r"[\n:：=<`\\*_]|[.!?] |nswer|NSWER")
_NEXT_QUESTION = re.compile(r"\n[^\S\n]*+question:", re.IGNORECASE)
_LEADS_TO_EMPHASIS = re.compile(r"\b(?:is|are|was|were|be|equals):? \Z")
_SEPARATOR = r"(?:[,;&]|\|\|?|\band\b)"
_MATH_MARKS = r"(?:[ $*]|\\[()\[\], ])*+"
_JOINS = re.compile(rf"{_MATH_MARKS}(?:{_SEPARATOR}{_MATH_MARKS})++")
_ENDS_IN_SEPARATOR = re.compile(rf"{_SEPARATOR}{_MATH_MARKS}\Z")
_PERCENT = re.compile(rf"{_MATH_MARKS}\\?%")
_SCALE = re.compile(rf"{_MATH_MARKS}(?:\\text\{{ ?)?({SCALE}|percent)s?\b", re.IGNORECASE)
_MINUS = re.compile(r"(?<![\w}-])[-−]\Z")
_OPEN_EMPHASIS = re.compile(r"(?<![\w*])([*_]{1,3}+)(?!\s)[^*_\n]*+\Z")
_DENIAL = re.compile(r"(?:\bnot|n't)[ $]*+(?:\\\()?\Z", re.IGNORECASE)
_DATA = ("[", "{", '"', "'")  # how it starts. Its strings may hold anything
_ONE_OF_A_LIST = re.compile(r"(?:\[|\},)\s*+\{[^{}]*+\Z")
_LATER_SENTENCE = re.compile(r"(?:[^\W\d]++\W++){2}\w")


@dataclass(frozen=True, slots=True, kw_only=True)
class FoundAnswer:
    parts: tuple[str, ...]  # as written. There are several only for a row of markers, as in `\boxed{3}, \boxed{4}`
    marker: Marker | None = None  # None when nothing is marked, and the whole reply is the answer
    hedged: bool = False  # another answer is offered too. The one part then shows both, and must score 0

    @property
    def text(self) -> str:
        return ", ".join(self.parts)

    @property
    def plain_parts(self) -> list[str]:
        return [without_markup(part) for part in self.parts]


def _without_run_on(text: str, markers: list[Marker]) -> str:
    """A model that does not stop may invent a next question, and answer that one too."""
    first = next((marker for marker in markers if marker.is_sure), None)
    if first is None:
        return text
    run_on = _NEXT_QUESTION.search(text, first.content.start if first.kind is MarkerKind.LABEL else first.end)
    return text[: run_on.start()] if run_on else text


def _closing_emphasis(text: str) -> Marker | None:
    """Return the emphasis that ends a reply: alone in the last paragraph, or as in "The total is **7**."."""
    body = text.rstrip().removesuffix(".")
    if not body.endswith(("*", "_")):
        return None
    earlier, _, paragraph = body.rpartition("\n\n")
    stressed = list(EMPHASIS.finditer(body, len(body) - len(paragraph)))
    if len(stressed) != 1 or stressed[0].end() != len(body):
        return None
    (found,) = stressed
    content = slice(*found.span("starred" if found["stars"] else "barred"))
    is_a_remark = is_sentence(body[content]) or body[content].startswith("(") or body[content].endswith(("!", "?"))
    if is_a_remark:
        return None
    line_start = body.rfind("\n", 0, found.start()) + 1
    if found.start() == line_start:
        line_before = body[:line_start].rstrip().rpartition("\n")[2]
        if not line_before.endswith((".", ":", "!", "?")):
            return None  # it may be the last of several values
        is_bold = len(found["stars"] or found["bars"]) > 1 and not body[content].endswith(".")
        return Marker(kind=MarkerKind.EMPHASIS, start=found.start(), content=content, end=found.end(), is_sure=is_bold)
    starts_with_an_answer = earlier.strip() and not opens_with_prose(body)
    if starts_with_an_answer or not stands_before(_LEADS_TO_EMPHASIS, body, found.start()):
        return None
    return Marker(kind=MarkerKind.EMPHASIS, start=found.start(), content=content, end=found.end(), is_sure=False)


def _last(text: str, markers: list[Marker]) -> Marker | None:
    """Return the last sure marker, or else the last of all. An empty label counts only if nothing else does."""
    filled = [marker for marker in markers if not is_empty(text, marker)]
    sure = [marker for marker in filled if marker.is_sure]
    labels = [marker for marker in markers if marker.kind is MarkerKind.LABEL and marker.is_sure]
    candidates = sure or filled or labels
    return candidates[-1] if candidates else None


def _after_label(text: str, label: Marker) -> str:
    """Return what follows a label, less the end of an emphasis that began before it: `**Answer: 7**`."""
    content = text[label.content].strip()
    opened = stands_before(_OPEN_EMPHASIS, text, label.start)
    if not opened or opened[1] in text[label.start : label.content.start]:
        return content
    if content.startswith(opened[1]) and content.partition("\n")[0].count(opened[1]) % 2:  # `**Answer:**7`
        return content.removeprefix(opened[1]).strip()
    line, line_end, rest = content.partition("\n")
    before, closer, after = line.rpartition(opened[1])
    return before + after + line_end + rest if closer else content


def _row_of_marks(text: str, markers: list[Marker], last: Marker) -> list[Marker]:
    """Return `last`, after the markers of its kind that only commas or "and" part from it."""
    row = [last]
    for marker in reversed(markers[: markers.index(last)]):
        if marker.kind is not last.kind or not _JOINS.fullmatch(text, marker.end, row[-1].start):
            break
        row.append(marker)
    return row[::-1]


def _values_before(text: str, markers: list[Marker], first: Marker) -> list[str]:
    r"""Return the `Tern` of `Answer: Tern, \boxed{3.1}`."""
    earlier = markers[: markers.index(first)]
    if not earlier or earlier[-1].kind is not MarkerKind.LABEL:
        return []
    label = earlier[-1]
    separator = stands_before(_ENDS_IN_SEPARATOR, text, first.start)
    if not separator:
        return []
    values = text[label.content.start : separator.start()].strip()
    return [values] if values and "\n" not in values else []


def _with_surroundings(text: str, marker: Marker, content: str) -> str:
    r"""A sign or a scale belongs to the number, though it stands outside: `-\boxed{42} million`."""
    scale = _SCALE.match(text, marker.end)
    if scale:
        content += f" {scale[1]}"
    elif _PERCENT.match(text, marker.end):
        content += "%"
    return "-" + content if marker.kind is MarkerKind.BOX and stands_before(_MINUS, text, marker.start) else content


def _inside(text: str, marker: Marker, depth: int) -> FoundAnswer:
    content = text[marker.content].strip()
    if marker.kind is MarkerKind.KEY:
        content = read_string(content)
    if depth == _DEEPEST or (content.startswith(_DATA) and not content.startswith("{")):
        return FoundAnswer(parts=(content,))
    inner = _find(content, depth + 1)
    if content.startswith("{"):
        return inner if inner.marker and inner.marker.kind is MarkerKind.KEY else FoundAnswer(parts=(content,))
    if inner.marker and not inner.marker.is_sure:
        inner = FoundAnswer(parts=(content,))
    *others, last = inner.parts
    return replace(inner, parts=(*others, _with_surroundings(text, marker, last)))


def _is_working(text: str, marker: Marker) -> bool:
    """Say whether the reply goes on from a marker to its answer, as from a table that it quotes."""
    if marker.kind is MarkerKind.KEY:
        return bool(stands_before(_ONE_OF_A_LIST, text, marker.start))
    if marker.kind is MarkerKind.LABEL:
        return not marker.is_sure and last_conclusion(text, marker.content.start + 1) is not None
    if marker.kind is not MarkerKind.FENCE or text[marker.content].lstrip().startswith(_DATA):
        return False
    if marker.is_sure:
        return "\n" in text[marker.content].strip() and last_conclusion(text, marker.end) is not None
    return bool(_LATER_SENTENCE.search(text, marker.end, marker.end + LONGEST))


def _without_working(text: str, markers: list[Marker]) -> list[Marker]:
    """Only the last few are looked at, since each takes a pass over the reply."""
    kept = [marker for marker in markers[-_MOST_WORKINGS:] if not _is_working(text, marker)]
    earlier = [marker for marker in markers[:-_MOST_WORKINGS] if kept or marker.kind is not MarkerKind.FENCE]
    return earlier + kept


def _is_one_of_two(text: str, markers: list[Marker], row: list[Marker]) -> bool:
    """Say whether an "or" joins a row of markers to the text or to the marker before it, or a "not" denies it."""
    earlier = markers[: markers.index(row[0])]
    if earlier and earlier[-1].kind is not MarkerKind.LABEL and offers_a_choice(text[earlier[-1].end : row[0].start]):
        return True
    return bool(stands_before(_DENIAL, text, row[0].start)) or is_hedged(text, row[0].start, row[-1].end)


def _hedge(text: str, markers: list[Marker], last: Marker) -> FoundAnswer:
    """Return the text from the line of the first answer that is offered."""
    earlier = [marker for marker in markers if marker.start < last.start]
    start = earlier[-1].start if earlier else last.start
    line_start = text.rfind("\n", 0, start) + 1 if earlier else 0
    return FoundAnswer(parts=(text[line_start:].strip(),), marker=last, hedged=True)


def _find(text: str, depth: int) -> FoundAnswer:
    markers = find_markers(text)
    asked = _without_run_on(text, markers)
    if len(asked) < len(text):
        text = asked
        markers = find_markers(text)
    markers = _without_working(text, markers)
    emphasis = _closing_emphasis(text)
    if emphasis and (emphasis.is_sure or not markers):
        markers.append(emphasis)
    last = _last(text, markers)
    if last is None:
        return FoundAnswer(parts=(text.strip(),), hedged=has_second_thoughts(text, last_conclusion(text) or 0))
    row = [last] if last.kind is MarkerKind.LABEL else _row_of_marks(text, markers, last)
    if _is_one_of_two(text, markers, row):
        return _hedge(text, markers, row[0])
    if last.kind is MarkerKind.LABEL:
        content = _after_label(text, last)
        return FoundAnswer(parts=(content,), marker=last, hedged=has_second_thoughts(content))
    insides = [_inside(text, marker, depth) for marker in row]
    parts = _values_before(text, markers, row[0]) + [part for inside in insides for part in inside.parts]
    return FoundAnswer(parts=tuple(parts), marker=last, hedged=any(inside.hedged for inside in insides))


@lru_cache(maxsize=4)  # each rule set, and each count, asks about the same reply
def find_answer(text: str) -> FoundAnswer:
    r"""Return what the last marker holds: a fence, a label, a box, a tag, the key "answer", or a closing emphasis.

    `text` is a reply without its thinking.

    >>> find_answer("Answer: 9\n\nNo, wait. It is $\\boxed{7}$.").text
    '7'
    >>> find_answer(r"\boxed{9} or \boxed{7}").hedged
    True
    """
    if not _MAY_HOLD_MARK.search(text):
        return FoundAnswer(parts=(text.strip(),))
    return _find(text.replace("\r\n", "\n"), depth=0)


def final_answer(reply: str) -> str:
    """Return what a reply gives as its answer, for a scorer's `extract`. The model's thinking is never an answer.

    It is what the last mark holds, such as `Answer:`, `\\boxed{}` or a fenced block, or else the whole reply.
    """
    return unbold(find_answer(split_thinking(reply).visible).text).strip()


def answer_line(reply: str | None) -> str:
    r"""Return the line that a reply marks as its answer, or else its last. It is as written, for a `paper` rule.

    >>> answer_line("Row 2 has it.\nAnswer: **37.4** |\nDone."), answer_line(r"It is \boxed{12\%}")
    ('**37.4** |', '12%')
    """
    found = find_answer(split_thinking(reply or "").visible)
    if found.marker is None:
        return found.text.rpartition("\n")[2].strip()
    text = found.text if found.marker.kind is MarkerKind.LABEL else " | ".join(found.plain_parts)
    return text.partition("\n")[0].strip()


def without_steps(reply: str) -> str:
    """Return the reply that would have given this answer with no reasoning. A fenced answer keeps its fence."""
    visible = split_thinking(reply).visible.replace("\r\n", "\n")
    found = find_answer(visible)
    if found.marker and found.marker.kind is MarkerKind.FENCE and len(found.parts) == 1 and not found.hedged:
        return visible[found.marker.start : found.marker.end]
    return unbold(found.text).strip()
