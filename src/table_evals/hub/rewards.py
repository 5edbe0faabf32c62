"""`table_evals.reward`: the `corrected` scores as reward functions.

They touch no disk and no network, except to run the program of a row that was made with `method=sql` or `python`,
or one that a benchmark itself asks for.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

from table_evals.answers import golds
from table_evals.answers.thinking import visible
from table_evals.api import Answer, Definition, Reply
from table_evals.api.datasets import Columns
from table_evals.core import registry
from table_evals.core.grading import checked_score, given_to
from table_evals.errors import InputError
from table_evals.hub.completions import assistants_words
from table_evals.hub.origins import ORIGIN, OpenTasks, Rollouts, read_origin
from table_evals.methods.agent_calls import read_actions, without_code
from table_evals.methods.programs import Programs
from table_evals.options import PROGRAM_METHODS, TOOLS

_GOLD_NAMES = ("reference", "references", "ground_truths", "ground_truth", "solution", "answer")
_REPLY_NAMES = ("completions", "solution_strs", "solution_str")
_SOURCE_NAMES = ("data_sources", "data_source")


def _first(given: Mapping[str, object], names: tuple[str, ...]) -> Any:
    return next((given[name] for name in names if name in given), None)


def _for_each(value: Any, name: str, count: int) -> list[Any]:
    """Return an argument's value for each of `count` questions. A single value holds for all."""
    if not golds.is_batch(value):
        return [value] * count
    if len(value) != count:
        raise InputError(f"A reward needs one `{name}` for each completion, but got {len(value)} for {count}.")
    return golds.items_of(value)


def _columns(given: Mapping[str, object], count: int, definitions: Sequence[Definition]) -> Sequence[Columns]:
    """Return each question's columns. TRL passes a column as an argument, and verl all in `extra_info`."""
    extras = _for_each(_first(given, ("extra_infos", "extra_info")), "extra_info", count)
    rows = [dict(extra) if isinstance(extra, Mapping) else {} for extra in extras]
    names = {"question", *(name for definition in definitions for name in definition.reward.columns)}
    if ORIGIN in given:
        names |= {ORIGIN, "id", "turn"}
    for name in given.keys() & names:
        for row, value in zip(rows, _for_each(given[name], name, count), strict=True):
            row[name] = value
    return rows


def _rewarded() -> dict[str, Definition]:
    return {definition.reward_name: definition for definition in registry.definitions()}


def _find(name: str) -> Definition:
    definition = _rewarded().get(name) or registry.benchmark_of("reward", name, _rewarded())
    if definition.reward.obstacle:
        raise InputError(f"There is no reward {name}: {definition.reward.obstacle}.")
    return definition


class RewardFunction:
    """Callable as TRL calls a reward function, and as verl calls `compute_score`, singly or in a batch."""

    _options: Mapping[str, object] = MappingProxyType({})

    def __init__(self, name: str, options: Mapping[str, object] | None = None) -> None:
        self.__name__ = _find(name).reward_name  # TRL logs a reward under this name
        if options:
            registry.read_options(options)
            self._options = dict(options)

    @cached_property
    def _definition(self) -> Definition:
        return _rewarded()[registry.known("reward", self.__name__, _rewarded())]

    @cached_property
    def _tasks(self) -> OpenTasks:
        return OpenTasks(self._options)

    def __getstate__(self) -> dict[str, object]:
        """Another process finds the definition by its name."""
        return {name: value for name, value in vars(self).items() if name in ("__name__", "_options")}

    def _definition_of(self, source: str) -> Definition:
        """A `data_source` that is none of our names is the user's own label."""
        if source == self.__name__:
            return self._definition
        is_ours = (
            source in _rewarded()
            or source in registry.tasks()
            or any(one.name == source for one in registry.definitions())
        )
        return _find(source) if is_ours else self._definition

    def __call__(self, *args: Any, **given: Any) -> Any:
        if len(args) == 2 and not given.keys() & _GOLD_NAMES:
            given |= {"completions": args[0], "reference": args[1]}
        elif len(args) > 2:  # verl's order
            given |= dict(zip(("data_source", "solution_str", "ground_truth", "extra_info"), args, strict=False))
        elif args:  # the completions, after the prompts if both are given
            given["completions"] = args[-1]
        replies = _first(given, _REPLY_NAMES)
        wanted = _first(given, _GOLD_NAMES)
        if wanted is None:
            raise InputError(
                f"The reward {self.__name__} needs the gold answers: keep the dataset's `reference` column for TRL, "
                "or pass `ground_truth` as verl does."
            )
        if not golds.is_batch(replies):
            return self._score_all([replies], [wanted], given)[0]
        if not golds.is_batch(wanted) or len(replies) != len(wanted):
            raise InputError(f"The reward {self.__name__} needs a list with one reference for each completion.")
        for environment in given.get("environments") or ():  # TRL's rollouts are over, and it never closes them
            if isinstance(environment, Rollouts):
                environment.__exit__()
        return self._score_all(golds.items_of(replies), golds.items_of(wanted), given)

    def _score_all(self, replies: Sequence[Any], wanted: Sequence[Any], given: Mapping[str, object]) -> list[float]:
        sources = _for_each(_first(given, _SOURCE_NAMES), "data_source", len(replies))
        by_source = {source: self._definition_of(source) for source in set(map(str, sources))}
        rows = _columns(given, len(replies), list(by_source.values()))
        definitions = [by_source[str(source)] for source in sources]
        return list(map(self._score, definitions, replies, wanted, rows))

    def _answer(self, reply: Any, columns: Columns) -> Answer | None:
        """Return what evaluation would score under the row's method, or None where that finds no answer."""
        text = assistants_words(reply)
        origin = read_origin(columns.get(ORIGIN))
        if origin and origin.method == "agent":
            is_a_call = read_actions(Reply(text=visible(text)), TOOLS).actions
            return None if is_a_call else Answer(without_code(text), has_steps=True)
        if origin is None or origin.method not in PROGRAM_METHODS:
            return Answer(text, has_steps=origin is not None)
        task = self._tasks.of_origin(origin)
        assert isinstance(task.strategy, Programs)
        turn = int(str(columns.get("turn") or 1)) - 1
        result = task.strategy.result_of(text, task.question(columns.get("id")), turn)
        return None if result is None else Answer(result)

    def _score(self, definition: Definition, reply: Any, gold: Any, columns: Columns) -> float:
        scorer = definition.scorers["corrected"]
        wanted = definition.reward.gold(golds.required(gold, golds.REWARDS_GOLD), columns)
        found = self._answer(reply, columns)
        if found is None:
            return 0.0
        if definition.execute:
            found = definition.executed(found, wanted, registry.read_options(self._options))
        answer = given_to("corrected", scorer, found)
        question = columns.get("question")
        question = question if isinstance(question, str) else ""
        if definition.reward.score:
            return definition.reward.score(*scorer.arguments(answer, wanted, question))
        score = checked_score(definition, "corrected", answer, wanted, question)
        return float(score.values[definition.reward_metric] or 0)


Reward = RewardFunction  # the name that stored pickles hold


def reward(name: str, **options: object) -> RewardFunction:
    """Return a picklable function that gives each completion its `corrected` score.

    `name` is a metric's, a benchmark's or a task's. `options` are a task's, for rows whose programs must be run: the
    sandbox's, or `data` where that has moved.
    """
    return RewardFunction(name, options)
