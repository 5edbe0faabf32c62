"""What `score`, `compare` and `report` read: runs, the authors' files, and anyone's predictions."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from table_evals.errors import InputError, choose

if TYPE_CHECKING:
    from table_evals.results.result import Result

PATH_HELP = (
    "a run's folder, a file of predictions, or the authors' response file, folder or archive; PATH::TEXT picks from "
    "several"
)
_CHOOSE_ITEMS = ("sample", "seed")  # of the options of all tasks. The others say how a model is asked


def add_flags(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("for files of predictions")
    group.add_argument("--task", help="each file has `id` and `prediction` records for this task")
    group.add_argument("--data", type=Path, help="with --task: the folder of a task that reads your own data")
    group.add_argument(
        "--option", action="append", default=[], metavar="NAME=VALUE", help="with --task: such as split=test"
    )
    group.add_argument("--limit", help="with --task: only its first N items")
    group = command.add_argument_group("for the authors' files")
    group.add_argument(
        "--tier", action="append", help="the length that a file does not name, such as 8k; once, or once per path"
    )
    group.add_argument(
        "--table-format", action="append", help="likewise its format, such as md; once, or once per path"
    )
    group.add_argument("--subset", help="which gold a synthetic id has: synthetic or obfuscated")


def named_values(entries: Sequence[str]) -> dict[str, object]:
    """Read the values of `--option`."""
    options: dict[str, object] = {}
    for entry in entries:
        name, equals, value = entry.partition("=")
        if not equals:
            raise InputError(f"--option takes NAME=VALUE, such as split=test, and got {entry!r}.")
        options[name.strip().replace("-", "_")] = value
    return options


def _options(arguments: argparse.Namespace) -> dict[str, object]:
    from table_evals.core import registry
    from table_evals.options import own_options

    listed = registry.tasks().get(arguments.task)
    own = [option.name for option in own_options(listed.definition.options)] if listed else []
    options = named_values(arguments.option)
    for name in options if listed else ():
        choose(f"--option for {arguments.task}", name, [*own, *_CHOOSE_ITEMS])
    return options


def _predictions(arguments: argparse.Namespace, path: Path, rescored: Mapping[str, float]) -> "Result":
    from table_evals.options import read_count
    from table_evals.results.predictions import read_predictions

    limit = None if arguments.limit is None else read_count("--limit", arguments.limit)
    return read_predictions(path, arguments.task, arguments.data, rescored, options=_options(arguments), limit=limit)


def check_flags(arguments: argparse.Namespace, paths: Sequence[str]) -> None:
    """Refuse a flag for predictions that would change nothing."""
    from table_evals.core import registry

    if arguments.task and all(Path(path).expanduser().is_dir() for path in paths):
        raise InputError(f"--task is for files of predictions, and {paths[0]} is a folder. A run needs no --task.")
    if arguments.data and not arguments.task:
        task = registry.own_data_task().spec.name
        raise InputError(f"--data goes with --task {task}. A run already knows its questions.")
    if (arguments.option or arguments.limit) and not arguments.task:
        raise InputError("--option and --limit go with --task. A run already knows its questions.")


def read(arguments: argparse.Namespace, paths: Sequence[str], rescored: Mapping[str, float]) -> list["Result"]:
    """Read some paths. With --task, each file holds predictions, and each folder is still a run."""
    from table_evals.results import reading

    files = [path for path in paths if arguments.task and not Path(path).expanduser().is_dir()]
    others = [path for path in paths if path not in files]
    hints = {"tier": arguments.tier, "table_format": arguments.table_format, "subset": arguments.subset}
    results = reading.read(others, **hints, rescored=rescored) if others else []
    if not files:
        return results
    return reading.tell_apart([*results, *(_predictions(arguments, Path(f).expanduser(), rescored) for f in files)])
