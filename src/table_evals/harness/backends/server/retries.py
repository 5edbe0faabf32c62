"""Decides whether a failure is tried again, counts against its item, or stops the run."""

import logging
from collections.abc import Callable

from table_evals.errors import ModelError
from table_evals.harness.backends.server import transport
from table_evals.harness.backends.server.errors import Failure, FailureKind
from table_evals.runtime.backend import Backend, Completion

log = logging.getLogger(__name__)

Send = Callable[[], Completion | Failure]

_RETRIED = (FailureKind.PASSING, FailureKind.LIMITED, FailureKind.SLOW, FailureKind.CROWDED)
_EXTRA_WHEN_LIMITED = 5  # attempts; a rate limit can take minutes to lift
_EXTRA_WHEN_UP = 3
_PINGS = 3
_STREAK = 5  # rejections in a row that make us ask whether the server takes anything
_LONGEST_ASKED_WAIT = 900  # seconds


def _advice(failure: Failure) -> str:
    if "v1/responses" in failure.text or "Responses API" in failure.text:
        return (
            " This model is served only by OpenAI's Responses API, and this backend speaks chat completions. Use "
            "--model litellm, with model=openai/responses/NAME."
        )
    if failure.status == 404:
        return " Check base_url and the model's name."
    return "" if failure.status in (None, 400, 402, 429) else " Check base_url, the model's name and the key."


class Retries:
    """Where a failure may be the server's or the request's, a tiny request (a ping) tells which."""

    def __init__(self, backend: Backend, address: str, attempts: int) -> None:
        self._backend = backend
        self._address = address
        self._attempts = attempts
        self._rejections = 0

    def persist(self, send: Send, ping: Send) -> Completion | Failure:
        """Return the reply, or a failure that belongs to this request alone. Raise if the run cannot go on."""
        tried = 0
        while True:
            answer = self._attempt(send)
            if isinstance(answer, Completion):
                self._rejections = 0
                return answer
            tried += 1
            if answer.kind not in _RETRIED:
                self._check_rejection(answer, ping)
                return answer
            if tried < self._patience(answer):
                self._wait(answer, tried)
            elif answer.kind is FailureKind.LIMITED or self._failed_pings(ping):
                raise ModelError(f"{self._address} failed {tried} times in a row. {answer}.")
            elif tried >= self._attempts + _EXTRA_WHEN_UP:
                return answer

    def _attempt(self, send: Send) -> Completion | Failure:
        self._backend.pace()
        return send()

    def _patience(self, failure: Failure) -> int:
        if failure.kind is FailureKind.LIMITED and self._attempts == transport.ATTEMPTS:
            return self._attempts + _EXTRA_WHEN_LIMITED
        return self._attempts

    def _wait(self, failure: Failure, tried: int) -> None:
        if failure.wait > _LONGEST_ASKED_WAIT:
            raise ModelError(f"{self._address} asks for a wait of {failure.wait / 60:,.0f} minutes. {failure}.")
        seconds = max(transport.back_off(tried), failure.wait)
        if tried == 3 or seconds > transport.LONGEST_WAIT:
            log.warning(
                "%s is failing (%s). Trying again in %.0f s, with growing waits.", self._address, failure, seconds
            )
        self._backend.wait(seconds)

    def _failed_pings(self, ping: Send) -> list[Failure]:
        """Return the failures of a few pings, or nothing as soon as one is answered."""
        failures = []
        for _ in range(_PINGS):
            answer = self._attempt(ping)
            if isinstance(answer, Completion) or answer.kind is FailureKind.REFUSED:
                return []
            failures.append(answer)
        return failures

    def _check_rejection(self, failure: Failure, ping: Send) -> None:
        if failure.kind is FailureKind.FATAL:
            raise ModelError(f"{self._address} refuses the request. {failure}{_advice(failure)}")
        if failure.kind is not FailureKind.REJECTED:
            return
        self._rejections += 1
        if self._rejections < _STREAK and failure.status != 403:
            return
        self._rejections = 0
        pings = self._failed_pings(ping)
        if pings and all(one.status == failure.status for one in pings):
            raise ModelError(
                f"Every request to {self._address} fails, even a tiny one. {failure} If that is about a setting, "
                "change --gen_kwargs, or the option `reasoning`, which adds to the reply budget."
            )
