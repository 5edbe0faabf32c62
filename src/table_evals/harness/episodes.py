"""Answers our request type: runs the episodes of all our tasks in a run, then judges them."""

import json
import logging
from collections.abc import Sequence
from typing import Any

from table_evals.benchmarks.base import Run
from table_evals.benchmarks.scitarc import SciTaRC
from table_evals.benchmarks.signature import sign
from table_evals.errors import TableEvalsError
from table_evals.harness.connection import connect, open_store
from table_evals.harness.judges import HarnessJudge
from table_evals.runtime.backend import plain_text
from table_evals.runtime.model import Model
from table_evals.runtime.scheduler import Scheduler
from table_evals.runtime.transcript import Transcript, prompts

log = logging.getLogger(__name__)


def _play(lm: Any, tasks: list[Any], mirror: Any) -> Model:
    model = connect(lm, tasks[0].options, tasks[0].model_arguments)
    run = Run(model, rank=lm.rank, ranks=lm.world_size)
    for task in tasks:
        task.benchmark.prepare(task.task_name, task.my_docs, run)
    pairs = [(task, doc) for task in tasks for doc in task.my_docs]
    scheduler = Scheduler(model, open_store(model, mirror), progress=lm.rank == 0)
    transcripts = scheduler.run([task.benchmark.job(doc, run) for task, doc in pairs])
    for (task, doc), transcript in zip(pairs, transcripts, strict=True):
        task.transcripts[doc["id"]] = transcript
    log.info(
        "Sent %d requests, about %d tokens; reused %d replies.", scheduler.sent, scheduler.tokens, scheduler.reused
    )
    return model


def _on_every_rank(lm: Any, fine: bool) -> bool:
    if lm.world_size == 1:
        return fine
    import torch

    return bool(lm.all_gather(torch.tensor(int(fine), device=lm.device)).min())


def _judge(lm: Any, tasks: list[Any], mirror: Any) -> None:
    """Judge all tasks in one batch. A judge that fails costs the verdicts, never the generations."""
    pairs = [(doc, task.transcripts[doc["id"]]) for task in tasks for doc in task.my_docs]
    options, fine = tasks[0].options, True
    try:
        judge = HarnessJudge(options.judge, options.resume, mirror)
        verdicts = tasks[0].benchmark.judge_prompt.judge([SciTaRC.case(*pair) for pair in pairs], judge, judge.name)
    except TableEvalsError as error:
        fine = False
        log.warning("The judge failed: %s", error)
    if _on_every_rank(lm, fine):
        for (_, transcript), verdict in zip(pairs, verdicts, strict=True):
            transcript["outcome"]["verdict"] = verdict
        for task in tasks:
            task.benchmark.judged_by = judge.name
    else:
        log.warning("The judge metrics are left out. With --log_samples, `table-evals judge RUN` adds them later.")


def _shown_prompt(transcript: Transcript) -> str:
    """Return the first prompt for the sample log. Its hash stands in for the tables."""
    if not transcript["steps"]:
        return ""
    return plain_text(next(prompts(transcript, f"[tables of prompt {transcript['steps'][0]['hash']}]")))


def run_episodes(lm: Any, instances: Sequence[Any]) -> list[str]:
    """Return one transcript per instance, as JSON."""
    mirror = getattr(getattr(lm, "cache_hook", None), "dbdict", None)
    by_options: dict[str, list[Any]] = {}  # one entry, unless a user's YAML gives tasks options of their own
    for task in {id(instance.task): instance.task for instance in instances}.values():
        by_options.setdefault(repr(task.options), []).append(task)
    for tasks in by_options.values():
        model = _play(lm, tasks, mirror)
        if judged := [t for t in tasks if isinstance(t.benchmark, SciTaRC) and t.options.judge and not t.predict_only]:
            _judge(lm, judged, mirror)
        for task in tasks:
            signature = sign(task.task_name, task.VERSION, task.benchmark, model, task.run_docs)
            task.config.metadata = task.config.metadata | {"signature": signature, "model_name": model.backend.name}
            log.info("Signature: %s", signature)
    for instance in instances:
        if instance.doc:
            shown = _shown_prompt(instance.task.transcripts[instance.doc["id"]])
            instance.arguments = (shown, instance.task.benchmark.settings)
    return [json.dumps(i.task.transcripts[i.doc["id"]], ensure_ascii=False) if i.doc else "" for i in instances]
