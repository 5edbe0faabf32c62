"""Finds known tables and sentences inside any text, such as a prompt, whatever their format."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import sub
from typing import Generic, TypeVar

from table_evals.tables.nesting import unmerged
from table_evals.tables.table import Table

Word = bytes  # bytes are split several times as fast as text
Key = TypeVar("Key")

_ESCAPED_CHARACTERS = re.compile(r"(?:\\u[0-9a-f]{4})++")
_ESCAPE = re.compile(r"\\(?:text[a-z]++|newline|hline|char13|multi(?:row|column)(?:\{[^{}]*+\}){2}|[nrt])")
_TAG = re.compile(r"</?(?:t[dhr]|br|cell|row)\b[^<>]*+>")
_LAST_ZEROS = re.compile(r"\.(?:0++|([0-9]*?[1-9])0++)(?![0-9])")  # that pandas adds to decimals, or drops
_KEY = re.compile(r"""[{,] ?(?:"([^"\n]*+)"|'([^'\n]*+)'):""")  # in JSON, or in Python's dicts
_OTHER_PUNCTUATION = re.compile(r"[^\w\x00-\x7f]")
_ENDS_A_CLAUSE = "“”„«»。"
_THOUSANDS = re.compile(r"(?<=[0-9]),(?=[0-9]{3})")
_ONLY_WORDS = bytes(code if code > 127 or chr(code).isalnum() else ord(" ") for code in range(256))
_CLAUSE_ENDS = bytes(ord("\n") if chr(code) in '\n.?!:;"[]<>|*#(){}' else _ONLY_WORDS[code] for code in range(256))
_FILLERS = frozenset([b"nan", b"none", b"null", b"is"])  # for empty cells, and in `town is Oslo`
_DISTINCTIVE = 8  # words. A shorter sentence may be a part of another, so it must stand alone


