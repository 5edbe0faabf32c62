"""The plain way to ask: the tables and the question in one prompt, and the answer in the reply."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from table_evals.api.method import WAYS, Method, Setup
from table_evals.api.questions import AnyQuestion
from table_evals.api.specs import TaskSpec
from table_evals.api.tables import TextTable
from table_evals.methods.conversation import Conversation
from table_evals.methods.programs import Python, Sql
from table_evals.methods.reasoning import Reasoning

_VARIANTS: dict[str, type] = {"cot": Reasoning, "sql": Sql, "python": Python}
_NEED_CELLS = ("method=sql", "method=python", "perturb")
_NEED_TEXT = ("method=sql", "method=python", "shots")


def fenced(reference: str) -> str:
    """Return a gold answer, given as JSON text, in a fenced block."""
    return f"```json\n{reference}\n```"


def fenced_value(value: object) -> str:
    """Return any value in such a block. No text in it can pass for a fence, or for a mark of thinking."""
    return fenced(json.dumps(value, ensure_ascii=False).replace("`", "\\u0060").replace("<", "\\u003c"))


def shown(answer: object) -> str:
    """Return an answer that was read from such a block, for display."""
    try:
        return json.dumps(answer, ensure_ascii=False)
    except ValueError:  # an integer of thousands of digits
        return "(too long to show)"


@cache
def _combined(variant: type, plain: type) -> type[Method[Any]]:
    return type(f"{variant.__name__}{plain.__name__}", (variant, plain), {})


class Direct(Conversation[AnyQuestion]):
    """Shows the tables in the task's `format`, or else in the option's, and asks one turn after another.

    Its templates are `first`, which gets `tables` and `question`; `next`, which gets the `question` of a later turn;
    and `system`, which gets nothing and may be left out. A prompt that is too long is counted, and never cut.

    With it, a task takes the options `method`, `shots` and `perturb`. A subclass keeps them if it changes its prompts
    through `system_text`, `first_text` and `later_messages`.
    """

    @classmethod
    def variant(cls, name: str) -> type[Method[Any]]:
        return _combined(_VARIANTS[name], cls) if name in _VARIANTS else super().variant(name)

    @classmethod
    def takes_format(cls, spec: TaskSpec) -> bool:
        return "format" not in spec.params

    @classmethod
    def _overrides(cls, *names: str) -> list[str]:
        own = [kind for kind in cls.__mro__ if kind not in Direct.__mro__]
        return [name for name in names if any(name in vars(kind) for kind in own)]

    @classmethod
    def obstacles(cls, setup: Setup) -> Mapping[str, str]:
        found: dict[str, str] = {}
        if cls.table_format(setup) == "image":
            found |= dict.fromkeys(_NEED_TEXT, "it shows its tables as images")
        if cls.table_format(setup) == "none":
            found |= dict.fromkeys(_NEED_TEXT, "format=none shows no table")
        tables = [table for question in setup.corpus.questions for table in question.tables]
        if not tables or any(isinstance(table, TextTable) for table in tables):
            found |= dict.fromkeys(_NEED_CELLS, "its tables are text, with no grid of cells")
        for name in cls._overrides("tables", "image"):
            found |= dict.fromkeys((*_NEED_CELLS, "shots"), f"its method has its own `{name}`")
        for name in cls._overrides("first_request", "converse", "episode", "answers"):
            found |= dict.fromkeys(WAYS, f"its method has its own `{name}`")
        return found
