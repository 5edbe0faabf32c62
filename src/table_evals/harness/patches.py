"""Every change that we make to lm-eval. `compatibility.py` checks that each has its place.

None of them changes what another task sends or scores. The hook imports this while lm-eval is still being imported,
so each function imports what it needs when it is called.
"""

import logging
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from dataclasses import asdict
from functools import partial, wraps
from inspect import signature
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import Any

from table_evals import redaction
from table_evals.files import JsonObject
from table_evals.harness import saving
from table_evals.harness.arguments import parse_arguments, without_hub_tokenizer
from table_evals.harness.discovery import packaged_folder, task_names, tasks_folder

REQUEST_TYPE = "table_evals_episodes"
TEMPLATE_ARGUMENTS = "table_evals_template_arguments"  # on a vLLM model: its `chat_template_args`, as they were given
RECHECKED = "table_evals_rechecked"  # on a model that one command's runs share: each store's `rechecked_from`
_UNTRUE = (
    "chat template is not applied",
    "Concurrent requests are disabled",
    "Using max length",
    "Ensure 'do_sample=True'",
    "Using tokenizer None",
)

_names_only_ours = False  # true while lm-eval loads the tasks of such a command
_are_checked = False  # true while lm-eval runs a command whose tasks `table-evals run` has loaded already
_are_options_checked = False  # true from a check for unused options, before the model is loaded, until its run starts


