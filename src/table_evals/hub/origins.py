"""Leads from a training row back to its question, so that a reward or an environment can run code on its tables."""

import json
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from table_evals.api import Definition, Question, TaskSpec
from table_evals.core import registry
from table_evals.core.task import Task
from table_evals.errors import InputError
from table_evals.files import check_version
from table_evals.methods import Direct
from table_evals.methods.typed_prompts import TypedPrompts
from table_evals.options import own_options

ORIGIN = "table_evals"  # the column, or the key of verl's `extra_info`. Rows of `method=direct` have none
_FORMAT_VERSION = 1
_OF_ALL_TASKS = ("method", "tools", "max_steps", "perturb", "seed")  # a row never chooses the sandbox or its limits


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    """The task that a row was made from."""

    format: int
    benchmark: str
    task: str
    params: dict[str, str]
    options: dict[str, object]
    revision: str

    @property
    def method(self) -> str:
        return str(self.options.get("method"))


def _recorded(definition: Definition, options: Mapping[str, object]) -> dict[str, object]:
    """Return those of the options that an origin holds."""
    names = {*_OF_ALL_TASKS, *(option.name for option in own_options(definition.options))}
    return {name: value for name, value in options.items() if name in names}


def origin_of(task: Task) -> str:
    """Return the column's value for a task's rows. A trainer's workers may have another working folder."""
    options = _recorded(task.definition, task.given)
    paths = {name: getattr(task.options, name) for name in options}
    options |= {name: str(path.resolve()) for name, path in paths.items() if isinstance(path, Path)}
    origin = Origin(
        format=_FORMAT_VERSION,
        benchmark=task.definition.name,
        task=task.spec.name,
        params=dict(task.spec.params),
        options=options,
        revision=task.method.revision,
    )
    return json.dumps(msgspec.to_builtins(origin), sort_keys=True)


def read_origin(value: object) -> Origin | None:
    """Return a row's origin, or None if it has none."""
    if not isinstance(value, str) or not value:
        return None
    try:
        origin = msgspec.json.decode(value, type=Origin)
    except msgspec.DecodeError as error:
        raise InputError(f"The column `{ORIGIN}` must be as `load_dataset` gave it: {error}.") from None
    check_version(origin.format, _FORMAT_VERSION, f"The column `{ORIGIN}`")
    return origin


class OpenTask(NamedTuple):
    """A task whose code can be run."""

    strategy: TypedPrompts
    by_item: Mapping[str, Question]

    def question(self, item_id: object) -> Question:
        if str(item_id) not in self.by_item:
            name = self.strategy.method.spec.name
            raise InputError(f"{name} has no item with the id {item_id!r}. Keep all columns that `load_dataset` gave.")
        return self.by_item[str(item_id)]


class OpenTasks:
    """Loads each task once. Its sandboxes end when nothing holds it any more. Any thread may use it."""

    def __init__(self, options: Mapping[str, object]) -> None:
        """`options` take the place of the rows' own, as where the data has moved."""
        self._options = options
        self._tasks: dict[str, OpenTask] = {}
        self._shared: dict[str, object] = {}
        self._ending = ExitStack()
        self._lock = threading.Lock()
        weakref.finalize(self, self._ending.close)

    def of_origin(self, origin: Origin) -> OpenTask:
        return self.get(repr(origin), partial(self._load, origin))

    def _load(self, origin: Origin) -> Task:
        definition = registry.definition(origin.benchmark)
        options = _recorded(definition, origin.options)
        options |= {name: value for name, value in self._options.items() if name not in ("split", "method")}
        task = Task(definition, TaskSpec(origin.task, origin.params), options)
        if task.method.revision != origin.revision:
            raise InputError(
                f"The data of {origin.task} is not the data that these rows were made from, so their code would run on "
                "other tables. Make the rows again with `load_dataset`, or give the right folder as data=FOLDER."
            )
        return task

    def get(self, key: str, load: Callable[[], Task]) -> OpenTask:
        """Return the task under this key, which `load` gives the first time."""
        with self._lock:
            if key not in self._tasks:
                task = load()
                assert isinstance(task.method, Direct) and isinstance(task.method.asking_strategy, TypedPrompts)
                strategy = task.method.asking_strategy
                strategy.executor.start(strategy.scripts, task.questions, self._shared, self._ending)
                by_item = {item_id: question for question in task.questions for item_id in question.item_ids()}
                self._tasks[key] = OpenTask(strategy, by_item)
            return self._tasks[key]

    def rest(self) -> None:
        """End the sandboxes' processes. They start again when they are needed."""
        with self._lock:
            for task in self._tasks.values():
                task.strategy.executor.rest()


class Rollouts(AbstractContextManager["Rollouts"], ABC):
    """An environment of ours, as a reward knows it. Leaving it ends its rollout and its sandboxes' processes."""

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...
