"""Runs a task through lm-eval with replies that are written beforehand, for the contract test."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lm_eval import evaluator
from lm_eval.api.model import LM
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager

from table_evals.api import Question, Run
from table_evals.api.method import Steps
from table_evals.harness.discovery import tasks_folder
from table_evals.runs.logs import FILTER
from table_evals.runtime.episode import Request

Script = Callable[[Question], Sequence[str]]  # a reply to each request of a question's episode

_REPLY = "scripted_reply"  # a generation setting, by which a request brings its own reply


class _Echo(LM):
    MULTIMODAL = True

    def generate_until(self, requests: Sequence[Any]) -> list[str]:
        return [request.args[1][_REPLY] for request in requests]

    def loglikelihood(self, requests: Sequence[Any]) -> Any:
        raise NotImplementedError

    loglikelihood_rolling = loglikelihood


def _with_replies(episode: Callable[[Question, Run], Steps], script: Script, question: Question, run: Run) -> Steps:
    steps = episode(question, run)
    replies = iter(script(question))
    received = None
    try:
        while True:
            step = steps.send(received)
            if isinstance(step, Request):
                step = replace(step, settings={**step.settings, _REPLY: next(replies, "")})
            received = yield step
    except StopIteration as end:
        return end.value
    finally:
        steps.close()


def run_scripted(name: str, options: Mapping[str, object], script: Script, limit: int, out: Path) -> dict[str, float]:
    """Run a task's first questions, and save the run in `out`, as `lm_eval --log_samples` does. Returns its figures."""
    metadata = {"table_evals": {**options, "output": str(out)}}
    manager = TaskManager(include_defaults=False, include_path=tasks_folder(), metadata=metadata)
    loaded = manager.load([name])
    method = loaded["tasks"][name].loaded.method
    method.episode = partial(_with_replies, method.episode, script)
    results = evaluator.evaluate(_Echo(), loaded, limit=limit, confirm_run_unsafe_code=True)
    samples = results.pop("samples")
    tracker = EvaluationTracker(output_path=str(out))
    tracker.general_config_tracker.log_experiment_args("scripted", "model=scripted", None, None, False)
    tracker.save_results_aggregated(results, samples)
    tracker.save_results_samples(name, samples[name])
    figures = results["results"][name]
    names = [metric.name for metric in loaded["tasks"][name].loaded.definition.metrics]
    return {metric: figures[f"{metric},{FILTER}"] for metric in names if f"{metric},{FILTER}" in figures}
