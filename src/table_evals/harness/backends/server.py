"""`local-chat-completions` and `local-completions`, and what hosted APIs share with them."""

import base64
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from lm_eval.models.api_models import JsonChatStr, TemplateAPI

from table_evals.data.files import JsonObject
from table_evals.errors import InputError
from table_evals.harness.backends import fingerprints, transport
from table_evals.harness.backends.answers import Answer, classify
from table_evals.harness.backends.cuts import CutCheck
from table_evals.harness.backends.dropping import Refusals, droppable
from table_evals.harness.backends.engine import clean_text, family, replaced_method
from table_evals.harness.backends.facts import Facts, Inquiry, ServerTokenizer, find_facts
from table_evals.harness.backends.failures import Failure, Kind
from table_evals.harness.backends.sender import PING, Sender
from table_evals.harness.backends.templates import probe, tokenizer_template
from table_evals.options import Options
from table_evals.runtime import tokens
from table_evals.runtime.backend import (
    DEFAULT_SEED,
    Arguments,
    Backend,
    Call,
    Completion,
    Deliver,
    Loss,
    is_raw,
    plain_text,
)
from table_evals.runtime.episode import Message, Messages, Settings
from table_evals.runtime.settings import UNSET
from table_evals.scoring.reasoning import ends_in_thinking, split_thinking
from table_evals.tables.image import media_type

log = logging.getLogger(__name__)

_DEFAULT_MAX_LENGTH = 2047  # lm-eval's 2,048, less the one that it holds back
_TOKENS_PER_MESSAGE = 5  # about what a chat template adds
_CONCURRENCY = 8  # for a server that does not say what it is. It stays under most APIs' rate limits
_ENGINE_CONCURRENCY = 32  # for vLLM and SGLang, which batch whatever they get
_PAYLOAD_NAMES = {
    "max_tokens": "max_gen_toks", "max_completion_tokens": "max_gen_toks", "max_new_tokens": "max_gen_toks",
}  # fmt: skip
_FOR_THE_TEMPLATE = ("chat_template_kwargs", "reasoning_effort")
_STOP_NAMES = ("stop", "stop_sequences")
_NOT_SETTINGS = ("messages", "prompt", "system", "model", "seed", "text", "input_ids", "skip_special_tokens")
_LM_EVAL = {f"lm_eval.models.{module}" for module in ("openai_completions", "anthropic_llms", "sglang_generate_API")}
_LOSSES: dict[Kind, Loss] = {
    Kind.TOO_LONG: "too_long",
    Kind.CROWDED: "too_long",  # by now it has been sent with room for it
    Kind.SYSTEM_ROLE: "system_role",
    Kind.REFUSED: "refused",
}


