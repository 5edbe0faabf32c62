"""`hf` and `hf-multimodal`."""

import logging
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from table_evals.harness.backends import fingerprints
from table_evals.harness.backends.engine import Engine
from table_evals.options import Options
from table_evals.scoring.reasoning import THINK

log = logging.getLogger(__name__)


class Transformers(Engine):
    def __init__(self, lm: Any, options: Options, arguments: Mapping[str, Any]) -> None:
        super().__init__(lm, options, arguments)
        self.name = str(getattr(lm.model, "name_or_path", "") or self.name)
        self._end_id = lm.think_end_token if isinstance(lm.think_end_token, int) else None
        if self._end_id is not None:
            self.closing_tag = THINK[1]

    def identity(self) -> Any:
        lm = self.lm
        files = [fingerprints.of_path(getattr(lm, name, None)) for name in ("pretrained", "peft", "delta")]
        settings = [lm.config.to_dict(), getattr(lm.model, "generation_config", None)]
        images = [getattr(lm, name, None) for name in ("pixels", "image_width", "image_height", "image_max_side")]
        weights = fingerprints.of_parameters(lm.model)
        return ["hf", self._options.model_id, weights, files, settings, images, self._template_identity()]

    @cached_property
    def _largest_batch(self) -> int:
        size = int(self.lm._detect_batch_size())
        log.info("batch_size=auto: using %d for the whole run, rather than probing memory for each batch.", size)
        return size

    def _overrides(self, batch: int) -> dict[str, Any]:
        overrides = super()._overrides(batch)
        if self.lm.batch_size == "auto":
            overrides["batch_size_per_gpu"] = self._largest_batch
        if self._end_id is not None:
            overrides["tok_decode"] = self._decode_with_tag
        return overrides

    def _decode_with_tag(self, tokens: Any, **options: Any) -> str:
        """Decoding drops a special token, and with it the evidence that the reasoning ended."""
        decode = type(self.lm).tok_decode
        if not isinstance(tokens, list) or self._end_id not in tokens:
            return str(decode(self.lm, tokens, **options))
        cut = len(tokens) - tokens[::-1].index(self._end_id)
        return THINK[1].join(decode(self.lm, part, **options) for part in (tokens[: cut - 1], tokens[cut:]))
