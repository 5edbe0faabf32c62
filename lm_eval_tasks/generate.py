"""Writes the YAML files beside it: `python -m table_evals.lm_eval_tasks.generate`. A test keeps them current."""

from pathlib import Path

from table_evals.core import registry
from table_evals.harness.task_files import task_files


def files() -> dict[Path, str]:
    """Return the text that each file should have."""
    return {Path(__file__).parent / name: text for name, text in task_files(registry.ours()).items()}


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
