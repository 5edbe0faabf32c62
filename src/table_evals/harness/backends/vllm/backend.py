"""`vllm` and `vllm-vlm`."""

import logging
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from table_evals.errors import InputError
from table_evals.harness.backends import fingerprints
from table_evals.harness.backends.chat_templates import Chat
from table_evals.harness.backends.engine import Engine, Overrides, gen_kwargs, replaced_method
from table_evals.harness.backends.tool_templates import templates_format, transformers_parsers
from table_evals.harness.backends.vllm.chat import chat_arguments, vllm_chat
from table_evals.harness.backends.vllm.stream import EngineRequest, VllmStream
from table_evals.harness.backends.vllm.tool_parsers import vllm_parsers
from table_evals.options import Options
from table_evals.runtime.backend import DEFAULT_SEED, Arguments, Call, Stream
from table_evals.runtime.episode import Settings
from table_evals.runtime.kv_budget import Room
from table_evals.runtime.tools import Tool, ToolFormat

log = logging.getLogger(__name__)

ASSUMED_CACHE = 131_072  # tokens; about what a 7B model leaves on a 40 GB card
_ASSUMED_STEP = 8192  # tokens
_LM_EVAL = ("lm_eval.models.vllm_causallms", "lm_eval.models.vllm_vlms")


