"""Builds a prompt's token ids around its tables' ids, so that a table is tokenised once for all its questions.

Joining the ids of separate texts is not exact: a token can span the joint, and a tokenizer may mark the start of a
text. So the text before the tables is tokenised together with the tables' first characters, and the two lists are
joined inside that stretch, at a place where both agree on a run of tokens. The other end is joined likewise. Where
there is no such run, the whole prompt is tokenised.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cachetools import LRUCache

log = logging.getLogger(__name__)

Encode = Callable[[str], list[int]]

_EDGE = 256  # characters at each end of the tables that are tokenised again with each prompt
_AGREEMENT = 8  # different tokens in the run. Repeats of one token, as in a ruled line, could agree by chance
_MOST_MARKS = 8  # special tokens, such as BOS, that a tokenizer may put before a prompt
_KEPT_TOKENS = 4_000_000  # of the tables that were used last; about 150 MB


def common_start(one: Sequence[object], other: Sequence[object]) -> int:
    """Return how many tokens or characters two sequences share at their start."""
    for index, (mine, theirs) in enumerate(zip(one, other, strict=False)):
        if mine != theirs:
            return index
    return min(len(one), len(other))


def _joint(edge: list[int], outer: list[int], table: list[int]) -> int | None:
    """Return a place in `edge` where `outer`, which ends as `edge` does, can give way to `table`, which starts so."""
    first = len(edge) - common_start(edge[::-1], outer[::-1])
    last = common_start(edge, table)
    if len(set(edge[first:last])) < _AGREEMENT:
        return None
    return (first + last) // 2


@dataclass(frozen=True, slots=True, kw_only=True)
class _TokenisedTable:
    ids: list[int]
    opening: list[int]  # the ids of its first characters, tokenised alone
    closing: list[int]  # and of its last


class Splicer:
    def __init__(self, *, encode_prompt: Encode, encode_text: Encode, encode_table: Encode) -> None:
        """`encode_prompt` adds the special tokens that a prompt gets. The other two add none."""
        self._encode_prompt = encode_prompt
        self._encode_text = encode_text
        self._encode_table = encode_table
        self._tables: LRUCache[str, _TokenisedTable] = LRUCache(
            _KEPT_TOKENS, getsizeof=lambda table: len(table.ids) + 1
        )
        self._trusted: bool | None = None  # None until a spliced prompt has been compared with the whole one

    def _table(self, text: str) -> _TokenisedTable:
        table = self._tables.get(text)
        if table is None:
            table = _TokenisedTable(
                ids=self._encode_table(text),
                opening=self._encode_text(text[:_EDGE]),
                closing=self._encode_text(text[-_EDGE:]),
            )
            if len(table.ids) < _KEPT_TOKENS:
                self._tables[text] = table
        return table

    def encode(self, prompt: str, tables: str, *, is_templated: bool = False) -> list[int]:
        """Return what `encode_prompt(prompt)` would, given the tables that stand somewhere in the prompt.

        A chat template has written all the special tokens that its prompt is to have, so that gets none added.
        """
        encode = self._encode_text if is_templated else self._encode_prompt
        ids = None if self._trusted is False else self._splice(prompt, tables, is_templated)
        if ids is None:
            return encode(prompt)
        if self._trusted:
            return ids
        whole = encode(prompt)
        self._trusted = ids == whole
        if not self._trusted:
            log.warning("This tokenizer reads a table differently inside a prompt, so each prompt is tokenised whole.")
        return whole

    def _splice(self, prompt: str, tables: str, is_templated: bool) -> list[int] | None:
        if len(tables) < 4 * _EDGE:
            return None
        before, found, after = prompt.partition(tables)
        if not found:  # the template changed them, as by trimming a message
            return None
        table = self._table(tables)
        head = self._encode_text(before + tables[:_EDGE])
        tail = self._encode_text(tables[-_EDGE:] + after)
        start = _joint(table.opening, head, table.ids)
        end = _joint(table.closing[::-1], tail[::-1], table.ids[: -len(table.closing) - 1 : -1])  # from the right
        marks = ([], []) if is_templated else self._marks(before + tables[:_EDGE], head)
        if start is None or end is None or marks is None or start + end > len(table.ids):
            return None
        leading, trailing = marks
        return [
            *leading,
            *head[: len(head) - len(table.opening) + start],
            *table.ids[start : len(table.ids) - end],
            *tail[len(table.closing) - end :],
            *trailing,
        ]

    def _marks(self, text: str, bare: list[int]) -> tuple[list[int], list[int]] | None:
        """Return the special tokens that go before and after a prompt which starts with `text`."""
        marked = self._encode_prompt(text)
        for start in range(_MOST_MARKS + 1):
            if marked[start : start + len(bare)] == bare:
                return marked[:start], marked[start + len(bare) :]
        return None
