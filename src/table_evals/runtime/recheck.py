"""Checks that a server still has the weights that gave its stored replies, by asking for a few of them again.

A reply can differ by chance, through sampling or through the order of a GPU's sums. So where one differs, its prompt
is sent a second time. If the weights are the same, the three replies are interchangeable, and the stored one is the
odd one out at most a third of the time. If they have changed, it usually is.
"""

import logging
import queue
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from table_evals.answers.fences import words_and_code
from table_evals.answers.finder import find_answer
from table_evals.answers.thinking import split_thinking
from table_evals.errors import ModelError
from table_evals.files import digest
from table_evals.runtime.backend import Backend, Call, Completion
from table_evals.runtime.settings import is_greedy
from table_evals.runtime.workers import Event, Workers

log = logging.getLogger(__name__)

MOST_REQUESTS = 10
GREEDY_PROMPTS = 7
_SAMPLED_PROMPTS = MOST_REQUESTS // 2  # since each may have to be sent twice
_REWORDED = 0.5  # the share of its words that a reply must change to be another reply with the same answer
_SENTENCE = 4  # words
_FACT = re.compile(r"-?[0-9]+|(?<=[^.!?] )[A-Z]\w+")
_WORD = re.compile(r"\w+|[^\w\s]")


def _share_changed(one: Counter[str], other: Counter[str]) -> float:
    size = one.total() + other.total()
    return 1 - 2 * (one & other).total() / size if size else 0.0


class _Reading(NamedTuple):
    answer: list[str]  # the words of the code with which it ends, or else of its marked answer or its last line
    is_prose: bool  # that is a sentence with no mark, which may be worded in many ways
    facts: set[str]  # the numbers and the names in it
    words: Counter[str]

    @classmethod
    def of(cls, completion: Completion) -> "_Reading":
        visible = split_thinking(completion.text).visible.strip()
        found = find_answer(visible)
        code = words_and_code(visible)[1] if visible.endswith(("```", "</code>")) else ""
        text = code or (" ".join(found.parts) if found.marker else visible.rpartition("\n")[2])
        answer = re.findall(r"-?\w+", text.lower())
        is_prose = not (code or found.marker) and len(answer) >= _SENTENCE
        words = Counter(_WORD.findall(f"{completion.thinking or ''} {completion.text}"))
        return cls(answer, is_prose, set(_FACT.findall(text)), words)

    def has_other_answer(self, other: "_Reading") -> bool:
        if not (self.is_prose and other.is_prose):
            return self.answer != other.answer
        return self.facts != other.facts or _share_changed(Counter(self.answer), Counter(other.answer)) >= _REWORDED

    def distance(self, other: "_Reading") -> float:
        """Return the share of their words that differ, plus 1 if their answers do."""
        return _share_changed(self.words, other.words) + self.has_other_answer(other)


class _Probe(NamedTuple):
    call: Call
    stored: _Reading
    fresh: list[_Reading]

    @property
    def difference(self) -> float:
        """How far the stored reply is from the nearest fresh one."""
        return min(map(self.stored.distance, self.fresh))

    @property
    def ends_otherwise(self) -> bool:
        return all(fresh.answer != self.stored.answer for fresh in self.fresh)

    @property
    def stored_is_odd(self) -> bool:
        return len(self.fresh) == 2 and self.fresh[0].distance(self.fresh[1]) < self.difference


def _shows_other_weights(probes: Sequence[_Probe], *, are_greedy: bool) -> bool:
    repeated = [probe for probe in probes if len(probe.fresh) == 2]
    odd = [probe for probe in repeated if probe.stored_is_odd]
    unmatched = sum(probe.difference >= 1 for probe in probes)  # no fresh reply has the stored answer
    if not are_greedy:
        steady = sum(not probe.fresh[0].has_other_answer(probe.fresh[1]) for probe in repeated)
        return len(odd) == len(probes) or (unmatched == len(probes) and steady > len(probes) / 2)
    if unmatched > len(probes) / 2:
        return True
    other_answers = sum(probe.difference >= 1 for probe in odd)
    all_changed = all(probe.difference >= _REWORDED or probe.ends_otherwise for probe in probes)
    return other_answers >= min(2, len(probes) / 2) or (all_changed and len(odd) == len(repeated))


