"""How SciTaRC is asked: with no plan, the model's own or an expert's, and answered in words or by a program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from table_evals.api import (
    LOST,
    WAYS,
    Answer,
    Cue,
    InputError,
    Item,
    Job,
    Message,
    Method,
    Outcome,
    ProtocolOptions,
    Request,
    Run,
    Setup,
    Step,
    Steps,
    Transcript,
    Work,
    answer_in,
    code_limits,
)
from table_evals.benchmarks.scitarc import extract
from table_evals.benchmarks.scitarc.authors_prompts import AuthorsPrompts
from table_evals.dataset_builders.scitarc import PaperQuestion
from table_evals.sandbox.confinement import Sandbox, from_options
from table_evals.sandbox.process import PROGRAM_MIB, PROGRAM_SECONDS
from table_evals.sandbox.program import run_program

_CUES = {"plan": Cue("Plan:"), "language": Cue("Steps:"), "code": Cue("Program:")}  # by template


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanOutcome(Outcome):
    plan: str | None = None  # the model's own
    printed: tuple[str, str] | None = None  # a program's last line under the `paper` rules, and the `corrected` ones
    program: str | None = None  # how it ended, such as ok or timeout
    error: str | None = None


def run_reply(reply: str, sandbox: Sandbox) -> PlanOutcome:
    """Run a reply's program under each rule set."""
    theirs = extract.paper_code(reply)
    ours = extract.corrected_code(reply)
    corrected = run_program(ours, sandbox, as_main=True)
    # The rules differ in `__name__`, so one run serves both unless the program can see that name.
    is_same = theirs == ours and "__name__" not in ours and "class " not in ours
    paper = corrected if is_same else run_program(theirs, sandbox, as_main=False)
    line = extract.last_line(corrected.output) if corrected.status in ("ok", "exit") else ""
    status = corrected.status.replace("exit", "ok")
    if not ours or (status == "error" and "```" not in reply and "SyntaxError" in corrected.error):
        status = "no code"
    return PlanOutcome(
        printed=(extract.last_line(paper.output) if paper.status == "ok" else "", line),
        program="no output" if status == "ok" and not line else status,
        error=corrected.error,
    )


class PlanAndAnswer(Method[PaperQuestion]):
    """One of the six modes, by the task's `plan` and `execution`."""

    outcome = PlanOutcome
    options: ProtocolOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if self.options.follows_authors and self.prompts.overridden:
            raise InputError(f"{self.spec.name} cannot take both protocol=authors and templates of your own. Give one.")
        self._authors = AuthorsPrompts() if self.options.follows_authors else None

    @property
    def sends_raw(self) -> bool:
        return self.options.follows_authors

    @classmethod
    def obstacles(cls, setup: Setup) -> Mapping[str, str]:
        return dict.fromkeys(
            WAYS, "its tables are LaTeX with no grid, and its plans and programs are tasks of their own"
        )

    @property
    def _plans(self) -> bool:
        return self.spec.params["plan"] == "self"

    @property
    def _runs_code(self) -> bool:
        return self.spec.params["execution"] == "code"

    @property
    def training_obstacle(self) -> str:
        asks_for_more = self._plans or self._runs_code
        return "its first prompt asks for a plan or a program, and the gold is an answer" if asks_for_more else ""

    @cached_property
    def sandbox(self) -> Sandbox:
        return from_options(self.options, seconds=PROGRAM_SECONDS, mib=PROGRAM_MIB)

    def prepare(self, questions: Sequence[PaperQuestion], run: Run) -> None:
        super().prepare(questions, run)
        if self._runs_code and not run.dry:
            self.sandbox.check("import pandas")

    def signature(self) -> dict[str, object]:
        limits = code_limits(self.options, PROGRAM_SECONDS) if self._runs_code else {}
        prompts = (self._authors or self.prompts).signature
        return {**super().signature(), "prompts": prompts, **self.options.signed, **limits}

    def tables(self, question: PaperQuestion) -> str:
        return question.latex

    def _ask(self, template: str, question: PaperQuestion, plan: str | None = None) -> Request:
        tables = self.tables(question)
        plan = plan if plan and plan.strip() else ""
        text = (self._authors or self.prompts).render(template, tables=tables, question=question.asked(), plan=plan)
        message = Message("user", text, raw=True) if self._authors else Message("user", text + "\n")
        return replace(self.request("", [message], tables), cue=_CUES[template])

    def first_request(self, question: PaperQuestion) -> Request:
        if self._plans:
            return self._ask("plan", question)
        plan = question.record.plan if self.spec.params["plan"] == "gold" else None
        return self._ask(question.execution, question, plan)

    def episode(self, question: PaperQuestion, run: Run) -> Steps:
        reply = yield self.first_request(question)
        plan = None
        if self._plans:
            if reply.status in LOST:  # answering with no plan would be another mode's score
                return PlanOutcome()
            plan = extract.plan(reply.text)
            reply = yield self._ask(question.execution, question, plan)
        outcome = PlanOutcome()
        if self._runs_code and not run.dry:
            outcome = yield Work(partial(run_reply, reply.text, self.sandbox))
        return replace(outcome, plan=plan)

    def prompt_start(self, question: PaperQuestion) -> tuple[str, ...]:
        return (self.benchmark, "plan" if self._plans else question.execution)

    def job(self, question: PaperQuestion, run: Run) -> Job:
        return replace(super().job(question, run), steps=2 if self._plans else 1)

    def perfect_replies(self, question: PaperQuestion, answers: Sequence[str]) -> Sequence[str]:
        reply = answers[0]
        if self._runs_code:  # only the last line that a program prints is its answer
            reply = f"```python\nprint({' '.join(reply.split())!r})\n```"
        return ["1. Read the answer from the table.", reply] if self._plans else [reply]

    @classmethod
    def answers(cls, question: PaperQuestion, transcript: Transcript[PlanOutcome]) -> list[Answer]:
        answer = answer_in(transcript.replies)
        if question.execution != "code":
            return [answer]
        outcome = transcript.outcome
        paper, line = outcome.printed or ("", "")
        problems = [answer.problem]
        if outcome.program != "ok":
            problems.append(": ".join(filter(None, (outcome.program or "no code", outcome.error))))
        extracted = {"paper": paper, "corrected": extract.corrected_answer(line)}
        return [answer._replace(extracted=extracted, problem="; ".join(filter(None, problems)))]

    @classmethod
    def annotate(cls, items: Sequence[Item], question: PaperQuestion, transcript: Transcript[PlanOutcome]) -> None:
        (item,) = items
        if question.execution == "code":
            item.facets = {**item.facets, "program": transcript.outcome.program or "no code"}
        outcome = transcript.outcome
        steps = [] if outcome.plan is None else [Step("Plan", outcome.plan)]
        if outcome.program:
            code = extract.corrected_code(transcript.replies[-1].text)
            steps.append(Step("Program", code=code, output=(outcome.printed or ("", ""))[1], error=outcome.error or ""))
        item.steps = steps
