"""The options of all tasks, and the parts from which a benchmark declares its own.

A user gives them as `--metadata '{"table_evals": {...}}'`, or as flags of `table-evals run`.
"""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple, Self

from table_evals.errors import InputError, choose
from table_evals.files import JsonObject

TABLE_FORMATS = ("md", "html", "json", "latex", "sql", "xml", "csv")
METHODS = ("direct", "cot", "sql", "python", "agent")
PROGRAM_METHODS = ("sql", "python")  # a reply's program gives the answer
CODE_METHODS = (*PROGRAM_METHODS, "agent")  # a model's code is run, and the prompt shows typed tables
TOOLS = ("python", "sql")
SANDBOX_OPTIONS = ("sandbox", "code_timeout", "code_memory")
PERTURBS = ("none", "shuffle_rows", "shuffle_columns", "transpose", "empty_rows", "redraw")
MOST_REPEATS = 1024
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

# The flags of `table-evals run` and of lm-eval. An option of such a name would take that flag from every task.
RESERVED = (
    "apply_chat_template", "batch_size", "cache_requests", "check_integrity", "config", "confirm_run_unsafe_code",
    "defer_judge", "device", "dry_run", "fewshot_as_multiturn", "gen_kwargs", "help", "hf_hub_log_args",
    "include_path", "json", "limit", "log_samples", "max_batch_size", "metadata", "model", "model_args", "num_fewshot",
    "out", "output_path", "predict_only", "samples", "show_config", "system_instruction", "tasks", "trackio_args",
    "trust_remote_code", "use_cache", "verbosity", "wandb_args", "wandb_config_args", "write_out",
)  # fmt: skip

# Gets an option's name and its value, as JSON or as a flag's text. Returns the typed value, or raises an `InputError`.
OptionReader = Callable[[str, Any], Any]


def _wrong(name: str, value: Any, wanted: str) -> InputError:
    return InputError(f"The option {name} must be {wanted}, but is {value!r}.")


def _number(wanted: str, allowed: Callable[[float], bool], kind: type = float) -> OptionReader:
    def read(name: str, value: Any) -> Any:
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            raise _wrong(name, value, wanted) from None
        if isinstance(value, bool) or not math.isfinite(number) or not allowed(number) or kind(number) != number:
            raise _wrong(name, value, wanted)
        return kind(value if isinstance(value, int) else number)

    return read


@dataclass(frozen=True, eq=False)
class Choice:
    """A reader that takes only some values."""

    valid: tuple[str, ...]
    synonyms: Mapping[str, str]

    def __call__(self, name: str, value: Any) -> str:
        return choose(f"{name} option", self.synonyms.get(str(value), value), self.valid)


def one_of(*valid: str, **synonyms: str) -> OptionReader:
    """Return a reader that takes only these values. Each keyword is another name for one of them."""
    return Choice(valid, synonyms)


def read_text(name: str, value: Any) -> str:
    if not isinstance(value, str | Path | int) or isinstance(value, bool) or value == "":
        raise _wrong(name, value, "a text")
    return str(value)


def read_path(name: str, value: Any) -> Path:
    return Path(read_text(name, value)).expanduser()


def read_switch(name: str, value: Any) -> bool:
    return choose(f"{name} option", str(value).lower(), ("true", "false")) == "true"


def _shard(name: str, value: Any) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", str(value))
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise _wrong(name, value, 'like "2/8", counting from 1')
    return int(found[1]), int(found[2])


def shard_name(shard: tuple[int, int] | None) -> str | None:
    """Return a shard as the option spells it, such as `2/8`."""
    return "{}/{}".format(*shard) if shard else None


def _judge(name: str, value: Any) -> JsonObject:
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


class Price(NamedTuple):
    """Dollars for a million tokens."""

    read: float
    written: float

    def __str__(self) -> str:
        return f"{self.read:g},{self.written:g}"


def _price(name: str, value: Any) -> Price:
    parts = value if isinstance(value, list | tuple) else str(value).replace("$", "").split(",")
    wanted = 'dollars per million tokens read and written, like "0.15,0.60"'
    read_dollars = _number(wanted, lambda number: number >= 0)
    try:
        read, written = (read_dollars(name, part) for part in parts)
    except (InputError, ValueError):
        raise _wrong(name, value, wanted) from None
    return Price(read, written)


