"""Measures and cuts long tables, tokenising each one once however many questions it has."""

from functools import lru_cache

from table_evals.runtime.tokens import Tokenizer

_EDGE = 128  # characters; further than this, one token does not change another


class Meter:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._encode = lru_cache(maxsize=2)(tokenizer.encode)  # large: only a table and its latest cut are kept
        self._cuts: dict[str, int] = {}
        self.count = lru_cache(maxsize=32)(self._count)
        self.abridge = lru_cache(maxsize=32)(self._abridge)
        self.cut_middle = lru_cache(maxsize=8)(self._cut_middle)

    def ids(self, text: str) -> list[int]:
        return list(self._encode(text).ids)

    def _count(self, text: str) -> int:
        return self._cuts.pop(text) if text in self._cuts else self._encode(text).length

    def _abridge(self, text: str) -> tuple[str, int]:
        """Return the two ends of a text, and how many tokens the rest adds to any prompt that holds them."""
        if len(text) <= 2 * _EDGE:
            return text, 0
        ends = text[:_EDGE] + text[-_EDGE:]
        return ends, self.count(text) - self._tokenizer.count(ends)

    def _cut_middle(self, text: str, room: int) -> tuple[str, int, int]:
        """Keep the first and last halves of `room` tokens. Also return the two parts' lengths in characters."""
        encoded = self._encode(text)
        head = text[: encoded.start((room + 1) // 2)]
        tail = text[encoded.start(encoded.length - room // 2) :] if room > 1 else ""
        left, right, count = head[-_EDGE:], tail[:_EDGE], self._tokenizer.count
        self._cuts = {(kept := head + tail): room + count(left + right) - count(left) - count(right)}
        return kept, len(head), len(tail)
