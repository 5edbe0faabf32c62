"""The prompts of a strategy that asks for more than the answer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from table_evals.api import Cue, Prompts, Question, Request
from table_evals.api.prompts import METHOD_TEMPLATES
from table_evals.files import digest, package_folder
from table_evals.methods.conversation import Conversation
from table_evals.methods.strategy import Strategy


class Instructed(Strategy):
    """A benchmark's own prompt asks for the bare answer, so one that states its `Answering.task` gets another.

    Any other benchmark, and one whose prompts a user has replaced, keeps them. The instruction follows the question.
    Its template has the strategy's `name`.
    """

    cue: ClassVar[Cue]  # what ends each prompt of a base model

    def __init__(self, method: Conversation[Any]) -> None:
        super().__init__(method)
        self.prompts = Prompts(METHOD_TEMPLATES, package_folder("prompts") / METHOD_TEMPLATES, self.options.prompts)
        self._keeps_own_prompts = method.prompts.overridden or not self.setup.answering.task

    @property
    def task(self) -> str:
        """What the system prompt says before the instruction."""
        return self.setup.answering.task

    def _instruction(self, question: Question, task: str = "", form: str = "") -> str:
        part = question.database_part()
        return self.prompts.render(self.name, task=task, form=form, dialect=part.database.engine if part else "SQLite")

    def signature(self) -> dict[str, object]:
        ours = self.prompts.signature
        kind = ours.partition("-")[0]
        return {"method_prompts": f"{kind}-{digest([ours, self.task, self.setup.answering.form], 8)}"}

    def example_questions(self) -> Sequence[Question]:
        """No dataset has steps or programs to show, so the examples are all worked ones."""
        return ()

    def system_text(self, question: Question) -> str:
        if self._keeps_own_prompts:
            return super().system_text(question)
        return self._instruction(question, self.task, self.setup.answering.form)

    def first_text(self, question: Question, tables: str, asked: str) -> str:
        if self._keeps_own_prompts:
            return f"{super().first_text(question, tables, asked)}\n\n{self._instruction(question)}"
        return self.prompts.render("first", tables=tables, question=asked)

    def later_messages(self, question: Question) -> list[str]:
        if self._keeps_own_prompts:
            return [f"{text}\n\n{self._instruction(question)}" for text in super().later_messages(question)]
        return [self.prompts.render("next", question=turn.text) for turn in question.turns[1:]]

    def opening(self, question: Question, tables: str) -> Request:
        return replace(super().opening(question, tables), cue=self.cue)
