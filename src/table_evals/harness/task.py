"""The task class that our YAML files name, and the filter that goes with it."""

import json
import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lm_eval.api.filter import Filter
from lm_eval.api.instance import Instance
from lm_eval.api.registry import register_filter
from lm_eval.api.task import ConfigurableTask

from table_evals import redaction
from table_evals.api import Metric, Question, Transcript
from table_evals.core import registry, selection
from table_evals.core.docs import from_doc, to_doc
from table_evals.core.grading import answer_texts, cautions, grade
from table_evals.core.task import Task, check_ids
from table_evals.errors import DamagedField, DefinitionError, InputError
from table_evals.files import JsonObject
from table_evals.harness import patches
from table_evals.harness.aggregation import Aggregator, Tally, mean
from table_evals.harness.compatibility import check_lm_eval
from table_evals.harness.connection import share_lm_eval_log
from table_evals.harness.episodes import run_episodes
from table_evals.options import given_options, own_options
from table_evals.results import early_stop
from table_evals.results.baseline import baseline
from table_evals.results.early_stop import EarlyStop
from table_evals.results.logs import read_spec
from table_evals.results.result import Result
from table_evals.results.signature import JudgedBy
from table_evals.runtime.transcript import Recording

log = logging.getLogger(__name__)

_NOT_MODEL_ARGUMENTS = ("table_evals", "version", "config_source")
_ONE_PROCESS = (
    "`against` and `precision` need all scores in one process, so they cannot go with {}. To use several GPUs, give "
    "vLLM tensor_parallel_size, or use a server."
)


@dataclass
class EpisodeInstance(Instance):
    task: Any = field(default=None, repr=False)
    question: Question | None = field(default=None, repr=False)  # None in the one instance of an empty shard


class Docs(list[JsonObject]):
    """A list where lm-eval expects a Dataset. Docs differ in their keys, which Arrow would pad with nulls."""

    @property
    def features(self) -> dict[str, None]:
        return dict.fromkeys(self[0])


class LazyDocs(Sequence[JsonObject]):
    """Makes a question's doc when it is first asked for, so that a run with `--limit` pays only for its own."""

    def __init__(self, benchmark: str, questions: Sequence[Question]) -> None:
        self._benchmark = benchmark
        self._questions = questions
        self._made: dict[int, JsonObject] = {}

    def __len__(self) -> int:
        return len(self._questions)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        if index not in self._made:
            self._made[index] = to_doc(self._benchmark, self._questions[index])
        return self._made[index]

    @property
    def features(self) -> dict[str, None]:
        return dict.fromkeys(self[0])


@register_filter("table_evals_answers")
class Answers(Filter):
    """Turns a transcript into the answers that are scored, one per turn or query."""

    def apply(self, resps: Sequence[Sequence[str]], docs: Sequence[JsonObject]) -> list[list[str]]:
        return [self._answers(doc, logged[0]) if doc else [] for logged, doc in zip(resps, docs, strict=True)]

    @staticmethod
    def _answers(doc: JsonObject, logged: str) -> list[str]:
        definition = registry.definition(doc["benchmark"])
        transcript = definition.read(json.loads(logged))
        try:
            return answer_texts(definition, from_doc(definition.question, doc), transcript)
        except DamagedField as error:
            raise DefinitionError(
                f"The method of {definition.name} cannot read its own episode, as {error}. One that does not send "
                "exactly one request for each turn needs its own `answers`."
            ) from error


def _with_whole_paths(given: JsonObject, task: Task) -> JsonObject:
    """A report may be written from another working folder, and must find the task's tables from there."""
    names = [option.name for option in own_options(task.definition.options) if option.metadata["for_tables"]]
    values = {name: getattr(task.options, name) for name in names if name in given}
    return given | {name: str(value.resolve()) for name, value in values.items() if isinstance(value, Path)}


def _with_shots(task: str, given: object, shots: int) -> JsonObject:
    options = dict(given_options(given))
    if options.get("shots") is not None and registry.read_options(options).shots != shots:
        raise InputError(f"{task} has both shots={options['shots']} and num_fewshot={shots}. Give one of them.")
    return options | {"shots": shots}


def _with_metrics(listed: Sequence[JsonObject], added: Sequence[Metric]) -> list[JsonObject]:
    names = {entry["metric"] for entry in listed}
    entries = [
        {"metric": metric.name, "aggregation": mean, "higher_is_better": metric.higher_is_better}
        for metric in added
        if metric.name not in names
    ]
    return [*listed, *entries]