def plain(text: str) -> bytes:
    """Return a text in lower case, without the tags and the escapes of the formats that tables are written in."""
    if "&" in text:
        text = html.unescape(_TAG.sub(" ", text))
    if "\\" in text:
        text = _ESCAPED_CHARACTERS.sub(_unescaped, text)
        text = _ESCAPE.sub("\n", text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        text = _OTHER_PUNCTUATION.sub(lambda found: "\n" if found[0] in _ENDS_A_CLAUSE else " ", text)
    text = text.casefold()
    if "<" in text:
        text = _TAG.sub(" ", text)
    if '":' in text or "':" in text:  # its keys go to the end, so that each record's values stand together
        pieces = _KEY.split(text)
        text = "\n".join([*pieces[::3], *filter(None, {*pieces[1::3], *pieces[2::3]})])
    return _LAST_ZEROS.sub(r".\1", text).encode(errors="replace")


def _unescaped(found: re.Match[str]) -> str:
    return bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", errors="replace")


def words_of(text: bytes) -> list[Word]:
    """
    >>> words_of(plain("<td>Oslo &amp; Bern</td><td>5.0</td>"))
    [b'oslo', b'bern', b'5']
    """
    return text.translate(_ONLY_WORDS).split()


class WordIndex(Generic[Key]):
    """Says which of many things have all their words in a text. Each is filed under its rarest word."""

    def __init__(self, words: Mapping[Key, frozenset[Word]]) -> None:
        uses = Counter(word for own in words.values() for word in own)
        self._filed: dict[Word, list[tuple[Key, frozenset[Word]]]] = {}
        for key, own in words.items():
            if own:
                rarest = min(own, key=lambda word: (uses[word], -len(word), word))
                self._filed.setdefault(rarest, []).append((key, own))

    def within(self, words: set[Word]) -> Iterator[Key]:
        return (key for word in self._filed.keys() & words for key, own in self._filed[word] if own <= words)


@dataclass(frozen=True, slots=True)
class SoughtTable:
    """A text holds it if each row's words stand together, in any order, or else each column's do.

    The header's words are passed over, since some formats repeat them beside every cell.
    """

    words: frozenset[Word]
    passed_over: frozenset[Word]
    # Its rows, its columns, and its rows without their labels or with merged cells written out. A line is the sum of
    # the hashes of its words, and is filed under their number.
    layouts: Sequence[Mapping[int, frozenset[int]]]

    @classmethod
    def of(cls, table: Table) -> "SoughtTable":
        cells = _words_by_cell(table)
        depth = table.header_rows if len(cells) > table.header_rows else 0
        passed_over = _FILLERS.union(word for row in cells[:depth] for cell in row for word in cell)
        body = cells[depth:]
        layouts = [body, zip(*body, strict=False), *([_words_by_cell(unmerged(table))[depth:]] if table.spans else [])]
        if table.header_columns:
            layouts.append([row[table.header_columns :] for row in body])
        every_word = frozenset(word for row in cells for cell in row for word in cell)
        return cls(every_word - _FILLERS, passed_over, [_sums(lines, passed_over) for lines in layouts])

    def is_in(self, words: Sequence[Word]) -> bool:
        """Say whether a text that has all its words has them in its rows."""
        totals = [0, *accumulate(hash(word) for word in words if word not in self.passed_over)]
        return any(
            all(not sums.difference(map(sub, totals[length:], totals)) for length, sums in lines.items())
            for lines in self.layouts
        )


def _words_by_cell(table: Table) -> list[list[list[Word]]]:
    return [[words_of(plain(cell)) for cell in row] for row in table.rows]


def _sums(lines: Iterable[Sequence[Sequence[Word]]], passed_over: frozenset[Word]) -> dict[int, frozenset[int]]:
    by_length: dict[int, set[int]] = {}
    for line in lines:
        words = [word for cell in line for word in cell if word not in passed_over]
        by_length.setdefault(len(words), set()).add(sum(map(hash, words)))
    return {length: frozenset(sums) for length, sums in by_length.items()}


def _without_thousands(table: Table) -> Table:
    return replace(table, rows=[[_THOUSANDS.sub("", cell) for cell in row] for row in table.rows])


class TableSearch(Generic[Key]):
    """Finds which of some tables a text holds. A table may be given in several forms, under one key."""

    def __init__(self, forms: Iterable[tuple[Key, Table]]) -> None:
        self._sought: list[tuple[Key, SoughtTable]] = []
        for key, table in forms:
            typed = _without_thousands(table)  # as a database prints it
            is_other = any(list(own) != bare for own, bare in zip(table.rows, typed.rows, strict=True))
            self._sought += ((key, SoughtTable.of(form)) for form in ([table, typed] if is_other else [table]))
        self._index = WordIndex({number: table.words for number, (_, table) in enumerate(self._sought)})

    def in_words(self, words: Sequence[Word], distinct: set[Word]) -> set[Key]:
        candidates = (self._sought[number] for number in self._index.within(distinct))
        return {key for key, table in candidates if table.is_in(words)}

    def in_table(self, table: Table) -> set[Key]:
        """Return those of which a table is a near copy: it has all their rows, if with other marks or with more."""
        words = words_of(plain("\n".join(" | ".join(row) for row in table.rows)))
        return self.in_words(words, set(words))


def wording_of(sentence: str) -> bytes:
    """Return what copies of a sentence share, whatever their case, their spacing and their punctuation."""
    return b" ".join(words_of(plain(sentence)))


def has_wording(text: bytes, spaced_words: bytes, wording: bytes) -> bool:
    """Say whether a `plain` text has a sentence. `spaced_words` has each of its words between spaces."""
    if b" %b " % wording not in spaced_words:
        return False
    words = wording.split()
    alone = rb"(?:^|\n) *+%b *+(?:\n|$)" % rb"\s++".join(map(re.escape, words))
    return len(words) >= _DISTINCTIVE or bool(re.search(alone, text.translate(_CLAUSE_ENDS)))
