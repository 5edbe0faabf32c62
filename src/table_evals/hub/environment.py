"""`table_evals.environment`: an agent's tools for a trainer. They are those of `method=agent`, in the same sandbox."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Self

from table_evals.core import registry
from table_evals.errors import InputError
from table_evals.hub.datasets import task_of
from table_evals.hub.origins import ORIGIN, OpenTask, OpenTasks, Rollouts, read_origin
from table_evals.methods.agent import NO_STEPS_LEFT, ToolAgent
from table_evals.methods.agent_calls import action_of
from table_evals.methods.tools import TOOLS, Toolbox, ToolResult
from table_evals.options import TOOLS as LANGUAGES
from table_evals.runtime.tools import tool_call

log = logging.getLogger(__name__)


class _Shared:
    """What the environments of one factory have in common."""

    def __init__(self, name: str, options: Mapping[str, object]) -> None:
        self.name = name
        self.options = options
        self.languages = registry.read_options(options).tools
        self.tasks = OpenTasks(options)
        self._has_warned = False

    def task(self, row: Mapping[str, object]) -> OpenTask:
        """Return the task that a row was made from, or else the environment's own."""
        origin = read_origin(row.get(ORIGIN))
        if origin is None:
            if "data" not in self.options and registry.benchmark_of("task", self.name, ()).own_data_task == self.name:
                raise InputError('This row does not say where its tables are. Load the rows with method="agent".')
            options = {**self.options, "method": "agent"}
            return self.tasks.get("", partial(task_of, self.name, None, str(options.pop("split", "all")), options))
        if origin.method != "agent":
            raise InputError(f'These rows were made with method={origin.method}. Load them with method="agent".')
        promised = registry.read_options({"tools": origin.options.get("tools")}).tools
        if promised != self.languages and not self._has_warned:
            self._has_warned = True
            log.warning("The rows' prompts name other tools. Give `load_dataset` and `environment` the same `tools`.")
        return self.tasks.of_origin(origin)


class Environment(Rollouts):
    """One rollout at a time. Calling it gives another, so it is its own factory.

    TRL offers each public method but `reset` to the model, so it has no others.
    """

    def __init__(self, shared: _Shared) -> None:
        self._shared = shared
        self._agent: ToolAgent | None = None
        self._toolbox: Toolbox | None = None
        self._calls = 0

    def __call__(self) -> Self:
        return type(self)(self._shared)

    def __reduce__(self) -> tuple[object, ...]:
        """Another process loads the task for itself."""
        return partial(environment, self._shared.name, **self._shared.options), ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_rollout()
        self._shared.tasks.rest()

    def _end_rollout(self) -> None:
        if self._toolbox:
            self._toolbox.close()
        self._toolbox = None

    def reset(self, **row: object) -> None:
        """Start a rollout on a row of `load_dataset`. Its prompt is whole already, so nothing is added to that."""
        self._end_rollout()
        task = self._shared.task(row)
        assert isinstance(task.strategy, ToolAgent)
        self._agent = task.strategy
        self._toolbox = Toolbox(task.strategy.executor, task.question(row.get("id")))
        self._calls = 0

    def _run(self, language: str, code: object) -> str:
        if not (self._agent and self._toolbox):
            raise InputError("Call reset(**row) before a tool, so that it knows which tables to run on.")
        self._calls += 1
        if self._calls > self._agent.max_steps:
            return ToolResult(error=NO_STEPS_LEFT).text
        tool = TOOLS[language]
        action = action_of(tool_call(tool.name, {tool.parameter: code}), self._agent.languages)
        result = ToolResult(error=action.error) if action.error else self._toolbox.run(language, action.code)
        self._toolbox.remember(action.code, result)
        return f"{result.text}\n\n{self._agent.last_words}" if self._calls == self._agent.max_steps else result.text


# TRL makes each tool's schema from its docstring. A return annotation would add a field that evaluation does not send.


class SqlEnvironment(Environment):
    def run_sql(self, query: str):  # type: ignore[no-untyped-def]
        """Run one SQL query on the tables, and return its rows.

        Args:
            query: The SQL query to run.
        """
        return self._run("sql", query)


class PythonEnvironment(Environment):
    def run_python(self, code: str):  # type: ignore[no-untyped-def]
        """Run Python on the tables, and return what it prints.

        Args:
            code: The Python code to run.
        """
        return self._run("python", code)


class TableEnvironment(PythonEnvironment, SqlEnvironment):
    """It has both tools."""


_KINDS = {("sql",): SqlEnvironment, ("python",): PythonEnvironment, LANGUAGES: TableEnvironment}


def environment(name: str, **options: object) -> Environment:
    """Return an environment for TRL's `environment_factory`, with `reset(**row)`, `run_sql` and `run_python`.

    `name` is a task's or a benchmark's, and `options` are a task's, such as `tools`, `max_steps` and `code_timeout`.
    Its rows come from `load_dataset(..., trainer="trl", method="agent")`.
    """
    options = registry.benchmark_of("task", name, registry.tasks()).with_defaults(options)
    if options.get("method", "agent") != "agent":
        raise InputError(
            "An environment is for method=agent. Under the other methods, the reward is all that is needed."
        )
    shared = _Shared(name, options)
    return _KINDS[shared.languages](shared)
