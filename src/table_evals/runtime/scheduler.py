"""Advances all live episodes together through one model.

An engine gets a window of whole prefix groups, a wave per turn, and finishes it before the next. A server is
kept full instead, and a later turn goes ahead of any new table.
"""

import queue
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from functools import partial
from typing import Any

from table_evals.errors import ModelError
from table_evals.runtime.backend import Call, Completion
from table_evals.runtime.episode import Job, Request, Work
from table_evals.runtime.model import Model
from table_evals.runtime.store import Store
from table_evals.runtime.transcript import Transcript
from table_evals.runtime.windows import MOST_EPISODES, Live, Windows
from table_evals.runtime.workers import Event, Workers, cores

_PATIENCE = 20.0  # seconds that a wave waits for other episodes' work, so that their steps share a batch
_HOPELESS = 20  # failures, with no success, after which the run stops
_GIB_PER_AGENT = 1.5
_STORED_FIELDS = [field.name for field in fields(Completion) if field.name not in ("refusal", "error")]


def default_agents() -> int:
    import psutil

    return max(2, min(32, int(psutil.virtual_memory().available / 2**30 / _GIB_PER_AGENT)))


class Scheduler:
    def __init__(
        self, model: Model, store: Store, *, label: str = "Replies", progress: bool = True, must_succeed: bool = True
    ) -> None:
        """With `must_succeed`, a run in which every request fails is an error."""
        self._model, self._backend, self._store = model, model.backend, store
        self._label, self._progress, self._must_succeed = label, progress, must_succeed
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._requests = Workers(self._backend.concurrency, self._events)
        self._programs, self._waits = Workers(cores(), self._events), Workers(MOST_EPISODES, self._events)
        self._ready: deque[Call] = deque()
        self._waiting: dict[str, list[Live]] = {}
        self._open: set[Live] = set()
        self._transcripts: dict[int, Transcript] = {}
        self._refusals: list[Completion] = []
        self._counting = threading.Lock()
        self.sent = self.reused = self.tokens = 0

    def run(self, jobs: Sequence[Job]) -> list[Transcript]:
        """Return a transcript per job, in the jobs' order."""
        from tqdm import tqdm

        total = sum(job.steps for job in jobs)
        self._bar = tqdm(total=total, desc=self._label, unit="reply", smoothing=0.05, disable=not self._progress)
        self._backend.stopping.clear()
        options, numbered = self._model.options, list(enumerate(jobs))
        try:
            plain = [pair for pair in numbered if not pair[1].checkpoint]
            cache = options.prefix_cache or self._backend.cache_tokens
            self._drive(Windows(plain, self._start, self._backend, cache=cache), rolling=False)
            if agents := [pair for pair in numbered if pair[1].checkpoint and not self._recall(*pair)]:
                most = options.max_agents or default_agents()
                self._drive(Windows(agents, self._start, self._backend, cache=None, most_episodes=most), rolling=True)
            self._check_failures(at_least=0)
        except ModelError as error:
            self._drain()
            kept = f"Finished replies are kept in {self._store.folder}: run the same command to go on."
            lost = "Finished replies are kept only with the option `resume`, or by `table-evals run`."
            raise ModelError(f"{error} {kept if self._store.folder else lost}") from None
        finally:
            self._shut_down()
        return [self._transcripts[index] for index in range(len(jobs))]

    def _drive(self, windows: Windows, *, rolling: bool) -> None:
        self._windows = windows
        while True:
            if self._backend.concurrency:
                self._fill_server()
            elif rolling or not windows.live:
                while self._admit():
                    pass
            if not windows.live:
                return
            if self._backend.concurrency or not self._ready:
                self._events.get().handle()
                continue
            deadline = time.monotonic() + _PATIENCE
            with suppress(queue.Empty):
                while self._programs.pending or self._waits.pending:
                    self._events.get(timeout=max(deadline - time.monotonic(), 0)).handle()
            self._send_wave()

    def _admit(self) -> bool:
        members = self._windows.admit()
        for live in members:
            self._proceed(live)
        return bool(members)

    # Episodes

    def _start(self, index: int, job: Job) -> Live:
        live = Live(index, job, job.start())
        self._open.add(live)
        self._advance(live, None)
        return live

    def _advance(self, live: Live, value: Any) -> None:
        try:
            step = live.episode.send(value)
        except StopIteration as end:
            live.step = None
            self._open.remove(live)
            transcript = live.recorder.finish(end.value)
            if live.job.checkpoint and not any(step.get("status") == "failed" for step in transcript["steps"]):
                self._store.put(live.job.checkpoint, transcript, sampled=True)
            self._finish(live.index, live.job, transcript, shown=len(transcript["steps"]))
        else:
            live.step = self._model.prepare(step) if isinstance(step, Request) else step

    def _recall(self, index: int, job: Job) -> bool:
        if transcript := self._store.get(job.checkpoint or ""):
            self.reused += len(transcript["steps"])
            self._finish(index, job, transcript, shown=0)
        return bool(transcript)

    def _finish(self, index: int, job: Job, transcript: Transcript, shown: int) -> None:
        self._transcripts[index] = transcript
        self._bar.update(max(job.steps - shown, 0))
        if job.finished:
            job.finished(transcript)

    def _proceed(self, live: Live, *, first: bool = False) -> None:
        """Take an episode as far as it goes without waiting."""
        while isinstance(call := live.step, Call):
            completion = self._model.refuse(call)
            if completion is None and (stored := self._store.get(call.key)) is not None:
                completion = Completion(**stored)
                self.reused += 1
            if completion is None:
                if call.key not in self._waiting:
                    (self._ready.appendleft if first else self._ready.append)(call)
                self._waiting.setdefault(call.key, []).append(live)
                return
            self._bar.update()
            self._answer(live, completion)
        if isinstance(live.step, Work):
            workers = self._programs if live.step.needs_cpu else self._waits
            workers.submit(live.step.run, partial(self._work_done, live))
        else:
            self._windows.release(live)

    def _answer(self, live: Live, completion: Completion) -> None:
        call, reply = live.step, self._model.read(live.step, completion)
        if again := self._model.second_try(call, completion, reply):
            self._bar.total += 1
            live.step = again
        else:
            self._windows.note_reply(reply.reply_tokens)
            live.recorder.add(call, reply)
            self._advance(live, reply)

    def _work_done(self, live: Live, result: Any) -> None:
        self._advance(live, result)
        self._proceed(live, first=True)

    # The model

    def _take(self) -> Call | None:
        """Return the next call, unless the token budget is spent."""
        budget = self._model.options.token_budget
        if not self._ready or (budget and self.tokens >= budget):
            return None
        call = self._ready.popleft()
        with self._counting:
            self.tokens += call.tokens
        return call

    def _over_budget(self) -> ModelError:
        return ModelError(
            f"Stopped at the token_budget of {self._model.options.token_budget}: {self.tokens} tokens are used."
        )

    def _generate(self, calls: list[Call]) -> list[tuple[Call, Completion]]:
        done = []

        def deliver(call: Call, completion: Completion) -> None:
            if not completion.refusal:
                stored = {name: value for name in _STORED_FIELDS if (value := getattr(completion, name)) is not None}
                self._store.put(call.key, stored, sampled=call.settings["temperature"] > 0)
            written = completion.reply_tokens or self._backend.tokenizer.count(completion.text[: 2**20])
            with self._counting:
                self.tokens += (completion.prompt_tokens or call.tokens) - call.tokens + written
                self._bar.update()
            done.append((call, completion))

        self._backend.generate(calls, deliver)
        return done

    def _completed(self, done: list[tuple[Call, Completion]]) -> None:
        self.sent += len(done)
        self._refusals += (completion for _, completion in done if completion.refusal)
        self._check_failures(at_least=_HOPELESS)
        for call, completion in done:
            waiting = self._waiting.pop(call.key)
            self._bar.update(len(waiting) - 1)
            for live in waiting:
                self._answer(live, completion)
                self._proceed(live, first=bool(self._backend.concurrency))

    def _check_failures(self, at_least: int) -> None:
        if not (self._must_succeed and self._refusals) or len(self._refusals) < self.sent + self.reused:
            return
        # Overlong prompts say nothing of the rest, so they do not count towards an early stop.
        if sum(refusal.refusal == "failed" for refusal in self._refusals) >= at_least:
            raise ModelError(f"Every request to {self._backend.name} failed. The last: {self._refusals[-1].error}")

    def _send_wave(self) -> None:
        calls = list(iter(self._take, None))
        if not calls:
            raise self._over_budget()
        self._completed(self._generate(calls))

    def _fill_server(self) -> None:
        while self._requests.pending < self._backend.concurrency and (self._ready or self._admit()):
            if call := self._take():
                self._requests.submit(partial(self._generate, [call]), self._completed)
            elif self._ready:
                raise self._over_budget()

    def _drain(self) -> None:
        """Let the requests in flight end, since they are paid for. Each stores its own reply."""
        self._backend.stopping.set()
        while self._requests.pending:
            self._events.get().source.pending -= 1

    def _shut_down(self) -> None:
        self._backend.stopping.set()
        for live in list(self._open):
            live.episode.close()
        for workers in (self._requests, self._programs, self._waits):
            workers.close()
        self._bar.close()
        self._store.close()
