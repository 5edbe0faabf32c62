"""`method=python`, and what `method=sql` shares with it: the model writes a program, whose result is the answer."""

import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from table_evals.answers.averages import mean
from table_evals.api import (
    Answer,
    Cue,
    Item,
    Message,
    Model,
    Outcome,
    ProgramResult,
    Question,
    Reply,
    Request,
    Run,
    Settings,
    Step,
    Steps,
    TableRef,
    Transcript,
    Work,
    Worked,
    answer_in,
    code_limits,
)
from table_evals.databases.from_tables import Databases, Sources, Stored
from table_evals.databases.shared_files import shared_databases
from table_evals.errors import DamagedField
from table_evals.methods import program_text, schemas
from table_evals.methods.conversation import Conversation, with_context
from table_evals.methods.instructed import Instructed
from table_evals.sandbox.confinement import from_options
from table_evals.sandbox.process import PROGRAM_MIB, PROGRAM_SECONDS
from table_evals.sandbox.runners import ProgramExit, Runners, Script

PROGRAM_TOKENS = 1024  # the least reply budget
FIRST_ROWS = (20, 10, 5, 3)  # of tables that do not fit: the most of these that do
LONGEST_WHOLE = 100_000  # characters of tables that are shown whole, where the context window is not known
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


@dataclass(frozen=True, slots=True, kw_only=True)
class ProgramOutcome(Outcome):
    turns: Sequence[TurnOutcome] = ()


class Executed(NamedTuple):
    ending: ProgramExit
    changed_gold: str = ""  # where the gold's own query gave another result at that moment


class _Solved(NamedTuple):
    outcome: TurnOutcome
    reply: Reply
    result: ProgramResult | None = None
    changed_gold: str = ""


