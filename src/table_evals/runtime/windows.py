"""Decides which episodes are live together, so that a table stays in the prefix cache while it is needed."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from table_evals.runtime.backend import Backend, Call
from table_evals.runtime.episode import Episode, Job
from table_evals.runtime.order import NumberedJob, Order, in_prefix_order
from table_evals.runtime.transcript import Recorder

# Bounds on memory, whatever the cache holds: lm-eval keeps every token of a batch in Python lists.
MOST_EPISODES = 2048
MOST_PROMPT_TOKENS = 4_000_000
_NEXT_QUESTION = 64  # tokens expected of a later turn's question


@dataclass(eq=False, slots=True)
class Live:
    """An episode that has started."""

    index: int
    job: Job
    episode: Episode
    changes: int = 0  # the runner's count of what it had learnt of the model, when the episode started
    recorder: Recorder = field(default_factory=Recorder)
    step: Any = None  # the call or the work that it waits for; None once it has ended
    group: "PrefixGroup | None" = None


@dataclass(eq=False, slots=True)
class PrefixGroup:
    """Episodes whose first prompts hold the same tables. They enter a window together."""

    members: list[Live]
    left: int = 0
    cached: float = 0  # tokens that it takes in the prefix cache
    prompt_tokens: int = 0


def _first_call(live: Live) -> Call | None:
    return live.step if isinstance(live.step, Call) else None


class Windows:
    """Starts jobs in order, and lets each group in once there is room for it."""

    def __init__(
        self,
        more_jobs: Callable[[], Sequence[NumberedJob]],
        start: Callable[[int, Job], Live],
        backend: Backend,
        *,
        cache: int | None,
        most_episodes: int = MOST_EPISODES,
        order: Order = in_prefix_order,
    ) -> None:
        self._cache = math.inf if backend.reloads else cache or math.inf
        self._most_episodes = math.inf if backend.reloads else most_episodes
        self._most_tokens = math.inf if backend.reloads else MOST_PROMPT_TOKENS
        self._more_groups = lambda: self._start_groups(order(more_jobs()), start)
        self._groups: Iterator[PrefixGroup] = iter(())
        self._next: PrefixGroup | None = None
        self._replies = self._reply_tokens = self._prompt_tokens = 0
        self._cached = 0.0
        self.live = 0

    def _start_groups(self, jobs: Sequence[NumberedJob], start: Callable[[int, Job], Live]) -> Iterator[PrefixGroup]:
        for _, alike in groupby(jobs, lambda pair: pair[1].prefix):
            by_tables: dict[str, PrefixGroup] = {}  # one prefix has several texts if its tables were cut differently
            count = tokens = 0
            for index, job in alike:
                live = start(index, job)
                call = _first_call(live)
                by_tables.setdefault(call.request.tables if call else "", PrefixGroup([])).members.append(live)
                count, tokens = count + 1, tokens + (call.tokens if call else 0)
                if count >= self._most_episodes or tokens >= self._most_tokens:
                    yield from by_tables.values()
                    by_tables, count, tokens = {}, 0, 0
            yield from by_tables.values()

    def note_reply(self, tokens: int) -> None:
        self._replies, self._reply_tokens = self._replies + 1, self._reply_tokens + tokens

    def _weigh(self, group: PrefixGroup) -> None:
        # Most replies are far under their budget. Reserving all of it would leave the engine half empty.
        usual = 2 * self._reply_tokens // self._replies + 16 if self._replies >= 16 else math.inf
        calls = [(live.job.steps, call) for live in group.members if (call := _first_call(live))]
        group.prompt_tokens = sum(call.tokens for _, call in calls)
        group.cached = sum(call.table_tokens for _, call in calls[:1]) + sum(
            call.tokens - call.table_tokens + steps * min(call.usual_budget, usual) + (steps - 1) * _NEXT_QUESTION
            for steps, call in calls
        )

    def _upcoming(self) -> PrefixGroup | None:
        self._next = self._next or next(self._groups, None)
        if self._next is None:
            self._groups = self._more_groups()
            self._next = next(self._groups, None)
        return self._next

    @property
    def has_next(self) -> bool:
        """Whether the next group's episodes have started."""
        return self._next is not None

    def next_episodes(self) -> Sequence[Live]:
        """Return those that `admit` would let in next."""
        group = self._upcoming()
        return group.members if group else ()

    def prepare_next(self) -> list[Call]:
        """Start the next group's episodes, which builds their first prompts, and return those calls."""
        return [call for live in self.next_episodes() if (call := _first_call(live))]

    def _fits(self, group: PrefixGroup) -> bool:
        self._weigh(group)
        return (
            self._cached + group.cached <= self._cache
            and self._prompt_tokens + group.prompt_tokens <= self._most_tokens
        )

    def admit(self, has_room: Callable[[], bool] | None = None) -> list[Live]:
        """Return the next group's episodes, or nothing if it must wait or none is left.

        An engine that knows its own room says so through `has_room`. For the others it is estimated.
        """
        group = self._upcoming()
        if group is None:
            return []
        fits = has_room() if has_room else self._fits(group)
        if self.live and (not fits or self.live + len(group.members) > self._most_episodes):
            return []
        members, group.members, group.left, self._next = group.members, [], len(group.members), None
        self.live += len(members)
        self._cached += group.cached
        self._prompt_tokens += group.prompt_tokens
        for live in members:
            live.group = group
        return members

    def release(self, live: Live) -> None:
        self.live -= 1
        if (group := live.group) is not None:
            group.left -= 1
            if not group.left:
                self._cached -= group.cached
                self._prompt_tokens -= group.prompt_tokens
