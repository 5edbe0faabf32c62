"""Feeds vLLM's engine request by request."""

import uuid
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from table_evals.errors import InputError, ModelError
from table_evals.harness.backends.engine import clean_text, family
from table_evals.harness.backends.server.errors import means_too_long
from table_evals.harness.backends.vllm.watchdog import Watch
from table_evals.runtime.backend import Call, Completion, Deliver, Stream
from table_evals.runtime.kv_budget import Room

_IS_CUT = {"stop": False, "length": True, "repetition": True}  # any other finish reason is not a reply
_REQUEST_ERRORS = {"ValueError", "VLLMClientError"}  # what vLLM raises for a bad request, in older and newer releases


@dataclass(frozen=True, slots=True, kw_only=True)
class EngineRequest:
    """A call, as `add_request` takes it."""

    prompt: Any
    sampling: Any
    lora: Any


class VllmStream(Stream):
    """By default the engine has a process of its own, and works on whether or not we are waiting in `step`."""

    def __init__(
        self, engine: Any, build: Callable[[Call], EngineRequest], room: Room, whole_within: int | None = None
    ) -> None:
        """With `whole_within`, a call that has a seed waits until its prompt fits in one step of so many tokens."""
        self._whole_within = whole_within
        self._held: deque[Call] = deque()
        self._engine = engine
        self._build = build
        self._room = room
        self._watch = Watch(engine)
        run = uuid.uuid4().hex[:8]
        self._names = (f"table-evals-{run}-{number}" for number in count())
        self._refused: list[tuple[Call, Completion]] = []

    @property
    def busy(self) -> bool:
        return bool(self._room.flights or self._refused or self._held)

    def expect(self, calls: Sequence[Call]) -> None:
        self._room.expect(calls)

    def reserve(self, calls: Collection[Call], to_come: int) -> None:
        self._room.reserve(calls, to_come)

    def has_room(self) -> bool:
        return not (self._refused or self._held) and self._room.fits_expected()

    def add(self, call: Call) -> None:
        if self._whole_within and "seed" in call.settings and call.settings["temperature"] > 0:
            self._held.append(call)
            self._release()
        else:
            self._send(call)

    def _release(self) -> None:
        flights = self._room.flights.values()
        while self._held and self._whole_within:
            next_step = sum(1 if flight.written else flight.call.tokens for flight in flights)
            if flights and next_step + self._held[0].tokens > self._whole_within:
                return
            self._send(self._held.popleft())

    def _send(self, call: Call) -> None:
        name = next(self._names)
        self._room.enter(name, call)  # first, so that `close` finds a request which Ctrl-C interrupts on its way in
        try:
            request = self._build(call)
            self._engine.add_request(name, request.prompt, request.sampling, lora_request=request.lora)
        except InputError:
            raise
        except Exception as error:
            if not family(error) & _REQUEST_ERRORS:
                raise self._stopped(error) from error
            reason = clean_text(f"vLLM refused a request: {str(error).rstrip('. ')}.")
            if not means_too_long(str(error)):  # only its length is a request's own fault
                raise InputError(f"{reason} Check --gen_kwargs and the model's arguments.") from error
            self._room.leave(name)
            self._refused.append((call, Completion(refusal="too_long", error=reason)))

    def step(self, deliver: Deliver) -> None:
        self._release()
        if self._refused:
            deliver(*self._refused.pop(0))
            return
        try:
            outputs = self._engine.step()
        except Exception as error:
            raise self._stopped(error) from error
        for output in outputs:
            flight = self._room.flights.get(output.request_id)
            if flight is None:
                continue
            flight.written = len(output.outputs[0].token_ids)
            if output.finished:
                self._room.leave(output.request_id)
                deliver(flight.call, _completion(output))

    def close(self) -> None:
        self._watch.close()
        if self._room.flights:
            with suppress(Exception):  # a dead engine holds nothing, and its error is already on its way
                self._engine.abort_request(list(self._room.flights))

    def _stopped(self, error: Exception) -> ModelError:
        said = f"vLLM's engine stopped: {type(error).__name__}: {str(error).rstrip('. ')}."
        return ModelError(f"{said} {self._watch.ending()}".strip())


def _completion(output: Any) -> Completion:
    reply = output.outputs[0]
    if reply.finish_reason not in _IS_CUT:
        return Completion(refusal="failed", error=f"vLLM ended the request with the reason {reply.finish_reason!r}")
    return Completion(
        text=clean_text(reply.text),
        prompt_tokens=len(output.prompt_token_ids),
        reply_tokens=len(reply.token_ids),
        cut=_IS_CUT[reply.finish_reason],
    )
