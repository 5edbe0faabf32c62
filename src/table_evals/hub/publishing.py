"""Writes a dataset or a metric as a folder that the Hub takes, and uploads it."""

from collections.abc import Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import yaml

from table_evals import __version__
from table_evals.benchmarks.base import builder
from table_evals.data.files import blob_id, digest, replacing, write_bytes, write_text
from table_evals.errors import InputError, TableEvalsError, choose
from table_evals.prompting import package_folder

FORMAT_VERSION = 1
_STAMP = "Built by table-evals"


def is_ours(folder: Path) -> bool:
    """Whether a folder holds an earlier build, which may be built over."""
    return (folder / "README.md").is_file() and _STAMP.encode() in (folder / "README.md").read_bytes()


def write_dataset(name: str, folder: Path, configs: Sequence[str] = (), table_format: str | None = None) -> list[str]:
    """Write Parquet files and a card. Returns the files' names."""
    module = builder(name)
    if table_format and "format" not in signature(module.build).parameters:
        raise InputError(f"A build of {name} has no --format. `table_evals.load_dataset` renders tables.")
    chosen = [choose(f"configuration of {name}", config, module.CONFIGS) for config in configs] or module.CONFIGS
    built = module.build(chosen, **({"format": table_format} if table_format else {}))
    entries: list[dict[str, Any]] = []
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
    return ["README.md", *(file["path"] for entry in entries for file in entry["data_files"]), *built.extra_files]


def write_metric(name: str, folder: Path) -> list[str]:
    """Write a Space, and return its files' names. The package is on no index, so the Space gets a copy of it."""
    sources = {
        "": package_folder("metrics") / name,
        "table_evals/": Path(__file__).parents[1],
        "table_evals/prompts/": package_folder("prompts"),
    }
    copies = {
        prefix + path.relative_to(source).as_posix(): path
        for prefix, source in sources.items()
        for path in sorted(source.rglob("*"))
        if path.is_file() and path.suffix != ".pyc"
    }
    del copies["__init__.py"]
    for target, path in copies.items():
        write_bytes(
            folder / target,
            path.read_bytes() + (f"\n{_STAMP} {__version__}.\n".encode() if target == "README.md" else b""),
        )
    return list(copies)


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
        raise TableEvalsError(
            f"The upload to {repository} failed: {reason} Log in with `hf auth login`, with write access."
        ) from None
    return str(url)
