"""A result's signature: one line of all that makes a score what it is, other than the model."""

from collections.abc import Mapping, Sequence
from typing import Any

from table_evals.benchmarks.base import Benchmark
from table_evals.data.files import digest
from table_evals.data.source import Row
from table_evals.options import shard_name
from table_evals.runtime.backend import DEFAULT_SEED
from table_evals.runtime.model import Model


def write(fields: Mapping[str, Any]) -> str:
    return "|".join(
        f"{name}:{' '.join(str(value).replace('|', '/').split())}"
        for name, value in fields.items()
        if value is not None
    )


def read(signature: str) -> dict[str, str]:
    return {name: value for name, _, value in (part.partition(":") for part in signature.split("|") if part)}


def items(ids: Sequence[str]) -> str:
    return f"{len(ids)}-{digest(sorted(ids), 8)}"


def scorers(benchmark: type[Benchmark]) -> str:
    return ",".join(f"{rules}={version}" for rules, version in benchmark.scorers.items())


def sign(task: str, version: object, benchmark: Benchmark, model: Model, docs: Sequence[Row]) -> str:
    options, backend = benchmark.options, model.backend
    settings = model.settings(benchmark.settings)
    seed = settings.get("seed", backend.seed)
    sent = backend.sent(settings) | {"until": benchmark.settings["until"]}
    generation = ",".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in sorted(sent.items())
        if value != []
    )
    return write(
        {"task": task, "version": version, "data": benchmark.revision}
        | benchmark.signature()
        | {
            "rules": "paper+corrected" if benchmark.headline[0] else "corrected",
            "scorers": scorers(type(benchmark)),
            "template": "plain" if backend.template == "plain" else "chat",
            "system": "folded" if model.folds else None,
            "instruction": benchmark.system_instruction and digest(benchmark.system_instruction, 8),
            "window": f"{model.window}{'' if backend.tokenizer.exact else '-estimated'}" if model.window else "unknown",
            "reasoning": (options.reasoning or 0) if model.strips else None,
            "generation": generation,
            "dropped": ",".join(backend.dropped(settings)) or None,
            "sampling_seed": seed if sent.get("temperature") != 0 and seed != DEFAULT_SEED else None,
            "check_cuts": None if options.check_cuts else "false",
            "sample": options.sample,
            "items": items([doc["id"] for doc in docs]),
            "shard": shard_name(options.shard),
        }
    )