class Server(Backend):
    """What the chat and the completion APIs share."""

    endpoint = "completions"

    def __init__(self, lm: Any, options: Options, arguments: Arguments) -> None:
        super().__init__()
        self.lm = lm
        self._options = options
        self.name = str(lm.model or type(lm).__name__)
        self.closing_tag = getattr(lm, "think_end_token", None)
        self.seed = lm._seed
        self.keys_by_seed = fingerprints.SEEDED_BY_RUN in arguments
        self._url = self._whole_url()
        self.address = transport.safe_address(self._url)
        attempts = lm.max_retries if "max_retries" in arguments or lm.max_retries != 3 else transport.ATTEMPTS
        self._refusals = Refusals()
        # A class with its own `model_call`, such as LiteLLM's, does not speak plain HTTP.
        self._http = transport.Http(lm, self._url) if type(lm).model_call is TemplateAPI.model_call else None
        self._sends_payload = self._http is not None  # otherwise the class builds its own, with every setting
        self._inquiry = Inquiry(lm, self._url, attempts)
        self._facts = find_facts(self._inquiry, self.name) if self._http else Facts()
        self.served = None if options.model_id else self._facts.weights
        self.window = self._find_window(arguments)
        is_our_choice = "num_concurrent" not in arguments and lm._concurrent <= 1
        self.concurrency = self._choose_concurrency() if is_our_choice else max(lm._concurrent, 1)
        self._tokenizer = tokens.load_pretrained(options.tokenizer) if options.tokenizer else lm.tokenizer
        self._template = tokenizer_template(self._tokenizer)
        if self._tokenizer is not None:
            self.tokenizer = tokens.wrap(self._tokenizer)
        if self._template:
            probe(self, self._template)
        self._cuts = CutCheck(exact=self._tokenizer is not None) if options.check_cuts else None
        self._sender = Sender(
            self,
            self._exchange,
            address=self.address,
            attempts=attempts,
            window=min(filter(None, (self.window, options.context_window)), default=None),
            may_slow_down=is_our_choice,
            cuts=self._cuts,
        )
        self._own_reader = self._parse if replaced_method(lm, "parse_generations", home=_LM_EVAL) else None

    def _whole_url(self) -> str:
        """Add the endpoint to an address that names only the server, as OpenAI's own client takes it."""
        parts = urlsplit(self.lm.base_url or "")
        path = parts.path.rstrip("/")
        is_usual = type(self.lm).__module__ in _LM_EVAL and "SGLANGGENERATEAPI" not in family(self.lm)
        if parts.netloc and is_usual and (not path or path.endswith("/v1")):
            return str(parts._replace(path=f"{path or '/v1'}/{self.endpoint}").geturl())
        return str(self.lm.base_url or "")

    def _given_window(self, arguments: Arguments) -> int | None:
        if "max_length" in arguments or self.lm.max_length != _DEFAULT_MAX_LENGTH:
            return int(self.lm.max_length + 1)
        return None

    def _find_window(self, arguments: Arguments) -> int | None:
        told = self._facts.window
        given = self._given_window(arguments)
        wanted = self._options.context_window or given
        if told and wanted and wanted > told:
            log.warning("The server's context window is %d tokens, so that holds, and not %d.", told, wanted)
        return min(filter(None, (told, given)), default=None)

    def _choose_concurrency(self) -> int:
        chosen = self._facts.slots or (_ENGINE_CONCURRENCY if self._facts.engine == "vllm" else _CONCURRENCY)
        log.info("Requests at a time: %d. The model argument num_concurrent changes that.", chosen)
        return chosen

    # Identity

    def identity(self) -> Any:
        where = self._options.model_id or self.lm.base_url
        seed = DEFAULT_SEED if self.keys_by_seed else self.seed
        return [type(self.lm).__name__, self.name, where, fingerprints.of_path(self.lm.model), seed]

    def weights(self) -> dict[str, str]:
        if self._options.model_id:
            return {"model": self.name, "model_id": self._options.model_id}
        if self.served:
            return {"model": self.name, "weights": self.served}
        return {"model": self.name, "address": self.address}

    def lessons(self) -> list[Any]:
        return self._refusals.pairs

    def learn(self, lessons: Sequence[Any]) -> None:
        for name, value in lessons:
            self._refusals.add(name, value, "It did so before this run resumed.")

    def sent(self, settings: Settings) -> JsonObject:
        payload = self._refusals.without(self._payload(PING, settings))
        payload = payload.get("sampling_params", payload)
        names = [name for name in payload if name not in (*_NOT_SETTINGS, *_STOP_NAMES)]
        return {_PAYLOAD_NAMES.get(name, name): payload[name] for name in names} | {"until": settings["until"]}

    def takes_seed(self, settings: Settings) -> bool:
        return "seed" in self._payload(PING, settings)

    def dropped(self, settings: Settings) -> list[str]:
        names = set(self._refusals.names_in(self._payload(PING, settings))) - {"max_tokens"}
        names |= {name for name, _ in self._refusals.pairs if name in _STOP_NAMES}  # an agent adds stops of its own
        return sorted(names)

    # Payloads

    def _input(self, messages: Messages) -> Any:
        """Return the prompt in the form that lm-eval's `create_message` takes."""
        raise NotImplementedError

    def _gen_kwargs(self, settings: Settings) -> Settings:
        unknown = {UNSET, *self._unknown_settings()}
        kept = {name: value for name, value in settings.items() if name not in unknown}
        return kept | {"until": list(settings["until"])}

    def _unknown_settings(self) -> set[str]:
        """Return the settings that this API is known not to take."""
        return {"repetition_penalty"} if family(self.lm) & {"OpenAIChatCompletion", "OpenAICompletionsAPI"} else set()

    def _lm_evals_payload(self, prompt: Any, settings: Settings, lm: Any) -> JsonObject:
        given = self._gen_kwargs(settings)
        return dict(lm._create_payload(prompt, generate=True, gen_kwargs=given, seed=lm._seed, eos=lm._eos_string))

    def _payload(self, messages: Messages, settings: Settings, tables: str = "") -> JsonObject:
        prompt = self._input(messages)
        prompt = json.loads(prompt.prompt) if isinstance(prompt, JsonChatStr) else self.lm.create_message([prompt])
        payload = self._lm_evals_payload(prompt, settings, self.lm)
        if self._facts.engine == "vllm":
            payload.setdefault("skip_special_tokens", False)  # some models mark their thinking with such tokens
        unset = settings.get(UNSET, ())
        names = [name for name in payload if _PAYLOAD_NAMES.get(name, name) not in unset]
        return {name: payload[name] for name in names if payload[name] not in ([], [None])}

    # Sending

    def _parse(self, body: Any) -> str | None:
        """Read an answer as a user's own API class does."""
        try:
            return self.lm.parse_generations(outputs=body)[0]
        except (LookupError, TypeError, AttributeError):
            return None

    def _call_library(self, payload: JsonObject, call: Call) -> Any:
        """Return the body of the answer, for a class that does not speak plain HTTP."""
        given = self._gen_kwargs(call.settings)
        return self.lm.model_call([self._input(call.messages)], generate=True, gen_kwargs=given)

    def _post(self, payload: JsonObject, call: Call) -> Answer | Failure:
        if self._http:
            return self._http(payload)
        try:
            body = self._call_library(payload, call)
        except Exception as error:  # each client library has errors of its own
            return transport.as_answer(error)
        return Answer(status=200, text=json.dumps(body, default=str))

    def _cached_table(self, call: Call) -> int | None:
        """Return a name for the call's tables, if other calls should wait until the API has cached them."""
        return None

    def _exchange(self, call: Call) -> Completion | Failure:
        """Send a call, and again without each setting that the server refuses."""
        while True:
            payload = self._refusals.without(self._payload(call.messages, call.settings, call.request.tables))
            answer = self._post(payload, call)
            if isinstance(answer, Failure):
                return answer
            found = classify(answer, droppable(payload) if self._sends_payload else [], self._own_reader)
            if isinstance(found, Completion) or found.setting is None:
                return found
            self._refusals.add(found.setting, payload[found.setting], found)

    def _shows_thinking(self, completion: Completion) -> bool:
        parts = split_thinking(completion.text, self.closing_tag)
        return completion.thinking is not None or bool(parts.thinking) or not parts.finished

    def doubts(self, call: Call, completion: Completion) -> bool:
        if self._facts.engine == "vllm" and self._options.reasoning and not self._shows_thinking(completion):
            return True  # its marks may have been special tokens, which the server was not asked to keep
        return self._cuts is not None and self._cuts.is_doubtful(call, completion.prompt_tokens)

    def _with_thinking_apart(self, call: Call, completion: Completion) -> Completion:
        """Return a reply with any thinking that only this backend can tell from its text."""
        return completion

    def generate(self, calls: Sequence[Call], deliver: Deliver) -> None:
        (call,) = calls
        found = self._sender.answer(call, self._cached_table(call))
        if isinstance(found, Failure):
            loss = _LOSSES.get(found.kind, "failed")
            deliver(call, Completion(refusal=loss, error=clean_text(found), own_fault=found.kind is Kind.OWN_FAULT))
        else:
            deliver(call, self._with_thinking_apart(call, found))


