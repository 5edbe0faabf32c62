"""Servers and hosted APIs: `local-chat-completions`, `local-completions`, OpenAI, Anthropic and LiteLLM."""

import base64
import json
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from lm_eval.models.api_models import JsonChatStr, TemplateAPI

from table_evals.errors import InputError
from table_evals.harness.backends import fingerprints, transport
from table_evals.harness.backends.engine import clean_text, family
from table_evals.harness.backends.templates import as_dicts, probe, tokenizer_template
from table_evals.harness.backends.transport import Failure
from table_evals.options import Options
from table_evals.runtime import tokens
from table_evals.runtime.backend import Backend, Call, Completion, Deliver, plain_text
from table_evals.runtime.episode import Message, Messages, Settings

log = logging.getLogger(__name__)

_DEFAULT_MAX_LENGTH = 2047  # lm-eval's 2,048, less the one that it holds back
_TOKENS_PER_MESSAGE = 5  # about what a chat template adds
_PAYLOAD_NAMES = {
    "max_tokens": "max_gen_toks", "max_completion_tokens": "max_gen_toks", "max_new_tokens": "max_gen_toks",
}  # fmt: skip
_NOT_SETTINGS = ("messages", "prompt", "system", "model", "seed", "stop", "stop_sequences", "text", "input_ids")


