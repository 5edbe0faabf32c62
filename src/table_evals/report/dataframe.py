"""`table_evals.load_results`."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from table_evals.api.scores import ScoredTurn
from table_evals.errors import InputError
from table_evals.report.item_causes import CauseFinder
from table_evals.results.reading import read
from table_evals.results.usage import cost_of


def load_results(
    *paths: "str | PathLike[str]",
    tier: Sequence[str] | str | None = None,
    table_format: Sequence[str] | str | None = None,
    subset: str | None = None,
) -> Any:
    """Return a `pandas.DataFrame` with a row per run and item, scored as `table-evals score` scores it.

    `id` is the dataset's id; each task that asks it has a row. A score that a rule leaves out is NaN.
    `question`, `reference`, `reply` and `answer` are the first turn's, and `turns_detail` has every turn.
    `steps_detail` has an agent's steps, or a program's attempts. `cause` says why a wrong answer failed.
    """
    import pandas as pd

    if not paths:
        raise InputError("load_results needs at least one run folder or response file.")
    rows = []
    finder = CauseFinder()
    for result in read(paths, tier=tier, table_format=table_format, subset=subset):
        run: dict[str, object] = {
            "run": result.source,
            "model": result.model,
            "step": result.step,
            "benchmark": result.benchmark,
            "task": result.task,
            "mark": result.marks,
        }
        for item, cause in zip(result.items, finder.causes(result), strict=True):
            row = {**run, "id": item.id, "cluster": item.cluster, **item.scores}
            row |= (item.turns or [ScoredTurn("", "", "", "")])[0]._asdict() | {"reason": item.reason}
            row |= {
                "cause": cause or None,
                "turns_detail": [turn._asdict() for turn in item.turns],
                "prompt_tokens": item.tokens[0],
                "reply_tokens": item.tokens[1],
                "dollars": cost_of(item, result.usage),
                "steps_detail": [step._asdict() for step in item.steps],
            }
            rows.append(row | {f"{name}_group" if name in row else name: value for name, value in item.facets.items()})
    return pd.DataFrame(rows)
