"""Advances episodes as their replies and their work come back, and queues the calls that they wait for."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import fields, replace
from functools import partial
from typing import Any

import msgspec

from table_evals.errors import ModelError
from table_evals.runtime.agent_load import AgentLoad
from table_evals.runtime.backend import Call, Completion
from table_evals.runtime.episode import Job, Request, Work
from table_evals.runtime.model import Model, without_secrets
from table_evals.runtime.recheck import GREEDY_PROMPTS, Recheck
from table_evals.runtime.store import Store
from table_evals.runtime.tools import ToolCall
from table_evals.runtime.transcript import Recorder, Recording
from table_evals.runtime.windows import MOST_EPISODES, Live, Windows
from table_evals.runtime.workers import Event, Workers, cpu_count

log = logging.getLogger(__name__)

_HOPELESS = 20  # failures, with no success, after which the run stops
_OF_A_REFUSAL = ("refusal", "error", "limit", "own_fault")
_STORED_FIELDS = [field.name for field in fields(Completion) if field.name not in _OF_A_REFUSAL]
_NO_FAILURES = (None, "refused", "no_tools")
_LESSONS = "lessons"  # their key in the store
_THINKS = "thinks"  # beside an agent's stored transcript, whose replies are not read again

Answered = list[tuple[Call, Completion]]


def _key_of_work(live: Live) -> str:
    """Each sample has results of its own."""
    return f"{live.step.key} {live.job.sample or 0}"


class EpisodeRunner:
    """The state of one run. A driver takes calls from it, and gives it their completions.

    A run can learn that its model thinks, or that its stored replies are another model's. The episodes that had
    started by then are played again, from the store as far as that still holds. So no result depends on when it learnt.
    """

    windows: Windows  # of the jobs that are being played

    def __init__(
        self, model: Model, store: Store, bar: Any, finished: Callable[[int, Recording], None], *, must_succeed: bool
    ) -> None:
        self.model = model
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.ready: deque[Call] = deque()
        self.transcripts: dict[int, Recording] = {}
        self.agents = AgentLoad()
        self.sent = 0
        self.reused = 0
        self.tokens = 0
        self.tokens_of_checks = 0  # outside the token budget, or a run that resumes might never get further
        self._store = store
        self._bar = bar
        self._finished = finished
        self._must_succeed = must_succeed
        self._programs = Workers(cpu_count(), self.events)
        self._waits = Workers(MOST_EPISODES, self.events)
        self._waiting: dict[str, list[Live]] = {}
        self._open: set[Live] = set()
        self._taken_at: dict[str, float] = {}  # for each agent's call that is with the model
        self._refusals: list[Completion] = []
        self._played_under: dict[int, int] = {}  # each finished job's `_changes`
        self._reused_keys: set[str] = set()
        self._recheck = Recheck(model.backend)
        self._counting = threading.Lock()
        self._lessons = (store.get(_LESSONS) or {}).get(_LESSONS, [])
        model.backend.learn(self._lessons)

    def close(self) -> None:
        for live in list(self._open):
            live.episode.close()
        self._programs.close()
        self._waits.close()

    # Episodes

    @property
    def working(self) -> bool:
        """Whether any episode waits for work other than the model's."""
        return bool(self._programs.pending or self._waits.pending)

    def admit(self, has_room: Callable[[], bool] | None = None) -> bool:
        """Let the next group of episodes in, if there is one and it fits."""
        members = self.windows.admit(has_room)
        for live in members:
            self._proceed(live)
        return bool(members)

    @property
    def _changes(self) -> int:
        return self.model.changes + self._store.generation

    def take_outdated(self) -> list[int]:
        """Return the finished jobs that must be played again if they are to count, each only once."""
        outdated = [index for index, changes in self._played_under.items() if changes != self._changes]
        for index in outdated:
            del self._played_under[index]
        return outdated

    def start(self, index: int, job: Job) -> Live:
        if self.transcripts.pop(index, None):
            self._bar.total += job.steps
        live = Live(index, job, job.start(), self._changes)
        self._open.add(live)
        self._advance(live, None)
        return live

    def _restart(self, live: Live) -> None:
        self._bar.total += len(live.recorder.steps)
        live.episode.close()
        live.episode = live.job.start()
        live.changes = self._changes
        live.recorder = Recorder()
        self._advance(live, None)

    def recall(self, index: int, job: Job) -> bool:
        """Finish an agent's job from the store, if its transcript is there."""
        stored = self._store.get(job.checkpoint or "")
        if not stored:
            return False
        transcript = stored.copy()
        if transcript.pop(_THINKS, False):
            self.model.thinking.recognise()
        self.reused += len(transcript["steps"])
        self._finish(index, job, transcript, shown=0)
        return True

    def _advance(self, live: Live, value: Any) -> None:
        try:
            step = live.episode.send(value)
        except StopIteration as end:
            live.step = None
            self._open.remove(live)
            transcript = live.recorder.finish(end.value)
            if live.job.checkpoint and not {step.get("status") for step in transcript["steps"]} & {"failed", "refused"}:
                thinks = {_THINKS: True} if self.model.thinking.has_thought else {}
                self._store.put(live.job.checkpoint, {**transcript, **thinks}, sampled=True)
            self._played_under[live.index] = live.changes
            self._finish(live.index, live.job, transcript, shown=len(transcript["steps"]))
        else:
            live.step = self.model.prepare(step, sample=live.job.sample) if isinstance(step, Request) else step

    def _finish(self, index: int, job: Job, transcript: Recording, shown: int) -> None:
        self.transcripts[index] = transcript
        self._bar.update(max(job.steps - shown, 0))
        if job.finished:
            job.finished(transcript)
        self._finished(index, transcript)

    def _proceed(self, live: Live, *, first: bool = False) -> None:
        """Take an episode as far as it goes without waiting."""
        while self._recall_work(live) or isinstance(live.step, Call):
            call = live.step
            if not isinstance(call, Call):
                continue
            self.agents.asks(live, call)
            if live.changes != self._changes:
                self._restart(live)
                continue
            refusal = self.model.refuse(call)
            found = (call, refusal) if refusal else self._reuse(call)
            if found is None:
                if call.key not in self._waiting:
                    (self.ready.appendleft if first else self.ready.append)(call)
                self._waiting.setdefault(call.key, []).append(live)
                return
            self._bar.update()
            self._answer(live, *found)
        if isinstance(live.step, Work):
            self.agents.works(live)
            workers = self._programs if live.step.needs_cpu else self._waits
            workers.submit(live.step.run, partial(self._work_done, live))
        else:
            self.agents.ends(live)
            self.windows.release(live)

    def _recall_work(self, live: Live) -> bool:
        """Give an episode the stored result of the work that it waits for, if there is one."""
        stored = self._store.get(_key_of_work(live)) if isinstance(live.step, Work) and live.step.key else None
        if stored:
            self._advance(live, stored)
        return bool(stored)

    def _answer(self, live: Live, call: Call, completion: Completion) -> None:
        reply = self.model.read(call, completion)
        again = self.model.second_try(call, completion)
        if live.changes != self._changes:
            self._bar.total += 1
            self._restart(live)
        elif again:
            self._bar.total += 1
            live.step = again
        else:
            self.windows.note_reply(reply.reply_tokens)
            live.recorder.add(call, reply)
            self._advance(live, reply)
            if call.request.tools and live.step and len(live.recorder.steps) >= live.job.steps:
                self._bar.total += 1  # an agent's steps are not known beforehand

    def _work_done(self, live: Live, result: Any) -> None:
        if live.step.key:
            self._store.put(_key_of_work(live), result, sampled=True)
        self._advance(live, result)
        self._proceed(live, first=True)

    # The store

    def _completion(self, call: Call) -> Completion | None:
        stored = self._store.get(call.key)
        if stored is None:
            return None
        completion = Completion(**{name: stored[name] for name in _STORED_FIELDS if name in stored})
        if completion.tool_calls:
            completion = replace(completion, tool_calls=msgspec.convert(stored["tool_calls"], tuple[ToolCall, ...]))
        if completion.steps:
            completion = replace(completion, steps=tuple(map(tuple, completion.steps)))
        if not self._store.is_checked(call.key) and self.model.backend.may_be_truncated(call, completion):
            return None
        return without_secrets(completion)

    def _stored(self, call: Call) -> tuple[Call, Completion] | None:
        """Return a stored completion that serves for a call, with the call that it answered."""
        plain = call.without_room
        if plain is None:
            completion = self._completion(call)
            return (call, completion) if completion else None
        completion = self._completion(plain)
        if completion and not self.model.needs_room(plain, completion):
            return plain, completion
        completion = self._completion(call)
        if completion is None:
            return None
        if (completion.room or 0) >= (call.room or 0):
            return call, completion
        as_asked = self.model.with_room(plain, completion.room or 0)
        return None if self.model.needs_room(as_asked, completion) else (as_asked, completion)

    def _reuse(self, call: Call) -> tuple[Call, Completion] | None:
        found = self._stored(call)
        if found and not self._store.is_fresh(found[0].key) and found[0].key not in self._reused_keys:
            self._reused_keys.add(found[0].key)
            self.reused += 1
            self._note_for_recheck(*found)
        return found

    def _note_for_recheck(self, call: Call, stored: Completion) -> None:
        writer = self._store.written_by(call.key)
        if not self.model.backend.has_known_weights and writer < self._store.rechecked_from:
            self._recheck.add(call, stored, writer=writer)

    def sample_agents(self, jobs: Sequence[Job]) -> None:
        """Find the first replies of some finished agents for `recheck`, since their episodes are not played again."""
        if self.model.backend.has_known_weights or not self._store.rechecked_from:
            return
        finished = [job for job in jobs if job.checkpoint and self._store.get(job.checkpoint)]
        for job in finished[:GREEDY_PROMPTS]:
            with closing(job.start()) as episode:
                step = next(episode)
                while isinstance(step, Work):
                    step = episode.send(step.run())
            call = self.model.prepare(step, sample=job.sample)
            found = self._stored(call) or self._stored(self.model.with_room(call.without_room or call))
            if found:
                self._note_for_recheck(*found)

    def recheck(self) -> None:
        """Make sure that the stored replies which were used so far are those of the weights that are served now."""
        recheck = self._recheck
        if not recheck.size:
            return
        self._recheck = Recheck(self.model.backend)
        has_changed = recheck.finds_other_weights()
        self._store.rechecked_from = 0 if has_changed else recheck.oldest_writer
        self.sent += recheck.sent
        self.tokens_of_checks += recheck.tokens
        if not has_changed:
            return
        log.warning(
            "%s no longer gives the replies that are stored for it, so its weights or its settings have changed. "
            "Everything is asked again.",
            self.model.backend.name,
        )
        self._store.start_generation()
        self.model.thinking.forget()
        self.reused = 0

    # Calls

    def to_send(self, calls: Sequence[Call]) -> list[Call]:
        """Leave out the calls that will not reach the model: those that are too long, or stored."""
        return [call for call in calls if not self.model.refuse(call) and not self._stored(call)]

    def take(self) -> Call | None:
        """Return the next call, unless none is ready or the token budget is spent."""
        if self.ready and self._recheck.is_complete:  # before more is spent on episodes that rest on stored replies
            self.recheck()
        while self.ready and all(live.changes != self._changes for live in self._waiting[self.ready[0].key]):
            for live in self._waiting.pop(self.ready.popleft().key):
                self._proceed(live, first=True)
        budget = self.model.options.token_budget
        if not self.ready or (budget and self.tokens >= budget):
            return None
        call = self.ready.popleft()
        if call.request.tools:
            self._taken_at[call.key] = time.monotonic()
        with self._counting:
            self.tokens += call.tokens
        return call

    def over_budget(self) -> ModelError:
        return ModelError(
            f"Stopped at the token_budget of {self.model.options.token_budget}: {self.tokens} tokens are used."
        )

    def receive(self, answered: Answered, call: Call, completion: Completion) -> None:
        """Store a completion as soon as it exists, and add it to `answered`. Any thread may call this."""
        if (lessons := self.model.backend.lessons()) != self._lessons:  # first, since the reply depends on them
            self._store.put(_LESSONS, {_LESSONS: lessons})
            self._lessons = lessons
        completion = without_secrets(completion)
        taken_at = self._taken_at.pop(call.key, None)
        if taken_at is not None and completion.seconds is None:
            completion = replace(completion, seconds=round(time.monotonic() - taken_at, 3))
        if not completion.refusal:
            stored = {name: value for name in _STORED_FIELDS if (value := getattr(completion, name)) is not None}
            if call.room is not None:
                stored["room"] = call.room
            self._store.put(call.key, msgspec.to_builtins(stored), sampled=call.settings["temperature"] > 0)
        written = completion.reply_tokens or self.model.backend.tokenizer.count(completion.text[: 2**20])
        with self._counting:
            self.tokens += (completion.prompt_tokens or call.tokens) - call.tokens + written
            self._bar.update()
        answered.append((call, completion))

    def resume(self, answered: Answered, *, first: bool = False) -> None:
        """Give each waiting episode its reply. With `first`, their next calls go ahead of those that are ready."""
        self.sent += len(answered)
        self._refusals += (completion for _, completion in answered if completion.refusal not in _NO_FAILURES)
        self.check_failures(at_least=_HOPELESS)
        for call, completion in answered:
            waiting = self._waiting.pop(call.key)
            self._bar.update(len(waiting) - 1)
            for live in waiting:
                self._answer(live, call, completion)
                self._proceed(live, first=first)

    def check_failures(self, at_least: int) -> None:
        if not (self._must_succeed and self._refusals) or len(self._refusals) < self.sent + self.reused:
            return
        # A request's own fault, such as its length, says nothing of the rest, and does not count towards an early stop.
        if sum(one.refusal == "failed" and not one.own_fault for one in self._refusals) >= at_least:
            name = self.model.backend.name
            raise ModelError(f"Every request to {name} failed. The last: {self._refusals[-1].error.rstrip('. ')}.")
