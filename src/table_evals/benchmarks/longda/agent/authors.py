"""The authors' config file and tools, faults included, for `protocol=authors`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from table_evals.answers.literals import UNREADABLE, literal
from table_evals.benchmarks.longda.agent.tools import MOST_KEPT, Refused, Tools, filled
from table_evals.data.source import Source
from table_evals.dataset_builders.longda import REPOSITORY

CONFIG = "configs/example_config.yaml"
_COMMIT = "02cbd79"  # of their code. The data is pinned at an earlier one
_BLOB = "9cdbc2803d8a8dfa984240545736355adc610625"


def config_file() -> tuple[Path, bool]:
    """Return their example config, and whether it is the pinned one."""
    source = Source("longda", REPOSITORY, _COMMIT, {CONFIG: _BLOB})
    path = source.get(CONFIG)
    return path, source.is_pinned


def _printed_numbers(answer: Any) -> str | None:
    if isinstance(answer, dict):  # the sandbox has looked at its type
        return answer.get("numbers")
    with suppress(*UNREADABLE, AttributeError):
        value = literal(answer.strip())
        if all(isinstance(item, int | float) for item in (value if isinstance(value, list) else [value])):
            return str(value)
    return None


class AuthorsTools(Tools):
    """Any id is confirmed, and an answer is kept as it prints: a list of numpy's floats with their type's name."""

    as_printed = ("answer",)

    def _answer_key(self, q_id: Any) -> str:
        filled(q_id, "q_id")
        return str(next(iter(q_id.values()), "") if isinstance(q_id, dict) else q_id)

    def _stored(self, answer: Any) -> str:
        printed = _printed_numbers(answer)
        if not isinstance(printed, str):
            raise Refused("the answer must be a Python int or float, or a list of them")
        if len(printed) + sum(len(f"{key}{kept}") for key, kept in self.answers.items()) > MOST_KEPT:
            raise Refused(f"answers are limited to {MOST_KEPT:,} characters")
        return printed
