"""The prompts of a method that asks for more than the answer."""

from typing import ClassVar

from table_evals.api.method import Setup
from table_evals.api.prompts import METHOD_TEMPLATES, Prompts, package_folder
from table_evals.api.questions import AnyQuestion
from table_evals.files import digest
from table_evals.methods.conversation import Conversation
from table_evals.methods.examples import Examples


class Instructed(Conversation[AnyQuestion]):
    """A benchmark's own prompt asks for the bare answer, so one that states its `Answering.task` gets another.

    Any other benchmark, and one whose prompts a user has replaced, keeps them. The instruction follows the question.
    """

    name: ClassVar[str]  # the value of the option `method`, and the name of its instruction's template

    def __init__(self, setup: Setup) -> None:
        folder = package_folder("prompts") / METHOD_TEMPLATES
        self.method_prompts = Prompts(METHOD_TEMPLATES, folder, setup.options.prompts)  # first: examples need them
        super().__init__(setup)

    @property
    def _keeps_own_prompts(self) -> bool:
        return self.prompts.overridden or not self.setup.answering.task

    @property
    def task(self) -> str:
        """What the system prompt says before the instruction."""
        return self.setup.answering.task

    def _instruction(self, task: str, form: str) -> str:
        return self.method_prompts.render(self.name, task=task, form=form)

    def signature(self) -> dict[str, object]:
        ours = self.method_prompts.signature
        answering = self.setup.answering
        kind = ours.partition("-")[0]
        return super().signature() | {"method_prompts": f"{kind}-{digest([ours, self.task, answering.form], 8)}"}

    def _choose_examples(self) -> Examples:
        """No dataset has steps or programs to show, so these are all worked examples."""
        return Examples(self.setup, (), self.tables, self._worked())

    def system_text(self, question: AnyQuestion) -> str:
        if self._keeps_own_prompts:
            return super().system_text(question)
        return self._instruction(self.task, self.setup.answering.form)

    def first_text(self, question: AnyQuestion, tables: str, asked: str) -> str:
        if self._keeps_own_prompts:
            return f"{super().first_text(question, tables, asked)}\n\n{self._instruction('', '')}"
        return self.method_prompts.render("first", tables=tables, question=asked)

    def later_messages(self, question: AnyQuestion) -> list[str]:
        if self._keeps_own_prompts:
            return [f"{text}\n\n{self._instruction('', '')}" for text in super().later_messages(question)]
        return [self.method_prompts.render("next", question=turn.text) for turn in question.turns[1:]]
