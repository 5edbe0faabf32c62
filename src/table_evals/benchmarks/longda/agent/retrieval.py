"""Ranks a document's chunks against a query, with BM25."""

import logging
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from table_evals.benchmarks.longda.agent.documents import Document

_TERM = re.compile(r"\w+")


class Chunk(NamedTuple):
    number: int
    unit: int
    text: str


def _chunks(text: str, size: int, overlap: int) -> Iterator[str]:
    """Cut at spaces into pieces of at most `size` characters, each repeating up to `overlap` of the last."""
    start = 0
    while len(text) - start > size:
        end = space if (space := text.rfind(" ", start + 1, start + size + 1)) > 0 else start + size
        yield text[start:end]
        resume = text.find(" ", max(end - overlap - 1, start + 1), end + 1)
        start = resume + 1 if resume >= 0 else end
    if text[start:]:
        yield text[start:]


def _merged(pieces: Iterable[str], size: int, overlap: int) -> Iterator[str]:
    kept: deque[str] = deque()
    length = 0
    for piece in pieces:
        if length + len(piece) > size:
            yield "".join(kept).strip()
            while kept and (length > overlap or length + len(piece) > size):
                length -= len(kept.popleft())
        kept.append(piece)
        length += len(piece)
    yield "".join(kept).strip()


def _authors_chunks(text: str, size: int, overlap: int) -> Iterator[str]:
    """Cut a line as LangChain's recursive splitter does: a word counts its leading space, and a long one is spelt."""
    for is_long, words in groupby(re.findall(r" ?[^ ]+", text), key=lambda word: len(word) >= size):
        for pieces in words if is_long else [words]:
            yield from filter(None, _merged(pieces, size, overlap))


def terms(text: str) -> list[str]:
    """Unlike the authors' retriever, ours ignores case and punctuation."""
    return _TERM.findall(text.lower())


class Index:
    _cut = staticmethod(_chunks)

    def __init__(self, document: Document, size: int, overlap: int) -> None:
        pieces = (
            (unit, text) for unit, whole in enumerate(document.units, 1) for text in self._cut(whole, size, overlap)
        )
        self._chunks = [Chunk(number, *piece) for number, piece in enumerate(pieces)]
        self._bm25 = self._indexed()

    def _indexed(self) -> Any:
        import bm25s

        logging.getLogger("bm25s").setLevel(logging.WARNING)
        bm25 = bm25s.BM25(k1=1.5, b=0.75)
        bm25.index([terms(chunk.text) or ["-"] for chunk in self._chunks], show_progress=False)
        return bm25

    def best(self, query: str, count: int) -> list[Chunk]:
        """Return up to `count` chunks, leaving out those that share no term with the query."""
        known = [term for term in terms(query) if term in self._bm25.vocab_dict]
        if not known:
            return []
        scores = self._bm25.get_scores(known)
        return [self._chunks[index] for index in (-scores).argsort(kind="stable")[:count] if scores[index] > 0]


class AuthorsIndex(Index):
    """Terms are cut at white space alone, and chunks that match nothing are given too."""

    _cut = staticmethod(_authors_chunks)

    def _indexed(self) -> Any:
        from rank_bm25 import BM25Okapi

        return BM25Okapi([chunk.text.split() for chunk in self._chunks])

    def best(self, query: str, count: int) -> list[Chunk]:
        return list(self._bm25.get_top_n(query.split(), self._chunks, count))


@lru_cache(maxsize=16)
def index(document: Document, size: int, overlap: int, *, as_authors: bool = False) -> Index:
    return (AuthorsIndex if as_authors else Index)(document, size, overlap)
