"""`run`."""

import argparse
import json
import logging
import os
import subprocess
import sys
import traceback
from collections.abc import Sequence
from contextlib import nullcontext
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

from table_evals.cli.combinations import LISTS, Combination, check_formats, combinations
from table_evals.cli.help_texts import OPTION_GROUPS, OTHER_OPTIONS
from table_evals.cli.quiet import quiet
from table_evals.cli.run_config import RunConfig, check_complete, config_of, keep_config, read_run_config
from table_evals.errors import InputError, ModelError, require
from table_evals.files import JsonObject
from table_evals.options import Options

if TYPE_CHECKING:
    from table_evals.results.judging import ChosenJudge

log = logging.getLogger(__name__)

_EXTRAS = {
    "hf": ("hf", "torch", "transformers", "accelerate"),
    "hf-multimodal": ("vision", "torch", "transformers", "accelerate"),
    "vllm": ("vllm", "vllm"),
    "vllm-vlm": ("vllm", "vllm", "ray"),
}
_OF_A_MODEL = ("label", "step", "model_id")
_DEFER_JUDGE = "--defer-judge"
_OPTION = "option:"  # before an option's name, among the parsed arguments


def add_to(commands: Any) -> None:
    run = commands.add_parser(
        "run",
        help="evaluate a model, with resume and a report",
        description="Runs lm-eval with resume and a report. Any other flag goes to lm-eval as it is.",
        usage="%(prog)s --tasks T --model M [--model-args A] --out DIR [options]",
        allow_abbrev=False,
    )
    what = run.add_argument_group("what to run")
    what.add_argument("--tasks", nargs="+", help="names, with commas or spaces; see `table-evals tasks`")
    what.add_argument("--model", help="an lm-eval backend: vllm, hf, local-chat-completions, ...")
    what.add_argument("--model-args", "--model_args", default="", help="such as pretrained=NAME,dtype=bfloat16")
    what.add_argument("--out", "--output_path", type=Path, help="the run's folder; running again there resumes")
    what.add_argument("--limit", help="only the first N items of each task; --sample is unbiased")
    what.add_argument(
        "--confirm-run-unsafe-code", "--confirm_run_unsafe_code", action="store_true", help="let code tasks run"
    )
    what.add_argument("--config", type=Path, help="a run's config.yaml, or lm-eval's YAML file; flags override it")
    what.add_argument("--include-path", "--include_path", help="a folder of your own lm-eval tasks")
    shown = run.add_argument_group("what to print")
    shown.add_argument("--dry-run", action="store_true", help="count requests and tokens, without loading weights")
    shown.add_argument("--json", action="store_true", help="with --dry-run: a line of JSON per task")
    shown.add_argument("--verbosity", metavar="LEVEL", help="INFO adds lm-eval's log and table, and every warning")
    run.add_argument("--metadata", help=argparse.SUPPRESS)
    run.add_argument(_DEFER_JUDGE, action="store_true", help=argparse.SUPPRESS)
    run.set_defaults(handler=_run)


def add_options(run: argparse.ArgumentParser) -> None:
    """Add a flag for each option of any benchmark."""
    from table_evals.core import registry

    groups = {title: run.add_argument_group(title) for title in (*OPTION_GROUPS, OTHER_OPTIONS)}
    for name, meaning in registry.option_meanings().items():
        title = next((title for title, names in OPTION_GROUPS.items() if name in names.split()), OTHER_OPTIONS)
        flags = dict.fromkeys((f"--{name.replace('_', '-')}", f"--{name}"))
        shown = meaning.replace("%", "%%") + ("; several make a run each" if name in LISTS else "")
        groups[title].add_argument(
            *flags, dest=_OPTION + name, metavar="VALUE", nargs="+" if name in LISTS else None, help=shown
        )


def _fill_from_config(arguments: argparse.Namespace, config: RunConfig) -> None:
    """Take from a config file what we need to know ourselves, where no flag gives it."""
    given = config.arguments
    tasks = given.get("tasks") or []
    arguments.tasks = arguments.tasks or (tasks if isinstance(tasks, list) else [tasks])
    if not arguments.out and given.get("output_path"):
        arguments.out = Path(given["output_path"]).expanduser()
    arguments.model = arguments.model or given.get("model")
    arguments.include_path = arguments.include_path or given.get("include_path")
    if not arguments.metadata and given.get("metadata"):
        metadata = given["metadata"]
        arguments.metadata = metadata if isinstance(metadata, str) else json.dumps(metadata, default=str)


def _metadata(arguments: argparse.Namespace, config: RunConfig) -> JsonObject:
    is_another_model = arguments.model_args and config.signatures  # than the run's that wrote the config
    options = {name: value for name, value in config.options.items() if not (is_another_model and name in _OF_A_MODEL)}
    try:
        metadata = json.loads(arguments.metadata or "{}")
        given = json.loads(json.dumps(options, default=str)) | dict(metadata.get("table_evals", {}))
    except (ValueError, TypeError, AttributeError):
        raise InputError('--metadata must be JSON, such as \'{"table_evals": {"split": "test"}}\'.') from None
    for name, value in vars(arguments).items():
        if name.startswith(_OPTION) and value is not None:
            given[name.removeprefix(_OPTION)] = value
    return {**metadata, "table_evals": given}


