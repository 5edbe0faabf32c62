"""`method=sql` and `method=python`: the model writes a program, whose result is the answer."""

import json
from abc import abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

from table_evals.answers.averages import mean
from table_evals.api import (
    Answer,
    Cue,
    Item,
    Message,
    Outcome,
    ProgramResult,
    Question,
    Reply,
    Request,
    Run,
    Step,
    Steps,
    Transcript,
    Work,
    Worked,
    answer_in,
)
from table_evals.methods import program_text
from table_evals.methods.execution import Executed
from table_evals.methods.turns import replies_by_turn
from table_evals.methods.typed_prompts import TypedPrompts, note_first_rows
from table_evals.sandbox.runners import ProgramExit, Script

_USUAL_PROGRAM = 384  # tokens kept free for each earlier program of a conversation
_USUAL_FEEDBACK = 128  # and for its result or its error
_LONGEST_FEEDBACK = 300  # characters of a result that the next turn sees


@dataclass(frozen=True, slots=True, kw_only=True)
class TurnOutcome:
    """How one turn ended."""

    attempts: int  # the requests that it took
    program: str  # ok, empty, error, time-out, limit, too large, no output, no code or no reply
    error: str = ""
    result: str = ""  # written as a reply, in the benchmark's form
    earlier_errors: Sequence[str] = ()  # of the attempts before the last. A log of version 3 has none


@dataclass(frozen=True, slots=True, kw_only=True)
class ProgramOutcome(Outcome):
    turns: Sequence[TurnOutcome] = ()


class _Solved(NamedTuple):
    outcome: TurnOutcome
    reply: Reply
    result: ProgramResult | None = None
    changed_gold: str = ""


def _as_feedback(result: object) -> str:
    shown = json.dumps(result, ensure_ascii=False)
    return shown if len(shown) <= _LONGEST_FEEDBACK else shown[:_LONGEST_FEEDBACK] + "..."


