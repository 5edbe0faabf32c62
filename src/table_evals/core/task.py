"""A task that is ready to ask: its definition, with its options read and its questions loaded."""

from collections import Counter
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from table_evals.api.definition import Definition
from table_evals.api.method import WAYS, Method, Run, Setup
from table_evals.api.questions import Corpus, Question, own_fields
from table_evals.api.tables import TableRef
from table_evals.api.tasks import TaskSpec
from table_evals.core import registry
from table_evals.core.docs import from_doc, to_doc
from table_evals.core.judge import judge_for
from table_evals.core.perturbations import perturbed_corpus
from table_evals.core.templates import prompts_for
from table_evals.errors import DamagedField, DataError, DefinitionError, InputError, first_few
from table_evals.files import digest
from table_evals.options import Options, SplitOptions
from table_evals.runtime.episode import Job, Settings
from table_evals.runtime.settings import is_greedy


def _has_table_refs(question: Question) -> bool:
    return isinstance(question.tables, Sequence) and all(isinstance(table, TableRef) for table in question.tables)


def _check_question(definition: Definition, question: Question) -> None:
    try:
        if not all(isinstance(text, str) for turn in question.turns for text in turn):
            raise DamagedField(
                "turns", "a turn's text and its gold must both be text. Use JSON text for a number or a list"
            )
        from_doc(definition.question, to_doc(definition.name, question))
        if not _has_table_refs(question):
            raise DamagedField("tables", "each must be a TableRef, such as a FileTable")
        for facet in (definition.pooling.stratum, definition.pooling.part) if definition.pooling else ():
            if facet and not isinstance(question.facets.get(facet), str):
                raise DamagedField("facets", f"`pooling` needs one group of `{facet}`")
    except (DamagedField, TypeError, AttributeError) as error:
        raise DefinitionError(f"{definition.name} loaded the question {question.id!r}, but {error}.") from error


def check_ids(task: str, questions: Sequence[Question]) -> None:
    """Refuse questions or items that share an id."""
    for ids in ([one.id for one in questions], [name for one in questions for name in one.item_ids()]):
        repeated = [name for name, count in Counter(ids).items() if count > 1]
        if repeated:
            raise DataError(
                f"{task} has ids that are used more than once: {len(repeated):,} ({first_few(repeated)}). One reply "
                "would be scored for several questions. Give each its own id."
            )


def _checksum(definition: Definition, questions: Sequence[Question]) -> str:
    tables = {table.key: table for question in questions for table in question.tables}
    prints = {key: table.fingerprint() for key, table in tables.items()}
    return digest(
        [[to_doc(definition.name, one), one.context, [prints[table.key] for table in one.tables]] for one in questions]
    )


def _load(definition: Definition, spec: TaskSpec, options: Options) -> Corpus[Any]:
    corpus = definition.load(spec, options)
    if not isinstance(corpus, Corpus) or not isinstance(corpus.questions, Sequence):
        raise DefinitionError(f"The `load` of {definition.name} must return a Corpus with a list of questions.")
    strangers = {type(question) for question in corpus.questions} - {definition.question}
    if strangers:
        raise DefinitionError(
            f"{definition.name} loaded a {strangers.pop().__name__}, where its definition's `question` says "
            f"{definition.question.__name__}."
        )
    # A checksum reads every question. Otherwise a run checks those that it asks, by `Task.check`.
    for place, question in enumerate(corpus.questions):
        if place == 0 or not corpus.revision or not _has_table_refs(question):
            _check_question(definition, question)
    check_ids(spec.name, corpus.questions)
    if isinstance(options, SplitOptions) and options.split != "test":
        corpus = replace(corpus, signed={**corpus.signed, "split": options.split})
    return corpus if corpus.revision else replace(corpus, revision=_checksum(definition, corpus.questions))


