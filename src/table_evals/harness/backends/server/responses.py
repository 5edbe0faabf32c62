"""The one place that classifies a server's answer. Only the shapes that are listed here become a reply."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from table_evals.files import JsonObject
from table_evals.harness.backends.engine import clean_text
from table_evals.harness.backends.server.errors import Failure, FailureKind, read_error, status_inside
from table_evals.redaction import redact
from table_evals.runtime.backend import Completion
from table_evals.runtime.tools import UNREADABLE, ToolCall, tool_call

THINKING_BLOCKS = "thinking_blocks"  # LiteLLM's name for Anthropic's signed thinking
# The fields of a message with calls, and of a call, without which some API refuses the next step or forgets its plan.
_ECHOED = ("reasoning_content", "reasoning", "reasoning_details", THINKING_BLOCKS)
_ECHOED_OF_A_CALL = ("extra_content", "provider_specific_fields")


@dataclass(frozen=True, slots=True, kw_only=True)
class HttpResponse:
    """What came back, before anything is made of it."""

    status: int
    text: str
    wait: float = 0.0  # seconds, from Retry-After


class FinishReason(Enum):
    WHOLE = auto()
    CUT = auto()
    REFUSED = auto()
    TOOL = auto()  # without a call that was asked for, this is no reply, and sending it again would not help


def _endings(ending: FinishReason, reasons: str) -> dict[str, FinishReason]:
    return dict.fromkeys(reasons.split(), ending)


# The finish reasons of OpenAI, Anthropic, vLLM, SGLang, llama.cpp, TGI, Mistral, Cohere and Gemini, in lower case.
# Any other, such as `error` or `abort`, means that there is no reply.
ENDINGS = (
    _endings(FinishReason.WHOLE, "stop end_turn stop_sequence eos eos_token complete completed")
    | _endings(
        FinishReason.CUT, "length max_tokens max_output_tokens model_length model_context_window_exceeded repetition"
    )
    | _endings(FinishReason.REFUSED, "content_filter refusal safety recitation prohibited_content guardrail_intervened")
    | _endings(FinishReason.REFUSED, "content_filtered blocklist spii image_safety sensitive")
    | _endings(FinishReason.TOOL, "tool_calls function_call tool_use pause_turn schema_enforcement_failed")
)
# Among the reasons that a gateway passes on from a provider, and itself calls `stop`.
_NATIVE_FAILURE = re.compile(
    r"error|abort|fail|cancel|time.?out|incomplete|malformed|unspecified|unknown|other|insufficient", re.IGNORECASE
)


class _NoReply(Exception):
    """The answer has no known shape. The message says what is amiss."""


class _MalformedCall(_NoReply):
    """Gemini's own parser could not read the model's call."""


@dataclass(slots=True, kw_only=True)
class _MessageContent:
    text: str | None = None  # None where the answer has no place for a text. Null is an empty one
    thinking: str | None = None
    refusal: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    echo: JsonObject = field(default_factory=dict)


def _object(value: Any, what: str) -> JsonObject:
    if not isinstance(value, dict):
        raise _NoReply(f"{what} is not an object")
    return value


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise _NoReply(f"{what} is not a text")
    return clean_text(value)


def _count(usage: Any, name: str) -> int | None:
    value = usage.get(name) if isinstance(usage, dict) else None
    return value if type(value) is int and 0 <= value < 2**31 else None


def _blocks(blocks: list[Any]) -> _MessageContent:
    """Read Anthropic's content blocks, or the parts that some OpenAI-like servers send in place of a text."""
    content = _MessageContent(text="")
    for block in blocks:
        kind = _object(block, "a part of the content").get("type")
        if kind == "text":
            content.text = f"{content.text}{_text(block.get('text'), 'a text part')}"
        elif kind in ("thinking", "redacted_thinking"):
            if "signature" in block or "data" in block:
                content.echo.setdefault(THINKING_BLOCKS, []).append(block)
            said = block.get("thinking") or ""
            said = _blocks(said).text if isinstance(said, list) else said  # Mistral nests parts
            content.thinking = (content.thinking or "") + _text(said, "a thinking part")
        elif kind == "refusal":
            content.refusal = str(block.get("refusal") or "no reason is given")
        elif kind == "tool_use":
            content.tool_calls.append(tool_call(block.get("name"), block.get("input"), block.get("id")))
        else:
            raise _NoReply(f"its content has a part of the unknown type {str(kind)[:40]!r}")
    return content


