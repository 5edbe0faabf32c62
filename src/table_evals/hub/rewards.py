"""`table_evals.reward`: the `corrected` scores as reward functions. They touch no disk and no network."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from table_evals.answers import golds
from table_evals.api import Definition
from table_evals.api.datasets import Columns
from table_evals.core import registry
from table_evals.core.grading import checked_score
from table_evals.core.messages import content_text, message_text
from table_evals.errors import InputError

_GOLD_NAMES = ("reference", "references", "ground_truths", "ground_truth", "solution", "answer")
_REPLY_NAMES = ("completions", "solution_strs", "solution_str")


def _text(completion: Any) -> str:
    """Return a plain completion, or the last message of a conversational one."""
    text = message_text(completion)
    if text is not None:
        return text
    if golds.is_batch(completion):  # a trainer's conversation is never an answer itself, whoever spoke last
        completion = list(completion)[-1] if len(completion) else None
    return content_text(completion.get("content") if isinstance(completion, Mapping) else completion, "A completion")


def _first(given: Mapping[str, object], names: tuple[str, ...]) -> Any:
    return next((given[name] for name in names if name in given), None)


def _for_each(value: Any, name: str, count: int) -> list[Any]:
    """Return an argument's value for each of `count` questions. A single value holds for all."""
    if not golds.is_batch(value):
        return [value] * count
    if len(value) != count:
        raise InputError(f"A reward needs one `{name}` for each completion, but got {len(value)} for {count}.")
    return golds.items_of(value)


def _columns(given: Mapping[str, object], count: int, names: Sequence[str]) -> list[dict[str, object]]:
    """Return each question's columns. TRL passes a column as an argument, and verl all in `extra_info`."""
    extras = _for_each(_first(given, ("extra_infos", "extra_info")), "extra_info", count)
    rows = [dict(extra) if isinstance(extra, Mapping) else {} for extra in extras]
    for name in given.keys() & names:
        for row, value in zip(rows, _for_each(given[name], name, count), strict=True):
            row[name] = value
    return rows


def _rewarded() -> dict[str, Definition]:
    return {definition.reward_name: definition for definition in registry.definitions()}


class RewardFunction:
    """Callable as TRL calls a reward function, and as verl calls `compute_score`, singly or in a batch."""

    def __init__(self, name: str) -> None:
        definition = _rewarded().get(name) or registry.benchmark_of("reward", name, _rewarded())
        self.__name__ = definition.reward_name  # TRL logs a reward under this name
        if self._definition.reward.obstacle:
            raise InputError(f"There is no reward {name}: {self._definition.reward.obstacle}.")

    @cached_property
    def _definition(self) -> Definition:
        return _rewarded()[registry.known("reward", self.__name__, _rewarded())]

    @property
    def _column_names(self) -> list[str]:
        return ["question", *self._definition.reward.columns]

    def __getstate__(self) -> dict[str, str]:
        """Only the name is pickled. Another process finds the definition by it."""
        return {"__name__": self.__name__}

    def __call__(self, *args: Any, **given: Any) -> Any:
        if len(args) == 2 and not given.keys() & _GOLD_NAMES:
            given |= {"completions": args[0], "reference": args[1]}
        elif len(args) > 2:  # verl's order
            given |= dict(zip(("solution_str", "ground_truth", "extra_info"), args[1:], strict=False))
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
            return self._score(replies, wanted, _columns(given, 1, self._column_names)[0])
        return self._score_all(replies, wanted, given)

    def _score_all(self, replies: Any, wanted: Any, given: Mapping[str, object]) -> list[float]:
        if not golds.is_batch(wanted) or len(replies) != len(wanted):
            raise InputError(f"The reward {self.__name__} needs a list with one reference for each completion.")
        rows = _columns(given, len(replies), self._column_names)
        triples = zip(golds.items_of(replies), golds.items_of(wanted), rows, strict=True)
        return [self._score(reply, gold, columns) for reply, gold, columns in triples]

    def _score(self, reply: Any, gold: Any, columns: Columns) -> float:
        definition = self._definition
        scorer = definition.scorers["corrected"]
        answer = scorer.read(_text(reply))
        wanted = definition.reward.gold(golds.required(gold, golds.REWARDS_GOLD), columns)
        question = columns.get("question")
        question = question if isinstance(question, str) else ""
        if definition.reward.score:
            return definition.reward.score(*scorer.arguments(answer, wanted, question))
        score = checked_score(definition, "corrected", answer, wanted, question)
        return float(score.values[definition.reward_metric] or 0)


Reward = RewardFunction  # the name that stored pickles hold


def reward(name: str) -> RewardFunction:
    """Return a picklable function that gives each completion its `corrected` score.

    `name` is a metric's, a benchmark's or a task's.
    """
    return RewardFunction(name)
