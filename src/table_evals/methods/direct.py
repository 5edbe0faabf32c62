"""The plain way to ask: the tables and the question in one prompt, and the answer in the reply."""

import json
from collections.abc import Generator, Sequence
from difflib import get_close_matches

from table_evals.api.method import Method, Run, Setup, Steps
from table_evals.api.questions import AnyQuestion
from table_evals.api.transcripts import Outcome
from table_evals.errors import DefinitionError
from table_evals.methods.rendering import RenderedTables
from table_evals.options import Options
from table_evals.runtime.episode import Message, Reply, Request


def fenced(reference: str) -> str:
    """Return a gold answer, given as JSON text, in a fenced block."""
    return f"```json\n{reference}\n```"


def shown(answer: object) -> str:
    """Return an answer that was read from such a block, for display."""
    try:
        return json.dumps(answer, ensure_ascii=False)
    except ValueError:  # an integer of thousands of digits
        return "(too long to show)"


class Direct(Method[AnyQuestion]):
    """Shows the tables in the task's `format`, or else in the option's, and asks one turn after another.

    Its templates are `first`, which gets `tables` and `question`; `next`, which gets the `question` of a later turn;
    and `system`, which gets nothing and may be left out. A prompt that is too long is counted, and never cut.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        fixed = self.spec.params.get("format")
        self.format = Options.parse({"format": fixed}).format if fixed else self.options.format
        misspelt = get_close_matches("system", self.prompts.names, 1, 0.8)
        if misspelt and "system" not in self.prompts:
            raise DefinitionError(f"{self.benchmark} has the template `{misspelt[0]}`. Did you mean `system`?")
        self._rendered = RenderedTables(self.format)

    def signature(self) -> dict[str, object]:
        chosen = None if "format" in self.spec.params else self.format
        return {"prompts": self.prompts.signature, "format": chosen} | super().signature()

    def read_tables(self, questions: Sequence[AnyQuestion]) -> None:
        from tqdm import tqdm

        if self.format == "image":
            for question in {tuple(table.key for table in one.tables): one for one in questions}.values():
                self.image(question)
            return
        tables = {table.key: table for question in questions for table in question.tables}
        for table in tqdm(tables.values(), desc=f"{self.spec.name}: tables", unit="table", delay=2, leave=False):
            self._rendered.pack(table)

    def tables(self, question: AnyQuestion) -> str:
        tables = "" if self.format == "image" else self._rendered.text(question.tables)
        return f"{tables}{question.context}\n\n" if question.context else tables

    def image(self, question: AnyQuestion) -> bytes | None:
        return self._rendered.picture(question.tables) if self.format == "image" else None

    def first_request(self, question: AnyQuestion) -> Request:
        tables = self.tables(question)
        self.prompts.require("first", "tables", "question")
        system = self.prompts.render("system") if "system" in self.prompts else ""
        user = self.prompts.render("first", tables=tables, question=question.turns[0].text)
        image = self.image(question)
        if image:  # many vision models' templates have no system role
            return self.request("", [Message("user", "\n\n".join(filter(None, (system, user))), image)], tables)
        return self.request(system, [Message("user", user)], tables)

    def later_messages(self, question: AnyQuestion) -> list[str]:
        """Return the user's message for each turn after the first."""
        self.prompts.require("next", "question")
        return [self.prompts.render("next", question=turn.text) for turn in question.turns[1:]]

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
            reply = yield Request(messages, first.settings, first.tables)

    def episode(self, question: AnyQuestion, run: Run) -> Steps:
        yield from self.converse(question, self.first_request(question))
        return Outcome()
