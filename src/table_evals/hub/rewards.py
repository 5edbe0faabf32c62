"""`table_evals.reward`: the `corrected` scores as reward functions. They touch no disk and no network."""

from collections.abc import Callable, Mapping
from typing import Any

from table_evals.data import golds
from table_evals.errors import InputError, choose
from table_evals.scoring import hctqa, longda, longtablebench, question_set, scitarc, scitarc_extract
from table_evals.scoring.reasoning import after_thinking

Columns = Mapping[str, Any]  # one question's other columns of the dataset

_GOLD = "A reward's gold"
_GOLD_NAMES = ("reference", "references", "ground_truths", "ground_truth", "solution", "answer")
_REPLY_NAMES = ("completions", "solution_strs", "solution_str")
_MARKING_NAMES = ("tolerance", "respelt")


def _hct_f1(reply: str, gold: Any, columns: Columns) -> float:
    return hctqa.corrected(reply, golds.as_bars(gold, _GOLD)).f1


def _structured_f1(reply: str, gold: Any, columns: Columns) -> float:
    return longtablebench.score(reply, golds.decoded(gold, _GOLD))


def _question_set_f1(reply: str, gold: Any, columns: Columns) -> float:
    given = columns.get("tolerance")
    tolerance = question_set.read_tolerance(given)
    if tolerance is None and not golds.is_missing(given):
        raise InputError(f"`tolerance` must be a share below 1, such as 0.01, but is {given!r}.")
    respelt = columns.get("respelt")
    marking = question_set.Marking(tolerance=tolerance, respelt=not golds.is_missing(respelt) and bool(respelt))
    return question_set.score(reply, golds.decoded(gold, _GOLD), marking).f1


def _tolerance_match(reply: str, gold: Any, columns: Columns) -> float:
    return longda.corrected(after_thinking(reply), golds.as_numbers(gold, _GOLD)).match


def _answer_match(reply: str, gold: Any, columns: Columns) -> float:
    return scitarc.match_corrected(scitarc_extract.corrected_answer(reply), golds.as_commas(gold, _GOLD))


_SCORERS: dict[str, Callable[[str, Any, Columns], float]] = {
    "hct_f1": _hct_f1,
    "structured_f1": _structured_f1,
    "question_set_f1": _question_set_f1,
    "tolerance_match": _tolerance_match,
    "answer_match": _answer_match,
}


def _text(completion: Any) -> str:
    """Return a plain completion, or the last message of a conversational one."""
    if golds.is_batch(completion):
        completion = list(completion)[-1] if len(completion) else None
    if isinstance(completion, Mapping):
        completion = completion.get("content")
    if golds.is_batch(completion) and all(isinstance(part, Mapping) for part in completion):
        return "".join(part.get("text") or "" for part in completion)
    return "" if golds.is_missing(completion) else golds.as_json(completion, "A completion")


def _first(given: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((given[name] for name in names if name in given), None)


def _for_each(value: Any, name: str, count: int) -> list[Any]:
    """Return an argument's value for each of `count` questions. A single value holds for all."""
    if not golds.is_batch(value):
        return [value] * count
    if len(value) != count:
        raise InputError(f"A reward needs one `{name}` for each completion, but got {len(value)} for {count}.")
    return golds.items_of(value)


def _columns(given: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    """Return each question's columns. TRL passes a column as an argument, and verl all in `extra_info`."""
    extras = _for_each(_first(given, ("extra_infos", "extra_info")), "extra_info", count)
    rows = [dict(extra) if isinstance(extra, Mapping) else {} for extra in extras]
    for name in given.keys() & _MARKING_NAMES:
        for row, value in zip(rows, _for_each(given[name], name, count), strict=True):
            row[name] = value
    return rows


class Reward:
    """Callable as TRL calls a reward function, and as verl calls `compute_score`, singly or in a batch."""

    def __init__(self, name: str) -> None:
        self.__name__ = choose("reward", name, _SCORERS)  # TRL logs a reward under this name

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
            return self._score(replies, wanted, _columns(given, 1)[0])
        return self._score_all(replies, wanted, given)

    def _score_all(self, replies: Any, wanted: Any, given: Mapping[str, Any]) -> list[float]:
        if not golds.is_batch(wanted) or len(replies) != len(wanted):
            raise InputError(f"The reward {self.__name__} needs a list with one reference for each completion.")
        triples = zip(golds.items_of(replies), golds.items_of(wanted), _columns(given, len(replies)), strict=True)
        return [self._score(reply, gold, columns) for reply, gold, columns in triples]

    def _score(self, reply: Any, gold: Any, columns: Columns) -> float:
        return _SCORERS[self.__name__](_text(reply), golds.required(gold, _GOLD), columns)


def reward(name: str) -> Reward:
    """Return a picklable function that gives each completion its `corrected` score."""
    return Reward(name)
