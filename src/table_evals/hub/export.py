"""Fine-tuning data for LLaMA-Factory. No table of the training data appears in validation or test."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from table_evals.benchmarks import benchmark_class
from table_evals.benchmarks.base import builder
from table_evals.benchmarks.dialogue import fenced
from table_evals.data.files import blob_id, digest, write_bytes, write_json, write_text
from table_evals.data.records import read_json
from table_evals.data.source import Row
from table_evals.errors import InputError
from table_evals.options import Options
from table_evals.runtime.tokens import Tokenizer
from table_evals.scoring.hctqa import answer_format
from table_evals.scoring.structured import flatten

MIXES = {"real": ("real",), "synthetic": ("synthetic",), "mixed": ("real", "synthetic")}
CUTOFF = 4096
_NAMES = {"real": "hctqa_real_only", "synthetic": "hctqa_syn_only", "mixed": "hctqa_real_and_synthetic"}
# The settings of HCT-QA's fine-tuning study.
_TRAINING = {
    "model_name_or_path": "meta-llama/Meta-Llama-3-8B-Instruct", "template": "llama3", "stage": "sft",
    "do_train": True, "finetuning_type": "full", "deepspeed": "examples/deepspeed/ds_z3_config.json",
    "cutoff_len": CUTOFF, "per_device_train_batch_size": 4, "gradient_accumulation_steps": 2,
    "learning_rate": 5.0e-7, "lr_scheduler_type": "cosine_with_min_lr", "lr_scheduler_kwargs": {"min_lr": 5.0e-8},
    "warmup_ratio": 0.1, "bf16": True, "logging_steps": 20, "save_steps": 5000, "plot_loss": True,
    "preprocessing_num_workers": 16, "ddp_timeout": 180000000,
}  # fmt: skip
_VISION = {"model_name_or_path": "Qwen/Qwen2.5-VL-7B-Instruct", "template": "qwen2_vl"}

Splits = Mapping[str, Sequence[Row]]


def _hctqa_split(subset: str, table_format: str | None, notes: list[str]) -> Splits:
    data, spec = builder("hctqa"), {"subset": subset, "format": table_format}
    benchmark: Any = benchmark_class("hctqa")(spec, Options())
    splits, origin = data.assign_splits(data.files.source(), benchmark.corpus.rows)
    as_csv = data.load(subset, format="csv")
    csv_tables: dict[str, str] = {row["table_id"]: as_csv.tables(row) for row in as_csv.rows}

    def identities(doc: Row) -> set[str]:  # some tables stand under two ids
        return {doc["cluster"], benchmark.tables(doc), csv_tables.get(doc["cluster"]) or doc["cluster"]}

    held_out = {name for doc in benchmark.docs if splits.get(doc["id"]) != "train" for name in identities(doc)}
    records, leaked = defaultdict(list), 0
    for doc in (doc for doc in benchmark.docs if doc["id"] in splits):
        if splits[doc["id"]] == "train" and identities(doc) & held_out:
            leaked += 1
            continue
        system, user = benchmark.first_request(doc).messages
        record = {"system": system.content, "instruction": user.content, "output": answer_format(doc["references"][0])}
        records[splits[doc["id"]]].append(record | {"id": doc["id"], "table_id": doc["cluster"]})
    notes.append(
        f"{subset}: splits are {origin}; {leaked} training questions were left out, as their table is also held out."
    )
    return records


def hctqa_sets(mixes: Sequence[str], table_format: str | None, notes: list[str]) -> dict[str, Splits]:
    if table_format == "image":
        raise InputError("--format image is for question sets (--data). HCT-QA is exported as text.")
    subsets = {
        name: _hctqa_split(name, table_format, notes) for name in dict.fromkeys(s for m in mixes for s in MIXES[m])
    }
    return {
        _NAMES[mix]: {
            split: [record for name in MIXES[mix] for record in subsets[name].get(split, [])]
            for split in ("train", "validation", "test")
        }
        for mix in mixes
    }


def _table_splits(docs: Sequence[Row], folder: Path) -> dict[str, str]:
    """Keep together the tables that one question shows, and files with the same bytes.

    The order depends on names alone, so a generated set and its obfuscated twin are split alike.
    """
    from scipy.cluster.hierarchy import DisjointSet

    names = sorted({name for doc in docs for name in doc["tables"]})
    groups, first_with = DisjointSet(names), dict[str, str]()
    for name in names:
        groups.merge(name, first_with.setdefault(blob_id(folder / "tables" / name), name))
        if (original := name.replace("_respelt.", ".")) in groups:
            groups.merge(name, original)
    for doc in docs:
        for name in doc["tables"]:
            groups.merge(name, doc["tables"][0])
    ordered = sorted(groups.subsets(), key=lambda group: digest(min(group)))
    tenth = max(len(ordered) // 10, 1) if len(ordered) >= 3 else 0
    return {
        name: "test" if index < tenth else "validation" if index < 2 * tenth else "train"
        for index, group in enumerate(ordered)
        for name in group
    }


def question_set(folder: Path, table_format: str | None, out: Path, notes: list[str]) -> dict[str, Splits]:
    benchmark: Any = benchmark_class("question_set")(
        {"kind": "custom"}, Options.parse({"data": folder, "format": table_format})
    )
    splits, records = _table_splits(benchmark.docs, folder), defaultdict(list)
    for doc in benchmark.docs:
        *system, user = benchmark.first_request(doc).messages
        asked = [user.content, *(benchmark.prompts.render("next", question=text) for text in doc["questions"][1:])]
        answers = [
            fenced(json.dumps(list(flatten(json.loads(gold))), ensure_ascii=False)) for gold in doc["references"]
        ]
        *history, (instruction, output) = turns = list(zip(asked, answers, strict=True))
        record: Row = {
            "system": system[0].content if system else "",
            "instruction": instruction,
            "output": output,
            "history": history,
        }
        if user.image:
            write_bytes(out / (picture := f"images/{digest(user.image, 16)}.png"), user.image)
            said = [
                {"from": who, "value": text} for turn in turns for who, text in zip(("human", "gpt"), turn, strict=True)
            ]
            for message in said:  # each <image> must have a picture
                message["value"] = "<image>" * (message is said[0]) + message["value"].replace("<image>", "<image >")
            record = {"conversations": said, "images": [picture]}
        records[splits[doc["tables"][0]]].append(record | {"id": doc["id"], "table_id": doc["cluster"]})
    if "test" not in records:
        notes.append("The set has fewer than three independent tables, so all of it is training data.")
    name = "".join(c if c.isalnum() else "_" for c in folder.resolve().name)  # a comma would split LLaMA-Factory's list
    return {name + ("_images" if table_format == "image" else ""): records}


def _entry(file_name: str, record: Row) -> Row:
    if "conversations" in record:
        return {
            "file_name": file_name,
            "formatting": "sharegpt",
            "columns": {"messages": "conversations", "images": "images"},
        }
    columns = {"prompt": "instruction", "response": "output", "system": "system"}
    return {"file_name": file_name, "columns": columns | ({"history": "history"} if "history" in record else {})}


def _too_long(records: Sequence[Row]) -> int:
    texts = (
        "".join(map(str, flatten([r.get(k, "") for k in ("system", "history", "instruction", "output")])))
        for r in records
    )
    return sum(len(text) > CUTOFF and Tokenizer().count(text) > CUTOFF for text in texts)


def read_index(out: Path) -> dict[str, Any]:
    """Return the folder's `dataset_info.json`, which may list other people's data."""
    index = read_json(out / "dataset_info.json") if (out / "dataset_info.json").exists() else {}
    if not isinstance(index, dict):
        raise InputError(f"{out / 'dataset_info.json'} is not a JSON object, so nothing was merged into it.")
    return index


def write(sets: Mapping[str, Splits], out: Path, index: dict[str, Any]) -> Iterator[str]:
    """Write the data, a training config for each set, and the merged index. Yields notes for the user."""
    files = {
        (name if split == "train" else f"{name}_{split}"): (f"{name}_{split}.json", records)
        for name, splits in sets.items()
        for split, records in splits.items()
        if records
    }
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
    for name in (name for name in sets if name in files):
        data: Row = {"dataset_dir": str(out.resolve()), "dataset": name, "output_dir": f"saves/{name}"}
        data |= {"eval_dataset": f"{name}_validation"} if f"{name}_validation" in files else {}
        data |= {"num_train_epochs": 2 if name == _NAMES["real"] else 1} | (
            _VISION if "formatting" in index[name] else {}
        )
        write_text(out / f"train_{name}.yaml", yaml.safe_dump(_TRAINING | data, sort_keys=False))
    write_json(out / "dataset_info.json", index)
