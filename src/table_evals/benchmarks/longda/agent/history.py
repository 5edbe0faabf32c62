"""Shortens an agent's history to fit the context window.

The rule: the system prompt and the task always stay. When the history does not fit, the oldest steps go until
the rest takes at most half of the room, so that the next steps share a prefix again. If the latest step alone
is too long, the middle of its observation goes. A note tells the agent of both.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from table_evals.api import Message, Model, Request

_DROPPED = (
    "\n\n[Your first {} steps are no longer shown, to fit the context window. Variables, notes and answers are kept.]"
)
_CUT = "\n[... the middle is not shown, to fit the context window ...]\n"
_SHORTEST = 200  # characters of an observation

Build = Callable[[str, Sequence[Message]], Request]


class History:
    def __init__(self, model: Model, build: Build) -> None:
        self._model, self._build = model, build
        self._dropped = 0
        self._longest: int | None = None  # characters; learnt from a server's refusal, where the window is unknown
        self.shortened = 0  # requests that lacked something

    def _request(self, messages: Sequence[Message], dropped: int, keep: int | None = None) -> Request:
        """`messages` are the system prompt, the task, and then a reply and an observation for each step."""
        system, task, *steps = messages
        steps = steps[2 * dropped :]
        if keep is not None:
            text = steps[-1].content
            steps[-1] = replace(steps[-1], content=text[: keep // 2] + _CUT + text[len(text) - keep // 2 :])
        note = _DROPPED.format(dropped) if dropped else ""
        return self._build(system.content, [replace(task, content=task.content + note), *steps])

    def _spare(self, request: Request) -> int | None:
        if self._longest is not None:
            return self._longest - sum(len(message.content) for message in request.messages)
        return self._model.spare(request)

    def fit(self, messages: Sequence[Message]) -> Request:
        steps, request = (len(messages) - 2) // 2, self._request(messages, self._dropped)
        if steps and (self._spare(request) or 0) < 0:
            half = (self._spare(self._request(messages[:2], 0)) or 0) // 2
            while self._dropped < steps - 1 and (self._spare(request) or 0) < half:
                self._dropped += 1
                request = self._request(messages, self._dropped)
        whole, keep = request, len(messages[-1].content)
        while steps and keep > _SHORTEST and (self._spare(request) or 0) < 0:
            keep = keep * 3 // 4
            request = self._request(messages, self._dropped, keep)
        self.shortened += bool(self._dropped or request is not whole)
        return request

    def after_refusal(self, messages: Sequence[Message], refused: Request) -> Request | None:
        """Return a shorter request after the server called one too long, or None if there is none."""
        length = sum(len(message.content) for message in refused.messages)
        self._longest = length * 9 // 10
        request = self.fit(messages)
        return request if sum(len(message.content) for message in request.messages) < length else None