class Vllm(Engine):
    takes_parser_name = True

    def __init__(self, lm: Any, options: Options, arguments: Arguments) -> None:
        super().__init__(lm, options, arguments)
        self.name = str(lm.model_args["model"])
        self.seed = lm.model_args.get("seed")
        self.reloads = lm.data_parallel_size > 1
        if self.reloads:
            log.warning(
                "With data_parallel_size above 1, lm-eval loads the model again for each batch, so each turn is "
                "sent as one batch and the prefix cache is lost between turns. `vllm serve`, or the option "
                "`shard`, is faster."
            )
            return
        self.cache_tokens = options.prefix_cache or self._cache_size()
        if self._setting("cache_config", "enable_prefix_caching") is False:
            log.warning("vLLM's prefix cache is off, so a table is prefilled again for each question.")
        obstacle = self._obstacle()
        if obstacle:
            log.warning("vLLM gets one batch per turn, which is slower than feeding it, because %s.", obstacle)
        else:
            self.encoder = self._encoder()
            log.info("vLLM is fed request by request, into a cache of %d tokens.", self.cache_tokens)

    def _renders_chats(self) -> bool:
        """`vllm-vlm` has a processor, which places the images."""
        return not (hasattr(self.lm, "processor") or replaced_method(self.lm, "apply_chat_template", home=_LM_EVAL))

    def _own_chat(self) -> Chat | None:
        return vllm_chat(self.lm)

    def tool_format(self, tools: Sequence[Tool]) -> ToolFormat | None:
        if not self._chat:
            return None
        named = self._options.tool_parser
        parsers = chain(vllm_parsers(self.lm.tokenizer, tools, named), transformers_parsers(self.lm.tokenizer, tools))
        return templates_format(self._text, tools, parsers, self.lm.tokenizer, is_named=bool(named))

    def _setting(self, section: str, name: str) -> Any:
        """Return a value from the engine's configuration, or None if this release of vLLM has none there."""
        engine = self.lm.model.llm_engine
        return getattr(getattr(getattr(engine, "vllm_config", engine), section, None), name, None)

    def _cache_size(self) -> int:
        if tokens := self._setting("cache_config", "kv_cache_size_tokens"):
            return int(tokens)
        # Older releases tell only the blocks, which overstates the cache of a hybrid model.
        blocks = self._setting("cache_config", "num_gpu_blocks")
        size = self._setting("cache_config", "block_size")
        if blocks and size:
            return int(blocks * size)
        assumed = max(ASSUMED_CACHE, self.window or 0)
        log.info("vLLM does not tell its cache's size: assuming %d tokens. Set `prefix_cache`.", assumed)
        return assumed

    def _obstacle(self) -> str | None:
        """Return why the engine cannot be fed request by request, or None if it can."""
        if not self._options.feed:
            return "the option `feed` is false"
        for name in ("add_request", "step", "abort_request"):
            if not hasattr(self.lm.model.llm_engine, name):
                return f"its engine has no `{name}`"
        methods = ("generate_until", "_model_generate", "_multimodal_model_generate")
        if replaced := replaced_method(self.lm, *methods, home=_LM_EVAL):
            return f"{type(self.lm).__name__} has its own `{replaced}`"
        if self._setting("parallel_config", "distributed_executor_backend") == "external_launcher":
            return "under external_launcher every process must send the same requests at the same step"
        if self._setting("lora_config", "default_mm_loras"):
            return "only vLLM's own `generate` applies default_mm_loras"
        return None

    @property
    def _step_tokens(self) -> int:
        return int(self._setting("scheduler_config", "max_num_batched_tokens") or _ASSUMED_STEP)

    @cached_property
    def _must_prefill_whole(self) -> bool:
        """vLLM's CPU build dies if a request with a seed is prefilled in parts: it cannot rewind a CPU generator."""
        if self.reloads or self._setting("device_config", "device_type") != "cpu":
            return False
        return bool(self._setting("scheduler_config", "enable_chunked_prefill"))

    @cached_property
    def _takes_seeds(self) -> bool:
        if not self._must_prefill_whole or (self.encoder and self.window and self.window <= self._step_tokens):
            return True
        log.warning(
            "On a CPU, vLLM cannot seed each sample while it prefills in parts, so a resumed run may draw a sample "
            "again. Give the model argument enable_chunked_prefill=False."
        )
        return False

    def takes_seed(self, settings: Settings) -> bool:
        return self._takes_seeds

    def open_stream(self) -> Stream | None:
        if not (self.encoder and self.cache_tokens):
            return None
        room = Room(cache=self.cache_tokens, step_tokens=self._step_tokens)
        whole = self._step_tokens if self._must_prefill_whole else None
        return VllmStream(self.lm.model.llm_engine, self._request, room, whole)

    def _request(self, call: Call) -> EngineRequest:
        """Return what lm-eval would send for this call."""
        sampling = self._sampling(call)
        if call.ids is None:
            images = self._resized_images(call.messages)
            (prompt,) = self.lm.tok_batch_multimodal_encode([self._text(call.messages)], [images])
        else:
            prompt = {"prompt_token_ids": call.ids}
        renderer = getattr(self.lm.model.llm_engine, "renderer", None)
        if renderer is not None:  # where there is one, `add_request` deprecates a raw prompt
            (prompt,) = renderer.render_cmpl([prompt])
        return EngineRequest(prompt=prompt, sampling=sampling, lora=self.lm.lora_request)

    @cached_property
    def _end_of_text(self) -> str | None:
        tokenizer = self.lm.tokenizer
        return tokenizer.decode(self.lm.eot_token_id) or getattr(tokenizer, "eos_token", None)

    def _sampling(self, call: Call) -> Any:
        from vllm import SamplingParams

        settings, stops, budget = self.lm.modify_gen_kwargs(gen_kwargs(call), eos=self._end_of_text)
        try:
            return SamplingParams(max_tokens=budget, stop=stops, **settings)
        except Exception as error:  # vLLM's classes for this differ between releases
            raise InputError(
                f"vLLM refuses the generation settings: {str(error).rstrip('. ')}. Check --gen_kwargs."
            ) from error

    @property
    def _adapter(self) -> Any:
        return getattr(self.lm.lora_request, "lora_path", None) or self._arguments.get("lora_local_path")

    def _weights(self) -> dict[str, str]:
        weights = {"weights": fingerprints.of_weights(self.name, self.lm.model_args.get("revision"))}
        return weights | ({"adapter": fingerprints.of_weights(self._adapter)} if self._adapter else {})

    def identity(self) -> Any:
        given = {**self.lm.model_args, "lora": self._adapter}
        given["images"] = [getattr(self.lm, name, None) for name in ("image_width", "image_height", "image_max_side")]
        if self.keys_by_seed:
            given["seed"] = DEFAULT_SEED
        commit = fingerprints.of_hub_model(self.name, given.get("revision"))
        identity = ["vllm", self._options.model_id, commit, fingerprints.of_arguments(given), self._template_identity()]
        is_switched = chat_arguments(self.lm).get("enable_thinking") != self.lm.enable_thinking
        return [*identity, *self._chat_identity(), *([chat_arguments(self.lm)] if is_switched else [])]

    def _overrides(self, calls: Sequence[Call]) -> Overrides:
        overrides = super()._overrides(calls)
        if self.lm.batch_size in (1, "auto"):
            # A number, and not "auto", also keeps vLLM from drawing a progress bar of its own.
            overrides["batch_size"] = len(calls)
        if self._chat:
            ids = self._ids_by_prompt(calls)
            overrides["tok_encode"] = lambda prompts: [ids[prompt] for prompt in prompts]
        return overrides
