"""What the runtime needs from a model. `harness/backends` has an adaptor for each of lm-eval's families."""

import json
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from table_evals.answers.thinking import Format
from table_evals.files import JsonObject, digest
from table_evals.runtime.episode import Messages, Request, Settings
from table_evals.runtime.tokens import Tokenizer
from table_evals.runtime.tools import Tool, ToolCall, ToolFormat

# The user's model arguments. They pass untouched to lm-eval, where each kind of model takes names of its own.
Arguments = Mapping[str, Any]
Prompt = str | list[int]  # some models' chats exist only as token ids, as Mistral's


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    """A request as it is sent."""

    request: Request
    messages: Messages
    settings: Settings
    key: str  # a hash of the messages and the settings
    tokens: int
    table_tokens: int  # 0 where nothing needs it: for a stream, or a server that counts for itself
    ids: list[int] | None = None  # the whole prompt, if the backend has an encoder and there is no image
    sample: int | None = None  # the job's
    seed: int | None = None  # of a sample. It is also in `settings`, if the backend takes one there
    usual_budget: int = 0  # to plan with. It is the reply budget, but with only the reserved part of any `room`
    room: int | None = None  # of the reply budget: what `reasoning=auto` has added for thinking
    without_room: "Call | None" = None  # the same request, as a model that does not think gets it


Loss = Literal["too_long", "budget_too_large", "system_role", "no_tools", "failed", "refused"]
DEFAULT_SEED = 1234  # lm-eval's, for every backend


@dataclass(frozen=True, slots=True, kw_only=True)
class Completion:
    text: str = ""
    thinking: str | None = None  # reasoning that a server gave apart from the text; empty if it hid it
    prompt_tokens: int | None = None  # these three are None unless the server or the engine tells
    reply_tokens: int | None = None
    cut: bool | None = None
    room: int | None = None  # of its call. Set only in the store
    seconds: float | None = None  # these five are as in a `Reply`
    tool_calls: tuple[ToolCall, ...] | None = None  # None unless a server or a function gave some
    echo: str | None = None
    dollars: float | None = None
    steps: tuple[tuple[str, ...], ...] | None = None
    refusal: Loss | None = None  # why there is no reply. Such a completion is never stored
    error: str = ""
    limit: int | None = None  # the tokens that a server says it allows, where it refused a call for its size
    own_fault: bool = False  # the error's cause is known to lie in this request, so it says nothing of the others


Deliver = Callable[[Call, Completion], None]


def plain_text(messages: Messages) -> str:
    """Return a conversation as a base model sees it. A reply follows its prompt as it was written."""
    parts = (
        m.content if m.role == "assistant" or not index else f"\n\n{m.content}" for index, m in enumerate(messages)
    )
    return "".join(parts)


def is_raw(messages: Messages) -> bool:
    """Say whether a prompt is to be completed as it stands, with no chat template."""
    return bool(messages) and messages[-1].raw


