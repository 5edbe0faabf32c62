"""Turns requests into calls that fit the context window, and completions into replies."""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec

from table_evals.answers.thinking import THINK, Parts, split_thinking
from table_evals.errors import InputError
from table_evals.options import Options
from table_evals.redaction import redact, redact_reply
from table_evals.runtime import base_models
from table_evals.runtime.backend import DEFAULT_SEED, Backend, Call, Completion, Encoder, is_raw, seed_of
from table_evals.runtime.episode import Cue, Message, Messages, Reply, Request, Settings
from table_evals.runtime.native_tools import NativeTools
from table_evals.runtime.settings import UNSET
from table_evals.runtime.splicing import Splicer
from table_evals.runtime.table_tokens import Meter
from table_evals.runtime.thinking import MOST_ROOM, Thinking

log = logging.getLogger(__name__)

MAX_REPLY_CHARACTERS = 4_000_000
_TOO_MANY_CHARACTERS = f"the reply is past the limit of {MAX_REPLY_CHARACTERS:,} characters"
_MARGIN = 32  # tokens left free when tables are cut
_DOUBT = 8  # a count this near the limit is made again, on the whole prompt
_TEMPLATE = 512  # tokens; more than any chat template adds
_CHARACTERS_PER_TOKEN = 3  # of a prompt that is not counted before it is sent
NO_REPLY = "(no reply)"  # stands for a blank one, where a chat cannot hold that


def fold_system(messages: Messages, glue: str) -> Messages:
    if len(messages) < 2 or messages[0].role != "system":
        return messages
    return replace(messages[1], content=messages[0].content + glue + messages[1].content), *messages[2:]


def prompt_hash(messages: Messages) -> str:
    hasher = hashlib.sha256()
    for message in messages:
        for part in (message.role.encode(), message.content.encode("utf-8", "surrogatepass"), message.image or b""):
            hasher.update(b"%d:" % len(part))
            hasher.update(part)
        if message.tools or message.tool_calls or message.result_of:
            extras = [message.tools, message.tool_calls, message.result_of and message.result_of.id, message.echo]
            hasher.update(json.dumps(msgspec.to_builtins(extras)).encode())
    return hasher.hexdigest()[:32]


def without_secrets(completion: Completion) -> Completion:
    """A server or a function may repeat a key that it was sent."""
    thinking = completion.thinking and redact_reply(completion.thinking)
    text = redact_reply(completion.text)
    if completion.tool_calls:
        calls = tuple(replace(call, arguments=redact_reply(call.arguments)) for call in completion.tool_calls)
        completion = replace(completion, tool_calls=calls, echo=completion.echo and redact_reply(completion.echo))
    if completion.steps:
        completion = replace(completion, steps=tuple(tuple(map(redact_reply, step)) for step in completion.steps))
    if not completion.error and text == completion.text and thinking == completion.thinking:
        return completion
    return replace(completion, text=text, thinking=thinking, error=redact(completion.error))


def _up_to_its_stop(text: str, stops: Sequence[str], cue: Cue | None) -> str:
    for stop in stops:
        text = text.partition(stop)[0]
    return base_models.first_reply(text, cue) if cue else text


