"""Runs lm-eval's own command in this process, so that every one of its flags works."""

import logging
import sys
from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

from lm_eval._cli import HarnessCLI
from lm_eval.config.evaluate_config import EvaluatorConfig
from lm_eval.tasks import TaskManager
from lm_eval.utils import setup_logging

from table_evals.errors import InputError
from table_evals.harness.discovery import extend


def _is_relevant(record: logging.LogRecord) -> bool:
    """lm-eval warns that the chat template is off, which for our tasks it is not."""
    return "chat template is not applied" not in " ".join(str(record.msg).split())


class Launch:
    def __init__(self, argv: Sequence[str], *, only_ours: bool) -> None:
        extend(TaskManager)
        setup_logging()
        self._only_ours, self._cli = only_ours, HarnessCLI()
        with patch.object(sys, "argv", ["table-evals", "run", *argv]):
            self._arguments = self._cli.parse_args()
        logging.disable(logging.WARNING)  # it is read again, aloud, when the run starts
        try:
            self.config = EvaluatorConfig.from_cli(self._arguments)
        finally:
            logging.disable(logging.NOTSET)

    def load(self, names: Sequence[str], *, to_run: bool) -> list[Any]:
        """Load our tasks, so that a wrong option or a missing file is found before the weights are loaded."""
        tasks = list(
            TaskManager(include_defaults=False, metadata=self.config.metadata).load(list(names))["tasks"].values()
        )
        unsafe = [task.task_name for task in tasks if task.config.unsafe_code]
        if to_run and unsafe and not self.config.confirm_run_unsafe_code:
            raise InputError(
                f"{unsafe[0]} runs code that the model writes, in a sandbox. Agree with --confirm_run_unsafe_code."
            )
        return tasks

    def execute(self) -> None:
        if self._only_ours:
            logging.getLogger("lm_eval.evaluator").addFilter(_is_relevant)
        self._cli.execute(self._arguments)
