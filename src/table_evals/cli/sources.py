"""What `score`, `compare` and `report` read: runs, the authors' files, and anyone's predictions."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from table_evals.cli.run import chosen_judge
from table_evals.errors import InputError, choose
from table_evals.files import cache_folder
from table_evals.options import Options

if TYPE_CHECKING:
    from table_evals.results.judging import ChosenJudge
    from table_evals.results.result import Result

PATH_HELP = (
    "a run's folder, a file of predictions, or the authors' response file, folder or archive; PATH::TEXT picks from "
    "several"
)
_CHOOSE_ITEMS = ("sample", "seed")  # of the options of all tasks. The others say how a model is asked


def add_task_flags(command: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    """Add the flags that say which questions a file of predictions answers. Returns their group."""
    group = command.add_argument_group("for files of predictions")
    group.add_argument("--task", help="each file has `id` and `prediction` records for this task")
    group.add_argument("--data", type=Path, help="with --task: the folder of a task that reads your own data")
    group.add_argument(
        "--option", action="append", default=[], metavar="NAME=VALUE", help="with --task: such as split=test"
    )
    group.add_argument("--limit", help="with --task: only its first N items")
    return group


def add_judge_prompt_flags(group: "argparse._ActionsContainer") -> None:
    """Add the two ways to word a judge's prompt."""
    group.add_argument(
        "--judge-prompt", "--judge_prompt", type=Path, help="a file with {question}, {ground_truth}, {prediction}"
    )
    group.add_argument("--prompts", type=Path, help="a folder of templates that override ours, for the judge's")


def add_flags(command: argparse.ArgumentParser) -> None:
    group = add_task_flags(command)
    group.add_argument("--judge", metavar="JSON", help='with --task: {"model": BACKEND, "model_args": {...}}')
    add_judge_prompt_flags(group)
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


def predictions(
    arguments: argparse.Namespace, path: Path, rescored: Mapping[str, float], judge: "ChosenJudge | None"
) -> "Result":
    """Score one file of predictions for the task that the flags name."""
    from table_evals.options import read_count
    from table_evals.results.predictions import read_predictions

    limit = None if arguments.limit is None else read_count("--limit", arguments.limit)
    options = _options(arguments)
    return read_predictions(
        path.expanduser(), arguments.task, arguments.data, rescored, options=options, limit=limit, judge=judge
    )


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


def judge_of_files(arguments: argparse.Namespace) -> "ChosenJudge | None":
    """Return the judge that `--judge` names. A file has no folder of its own, so verdicts are kept in the cache."""
    if not arguments.judge:
        if arguments.judge_prompt or arguments.prompts:
            raise InputError("--judge-prompt and --prompts word a judge's prompt. Name the judge with --judge.")
        return None
    if not arguments.task:
        raise InputError("--judge goes with --task, for a file of predictions. For a run, use `table-evals judge RUN`.")
    given = {name: getattr(arguments, name) for name in ("judge", "judge_prompt", "prompts")}
    return chosen_judge(Options.parse(given), cache_folder())


def read(
    arguments: argparse.Namespace, paths: Sequence[str], rescored: Mapping[str, float], judge: "ChosenJudge | None"
) -> list["Result"]:
    """Read some paths. With --task, each file holds predictions, and each folder is still a run."""
    from table_evals.results import reading

    files = [path for path in paths if arguments.task and not Path(path).expanduser().is_dir()]
    others = [path for path in paths if path not in files]
    hints = {"tier": arguments.tier, "table_format": arguments.table_format, "subset": arguments.subset}
    results = reading.read(others, **hints, rescored=rescored) if others else []
    if not files:
        return results
    return reading.tell_apart([*results, *(predictions(arguments, Path(file), rescored, judge) for file in files)])
