"""Tells one set of weights from another, so that a resumed run never reuses another model's replies."""

import hashlib
from pathlib import Path
from typing import Any

from table_evals.files import JsonObject, blob_id, digest
from table_evals.redaction import redact_arguments
from table_evals.runtime.backend import Arguments

_MODEL_FILES = {".safetensors", ".bin", ".pt", ".pth", ".gguf", ".onnx", ".model", ".jinja"}
_HASHED_WHOLE = 2**28  # bytes
_PROBES, _PROBE_BYTES = 256, 2**16
# Among the model's arguments, it says that their `seed` is the one of `run --seed`. That one goes into the keys of
# sampled replies, and not into the model's identity, so greedy replies serve any seed.
SEEDED_BY_RUN = "seeded_by_run"
# Arguments that change how fast replies come, or that are secret, but not what the replies say.
_IRRELEVANT = {
    "api_key", "auth_token", "batch_size", "config_source", "data_parallel_size", "device", "enforce_eager",
    "gpu_memory_utilization", "header", "max_batch_size", "max_num_seqs", "max_retries", "num_concurrent",
    "tensor_parallel_size", "timeout", "token", SEEDED_BY_RUN,
}  # fmt: skip


# Nor do these, or they are in the signature or the weights. The resume store still sees them: its keys cannot change.
_NOT_OF_A_RUN = {
    "base_url", "cache_dir", "cpu_offload_gb", "delta", "distributed_executor_backend", "download_dir",
    "enable_chunked_prefill", "enable_prefix_caching", "hf_token", "lora_local_path", "max_length", "max_model_len",
    "max_num_batched_tokens", "model", "parallelize", "peft", "pipeline_parallel_size", "pretrained", "seed",
    "swap_space", "trust_remote_code",
}  # fmt: skip


def _file(path: Path, portable: bool) -> Any:
    status = path.stat()
    if status.st_size <= _HASHED_WHOLE:
        return blob_id(path)
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        for probe in range(_PROBES):
            file.seek((status.st_size - _PROBE_BYTES) * probe // (_PROBES - 1))
            hasher.update(file.read(_PROBE_BYTES))
    if portable:
        return status.st_size, hasher.hexdigest()
    return status.st_size, status.st_mtime_ns, hasher.hexdigest()  # the time catches a change between probes


def of_path(value: Any, *, portable: bool = False) -> str | None:
    """Return a fingerprint of the weights and their settings, if `value` names a local file or folder.

    A `portable` one is the same for a copy of the files.
    """
    try:
        path = Path(value).expanduser() if isinstance(value, str | Path) and value else None
        if path is None or not path.exists():
            return None
    except (OSError, RuntimeError):
        return None
    if path.is_file():
        return digest(_file(path, portable))
    files = [
        p for p in path.iterdir() if p.suffix in _MODEL_FILES or p.name.endswith(("config.json", "tokenizer.json"))
    ]
    return digest({file.name: _file(file, portable) for file in files if file.is_file()})


def of_arguments(arguments: Arguments) -> JsonObject:
    return {name: [value, of_path(value)] for name, value in arguments.items() if name not in _IRRELEVANT}


def of_weights(name: Any, revision: str | None = None) -> str:
    """Return the fingerprint of local weights, or else their name on the Hub with its commit."""
    if local := of_path(name, portable=True):
        return local
    commit = of_hub_model(str(name), revision)
    return f"{name}@{commit[:12]}" if commit else str(name)


def of_settings(arguments: Arguments) -> dict[str, str]:
    """Return the arguments in which the shards of a run must agree."""
    shown = redact_arguments(arguments)
    kept = {name: value for name, value in shown.items() if name not in _IRRELEVANT | _NOT_OF_A_RUN}
    return {name: of_path(value, portable=True) or str(value) for name, value in kept.items()}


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
