"""Tells an answer from the words around it: an explanation, or a hedge that offers a second answer."""

import re

from table_evals.scoring.marks import stands_before

# "or about 3%" says the same thing again, and "or rather" takes the first answer back. Neither offers a choice.
_AGAIN = r"(?!,? (?:equivalently|approximately|about|roughly|simply|rather|in|as)\b)"
_OR = rf"(?<![\w'-])(?:[Oo]r|(?<=[}}>`\]*] )OR)\b{_AGAIN}"  # a bare OR is Oregon
_FILLER = r"(?i:maybe|perhaps|possibly|else|it|it's|is|could|might|may|also|be|the|final|answer)\b"
_DRESS = r"\s$*_.,:;()\[\]\\"

_HEDGE_BEFORE = re.compile(rf"(?:{_OR}|\b[Aa]lternatively\b|[}}>\]] ?/)(?:[{_DRESS}]|{_FILLER})*+\Z")
_HEDGE_AFTER = re.compile(
    rf"[{_DRESS}]*+{_OR}[\s,:]++\S"
    r"|[ $*_.,;()\\]*+(?i:maybe|perhaps|possibly|(?:(?:but|though|although) )?it (?:could|might|may) (?:also )?be)\b"
)
_OPENS_WITH_OR = re.compile(rf"[ *_(]*+{_OR}(?![^\n]*\|)")
_EXPLAINS = re.compile(r"[ #*_(]*+(?:(?:explanation|reasoning|reason|note|source)s?[*_]*+:|because )", re.IGNORECASE)
BULLET = re.compile(r" *+(?:[-*•]|[0-9]{1,3}[.)]) ++(?=\S)")
_FEWEST_WORDS = 3


def is_hedged(text: str, start: int, end: int) -> bool:
    """Say whether the answer at `text[start:end]` is offered as one of several.

    >>> is_hedged("41 or [42]", 6, 10), is_hedged("[42], or about 3%", 0, 4)
    (True, False)
    """
    return bool(stands_before(_HEDGE_BEFORE, text, start) or _HEDGE_AFTER.match(text, end))


def is_sentence(line: str) -> bool:
    """Say whether a line reads as prose, and not as a value, a row or an item of a list."""
    if _EXPLAINS.match(line):
        return True
    if "|" in line or BULLET.match(line):
        return False
    words = [word for word in line.split() if any(map(str.isalpha, word))]
    return len(words) >= _FEWEST_WORDS and line.rstrip(" \t*_)").endswith((".", "!", "?", ":"))


def _answer_lines(text: str) -> list[str]:
    first, *later = text.strip().split("\n")
    lines = [first]
    for line in later:
        if is_sentence(line) and not _OPENS_WITH_OR.match(line):
            break
        lines.append(line)
    return lines


def without_explanation(text: str) -> str:
    r"""Return the lines of an answer before the first later line that is a sentence. A hedge is never cut off.

    >>> without_explanation("7\n\nSeven rows pass the filter.")
    '7'
    """
    return "\n".join(_answer_lines(text)).strip()


def goes_on_with_or(text: str) -> bool:
    r"""Say whether a later line of an answer offers another, as in `7\n\nOr maybe 8`."""
    return "\n" in text and any(_OPENS_WITH_OR.match(line) for line in _answer_lines(text)[1:])
