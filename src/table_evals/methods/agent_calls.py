"""Reads what an agent's reply asks to run, and writes that and its results back into the chat."""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from textwrap import dedent
from typing import NamedTuple

from table_evals.answers.fences import PYTHON_LABELS, SQL_LABELS, Fence, find_fences, outside
from table_evals.api import Message, Reply
from table_evals.methods.cot import has_marked_answer
from table_evals.methods.tools import TOOLS
from table_evals.runtime.tools import ToolCall, ToolFormat

_LANGUAGES = dict.fromkeys(PYTHON_LABELS, "python") | dict.fromkeys((*SQL_LABELS, "duckdb"), "sql")
_BY_NAME = {tool.name: language for language, tool in TOOLS.items()}
_BARE_QUERY = re.compile(r"(?i)(?:select|with)\s.*\bfrom\b", re.DOTALL)
# A call in a form that nobody parsed, as where a server has the wrong parser. It must not be taken for an answer.
_NAMES_A_CALL = re.compile(r"""(?:["=\]]|functions\.)run_(?:sql|python)\b|\brun_(?:sql|python)(?:[(\[{]|\s+\{)""")
_CALL_AS_JSON = re.compile(r'\W*"name":\s*"run_(?:sql|python)"')
_CUT = "the reply was cut before this call ended, so it was not run. Write a shorter one."
_UNREADABLE = (
    "the tool call could not be read. Write it again with no answer, in exactly the form that your instructions show, "
    'with any tags around it. In JSON, each text is in double quotes, and a double quote inside it is \\".'
)
_SHOWN = 200  # characters of a bad call that its error repeats


class Action(NamedTuple):
    """One thing that a reply asks to run."""

    name: str  # of the tool, as the model gave it
    code: str
    error: str = ""  # why it cannot be run
    call: ToolCall | None = None  # if it came as a native call that can be written back

    @property
    def language(self) -> str:
        return _BY_NAME[self.name]


class Actions(NamedTuple):
    """All that a reply asks to run. With none, it is the answer."""

    actions: Sequence[Action]
    text: str  # what the chat keeps of the reply


def _checked(action: Action, languages: Collection[str]) -> Action:
    if _BY_NAME.get(action.name) not in languages:
        names = " and ".join(TOOLS[language].name for language in languages)
        return action._replace(error=f"there is no tool named {action.name[:_SHOWN]!r}. You have {names}.")
    return action


def action_of(call: ToolCall, languages: Collection[str]) -> Action:
    """Return a native call's code, or an error that says how to call the tool."""
    if not call.name:
        return Action("", "", _UNREADABLE)
    action = _checked(Action(call.name, call.arguments, call=call), languages)
    if action.error:
        return action
    tool = TOOLS[action.language]
    given = call.read_arguments()
    code = (given or {}).get(tool.parameter)
    if isinstance(code, str) and code.strip():
        return action._replace(code=code)
    fault = "are no valid JSON object" if given is None else f"have no text under {tool.parameter!r}"
    example = f'{{"{tool.parameter}": "..."}}'
    return action._replace(
        error=f"the arguments {call.arguments[:_SHOWN] or '{}'} {fault}. {tool.name} takes {example}."
    )


def _is_literal(code: str) -> bool:
    """Some tasks ask for the answer as a Python list in a fence."""
    try:
        ast.literal_eval(code)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return False
    return True


def _blocks(text: str) -> list[tuple[Fence, Action]]:
    found = []
    for fence in find_fences(text):
        code = dedent(text[fence.content]).strip()
        language = "sql" if not fence.label and _BARE_QUERY.match(code) else _LANGUAGES.get(fence.label)
        if language and code and not _is_literal(code):
            found.append((fence, Action(TOOLS[language].name, code)))
    return found


def without_code(reply: str) -> str:
    """Return an answer without the blocks of code that explain it."""
    return outside(reply, [fence for fence, _ in _blocks(reply)], gap="\n\n")


def _of_blocks(
    reply: Reply, languages: Collection[str], already_run: Collection[str] | None, *, is_native: bool
) -> Actions:
    blocks = _blocks(reply.text)
    is_marked = has_marked_answer(without_code(reply.text))
    if not blocks:
        guesses_its_output = already_run is not None and _CALL_AS_JSON.match(reply.text)
        is_a_call = guesses_its_output or (not is_marked and _NAMES_A_CALL.search(reply.text))
        return Actions([Action("", "", _UNREADABLE)] if is_a_call else [], reply.text)
    last = blocks[-1][0]
    is_old = already_run is None or all(_squeezed(action.code) in map(_squeezed, already_run) for _, action in blocks)
    if (is_marked and (is_old or is_native)) or (is_old and reply.text[last.end :].strip()):
        return Actions([], reply.text)
    actions = [_checked(action, languages) for _, action in blocks]
    if reply.cut and not last.is_closed:
        actions[-1] = actions[-1]._replace(error=_CUT)
    return Actions(actions, reply.text[: last.end])  # what follows the last block is its imagined output


def _squeezed(code: str) -> str:
    return "".join(code.split()).rstrip(";")


def read_actions(
    reply: Reply, languages: Collection[str], already_run: Collection[str] | None = None, *, is_native: bool = False
) -> Actions:
    """Return a reply's native calls, or else its fenced blocks.

    Blocks only explain an answer that follows them if they were `already_run`, or with None if nothing more can be.
    So do any beside a marked answer, from a model that could have called natively.
    """
    if not reply.tool_calls:
        return _of_blocks(reply, languages, already_run, is_native=is_native)
    actions = [action_of(call, languages) for call in reply.tool_calls]
    if reply.cut:
        actions[-1] = actions[-1]._replace(error=_CUT)
    return Actions(actions, reply.text)


def _with_own_ids(calls: Sequence[ToolCall], chat: Sequence[Message]) -> list[ToolCall]:
    """APIs refuse an id that is missing or repeated, and a name with odd characters. Mistral's ids have nine."""
    taken = {call.id for message in chat for call in message.tool_calls}
    found = []
    for call in calls:
        call_id = call.id if call.id and call.id not in taken else f"call{len(taken):05}"
        taken.add(call_id)
        found.append(replace(call, id=call_id, name=re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64]))
    return found


def native_messages(
    asked: Actions, results: Sequence[str], form: ToolFormat, chat: Sequence[Message], echo: str = ""
) -> list[Message]:
    """Return a reply with its calls, and a message with each one's result. They follow `chat`."""
    calls = _with_own_ids([action.call for action in asked.actions if action.call], chat)
    answers = [
        Message("tool", result, result_of=ToolCall(call.name, id=call.id))
        for call, result in zip(calls, results, strict=True)
    ]
    if form.takes_parallel:
        return [Message("assistant", asked.text, tool_calls=tuple(calls), echo=echo), *answers]
    messages = [Message("assistant", asked.text, tool_calls=(calls[0],), echo=echo), answers[0]]
    for call, answer in zip(calls[1:], answers[1:], strict=True):
        messages += [Message("assistant", "", tool_calls=(call,)), answer]
    return messages


def as_blocks(asked: Actions) -> str:
    """Return a reply as text alone. A native call in it becomes a fenced block."""
    calls = [action for action in asked.actions if action.call]
    blocks = [f"```{_BY_NAME.get(action.name, '')}\n{action.code}\n```" for action in calls]
    return "\n\n".join(filter(None, (asked.text, *blocks))) or "(a tool call)"
