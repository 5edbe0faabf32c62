"""Tells an answer from the words around it: an explanation, or a hedge that offers a second answer."""

import re

from table_evals.answers.markers import CONCLUDING, LINE_DECORATION, stands_before

_OR = r"(?<![\w'-])(?:[Oo]r|(?<=[}>`\]*] )OR)\b(?!,? rather\b)"  # a bare OR is Oregon, and "or rather" corrects
_AGAIN = r"(?!,? (?:equivalently|approximately|about|roughly|simply|just|in|as)\b)"  # these say the same in other words
_FILLER = r"(?i:maybe|perhaps|possibly|else|it|it's|is|could|might|may|also|be|the|final|answer)\b"
_IT_COULD = r"(?:it|the answer) (?:could|might|may)"
_DRESS = r"$*_.,:;()\[\]\\"
# A value is short, or shows itself by a digit, a capital or a bracket. "Or, if you like, I can draw it" has none.
_NAMES_A_VALUE = r"(?=[\s,:]++(?:[^\n]{0,80}?(?:[0-9\[`]|\b(?!I\b)[A-Z])|(?:\S++ ){0,2}\S++ *+$))"

_CHOICE = re.compile(rf"{_OR}|\b(?i:alternatively|otherwise|if not)\b")
_HEDGE_BEFORE = re.compile(rf"(?:{_OR}{_AGAIN}|\b[Aa]lternatively\b|[}}>\]] ?/)(?:[\s{_DRESS}]|{_FILLER})*+\Z")
_HEDGE_AFTER = re.compile(
    rf"[\s{_DRESS}]*+{_OR}{_AGAIN}{_NAMES_A_VALUE}|[ {_DRESS}]*+(?i:maybe|perhaps|possibly)\b", re.MULTILINE
)
_SENTENCE_START = r"(?:^|(?<=[.!?] ))[ *_(]*+"
_OPENS_WITH_OR = re.compile(
    rf"{_SENTENCE_START}(?:{_OR}{_AGAIN}(?![^\n]{{0,200}}\|){_NAMES_A_VALUE}"
    rf"|(?:Maybe|Perhaps|Possibly|Alternative(?:ly| answer)?[,:]?) "
    r"(?:it is |it's )?[$*]*+[-0-9A-HJ-Z])",
    re.MULTILINE,
)
_SECOND_THOUGHTS = re.compile(
    rf"\b(?=[a-zA-Z])(?:(?i:{_IT_COULD} (?:also|instead)|(?:alternatively|but|though),? {_IT_COULD}) be "
    r"[\s$*]{0,4}(?:[-0-9A-Z\[\\]|(?:yes|no|true|false)\b)"
    r"|(?i:(?:wait|no|actually|sorry), (?:that|this)(?: is|'s| was) (?:wrong|incorrect|not right)|I was wrong)\b"
    r"|(?i:(?<!\w )correction[*_]*+:|(?:however|actually),? the (?:correct |right )?answer is\b)"
    r"|(?:Wait|Actually|Sorry|Oops|On reflection),? (?:it is|it's|it should be|there are|I meant?|make that)\b"
    r"|(?:No|Wait|Actually|Sorry|Hmm), (?:I count |I get )?[$*]*+[-0-9]"
    r"|I (?:miscounted|misread|missed|made a mistake)\b|Let me recount\b"
    r"|(?:is|would be) (?:also|equally) (?:possible|plausible|likely|an? (?:candidate|option|possibility))\b)"
)
_CONCLUDES = re.compile(rf"(?:^{LINE_DECORATION}|[.!?] ){CONCLUDING}\b", re.IGNORECASE | re.MULTILINE)
# A full stop ends a sentence, but for that of an initial or a common abbreviation.
_SENTENCE_END = re.compile(
    r"""(?:[.!?]|[.!?]["”')])(?<!\b[A-Z]\.)(?<!\b(?:St|Mr|Ms|Dr|Jr|Sr|Mt|Ft|Lt|Co|vs)\.)"""
    r"(?<!\b(?:Mrs|Inc|Ltd|Gen|Col|Rev|Vol|e\.g|i\.e)\.)(?<!\bProf\.)"
    r"""( ++)(?:(?=[A-Z("“])|(?<=[a-z]{4}\. )(?=[0-9]))"""
)
_EXPLAINS = re.compile(
    r"[ #*_(]*+(?:(?:explanation|reasoning|reason|note|source|step)s?[*_]*+(?::|\s*+$)|because )"
    r"|#++ |(?:-{3,}+|\*{3})$",
    re.IGNORECASE,
)
BULLET = re.compile(r" *+(?:[-*•]|[0-9]{1,3}[.)]) ++(?=\S)")
_FEWEST_WORDS = 3


