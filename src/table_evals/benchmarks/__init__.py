"""One module per benchmark: its episode, and how its answers become scores."""

from importlib import import_module
from typing import TYPE_CHECKING

from table_evals.errors import choose

if TYPE_CHECKING:
    from table_evals.benchmarks.base import Benchmark

_CLASSES = {
    "hctqa": "HctQa",
    "longtablebench": "LongTableBench",
    "scitarc": "SciTaRC",
    "longda": "LongDA",
    "question_set": "QuestionSets",
}


def benchmark_class(name: str) -> "type[Benchmark]":
    module = import_module(f"{__name__}.{choose('benchmark', name, _CLASSES)}.definition")
    return getattr(module, _CLASSES[name])
