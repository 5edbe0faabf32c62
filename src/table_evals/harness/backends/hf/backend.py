"""`hf` and `hf-multimodal`."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

from lm_eval.models.utils import resolve_max_length

from table_evals.answers.thinking import THINK, is_part_of_a_mark
from table_evals.harness.backends import fingerprints
from table_evals.harness.backends.chat_templates import Chat, tokenizer_chat
from table_evals.harness.backends.engine import Engine, Overrides, replaced_method
from table_evals.harness.backends.hf.sampling import ignored_settings, neutral_sampling
from table_evals.harness.backends.tool_templates import templates_format, transformers_parsers
from table_evals.options import Options
from table_evals.runtime.backend import DEFAULT_SEED, Arguments, Call, Deliver, Stream
from table_evals.runtime.episode import Settings
from table_evals.runtime.tools import Tool, ToolFormat

log = logging.getLogger(__name__)

_MOST_ROWS = 32  # in a batch whose size the user left to us
_CACHE_BYTES = 2**31  # that such a batch's keys and values may take


def _special_tokens(tokenizer: Any) -> dict[int, str]:
    """Return the tokens that decoding leaves out, by id."""
    added = getattr(tokenizer, "added_tokens_decoder", {})
    special = {number: token.content for number, token in added.items() if token.special}
    return special | dict(zip(tokenizer.all_special_ids, tokenizer.all_special_tokens, strict=False))


class Transformers(Engine):
    def __init__(self, lm: Any, options: Options, arguments: Arguments) -> None:
        super().__init__(lm, options, arguments)
        self.name = str(getattr(lm.model, "name_or_path", "") or self.name)
        self._end_id = lm.think_end_token if isinstance(lm.think_end_token, int) else None
        special = _special_tokens(lm.tokenizer)
        self._mark_ids = {number for number, token in special.items() if self._is_part_of_a_mark(token)}
        self._hidden_ids = special.keys() - self._mark_ids
        # These import torch, which a run on a server never needs.
        import torch

        from table_evals.harness.backends.hf import cache_checks
        from table_evals.harness.backends.hf.decoder import Decoder

        if torch.initial_seed() < 2**32:  # lm-eval's --seed. Left alone, torch draws a larger one
            self.seed = torch.initial_seed()
            self.keys_by_seed = self.seed != DEFAULT_SEED
        with neutral_sampling(lm.model):
            obstacle = cache_checks.obstacle(lm) if options.feed else "the option `feed` is false"
            obstacle = obstacle or cache_checks.trial(lm, Decoder(lm))
        if obstacle:
            log.warning("hf gets lm-eval's batches, and prefills a table for each question, because %s.", obstacle)
        else:
            self.encoder = self._encoder()

    def _renders_chats(self) -> bool:
        """`hf-multimodal` has a method of its own, which places the images."""
        has_its_own = replaced_method(self.lm, "apply_chat_template", home=["lm_eval.models.huggingface"])
        return self.lm.backend == "causal" and not has_its_own

    def _own_chat(self) -> Chat | None:
        return tokenizer_chat(self.lm.tokenizer, self.lm.chat_template_args)

    def tool_format(self, tools: Sequence[Tool]) -> ToolFormat | None:
        if not self._chat:
            return None
        tokenizer = self.lm.tokenizer
        form = templates_format(self._text, tools, transformers_parsers(tokenizer, tools), tokenizer)
        if form:  # a call may be made of any special tokens, so only those that end a reply are still left out
            ends = self.lm.model.generation_config.eos_token_id
            ending = {tokenizer.eos_token_id, tokenizer.pad_token_id, *(ends if isinstance(ends, list) else [ends])}
            self._mark_ids |= self._hidden_ids - ending
            self._hidden_ids &= ending
        return form

    def _is_part_of_a_mark(self, token: str) -> bool:
        own = self.own_format
        marks = f"{own.opening} {own.closing}" if own else ""
        return is_part_of_a_mark(token) or token in marks.replace("\\", "")

    def _find_window(self) -> int | None:
        """Where a model states no window, as BLOOM and Mamba do not, lm-eval assumes one. The option replaces that."""
        lm = self.lm
        if lm._max_length or resolve_max_length(lm.model.config, lm.tokenizer, default=0):
            return super()._find_window()
        if not self._options.context_window:
            log.warning(
                "This model states no context window, so %d tokens are assumed. Set `context_window`.", lm.max_length
            )
        return int(self._options.context_window or lm.max_length)

    def _encode(self, text: str) -> list[int]:
        """`tok_encode` has other rules for the BOS token than this, which lm-eval generates from."""
        ids, _ = self.lm.tok_batch_encode([text])
        return list(ids[0].tolist())

    def open_stream(self) -> Stream | None:
        if not self.encoder:
            return None
        from table_evals.harness.backends.hf import cache_checks
        from table_evals.harness.backends.hf.decoder import Decoder
        from table_evals.harness.backends.hf.stream import BatchLimits, TransformersStream

        lm = self.lm
        decoder = Decoder(lm)
        tokens = _CACHE_BYTES // cache_checks.bytes_per_token(lm, decoder)
        if lm.batch_size == 1:  # the default, of lm-eval's command line too
            rows = min(lm.max_batch_size or _MOST_ROWS, _MOST_ROWS)
            batch_tokens: float = tokens
            source = "see --max_batch_size"
        else:
            rows = self._largest_batch if lm.batch_size == "auto" else int(lm.batch_size)
            batch_tokens = math.inf
            source = "from --batch_size"
        if not decoder.pads:
            rows = 1
            source = "padding could change this model's replies"
        log.info("hf prefills each table once where it can. Replies at a time: at most %d (%s).", rows, source)
        limits = BatchLimits(rows=rows, batch_tokens=batch_tokens, spare_tokens=tokens // 2)
        return TransformersStream(lm, decoder, limits, decode=self._decode, through_lm_eval=self.generate)

    @cached_property
    def _checksum(self) -> str:
        return fingerprints.of_parameters(self.lm.model)

    def _weights(self) -> dict[str, str]:
        has_offloaded = any(tensor.is_meta for tensor in self.lm.model.parameters())  # which the checksum cannot see
        return {"weights": self._checksum[:12] + (f" {fingerprints.of_weights(self.name)}" if has_offloaded else "")}

    def identity(self) -> Any:
        lm = self.lm
        files = [fingerprints.of_path(getattr(lm, name, None)) for name in ("pretrained", "peft", "delta")]
        settings = [lm.config.to_dict(), getattr(lm.model, "generation_config", None)]
        images = [getattr(lm, name, None) for name in ("pixels", "image_width", "image_height", "image_max_side")]
        identity = ["hf", self._options.model_id, self._checksum, files, settings, images, self._template_identity()]
        if self._mark_ids:  # replies that were stored without these marks cannot be told from their thinking
            identity.append(sorted(self._mark_ids))
        if ignored_settings(lm.model):  # a store may hold replies that were written under them
            identity.append("neutral sampling")
        return [*identity, *self._chat_identity()]

    def variant(self, settings: Settings) -> Settings:
        """A store may hold samples that were drawn under the model's own settings, or transformers' `top_k` of 50."""
        return super().variant({**settings, "neutral": True} if settings["temperature"] > 0 else settings)

    @cached_property
    def _largest_batch(self) -> int:
        log.info("batch_size=auto: lm-eval is probing memory with the longest prompts possible. On a CPU that is slow.")
        size = int(self.lm._detect_batch_size())
        log.info("batch_size=auto: using %d for the whole run, rather than probing memory for each batch.", size)
        return size

    def _overrides(self, calls: Sequence[Call]) -> Overrides:
        overrides = super()._overrides(calls)
        if self._chat:
            overrides["tok_batch_encode"] = partial(self._padded, self._ids_by_prompt(calls))
        overrides["_max_length"] = self.window  # or lm-eval would cut at its own
        if self.lm.batch_size == "auto":
            overrides["batch_size_per_gpu"] = self._largest_batch
        if self._end_id is not None or self._mark_ids:
            overrides["tok_decode"] = self._decode
        return overrides

    def _padded(self, ids: dict[str, list[int]], prompts: Sequence[str], **_: Any) -> tuple[Any, Any]:
        """Stand in for lm-eval's `tok_batch_encode`. Each prompt is known to fit, so none is cut."""
        batch = {"input_ids": [ids[prompt] for prompt in prompts]}
        padded = self.lm.tokenizer.pad(batch, padding_side="left", return_tensors="pt", verbose=False)
        return padded["input_ids"], padded["attention_mask"]

    @contextmanager
    def session(self) -> Iterator[None]:
        """Samples reseed torch, and whatever runs next must find the run's own seed there."""
        import torch

        seed = torch.initial_seed()
        try:
            with neutral_sampling(self.lm.model):
                yield
        finally:
            if torch.initial_seed() != seed:
                torch.manual_seed(seed)

    def _generate_batch(self, calls: Sequence[Call], deliver: Deliver) -> None:
        from table_evals.harness.backends.hf.stream import reseed

        reseed(calls)
        super()._generate_batch(calls, deliver)

    def _decode(self, tokens: Any, **options: Any) -> str:
        """lm-eval drops every special token, and with them the evidence of where the thinking ended."""
        plain = partial(type(self.lm).tok_decode, self.lm)
        if not isinstance(tokens, list):
            return str(plain(tokens, **options))
        if self._end_id in tokens:
            cut = len(tokens) - tokens[::-1].index(self._end_id)
            return THINK[1].join(plain(part, **options) for part in (tokens[: cut - 1], tokens[cut:]))
        if self._mark_ids.isdisjoint(tokens):
            return str(plain(tokens, **options))
        return str(plain([token for token in tokens if token not in self._hidden_ids], skip_special_tokens=False))
