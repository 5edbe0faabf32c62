"""The names of our tasks and groups, read without lm-eval."""

from fnmatch import fnmatchcase
from typing import Any

import yaml

from table_evals.prompting import package_folder


def read() -> dict[str, dict[str, Any]]:
    """Return each task's and each group's own YAML, by name."""
    configs = (yaml.safe_load(path.read_bytes()) for path in sorted(package_folder("lm_eval_tasks").rglob("*.yaml")))
    return {config.get("group") or config["task"]: config for config in configs}


def matching(pattern: str, names: dict[str, dict[str, Any]]) -> list[str]:
    return [name for name in names if fnmatchcase(name, pattern)]
