"""Any lm-eval model that takes a batch through `generate_until`."""

import io
from collections.abc import Callable, Collection, Sequence
from inspect import signature
from typing import Any, TypedDict

from lm_eval.api.instance import Instance

from table_evals.harness.backends import fingerprints
from table_evals.harness.backends.chat_templates import QUESTION, Chat, as_dicts, as_text, own_format, probe
from table_evals.harness.patches import overridden
from table_evals.options import Options
from table_evals.runtime import tokens
from table_evals.runtime.backend import (
    Arguments,
    Backend,
    Call,
    Completion,
    Deliver,
    Encoder,
    Prompt,
    is_raw,
    plain_text,
)
from table_evals.runtime.episode import Message, Messages, Settings

IMAGE = "<image>"  # lm-eval's placeholder


class Overrides(TypedDict, total=False):
    """Attributes of lm-eval's model, under its names, that are replaced while it answers one of our batches."""

    think_end_token: None
    _max_length: int | None
    batch_size: int
    batch_size_per_gpu: int
    tok_decode: Callable[..., str]
    tok_encode: Callable[..., Any]
    tok_batch_encode: Callable[..., Any]


def clean_text(text: Any) -> str:
    """Return a reply as text that can be saved: null is empty, and a lone surrogate becomes `?`."""
    return "" if text is None else str(text).encode("utf-8", "replace").decode()


def family(lm: Any) -> set[str]:
    """Return the names of an object's classes. Importing each class to test for it would import torch and vLLM."""
    return {kind.__name__ for kind in type(lm).__mro__}


def replaced_method(lm: Any, *names: str, home: Collection[str]) -> str | None:
    """Return the first of these methods that a model has from somewhere other than lm-eval's modules in `home`."""
    for name in names:
        if hasattr(lm, name) and (name in vars(lm) or getattr(lm, name).__module__ not in home):
            return name
    return None


def gen_kwargs(call: Call) -> Settings:
    """Return a call's settings as lm-eval's models take them. They add to `until` in place."""
    return {**call.settings, "until": list(call.settings["until"]), "do_sample": call.settings["temperature"] > 0}


def open_image(data: bytes) -> Any:
    from PIL import Image

    return Image.open(io.BytesIO(data)).convert("RGB")


class _Hook:
    """Stands in for lm-eval's cache hook, to learn of each reply as soon as it exists."""

    dbdict = None

    def __init__(self, arrived: Callable[[Any, Any], None]) -> None:
        self._arrived = arrived

    def add_partial(self, method: str, arguments: Sequence[Any], reply: Any) -> None:
        self._arrived(arguments[0], reply)


