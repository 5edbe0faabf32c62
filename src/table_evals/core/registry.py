"""Finds every benchmark: ours, and those that other packages add through the entry-point group.

This is the only code that imports a benchmark, and it does so by name, in the same way for ours and for theirs.
"""

import logging
import pkgutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from table_evals.api.definition import Definition
from table_evals.api.tasks import Group, TaskSpec
from table_evals.errors import DefinitionError, InputError, choose
from table_evals.files import package_folder
from table_evals.options import Options, given_options, own_options

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

log = logging.getLogger(__name__)

ENTRY_POINTS = "table_evals.benchmarks"


class Listed(NamedTuple):
    """A task, with its benchmark."""

    definition: Definition
    spec: TaskSpec


@dataclass
class _Registry:
    definitions: dict[str, Definition] = field(default_factory=dict)
    plug_ins: list[str] = field(default_factory=list)  # the names of the definitions that are not ours
    broken: list[str] = field(default_factory=list)  # a sentence for each plug-in that was left out

    def add(self, new: object, *, is_ours: bool) -> None:
        if not isinstance(new, Definition):
            raise DefinitionError(f"it is a {type(new).__name__}, and must be a table_evals.api.Definition.")
        for name, other in self.definitions.items():
            taken = _names(new) & _names(other)
            if is_ours or name in self.plug_ins:  # a plug-in may not change what one of our groups means
                taken -= _shared_groups(new) & _shared_groups(other)
            if taken:
                kind, clash = min(taken)
                raise DefinitionError(f"the {kind} name {clash!r} is taken by the benchmark {name}.")
        self.definitions[new.name] = new
        if not is_ours:
            self.plug_ins.append(new.name)


def _names(definition: Definition) -> set[tuple[str, str]]:
    """Return each name that a definition takes, with its kind."""
    tasks = [task.name for task in definition.tasks] + [group.name for group in definition.groups]
    metrics = [definition.reward_name, *(spec.name for spec in definition.evaluate_metrics)]
    return {("benchmark", definition.name), *(("task", n) for n in tasks), *(("reward or metric", n) for n in metrics)}


def _shared_groups(definition: Definition) -> set[tuple[str, str]]:
    return {("task", group.name) for group in definition.groups if group.average is None}


def _ours() -> Iterator[object]:
    for found in pkgutil.iter_modules([str(package_folder("benchmarks"))]):
        yield pkgutil.resolve_name(f"{ENTRY_POINTS}.{found.name}.definition:DEFINITION")


def _entry_points() -> list["EntryPoint"]:
    from importlib.metadata import entry_points

    return sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: (entry.name, entry.value))


@cache
def _registry() -> _Registry:
    registry = _Registry()
    for definition in _ours():
        registry.add(definition, is_ours=True)
    for entry in _entry_points():
        try:
            registry.add(entry.load(), is_ours=False)
        except (Exception, SystemExit) as error:  # another package's code can fail in any way
            cause = error if isinstance(error, DefinitionError) else f"{type(error).__name__}: {error}"
            package = f" of the package {entry.dist.name}" if entry.dist else ""
            sentence = f"The plug-in {entry.name} ({entry.value}){package} is left out: {cause}"
            registry.broken.append(sentence.rstrip(".") + ". Mend it, or uninstall it.")
            log.warning("%s", registry.broken[-1])
    return registry


def forget() -> None:
    """Look for plug-ins again, as after one was installed into a running Python."""
    _registry.cache_clear()


@contextmanager
def registered(definition: Definition) -> Iterator[None]:
    """Add a definition that is not installed, for as long as the block lasts. One that is installed stays as it is."""
    registry = _registry()
    if registry.definitions.get(definition.name) is definition:
        yield
        return
    registry.add(definition, is_ours=False)
    try:
        yield
    finally:
        del registry.definitions[definition.name]
        registry.plug_ins.remove(definition.name)


def definitions() -> list[Definition]:
    """Return ours in the order of their names, and then the plug-ins'."""
    return list(_registry().definitions.values())


def plug_ins() -> list[Definition]:
    """Return the definitions that are not ours. If there is none, no benchmark is imported to find that out."""
    if not _registry.cache_info().currsize and not _entry_points():
        return []
    return [_registry().definitions[name] for name in _registry().plug_ins]


