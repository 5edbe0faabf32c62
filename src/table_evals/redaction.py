"""Keeps keys and passwords out of files, pages and log lines.

A secret is known by its value, once `protect` has seen it among some arguments or in a provider's environment variable.
Any other is known by its shape: a password or a key in an address, an authorisation header, or `api_key=...`.
"""

import base64
import json
import logging
import os
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import TracebackType
from typing import Any
from urllib.parse import quote, unquote

REDACTED = "[redacted]"

_NAMES = (
    r"api[_-]?key|(?:access|secret|private|subscription|account)[_-]key(?:_id)?|secret|passw(?:or)?d|authorization"
    r"|cookie|credentials?|(?:hf|hub|auth|access|api|bearer|session|security|ad|id)[_-]?token"
)
_SECRET_ARGUMENT = re.compile(rf"(?:\A|[_-])(?:{_NAMES})\Z|\Atoken\Z", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(rf"(?:\A|_)(?:{_NAMES})\Z|BEARER_TOKEN", re.IGNORECASE)
_HEADERS = re.compile(r"(?:\A|_)headers?\Z", re.IGNORECASE)
_SECRET_HEADER = re.compile(r"auth|key|token|secret|cookie|sig|passw|credential", re.IGNORECASE)
_OPEN_HEADER = re.compile(r"content-type|accept|user-agent|referer|title|version|beta", re.IGNORECASE)
# Any other header may hold a team's or a model's name, which a reply or a signature may rightly hold too.
_NAME_LIKE = re.compile(r"(?:(?:[A-Za-z][a-z]*+|[0-9]{1,4}+[a-z]?)(?:[-_. /]|\Z))++")

# In each, the group `secret` is what goes.
_IN_ADDRESSES = (
    r"://[^\s/:@]{0,256}+:(?P<secret>[^\s/]{1,1024})@",
    r"\bhttps?://(?P<secret>[^\s/:@]{1,256}+):?@",
    r"[?&][\w.-]{0,32}?(?:key|token|secret|sig|signature|password|auth|credential|code)=(?P<secret>[^\s&'\",)#]++)",
)
_ELSEWHERE = (
    r"\bBearer ++(?P<secret>(?![a-z]++\b[^-])[\w.~+/=-]{6,}+)",
    r"\bauthorization\\?['\"]?\s?[:=]\s?\\?['\"]?Basic ++(?P<secret>[\w+/=]++)",
    rf"(?:{_NAMES}|['\"]token)\\?['\"]:\s?\\?['\"](?P<secret>[^'\"\\]++)",
    rf"(?:{_NAMES}|\btoken)=['\"]?(?P<secret>[^\s&'\",)]++)",
    r"\b(?:x-[a-z-]{0,24})?api-key: (?P<secret>[^\s'\",]++)",
    r"\b(?P<secret>sk-[\w-]{20,}+|hf_[a-z0-9]{30,}+|AIza[\w-]{30,}+)",
)
_SHAPES = [re.compile(shape, re.IGNORECASE) for shape in (*_IN_ADDRESSES, *_ELSEWHERE)]
_LOGIN = re.compile(r"://([^\s/:@]{0,256}+:[^\s/]{0,1024})@")

_SHORTEST = 6  # characters of a value that is looked for in a message
_SHORTEST_IN_DATA = 12  # and in a reply, where a wrong match would change a score

_known: list[str] = []  # the longest first
_names: set[str] = set()


class _Name(str):
    """A header's value that is kept out of errors and log lines, and nothing else."""


def _is_distinctive(value: str) -> bool:
    """A local server's key is often a word such as `ollama` or `EMPTY`, which other text holds by chance."""
    is_plain = value.isalpha() or value.isdigit()
    return len(value) >= (12 if is_plain else _SHORTEST)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        for part in value.values():
            yield from _texts(part)
    elif isinstance(value, str):
        yield value.strip()
        yield from value.split()[1:2]  # what follows `Bearer`


def _is_secret(name: object, value: object, *, in_headers: bool) -> bool:
    if value is None or isinstance(value, bool):
        return False
    if in_headers:
        return bool(_SECRET_HEADER.search(str(name)) or not _OPEN_HEADER.search(str(name)))
    is_unparsed_headers = bool(_HEADERS.search(str(name))) and isinstance(value, str)
    return is_unparsed_headers or bool(_SECRET_ARGUMENT.search(str(name).strip()))


def _secrets_in_text(text: str) -> Iterator[str]:
    for shape in _SHAPES:
        for found in shape.finditer(text):
            if not found["secret"].startswith(REDACTED):
                yield from (found["secret"], unquote(found["secret"]))
    for login in _LOGIN.findall(text):  # as the header of basic authentication spells it
        yield base64.b64encode(unquote(login).encode()).decode()


def _secrets_in(value: object, *, in_headers: bool = False) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, part in value.items():
            if _is_secret(name, part, in_headers=in_headers):
                may_be_a_name = in_headers and not _SECRET_HEADER.search(str(name))
                yield from (
                    _Name(text) if may_be_a_name and _NAME_LIKE.fullmatch(text) else text for text in _texts(part)
                )
            yield from _secrets_in(part, in_headers=bool(_HEADERS.search(str(name))))
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _secrets_in(part)
    elif isinstance(value, str):
        yield from _secrets_in_text(value)
        with suppress(ValueError, RecursionError):
            yield from _secrets_in(json.loads(value)) if value.startswith("{") else ()


def protect(*arguments: object) -> None:
    """Learn the secrets in some arguments and in the environment, and keep all known ones out of the log."""
    variables = (value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name))
    given = [secret for secret in (*_secrets_in(arguments), *variables) if _is_distinctive(secret)]
    _names.update(secret for secret in given if isinstance(secret, _Name))
    found = {secret for secret in given if not isinstance(secret, _Name)} - {REDACTED}
    spellings = {spelt for secret in found for spelt in (secret, quote(secret, safe=""), secret.replace("/", "\\/"))}
    _known[:] = sorted({*_known, *spellings}, key=len, reverse=True)
    _redact_log_records()


