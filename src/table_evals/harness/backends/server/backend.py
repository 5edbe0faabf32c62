"""What all servers and hosted APIs share. `chat.py` and `completions.py` have the two kinds."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from lm_eval.models.api_models import JsonChatStr, TemplateAPI

from table_evals import redaction
from table_evals.answers.thinking import split_thinking
from table_evals.files import JsonObject
from table_evals.harness.backends import fingerprints
from table_evals.harness.backends.chat_templates import as_text, own_format, probe, template_arguments, tokenizer_chat
from table_evals.harness.backends.engine import clean_text, family, replaced_method
from table_evals.harness.backends.server import sampling, transport
from table_evals.harness.backends.server.errors import Failure, FailureKind
from table_evals.harness.backends.server.info import Inquiry, ServerInfo, ServerTokenizer, find_facts
from table_evals.harness.backends.server.responses import HttpResponse, classify
from table_evals.harness.backends.server.sender import PING, Sender
from table_evals.harness.backends.server.truncation import CutCheck
from table_evals.harness.backends.server.unsupported_settings import BUDGET_NAMES, Refusals, droppable
from table_evals.options import Options
from table_evals.runtime import tokens
from table_evals.runtime.backend import DEFAULT_SEED, Arguments, Backend, Call, Completion, Deliver, Loss
from table_evals.runtime.episode import Messages, Settings
from table_evals.runtime.settings import UNSET

log = logging.getLogger(__name__)

_DEFAULT_TIMEOUT = 300  # lm-eval's, in seconds
_DEFAULT_MAX_LENGTH = 2047  # lm-eval's 2,048, less the one that it holds back
_SLOWEST = 10  # tokens a second. The default time-out leaves a server this long to write a whole reply budget
_CONCURRENCY = 8  # for a server that does not say what it is. It stays under most APIs' rate limits
_ENGINE_CONCURRENCY = 32  # for vLLM and SGLang, which batch whatever they get
_PAYLOAD_NAMES = {
    "max_tokens": "max_gen_toks", "max_completion_tokens": "max_gen_toks", "max_new_tokens": "max_gen_toks",
    sampling.LLAMA_PENALTY: "repetition_penalty",
}  # fmt: skip
_OLLAMA = '"fp_ollama"'  # the `system_fingerprint` of each of its answers
_STOP_NAMES = ("stop", "stop_sequences")
_NOT_SETTINGS = ("messages", "prompt", "system", "model", "seed", "text", "input_ids", "skip_special_tokens")
_LM_EVAL = {f"lm_eval.models.{module}" for module in ("openai_completions", "anthropic_llms", "sglang_generate_API")}
_LOSSES: dict[FailureKind, Loss] = {
    FailureKind.TOO_LONG: "too_long",
    FailureKind.CROWDED: "too_long",  # by now it has been sent with room for it
    FailureKind.BUDGET_TOO_LARGE: "budget_too_large",
    FailureKind.SYSTEM_ROLE: "system_role",
    FailureKind.NO_TOOLS: "no_tools",
    FailureKind.REFUSED: "refused",
}


class Server(Backend):
    """What the chat and the completion APIs share."""

    endpoint = "completions"

    def __init__(self, lm: Any, options: Options, arguments: Arguments) -> None:
        super().__init__()
        self.lm = lm
        self._options = options
        self.name = str(lm.model or type(lm).__name__)
        redaction.protect(arguments, {"base_url": lm.base_url, "header": lm._header, "auth_token": lm.auth_token})
        self._key = None if arguments.get("api_key") is None else str(arguments["api_key"])
        self._has_own_timeout = "timeout" in arguments or lm.timeout != _DEFAULT_TIMEOUT
        self._template_arguments = template_arguments(arguments)
        self.has_known_weights = bool(options.model_id)
        self.seed = lm._seed
        self.keys_by_seed = fingerprints.SEEDED_BY_RUN in arguments
        self._url = self._whole_url()
        self.address = transport.safe_address(self._url)
        attempts = lm.max_retries if "max_retries" in arguments or lm.max_retries != 3 else transport.ATTEMPTS
        self._refusals = Refusals()
        self._has_taken_tools = False
        # A class with its own `model_call`, such as LiteLLM's, does not speak plain HTTP.
        speaks_http = type(lm).model_call is TemplateAPI.model_call
        self._http = transport.Http(lm, self._url, self._key) if speaks_http else None
        self._sends_payload = self._http is not None  # otherwise the class builds its own, with every setting
        self._inquiry = Inquiry(lm, self._url, attempts, self._key)
        self._facts = find_facts(self._inquiry, self.name) if self._http else ServerInfo()
        self._is_ollama = self._facts.is_ollama
        self.served = None if options.model_id else self._facts.weights
        self.window = self._find_window(arguments)
        is_our_choice = "num_concurrent" not in arguments and lm._concurrent <= 1
        self.concurrency = self._choose_concurrency() if is_our_choice else max(lm._concurrent, 1)
        self._tokenizer = tokens.load_pretrained(options.tokenizer) if options.tokenizer else lm.tokenizer
        self._remote = self._servers_tokenizer() if self._tokenizer is None else None
        if self._tokenizer is None:
            self._tokenizer = self._fallback_tokenizer()
        if self._tokenizer is not None:
            self.tokenizer = tokens.wrap_tokenizer(self._tokenizer)
        elif self._remote:
            self.tokenizer = self._remote
        end = getattr(lm, "think_end_token", None)
        self.declares_thinking = end is not None
        self.own_format = own_format(end, self._tokenizer)
        chat = self._chat = tokenizer_chat(self._tokenizer, self._template_arguments)
        if chat:
            probe(self, lambda messages: as_text(chat(messages), self._tokenizer))
        cuts = CutCheck(exact=self._tokenizer is not None, is_known_to_cut=lambda: self._is_ollama)
        self._cuts = cuts if options.check_cuts else None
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

    def _for_the_template(self) -> Arguments:
        return {"chat_template_kwargs": self._template_arguments} if self._template_arguments else {}

    def _servers_tokenizer(self) -> ServerTokenizer | None:
        remote = ServerTokenizer(self._inquiry, self.name, self._facts)
        return remote if self._facts.engine and remote.check() else None

    def _fallback_tokenizer(self) -> Any:
        """Return a tokenizer for a model that the user has given none, or None."""
        return None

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

    def variant(self, settings: Settings) -> Settings:
        """A store may hold replies that were written under the server's own sampling settings."""
        keyed = super().variant(settings)
        if self._template_arguments:
            keyed = {**keyed, "chat_template_args": self._template_arguments}
        return {**keyed, "neutral": True} if self._facts.engine else keyed

    def sent(self, settings: Settings) -> JsonObject:
        payload = self._taken(self._payload(PING, settings))
        payload = payload.get("sampling_params", payload)
        names = [name for name in payload if name not in (*_NOT_SETTINGS, *_STOP_NAMES)]
        found = {_PAYLOAD_NAMES.get(name, name): payload[name] for name in names}
        is_off = {name for name in found if name not in settings and found[name] == sampling.NEUTRAL.get(name)}
        return {name: value for name, value in found.items() if name not in is_off} | {"until": settings["until"]}

    def takes_seed(self, settings: Settings) -> bool:
        return "seed" in self._payload(PING, settings)

    def dropped(self, settings: Settings) -> list[str]:
        names = set(self._refusals.names_in(self._payload(PING, settings))) - BUDGET_NAMES.keys()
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

    def _as_lm_eval_sends(self, prompt: Any) -> Any:
        return json.loads(prompt.prompt) if isinstance(prompt, JsonChatStr) else self.lm.create_message([prompt])

    def _payload(self, messages: Messages, settings: Settings, tables: str = "") -> JsonObject:
        prompt = self._as_lm_eval_sends(self._input(messages))
        payload = self._lm_evals_payload(prompt, settings, self.lm)
        if self._facts.engine == "vllm":
            payload.setdefault("skip_special_tokens", False)  # some models mark their thinking with such tokens
        unset = settings.get(UNSET, ())
        names = [name for name in payload if _PAYLOAD_NAMES.get(name, name) not in unset]
        payload = {name: payload[name] for name in names if payload[name] not in ([], [None])}
        return sampling.with_neutral_settings(payload, self._facts.engine)

    def _taken(self, payload: JsonObject) -> JsonObject:
        """Return a payload without what the server is known to refuse or to ignore."""
        for name in sampling.OLLAMA_IGNORES if self._is_ollama else ():
            if name in payload:
                self._refusals.add(name, payload[name], "Ollama would ignore it.")
        return self._refusals.without(payload)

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

    def _timeout(self, call: Call) -> float:
        longest = 0 if self._has_own_timeout else call.settings["max_gen_toks"] / _SLOWEST
        return float(max(self.lm.timeout, longest))

    def _post(self, payload: JsonObject, call: Call) -> HttpResponse | Failure:
        if self._http:
            return self._http(payload, self._timeout(call))
        try:
            body = self._call_library(payload, call)
        except Exception as error:  # each client library has errors of its own
            return transport.as_answer(error)
        return HttpResponse(status=200, text=json.dumps(body, default=str))

    def _cached_table(self, call: Call) -> int | None:
        """Return a name for the call's tables, if other calls should wait until the API has cached them."""
        return None

    def _exchange(self, call: Call) -> Completion | Failure:
        """Send a call, and again without each setting that the server refuses."""
        while True:
            payload = self._taken(self._payload(call.messages, call.settings, call.request.tables))
            answer = self._post(payload, call)
            if isinstance(answer, Failure):
                return answer
            self._is_ollama = self._is_ollama or _OLLAMA in answer.text
            if self._is_ollama and self._taken(payload) != payload:
                continue
            settings = droppable(payload) if self._sends_payload else []
            found = classify(answer, settings, self._own_reader, has_tools=bool(call.request.tools))
            if isinstance(found, Completion):
                self._has_taken_tools = self._has_taken_tools or "tools" in payload
                return found
            if found.kind is FailureKind.NO_TOOLS and (self._has_taken_tools or "tools" not in payload):
                return replace(found, kind=FailureKind.REJECTED)  # so the fault is in this chat alone
            if found.is_about_budget and call.room:  # the runtime tries a smaller one
                counts_the_prompt = found.kind is FailureKind.OWN_FAULT  # as a limit per minute does
                return replace(found, kind=FailureKind.TOO_LONG if counts_the_prompt else FailureKind.BUDGET_TOO_LARGE)
            if found.setting is None:
                return found
            self._refusals.add(found.setting, payload[found.setting], found)

    def _shows_thinking(self, completion: Completion) -> bool:
        parts = split_thinking(completion.text, self.own_format)
        return completion.thinking is not None or bool(parts.thinking) or not parts.finished

    def may_be_truncated(self, call: Call, completion: Completion) -> bool:
        if self._facts.engine == "vllm" and self._options.reasoning and not self._shows_thinking(completion):
            return True  # its marks may have been special tokens, which the server was not asked to keep
        return self._cuts is not None and self._cuts.is_doubtful(call, completion.prompt_tokens)

    def generate(self, calls: Sequence[Call], deliver: Deliver) -> None:
        (call,) = calls
        found = self._sender.answer(call, self._cached_table(call))
        if isinstance(found, Failure):
            found = Completion(
                refusal=_LOSSES.get(found.kind, "failed"),
                error=clean_text(found),
                limit=found.limit,
                own_fault=found.kind is FailureKind.OWN_FAULT,
            )
        deliver(call, found)
