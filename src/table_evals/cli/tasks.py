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
    from table_evals import catalogue

    for name, config in sorted(catalogue.read().items(), key=lambda entry: "group" in entry[1]):
        note = (
            f"group of {', '.join(config['task'])}"
            if "group" in config
            else "runs code"
            if "unsafe_code" in config
            else ""
        )
        print(f"{name:28}{note}".rstrip())
