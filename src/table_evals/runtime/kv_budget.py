"""Decides when an engine with a prefix cache has room for a new table.

Such an engine takes waiting requests in order, and makes room for one by evicting whatever no running request holds.
A table that is between two turns of a dialogue is held by none. So a new table waits outside until it fits beside
those in use and their growing replies, and the engine's own queue stays short.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from table_evals.runtime.backend import Call
from table_evals.runtime.occupancy import Footprint, Occupancy

_MOST_WAITING = 128  # calls without a first token
_QUEUED_STEPS = 2  # of prefill, so that the engine has its next step's work while we prepare more
_MOST_TOKENS = 16_000_000  # of all prompts in flight: the engine keeps a list of ids for each, whatever they share
# Check a change to these on the GPU clock in `perf`. Less room for replies makes the engine evict tables that are in
# use, and more leaves its cache empty.
_REPLY_ROOM = 1.4  # times the usual reply
_FIRST_GUESS = 1 / 8  # of the reply budget: the usual reply, before any has ended
_GUESS_WEIGHT = 16  # replies that the guess counts as


@dataclass(slots=True, kw_only=True)
class Flight:
    """A call that is in the engine."""

    call: Call
    footprint: Footprint
    fresh: int  # tokens of the prompt that no other call in flight had
    written: int = 0  # tokens of the reply so far


class Room:
    def __init__(self, *, cache: int, step_tokens: int) -> None:
        """`cache` is the tokens that the engine's cache holds, and `step_tokens` the most that it reads in a step."""
        self.flights: dict[str, Flight] = {}  # by the engine's name for the request
        self._cache = cache
        self._step_tokens = step_tokens
        self._occupancy = Occupancy()
        self._expected: Sequence[Call] = ()
        self._footprints: dict[str, Footprint] = {}  # of the expected calls, by key
        self._together = Footprint()
        self._reserved: dict[str, Footprint] = {}  # of the calls whose episodes wait for their tools, by key
        self._to_come = 0
        self._replies: Counter[int] = Counter()  # by reply budget: how many have ended
        self._reply_tokens: Counter[int] = Counter()  # and their tokens

    def expect(self, calls: Sequence[Call]) -> None:
        self._expected = calls
        self._footprints = {call.key: Footprint.of(call) for call in calls}
        self._together = Footprint.together(self._footprints.values())

    def reserve(self, calls: Collection[Call], to_come: int) -> None:
        """Count these prompts as held, though no request holds them, and keep so many more tokens free."""
        self._to_come = to_come
        wanted = {call.key: call for call in calls}
        for key in self._reserved.keys() - wanted.keys():
            self._occupancy.remove(self._reserved.pop(key))
        for key in wanted.keys() - self._reserved.keys():
            self._reserved[key] = Footprint.of(wanted[key])
            self._occupancy.add(self._reserved[key])

    def enter(self, name: str, call: Call) -> None:
        footprint = self._footprints.get(call.key) or Footprint.of(call)
        self.flights[name] = Flight(call=call, footprint=footprint, fresh=self._occupancy.fresh(footprint))
        self._occupancy.add(footprint)

    def leave(self, name: str) -> None:
        flight = self.flights.pop(name)
        self._occupancy.remove(flight.footprint)
        if flight.written:
            budget = flight.call.usual_budget
            self._replies[budget] += 1
            self._reply_tokens[budget] += flight.written

    def _reply_room(self, call: Call) -> float:
        """Return the tokens to keep free for a reply. Most use a small part of their budget."""
        budget = call.usual_budget
        tokens = self._reply_tokens[budget] + _GUESS_WEIGHT * _FIRST_GUESS * budget
        usual = tokens / (self._replies[budget] + _GUESS_WEIGHT)
        return min(_REPLY_ROOM * usual, call.settings["max_gen_toks"])

    def _has_queue(self) -> bool:
        waiting = [flight.fresh for flight in self.flights.values() if not flight.written]
        return len(waiting) >= _MOST_WAITING or sum(waiting) >= _QUEUED_STEPS * self._step_tokens

    def fits_expected(self) -> bool:
        flights = self.flights.values()
        if self._has_queue() or sum(flight.call.tokens for flight in flights) >= _MOST_TOKENS:
            return False
        if not self._expected:  # their first replies are stored, so what they will send is not known yet
            return self._occupancy.tokens < self._cache
        first = self._expected[0]
        table = self._occupancy.fresh(self._footprints[first.key])
        free = self._cache - self._occupancy.tokens - sum(flight.written for flight in flights) - table
        free -= self._to_come
        if free < 0:
            return False
        # Where only a few tables fit, leaving one out costs more than a squeeze does.
        caution = max(1 - 2 * table / self._cache, 0)
        growing = sum(max(self._reply_room(flight.call) - flight.written, 0) for flight in flights)
        questions = self._occupancy.fresh(self._together) - table
        replies = len(self._expected) * self._reply_room(first)
        # Hundreds of questions on one table might never fit at once. They queue in the engine, which must not run dry.
        newcomers = min(questions + caution * replies, self._cache / 4)
        return caution * growing + newcomers <= free