class Programs(Instructed):
    """Shows each table's schema and rows. A program that fails is shown its error, and may be written again."""

    outcome = ProgramOutcome
    language: ClassVar[program_text.Language]
    script: ClassVar[Script]
    needs: ClassVar[str]  # a line that must run in the sandbox

    def __init__(self, method: Conversation[Any]) -> None:
        super().__init__(method)
        self._described = lru_cache(maxsize=8)(self._describe)

    @classmethod
    def generation(cls, settings: Settings) -> Settings:
        return {**settings, "max_gen_toks": max(settings.get("max_gen_toks", 0), PROGRAM_TOKENS), "until": []}

    @property
    def task(self) -> str:
        return " ".join(filter(None, (super().task, self.setup.answering.result)))

    def signature(self) -> dict[str, object]:
        return {**super().signature(), "attempts": self.options.attempts, **code_limits(self.options, PROGRAM_SECONDS)}

    def worked_reply(self, worked: Worked) -> str:
        return f"```{self.name}\n{worked.sql if self.name == 'sql' else worked.python}\n```"

    # Tables

    @cached_property
    def _databases(self) -> Databases:
        return shared_databases()

    def _sources(self, tables: Sequence[TableRef]) -> Sources:
        """A file can change between two runs in one process, and the revision then does."""
        return {f"{self.method.benchmark} {self.method.revision} {table.key}": table.typed_tables for table in tables}

    def _stored(self, question: Question) -> list[Stored]:
        return self._databases.tables(self._sources(question.tables))

    def read_tables(self, questions: Sequence[Question]) -> None:
        for table in self.method.each_table(questions):
            self._databases.tables(self._sources([table]))

    def _describe(self, tables: tuple[Stored, ...], most_rows: int | None) -> str:
        return schemas.described(self.prompts, self.name, tables, self.method.format, most_rows)

    def _shown(self, question: Question, most_rows: int | None) -> str:
        return with_context(self._described(tuple(self._stored(question)), most_rows), question)

    def _row_limits(self, question: Question, window: int | None) -> Iterator[int | None]:
        """Yield how many rows might be shown, the most first. None is all. A cell takes at least a token."""
        if self.method.format == "none":
            yield None
            return
        stored = self._stored(question)
        cells = sum(table.size * len(table.columns) for table in stored)
        fewer = [rows for rows in FIRST_ROWS if any(rows < table.size for table in stored)]
        may_fit = cells < (window or LONGEST_WHOLE) and (window or len(self._shown(question, None)) <= LONGEST_WHOLE)
        if may_fit or not fewer:
            yield None
        yield from fewer

    def tables(self, question: Question) -> str:
        return self._shown(question, next(self._row_limits(question, None)))

    def tables_sent(self, question: Question, outcome: Outcome) -> str:
        return self._shown(question, outcome.rows_shown)

    def _fitted(self, question: Question, model: Model) -> tuple[Request, Outcome]:
        """Room is kept for the later turns and attempts. If nothing leaves that, each request stands on its own."""
        later_steps = len(question.turns) - 1 + self.options.attempts - 1
        reserve = later_steps * (min(self.method.settings["max_gen_toks"], _USUAL_PROGRAM) + _USUAL_FEEDBACK)
        for most_rows in self._row_limits(question, model.window):
            request = self.opening(question, self._shown(question, most_rows))
            spare = model.spare(request)
            if spare is None or spare >= reserve:
                break
        return request, Outcome(rows_shown=most_rows)

    # Programs

    def _runners(self, run: Run, files: Sequence[Path] = ()) -> Runners:
        """All tasks of a run share the sandbox's processes. Those that can read a user's `files` are apart."""
        key = " ".join([self.script, *map(str, files)])
        runners = run.shared.get(key)
        if not isinstance(runners, Runners):
            sandbox = from_options(self.options, seconds=PROGRAM_SECONDS, mib=PROGRAM_MIB)
            sandbox = replace(sandbox, readable=[self._databases.folder, *files])
            sandbox.check(self.needs)
            runners = run.shared[key] = run.ending.enter_context(closing(Runners(sandbox, self.script)))
        return runners

    def prepare(self, questions: Sequence[Question], run: Run) -> None:
        if not run.dry:
            self._runners(run)

    def _execute(self, code: str, question: Question, runners: Runners) -> ProgramExit:
        file = self._databases.file(self._sources(question.tables))
        return runners.run(code, file, schemas.variables(self._stored(question)))

    def _work(self, code: str, question: Question, turn: int, run: Run) -> Generator[Work, Any, Executed]:
        """Run a program, away from the thread that feeds the model."""
        ending = yield Work(partial(self._execute, code, question, self._runners(run)))
        return Executed(ending)

    def _attempt(
        self, question: Question, turn: int, reply: Reply, number: int, run: Run
    ) -> Generator[Work, Any, _Solved]:
        if reply.status != "ok" or run.dry:
            return _Solved(TurnOutcome(attempts=number, program="no reply"), reply)
        code = program_text.find_program(reply.text, self.language, is_cut=reply.cut)
        if not code:
            error = "the reply was cut before a program ended" if reply.cut else "the reply holds no program"
            return _Solved(TurnOutcome(attempts=number, program="no code", error=error), reply)
        ending, changed_gold = yield from self._work(code, question, turn, run)
        if ending.status != "ok":
            return _Solved(TurnOutcome(attempts=number, program=ending.status, error=ending.error), reply)
        result = ProgramResult(ending.rows, ending.columns, ending.keyed)
        status = "empty" if all(cell is None for cell in result.cells) else "ok"
        asked = question.turns[turn]
        written = self.setup.write_result(result.in_words(asked.gold.strip('[]{}" ')), asked)
        return _Solved(TurnOutcome(attempts=number, program=status, result=written), reply, result, changed_gold)

    def _feedback(self, template: str, solved: _Solved) -> str:
        shown = "" if solved.result is None else json.dumps(solved.result.as_json(), ensure_ascii=False)
        if len(shown) > _LONGEST_FEEDBACK:
            shown = shown[:_LONGEST_FEEDBACK] + "..."
        error = solved.outcome.error.rstrip(".") or "there was no reply"
        return self.prompts.render(template, result=shown, error=error, language=self.name)

    def _solve(
        self, question: Question, turn: int, request: Request, run: Run
    ) -> Generator[Request | Work, Any, _Solved]:
        """Ask one turn, and return its last attempt."""
        for number in range(1, self.options.attempts + 1):
            reply = yield request
            solved = yield from self._attempt(question, turn, reply, number, run)
            if not solved.outcome.error:
                break
            again = (Message("assistant", reply.text), Message("user", self._feedback("retry", solved)))
            request = replace(request, messages=request.messages + again)
        return solved

    def _has_guessed_header(self, question: Question) -> bool:
        return any(table.header_is_guessed for table in self._stored(question))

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

    # Transcripts

    @classmethod
    def answers(cls, question: Question, transcript: Transcript[ProgramOutcome]) -> list[Answer]:
        turns = transcript.outcome.turns
        counts = [solved.attempts for solved in turns]
        if len(turns) != len(question.turns) or min(counts) < 1 or sum(counts) != len(transcript.replies):
            raise DamagedField("steps", "they are not the attempts of its turns")
        replies = iter(transcript.replies)
        found = []
        for solved in turns:
            written = answer_in([next(replies) for _ in range(solved.attempts)])
            problem = written.problem or (solved.error and f"{solved.program}: {solved.error}")
            found.append(written._replace(reply=solved.result, said=written.reply, problem=problem))
        return found

    @classmethod
    def _steps(cls, transcript: Transcript[ProgramOutcome]) -> list[list[Step]]:
        """Return each turn's attempts. Only the last one's error is logged with its outcome."""
        replies = iter(transcript.replies)
        by_turn = []
        for turn, solved in enumerate(transcript.outcome.turns, 1):
            steps = []
            for attempt in range(1, solved.attempts + 1):
                reply = next(replies)
                code = program_text.find_program(reply.text, cls.language, is_cut=reply.cut)
                title = f"Turn {turn}, attempt {attempt}" if transcript.outcome.turns[1:] else f"Attempt {attempt}"
                step = Step(title, "" if code else reply.text, code or "", solved.result, solved.error)
                is_last = attempt == solved.attempts
                steps.append(step if is_last else step._replace(output="", error="It failed, and was asked again."))
            by_turn.append(steps)
        return by_turn

    @classmethod
    def annotate(cls, items: Sequence[Item], question: Question, transcript: Transcript[ProgramOutcome]) -> None:
        outcome = transcript.outcome
        for item, (_, by_turn) in zip(items, question.items(cls._steps(transcript)), strict=True):
            item.steps = [step for steps in by_turn for step in steps]
        for item, (_, turns) in zip(items, question.items(outcome.turns), strict=True):
            first_trouble = next((solved.program for solved in turns if solved.program != "ok"), "ok")
            item.facets = {**item.facets, "program": first_trouble}
            item.scores["attempts"] = mean(solved.attempts for solved in turns)
            item.scores["truncated"] = float(outcome.rows_shown is not None)
            if outcome.rows_shown is not None:
                item.reason += f"; the prompt showed the first {outcome.rows_shown} rows of each table"


class Python(Programs):
    name = "python"
    cue = Cue("Program:")
    language = program_text.PYTHON
    script = "frames"
    needs = "import pandas, sqlite3"
