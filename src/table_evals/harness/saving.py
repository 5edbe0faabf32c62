"""Makes lm-eval's result files appear whole or not at all, and with no secret, in a run that has tasks of ours.

lm-eval writes them in place, and only logs an error, so a full disk would leave half a file and exit status 0. Here it
writes to a temporary folder, and each file is checked and then put in its place.
"""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from table_evals.files import JsonObject, replacing
from table_evals.redaction import redact_arguments

log = logging.getLogger(__name__)

_WITH_ARGUMENTS = ("metadata", "generation_kwargs")  # of a task's configuration


@dataclass(slots=True)
class Saved:
    failures: list[str] = field(default_factory=list)  # a message for each file that could not be saved
    signatures: dict[str, str] = field(default_factory=dict)  # of each task of ours


_watchers: list[Saved] = []


@contextmanager
def watching() -> Iterator[Saved]:
    """Yield a record of what is saved from now on."""
    _watchers.append(Saved())
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


def _is_json(path: Path) -> bool:
    try:
        json.loads(path.read_bytes())
    except ValueError:
        return False
    return True


def _whole_lines(path: Path) -> int:
    with path.open("rb") as lines:
        return sum(line.endswith(b"\n") for line in lines)


def _publish(staging: Path, folder: Path, is_whole: Callable[[Path], bool]) -> None:
    written = [path for path in staging.rglob("*") if path.is_file()]
    if len(written) != 1 or not is_whole(written[0]):
        raise OSError(f"lm-eval could not write it in {staging.parent}, and its log above may say why")
    target = folder / written[0].relative_to(staging)
    with replacing(target) as partial, written[0].open("rb") as source, partial.open("wb") as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        os.fsync(copy.fileno())


def _save(tracker: Any, what: str, write: Callable[[], None], is_whole: Callable[[Path], bool]) -> None:
    given = tracker.output_path
    path = Path(given)
    names_a_file = path.suffix == ".json"
    try:
        with tempfile.TemporaryDirectory(prefix="table-evals-results-") as staging:
            tracker.output_path = str(Path(staging, path.name) if names_a_file else staging)
            write()
            _publish(Path(staging), path.parent if names_a_file else path, is_whole)
    except OSError as error:
        message = f"Could not save {what} in {given}: {error}."
        log.error(message)
        for watcher in _watchers:
            watcher.failures.append(message)
    finally:
        tracker.output_path = given


def is_relevant(record: logging.LogRecord) -> bool:
    """Say whether a line of lm-eval's log may be shown. One that names the temporary folder would mislead."""
    return "table-evals-results-" not in record.getMessage()


def _has_our_tasks(results: JsonObject) -> bool:
    return any("identity" in (config.get("metadata") or {}) for config in results.get("configs", {}).values())


def redact_results(results: JsonObject) -> None:
    """Take the secrets out of lm-eval's results, in place. It copies the model's arguments into each task's part."""
    if not _has_our_tasks(results):
        return
    if "config" in results:
        results["config"] = redact_arguments(results["config"])
    for config in results["configs"].values():
        config.update(redact_arguments({name: config.get(name) for name in config if name in _WITH_ARGUMENTS}))


def save_results(tracker: Any, results: JsonObject, write: Callable[[], None]) -> None:
    """Save the results file. `write` is lm-eval's own way to."""
    redact_results(results)
    tracker.has_table_evals = _has_our_tasks(results)
    metadata = {task: config.get("metadata") or {} for task, config in results.get("configs", {}).items()}
    for watcher in _watchers:
        watcher.signatures |= {task: own["signature"] for task, own in metadata.items() if "identity" in own}
    if tracker.has_table_evals and tracker.output_path:
        _save(tracker, "the results", write, _is_json)
    else:
        write()


def save_samples(tracker: Any, task: str, count: int, write: Callable[[], None]) -> None:
    """Save a task's log of `count` samples. `write` is lm-eval's own way to."""
    if getattr(tracker, "has_table_evals", False) and tracker.output_path:
        _save(tracker, f"the samples of {task}", write, lambda path: _whole_lines(path) == count)
    else:
        write()
