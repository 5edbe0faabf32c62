"""Writes a dataset or a metric as a folder that the Hub takes, and uploads it."""

import shutil
from collections.abc import Sequence
from inspect import signature
from pathlib import Path

import yaml

from table_evals import __version__
from table_evals.benchmarks.base import builder
from table_evals.data.files import blob_id, digest, replacing, write_text
from table_evals.errors import InputError, TableEvalsError, choose
from table_evals.prompting import package_folder

FORMAT_VERSION = 1
_STAMP = "Built by table-evals"


def is_ours(folder: Path) -> bool:
    """Whether a folder holds an earlier build, which may be built over."""
    return (folder / "README.md").is_file() and _STAMP.encode() in (folder / "README.md").read_bytes()


def write_dataset(name: str, folder: Path, configs: Sequence[str] = (), table_format: str | None = None) -> dict[str, int]:
    """Write Parquet files and a card. Returns each configuration's number of rows."""
    module = builder(name)
    if table_format and "format" not in signature(module.build).parameters:
        raise InputError(f"A build of {name} has no --format. `table_evals.load_dataset` renders tables.")
    chosen = [choose(f"configuration of {name}", config, module.CONFIGS) for config in configs] or module.CONFIGS
    built = module.build(chosen, **({"format": table_format} if table_format else {}))
    entries = []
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
    _, header, body = (package_folder("dataset_builders") / "cards" / f"{name}.md").read_text("utf-8").split("---\n", 2)
    header += yaml.safe_dump({"table_evals_format": FORMAT_VERSION, "configs": entries}, sort_keys=False)
    write_text(folder / "README.md", f"---\n{header}---\n{body}\n{_STAMP} {__version__} from: {built.revision}.\n")
    return {config: sum(map(len, splits.values())) for config, splits in built.datasets.items()}


def write_metric(name: str, folder: Path) -> None:
    """Write a Space. The package is on no index, so the Space gets a copy of it."""
    unwanted = shutil.ignore_patterns("__pycache__")
    shutil.copytree(package_folder("metrics") / name, folder, ignore=unwanted, dirs_exist_ok=True)
    (folder / "__init__.py").unlink()
    for source, target in ((Path(__file__).parent, "table_evals"), (package_folder("prompts"), "table_evals/prompts")):
        shutil.copytree(source, folder / target, ignore=unwanted, dirs_exist_ok=True)
    card = (folder / "README.md").read_text(encoding="utf-8")
    write_text(folder / "README.md", f"{card}\n{_STAMP} {__version__}.\n")


def push(folder: Path, repository: str, *, space: bool, private: bool) -> str:
    from huggingface_hub import HfApi

    api, kind = HfApi(), "space" if space else "dataset"
    try:
        url = api.create_repo(repository, repo_type=kind, private=private, exist_ok=True, space_sdk="gradio" if space else None)
        api.upload_folder(repo_id=url.repo_id, repo_type=kind, folder_path=folder, commit_message=f"{_STAMP} {__version__}")
    except Exception as error:  # huggingface_hub's errors come from several HTTP libraries
        reason = " ".join(str(error).split())
        raise TableEvalsError(f"The upload to {repository} failed: {reason} Log in with `hf auth login`, with write access.") from None
    return str(url)
