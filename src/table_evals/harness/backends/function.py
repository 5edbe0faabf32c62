"""A user's function in a model's place."""

import inspect
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from table_evals.answers import golds
from table_evals.api import Question
from table_evals.api.asking import Asking, GivenTable
from table_evals.api.response import Response
from table_evals.api.tables import DatabaseTables, FileTable, TableRef, TextTable
from table_evals.core.messages import message_text
from table_evals.core.perturbations import PerturbedTable
from table_evals.core.task import Task
from table_evals.databases.database import FileDatabase
from table_evals.databases.from_tables import Databases, Stored
from table_evals.databases.parts import DatabasePart
from table_evals.databases.schema import DatabaseRelation
from table_evals.databases.shared_files import shared_databases
from table_evals.errors import DatabaseError, InputError
from table_evals.files import JsonObject, blob_id, digest
from table_evals.harness.backends.coroutines import Coroutines, Deadlock
from table_evals.harness.backends.engine import clean_text
from table_evals.harness.backends.server.responses import calls_in
from table_evals.harness.in_process import StandIn
from table_evals.harness.tagging import tag_requests
from table_evals.options import PROGRAM_METHODS, Options
from table_evals.runtime.backend import Arguments, Backend, Call, Completion, Deliver
from table_evals.runtime.episode import Message, Request, Settings
from table_evals.runtime.tools import ToolCall
from table_evals.tables.image import data_url

log = logging.getLogger(__name__)

Function = Callable[[Asking], object]
ASYNC_CONCURRENCY = 8
_ASKED = "asked"  # the setting that holds a request's `_Tag`


class _Tag(NamedTuple):
    task: str
    question: str
    turn: int
    data: str  # a function may read what its prompt does not show, so a stored reply must depend on that too


def _is_async(function: Function) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def _name(function: object) -> str:
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def _check_arguments(function: Function) -> None:
    try:
        inspect.signature(function).bind(None)
    except TypeError as error:
        raise InputError(f"{_name(function)} must take one argument, the turn that is asked ({error}).") from None
    except ValueError:  # it is written in C, and does not tell
        pass


def _files(question: Question) -> list[Path]:
    tables = (table.plain if isinstance(table, PerturbedTable) else table for table in question.tables)
    files = [Path(table.path) for table in tables if isinstance(table, FileTable)]
    part = question.database_part()
    return [*files, part.database.path] if part and isinstance(part.database, FileDatabase) else files


class _FileState(NamedTuple):
    content: str
    changed_at: int  # tells a file that was changed and restored


def _state(path: Path) -> _FileState:
    try:
        return _FileState(blob_id(path), path.stat().st_ctime_ns)
    except OSError:
        return _FileState("missing", 0)


class FunctionLM(StandIn):
    """What lm-eval is given. `concurrency` is the number of calls at once."""

    def __init__(self, function: Function, concurrency: int | None) -> None:
        super().__init__()
        _check_arguments(function)
        self.function = function
        self.name = _name(function)
        self.concurrency = concurrency or (ASYNC_CONCURRENCY if _is_async(function) else 1)
        self.tasks: dict[str, Task] = {}
        self.contents: dict[Path, str] = {}  # of each table's file, as the data's revision names it

    def serve(self, task: Task) -> None:
        """Make a task's requests say what they ask."""
        self.tasks[task.spec.name] = task
        task.uses_settings = False
        files = {path for question in task.questions for path in _files(question)}
        self.contents |= {path: _state(path).content for path in files}

        def tag(question: Question, place: int, request: Request) -> Settings:
            turn = min(place if request.turn is None else request.turn, len(question.turns) - 1)
            data = digest([task.method.revision, task.options.perturb, task.options.seed])
            return {_ASKED: _Tag(task.spec.name, question.id, turn, data)}

        tag_requests(task.method, tag)


def _as_reply(task: Task, returned: object) -> str:
    if isinstance(returned, str):
        return returned
    text = message_text(returned)
    if text is not None:
        return text
    if golds.is_missing(returned):
        return ""
    if task.spec.runs_code or task.options.method in PROGRAM_METHODS:
        raise InputError("This task runs each reply as a program, so the function must return text.")
    value = golds.plain(returned, "The function's result")
    return task.definition.write_value(value) or ""


def _tool_calls(returned: object) -> tuple[ToolCall, ...]:
    """Return the calls in a chat message or a response of OpenAI's shape, as a dict or as its SDK's object."""
    message = returned.model_dump() if hasattr(returned, "model_dump") else returned
    if isinstance(message, dict) and isinstance(message.get("choices"), list) and message["choices"]:
        message = message["choices"][0].get("message")
    return tuple(calls_in(message)) if isinstance(message, dict) and message.get("role") == "assistant" else ()


def _as_completion(task: Task, response: Response) -> Completion:
    """Only the function knows what it sent to a model, so tokens that it does not report are none."""
    calls = _tool_calls(response.answer) if task.options.method == "agent" else ()
    text = message_text(response.answer) or "" if calls else _as_reply(task, response.answer)
    return Completion(
        text=clean_text(text),
        cut=False,
        prompt_tokens=int(response.input_tokens or 0),
        reply_tokens=int(response.output_tokens or 0),
        dollars=None if response.dollars is None else float(response.dollars),
        steps=tuple(map(tuple, response.shown_steps())) or None,
        tool_calls=calls or None,
    )


