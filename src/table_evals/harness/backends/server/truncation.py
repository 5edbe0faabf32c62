"""Notices a server that cuts a prompt to its window and answers as if it were whole, as Ollama does.

The evidence is the server's own count of the prompt. Ours may be an estimate, or another tokenizer's, so a low count
only raises a doubt. The prompt is then sent once more with words added: a server that read it all counts them too.
On a server that is known to cut, each prompt that is the longest yet is checked in this way, whatever its count.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from table_evals.runtime.backend import Call
from table_evals.runtime.episode import Messages
from table_evals.runtime.model import prompt_hash

_SMALLEST_WINDOW = 508  # tokens: 512, less a few that a server keeps. A lower count is no window, and says nothing
_PADDING = " and" * 200
_LEAST_GROWTH = 50  # tokens; providers behind one address differ a little in their templates
_LENGTHS_AT_A_CEILING = 3  # other lengths, by our estimate, that the server has counted alike
_WORD = re.compile(r"[^\W_]+")  # no tokenizer in use needs much under a token for each


class CutCheck:
    def __init__(self, *, exact: bool, is_known_to_cut: Callable[[], bool]) -> None:
        """`exact` says that the calls' own counts come from a real tokenizer."""
        self._exact = exact
        self._is_known_to_cut = is_known_to_cut  # a server may show what it is only in its first answer
        self._checked_read: float = 0  # the longest that a check found whole, by the server's count
        self._checked_estimate = 0  # and by ours
        self._whole_up_to: float = 0  # the longest prompt that was shown to be read whole
        self._highest = 0  # of the server's counts
        self._longest: dict[str, int] = {}  # our count of each prompt that has it, by the prompt's hash
        self._counts: dict[str, int] = {}  # the server's, by the prompt's hash

    def is_doubtful(self, call: Call, read: int | None) -> bool:
        """Say whether a count is too low for this prompt to be taken on trust."""
        if read is None or read < _SMALLEST_WINDOW or read < self._whole_up_to:
            return False
        is_low = read < 0.95 * call.tokens - 16
        if self._has_met_a_ceiling(call, read, is_low=is_low):
            return True
        if not is_low:
            return False
        budget = call.settings["max_gen_toks"]
        if self._exact or _is_round(read) or _is_round(read + budget):
            return True
        return _is_implausible(call, read)

    def _has_met_a_ceiling(self, call: Call, read: int, *, is_low: bool) -> bool:
        """Say whether other prompts were counted exactly alike, and none higher. Our estimate may be too low too."""
        others = {tokens for name, tokens in self._longest.items() if name != call.key[:32]}
        if read != self._highest or not others:
            return False
        may_be_low = not self._exact and read < 1.5 * call.tokens
        return is_low or (may_be_low and len(others - {call.tokens}) >= _LENGTHS_AT_A_CEILING)

    def _needs_routine_check(self, call: Call, read: int) -> bool:
        """An estimate cannot tell a slight cut from a thrifty tokenizer. A cut may also lower the server's count."""
        is_longest_yet = read >= self._checked_read or call.tokens > self._checked_estimate
        return is_longest_yet and read >= _SMALLEST_WINDOW and not self._exact and self._is_known_to_cut()

    def was_cut(self, call: Call, read: int, count_again: Callable[[Messages], float]) -> bool:
        """`count_again` sends other messages, and returns the server's count, or infinity if they are too long."""
        if self._lost_a_turn(call, read):
            return True
        is_doubtful = self.is_doubtful(call, read)
        if is_doubtful or self._needs_routine_check(call, read):
            padding, least_growth = _padding(call, read)
            last = call.messages[-1]
            longer = count_again((*call.messages[:-1], replace(last, content=last.content + padding)))
            if longer < read + least_growth:
                return True
            self._checked_read = max(self._checked_read, longer)
            self._checked_estimate = max(self._checked_estimate, call.tokens + _LEAST_GROWTH)
            if is_doubtful:  # a routine check lifts no doubt from other prompts
                self._whole_up_to = max(self._whole_up_to, longer)
        if read >= _SMALLEST_WINDOW:
            self._counts[call.key[:32]] = read
            if read > self._highest:
                self._highest = read
                self._longest = {}
            if read == self._highest and read >= self._whole_up_to:
                self._longest = {**self._longest, call.key[:32]: call.tokens}  # other threads may be reading it
        return False

    def _lost_a_turn(self, call: Call, read: int) -> bool:
        """Ollama first drops a dialogue's oldest messages, which hold the tables."""
        if len(call.messages) < 3:
            return False
        before = self._counts.get(prompt_hash(call.messages[:-2]), 0)
        return read < min(0.9 * before, before - _LEAST_GROWTH)


def _is_round(tokens: int) -> bool:
    return (tokens + 4) % 1024 <= 8 or tokens % 500 == 0


def _is_implausible(call: Call, read: int) -> bool:
    return read < 0.6 * call.tokens and read < 0.8 * sum(_WORD.subn("", one.content)[1] for one in call.messages)


def _padding(call: Call, read: int) -> tuple[str, float]:
    """Return text to add to a prompt, and the least by which that must raise the server's count.

    A server that cuts in whole blocks counts a few added words too. So where its count cannot be true, most of the
    prompt is added again.
    """
    if not _is_implausible(call, read):
        return _PADDING, _LEAST_GROWTH
    texts = [message.content for message in call.messages]
    longest = max(texts, key=len)
    return f"\n{longest}", 0.8 * read * len(longest) / sum(map(len, texts))