_repeats = _number(f"a whole number from 1 to {MOST_REPEATS}", lambda number: 1 <= number <= MOST_REPEATS, int)
read_count = _number("a whole number above 0", lambda number: number > 0, int)
read_whole = _number("a whole number, 0 or more", lambda number: number >= 0, int)
read_positive = _number("a number above 0", lambda number: number > 0)
_share = _number("a share above 0 and up to 1, such as 0.1", lambda number: 0 < number <= 1)
_precision = _number("a share above 0 and below 0.5, such as 0.02 for two points", lambda number: 0 < number < 0.5)
read_fraction = _number("a share from 0 to 1, such as 0.05 for 5%", lambda number: 0 <= number <= 1)


def _reasoning(name: str, value: Any) -> int | None:
    """None stands for `auto`."""
    read = _number("auto, or a whole number, 0 or more", lambda number: number >= 0, int)
    return None if str(value).lower() == "auto" else int(read(name, value))


def _tools(name: str, value: Any) -> tuple[str, ...]:
    parts = value if isinstance(value, list | tuple) else re.split(r"[,+ ]+", str(value).strip())
    named = {choose(f"{name} option", str(part).removeprefix("run_"), (*TOOLS, "both")) for part in parts}
    if not named:
        raise _wrong(name, value, "sql, python or both")
    return tuple(tool for tool in TOOLS if named & {tool, "both"})


def _tool_parser(name: str, value: Any) -> str | None:
    """None stands for `auto`."""
    return None if value == "auto" else read_text(name, value)


def option(
    read: OptionReader,
    meaning: str,
    default: Any = None,
    *,
    signed: bool = True,
    for_tables: bool = True,
    tasks: Sequence[str] = (),
) -> Any:
    """Declare a field of a benchmark's subclass of `Options`. `meaning` is its line in `--help`.

    It is in the run's signature unless `signed` is false. With `for_tables` false, it is left out when a report loads
    the task again to find its tables. If only some of the benchmark's `tasks` take it, name them: a run of the others
    then warns of it.
    """
    metadata = {"read": read, "meaning": meaning, "signed": signed, "for_tables": for_tables, "tasks": tuple(tasks)}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of all tasks. None means that one was not given.

    A benchmark adds its own in a subclass, which is a frozen, keyword-only dataclass with fields from `option`.
    """

    context_window: int | None = option(read_count, "tokens the model can take, where the backend does not know")
    tokenizer: str | None = option(read_text, "a tokenizer's name, for counting where the backend has none")
    system_prompt: bool = option(read_switch, "false folds it into the first user message", True)
    prompts: Path | None = option(read_path, "a folder of templates that override ours")
    prefix_cache: int | None = option(read_count, "tokens that the engine's prefix cache holds")
    feed: bool = option(read_switch, "false sends vllm and hf whole batches, through lm-eval", True)
    sample: float | None = option(_share, "a share of the tables, or of your own questions, to run, such as 0.1")
    shard: tuple[int, int] | None = option(_shard, "one part of a job array, such as 2/8")
    against: str | None = option(read_text, "a finished run; stop once the difference from it is decided")
    precision: float | None = option(_precision, "stop once the 95% interval is within this either way, such as 0.02")
    reasoning: int | None = option(_reasoning, "tokens added to each reply budget for thinking, or auto, the default")
    resume: Path | None = option(read_path, "a folder for the resume store")
    output: Path | None = option(read_path, "a folder for extra files, such as an agent's")
    model_id: str | None = option(read_text, "names the weights behind a server, or a function's version, for resuming")
    token_budget: int | None = option(read_count, "stop, resumably, after this many tokens")
    check_cuts: bool = option(read_switch, "false trusts a server that reports too few prompt tokens", True)
    rpm: float | None = option(read_positive, "requests per minute")
    label: str | None = option(read_text, "the run's name in scores and reports")
    step: int | None = option(read_whole, "the training step, for the score-by-step chart")
    judge: JsonObject | None = option(_judge, 'a model that adds judge_acc: {"model": BACKEND, "model_args": {...}}')
    judge_prompt: Path | None = option(read_path, "a file with {question}, {ground_truth}, {prediction}")
    max_agents: int | None = option(read_count, "how many agents run at once")
    sandbox: str = option(one_of("auto", "bwrap", "landlock", "none"), "auto, bwrap, landlock or none", "auto")
    code_timeout: float | None = option(read_positive, "seconds that a program or an agent's step may take")
    code_memory: int | None = option(read_count, "MiB of memory that a program or an agent may take")
    format: str = option(
        one_of(*TABLE_FORMATS, "image", "none", markdown="md"), "the rendering, where a task does not fix one", "md"
    )
    seed: int = option(read_whole, "of generated sets, examples, perturbations and order; in `run`, of sampling too", 0)
    method: str = option(one_of(*METHODS), "how the model answers: direct, cot, sql, python or agent", "direct")
    attempts: int = option(read_count, "programs that a model may try under sql and python, seeing each error", 2)
    tools: tuple[str, ...] = option(_tools, "what an agent may run: sql, python, or both, the default", TOOLS)
    max_steps: int | None = option(read_count, "the most tool calls in a turn, or steps of a benchmark's own agent")
    tool_parser: str | None = option(_tool_parser, "fenced turns native tool calls off; on vllm, a parser's name")
    shots: int = option(read_whole, "solved examples in the prompt", 0)
    repeats: int = option(_repeats, "samples per item, which adds pass_at_k, majority and spread", 1)
    perturb: str = option(one_of(*PERTURBS), f"a change to each table: {', '.join(PERTURBS[1:])}", "none")
    price: Price | None = option(_price, "dollars per million tokens, as IN,OUT")

    @property
    def runs_sql(self) -> bool:
        """Whether the model's queries are run, so that a database is shown as its schema."""
        return self.method == "sql" or (self.method == "agent" and "sql" in self.tools)

    @property
    def may_stop_early(self) -> bool:
        return bool(self.against or self.precision)

    @classmethod
    def parse(cls, given: object) -> Self:
        """Read options that this class has, by name. `table_evals.core.registry.read_options` takes any benchmark's."""
        readers = {one.name: one.metadata["read"] for one in fields(cls)}
        values = {}
        for name, value in given_options(given).items():
            read = readers[choose("option", name, readers)]
            if value is not None:
                values[name] = read(name, value)
        return cls(**values)


