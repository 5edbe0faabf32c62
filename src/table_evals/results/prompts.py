"""Finds a result's tables again. Logs do not hold them, so they come from the benchmark's data."""

from collections.abc import Iterator, Mapping

from table_evals.api import Definition, TaskSpec
from table_evals.core.task import Task
from table_evals.errors import InputError
from table_evals.options import CODE_METHODS, own_options
from table_evals.results.logs import Log
from table_evals.runtime.episode import Messages
from table_evals.runtime.transcript import rebuild, samples_in


def table_options(definition: Definition, given: Mapping[str, object]) -> dict[str, object]:
    """Return those of a run's options that decide what its tables look like."""
    own = [option.name for option in own_options(definition.options) if option.metadata["for_tables"]]
    return {name: given[name] for name in ("format", "seed", "method", "tools", "perturb", *own) if name in given}


def task_of(definition: Definition, spec: TaskSpec, given: Mapping[str, object]) -> Task:
    """Load a stored run's task again, for its tables."""
    return Task(definition, spec, table_options(definition, given))


def _task_with_prompts(definition: Definition, spec: TaskSpec, given: Mapping[str, object]) -> Task:
    """Any of a benchmark's options may decide the examples, and a user's templates how a program's tables look."""
    if not given.get("shots") and given.get("method") not in CODE_METHODS:
        return task_of(definition, spec, given)
    names = {"shots", "prompts", *(option.name for option in own_options(definition.options))}
    return Task(definition, spec, table_options(definition, given) | {n: given[n] for n in names if n in given})


def prompts_of(found: Log, wanted: str | None) -> Iterator[tuple[str, list[Messages]]]:
    """Yield the id and the exact prompts of each sample of the item with that id, or of every item."""
    task = None
    for sample in found.samples():
        identifier = sample.question.id
        if wanted not in (None, identifier, *sample.question.item_ids()):
            continue
        if not found.spec:
            raise InputError(f"{found.path} has no results file beside it, so its tables cannot be found.")
        task = task or _task_with_prompts(sample.definition, found.spec, found.options)
        question = task.restored(sample.question)
        method = task.method
        for recording, transcript in zip(samples_in(sample.recording), sample.transcript.samples, strict=True):
            tables = method.tables_sent(question, transcript.outcome)
            yield identifier, rebuild(recording, tables, method.image(question), method.example_tables(question))
