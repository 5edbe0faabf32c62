"""Fine-tuning data for LLaMA-Factory. No table of the training data appears in validation or test."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from table_evals.answers.structured import flatten
from table_evals.api import Definition, Method, TaskSpec
from table_evals.api.datasets import Example, Export, TrainingSet
from table_evals.core import registry
from table_evals.core.task import Task
from table_evals.errors import InputError
from table_evals.files import JsonObject, digest, write_bytes, write_json, write_text
from table_evals.records import read_json
from table_evals.runtime.tokens import Tokenizer

CUTOFF = 4096
# The settings of the fine-tuning study in Ahmad et al., arXiv:2504.20047.
_TRAINING = {
    "model_name_or_path": "meta-llama/Meta-Llama-3-8B-Instruct", "template": "llama3", "stage": "sft",
    "do_train": True, "finetuning_type": "full", "deepspeed": "examples/deepspeed/ds_z3_config.json",
    "cutoff_len": CUTOFF, "per_device_train_batch_size": 4, "gradient_accumulation_steps": 2,
    "learning_rate": 5.0e-7, "lr_scheduler_type": "cosine_with_min_lr", "lr_scheduler_kwargs": {"min_lr": 5.0e-8},
    "warmup_ratio": 0.1, "bf16": True, "logging_steps": 20, "save_steps": 5000, "plot_loss": True,
    "preprocessing_num_workers": 16, "ddp_timeout": 180000000,
}  # fmt: skip
_EVALUATION = {"do_eval": True, "eval_strategy": "epoch", "per_device_eval_batch_size": 4}  # or none is run
_VISION = {"model_name_or_path": "Qwen/Qwen2.5-VL-7B-Instruct", "template": "qwen2_vl"}


def _subsets() -> dict[str, str]:
    """Return each subset that can be exported, with its benchmark's name."""
    trained = [(definition.name, definition.training) for definition in registry.definitions() if definition.training]
    return {subset: name for name, training in reversed(trained) for subset in training.subsets}


def _load(definition: Definition, spec: TaskSpec, options: Mapping[str, object]) -> Method[Any]:
    return Task(definition, spec, options).method


def training_sets(
    subsets: Sequence[str], folder: Path | None, table_format: str | None
) -> tuple[list[TrainingSet], list[str]]:
    """Return the sets of the user's folder or of the subsets, and notes on them. With neither, all our own subsets."""
    if folder:
        wanted = {registry.own_data_task().definition.name: list[str]()}
    else:
        owners = _subsets()
        ours = {definition.name for definition in registry.ours()}
        wanted = {}
        for subset in dict.fromkeys(subsets) or [subset for subset, name in owners.items() if name in ours]:
            wanted.setdefault(owners[registry.known("subset", subset, owners)], []).append(subset)
    sets: list[TrainingSet] = []
    notes: list[str] = []
    for name, own in wanted.items():
        definition = registry.definition(name)
        assert definition.training
        export = Export(subsets=own, folder=folder, format=table_format, notes=notes, load=partial(_load, definition))
        sets += definition.training.sets(definition, export)
    return sets, notes


def _with_picture(example: Example, image: bytes, out: Path) -> JsonObject:
    picture = f"images/{digest(image, 16)}.png"
    write_bytes(out / picture, image)
    said = []
    for turn in example.turns:
        for who, text in zip(("human", "gpt"), turn, strict=True):
            said.append({"from": who, "value": text.replace("<image>", "<image >")})  # each such tag needs a picture
    said[0]["value"] = "<image>" + said[0]["value"]
    return {"conversations": said, "images": [picture]}


def _record(example: Example, has_dialogues: bool, out: Path) -> JsonObject:
    """Return an example in LLaMA-Factory's shape. Its picture, if it has one, is written now."""
    names = {"id": example.id, "table_id": example.cluster}
    if example.image:
        return _with_picture(example, example.image, out) | names
    *history, (instruction, output) = example.turns
    record: JsonObject = {"system": example.system, "instruction": instruction, "output": output}
    if has_dialogues:
        record["history"] = history
    return record | names


def _entry(file_name: str, record: JsonObject) -> JsonObject:
    if "conversations" in record:
        return {
            "file_name": file_name,
            "formatting": "sharegpt",
            "columns": {"messages": "conversations", "images": "images"},
        }
    columns = {"prompt": "instruction", "response": "output", "system": "system"}
    return {"file_name": file_name, "columns": columns | ({"history": "history"} if "history" in record else {})}


def _too_long(records: Sequence[JsonObject]) -> int:
    texts = (
        "".join(map(str, flatten([r.get(k, "") for k in ("system", "history", "instruction", "output")])))
        for r in records
    )
    return sum(len(text) > CUTOFF and Tokenizer().count(text) > CUTOFF for text in texts)


def read_index(out: Path) -> JsonObject:
    """Return the folder's `dataset_info.json`, which may list other people's data."""
    index = read_json(out / "dataset_info.json") if (out / "dataset_info.json").exists() else {}
    if not isinstance(index, dict):
        raise InputError(f"{out / 'dataset_info.json'} is not a JSON object, so nothing was merged into it.")
    return index


def write(sets: Sequence[TrainingSet], out: Path, index: JsonObject) -> Iterator[str]:
    """Write the data, a training config for each set, and the merged index. Yields notes for the user."""
    files: dict[str, tuple[str, list[JsonObject]]] = {}
    for one in sets:
        for example in one.examples:
            key = one.name if example.split == "train" else f"{one.name}_{example.split}"
            _, records = files.setdefault(key, (f"{one.name}_{example.split}.json", []))
            records.append(_record(example, one.has_dialogues, out))
    for key, (file_name, _) in files.items():
        if key in index and (not isinstance(index[key], dict) or index[key].get("file_name") != file_name):
            raise InputError(
                f"{out / 'dataset_info.json'} already has another dataset named {key}. Rename one of them."
            )
    for key, (file_name, records) in files.items():
        write_json(out / file_name, records)
        index[key] = _entry(file_name, records[0])
        yield f"{file_name}: {len(records):,} records"
        if long := _too_long(records):
            yield f"  About {long:,} pass cutoff_len ({CUTOFF}), and would lose their question. Raise it."
    for name, epochs in ((one.name, one.epochs) for one in sets if one.name in files):
        data: JsonObject = {"dataset_dir": str(out.resolve()), "dataset": name, "output_dir": f"saves/{name}"}
        if f"{name}_validation" in files:
            data |= {"eval_dataset": f"{name}_validation", **_EVALUATION}
        data["num_train_epochs"] = epochs
        if "formatting" in index[name]:
            data |= _VISION
        write_text(out / f"train_{name}.yaml", yaml.safe_dump(_TRAINING | data, sort_keys=False))
    write_json(out / "dataset_info.json", index)
