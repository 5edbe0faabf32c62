"""Finds the program in a reply."""

import re
from collections.abc import Collection
from textwrap import dedent
from typing import NamedTuple

from table_evals.answers.thinking import after_thinking

_OPENING = r"```[^\S\n]*(?:(?!select\b|with\b)(?P<label>[\w+-]*)[^\S\n]*\n|(?P<inline>sqlite|sql|python)[^\S\n]+)?"
# Backticks inside a string do not end a block: a quote follows them.
_CLOSING = r"""(?P<end>^[^\S\n]*```|```(?!['"])|\Z)"""
_FENCE = re.compile(rf"{_OPENING}(?P<code>.*?){_CLOSING}", re.DOTALL | re.MULTILINE | re.IGNORECASE)
_QUERY = r"(?:SELECT\b|WITH\s+(?:RECURSIVE\b|\S+\s*(?:\(|AS\s*\()))"


class Language(NamedTuple):
    labels: Collection[str]  # of its fences
    bare: re.Pattern[str]  # finds a program that has no fence
    gives_answer: re.Pattern[str]  # a later block without this only shows how to use an earlier one


SQL = Language(
    labels=("sql", "sqlite", "sqlite3", "mysql", "postgresql", "postgres"),
    bare=re.compile(
        rf"(?:\A\s*(?i:{_QUERY})|^{_QUERY}).*?(?:;[^\S\n]*$|\n\n(?=[A-Z][a-z])|\Z)|(?<=`){_QUERY}[^`]*(?=`)",
        re.DOTALL | re.MULTILINE,
    ),
    gives_answer=re.compile("(?i)select"),
)
PYTHON = Language(
    labels=("python", "py", "python3", "pandas"),
    bare=re.compile(r"\A(?=.*^answer *=).*", re.DOTALL | re.MULTILINE),
    gives_answer=re.compile(r"\banswer *=|\bdf\b|\["),
)


def find_program(reply: str, language: Language, *, is_cut: bool = False) -> str:
    r"""Return the last block in this language, or else the first with no label, or else a program with no fence.

    A block with no label after a program is usually its imagined output. A program that the reply budget cut may
    still run and give a wrong result, so it is not one.

    >>> find_program("```sql\nSELECT 1\n```\nIt gives:\n```\n1\n```", SQL)
    'SELECT 1'
    >>> find_program("```sql\nSELECT a FROM t WHERE b > 1", SQL, is_cut=True)
    ''
    """
    text = (after_thinking(reply) or "").replace("\r\n", "\n")
    fences = list(_FENCE.finditer(text))
    if is_cut and fences and not fences[-1]["end"]:  # any earlier block is a draft
        return ""
    whole = [fence for fence in fences if fence["code"].strip()]
    labels = [(fence["label"] or fence["inline"] or "").lower() for fence in whole]
    labelled = [fence for fence, label in zip(whole, labels, strict=True) if label in language.labels]
    unlabelled = [fence for fence, label in zip(whole, labels, strict=True) if not label]
    answering = [fence for fence in labelled if language.gives_answer.search(fence["code"])]
    chosen = answering[-1:] or labelled[-1:] or unlabelled[:1]
    if chosen:
        return dedent(chosen[0]["code"]).strip()
    bare = None if is_cut else language.bare.search(text[: fences[0].start()] if fences else text)
    return bare[0].strip() if bare else ""
