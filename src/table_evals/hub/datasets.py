"""`table_evals.load_dataset`, and the dataset of a benchmark that describes none."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from os import PathLike
from typing import TYPE_CHECKING, Any

from table_evals.api import Asked, Built, Datasets, Definition, Method, Question
from table_evals.api.datasets import ONE_SPLIT, Columns, question_rows
from table_evals.core import registry
from table_evals.core.task import Task
from table_evals.errors import InputError, MissingFile, choose, first_few
from table_evals.hub.trainers import for_trainer, held_out_questions, leaked_ids
from table_evals.options import SANDBOX_OPTIONS, Choice, own_options
from table_evals.runtime.episode import Messages, as_dict
from table_evals.tables.image import data_url

if TYPE_CHECKING:
    from datasets import Dataset

log = logging.getLogger(__name__)

# The options of all tasks that shape a prompt, and those under which a saved query is tried.
_OF_ALL_TASKS = ("method", "tools", "max_steps", "shots", "perturb", "prompts", "seed", *SANDBOX_OPTIONS)
_TAKEN_COLUMNS = ("id", "question", "reference", "questions", "references", "table", "image", "messages", "cluster")


def splits_of(definition: Definition) -> Sequence[str]:
    """Return the known values of a benchmark's own option `split`, or nothing if it has no such option."""
    for option in own_options(definition.options):
        if option.name == "split":
            read = option.metadata["read"]
            return read.valid if isinstance(read, Choice) else [str(option.default)]
    return []


def _ask(definition: Definition, config: str, split: str, **options: object) -> Asked:
    spec = registry.task(config).spec
    fixed = spec.params.get("format")
    if fixed and options.get("format", fixed) != fixed:
        raise InputError(f"{config} always shows its tables as {fixed}. Leave out `format`.")
    splits = splits_of(definition)
    if splits:
        # `all` is what a user gets by not choosing, and the benchmark may have no split of that name.
        return Asked(spec, options if split == "all" and split not in splits else {**options, "split": split})
    if split in ("train", "validation"):
        raise InputError(f"{config} has only test questions, and no {split} split.")
    choose("split", split, ONE_SPLIT)
    return Asked(spec, options)


def _rows(method: Method[Any]) -> "Dataset":
    """Each facet is a column too. It holds lists if any question is in several of its groups."""
    facets = [question.facets for question in method.corpus.questions]
    columns = {name: f"{name}_group" if name in _TAKEN_COLUMNS else name for one in facets for name in one}
    lists = {name for one in facets for name, groups in one.items() if not isinstance(groups, str)}

    def more(question: Question) -> Columns:
        row: dict[str, object] = {"cluster": question.cluster}
        for name, column in columns.items():
            groups = question.facets.get(name)
            row[column] = [groups] if name in lists and isinstance(groups, str) else groups
        return row

    return question_rows(method, more, **{columns[name]: ["string"] for name in lists})


def _build(definition: Definition, configs: Sequence[str], format: str | None = None) -> Built:
    given = {"format": format} if format else {}
    splits = [split for split in splits_of(definition) if split != "all"] or splits_of(definition) or ["test"]
    built: dict[str, dict[str, Dataset]] = {}
    revisions = []
    for config, split in product(configs, splits):
        try:
            task = Task(definition, *_ask(definition, config, split, **given))
        except MissingFile as error:
            if split not in ("train", "validation"):
                raise
            log.warning("There is no %s split: %s", split, error)
            continue
        if task.questions:
            # `datasets` keeps the name `all` for itself.
            built.setdefault(config, {})["whole" if split == "all" else split] = _rows(task.method)
            revisions.append(f"{config} {split} {task.method.revision}")
    return Built(built, "; ".join(revisions))


def datasets_of(definition: Definition) -> Datasets:
    """Return a benchmark's own description of its dataset, or else one with a configuration for each task."""
    return definition.datasets or Datasets(
        configs=[task.name for task in definition.tasks],
        arguments=["format", *(option.name for option in own_options(definition.options) if option.name != "split")],
        ask=partial(_ask, definition),
        rows=_rows,
        synonyms={task.name.removeprefix(f"{definition.name}_"): task.name for task in definition.tasks},
        build=partial(_build, definition),
        card=definition.card,
    )


def _picture_urls(dataset: "Dataset") -> list[str]:
    """Return where each row's picture is: its file, or else a data URL."""
    import datasets

    urls = []
    for stored in dataset.cast_column("image", datasets.Image(decode=False))["image"]:
        urls.append(data_url(stored["bytes"]) if stored["bytes"] else stored["path"])
    return urls


