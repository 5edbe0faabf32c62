"""Decides which sample logs are shards of one run. They merge only if their identities are the same."""

from collections.abc import Sequence
from typing import NamedTuple

from table_evals.errors import InputError
from table_evals.results.identity import differences
from table_evals.results.logs import Log

# Verdicts are checked item by item. A setting that a server refused shows in `generation`, if it mattered.
_NOT_OF_THE_RUN = ("shard", "judge", "judge_prompt", "dropped", "scorers")
_LEARNT_FROM_REPLIES = ("system", "generation", "sampling_seed")  # which an empty shard never got
_ADVICE = {
    "address": " Servers with the same weights need the same `model_id`.",
    "version": " The older shard's command, run again, reuses its stored replies.",
}


class ShardLog(NamedTuple):
    source: str  # the path that the user gave
    log: Log


Sweep = list[ShardLog]


def _differences(one: Log, other: Log) -> dict[str, str]:
    is_empty = not (one.path.stat().st_size and other.path.stat().st_size)
    without: tuple[str, ...] = _NOT_OF_THE_RUN + (_LEARNT_FROM_REPLIES if is_empty else ())
    if one.thinking_fields and other.thinking_fields:  # a model may think on the items of only some shards
        without += one.thinking_fields
    if one.identity.recorded != other.identity.recorded:  # of the older one's weights, too little is known
        without += tuple(one.identity.weights.keys() ^ other.identity.weights.keys())
        without += (*one.identity.arguments, *other.identity.arguments)
    return differences(one.identity.fields(without), other.identity.fields(without))


def _numbers(sweep: Sweep) -> list[int]:
    return [found.log.shard[0] for found in sweep if found.log.shard]


def _has_repeats(sweep: Sweep) -> bool:
    return len(set(_numbers(sweep))) < len(sweep)


def _by_identity(shards: Sweep) -> list[Sweep]:
    sweeps: list[Sweep] = []
    for found in sorted(shards, key=lambda found: not found.log.path.stat().st_size):
        alike = next((sweep for sweep in sweeps if not _differences(sweep[0].log, found.log)), None)
        if alike:
            alike.append(found)
        else:
            sweeps.append([found])
    return sweeps


def _by_folder(sweep: Sweep, total: int) -> list[Sweep]:
    """Tell sweeps of one identity apart by the outermost folders in which no shard is there twice."""
    paths = [found.log.path.resolve().parts for found in sweep]
    for depth in range(max(map(len, paths)) + 1):
        parts: dict[tuple[str, ...], Sweep] = {}
        for path, found in zip(paths, sweep, strict=True):
            parts.setdefault(path[:depth], []).append(found)
        if not any(map(_has_repeats, parts.values())):
            break
    if len(parts) > 1 and all(len(part) < total for part in parts.values()):
        number = max(_numbers(sweep), key=_numbers(sweep).count)
        twice = [str(found.log.path.parent) for found in sweep if found.log.shard == (number, total)]
        raise InputError(
            f"{sweep[0].log.task}: shard {number}/{total} is in both {twice[0]} and {twice[1]}, so it is not known "
            "which shards belong together. Leave one out, or give each sweep a folder of its own."
        )
    return list(parts.values())


def _is_replaced(sweep: Sweep, total: int) -> bool:
    """Say whether some shards, which never made a whole, have each been run again with other settings."""
    return len(sweep) < total and all(found.log.is_run_again for found in sweep)


def _refuse_mixed(sweeps: Sequence[Sweep], total: int) -> None:
    """Shards that complete each other were meant to be one run. They must not pass for one, nor for two."""
    partial = [sweep for sweep in sweeps if len(sweep) < total]
    for index, one in enumerate(partial):
        for other in partial[index + 1 :]:
            unlike = _differences(one[0].log, other[0].log)
            if unlike and set(_numbers(one)).isdisjoint(_numbers(other)):
                advice = "".join(words for name, words in _ADVICE.items() if name in unlike)
                raise InputError(
                    f"{one[0].log.task}: the shards in {one[0].log.path.parent} and {other[0].log.path.parent} cannot "
                    f"be merged, as they differ in {', '.join(unlike.values())}. Run one again like the other, or "
                    f"score them apart.{advice}"
                )


def sweeps_of(logs: Sequence[ShardLog]) -> list[Sweep]:
    """Return the logs of each result: one, or the shards of a sweep from any number of folders."""
    groups: dict[object, Sweep] = {}
    for found in {found.log.path.resolve(): found for found in logs}.values():
        one = found.log
        key = (one.model, one.step, one.task, one.shard[1]) if one.shard else one.path.resolve()
        groups.setdefault(key, []).append(found)
    sweeps = []
    for group in groups.values():
        if shard := group[0].log.shard:
            apart = [part for sweep in _by_identity(group) for part in _by_folder(sweep, shard[1])]
            apart = [sweep for sweep in apart if not _is_replaced(sweep, shard[1])]
            _refuse_mixed(apart, shard[1])
            sweeps += apart
        else:
            sweeps.append(group)
    return sweeps
