"""The parts of a prompt that a benchmark may word for itself, and its tables as text. `Direct` is built on them."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from table_evals.api import AnyQuestion, Cue, Message, Method, Options, Question, Reply, Setup, TableRef, Turn, Worked
from table_evals.errors import DefinitionError
from table_evals.methods.rendering import RenderedTables


class Conversation(Method[AnyQuestion]):
    """A benchmark's own prompts. A `Strategy` puts them together, or puts its own in their place."""

    glue = "\n\n"  # between the system prompt and the user's text, where they must be one message

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.format = self.table_format(setup)
        misspelt = get_close_matches("system", self.prompts.names, 1, 0.8)
        if misspelt and "system" not in self.prompts:
            raise DefinitionError(f"{self.benchmark} has the template `{misspelt[0]}`. Did you mean `system`?")
        self._rendered = RenderedTables(self.format)

    @classmethod
    def table_format(cls, setup: Setup) -> str:
        """Return the task's `format`, or else the option's."""
        fixed = setup.spec.params.get("format")
        return Options.parse({"format": fixed}).format if fixed else setup.options.format

    # Tables

    def each_table(self, questions: Sequence[AnyQuestion]) -> Iterable[TableRef]:
        """Return each table of these questions once, with a progress bar."""
        from tqdm import tqdm

        tables = {table.key: table for question in questions for table in question.tables}
        return tqdm(tables.values(), desc=f"{self.spec.name}: tables", unit="table", delay=2, leave=False)

    def render_all(self, questions: Sequence[AnyQuestion]) -> None:
        """Render these questions' tables, and keep the texts."""
        if self.format == "image":
            for question in {tuple(table.key for table in one.tables): one for one in questions}.values():
                self.image(question)
        elif self.format != "none":
            for table in self.each_table(questions):
                self._rendered.pack(table)

    def rendered(self, question: Question) -> str:
        """Return a question's tables in the task's format, with their context."""
        return with_context("" if self.format in ("image", "none") else self._rendered.text(question.tables), question)

    def image(self, question: AnyQuestion) -> bytes | None:
        return self._rendered.picture(question.tables) if self.format == "image" else None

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

    def worked_reply(self, worked: Worked) -> str:
        """Return the answer of a worked example, as a reply."""
        return self.setup.write_result(worked.answer, Turn(worked.question, ""))

    def remembered(self, question: AnyQuestion, turn: int, reply: Reply) -> Message:
        """Return what later turns see of a turn's reply."""
        return Message("assistant", reply.text)


def with_context(tables: str, question: Question) -> str:
    """Return the text of a question's tables, and the prose that goes with them."""
    return f"{tables}{question.context}\n\n" if question.context else tables
