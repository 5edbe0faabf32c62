"""`tasks` and `path`."""

import argparse
from typing import Any


def add_to(commands: Any) -> None:
    commands.add_parser("tasks", help="list the tasks and groups").set_defaults(handler=_tasks)
    commands.add_parser("path", help="print the folder for lm_eval's --include_path").set_defaults(handler=_path)


def _path(_: argparse.Namespace) -> None:
    from table_evals.harness.discovery import tasks_folder

    print(tasks_folder())


def _tasks(_: argparse.Namespace) -> None:
    from table_evals.core import registry

    for name, listed in sorted(registry.tasks().items()):
        print(f"{name:27} {'runs code' if listed.spec.runs_code else ''}".rstrip())
    for name, group in sorted(registry.groups().items()):
        print(f"{name:27} group of {', '.join(group.members)}")