class Programs(TypedPrompts):
    """A program that fails is shown its error, and may be written again."""

    outcome = ProgramOutcome
    syntax: ClassVar[program_text.Language]

    @property
    def language(self) -> str:
        return self.name

    @property
    def task(self) -> str:
        return " ".join(filter(None, (super().task, self.setup.answering.result)))

    def signature(self) -> dict[str, object]:
        fields = super().signature()
        return {"method_prompts": fields["method_prompts"], "attempts": self.options.attempts} | fields

    def worked_reply(self, worked: Worked) -> str:
        return f"```{self.name}\n{worked.sql if self.name == 'sql' else worked.python}\n```"

    def _reserve(self, question: Question, window: int | None) -> int:
        later_steps = len(question.turns) - 1 + self.options.attempts - 1
        return later_steps * (min(self.method.settings["max_gen_toks"], _USUAL_PROGRAM) + _USUAL_FEEDBACK)

    # Programs

    @abstractmethod
    def execute(self, code: str, question: Question, turn: int) -> Executed:
        """Run the program that answers a turn."""

    def written(self, ending: ProgramExit, question: Question, turn: int) -> str:
        """Return a program's result as a reply, in the benchmark's form."""
        result = ProgramResult(ending.rows, ending.columns, ending.keyed)
        asked = question.turns[turn]
        return self.setup.write_result(result.in_words(asked.gold.strip('[]{}" ')), asked)

    def _attempt(
        self, question: Question, turn: int, reply: Reply, number: int, run: Run
    ) -> Generator[Work, Any, _Solved]:
        if reply.status != "ok" or run.dry:
            return _Solved(TurnOutcome(attempts=number, program="no reply"), reply)
        code = program_text.find_program(reply.text, self.syntax, is_cut=reply.cut)
        if not code:
            error = "the reply was cut before a program ended" if reply.cut else "the reply holds no program"
            return _Solved(TurnOutcome(attempts=number, program="no code", error=error), reply)
        ending, changed_gold = yield Work(partial(self.execute, code, question, turn))
        if ending.status != "ok":
            return _Solved(TurnOutcome(attempts=number, program=ending.status, error=ending.error), reply)
        result = ProgramResult(ending.rows, ending.columns, ending.keyed)
        status = "empty" if all(cell is None for cell in result.cells) else "ok"
        written = self.written(ending, question, turn)
        return _Solved(TurnOutcome(attempts=number, program=status, result=written), reply, result, changed_gold)

    def _feedback(self, template: str, solved: _Solved) -> str:
        shown = "" if solved.result is None else _as_feedback(solved.result.as_json())
        error = solved.outcome.error.rstrip(".") or "there was no reply"
        return self.prompts.render(template, result=shown, error=error, language=self.name)

    def _solve(
        self, question: Question, turn: int, request: Request, run: Run
    ) -> Generator[Request | Work, Any, _Solved]:
        """Ask one turn, and return its last attempt."""
        errors: list[str] = []
        for number in range(1, self.options.attempts + 1):
            reply = yield request
            solved = yield from self._attempt(question, turn, reply, number, run)
            solved = solved._replace(outcome=replace(solved.outcome, earlier_errors=tuple(errors)))
            if not solved.outcome.error:
                break
            errors.append(solved.outcome.error)
            again = (Message("assistant", reply.text), Message("user", self._feedback("retry", solved)))
            request = replace(request, messages=request.messages + again)
        return solved

    def episode(self, question: Question, run: Run) -> Steps:
        """A later turn sees each earlier turn's last program and its result, and none of the failed attempts."""
        request, fit = self._fitted(question, run.model)
        turns = [(yield from self._solve(question, 0, replace(request, turn=0), run))]
        for turn, text in enumerate(self.later_messages(question), 1):
            feedback = self._feedback("result", turns[-1])
            added = (Message("assistant", turns[-1].reply.text), Message("user", f"{feedback}\n\n{text}"))
            request = replace(request, messages=request.messages + added, turn=turn)
            turns.append((yield from self._solve(question, turn, request, run)))
        changed = [solved.changed_gold for solved in turns]
        return ProgramOutcome(
            turns=[solved.outcome for solved in turns],
            rows_shown=fit.rows_shown,
            guessed_header=self._has_guessed_header(question),
            changed_golds=changed if any(changed) else (),
        )

    # Training

    def right_reply(self, question: Question, turn: int, answer: str) -> str | None:
        """A program that only repeated the gold would teach a model to ignore its tables."""
        query = question.gold_query(turn) if self.name == "sql" else ""
        return f"```sql\n{query}\n```" if query else None

    def solved_turn(self, question: Question, turn: int, answer: str, next_text: str) -> list[Message]:
        if self.right_reply(question, turn, answer):
            rows = json.loads(question.turns[turn].gold)
            is_rows = isinstance(rows, list) and all(isinstance(row, list) for row in rows)
            shown = _as_feedback(ProgramResult(rows).as_json() if is_rows else rows)
            result = self.prompts.render("result", result=shown, error="", language=self.name)
            next_text = f"{result}\n\n{next_text}"
        return super().solved_turn(question, turn, answer, next_text)

    def result_of(self, reply: str, question: Question, turn: int) -> str | None:
        """Run a reply's program, for a reward. Return its result as a reply, or None if it gave none."""
        code = program_text.find_program(reply, self.syntax)
        ending = self.execute(code, question, turn).ending if code else None
        return self.written(ending, question, turn) if ending and ending.status == "ok" else None

    # Transcripts

    @staticmethod
    def _turns(question: Question, transcript: Transcript[ProgramOutcome]) -> list[tuple[TurnOutcome, list[Reply]]]:
        """Return how each turn ended, with the reply of each attempt."""
        turns = transcript.outcome.turns
        by_turn = replies_by_turn(question, transcript.replies, [solved.attempts for solved in turns], "attempts")
        return list(zip(turns, by_turn, strict=True))

    @classmethod
    def answers(cls, question: Question, transcript: Transcript[ProgramOutcome]) -> list[Answer]:
        found = []
        for solved, replies in cls._turns(question, transcript):
            written = answer_in(replies)
            problem = written.problem or (solved.error and f"{solved.program}: {solved.error}")
            found.append(written._replace(reply=solved.result, said=written.reply, problem=problem))
        return found

    @classmethod
    def _steps(cls, question: Question, transcript: Transcript[ProgramOutcome]) -> list[list[Step]]:
        """Return each turn's attempts."""
        by_turn = []
        for turn, (solved, replies) in enumerate(cls._turns(question, transcript), 1):
            errors = dict(enumerate(solved.earlier_errors, 1))
            steps = []
            for attempt, reply in enumerate(replies, 1):
                code = program_text.find_program(reply.text, cls.syntax, is_cut=reply.cut)
                title = f"Turn {turn}, attempt {attempt}" if transcript.outcome.turns[1:] else f"Attempt {attempt}"
                step = Step(title, "" if code else reply.text, code or "", solved.result, solved.error)
                error = errors.get(attempt, "It failed, and was asked again.")
                steps.append(step if attempt == solved.attempts else step._replace(output="", error=error))
            by_turn.append(steps)
        return by_turn

    @classmethod
    def annotate(cls, items: Sequence[Item], question: Question, transcript: Transcript[ProgramOutcome]) -> None:
        outcome = transcript.outcome
        for item, (_, by_turn) in zip(items, question.items(cls._steps(question, transcript)), strict=True):
            item.steps = [step for steps in by_turn for step in steps]
        for item, (_, turns) in zip(items, question.items(outcome.turns), strict=True):
            first_trouble = next((solved.program for solved in turns if solved.program != "ok"), "ok")
            item.facets = {**item.facets, "program": first_trouble}
            item.scores["attempts"] = mean(solved.attempts for solved in turns)
        note_first_rows(items, outcome)


class Python(Programs):
    name = "python"
    cue = Cue("Program:")
    syntax = program_text.PYTHON

    @property
    def scripts(self) -> Sequence[Script]:
        return ["frames"]

    def execute(self, code: str, question: Question, turn: int) -> Executed:
        return Executed(self.executor.program(code, question))


class Sql(Programs):
    """A query runs on the question's database, or else on a typed copy of its tables."""

    name = "sql"
    cue = Cue("Query:")
    syntax = program_text.SQL

    @property
    def scripts(self) -> Sequence[Script]:
        return ["queries"]

    def execute(self, code: str, question: Question, turn: int) -> Executed:
        return self.executor.query(code, question, turn)
