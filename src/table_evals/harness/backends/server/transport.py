"""Sends one request to a server, and waits no longer than the time-out.

lm-eval's API classes build the payload and the headers. Their `generate_until` is not used: one refusal there
discards the other replies of the call, and hides the server's explanation and its token counts.
"""

import json
import math
import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3

from table_evals.errors import ModelError
from table_evals.files import JsonObject
from table_evals.harness.backends.server.errors import Failure, FailureKind
from table_evals.harness.backends.server.responses import HttpResponse

ATTEMPTS = 7
FIRST_WAIT = 0.25  # seconds; each wait doubles
LONGEST_WAIT = 60.0
_MOST_CAUSES = 6  # of an error, that are looked at
_MOST_BYTES = 2**27  # of an answer


def back_off(tried: int) -> float:
    """Return the seconds to wait after this many failed attempts."""
    return min(FIRST_WAIT * 2 ** min(tried - 1, 30), LONGEST_WAIT)


def safe_address(url: str | None) -> str:
    """Return an address without any password or key in it."""
    parts = urlsplit(url or "")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if parts.netloc else "the API"


def asked_wait(headers: Mapping[str, str]) -> float:
    """Return the seconds that `Retry-After` asks for, as a number or as a date. What cannot be read is 0."""
    given = headers.get("Retry-After") or ""
    seconds = 0.0
    try:
        seconds = float(given)
    except ValueError:
        with suppress(ValueError, OverflowError):
            date = parsedate_to_datetime(given)
            seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()
    return max(seconds, 0.0) if math.isfinite(seconds) else 0.0


def _original_text(error: BaseException | None, status: int) -> str | None:
    """Return the server's own words, which a client library's error may have shortened, from that error's causes."""
    for _ in range(_MOST_CAUSES):
        response: Any = getattr(error, "response", None)
        with suppress(RuntimeError):  # httpx's, for a body that was never read
            if getattr(response, "status_code", None) == status and getattr(response, "text", None):
                return str(response.text)
        error = error and (error.__cause__ or error.__context__)
    return None


def as_answer(error: Exception) -> HttpResponse | Failure:
    """Return the answer behind a client library's error."""
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    text = f"{type(error).__name__}: {error}"
    if not isinstance(status, int) or status < 400:
        return Failure(kind=FailureKind.PASSING, text=text)
    headers = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", None) or {}
    return HttpResponse(status=status, text=_original_text(error, status) or text, wait=asked_wait(headers))


def _read_until(response: requests.Response, deadline: float) -> bytes:
    """A socket's time-out starts again with each byte, so alone it would never end a reply that drips."""
    body = bytearray()
    while True:
        left = deadline - time.monotonic()
        if left <= 0:
            raise requests.ReadTimeout("the answer took longer than the model argument `timeout`")
        if socket := getattr(response.raw.connection, "sock", None):
            socket.settimeout(left)
        piece = response.raw.read1(2**16, decode_content=True)
        if not piece:
            return bytes(body)
        body += piece
        if len(body) > _MOST_BYTES:
            raise requests.RequestException(f"the answer is past the limit of {_MOST_BYTES >> 20} MiB")


def _headers(lm: Any, key: str | None) -> Mapping[str, str]:
    """lm-eval takes the model argument `api_key` without a word, and sends the key of the provider's variable."""
    if key is None:
        return dict(lm.header)
    if version := getattr(lm, "anthropic_version", None):
        return {"x-api-key": key, "anthropic-version": version}
    return {"Authorization": f"Bearer {key}", **(lm._header or {})}


class Http:
    """Requests to one address. Any thread may send."""

    def __init__(
        self, lm: Any, url: str, key: str | None, *, timeout: float | None = None, redirects: bool = True
    ) -> None:
        self._timeout = timeout or lm.timeout or 1  # lm-eval rounds it down to whole seconds
        self._redirects = redirects
        self._local = threading.local()
        try:
            headers = {name: value.strip() for name, value in _headers(lm, key).items()}
            self._request = requests.Request("GET", url, headers).prepare()
        except ValueError as error:
            raise ModelError(f"{error} Check base_url in the model arguments, and the API key.") from None
        verify = lm.verify_certificate and (lm.ca_cert_path or True)
        self._settings = requests.Session().merge_environment_settings(url, {}, True, verify, None)

    def __call__(self, payload: JsonObject | None = None, timeout: float | None = None) -> HttpResponse | Failure:
        """POST the payload, or GET if there is none."""
        timeout = timeout or self._timeout
        if not hasattr(self._local, "session"):
            self._local.session = requests.Session()
        request = self._request.copy()
        if payload is not None:
            request.method = "POST"
            request.headers.setdefault("Content-Type", "application/json")
            request.prepare_body(json.dumps(payload).encode(), None)
        deadline = time.monotonic() + timeout
        send = self._local.session.send
        try:
            with send(request, timeout=timeout, allow_redirects=self._redirects, **self._settings) as response:
                body = _read_until(response, deadline)
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            is_slow = isinstance(error, requests.ReadTimeout | urllib3.exceptions.ReadTimeoutError)
            cause = re.sub(r"\?\S+", "", str(error))  # a query can hold a key, under any name
            return Failure(
                kind=FailureKind.SLOW if is_slow else FailureKind.PASSING, text=f"{type(error).__name__}: {cause}"
            )
        text = body.decode("utf-8-sig", "replace")
        return HttpResponse(status=response.status_code, text=text, wait=asked_wait(response.headers))