class Server(Backend):
    """What the chat and the completion APIs share."""

    def __init__(self, lm: Any, options: Options, arguments: Mapping[str, Any]) -> None:
        super().__init__()
        self.lm, self._options, self._family = lm, options, family(lm)
        self.name = str(lm.model or type(lm).__name__)
        self.address = transport.safe_address(lm.base_url)
        self.concurrency = max(lm._concurrent, 1)
        self.closing_tag = getattr(lm, "think_end_token", None)
        self._attempts = lm.max_retries if "max_retries" in arguments or lm.max_retries != 3 else transport.ATTEMPTS
        # A class with its own `model_call`, such as LiteLLM's, does not speak plain HTTP.
        self._http = transport.Http(lm) if type(lm).model_call is TemplateAPI.model_call else None
        self._tokenizer = tokens.load_pretrained(options.tokenizer) if options.tokenizer else lm.tokenizer
        self._template = tokenizer_template(self._tokenizer)
        if self._tokenizer is not None:
            self.tokenizer = tokens.wrap(self._tokenizer)
        if self._template:
            probe(self, self._template)
        if self.concurrency == 1:
            log.info("Requests go one at a time. Add num_concurrent=32 to the model arguments to fill the server.")

    def identity(self) -> Any:
        where = self._options.model_id or self.lm.base_url
        return [type(self.lm).__name__, self.name, where, fingerprints.of_path(self.lm.model), self.lm._seed]

    def _input(self, messages: Messages) -> Any:
        """Return the prompt in the form that lm-eval's `create_message` takes."""
        raise NotImplementedError

    def _gen_kwargs(self, settings: Settings) -> dict[str, Any]:
        unknown = {"repetition_penalty"} if self._family & {"OpenAIChatCompletion", "OpenAICompletionsAPI"} else set()
        if "AnthropicChat" in self._family:
            unknown = {"repetition_penalty", "top_p"}  # it takes a temperature or top_p, not both
        return {name: value for name, value in settings.items() if name not in unknown} | {
            "until": list(settings["until"])
        }

    def _payload(self, messages: Messages, settings: Settings) -> dict[str, Any]:
        prompt = self._input(messages)
        prompt = json.loads(prompt.prompt) if isinstance(prompt, JsonChatStr) else self.lm.create_message([prompt])
        payload = self.lm._create_payload(
            prompt, generate=True, gen_kwargs=self._gen_kwargs(settings), seed=self.lm._seed, eos=self.lm._eos_string
        )
        return {name: value for name, value in payload.items() if value not in ([], [None])}

    def sent(self, settings: Settings) -> dict[str, Any]:
        payload = self._payload((Message("user", "?"),), settings)
        payload = payload.get("sampling_params", payload)
        used = {_PAYLOAD_NAMES.get(name, name): value for name, value in payload.items() if name not in _NOT_SETTINGS}
        return used | {"until": settings["until"]}

    def _send(self, messages: Messages, settings: Settings) -> Any:
        if self._http:
            answer = self._http(self._payload(messages, settings))
        else:
            try:
                answer = self.lm.model_call(
                    [self._input(messages)], generate=True, gen_kwargs=self._gen_kwargs(settings)
                )
            except Exception as error:  # each client library has errors of its own
                status = getattr(error, "status_code", None) or getattr(
                    getattr(error, "response", None), "status_code", None
                )
                return Failure(status, f"{type(error).__name__}: {error}")
        if isinstance(answer, Failure):
            return answer
        try:
            return self._completion(answer)
        except (KeyError, IndexError, TypeError, AttributeError):
            return Failure(None, f"the answer holds no reply: {str(answer)[:300]}")

    def _completion(self, answer: dict[str, Any]) -> Completion:
        usage, thinking, reason = answer.get("usage") or {}, None, answer.get("stop_reason")
        if "choices" in answer:
            choice = answer["choices"][0]
            message, reason = choice.get("message") or {}, choice.get("finish_reason")
            text = message.get("content") if "message" in choice else choice["text"]
            thinking = message.get("reasoning_content") or message.get("reasoning") or None
            if thinking is None and (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"):
                thinking = ""
        elif "AnthropicChat" in self._family:
            text = answer["content"]
            thinking = "".join(block.get("thinking", "") for block in text) or None
        else:
            text = self.lm.parse_generations(outputs=answer)[0]
        if isinstance(text, list):
            text = "".join(block.get("text", "") for block in text)
        return Completion(
            text=clean_text(text),
            thinking=thinking and clean_text(thinking),
            prompt_tokens=usage.get("prompt_tokens", usage.get("input_tokens")),
            reply_tokens=usage.get("completion_tokens", usage.get("output_tokens")),
            cut=reason in ("length", "max_tokens") if reason else None,
        )

    def generate(self, calls: Sequence[Call], deliver: Deliver) -> None:
        (call,) = calls
        answer = transport.persist(
            self,
            self.address,
            send=lambda: self._send(call.messages, call.settings),
            ping=lambda: self._send((Message("user", "Say OK."),), {**call.settings, "max_gen_toks": 16}),
            attempts=self._attempts,
        )
        if isinstance(answer, Failure):
            answer = Completion(refusal=answer.refusal or "failed", error=clean_text(answer))
        deliver(call, answer)


class ChatServer(Server):
    """The server applies the template. lm-eval's `max_length` means nothing here."""

    template = "server"
    takes_images = True

    def __init__(self, lm: Any, options: Options, arguments: Mapping[str, Any]) -> None:
        super().__init__(lm, options, arguments)
        self._anthropic = "AnthropicChat" in self._family
        self.takes_late_system = self.takes_late_system and not self._anthropic

    def count(self, messages: Messages) -> int:
        if self._template:
            return self.tokenizer.count(self._template(messages))
        return super().count(messages) + _TOKENS_PER_MESSAGE * len(messages)

    def _parts(self, message: Message, image: bytes) -> list[dict[str, Any]]:
        kind, data = ("image/png" if image.startswith(b"\x89PNG") else "image/jpeg", base64.b64encode(image).decode())
        picture: dict[str, Any] = {"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}
        if self._anthropic:
            picture = {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}
        parts = [picture, {"type": "text", "text": message.content}]
        return parts[::-1] if "pixtral" in self.name.lower() else parts

    def _input(self, messages: Messages) -> Any:
        chat = as_dicts(messages)
        for entry, message in zip(chat, messages, strict=True):
            if message.image:
                entry["content"] = self._parts(message, message.image)
            elif self._anthropic and not message.content.strip():
                entry["content"] = "(no reply)"  # it refuses a blank message
        return JsonChatStr(json.dumps(chat))

    def _payload(self, messages: Messages, settings: Settings) -> dict[str, Any]:
        payload = super()._payload(messages, settings)
        for entry in payload["messages"] if self._anthropic else []:
            if isinstance(parts := entry["content"][0]["text"], list):  # lm-eval took our parts for one text
                entry["content"] = parts
        return payload


class CompletionServer(Server):
    """We apply the template, if the tokenizer has one."""

    def __init__(self, lm: Any, options: Options, arguments: Mapping[str, Any]) -> None:
        super().__init__(lm, options, arguments)
        self.template = "chat" if self._template else "plain"
        if "max_length" in arguments or lm.max_length != _DEFAULT_MAX_LENGTH:
            self.window = options.context_window or lm.max_length + 1
        elif not options.context_window:
            raise InputError(
                "A completions API does not tell its context window, and lm-eval would assume 2,048 tokens. "
                "Give the option `context_window`, or max_length in the model arguments."
            )
        if not self._template and not hasattr(self._tokenizer, "name_or_path"):
            log.warning("No chat template is known, so prompts go as plain text. For a chat model, give `tokenizer`.")

    def identity(self) -> Any:
        return [*super().identity(), getattr(self._tokenizer, "chat_template", None)]

    def _text(self, messages: Messages) -> str:
        return self._template(messages) if self._template else plain_text(messages)

    def count(self, messages: Messages) -> int:
        adds_bos = self.lm.add_bos_token or not self.lm.tokenized_requests
        return self.tokenizer.count(self._text(messages)) + adds_bos

    def _input(self, messages: Messages) -> Any:
        text, bos = self._text(messages), getattr(self._tokenizer, "bos_token", None)
        if self.lm.tokenized_requests:
            return self.lm.tok_encode(text)
        # The server adds a BOS token to text itself, if this tokenizer does.
        doubled = bos and self._template and self._tokenizer.encode("")[:1] == [self._tokenizer.bos_token_id]
        return text.removeprefix(bos or "") if doubled else text
