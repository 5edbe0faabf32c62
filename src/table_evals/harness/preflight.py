"""Loads our tasks before the model, so that a wrong option or a missing file costs no load of the weights."""

from collections.abc import Sequence
from typing import Any

from lm_eval.evaluator_utils import get_sample_size
from lm_eval.tasks import TaskManager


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
