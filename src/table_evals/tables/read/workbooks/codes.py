"""Takes a number format's code, such as `#,##0.00;[Red](#,##0.00)`, apart into sections and tokens."""

import re
from dataclasses import dataclass
from enum import Enum, auto

# Excel's own limit is 255. The limit bounds the work that one cell can ask for.
MAX_CODE_LENGTH = 1000


class UnsupportedFormat(ValueError):
    """A value cannot be shown in a format. The message says why."""


class TokenKind(Enum):
    LITERAL = auto()
    DIGIT = auto()  # 0, # or ?
    POINT = auto()
    COMMA = auto()
    PERCENT = auto()
    SLASH = auto()
    EXPONENT = auto()
    GENERAL = auto()
    TEXT = auto()  # @
    DATE = auto()  # such as yyyy, h or AM/PM
    ELAPSED = auto()  # such as [h]


@dataclass(frozen=True, slots=True)
class FormatToken:
    kind: TokenKind
    text: str


@dataclass(frozen=True, slots=True)
class FormatCondition:
    operator: str
    limit: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Section:
    """One of the parts between a code's semicolons."""

    tokens: tuple[FormatToken, ...]
    condition: FormatCondition | None = None
    locale: str = ""  # from a tag such as [$-407], in lower case
    other_numerals: bool = False  # digits or a calendar other than the Western ones

    def has(self, *kinds: TokenKind) -> bool:
        """Say whether a token is of one of these kinds."""
        return any(token.kind in kinds for token in self.tokens)


_PIECE = re.compile(
    r"""
      "(?P<quoted>[^"]*)" | \\(?P<escaped>.) | _(?P<space>.?) | \*(?P<fill>.) | \[(?P<tag>[^\]]*)\]
    | (?P<GENERAL>General|G/標準|G/通用格式|G/표준|Standard) | (?P<EXPONENT>e[+-]) | (?P<calendar>b[12])
    | (?P<DATE>AM/PM|A/P|上午/下午|y+|m+|d+|h+|s+|e+|g+|b+|a{3,4})
    | (?P<DIGIT>[0\#?]) | (?P<POINT>\.) | (?P<COMMA>,) | (?P<PERCENT>%) | (?P<SLASH>/) | (?P<TEXT>@)
    | (?P<end>;) | (?P<unclosed>["\[\\*]) | (?P<LITERAL>.)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_COLOUR = re.compile(r"black|blue|cyan|green|magenta|red|white|yellow|brown|grey|colou?r ?\d+", re.IGNORECASE)
_CONDITION = re.compile(r" *(<=|>=|<>|<|>|=) *([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?) *")
_ELAPSED = re.compile(r"h+|m+|s+", re.IGNORECASE)
_NUMERALS = re.compile(r"(?:DBNum|NatNum)\d+|~\w+", re.IGNORECASE)
# Before the language's four digits, two choose the numerals and two the calendar. 00 and 01 are the Western ones.
_WESTERN_LOCALE = re.compile(r"(?:0?[01])?(?:0?[012])?[0-9a-f]{4}|[0-9a-f]{0,3}|[0-9a-f]*[g-z-][0-9a-z-]*")
# These stand for the computer's own long date and time, whatever follows them.
_SYSTEM = {"f800": "yyyy-mm-dd", "x-sysdate": "yyyy-mm-dd", "f400": "h:mm:ss AM/PM", "x-systime": "h:mm:ss AM/PM"}


def _section(pieces: list[tuple[str, str]]) -> Section:
    tokens = []
    condition = None
    locale = ""
    other_numerals = False
    for group, text in pieces:
        if group in ("quoted", "escaped"):
            tokens.append(FormatToken(TokenKind.LITERAL, text))
        elif group == "space":
            tokens.append(FormatToken(TokenKind.LITERAL, " "))
        elif group == "fill":
            continue  # it repeats to the column's width, which text does not have
        elif group == "calendar":
            other_numerals |= text.endswith("2")
        elif group == "unclosed":
            raise UnsupportedFormat(f"its {text} is not closed")
        elif group != "tag":
            tokens.append(FormatToken(TokenKind[group], text))
        elif text.startswith("$"):
            symbol, _, locale = text[1:].partition("-")
            locale = locale.lower()
            tokens.append(FormatToken(TokenKind.LITERAL, symbol))
            other_numerals |= not _WESTERN_LOCALE.fullmatch(locale)
        elif _ELAPSED.fullmatch(text):
            tokens.append(FormatToken(TokenKind.ELAPSED, text))
        elif _NUMERALS.fullmatch(text):
            other_numerals = True
        elif not _COLOUR.fullmatch(text):
            found = _CONDITION.fullmatch(text)
            if not found or condition:
                raise UnsupportedFormat(f"[{text[:20]}] has no known meaning there")
            condition = FormatCondition(found[1], float(found[2]))
    if locale in _SYSTEM:
        return Section(tokens=parse(_SYSTEM[locale])[0].tokens, condition=condition)
    return Section(tokens=tuple(tokens), condition=condition, locale=locale, other_numerals=other_numerals)


def parse(code: str) -> list[Section]:
    """Return a code's sections, or raise `UnsupportedFormat`.

    >>> [[token.text for token in section.tokens] for section in parse('0"%;";[Red]-0')]
    [['0', '%;'], ['-', '0']]
    """
    if len(code) > MAX_CODE_LENGTH:
        raise UnsupportedFormat(f"it is longer than the limit of {MAX_CODE_LENGTH:,} characters")
    sections: list[list[tuple[str, str]]] = [[]]
    for piece in _PIECE.finditer(code):
        group = piece.lastgroup or ""
        if group == "end":
            sections.append([])
        else:
            sections[-1].append((group, piece[group]))
    if len(sections) > 4:
        raise UnsupportedFormat("it has more than four sections")
    return [_section(pieces) for pieces in sections]
