"""What all the shared methods do: show any solved examples, then the tables, and ask one turn after another."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches

from table_evals.api.answering import Worked
from table_evals.api.method import Method, Run, Setup, Steps
from table_evals.api.questions import AnyQuestion, Question, Turn
from table_evals.api.tables import TableRef
from table_evals.api.transcripts import Outcome
from table_evals.errors import DefinitionError
from table_evals.methods.examples import Example, Examples, worked_examples
from table_evals.methods.rendering import RenderedTables
from table_evals.options import Options
from table_evals.runtime.episode import Cue, Message, Reply, Request
from table_evals.runtime.model import Model


class Conversation(Method[AnyQuestion]):
    """The base of `Direct`, and of the methods that can take its place. Each overrides some of the prompt's parts."""

    glue = "\n\n"  # between the system prompt and the user's text, where they must be one message

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.format = self.table_format(setup)
        misspelt = get_close_matches("system", self.prompts.names, 1, 0.8)
        if misspelt and "system" not in self.prompts:
            raise DefinitionError(f"{self.benchmark} has the template `{misspelt[0]}`. Did you mean `system`?")
        self._rendered = RenderedTables(self.format)
        self._guessed: dict[str, bool] = {}  # by a table's key
        self._examples = self._choose_examples() if self.options.shots else None

    @classmethod
    def table_format(cls, setup: Setup) -> str:
        """Return the task's `format`, or else the option's."""
        fixed = setup.spec.params.get("format")
        return Options.parse({"format": fixed}).format if fixed else setup.options.format

    def signature(self) -> dict[str, object]:
        chosen = self.format if self.takes_format(self.spec) else None
        examples = self._examples.signature if self._examples else None
        return {"prompts": self.prompts.signature, "format": chosen, "examples": examples} | super().signature()

    # Tables

    def _each_table(self, questions: Sequence[AnyQuestion]) -> Iterable[TableRef]:
        from tqdm import tqdm

        tables = {table.key: table for question in questions for table in question.tables}
        return tqdm(tables.values(), desc=f"{self.spec.name}: tables", unit="table", delay=2, leave=False)

    def read_tables(self, questions: Sequence[AnyQuestion]) -> None:
        if self.format == "image":
            for question in {tuple(table.key for table in one.tables): one for one in questions}.values():
                self.image(question)
        elif self.format != "none":
            for table in self._each_table(questions):
                self._rendered.pack(table)

    def _has_guessed_header(self, question: AnyQuestion) -> bool:
        """Only a perturbation needs to know where the header ends."""
        for table in question.tables if self.options.perturb != "none" else ():
            if table.key not in self._guessed:
                self._guessed[table.key] = any(grid.header_is_guessed for grid in table.grids())
        return any(self._guessed.get(table.key) for table in question.tables)

    def tables(self, question: Question) -> str:
        return with_context("" if self.format in ("image", "none") else self._rendered.text(question.tables), question)

    def image(self, question: AnyQuestion) -> bytes | None:
        return self._rendered.picture(question.tables) if self.format == "image" else None

    # Solved examples

    def _choose_examples(self) -> Examples:
        training = self.setup.answering.training
        questions = training(self.spec, self.options) if training else ()
        return Examples(self.setup, questions or self.corpus.questions, self.tables, self._worked())

    def _worked(self) -> list[Example]:
        return worked_examples(self.setup, self.tables, self.worked_reply)

    def worked_reply(self, worked: Worked) -> str:
        """Return the reply that a worked example shows."""
        return self.setup.write_result(worked.answer, Turn(worked.question, ""))

    def examples(self, question: AnyQuestion) -> Sequence[Example]:
        """Return the solved examples that come before a question."""
        return self._examples.before(question) if self._examples else ()

    def example_tables(self, question: AnyQuestion) -> Sequence[str]:
        return [example.tables for example in self.examples(question)]

    # Prompts

    @property
    def cue(self) -> Cue:
        label = self.setup.answering.label
        return Cue(label or "Answer:", is_one_paragraph=True, is_label=bool(label))

    def system_text(self, question: AnyQuestion) -> str:
        """Return the system prompt, or nothing."""
        return self.prompts.render("system") if "system" in self.prompts else ""

    def first_text(self, question: AnyQuestion, tables: str, asked: str) -> str:
        """Return a message that shows tables and asks about them. They are the question's, or an example's."""
        self.prompts.require("first", "tables", "question")
        return self.prompts.render("first", tables=tables, question=asked)

    def later_messages(self, question: AnyQuestion) -> list[str]:
        """Return the user's message for each turn after the first."""
        self.prompts.require("next", "question")
        return [self.prompts.render("next", question=turn.text) for turn in question.turns[1:]]

    def opening(self, question: AnyQuestion, tables: str) -> Request:
        """Return the first request, with this text as its tables."""
        system = self.system_text(question)
        user = self.first_text(question, tables, question.asked())
        image = self.image(question)
        if image:  # many vision models' templates have no system role
            return self.request("", [Message("user", "\n\n".join(filter(None, (system, user))), image)], tables)
        examples = self.examples(question)
        messages = []
        for example in examples:
            messages.append(Message("user", self.first_text(question, example.tables, example.asked)))
            messages.append(Message("assistant", example.reply))
        request = self.request(system, [*messages, Message("user", user)], tables, self.glue)
        return replace(request, example_tables=[one.tables for one in examples]) if examples else request

    def first_request(self, question: AnyQuestion) -> Request:
        return self.opening(question, self.tables(question))

    # Episodes

    def fitted(self, question: AnyQuestion, model: Model) -> tuple[Request, Outcome]:
        """Return the first request, and what was cut to make it fit. By default nothing is."""
        return self.first_request(question), Outcome()

    def remembered(self, question: AnyQuestion, turn: int, reply: Reply) -> Message:
        """Return what later turns see of a turn's reply."""
        return Message("assistant", reply.text)

    def converse(self, question: AnyQuestion, first: Request) -> Generator[Request, Reply, None]:
        """Send `first`, and then each later turn, with the conversation so far."""
        messages = first.messages
        later = self.later_messages(question)
        reply = yield first
        for turn, text in enumerate(later):
            messages += (self.remembered(question, turn, reply), Message("user", text))
            reply = yield replace(first, messages=messages)

    def episode(self, question: AnyQuestion, run: Run) -> Steps:
        first, outcome = self.fitted(question, run.model)
        yield from self.converse(question, first)
        return replace(outcome, guessed_header=self._has_guessed_header(question))


def with_context(tables: str, question: Question) -> str:
    """Return the text of a question's tables, and the prose that goes with them."""
    return f"{tables}{question.context}\n\n" if question.context else tables
