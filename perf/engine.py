"""A simulated inference engine that counts the tokens it would prefill."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from lm_eval.api.model import LM

BLOCK = 16
Encode = Callable[[str], Sequence[int]]


def block_hashes(tokens: Sequence[int]) -> list[int]:
    """Name each full block by all the tokens up to its end, as vLLM does."""
    data, previous, hashes = np.asarray(tokens, dtype=np.int32).tobytes(), 0, []
    for end in range(4 * BLOCK, len(data) + 1, 4 * BLOCK):
        hashes.append(previous := hash((previous, data[end - 4 * BLOCK : end])))
    return hashes


class Cache:
    """A least-recently-used cache of blocks. `floor` is what an endless cache would prefill."""

    def __init__(self, tokens: int, batch: int = 64) -> None:
        self._size, self._batch = tokens // BLOCK, batch
        self._held: OrderedDict[int, None] = OrderedDict()
        self._ever: set[int] = set()
        self._running: list[list[int]] = []
        self._pinned: set[int] = set()
        self.prefilled = self.floor = self.total = self.longest = 0

    def request(self, prompt: Sequence[int], reply: Sequence[int] = ()) -> None:
        blocks = block_hashes([*prompt, *reply])
        if len(self._running) == self._batch or len(self._pinned.union(blocks)) > self._size:
            self.finish_batch()
        reusable = blocks[: (len(prompt) - 1) // BLOCK]  # the last token is always computed
        hits, ever = (
            next((n for n, b in enumerate(reusable) if b not in known), len(reusable))
            for known in (self._held, self._ever)
        )
        self.prefilled += len(prompt) - BLOCK * hits
        self.floor += len(prompt) - BLOCK * ever
        self.total, self.longest = self.total + len(prompt), max(self.longest, len(prompt))
        self._ever.update(blocks)
        self._pinned.update(blocks)
        self._running.append(blocks)
        for block in blocks:  # pinned blocks stay at the recent end, so only idle ones are evicted
            self._held[block] = None
            self._held.move_to_end(block)
        while len(self._held) > max(self._size, len(self._pinned)):
            self._held.popitem(last=False)

    def finish_batch(self) -> None:
        """Free the running requests' blocks. A request's last blocks are the first to go."""
        for blocks in self._running:
            for block in reversed(blocks):
                self._held.move_to_end(block)
        self._running, self._pinned = [], set()


class SimulatedLM(LM):  # type: ignore[misc]
    """Sorts each call by length, as lm-eval's backends do, and runs it through a `Cache`."""

    def __init__(self, cache: Cache, encode: Encode, reply: Callable[[str], str], window: int | None = None) -> None:
        super().__init__()
        self.cache, self._encode, self._reply, self.max_length = cache, encode, reply, window
        self.calls: list[int] = []

    def tok_encode(self, text: str) -> Sequence[int]:
        return self._encode(text)

    def generate_until(self, requests: Sequence[Any]) -> list[str]:
        return self.generate([request.args[0] for request in requests])

    def generate(self, prompts: Sequence[str]) -> list[str]:
        self.calls.append(len(prompts))
        replies = [self._reply(prompt) for prompt in prompts]
        encoded = [np.asarray(self._encode(prompt), dtype=np.int32) for prompt in prompts]
        for index in sorted(range(len(prompts)), key=lambda n: -len(encoded[n])):
            self.cache.request(encoded[index].tolist(), self._encode(replies[index]))
        self.cache.finish_batch()
        return replies

    def loglikelihood(self, requests: Sequence[Any]) -> Any:
        raise NotImplementedError

    loglikelihood_rolling = loglikelihood
