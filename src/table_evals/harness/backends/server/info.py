"""Asks a server about itself: its window, its weights and its tokens. Only the host in `base_url` is asked."""

import json
import logging
import re
import time
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal
from urllib.parse import urlsplit

from table_evals.errors import ModelError
from table_evals.files import JsonObject
from table_evals.harness.backends.chat_templates import as_dicts
from table_evals.harness.backends.server import transport
from table_evals.harness.backends.server.errors import Failure, FailureKind
from table_evals.harness.backends.server.responses import HttpResponse
from table_evals.runtime.episode import Messages, offered
from table_evals.runtime.tokens import FunctionTokenizer

log = logging.getLogger(__name__)

EngineName = Literal["vllm", "llama.cpp"]  # SGLang answers as vLLM does

_SECONDS = 20
_STARTING = (502, 503)  # a server that is loading its model, or a proxy in front of one
_PASSING = (408, 429, 500, 504, *_STARTING)
_FEW_ATTEMPTS = 3  # for a question that a run can do without. Some servers answer any unknown path with an error
# In a list of models: vLLM's and SGLang's name for the window, then those of hosted APIs.
_WINDOW_NAMES = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")
_ENDPOINT = re.compile(r"/(chat/completions|completions|messages|generate)/?$")


@dataclass(frozen=True, slots=True, kw_only=True)
class ServerInfo:
    """None is what the server did not tell."""

    engine: EngineName | None = None
    is_ollama: bool = False
    window: int | None = None
    slots: int | None = None  # requests that it works on at once
    weights: str | None = None  # the name or the path that it loaded


def _positive(value: Any) -> int | None:
    return value if type(value) is int and value > 0 else None


def _field(body: Any, *path: str) -> Any:
    for name in path:
        body = body.get(name) if isinstance(body, dict) else None
    return body


class Inquiry:
    """Questions to the endpoints beside the one that generates."""

    def __init__(self, lm: Any, url: str, attempts: int, key: str | None) -> None:
        self._lm = lm
        self._key = key
        self._attempts = attempts
        self._url = urlsplit(url)
        self.api = _ENDPOINT.sub("", self._url.path)  # such as /v1
        self.root = self.api.removesuffix("/v1")
        self.unreachable: str | None = None  # why the last question got no answer at all
        self._senders: dict[str, transport.Http] = {}

    def ask(self, path: str, payload: JsonObject | None = None) -> Any:
        """Return the JSON at a path, or None if the server has none there."""
        if path not in self._senders:
            url = self._url._replace(path=path).geturl()
            seconds = None if payload else min(_SECONDS, self._lm.timeout)
            self._senders[path] = transport.Http(self._lm, url, self._key, timeout=seconds, redirects=False)
        for tried in count(1):
            answer = self._senders[path](payload)
            if isinstance(answer, HttpResponse) and answer.status not in _PASSING:
                self.unreachable = None
                return _json(answer)
            if tried >= self._patience(answer, is_needed=payload is not None):
                break
            time.sleep(transport.back_off(tried))
        self.unreachable = str(answer) if isinstance(answer, Failure) else f"HTTP {answer.status}"
        return None

    def _patience(self, answer: HttpResponse | Failure, *, is_needed: bool) -> int:
        if isinstance(answer, Failure):
            return 1 if answer.kind is FailureKind.SLOW and not is_needed else self._attempts
        return self._attempts if is_needed or answer.status in _STARTING else min(self._attempts, _FEW_ATTEMPTS)


def _json(answer: HttpResponse) -> Any:
    try:
        return json.loads(answer.text) if answer.status == 200 else None
    except (ValueError, RecursionError):
        return None


def _from_models(listing: Any, model: str) -> ServerInfo:
    entries = listing if isinstance(listing, list) else _field(listing, "data")
    if not isinstance(entries, list):
        return ServerInfo()
    by_name = {str(_field(entry, "id")): entry for entry in entries}
    entry = by_name.get(model, entries[0] if len(entries) == 1 else None)
    base = by_name.get(str(_field(entry, "parent")), entry)  # a LoRA adapter has its model's window
    window = next(filter(None, (_positive(_field(base, name)) for name in _WINDOW_NAMES)), None)
    if not _positive(_field(base, "max_model_len")):
        return ServerInfo(window=window, is_ollama=any(_field(one, "owned_by") == "library" for one in entries))
    roots = dict.fromkeys(root for one in (base, entry) if isinstance(root := _field(one, "root"), str))
    return ServerInfo(engine="vllm", window=window, weights=" + ".join(roots) or None)


