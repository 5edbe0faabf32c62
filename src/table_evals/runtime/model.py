"""Turns requests into calls that fit the context window, and completions into replies."""

import hashlib
import json
import logging
from collections.abc import Callable
from dataclasses import replace

from table_evals.errors import InputError
from table_evals.options import Options
from table_evals.runtime.backend import DEFAULT_SEED, Backend, Call, Completion, is_raw, seed_of
from table_evals.runtime.episode import Message, Messages, Reply, Request, Settings, Status
from table_evals.runtime.meter import Meter
from table_evals.runtime.settings import UNSET
from table_evals.runtime.splicing import Splicer
from table_evals.scoring.reasoning import THINK, Parts, split_thinking

log = logging.getLogger(__name__)

MAX_REPLY_CHARACTERS = 4_000_000
_TOO_MANY_CHARACTERS = f"the reply is past the limit of {MAX_REPLY_CHARACTERS:,} characters"
_MARGIN = 32  # tokens left free when tables are cut
_DOUBT = 8  # a count this near the limit is made again, on the whole prompt
_TEMPLATE = 512  # tokens; more than any chat template adds
_CHARACTERS_PER_TOKEN = 3  # of a prompt that is not counted before it is sent
_SET_REASONING = (
    "This model thinks before it answers. Set the option `reasoning` (such as 8192) to give it tokens for that, "
    "and to remove the thinking before scoring and from the history."
)
_RAISE_REASONING = (
    "A reply ended inside its thinking, so it has no answer and counts as `unfinished`. If many do, raise the "
    "option `reasoning`."
)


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
    return hasher.hexdigest()[:32]


