"""How LongDA is asked: a block is one episode of an agent, which reads the survey's files and runs code."""

import re
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from table_evals.answers.fences import words_and_code
from table_evals.api import (
    LOST,
    Answer,
    Cue,
    InputError,
    Item,
    Job,
    Message,
    Method,
    Metric,
    ProtocolOptions,
    Request,
    Run,
    Settings,
    Setup,
    Step,
    Steps,
    Transcript,
    Work,
    as_fallbacks,
    code_limits,
    fault,
    faults_of,
    option,
    problem_of,
    read_fraction,
    read_path,
    require,
)
from table_evals.benchmarks.longda.agent import authors
from table_evals.benchmarks.longda.agent import config as agent_config
from table_evals.benchmarks.longda.agent.outputs import RunFiles
from table_evals.benchmarks.longda.outcome import AgentOutcome
from table_evals.dataset_builders.longda import TOLERANCE, Block, SurveyCorpus
from table_evals.dataset_builders.longda_files import SurveyFiles
from table_evals.files import digest
from table_evals.sandbox.confinement import Sandbox, from_options

STEP_SECONDS = 300
AGENT_MIB = 16384
GENERATION = {"max_gen_toks": 2048, "temperature": 0.0}
_MODULES = ("smolagents", "bm25s", "pypdfium2", "docx", "statsmodels", "sklearn")


@dataclass(frozen=True, kw_only=True)
class AgentOptions(ProtocolOptions):
    """The method signs these itself, as the config file resolves them."""

    agent_config: Path | None = option(read_path, "a config file in the authors' shape", signed=False, for_tables=False)
    tolerance: float = option(read_fraction, "the relative tolerance", TOLERANCE, signed=False)


def add_cost(item: Item, steps: int, tokens: int, span: tuple[float, float]) -> None:
    """Put a block's cost on its first item."""
    item.span = span
    item.scores |= {"steps": steps, "tokens": tokens, "runtime": span[1] - span[0]}


def note_doubtful_golds(items: Sequence[Item], block: Block) -> None:
    """Say in an item's reason if its gold is known to be wrong."""
    for item, query in zip(items, block.queries, strict=True):
        if query.gold_problem:
            item.reason += f"; the gold is doubtful: {query.gold_problem}"


def _steps(outcome: AgentOutcome) -> list[Step]:
    steps = [Step("Task", outcome.task)]
    for number, step in enumerate(outcome.trace, 1):
        text, code = words_and_code(step.get("reply", ""))
        steps.append(Step(f"Step {number}", text, code, step.get("observation", ""), step.get("error", "")))
    return steps


def _answering(query_id: str, steps: Sequence[Step]) -> list[int]:
    """Return the places of the steps that name a query in a call of `answer`, or in its output, the last one first."""
    named = re.compile(rf"{re.escape(query_id)}(?!\d)")
    calls = (place for place, step in enumerate(steps) if re.search(r"\banswer\(", step.code))
    return [place for place in calls if named.search(f"{steps[place].code}\n{steps[place].output}")][::-1]


