"""How TableBench is asked: with its authors' prompt, as one message. A program or a chart is then run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from table_evals.api import (
    WAYS,
    Answer,
    Cue,
    Item,
    Message,
    Method,
    Outcome,
    Request,
    Run,
    Setup,
    Step,
    Steps,
    Transcript,
    Work,
    answer_in,
    code_limits,
    require,
)
from table_evals.benchmarks.tablebench import programs, rules
from table_evals.benchmarks.tablebench.programs import ProgramOutput
from table_evals.dataset_builders.tablebench import BenchQuestion

_LEAST_BUDGET = 512  # tokens. A prompt that leaves fewer is too long


@dataclass(frozen=True, slots=True, kw_only=True)
class BenchOutcome(Outcome):
    ran: Mapping[str, ProgramOutput] = field(default_factory=dict)  # by rule set, where a program was asked for


def _needs_program(question: BenchQuestion) -> bool:
    return question.golds()[0].needs_program


class ShippedPrompt(Method[BenchQuestion]):
    outcome = BenchOutcome

    @classmethod
    def obstacles(cls, setup: Setup) -> Mapping[str, str]:
        reasons = setup.spec.params["prompt"] == "TCoT"  # so that `--method cot` can run a group that has it
        ways = [way for way in WAYS if not (reasons and way == "method=cot")]
        return dict.fromkeys(ways, "it sends its authors' prompts, and each way to ask is a task of its own")

    @classmethod
    def outcome_under(cls, method: str) -> type[Outcome]:
        return super().outcome_under("direct" if method == "cot" else method)

    @property
    def training_obstacle(self) -> str:
        return "it has only test questions, and its charts need a program where the gold is a list"

    def signature(self) -> dict[str, object]:
        prompts = self.prompts.signature if self.prompts.overridden else "authors"
        return {**super().signature(), "prompts": prompts, **code_limits(self.options, programs.SECONDS)}

    def check_needs(self, questions: Sequence[BenchQuestion]) -> None:
        if any(map(_needs_program, questions)):
            require("charts", "matplotlib")

    def prepare(self, questions: Sequence[BenchQuestion], run: Run) -> None:
        least = min(self.settings["max_gen_toks"], _LEAST_BUDGET)
        run.model.check_budget({**self.settings, "max_gen_toks": least}, self.spec.name)
        if not run.dry and any(map(_needs_program, questions)):
            programs.checked_sandbox(self.options)

    def tables(self, question: BenchQuestion) -> str:
        return question.table_text

    def first_request(self, question: BenchQuestion) -> Request:
        text = self.prompts.render("first", instruction=question.instruction)
        if _needs_program(question):
            cue = Cue("Program:")
        elif self.spec.params["prompt"] == "DP":
            cue = Cue(rules.LABEL, is_one_paragraph=True, is_label=True)
        else:
            cue = Cue("Steps:")
        return replace(self.request("", [Message("user", text)], self.tables(question)), cue=cue)

    def prompt_start(self, question: BenchQuestion) -> tuple[str, ...]:
        return (*super().prompt_start(question), question.instruction.partition(question.table_text)[0])

    def episode(self, question: BenchQuestion, run: Run) -> Steps:
        """The authors' budget is as long as some models' windows, so a reply gets what its prompt leaves."""
        request = self.first_request(question)
        budget = self.settings["max_gen_toks"]
        fitting = max(budget + min(run.model.spare(request) or 0, 0), min(budget, _LEAST_BUDGET))
        reply = yield replace(request, settings={**request.settings, "max_gen_toks": fitting})
        if run.dry or not _needs_program(question):
            return BenchOutcome()
        ran = yield Work(partial(programs.run_reply, answer_in([reply]).reply, question.golds()[0], self.options))
        return BenchOutcome(ran=ran)

    @classmethod
    def answers(cls, question: BenchQuestion, transcript: Transcript[BenchOutcome]) -> list[Answer]:
        (answer,) = super().answers(question, transcript)
        return [answer._replace(extracted=transcript.outcome.ran)]

    @classmethod
    def annotate(cls, items: Sequence[Item], question: BenchQuestion, transcript: Transcript[BenchOutcome]) -> None:
        ran = transcript.outcome.ran.get("corrected")
        if ran:
            code = programs.corrected_code(transcript.replies[-1].text)
            items[0].steps = [Step("Program", code=code, output=ran.output, error=ran.error)]
