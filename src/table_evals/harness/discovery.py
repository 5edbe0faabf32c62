"""Adds our tasks to every lm-eval `TaskManager`."""

import sys
from functools import wraps
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

_only_ours = False


def tasks_folder() -> Path:
    return Path(import_module("table_evals.lm_eval_tasks").__path__[0])


def extend(manager: Any) -> None:
    _add_our_folder(manager)
    if command_line := sys.modules.get("lm_eval.config.evaluate_config"):
        _spare_the_index(command_line.EvaluatorConfig)


def _add_our_folder(manager: Any) -> None:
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


def _spare_the_index(config_class: Any) -> None:
    """Skip the indexing of lm-eval's own 14,000 task files, which takes seconds, if a command names only ours."""
    original = config_class.process_tasks
    if hasattr(original, "__wrapped__"):
        return

    @wraps(original)
    def process_tasks(config: Any, *args: Any, **kwargs: Any) -> Any:
        global _only_ours
        given = [config.tasks] if isinstance(config.tasks, str) else config.tasks
        names = {name for entry in given for name in str(entry).split(",")}
        _only_ours = not config.include_path and names <= {p.stem.lstrip("_") for p in tasks_folder().rglob("*.yaml")}
        try:
            return original(config, *args, **kwargs)
        finally:
            _only_ours = False

    config_class.process_tasks = process_tasks
