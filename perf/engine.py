"""A simulated inference engine that counts the tokens it would prefill."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from lm_eval.api.model import LM

BLOCK = 16
_SALT = np.random.default_rng(0).integers(1, 2**63, 2**17, dtype=np.uint64) * np.uint64(2) + np.uint64(1)


class Sent(NamedTuple):
    length: int  # of the prompt, in tokens
    blocks: Any  # a hash for each full block of the prompt and the reply

    @classmethod
    def of(cls, prompt: Sequence[int], reply: Sequence[int] = ()) -> "Sent":
        """Name each block by all the tokens up to its end, as vLLM does."""
        tokens = np.concatenate([np.asarray(part, dtype=np.uint64) for part in (prompt, reply)])
        own = tokens[: len(tokens) // BLOCK * BLOCK].reshape(-1, BLOCK) @ _SALT[-BLOCK:]
        return cls(len(prompt), np.cumsum((own ^ (own >> np.uint64(29))) * _SALT[: len(own)]))


class Cache:
    """A least-recently-used cache of blocks, under an engine that runs up to `batch` requests at once."""

    def __init__(self, tokens: int, batch: int = 64) -> None:
        self._size, self._batch = tokens // BLOCK, batch
        self._idle: OrderedDict[int, None] = OrderedDict()
        self._running: list[list[int]] = []
        self._pinned: set[int] = set()
        self.prefilled = 0

    def _request(self, sent: Sent) -> None:
        blocks = sent.blocks.tolist()
        fresh = [block for block in blocks if block not in self._pinned]
        if len(self._running) == self._batch or len(self._pinned) + len(fresh) > self._size:
            self._finish_batch()
            fresh = blocks
        hits = len(blocks) - len(fresh)
        hits += next((n for n, block in enumerate(fresh) if block not in self._idle), len(fresh))
        self.prefilled += sent.length - BLOCK * min(hits, (sent.length - 1) // BLOCK)  # the last token is computed
        for block in fresh:
            self._idle.pop(block, None)
        self._pinned.update(fresh)
        self._running.append(fresh)
        while self._idle and len(self._idle) + len(self._pinned) > self._size:
            self._idle.popitem(last=False)

    def _finish_batch(self) -> None:
        """Free the running requests' blocks, so that the ends of prompts are the first to be evicted."""
        for blocks in reversed(self._running):
            self._idle.update(dict.fromkeys(reversed(blocks)))
        self._running, self._pinned = [], set()

    def run(self, calls: Iterable[Sequence[Sent]]) -> int:
        """Return the tokens prefilled. Each call is sorted by length, as lm-eval's backends sort it."""
        for call in calls:
            for sent in sorted(call, key=lambda sent: -sent.length):
                self._request(sent)
            self._finish_batch()
        return self.prefilled


def floor(calls: Iterable[Sequence[Sent]]) -> int:
    """Return what an endless cache would prefill: each distinct prefix once."""
    return Cache(2**60, batch=2**60).run(calls)


class RecordingLM(LM):
    """Answers at once, and keeps each call's blocks for a `Cache`."""

    def __init__(
        self, encode: Callable[[str], Sequence[int]], reply: Callable[[str], str], window: int | None = None
    ) -> None:
        super().__init__()
        self.tok_encode, self._reply, self.max_length = encode, reply, window
        self.calls: list[list[Sent]] = []

    def generate_until(self, requests: Sequence[Any]) -> list[str]:
        prompts = [request.args[0] for request in requests]
        replies = list(map(self._reply, prompts))
        self.calls.append(list(map(Sent.of, map(self.tok_encode, prompts), map(self.tok_encode, replies))))
        return replies

    def loglikelihood(self, requests: Sequence[Any]) -> Any:
        raise NotImplementedError

    loglikelihood_rolling = loglikelihood
