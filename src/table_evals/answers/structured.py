"""Reads a reply as the values that it gives: a list, or a dict. Every `corrected` rule starts here."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from table_evals.answers.clauses import without_opening
from table_evals.answers.expected import Expected, ValueKind
from table_evals.answers.finder import FoundAnswer, find_answer
from table_evals.answers.formatting import plain, without_emphasis, without_latex
from table_evals.answers.layout import Candidates, is_prose, marked_values, unmarked_values
from table_evals.answers.literals import Stretch, locate_stretch, read_stretch
from table_evals.answers.markers import Marker, MarkerKind, stands_before
from table_evals.answers.numbers import LONGEST
from table_evals.answers.prose import (
    is_hedged,
    is_sentence,
    last_conclusion,
    opens_with_prose,
    sentences_of,
    without_explanation,
)
from table_evals.answers.sentence_numbers import says_there_are_none
from table_evals.answers.thinking import visible
from table_evals.answers.values import as_text
from table_evals.answers.yes_or_no import has_a_stance, read_yes_or_no

StructuredAnswer = list[Any] | dict[Any, Any]

_STRAIGHT_QUOTES = str.maketrans("“”", '""')
_ANOTHER_VALUE = re.compile(r"\b[A-Z0-9]")
_DENIAL = re.compile(r"\b(?:not|or|instead|rather|wrong)\b", re.IGNORECASE)
_BAR = re.compile(r"(?<!<)\|(?!>)")
_FOOTNOTE = re.compile(r"\[[0-9]{1,3}\]")
_LEADS_TO_A_LIST = re.compile(r"(?:^|[:=`]|\b(?:is|are|was|were|be|get|it's|List))\s*+\Z", re.MULTILINE)
_BRACED_NUMBER = re.compile(r"\{[0-9,.]++\}")  # `{1,200}` is no set of two
_UNQUOTED_LIST = re.compile(r"\[([^\[\]'\"]++)\]")


def flatten(value: Any) -> Iterator[Any]:
    """Yield the values of nested lists and dicts, in order."""
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from flatten(item)
    else:
        yield value


def _is_part_of_a_value(text: str, stretch: Stretch) -> bool:
    """Say whether brackets only look like a list, as in `Narvik [3]` and `{7} || {8}`."""
    written = text[stretch.start : stretch.end]
    if _FOOTNOTE.fullmatch(written) and not stands_before(_LEADS_TO_A_LIST, text, stretch.start):
        return True
    line_start = text.rfind("\n", 0, stretch.start) + 1
    beside = text[line_start : stretch.start] + text[stretch.end :].partition("\n")[0]
    is_braced = written.startswith("{") and isinstance(stretch.value, list)
    is_an_argument = is_braced and (beside.strip() or _BRACED_NUMBER.fullmatch(written))
    return bool(_BAR.search(beside) or is_an_argument)


def _literal(text: str) -> StructuredAnswer | None:
    if "]" not in text and "}" not in text:
        return None
    stretch = locate_stretch(text)
    straight = text.translate(_STRAIGHT_QUOTES)
    if stretch is None and straight != text:
        stretch = locate_stretch(straight)
    if stretch is None or _is_part_of_a_value(text, stretch) or last_conclusion(text, stretch.end) is not None:
        return None
    return [text] if is_hedged(text, stretch.start, stretch.end) else stretch.value


def _without_brackets(text: str, expected: Expected) -> str:
    """Return the inside of a list whose texts have no quotes."""
    listed = _UNQUOTED_LIST.fullmatch(text)
    return listed[1] if listed and (expected.size > 1 or expected.kind is ValueKind.NUMBER) else text


def _restates(words: str, answer: StructuredAnswer) -> bool:
    """Say whether words only repeat a list, as `Oslo and Bergen` or `Oslo has the most.` do."""
    rest = without_emphasis(words)
    for value in map(as_text, flatten(answer)):
        rest, count = re.subn(rf"(?<![\w.-]){re.escape(value)}(?!\w|[.,][0-9])", "", rest, count=1)
        if not count:
            return False
    names_another_value = _ANOTHER_VALUE.search(rest) and not is_sentence(words)
    return bool(answer) and not names_another_value and not _DENIAL.search(rest)


def _read_marked(text: str, marker: Marker, reply: str, expected: Expected) -> StructuredAnswer | None:
    if marker.kind is MarkerKind.BOX:
        text = without_latex(text).replace("\\{", "{").replace("\\}", "}")
    if "]" not in reply and "}" not in reply:
        return marked_values(text, expected) or None
    lead = without_explanation(text)
    is_only_a_preface = marker.kind is not MarkerKind.LABEL or opens_with_prose(lead)
    literal = _literal(lead) or _literal(text if is_only_a_preface else lead)
    if literal is not None:
        return literal
    # Words after a list take its place only if they are surely marked, and say otherwise.
    earlier = _literal(reply[: marker.start])
    if earlier is not None and (not marker.is_sure or (len(lead) <= LONGEST and _restates(lead, earlier))):
        return earlier
    return marked_values(_without_brackets(text, expected), expected) or None


def _verdict(found: FoundAnswer, reply: str, expected: Expected) -> list[str] | None:
    verdict = read_yes_or_no(found)
    is_evidence = found.marker and found.marker.kind in (MarkerKind.FENCE, MarkerKind.EMPHASIS) and not found.hedged
    if verdict is None and is_evidence and found.marker:
        verdict = read_yes_or_no(FoundAnswer(parts=(reply[: found.marker.start] + reply[found.marker.end :],)))
    if verdict is None:
        return [found.text] if has_a_stance(found.text) else None  # with one, it gave both
    return [expected.verdicts[not verdict]]


def _read_found(found: FoundAnswer, reply: str, expected: Expected) -> StructuredAnswer | None:
    if found.hedged:
        return [Candidates(found.text)]
    if not expected.size and says_there_are_none(without_opening(sentences_of(found.text[:LONGEST])[0])):
        return []
    if len(found.parts) > 1:
        return [item for part in found.parts for item in read_stretch(part) or [plain(part)]]
    is_a_list = found.text.startswith(("[", "{")) or "|" in found.text.partition("\n")[0]
    verdict = _verdict(found, reply, expected) if expected.kind is ValueKind.VERDICT and not is_a_list else None
    if verdict:
        return verdict
    if found.marker:
        return _read_marked(found.text, found.marker, reply, expected)
    literal = _literal(found.text)
    return (
        literal if literal is not None else unmarked_values(_without_brackets(found.text, expected), expected) or None
    )


@lru_cache(maxsize=4)  # both rule sets may ask about the same reply
def read_answer(reply: str | None, expected: Expected) -> StructuredAnswer | None:
    """Return the list or dict that a reply gives, or None if it gives no answer.

    A hedge, or a sentence that settles on nothing, comes back whole as one item, and so matches nothing.

    >>> read_answer("<think>['draft']</think>```json\\n[null, 'x']\\n```\\n\\nDone.", Expected())
    [None, 'x']
    >>> read_answer("**Answer:** 'Oslo'", Expected()), read_answer("[1] or [2]", Expected())
    (['Oslo'], ['[1] or [2]'])
    """
    text = visible(reply).strip()
    found = find_answer(text)
    if expected.is_record and found.marker and "answer" in text.lower():  # which may be one of its keys
        record = _literal(text)
        if isinstance(record, dict) and not any(isinstance(value, dict) for value in record.values()):
            return record
    whole = read_stretch(text) if text.startswith("[") else None
    return whole if whole is not None else _read_found(found, text, expected)


def items_in(answer: StructuredAnswer | None) -> list[Any]:
    """Return an answer's values, for a benchmark that asks for bars between them. There a long list is no hedge."""
    items = []
    for value in flatten(answer or []):
        is_in_the_asked_form = isinstance(value, Candidates) and "|" in value and "\n" not in value
        items += [item.strip() for item in value.split("|")] if is_in_the_asked_form else [value]
    return items


def is_unmarked(reply: str) -> bool:
    """Say whether a reply is prose that marks no answer, and holds no list."""
    text = visible(reply).strip()
    marker = find_answer(text).marker
    is_marked = marker is not None and (marker.is_sure or marker.kind is not MarkerKind.EMPHASIS)
    return not is_marked and is_prose(text) and _literal(text) is None