def ours() -> list[Definition]:
    """Return the definitions that come with this package."""
    return [definition for definition in definitions() if definition.name not in _registry().plug_ins]


def broken() -> list[str]:
    """Return a sentence for each plug-in that could not be loaded."""
    return list(_registry().broken)


def plug_in_of(modules: Collection[str]) -> str | None:
    """Return the name of an installed plug-in that any of these modules belongs to."""
    packages = {module.partition(".")[0] for module in modules} - {"table_evals"}
    return next((entry.name for entry in _entry_points() if entry.module.partition(".")[0] in packages), None)


def known(what: str, name: object, valid: Collection[str]) -> str:
    """Return a name that is valid. The error for any other also names the broken plug-ins, as it may be theirs."""
    try:
        return choose(what, name, valid)
    except InputError as error:
        raise InputError(" ".join([str(error), *broken()])) from None


def benchmark_of(what: str, name: str, usual: Collection[str]) -> Definition:
    """Return the benchmark that has this name, or a task of this name. The error for any other lists the `usual`."""
    if name in _registry().definitions:
        return definition(name)
    if name in tasks():
        return task(name).definition
    if name in groups():
        raise InputError(f"{name} is a group. Name one of its tasks, such as {groups()[name].members[0]}.")
    try:
        return definition(known(what, name, usual))
    except InputError as error:
        raise InputError(f"{error} The name of a task is taken too: see `table-evals tasks`.") from None


def definition(name: str) -> Definition:
    """Return the benchmark of this name."""
    found = _registry().definitions
    return found.get(name) or found[known("benchmark", name, found)]


def tasks() -> dict[str, Listed]:
    """Return every task, by name."""
    return {spec.name: Listed(found, spec) for found in definitions() for spec in found.tasks}


def task(name: str) -> Listed:
    """Return the task of this name."""
    found = tasks()
    return found[known("task", name, found)]


def own_data_task() -> Listed:
    """Return the task that reads a user's folder."""
    return next(task(found.own_data_task) for found in definitions() if found.own_data_task)


def merged_groups(given: Sequence[Definition]) -> dict[str, Group]:
    """Return some benchmarks' groups by name, each with the members that any of them adds to it.

    In a group that several share, the tasks that run code come last, since they take longest.
    """
    run_code = {task.name for found in given for task in found.tasks if task.runs_code}
    merged: dict[str, Group] = {}
    for group in (group for found in given for group in found.groups):
        if group.name in merged:
            members = sorted([*merged[group.name].members, *group.members], key=lambda name: name in run_code)
            merged[group.name] = replace(group, members=members)
        else:
            merged[group.name] = group
    return merged


def groups() -> dict[str, Group]:
    """Return every group, by name."""
    return merged_groups(definitions())


def matching(pattern: str) -> list[str]:
    """Return the tasks and groups that a name, or a pattern such as `scores_*`, matches."""
    return sorted(name for name in (*tasks(), *groups()) if fnmatchcase(name, pattern))


def option_meanings() -> dict[str, str]:
    """Return every option's name and meaning: those of all tasks, and then the benchmarks' own."""
    meanings = {option.name: [option.metadata["meaning"]] for option in fields(Options)}
    for found in definitions():
        for option in own_options(found.options):
            meanings.setdefault(option.name, []).append(f"{found.title or found.name}: {option.metadata['meaning']}")
    return {name: "; ".join(texts) for name, texts in meanings.items()}


def read_options(given: object, kind: type[Options] = Options) -> Options:
    """Return a user's options as one benchmark takes them, or by default those of all tasks.

    The options of other benchmarks are ignored. But a name that none has, or a value that none takes, is an error.
    """
    named = given_options(given)
    mine = {option.name for option in fields(kind)}
    for name in named.keys() - mine:
        known("option", name, option_meanings())
        _check_elsewhere(name, named[name])
    return kind.parse({name: value for name, value in named.items() if name in mine})


def _check_elsewhere(name: str, value: object) -> None:
    refusals = []
    for found in definitions():
        if any(option.name == name for option in own_options(found.options)):
            try:
                found.options.parse({name: value})
            except InputError as error:
                refusals.append(error)
            else:
                return
    raise refusals[0]