def calls_in(message: JsonObject) -> list[ToolCall]:
    """Return the calls of a message in OpenAI's shape. One of any other shape is `UNREADABLE`."""
    listed = message.get("tool_calls") or (
        [{"function": message["function_call"]}] if message.get("function_call") else []
    )
    calls = []
    for call in listed if isinstance(listed, list) else [None]:
        if isinstance(call, dict) and isinstance(call.get("function"), dict):
            function = call["function"]
            echo = {name: call[name] for name in _ECHOED_OF_A_CALL if call.get(name)}
            calls.append(tool_call(function.get("name"), function.get("arguments"), call.get("id"), echo))
        else:
            calls.append(UNREADABLE)
    return calls


def _message(message: JsonObject) -> _MessageContent:
    if message.get("role") not in (None, "assistant"):
        raise _NoReply("its message is not the assistant's")
    said = message.get("content")
    if isinstance(said, list):
        content = _blocks(said)
    elif said is None:
        content = _MessageContent(text="" if "content" in message else None)
    else:
        content = _MessageContent(text=_text(said, "its content"))
    if thinking := message.get("reasoning_content") or message.get("reasoning"):
        content.thinking = _text(thinking, "its reasoning")
    if message.get("refusal"):
        content.refusal = str(message["refusal"])
    content.tool_calls += calls_in(message)
    content.echo |= {name: message[name] for name in _ECHOED if message.get(name)}
    return content


def _bare(reason: Any) -> str:
    """Gemini adds its own reason after a colon, as in `content_filter: PROHIBITED_CONTENT`."""
    return reason.partition(":")[0].strip().lower() if isinstance(reason, str) else ""


def _ending(reason: Any) -> FinishReason | None:
    if reason in (None, ""):
        return None
    if _bare(reason) not in ENDINGS:
        kind = _MalformedCall if "malformed_function_call" in str(reason).lower() else _NoReply
        raise kind(f"it ended with the reason {str(reason)[:40]!r}")
    return ENDINGS[_bare(reason)]


def _settle(content: _MessageContent, reason: Any, read: int | None, written: int | None) -> Completion | Failure:
    ending = _ending(reason)
    if content.refusal or ending is FinishReason.REFUSED:
        return Failure(kind=FailureKind.REFUSED, text=content.refusal or f"it ended with the reason {reason!r}")
    if content.tool_calls:
        return Completion(
            text=content.text or "",
            thinking=content.thinking,
            prompt_tokens=read or None,
            reply_tokens=written,
            cut=ending is FinishReason.CUT,
            tool_calls=tuple(content.tool_calls),
            echo=json.dumps(content.echo) if content.echo else None,
        )
    if ending is FinishReason.TOOL:
        text = f"the model called a tool, or did not end its turn ({reason!r})"
        return Failure(kind=FailureKind.OWN_FAULT, text=text)
    # A blank is believed only from a server that says how it came about.
    only_thought = content.thinking is not None or (ending is FinishReason.CUT and written == 0)  # as Gemini reports it
    if content.text is None and not only_thought:
        raise _NoReply("it has no content")
    if not (content.text or "").strip() and (ending is None or (read == 0 and content.thinking is None)):
        raise _NoReply("it has no text, and no sign that the model ran")
    is_spent_unseen = ending is FinishReason.CUT and not content.text and content.thinking is None
    return Completion(
        text=content.text or "",
        thinking="" if is_spent_unseen else content.thinking,
        prompt_tokens=read or None,
        reply_tokens=written,
        cut=None if ending is None else ending is FinishReason.CUT,
    )


def _finish_reason(choice: JsonObject) -> Any:
    """LiteLLM calls every reason that it does not know `stop`, `error` included, and keeps the true one apart."""
    extras = choice.get("provider_specific_fields")
    native = (extras if isinstance(extras, dict) else choice).get("native_finish_reason")
    says_more = _bare(native) in ENDINGS or _NATIVE_FAILURE.search(_bare(native))
    return native if says_more and choice.get("finish_reason") == "stop" else choice.get("finish_reason")


def _has_hidden_thinking(usage: Any) -> bool:
    """OpenAI counts it among the details. Gemini counts it only in the total."""
    details = usage.get("completion_tokens_details") if isinstance(usage, dict) else None
    read, written, total = (_count(usage, f"{name}_tokens") for name in ("prompt", "completion", "total"))
    is_more = bool(read and total and written is not None and total > read + written)
    return is_more or bool(_count(details, "reasoning_tokens"))


