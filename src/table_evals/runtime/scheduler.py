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
from table_evals.runtime.episode_runner import EpisodeRunner
from table_evals.runtime.model import Model
from table_evals.runtime.order import NumberedJob, balanced, in_prefix_order
from table_evals.runtime.store import Store
from table_evals.runtime.supply import AllJobs, Supply
from table_evals.runtime.transcript import Recording
from table_evals.runtime.windows import MOST_EPISODES, Windows

log = logging.getLogger(__name__)

_GIB_PER_AGENT = 1.5


def default_agents() -> int:
    import psutil

    return max(2, min(32, int(psutil.virtual_memory().available / 2**30 / _GIB_PER_AGENT)))


def _read_exactly(tokens: int, stored: Any) -> bool:
    """Say whether a stored reply, or any step of an agent's transcript, is to a prompt of this many tokens."""
    return any(step.get("prompt_tokens") == tokens for step in stored.get("steps", [stored]))


def _agents_to_play(runner: EpisodeRunner, supply: Supply) -> list[NumberedJob]:
    """Return the next agents whose transcripts are not stored. Those that are end here."""
    while taken := supply.take(agents=True):
        unplayed = [(index, job) for index, job in taken if not runner.recall(index, job)]
        if unplayed:
            return unplayed
    return []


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
        recordings = self.run_from(AllJobs(jobs), jobs)
        return [recordings[index] for index in range(len(jobs))]

    def run_from(self, supply: Supply, jobs: Sequence[Job]) -> dict[int, Recording]:
        """Play those of the jobs that the supply gives out, and return their transcripts by their places."""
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
            runner = EpisodeRunner(self._model, self._store, bar, supply.finish, must_succeed=self._must_succeed)
            ending.callback(self._count, runner)
            ending.callback(runner.close)
            ending.callback(backend.stopping.set)
            try:
                self._play_all(runner, stream, supply, jobs)
            except ModelError as error:
                if isinstance(error, PromptCut):  # an earlier prompt may have been cut to the same length, unseen
                    self._store.forget(partial(_read_exactly, error.tokens))
                raise ModelError(f"{error} {self._what_is_kept()}") from error.__cause__
            except KeyboardInterrupt:
                if self._model.options.resume and not self._store.folder:
                    log.warning(self._what_is_kept())
                raise
        return runner.transcripts

    def _count(self, runner: EpisodeRunner) -> None:
        self.sent += runner.sent
        self.reused += runner.reused
        self.tokens += runner.tokens + runner.tokens_of_checks

    def _what_is_kept(self) -> str:
        if self._store.folder:
            return f"Finished replies are kept in {self._store.folder}: run the same command to go on."
        if self._model.options.resume:
            return "Nothing tells this model from another, so its replies are not kept. To resume, give `model_id`."
        return "Finished replies are kept only with the option `resume`, or by `table-evals run`."

    def _play_all(self, runner: EpisodeRunner, stream: Stream | None, supply: Supply, jobs: Sequence[Job]) -> None:
        """Play the jobs, and again those that had ended before the run learnt something about its model."""
        while True:
            self._play(runner, stream, supply, jobs)
            runner.recheck()
            self._model.thinking.decide()
            outdated = runner.take_outdated()
            if not outdated:
                return
            for checkpoint in filter(None, (jobs[index].checkpoint for index in outdated)):
                self._store.put(checkpoint, None, sampled=True)
            supply.put_back(outdated)

    def _play(self, runner: EpisodeRunner, stream: Stream | None, supply: Supply, jobs: Sequence[Job]) -> None:
        """Play the plain jobs, and then the agents that hold a process, of which only a few can be live at once."""
        backend = self._model.backend
        options = self._model.options
        plain = partial(supply.take, agents=False)
        cache = options.prefix_cache or backend.cache_tokens
        order = balanced if stream else in_prefix_order
        most = (options.max_agents if options.method == "agent" else None) or MOST_EPISODES
        runner.windows = Windows(plain, runner.start, backend, cache=cache, order=order, most_episodes=most)
        self._drive(runner, stream, rolling=False)
        runner.sample_agents(jobs)
        runner.recheck()
        if any(job.checkpoint for job in jobs):
            agents = partial(_agents_to_play, runner, supply)
            most = options.max_agents or default_agents()
            runner.windows = Windows(agents, runner.start, backend, cache=None, most_episodes=most)
            self._drive(runner, stream, rolling=True)
        runner.check_failures(at_least=0)

    def _drive(self, runner: EpisodeRunner, stream: Stream | None, *, rolling: bool) -> None:
        if stream:
            drivers.feed_stream(runner, stream)
        elif self._model.backend.concurrency:
            drivers.fill_server(runner)
        else:
            drivers.send_waves(runner, rolling=rolling)
