"""Finds the program in a reply."""

import re
from collections.abc import Collection
from textwrap import dedent
from typing import NamedTuple

from table_evals.answers.fences import PYTHON_LABELS, SQL_LABELS, find_fences
from table_evals.answers.thinking import visible

_QUERY = r"(?:SELECT\b|WITH\s+(?:RECURSIVE\b|\S+\s*(?:\(|AS\s*\()))"


class Language(NamedTuple):
    labels: Collection[str]  # of its fences
    bare: re.Pattern[str]  # finds a program that has no fence
    gives_answer: re.Pattern[str]  # a later block without this only shows how to use an earlier one


SQL = Language(
    labels=SQL_LABELS,
    bare=re.compile(
        rf"(?:\A\s*(?i:{_QUERY})|^{_QUERY}).*?(?:;[^\S\n]*$|\n\n(?=[A-Z][a-z])|\Z)|(?<=`){_QUERY}[^`]*(?=`)",
        re.DOTALL | re.MULTILINE,
    ),
    gives_answer=re.compile("(?i)select"),
)
PYTHON = Language(
    labels=PYTHON_LABELS,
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
    text = visible(reply)
    fences = find_fences(text)
    if is_cut and fences and not fences[-1].is_closed:  # any earlier block is a draft
        return ""
    whole = [fence for fence in fences if text[fence.content].strip()]
    labelled = [text[fence.content] for fence in whole if fence.label in language.labels]
    unlabelled = [text[fence.content] for fence in whole if not fence.label]
    answering = [code for code in labelled if language.gives_answer.search(code)]
    chosen = answering[-1:] or labelled[-1:] or unlabelled[:1]
    if chosen:
        return dedent(chosen[0]).strip()
    bare = None if is_cut else language.bare.search(text[: fences[0].start] if fences else text)
    return bare[0].strip() if bare else ""
