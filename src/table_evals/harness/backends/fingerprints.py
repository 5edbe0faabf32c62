"""Tells one set of weights from another, so that a resumed run never reuses another model's replies."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from table_evals.data.files import blob_id, digest

_MODEL_FILES = {".safetensors", ".bin", ".pt", ".pth", ".gguf", ".onnx", ".model", ".jinja"}
_HASHED_WHOLE = 2**28  # bytes
_PROBES, _PROBE_BYTES = 256, 2**16
# Arguments that change how fast replies come, or that are secret, but not what the replies say.
_IRRELEVANT = {
    "api_key", "auth_token", "batch_size", "config_source", "data_parallel_size", "device", "enforce_eager",
    "gpu_memory_utilization", "header", "max_batch_size", "max_num_seqs", "max_retries", "num_concurrent",
    "tensor_parallel_size", "timeout", "token",
}  # fmt: skip


def _file(path: Path) -> Any:
    status = path.stat()
    if status.st_size <= _HASHED_WHOLE:
        return blob_id(path)
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        for probe in range(_PROBES):
            file.seek((status.st_size - _PROBE_BYTES) * probe // (_PROBES - 1))
            hasher.update(file.read(_PROBE_BYTES))
    return status.st_size, status.st_mtime_ns, hasher.hexdigest()  # the time catches a change between probes


def of_path(value: Any) -> str | None:
    """Return a fingerprint of the weights and their settings, if `value` names a local file or folder."""
    try:
        path = Path(value).expanduser() if isinstance(value, str | Path) and value else None
        if path is None or not path.exists():
            return None
    except (OSError, RuntimeError):
        return None
    if path.is_file():
        return digest(_file(path))
    files = [
        p for p in path.iterdir() if p.suffix in _MODEL_FILES or p.name.endswith(("config.json", "tokenizer.json"))
    ]
    return digest({file.name: _file(file) for file in files if file.is_file()})


def of_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: [value, of_path(value)] for name, value in arguments.items() if name not in _IRRELEVANT}


def of_hub_model(name: str, revision: str | None) -> str | None:
    """Return the commit that a Hub name stands for on this machine."""
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(name, "config.json", revision=revision)
    except ValueError:
        return None
    return Path(found).parent.name if isinstance(found, str) else None


def of_parameters(model: Any) -> str:
    """Sum the bytes of every loaded tensor, on its own device. This also sees weights that were never saved."""
    import torch

    hasher = hashlib.sha256()
    for name, tensor in model.named_parameters():
        hasher.update(f"{name}{tuple(tensor.shape)}{tensor.dtype}".encode())
        if tensor.is_meta:  # offloaded; the files' fingerprint stands for it
            continue
        data = tensor.detach()
        data = (data.to_local() if hasattr(data, "to_local") else data).reshape(-1).view(torch.uint8)
        words = data.view(torch.int32) if data.numel() % 4 == 0 == data.storage_offset() % 4 else data
        hasher.update(repr([int(part.sum()) for part in words.split(2**22)] + words[:64].tolist()).encode())
    return hasher.hexdigest()
