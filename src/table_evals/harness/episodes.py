"""Answers our request type: runs the episodes of all our tasks in a run, then judges them."""

import logging
import time
from collections.abc import Sequence
from itertools import count
from typing import Any

from table_evals.api import Run
from table_evals.api.transcripts import Verdict
from table_evals.core.judge import add_verdicts
from table_evals.core.judge_cases import cases_of
from table_evals.core.unused_options import option_uses, warn_of_unused_options
from table_evals.errors import TableEvalsError
from table_evals.files import digest
from table_evals.harness.backends.function import FunctionBackend
from table_evals.harness.connection import connect, open_store
from table_evals.harness.judges import HarnessJudge
from table_evals.harness.patches import RECHECKED, take_options_checked
from table_evals.harness.stopping import StoppingSupply, StoppingTask
from table_evals.options import shard_name
from table_evals.redaction import redact_arguments
from table_evals.results.checksums import with_checksum
from table_evals.results.identity import Identity
from table_evals.results.plans import Plan
from table_evals.results.signature import JudgedBy, sign
from table_evals.results.usage import Usage, price_of
from table_evals.runtime.backend import plain_text
from table_evals.runtime.model import Model
from table_evals.runtime.scheduler import Scheduler
from table_evals.runtime.supply import AllJobs
from table_evals.runtime.transcript import Recording, joined, prompts

log = logging.getLogger(__name__)


