"""The file that repeats a run: lm-eval's arguments, our options, and the signatures that the run had."""

import argparse
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from table_evals import __version__
from table_evals.cli.combinations import LISTS, Combination, combinations
from table_evals.errors import InputError, choose
from table_evals.files import JsonObject, check_version, write_text
from table_evals.options import Options
from table_evals.redaction import REDACTED, protect, redact_arguments
from table_evals.tables.spreadsheet import printable

FORMAT_VERSION = 1
_VERSION_KEY = "config_version"
_OURS = (_VERSION_KEY, "options", "signatures")
_OPENING = "# Written by table-evals {}. To repeat the run: table-evals run --config THIS_FILE --out NEW_FOLDER\n"
_MAPPING = (dict, "names with their values")
_ARGUMENTS = (dict | str, "names with their values")
_SWITCH = (bool, "true or false")
_KINDS = {
    "options": _MAPPING,
    "signatures": _MAPPING,
    **dict.fromkeys(("model_args", "gen_kwargs", "metadata"), _ARGUMENTS),
    **dict.fromkeys(("confirm_run_unsafe_code", "trust_remote_code", "predict_only", "log_samples"), _SWITCH),
    **dict.fromkeys(("model", "device", "output_path", "include_path", "system_instruction"), (str, "a text")),
    "tasks": (list | str, "a list of names"),
    "limit": (int | float, "a number"),
    "num_fewshot": (int, "a whole number"),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class RunConfig:
    arguments: JsonObject = field(default_factory=dict)  # lm-eval's
    options: JsonObject = field(default_factory=dict)
    signatures: Mapping[str, str] = field(default_factory=dict)  # by task, after its variant if the run has several


def _check_entry(name: object, value: object, valid: list[str]) -> None:
    from table_evals.core import registry

    if name not in valid and name in registry.option_meanings():
        raise InputError(f"`{name}` is an option of table-evals. Put it under `options`.")
    kind, words = _KINDS.get(choose("key", name, valid), (object, ""))
    if not isinstance(value, kind | None):
        raise InputError(f"`{name}` must be {words}, but is {redact_arguments(value)!r}.")
    if name == "tasks" and isinstance(value, list) and not all(isinstance(task, str) for task in value):
        raise InputError("`tasks` must be names. Put a task's own YAML in --include_path.")


def read_run_config(path: Path) -> RunConfig:
    """Read a file that a run wrote, or one that a user wrote for lm-eval or for us."""
    from table_evals.core import registry
    from table_evals.harness.launch import argument_names
    from table_evals.records import read_config

    given = read_config(path)
    if not isinstance(given, dict):
        raise InputError(f"{path} must hold a run's arguments by name, such as `model: vllm`.")
    protect(given)
    check_version(given.get(_VERSION_KEY, FORMAT_VERSION), FORMAT_VERSION, path)
    try:
        for name, value in given.items():
            _check_entry(name, value, [*_OURS, *argument_names()])
        options = given.get("options") or {}
        for run in combinations(options, None):
            registry.read_options(run.options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return RunConfig(
        arguments={name: value for name, value in given.items() if name not in _OURS and value is not None},
        options=options,
        signatures={str(name): str(signed) for name, signed in (given.get("signatures") or {}).items()},
    )


def _redacted_places(value: object, place: str) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, part in value.items():
            yield from _redacted_places(part, f"{place}.{name}".lstrip("."))
    elif REDACTED in str(value):
        yield place


def check_complete(config: RunConfig, path: Path) -> None:
    """Refuse to send the mark that stands for a secret in the secret's place."""
    places = list(_redacted_places({**config.arguments, "options": config.options}, ""))
    if places:
        raise InputError(f"{path} has {REDACTED} for a secret in `{places[0]}`. Put it back, or give that flag.")


def _without_keys(value: object) -> object:
    """A backend that gets no `api_key` takes its provider's variable, so such a file runs as it is."""
    if not isinstance(value, Mapping):
        return value
    return {name: _without_keys(part) for name, part in value.items() if (name, part) != ("api_key", REDACTED)}


def _write(config: RunConfig, folder: Path) -> Path:
    """Return the file. No other is written over, so a folder keeps the config of each run that it holds."""
    import yaml

    given = _without_keys(redact_arguments({**config.arguments, "options": config.options}))
    assert isinstance(given, dict)
    content = {_VERSION_KEY: FORMAT_VERSION, **given, "signatures": dict(config.signatures)}
    text = _OPENING.format(__version__) + yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=10**6)
    paths = (folder / ("config.yaml" if number == 1 else f"config_{number}.yaml") for number in count(1))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == text.encode())
    write_text(path, text)
    return path


def _compare_signatures(before: Mapping[str, str], now: Mapping[str, str], path: Path) -> str:
    """Return what says whether a run was the same test as the one that wrote its config."""
    from table_evals.results import signature
    from table_evals.results.identity import differences

    lines = []
    for name in dict.fromkeys([*before, *now]):
        if name not in before or name not in now:
            lines.append(f"  {name}: only in {'this run' if name in now else 'the file'}")
        elif found := differences(signature.read(before[name]), signature.read(now[name])):
            lines.append(f"  {name}: {'; '.join(found.values())}")
    if not lines:
        return f"The signatures are the same as in {path}, so this run is the same test."
    return "\n".join([f"The signatures differ from those in {path}, whose values come first:", *lines])


def config_of(tasks: list[str], launch: Any, metadata: JsonObject) -> RunConfig:
    """Return a run's config, as its flags have left it. A repeat has folders of its own."""
    from table_evals.harness.launch import parsed

    options = {
        name: ",".join(map(str, value)) if name in LISTS and isinstance(value, list) else value
        for name, value in metadata["table_evals"].items()
        if name not in ("resume", "output")
    }
    if options.get("judge"):
        judge = Options.parse({"judge": options["judge"]}).judge or {}
        options["judge"] = {name: parsed(name, value) for name, value in judge.items()}
    others = {name: value for name, value in metadata.items() if name != "table_evals"}
    arguments = {"tasks": tasks, **launch.to_repeat, **({"metadata": others} if others else {})}
    if "seed" in options:  # which gives lm-eval its seed
        arguments.pop("seed", None)
    return RunConfig(arguments=arguments, options=options)


def keep_config(
    arguments: argparse.Namespace, before: RunConfig, now: RunConfig, ran: Iterable[tuple[Any, Combination]]
) -> str:
    """Write the config of a run that has ended. Returns what to say of it."""
    signatures = {
        "/".join([*run.varied.values(), task]): signed
        for launch, run in ran
        for task, signed in launch.signatures.items()
    }
    if not signatures:
        return ""
    lines = [f"Config: {_write(replace(now, signatures=signatures), arguments.out)}"]
    if before.signatures:
        lines.append(_compare_signatures(before.signatures, signatures, arguments.config))
    return printable("\n".join(lines))