class Model:
    """A backend, under the user's options."""

    def __init__(self, backend: Backend, options: Options) -> None:
        self.backend, self.options, self.meter = backend, options, Meter(backend.tokenizer)
        self.window = min(filter(None, (backend.window, options.context_window)), default=None)
        self.folds = not (options.system_prompt and backend.takes_system)
        self.strips = options.reasoning is not None or backend.closing_tag is not None
        self.thinks_unopened = False  # its replies have shown that an unseen template opens the thinking
        self._warned: set[str] = set()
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
        if backend.opens_thinking and not self.strips:
            self._warn(_SET_REASONING)

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)

    def budget(self, settings: Settings) -> int:
        return int(settings["max_gen_toks"]) + (self.options.reasoning or 0)

    def check_budget(self, settings: Settings, task: str) -> None:
        if self.window and self.budget(settings) >= self.window:
            raise InputError(
                f"{task}: the reply budget of {self.budget(settings)} tokens leaves no room for a prompt in the "
                f"context window of {self.window}. Lower it with --gen_kwargs max_gen_toks=N"
                + (" or the option `reasoning`" if self.options.reasoning else "")
                + ", or raise the window (`context_window`, or the model's max_length)."
            )

    def settings(self, given: Settings, *, stops: bool = True) -> Settings:
        """Stop strings could end a reply inside its reasoning, so for a thinking model we apply them ourselves."""
        stops = stops and not (self.strips or self.backend.opens_thinking)
        settings = {**given, "max_gen_toks": self.budget(given), "until": list(given["until"]) if stops else []}
        if not self.backend.concurrency:  # only a server has defaults of its own
            settings.pop(UNSET, None)
        elif UNSET in settings and not self.backend.has_own_budget:
            settings[UNSET] = [name for name in settings[UNSET] if name != "max_gen_toks"]
        return settings

    def _messages(self, request: Request) -> Messages:
        messages = fold_system(request.messages, request.glue) if self.folds else request.messages
        if is_raw(messages) and not self.backend.takes_raw:
            return *messages[:-1], replace(messages[-1], raw=False)
        return messages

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
        return self.window - self.budget(request.settings) - self._measure(request) if self.window else None

    def fit_tables(self, tables: str, build: Callable[[str], Request], reserve: int) -> tuple[str, list[int] | None]:
        """Cut the middle out of `tables` so that `build(tables)` fits with `reserve` tokens to spare.

        Returns the text, and the characters kept at each end, or None if nothing was cut. Where no cut could
        make room, the text stays whole, and each request is then sent or refused on its own length.
        """
        spare = self.spare(build(tables))
        if spare is None or self.window is None or spare >= reserve + (_MARGIN if reserve else 0):
            return tables, None
        room = self.meter.count(tables) + spare - reserve - _MARGIN
        room -= room % max(self.window // 256, 1)  # questions of about one length then share one cut
        if room <= 0:
            return tables, None
        text, *kept = self.meter.cut_middle(tables, room)
        return text, kept

    def _surely_fits(self, messages: Messages, settings: Settings) -> bool:
        """A token has at least a byte, so a short prompt needs no count."""
        most = sum(len(message.content.encode("utf-8", "replace")) + _MARGIN for message in messages) + _TEMPLATE
        return self.window is None or most + settings["max_gen_toks"] <= self.window

    def prepare(self, request: Request, *, stops: bool = True, sample: int | None = None) -> Call:
        messages = self._messages(request)
        settings = self.settings(request.settings, stops=stops)
        ids = None
        table_tokens = 0
        if self._splicer and self.backend.encoder and not any(message.image for message in messages):
            ids = self._splicer.encode(self.backend.encoder.render(messages), request.tables)
            tokens = len(ids)
        elif self.backend.tokenizer.remote and self._surely_fits(messages, settings):
            tokens = sum(len(message.content) for message in messages) // _CHARACTERS_PER_TOKEN
        else:
            tokens = self._measure(request)
            if self.window and abs(tokens + settings["max_gen_toks"] - self.window) <= _DOUBT:
                tokens = self.backend.count(messages)
            table_tokens = self.meter.count(request.tables) if request.tables else 0
        hashed = prompt_hash(messages)
        keyed = self.backend.variant(settings)
        if is_raw(messages):
            keyed = {**keyed, "raw": True}
        seed = None
        if sample is not None:  # with one seed for all prompts, a sample's items would be lucky or unlucky together
            base = settings.get("seed", self.backend.seed)
            seed = seed_of(DEFAULT_SEED if base is None else base, sample, hashed)
            keyed = {**keyed, "sample": [sample, seed]}
            if self.backend.takes_seed(settings):
                settings = {**settings, "seed": seed}
        key = hashed + prompt_hash((Message("settings", json.dumps(keyed, sort_keys=True)),))[:16]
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
        )

    def refuse(self, call: Call) -> Completion | None:
        """Return a refusal for a call that does not fit. lm-eval would cut off its start."""
        budget = call.settings["max_gen_toks"]
        if self.window is None or call.tokens + budget <= self.window:
            return None
        error = f"{call.tokens} prompt tokens and {budget} for the reply exceed the window of {self.window}"
        return Completion(refusal="too_long", error=error)

    def second_try(self, call: Call, completion: Completion, reply: Reply) -> Call | None:
        """Return the call to send instead, where the first one showed something about the model."""
        if completion.refusal == "system_role" and call.messages[0].role == "system" and len(call.messages) > 1:
            if not self.folds:
                log.warning("The server refuses a system message, so it is folded into the first user message.")
            self.folds = True
            return self.prepare(call.request, sample=call.sample)
        if reply.status == "unfinished" and call.settings["until"] and not reply.cut:
            return self.prepare(call.request, stops=False, sample=call.sample)
        return None

    def read(self, call: Call, completion: Completion) -> Reply:
        if completion.refusal:
            loss = "failed" if completion.refusal == "system_role" else completion.refusal
            return Reply(status=loss, error=completion.error, seconds=completion.seconds)
        if len(completion.text) > MAX_REPLY_CHARACTERS:
            return Reply(status="failed", error=_TOO_MANY_CHARACTERS, seconds=completion.seconds)
        tokenizer = self.backend.tokenizer
        written = completion.reply_tokens
        if written is None:
            written = tokenizer.count(completion.text)
        exact = tokenizer.exact
        cut = exact and written >= call.settings["max_gen_toks"] if completion.cut is None else completion.cut
        status, text = self._answer(completion, call, cut)
        raw = completion.text
        if completion.thinking:
            raw = THINK[0] + completion.thinking + (THINK[1] if status == "ok" else "") + raw
        return Reply(
            status=status,
            text=text,
            raw=raw,
            prompt_tokens=call.tokens if completion.prompt_tokens is None else completion.prompt_tokens,
            reply_tokens=written,
            estimated=(not exact or tokenizer.remote) and None in (completion.prompt_tokens, completion.reply_tokens),
            cut=cut,
            seconds=completion.seconds,
        )

    def _answer(self, completion: Completion, call: Call, cut: bool) -> tuple[Status, str]:
        parts = split_thinking(completion.text, self.backend.closing_tag)
        had_a_template = not is_raw(call.messages)  # nothing else opens the thinking unseen
        finished = parts.finished and not (had_a_template and self._ends_in_unmarked_thinking(completion, parts, cut))
        if not self.strips and (parts.thinking or completion.thinking is not None or not finished):
            self._warn(_SET_REASONING)
        elif not finished:
            self._warn(_RAISE_REASONING)
        if not finished:
            return "unfinished", ""
        answer = parts.visible if self.strips else completion.text[len(parts.thinking) :]
        for stop in call.request.settings["until"]:
            answer = answer.partition(stop)[0]
        return "ok", answer.lstrip() if self.strips and parts.thinking else parts.thinking + answer

    def _ends_in_unmarked_thinking(self, completion: Completion, parts: Parts, cut: bool) -> bool:
        blank = not completion.text.strip()
        if completion.thinking is not None:  # a server took it out of the text
            return blank and (cut or bool(completion.thinking.strip()))
        if blank or parts.thinking:
            return False
        if not self.backend.opens_thinking:
            return cut and self.thinks_unopened
        # A chat server may have closed the template's tag for us, or left out thinking that was empty.
        return cut or self.backend.template != "server"
