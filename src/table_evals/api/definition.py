"""A benchmark is one `Definition`."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_args

from table_evals.answers.rule_sets import RULES
from table_evals.answers.writing import to_text
from table_evals.api.analyses import Analysis, Published, Rescoring
from table_evals.api.answering import Answering, ProgramResult
from table_evals.api.datasets import Datasets, Export, MetricSpec, Reward, TrainingSet
from table_evals.api.default_scorer import default_scorers
from table_evals.api.faults import FAULTS, UNMARKED
from table_evals.api.judging import Judging
from table_evals.api.method import Method
from table_evals.api.optional_metrics import AGENT_METRICS, PROGRAM_METRICS, REPEAT_METRICS
from table_evals.api.prompts import Templates
from table_evals.api.questions import Corpus, Question, Turn, own_fields
from table_evals.api.reporting import Breakdowns, PaperTable, Pooling
from table_evals.api.scores import Answer, Metric, MetricKind, Scorer
from table_evals.api.tasks import Group, TaskSpec
from table_evals.api.transcripts import Transcript, read_transcript
from table_evals.api.upstream import Upstream
from table_evals.errors import DefinitionError
from table_evals.options import PROGRAM_METHODS, Options, check_own_options, given_options, own_options
from table_evals.runtime.episode import Settings
from table_evals.runtime.settings import normalise
from table_evals.runtime.transcript import Recording

_NAME = re.compile(r"[a-z][a-z0-9_]*")
_GENERATION = {"max_gen_toks": 1024, "temperature": 0.0, "until": []}


class ModelChoice(NamedTuple):
    """A model, as `--model` and `--model-args` would name it."""

    backend: str
    arguments: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Training:
    """Fine-tuning data, for `table-evals export` and for trainers."""

    sets: Callable[["Definition", Export], Sequence[TrainingSet]]
    subsets: Sequence[str] = ()  # the values of --subset that are its own
    write_completion: Callable[[str], str] | None = None  # from a gold, where `write_gold` is not the form to learn
    # Returns the ids of a task's training questions whose table is also held out.
    leaked: Callable[["Definition", TaskSpec], Collection[str]] | None = None


@dataclass(frozen=True, kw_only=True)
class Definition:
    """All that makes a benchmark. A package adds one through the entry-point group `table_evals.benchmarks`.

    Only the first six fields are needed. Its module is imported by most commands, so it should read no data and
    import nothing heavy until `load` is called.
    """

    name: str  # of its dataset, and of its folder of templates: lower case, digits and `_`
    version: int  # of its prompts and data. Raise it whenever a change can move a score or a count
    tasks: Sequence[TaskSpec]
    load: Callable[[TaskSpec, Any], Corpus[Any]]  # gets the task and its `options`, before the model is loaded
    method: type[Method[Any]]  # how the model is asked, such as `table_evals.methods.Direct`
    templates: Templates  # the method's prompts. A user can override each

    # `corrected`, and also `paper` where the authors have a scorer of their own. By default that of question sets,
    # which takes a gold that is one value, or a list as JSON text. Its metrics are then `accuracy` and `f1`.
    scorers: Mapping[str, Scorer] = field(default_factory=default_scorers)
    title: str = ""  # as people write its name
    groups: Sequence[Group] = ()
    generation: Settings = field(default_factory=dict)  # under lm-eval's names. By default 1,024 tokens, greedily
    question: type[Question] = Question  # the class of what `load` gives
    options: type[Options] = Options  # a subclass, to add options of its own
    defaults: Mapping[str, object] = field(default_factory=dict)  # its own for options of all tasks, such as `method`
    judge: Judging | None = None  # only where a judge's score is the headline. Any benchmark takes the option `judge`
    pooling: Pooling | None = None  # where its tasks add up to one figure. For one task's total, see `Metric.from_sums`
    # Writes a turn's gold as a reply that scores 1. By default that is the gold's text itself.
    write_gold: Callable[[str], str] = str
    # Writes a prediction that is not text, such as a list in a user's file, as a reply. By default as JSON.
    write_value: Callable[[Any], str | None] = to_text
    # Where an answer is what a reply's program gives: gets a reply, a gold and the options, runs the program in the
    # sandbox, and returns what each rule set's scorer then gets. It serves rewards, metrics and files of predictions.
    execute: Callable[[str, Any, Options], Mapping[str, object]] | None = None
    answered: str = "answered"  # the share of the items that had an answer, where a scorer reports its own
    answering: Answering = field(default_factory=Answering)  # for the options `method` and `shots`

    reward: Reward = field(default_factory=Reward)
    datasets: Datasets | None = None
    card: Path | None = None  # of the dataset that it gets without `datasets`: Markdown with a YAML header
    evaluate_metrics: Sequence[MetricSpec] = ()  # with none, one is derived, and named like the reward
    training: Training | None = None
    breakdowns: Breakdowns = field(default_factory=Breakdowns)
    paper_table: PaperTable | None = None
    analyses: Sequence[Analysis] = ()
    rescoring: Rescoring | None = None
    published: Published | None = None
    upstream: Upstream | None = None
    own_data_task: str = ""  # its task that reads the user's folder, from the option `data`
    default_model: Callable[[Any], ModelChoice | None] | None = None  # for `run` with no --model, from its `options`

    def __post_init__(self) -> None:
        try:
            self._check_names()
            self._check_parts()
        except (TypeError, ValueError, AttributeError, NameError) as error:
            raise DefinitionError(f"The definition of {self.name!r} is wrong: {str(error).rstrip('.')}.") from error

    def _check_names(self) -> None:
        if not self.tasks or not all(isinstance(task, TaskSpec) for task in self.tasks):
            raise TypeError("`tasks` must be a list of at least one TaskSpec")
        names = [entry.name for entry in self.tasks] + [entry.name for entry in self.groups]
        for name in (self.name, self.reward_name, *names):
            if not _NAME.fullmatch(name):
                raise ValueError(f"the name {name!r} must be lower-case letters, digits and `_`")
        _refuse_repeats("task or group", names)
        for group in self.groups:
            earlier = names[: names.index(group.name)]
            strangers = [member for member in group.members if member not in earlier]
            if strangers or not group.members:
                raise ValueError(
                    f"the members of {group.name} must be tasks of this benchmark, or earlier groups, and it has "
                    f"{strangers or 'none'}"
                )
            if group.average not in ("items", "tasks", None):
                raise ValueError(f"the average of {group.name} must be `items`, `tasks` or None")
        for task in self.tasks:
            if "benchmark" in task.params or not all(isinstance(value, str) for value in task.params.values()):
                raise ValueError(f"the params of {task.name} must be texts, and none may be named `benchmark`")

    def _check_parts(self) -> None:
        if type(self.version) is not int or not callable(self.load):
            raise TypeError("`version` must be a whole number, and `load` a function")
        for part, base in (("method", Method), ("question", Question), ("options", Options)):
            if not (isinstance(getattr(self, part), type) and issubclass(getattr(self, part), base)):
                raise TypeError(f"`{part}` must be a subclass of {base.__name__}, and not an instance")
        if "corrected" not in self.scorers or not set(self.scorers) <= set(RULES):
            raise ValueError("`scorers` must have the key `corrected`, and may have `paper`")
        for scorer in self.scorers.values():
            if not scorer.metrics or not all(isinstance(metric, Metric) for metric in scorer.metrics):
                raise TypeError("a scorer's `metrics` must be a list of at least one Metric")
            if scorer.metrics[0].kind != "score":
                raise ValueError("a scorer's first metric is its headline, and must be of the kind `score`")
            if scorer.right and scorer.right not in (metric.name for metric in scorer.metrics):
                raise ValueError("a scorer's `right` must name one of its metrics")
        if self.reward_metric not in (metric.name for metric in self.scorers["corrected"].metrics):
            raise ValueError("a reward's `metric` must name a metric of the `corrected` scorer")
        for metric in self.metrics:
            if metric.kind not in get_args(MetricKind):
                raise ValueError(f"the kind of {metric.name} must be one of {', '.join(get_args(MetricKind))}")
        _refuse_repeats("metric", [metric.name for metric in self.all_metrics])
        if not isinstance(self.templates, Mapping) and not hasattr(self.templates, "is_dir"):
            raise TypeError("`templates` must be a Path, or a dict of texts")
        json.dumps(normalise(self.settings))
        own_fields(self.question)
        check_own_options(self.options)
        Options.parse(self.defaults)
        if self.rescoring and self.rescoring.option not in (option.name for option in own_options(self.options)):
            raise ValueError("the option of `rescoring` must be one of its own")

    @property
    def settings(self) -> Settings:
        """The generation settings, with the defaults."""
        return {**_GENERATION, **self.generation}

    @cached_property
    def metrics(self) -> list[Metric]:
        """All that its tasks report, the scores first."""
        found = [metric for scorer in self.scorers.values() for metric in scorer.metrics]
        if self.judge:
            found += self.judge.metrics
        if all(metric.name != self.answered for metric in found):
            found.append(Metric(self.answered, "share"))
        if all(metric.name != UNMARKED.name for metric in found):
            found.append(UNMARKED)
        return sorted([*found, *self.method.metrics, *FAULTS], key=lambda metric: metric.kind != "score")

    @cached_property
    def judging(self) -> Judging | None:
        """How its verdicts are read. None only if its own metrics have taken the names of a judge's."""
        if self.judge:
            return self.judge
        usual = Judging()
        taken = {metric.name for metric in self.metrics}
        return None if any(metric.name in taken for metric in usual.metrics) else usual

    @cached_property
    def optional_metrics(self) -> list[Metric]:
        """Those that its tasks report only under some options, or for a function."""
        found = [metric for metric in (*REPEAT_METRICS, *PROGRAM_METRICS) if metric not in self.method.metrics]
        if self.judging and not self.judge:
            found += self.judging.metrics
        taken = {metric.name for metric in (*self.metrics, *found)}
        return [*found, *(metric for metric in AGENT_METRICS if metric.name not in taken)]

    @cached_property
    def all_metrics(self) -> list[Metric]:
        return sorted([*self.metrics, *self.optional_metrics], key=lambda metric: metric.kind != "score")

    def added_metrics(self, options: Options) -> list[Metric]:
        """Return the optional metrics that these options bring."""
        brought: list[Metric] = []
        if options.repeats > 1:
            brought += REPEAT_METRICS
        if options.method in PROGRAM_METHODS:
            brought += PROGRAM_METRICS
        if options.method == "agent":
            brought += AGENT_METRICS
        if options.judge and self.judging:
            brought += self.judging.metrics
        return [metric for metric in self.optional_metrics if metric in brought]

    def with_defaults(self, given: object) -> dict[str, object]:
        """Return a user's options by name, with its `defaults` for those that were not given."""
        return {**self.defaults, **{name: value for name, value in given_options(given).items() if value is not None}}

    def executed(self, answer: Answer, gold: Any, options: Options | None = None) -> Answer:
        """Return an answer that comes from no episode, with what its program gives."""
        return (
            answer._replace(extracted=self.execute(answer.reply, gold, options or Options()))
            if self.execute
            else answer
        )

    def read(self, recording: Recording) -> Transcript[Any]:
        """Return one of its recordings as a transcript, or raise `Damage`."""
        return read_transcript(self.method.outcome_under(recording.get("method", "direct")), recording)

    def rescored(self, question: Question, values: Mapping[str, float]) -> Question:
        """Return a question under the value that `score` was given for its option of `rescoring`, if any."""
        if self.rescoring and self.rescoring.option in values:
            question = self.rescoring.apply(question, values[self.rescoring.option])
        return question

    def write_result(self, result: ProgramResult, turn: Turn) -> str:
        """Return a program's result as a reply that the scorers read."""
        if self.answering.write_result:
            return self.answering.write_result(result, turn)
        cells = result.cells
        return self.write_value(cells[0] if len(cells) == 1 else result.as_json()) or ""

    @property
    def headline(self) -> tuple[str | None, str]:
        """The main metric under each rule set, where there is no judge."""
        paper = self.scorers.get("paper")
        return paper.headline if paper else None, self.scorers["corrected"].headline

    @property
    def reward_metric(self) -> str:
        return self.reward.metric or self.headline[1]

    @property
    def reward_name(self) -> str:
        return self.reward.name or self.name


def _refuse_repeats(what: str, names: Sequence[str]) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"the {what} name {name!r} is used twice")
