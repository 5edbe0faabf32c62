"""Ranks a document's chunks against a query, with BM25."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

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


def terms(text: str) -> list[str]:
    """Unlike the authors' retriever, ours ignores case and punctuation."""
    return _TERM.findall(text.lower())


class Index:
    def __init__(self, document: Document, size: int, overlap: int) -> None:
        import bm25s

        logging.getLogger("bm25s").setLevel(logging.WARNING)
        pieces = (
            (unit, text) for unit, whole in enumerate(document.units, 1) for text in _chunks(whole, size, overlap)
        )
        self._chunks = [Chunk(number, *piece) for number, piece in enumerate(pieces)]
        self._bm25 = bm25s.BM25(k1=1.5, b=0.75)
        self._bm25.index([terms(chunk.text) or ["-"] for chunk in self._chunks], show_progress=False)

    def best(self, query: str, count: int) -> list[Chunk]:
        """Return up to `count` chunks, leaving out those that share no term with the query."""
        known = [term for term in terms(query) if term in self._bm25.vocab_dict]
        if not known:
            return []
        scores = self._bm25.get_scores(known)
        return [self._chunks[index] for index in (-scores).argsort(kind="stable")[:count] if scores[index] > 0]


index = lru_cache(maxsize=16)(Index)