def _openai(body: JsonObject) -> Completion | Failure:
    choices = body["choices"]
    if not isinstance(choices, list) or len(choices) != 1:
        raise _NoReply("it does not have exactly one choice")
    choice = _object(choices[0], "its choice")
    reason = _finish_reason(choice)
    if "message" in choice:
        content = _message(_object(choice["message"], "its message"))
    elif "text" in choice:
        content = _MessageContent(text=_text("" if choice["text"] is None else choice["text"], "its text"))
    elif _ending(reason) is FinishReason.REFUSED:
        content = _MessageContent()
    else:
        raise _NoReply("its choice has no message")
    usage = body.get("usage")
    if content.thinking is None and _has_hidden_thinking(usage):
        content.thinking = ""
    return _settle(content, reason, _count(usage, "prompt_tokens"), _count(usage, "completion_tokens"))


def _anthropic(body: JsonObject) -> Completion | Failure:
    usage = body.get("usage")
    read = _count(usage, "input_tokens")
    if read is not None:  # it leaves out what went into the cache, or came from it
        read += sum(_count(usage, f"cache_{use}_input_tokens") or 0 for use in ("creation", "read"))
    return _settle(_blocks(body["content"]), body.get("stop_reason"), read, _count(usage, "output_tokens"))


def _sglang(body: JsonObject) -> Completion | Failure:
    about = _object(body["meta_info"], "its meta_info")
    reason = _object(about.get("finish_reason"), "its finish reason").get("type")
    content = _MessageContent(text=_text(body.get("text"), "its text"))
    return _settle(content, reason, _count(about, "prompt_tokens"), _count(about, "completion_tokens"))


def _error_inside(body: Any) -> Any:
    """Return the error in a body that came with a good status, or None."""
    if not isinstance(body, dict):
        return None
    if "error" in (body.get("object"), body.get("type")) and not body.get("error"):
        return body
    choices = body.get("choices")
    holders = [body, *(choices if isinstance(choices, list) else [])]
    return next((holder["error"] for holder in holders if isinstance(holder, dict) and holder.get("error")), None)


def _reply(body: Any, own_reader: Callable[[Any], str | None] | None) -> Completion | Failure:
    if isinstance(body, dict) and "choices" in body:
        return _openai(body)
    if isinstance(body, dict) and "meta_info" in body:
        return _sglang(body)
    if isinstance(body, dict) and isinstance(body.get("content"), list):
        return _anthropic(body)
    if own_reader:
        return _settle(_MessageContent(text=_text(own_reader(body), "what parse_generations gives")), None, None, None)
    raise _NoReply("its shape is not known")


def _from_error(failure: Failure, answer: HttpResponse) -> Completion | Failure:
    if failure.kind is FailureKind.OUT_OF_TOKENS:
        return Completion(thinking="", cut=True)
    if failure.kind is FailureKind.MALFORMED_CALL:
        return Completion(cut=False, tool_calls=(UNREADABLE,))
    return replace(failure, wait=answer.wait)


def classify(
    answer: HttpResponse,
    settings: Collection[str] = (),
    own_reader: Callable[[Any], str | None] | None = None,
    *,
    has_tools: bool = False,
) -> Completion | Failure:
    """Return the reply in an answer, or else what kind of failure it is.

    `settings` are those that the request could go without. `own_reader` gets a body of no known shape, for a user's
    own API class. A call of a tool is a reply only where the request `has_tools`.
    """
    try:
        body = json.loads(answer.text)
    except (ValueError, RecursionError):
        body = answer.text
    if not 200 <= answer.status < 300:
        return _from_error(read_error(answer.status, body, answer.text, settings, has_tools=has_tools), answer)
    if error := _error_inside(body):
        return _from_error(read_error(status_inside(error), error, answer.text, settings, has_tools=has_tools), answer)
    try:
        found = _reply(body, own_reader)
    except (_NoReply, RecursionError) as amiss:
        if has_tools and isinstance(amiss, _MalformedCall):
            return Completion(cut=False, tool_calls=(UNREADABLE,))
        start = redact(answer.text[:20_000])[:300]
        return Failure(kind=FailureKind.PASSING, text=f"the answer is not a reply, as {amiss}: {start}")
    if isinstance(found, Completion) and found.tool_calls and not has_tools:
        return Failure(kind=FailureKind.OWN_FAULT, text="the model called a tool, and only method=agent offers any")
    return found
