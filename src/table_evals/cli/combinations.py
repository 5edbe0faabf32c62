"""Lists for `--format`, `--method` and `--perturb`: each combination of their values is a run."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from table_evals.errors import InputError
from table_evals.options import Options

LISTS = ("format", "method", "perturb")


def _folder(parent: Path, varied: Mapping[str, str]) -> Path:
    return parent / "-".join(varied.values())


class Combination(NamedTuple):
    varied: Mapping[str, str]  # its value of each option that has several
    options: Mapping[str, object]  # all that its run is given

    def folder(self, out: Path) -> Path:
        """Return its run's folder, such as `out/csv-sql`. A run that is alone has `out` itself."""
        return _folder(out, self.varied)


def _values(name: str, given: object) -> list[str]:
    entries = given if isinstance(given, list) else [given]
    words = [word.strip() for entry in entries for word in str(entry).split(",") if word.strip()]
    values = list(dict.fromkeys(getattr(Options.parse({name: word}), name) for word in words or [""]))
    if name == "perturb" and len(values) > 1 and "none" not in values:
        return ["none", *values]  # the plain run, from which each drop is measured
    return values


def combinations(given: Mapping[str, object], out: Path | None) -> list[Combination]:
    """Return each run that some options ask for. They share one resume store."""
    lists = {name: _values(name, given[name]) for name in LISTS if given.get(name) is not None}
    found = []
    for values in product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        varied = {name: chosen[name] for name in lists if len(lists[name]) > 1}
        options = {**given, **chosen}
        if out:
            options = {"resume": str(out), "output": str(_folder(out, varied))} | options
        if varied and given.get("output"):
            options["output"] = str(_folder(Path(str(given["output"])), varied))
        found.append(Combination(varied, options))
    return found


def check_formats(combination: Combination, tasks: Sequence[Any]) -> None:
    """Refuse a list of formats for a task that would give the same run under each."""
    for task in tasks if "format" in combination.varied else ():
        if not task.loaded.method.takes_format(task.loaded.spec):
            raise InputError(
                f"{task.task_name} cannot take a list for --format, as its format is fixed. Where its benchmark has "
                "several, each is a task: name those in --tasks. `table-evals tasks` lists them."
            )
