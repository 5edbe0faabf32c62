"""The tasks and groups that a benchmark adds to lm-eval."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class TaskSpec:
    """One task: a name for `--tasks`, and what sets it apart from the benchmark's other tasks."""

    name: str
    # For `load` and the method to read. A `format` here fixes the tables' rendering, whatever the option says.
    params: Mapping[str, str] = field(default_factory=dict)
    _: KW_ONLY
    runs_code: bool = False  # a user must then agree, with --confirm_run_unsafe_code


@dataclass(frozen=True, slots=True)
class Group:
    """Some of a benchmark's tasks or groups under one name.

    Several benchmarks may each add members to a group of the same name, if it has no average.
    """

    name: str
    members: Sequence[str]
    _: KW_ONLY
    average: Literal["items", "tasks"] | None = None  # what weighs alike. With None, the members stand side by side
