"""The finished run that the option `against` names."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from table_evals.api import Question
from table_evals.errors import InputError, first_few
from table_evals.results.compare import latest_runs
from table_evals.results.gate import faults
from table_evals.results.reading import read
from table_evals.results.result import Result

log = logging.getLogger(__name__)


@lru_cache(maxsize=1)
def _read(source: str, files: tuple[tuple[Path, int], ...]) -> list[Result]:
    """Each task of a run asks for it. `files` makes a later call read a run that has changed since."""
    try:
        return read([source])
    except InputError as error:
        raise InputError(f"The option against needs a finished run. {error}") from error


def _results(source: str) -> list[Result]:
    path = Path(source.partition("::")[0]).expanduser().absolute()
    files = sorted(path.rglob("samples_*.jsonl")) or list(filter(Path.exists, [path]))
    return _read(source, tuple((file, file.stat().st_mtime_ns) for file in files))


def _lacking(result: Result, questions: Sequence[Question]) -> list[str]:
    ids = {item.id for item in result.items}
    return [name for question in questions for name in question.item_ids() if name not in ids]


def _changed(result: Result, questions: Sequence[Question]) -> list[str]:
    """The authors' files spell questions and golds in their own way."""
    if "made_by" in result.signed:
        return []
    theirs = {item.id: [(turn.question, turn.reference) for turn in item.turns] for item in result.items}
    ours = (item for question in questions for item in question.items(question.turns))
    return [name for name, turns in ours if theirs[name] != [tuple(turn) for turn in turns]]


def _check_sound(source: str, found: Result, revision: str) -> None:
    """A baseline that lost items by accident would make any model look better."""
    failed = ["has items whose requests failed"] if any(item.scores.get("failed") for item in found.items) else []
    is_on_other_data = "made_by" not in found.signed and found.signed.get("data", revision) != revision
    other_data = [f"was run on other data ({found.signed['data']}, and now {revision})"] if is_on_other_data else []
    fault = next(iter([*failed, *faults(found), *other_data]), None)
    if fault:
        raise InputError(f"against={source} cannot be the baseline of {found.task}: it {fault}. Run it again.")
    if found.lost:
        log.warning("%s: the baseline lost items (%s), which count as wrong.", found.task, ", ".join(found.lost))


def baseline(source: str, task: str, revision: str, questions: Sequence[Question]) -> Result:
    """Return a run's result on a task, or refuse one that has not answered exactly these questions."""
    results = _results(source)
    own = [result for result in results if result.task == task]
    if not own:
        tasks = ", ".join(dict.fromkeys(result.task for result in results))
        raise InputError(f"against={source} has no result for {task}, only for {tasks}. Run the baseline on it first.")
    complete = [result for result in own if not result.gaps and not _lacking(result, questions)]
    if not complete:
        result = own[-1]
        state = result.mark if result.gaps or result.estimates else f"it lacks {first_few(_lacking(result, questions))}"
        raise InputError(
            f"against={source} does not have all items of this run of {task}: {state}. Run the baseline whole, "
            "with no `against` or `precision`, or give both runs the same `limit`, `sample` and `split`."
        )
    found, *others = latest_runs(complete)
    if others:
        names = ", ".join(result.name for result in complete)
        raise InputError(f"against={source} holds several runs: {names}. Choose one, as in '{source}::{found.model}'.")
    changed = _changed(found, questions)
    if changed:
        raise InputError(
            f"against={source} cannot be paired with this run of {task}: {len(changed):,} ids have another question "
            f"or gold there ({first_few(changed)}). Run the baseline again on this data."
        )
    _check_sound(source, found, revision)
    return found