def _model(arguments: argparse.Namespace, given: JsonObject) -> tuple[str, str]:
    """Return the backend and its arguments, from the flags, or else from a benchmark whose options name a model."""
    from table_evals.core import registry

    if arguments.model:
        return arguments.model, arguments.model_args
    for definition in registry.definitions():
        choice = definition.default_model and definition.default_model(registry.read_options(given, definition.options))
        if choice:
            return choice
    raise InputError("Give --model, such as `--model vllm --model-args pretrained=NAME`.")


def require_backend(name: str) -> None:
    if name in _EXTRAS:
        require(*_EXTRAS[name])
    elif name.endswith("completions"):
        require("api", "aiohttp", "tenacity")


def _split_tasks(patterns: list[str], include_path: str | None) -> tuple[list[str], bool]:
    """Return the names of ours that the patterns match, and whether they match nothing else."""
    from table_evals.core import registry
    from table_evals.harness.launch import is_lm_evals

    known = [*registry.tasks(), *registry.groups()]
    found = {pattern: registry.matching(pattern) for pattern in patterns}
    for pattern in (pattern for pattern, names in found.items() if not names):
        close = get_close_matches(pattern, known, 3, 0.75)
        starts = ("table_evals", *(definition.name for definition in registry.definitions()))
        looks_ours = close or pattern.startswith(starts) or registry.broken()
        if looks_ours and not is_lm_evals(pattern, include_path):
            advice = [f"Did you mean {' or '.join(close)}?"] if close else []
            sentences = [f"Unknown task {pattern!r}.", *advice, "`table-evals tasks` lists them.", *registry.broken()]
            raise InputError(" ".join(sentences))
    return list(dict.fromkeys(name for names in found.values() for name in names)), all(found.values())


def chosen_judge(options: Options, store: Path) -> "ChosenJudge":
    """Return the judge of the option `judge`. It is loaded once, on first use, and keeps its verdicts in `store`."""
    assert options.judge
    require_backend(options.judge["model"])

    from table_evals.harness.judges import HarnessJudge
    from table_evals.results.judging import ChosenJudge

    ask = HarnessJudge(options.judge, resume=store)
    return ChosenJudge(ask, ask.name, options)


def add_verdicts(paths: Sequence[Path], options: Options, out: Path | None = None) -> list[Path]:
    """Judge finished runs with the option `judge`. Returns the files that now hold verdicts."""
    from table_evals.results.judging import judge_paths

    store = out or (paths[0] if paths[0].is_dir() else paths[0].parent)
    return judge_paths(paths, chosen_judge(options, store), out)


def _judge_afterwards(arguments: argparse.Namespace, options: Options) -> None:
    """Generate in a child process, whose end frees the GPU whatever the backend, and only then load the judge."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise InputError("With several processes, leave out a local judge, and run `table-evals judge` afterwards.")
    if status := subprocess.call([sys.executable, "-m", "table_evals", *arguments.argv, _DEFER_JUDGE]):
        raise ModelError(f"The run ended with status {status}, so nothing was judged.")
    try:
        add_verdicts([arguments.out], options)
    except ModelError as error:
        log.warning("%s The generations are kept: `table-evals judge %s` adds the verdicts.", error, arguments.out)


def _lm_eval_flags(arguments: argparse.Namespace, given: dict[str, object]) -> list[str]:
    """Return lm-eval's command line, with the `given` flags that have a value."""
    given = given | {
        "--limit": arguments.limit,
        "--verbosity": arguments.verbosity,
        "--include_path": arguments.include_path,
    }
    argv = [word for flag, value in given.items() if value for word in (flag, str(value))]
    if arguments.confirm_run_unsafe_code:
        argv.append("--confirm_run_unsafe_code")
    if arguments.out:
        argv.append("--log_samples")
    return [*argv, *arguments.rest]


def modules_in(error: Exception) -> list[str]:
    """Return the module of each frame that an error passed through, the outermost first."""
    return [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]


def _is_our_bug(error: Exception) -> bool:
    """Say whether an error came from our own code, and not from lm-eval or from a model that we called."""
    last = next(name for name in reversed(modules_in(error)) if name.startswith(("table_evals.", "lm_eval")))
    return last.startswith("table_evals.") and not last.startswith("table_evals.harness.backends")


