"""What the live agents need of an engine's cache beyond their calls in flight: their chats so far, and to come."""

from collections.abc import Collection, Iterable

from table_evals.runtime.backend import Call
from table_evals.runtime.windows import Live

# Check a change to these on the GPU clock in `perf`.
_FIRST_GUESS = 1500  # tokens by which a turn's steps lengthen a chat, before any episode has ended
_GUESS_WEIGHT = 4  # turns that the guess counts as


class AgentLoad:
    def __init__(self) -> None:
        self._first_tokens: dict[Live, int] = {}
        self._last_calls: dict[Live, Call] = {}
        self._paused: dict[Live, Call] = {}
        self._turns = _GUESS_WEIGHT
        self._growth = _GUESS_WEIGHT * _FIRST_GUESS

    @property
    def paused(self) -> Collection[Call]:
        """The last call of each agent that waits for its tools. Its next prompt will start with that one."""
        return self._paused.values()

    def asks(self, live: Live, call: Call) -> None:
        """Take note of an episode's next call."""
        if call.request.tools:
            self._first_tokens.setdefault(live, call.tokens)
            self._last_calls[live] = call
            self._paused.pop(live, None)

    def works(self, live: Live) -> None:
        if live in self._last_calls:
            self._paused[live] = self._last_calls[live]

    def ends(self, live: Live) -> None:
        if live in self._last_calls:
            self._growth += max(self._last_calls.pop(live).tokens - self._first_tokens.pop(live), 0)
            self._turns += live.job.steps
            self._paused.pop(live, None)

    def to_come(self, upcoming: Iterable[Live]) -> int:
        """Return the tokens that the chats of the live agents, and of some that are about to start, will add."""
        usual = self._growth / self._turns
        tokens = sum(
            usual * live.job.steps for live in upcoming if isinstance(live.step, Call) and live.step.request.tools
        )
        for live, call in self._last_calls.items():
            tokens += max(usual * live.job.steps - (call.tokens - self._first_tokens[live]), 0)
        return int(tokens)
