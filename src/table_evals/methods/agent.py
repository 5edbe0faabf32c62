"""`method=agent`: the model runs SQL and Python, sees their output, and goes on until it answers in its own words."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from table_evals.api import (
    Answer,
    Cue,
    Item,
    Message,
    Model,
    Prompts,
    Question,
    Reply,
    Request,
    Run,
    Steps,
    Transcript,
    Work,
    Worked,
)
from table_evals.api.prompts import AGENT_TEMPLATES
from table_evals.core.docs import to_doc
from table_evals.databases.statements import parsed
from table_evals.files import digest, package_folder
from table_evals.methods import agent_outcome
from table_evals.methods.agent_calls import Action, Actions, as_blocks, native_messages, read_actions
from table_evals.methods.agent_outcome import AgentTurn, Ending, ToolAgentOutcome, ToolUse
from table_evals.methods.conversation import Conversation
from table_evals.methods.cot import as_final_answer, has_marked_answer
from table_evals.methods.execution import changed_golds
from table_evals.methods.tools import DEFAULT_STEPS, TOOLS, Toolbox, ToolResult, rows_text
from table_evals.methods.typed_prompts import TypedPrompts, note_first_rows
from table_evals.methods.worked import WORKED
from table_evals.options import signed_options
from table_evals.runtime.tools import ToolFormat, tool_call
from table_evals.sandbox.runners import ProgramExit, Script

NO_STEPS_LEFT = "it was not run, as no runs of code are left for this question."
_USUAL_STEP = 512  # tokens kept free for each call and its output
_LEFT_OUT = "[This output is left out, to fit the context window.]"


def _ending(reply: Reply, asked: Actions) -> Ending:
    if reply.status != "ok":
        return "no reply"
    is_answered = not asked.actions or (bool(reply.tool_calls) and has_marked_answer(reply.text))
    return "answered" if is_answered else "out of steps"


class _Episode:
    """One item's chat, from its first request to its last answer."""

    def __init__(self, agent: "ToolAgent", question: Question, request: Request, toolbox: Toolbox, run: Run) -> None:
        self.shortened = 0  # requests that were sent again with less
        self._agent = agent
        self._request = request
        self._chat = list(request.messages)
        self._toolbox = toolbox
        self._is_dry = run.dry
        self._form = agent.tool_format
        self._outputs: list[int] = []  # the places in the chat of those that are still whole
        self._already_run: set[str] = set()
        self._key = agent.key_of(question)  # it grows with each call, so that a stored result has the same past

    def add_question(self, text: str) -> None:
        self._chat.append(Message("user", text))

    def _leave_out_outputs(self) -> bool:
        """Drop the older half of the tools' outputs. Return false if none is left to drop."""
        count = (len(self._outputs) + 1) // 2
        for place in self._outputs[:count]:
            self._chat[place] = replace(self._chat[place], content=_LEFT_OUT)
        del self._outputs[:count]
        return count > 0

    def _result(self, action: Action) -> Generator[Work, Any, ToolResult]:
        if action.error:
            return ToolResult(error=action.error)
        self._key = digest([self._key, action.name, action.code], 32)
        stored = yield Work(partial(self._run, action), key=f"tool {self._key}")
        result = msgspec.convert(stored, ToolResult)
        self._key = digest([self._key, result.text], 32)
        self._toolbox.remember(action.code, result)
        self._already_run.add(action.code)
        return result

    def _run(self, action: Action) -> object:
        return msgspec.to_builtins(self._toolbox.run(action.language, action.code))

    def turn(self, number: int) -> Generator[Request | Work, Any, AgentTurn]:
        """Play one turn. Once its calls are used up, the model is told so, and gets one more reply."""
        most = self._agent.max_steps
        uses: list[ToolUse] = []
        requests = 0
        while True:
            reply: Reply = yield replace(self._request, messages=tuple(self._chat), turn=number)
            requests += 1
            if reply.status == "too_long" and self._leave_out_outputs():
                self.shortened += 1
                continue
            has_steps = len(uses) < most
            already_run = self._already_run if has_steps else None
            asked = read_actions(reply, self._agent.languages, already_run, is_native=self._form is not None)
            if reply.status != "ok" or self._is_dry or not asked.actions or not has_steps:
                break
            results = []
            for action in asked.actions:
                if len(uses) == most:
                    results.append(ToolResult(error=NO_STEPS_LEFT).text)
                    continue
                result = yield from self._result(action)
                results.append(result.text)
                use = ToolUse(request=requests - 1, tool=action.name, code=action.code)
                uses.append(replace(use, output=result.output, error=result.error, seconds=result.seconds))
            if len(uses) >= most:
                results[-1] += f"\n\n{self._agent.last_words}"
            added = self._agent.exchange(asked, results, self._chat, reply.echo)
            self._outputs += [len(self._chat) + place for place, one in enumerate(added) if one.role != "assistant"]
            self._chat += added
        ending = _ending(reply, asked)
        self._chat.append(Message("assistant", reply.text if ending == "answered" else "(no answer)"))
        return AgentTurn(requests=requests, uses=uses, ending=ending)


