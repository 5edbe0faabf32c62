"""Runs jobs through one model, by the driver that suits it."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from table_evals.errors import ModelError, PromptCut
from table_evals.runtime import drivers
from table_evals.runtime.backend import Stream
from table_evals.runtime.episode import Job
from table_evals.runtime.hindsight import cut_while_thinking
from table_evals.runtime.model import Model
from table_evals.runtime.order import balanced, in_prefix_order
from table_evals.runtime.player import Player
from table_evals.runtime.store import Store
from table_evals.runtime.transcript import Recording
from table_evals.runtime.windows import Windows

log = logging.getLogger(__name__)

_GIB_PER_AGENT = 1.5


def default_agents() -> int:
    import psutil

    return max(2, min(32, int(psutil.virtual_memory().available / 2**30 / _GIB_PER_AGENT)))


def _read_exactly(tokens: int, stored: Any) -> bool:
    """Say whether a stored reply, or any step of an agent's transcript, is to a prompt of this many tokens."""
    return any(step.get("prompt_tokens") == tokens for step in stored.get("steps", [stored]))


class Scheduler:
    def __init__(
        self, model: Model, store: Store, *, label: str = "Replies", progress: bool = True, must_succeed: bool = True
    ) -> None:
        """With `must_succeed`, a run in which every request fails is an error."""
        self._model = model
        self._store = store
        self._label = label
        self._progress = progress
        self._must_succeed = must_succeed
        self.sent = 0  # requests that the model answered
        self.reused = 0  # replies that came from the store
        self.tokens = 0  # read and written

    def run(self, jobs: Sequence[Job]) -> list[Recording]:
        """Return a transcript per job, in the jobs' order."""
        transcripts = self._run(jobs)
        misread = cut_while_thinking(transcripts, self._model.backend.closing_tag)
        if misread:
            log.warning(
                "The replies show that the model's template opens its thinking, so a reply that was cut before the "
                "closing mark is no answer. Items that are played again for that, from stored replies: %d.",
                len(misread),
            )
            self._model.thinks_unopened = True
            again = [jobs[place] for place in misread]
            for checkpoint in filter(None, (job.checkpoint for job in again)):
                self._store.put(checkpoint, None, sampled=True)
            for place, transcript in zip(misread, self._run(again), strict=True):
                transcripts[place] = transcript
        return transcripts

    def _run(self, jobs: Sequence[Job]) -> list[Recording]:
        from tqdm import tqdm

        backend = self._model.backend
        backend.stopping.clear()
        total = sum(job.steps for job in jobs)
        with ExitStack() as ending:  # in reverse order, and each even if another fails
            ending.callback(self._store.close)
            ending.enter_context(backend.session())
            stream = backend.open_stream()
            if stream:
                ending.callback(stream.close)
            bar = tqdm(total=total, desc=self._label, unit="reply", smoothing=0.05, disable=not self._progress)
            ending.callback(bar.close)
            player = Player(self._model, self._store, bar, must_succeed=self._must_succeed)
            ending.callback(self._count, player)
            ending.callback(player.close)
            ending.callback(backend.stopping.set)
            try:
                self._play(player, stream, jobs)
            except ModelError as error:
                if isinstance(error, PromptCut):  # an earlier prompt may have been cut to the same length, unseen
                    self._store.forget(partial(_read_exactly, error.tokens))
                kept = f"Finished replies are kept in {self._store.folder}: run the same command to go on."
                lost = "Finished replies are kept only with the option `resume`, or by `table-evals run`."
                raise ModelError(f"{error} {kept if self._store.folder else lost}") from error.__cause__
        return [player.transcripts[index] for index in range(len(jobs))]

    def _count(self, player: Player) -> None:
        self.sent += player.sent
        self.reused += player.reused
        self.tokens += player.tokens

    def _play(self, player: Player, stream: Stream | None, jobs: Sequence[Job]) -> None:
        """Play the plain jobs, and then the agents, of which only a few can be live at once."""
        backend = self._model.backend
        options = self._model.options
        plain = [(index, job) for index, job in enumerate(jobs) if not job.checkpoint]
        cache = options.prefix_cache or backend.cache_tokens
        order = balanced if stream else in_prefix_order
        player.windows = Windows(plain, player.start, backend, cache=cache, order=order)
        self._drive(player, stream, rolling=False)
        agents = [(index, job) for index, job in enumerate(jobs) if job.checkpoint and not player.recall(index, job)]
        if agents:
            most = options.max_agents or default_agents()
            player.windows = Windows(agents, player.start, backend, cache=None, most_episodes=most)
            self._drive(player, stream, rolling=True)
        player.check_failures(at_least=0)

    def _drive(self, player: Player, stream: Stream | None, *, rolling: bool) -> None:
        if stream:
            drivers.feed_stream(player, stream)
        elif self._model.backend.concurrency:
            drivers.fill_server(player)
        else:
            drivers.send_waves(player, rolling=rolling)
