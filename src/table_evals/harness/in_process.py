"""Runs our tasks through lm-eval's evaluator, on a model that is in memory."""

import logging
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from lm_eval import evaluator
from lm_eval.api.model import LM
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager

from table_evals.errors import InputError
from table_evals.harness import saving
from table_evals.harness.arguments import parse_arguments
from table_evals.harness.discovery import tasks_folder
from table_evals.results.logs import FILTER

Loaded = Mapping[str, Any]  # lm-eval's: its key `tasks` has each task by name
MetricsByTask = dict[str, dict[str, float]]  # by task or group, and then by metric


class StandIn(LM):
    """The base of what takes a model's place for our tasks alone."""

    def generate_until(self, requests: Sequence[Any]) -> list[str]:
        raise NotImplementedError

    def loglikelihood(self, requests: Sequence[Any]) -> Any:
        raise NotImplementedError

    loglikelihood_rolling = loglikelihood


def load(
    names: Sequence[str], options: Mapping[str, object], gen_kwargs: Mapping[str, object] | str | None = None
) -> Loaded:
    """Load tasks and groups of ours."""
    manager = TaskManager(include_defaults=False, include_path=tasks_folder(), metadata={"table_evals": dict(options)})
    loaded: Loaded = manager.load(list(names))
    settings = parse_arguments(gen_kwargs)
    for task in loaded["tasks"].values() if settings else ():
        task.set_config(key="generation_kwargs", value=dict(settings), update=True)
    return loaded


def _save(results: Any, name: str, out: Path) -> None:
    samples = results.pop("samples")
    tracker = EvaluationTracker(output_path=str(out))
    tracker.general_config_tracker.log_experiment_args("table_evals.evaluate", {"model": name}, None, None, False)
    with saving.watching() as saved:
        tracker.save_results_aggregated(results, samples)
        for task, lines in samples.items():
            tracker.save_results_samples(task, lines)
    if saved.failures:
        raise OSError(f"{saved.failures[0]} Make room, and evaluate again.")


def play(
    lm: Any, loaded: Loaded, *, name: str, limit: int | None, out: Path | None, system_instruction: str | None = None
) -> MetricsByTask:
    """Ask and score the tasks, and save them in `out` as `lm_eval --log_samples` does, under the model's `name`."""
    results = evaluator.evaluate(
        lm, loaded, limit=limit, system_instruction=system_instruction, confirm_run_unsafe_code=True
    )
    if results is None:  # one of several processes that share the work, and not the first
        return {}
    if out:
        _save(results, name, out)
    figures: MetricsByTask = {}
    for task, reported in results["results"].items():
        mine = {key.removesuffix(f",{FILTER}"): value for key, value in reported.items() if key.endswith(f",{FILTER}")}
        numbers = {key: float(value) for key, value in mine.items() if not isinstance(value, str | None)}
        stop = getattr(loaded["tasks"].get(task), "stop", None)
        if stop:
            numbers |= stop.figures()
        if numbers:
            figures[task] = numbers
    return figures


def as_lm(model: object) -> Any:
    """Return lm-eval's model for one of its own, or for a pair of a transformers model and its tokenizer. Else None."""
    if isinstance(model, LM):
        return model
    if not isinstance(model, tuple | list):
        return None
    if len(model) != 2 or not hasattr(model[0], "generate") or hasattr(model[1], "generate"):
        raise InputError(
            "A pair must be (model, tokenizer): a transformers model that can generate, and its tokenizer."
        )
    from lm_eval.models.huggingface import HFLM

    weights, tokenizer = model
    notices = logging.getLogger(HFLM.__module__)
    level = notices.level
    notices.setLevel(logging.ERROR)  # it warns that `pretrained` is not a name
    try:
        return HFLM(pretrained=weights, tokenizer=deepcopy(tokenizer))  # it may give the tokenizer a padding token
    finally:
        notices.setLevel(level)
