"""A run's plan: its tasks, shard and identity, written before the first request, so that a stopped run is known."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from table_evals.errors import InputError
from table_evals.files import check_version, digest, write_json
from table_evals.records import read_json
from table_evals.results.identity import Identity

FORMAT_VERSION = 1
FOLDER = "plans"
_PATTERN = "plan_" + "[0-9a-f]" * 12 + ".json"


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    folder: Path  # the run's
    name: str  # its label, or the model's
    step: int | None
    shard: str | None  # such as 2/8
    tasks: Mapping[str, Identity]
    started: float = 0.0  # seconds since 1970. 0 in a plan of an earlier release

    def write(self) -> None:
        """A later start of the same model, step and shard takes this one's place."""
        path = self.folder / FOLDER / f"plan_{digest([self.name, self.step, self.shard])}.json"
        tasks = {task: identity.to_metadata() for task, identity in self.tasks.items()}
        about = {"format": FORMAT_VERSION, "name": self.name, "step": self.step, "shard": self.shard}
        write_json(path, about | {"started": self.started, "tasks": tasks})

    def describe(self) -> str:
        shard = f", shard {self.shard}" if self.shard else ""
        return f"the run of {self.name} on {', '.join(self.tasks)}{shard}"


def _read(path: Path) -> Plan:
    damaged = InputError(f"{path} is damaged. Run the same command again, or remove it.")
    try:
        plan = read_json(path)
        version = plan["format"]
    except (InputError, KeyError, TypeError):
        raise damaged from None
    check_version(version, FORMAT_VERSION, path)
    try:
        tasks = {task: Identity.from_metadata(metadata, path) for task, metadata in plan["tasks"].items()}
        about = {name: plan[name] for name in ("name", "step", "shard")}
        return Plan(folder=path.parent.parent, tasks=tasks, started=float(plan.get("started", 0)), **about)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise damaged from None


def find_plans(folder: Path) -> list[Plan]:
    """Return the plans in a folder, and in those below it."""
    return [_read(path) for path in sorted(folder.rglob(f"{FOLDER}/{_PATTERN}"))]