def _from_props(props: Any) -> ServerInfo:
    window = _positive(_field(props, "default_generation_settings", "n_ctx"))
    if window is None:
        return ServerInfo()
    path = _field(props, "model_path")
    weights = path if isinstance(path, str) else None
    return ServerInfo(engine="llama.cpp", window=window, slots=_positive(_field(props, "total_slots")), weights=weights)


def find_facts(inquiry: Inquiry, model: str) -> ServerInfo:
    """Return what a server says of itself. One that says nothing still works."""
    facts = _from_models(inquiry.ask(f"{inquiry.api or '/v1'}/models"), model)
    if not (facts.window or facts.is_ollama or inquiry.unreachable):
        facts = _from_props(inquiry.ask(f"{inquiry.root}/props"))
    if inquiry.unreachable:
        log.warning("The server could not be asked for its context window or its weights (%s).", inquiry.unreachable)
    return facts


def _chat(messages: Messages) -> JsonObject:
    return {"messages": as_dicts(messages, for_template=False), **offered(messages)}


class ServerTokenizer(FunctionTokenizer):
    """The tokenizer and the chat template of vLLM, SGLang or llama.cpp, over HTTP."""

    remote = True

    def __init__(self, inquiry: Inquiry, model: str, facts: ServerInfo) -> None:
        super().__init__(self._ids, self._text)
        self._inquiry = inquiry
        self._model = model
        self._llama = facts.engine == "llama.cpp"

    def _post(self, name: str, **payload: Any) -> Any:
        body = self._inquiry.ask(f"{self._inquiry.root}/{name}", {"model": self._model, **payload})
        if body is None and self._inquiry.unreachable:
            raise ModelError(f"The server no longer counts tokens ({self._inquiry.unreachable}).")
        return body

    def _tokenize(self, **payload: Any) -> list[int] | None:
        ids = _field(self._post("tokenize", **payload), "tokens")
        return ids if isinstance(ids, list) and ids else None

    def _ids(self, text: str) -> list[int]:
        if not text:
            return []
        ids = self._tokenize(content=text) if self._llama else self._tokenize(prompt=text, add_special_tokens=False)
        if ids is None:
            raise ModelError("The server's /tokenize gave no tokens. Name the tokenizer with the option `tokenizer`.")
        return ids

    def _text(self, ids: list[int]) -> str:
        body = self._post("detokenize", tokens=ids)
        texts = [_field(body, name) for name in ("prompt", "content", "text")]
        text = next((text for text in texts if isinstance(text, str)), None)
        if text is None:
            raise ModelError("The server's /detokenize gave no text. Name the tokenizer with the option `tokenizer`.")
        return text

    def check(self) -> bool:
        """Say whether the server counts tokens. One that cannot decode them has its cuts placed by proportion."""
        try:
            ids = self._ids("a b")
        except ModelError:
            return False
        try:
            self._text(ids)
        except ModelError:
            self._decode = None
        return True

    def render(self, messages: Messages, **more: Any) -> str | None:
        """Return a prompt as the server's template writes it, or None if the server does not show that."""
        if self._llama:
            prompt = _field(self._post("apply-template", **_chat(messages), **more), "prompt")
            return prompt if isinstance(prompt, str) else None
        ids = self._tokenize(**_chat(messages), **more)
        return self._text(ids) if ids and self._decode else None

    def chat_ids(self, messages: Messages, **more: Any) -> list[int] | None:
        """Return the ids that the server's own chat makes of some messages, or None if it does not tell."""
        if not self._llama:
            return self._tokenize(**_chat(messages), **more)
        prompt = self.render(messages, **more)
        return self._tokenize(content=prompt, add_special=True) if prompt else None