class ChatServer(Server):
    """The server applies the template."""

    endpoint = "chat/completions"
    template = "server"
    takes_images = True
    takes_raw = False
    has_own_budget = True

    def __init__(self, lm: Any, options: Options, arguments: Arguments) -> None:
        super().__init__(lm, options, arguments)
        self._remote = None
        if self._facts.engine and self._tokenizer is None:
            remote = ServerTokenizer(self._inquiry, self.name, self._facts)
            if remote.check():
                self._remote = self.tokenizer = remote
        self._opens: dict[str, bool] = {}  # by the template's arguments: whether it ends inside the thinking

    def _with_thinking_apart(self, call: Call, completion: Completion) -> Completion:
        """A reply that was cut, and has no marks, is all thinking if the server's template had opened that."""
        if self._remote and completion.cut and not self._shows_thinking(completion):
            given = {name: call.settings[name] for name in _FOR_THE_TEMPLATE if name in call.settings}
            key = json.dumps(given, sort_keys=True)
            if key not in self._opens:
                self._opens[key] = ends_in_thinking(self._remote.render(PING, **given) or "")
            if self._opens[key]:
                return replace(completion, text="", thinking=completion.text)
        return completion

    def count(self, messages: Messages) -> int:
        if self._template:
            return self.tokenizer.count(self._template(messages))
        told = self._remote.count_chat(messages) if self._remote else None
        return told or super().count(messages) + _TOKENS_PER_MESSAGE * len(messages)

    def _picture(self, kind: str, data: str) -> JsonObject:
        return {"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}

    def _content(self, message: Message) -> str | list[JsonObject]:
        if not message.image:
            return message.content
        picture = self._picture(media_type(message.image), base64.b64encode(message.image).decode())
        parts = [picture, {"type": "text", "text": message.content}]
        return parts[::-1] if "pixtral" in self.name.lower() else parts

    def _input(self, messages: Messages) -> Any:
        chat = [{"role": message.role, "content": self._content(message)} for message in messages]
        return JsonChatStr(json.dumps(chat))


class CompletionServer(Server):
    """We apply the template, if the tokenizer has one."""

    def __init__(self, lm: Any, options: Options, arguments: Arguments) -> None:
        super().__init__(lm, options, arguments)
        self.template = "chat" if self._template else "plain"
        if not self.window:
            raise InputError(
                "This completions API does not tell its context window, and lm-eval would assume 2,048 tokens. "
                "Give the option `context_window`, or max_length in the model arguments."
            )
        if not self._template and not hasattr(self._tokenizer, "name_or_path"):
            log.warning("No chat template is known, so prompts go as plain text. For a chat model, give `tokenizer`.")

    def _given_window(self, arguments: Arguments) -> int | None:
        return self._options.context_window or super()._given_window(arguments)

    def identity(self) -> Any:
        return [*super().identity(), getattr(self._tokenizer, "chat_template", None)]

    def _text(self, messages: Messages) -> str:
        return self._template(messages) if self._template and not is_raw(messages) else plain_text(messages)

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
