"""Runs a task through lm-eval with replies that are written beforehand, for the contract test."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from table_evals.api import Question
from table_evals.harness import in_process
from table_evals.harness.tagging import tag_requests
from table_evals.runtime.episode import Request, Settings

ScriptedReplies = Callable[[Question], Sequence[str]]  # a reply to each request of a question's episode

_REPLY = "scripted_reply"  # a generation setting, by which a request brings its own reply


class _Echo(in_process.StandIn):
    MULTIMODAL = True

    def generate_until(self, requests: Sequence[Any]) -> list[str]:
        return [request.args[1][_REPLY] for request in requests]


def _own_reply(script: ScriptedReplies, question: Question, place: int, request: Request) -> Settings:
    replies = script(question)
    return {_REPLY: replies[place] if place < len(replies) else ""}


def run_scripted(
    name: str, options: Mapping[str, object], script: ScriptedReplies, limit: int, out: Path
) -> dict[str, float]:
    """Run a task's first questions, and save the run in `out`, as `lm_eval --log_samples` does. Returns its figures."""
    loaded = in_process.load([name], {**options, "output": str(out)})
    task = loaded["tasks"][name].loaded
    tag_requests(task.method, partial(_own_reply, script))
    figures = in_process.play(_Echo(), loaded, name="scripted", limit=limit, out=out)[name]
    metrics = [*task.definition.metrics, *task.definition.added_metrics(task.options)]
    return {metric.name: figures[metric.name] for metric in metrics if metric.name in figures}
