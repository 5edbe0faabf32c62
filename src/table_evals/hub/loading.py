"""`table_evals.load_dataset` and `table_evals.load_metric`."""

from dataclasses import asdict
from importlib import import_module
from inspect import signature
from os import PathLike
from typing import Any

from table_evals.benchmarks import benchmark_class
from table_evals.benchmarks.base import Benchmark, builder
from table_evals.data.source import to_dataset
from table_evals.errors import choose
from table_evals.options import Options

DATASETS = ("hctqa", "longtablebench", "scitarc", "longda")
METRICS = {
    "hct_f1": "HctF1",
    "structured_f1": "StructuredF1",
    "tolerance_match": "ToleranceMatch",
    "judge_score": "JudgeScore",
    "answer_match": "AnswerMatch",
}


def _with_messages(dataset: Any, benchmark: Benchmark) -> Any:
    import datasets

    docs = {doc["id"]: doc for doc in benchmark.docs}
    requests = map(
        benchmark.first_request, (docs[key] for key in dataset["block" if benchmark.name == "longda" else "id"])
    )
    column = [[{"role": message.role, "content": message.content} for message in r.messages] for r in requests]
    return datasets.concatenate_datasets([dataset, datasets.Dataset.from_dict({"messages": column})], axis=1)


def _question_set(folder: object, table_format: str = "md") -> tuple[Any, Benchmark]:
    from table_evals.benchmarks.question_set.definition import QuestionSets, marking

    benchmark = QuestionSets({"kind": "custom"}, Options.parse({"data": folder, "format": table_format}))
    rows = [
        {"id": doc["id"], "question": doc["questions"][0], "reference": doc["references"][0]}
        | {name: doc[name] for name in ("questions", "references")}
        | asdict(marking(doc))
        | ({"image": {"bytes": image}} if (image := benchmark.image(doc)) else {"table": benchmark.tables(doc)})
        for doc in benchmark.docs
    ]
    markings = {"ordered": "bool", "tolerance": "float64", "respelt": "bool"}
    return to_dataset(rows, questions=["string"], references=["string"], image="image", **markings), benchmark


def load_dataset(
    name: str,
    config: "str | PathLike[str] | None" = None,
    split: str = "all",
    *,
    messages: bool = False,
    **options: Any,
) -> Any:
    """Return a benchmark's questions as a `datasets.Dataset`, tables included.

    `config` is HCT-QA's subset, LongTableBench's length, LongDA's survey, or, for the name `question_set`, a
    folder. `messages` adds each first prompt. `options` are `format` (HCT-QA, LongTableBench, question sets),
    `rendering` (LongTableBench), and `plan` and `execution` (SciTaRC).
    """
    if choose("dataset", name, (*DATASETS, "question_set")) == "question_set":
        choose("split", split, ("all", "test"))
        for option in options:
            choose("argument for a question set", option, ["format"])
        dataset, benchmark = _question_set(config, options.get("format", "md"))
        return _with_messages(dataset, benchmark) if messages else dataset
    module = builder(name)
    for option in options:
        choose(f"argument for {name}", option, list(signature(module.dataset).parameters)[2:] or ["split"])
    config = str(config or module.CONFIGS[0]).lower().replace("-", "_")
    config = choose(f"configuration of {name}", {"inf": "128k"}.get(config, config), module.CONFIGS)
    dataset = module.dataset(config, split, **options)
    if not messages:
        return dataset
    spec, given = module.task(config, split, **options)
    return _with_messages(dataset, benchmark_class(name)(spec, Options.parse(given)))


def load_metric(name: str) -> Any:
    """Return an `evaluate.Metric`. It needs no network, and processes that use it at once do not collide."""
    module = import_module(f"table_evals.metrics.{choose('metric', name, METRICS)}.{name}")
    return getattr(module, METRICS[name])(keep_in_memory=True)