class Engine(Backend):
    def __init__(self, lm: Any, options: Options, arguments: Arguments) -> None:
        super().__init__()
        self.lm, self._options, self._arguments = lm, options, arguments
        self.name = str(arguments.get("pretrained") or arguments.get("model") or type(lm).__name__)
        self.seed = arguments.get("seed")
        self.keys_by_seed = fingerprints.SEEDED_BY_RUN in arguments
        self.may_hide_a_chat = type(self) is Engine
        self.takes_images = bool(getattr(lm, "MULTIMODAL", False))
        self._own_tokenizer = self._attribute("tokenizer")
        self.tokenizer = self._find_tokenizer()
        self.window = self._find_window()
        end = getattr(lm, "think_end_token", None)
        self.declares_thinking = end is not None
        self.own_format = own_format(end, self._own_tokenizer)
        self._is_rendered_here = self._renders_chats()
        self._chat = self._own_chat() if self._is_rendered_here else None
        if self._chat or (not self._is_rendered_here and self._has_template()):
            self.template = "chat"
            self.takes_raw = isinstance(self._prompt((QUESTION,)), str)
            probe(self, self._text)

    def _renders_chats(self) -> bool:
        """Say whether we apply the model's chat and tokenise it. Otherwise lm-eval's model does both."""
        return False

    def _own_chat(self) -> Chat | None:
        """Return the model's chat, or None if it has none. It is asked only where `_renders_chats`."""
        return None

    def _encode(self, text: str) -> list[int]:
        """Return the ids of a prompt as lm-eval would send them, with any special tokens that it adds."""
        return list(self.lm.tok_encode(text))

    def _attribute(self, name: str) -> Any:
        try:
            return getattr(self.lm, name, None)
        except (NotImplementedError, OSError):
            return None

    def _find_tokenizer(self) -> tokens.Tokenizer:
        if hasattr(self._own_tokenizer, "encode") and not isinstance(self._own_tokenizer, str):
            return tokens.wrap_tokenizer(self._own_tokenizer)
        if self._options.tokenizer:
            return tokens.wrap_tokenizer(tokens.load_pretrained(self._options.tokenizer))
        encode = getattr(self.lm, "tok_encode", None)
        try:
            counts = encode is not None and encode("a b") not in ("a b", ["a b"])  # API classes only echo
        except NotImplementedError:
            counts = False
        return (
            tokens.FunctionTokenizer(self.lm.tok_encode, getattr(self.lm, "tok_decode", None))
            if counts
            else self.tokenizer
        )

    def _find_window(self) -> int | None:
        length = self._attribute("max_length")
        return length if isinstance(length, int) and not hasattr(self.lm, "base_url") else None

    def _has_template(self) -> bool:
        try:
            self.lm.apply_chat_template(as_dicts((QUESTION,)))
        except (NotImplementedError, OSError):
            return False
        except ValueError:
            if getattr(self._own_tokenizer, "chat_template", None):
                raise
            return False
        return True

    def _prompt(self, messages: Messages) -> Any:
        """Return a prompt as lm-eval's model is given it."""
        is_chat = self.template == "chat" and not is_raw(messages)
        if self._chat and is_chat:
            return as_text(self._chat(messages), self._own_tokenizer)
        if hasattr(self.lm, "processor"):  # lm-eval would take this word in a table for a picture
            first = "pixtral" not in self.name.lower()
            texts = (message.content.replace(IMAGE, "<image >") for message in messages)
            messages = tuple(
                Message(m.role, (IMAGE + text if first else text + IMAGE) if m.image else text)
                for m, text in zip(messages, texts, strict=True)
            )
        return self.lm.apply_chat_template(as_dicts(messages)) if is_chat else plain_text(messages)

    def _text(self, messages: Messages) -> str:
        prompt = self._prompt(messages)
        return prompt if isinstance(prompt, str) else plain_text(messages)

    def _is_templated(self, messages: Messages) -> bool:
        return self._chat is not None and not is_raw(messages)

    def _render(self, messages: Messages) -> Prompt:
        return self._chat(messages) if self._chat and not is_raw(messages) else self._text(messages)

    def _ids(self, messages: Messages) -> list[int]:
        prompt = self._render(messages)
        if isinstance(prompt, list):
            return prompt
        return list(self.tokenizer.encode(prompt).ids) if self._is_templated(messages) else self._encode(prompt)

    def _encoder(self) -> Encoder:
        encode = tokens.without_length_warning(self._encode)
        return Encoder(render=self._render, encode=encode, is_templated=self._is_templated)

    def _chat_identity(self) -> list[str]:
        """Tell our prompts from lm-eval's where they differ, since a store may hold replies to those."""
        if not self._chat:
            return []
        try:
            is_same = self._encode(self.lm.apply_chat_template(as_dicts((QUESTION,)))) == self._ids((QUESTION,))
        except Exception:  # lm-eval cannot render this model's chat at all
            is_same = False
        return [] if is_same and getattr(self._own_tokenizer, "chat_template", None) else ["its own chat"]

    def _images(self, messages: Messages) -> list[Any]:
        return [open_image(message.image) for message in messages if message.image]

    def _resized_images(self, messages: Messages) -> list[Any]:
        from lm_eval.models.utils import resize_image

        lm = self.lm
        return [resize_image(one, lm.image_width, lm.image_height, lm.image_max_side) for one in self._images(messages)]

    def count(self, messages: Messages) -> int:
        if self._is_templated(messages):
            return len(self._ids(messages))
        text, lm = self._text(messages), self.lm
        if hasattr(lm, "processor") and (images := self._resized_images(messages)):
            return len(lm.processor(images=[images], text=[text])["input_ids"][0])
        if hasattr(self._own_tokenizer, "name_or_path") and hasattr(lm, "tok_encode"):
            return len(lm.tok_encode(text))  # with any BOS token that the backend adds
        return self.tokenizer.count(text)

    def identity(self) -> Any:
        if not (self._arguments or self._options.model_id):
            return None
        given = {name: value for name, value in self._arguments.items() if not (name == "seed" and self.keys_by_seed)}
        return [type(self.lm).__name__, self._options.model_id, fingerprints.of_arguments(given)]

    def weights(self) -> dict[str, str]:
        named = {"model_id": self._options.model_id} if self._options.model_id else {}
        return self._weights() | named

    def _weights(self) -> dict[str, str]:
        return {"weights": fingerprints.of_weights(self.name, self._arguments.get("revision"))}

    def arguments(self) -> dict[str, str]:
        return fingerprints.of_settings(self._arguments)

    def _template_identity(self) -> Any:
        """The template's source rather than its output, which may hold today's date."""
        settings = (getattr(self.lm, name, None) for name in ("chat_template_args", "enable_thinking", "add_bos_token"))
        return [getattr(self._own_tokenizer, "chat_template", None), *settings]

    def _overrides(self, calls: Sequence[Call]) -> Overrides:
        """Return the model's attributes to replace while it answers these calls."""
        return {"think_end_token": None} if hasattr(self.lm, "think_end_token") else {}

    def _ids_by_prompt(self, calls: Sequence[Call]) -> dict[str, list[int]]:
        """lm-eval would tokenise a chat's text in a way of its own."""
        return {self._text(call.messages): self._ids(call.messages) for call in calls}

    def _instance(self, call: Call, index: int) -> Any:
        images = self._images(call.messages)
        arguments = (self._prompt(call.messages), gen_kwargs(call), *([{"visual": images}] if images else []))
        return Instance("generate_until", {}, arguments, index, metadata=("table_evals", index, 1))

    def _generate_batch(self, calls: Sequence[Call], deliver: Deliver) -> None:
        instances = [self._instance(call, index) for index, call in enumerate(calls)]
        places: dict[str, list[int]] = {}
        for index, instance in enumerate(instances):
            places.setdefault(instance.args[0] if isinstance(instance.args[0], str) else "", []).append(index)
        left = set(range(len(calls)))

        def settle(index: int, text: Any) -> None:
            if index in left:
                left.remove(index)
                deliver(calls[index], Completion(text=clean_text(text)))

        def arrived(prompt: Any, text: Any) -> None:
            if isinstance(prompt, str) and len(found := places.get(prompt, [])) == 1:
                settle(found[0], text)

        quiet = {"disable_tqdm": True} if "disable_tqdm" in signature(self.lm.generate_until).parameters else {}
        with overridden(self.lm, cache_hook=_Hook(arrived), **self._overrides(calls)):
            texts = self.lm.generate_until(instances, **quiet)
        for index, text in zip(range(len(calls)), texts, strict=True):
            settle(index, text)

    def generate(self, calls: Sequence[Call], deliver: Deliver) -> None:
        pictured = [call for call in calls if any(message.image for message in call.messages)]
        texts = [call for call in calls if not any(message.image for message in call.messages)]
        # lm-eval cannot mix the two kinds in one batch, and holds a batch's pictures in memory, decoded.
        for kind, size in ((texts, len(calls)), (pictured, len(calls) if self.reloads else 64)):
            size = 1 if self.seconds_between else size
            for start in range(0, len(kind), size):
                self.pace()
                self._generate_batch(kind[start : start + size], deliver)
