"""Writes a dataset or a metric as a folder that the Hub takes, and uploads it."""

import logging
from collections.abc import Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from table_evals import __version__
from table_evals.api import Built, Definition
from table_evals.core import registry
from table_evals.core.task import Task
from table_evals.errors import InputError, MissingFile, TableEvalsError, choose
from table_evals.files import JsonObject, blob_id, digest, package_folder, replacing, write_bytes, write_text
from table_evals.hub.datasets import dataset_of, datasets_of, splits_of, task_of

if TYPE_CHECKING:
    from datasets import Dataset

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_STAMP = "Built by table-evals"


def is_ours(folder: Path) -> bool:
    """Whether a folder holds an earlier build, which may be built over."""
    return (folder / "README.md").is_file() and _STAMP.encode() in (folder / "README.md").read_bytes()


def buildable() -> list[str]:
    """Return the benchmarks that have a dataset to write."""
    return [definition.name for definition in registry.definitions() if datasets_of(definition).build]


def _plain_card(definition: Definition) -> str:
    header = yaml.safe_dump({"pretty_name": definition.title or definition.name, "tags": ["table-evals"]})
    return (
        f"---\n{header}---\n\n# {definition.name}\n\nVersion {definition.version}. Each configuration is a task, "
        "with a row for each item. Add the data's source and licence before you publish it.\n"
    )


def _built_by_itself(definition: Definition, configs: Sequence[str], table_format: str | None) -> Built:
    name = definition.name
    described = datasets_of(definition)
    if described.build is None:
        raise InputError(f"{name} cannot be built. `table_evals.load_dataset` gives its questions.")
    if table_format and "format" not in signature(described.build).parameters:
        raise InputError(f"A build of {name} has no --format. `table_evals.load_dataset` renders tables.")
    chosen = [choose(f"configuration of {name}", config, described.configs) for config in configs] or described.configs
    return described.build(chosen, **({"format": table_format} if table_format else {}))


def _tasks_by_split(
    name: str, config: str | None, splits: Sequence[str], options: Mapping[str, object]
) -> dict[str, Task]:
    """A split that the data cannot give is left out, with its reason."""
    tasks = {}
    refusals = {}
    for split in splits:
        try:
            tasks[split] = task_of(name, config, split, options)
        except (InputError, MissingFile) as error:
            refusals[split] = error
        if split in tasks and not tasks[split].questions and len(splits) > 1:
            del tasks[split]
    if not tasks:
        raise refusals[splits[-1]]
    for split, refusal in refusals.items():
        log.warning("There is no %s split: %s", split, refusal)
    return tasks


def _built_as_loaded(
    definition: Definition, name: str, configs: Sequence[str], options: Mapping[str, object], trainer: str | None
) -> Built:
    """Return what `load_dataset` gives, for each configuration and split."""
    usual = datasets_of(definition).configs if name == definition.name else ()
    splits = [str(options["split"])] if "split" in options else [one for one in splits_of(definition) if one != "all"]
    others = {option: value for option, value in options.items() if option != "split"}
    built: dict[str, dict[str, Dataset]] = {}
    revisions = []
    for config in configs or usual or [""]:
        for split, task in _tasks_by_split(name, config or None, splits or ["all"], others).items():
            saved_as = split if split != "all" else "whole" if splits else "test"  # `datasets` keeps `all` for itself
            built.setdefault(config or name, {})[saved_as] = dataset_of(task, split, trainer)
            revisions.append(f"{config or name} {task.method.revision}")
    return Built(built, "; ".join(dict.fromkeys(revisions)) + (f", in rows for {trainer}" if trainer else ""))


