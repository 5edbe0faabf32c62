"""`method=direct`, which is also the base of the option's other values."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from table_evals.api import (
    Answer,
    DatabaseTables,
    Item,
    Message,
    Method,
    Outcome,
    Question,
    Request,
    Run,
    Settings,
    Steps,
    Transcript,
    Worked,
)
from table_evals.methods.conversation import Conversation
from table_evals.methods.examples import Examples, FewShot, worked_examples

log = logging.getLogger(__name__)


class Strategy:
    """One value of the option `method`, at work for one task. This one asks with the benchmark's own prompts.

    `Direct` holds a strategy, and passes on to it what the option changes. Its class methods read a transcript.
    """

    name: ClassVar[str] = "direct"
    outcome: ClassVar[type[Outcome] | None] = None  # what its own `episode` returns

    def __init__(self, method: Conversation[Any]) -> None:
        self.method = method
        self.setup = method.setup
        self.options = method.options
        self._examples: Examples | None = None

    @classmethod
    def generation(cls, settings: Settings) -> Settings:
        """Return a task's default generation settings, as this strategy needs them."""
        return settings

    def signature(self) -> dict[str, object]:
        """Return the fields that it adds to the task's signature."""
        return {}

    def prepare(self, questions: Sequence[Question], run: Run) -> None:
        """Start what its episodes need, so that a fault is found before the first request."""
        tables = (table for question in questions for table in question.tables)
        if self.method.format != "none" and any(isinstance(table, DatabaseTables) for table in tables):
            log.warning(
                "Without method=sql, each prompt holds every row of the database, and a query is no answer. To have "
                "the model write queries, choose method=sql or agent."
            )

    # Tables

    def read_tables(self, questions: Sequence[Question]) -> None:
        """Read these questions' tables now."""
        self.method.render_all(questions)

    def tables(self, question: Question) -> str:
        """Return a question's tables as its prompt shows them, before any cut."""
        return self.method.rendered(question)

    def tables_sent(self, question: Question, outcome: Outcome) -> str:
        """Return them as an episode with this outcome sent them."""
        return self.method.tables(question)

    # Solved examples

    def choose_examples(self) -> None:
        """Draw the task's examples, if the option `shots` asks for any."""
        if self.options.shots:
            worked = worked_examples(self.setup, self.method.tables, self.worked_reply)
            self._examples = Examples(self.setup, self.example_questions(), self.method.tables, worked)

    def example_questions(self) -> Sequence[Question]:
        """Return the questions that may be shown as examples."""
        training = self.setup.answering.training
        questions = training(self.setup.spec, self.options) if training else ()
        return questions or self.setup.corpus.questions

    def worked_reply(self, worked: Worked) -> str:
        """Return the reply that a worked example shows."""
        return self.method.worked_reply(worked)

    def examples(self, question: Question) -> Sequence[FewShot]:
        """Return the solved examples that come before a question."""
        return self._examples.before(question) if self._examples else ()

    @property
    def examples_signature(self) -> str | None:
        return self._examples.signature if self._examples else None

    # Prompts

    def system_text(self, question: Question) -> str:
        return self.method.system_text(question)

    def first_text(self, question: Question, tables: str, asked: str) -> str:
        return self.method.first_text(question, tables, asked)

    def later_messages(self, question: Question) -> list[str]:
        return self.method.later_messages(question)

    def opening(self, question: Question, tables: str) -> Request:
        """Return the first request, with this text as its tables."""
        method = self.method
        system = self.system_text(question)
        user = self.first_text(question, tables, question.asked())
        image = method.image(question)
        if image:  # many vision models' templates have no system role
            return method.request("", [Message("user", "\n\n".join(filter(None, (system, user))), image)], tables)
        examples = self.examples(question)
        messages = []
        for example in examples:
            messages.append(Message("user", self.first_text(question, example.tables, example.asked)))
            messages.append(Message("assistant", example.reply))
        request = method.request(system, [*messages, Message("user", user)], tables, method.glue)
        return replace(request, example_tables=[one.tables for one in examples]) if examples else request

    def episode(self, question: Question, run: Run) -> Steps | None:
        """Return an episode of its own, or None to ask one turn after another."""
        return None

    # Training

    def right_reply(self, question: Question, turn: int, answer: str) -> str | None:
        """Return a reply that gives a turn's right `answer`, or None if the data has none of this kind."""
        return answer

    def solved_turn(self, question: Question, turn: int, answer: str, next_text: str) -> list[Message]:
        """Return a turn's right reply, and the message that follows it."""
        return [Message("assistant", self.right_reply(question, turn, answer) or answer), Message("user", next_text)]

    # Transcripts

    @classmethod
    def answers(cls, question: Question, transcript: Transcript[Any]) -> list[Answer]:
        """Return an answer for each turn."""
        return Method.answers(question, transcript)

    @classmethod
    def annotate(cls, items: Sequence[Item], question: Question, transcript: Transcript[Any]) -> None:
        """Add to a question's scored items what only the strategy knows."""
