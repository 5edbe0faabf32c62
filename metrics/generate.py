"""Writes each metric's module, app and requirements: `python -m table_evals.metrics.generate`, in a checkout.

A test keeps them current. A metric's card is written by hand, and its scoring is in its benchmark's package.
"""

import tomllib
from pathlib import Path

from table_evals.hub.metric_specs import buildable_metrics

_FOLDER = Path(__file__).parent
_MODULE = '''"""The `{name}` metric. Written by generate.py. Change that, not this."""

import table_evals


class {class_name}(table_evals.EvaluateMetric):
    metric_name = "{name}"
'''
_APP = '''"""The Space's page. Written by generate.py. Change that, not this."""

from pathlib import Path

import table_evals

metric = table_evals.EvaluateMetric(metric_name="{name}", keep_in_memory=True)
metric.launch(Path(__file__).with_name("README.md"))
'''


def _requirements() -> str:
    """A Space holds a copy of the package, so it needs what that needs. It runs no model, so lm-eval is left out."""
    project = tomllib.loads((_FOLDER.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    needed = [requirement for requirement in project["dependencies"] if not requirement.startswith("lm-eval")]
    return "".join(f"{requirement}\n" for requirement in sorted([*needed, "gradio>=5"]))


def files() -> dict[Path, str]:
    """Return the text that each file should have."""
    found = {}
    for name in buildable_metrics():
        found[_FOLDER / name / f"{name}.py"] = _MODULE.format(name=name, class_name=name.title().replace("_", ""))
        found[_FOLDER / name / "app.py"] = _APP.format(name=name)
        found[_FOLDER / name / "requirements.txt"] = _requirements()
    return found


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
