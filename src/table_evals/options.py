"""The options of all tasks: `--metadata '{"table_evals": {...}}'`, or flags of `table-evals run`."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from table_evals.errors import InputError, choose

TABLE_FORMATS = ("md", "html", "json", "latex", "sql", "xml", "csv")
JUDGE_KEYS = (
    "model",
    "model_args",
    "gen_kwargs",
    "context_window",
    "tokenizer",
    "reasoning",
    "model_id",
    "rpm",
    "feed",
    "check_cuts",
)

Reader = Callable[[str, Any], Any]


def _wrong(name: str, value: Any, wanted: str) -> InputError:
    return InputError(f"The option {name} must be {wanted}, but is {value!r}.")


def _number(wanted: str, allowed: Callable[[float], bool], kind: type = float) -> Reader:
    def read(name: str, value: Any) -> Any:
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            raise _wrong(name, value, wanted) from None
        if isinstance(value, bool) or not math.isfinite(number) or not allowed(number) or kind(number) != number:
            raise _wrong(name, value, wanted)
        return kind(value if isinstance(value, int) else number)

    return read


def _one_of(*valid: str, **synonyms: str) -> Reader:
    return lambda name, value: choose(f"{name} option", synonyms.get(str(value), value), valid)


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str | Path | int) or isinstance(value, bool) or value == "":
        raise _wrong(name, value, "a text")
    return str(value)


def _path(name: str, value: Any) -> Path:
    return Path(_text(name, value)).expanduser()


def _switch(name: str, value: Any) -> bool:
    return choose(f"{name} option", str(value).lower(), ("true", "false")) == "true"


def _shard(name: str, value: Any) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", str(value))
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise _wrong(name, value, 'like "2/8", counting from 1')
    return int(found[1]), int(found[2])


def shard_name(shard: tuple[int, int] | None) -> str | None:
    """Return a shard as the option spells it, such as `2/8`."""
    return "{}/{}".format(*shard) if shard else None


def _judge(name: str, value: Any) -> dict[str, Any]:
    wanted = 'like {"model": "local-chat-completions", "model_args": {"model": "...", "base_url": "..."}}'
    try:
        judge = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise _wrong(name, value, wanted) from None
    if not isinstance(judge, Mapping) or not isinstance(judge.get("model"), str):
        raise _wrong(name, value, wanted)
    for key in judge:
        choose("key of the judge option", key, JUDGE_KEYS)
    Options.parse({key: judge[key] for key in JUDGE_KEYS[3:] if key in judge})
    return dict(judge)


_COUNT = _number("a whole number above 0", lambda number: number > 0, int)
_WHOLE = _number("a whole number, 0 or more", lambda number: number >= 0, int)
_POSITIVE = _number("a number above 0", lambda number: number > 0)
_SHARE = _number("a share above 0 and up to 1, such as 0.1", lambda number: 0 < number <= 1)
_FRACTION = _number("a share from 0 to 1, such as 0.05", lambda number: 0 <= number <= 1)


def _option(read: Reader, meaning: str, default: Any = None) -> Any:
    return field(default=default, metadata={"read": read, "meaning": meaning})


@dataclass(frozen=True, kw_only=True)
class Options:
    """None means that an option was not given. A task ignores the options of other benchmarks."""

    context_window: int | None = _option(_COUNT, "tokens the model can take, where the backend does not know")
    tokenizer: str | None = _option(_text, "a tokenizer's name, for counting where the backend has none")
    system_prompt: bool = _option(_switch, "false folds it into the first user message", True)
    prompts: Path | None = _option(_path, "a folder of templates that override ours")
    prefix_cache: int | None = _option(_COUNT, "tokens that the engine's prefix cache holds")
    feed: bool = _option(_switch, "false sends vllm and hf whole batches, through lm-eval", True)
    sample: float | None = _option(_SHARE, "a share of the tables to run, such as 0.1")
    shard: tuple[int, int] | None = _option(_shard, "one part of a job array, such as 2/8")
    reasoning: int | None = _option(_WHOLE, "tokens added to each reply budget for thinking")
    resume: Path | None = _option(_path, "a folder for the resume store")
    output: Path | None = _option(_path, "a folder for extra files, such as LongDA's")
    model_id: str | None = _option(_text, "names the weights behind a server, for resuming")
    token_budget: int | None = _option(_COUNT, "stop, resumably, after this many tokens")
    check_cuts: bool = _option(_switch, "false trusts a server that reports too few prompt tokens", True)
    rpm: float | None = _option(_POSITIVE, "requests per minute")
    label: str | None = _option(_text, "the run's name in scores and reports")
    step: int | None = _option(_WHOLE, "the training step, for the score-by-step chart")
    split: str = _option(_one_of("all", "train", "validation", "test"), "HCT-QA: the split", "all")
    turns: str = _option(_one_of("all", "single", "multi"), "LongTableBench: all, single or multi", "all")
    rendering: str = _option(_one_of("paper", "lossless"), "LongTableBench: paper or lossless", "paper")
    history: str = _option(_one_of("own", "gold"), "LongTableBench: earlier replies, own or gold", "own")
    history_role: str = _option(_one_of("assistant", "system"), "LongTableBench: their role", "assistant")
    judge: dict[str, Any] | None = _option(_judge, 'SciTaRC: {"model": BACKEND, "model_args": {...}}')
    judge_prompt: Path | None = _option(_path, "SciTaRC: a file with {question}, {ground_truth}, {prediction}")
    agent_config: Path | None = _option(_path, "LongDA: a config file in the authors' shape")
    max_steps: int | None = _option(_COUNT, "LongDA: the step limit of a block")
    max_agents: int | None = _option(_COUNT, "LongDA: how many blocks run at once")
    tolerance: float = _option(_FRACTION, "LongDA: the relative tolerance", 0.05)
    sandbox: str = _option(_one_of("auto", "bwrap", "landlock", "none"), "auto, bwrap, landlock or none", "auto")
    code_timeout: float | None = _option(_POSITIVE, "seconds that a program or an agent's step may take")
    code_memory: int | None = _option(_COUNT, "MiB of memory that a program or an agent may take")
    data: Path | None = _option(_path, "own data: a question set's folder")
    format: str = _option(_one_of(*TABLE_FORMATS, "image", markdown="md"), "question sets: the rendering", "md")
    seed: int = _option(_WHOLE, "the seed of generated sets, and in `run` of sampling too", 0)
    count: int | None = _option(_COUNT, "generated sets: the number of questions")
    tokens: int | None = _option(_COUNT, "generated sets: the length of the tables")

    @classmethod
    def parse(cls, given: Any) -> "Options":
        if not isinstance(given, Mapping | None):
            raise InputError(f'"table_evals" in --metadata must be an object of options, but is {given!r}.')
        readers = {option.name: option.metadata["read"] for option in fields(cls)}
        for name in given or {}:
            choose("option", name, readers)
        return cls(**{name: readers[name](name, value) for name, value in (given or {}).items() if value is not None})