class Agent(Method[Block]):
    """smolagents' code agent, with the authors' tools."""

    metrics = (
        Metric("steps", "average", higher_is_better=False, unit="steps a block"),
        Metric("tokens", "total", higher_is_better=False),
        Metric("runtime", "time", higher_is_better=False, unit="s"),
        fault("shortened"),
    )
    outcome = AgentOutcome
    shows_tables = False
    asks_in_turns = False
    options: AgentOptions
    corpus: SurveyCorpus

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        path = self.options.agent_config
        self._config_owner = "user" if path else "ours"
        if self.options.follows_authors and not path:
            path, is_pinned = authors.config_file()
            self._config_owner = "authors" if is_pinned else "authors-unpinned"
        config = agent_config.load(path, self.options.max_steps, self.prompts.render("instructions"))
        self.config = replace(config, has_authors_tools=self.options.follows_authors)

    def defaults(self, settings: Settings) -> Settings:
        """The authors set neither a temperature nor a reply budget."""
        return as_fallbacks(settings, GENERATION) if self.options.follows_authors else settings

    def files(self, block: Block) -> SurveyFiles:
        return self.corpus.surveys.files(block.survey)

    @property
    def revision(self) -> str:
        return self.corpus.surveys.revision

    def find_files(self, questions: Sequence[Block]) -> None:
        for block in questions:
            self.files(block)

    @cached_property
    def sandbox(self) -> Sandbox:
        return from_options(self.options, seconds=STEP_SECONDS, mib=AGENT_MIB)

    def _run_files(self, run: Run) -> RunFiles:
        """The tasks of several surveys write one set of files."""
        files = run.shared.get(self.benchmark)
        if not isinstance(files, RunFiles):
            files = run.shared[self.benchmark] = RunFiles(self.options, run.model.backend.name, run.rank, run.ranks)
        return files

    def prepare(self, questions: Sequence[Block], run: Run) -> None:
        require("longda", *_MODULES, *(["rank_bm25"] if self.options.follows_authors else []))
        super().prepare(questions, run)
        if run.model.backend.reloads:
            raise InputError(
                f"{self.spec.name} cannot run with data_parallel_size above 1: lm-eval would load the model again at "
                "every step. Use `vllm serve` with local-chat-completions, or the option `shard`."
            )
        if self.config.rpm and not self.options.rpm:
            run.model.backend.seconds_between = 60 / self.config.rpm
        if not run.dry:
            self.sandbox.check("import smolagents")
            self._run_files(run).expect(questions)

    @property
    def training_obstacle(self) -> str:
        return "an agent answers it in many steps, and the data has no worked episode"

    def signature(self) -> dict[str, object]:
        own: dict[str, object] = {
            "agent": self.config.signature,
            "max_steps": self.config.max_steps,
            "tolerance": self.options.tolerance,
        }
        if self.options.follows_authors:
            own |= {**self.options.signed, "agent_config": self._config_owner}
        return {**super().signature(), **own, **code_limits(self.options, STEP_SECONDS)}

    def tables(self, question: Block) -> str:
        return ""

    def _texts(self, block: Block) -> tuple[str, dict[str, str]]:
        """Return the task prompt, and each query's part of it."""
        parts = {
            query.id: self.prompts.render(
                "query", **asdict(query), number=number, question=turn.text, has_config=self._config_owner != "ours"
            )
            for number, (query, turn) in enumerate(zip(block.queries, block.turns, strict=True), 1)
        }
        files = self.files(block)
        task = self.prompts.render(
            "task",
            queries=parts.values(),
            instructions=self.config.instructions,
            survey=files.survey,
            data=files.listed("data"),
            documents=files.listed("docs"),
        )
        return task, parts

    @property
    def cue(self) -> Cue:
        """smolagents' own examples start each step so."""
        return Cue("Thought:")

    def first_request(self, question: Block) -> Request:
        return self.request("", [Message("user", self._texts(question)[0])])

    def episode(self, question: Block, run: Run) -> Steps:
        from table_evals.benchmarks.longda.agent.episode import play

        started = yield Work(time.time, needs_cpu=False)  # work runs only once the block's turn has come
        task, parts = self._texts(question)
        sandbox = None if run.dry else self.sandbox
        files = self.files(question)
        return (yield from play(task, parts, files, self.config, sandbox, run.model, self.request, started))

    def job(self, question: Block, run: Run) -> Job:
        key = [
            self.signature(),
            run.model.backend.variant(self.settings),
            self.system_instruction,
            self._texts(question)[0],
            self.files(question).sizes(),
            run.model.window,
            self.options.reasoning,
            self.options.system_prompt,
        ]
        return replace(
            super().job(question, run),
            prefix=(*self.prompt_start(question), f"{self.corpus.questions.index(question):06}"),
            lead=None,
            steps=1 if run.dry else self.config.max_steps + 1,
            checkpoint=f"block-{digest(key, 32)}",
            finished=None if run.dry else partial(self._run_files(run).add, question),
        )

    def perfect_replies(self, question: Block, answers: Sequence[str]) -> Sequence[str]:
        pairs = zip(question.queries, answers, strict=True)
        lines = [f"answer(action='add', q_id={query.id!r}, answer={text})" for query, text in pairs]
        return ["<code>\n" + "\n".join(lines) + "\nfinal_answer('done')\n</code>"]

    @classmethod
    def answers(cls, question: Block, transcript: Transcript[AgentOutcome]) -> list[Answer]:
        # A refusal that a shorter history got past is counted as `shortened`.
        faults = [name for name in faults_of(transcript.replies) if name != "too_long"]
        if transcript.outcome.state == "too_long":
            faults.append("too_long")
        return [Answer(transcript.outcome.answer(query.id), faults=faults) for query in question.queries]

    @classmethod
    def annotate(cls, items: Sequence[Item], question: Block, transcript: Transcript[AgentOutcome]) -> None:
        outcome = transcript.outcome
        add_cost(items[0], outcome.steps, sum(transcript.tokens), outcome.span)
        steps = _steps(outcome)
        note_doubtful_golds(items, question)
        stopped = problem_of(transcript.replies[-1:]) if outcome.state in LOST else ""
        for item in items:
            item.steps = steps
            item.own_steps = _answering(item.id, steps)
            item.scores["shortened"] = float(bool(outcome.shortened))
            if stopped:
                item.reason += f"; the agent stopped early ({stopped})"
