"""`vllm` and `vllm-vlm`."""

import logging
from collections.abc import Mapping
from typing import Any

from table_evals.harness.backends import fingerprints
from table_evals.harness.backends.engine import Engine
from table_evals.options import Options

log = logging.getLogger(__name__)

ASSUMED_CACHE = 131_072  # tokens; about what a 7B model leaves on a 40 GB card


class Vllm(Engine):
    def __init__(self, lm: Any, options: Options, arguments: Mapping[str, Any]) -> None:
        super().__init__(lm, options, arguments)
        self.name = str(lm.model_args["model"])
        self.reloads = lm.data_parallel_size > 1
        if self.reloads:
            log.warning(
                "With data_parallel_size above 1, lm-eval loads the model again for each batch, so each turn is "
                "sent as one batch and the prefix cache is lost between turns. `vllm serve`, or the option "
                "`shard`, is faster."
            )
            return
        self.cache_tokens = self._cache_size()
        if lm.batch_size == 1:
            log.info("vLLM: batch_size 1 would send one request at a time, so each window goes as one batch.")

    def _cache_size(self) -> int:
        engine = self.lm.model.llm_engine
        config = getattr(getattr(engine, "vllm_config", engine), "cache_config", None)
        blocks, size = getattr(config, "num_gpu_blocks", None), getattr(config, "block_size", None)
        if isinstance(blocks, int) and isinstance(size, int) and blocks > 0:
            return blocks * size
        assumed = max(ASSUMED_CACHE, self.window or 0)
        if not self._options.prefix_cache:
            log.info("vLLM does not tell its cache's size: assuming %d tokens. Set `prefix_cache`.", assumed)
        return assumed

    def identity(self) -> Any:
        given = {**self.lm.model_args, "lora": getattr(self.lm.lora_request, "lora_path", None)}
        given["lora"] = given["lora"] or self._arguments.get("lora_local_path")
        given["images"] = [getattr(self.lm, name, None) for name in ("image_width", "image_height", "image_max_side")]
        commit = fingerprints.of_hub_model(self.name, given.get("revision"))
        return ["vllm", self._options.model_id, commit, fingerprints.of_arguments(given), self._template_identity()]

    def _overrides(self, batch: int) -> dict[str, Any]:
        # A number, and not "auto", also keeps vLLM from drawing a progress bar of its own.
        whole = {"batch_size": batch} if self.lm.batch_size in (1, "auto") else {}
        return super()._overrides(batch) | whole
