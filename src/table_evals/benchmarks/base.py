"""What a benchmark gives the harness, the datasets and the reports."""

import json
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from types import UnionType
from typing import Any, ClassVar

from table_evals.benchmarks.items import Item, Metric, Transcript
from table_evals.data.source import Row
from table_evals.errors import InputError
from table_evals.options import Options
from table_evals.prompting import Prompts
from table_evals.runtime.episode import Job, Message, Request, Settings
from table_evals.runtime.model import Model
from table_evals.runtime.settings import normalise
from table_evals.scoring.reasoning import after_thinking


def builder(name: str) -> Any:
    """Return a benchmark's dataset builder. The builders import the core, which reaches them by name only."""
    return import_module(f"table_evals.dataset_builders.{name}")


@dataclass
class Run:
    """What the tasks of one run share."""

    model: Model
    rank: int = 0
    ranks: int = 1
    dry: bool = False  # only prompts are wanted: no program may run
    shared: dict[str, Any] = field(default_factory=dict)


def as_reply(prediction: object) -> str:
    """Return a prediction from a file as a model might have written it. None is no reply."""
    if prediction is None or isinstance(prediction, str):
        return prediction or ""
    return json.dumps(prediction, ensure_ascii=False)


class RenderedTables:
    """Renders each table once, and keeps it compressed: a sweep's renderings would otherwise take gigabytes."""

    def __init__(self, render: Callable[[Any], str]) -> None:
        self._render = render
        self._packed: dict[Hashable, bytes] = {}
        self.joined = lru_cache(maxsize=1)(self._joined)

    def add(self, key: Hashable) -> bytes:
        if key not in self._packed:
            self._packed[key] = zlib.compress(self._render(key).encode(), 1)
        return self._packed[key]

    def _joined(self, *keys: Hashable) -> str:
        return "".join(zlib.decompress(self.add(key)).decode() for key in keys)

    def add_all(self, keys: Sequence[Hashable], task: str) -> None:
        """Render now, so that a table which cannot be read stops the run before the model is used."""
        from tqdm import tqdm

        for key in tqdm(dict.fromkeys(keys), desc=f"{task}: tables", unit="table", delay=2, leave=False):
            self.add(key)


class Benchmark(ABC):
    """One task's questions and episodes.

    A doc is a small JSON object with `benchmark`, `id`, `cluster`, `questions`, `references` and `facets`, and
    perhaps a `stratum` for sampling. It holds no table, and all that `grade` needs, so a log can be scored again.
    """

    name: ClassVar[str]
    metrics: ClassVar[tuple[Metric, ...]]
    headline: ClassVar[tuple[str | None, str]]  # the main metric under each rule set
    generation: ClassVar[Settings]
    signed_options: ClassVar[tuple[str, ...]] = ()  # the options that change its scores
    # By rule set. Raise one whenever a change to its rules can move a score: old logs are then signed with the new.
    scorers: ClassVar[Mapping[str, int]] = {"paper": 1, "corrected": 3}
    # What `grade` needs of a logged doc and outcome beyond what all have, with each field's type.
    doc_fields: ClassVar[Mapping[str, type | UnionType]] = {}
    outcome_fields: ClassVar[Mapping[str, type | UnionType]] = {}

    docs: list[Row]
    revision: str

    def __init__(self, spec: Mapping[str, Any], options: Options) -> None:
        """`spec` is the task's `dataset_kwargs`."""
        self.spec, self.options = spec, options
        self.prompts = Prompts(self.name, options.prompts)
        self.configure(self.generation, None)

    def configure(self, settings: Settings, system_instruction: str | None) -> None:
        self.settings, self.system_instruction = normalise(settings), system_instruction

    def request(self, system: str, messages: Sequence[Message], tables: str = "", glue: str = "\n\n") -> Request:
        system = "\n\n".join(filter(None, (self.system_instruction, system)))
        return Request((*([Message("system", system)] if system else []), *messages), self.settings, tables, glue)

    def find_files(self, docs: Sequence[Row]) -> None:  # noqa: B027
        """Fetch or check what only these docs need. It gets all of a run's docs, of every shard and rank."""

    def prepare(self, task: str, docs: Sequence[Row], run: Run) -> None:
        """Find every fault that can be found before the first request."""
        run.model.check_budget(self.settings, task)
        if docs and not run.model.backend.takes_images and self.image(docs[0]):
            raise InputError(f"{task} shows images. Use --model hf-multimodal, vllm-vlm or a chat API.")

    def signature(self) -> dict[str, Any]:
        return {"prompts": self.prompts.signature} | {name: getattr(self.options, name) for name in self.signed_options}

    def image(self, doc: Row) -> bytes | None:
        return None

    @abstractmethod
    def tables(self, doc: Row) -> str:
        """Return the doc's tables as its prompt shows them, before any cut."""

    @abstractmethod
    def first_request(self, doc: Row) -> Request: ...

    @abstractmethod
    def job(self, doc: Row, run: Run) -> Job: ...

    @staticmethod
    def answers(doc: Row, transcript: Transcript) -> list[str]:
        return [step.get("text", "") for step in transcript["steps"]]

    @staticmethod
    @abstractmethod
    def grade(doc: Row, answers: Sequence[str], transcript: Transcript) -> list[Item]: ...

    @classmethod
    def grade_predictions(cls, doc: Row, predictions: Mapping[str, object]) -> list[Item]:
        """Score a doc from a user's replies or answers, by item id. A dialogue's is a list with one for each turn."""
        given = predictions.get(doc["id"])
        turns = len(doc["questions"])
        if turns == 1 or given is None:
            given = [given] * turns
        if not isinstance(given, list) or len(given) != turns:
            raise InputError(f"{doc['id']} is a dialogue, so its prediction must be a list of {turns}, one a turn.")
        steps = [
            {"status": "unfinished"} if after_thinking(text) is None else {"text": text}
            for text in map(as_reply, given)
        ]
        transcript = {"steps": steps, "outcome": {}}
        return cls.grade(doc, cls.answers(doc, transcript), transcript)