class FunctionBackend(Backend):
    template = "server"
    takes_images = True
    takes_raw = False
    has_budget = False

    def __init__(self, lm: FunctionLM, options: Options, arguments: Arguments) -> None:
        super().__init__()
        self.name = lm.name
        # A lone call is made in the user's own thread, to which a database connection or `torch.no_grad` belongs.
        self.concurrency = lm.concurrency if lm.concurrency > 1 else 0
        self._lm = lm
        self._model_id = options.model_id
        self._databases = shared_databases()
        self._coroutines = Coroutines()
        self._raised: set[type] = set()

    def identity(self) -> Any:
        """Only the user can say that a function is the same as before: its code does not show what it calls."""
        return ["function", self._model_id] if self._model_id else None

    def sent(self, settings: Settings) -> dict[str, object]:
        return {}

    def weights(self) -> dict[str, str]:
        return {"model_id": self._model_id} if self._model_id else {"function": self.name}

    def _asking(self, task: Task, tag: _Tag, call: Call, files: Mapping[Path, _FileState]) -> Asking:
        question = task.by_id[tag.question]
        texts = [turn.text for turn in question.turns]
        in_turns = task.method.asks_in_turns
        ids = question.item_ids()
        revision = f"{task.definition.name} {task.method.revision}"
        revision += f" {[state.changed_at for state in files.values()]}"  # a table read during an edit is not kept
        part = question.database_part()
        return Asking(
            id=ids[min(tag.turn, len(ids) - 1)] if in_turns else question.id,
            task=tag.task,
            text=texts[tag.turn] if in_turns else "\n".join(texts),
            earlier=texts[: tag.turn] if in_turns else [],
            context=question.context,
            messages=list(map(chat_message, call.messages)),
            database=part.database.address if part else None,
            dialect=part.database.dialect if part else None,
            files=question.input_files(),
            _read_tables=partial(given_tables, question.tables, self._databases, revision),
        )

    def _result(self, asking: Asking) -> object:
        returned = self._lm.function(asking)
        return self._coroutines.result(returned) if inspect.isawaitable(returned) else returned

    def _complete(self, call: Call) -> Completion:
        """A function reads its tables when it likes, so its reply counts only if they are the run's throughout."""
        tag = _Tag(*call.settings[_ASKED])
        task = self._lm.tasks[tag.task]
        files = {path: _state(path) for path in _files(task.by_id[tag.question])}
        changed = [path for path, state in files.items() if state.content != self._lm.contents[path]]
        if not changed:
            completion = self._call(task, self._asking(task, tag, call, files))
            changed = [path for path, state in files.items() if _state(path) != state]
        if changed:
            return Completion(refusal="failed", error=f"{changed[0]} was changed during the run", own_fault=True)
        return completion

    def _call(self, task: Task, asking: Asking) -> Completion:
        started = perf_counter()
        try:
            returned = self._result(asking)
            seconds = perf_counter() - started
            response = returned if isinstance(returned, Response) else Response(returned)
            completion = _as_completion(task, response)
        except (Deadlock, DatabaseError):
            raise
        except Exception as error:  # the user's code can fail in any way
            seconds = perf_counter() - started
            if type(error) not in self._raised:
                self._raised.add(type(error))
                log.warning(
                    "%s failed on %s. Others of this kind are only counted.", self.name, asking.id, exc_info=True
                )
            cause = clean_text(f"{type(error).__name__}: {error}")
            return Completion(refusal="failed", error=cause, own_fault=True, seconds=round(seconds, 6))
        return replace(completion, seconds=round(seconds, 6))

    def generate(self, calls: Sequence[Call], deliver: Deliver) -> None:
        for call in calls:
            self.pace()
            deliver(call, self._complete(call))


def given_tables(tables: Sequence[TableRef], databases: Databases, revision: str) -> list[GivenTable]:
    """Return a question's tables. `revision` names their data."""
    if any(isinstance(table, TextTable) for table in tables):
        return [GivenTable(f"table {number}", "", None) for number in range(1, len(tables) + 1)]
    if len(tables) == 1 and isinstance(tables[0], DatabaseTables):  # each is read only if its frame is asked for
        part = tables[0].part
        read = partial(_stored_relation, databases, revision, part)
        return [GivenTable(one.name, one.comment, partial(read, one)) for one in part.with_rows]
    stored = databases.tables({f"{revision} {table.key}": table.typed_tables for table in tables})
    return [
        GivenTable(table.name, table.title, partial(stored.__getitem__, place)) for place, table in enumerate(stored)
    ]


def _stored_relation(databases: Databases, revision: str, part: DatabasePart, relation: DatabaseRelation) -> Stored:
    return databases.tables({f"{revision} {part.key} {relation.name}": partial(part.typed_tables, [relation])})[0]


def chat_message(message: Message) -> JsonObject:
    """Return a message as OpenAI's API takes it."""
    if not message.image:
        return {"role": message.role, "content": message.content}
    picture = {"type": "image_url", "image_url": {"url": data_url(message.image)}}
    return {"role": message.role, "content": [picture, {"type": "text", "text": message.content}]}