def _chat(messages: Messages, picture: str | None) -> list[dict[str, object]]:
    """With a picture, each content is a list of parts, as the processors of transformers take it."""
    chat: list[dict[str, object]] = []
    for message in messages:
        parts = [{"type": "image", "url": picture}] if message.image else []
        parts.append({"type": "text", "text": message.content})
        chat.append(as_dict(message) | {"content": parts if picture else message.content})
    return chat


def with_messages(dataset: "Dataset", task: Task) -> "Dataset":
    """Return a dataset of some of a task's items, with each one's first prompt."""
    import datasets

    questions = {item_id: question for question in task.questions for item_id in question.item_ids()}
    pictures = _picture_urls(dataset) if "image" in dataset.column_names else [None] * len(dataset)
    column = [
        _chat(task.method.first_request(questions[item_id]).messages, picture)
        for item_id, picture in zip(dataset["id"], pictures, strict=True)
    ]
    return datasets.concatenate_datasets([dataset, datasets.Dataset.from_dict({"messages": column})], axis=1)


def _config(name: str, described: Datasets, given: object) -> object:
    if not described.configs:
        return given
    config = str(given or described.configs[0]).lower().replace("-", "_")
    meant = config if config in described.configs else described.synonyms.get(config, config)
    return choose(f"configuration of {name}", meant, described.configs)


def _named_task(name: str, config: object, split: str, options: Mapping[str, object]) -> Task:
    definition, spec = registry.task(name)
    own = [option.name for option in own_options(definition.options) if option.name != "split"]
    takes_format = definition.method.takes_format(spec) or "format" in spec.params
    for option in options:
        choose(f"argument for {name}", option, [*(["format"] if takes_format else []), *own, *_OF_ALL_TASKS])
    if config is not None and name != definition.own_data_task:
        raise InputError(f"{name} is a task, and has no configuration {str(config)!r}. Give a split as split=...")
    folder = {} if config is None else {"data": config}
    return Task(definition, *_ask(definition, name, split, **{**folder, **options}))


def task_of(name: str, config: object, split: str, options: Mapping[str, object]) -> Task:
    """Return the task that the arguments of `load_dataset` ask for."""
    definition = registry.benchmark_of("dataset", name, [one.name for one in registry.definitions()])
    if name != definition.name:
        return _named_task(name, config, split, options)
    described = datasets_of(definition)
    for option in options:
        choose(f"argument for {name}", option, [*described.arguments, *_OF_ALL_TASKS])
    own = {option: value for option, value in options.items() if option in described.arguments}
    asked = described.ask(_config(name, described, config), split, **own)
    return Task(definition, asked.spec, {**asked.options, **{one: options[one] for one in options.keys() - own}})


def dataset_of(task: Task, split: str, trainer: str | None = None) -> "Dataset":
    """Return a task's rows: the usual ones, or a trainer's."""
    if not task.questions:
        raise InputError(f"{task.spec.name} has no questions in the split {split!r}.")
    task.check(task.questions)
    rows = partial(datasets_of(task.definition).rows, task.method)
    return rows() if trainer is None else for_trainer(task, trainer, split, rows)


def load_dataset(
    name: str,
    config: "str | PathLike[str] | None" = None,
    split: str = "all",
    *,
    messages: bool = False,
    trainer: str | None = None,
    **options: Any,
) -> "Dataset":
    """Return the questions of a benchmark, or of one task, as a `datasets.Dataset`, tables included.

    `config` is one of its configurations, or the folder of your own data. `messages` adds each first prompt, with no
    reply. To train, give `trainer`, which is `trl` or `verl`.
    `options` are the benchmark's own arguments, such as `format`, and those that shape a prompt, such as `method`. The
    error for an unknown one lists them.
    """
    if trainer is not None and messages:
        raise InputError("Give `trainer` or `messages`, not both: a trainer would learn from prompts with no replies.")
    task = task_of(name, config, split, options)
    leaked = leaked_ids(task, split, held_out_questions(task)) if split == "train" and trainer is None else ()
    if leaked:
        log.warning(
            "%s: %d of these questions have a table that is also held out (%s). The rows of `trainer` leave them out.",
            *(task.spec.name, len(leaked), first_few(sorted(leaked))),
        )
    return with_messages(dataset_of(task, split), task) if messages else dataset_of(task, split, trainer)