def _wrap(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """Replace a function, unless that has been done. The replacement gets the original before its other arguments."""
    original = getattr(owner, name, None)  # one that is missing stops only our tasks, in `check_lm_eval`
    if original is None or getattr(original, "is_table_evals_patch", False):
        return

    @wraps(original)
    def patched(*args: Any, **kwargs: Any) -> Any:
        return replacement(original, *args, **kwargs)

    patched.is_table_evals_patch = True  # type: ignore[attr-defined]
    setattr(owner, name, patched)


# Finding our tasks


def _include_our_folder(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    bound = signature(original).bind(*args, **kwargs)
    given = bound.arguments.get("include_path") or []
    paths = list(given) if isinstance(given, list | tuple) else [given]
    folder = tasks_folder()
    ours = (folder.resolve(), packaged_folder().resolve())
    # Ours come first, so that a user's task of the same name wins.
    bound.arguments["include_path"] = [str(folder), *(path for path in paths if Path(path).resolve() not in ours)]
    if _names_only_ours:
        bound.arguments["include_defaults"] = False
    original(*bound.args, **bound.kwargs)


def _spare_the_index(original: Callable[..., Any], config: Any, *args: Any, **kwargs: Any) -> Any:
    """Skip the indexing of lm-eval's own 14,000 task files, which takes seconds, if a command names only ours."""
    global _names_only_ours
    given = [config.tasks] if isinstance(config.tasks, str) else config.tasks
    names = {name for entry in given for name in str(entry).split(",")}
    _names_only_ours = not config.include_path and names <= task_names()
    try:
        manager = original(config, *args, **kwargs)
    finally:
        _names_only_ours = False
    _refuse_early(config)
    return manager


def _refuse_early(config: Any) -> None:
    """lm-eval loads the weights first, and the tasks only then. A user's folder may hold other tasks of our names."""
    from table_evals.harness import preflight

    ours = [name for name in config.tasks if isinstance(name, str) and name in task_names()]
    if ours and not _are_checked and not config.include_path:
        from table_evals.core.unused_options import option_uses

        tasks = preflight.load_tasks(ours, config)
        if preflight.warn_of_options([option_uses(task.loaded) for task in tasks], config):
            note_options_checked()


def note_options_checked() -> None:
    """Spare the next run a second warning of its unused options."""
    global _are_options_checked
    _are_options_checked = True


def take_options_checked() -> bool:
    """Say whether the run that is starting has had that warning. The one after it has not."""
    global _are_options_checked
    are_checked = _are_options_checked
    _are_options_checked = False
    return are_checked


@contextmanager
def tasks_checked() -> Iterator[None]:
    """Spare the tasks a second check."""
    global _are_checked
    _are_checked = True
    try:
        yield
    finally:
        _are_checked = False


def add_our_tasks(task_manager: Any) -> None:
    """Make every `TaskManager` find our tasks, and those of plug-ins."""
    _wrap(task_manager, "__init__", _include_our_folder)


# Making the model, and keeping its secrets


def _print_redacted(*values: object, **options: Any) -> None:
    print(*(redaction.redact(str(value)) for value in values), **options)


def parse_redacted(parse: Callable[..., Any], *args: Any) -> Any:
    """Parse a command line. argparse's error quotes it, keys and all."""
    redaction.redact_tracebacks()
    printed = StringIO()
    try:
        with redirect_stderr(printed):
            return parse(*args)
    finally:
        _print_redacted(printed.getvalue(), end="", file=sys.stderr)


def _read_command(original: Callable[..., Any], config: Any) -> Any:
    """lm-eval's command prints its configuration and the model's arguments, before and after the run."""
    redaction.protect(asdict(config))
    for name in ("lm_eval._cli.run", "lm_eval.config.evaluate_config"):
        if name in sys.modules:
            vars(sys.modules[name]).setdefault("print", _print_redacted)
    return original(config)


def _add_default_arguments(given: JsonObject) -> None:
    arguments = parse_arguments(given.get("model_args"))
    more = without_hub_tokenizer(given["model"], arguments)
    if more and all(isinstance(task, str) and task in task_names() for task in given.get("tasks") or []):
        given["model_args"] = {**arguments, **more}


def _evaluate(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    bound = signature(original).bind(*args, **kwargs)
    redaction.protect([bound.arguments.get(name) for name in ("model_args", "gen_kwargs", "metadata")])
    _add_default_arguments(bound.arguments)
    try:
        results = original(**bound.arguments)
    finally:
        take_options_checked()  # the run may have ended before its first episode
    if results:
        saving.redact_results(results)
    return results


def _keep_template_arguments(original: Callable[..., None], lm: Any, *args: Any, **kwargs: Any) -> None:
    """lm-eval takes `enable_thinking` out of the user's `chat_template_args`, and then overwrites it."""
    given = kwargs.get("chat_template_args") or {}
    original(lm, *args, **kwargs | {"chat_template_args": dict(given)})
    setattr(lm, TEMPLATE_ARGUMENTS, given)


def extend(module: ModuleType) -> None:
    """Patch one of the modules of lm-eval that `autoload` waits for."""
    match module.__name__:
        case "lm_eval._cli.harness":
            _wrap(module.HarnessCLI, "parse_args", parse_redacted)
        case "lm_eval.tasks.manager":
            add_our_tasks(module.TaskManager)
        case "lm_eval.config.evaluate_config":
            _wrap(module.EvaluatorConfig, "process_tasks", _spare_the_index)
            _wrap(module.EvaluatorConfig, "_configure", _read_command)
        case "lm_eval.evaluator":
            _wrap(module, "simple_evaluate", _evaluate)
        case "lm_eval.models.vllm_causallms":
            _wrap(module.VLLM, "__init__", _keep_template_arguments)


# Running them


def add_request_type(run_episodes: Callable[[Any, Sequence[Any]], list[str]]) -> None:
    """Give every model the method to which the evaluator hands our episodes."""
    from lm_eval.api.model import LM

    setattr(LM, REQUEST_TYPE, run_episodes)


@contextmanager
def overridden(owner: Any, **values: Any) -> Iterator[None]:
    """Replace a model's or a module's attributes for a while, so that other tasks find it as the user made it.

    An adaptor's `_overrides` lists a model's: the cache hook, the batch size, the window, and how thinking is decoded.
    """
    before = {name: vars(owner)[name] for name in values if name in vars(owner)}
    vars(owner).update(values)
    try:
        yield
    finally:
        for name in values:
            del vars(owner)[name]
        vars(owner).update(before)


@contextmanager
def one_load(backend: str) -> Iterator[None]:
    """Give each of several commands the model that the first one loaded, if it names the same."""
    from lm_eval.api.registry import get_model

    kind = get_model(backend)
    own = vars(kind).get("create_from_arg_obj")  # None where it is inherited
    create = kind.create_from_arg_obj
    loaded: dict[str, object] = {}

    def load(*arguments: Any) -> Any:
        key = repr(arguments)
        if key not in loaded:
            loaded[key] = create(*arguments)
            setattr(loaded[key], RECHECKED, {})
        return loaded[key]

    kind.create_from_arg_obj = load
    try:
        yield
    finally:
        del kind.create_from_arg_obj
        if own:
            kind.create_from_arg_obj = own


def use_clustered_errors() -> None:
    """Give our metrics, and groups of our tasks, standard errors that respect tables."""
    from lm_eval import evaluator_utils
    from lm_eval.api.group import Group

    from table_evals.harness.aggregation import Aggregator, mean, mend_group

    def stderr_for_metric(original: Callable[..., Any], metric: Any, bootstrap_iters: int) -> Any:
        if isinstance(metric, Aggregator) and metric.function is mean:
            return metric.error
        return original(metric, bootstrap_iters)

    def aggregate(original: Callable[..., Any], group: Any, *args: Any, **kwargs: Any) -> Any:
        results = original(group, *args, **kwargs)
        mend_group(group, results)
        return results

    _wrap(evaluator_utils, "stderr_for_metric", stderr_for_metric)
    _wrap(Group, "aggregate", aggregate)


def save_whole_files() -> None:
    """Make the result files of a run with our tasks appear whole or not at all."""
    from lm_eval.loggers.evaluation_tracker import EvaluationTracker

    def save_results(original: Callable[..., None], tracker: Any, results: Any, samples: Any = None) -> None:
        saving.save_results(tracker, results, partial(original, tracker, results, samples))

    def save_samples(original: Callable[..., None], tracker: Any, task_name: str, samples: Any) -> None:
        saving.save_samples(tracker, task_name, len(samples), partial(original, tracker, task_name, samples))

    _wrap(EvaluationTracker, "save_results_aggregated", save_results)
    _wrap(EvaluationTracker, "save_results_samples", save_samples)
    logging.getLogger(EvaluationTracker.__module__).addFilter(saving.is_relevant)


def _is_true_of_our_tasks(record: logging.LogRecord) -> bool:
    message = " ".join(str(record.msg).split())
    return not any(words in message for words in _UNTRUE)


def hide_untrue_warnings() -> None:
    """Drop what lm-eval says about a model that does not hold for our tasks. For a run that has no others."""
    for name in ("lm_eval.evaluator", "lm_eval.models.api_models"):
        logging.getLogger(name).addFilter(_is_true_of_our_tasks)


def _print_no_scores(text: str) -> None:
    if not text.startswith("|") and ", gen_kwargs: (" not in text.partition("\n")[0]:
        _print_redacted(text)


def _git_commit() -> str | None:
    """lm-eval's own lets git write to the terminal."""
    from lm_eval.loggers.utils import get_commit_from_path

    try:
        return subprocess.check_output(["git", "describe", "--always"], stderr=subprocess.DEVNULL, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        commit: str | None = get_commit_from_path(Path.cwd())
        return commit


@contextmanager
def quietly() -> Iterator[None]:
    """Leave out lm-eval's table of every task and metric, and git's `fatal` where the folder is no repository."""
    from lm_eval import evaluator
    from lm_eval._cli import run

    with overridden(run, print=_print_no_scores), overridden(evaluator, get_git_commit_hash=_git_commit):
        yield
