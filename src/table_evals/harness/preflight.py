"""Loads our tasks before the model, so that a wrong option or a missing file costs no load of the weights."""

from collections.abc import Sequence
from typing import Any

from lm_eval.evaluator_utils import get_sample_size
from lm_eval.tasks import TaskManager

from table_evals.core.unused_options import OptionUses, warn_of_unused_options


def load_tasks(names: Sequence[str], config: Any) -> list[Any]:
    """Return tasks of ours, set up as lm-eval will set them up for this command."""
    manager = TaskManager(include_defaults=False, metadata=config.metadata)
    tasks = list(manager.load(list(names))["tasks"].values())
    for task in tasks:
        if config.num_fewshot is not None:
            task.set_config(key="num_fewshot", value=config.num_fewshot)
        task.set_config(key="generation_kwargs", value=config.gen_kwargs or {}, update=True)
        task.configure(config.system_instruction)
        task.check_questions(get_sample_size(task, config.limit), (config.samples or {}).get(task.task_name))
    return tasks


def warn_of_options(uses: Sequence[OptionUses], config: Any) -> bool:
    """Name the options that none of a command's tasks takes. Returns False if that must wait until its run starts.

    It must where a user's own YAML may add a task of ours, since only lm-eval's loading shows that.
    """
    entries = [config.tasks] if isinstance(config.tasks, str) else config.tasks
    if config.include_path or any(not isinstance(entry, str) or ".yaml" in entry for entry in entries):
        return False
    warn_of_unused_options(uses)
    return True
