"""Keeps the import paths of earlier releases working. Published metrics, their Spaces and pickled rewards use them.

This is loaded whenever Python starts, so it imports only what is loaded by then.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# A module's path in an earlier release, and its path now.
MOVED = {
    "table_evals.agent": "table_evals.benchmarks.longda.agent",
    "table_evals.agent.files": "table_evals.dataset_builders.longda_files",
    "table_evals.benchmarks.dialogue": "table_evals.methods.direct",
    "table_evals.benchmarks.judge": "table_evals.benchmarks.scitarc.judge",
    "table_evals.benchmarks.selection": "table_evals.runs.selection",
    "table_evals.benchmarks.signature": "table_evals.runs.signature",
    "table_evals.export": "table_evals.hub.export",
    "table_evals.golds": "table_evals.data.golds",
    "table_evals.loading": "table_evals.hub.loading",
    "table_evals.metric": "table_evals.hub.metric",
    "table_evals.prompting": "table_evals.api.prompts",
    "table_evals.publishing": "table_evals.hub.publishing",
    "table_evals.report.comparability": "table_evals.runs.comparability",
    "table_evals.report.compare": "table_evals.runs.compare",
    "table_evals.report.frame": "table_evals.runs.frame",
    "table_evals.report.judging": "table_evals.runs.judging",
    "table_evals.report.predictions": "table_evals.runs.predictions",
    "table_evals.report.reading": "table_evals.runs.reading",
    "table_evals.report.rescoring": "table_evals.runs.rescoring",
    "table_evals.report.result": "table_evals.runs.result",
    "table_evals.report.runs": "table_evals.runs.logs",
    "table_evals.report.shards": "table_evals.runs.shards",
    "table_evals.report.spreadsheet": "table_evals.tables.spreadsheet",
    "table_evals.report.summary": "table_evals.runs.summary",
    "table_evals.report.tables_at_hand": "table_evals.runs.tables_at_hand",
    "table_evals.rewards": "table_evals.hub.rewards",
    "table_evals.scoring.complexity": "table_evals.scoring.scitarc_complexity",
    "table_evals.space": "table_evals.hub.space",
}


def _path_now(name: str) -> str | None:
    package, _, module = name.rpartition(".")
    return MOVED.get(name) or (f"{MOVED[package]}.{module}" if package in MOVED else None)


class _Finder:
    """Gives the moved module itself, so that both paths share their classes.

    Python asks it first, or it would load a second copy of a module that lies in a moved package.
    """

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if _path_now(name) is None:
            return None
        from importlib.machinery import ModuleSpec

        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        from importlib import import_module

        sys.modules[module.__name__] = import_module(_path_now(module.__name__) or "")


def install() -> None:
    sys.meta_path.insert(0, _Finder())