class ToolAgent(TypedPrompts):
    """A model with a tool template calls its tools natively, and any other writes fenced blocks."""

    name = "agent"
    cue = Cue("Steps:")
    outcome = ToolAgentOutcome

    def __init__(self, method: Conversation[Any]) -> None:
        super().__init__(method)
        self.languages = self.options.tools
        self.max_steps = self.options.max_steps or DEFAULT_STEPS
        self._tools = tuple(TOOLS[language] for language in self.languages)
        self._own_prompts = Prompts(AGENT_TEMPLATES, package_folder("prompts") / AGENT_TEMPLATES, self.options.prompts)
        self._model: Model | None = None

    @property
    def language(self) -> str:
        return "sql" if "sql" in self.languages else "python"

    @property
    def scripts(self) -> Sequence[Script]:
        return ["queries" if language == "sql" else "notebook" for language in self.languages]

    @property
    def tool_format(self) -> ToolFormat | None:
        """How the model calls its tools, or None for fenced blocks. With no model, as for a trainer, natively."""
        form = self._model.native_tools.format(self._tools) if self._model else ToolFormat()
        cannot_show_examples = form and self.options.shots and not form.shows_calls
        return None if cannot_show_examples else form

    def prepare(self, questions: Sequence[Question], run: Run) -> None:
        self._model = run.model
        run.model.native_tools.format(self._tools)  # a fault in the template or the parser is found now
        super().prepare(questions, run)

    def signature(self) -> dict[str, object]:
        form = self.tool_format
        return {
            **super().signature(),
            "agent_prompts": self._own_prompts.signature,
            "tools": "+".join(self.languages),
            "max_steps": self.max_steps,
            "tool_calls": "-".join(filter(None, ("native", form.parser_name))) if form else "fenced",
        }

    def key_of(self, question: Question) -> str:
        """Return what two items share if the same calls give them the same results, wherever their files lie."""
        method = self.method
        options = self.options
        data = [dict(method.spec.params), method.revision, signed_options(options), to_doc(method.benchmark, question)]
        return digest([data, options.perturb, options.seed, options.code_timeout, options.code_memory], 32)

    # Prompts

    def _instruction(self, question: Question, task: str = "", form: str = "") -> str:
        part = question.database_part()
        return self._own_prompts.render(
            "agent",
            task=task,
            form=form,
            dialect=part.database.engine if part else "SQLite",
            tools=self.languages,
            has_files=bool(question.input_files()),
            max_steps=self.max_steps,
            is_native=self.tool_format is not None,
        )

    @property
    def last_words(self) -> str:
        """What follows the result of a turn's last call."""
        return self._own_prompts.render("last")

    def exchange(
        self, asked: Actions, results: Sequence[str], chat: Sequence[Message], echo: str = ""
    ) -> list[Message]:
        """Return the messages that a reply's calls and their results add to a chat."""
        form = self.tool_format
        if form and all(action.call for action in asked.actions):
            return native_messages(asked, results, form, chat, echo)
        outputs = [self._own_prompts.render("output", output=result) for result in results]
        return [Message("assistant", as_blocks(asked)), Message("user", "\n\n".join(outputs))]

    def worked_reply(self, worked: Worked) -> str:
        return as_final_answer(self.method.worked_reply(worked))

    def right_reply(self, question: Question, turn: int, answer: str) -> str:
        return as_final_answer(answer)

    def _worked_exchange(self, worked: Worked, chat: Sequence[Message]) -> list[Message]:
        tool = TOOLS[self.language]
        code = worked.sql if self.language == "sql" else f"{worked.python}\nprint(answer)"
        cells = worked.answer.cells
        if self.language == "sql":
            tree = parsed(code, "sqlite")
            columns = [one.output_name or one.sql("sqlite") for one in tree.selects] if tree else []
            output = rows_text(ProgramExit(status="ok", columns=columns, rows=worked.answer.rows))
        else:
            output = str(cells[0] if len(cells) == 1 else cells)
        action = Action(tool.name, code, call=tool_call(tool.name, {tool.parameter: code}))
        return self.exchange(Actions([action], ""), [output], chat)

    def opening(self, question: Question, tables: str) -> Request:
        """Each solved example makes one call before its answer."""
        request = super().opening(question, tables)
        examples = iter(self.setup.answering.worked or WORKED)
        messages: list[Message] = []
        for message in request.messages:
            if message.role == "assistant":
                messages += self._worked_exchange(next(examples), messages)
            messages.append(message)
        if self.tool_format:
            messages[-1] = replace(messages[-1], tools=self._tools)
        return replace(request, messages=tuple(messages), tools=self._tools)

    # Episodes

    def _reserve(self, question: Question, window: int | None) -> int:
        return min(len(question.turns) * self.max_steps * _USUAL_STEP, (window or 0) // 4)

    def episode(self, question: Question, run: Run) -> Steps:
        """A later turn sees all that the earlier ones did, and has their variables."""
        request, fit = self._fitted(question, run.model)
        turns = []
        changed: list[str] = []
        with closing(Toolbox(self.executor, question)) as toolbox:
            episode = _Episode(self, question, request, toolbox, run)
            for number, text in enumerate([None, *self.later_messages(question)]):
                if text is not None:
                    episode.add_question(text)
                turns.append((yield from episode.turn(number)))
                if question.has_live_golds() and not run.dry:
                    changed += yield Work(partial(changed_golds, question, [number]))
        return ToolAgentOutcome(
            turns=turns,
            shortened=episode.shortened,
            rows_shown=fit.rows_shown,
            guessed_header=self._has_guessed_header(question),
            changed_golds=changed if any(changed) else (),
        )

    # Transcripts

    @classmethod
    def answers(cls, question: Question, transcript: Transcript[ToolAgentOutcome]) -> list[Answer]:
        return agent_outcome.answers(question, transcript)

    @classmethod
    def annotate(cls, items: Sequence[Item], question: Question, transcript: Transcript[ToolAgentOutcome]) -> None:
        agent_outcome.annotate(items, question, transcript)
        note_first_rows(items, transcript.outcome)
