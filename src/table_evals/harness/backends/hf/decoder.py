"""Runs transformers' `generate` on sequences that bring their own keys and values, and hands them back.

A sequence can so start from another's table, and can join or leave a batch between two calls of `generate`. A batch is
padded on the left, as lm-eval's are, and every layer keeps every position, so any prefix can be taken from it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from inspect import signature
from typing import Any

import torch
from transformers import DynamicCache, StoppingCriteriaList

from table_evals.runtime.episode import Settings

# New tokens times all tokens. Reading on from a cache needs an attention mask of that size; reading afresh needs none.
_LARGEST_MASK = 2**27
GREEDY: Settings = {"do_sample": False}

Stop = Callable[[list[list[int]]], bool]  # gets each sequence's new tokens


@dataclass(eq=False, slots=True)
class Cached:
    """A sequence of tokens, with the keys and values of its start."""

    ids: list[int]
    layers: list[tuple[Any, Any]] = field(default_factory=list)  # tensors of [1, heads, tokens, size]

    @property
    def known(self) -> int:
        return int(self.layers[0][0].shape[-2]) if self.layers else 0

    @property
    def bytes_per_token(self) -> int:
        return sum(tensor.nbytes for layer in self.layers for tensor in layer) // max(self.known, 1)

    def start(self, tokens: int) -> list[tuple[Any, Any]]:
        """Return views of the first tokens' keys and values. transformers never writes into them."""
        return [(keys[..., :tokens, :], values[..., :tokens, :]) for keys, values in self.layers] if tokens else []

    def detach(self) -> None:
        """Copy the tensors, which would otherwise keep their whole batch in memory."""
        for index, (keys, values) in enumerate(self.layers):
            self.layers[index] = (keys.clone(), values.clone())


class Decoder:
    def __init__(self, lm: Any) -> None:
        self._lm = lm
        model = lm.model.get_base_model() if hasattr(lm.model, "get_base_model") else lm.model  # under an adapter
        parameters = signature(model.forward).parameters
        self._cache_argument = "cache" if "cache" in parameters else "past_key_values"  # renamed in transformers 5
        # Padding shifts a sequence's positions where they are not given, or are read from the cache, as in Llama 4.
        counts_padding = getattr(model.config.get_text_config(decoder=True), "attn_temperature_tuning", False)
        self.pads = "position_ids" in parameters and not counts_padding

    def resume(self, ids: list[int], source: Cached, shared: int) -> Cached:
        """Return a sequence that takes what it can from `source`, with which it shares its first tokens."""
        known = min(shared, source.known, len(ids) - 1)
        fresh = len(ids) - known
        if fresh * len(ids) > _LARGEST_MASK and known < fresh:  # only a system prompt, before a long table
            known = 0
        sequence = Cached(ids[:known], source.start(known))
        piece = max(_LARGEST_MASK // len(ids), 1)
        while known and len(ids) - sequence.known > piece:
            sequence.ids = ids[: sequence.known + piece]
            self.extend([sequence], GREEDY, most=1)
        sequence.ids = list(ids)
        return sequence

    def extend(
        self, batch: Sequence[Cached], sampling: Settings, *, most: int, stop: Stop | None = None, **more: Any
    ) -> Any:
        """Add up to `most` tokens to each sequence, and return `generate`'s output.

        All must have the same number of tokens that their cache lacks. Afterwards that is one: the last.
        """
        lm = self._lm
        width = max(len(sequence.ids) for sequence in batch)
        pads = [width - len(sequence.ids) for sequence in batch]
        # A repetition penalty also sees the padding, so that is a token which the sequence has anyway.
        ids = [sequence.ids[:1] * pad + sequence.ids for sequence, pad in zip(batch, pads, strict=True)]
        mask = [[0] * pad + [1] * (width - pad) for pad in pads]
        cache = _gather(batch, pads)

        def should_stop(sequences: Any, scores: Any, **_: Any) -> Any:
            stopped = stop is not None and stop(sequences[:, width:].tolist())
            return torch.full((len(batch),), stopped, dtype=torch.bool, device=sequences.device)

        precision = lm.mixed_precision_dtype
        with torch.autocast(device_type=lm.device.type, dtype=precision, enabled=precision is not None):
            output = lm.model.generate(
                input_ids=torch.tensor(ids, device=lm.device),
                attention_mask=torch.tensor(mask, device=lm.device),
                max_new_tokens=most,
                max_length=None,
                stopping_criteria=StoppingCriteriaList([should_stop]),
                pad_token_id=lm.tokenizer.pad_token_id,
                use_cache=True,
                cache_implementation=None,
                return_dict_in_generate=True,
                **{self._cache_argument: cache},
                **sampling,
                **more,
            )
        end = output.sequences.shape[1] - 1
        if cache.get_seq_length() < end:
            raise RuntimeError("the model did not fill the cache that it was given")
        for index, (sequence, pad) in enumerate(zip(batch, pads, strict=True)):
            sequence.ids += output.sequences[index, width:].tolist()
            place = (slice(index, index + 1), slice(None), slice(pad, end))
            sequence.layers = [(layer.keys[place], layer.values[place]) for layer in cache.layers]
        return output


def _gather(batch: Sequence[Cached], pads: Sequence[int]) -> Any:
    """Move the sequences' tensors into one cache, a layer at a time, so that they are never all held twice."""
    cache = DynamicCache()
    for number in range(len(batch[0].layers)):
        keys, values = zip(*(sequence.layers.pop(0) for sequence in batch), strict=True)
        cache.update(_stack(keys, pads), _stack(values, pads), number)
    return cache


def _stack(tensors: Sequence[Any], pads: Sequence[int]) -> Any:
    if len(tensors) == 1:
        return tensors[0]
    _, heads, tokens, size = tensors[0].shape
    stacked = tensors[0].new_zeros((len(tensors), heads, pads[0] + tokens, size))
    for index, (tensor, pad) in enumerate(zip(tensors, pads, strict=True)):
        stacked[index, :, pad:] = tensor[0]
    return stacked