def _identities(tasks: Sequence[Any], model: Model) -> dict[str, Identity]:
    weights = model.backend.weights()
    arguments = model.backend.arguments()
    return {
        task.task_name: Identity(
            weights=weights,
            arguments=arguments,
            signature=sign(task.loaded, task.VERSION, model, task.run_questions, task.judged_by, task.counted),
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
            started=time.time(),
        ).write()


def _record(task: Any, identity: Identity, model: Model) -> None:
    """Put what the run turned out to be into the task's configuration, which lm-eval saves with the results."""
    task.config.metadata = task.config.metadata | identity.to_metadata() | {"model_name": model.backend.name}
    judge = task.loaded.definition.judging
    if judge and not task.judged_by:  # loggers look for each listed metric
        absent = {metric.name for metric in judge.metrics}
        task.config.metric_list = [one for one in task.config.metric_list if one["metric"] not in absent]
    log.info("Signature: %s", identity.signature)


def _ask(tasks: Sequence[Any], run: Run, scheduler: Scheduler) -> None:
    """Play the tasks' questions, and give each task the recordings of those that count."""
    options = run.model.options
    numbers = count()
    by_task = [
        [(one, [(next(numbers), job) for job in task.loaded.jobs(one, run)]) for one in task.my_questions]
        for task in tasks
    ]
    jobs = [job for asked in by_task for _, own in asked for _, job in own]
    if options.may_stop_early:
        stopping = [StoppingTask(task.loaded, own, task.baseline) for task, own in zip(tasks, by_task, strict=True)]
        recordings = scheduler.run_from(StoppingSupply(stopping), jobs)
        for task, stopped in zip(tasks, stopping, strict=True):
            task.note_stop(stopped.record(), stopped.counted)
            log.info("Decision: %s", task.stop.describe(task.task_name))
    else:
        recordings = scheduler.run_from(AllJobs(jobs), jobs)
    for task, asked in zip(tasks, by_task, strict=True):
        task.recordings = {
            question.id: joined([recordings[index] for index, _ in own], options.method)
            for question, own in asked
            if task.counted is None or question.id in task.counted
        }


def _play(lm: Any, tasks: list[Any], mirror: Any) -> Model:
    options = tasks[0].options
    model = connect(lm, options, tasks[0].model_arguments)
    run = Run(model, rank=lm.rank, ranks=lm.world_size)
    with run.ending:
        for task in tasks:
            if options.repeats > 1:
                task.loaded.check_sampling(model.backend.sent(model.settings(task.loaded.method.settings)))
            task.loaded.method.prepare(task.my_questions, run)
        if lm.rank == 0:
            _write_plan(tasks, model)
        store = open_store(model, mirror)
        rechecked: dict[object, float] = getattr(lm, RECHECKED, {})
        store.rechecked_from = rechecked.get(store.folder, store.rechecked_from)
        scheduler = Scheduler(model, store, progress=lm.rank == 0)
        started = time.monotonic()
        _ask(tasks, run, scheduler)
    rechecked[store.folder] = store.rechecked_from
    seconds = round(time.monotonic() - started, 3)
    price = price_of(type(lm).__name__, tasks[0].model_arguments, options)
    usage = Usage(seconds=seconds, reused=scheduler.reused, price=price, ended=time.time(), generation=store.generation)
    is_nameless = model.backend.identity() is None
    for task in tasks:
        task.read_transcripts()
        task.config.metadata = task.config.metadata | {"usage": usage.to_json()}
        if is_nameless:  # only its replies tell this model from another of its name
            replies = [[reply.text for reply in transcript.replies] for transcript in task.transcripts.values()]
            task.config.metadata |= {"replies": digest(replies)}
    if scheduler.reused and isinstance(model.backend, FunctionBackend):
        log.warning(
            "%d replies were reused from an earlier run with model_id=%r, and the function was not called for them. "
            "If it has changed since, give it another model_id.",
            *(scheduler.reused, options.model_id),
        )
    log.info(
        "Sent %d requests, about %d tokens; reused %d replies.", scheduler.sent, scheduler.tokens, scheduler.reused
    )
    return model


def _on_every_rank(lm: Any, fine: bool) -> bool:
    if lm.world_size == 1:
        return fine
    import torch

    return bool(lm.all_gather(torch.tensor(int(fine), device=lm.device)).min())


def _verdicts(tasks: Sequence[Any], ask: HarnessJudge) -> list[Verdict]:
    """Return a verdict for each turn of some tasks of one benchmark, which are judged in one batch."""
    loaded = tasks[0].loaded
    cases = [
        case
        for task in tasks
        for question in task.my_questions
        for case in cases_of(loaded.definition, question, task.transcripts[question.id])
    ]
    return list(loaded.judge.judge(cases, ask, ask.name))


def _judge(lm: Any, tasks: list[Any], mirror: Any) -> None:
    """A judge that fails costs the verdicts, never the generations."""
    by_benchmark: dict[str, list[Any]] = {}
    for task in tasks:
        by_benchmark.setdefault(task.loaded.definition.name, []).append(task)
    ask = HarnessJudge(tasks[0].options.judge, tasks[0].options.resume, mirror)
    verdicts = None
    try:
        verdicts = iter([verdict for alike in by_benchmark.values() for verdict in _verdicts(alike, ask)])
    except TableEvalsError as error:
        log.warning("The judge failed: %s", error)
    if not _on_every_rank(lm, verdicts is not None) or verdicts is None:
        log.warning("The judge metrics are left out. With --log_samples, `table-evals judge RUN` adds them later.")
        return
    for task in (task for alike in by_benchmark.values() for task in alike):
        for question in task.my_questions:
            add_verdicts(task.recordings[question.id], verdicts, len(question.turns))
        task.read_transcripts()
        task.judged_by = JudgedBy(ask.name, task.loaded.judge.signature_with(ask))


def _shown_prompt(transcript: Recording) -> str:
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
    if not take_options_checked() and lm.rank == 0:
        warn_of_unused_options([option_uses(task.loaded) for tasks in by_options.values() for task in tasks])
    for tasks in by_options.values():
        model = _play(lm, tasks, mirror)
        judged = [task for task in tasks if task.loaded.judge and task.options.judge and not task.predict_only]
        if judged:
            _judge(lm, judged, mirror)
        identities = _identities(tasks, model)
        for task in tasks:
            _record(task, identities[task.task_name], model)
    logged = []
    for instance in instances:
        recording = instance.task.recordings.get(instance.doc.get("id"))  # none in an empty shard, or after a stop
        if recording:
            instance.arguments = (_shown_prompt(recording), redact_arguments(instance.task.loaded.method.settings))
        logged.append(with_checksum(instance.doc, recording) if recording else "")
    return logged
