"""Writes the YAML files beside it: `python -m table_evals.lm_eval_tasks.generate`. A test keeps them current."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from table_evals.benchmarks import benchmark_class
from table_evals.benchmarks.base import builder
from table_evals.options import TABLE_FORMATS

# Raise a benchmark's version whenever a change can move its scores or its counts.
VERSIONS = {"hctqa": 4, "longtablebench": 4, "scitarc": 4, "longda": 4, "question_set": 4}
LENGTHS = ("8k", "32k", "128k")
_AGGREGATIONS = {"total": "total", "time": "wall_clock"}

File = tuple[str, dict[str, Any]]


class Function(str):
    """Written with lm-eval's `!function` tag."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(Function, lambda dumper, name: dumper.represent_scalar("!function", str(name)))


def _template(name: str) -> File:
    benchmark = benchmark_class(name)
    metrics = [
        {
            "metric": metric.name,
            "aggregation": Function(f"table_evals.harness.aggregation.{_AGGREGATIONS.get(metric.kind, 'mean')}"),
            "higher_is_better": metric.higher_is_better,
        }
        for metric in benchmark.metrics
    ]
    return f"{name}/_template_yaml", {
        "class": Function("table_evals.harness.task.EpisodeTask"),
        "output_type": "generate_until",
        "test_split": "test",
        "num_fewshot": 0,
        "generation_kwargs": dict(benchmark.generation),
        "filter_list": [{"name": "answers", "filter": [{"function": "table_evals_answers"}]}],
        "metric_list": metrics,
        "metadata": {"version": VERSIONS[name]},
    }


def _task(benchmark: str, task: str, *, code: bool = False, **spec: str) -> File:
    config = {"include": "_template_yaml", "task": task, "dataset_kwargs": {"benchmark": benchmark, **spec}}
    return f"{benchmark}/{task}.yaml", config | ({"unsafe_code": True} if code else {})


def _group(folder: str, group: str, members: Sequence[str], *, by_size: bool | None = None) -> File:
    """With no `by_size`, the members stand side by side, with no mean."""
    config: dict[str, Any] = {"group": group, "task": list(members)}
    if by_size is not None:
        metrics = benchmark_class(folder).metrics
        config["aggregate_metric_list"] = [{"metric": m.name, "weight_by_size": by_size} for m in metrics]
    return f"{folder}/_{group}.yaml", config | {"metadata": {"version": VERSIONS.get(folder, 1)}}


def _configs() -> Iterator[File]:
    yield from map(_template, VERSIONS)
    yield _task("hctqa", "hctqa_real", subset="real")
    for subset in ("real", "synthetic", "obfuscated"):
        for form in ("csv", "md", "html", *(["image"] if subset == "real" else [])):
            yield _task("hctqa", f"hctqa_{subset}_{form}", subset=subset, format=form)
    yield _group("hctqa", "hctqa", ["hctqa_real", "hctqa_synthetic_csv"])

    long = "longtablebench"
    for form in TABLE_FORMATS:
        yield from (_task(long, f"{long}_{form}_{length}", format=form, length=length) for length in LENGTHS)
        yield _group(long, f"{long}_{form}", [f"{long}_{form}_{length}" for length in LENGTHS], by_size=True)
    for length in LENGTHS:
        yield _group(long, f"{long}_{length}", [f"{long}_{form}_{length}" for form in TABLE_FORMATS], by_size=True)
    # lm-eval averages a group's leaves. Each length has seven of one size, so that is the mean of the lengths.
    yield _group(long, long, [f"{long}_{length}" for length in LENGTHS], by_size=False)

    modes = [(plan, execution) for plan in ("none", "self", "gold") for execution in ("language", "code")]
    for plan, execution in modes:
        yield _task("scitarc", f"scitarc_{plan}_{execution}", code=execution == "code", plan=plan, execution=execution)
    yield _group("scitarc", "scitarc", [f"scitarc_{plan}_{execution}" for plan, execution in modes])

    yield _task("longda", "longda", code=True)
    yield from (_task("longda", f"longda_{survey}", code=True, survey=survey) for survey in builder("longda").SURVEYS)
    yield from (_task("question_set", f"table_evals_{kind}", kind=kind) for kind in ("custom", "hct", "long"))
    yield _group(".", "table_evals", ["hctqa_real", long, "scitarc_none_language", "longda"])


def files() -> dict[Path, str]:
    notice = "# Written by generate.py. Change that, not this.\n"
    return {
        Path(__file__).parent / name: notice + yaml.dump(config, Dumper=_Dumper, sort_keys=False)
        for name, config in _configs()
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
