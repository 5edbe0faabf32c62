"""Takes one call to its end on a server: its turn, its retries, and the check that its prompt was read whole."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from table_evals.errors import ModelError, PromptCut
from table_evals.harness.backends.server.admission import Gate
from table_evals.harness.backends.server.errors import Failure, FailureKind
from table_evals.harness.backends.server.retries import Retries
from table_evals.harness.backends.server.truncation import CutCheck
from table_evals.runtime.backend import Backend, Call, Completion
from table_evals.runtime.episode import Message, Messages

log = logging.getLogger(__name__)

PING = (Message("user", "Say OK."),)


class _Unchecked(Exception):
    """The request that would show whether a prompt was cut got no count."""


class Sender:
    """Any thread may use it."""

    def __init__(
        self,
        backend: Backend,
        exchange: Callable[[Call], Completion | Failure],
        *,
        address: str,
        attempts: int,
        window: int | None,
        may_slow_down: bool,
        cuts: CutCheck | None,
    ) -> None:
        """`exchange` makes one attempt. With `may_slow_down`, a time-out halves the requests in flight."""
        self._backend = backend
        self._exchange = exchange
        self._address = address
        self._window = window
        self._may_slow_down = may_slow_down
        self._cuts = cuts
        self._retries = Retries(backend, address, attempts)
        self._gate = Gate()
        self._fatal: Failure | None = None

    def answer(self, call: Call, table: int | None = None) -> Completion | Failure:
        """Return the reply, or this call's own failure. Calls with one `table` wait for the first of them."""
        found = self._persist(call, table)
        return self._checked(call, found) if isinstance(found, Completion) else found

    def _persist(self, call: Call, table: int | None = None) -> Completion | Failure:
        ping = replace(call.without_room or call, messages=PING, tokens=0, table_tokens=0)
        return self._retries.persist(partial(self._attempt, call, table), partial(self._attempt, ping, None))

    def _attempt(self, call: Call, table: int | None) -> Completion | Failure:
        with self._gate.passage(call.tokens + call.settings["max_gen_toks"], table) as company:
            if self._fatal:  # met by another request while this one waited
                return self._fatal
            if self._backend.stopping.is_set():
                raise ModelError("The run is stopping.")
            found = self._exchange(call)
            self._note(found, max(company, self._gate.flying))
        return found

    def _note(self, found: Completion | Failure, together: int) -> None:
        """Learn from an answer what the other requests should do. `together` were in flight with it."""
        gate = self._gate
        if isinstance(found, Completion):
            gate.open()
        elif found.kind is FailureKind.FATAL:
            self._fatal = found
        elif found.kind is FailureKind.CROWDED and together > 1 and self._window and gate.most_tokens > self._window:
            gate.most_tokens = self._window
            log.warning("The server's requests share one context, so from now on only as many go as fit in it.")
        elif found.kind is FailureKind.SLOW and self._may_slow_down and 1 < together <= gate.most_requests:
            gate.most_requests = together // 2
            log.warning("A request timed out, perhaps in the server's queue. Requests at a time: %d.", together // 2)

    def _count(self, call: Call, messages: Messages) -> float:
        found = self._persist(replace(call.without_room or call, messages=messages))
        if isinstance(found, Failure) and found.kind is FailureKind.TOO_LONG:
            return math.inf
        if isinstance(found, Failure):
            raise _Unchecked(found)
        if found.prompt_tokens is None:
            raise _Unchecked("it gave no count")
        return found.prompt_tokens

    def _checked(self, call: Call, completion: Completion) -> Completion | Failure:
        """Return the reply if its prompt was read whole, and a failure if that cannot be told. Raise if it was cut."""
        read = completion.prompt_tokens
        try:
            if not (read and self._cuts and self._cuts.was_cut(call, read, partial(self._count, call))):
                return completion
        except _Unchecked as cause:
            text = f"the server read only {read:,} tokens of about {call.tokens:,}, and a second try failed: {cause}"
            return Failure(kind=FailureKind.PASSING, text=text)
        raise PromptCut(
            f"{self._address} cut a prompt: it read {read:,} tokens of about {call.tokens:,}, so its reply is not "
            "scored. Raise the server's context window (in Ollama, OLLAMA_CONTEXT_LENGTH or num_ctx), or give "
            "its present one as the option `context_window`, with `tokenizer`. If it only counts wrongly, set "
            "`check_cuts` to false.",
            read,
        )
