"""Finds out whether a model thinks before it answers, and how many tokens its thinking may take.

A template that opens the thinking shows that at once. Otherwise the first replies do. The hard case is a server that
hides such a template: a reply that is cut then has no mark at all, and looks like an answer. So until a whole reply
has settled the matter, a few such prompts are tried again with room to think.
"""

import logging
import math

from table_evals.answers.thinking import Parts, lacks_its_opening
from table_evals.runtime.backend import Backend, Call, Completion, is_raw
from table_evals.runtime.episode import Settings

log = logging.getLogger(__name__)

MOST_ROOM = 32_768  # tokens of thinking under `reasoning=auto`
_RESERVED = 8192  # of those, that are kept free when tables are cut. At most a third of the window
_UNCLEAR_BEFORE_A_TRIAL = 4  # replies
_MOST_TRIALS = 3


class Thinking:
    """What is known of one model's thinking."""

    def __init__(self, backend: Backend, given: int | None, window: int | None) -> None:
        """`given` is the option `reasoning`, where None is `auto`."""
        self.given = given
        self.changes = 0  # rises whenever the episodes that have started would now be asked or read otherwise
        self._backend = backend
        self._most_tokens: float = window or math.inf  # of a prompt and its reply
        self._most_reply: float = math.inf
        # By a call's key, the limits that its refusals suggest. They count once the same prompt gets through.
        self._suspected_tokens: dict[str, int] = {}
        self._suspected_reply: dict[str, int] = {}
        self._reserved = min(_RESERVED, (window or math.inf) // 3)
        self.forget()

    def forget(self) -> None:
        """Start with no evidence from replies, as when those turn out to have been another model's."""
        self._has_thought = False
        self._closed_unopened = 0  # whole replies that show a template which opens the thinking
        self._self_contained = 0  # and those that show one which does not
        self._opens_unseen = False
        self._unclear: set[str] = set()  # the keys of cut replies with no mark, from a hidden template
        self._tried: set[str] = set()
        self._trial: str | None = None  # the one that is under way
        self._must_decide = False
        self._trials_decided_on = 0

    # Room

    def gets_room(self, settings: Settings) -> bool:
        """Say whether `reasoning=auto` adds to the reply budget."""
        if self.given is not None or not self._backend.has_budget:
            return False
        return self._has_thought or self._backend.declares_thinking or bool(self._backend.opens_thinking(settings))

    def reserved(self, settings: Settings) -> int:
        """Return the tokens of thinking to plan for, where tables are cut or an engine is filled."""
        return int(self._reserved) if self.gets_room(settings) else self.given or 0

    def room(self, prompt_tokens: int, budget: int) -> int:
        """Return the tokens that thinking can have beside a prompt and an answer."""
        return int(max(min(MOST_ROOM, self._most_reply - budget, self._most_tokens - prompt_tokens - budget), 0))

    def less_room(self, call: Call, refusal: Completion) -> int:
        """Learn from a server that refused a call for its size. Returns the room to try next."""
        assert call.room
        budget = call.settings["max_gen_toks"]
        is_too_long = refusal.refusal == "too_long"
        if refusal.limit and is_too_long:
            self._most_tokens = min(self._most_tokens, refusal.limit)
        elif refusal.limit:
            self._most_reply = min(self._most_reply, refusal.limit)
        elif is_too_long:
            self._suspected_tokens[call.key] = call.tokens + budget - 1
        else:
            self._suspected_reply[call.key] = budget - call.room // 2
        allowed = self.room(call.tokens, budget - call.room)
        if refusal.limit and allowed < call.room:
            return allowed
        step = call.room // 4 if refusal.limit else call.room // 2  # our count of the prompt may be too low
        return min(allowed, max(call.room - max(step, 256), 0))

    # Evidence

    def recognise(self) -> None:
        """Take note that the model thinks."""
        if self._has_thought:
            return
        self._has_thought = True
        if self.given is None:
            log.info("This model thinks before it answers, so it gets up to %d more tokens for that.", MOST_ROOM)

    @property
    def has_thought(self) -> bool:
        return self._has_thought

    def _is_in_doubt(self) -> bool:
        return not (self._opens_unseen or self._self_contained)

    def _state(self, settings: Settings) -> tuple[bool, bool, bool]:
        return self.gets_room(settings), self._opens_unseen, self._must_decide and self._is_in_doubt()

    def observe(self, call: Call, completion: Completion, parts: Parts, *, cut: bool) -> None:
        """Learn from a reply."""
        if not self._backend.has_budget:  # none of its replies is cut, so there is nothing to do otherwise
            return
        self._most_tokens = min(self._most_tokens, self._suspected_tokens.pop(call.key, math.inf))
        self._most_reply = min(self._most_reply, self._suspected_reply.pop(call.key, math.inf))
        before = self._state(call.request.settings)
        opens_itself = not parts.finished and not parts.visible.strip()
        is_kept_apart = completion.thinking is not None
        if is_kept_apart or opens_itself or parts.has_thoughts:
            self.recognise()
        if lacks_its_opening(parts):
            self._closed_unopened += 1
        elif is_kept_apart or opens_itself or parts.thinking or (not cut and completion.text.strip()):
            self._self_contained += 1
        if self._closed_unopened > self._self_contained and not self._backend.opens_thinking(call.request.settings):
            self._opens_unseen = True
        if self._state(call.request.settings) != before:
            self.changes += 1

    def starts_inside(self, call: Call) -> bool:
        """Say whether a call's reply is known to start inside the thinking."""
        return self._opens_unseen or bool(self._backend.opens_thinking(call.request.settings))

    def is_unfinished(self, call: Call, completion: Completion, parts: Parts, *, cut: bool) -> bool:
        """Say whether a reply ended before its thinking did, or may have."""
        if completion.tool_calls:
            return False
        if not parts.finished:
            return True
        is_blank = not completion.text.strip()
        if completion.thinking is not None:  # a server took it out of the text
            return is_blank and (cut or bool(completion.thinking.strip()))
        if is_blank or parts.thinking or is_raw(call.messages):  # only a template opens the thinking unseen
            return False
        opens = self._backend.opens_thinking(call.request.settings)
        if opens:  # a chat server may have closed the template's tag for us, or left out thinking that was empty
            return cut or self._backend.template != "server"
        if not cut:
            return False
        if self._opens_unseen or self._backend.declares_thinking:
            return True
        if opens is None:
            self._unclear.add((call.without_room or call).key)
            return self._must_decide and self._is_in_doubt()
        return False

    # Trials

    def _may_try(self) -> bool:
        is_auto = self.given is None and not self._has_thought
        if self._is_in_doubt():
            return is_auto and len(self._tried) < _MOST_TRIALS
        # A model may answer an easy question without thinking, which says little beside many cut replies.
        return is_auto and not self._tried and len(self._unclear) > self._self_contained

    def starts_trial(self, call: Call) -> bool:
        """Say whether a call that was just answered is to be sent again with room, to see if any thinking ends."""
        is_due = self._must_decide or len(self._unclear) >= _UNCLEAR_BEFORE_A_TRIAL
        is_new = call.key in self._unclear and call.key not in self._tried
        if not (is_due and is_new and self._trial is None and self._may_try()):
            return False
        self._trial = call.key
        self._tried.add(call.key)
        return True

    def ends_trial(self, call: Call) -> bool:
        """Say whether a call that was just answered was a trial."""
        if call.without_room is None or call.without_room.key != self._trial:
            return False
        self._trial = None
        return True

    def decide(self) -> None:
        """At the end of a run, stop taking answers from the cut replies that are still in doubt."""
        self._trial = None
        if not (self._unclear and self._is_in_doubt()):
            return
        has_news = len(self._tried) > self._trials_decided_on
        if not self._must_decide or (has_news and self._may_try()):
            self._must_decide = True
            self._trials_decided_on = len(self._tried)
            self.changes += 1
