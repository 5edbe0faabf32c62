"""The folder in which lm-eval finds our tasks, and those of plug-ins."""

import atexit
import shutil
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from table_evals.core import registry
from table_evals.files import cache_folder, digest, package_folder, write_text
from table_evals.harness.task_files import task_files


def packaged_folder() -> Path:
    """Return the installed folder, which has our own tasks only."""
    return package_folder("lm_eval_tasks")


@cache
def _spare_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="table-evals-tasks-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _written(parent: Path, files: Mapping[str, str]) -> Path:
    """The folder is named by its content, and each file appears whole, so processes can share it."""
    folder = parent / digest(files)
    for name, text in files.items():
        if not (folder / name).is_file():
            write_text(folder / name, text)
    return folder


def tasks_folder() -> Path:
    """Return a folder with the YAML of every task. A plug-in ships none, so with any, all is written to the cache."""
    if not registry.plug_ins():
        return packaged_folder()
    files = task_files(registry.definitions())
    try:
        return _written(cache_folder() / "tasks", files)
    except OSError:  # a cache that cannot be written must not hide the tasks
        return _written(_spare_folder(), files)


def task_names() -> set[str]:
    """Return the name of each task and group in that folder, without reading a file."""
    return {path.stem.lstrip("_") for path in tasks_folder().rglob("*.yaml")}