class Stream(ABC):
    """An engine that takes calls one by one while it works on others. Only the thread that opened it may use it."""

    @property
    @abstractmethod
    def busy(self) -> bool:
        """Whether any call that was added has not been delivered."""

    @abstractmethod
    def expect(self, calls: Sequence[Call]) -> None:
        """Learn the first calls of the episodes that are next in line. They are usually about one table."""

    def reserve(self, calls: Collection[Call], to_come: int) -> None:  # noqa: B027
        """Learn the last call of each agent that waits for its tools, and the tokens that agents' chats will add."""

    @abstractmethod
    def has_room(self) -> bool:
        """Say whether the expected calls should be added now. It is not asked while all is idle."""

    @abstractmethod
    def add(self, call: Call) -> None:
        """Take a call, with room or without: a later turn does not wait."""

    @abstractmethod
    def step(self, deliver: Deliver) -> None:
        """Wait for some progress, and deliver each reply that has ended. Raise `ModelError` if the engine is dead."""

    @abstractmethod
    def close(self) -> None:
        """Withdraw the calls that have not ended, and leave the engine as it was found."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Encoder:
    """How a backend that is sent token ids makes them."""

    render: Callable[[Messages], Prompt]
    encode: Callable[[str], list[int]]  # with the special tokens that a text gets where no template has written them
    is_templated: Callable[[Messages], bool]  # whether `render` has written them


class Backend(ABC):
    name = "model"
    template = "plain"  # or "chat", or "server" where the server applies it
    may_hide_a_chat = False  # a class of the user's, which takes plain text, may pass it on to a chat model
    tokenizer = Tokenizer()
    encoder: Encoder | None = None
    window: int | None = None
    cache_tokens: int | None = None  # the size of its prefix cache, if it has one and tells
    concurrency = 0  # a server's requests in flight; 0 for an engine in this program
    reloads = False  # it loads the model again for each batch, so it must get as few as possible
    takes_images = False
    takes_parser_name = False  # in the option `tool_parser`
    takes_raw = True  # a prompt with no chat template
    has_own_budget = False  # a request may leave the length of the reply to it
    takes_system = True
    takes_late_system = True  # a system message after the first
    takes_blank_reply = True  # as an earlier turn of a dialogue
    has_budget = True  # false if the length of a reply is not ours to set
    template_opens_thinking: bool | None = False  # it ends inside a <think> tag. None if it cannot be seen
    own_format: Format | None = None  # of its thinking, where the user or its tokenizer names marks that we lack
    declares_thinking = False  # the user has named the mark that ends it
    has_known_weights = True  # false if they can change while `identity` stays the same
    seed: int | None = None  # of its sampling, if known
    keys_by_seed = False  # `identity` does not hold that seed, so the keys of sampled replies must
    served: str | None = None  # the weights that a server says it has loaded

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.seconds_between = 0.0
        self._next_start = 0.0
        self._count_text = lru_cache(maxsize=8)(lambda text: self.tokenizer.count(text))  # system prompts repeat
        self._pace_lock = threading.Lock()

    def pace(self) -> None:
        """Wait for this request's turn under the `rpm` option."""
        with self._pace_lock:
            start = max(self._next_start, time.monotonic())
            self._next_start = start + self.seconds_between
        if (wait := start - time.monotonic()) > 0:
            self.wait(wait)

    def is_due(self) -> bool:
        """Say whether `pace` would return at once."""
        return self._next_start <= time.monotonic()

    def wait(self, seconds: float) -> None:
        """Sleep, unless the run is stopping."""
        self.stopping.wait(seconds)

    def opens_thinking(self, settings: Settings) -> bool | None:
        """Say whether a prompt with these settings ends inside the thinking. None if that cannot be seen."""
        return self.template_opens_thinking

    def count(self, messages: Messages) -> int:
        """Return the tokens of a whole prompt, template and images included."""
        texts = [message.content for message in messages]
        texts += (call.arguments for message in messages for call in message.tool_calls)
        texts += (json.dumps(tool.schema) for message in messages for tool in message.tools)
        return sum(map(self._count_text, texts))

    def tool_format(self, tools: Sequence[Tool]) -> ToolFormat | None:
        """Find out how the model calls these tools natively. None if it cannot."""
        return None

    def sent(self, settings: Settings) -> JsonObject:
        """Return the settings that this backend really uses when given these, as the signature records them."""
        return dict(settings)

    def takes_seed(self, settings: Settings) -> bool:
        """Say whether a call's settings may hold a seed of its own."""
        return False

    def dropped(self, settings: Settings) -> list[str]:
        """Return the settings that were left out because the server refused them."""
        return []

    def variant(self, settings: Settings) -> Settings:
        """Return the settings, with whatever else changes a reply and is not in `identity`."""
        return {**settings, "seed": self.seed} if self.keys_by_seed and settings["temperature"] > 0 else settings

    def lessons(self) -> list[Any]:
        """Return, as JSON, what was found out about the model that a resumed run must know without asking."""
        return []

    def learn(self, lessons: Sequence[Any]) -> None:  # noqa: B027
        """Take back what `lessons` gave."""

    def may_be_truncated(self, call: Call, completion: Completion) -> bool:
        """Say whether a stored reply, which was never checked, may be wrong, as one to a prompt that was cut."""
        return False

    def weights(self) -> dict[str, str]:
        """Return what tells this model from others, by name. Unlike `identity`, it is the same on any machine."""
        return {"model": self.name}

    def arguments(self) -> dict[str, str]:
        """Return the model's other arguments that can change a reply."""
        return {}

    def session(self) -> AbstractContextManager[None]:
        """Return the context inside which calls are sent."""
        return nullcontext()

    def open_stream(self) -> Stream | None:
        """Return a stream if the engine can be fed call by call. Otherwise all calls go to `generate`."""
        return None

    @abstractmethod
    def identity(self) -> Any:
        """Return JSON that differs between any two models, or None if the model cannot be told."""

    @abstractmethod
    def generate(self, calls: Sequence[Call], deliver: Deliver) -> None:
        """Deliver one completion per call, each as soon as it is known. A server gets one call, from a thread."""


def seed_of(*parts: object) -> int:
    """Return a seed that any engine or server takes, and that is the same on any machine."""
    return int(digest(parts, 8), 16) % 2**31
