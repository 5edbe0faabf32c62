"""smolagents' `CodeAgent`, in a thread, with its model and its Python both replaced by ours.

The agent blocks inside its model call. Here that call posts the prompt to a queue and waits for the reply, so
only the runtime talks to the model, and many agents' steps share a batch.
"""

import queue
import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Never

from smolagents import CodeAgent, Tool
from smolagents.local_python_executor import CodeOutput, InterpreterError, PythonExecutor
from smolagents.memory import ActionStep
from smolagents.models import ChatMessage, Model, get_clean_message_list, tool_role_conversions
from smolagents.monitoring import LogLevel

from table_evals.api import Message, SandboxError
from table_evals.benchmarks.longda.agent.config import AgentConfig
from table_evals.benchmarks.longda.agent.tools import Tools
from table_evals.dataset_builders.longda_files import SurveyFiles
from table_evals.sandbox.confinement import Sandbox
from table_evals.sandbox.process import scratch_folder
from table_evals.sandbox.session import Session

IMPORTS = [
    *(f"{package}.*" for package in ("builtins", "collections", "numpy", "pandas", "scipy", "sklearn", "statsmodels")),
    "csv", "datetime", "decimal", "fractions", "functools", "itertools", "json", "math", "operator", "os",
    "os.path", "pathlib", "random", "re", "statistics", "sys", "time", "typing",
]  # fmt: skip
# smolagents lets code touch a module only if its real name is authorised, and `os.path` is `posixpath`.
_REAL_NAMES = ["posixpath"]


class AgentPrompt(NamedTuple):
    messages: list[Message]
    stops: list[str]


class _End(BaseException):
    """Unwinds the agent's thread. smolagents would catch an `Exception`, and carry on."""


class _RelayModel(Model):
    def __init__(self, bridge: "Bridge") -> None:
        super().__init__(model_id="table-evals")
        self._bridge = bridge

    def generate(self, messages: list[Any], stop_sequences: list[str] | None = None, **_: Any) -> Any:
        flat = get_clean_message_list(messages, role_conversions=tool_role_conversions, flatten_messages_as_text=True)
        ours = [Message(getattr(entry["role"], "value", entry["role"]), entry["content"]) for entry in flat]
        return ChatMessage(role="assistant", content=self._bridge.ask(AgentPrompt(ours, stop_sequences or [])))


class _SandboxExecutor(PythonExecutor):
    def __init__(self) -> None:
        self.session: Session | None = None
        self.state: dict[str, str] = {}  # where smolagents looks for what a failed step printed

    def send_tools(self, tools: Mapping[str, Tool]) -> None:
        """The session relays to the tools itself."""

    def send_variables(self, variables: Mapping[str, Never]) -> None:
        """The agent is given none."""

    def __call__(self, code_action: str) -> Any:
        assert self.session
        try:
            step = self.session.run(code_action)
        except SandboxError as error:  # ours, and not the agent's, so it must end the run
            raise _End from error
        self.state["_print_outputs"] = step.logs
        if step.error:
            raise InterpreterError(step.error)
        return CodeOutput(output=step.value, logs=step.logs, is_final_answer=step.final)


class _DescribedTool(Tool):
    """A smolagents tool that only describes one of ours, for the system prompt."""

    output_type = "string"
    skip_forward_signature_validation = True

    def __init__(self, name: str, tools: Tools) -> None:
        super().__init__()
        self.name = name
        self.description, self.inputs = tools.describe(name)


class Bridge:
    def __init__(
        self, task: str, tools: Tools, files: SurveyFiles, config: AgentConfig, sandbox: Sandbox | None
    ) -> None:
        self._task, self._tools, self._files, self._sandbox = task, tools, files, sandbox
        self._prompts: queue.SimpleQueue[AgentPrompt | BaseException | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._python = _SandboxExecutor()
        self._agent = CodeAgent(
            tools=[_DescribedTool(name, tools) for name in config.tools],
            model=_RelayModel(self),
            executor=self._python,
            additional_authorized_imports=IMPORTS,
            max_steps=config.max_steps,
            verbosity_level=LogLevel.OFF,
            # Each step keeps a copy of the whole conversation, which nothing here reads.
            step_callbacks=[lambda step: setattr(step, "model_input_messages", None)],
        )
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        ending: BaseException | None = None
        try:
            with scratch_folder() as scratch:
                if self._sandbox:
                    sandbox = replace(self._sandbox, readable=self._files.link_into(scratch))
                    imports = IMPORTS + _REAL_NAMES
                    tools = self._tools
                    self._python.session = Session(sandbox, scratch, imports, tools.enabled(), tools.as_printed)
                try:
                    self._agent.run(self._task)
                finally:
                    if self._python.session:
                        self._python.session.close()
        except BaseException as error:
            ending = error.__cause__ if isinstance(error, _End) else error
        self._prompts.put(ending)

    def ask(self, prompt: AgentPrompt) -> str:
        self._prompts.put(prompt)
        if (reply := self._replies.get()) is None:
            raise _End from None
        return reply

    def next_prompt(self) -> AgentPrompt | None:
        """Wait while the agent's code runs. None means that the agent has finished."""
        if isinstance(found := self._prompts.get(), BaseException):
            raise found
        return found

    def reply(self, text: str) -> None:
        self._replies.put(text)

    def close(self) -> None:
        self._replies.put(None)
        if self._python.session:
            self._python.session.kill()
        self._thread.join(5)

    def steps(self) -> list[Any]:
        return [step for step in self._agent.memory.steps if isinstance(step, ActionStep)]
