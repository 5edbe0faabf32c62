"""SciTaRC: from a reply to a plan, a program or a prediction."""

import re
import textwrap

from table_evals.answers.finder import find_answer
from table_evals.answers.formatting import unbold
from table_evals.answers.thinking import split_thinking
from table_evals.methods.program_text import PYTHON, find_program

_FENCE = "```"
_PRINTING = PYTHON._replace(bare=re.compile(r".+", re.DOTALL), gives_answer=re.compile(r"\bprint\b"))
_PAPER_MARKER = re.compile(r"^[^\S\n]*+(?:final\s*+)?answer\s*+:", re.IGNORECASE | re.MULTILINE)


def visible(reply: str) -> str:
    return split_thinking(reply).visible


def _first_block(reply: str, *tags: str) -> str:
    """Return the first fenced block less a leading tag, or else the whole reply."""
    pieces = reply.split(_FENCE, 2)
    if len(pieces) < 3:
        return reply.strip()
    block = pieces[1]
    return next((block[len(tag) :] for tag in tags if block[: len(tag)].lower() == tag), block)


def plan(reply: str) -> str:
    return _first_block(reply, "plan", "text").strip()


def paper_answer(reply: str) -> str:
    """
    >>> paper_answer("**Answer:** 42")
    '**Answer:** 42'
    """
    marker = _PAPER_MARKER.search(reply)
    return reply[marker.end() if marker else 0 :].strip()


def corrected_answer(reply: str) -> str:
    """
    >>> corrected_answer("Answer: 41\\n**Final Answer:** 42\\nQuestion: and next?\\nAnswer: 7")
    '42'
    """
    answer = unbold(find_answer(visible(reply)).text).strip()
    return answer.replace("\n", "\r\n") if "\r\n" in reply else answer


def paper_code(reply: str) -> str:
    return textwrap.dedent(_first_block(reply, "python")).strip()


def corrected_code(reply: str) -> str:
    """Return the program that `method=python` would run. A reply with no fence is taken for one."""
    return find_program(reply, _PRINTING)


def last_line(output: str) -> str:
    return next((line.strip() for line in reversed(output.splitlines()) if line.strip()), "")