def write_dataset(
    name: str,
    folder: Path,
    configs: Sequence[str] = (),
    table_format: str | None = None,
    *,
    options: Mapping[str, object] | None = None,
    trainer: str | None = None,
) -> list[str]:
    """Write a benchmark or a task as Parquet files and a card. Returns the files' names."""
    definition = registry.benchmark_of("dataset", name, buildable())
    described = datasets_of(definition)
    if name == definition.name and not described.configs:
        name = definition.own_data_task or name
    if name == definition.name and not options and not trainer:
        built = _built_by_itself(definition, configs, table_format)
    else:
        given = {**(options or {}), **({"format": table_format} if table_format else {})}
        built = _built_as_loaded(definition, name, configs, given, trainer)
    entries: list[JsonObject] = []
    for config, splits in built.datasets.items():
        paths = {split: f"{config}/{split}.parquet" for split in splits}
        for split, dataset in splits.items():
            with replacing(folder / paths[split]) as partial:
                dataset.to_parquet(partial)
        # `datasets` keys its cache on the card, not on the files, and would serve a stale copy after a rebuild.
        content = digest([blob_id(folder / path) for path in paths.values()])
        files = [{"split": split, "path": path} for split, path in paths.items()]
        entries.append({"config_name": config, "description": f"content {content}", "data_files": files})
    entries[0]["default"] = True
    for file_name, text in built.extra_files.items():
        write_text(folder / file_name, text)
    _, header, body = (described.card.read_text("utf-8") if described.card else _plain_card(definition)).split(
        "---\n", 2
    )
    header += yaml.safe_dump({"table_evals_format": FORMAT_VERSION, "configs": entries}, sort_keys=False)
    write_text(folder / "README.md", f"---\n{header}---\n{body}\n{_STAMP} {__version__} from: {built.revision}.\n")
    return ["README.md", *(file["path"] for entry in entries for file in entry["data_files"]), *built.extra_files]


def write_metric(name: str, folder: Path, repository: str | None = None) -> list[str]:
    """Write a Space, and return its files' names. The package is on no index, so the Space gets a copy of it."""
    sources = {
        "": package_folder("metrics") / name,
        "table_evals/": Path(__file__).parents[1],
        "table_evals/dataset_builders/": package_folder("dataset_builders"),
        "table_evals/prompts/": package_folder("prompts"),
    }
    copies = {
        prefix + path.relative_to(source).as_posix(): path
        for prefix, source in sources.items()
        for path in sorted(source.rglob("*"))
        if path.is_file() and path.suffix != ".pyc"
    }
    # `evaluate.load` looks for a script that is named after the folder or the repository.
    for place in filter(None, (folder.resolve().name, repository)):
        copies.setdefault(f"{place.rpartition('/')[2]}.py", copies[f"{name}.py"])
    for target, path in copies.items():
        write_bytes(
            folder / target,
            path.read_bytes() + (f"\n{_STAMP} {__version__}.\n".encode() if target == "README.md" else b""),
        )
    return list(copies)


def _advice(status: int | None, *, space: bool) -> str:
    if status == 402 and space:
        return (
            "A metric is published as a Gradio Space, which the Hub hosts only on a paid plan (PRO, Team or "
            "Enterprise). Push to an account that has one. The built folder works as it is, with `evaluate.load`."
        )
    if status == 402:
        return "The Hub asks for payment, so check the account's plan and its storage."
    if status in (401, 403, 404):
        return "Log in with `hf auth login`, with write access."
    return "Check the connection and the repository's name, and try again."


def push(folder: Path, names: Sequence[str], repository: str, *, space: bool, private: bool) -> str:
    """Upload the named files, and nothing else that the folder may hold."""
    from huggingface_hub import HfApi

    api, kind = HfApi(), "space" if space else "dataset"
    try:
        url = api.create_repo(
            repository, repo_type=kind, private=private, exist_ok=True, space_sdk="gradio" if space else None
        )
        api.upload_folder(
            repo_id=url.repo_id,
            repo_type=kind,
            folder_path=folder,
            allow_patterns=list(names),
            commit_message=f"{_STAMP} {__version__}",
        )
    except Exception as error:  # huggingface_hub's errors come from several HTTP libraries
        reason = " ".join(str(error).split())
        status = getattr(getattr(error, "response", None), "status_code", None)
        raise TableEvalsError(f"The upload to {repository} failed: {reason} {_advice(status, space=space)}") from None
    return str(url)
