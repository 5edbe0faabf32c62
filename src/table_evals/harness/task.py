"""The task class that our YAML files name, and the filter that goes with it."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

from lm_eval.api.filter import Filter
from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.api.registry import register_filter
from lm_eval.api.task import ConfigurableTask

from table_evals.benchmarks import benchmark_class
from table_evals.benchmarks.items import cautions
from table_evals.data.source import Row
from table_evals.errors import InputError
from table_evals.harness import aggregation, saving
from table_evals.harness.aggregation import Tally
from table_evals.harness.connection import share_lm_eval_log
from table_evals.harness.episodes import run_episodes
from table_evals.options import Options
from table_evals.runs import selection

log = logging.getLogger(__name__)

REQUEST_TYPE = "table_evals_episodes"
_NOT_MODEL_ARGUMENTS = ("table_evals", "version", "config_source")


@dataclass
class EpisodeInstance(Instance):
    task: Any = field(default=None, repr=False)


class Docs(list[Row]):
    """A list where lm-eval expects a Dataset. Docs differ in their keys, which Arrow would pad with nulls."""

    @property
    def features(self) -> Row:
        return dict.fromkeys(self[0])


@register_filter("table_evals_answers")
class Answers(Filter):
    """Turns a transcript into the answers that are scored, one per turn or query."""

    def apply(self, resps: Sequence[Sequence[str]], docs: Sequence[Row]) -> list[list[str]]:
        return [
            benchmark_class(doc["benchmark"]).answers(doc, json.loads(transcripts[0])) if doc else []
            for transcripts, doc in zip(resps, docs, strict=True)
        ]


class EpisodeTask(ConfigurableTask):
    """Emits one instance per episode. The evaluator hands them all to `run_episodes`."""

    def __init__(self, config: dict[str, Any]) -> None:
        share_lm_eval_log()
        metadata, spec = config["metadata"], config["dataset_kwargs"]
        self.options = Options.parse(metadata.get("table_evals"))
        # lm-eval merges --model_args into every task's metadata.
        self.model_arguments = {k: v for k, v in metadata.items() if k not in _NOT_MODEL_ARGUMENTS}
        self.benchmark = benchmark_class(spec["benchmark"])(spec, self.options)
        self.transcripts: dict[str, dict[str, Any]] = {}
        self.tallies: dict[str, Sequence[Tally]] = {}
        if self.options.data:  # a report may be written from another working folder
            config["metadata"] = metadata | {
                "table_evals": {**metadata["table_evals"], "data": str(self.options.data.resolve())}
            }
        config = {name: value for name, value in config.items() if name != "class"}
        super().__init__(config=config | {"process_results": "process_results"})

    def download(self, *args: Any, **kwargs: Any) -> None:
        docs = selection.sample(self.benchmark.docs, self.options.sample)
        if not docs:
            raise InputError(f"{self.config.task} has no items under these options.")
        self.dataset = {self.config.test_split: Docs(docs)}

    def doc_to_text(self, doc: Row, *args: Any) -> str:
        return str(doc["questions"][0])

    def doc_to_target(self, doc: Row, *args: Any) -> str:
        references = doc["references"]
        return str(references[0]) if len(references) == 1 else json.dumps(references, ensure_ascii=False)

    def chosen(self, limit: int | None, samples: Sequence[int] | None) -> list[Row]:
        """Return the docs of the whole run, before it is split into shards and ranks."""
        docs = self.eval_docs
        if not samples:
            return list(docs[: int(limit) if limit else None])
        if not all(0 <= index < len(docs) for index in samples) or len(set(samples)) < len(samples):
            raise InputError(f"--samples for {self.task_name} must be different numbers from 0 to {len(docs) - 1}.")
        return [docs[index] for index in samples]

    def doc_iterator(
        self, *, rank: int = 0, limit: int | None = None, world_size: int = 1, samples: Sequence[int] | None = None
    ) -> Iterator[tuple[int, Row]]:
        numbered = selection.shard(list(enumerate(self.chosen(limit, samples))), self.options.shard)
        if world_size > 1 and len(numbered) < world_size:
            raise InputError(
                f"{self.task_name} has {len(numbered)} items for {world_size} processes, and lm-eval needs at "
                "least one for each. Raise --limit, or start fewer processes."
            )
        return iter(selection.for_rank(numbered, rank, world_size))

    def build_all_requests(
        self,
        *,
        limit: int | None = None,
        samples: Sequence[int] | None = None,
        rank: int = 0,
        world_size: int = 1,
        system_instruction: str | None = None,
        **ignored: Any,  # templates are the adaptor's, and instances hold no prompt worth `--cache_requests`
    ) -> None:
        self.benchmark.configure(self.config.generation_kwargs, system_instruction)
        self.run_docs = self.chosen(limit, samples)
        self.benchmark.find_files(self.run_docs)
        mine = list(self.doc_iterator(rank=rank, limit=limit, world_size=world_size, samples=samples))
        self._instances = [
            EpisodeInstance(
                REQUEST_TYPE, doc, (self.doc_to_text(doc) if doc else "",), 0, (self.task_name, n, 1), task=self
            )
            for n, doc in mine or [(0, {})]  # a shard can be empty, but lm-eval needs an instance
        ]

    @property
    def my_docs(self) -> list[Row]:
        """The docs of this shard and rank."""
        return [instance.doc for instance in self.instances if instance.doc]

    @property
    def predict_only(self) -> bool:
        return "bypass" in self._metric_fn_list

    def apply_filters(self) -> None:
        super().apply_filters()
        for caution in cautions(list(self.transcripts.values())):
            log.warning("%s: %s", self.task_name, caution)

    def process_results(self, doc: Row, results: Sequence[Sequence[str]]) -> dict[str, float]:
        if self.predict_only:
            return {"bypass": 999}  # lm-eval's mark for "not scored"
        items = self.benchmark.grade(doc, results[0], self.transcripts[doc["id"]])
        return {m.name: Tally.of(items, m) for m in self.benchmark.metrics if m.name in items[0].scores}

    def aggregation(self) -> dict[str, Callable[[Any], float]]:
        def keeping(name: str, function: Callable[[Any], float]) -> Callable[[Any], float]:
            @wraps(function)
            def aggregate(tallies: Sequence[Tally]) -> float:
                self.tallies[name] = tallies  # of all ranks, for the standard errors of groups
                return function(tallies)

            return aggregate

        return {name: keeping(name, function) for name, function in super().aggregation().items()}


setattr(LM, REQUEST_TYPE, run_episodes)
aggregation.install()
saving.install()
