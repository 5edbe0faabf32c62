"""Feeds a transformers model call by call. A table is prefilled once, and a reply that ends gives up its seat."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from lm_eval.models.utils import postprocess_generated_text

from table_evals.harness.backends.engine import clean_text
from table_evals.harness.backends.hf.cache_checks import unknown_setting
from table_evals.harness.backends.hf.decoder import Cached, Decoder
from table_evals.runtime.backend import Call, Completion, Deliver, Stream, seed_of
from table_evals.runtime.episode import Settings
from table_evals.runtime.splicing import common_start

log = logging.getLogger(__name__)

_STRETCH = 64  # tokens written before new calls get a chance to join, if no reply ends sooner


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchLimits:
    rows: int  # in a batch
    batch_tokens: float  # its rows times its longest prompt and reply. One row is always allowed
    spare_tokens: int  # kept from finished replies that no waiting call needs, for an agent's next step


@dataclass(eq=False, slots=True)
class _BatchRow:
    call: Call
    sequence: Cached

    @property
    def written(self) -> list[int]:
        return self.sequence.ids[self.call.tokens :]


def _subject(call: Call) -> str:
    """Return what the calls that share a long start have in common: the tables, or else the first question."""
    return call.request.tables or next((message.content for message in call.messages if message.role == "user"), "")


def _sampling(call: Call) -> Settings:
    settings = {name: value for name, value in call.settings.items() if name not in ("max_gen_toks", "until")}
    settings["do_sample"] = settings["temperature"] > 0
    if not settings["do_sample"]:
        del settings["temperature"]  # transformers refuses 0
    return settings


def reseed(calls: Sequence[Call], progress: Sequence[int] = ()) -> None:
    """Seed a batch of samples. With one stream of random numbers, a resumed run would draw its first samples again."""
    if any(call.seed is not None for call in calls):
        torch.manual_seed(seed_of([call.seed for call in calls], progress))


class TransformersStream(Stream):
    def __init__(
        self,
        lm: Any,
        decoder: Decoder,
        limits: BatchLimits,
        *,
        decode: Callable[[list[int]], str],
        through_lm_eval: Callable[[Sequence[Call], Deliver], None],
    ) -> None:
        """`through_lm_eval` answers the calls that cannot be answered here."""
        self._lm = lm
        self._decoder = decoder
        self._limits = limits
        self._batch_tokens = limits.batch_tokens
        self._decode = decode
        self._through_lm_eval = through_lm_eval
        self._waiting: deque[Call] = deque()
        self._running: list[_BatchRow] = []
        self._kept: dict[str, Cached] = {}  # the latest finished sequence on each subject, oldest first
        self._unusual: list[Call] = []
        self._warned: set[str] = set()
        ends = lm.model.generation_config.eos_token_id
        self._end_ids = set(ends) if isinstance(ends, list | tuple) else {ends}
        self._end_of_text = lm.tok_decode(lm.eot_token_id, skip_special_tokens=False)
        # A stop string may be written in other tokens than its own, so two more are looked at, as lm-eval does.
        self._reach = lru_cache(lambda stop: len(lm.tok_encode(stop, add_special_tokens=False)) + 2)

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running or self._unusual)

    def expect(self, calls: Sequence[Call]) -> None:
        """Room here is a free seat, whatever the calls are."""

    def has_room(self) -> bool:
        return len(self._waiting) + len(self._running) + len(self._unusual) < self._limits.rows

    def add(self, call: Call) -> None:
        if setting := unknown_setting(_sampling(call)):
            self._warn(f"With the setting `{setting}`, hf gets lm-eval's batches, and prefills a table each time.")
            self._unusual.append(call)
        elif _subject(call) in self._kept:  # before the cache that it continues is dropped
            self._waiting.appendleft(call)
        else:
            self._waiting.append(call)

    def close(self) -> None:
        self._waiting.clear()
        self._running.clear()
        self._kept.clear()
        self._unusual.clear()

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)

    def step(self, deliver: Deliver) -> None:
        if self._unusual:
            calls = self._unusual
            self._unusual = []
            self._through_lm_eval(calls, deliver)
            return
        try:
            self._advance(deliver)
            return
        except torch.cuda.OutOfMemoryError:
            pass  # handled below, where the traceback no longer holds the tensors
        self._make_do(deliver)

    def _advance(self, deliver: Deliver) -> None:
        while self._waiting and self._has_seat(self._waiting[0]):
            self._prefill(self._waiting.popleft())
            if self._finish(deliver):
                return
        rows = self._running

        def any_ends(new: list[list[int]]) -> bool:
            return any(self._has_ended(row.call, row.written + tokens) for row, tokens in zip(rows, new, strict=True))

        most = min(_STRETCH, *(row.call.settings["max_gen_toks"] - len(row.written) for row in rows))
        reseed([row.call for row in rows], [len(row.written) for row in rows])
        self._decoder.extend([row.sequence for row in rows], _sampling(rows[0].call), most=most, stop=any_ends)
        self._finish(deliver)

    def _padded_tokens(self, calls: Sequence[Call]) -> int:
        return len(calls) * max(call.tokens + min(call.usual_budget, call.settings["max_gen_toks"]) for call in calls)

    def _has_seat(self, call: Call) -> bool:
        calls = [*(row.call for row in self._running), call]
        if len(calls) == 1:
            return True
        fits = len(calls) <= self._limits.rows and self._padded_tokens(calls) <= self._batch_tokens
        return fits and _sampling(call) == _sampling(calls[0])

    def _prefill(self, call: Call) -> None:
        """Read what is new in a prompt, and write the reply's first token."""
        row = _BatchRow(call, Cached([]))
        self._running.append(row)  # first, so that a lack of memory finds the call there
        row.sequence = self._best_start(call)
        self._drop_unneeded()
        reseed([call])
        self._decoder.extend([row.sequence], _sampling(call), most=1)

    def _best_start(self, call: Call) -> Cached:
        ids = call.ids or []
        sources = [*self._kept.values(), *(row.sequence for row in self._running)]
        shares = [common_start(ids, source.ids) for source in sources]
        best = shares.index(max(shares))
        return self._decoder.resume(ids, sources[best], shares[best])

    def _drop_unneeded(self) -> None:
        """A running row stands in for a kept sequence on its subject, so a table is not held twice."""
        running = {_subject(row.call) for row in self._running}
        needed = {_subject(call) for call in self._waiting}
        spare = 0
        for subject in reversed(list(self._kept)):
            if subject in running:
                del self._kept[subject]
            elif subject not in needed:
                spare += self._kept[subject].known
                if spare > self._limits.spare_tokens:
                    del self._kept[subject]

    def _stops(self, call: Call) -> list[str]:
        return [stop for stop in (*call.settings["until"], self._end_of_text) if stop]

    def _has_ended(self, call: Call, written: list[int]) -> bool:
        """Say whether the model ended its reply with the last token. Running out of budget is not that."""
        if written[-1] in self._end_ids:
            return True
        return any(stop in self._lm.tokenizer.decode(written[-self._reach(stop) :]) for stop in self._stops(call))

    def _finish(self, deliver: Deliver) -> bool:
        """Deliver the replies that are over, and say whether there were any."""
        before = len(self._running)
        for row in list(self._running):
            written = row.written
            ended = self._has_ended(row.call, written)
            if not ended and len(written) < row.call.settings["max_gen_toks"]:
                continue
            text = postprocess_generated_text(self._decode(written), self._stops(row.call), None)
            completion = Completion(
                text=clean_text(text), prompt_tokens=row.call.tokens, reply_tokens=len(written), cut=not ended
            )
            self._running.remove(row)
            deliver(row.call, completion)
            if before > 1:
                row.sequence.detach()
            self._kept.pop(_subject(row.call), None)
            self._kept[_subject(row.call)] = row.sequence
        return len(self._running) < before

    def _make_do(self, deliver: Deliver) -> None:
        """After running out of memory, start the batch's calls again in smaller batches."""
        calls = [row.call for row in self._running]
        self._running.clear()
        self._kept.clear()
        if len(calls) == 1:
            self._warn("A prompt ran out of memory with its cache kept, so it goes through lm-eval alone.")
            self._through_lm_eval(calls, deliver)
        elif calls:
            self._batch_tokens = self._padded_tokens(calls) // 2
            self._warn(f"A batch ran out of memory. From now on one has at most {self._batch_tokens:,} tokens.")
            self._waiting.extendleft(reversed(calls))