@dataclass(frozen=True, kw_only=True)
class ProtocolOptions(Options):
    """For a benchmark that can also be asked as its authors asked it. Its method signs the option, by `signed`."""

    protocol: str = option(
        one_of("ours", "authors"), "ours, or authors to ask as they did", "ours", signed=False, for_tables=False
    )

    @property
    def follows_authors(self) -> bool:
        return self.protocol == "authors"

    @property
    def signed(self) -> dict[str, object]:
        """The signature's field, which is left out for our own protocol."""
        return {"protocol": self.protocol if self.follows_authors else None}


@dataclass(frozen=True, kw_only=True)
class SplitOptions(Options):
    """For a benchmark that has splits to train on. `load` gives the questions of `split`."""

    split: str = option(
        one_of("train", "validation", "test", dev="validation", all="test"), "the split", "test", signed=False
    )


def given_options(given: object) -> Mapping[str, object]:
    """Return what a user gave as the options, if it is a mapping or nothing."""
    if not isinstance(given, Mapping | None):
        raise InputError(f'"table_evals" in --metadata must be an object of options, but is {given!r}.')
    return given or {}


def own_options(kind: type[Options]) -> list["Field[Any]"]:
    """Return the options that a benchmark's subclass adds."""
    common = set(fields(Options))
    return [one for one in fields(kind) if one not in common]


def check_own_options(kind: type[Options]) -> None:
    """Raise a `ValueError` for an option that could not be read, or whose name is taken."""
    if "__dataclass_fields__" not in vars(kind):
        raise ValueError(f"{kind.__name__} needs @dataclass(frozen=True, kw_only=True)")
    taken = {*RESERVED, *(one.name for one in fields(Options))}
    for one in own_options(kind):
        if one.name in taken:
            raise ValueError(f"the option name {one.name!r} is taken by an option of all tasks, or by a flag of `run`")
        if not callable(one.metadata.get("read")):
            raise ValueError(f"the option {one.name} must be declared with `option(read, meaning, default)`")


def signed_options(options: Options) -> dict[str, object]:
    """Return the values of a benchmark's own options that are in a signature."""
    return {one.name: getattr(options, one.name) for one in own_options(type(options)) if one.metadata["signed"]}