class EpisodeTask(ConfigurableTask):
    """Emits one instance per episode. The evaluator hands them all to `run_episodes`."""

    def __init__(self, config: JsonObject) -> None:
        check_lm_eval()
        share_lm_eval_log()
        metadata = config["metadata"]
        redaction.protect(metadata)
        given = metadata.get("table_evals")
        definition = registry.definition(config["dataset_kwargs"]["benchmark"])
        if definition.defaults:
            given = definition.with_defaults(given)
        own_shots = config.get("num_fewshot")  # in a user's YAML
        if own_shots:
            given = _with_shots(config["task"], given, own_shots)
        self.loaded = Task(definition, read_spec(config["task"], config["dataset_kwargs"]), given)
        self.loaded.check_split()
        self.options = registry.read_options(given)  # those of all tasks
        # lm-eval merges --model_args into every task's metadata.
        self.model_arguments = {name: value for name, value in metadata.items() if name not in _NOT_MODEL_ARGUMENTS}
        self.recordings: dict[str, Recording] = {}  # by question id
        self.transcripts: dict[str, Transcript[Any]] = {}
        self.judged_by: JudgedBy | None = None
        self.baseline: Result | None = None  # of the option `against`
        self.stop: EarlyStop | None = None
        self.counted: Collection[str] | None = None  # the ids of the questions that count, if it has stopped early
        self.aggregators: dict[str, Aggregator] = {}
        if given:
            config["metadata"] = metadata | {"table_evals": _with_whole_paths(dict(given), self.loaded)}
        config = {name: value for name, value in config.items() if name not in ("class", "num_fewshot")}
        config["generation_kwargs"] = dict(self.loaded.method.defaults(config.get("generation_kwargs") or {}))
        added = definition.added_metrics(self.options)
        if added:
            config["metric_list"] = _with_metrics(config.get("metric_list") or [], added)
        super().__init__(config=config | {"process_results": "process_results"})
        self.config.num_fewshot = self.options.shots or own_shots

    def set_config(self, key: str, value: Any, update: bool = False) -> None:
        """lm-eval gives --num_fewshot only after it has made the task, which is then loaded again."""
        if key == "num_fewshot" and value != self.options.shots:
            given = _with_shots(self.task_name, self.config.metadata.get("table_evals"), value)
            self.loaded = Task(self.loaded.definition, self.loaded.spec, given)
            self.options = registry.read_options(given)
            self.config.metadata = self.config.metadata | {"table_evals": given}
        super().set_config(key, value, update)

    def add_metric(self, metric: Metric) -> None:
        """Report a metric that depends on the kind of model, which is not known when the task is made."""
        self.config.metric_list = _with_metrics(self.config.metric_list, [metric])
        self._aggregation_list.setdefault(metric.name, mean)
        self._higher_is_better.setdefault(metric.name, metric.higher_is_better)

    def configure(self, system_instruction: str | None) -> None:
        """Give the method the generation settings, as lm-eval's flags have left them."""
        redaction.protect(self.config.generation_kwargs)
        self.loaded.method.configure(self.config.generation_kwargs, system_instruction)
        self.loaded.check_sampling(self.loaded.method.settings)

    def download(self, *args: Any, **kwargs: Any) -> None:
        questions = selection.sample(self.loaded.questions, self.options.sample)
        if not questions:
            raise InputError(f"{self.config.task} has no items under these options.")
        self._sampled = questions
        docs: Sequence[JsonObject] = LazyDocs(self.loaded.definition.name, questions)
        if self.config.process_docs:  # a user's function gets them all, as a list
            self.loaded.check(questions)
            docs = Docs(docs)
        self.dataset = {self.config.test_split: docs}

    def fewshot_docs(self) -> None:
        """The option `shots` has examples of its own. lm-eval would copy every doc for its sampler."""

    def question(self, doc: JsonObject) -> Question:
        """Return a doc's question, with any change that `process_docs` in a user's YAML has made to it."""
        if not self.config.process_docs:
            return self.loaded.by_id[doc["id"]]
        return self.loaded.restored(from_doc(self.loaded.definition.question, doc))

    def doc_to_text(self, doc: JsonObject, *args: Any) -> str:
        return str(doc["questions"][0])

    def doc_to_target(self, doc: JsonObject, *args: Any) -> str:
        references = doc["references"]
        return str(references[0]) if len(references) == 1 else json.dumps(references, ensure_ascii=False)

    def _places(self, limit: int | None, samples: Sequence[int] | None) -> Sequence[int]:
        count = len(self.eval_docs)
        if not samples:
            return range(count)[: int(limit) if limit else None]
        if not all(0 <= index < count for index in samples) or len(set(samples)) < len(samples):
            raise InputError(f"--samples for {self.task_name} must be different numbers from 0 to {count - 1}.")
        return samples

    def check_questions(self, limit: int | None, samples: Sequence[int] | None) -> None:
        """Refuse a question of the run that a sample log could not hold, or that its baseline lacks."""
        if self.config.process_docs:
            questions = list(map(self.question, self.chosen(limit, samples)))
        else:
            questions = [self._sampled[place] for place in self._places(limit, samples)]
            self.loaded.check(questions)
        self.loaded.method.check_needs(questions)
        if self.options.may_stop_early and self.options.shard:
            raise InputError(_ONE_PROCESS.format("`shard`"))
        if self.options.against:
            self.baseline = baseline(self.options.against, self.task_name, self.loaded.method.revision, questions)

    def chosen(self, limit: int | None, samples: Sequence[int] | None) -> list[JsonObject]:
        """Return the docs of the whole run, before it is split into shards and ranks."""
        docs = self.eval_docs
        return [docs[place] for place in self._places(limit, samples)]

    def doc_iterator(
        self, *, rank: int = 0, limit: int | None = None, world_size: int = 1, samples: Sequence[int] | None = None
    ) -> Iterator[tuple[int, JsonObject]]:
        docs = self.chosen(limit, samples)
        numbered = selection.shard(list(enumerate(map(self.question, docs))), self.options.shard)
        if world_size > 1 and len(numbered) < world_size:
            raise InputError(
                f"{self.task_name} has {len(numbered)} items for {world_size} processes, and lm-eval needs at "
                "least one for each. Raise --limit, or start fewer processes."
            )
        mine = selection.for_rank(numbered, rank, world_size)
        return ((number, docs[number]) for number, one in mine if self.counted is None or one.id in self.counted)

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
        if self.options.may_stop_early and world_size > 1:
            raise InputError(_ONE_PROCESS.format("several processes"))
        self.counted = None
        self.configure(system_instruction)
        self.check_questions(limit, samples)
        self.run_questions = [self.question(doc) for doc in self.chosen(limit, samples)]
        check_ids(self.task_name, self.run_questions)
        self.loaded.method.find_files(self.run_questions)
        mine = list(self.doc_iterator(rank=rank, limit=limit, world_size=world_size, samples=samples))
        # A shard can be empty, but lm-eval needs an instance.
        self._instances = [self._instance(number, doc) for number, doc in mine or [(0, {})]]

    def _instance(self, number: int, doc: JsonObject) -> EpisodeInstance:
        question = self.question(doc) if doc else None
        text = question.turns[0].text if question else ""
        place = (self.task_name, number, 1)
        return EpisodeInstance(patches.REQUEST_TYPE, doc, (text,), 0, place, task=self, question=question)

    @property
    def my_questions(self) -> list[Question]:
        """The questions of this shard and rank."""
        return [instance.question for instance in self.instances if instance.question]

    def note_stop(self, stop: EarlyStop, counted: Collection[str]) -> None:
        """Record what `against` or `precision` decided, and keep only the questions that count."""
        self.stop = stop
        self.config.metadata = self.config.metadata | {early_stop.KEY: stop.to_json()}
        if stop.is_estimate:
            self.counted = counted
            self._instances = [instance for instance in self.instances if instance.question.id in counted]
            self.config.task_alias = f"{self.task_name} (estimate from {stop.items / stop.planned:.1%} of the items)"

    def read_transcripts(self) -> None:
        """Bring `transcripts` up to date with `recordings`."""
        self.transcripts = {name: self.loaded.definition.read(recording) for name, recording in self.recordings.items()}

    @property
    def predict_only(self) -> bool:
        return "bypass" in self._metric_fn_list

    def apply_filters(self) -> None:
        super().apply_filters()
        for caution in cautions(self.loaded.definition, list(self.transcripts.values())):
            log.warning("%s: %s", self.task_name, caution)

    def process_results(self, doc: JsonObject, results: Sequence[Sequence[str]]) -> dict[str, float]:
        if self.predict_only:
            return {"bypass": 999}  # lm-eval's mark for "not scored"
        definition = self.loaded.definition
        items = grade(definition, self.question(doc), self.transcripts[doc["id"]], results[0])
        scored = items[0].scores
        scale = self.stop.planned / self.stop.items if self.stop else 1
        return {one.name: Tally.of(items, one, scale) for one in definition.all_metrics if one.name in scored}

    def aggregation(self) -> dict[str, Aggregator]:
        metrics = {metric.name: metric for metric in self.loaded.definition.all_metrics}
        for name, function in super().aggregation().items():
            if name not in self.aggregators:
                is_headline = name == self.loaded.definition.headline[1]
                warning = f"{self.task_name}: its scorer leaves %d of %d items out of {name}." if is_headline else ""
                self.aggregators[name] = Aggregator(function, metrics.get(name, Metric(name)), warning)
        return self.aggregators


patches.add_request_type(run_episodes)
patches.use_clustered_errors()
patches.save_whole_files()
