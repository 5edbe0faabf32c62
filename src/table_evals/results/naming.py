"""Gives each run a name of its own, so that no table merges two."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from table_evals.files import digest
from table_evals.results import variants
from table_evals.results.identity import differences
from table_evals.results.result import Result, by_run
from table_evals.results.signature import ESTIMATE_FROM
from table_evals.tables.table import counted

# Hashes, and what other words say better.
_UNNAMED = ("data", "items", "version", "scorers", "reasoning_reserved", ESTIMATE_FROM)
_LONGEST_NAMED = 60  # characters of a setting's value


def tell_apart(results: list[Result]) -> list[Result]:
    """Where two runs have one name, and other weights or one task, add what differs, so that no table merges them."""
    renamed: dict[Result, str] = {}
    for runs_of_a_name in by_run(results).values():
        variant = partial(_variant, names=variants.varied(runs_of_a_name))
        settings = partial(_settings, results=runs_of_a_name)
        numbered = partial(_numbered, results=runs_of_a_name)
        for suffix in (None, _source, variant, _place, _weights, settings, numbered):
            parts: dict[str, list[Result]] = {}
            for result in runs_of_a_name:
                words = suffix(result) if suffix else ""
                parts.setdefault(f"{result.model} ({words})" if words else result.model, []).append(result)
            if all(map(_is_one_run, parts.values())):
                break
        renamed |= {result: name for name, part in parts.items() for result in part}
    return [replace(result, model=renamed[result], shared_name=result.plain_name) for result in results]


def _part(result: Result) -> object:
    pooling = result.definition.pooling
    return result.items[0].facets[pooling.part] if pooling and pooling.part else None


def _is_one_run(results: Sequence[Result]) -> bool:
    tasks = {(result.task, _part(result)) for result in results}
    weights = {digest(result.identity.weights) for result in results if result.identity.recorded}
    return len(tasks) == len(results) and len(weights) <= 1


def _source(result: Result) -> str:
    return result.source


def _variant(result: Result, names: Sequence[str]) -> str:
    return variants.variant_name(result, names) or _place(result)


def _place(result: Result) -> str:
    return os.path.relpath(result.place) if result.place else result.source


def _weights(result: Result) -> str:
    return f"{_place(result)}, weights {digest(result.identity.weights, 6)}"


def _differences(result: Result, twins: Sequence[Result]) -> list[str]:
    """Return words such as `2 items` for what a result has, and some other run of its task has not."""
    folders = {one.options.get("data") for one in twins}
    words = [Path(str(result.options.get("data"))).name] if len(folders) > 1 else []
    if len({len(one.items) for one in twins}) > 1:
        words.append(counted(len(result.items), "item"))
    own = result.identity.fields()
    names = [name for name in differences(*(one.identity.fields() for one in twins)) if name not in _UNNAMED]
    return words + [f"{name}={own[name]}" for name in names if name in own and len(own[name]) <= _LONGEST_NAMED]


def _settings(result: Result, results: Sequence[Result]) -> str:
    """Name the runs of one folder by what differs. The tasks that ran together get one name."""
    place = [_place(result)] if len({one.place for one in results}) > 1 else []
    beside = [one for one in results if one.place == result.place]
    for own in (one for one in beside if one.ended == result.ended and (one.ended or one is result)):
        twins = [one for one in beside if (one.task, _part(one)) == (own.task, _part(own))]
        if len(twins) > 1:
            return ", ".join([*place, *_differences(own, twins)])
    return ", ".join(place)


def _numbered(result: Result, results: Sequence[Result]) -> str:
    def run_of(one: Result) -> tuple[float, int]:
        return one.ended, 0 if one.ended else results.index(one)

    number = sorted(set(map(run_of, results))).index(run_of(result)) + 1
    return ", ".join(filter(None, (_settings(result, results), f"run {number}")))
