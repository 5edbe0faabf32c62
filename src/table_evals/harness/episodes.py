"""Answers our request type: runs the episodes of all our tasks in a run, then judges them."""

import logging
from collections.abc import Sequence
from typing import Any

from table_evals.benchmarks.base import Run
from table_evals.benchmarks.scitarc.definition import SciTaRC
from table_evals.errors import TableEvalsError
from table_evals.harness.connection import connect, open_store
from table_evals.harness.judges import HarnessJudge
from table_evals.options import shard_name
from table_evals.runs.identity import Identity
from table_evals.runs.plans import Plan
from table_evals.runs.seals import sealed
from table_evals.runs.signature import sign
from table_evals.runtime.backend import plain_text
from table_evals.runtime.model import Model
from table_evals.runtime.scheduler import Scheduler
from table_evals.runtime.transcript import Transcript, prompts

log = logging.getLogger(__name__)


def _identities(tasks: Sequence[Any], model: Model) -> dict[str, Identity]:
    weights = model.backend.weights()
    arguments = model.backend.arguments()
    return {
        task.task_name: Identity(
            weights=weights,
            arguments=arguments,
            signature=sign(task.task_name, task.VERSION, task.benchmark, model, task.run_docs),
            recorded=True,
        )
        for task in tasks
    }


def _write_plan(tasks: Sequence[Any], model: Model) -> None:
    options = model.options
    if options.output:
        Plan(
            folder=options.output,
            name=options.label or options.model_id or model.backend.name,
            step=options.step,
            shard=shard_name(options.shard),
            tasks=_identities(tasks, model),
        ).write()


def _record(task: Any, identity: Identity, model: Model) -> None:
    """Put what the run turned out to be into the task's configuration, which lm-eval saves with the results."""
    task.config.metadata = task.config.metadata | identity.to_metadata() | {"model_name": model.backend.name}
    if isinstance(task.benchmark, SciTaRC) and not task.benchmark.judged_by:  # loggers look for each listed metric
        task.config.metric_list = [one for one in task.config.metric_list if not one["metric"].startswith("judge_")]
    log.info("Signature: %s", identity.signature)


def _play(lm: Any, tasks: list[Any], mirror: Any) -> Model:
    model = connect(lm, tasks[0].options, tasks[0].model_arguments)
    run = Run(model, rank=lm.rank, ranks=lm.world_size)
    for task in tasks:
        task.benchmark.prepare(task.task_name, task.my_docs, run)
    if lm.rank == 0:
        _write_plan(tasks, model)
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
        identities = _identities(tasks, model)
        for task in tasks:
            _record(task, identities[task.task_name], model)
    for instance in instances:
        if instance.doc:
            shown = _shown_prompt(instance.task.transcripts[instance.doc["id"]])
            instance.arguments = (shown, instance.task.benchmark.settings)
    return [sealed(i.doc, i.task.transcripts[i.doc["id"]]) if i.doc else "" for i in instances]
