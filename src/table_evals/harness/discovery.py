"""Adds our tasks to every lm-eval `TaskManager`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

_only_ours = False


def tasks_folder() -> Path:
    return Path(import_module("table_evals.lm_eval_tasks").__path__[0])


def extend(manager: Any) -> None:
    original = manager.__init__
    if getattr(original, "finds_table_evals", False):
        return

    @wraps(original)
    def __init__(*args: Any, **kwargs: Any) -> None:
        bound = signature(original).bind(*args, **kwargs)
        given = bound.arguments.get("include_path") or []
        paths = list(given) if isinstance(given, list | tuple) else [given]
        if all(Path(path).resolve() != tasks_folder().resolve() for path in paths):
            paths.insert(0, str(tasks_folder()))  # first, so that a user's task of the same name wins
        bound.arguments["include_path"] = paths
        if _only_ours:
            bound.arguments["include_defaults"] = False
        original(*bound.args, **bound.kwargs)

    __init__.finds_table_evals = True  # type: ignore[attr-defined]
    manager.__init__ = __init__


@contextmanager
def only_our_tasks(enabled: bool) -> Iterator[None]:
    """Skip the indexing of lm-eval's own 14,000 task files, which takes seconds."""
    global _only_ours
    before, _only_ours = _only_ours, enabled
    try:
        yield
    finally:
        _only_ours = before
