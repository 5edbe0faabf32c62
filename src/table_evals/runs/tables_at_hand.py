"""Finds a result's tables again. Logs do not hold them, so they come from the benchmark's data."""

from collections.abc import Iterator

from table_evals.benchmarks import benchmark_class
from table_evals.benchmarks.base import Benchmark
from table_evals.data.source import Row
from table_evals.errors import InputError
from table_evals.options import Options
from table_evals.runs import logs as runs
from table_evals.runtime.episode import Messages
from table_evals.runtime.transcript import rebuild

_ABOUT_DATA = ("rendering", "data", "format", "seed", "count", "tokens")


def benchmark_of(name: str, spec: Row, options: Row) -> Benchmark:
    return benchmark_class(name)(spec, Options.parse({key: options[key] for key in _ABOUT_DATA if key in options}))


def prompts_of(found: runs.Log, wanted: str | None) -> Iterator[tuple[str, list[Messages]]]:
    """Yield the id and the exact prompts of the item with that id, or of every item."""
    benchmark = None
    for sample, transcript in found.samples():
        if wanted in (None, (doc := sample["doc"])["id"]):
            if not found.spec:
                raise InputError(f"{found.path} has no results file beside it, so its tables cannot be found.")
            benchmark = benchmark or benchmark_of(doc["benchmark"], found.spec, found.options)
            if all(doc["id"] != known["id"] for known in benchmark.docs):
                raise InputError(f"The data at hand has no item {doc['id']!r}. Compare the run's signature.")
            yield doc["id"], rebuild(transcript, benchmark.tables(doc), benchmark.image(doc))
