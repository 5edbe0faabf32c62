"""Loads our tasks before the model, so that a wrong option or a missing file costs no load of the weights."""

from collections.abc import Mapping, Sequence
from typing import Any

from lm_eval.tasks import TaskManager

_MAY_BE_REFUSED = {"method", "shots", "repeats", "perturb"}


def asks_in_other_ways(config: Any) -> bool:
    """Say whether a command has an option that some tasks refuse. `config` is lm-eval's reading of the command."""
    given = (config.metadata or {}).get("table_evals")
    return bool(config.num_fewshot) or (isinstance(given, Mapping) and not _MAY_BE_REFUSED.isdisjoint(given))


def load_tasks(names: Sequence[str], config: Any) -> list[Any]:
    """Return tasks of ours, set up as lm-eval will set them up for this command."""
    manager = TaskManager(include_defaults=False, metadata=config.metadata)
    tasks = list(manager.load(list(names))["tasks"].values())
    for task in tasks:
        if config.num_fewshot is not None:
            task.set_config(key="num_fewshot", value=config.num_fewshot)
        task.set_config(key="generation_kwargs", value=config.gen_kwargs or {}, update=True)
        task.configure(config.system_instruction)
    return tasks