class Recheck:
    """Collects a sample of the stored replies that a run uses, and checks it once."""

    def __init__(self, backend: Backend) -> None:
        self.sent = 0  # requests
        self.tokens = 0
        self._backend = backend
        self._greedy: dict[tuple[int, str], tuple[Call, Completion]] = {}  # both by the writer, and a hash of the key
        self._sampled: dict[tuple[int, str], tuple[Call, Completion]] = {}
        self._is_greedy: dict[str, bool] = {}  # by the settings that decide that
        self._error = ""

    @property
    def size(self) -> int:
        return max(len(self._greedy), len(self._sampled))

    @property
    def oldest_writer(self) -> int:
        return min(writer for writer, _ in (*self._greedy, *self._sampled))

    @property
    def is_complete(self) -> bool:
        """Whether the sample is full, and no older reply can turn up."""
        return sum(writer == 0 for writer, _ in (*self._greedy, *self._sampled)) >= GREEDY_PROMPTS

    def add(self, call: Call, stored: Completion, *, writer: int) -> None:
        """The oldest replies are the likeliest to be another model's. Among them, the lowest hashes draw evenly."""
        settings = repr(call.request.settings)
        if settings not in self._is_greedy:
            self._is_greedy[settings] = is_greedy(self._backend.sent(call.settings))
        sample = self._greedy if self._is_greedy[settings] else self._sampled
        sample[writer, digest(call.key)] = (call, stored)
        if len(sample) > GREEDY_PROMPTS:
            del sample[max(sample)]

    def _receive(self, probe: _Probe, call: Call, completion: Completion) -> None:
        if completion.refusal:
            self._error = completion.error
        else:
            probe.fresh.append(_Reading.of(completion))
            self.tokens += (completion.prompt_tokens or call.tokens) + (completion.reply_tokens or 0)

    def _ask(self, probes: Sequence[_Probe]) -> None:
        events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        workers = Workers(self._backend.concurrency, events)
        try:
            for probe in probes:
                send = partial(self._backend.generate, [probe.call], partial(self._receive, probe))
                workers.submit(send, lambda _: None)
            while workers.pending:
                events.get().handle()
        finally:
            workers.close()
        self.sent += len(probes)

    def finds_other_weights(self) -> bool:
        """Send at most `MOST_REQUESTS` requests, and say whether the stored replies are another model's."""
        are_greedy = len(self._greedy) >= min(len(self._sampled), _SAMPLED_PROMPTS)  # those tell more
        sample = self._greedy if are_greedy else self._sampled
        chosen = [sample[name] for name in sorted(sample)[: None if are_greedy else _SAMPLED_PROMPTS]]
        probes = [_Probe(call, _Reading.of(stored), []) for call, stored in chosen]
        self._ask(probes)
        answered = [probe for probe in probes if probe.fresh]
        if not answered:
            raise ModelError(
                f"The stored replies of {self._backend.name} cannot be checked against the server: {self._error}."
            )
        differing = sorted((probe for probe in answered if probe.difference), key=lambda probe: -probe.difference)
        if are_greedy or len(differing) == len(answered):
            self._ask(differing[: MOST_REQUESTS - len(probes)])
        if _shows_other_weights(answered, are_greedy=are_greedy):
            return True
        if all(probe.difference >= 1 for probe in answered):
            log.warning(
                "The server's samples vary too much to show whether its model has changed, and its stored replies are "
                "used. If it has changed, give the new one a `model_id`."
            )
        else:
            log.info("%d requests show no change in the server's model, so its stored replies are used.", self.sent)
        return False