def _execute(launches: Sequence[Any], runs: Sequence[Combination], *, are_options_checked: bool) -> None:
    from table_evals.harness.patches import note_options_checked, one_load

    with one_load(launches[0].config.model) if len(runs) > 1 else nullcontext():
        for number, (launch, run) in enumerate(zip(launches, runs, strict=True), 1):
            if run.varied:
                log.info("Run %d of %d: %s.", number, len(runs), ", ".join(run.varied.values()))
            launch.seed_sampling()
            if are_options_checked:
                note_options_checked()
            launch.execute()


def _load(launch: Any, run: Combination, ours: list[str], *, to_run: bool) -> list[Any]:
    tasks: list[Any] = launch.load(ours, to_run=to_run)
    check_formats(run, tasks)
    return tasks


def _evaluate(
    arguments: argparse.Namespace, launches: Sequence[Any], runs: Sequence[Combination], ours: list[str]
) -> None:
    """Every run is checked before the first one starts."""
    from table_evals.core.unused_options import OptionUses, option_uses
    from table_evals.harness.preflight import warn_of_options

    options = _options(runs[0])
    config = launches[0].config
    pairs = list(zip(launches, runs, strict=True))
    if arguments.dry_run:
        from table_evals.cli.dry_run import Planned, show

        planned = [Planned(run.varied, launch.config, _load(launch, run, ours, to_run=False)) for launch, run in pairs]
        warn_of_options([option_uses(task.loaded) for one in planned for task in one.tasks], config)
        show(planned, options, as_json=arguments.json)
        return
    uses: list[OptionUses] = []  # an option that one run of a list takes is in use
    for launch, run in pairs:
        tasks = [task.loaded for task in _load(launch, run, ours, to_run=True)]
        uses += map(option_uses, tasks)
        is_judged = any(task.judge for task in tasks)
        del tasks  # lm-eval loads its own
    are_options_checked = arguments.defer_judge or warn_of_options(uses, config)  # a child's parent has warned
    judge = options.judge["model"] if options.judge and is_judged else None
    for name in filter(None, (config.model, judge)):
        require_backend(name)
    arguments.out.mkdir(parents=True, exist_ok=True)
    if judge and not (judge.endswith(("completions", "chat")) or arguments.defer_judge or config.predict_only):
        _judge_afterwards(arguments, options)
    else:
        _execute(launches, runs, are_options_checked=are_options_checked)


def _options(run: Combination) -> Options:
    from table_evals.core import registry

    return registry.read_options(run.options)


def _run(arguments: argparse.Namespace) -> None:
    from table_evals.harness.compatibility import check_lm_eval

    config = read_run_config(arguments.config.expanduser()) if arguments.config else RunConfig()
    _fill_from_config(arguments, config)
    if not arguments.tasks:
        raise InputError("Give --tasks. `table-evals tasks` lists them.")
    if not (arguments.out or arguments.dry_run):
        raise InputError("Give --out, the folder for the run's results.")
    metadata = _metadata(arguments, config)
    options = {
        name: value for name, value in metadata["table_evals"].items() if name != "judge" or not arguments.defer_judge
    }
    runs = combinations(options, arguments.out)
    seed = _options(runs[0]).seed % 2**32  # NumPy takes no larger one
    patterns = [name for given in arguments.tasks for name in given.split(",") if name]
    check_lm_eval()
    ours, only_ours = _split_tasks(patterns, arguments.include_path)
    backend, model_args = _model(arguments, dict(runs[0].options))
    is_quiet = only_ours and not arguments.verbosity  # other tasks' scores are only in lm-eval's table

    from table_evals.harness.launch import Launch

    def launch(run: Combination) -> Launch:
        flags: dict[str, object] = {
            "--tasks": ",".join(ours if only_ours else patterns),
            "--model": backend,
            "--model_args": model_args,
            "--metadata": json.dumps(metadata | {"table_evals": run.options}),
            "--seed": seed,
            "--output_path": arguments.out and run.folder(arguments.out),
        }
        return Launch(_lm_eval_flags(arguments, flags), config.arguments, only_ours=only_ours, is_quiet=is_quiet)

    try:
        launches = [launch(run) for run in runs]
        to_repeat = config_of(patterns, launches[0], metadata)
        if arguments.config:
            check_complete(to_repeat, arguments.config)
        with quiet() if is_quiet else nullcontext():
            _evaluate(arguments, launches, runs, ours)
    except (ValueError, KeyError, TypeError, AssertionError, ImportError) as error:
        if type(error).__module__.startswith("table_evals") or _is_our_bug(error):
            raise
        raise ModelError(
            f"lm-eval stopped: {type(error).__name__}: {error} (Check --model, --model-args and --gen_kwargs. "
            "TABLE_EVALS_DEBUG=1 shows the traceback.)"
        ) from error
    if not arguments.dry_run and os.environ.get("RANK", "0") == "0":
        from table_evals.report.after_run import write_up

        of_config = keep_config(arguments, config, to_repeat, zip(launches, runs, strict=True))
        text = of_config if arguments.defer_judge else write_up(arguments.out, of_config)
        if text:
            print(text)
