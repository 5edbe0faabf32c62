"""A method is a way to ask a model a question. `table_evals.methods` has the ones that any benchmark can use."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Generic

from table_evals.api.answering import Answering, ProgramResult
from table_evals.api.faults import answer_in
from table_evals.api.prompts import Prompts
from table_evals.api.questions import AnyQuestion, Corpus, Turn
from table_evals.api.scores import Answer, Item, Metric
from table_evals.api.tasks import TaskSpec
from table_evals.api.transcripts import Outcome, Transcript, to_json
from table_evals.errors import DamagedField, InputError
from table_evals.options import Options, signed_options
from table_evals.runtime.episode import Cue, Episode, Job, Message, Request, Settings, Work
from table_evals.runtime.model import Model
from table_evals.runtime.settings import normalise

# Yields a `Request` and receives a `Reply`, or yields `Work` and receives its result, as often as it needs.
Steps = Generator[Request | Work, Any, Outcome]
# The options that only some tasks can take.
WAYS = ("method=cot", "method=sql", "method=python", "method=agent", "shots", "perturb")


@dataclass
class Run:
    """What the tasks of one run share."""

    model: Model
    rank: int = 0
    ranks: int = 1
    dry: bool = False  # only prompts are wanted: no program may run
    shared: dict[str, object] = field(default_factory=dict)  # by benchmark: whatever its tasks have in common
    ending: ExitStack = field(default_factory=ExitStack)  # closes what they have opened, once all episodes are over


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    """What a method is given for one task."""

    benchmark: str
    spec: TaskSpec
    options: Options
    corpus: Corpus[Any]
    prompts: Prompts
    generation: Settings
    answering: Answering
    write_gold: Callable[[str], str]  # these two write a reply in the benchmark's form
    write_result: Callable[[ProgramResult, Turn], str]


class Method(ABC, Generic[AnyQuestion]):
    """Turns one task's questions into episodes. A subclass needs `tables`, `first_request` and `episode`.

    Its class methods read a transcript. They get no task, since a sample log is scored again without the data.
    """

    metrics: ClassVar[Sequence[Metric]] = ()  # the counts and costs that `annotate` adds
    outcome: ClassVar[type[Outcome]] = Outcome  # what `episode` returns
    shows_tables: ClassVar[bool] = True  # false if the model must find its tables by itself
    asks_in_turns: ClassVar[bool] = True  # false if the first prompt holds all of a question's turns

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.benchmark = setup.benchmark
        self.spec = setup.spec
        self.options = setup.options
        self.corpus: Corpus[AnyQuestion] = setup.corpus
        self.prompts = setup.prompts
        self.configure(setup.generation, None)

    @classmethod
    def obstacles(cls, setup: Setup) -> Mapping[str, str]:
        """Return why a task cannot take each of the `WAYS` that it cannot."""
        return dict.fromkeys(WAYS, "it has a method of its own")

    @classmethod
    def takes_format(cls, spec: TaskSpec) -> bool:
        """Say whether the option `format` changes a task's prompts."""
        return False

    def defaults(self, settings: Settings) -> Settings:
        """Return a task's default generation settings under its options, before the user's `--gen_kwargs`."""
        return settings

    @property
    def training_obstacle(self) -> str:
        """Why the gold is not a right reply to `first_request`, or nothing if it is."""
        return ""

    @property
    def sends_raw(self) -> bool:
        """Whether its messages are `raw`, for the signature."""
        return False

    def configure(self, settings: Settings, system_instruction: str | None) -> None:
        """Take the generation settings and the system instruction, as lm-eval's flags have left them."""
        self.settings = normalise(settings)
        self.system_instruction = system_instruction

    @property
    def revision(self) -> str:
        """The data, as the signature names it."""
        return self.corpus.revision

    def signature(self) -> dict[str, object]:
        """Return all that changes the scores, beyond the model, the data and the options of every task."""
        return {"prompts": self.prompts.signature, **signed_options(self.options), **self.corpus.signed}

    def check_needs(self, questions: Sequence[AnyQuestion]) -> None:
        """Refuse questions that need a package which is missing. It is called before the model is loaded."""

    def find_files(self, questions: Sequence[AnyQuestion]) -> None:
        """Fetch or check what only these questions need. It gets all of a run's, of every shard and rank."""

    def prepare(self, questions: Sequence[AnyQuestion], run: Run) -> None:
        """Find every fault that can be found before the first request. It gets this process's questions."""
        run.model.check_budget(self.settings, self.spec.name)
        if questions and not run.model.backend.takes_images and self.image(questions[0]):
            raise InputError(f"{self.spec.name} shows images. Use --model hf-multimodal, vllm-vlm or a chat API.")
        self.read_tables(questions)

    def read_tables(self, questions: Sequence[AnyQuestion]) -> None:
        """Render these questions' tables now, so that one which cannot be read stops a run before its first request."""

    # Prompts

    @abstractmethod
    def tables(self, question: AnyQuestion) -> str:
        """Return the question's tables as its prompt shows them, before any cut."""

    def tables_sent(self, question: AnyQuestion, outcome: Outcome) -> str:
        """Return them as an episode with this outcome sent them, before any cut in their middle."""
        return self.tables(question)

    def example_tables(self, question: AnyQuestion) -> Sequence[str]:
        """Return the tables of each solved example in the question's prompt."""
        return ()

    def image(self, question: AnyQuestion) -> bytes | None:
        """Return the picture that the first prompt shows, if any."""
        return None

    @abstractmethod
    def first_request(self, question: AnyQuestion) -> Request:
        """Return the first prompt, which a dataset has in `messages`."""

    @property
    def cue(self) -> Cue | None:
        """What ends each prompt of a base model. None if the prompts can be continued as they are."""
        return Cue("Answer:")

    def request(self, system: str, messages: Sequence[Message], tables: str = "", glue: str = "\n\n") -> Request:
        """Return a request with the task's settings. Give the `tables` inside a message, so that no log holds them."""
        system = "\n\n".join(filter(None, (self.system_instruction, system)))
        opening = [Message("system", system)] if system else []
        return Request((*opening, *messages), self.settings, tables, glue, cue=self.cue)

    # Episodes

    @abstractmethod
    def episode(self, question: AnyQuestion, run: Run) -> Steps:
        """Ask the question. Never call the model: yield each request, and the runtime batches, stores and counts it."""

    def job(self, question: AnyQuestion, run: Run) -> Job:
        """Return the episode with what the scheduler must know. Questions on the same tables run together."""
        start = self.prompt_start(question)
        keys = [table.key for table in question.tables]
        return Job(
            start=partial(self._logged_episode, question, run),
            prefix=(*start, *keys),
            lead=(*start, *keys[:1]),
            steps=len(question.turns),
        )

    def sample_job(self, question: AnyQuestion, run: Run, sample: int) -> Job:
        """Return the job of one sample, under the option `repeats`. Only the first one's reaches `finished`."""
        job = self.job(question, run)
        checkpoint = job.checkpoint and f"{job.checkpoint}-{sample}"
        return replace(job, sample=sample, checkpoint=checkpoint, finished=None if sample else job.finished)

    def prompt_start(self, question: AnyQuestion) -> tuple[str, ...]:
        """Return a key that two questions share if their prompts are the same up to their tables."""
        return (self.benchmark, *map(str, self.spec.params.values()))

    def _logged_episode(self, question: AnyQuestion, run: Run) -> Episode:
        outcome = yield from self.episode(question, run)
        return to_json(outcome)

    def perfect_replies(self, question: AnyQuestion, answers: Sequence[str]) -> Sequence[str]:
        """Return a reply to each request of an episode that gives these answers, for the contract test."""
        return answers

    # Transcripts

    @classmethod
    def outcome_under(cls, method: str) -> type[Outcome]:
        """Return the type of an episode's outcome under this value of the option `method`."""
        if method != "direct":
            raise DamagedField("method", f"{method!r} is none of this benchmark's")
        return cls.outcome

    @classmethod
    def answers(cls, question: AnyQuestion, transcript: Transcript[Any]) -> list[Answer]:
        """Return an answer for each turn. By default each reply is one."""
        if len(transcript.replies) != len(question.turns):
            raise DamagedField("steps", f"there are {len(transcript.replies)} for {len(question.turns)} turns")
        return [answer_in([reply]) for reply in transcript.replies]

    @classmethod
    def annotate(cls, items: Sequence[Item], question: AnyQuestion, transcript: Transcript[Any]) -> None:
        """Add to a question's scored items what only the method knows: its `metrics`, a facet, or steps."""

    @classmethod
    def annotate_all(cls, items: Sequence[Item], question: AnyQuestion, transcript: Transcript[Any]) -> None:
        """Call `annotate`, and add what the option `method` brings. A benchmark overrides `annotate`, not this."""
        cls.annotate(items, question, transcript)


def code_limits(options: Options, seconds: float) -> Mapping[str, object]:
    """Return the signature's fields for a method that runs a model's code, by default for this long."""
    return {"code_timeout": f"{options.code_timeout or seconds:g}", "code_memory": options.code_memory}