def _without_known(text: str, shortest: int) -> str:
    for secret in _known:
        if len(secret) >= shortest:
            text = text.replace(secret, REDACTED)
    return text


def _blanked(found: re.Match[str]) -> str:
    if found["secret"].startswith(REDACTED):
        return found[0]
    start, end = found.span("secret")
    return found.string[found.start() : start] + REDACTED + found.string[end : found.end()]


def _without_secrets(text: str) -> str:
    text = _without_known(text, _SHORTEST)
    for shape in _SHAPES:
        text = shape.sub(_blanked, text)
    return text


def redact(message: str) -> str:
    """Return an error or a log line without any secret.

    >>> redact("403 for url: https://ada:pw@example.com/v1?alt=json&key=abc")
    '403 for url: https://ada:[redacted]@example.com/v1?alt=json&key=[redacted]'
    """
    message = _without_secrets(message)
    for name in sorted(_names, key=len, reverse=True):
        message = message.replace(name, REDACTED)
    return message


def redact_reply(reply: str) -> str:
    """Return a reply without the known secrets. It may rightly quote a table's cell that has the shape of one."""
    return _without_known(reply, _SHORTEST_IN_DATA)


def redact_arguments(value: Any, *, in_headers: bool = False) -> Any:
    """Return a copy of some arguments or settings, however nested, that may be saved or shown.

    >>> redact_arguments({"model": "m", "api_key": "x", "header": {"X-Team": "7", "Accept": "*/*"}})
    {'model': 'm', 'api_key': '[redacted]', 'header': {'X-Team': '[redacted]', 'Accept': '*/*'}}
    """
    if isinstance(value, Mapping):
        return {
            name: REDACTED
            if _is_secret(name, part, in_headers=in_headers)
            else redact_arguments(part, in_headers=bool(_HEADERS.search(str(name))))
            for name, part in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(map(redact_arguments, value))
    return _without_secrets(_redacted_json(value)) if isinstance(value, str) else value


def _redacted_json(text: str) -> str:
    """An argument may be JSON text, whose secrets are known by their names."""
    with suppress(ValueError, RecursionError):
        given = json.loads(text) if text.startswith("{") else None
        if (safe := redact_arguments(given)) != given:
            return json.dumps(safe)
    return text


class _RedactingFactory:
    """Makes the records of every logger, since HTTP clients and engines log addresses and arguments too."""

    def __init__(self, make: Any) -> None:
        self._make = make

    def __call__(self, *args: Any, **kwargs: Any) -> logging.LogRecord:
        record: logging.LogRecord = self._make(*args, **kwargs)
        with suppress(TypeError, ValueError, KeyError):  # arguments that do not fit are logging's to report
            message = record.getMessage()
            safe = redact(message)
            if safe != message:
                record.msg = safe
                record.args = ()
        if isinstance(record.exc_info, tuple) and record.exc_info[1] is not None:
            trace = "".join(traceback.format_exception(record.exc_info[1])).rstrip("\n")
            safe = redact(trace)
            if safe != trace:
                record.exc_info = None
                record.exc_text = safe
        return record


def _redact_log_records() -> None:
    factory = logging.getLogRecordFactory()
    if not isinstance(factory, _RedactingFactory):
        logging.setLogRecordFactory(_RedactingFactory(factory))


def _print_traceback(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    print(redact("".join(traceback.format_exception(kind, error, trace))), end="", file=sys.stderr)


def redact_tracebacks() -> None:
    """Keep secrets out of the traceback with which a command may end."""
    if sys.excepthook is sys.__excepthook__:
        sys.excepthook = _print_traceback
