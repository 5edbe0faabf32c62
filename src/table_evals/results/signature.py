"""A result's signature: one line of all that makes a score what it is, other than the model."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from table_evals.answers.rule_sets import RULES
from table_evals.api import Definition, Question
from table_evals.core.task import Task
from table_evals.files import digest
from table_evals.options import Options, shard_name
from table_evals.redaction import redact_arguments
from table_evals.runtime.backend import DEFAULT_SEED
from table_evals.runtime.episode import Settings
from table_evals.runtime.model import Model

JUDGE_FIELDS = ("judge", "judge_prompt")  # which `table-evals judge` changes afterwards
ESTIMATE_FROM = "estimate_from"  # those of its `items` that count, where a run stopped early


class JudgedBy(NamedTuple):
    model: str
    prompt: str  # its signature

    @property
    def fields(self) -> dict[str, str]:
        return dict(zip(JUDGE_FIELDS, self, strict=True))


def write(fields: Mapping[str, object]) -> str:
    return "|".join(
        f"{name}:{' '.join(str(value).replace('|', '/').split())}"
        for name, value in fields.items()
        if value is not None
    )


def read(signature: str) -> dict[str, str]:
    return {name: value for name, _, value in (part.partition(":") for part in signature.split("|") if part)}


def items(ids: Collection[str]) -> str:
    return f"{len(ids)}-{digest(sorted(ids), 8)}"


def rule_sets(definition: Definition) -> dict[str, str]:
    """Return the fields `rules` and `scorers`: the benchmark's rule sets, and the version of each."""
    names = [rules for rules in RULES if rules in definition.scorers]
    versions = ",".join(f"{rules}={definition.scorers[rules].version}" for rules in names)
    return {"rules": "+".join(names), "scorers": versions}


def _judge(task: Task, judged_by: JudgedBy | None) -> dict[str, str]:
    """The lack of a judge is signed only where its score would be the headline."""
    if judged_by:
        return judged_by.fields
    return {"judge": "none"} if task.definition.judge else {}


def with_judge(signature: str, judged_by: JudgedBy) -> str:
    """Return a signature as it would be had its run named this judge."""
    fields: dict[str, str] = {}
    for name, value in read(signature).items():
        if name in ("judge", "rules"):
            fields |= judged_by.fields
        if name not in JUDGE_FIELDS:
            fields[name] = value
    return write(fields | judged_by.fields)


def _ways(options: Options) -> dict[str, object]:
    """Each is left out where it has its default."""
    is_perturbed = options.perturb != "none"
    return {
        "method": None if options.method == "direct" else options.method,
        "shots": options.shots or None,
        "repeats": options.repeats if options.repeats > 1 else None,
        "perturb": options.perturb if is_perturbed else None,
        "perturb_seed": options.seed if is_perturbed else None,
        "price": options.price,
    }


def _template(task: Task, model: Model) -> str:
    if task.method.sends_raw and model.backend.takes_raw:
        return "raw"
    return "plain" if model.backend.template == "plain" else "chat"


def _reasoning(model: Model, settings: Settings) -> dict[str, object]:
    """Under `auto`, the most room that a reply could have, and the part of it for which tables were cut."""
    thinking = model.thinking
    if not thinking.gets_room(settings):
        return {"reasoning": thinking.given}
    return {"reasoning": thinking.room(0, settings["max_gen_toks"]), "reasoning_reserved": thinking.reserved(settings)}


def sign(
    task: Task,
    version: object,
    model: Model,
    questions: Sequence[Question],
    judged_by: JudgedBy | None,
    counted: Collection[str] | None,
) -> str:
    """Return the signature of a task's run on these questions. If it stopped early, only the ids in `counted` count."""
    options = task.options
    method = task.method
    backend = model.backend
    settings = model.settings(method.settings)
    seed = settings.get("seed", backend.seed)
    sent = {**redact_arguments(backend.sent(settings)), "until": method.settings["until"]}
    generation = ",".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in sorted(sent.items())
        if value != []
    )
    shared = {
        **_ways(options),
        **_judge(task, judged_by),
        **rule_sets(task.definition),
        "template": _template(task, model),
        "system": "folded" if model.folds else None,
        "instruction": method.system_instruction and digest(method.system_instruction, 8),
        "window": f"{model.window}{'' if backend.tokenizer.exact else '-estimated'}" if model.window else "unknown",
        **_reasoning(model, method.settings),
        "generation": generation,
        "dropped": ",".join(backend.dropped(settings)) or None,
        "sampling_seed": seed if sent.get("temperature") != 0 and seed != DEFAULT_SEED else None,
        "check_cuts": None if options.check_cuts else "false",
        "sample": options.sample,
        "items": items([question.id for question in questions]),
        ESTIMATE_FROM: items(counted) if counted else None,
        "shard": shard_name(options.shard),
    }
    fields: dict[str, object] = {"task": task.spec.name, "version": version, "data": method.revision}
    for name, value in method.signature().items():  # a benchmark's field must not hide one of ours, nor be hidden
        fields[f"own_{name}" if name in fields or name in shared else name] = value
    return write(fields | shared)
