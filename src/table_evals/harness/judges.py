"""Any lm-eval backend as a judge."""

import logging
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from lm_eval.api.registry import get_model

from table_evals import redaction
from table_evals.answers.verdicts import END
from table_evals.core.judge import RawPrompt
from table_evals.errors import InputError, ModelError
from table_evals.files import JsonObject
from table_evals.harness.arguments import parse_arguments, without_hub_tokenizer
from table_evals.harness.connection import connect, open_store
from table_evals.options import JUDGE_KEYS, Options
from table_evals.runtime.episode import Episode, Job, Message, Request
from table_evals.runtime.model import Model
from table_evals.runtime.scheduler import Scheduler
from table_evals.runtime.settings import normalise
from table_evals.runtime.store import Store
from table_evals.runtime.transcript import replies

log = logging.getLogger(__name__)


def model_class(name: str) -> Any:
    try:
        return get_model(name)
    except (KeyError, ValueError):
        raise InputError(f"lm-eval has no backend {name!r}. Try vllm, hf or local-chat-completions.") from None


def _ask(request: Request) -> Episode:
    yield request
    return {}


class HarnessJudge:
    """A function from prompts to replies, with None for a failed request. The model is loaded on first use."""

    def __init__(self, config: JsonObject, resume: Path | None = None, mirror: Any = None) -> None:
        redaction.protect(config)
        self._backend, self._arguments = config["model"], parse_arguments(config.get("model_args"))
        self._gen_kwargs = parse_arguments(config.get("gen_kwargs"))
        self._options = Options.parse(
            {key: config[key] for key in JUDGE_KEYS[3:] if key in config} | {"resume": resume}
        )
        self._mirror = mirror
        self.name = str(
            config.get("model_id") or self._arguments.get("pretrained") or self._arguments.get("model") or self._backend
        )

    @cached_property
    def _model(self) -> Model:
        # The default of lm-eval's command line, which unlike the class's own falls back to the CPU.
        defaults = {"device": "cuda:0"} if self._backend.startswith("hf") else {}
        defaults |= without_hub_tokenizer(self._backend, self._arguments)
        try:
            lm = model_class(self._backend).create_from_arg_obj(defaults | self._arguments)
        except Exception as error:  # out of memory, a wrong name, a missing package: each backend has its own
            raise ModelError(f"The judge {self.name} could not be loaded ({error}).") from error
        return connect(lm, self._options, self._arguments)

    @cached_property
    def _store(self) -> Store:
        return open_store(self._model, self._mirror)

    @property
    def takes_raw(self) -> bool:
        return self._model.backend.takes_raw

    def __call__(self, prompts: Sequence[str], budget: int) -> list[str | None]:
        settings = normalise({"max_gen_toks": budget, "until": [END]} | self._gen_kwargs)
        self._model.check_budget(settings, "The judge")
        messages = (Message("user", str(prompt), raw=isinstance(prompt, RawPrompt)) for prompt in prompts)
        requests = (Request((message,), settings) for message in messages)
        jobs = [Job(start=partial(_ask, request), prefix=()) for request in requests]
        scheduler = Scheduler(self._model, self._store, label="Verdicts", must_succeed=False)
        last = [replies(transcript)[-1] for transcript in scheduler.run(jobs)]
        if errors := [reply.error for reply in last if reply.error]:
            log.warning("%d of %d requests to the judge failed. The last: %s", len(errors), len(last), errors[-1])
        return [reply.text if reply.status in ("ok", "unfinished") else None for reply in last]
