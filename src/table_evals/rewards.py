"""`table_evals.reward`: the `corrected` scores as reward functions. They touch no disk and no network."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from table_evals.errors import InputError, choose
from table_evals.scoring import hctqa, longda, longtablebench, scitarc, scitarc_extract
from table_evals.scoring.reasoning import after_thinking


def _decoded(gold: Any) -> Any:
    return json.loads(gold) if isinstance(gold, str) else gold


def _tolerance_match(reply: str, gold: Any) -> float:
    return longda.corrected(after_thinking(reply), gold if isinstance(gold, str) else json.dumps(gold)).match


_SCORERS: dict[str, Callable[[str, Any], float]] = {
    "hct_f1": lambda reply, gold: hctqa.corrected(reply, gold).f1,
    "structured_f1": lambda reply, gold: longtablebench.score(reply, _decoded(gold)),
    "question_set_f1": lambda reply, gold: longtablebench.compare_flat(
        longtablebench.read_answer(reply), _decoded(gold)
    )[0],
    "tolerance_match": _tolerance_match,
    "answer_match": lambda reply, gold: scitarc.match_corrected(scitarc_extract.corrected_answer(reply), gold),
}
_GOLD_NAMES = ("reference", "references", "ground_truths", "ground_truth", "solution", "answer")


def _text(completion: Any) -> str:
    """Return a plain completion, or the last message of a conversational one."""
    if isinstance(completion, list):
        completion = completion[-1] if completion else None
    if isinstance(completion, dict):
        completion = completion.get("content")
    if isinstance(completion, list):
        return "".join(part.get("text", "") for part in completion)
    return completion or ""


class Reward:
    """Callable as TRL calls a reward function, and as verl calls `compute_score`, singly or in a batch."""

    def __init__(self, name: str) -> None:
        self.__name__ = choose("reward", name, _SCORERS)  # TRL logs a reward under this name

    def __call__(self, *args: Any, **given: Any) -> Any:
        if len(args) == 2 and not given.keys() & _GOLD_NAMES:
            given |= {"completions": args[0], "reference": args[1]}
        elif len(args) > 2:  # verl's order
            given |= {"solution_str": args[1], "ground_truth": args[2]}
        elif args:  # the completions, after the prompts if both are given
            given["completions"] = args[-1]
        replies = next(
            (given[name] for name in ("completions", "solution_strs", "solution_str") if name in given), None
        )
        golds = next((given[name] for name in _GOLD_NAMES if name in given), None)
        if golds is None:
            raise InputError(
                f"The reward {self.__name__} needs the gold answers: keep the dataset's `reference` column for TRL, "
                "or pass `ground_truth` as verl does."
            )
        if isinstance(replies, str | None):
            return _SCORERS[self.__name__](_text(replies), golds)
        return self._score_all(replies, golds)

    def _score_all(self, replies: Sequence[Any], golds: Sequence[Any]) -> list[float]:
        if isinstance(golds, str) or len(replies) != len(golds):
            raise InputError(f"The reward {self.__name__} needs a list with one reference for each completion.")
        return [_SCORERS[self.__name__](_text(reply), gold) for reply, gold in zip(replies, golds, strict=True)]


def reward(name: str) -> Reward:
    """Return a picklable function that gives each completion its `corrected` score."""
    return Reward(name)
