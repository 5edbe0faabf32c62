"""Names the options of a run that none of its tasks takes.

It is a warning and no error, since one set of options may serve runs of several tasks.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields

from table_evals.core import registry
from table_evals.core.task import Task
from table_evals.options import CODE_METHODS, PROGRAM_METHODS, SANDBOX_OPTIONS, own_options

log = logging.getLogger(__name__)

OptionUses = Mapping[str, str]  # by an option's name: why a task has no use for it, or nothing if it has
_PROGRAMS = " or ".join(f"method={name}" for name in PROGRAM_METHODS)


def _owners(name: str) -> str:
    owners: list[str] = []
    for definition in registry.definitions():
        for option in own_options(definition.options):
            if option.name == name:
                owners += option.metadata["tasks"] or [definition.title or definition.name]
    return ", ".join(owners)


def _why_unused(name: str, task: Task) -> str:
    """Return why an option changes nothing for a task, or nothing if it may."""
    option = next((one for one in fields(task.options) if one.name == name), None)
    if option is None or (option.metadata["tasks"] and task.spec.name not in option.metadata["tasks"]):
        return f"It is for {_owners(name)}."
    runs_programs = task.options.method in PROGRAM_METHODS
    if name == "judge" and not task.definition.judging:
        return f"{task.definition.name} has a metric of its own with the name of a judge's."
    if name == "judge_prompt" and not task.options.judge:
        return "It needs the option judge."
    if name == "attempts" and not runs_programs:
        return f"It needs {_PROGRAMS}."
    if name in SANDBOX_OPTIONS and not (task.options.method in CODE_METHODS or task.spec.runs_code):
        return f"It needs {_PROGRAMS}, method=agent, or a task that runs code."
    is_agent = task.options.method == "agent"
    if name in ("tools", "tool_parser") and not is_agent:
        return "It needs method=agent."
    if name in ("max_agents", "max_steps") and not (is_agent or task.spec.runs_code):
        return "It needs method=agent, or a task that runs an agent."
    if name == "format" and not task.method.takes_format(task.spec):
        return "Their formats are fixed. Where a benchmark has several, each is a task: see `table-evals tasks`."
    return ""


def option_uses(task: Task) -> OptionUses:
    """Return what a task makes of each option that it was given."""
    return {name: _why_unused(name, task) for name in task.given}


def warn_of_unused_options(uses: Sequence[OptionUses]) -> None:
    """Name each option that some tasks were given, and none of those takes. Each task has an entry in `uses`."""
    reasons: dict[str, list[str]] = {}
    for use in uses:
        for name, reason in use.items():
            reasons.setdefault(name, []).append(reason)
    for name, by_task in reasons.items():
        if all(by_task):
            log.warning("No task of this run takes the option %s, so it changes nothing. %s", name, by_task[0])