class Model:
    """A backend, under the user's options."""

    def __init__(self, backend: Backend, options: Options) -> None:
        self.backend, self.options, self.meter = backend, options, Meter(backend.tokenizer)
        self.window = min(filter(None, (backend.window, options.context_window)), default=None)
        self.folds = not (options.system_prompt and backend.takes_system)
        self.thinking = Thinking(backend, options.reasoning, self.window)
        self.native_tools = NativeTools(backend, options.tool_parser)
        self._splicer = None
        if backend.encoder:
            self._splicer = Splicer(
                encode_prompt=backend.encoder.encode,
                encode_text=lambda text: list(backend.tokenizer.encode(text).ids),
                encode_table=self.meter.ids,
            )
        backend.seconds_between = 60 / options.rpm if options.rpm else 0.0
        if self.window and not backend.tokenizer.exact:
            log.warning(
                "No tokenizer is known, so prompt lengths are estimates, and so is what counts as too long. "
                "Name the model's tokenizer with the option `tokenizer`."
            )

    @property
    def changes(self) -> int:
        """It rises whenever the episodes that have started would now be asked or read otherwise."""
        return self.thinking.changes + self.native_tools.was_refused

    def budget(self, settings: Settings) -> int:
        """Return the tokens that must be free for a reply. `reasoning=auto` adds whatever else the window has."""
        return int(settings["max_gen_toks"]) + (self.options.reasoning or 0)

    def check_budget(self, settings: Settings, task: str) -> None:
        if self.window and self.budget(settings) >= self.window:
            raise InputError(
                f"{task}: the reply budget of {self.budget(settings)} tokens leaves no room for a prompt in the "
                f"context window of {self.window}. Lower it with --gen_kwargs max_gen_toks=N"
                + (" or the option `reasoning`" if self.options.reasoning else "")
                + ", or raise the window (`context_window`, or the model's max_length)."
            )

    def settings(self, given: Settings, more_stops: Sequence[str] = ()) -> Settings:
        """Stop strings could end a reply inside its reasoning, so for a thinking model we apply them ourselves."""
        stops = [*given["until"], *more_stops] if self.options.reasoning is None else []
        settings = {**given, "max_gen_toks": self.budget(given), "until": stops}
        if not self.backend.concurrency:  # only a server has defaults of its own
            settings.pop(UNSET, None)
        elif UNSET in settings and not self.backend.has_own_budget:
            settings[UNSET] = [name for name in settings[UNSET] if name != "max_gen_toks"]
        return settings

    def _cue(self, request: Request) -> Cue | None:
        return request.cue if self.backend.template == "plain" and not is_raw(request.messages) else None

    def _messages(self, request: Request) -> Messages:
        messages = fold_system(request.messages, request.glue) if self.folds else request.messages
        if not self.backend.takes_blank_reply:
            messages = tuple(m if m.content.strip() or m.tool_calls else replace(m, content=NO_REPLY) for m in messages)
        if is_raw(messages) and not self.backend.takes_raw:
            return *messages[:-1], replace(messages[-1], raw=False)
        cue = self._cue(request)
        return base_models.with_cues(messages, cue) if cue else messages

    def _measure(self, request: Request) -> int:
        ends, rest = self.meter.abridge(request.tables)
        messages = list(self._messages(request))
        holder = next((i for i, m in enumerate(messages) if request.tables in m.content), None) if rest else None
        if holder is None:
            return self.backend.count(tuple(messages))
        short = messages[holder].content.replace(request.tables, ends, 1)
        messages[holder] = replace(messages[holder], content=short)
        return self.backend.count(tuple(messages)) + rest

    def spare(self, request: Request) -> int | None:
        """Return the tokens left in the window after the prompt and the reply, or None if it is unknown."""
        if not self.window:
            return None
        reply = request.settings["max_gen_toks"] + self.thinking.reserved(request.settings)
        return int(self.window - reply - self._measure(request))

    def fit_tables(self, tables: str, build: Callable[[str], Request], reserve: int) -> tuple[str, list[int] | None]:
        """Cut the middle out of `tables` so that `build(tables)` fits with `reserve` tokens to spare.

        Returns the text, and the characters kept at each end, or None if nothing was cut. Where no cut could
        make room, the text stays whole, and each request is then sent or refused on its own length.
        """
        request = build(tables)
        spare = self.spare(request)
        if spare is None or self.window is None:
            return tables, None
        size = self.meter.count(tables)
        if self.thinking.gets_room(request.settings):  # in a small window, the tables keep half of what is left
            for_thinking = self.thinking.reserved(request.settings)
            for_both = size + spare + for_thinking - reserve
            spare += for_thinking - min(max(for_both // 2, 0), for_thinking)
        if spare >= reserve + (_MARGIN if reserve else 0):
            return tables, None
        room = size + spare - reserve - _MARGIN
        room -= room % max(self.window // 256, 1)  # questions of about one length then share one cut
        if room <= 0:
            return tables, None
        text, *kept = self.meter.cut_middle(tables, room)
        return text, kept

    def _surely_fits(self, messages: Messages, budget: int) -> bool:
        """A token has at least a byte, so a short prompt needs no count."""
        most = sum(len(message.content.encode("utf-8", "replace")) + _MARGIN for message in messages) + _TEMPLATE
        most += sum(len(call.arguments.encode()) + _MARGIN for message in messages for call in message.tool_calls)
        most += sum(len(message.echo) + _TEMPLATE * len(message.tools) for message in messages)
        return self.window is None or most + budget <= self.window

    def _ids(self, encoder: Encoder, messages: Messages, tables: str) -> list[int]:
        assert self._splicer
        prompt = encoder.render(messages)
        if isinstance(prompt, list):
            return prompt
        return self._splicer.encode(prompt, tables, is_templated=encoder.is_templated(messages))

    def _key(self, hashed: str, messages: Messages, settings: Settings, more: Settings) -> str:
        keyed = {**self.backend.variant(settings), **more}
        if is_raw(messages):
            keyed["raw"] = True
        return hashed + prompt_hash((Message("settings", json.dumps(keyed, sort_keys=True)),))[:16]

    def prepare(self, request: Request, *, sample: int | None = None) -> Call:
        """Return the call to send for a request, by what is known of the model so far."""
        call = self._without_room(request, sample)
        return self.with_room(call) if self.thinking.gets_room(request.settings) else call

    def _without_room(self, request: Request, sample: int | None) -> Call:
        messages = self._messages(request)
        cue = self._cue(request)
        stops = base_models.stops(cue, may_be_chat=self.backend.may_hide_a_chat) if cue else []
        settings = self.settings(request.settings, stops)
        ids = None
        table_tokens = 0
        if self.backend.encoder and not any(message.image for message in messages):
            ids = self._ids(self.backend.encoder, messages, request.tables)
            tokens = len(ids)
        elif self.backend.tokenizer.remote and self._surely_fits(messages, settings["max_gen_toks"]):
            tokens = sum(len(message.content) for message in messages) // _CHARACTERS_PER_TOKEN
        else:
            tokens = self._measure(request)
            if self.window and abs(tokens + settings["max_gen_toks"] - self.window) <= _DOUBT:
                tokens = self.backend.count(messages)
            table_tokens = self.meter.count(request.tables) if request.tables else 0
        hashed = prompt_hash(messages)
        seed = None
        if sample is not None:  # with one seed for all prompts, a sample's items would be lucky or unlucky together
            base = settings.get("seed", self.backend.seed)
            seed = seed_of(DEFAULT_SEED if base is None else base, sample, hashed)
        key = self._key(hashed, messages, settings, {} if sample is None else {"sample": [sample, seed]})
        if seed is not None and self.backend.takes_seed(settings):
            settings = {**settings, "seed": seed}
        return Call(
            request=request,
            messages=messages,
            settings=settings,
            key=key,
            tokens=tokens,
            table_tokens=table_tokens,
            ids=ids,
            sample=sample,
            seed=seed,
            usual_budget=settings["max_gen_toks"],
        )

    def with_room(self, call: Call, most: int = MOST_ROOM) -> Call:
        """Return a call with as much room to think as it can have, and no stop string.

        Its key leaves the room out. So a reply that ended is reused under any window, and one that was cut is not.
        """
        budget = call.settings["max_gen_toks"]
        tokens = call.tokens
        if self.backend.tokenizer.remote and not self._surely_fits(call.messages, budget + most):
            tokens = self._measure(call.request)
        margin = _DOUBT if call.ids is None else 0
        room = min(self.thinking.room(tokens + margin, budget), most)
        return replace(
            call,
            settings={**call.settings, "max_gen_toks": budget + room, "until": []},
            key=f"{call.key}+",
            tokens=tokens,
            usual_budget=budget + self.thinking.reserved(call.request.settings),
            room=room,
            without_room=call,
        )

    def refuse(self, call: Call) -> Completion | None:
        """Return a refusal for a call that does not fit. lm-eval would cut off its start."""
        budget = call.settings["max_gen_toks"]
        if self.window is None or call.tokens + budget <= self.window:
            return None
        error = f"{call.tokens} prompt tokens and {budget} for the reply exceed the window of {self.window}"
        return Completion(refusal="too_long", error=error)

    def second_try(self, call: Call, completion: Completion) -> Call | None:
        """Return the call to send instead, where the first one showed something about the model."""
        if completion.refusal == "system_role" and call.messages[0].role == "system" and len(call.messages) > 1:
            if not self.folds:
                log.warning("The server refuses a system message, so it is folded into the first user message.")
            self.folds = True
            return self.prepare(call.request, sample=call.sample)
        if completion.refusal == "no_tools":
            self.native_tools.refused(completion.error)  # its episode starts again
        if completion.refusal in ("too_long", "budget_too_large") and call.room and call.without_room:
            return self.with_room(call.without_room, self.thinking.less_room(call, completion))
        if self.thinking.ends_trial(call):
            return call.without_room
        return self.with_room(call) if self.thinking.starts_trial(call) else None

    def _written(self, completion: Completion) -> int:
        told = completion.reply_tokens
        return self.backend.tokenizer.count(completion.text) if told is None else told

    def _is_cut(self, call: Call, completion: Completion, written: int) -> bool:
        if completion.cut is not None:
            return completion.cut
        is_exact = self.backend.tokenizer.exact or completion.reply_tokens is not None
        return is_exact and written >= call.settings["max_gen_toks"]

    def needs_room(self, call: Call, completion: Completion) -> bool:
        """Say whether a reply might have gone further with more tokens, or with no stop string."""
        cut = self._is_cut(call, completion, self._written(completion))
        parts = split_thinking(completion.text, self.backend.own_format)
        may_be_stopped = bool(call.settings["until"]) and not parts.thinking and completion.thinking is None
        is_unfinished = self.thinking.is_unfinished(call, completion, parts, cut=cut)
        return cut or may_be_stopped or (is_unfinished and (completion.cut is None or bool(call.settings["until"])))

    def _may_hold_calls(self, call: Call, parts: Parts, *, cut: bool) -> bool:
        """A call in thinking that was cut is a draft. But some models go from their thinking straight to a call."""
        return not cut or (parts.finished and bool(parts.thinking or not self.thinking.starts_inside(call)))

    def read(self, call: Call, completion: Completion) -> Reply:
        """Return a completion as its episode gets it, and learn from it whether the model thinks."""
        if completion.refusal:
            loss = completion.refusal if completion.refusal in ("too_long", "refused") else "failed"
            return Reply(status=loss, error=completion.error, seconds=completion.seconds)
        if len(completion.text) > MAX_REPLY_CHARACTERS:
            return Reply(status="failed", error=_TOO_MANY_CHARACTERS, seconds=completion.seconds)
        tokenizer = self.backend.tokenizer
        written = self._written(completion)
        cut = self._is_cut(call, completion, written)
        parts = split_thinking(completion.text, self.backend.own_format)
        self.thinking.observe(call, completion, parts, cut=cut)
        if call.request.tools and not completion.tool_calls and self._may_hold_calls(call, parts, cut=cut):
            completion, parts = self.native_tools.with_calls(call, completion, parts)
        is_unfinished = self.thinking.is_unfinished(call, completion, parts, cut=cut)
        has_thought = bool(parts.thinking) or completion.thinking is not None
        visible = parts.visible.lstrip() if has_thought else parts.visible
        cue = self._cue(call.request)
        if cue and self.backend.may_hide_a_chat and base_models.reads_as_chat(visible):
            cue = None
        text = _up_to_its_stop(visible, call.request.settings["until"], cue)
        raw = completion.text
        if completion.thinking:
            raw = THINK[0] + completion.thinking + ("" if is_unfinished else THINK[1]) + raw
        is_counted = None not in (completion.prompt_tokens, completion.reply_tokens)
        return Reply(
            status="unfinished" if is_unfinished else "ok",
            text="" if is_unfinished else base_models.with_label(text, cue) if cue else text,
            raw=raw,
            prompt_tokens=call.tokens if completion.prompt_tokens is None else completion.prompt_tokens,
            reply_tokens=written,
            estimated=(not tokenizer.exact or tokenizer.remote) and not is_counted,
            cut=cut and (is_unfinished or text == visible),  # what follows a stop is no part of the reply
            seconds=completion.seconds,
            tool_calls=completion.tool_calls or (),
            echo=completion.echo or "",
            dollars=completion.dollars,
            steps=completion.steps or (),
        )
