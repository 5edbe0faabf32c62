"""Runs lm-eval's own command in this process, so that every one of its flags works."""

import logging
import re
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import fields
from inspect import signature
from pathlib import Path
from typing import Any

import lm_eval.tasks
from lm_eval import evaluator
from lm_eval._cli.run import Run
from lm_eval.config import evaluate_config
from lm_eval.tasks import manager
from lm_eval.utils import setup_logging, simple_parse_args_string

from table_evals.errors import InputError
from table_evals.files import JsonObject
from table_evals.harness import patches, saving
from table_evals.harness.backends.fingerprints import SEEDED_BY_RUN
from table_evals.harness.compatibility import check_lm_eval
from table_evals.harness.judges import model_class
from table_evals.harness.preflight import load_tasks
from table_evals.runtime.backend import DEFAULT_SEED

# They say where a run is saved and what it prints, and a repeat of it has its own.
_NOT_REPEATED = ("config", "output_path", "log_samples", "verbosity", "show_config", "use_cache", "metadata", "tasks")


def argument_names() -> list[str]:
    """Return the keys of lm-eval's config file."""
    return [field.name for field in fields(evaluate_config.EvaluatorConfig)]


def _is_given(value: object) -> bool:
    """As lm-eval decides it, for which 0 and False are values."""
    return bool(value) or value == 0


def parsed(name: str, value: object) -> object:
    """Return a copy of an argument, with a text such as `a=1,b=2` as its pairs, so that a secret in it has a name."""
    is_pairs = name in evaluate_config.DICT_KEYS and isinstance(value, str)
    return simple_parse_args_string(value) if is_pairs else deepcopy(value)


class Launch:
    """`defaults` has a config file's arguments. Those of `argv` replace them."""

    def __init__(self, argv: Sequence[str], defaults: JsonObject, *, only_ours: bool, is_quiet: bool = False) -> None:
        for module in (evaluate_config, evaluator, manager):  # the import hook may be switched off
            patches.extend(module)
        setup_logging(logging.WARNING if is_quiet else logging.INFO)
        self._is_quiet = is_quiet
        self._only_ours = only_ours
        parser = ArgumentParser(prog="table-evals")
        Run.create(parser.add_subparsers(dest="command"))
        self._arguments = patches.parse_redacted(parser.parse_args, ["run", *argv])
        given = vars(self._arguments)
        given.update({name: deepcopy(value) for name, value in defaults.items() if not _is_given(given.get(name))})
        repeated = (name for name in argument_names() if name not in _NOT_REPEATED and _is_given(given.get(name)))
        self.to_repeat: JsonObject = {name: parsed(name, given[name]) for name in repeated}
        self.signatures: dict[str, str] = {}  # by task, once it has run
        logging.disable(logging.WARNING)  # it is read again, aloud, when the run starts
        try:
            self.config = evaluate_config.EvaluatorConfig.from_cli(self._arguments)
        finally:
            logging.disable(logging.NOTSET)

    def load(self, names: Sequence[str], *, to_run: bool) -> list[Any]:
        """Load our tasks, so that a wrong option or a missing file is found before the weights are loaded."""
        tasks = load_tasks(names, self.config)
        unsafe = [task.task_name for task in tasks if task.config.unsafe_code]
        if to_run and unsafe and not self.config.confirm_run_unsafe_code:
            raise InputError(
                f"{unsafe[0]} runs code that the model writes, in a sandbox. Agree with --confirm_run_unsafe_code."
            )
        return tasks

    def seed_sampling(self) -> None:
        """Pass lm-eval's seed on to a model that has one of its own. Alone it reaches Python, NumPy and torch."""
        seeds = self.config.seed if isinstance(self.config.seed, list) else [self.config.seed] * 4
        seed = seeds[2] if len(seeds) > 2 else None  # torch's
        if seed in (None, DEFAULT_SEED):
            return
        classes = model_class(self.config.model).__mro__
        if "seed" not in self.config.model_args and any("seed" in signature(c.__init__).parameters for c in classes):
            self._arguments.model_args = self.config.model_args | {"seed": seed}
            self._arguments.metadata |= {SEEDED_BY_RUN: True}

    def execute(self) -> None:
        for kind in model_class(self.config.model).__mro__:
            patches.extend(sys.modules[kind.__module__])
        check_lm_eval()  # now that the backend's module is imported
        if self._only_ours:
            patches.hide_untrue_warnings()
        quiet = patches.quietly() if self._is_quiet else nullcontext()
        with saving.watching() as saved, patches.tasks_checked(), quiet:
            self._arguments.func(self._arguments)
        self.signatures = saved.signatures
        if saved.failures:
            raise OSError(
                f"{saved.failures[0]} Finished replies are kept: make room, and run the same command to go on."
            )


def is_lm_evals(pattern: str, include_path: str | None) -> bool:
    """Say whether lm-eval, or a user's folder, may have a task of this name. A full index would take ten seconds."""
    wanted = re.escape(pattern).replace(r"\*", r"[\w-]*").replace(r"\?", ".")
    named = re.compile(rf"""^\s*(task:|group:|tag:|-)\s*["']?{wanted}["']?\s*$""".encode(), re.MULTILINE)
    start = re.split(r"[*?]", pattern)[0].encode()
    folders = [Path(lm_eval.tasks.__path__[0]), *([Path(include_path)] if include_path else [])]
    texts = (path.read_bytes() for folder in folders for path in folder.rglob("*yaml") if path.is_file())
    return Path(pattern).exists() or any(start in text and named.search(text) for text in texts)
