"""Counts the tokens that the calls in flight hold in an engine's cache, where a shared start is held once."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from table_evals.runtime.backend import Call

CHUNK = 64  # tokens; a few of an engine's blocks, so that the count errs a little on the high side


@dataclass(frozen=True, slots=True)
class Footprint:
    """What one prompt, or several, need in the cache."""

    chunks: frozenset[int] = frozenset()  # each is named by all the tokens up to its end
    rest: int = 0  # tokens that are never shared

    @classmethod
    def of(cls, call: Call) -> "Footprint":
        if call.ids is None:  # it has an image
            return cls(rest=call.tokens)
        chunks = []
        name = 0
        for end in range(CHUNK, len(call.ids) + 1, CHUNK):
            name = hash((name, *call.ids[end - CHUNK : end]))
            chunks.append(name)
        return cls(frozenset(chunks), len(call.ids) % CHUNK)

    @classmethod
    def together(cls, footprints: Iterable["Footprint"]) -> "Footprint":
        chunks: set[int] = set()
        rest = 0
        for footprint in footprints:
            chunks |= footprint.chunks
            rest += footprint.rest
        return cls(frozenset(chunks), rest)


class Occupancy:
    def __init__(self) -> None:
        self._holders: Counter[int] = Counter()
        self._rest = 0

    @property
    def tokens(self) -> int:
        return CHUNK * len(self._holders) + self._rest

    def fresh(self, footprint: Footprint) -> int:
        """Return the tokens that `add` would add."""
        return CHUNK * len(footprint.chunks.difference(self._holders)) + footprint.rest

    def add(self, footprint: Footprint) -> None:
        self._holders.update(footprint.chunks)
        self._rest += footprint.rest

    def remove(self, footprint: Footprint) -> None:
        self._rest -= footprint.rest
        for chunk in footprint.chunks:
            self._holders[chunk] -= 1
            if not self._holders[chunk]:
                del self._holders[chunk]
