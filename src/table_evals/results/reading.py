"""From paths on the command line to results: runs, the authors' files, and folders of either."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from table_evals.api.upstream import Hints
from table_evals.data.archives import is_archive
from table_evals.errors import InputError
from table_evals.results import plans
from table_evals.results.logs import Log, find_logs, unfinished
from table_evals.results.naming import tell_apart
from table_evals.results.rescoring import read_logs
from table_evals.results.result import AS_RUN, Rescored, Result
from table_evals.results.upstream_files import RECORD_FILES, read_hint, read_responses, readers

log = logging.getLogger(__name__)

_NOT_RESPONSES = ("results_2", "samples_")


def _files_in(folder: Path) -> list[Path]:
    main = [path for _, reader in readers() if reader.main_file for path in sorted(folder.rglob(reader.main_file))]
    if main:
        return main
    files = [
        p for p in sorted(folder.rglob("*")) if p.is_file() and (p.suffix.lower() in RECORD_FILES or is_archive(p))
    ]
    files = [
        p
        for p in files
        if not p.name.startswith((".", *_NOT_RESPONSES))
        and not {"resume", plans.FOLDER} & {*p.relative_to(folder).parts}
    ]
    # Some scripts write the same records twice, as output.json and as output.jsonl.
    if files := [p for p in files if not (p.suffix == ".json" and p.with_suffix(".jsonl") in files)]:
        return files
    if stopped := unfinished(folder):
        raise InputError(
            f"{folder} holds no results yet: {stopped[0].describe()} did not finish. Run the same command to go on."
        )
    raise InputError(
        f"{folder} holds no finished run of a table-evals task, and no response file. lm_eval needs --log_samples; "
        "a `table-evals run` that was stopped goes on when you run it again."
    )


def _each(values: Sequence[str] | str | None, count: int, hint: str) -> list[str | None]:
    given = [read_hint(hint, value) for value in ([values] if isinstance(values, str) else values or [])]
    if len(given) not in (0, 1, count):
        raise InputError(
            f"Give --{hint.replace('_', '-')} once, or once for each of the {count} paths, in their order."
        )
    return [*given] if len(given) == count else [given[0] if given else None] * count


def read(
    paths: Sequence["str | PathLike[str]"],
    *,
    tier: Sequence[str] | str | None = None,
    table_format: Sequence[str] | str | None = None,
    subset: str | None = None,
    rescored: Rescored = AS_RUN,
) -> list[Result]:
    """Read runs, response files, archives and folders of them. `PATH::TEXT` keeps the results that TEXT names."""
    tiers = _each(tier, len(paths), "tier")
    formats = _each(table_format, len(paths), "table_format")
    subsets = _each(subset, len(paths), "subset")
    sources = [str(path) for path in paths]
    logs: list[tuple[str, Log]] = []
    results: list[Result] = []
    order: dict[str, int] = {}
    stopped: dict[str, str] = {}  # by a folder's name
    for source, hints in zip(sources, map(Hints, tiers, formats, subsets), strict=True):
        name, _, wanted = (source, "", "") if Path(source).exists() else source.partition("::")
        if not (path := Path(name).expanduser()).exists():
            raise InputError(f"{name} does not exist.")
        before = len(logs) + len(results)
        if ours := find_logs(path):
            for plan in unfinished(path):
                log.warning(
                    "%s: %s did not finish. Any results there are an earlier run's.", plan.folder, plan.describe()
                )
                stopped[name] = plan.describe()
            logs += ((name, found) for found in ours if wanted in f"{found.model} {found.task} {found.path}")
        else:
            files = [(str(file), file) for file in _files_in(path)] if path.is_dir() else [(name, path)]
            results += (
                r
                for label, file in files
                for r in read_responses(label, file, hints, rescored)
                if wanted in r.source[len(name) :] + r.model
            )
        if len(logs) + len(results) == before:
            raise InputError(f"Nothing in {name} matches {wanted!r}.")
        for label in (name, *(result.source for result in results)):
            order.setdefault(label, len(order))
    results = read_logs(logs, rescored) + results
    for result in results:
        result.note_rescoring(rescored)
        result.unfinished_run = stopped.get(result.source, "")
    if not results:
        raise InputError(f"{', '.join(sources)}: no item was run.")
    return tell_apart(sorted(results, key=lambda result: (order[result.source], result.step or 0)))
