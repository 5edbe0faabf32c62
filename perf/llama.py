"""Checks the simulated engine against a real `llama-server`, on a small case."""

import json
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import requests

from perf.engine import Cache, Sent
from perf.tools import OWN_SET, SMALL_MODEL, Figure, Missing, evaluate, long_set
from table_evals.harness.backends.server.responses import HttpResponse
from table_evals.harness.backends.server.transport import Http
from table_evals.runtime.tokens import load_pretrained

_ONE_PROMPT = ("-c", "4096", "-np", "1", "--cache-ram", "0")  # one slot and no cache in RAM


def write_gguf(path: Path, name: str = SMALL_MODEL) -> None:
    """Convert a model that has Llama's architecture, and the small model's kind of tokenizer."""
    import gguf
    from transformers import AutoModelForCausalLM

    model, tokenizer = AutoModelForCausalLM.from_pretrained(name), load_pretrained(name)
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    vocabulary = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(vocabulary)
    writer.add_token_types([3 if n in tokenizer.added_tokens_decoder else 1 for n in range(len(vocabulary))])
    writer.add_token_merges(
        [" ".join(pair) for pair in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]]
    )
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for layer, parameter in model.named_parameters():
        weights = parameter.detach().float().numpy()
        if heads := {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}.get(
            layer.split(".")[-2]
        ):
            # llama.cpp rotates neighbouring dimensions, and transformers the two halves of a head.
            weights = weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(
            names.get_name(layer, (".weight",)), weights.astype("float16" if weights.ndim > 1 else "float32")
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def llama_server(weights: Path, *flags: str) -> Iterator[str]:
    """Yield the address of a server on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = ["llama-server", "-m", str(weights), "--host", "127.0.0.1", "--port", str(port), *flags]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(requests.ConnectionError):
                    if requests.get(f"http://127.0.0.1:{port}/health", timeout=10).ok:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1/chat/completions"
        finally:
            process.kill()


def llama(scratch: Path) -> Iterator[Figure]:
    if not shutil.which("llama-server"):
        raise Missing("llama-server on the PATH")
    write_gguf(weights := scratch / "model.gguf")
    tokenizer, ours, send = load_pretrained(SMALL_MODEL), list[tuple[Any, Any]](), Http.__call__

    def noting(http: Http, payload: Any = None) -> Any:
        answer = send(http, payload)
        if isinstance(answer, HttpResponse) and "max_tokens" in (payload or {}):
            ours.append((payload, json.loads(answer.text)))
        return answer

    with llama_server(weights, *_ONE_PROMPT) as url, patch.object(Http, "__call__", noting):
        options = {**long_set(18, 1000), "gen_kwargs": "max_gen_toks=16"}
        evaluate(OWN_SET, "local-chat-completions", {"model": "small", "base_url": url}, **options)
    with llama_server(weights, *_ONE_PROMPT) as url:
        by_turn = sorted((payload for payload, _ in ours), key=lambda payload: len(payload["messages"]))
        others = [(payload, requests.post(url, json=payload, timeout=600).json()) for payload in by_turn]
    for name, pairs in (("our order", ours), ("a turn at a time", others)):
        texts = (
            tokenizer.apply_chat_template(p["messages"], tokenize=False, add_generation_prompt=True) for p, _ in pairs
        )
        replies = (answer["choices"][0]["message"]["content"] for _, answer in pairs)
        sent = list(map(Sent.of, map(tokenizer.encode, texts), map(tokenizer.encode, replies)))
        simulated = Cache(max(one.length for one in sent) + 32, batch=1).run([one] for one in sent)
        real = sum(answer["timings"]["prompt_n"] for _, answer in pairs)
        what = f"The simulation against `llama-server`, {len(pairs)} requests, {name}"
        yield Figure(
            what,
            f"{simulated:,} tokens simulated",
            f"{real:,} really prefilled",
            "within 10%",
            abs(simulated / real - 1) < 0.1,
        )
