"""`table-evals run --dry-run`: builds every prompt, with the tokenizer but without the weights."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from table_evals.api import Run
from table_evals.api.faults import faults_of
from table_evals.api.transcripts import read_transcript
from table_evals.harness.backends.chat_templates import as_text, probe, template_arguments, tokenizer_chat
from table_evals.options import Options
from table_evals.runtime import tokens
from table_evals.runtime.backend import Arguments
from table_evals.runtime.dry_run import DryBackend, Totals
from table_evals.runtime.model import Model
from table_evals.runtime.scheduler import Scheduler
from table_evals.runtime.store import Store


class Counts(NamedTuple):
    """What a run of one task would send."""

    task: str
    items: int
    requests: int
    prompt_tokens: int
    new_tokens: int  # those that no earlier request began with
    reply_budget: int
    truncated: int
    too_long: int


def _window(arguments: Arguments, tokenizer: Any) -> int | None:
    if given := arguments.get("max_model_len") or arguments.get("max_length"):
        return int(given)
    if "pretrained" not in arguments:
        return None
    from lm_eval.models.utils import resolve_max_length
    from transformers import AutoConfig

    loading = {name: arguments[name] for name in ("revision", "trust_remote_code") if name in arguments}
    return int(resolve_max_length(AutoConfig.from_pretrained(arguments["pretrained"], **loading), tokenizer))


def dry_model(backend_name: str, arguments: Arguments, options: Options) -> Model:
    name = options.tokenizer or arguments.get("tokenizer") or arguments.get("pretrained")
    name = name or (arguments.get("model") if backend_name == "local-completions" else None)
    tokenizer = tokens.load_pretrained(str(name)) if name else None
    template = tokenizer_chat(tokenizer, template_arguments(arguments))
    backend = DryBackend(template)
    if tokenizer is not None:
        backend.tokenizer = tokens.wrap_tokenizer(tokenizer)
    if template:
        probe(backend, lambda messages: as_text(template(messages), tokenizer))
    is_chat = "chat" in backend_name or backend_name == "litellm"
    if is_chat:
        backend.template = "server"
    backend.window = arguments.get("max_length") if is_chat else _window(arguments, tokenizer)
    return Model(backend, options)


def count(tasks: Sequence[Any], model: Model, config: Any) -> Iterator[Counts]:
    """Yield each task's counts. `config` is lm-eval's reading of the command line, for which they are loaded."""
    from lm_eval.evaluator_utils import get_sample_size

    run, store, backend = Run(model, dry=True), Store(None), model.backend
    assert isinstance(backend, DryBackend)
    for task in tasks:
        chosen = (config.samples or {}).get(task.task_name)
        task.build_all_requests(
            limit=get_sample_size(task, config.limit), samples=chosen, system_instruction=config.system_instruction
        )
        method = task.loaded.method
        method.prepare(task.my_questions, run)
        backend.totals = Totals()
        jobs = [job for question in task.my_questions for job in task.loaded.jobs(question, run)]
        recordings = Scheduler(model, store, label=task.task_name, progress=len(jobs) > 200).run(jobs)
        outcome = method.outcome_under(task.options.method)
        transcripts = [read_transcript(outcome, recording) for recording in recordings[:: task.options.repeats]]
        yield Counts(
            task=task.task_name,
            items=len(transcripts),
            **asdict(backend.totals),
            truncated=sum(one.outcome.is_cut for one in transcripts),
            too_long=sum("too_long" in faults_of(one.replies) for one in transcripts),
        )
