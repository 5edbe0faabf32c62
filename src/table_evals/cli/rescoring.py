"""The flags of `score` that give a finished run another value of an option, such as a tolerance."""

import argparse
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from table_evals.errors import InputError

if TYPE_CHECKING:
    from table_evals.api import Definition
    from table_evals.results.result import Result

_CURVE = "curve"


class RescoringFlag(NamedTuple):
    option: str
    values: list[float]


def _owners() -> dict[str, "Definition"]:
    from table_evals.core import registry

    return {found.rescoring.option: found for found in registry.definitions() if found.rescoring}


def add_to(score: argparse.ArgumentParser) -> None:
    for option, owner in _owners().items():
        score.add_argument(
            f"--{option.replace('_', '-')}",
            dest=f"rescored_{option}",
            nargs="?",
            const=_CURVE,
            metavar="VALUES",
            help=f"{owner.title or owner.name}: score at this value. Several, with commas, or none give a curve. "
            "Put it after the paths",
        )


def wanted(arguments: argparse.Namespace) -> RescoringFlag | None:
    """Return the option that the flags change, and its values."""
    found = []
    for option, owner in _owners().items():
        given = getattr(arguments, f"rescored_{option}")
        if given == _CURVE and owner.rescoring:
            found.append(RescoringFlag(option, list(owner.rescoring.curve)))
        elif given is not None:
            if Path(given).exists() and not given[0].isdigit():
                raise InputError(f"--{option} took the path {given} for its value. Put the flag after the paths.")
            values = (getattr(owner.options.parse({option: text}), option) for text in given.split(","))
            found.append(RescoringFlag(option, list(dict.fromkeys(values))))
    if len(found) > 1:
        raise InputError(f"Change one option at a time: {' or '.join(one.option for one in found)}.")
    return found[0] if found else None


def _takes(result: "Result", option: str) -> bool:
    rescoring = result.definition.rescoring
    return bool(rescoring and rescoring.option == option)


def at_each_value(read: Callable[[Mapping[str, float]], list["Result"]], asked: RescoringFlag) -> list[list["Result"]]:
    """Return the results under each value. With several values, only the results that have the option."""
    first = read({asked.option: asked.values[0]})
    if not any(_takes(result, asked.option) for result in first):
        owner = _owners()[asked.option]
        raise InputError(f"--{asked.option} is for results of {owner.title or owner.name}, and none is given.")
    if len(asked.values) == 1:
        return [first]
    logging.disable(logging.WARNING)  # the files have no more to say the second time
    try:
        every = [first, *(read({asked.option: value}) for value in asked.values[1:])]
    finally:
        logging.disable(logging.NOTSET)
    return [[result for result in results if _takes(result, asked.option)] for results in every]
