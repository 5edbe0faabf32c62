"""Counts tokens, and finds where in a text a token starts."""

import logging
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from table_evals.errors import InputError, require


class Encoded(NamedTuple):
    length: int
    start: Callable[[int], int]  # from a token's index to its first character
    ids: Sequence[Any] = ()  # the estimate has none


class Tokenizer:
    """The built-in estimate, for when no real tokenizer is known. It takes each digit as a token."""

    exact = False
    remote = False  # each count is a request to a server
    _PIECE = re.compile(r" ?[A-Z]?[a-z]{1,6}| ?[A-Z]{1,2}| ?[^\w\s]{1,3}|\s{1,16}|.", re.DOTALL)

    def encode(self, text: str) -> Encoded:
        return Encoded(
            self._PIECE.subn("", text)[1], lambda index: next(islice(self._PIECE.finditer(text), index, None)).start()
        )

    def count(self, text: str) -> int:
        return self.encode(text).length


class FunctionTokenizer(Tokenizer):
    """Any pair of functions between text and tokens."""

    exact = True

    def __init__(self, encode: Callable[[str], Sequence[Any]], decode: Callable[[Any], str] | None) -> None:
        self._encode = encode
        self._decode: Callable[[Any], str] | None = decode

    def encode(self, text: str) -> Encoded:
        tokens, decode = self._encode(text), self._decode

        def start(index: int) -> int:
            if decode is None:
                return len(text) * index // len(tokens)
            return max(len(text) - len(decode(tokens[index:])), 0)

        return Encoded(len(tokens), start, tokens)


class FastTokenizer(Tokenizer):
    """A Hugging Face fast tokenizer, which knows each token's place."""

    exact = True

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    def encode(self, text: str) -> Encoded:
        batch = self._tokenizer(text, add_special_tokens=False, return_attention_mask=False, verbose=False)
        ids = batch["input_ids"]
        return Encoded(len(ids), lambda index: int(batch.token_to_chars(index).start), ids)


def is_mistrals(tokenizer: Any) -> bool:
    """Say whether a tokenizer wraps mistral-common, which never reads a special token from text."""
    return type(tokenizer).__name__ in ("MistralTokenizer", "MistralCommonBackend", "MistralCommonTokenizer")


def wrap_tokenizer(tokenizer: Any) -> Tokenizer:
    if getattr(tokenizer, "is_fast", False) and not is_mistrals(tokenizer):
        return FastTokenizer(tokenizer)
    if hasattr(tokenizer, "name_or_path") or is_mistrals(tokenizer):
        return FunctionTokenizer(lambda text: tokenizer.encode(text, add_special_tokens=False), tokenizer.decode)
    return FunctionTokenizer(
        getattr(tokenizer, "encode_ordinary", tokenizer.encode), getattr(tokenizer, "decode", None)
    )


def without_length_warning(encode: Callable[[str], list[int]]) -> Callable[[str], list[int]]:
    """transformers warns that an overlong prompt "will result in indexing errors". Ours is measured, and never run."""
    log = logging.getLogger("transformers.tokenization_utils_base")

    def is_relevant(record: logging.LogRecord) -> bool:
        return not str(record.msg).startswith("Token indices sequence length")

    def quietly(text: str) -> list[int]:
        log.addFilter(is_relevant)
        try:
            return encode(text)
        finally:
            log.removeFilter(is_relevant)

    return quietly


@lru_cache(maxsize=2)
def load_pretrained(name: str) -> Any:
    require("api", "transformers")
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(f"The tokenizer {name!r} cannot be loaded: {reason} Name a Hub model or a folder.") from None
