"""What the readers of the authors' files share."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from table_evals.benchmarks import benchmark_class
from table_evals.benchmarks.items import Item
from table_evals.data.source import Row, no_downloads
from table_evals.errors import DataError
from table_evals.runs import signature
from table_evals.runs.identity import Identity
from table_evals.runs.result import Result

Placed = Sequence[tuple[str, Row]]
T = TypeVar("T")


def at_hand(read: Callable[[], T]) -> T | None:
    """Return benchmark data that adds to a result, if it is on this machine."""
    with no_downloads(), suppress(DataError):
        return read()
    return None


def to_text(value: Any) -> str | None:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def new_result(
    source: str, model: str, task: str, benchmark: str, items: list[Item], spec: Row, **signed: Any
) -> Result:
    ids = [item.id for item in items]
    fields = {
        "task": task,
        "made_by": "the authors' scripts",
        "rules": "paper+corrected",
        "scorers": signature.scorers(benchmark_class(benchmark)),
        **signed,
        "items": signature.items(ids),
    }
    result = Result(
        source=source,
        model=model,
        task=task,
        benchmark=benchmark,
        items=items,
        spec=spec,
        identity=Identity(signature=signature.write(fields)),
    )
    if repeats := len(ids) - len(set(ids)):
        result.warn(f"{repeats} records repeat an earlier record's id. All are scored.")
    return result
