"""Makes one result of a run's tasks, for the benchmarks whose tasks add up."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from table_evals.api import Definition
from table_evals.results import signature
from table_evals.results.result import Result


def _pooled_signature(parts: Sequence[Result], signed: Sequence[Mapping[str, str]]) -> str:
    benchmark = parts[0].benchmark
    names = dict.fromkeys(name for fields in signed for name in fields)
    pooled = {name: "+".join(sorted({fields.get(name, "not set") for fields in signed})) for name in names}
    tasks = sorted({part.task.removeprefix(f"{benchmark}_") for part in parts})
    items = [f"{part.task} {item.id}" for part in parts for item in part.items]
    pooled |= {"task": benchmark, "tasks": "+".join(tasks), "items": signature.items(items)}
    return signature.write(pooled)


def pool(definition: Definition, results: Sequence[Result]) -> Result | None:
    """Return a benchmark's tasks among one run's results as one result, or None if there is nothing to pool."""
    parts = [result for result in results if result.benchmark == definition.name]
    lacking = {task.name for task in definition.tasks} - {part.task for part in parts}
    absent = list(dict.fromkeys(task for result in results for task in result.absent if task in lacking))
    if not definition.pooling or not parts or len(parts) + len(absent) < 2:
        return None
    signed = [part.signed for part in parts]
    names = set().union(*signed) - {"task", "data", "items", "examples", signature.ESTIMATE_FROM}
    if "made_by" in signed[0] and definition.pooling.part:
        names.discard(definition.pooling.part)
    if not all(part.is_judged for part in parts):  # the pool then has no judge metric
        names -= set(parts[0].fields_beside)
    mixed = sorted(name for name in names if len({fields.get(name) for fields in signed}) > 1)
    first = parts[0]
    if mixed:
        first.warn(f"{definition.title or definition.name}'s averages pool tasks that differ in: {', '.join(mixed)}.")
    gaps = [f"missing {', '.join(absent)}"] if absent else []
    gaps += dict.fromkeys(part.gaps[0] for part in parts if part.gaps)
    items = [item for part in parts for item in part.items]
    if definition.judge and len({part.is_judged for part in parts}) > 1:
        gaps.append("only some of its tasks are judged")
    return Result(
        source=first.source,
        model=first.model,
        step=first.step,
        task=definition.name,
        definition=definition,
        items=items,
        identity=replace(first.identity, signature=_pooled_signature(parts, signed)),
        stratum=definition.pooling.stratum,
        usage=first.usage if len({part.usage for part in parts}) == 1 else None,
        estimated_tokens=any(part.estimated_tokens for part in parts),
        options=first.options if all(part.options == first.options for part in parts) else {},
        is_pooled=True,
        gaps=gaps,
        has_old_weights=any(part.has_old_weights for part in parts),
        altered=sum(part.altered for part in parts),
        unpredicted=sum(part.unpredicted for part in parts),
        repeated=sum(part.repeated for part in parts),
        stops=[stop for part in parts for stop in part.stops],
        mixed=mixed,
    )


def pools(results: Sequence[Result]) -> list[Result]:
    """Return a pooled result for each benchmark of one run that has one."""
    definitions = {result.benchmark: result.definition for result in results}
    return list(filter(None, (pool(definition, results) for definition in definitions.values())))
