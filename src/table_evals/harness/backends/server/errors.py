"""What a server's error means. `answers.classify` is the way in."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from table_evals.redaction import redact


class FailureKind(Enum):
    PASSING = auto()  # may go away, so the request is sent again. Anything that is not understood is of this kind
    LIMITED = auto()  # the same, with more patience
    SLOW = auto()  # no whole answer came in time, perhaps because our other requests were ahead of it
    CROWDED = auto()  # the server's context is full, perhaps with our other requests
    SETTING = auto()  # the request is sent again without one of its settings
    SYSTEM_ROLE = auto()  # or with its system prompt folded in
    NO_TOOLS = auto()  # or with fenced blocks in place of its tools
    MALFORMED_CALL = auto()  # the model wrote a call that the server's parser could not read
    TOO_LONG = auto()
    BUDGET_TOO_LARGE = auto()  # for a call whose room to think can shrink, where the failure `is_about_budget`
    OUT_OF_TOKENS = auto()  # the thinking used the whole reply budget, which this server calls an error
    REFUSED = auto()  # the model or its filter would not answer
    OWN_FAULT = auto()  # a known cause that lies in this request alone
    REJECTED = auto()  # the server will not take the request, for a cause that may or may not hold for all
    FATAL = auto()  # no request will get through until the user acts


@dataclass(frozen=True, slots=True, kw_only=True)
class Failure:
    kind: FailureKind
    text: str  # the server's own words
    status: int | None = None  # None when no answer came, or it named none
    wait: float = 0.0  # seconds that the server asked for
    setting: str | None = None  # the one that it refuses
    limit: int | None = None  # the tokens that it says it allows, where it refuses a request for its size
    is_about_budget: bool = False  # a smaller reply budget may get through, whatever its kind

    def __str__(self) -> str:
        said = redact(self.text[:20_000])  # before it is shortened, which could leave a part of a key
        return (f"HTTP {self.status}: " if self.status else "") + " ".join(said[:4000].split())[:600]


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NO_MONEY = _any_of(
    r"credit balance is too low", r"insufficient[ _](quota|credits?|balance|funds)",
    r"billing_(error|hard_limit|not_active)", r"specified (api |workspace api )?usage limits",
)  # fmt: skip
_OVER_THE_RATE = _any_of(r"request too large.{0,200}(tokens per min|TPM)")
_MODERATED = _any_of(r"moderation|was flagged")
_FILTERED = _any_of(r"content.filter|content.?policy|content management policy|ResponsibleAIPolicy|invalid_prompt")
_TOO_LONG = _any_of(
    r"context.?(length|window|size|limit)", r"maximum context", r"max_model_len", r"too many (input )?tokens",
    r"(prompt|input|message|string|request|text)s? (is |are |was )?too long", r"longer than the max",
    r"exceeds? the (available |maximum )?(context|model|number of tokens)", r"`inputs` (tokens|must have less)",
    r"(input|prompt) (length|token count).{0,40}exceeds", r"exceeds? the max(imum)? (allowed |input |prompt )+",
)  # fmt: skip
_OUT_OF_TOKENS = _any_of(r"could not finish the message because max_tokens")
_BUDGET = _any_of(r"max_?(completion_|new_|output_?)?tokens", r"(output|completion) tokens")
_LIMIT = re.compile(
    r"(?:maximum context length (?:is|of)|at most|max_model_len ?=|<=|less than or equal to|[0-9] >|\[1,"
    r"|(?:allowed length|context (?:size|length)) \()\W{0,3}(?P<tokens>[0-9]{3,9})\b",
    re.IGNORECASE,
)
_SYSTEM_ROLE = _any_of(
    r"system.{0,40}(not |un)(supported|allowed|enabled)", r"not support.{0,40}system", r"roles must alternate",
    r"developer instruction is not enabled",
)  # fmt: skip
_MALFORMED_CALL = _any_of(
    r"tool_use_failed", r"(failed to parse|error parsing) (the )?(tool call|input at pos)",
    r"output (that )?does not match the expected",
)  # fmt: skip
_NO_TOOLS = _any_of(
    r"tool.choice requires|tools param requires", r"no endpoints found that support tool",
    r"(not |n't |un)(support|recogni[sz]e|know|allow|permit|enable).{0,60}\b(tools?|function.call(s|ing)?)\b",
    r"\b(tools?|function.call(s|ing)?)\b.{0,60}((not |n't |un)(supported|allowed|permitted|enabled)|extra_forbidden)",
    r"extra_forbidden.{0,30}\btools\b",
)  # fmt: skip
_UNWANTED = _any_of(
    r"unsupported|(not|n't) (be )?(support|allowed|permitted)|deprecated|unrecogni[sz]ed|extra_forbidden",
    r"unknown (name|field|param|argument)|unexpected keyword|cannot both be|may only be set",
)
_NEAR = 80  # characters between such words and the setting that they are about

# Where errors hold their explanation. Other fields can echo the prompt, whose words must not decide anything.
_EXPLAINING = {"error", "errors", "message", "msg", "detail", "code", "type", "error_type", "param", "loc"}
_EXPLAINING |= {"status", "metadata", "raw", "innererror", "title"}
_MOST_CHARACTERS = 4000
_MOST_DEPTH = 8
# For an error inside a 200 that has a name and no number.
_STATUS_OF = {
    "invalid_request_error": 400, "authentication_error": 401, "invalid_api_key": 401, "permission_error": 403,
    "not_found_error": 404, "model_not_found": 404, "request_too_large": 413, "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}  # fmt: skip


def _explanation(body: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(body, str):
        yield body[:_MOST_CHARACTERS]
    elif isinstance(body, list) and depth < _MOST_DEPTH:
        for part in body[:20]:
            yield from _explanation(part, depth + 1)
    elif isinstance(body, dict) and depth < _MOST_DEPTH:
        for name, part in body.items():
            if name in _EXPLAINING:
                yield from _explanation(part, depth + 1)


def status_inside(error: Any) -> int | None:
    """Return the status that an error object gives for itself."""
    for name in ("code", "status", "type") if isinstance(error, dict) else ():
        value = str(error.get(name))
        if re.fullmatch(r"[45][0-9][0-9]", value):
            return int(value)
        if value in _STATUS_OF:
            return _STATUS_OF[value]
    return None


def _unwanted_setting(words: str, settings: Collection[str]) -> str | None:
    """Return the setting that is named nearest to words such as "unsupported"."""
    distances = {}
    for complaint in _UNWANTED.finditer(words):
        for name in settings:
            for named in re.finditer(rf"(?<![\w\\]){re.escape(name)}(?!\w)", words):
                distance = max(named.start() - complaint.end(), complaint.start() - named.end())
                distances[distance] = name
    nearest = min(distances, default=_NEAR + 1)
    return distances[nearest] if nearest <= _NEAR else None


def means_too_long(words: str) -> bool:
    return bool(_TOO_LONG.search(words[:_MOST_CHARACTERS]))


def _kind(status: int | None, words: str) -> FailureKind:
    if status == 402 or _NO_MONEY.search(words):
        return FailureKind.FATAL
    if _OVER_THE_RATE.search(words) or (status == 403 and _MODERATED.search(words)):
        return FailureKind.OWN_FAULT
    if status == 429:
        return FailureKind.LIMITED
    if status in (408, 409, 424, 425, 499, 502, 503, 504):
        return FailureKind.PASSING
    if _OUT_OF_TOKENS.search(words):
        return FailureKind.OUT_OF_TOKENS
    is_servers_fault = status is not None and status >= 500
    if status == 413 or means_too_long(words):
        return FailureKind.CROWDED if is_servers_fault else FailureKind.TOO_LONG
    if _SYSTEM_ROLE.search(words):
        return FailureKind.SYSTEM_ROLE
    if _FILTERED.search(words) and not is_servers_fault:
        return FailureKind.REFUSED
    if status is None or is_servers_fault:
        return FailureKind.PASSING
    return FailureKind.REJECTED if status in (400, 403, 422) else FailureKind.FATAL


def _of_tools(status: int | None, words: str) -> FailureKind | None:
    if _MALFORMED_CALL.search(words):
        return FailureKind.MALFORMED_CALL
    return FailureKind.NO_TOOLS if status in (400, 404, 422, 500, 501) and _NO_TOOLS.search(words) else None


def read_error(
    status: int | None, body: Any, text: str, settings: Collection[str], *, has_tools: bool = False
) -> Failure:
    """`body` is the error as JSON, or else as text. `settings` are those that the request could go without."""
    words = " ".join(_explanation(body))[:_MOST_CHARACTERS]
    kind = _kind(status, words)
    if has_tools and (of_tools := _of_tools(status, words)):
        return Failure(kind=of_tools, text=text, status=status)
    if "max_completion_tokens" not in words:  # the budget can be renamed, and never dropped
        settings = [name for name in settings if name != "max_tokens"]
    if kind is FailureKind.REJECTED and (setting := _unwanted_setting(words, settings)):
        return Failure(kind=FailureKind.SETTING, text=text, status=status, setting=setting)
    limit = _LIMIT.search(words)
    is_about_budget = bool(_OVER_THE_RATE.search(words) or (kind is FailureKind.REJECTED and _BUDGET.search(words)))
    tokens = int(limit["tokens"]) if limit else None
    return Failure(kind=kind, text=text, status=status, limit=tokens, is_about_budget=is_about_budget)