def _refuse_other_ways(method: type[Method[Any]], setup: Setup) -> None:
    options = setup.options
    given = {}  # each of the `WAYS` that is asked for, as the user wrote it
    if options.method != "direct":
        given[f"method={options.method}"] = f"method={options.method}"
    if options.shots:
        given["shots"] = f"shots={options.shots}"
    if options.perturb != "none":
        given["perturb"] = f"perturb={options.perturb}"
    obstacles = method.obstacles(setup) if given else {}
    for way, asked in given.items():
        if way in obstacles:
            taken = ["method=direct", *(other for other in WAYS if other not in obstacles)]
            raise InputError(
                f"{setup.spec.name} cannot take {asked}, as {obstacles[way]}. It can take {', '.join(taken)} and "
                "repeats."
            )


class Task:
    """`given` holds a user's options by name, those of other benchmarks too."""

    def __init__(self, definition: Definition, spec: TaskSpec, given: object = None) -> None:
        self.definition = definition
        self.spec = spec
        self.uses_settings = True  # false once a user's function answers it, which samples as it likes
        self.given = definition.with_defaults(given)
        self.options = registry.read_options(self.given, definition.options)
        prompts = prompts_for(definition, self.options)
        has_judge = definition.judge or (self.options.judge and definition.judging)
        self.judge = judge_for(definition, self.options) if has_judge else None
        corpus = _load(definition, spec, self.options)
        setup = Setup(
            benchmark=definition.name,
            spec=spec,
            options=self.options,
            corpus=corpus,
            prompts=prompts,
            generation=definition.settings,
            answering=definition.answering,
            write_gold=definition.write_gold,
            write_result=definition.write_result,
        )
        _refuse_other_ways(definition.method, setup)
        if self.options.perturb != "none":
            corpus = perturbed_corpus(corpus, self.options, spec.name)
        self.questions: Sequence[Question] = corpus.questions
        self.by_id = {question.id: question for question in self.questions}
        self._setup = replace(setup, corpus=corpus)
        self.method: Method[Any] = definition.method(self._setup)

    def without(self, ids: Collection[str]) -> "Task":
        """Return it without some questions, which are then no examples either."""
        task = copy(self)
        task.questions = [question for question in self.questions if question.id not in ids]
        task.by_id = {question.id: question for question in task.questions}
        corpus = replace(self._setup.corpus, questions=task.questions)
        task.method = self.definition.method(replace(self._setup, corpus=corpus))
        return task

    def check(self, questions: Sequence[Question]) -> None:
        """Refuse now any of these that a sample log could not hold, and not after the model has answered."""
        for question in questions:
            _check_question(self.definition, question)

    def check_split(self) -> None:
        """Refuse a split that it lacks. Its test questions must not pass for those of another split."""
        split = str(self.given.get("split") or "all").strip().lower()
        if split not in ("all", "test") and not (hasattr(self.options, "split") and self.questions):
            raise InputError(
                f"{self.spec.name} has no questions in the split {split!r}. Leave out the task, or `split`."
            )

    def check_sampling(self, settings: Settings) -> None:
        """Refuse repeats under settings that would make them all the same."""
        if self.uses_settings and self.options.repeats > 1 and is_greedy(settings):
            raise InputError(
                f"{self.spec.name}: with greedy decoding, repeats={self.options.repeats} would give one reply "
                f"{self.options.repeats} times. Let the model sample, as with --gen_kwargs temperature=0.7."
            )

    def jobs(self, question: Question, run: Run) -> list[Job]:
        """Return a job for each sample of a question."""
        if self.options.repeats == 1:
            return [self.method.job(question, run)]
        return [self.method.sample_job(question, run, sample) for sample in range(self.options.repeats)]

    def restored(self, logged: Question) -> Question:
        """Return a question that was read from a doc, with its tables and all else that a doc leaves out."""
        if self.method.corpus.restore:
            restored: Question = self.method.corpus.restore(logged)
            return restored
        if logged.id not in self.by_id:
            raise InputError(
                f"{self.spec.name} has no question {logged.id!r} in the data at hand. It finds a question's tables by "
                "its id, so `process_docs` must keep that. For a stored run, compare its signature."
            )
        names = ["cluster", "turns", "facets", *(own.name for own in own_fields(type(logged)))]
        return replace(self.by_id[logged.id], **{name: getattr(logged, name) for name in names})

    @classmethod
    def named(cls, name: str, given: object = None) -> "Task":
        """Load the registered task of this name."""
        listed = registry.task(name)
        return cls(listed.definition, listed.spec, given)
