"""The plain way to ask: the tables and the question in one prompt, and the answer in the reply."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from table_evals.api import (
    WAYS,
    Answer,
    AnyQuestion,
    Item,
    Message,
    Model,
    Outcome,
    Question,
    Reply,
    Request,
    Run,
    Settings,
    Setup,
    Steps,
    TaskSpec,
    TextTable,
    Transcript,
    Work,
)
from table_evals.methods.agent import ToolAgent
from table_evals.methods.conversation import Conversation
from table_evals.methods.cot import ChainOfThought
from table_evals.methods.execution import changed_golds
from table_evals.methods.programs import Python, Sql
from table_evals.methods.strategy import Strategy

STRATEGIES = {strategy.name: strategy for strategy in (Strategy, ChainOfThought, Sql, Python, ToolAgent)}
_NEED_CELLS = ("method=sql", "method=python", "method=agent", "perturb")
_NEED_TEXT = ("method=sql", "method=python", "method=agent", "shots")


class Direct(Conversation[AnyQuestion]):
    """Shows the tables in the task's `format`, or else in the option's, and asks one turn after another.

    Its templates are `first`, which gets `tables` and `question`; `next`, which gets the `question` of a later turn;
    and `system`, which gets nothing and may be left out. A prompt that is too long is counted, and never cut.

    With it, a task takes the options `method`, `shots` and `perturb`. A subclass keeps them if it changes its prompts
    through `system_text`, `first_text` and `later_messages`.
    """

    def __init__(self, setup: Setup) -> None:
        strategy = STRATEGIES[setup.options.method]
        super().__init__(replace(setup, generation=strategy.generation(setup.generation)))
        self._guessed: dict[str, bool] = {}  # by a table's key
        self.asking_strategy = strategy(self)
        self.asking_strategy.choose_examples()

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
            found["shots"] = "format=none shows no table"
        if setup.options.runs_sql and any(question.database_part() for question in setup.corpus.questions):
            found["perturb"] = f"method={setup.options.method} queries its database as it is"
        tables = [table for question in setup.corpus.questions for table in question.tables]
        if any(question.input_files() for question in setup.corpus.questions):
            found |= {way: "its data is in files, which only an agent reads" for way in WAYS if way != "method=agent"}
        elif not tables or any(isinstance(table, TextTable) for table in tables):
            found |= dict.fromkeys(_NEED_CELLS, "its tables are text, with no grid of cells")
        for name in cls._overrides("tables", "image"):
            found |= dict.fromkeys((*_NEED_CELLS, "shots"), f"its method has its own `{name}`")
        for name in cls._overrides("first_request", "converse", "episode", "answers"):
            found |= dict.fromkeys(WAYS, f"its method has its own `{name}`")
        return found

    def defaults(self, settings: Settings) -> Settings:
        return self.asking_strategy.generation(super().defaults(settings))

    def signature(self) -> dict[str, object]:
        own = {
            "prompts": self.prompts.signature,
            "format": self.format if self.takes_format(self.spec) else None,
            "examples": self.asking_strategy.examples_signature,
        }
        return own | super().signature() | self.asking_strategy.signature()

    def prepare(self, questions: Sequence[AnyQuestion], run: Run) -> None:
        super().prepare(questions, run)
        self.asking_strategy.prepare(questions, run)

    # Prompts

    def read_tables(self, questions: Sequence[AnyQuestion]) -> None:
        self.asking_strategy.read_tables(questions)

    def tables(self, question: Question) -> str:
        return self.asking_strategy.tables(question)

    def tables_sent(self, question: AnyQuestion, outcome: Outcome) -> str:
        return self.asking_strategy.tables_sent(question, outcome)

    def example_tables(self, question: AnyQuestion) -> Sequence[str]:
        return [example.tables for example in self.asking_strategy.examples(question)]

    def first_request(self, question: AnyQuestion) -> Request:
        return self.asking_strategy.opening(question, self.tables(question))

    # Episodes

    def fitted(self, question: AnyQuestion, model: Model) -> tuple[Request, Outcome]:
        """Return the first request, and what was cut to make it fit. By default nothing is."""
        return self.first_request(question), Outcome()

    def converse(self, question: AnyQuestion, first: Request) -> Generator[Request, Reply, None]:
        """Send `first`, and then each later turn, with the conversation so far."""
        messages = first.messages
        later = self.asking_strategy.later_messages(question)
        reply = yield first
        for turn, text in enumerate(later):
            messages += (self.remembered(question, turn, reply), Message("user", text))
            reply = yield replace(first, messages=messages)

    def _has_guessed_header(self, question: AnyQuestion) -> bool:
        """Only a perturbation needs to know where the header ends."""
        for table in question.tables if self.options.perturb != "none" else ():
            if table.key not in self._guessed:
                self._guessed[table.key] = any(grid.header_is_guessed for grid in table.grids())
        return any(self._guessed.get(table.key) for table in question.tables)

    def episode(self, question: AnyQuestion, run: Run) -> Steps:
        own = self.asking_strategy.episode(question, run)
        if own is not None:
            return (yield from own)
        first, outcome = self.fitted(question, run.model)
        yield from self.converse(question, first)
        is_live = question.has_live_golds() and not run.dry
        # A user's function may have read the data as it is now, and not as it was when the run began.
        changed = (yield Work(partial(changed_golds, question, range(len(question.turns))))) if is_live else ()
        guessed = self._has_guessed_header(question)
        return replace(outcome, guessed_header=guessed, changed_golds=changed if any(changed) else ())

    # Transcripts

    @classmethod
    def outcome_under(cls, method: str) -> type[Outcome]:
        if method not in STRATEGIES:
            return super().outcome_under(method)
        return STRATEGIES[method].outcome or cls.outcome

    @classmethod
    def answers(cls, question: AnyQuestion, transcript: Transcript[Any]) -> list[Answer]:
        return STRATEGIES[transcript.method].answers(question, transcript)

    @classmethod
    def annotate_all(cls, items: Sequence[Item], question: AnyQuestion, transcript: Transcript[Any]) -> None:
        super().annotate_all(items, question, transcript)
        STRATEGIES[transcript.method].annotate(items, question, transcript)