def is_hedged(text: str, start: int, end: int) -> bool:
    """Say whether the answer at `text[start:end]` is offered as one of several, or is taken back later.

    >>> is_hedged("41 or [42]", 6, 10), is_hedged("[42], or about 3%", 0, 4)
    (True, False)
    """
    is_beside_another = stands_before(_HEDGE_BEFORE, text, start) or _HEDGE_AFTER.match(text, end)
    return bool(is_beside_another or _SECOND_THOUGHTS.search(text, end))


def offers_a_choice(between: str) -> bool:
    """Say whether the text between two answers joins them with "or", as in `41 without totals, or with them 42`."""
    words = between.strip()
    return bool(_CHOICE.match(words) if "\n" in words else _CHOICE.search(between))


def has_second_thoughts(text: str, start: int = 0) -> bool:
    r"""Say whether what follows an answer offers another, or takes it back: `7\n\nOr maybe 8`."""
    text = text.strip()
    return bool(_OPENS_WITH_OR.search(text, start + 1) or _SECOND_THOUGHTS.search(text, start + 1))


def last_conclusion(text: str, start: int = 0) -> int | None:
    """Return the place of the last sentence from `start` on that opens with a word such as "therefore"."""
    return max((found.end() for found in _CONCLUDES.finditer(text, start)), default=None)


def sentences_of(line: str) -> list[str]:
    """Cut a line into its sentences.

    >>> sentences_of("St. Olaf won 3.5 times. That is all.")
    ['St. Olaf won 3.5 times.', 'That is all.']
    """
    sentences = []
    start = 0
    for end in _SENTENCE_END.finditer(line):
        sentences.append(line[start : end.start(1)])
        start = end.end()
    return [*sentences, line[start:]]


def is_sentence(line: str) -> bool:
    """Say whether a line reads as prose or as a heading, and not as a value, a row or an item of a list."""
    if "|" in line or BULLET.match(line):
        return False
    if _EXPLAINS.match(line):
        return True
    words = [word for word in line.split() if any(map(str.isalpha, word))]
    return len(words) >= _FEWEST_WORDS and line.rstrip(" \t*_)").endswith((".", "!", "?", ":"))


def opens_with_prose(text: str) -> bool:
    """Say whether a reply begins by talking, and not with a bare answer."""
    return is_sentence(text.lstrip().partition("\n")[0].rstrip())


def without_explanation(text: str) -> str:
    r"""Return the lines of an answer up to a later sentence, heading or separate list. A hedge is never cut off.

    >>> without_explanation("7\n\nSeven rows pass the filter.")
    '7'
    """
    if has_second_thoughts(text):
        return text.strip()
    first, *later = text.strip().split("\n")
    opens_a_list = BULLET.match(first) or first.rstrip().endswith(":")
    lines = [first]
    for line in later:
        is_another_list = BULLET.match(line) and not opens_a_list and not lines[-1].strip()
        if is_another_list or is_sentence(line.rstrip()):
            break
        lines.append(line)
    return "\n".join(lines).strip()
