"""Sends one request to a server, with our own back-off.

lm-eval's API classes build the payload and the headers. Their `generate_until` is not used: one refusal there
discards the other replies of the call, and hides the server's explanation and its token counts.
"""

import json
import logging
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests

from table_evals.errors import ModelError
from table_evals.runtime.backend import Backend

log = logging.getLogger(__name__)

ATTEMPTS = 7
FIRST_WAIT, LONGEST_WAIT = 0.25, 60.0  # seconds; each wait doubles
_EXTRA_WHEN_LIMITED = 5  # attempts; a rate limit can take minutes to lift
_EXTRA_WHEN_UP = 3

_TOO_LONG = re.compile(
    r"context.(length|window|size)|maximum context|too long|too many (input )?tokens|max_model_len"
    r"|longer than the max|exceeds? the (available |maximum )?(context|model|number of tokens)",
    re.IGNORECASE,
)
_SYSTEM_ROLE = re.compile(
    r"system.{0,40}(not |un)(supported|allowed|enabled)|not support.{0,40}system|roles must alternate", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Failure:
    status: int | None  # None when no answer came
    text: str
    wait: float = 0.0  # what the server asked for

    def __str__(self) -> str:
        return (f"HTTP {self.status}: " if self.status else "") + " ".join(self.text.split())[:600]

    @property
    def refusal(self) -> Any:
        """Return why the server will never take this request, or None if it might later."""
        if self.status in (None, 408, 409, 429):
            return None
        if self.status == 413 or _TOO_LONG.search(self.text[:2000]):
            return "too_long"
        if _SYSTEM_ROLE.search(self.text[:2000]):
            return "system_role"
        return "failed" if self.status in (400, 422) else None


def safe_address(url: str | None) -> str:
    """Return an address without any password or key in it."""
    parts = urlsplit(url or "")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if parts.netloc else "the API"


class Http:
    def __init__(self, lm: Any) -> None:
        self._lm, self._local = lm, threading.local()
        try:
            self._headers = {"Content-Type": "application/json"} | {k: v.strip() for k, v in lm.header.items()}
            self._request = requests.Request("POST", lm.base_url, self._headers).prepare()
        except ValueError as error:
            raise ModelError(f"{error} Check base_url in the model arguments, and the API key.") from None
        verify = lm.verify_certificate and (lm.ca_cert_path or True)
        self._settings = requests.Session().merge_environment_settings(lm.base_url, {}, None, verify, None)

    def __call__(self, payload: dict[str, Any]) -> Any:
        if not hasattr(self._local, "session"):
            self._local.session = requests.Session()
        request = self._request.copy()
        request.prepare_body(json.dumps(payload).encode(), None)
        try:
            response = self._local.session.send(request, timeout=self._lm.timeout, **self._settings)
        except requests.RequestException as error:
            cause = re.sub(r"(?i)\?\S+", "", str(error))  # a query can hold a key
            return Failure(None, f"{type(error).__name__}: {cause}")
        if response.ok:
            try:
                return json.loads(response.content)
            except ValueError:
                return Failure(None, f"the answer is not JSON: {response.text[:200]}")
        wait = 0.0
        with suppress(ValueError):
            wait = float(response.headers.get("Retry-After", 0))
        return Failure(response.status_code, response.text, wait)


def persist(backend: Backend, address: str, send: Callable[[], Any], ping: Callable[[], Any], attempts: int) -> Any:
    """Return the answer, or a `Failure` that belongs to this request alone. Raise if the server is down."""

    def attempt(function: Callable[[], Any]) -> Any:
        backend.pace()
        if backend.stopping.is_set():
            raise ModelError("The run is stopping.")
        return function()

    tried = 0
    while isinstance(answer := attempt(send), Failure) and not answer.refusal:
        tried += 1
        if answer.status and answer.status < 500 and answer.status not in (408, 409, 429):
            raise ModelError(f"{address} refuses the request. {answer} Check base_url, the model's name and the key.")
        if tried < attempts + (_EXTRA_WHEN_LIMITED if answer.status == 429 and attempts == ATTEMPTS else 0):
            if tried == 3:
                log.warning("%s is failing (%s). Trying again, with growing waits.", address, answer)
            backend.wait(min(max(FIRST_WAIT * 2 ** (tried - 1), answer.wait), LONGEST_WAIT))
        # A server error may be this request's own fault. If so, a tiny request still gets through.
        elif (answer.status or 0) < 500 or all(isinstance(attempt(ping), Failure) for _ in range(_EXTRA_WHEN_UP)):
            raise ModelError(f"{address} failed {tried} times in a row. {answer}.")
        elif tried >= attempts + _EXTRA_WHEN_UP:
            break
    return answer
